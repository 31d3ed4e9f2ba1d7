//! Sets a goal, judges its turns, and drives a worker until the rules say stop.

mod asking;
mod drive;
mod hosted;
mod judge;
mod ownership;
mod prompt;
mod recorder;
mod stop;
mod watch;

use std::sync::Arc;

use anyhow::Result;

pub use hosted::{Deadline, PastTurn};
pub use ownership::Owner;
pub use recorder::Observer;
use recorder::Recorder;
pub use stop::Stops;

use crate::checks::{Basis, Byproducts, Checks};
use crate::config::WorkerSpec;
use crate::evaluator::{Evaluator, Evidence};
use crate::goal::{
    CheckResult, Event, FrozenPlugin, HOOK_WORKER, JOURNAL_VERSION, Limits, Progress, Status, Terms, all_required_pass,
};
use crate::hint::hinted;
use crate::plan::{Host, Plan};
use crate::store::GoalDir;
use crate::workspace::{Changes, Snapshot};

/// A plan that has passed every test that needs no lock and runs no command.
pub struct Ready {
    plan: Plan,
    evaluator: Evaluator,
}

impl Ready {
    pub fn new(host: &Host, mut plan: Plan) -> Result<Self> {
        if plan.worker() == HOOK_WORKER {
            hosted::fit(&mut plan)?;
        } else {
            WorkerSpec::parse(plan.worker())?.ensure_fit(&plan.limits(), &plan.choices, &host.providers())?;
        }
        let evaluator = match &plan.repeat {
            Some(repeat) => Evaluator::for_loop(repeat.until_says.clone()),
            None => Evaluator::new(plan.evaluator(), &plan.choices, &host.providers(), host.launcher(None))?,
        };
        let deciding = plan.checks.iter().any(|check| check.required && !plan.selection.waived.contains(&check.name));
        if evaluator.is_checks() && !deciding {
            return Err(hinted(
                "with `--evaluator none` the checks alone decide, and no check is required",
                ADD_A_CHECK,
            ));
        }
        Ok(Self { plan, evaluator })
    }

    /// Whether an agent's hook judges it, and no goalpost process drives it.
    pub fn is_hosted(&self) -> bool {
        self.plan.worker() == HOOK_WORKER
    }

    fn terms(&self) -> Terms {
        let limits = self.plan.limits();
        Terms {
            worker: self.plan.worker().to_owned(),
            evaluator: self.evaluator.label().to_owned(),
            // Nothing can cut a turn of the user's own agent short.
            limits: Limits { turn_timeout: limits.turn_timeout.filter(|_| !self.is_hosted()), ..limits },
            waived: self.plan.selection.waived.clone(),
            policies: self
                .plan
                .checks
                .iter()
                .filter_map(|check| check.policy.clone())
                .collect::<indexmap::IndexSet<_>>()
                .into_iter()
                .collect(),
            plugins: self.plugins(),
            auto: self.plan.choices.auto,
            repeats: self.plan.repeat.is_some(),
        }
    }

    fn plugins(&self) -> Vec<FrozenPlugin> {
        let used = self.plan.checks.iter().filter(|check| !self.plan.selection.waived.contains(&check.name));
        let plugins = used.map(|check| FrozenPlugin { name: check.plugin.clone(), sha256: check.digest.clone() });
        plugins.collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    fn ensure_checks_can_decide(&self, other_ways: &str) -> Result<()> {
        let Plan { checks, selection, passed_at_baseline, .. } = &self.plan;
        let telling = |name| !selection.waived.contains(name) && !passed_at_baseline.contains(name);
        if !self.evaluator.is_checks()
            || self.plan.skip_if_met
            || checks.iter().any(|check| check.required && telling(&check.name))
        {
            return Ok(());
        }
        let message = "the required checks pass before any work is done, so with `--evaluator none` nothing could tell done from not done";
        Err(hinted(message, format!("{ADD_A_CHECK}, {other_ways}")))
    }
}

const ADD_A_CHECK: &str = "add a check that fails until the goal holds, with --check COMMAND or in goalpost.toml";

/// A goal that this process owns.
pub struct Goal<'a> {
    host: &'a Host,
    folder: GoalDir,
    plan: Plan,
    evaluator: Evaluator,
    checks: Checks,
    basis: Arc<Basis>,
    byproducts: Byproducts,
    recorder: Recorder,
    /// The files as the checks last saw them, if they have run in this process.
    last_seen: Option<Arc<Snapshot>>,
    /// The workspace is to be judged before any turn.
    judge_first: bool,
}

/// Removes the folder of a goal that was never set, also when the attempt is cancelled.
struct Unset(Option<GoalDir>);

impl Drop for Unset {
    fn drop(&mut self) {
        self.0.iter().for_each(GoalDir::discard);
    }
}

impl<'a> Goal<'a> {
    /// Takes the baseline and freezes the plan. Until it succeeds, the workspace's goal stays as it was.
    pub async fn begin(
        host: &'a Host,
        owner: &Owner,
        mut ready: Ready,
        since: Option<String>,
        observer: Observer,
    ) -> Result<Self> {
        let folder = host.site.state.new_goal(owner.lock())?;
        let mut unset = Unset(Some(folder.clone()));
        let checks = ready.plan.load_checks(host, &folder)?;
        let (basis, round) = checks.take_baseline(since, &folder).await?;
        let mut byproducts = Byproducts::load(&folder)?;
        byproducts.learn(&round)?;
        if !ready.plan.checks_only {
            ensure_measurable(&ready.plan, &round.results)?;
        }
        ready.plan.passed_at_baseline = round
            .results
            .iter()
            .filter(|result| result.status == Status::Pass)
            .map(|result| result.name.clone())
            .collect();
        ready.ensure_checks_can_decide("choose an evaluator, or pass --skip-if-met")?;
        let mut preview = Progress::default();
        (preview.condition, preview.checks) = (ready.plan.condition.clone(), round.results.clone());
        let evidence = Evidence {
            progress: &preview,
            elapsed: std::time::Duration::ZERO,
            abouts: &checks.abouts(),
            changes: &Changes::default(),
        };
        ready.evaluator.ensure_room(&evidence)?;
        ready.plan.freeze(host, &folder)?;

        let recorder = Recorder::open(&folder, owner, &host.secrets, observer)?;
        let condition = ready.plan.condition.clone();
        owner.hand_over(&folder, || {
            recorder.record(Event::GoalStarted {
                version: JOURNAL_VERSION,
                id: folder.id.clone(),
                condition,
                terms: ready.terms(),
            })
        })?;
        unset.0 = None;
        let unmeasured = all_required_pass(&round.results) && !ready.plan.skip_if_met && ready.evaluator.is_model();
        for result in round.results {
            recorder.record(Event::CheckResult { turn: 0, result })?;
        }
        if unmeasured {
            let text = format!(
                "No check measures this goal, because none fails now, so the evaluator alone decides. To change that, {ADD_A_CHECK}."
            );
            recorder.record(Event::Notice { text })?;
        }
        let judge_first = ready.plan.skip_if_met;
        let Ready { plan, evaluator } = ready;
        Ok(Self {
            host,
            folder,
            plan,
            evaluator,
            checks,
            basis,
            byproducts,
            recorder,
            last_seen: Some(round.after),
            judge_first,
        })
    }

    pub fn resume(
        host: &'a Host,
        owner: &Owner,
        folder: GoalDir,
        ready: Ready,
        reloaded: bool,
        observer: Observer,
    ) -> Result<Self> {
        ready.ensure_checks_can_decide("or choose an evaluator")?;
        let (condition, terms) = (ready.plan.condition.clone(), ready.terms());
        let mut goal = Self::attach(host, owner, folder, ready, observer)?;
        goal.plan.freeze(host, &goal.folder)?;
        owner.hand_over(&goal.folder, || {
            goal.recorder.record(Event::GoalResumed { id: goal.folder.id.clone(), condition, reloaded, terms })
        })?;
        goal.judge_first = goal.recorder.progress().awaits_verdict(goal.plan.skip_if_met);
        Ok(goal)
    }

    /// Takes a goal up as it stands, and records nothing.
    pub fn attach(host: &'a Host, owner: &Owner, folder: GoalDir, ready: Ready, observer: Observer) -> Result<Self> {
        let Ready { plan, evaluator } = ready;
        let checks = plan.load_checks(host, &folder)?;
        let (basis, byproducts) = (Arc::new(Basis::load(&folder)?), Byproducts::load(&folder)?);
        let recorder = Recorder::open(&folder, owner, &host.secrets, observer)?;
        Ok(Self {
            host,
            folder,
            plan,
            evaluator,
            checks,
            basis,
            byproducts,
            recorder,
            last_seen: None,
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

/// A goal with a broken required check could never be met.
fn ensure_measurable(plan: &Plan, results: &[CheckResult]) -> Result<()> {
    let Some(broken) = results.iter().find(|result| result.required && result.status == Status::Error) else {
        return Ok(());
    };
    let cause = broken.findings.first().map_or(&broken.summary, |finding| &finding.message);
    let name = &broken.name;
    Err(hinted(
        format!("the check `{name}` is an error before any work is done: {cause}"),
        match plan.checks.iter().find(|check| check.name == *name).and_then(|check| check.policy.as_ref()) {
            Some(policy) => format!("mend it, or ask whoever owns the policy {policy}"),
            None => format!("mend it, or turn it off with `--waive {name}`"),
        },
    ))
}
