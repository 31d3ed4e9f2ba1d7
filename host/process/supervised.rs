//! A tool's process, which is killed with all that it started when goalpost gives up on it or dies.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::sync::LazyLock;
use std::sync::mpsc::{self, Receiver};

use anyhow::{Context, Result};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use super::{Deadline, Reaper};

/// On a terminal a tool stays in goalpost's process group, where it can ask for a passphrase and hears Ctrl-C.
static HAS_TERMINAL: LazyLock<bool> = LazyLock::new(|| std::fs::File::open("/dev/tty").is_ok());

pub struct Supervised {
    pub child: Child,
    /// Its process starts only once the tool has kept goalpost waiting, so a quick call does not pay for it.
    reaper: Reaper,
    group: Option<Pid>,
    is_watched: bool,
    has_ended: bool,
}

impl Supervised {
    pub fn spawn(command: &mut Command) -> Result<Self> {
        let reaper = Reaper::new();
        command.env(reaper.marker(), "1");
        if !*HAS_TERMINAL {
            command.process_group(0);
        }
        let child = command
            .spawn()
            .with_context(|| format!("cannot run {}", command.get_program().display()))?;
        let group = (!*HAS_TERMINAL).then(|| Pid::from_child(&child));
        Ok(Self {
            child,
            reaper,
            group,
            is_watched: false,
            has_ended: false,
        })
    }

    /// Waits for the next of `answers`, which another thread reads from this process.
    pub fn receive<T>(
        &mut self,
        answers: &Receiver<T>,
        deadline: &Deadline,
        goes_on: impl Fn() -> Result<()>,
    ) -> Result<T> {
        deadline.receive(answers, || {
            if !self.is_watched {
                self.reaper.start()?;
                self.group
                    .into_iter()
                    .for_each(|group| self.reaper.watch(group));
                self.is_watched = true;
            }
            goes_on()
        })
    }

    pub fn wait(
        mut self,
        deadline: &Deadline,
        goes_on: impl Fn() -> Result<()>,
    ) -> Result<ExitStatus> {
        let (ended, ending) = mpsc::channel();
        let id = Pid::from_child(&self.child);
        // The thread does not collect the status, so the ID cannot pass to a stranger before a kill.
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        std::thread::Builder::new().spawn(move || {
            ended.send(retry_on_intr(|| waitid(WaitId::Pid(id), options)).map(drop))
        })?;
        self.receive(&ending, deadline, goes_on)??;
        self.has_ended = true;
        Ok(self.child.wait()?)
    }
}

impl Drop for Supervised {
    fn drop(&mut self) {
        if self.has_ended {
            // A daemon that the tool started on purpose, such as a cache of credentials, lives on.
            return self.reaper.dismiss();
        }
        if let Some(group) = self.group {
            let _ = kill_process_group(group, Signal::KILL);
        }
        let _ = self.child.kill();
        self.reaper.reap();
        let _ = self.child.wait();
    }
}
