//! Runs goalpost on a pseudo-terminal, with a person who answers one question.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::FromRawFd;
use std::ptr::null_mut;

use super::{GOALPOST, Project, Running};

#[expect(
    unsafe_code,
    reason = "openpty fills in two new descriptors, which nothing else owns"
)]
fn pseudo_terminal() -> [File; 2] {
    let mut outer = 0;
    let mut inner = 0;
    unsafe {
        assert_eq!(
            libc::openpty(
                &raw mut outer,
                &raw mut inner,
                null_mut(),
                null_mut(),
                null_mut()
            ),
            0
        );
        // A clone is closed on exec, so other tests' children do not keep the terminal open.
        [outer, inner].map(|end| File::from_raw_fd(end).try_clone().unwrap())
    }
}

impl Project {
    /// Starts `command` on a terminal, and returns the end of it that a person would type into.
    #[expect(
        clippy::unused_self,
        reason = "it reads like the other ways to start goalpost"
    )]
    pub fn start_on_terminal(&self, command: &mut std::process::Command) -> (File, Running) {
        let [person, screen] = pseudo_terminal();
        let copy = || screen.try_clone().unwrap();
        let child = command
            .env("NO_COLOR", "1")
            .stdin(copy())
            .stdout(copy())
            .stderr(copy())
            .spawn()
            .unwrap();
        // The command would otherwise keep the terminal open.
        command
            .stdin(std::process::Stdio::null())
            .stdout(std::process::Stdio::null())
            .stderr(std::process::Stdio::null());
        (person, Running(Some(child)))
    }

    /// Types `answer` once `question` appears, and returns all that was shown.
    #[track_caller]
    pub fn on_terminal(&self, arguments: &[&str], question: &str, answer: &str) -> String {
        let (mut person, running) = self.start_on_terminal(self.command(GOALPOST).args(arguments));
        let mut shown = String::new();
        let mut answered = false;
        let mut chunk = [0; 4096];
        while let Ok(count @ 1..) = person.read(&mut chunk) {
            shown.push_str(&String::from_utf8_lossy(&chunk[..count]));
            if !answered && shown.contains(question) {
                person.write_all(answer.as_bytes()).unwrap();
                answered = true;
            }
        }
        running.finish();
        assert!(answered, "{question:?} was not asked:\n{shown}");
        shown
    }
}
