//! Starts child processes, and makes sure that none of them outlives goalpost.
//!
//! There are three ways to run a command, and `log.rs` records all of them:
//!
//! - A [`Launcher`] starts a goal's workers and check commands. Each runs asynchronously, as a
//!   [`Group`] in a session of its own.
//! - A [`Tool`] blocks on a program that starts others, such as a compiler. [`GitCommand`] is built
//!   on it.
//! - [`run_tool`] blocks on a single program that may need the terminal, such as `ssh-keygen`.

pub mod clock;
mod confine;
mod deadline;
mod git;
mod group;
mod launcher;
mod log;
mod reaper;
mod spool;
mod supervised;
mod tool;
mod tool_caches;
mod user_folder;

use anyhow::Result;

pub use clock::within;
pub use confine::ensure_confinable;
pub use deadline::{Deadline, Timeout};
pub use git::{GitCommand, GitFailure, remove_git_variables};
pub use group::{BackgroundProcesses, Captured, Group, detach};
pub use launcher::{GEMINI_MARKER, GOAL_VARIABLE, LOG_FILE_VARIABLE, Launcher};
pub use reaper::{Reaper, is_descendant_of, serve_as_reaper};
pub use supervised::Supervised;
pub use tool::{Tool, program_output, run_tool};
pub use tool_caches::ToolCaches;
pub use user_folder::user_folder;

use crate::hint::hinted;

pub fn ensure_installed(program: &str) -> Result<()> {
    if which::which(program).is_err() {
        return Err(hinted(
            format!("`{program}` is not on the PATH"),
            "install it, or choose another worker or evaluator",
        ));
    }
    Ok(())
}

/// Runs blocking work on another thread, so that the runtime can still fire timeouts and handle
/// signals.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work)
        .await
        .unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}
