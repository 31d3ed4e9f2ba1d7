//! Child processes: each in a session of its own, and none outliving the host.

mod capture;
mod confine;
mod deadline;
mod git;
mod group;
mod reaper;
mod supervised;
mod tool;

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;

use tokio::process::Command;

pub use capture::{Captured, Stragglers};
pub use confine::ensure_confinable;
pub use deadline::{Deadline, Timeout};
pub use git::{GIT_TIMEOUT, remove_git_variables};
pub use group::{Group, detach};
pub use reaper::{Reaper, is_descendant_of, serve_as_reaper};
pub use supervised::Supervised;
pub use tool::{Tool, program_output, run_tool};

use crate::secrets::Secrets;

/// Set for everything that a goal runs, to the goal's ID.
pub const GOAL_VARIABLE: &str = "GOALPOST_GOAL";

/// Starts commands in one workspace.
#[derive(Clone)]
pub struct Launcher {
    pub folder: PathBuf,
    pub goal: Option<String>,
    pub secrets: Arc<Secrets>,
    pub reaper: Arc<Reaper>,
    /// The variables that hold keys to models.
    pub model_keys: Vec<String>,
    pub confinement: Option<Arc<confine::Confinement>>,
}

impl Launcher {
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).env("PWD", &self.folder);
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command.envs(self.goal.iter().map(|id| (GOAL_VARIABLE, id)));
        remove_git_variables(command.as_std_mut());
        command
    }

    /// An agent's CLI, which must not take itself for a part of the agent that goalpost runs in.
    pub fn agent(&self, program: &str) -> Command {
        let mut command = self.command(program);
        command.env_remove("CLAUDECODE");
        command
    }

    pub fn shell(&self, script: &str) -> anyhow::Result<Command> {
        let shell = std::path::Path::new("/bin/sh");
        let mut command = match &self.confinement {
            Some(confinement) => confinement.command(self, shell)?,
            None => self.command(shell),
        };
        command.arg("-c").arg(script);
        Ok(command)
    }

    /// For code that a worker wrote.
    pub fn shell_without_keys(&self, script: &str) -> anyhow::Result<Command> {
        let mut command = self.shell(script)?;
        for key in &self.model_keys {
            command.env_remove(key);
        }
        Ok(command)
    }
}

pub fn ensure_installed(program: &str) -> anyhow::Result<()> {
    let missing = |_| {
        crate::hint::hinted(
            format!("`{program}` is not on the PATH"),
            "install it, or choose another worker or evaluator",
        )
    };
    which::which(program).map(drop).map_err(missing)
}

/// Runs work that blocks, and leaves the runtime free to keep deadlines and hear signals.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work)
        .await
        .unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}

/// `None` when `limit` ran out first. No limit never runs out.
pub async fn within<T>(
    limit: Option<std::time::Duration>,
    work: impl Future<Output = T>,
) -> Option<T> {
    match limit {
        Some(limit) => tokio::time::timeout(limit, work).await.ok(),
        None => Some(work.await),
    }
}
