//! One child, with all that it starts.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, Command};

use super::{Launcher, Reaper};

/// How long a child has between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(2);

/// Dropping it kills the whole group.
pub struct Group {
    pub child: Child,
    pub(super) spools: Option<super::capture::Spools>,
    id: Option<Pid>,
    reaper: Arc<Reaper>,
}

/// A session rather than only a group: with no terminal, a child that asks for a password fails at once, where a
/// background group would be suspended until its deadline.
pub fn detach(command: &mut std::process::Command) {
    #[expect(unsafe_code, reason = "setsid is safe to call between fork and exec")]
    unsafe {
        command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?));
    }
}

impl Launcher {
    pub fn spawn(&self, mut command: Command) -> Result<Group> {
        self.reaper.mark(&mut command)?;
        detach(command.as_std_mut());
        let child = command.spawn().with_context(|| {
            format!(
                "cannot start `{}`",
                command.as_std().get_program().display()
            )
        })?;
        let id = child
            .id()
            .and_then(|id| Pid::from_raw(id.cast_signed()))
            .context("a new child has an ID")?;
        self.reaper.watch(id);
        Ok(Group {
            child,
            spools: None,
            id: Some(id),
            reaper: Arc::clone(&self.reaper),
        })
    }
}

/// As a shell reports it: 128 + N for signal N.
pub(super) async fn exit_code(child: &mut Child) -> Result<i32> {
    let status = child.wait().await?;
    Ok(status
        .code()
        .unwrap_or_else(|| 128 + status.signal().unwrap_or(0)))
}

impl Group {
    pub async fn wait(&mut self) -> Result<i32> {
        exit_code(&mut self.child).await
    }

    /// Asks the group to end, then makes it.
    pub async fn stop(&mut self) {
        if let Some(id) = self.id {
            let _ = kill_process_group(id, Signal::TERM);
            let _ = tokio::time::timeout(GRACE, self.child.wait()).await;
        }
        self.kill();
    }

    pub fn kill(&mut self) {
        if let Some(id) = self.id.take() {
            let _ = kill_process_group(id, Signal::KILL);
            self.reaper.forget(id);
        }
    }

    /// Lets what the child left running live until the host ends.
    pub fn release(&mut self) {
        self.id = None;
        self.reaper.forget_ended();
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}
