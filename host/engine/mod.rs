//! Sets a goal, judges its turns, and drives a worker until the rules say stop.

mod asking;
mod begin;
mod drive;
mod hosted;
mod judging;
mod leftovers;
mod ownership;
mod prompt;
mod ready;
mod recorder;
mod stop;
mod unmet;

use std::sync::Arc;

use anyhow::Result;

pub use begin::Start;
pub use hosted::{Deadline, PastTurn};
pub use judging::check_once;
pub use ownership::Owner;
pub use ready::Ready;
pub use recorder::Observer;
use recorder::Recorder;
pub use stop::Stops;
pub use unmet::{UnmetGoal, note_leftovers};

use crate::checks::{Baseline, Checks, load_byproducts};
use crate::evaluator::Evaluator;
use crate::goal::{Byproducts, CheckResult, Event};
use crate::plan::{Host, Plan};
use crate::store::GoalDir;
use crate::workspace::Snapshot;

/// A goal that this process owns.
pub struct Goal<'a> {
    host: &'a Host,
    folder: GoalDir,
    plan: Plan,
    evaluator: Evaluator,
    checks: Checks,
    baseline: Arc<Baseline>,
    byproducts: Byproducts,
    recorder: Recorder,
    /// The files as the checks last saw them, if they have run in this process.
    last_seen: Option<Arc<Snapshot>>,
    /// What they last said. It only tells whether a later result is news.
    last_results: Vec<CheckResult>,
    /// The workspace is to be judged before any turn.
    judge_first: bool,
}

impl<'a> Goal<'a> {
    pub fn resume(
        host: &'a Host,
        owner: &Owner,
        folder: GoalDir,
        ready: Ready,
        reloaded: bool,
        observer: Observer,
    ) -> Result<Self> {
        ready.ensure_checks_can_decide("or choose an evaluator")?;
        let (condition, settings) = (ready.plan.condition.clone(), ready.settings());
        let earlier_checks = if reloaded {
            Plan::load(host, &folder)?.checks
        } else {
            Vec::new()
        };
        let redefined = ready
            .plan
            .differing(&earlier_checks)
            .map(|check| check.name.clone())
            .collect();
        let mut goal = Self::attach(host, owner, folder, ready, observer)?;
        goal.plan.freeze(host, &goal.folder)?;
        leftovers::Leftovers::forget(&goal.folder)?;
        let resumed = Event::GoalResumed {
            id: goal.folder.id.clone(),
            condition,
            reloaded,
            redefined,
            settings,
        };
        owner.hand_over(&goal.folder, || goal.recorder.record(resumed))?;
        goal.last_results
            .clone_from(&goal.recorder.progress().checks);
        goal.judge_first = goal
            .recorder
            .progress()
            .awaits_verdict(goal.plan.skip_if_met);
        Ok(goal)
    }

    /// Takes a goal up as it stands, and records nothing.
    pub fn attach(
        host: &'a Host,
        owner: &Owner,
        folder: GoalDir,
        ready: Ready,
        observer: Observer,
    ) -> Result<Self> {
        let Ready { plan, evaluator } = ready;
        host.recall_own_output(&folder);
        let recorder = Recorder::open(&folder, owner, &host.location.secrets(), observer)?;
        let last_results = recorder.progress().checks.clone();
        Ok(Self {
            host,
            checks: plan.load_checks(host, &folder)?,
            baseline: Arc::new(Baseline::load(&folder, &host.location.secrets())?),
            byproducts: load_byproducts(&folder)?,
            folder,
            plan,
            evaluator,
            recorder,
            last_seen: None,
            last_results,
            judge_first: false,
        })
    }
}

/// Does not wait for blocking work that was given up on, such as a plugin when the goal is cleared.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .thread_stack_size(crate::sandbox::THREAD_STACK_BYTES)
        .enable_all()
        .build()?;
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    result
}
