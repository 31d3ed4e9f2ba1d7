//! Does what the rules in `goal/` ask for next: starts a turn, judges it, records it, or stops.
//!
//! Everything that it works with is handed to it by `app/`. It reads no config and no flag.

mod approvers;
mod changed_files;
mod check;
mod deadline;
mod evidence;
mod goal;
mod hook_goal;
mod idle_time;
mod judge;
mod keeper;
mod models;
mod own_files;
mod ownership;
mod pipeline;
mod prompt;
mod recorder;
mod stop;
mod unfinished_work;
mod worker_loop;
mod worker_turn;

use anyhow::Result;

pub use approvers::{Approvers, AskAtTerminal};
pub use check::check_once;
pub use deadline::HookDeadline;
pub use evidence::GatheredEvidence;
pub use goal::Goal;
pub use hook_goal::{HookGoal, PastTurn};
pub use judge::TurnJudge;
pub use keeper::{Keeper, ensure_measurable};
pub use models::{Models, keep_exchange};
pub use own_files::OwnFiles;
pub use ownership::Owner;
pub use recorder::{Observer, Recorder};
pub use stop::{Stops, on_ctrl_z, unless_interrupted};
pub use unfinished_work::UnfinishedWork;
pub use worker_loop::drive;

/// Runs `work` to its end. It does not wait for blocking work that was given up on, such as a
/// plugin that is still running when the goal is cleared.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .thread_stack_size(crate::sandbox::THREAD_STACK_BYTES)
        .enable_all()
        .build()?;
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    result
}
