//! Supervises a tool's process. If goalpost stops waiting for it, or dies, the tool is killed with
//! everything that it started.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::sync::LazyLock;
use std::sync::mpsc::{self, Receiver};

use anyhow::{Context, Result};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use super::log::CommandLog;
use super::{Deadline, Reaper};

/// On a terminal, a tool stays in goalpost's process group, so that it can ask for a passphrase and
/// receives Ctrl-C.
static HAS_TERMINAL: LazyLock<bool> = LazyLock::new(|| std::fs::File::open("/dev/tty").is_ok());

pub struct Supervised {
    pub child: Child,
    /// Its watchdog starts only after the first tick of a wait, so a quick call does not pay for a
    /// second process.
    reaper: Reaper,
    group: Option<Pid>,
    is_watched: bool,
    has_exited: bool,
    log: CommandLog,
}

impl Supervised {
    pub(super) fn spawn(command: &mut Command) -> Result<Self> {
        let reaper = Reaper::new();
        reaper.mark(command);
        let has_own_group = !*HAS_TERMINAL;
        if has_own_group {
            command.process_group(0);
        }
        let child = command
            .spawn()
            .with_context(|| format!("cannot run {}", command.get_program().display()))?;
        Ok(Self {
            group: has_own_group.then(|| Pid::from_child(&child)),
            log: CommandLog::started(command, child.id()),
            child,
            reaper,
            is_watched: false,
            has_exited: false,
        })
    }

    /// Waits for the next of `answers`, which another thread reads from this process. It calls
    /// `poll` at each tick, and an error from that ends the wait.
    pub fn receive<T>(
        &mut self,
        answers: &Receiver<T>,
        deadline: &Deadline,
        poll: impl Fn() -> Result<()>,
    ) -> Result<T> {
        deadline.receive(answers, || {
            self.ensure_watched()?;
            poll()
        })
    }

    fn ensure_watched(&mut self) -> Result<()> {
        if self.is_watched {
            return Ok(());
        }
        self.reaper.start_watchdog()?;
        if let Some(group) = self.group {
            self.reaper.watch(group);
        }
        self.is_watched = true;
        Ok(())
    }

    pub(super) fn wait(
        mut self,
        deadline: &Deadline,
        poll: impl Fn() -> Result<()>,
    ) -> Result<ExitStatus> {
        let (sender, exited) = mpsc::channel();
        let id = Pid::from_child(&self.child);
        // With `NOWAIT` the child stays a zombie, so its ID cannot be reused before a kill.
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        std::thread::Builder::new().spawn(move || {
            let waited = retry_on_intr(|| waitid(WaitId::Pid(id), options));
            sender.send(waited.map(drop))
        })?;
        self.receive(&exited, deadline, poll)??;
        self.has_exited = true;
        let status = self.child.wait()?;
        self.log.ended(status);
        Ok(status)
    }
}

impl Drop for Supervised {
    fn drop(&mut self) {
        if self.has_exited {
            // A daemon that the tool started on purpose, such as a credential cache, keeps running.
            self.reaper.stop_watchdog();
            return;
        }
        if let Some(group) = self.group {
            let _ = kill_process_group(group, Signal::KILL);
        }
        let _ = self.child.kill();
        self.reaper.reap();
        let _ = self.child.wait();
        self.log.killed();
    }
}
