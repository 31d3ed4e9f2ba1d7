//! Child processes: each in a session of its own, with masked output, and none outliving the host.

mod capture;
mod group;
mod reaper;

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;

use tokio::process::Command;

pub use capture::{Captured, Leftovers};
pub use group::Group;
pub use reaper::{Reaper, is_descendant_of, serve_as_reaper};

use crate::transcript::Secrets;

/// Set for everything that a goal runs, to the goal's ID.
pub const GOAL_VARIABLE: &str = "GOALPOST_GOAL";

/// Starts commands in one workspace.
#[derive(Clone)]
pub struct Launcher {
    pub folder: PathBuf,
    pub goal: Option<String>,
    pub secrets: Arc<Secrets>,
    pub reaper: Arc<Reaper>,
}

impl Launcher {
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).env("PWD", &self.folder);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.envs(self.goal.iter().map(|id| (GOAL_VARIABLE, id)));
        command
    }

    pub fn shell(&self, script: &str) -> Command {
        let mut command = self.command("/bin/sh");
        command.arg("-c").arg(script);
        command
    }
}

/// Runs work that blocks, and leaves the runtime free to keep deadlines and hear signals.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}

/// `None` when `limit` ran out first. No limit never runs out.
pub async fn within<T>(limit: Option<std::time::Duration>, work: impl Future<Output = T>) -> Option<T> {
    match limit {
        Some(limit) => tokio::time::timeout(limit, work).await.ok(),
        None => Some(work.await),
    }
}
