//! Controls a process that a test has started, and makes assertions about its output.

use std::process::{Child, Output};

use serde_json::Value;

/// A child process that is killed on drop, so that a failing test leaves nothing running.
pub struct Running(pub Option<Child>);

impl Running {
    pub fn signal(&self, signal: rustix::process::Signal) {
        let id = rustix::process::Pid::from_child(self.0.as_ref().unwrap());
        rustix::process::kill_process(id, signal).unwrap();
    }

    pub fn finish(mut self) -> Finished {
        self.0.take().unwrap().wait_with_output().unwrap().into()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Finished {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Finished {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that `text` is in stdout or in stderr.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}:\n{}{}", self.stdout, self.stderr))
    }

    pub fn all_events(&self) -> Vec<Value> {
        self.stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    pub fn events(&self, kind: &str) -> Vec<Value> {
        self.all_events()
            .into_iter()
            .filter(|event| event["type"] == kind)
            .collect()
    }

    /// Asserts the outcome, the exit code that goes with it, and the number of turns.
    #[track_caller]
    pub fn ends(self, outcome: &str, turns: u32) -> Self {
        let this = self.exits(exit_code_of(outcome));
        let last = this.all_events().pop().unwrap();
        assert_eq!(
            (&last["outcome"], &last["turns"]),
            (&outcome.into(), &turns.into()),
            "\n{}",
            this.stdout
        );
        this
    }
}

fn exit_code_of(outcome: &str) -> i32 {
    match outcome {
        "met" => 0,
        "impossible" => 1,
        "limit" => 3,
        "stalled" => 4,
        "blocked" => 5,
        "error" => 6,
        "cleared" => 7,
        _ => 130,
    }
}
