//! Runs a child in its own process group, so that it can be stopped with everything it started.

use std::os::unix::process::CommandExt;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};

use super::Reaper;
use super::log::{CommandLog, exit_code};
use super::spool::Spools;
use crate::secrets::Secrets;
use crate::store::Blob;

/// A child has this long between SIGTERM and SIGKILL.
const TERMINATION_GRACE: Duration = Duration::from_secs(2);
/// After the child exits, its last output has this long to pass through a filter such as `tee`.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(200);
const EXCERPT_BYTES: usize = 500;

/// Owns a child and its process group. Dropping it kills the whole group.
pub struct Group {
    pub child: Child,
    /// The output is kept here so that it survives when [`Self::capture`] is cancelled.
    spools: Option<Spools>,
    /// This becomes `None` once the group has been killed, or has been left to run.
    id: Option<Pid>,
    reaper: Arc<Reaper>,
    log: CommandLog,
}

pub struct Captured {
    pub exit_code: i32,
    pub stdout: Blob,
    pub stderr: Blob,
}

/// Says what happens to the background processes that a child leaves running when it exits.
#[derive(Clone, Copy)]
pub enum BackgroundProcesses {
    Kill,
    /// They run until goalpost exits, as a worker's development server should.
    Keep,
}

/// Makes `command` start a new session, and not only a new process group. With no controlling
/// terminal, a child that asks for a password fails at once. In a background group it would be
/// suspended until its timeout.
pub fn detach(command: &mut std::process::Command) {
    #[expect(unsafe_code, reason = "setsid is safe to call between fork and exec")]
    unsafe {
        command.pre_exec(|| {
            rustix::process::setsid()?;
            Ok(())
        });
    }
}

impl Group {
    pub(super) fn spawn(mut command: Command, reaper: &Arc<Reaper>) -> Result<Self> {
        reaper.mark(command.as_std_mut());
        reaper.start_watchdog()?;
        detach(command.as_std_mut());
        let child = command.spawn().with_context(|| {
            let program = command.as_std().get_program();
            format!("cannot start `{}`", program.display())
        })?;
        let pid = child.id().context("a new child has an ID")?;
        let id = Pid::from_raw(pid.cast_signed()).context("a new child has an ID")?;
        reaper.watch(id);
        Ok(Self {
            child,
            spools: None,
            id: Some(id),
            reaper: Arc::clone(reaper),
            log: CommandLog::started(command.as_std(), pid),
        })
    }

    /// Waits for the child, and returns its exit code as a shell would report it.
    pub async fn wait(&mut self) -> Result<i32> {
        let status = self.child.wait().await?;
        self.log.ended(status);
        Ok(exit_code(status))
    }

    /// Writes `input` to the child's stdin if that is piped, and collects its output. It returns
    /// when the child exits, even if a background process still holds the pipes open.
    pub async fn capture(
        &mut self,
        input: &str,
        background: BackgroundProcesses,
    ) -> Result<Captured> {
        let spools = self.spools.insert(Spools::attach(&mut self.child)?);
        if let Some(mut stdin) = self.child.stdin.take() {
            let input = input.to_owned();
            // The write has a task of its own, because the child may exit without reading it.
            tokio::spawn(async move { stdin.write_all(input.as_bytes()).await });
        }
        let status = spool_until_exit(&mut self.child, spools).await?;
        self.log.ended(status);
        match background {
            BackgroundProcesses::Kill => self.kill(),
            BackgroundProcesses::Keep => self.leave_running(),
        }
        let spools = self.spools.take().context("the output was spooled")?;
        Ok(Captured {
            exit_code: exit_code(status),
            stdout: spools.stdout.finish()?,
            stderr: spools.stderr.finish()?,
        })
    }

    /// Stops the child after [`Self::capture`] was cancelled, and returns a masked excerpt of what
    /// it had printed.
    pub async fn interrupt(&mut self, secrets: &Secrets) -> String {
        self.stop().await;
        let Some(spools) = self.spools.take() else {
            return String::new();
        };
        let excerpts: Vec<String> = [spools.stdout.finish(), spools.stderr.finish()]
            .iter()
            .flatten()
            .filter_map(|output| secrets.excerpt(output, EXCERPT_BYTES).ok())
            .collect();
        excerpts.join("\n").trim().to_owned()
    }

    /// Sends the group SIGTERM, and then SIGKILL once the child has exited or the grace is over.
    pub async fn stop(&mut self) {
        if let Some(id) = self.id {
            let _ = kill_process_group(id, Signal::TERM);
            let _ = tokio::time::timeout(TERMINATION_GRACE, self.wait()).await;
        }
        self.kill();
    }

    pub fn kill(&mut self) {
        if let Some(id) = self.id.take() {
            let _ = kill_process_group(id, Signal::KILL);
            self.reaper.unwatch(id);
            self.log.killed();
        }
    }

    /// Leaves the rest of the group to the reaper, which kills it when goalpost exits.
    fn leave_running(&mut self) {
        self.id = None;
        self.reaper.unwatch_ended();
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}

async fn spool_until_exit(child: &mut Child, spools: &mut Spools) -> Result<ExitStatus> {
    let mut filling = std::pin::pin!(spools.fill());
    tokio::select! {
        filled = &mut filling => {
            filled?;
            Ok(child.wait().await?)
        }
        status = child.wait() => {
            if let Ok(filled) = tokio::time::timeout(DRAIN_TIMEOUT, filling).await {
                filled?;
            }
            Ok(status?)
        }
    }
}
