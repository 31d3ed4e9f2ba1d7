//! The use cases, and what they are wired from.
//!
//! Each is a method of [`App`] that takes a request and returns data. None parses a flag or prints
//! a result, so the command line, the page and a hook all call the same code.

mod apply;
mod approval_text;
mod approve;
mod begin;
mod caller;
mod check;
mod checkpoints;
mod console;
mod context;
mod control;
mod default_tests;
mod detached;
mod doctor;
mod draft;
mod find;
mod fitness;
mod history;
mod hook;
mod init;
mod location;
mod notifier;
mod plugins;
mod prepare;
mod prune;
mod race;
mod reopen;
mod replacement;
mod request;
mod reviewer_fitness;
mod run;
mod trust;
mod unmet;
mod validate;
mod worktree;

use std::cell::OnceCell;

use anyhow::Result;

pub use apply::{ApplyRequest, ApplyResult};
pub use approval_text::{BRIEF_LINES, describe_awaiting};
pub use approve::ApproveRequest;
pub use check::{CheckReport, ComparedWith};
pub use checkpoints::{DiffRequest, RestoreRequest, RestoreResult, Target};
pub use console::{Console, Unattended};
pub use control::{Delivery, Queued, StopResult, Stopped};
pub use detached::{DetachedGoal, Job, Task};
pub use doctor::{Diagnosis, DoctorRequest, Health};
pub use draft::{Draft, DraftRequest};
pub use find::{FoundGoal, ListedGoal, Preference};
pub use fitness::{Fitness, GradedCase};
pub use history::GoalStatus;
pub use hook::HookCall;

pub use location::Location;
pub use plugins::{
    AddRequest, Added, Inspected, Listed, PinChange, RecordRequest, Summary, UpdateRequest,
};
pub use prune::PruneRequest;
pub use race::{DiffSize, Racer, Standings};
pub use request::{CheckOptions, CheckRequest, GoalRequest, LoopRequest, ResumeRequest};
pub use reviewer_fitness::{Grade, GradedTask, ReviewerFitness};
pub use run::{ArmRequest, Armed, PreparedGoal};
pub use trust::describe_grants;

use context::Context;

/// One invocation's view of one workspace.
pub struct App {
    location: Location,
    console: &'static dyn Console,
    /// This is built on first use, so that looking at a goal reads no config and starts nothing.
    context: OnceCell<Context>,
}

impl App {
    pub fn new(location: Location, console: &'static dyn Console) -> Self {
        Self {
            location,
            console,
            context: OnceCell::new(),
        }
    }

    pub fn location(&self) -> &Location {
        &self.location
    }

    fn context(&self) -> Result<&Context> {
        if let Some(context) = self.context.get() {
            return Ok(context);
        }
        let context = Context::new(&self.location)?;
        Ok(self.context.get_or_init(|| context))
    }
}
