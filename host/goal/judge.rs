//! Judges one turn, or one `check`. This state machine is the only way to `met`.
//!
//! Its caller performs each [`Step`], and feeds back what came of it. The results that it weighs are those that
//! the plugins gave, and never a stored or shown copy.

use std::collections::HashSet;
use std::time::Duration;

use super::freshness::{Freshness, Need};
use super::rule::{Ruling, by_checks, rule};
use super::{
    Byproducts, CheckResult, EvaluatorVerdict, Files, Fingerprint, HostVerdict, PlannedCheck,
    Round, Status, Verdict, format_duration,
};

const FIRST_POLL: Duration = Duration::from_millis(250);
const SLOWEST_POLL: Duration = Duration::from_mins(1);
/// How long the files must stay still after commands that rewrite them.
const SETTLE_DELAY: Duration = Duration::from_millis(500);
/// The least time between a result and its repetition, so that a clock in the output has moved on.
const REPEAT_DELAY: Duration = Duration::from_millis(1100);
const MAX_NAMED_PATHS: usize = 5;

/// Who says whether the condition holds, before the checks have their say.
#[derive(Clone, Debug)]
pub enum Arbiter {
    Model,
    /// Nobody: the required checks are the condition.
    Checks,
    /// It is known already, as for a loop that ends on a phrase.
    Given(EvaluatorVerdict),
}

pub struct JudgePlan {
    /// Without the waived ones.
    pub checks: Vec<PlannedCheck>,
    pub arbiter: Arbiter,
    /// For pending checks. `None` is no limit.
    pub max_wait: Option<Duration>,
    /// A flag replaced the condition's own turn limit, so the evaluator may not enforce that one.
    pub overrides_condition: bool,
    /// There is a worker, which may have left something running that still writes.
    pub has_worker: bool,
    /// Present when the turn has shown no progress so far, and may have done work that only a check can see.
    pub earlier: Option<EarlierTurns>,
}

pub struct EarlierTurns {
    /// The states of the files that the goal has been through.
    pub seen: HashSet<Fingerprint>,
    /// The results of the turn before this one.
    pub results: Vec<CheckResult>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// Wait for `delay`, then measure these checks. Answer with [`Input::Measured`].
    Measure {
        checks: Vec<String>,
        delay: Duration,
        purpose: Purpose,
    },
    /// Show the evaluator [`Judge::results`] and [`Judge::files`]. Answer with [`Input::Judged`].
    Evaluate,
    /// Wait for `delay`, hold the worker still until the next step, and answer with [`Input::Files`].
    LastLook {
        delay: Duration,
    },
    Done(HostVerdict),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Purpose {
    /// The checks have not run yet.
    First,
    /// They were pending.
    Poll,
    /// These `paths` changed under them. If `suspend`, the worker is to be held still meanwhile, so that a write can
    /// only be a command's.
    Recheck { paths: String, suspend: bool },
    /// They did not pass while the worker was suspended, and may need something that it runs.
    Retry,
    /// To tell progress from noise. What they give is not among the [`Judge::results`].
    Repeat,
}

pub enum Input<F> {
    Measured(Round<F>),
    Judged(EvaluatorVerdict),
    Files(F),
}

pub struct Judge<F> {
    plan: JudgePlan,
    baseline: F,
    byproducts: Byproducts,
    /// One for each check of the plan, in its order.
    results: Vec<CheckResult>,
    /// The checks whose results the next round must bring.
    awaited: Vec<String>,
    /// False once a check has turned out to need the worker running.
    may_suspend: bool,
    /// Absent until the first round.
    freshness: Option<Freshness<F>>,
    /// Stands for the files as the worker left them.
    work: Fingerprint,
    /// The model's answer, and the status that it was shown of each check.
    reply: Option<(EvaluatorVerdict, Vec<Status>)>,
    /// The verdict, while the results are being repeated.
    concluded: Option<HostVerdict>,
    /// Since the judging began: now, at the end of the last round, and when the wait for pending checks began.
    now: Duration,
    measured_at: Duration,
    waiting_since: Option<Duration>,
}

impl<F: Files> Judge<F> {
    pub fn start(plan: JudgePlan, baseline: F, byproducts: Byproducts) -> (Self, Step) {
        let unmeasured = |check: &PlannedCheck| {
            if check.is_final {
                check.skipped()
            } else {
                check.missing()
            }
        };
        let regular = plan
            .checks
            .iter()
            .filter(|check| !check.is_final)
            .map(|check| check.name.clone());
        let regular = regular.collect();
        let mut judge = Self {
            results: plan.checks.iter().map(unmeasured).collect(),
            may_suspend: plan.has_worker,
            plan,
            baseline,
            byproducts,
            awaited: Vec::new(),
            freshness: None,
            work: Fingerprint::default(),
            reply: None,
            concluded: None,
            now: Duration::ZERO,
            measured_at: Duration::ZERO,
            waiting_since: None,
        };
        let step = judge.measure(regular, Duration::ZERO, Purpose::First);
        (judge, step)
    }

    pub fn results(&self) -> &[CheckResult] {
        &self.results
    }

    /// The files as they were last seen.
    pub fn files(&self) -> &F {
        self.freshness
            .as_ref()
            .map_or(&self.baseline, |freshness| &freshness.latest)
    }

    pub fn byproducts(&self) -> &Byproducts {
        &self.byproducts
    }

    /// Takes in what came of the last step. `now` is the time since the judging began.
    pub fn feed(&mut self, input: Input<F>, now: Duration) -> Step {
        self.now = now;
        let is_last_look = matches!(input, Input::Files(_));
        match input {
            Input::Measured(round) => {
                if self.freshness.is_none() {
                    self.work = self
                        .byproducts
                        .mark_of_work(&round.start.differences_from(&self.baseline));
                }
                let freshness = self
                    .freshness
                    .get_or_insert_with(|| Freshness::new(round.start.clone()));
                freshness.see_round(&round, &mut self.byproducts);
                if let Some(ruled) = self.concluded.take() {
                    return Step::Done(HostVerdict {
                        results: self.progress_confirmed_by(&round),
                        ..ruled
                    });
                }
                let measured = self.awaited.clone();
                let passed = self.names(|result| result.status == Status::Pass);
                self.take_results(&round);
                let broke = |result: &CheckResult| {
                    result.status != Status::Pass && passed.contains(&result.name)
                };
                if round.had_suspended && self.results.iter().any(broke) {
                    self.may_suspend = false;
                    return self.measure(measured, Duration::ZERO, Purpose::Retry);
                }
            }
            Input::Judged(judgement) => {
                self.reply = Some((
                    judgement,
                    self.results.iter().map(|result| result.status).collect(),
                ));
                self.freshness().work_has_changed = false;
            }
            Input::Files(files) => self.freshness().see_files(&files),
        }
        self.next_step(is_last_look)
    }

    fn freshness(&mut self) -> &mut Freshness<F> {
        self.freshness
            .get_or_insert_with(|| Freshness::new(self.baseline.clone()))
    }

    fn take_results(&mut self, round: &Round<F>) {
        self.measured_at = self.now;
        let awaited = std::mem::take(&mut self.awaited);
        for (check, result) in self.plan.checks.iter().zip(&mut self.results) {
            if awaited.contains(&check.name) {
                let measured = round.results().find(|measured| measured.name == check.name);
                // The plan says which checks are required, whatever a result says of itself.
                *result = match measured.filter(|measured| measured.status != Status::Skipped) {
                    Some(measured) => CheckResult {
                        required: check.required,
                        ..measured.clone()
                    },
                    None => check.missing(),
                };
            }
        }
    }

    fn next_step(&mut self, has_looked: bool) -> Step {
        let judgement = match (&self.plan.arbiter, &self.reply) {
            (Arbiter::Model, None) => return Step::Evaluate,
            (Arbiter::Model, Some((judgement, _))) | (Arbiter::Given(judgement), _) => {
                judgement.clone()
            }
            (Arbiter::Checks, _) => by_checks(&self.results),
        };
        let ruling = rule(&judgement, &self.results, self.plan.overrides_condition);
        match ruling {
            Ruling::Overruled(reason) => return self.conclude(Verdict::NotMet, reason, judgement),
            Ruling::Wait => return self.poll(judgement),
            Ruling::Stands if judgement.verdict != Verdict::Met => {
                return self.conclude(judgement.verdict, judgement.reason.clone(), judgement);
            }
            Ruling::Stands | Ruling::RunFinalChecks => {}
        }
        match self.freshness().need() {
            Need::Nothing => {}
            Need::Recheck { checks, paths } => return self.recheck(&checks, listed(&paths)),
            Need::GiveUp(paths) => {
                let paths = listed(&paths);
                let reason = format!(
                    "Files kept changing while they were being checked: {paths}. Stop whatever writes them."
                );
                return self.conclude(Verdict::NotMet, reason, judgement);
            }
        }
        if ruling == Ruling::RunFinalChecks {
            self.freshness().expect_new_output();
            let checks = self.names(|result| result.status == Status::Skipped);
            return self.measure(checks, Duration::ZERO, Purpose::First);
        }
        if self.model_must_look_again() {
            return Step::Evaluate;
        }
        let must_settle = std::mem::take(&mut self.freshness().must_settle);
        if must_settle || (self.plan.has_worker && !has_looked) {
            return Step::LastLook {
                delay: if must_settle {
                    SETTLE_DELAY
                } else {
                    Duration::ZERO
                },
            };
        }
        self.conclude(Verdict::Met, judgement.reason.clone(), judgement)
    }

    fn measure(&mut self, checks: Vec<String>, delay: Duration, purpose: Purpose) -> Step {
        self.awaited.clone_from(&checks);
        Step::Measure {
            checks,
            delay,
            purpose,
        }
    }

    fn names(&self, wanted: impl Fn(&CheckResult) -> bool) -> Vec<String> {
        self.results
            .iter()
            .filter(|result| wanted(result))
            .map(|result| result.name.clone())
            .collect()
    }

    fn recheck(&mut self, outdated: &[String], paths: String) -> Step {
        // A check with no command costs little, and then reads what the commands have left.
        let is_due = |(check, result): &(&PlannedCheck, &CheckResult)| {
            result.status != Status::Skipped
                && (outdated.contains(&check.name) || !check.has_commands)
        };
        let due = self
            .plan
            .checks
            .iter()
            .zip(&self.results)
            .filter(is_due)
            .map(|(check, _)| check.name.clone());
        self.measure(
            due.collect(),
            Duration::ZERO,
            Purpose::Recheck {
                paths,
                suspend: self.may_suspend,
            },
        )
    }

    fn poll(&mut self, judgement: EvaluatorVerdict) -> Step {
        let pending = self.names(|result| result.required && result.status == Status::Pending);
        let waited = self
            .now
            .saturating_sub(*self.waiting_since.get_or_insert(self.now));
        let left = self
            .plan
            .max_wait
            .map_or(Duration::MAX, |max| max.saturating_sub(waited));
        if left.is_zero() {
            let max = format_duration(self.plan.max_wait.unwrap_or_default());
            let names = pending.join(", ");
            let reason = format!(
                "Still pending after {max} (--max-wait): {names}. Run `goalpost resume` when that has finished."
            );
            return self.conclude(Verdict::Blocked, reason, judgement);
        }
        self.freshness().expect_new_output();
        // Each wait is half of all those before it, so an answer is never noticed very late.
        self.measure(
            pending,
            (waited / 2).clamp(FIRST_POLL, SLOWEST_POLL).min(left),
            Purpose::Poll,
        )
    }

    /// No rule weighs a check that is only evidence, so the model must see one that has turned out badly.
    fn model_must_look_again(&mut self) -> bool {
        let Some((_, shown)) = &self.reply else {
            return false;
        };
        let is_bad_news = |(result, shown): (&CheckResult, &Status)| {
            result.status != *shown && result.status != Status::Pass
        };
        self.results.iter().zip(shown).any(is_bad_news) || self.freshness().work_has_changed
    }

    fn conclude(&mut self, verdict: Verdict, reason: String, judgement: EvaluatorVerdict) -> Step {
        let overruled =
            self.reply.is_some() && judgement.verdict == Verdict::Met && verdict == Verdict::NotMet;
        let ruled = HostVerdict {
            verdict,
            reason,
            parts: judgement.parts,
            overruled,
            files: self.work,
            results: None,
        };
        let moved = self.names(|result| !self.new_marks(result).is_empty());
        if verdict != Verdict::NotMet || moved.is_empty() {
            return Step::Done(ruled);
        }
        self.concluded = Some(ruled);
        let delay = REPEAT_DELAY.saturating_sub(self.now.saturating_sub(self.measured_at));
        Step::Measure {
            checks: moved,
            delay,
            purpose: Purpose::Repeat,
        }
    }

    /// What a command's result says that it did not say a turn ago, if nothing else speaks for this turn.
    fn new_marks(&self, result: &CheckResult) -> Vec<Fingerprint> {
        let Some(earlier) = self
            .plan
            .earlier
            .as_ref()
            .filter(|earlier| earlier.seen.contains(&self.work))
        else {
            return Vec::new();
        };
        let has_commands = self
            .plan
            .checks
            .iter()
            .any(|check| check.name == result.name && check.has_commands);
        if !has_commands || result.status == Status::Skipped {
            return Vec::new();
        }
        let before = earlier
            .results
            .iter()
            .find(|before| before.name == result.name);
        let before = before.map(Fingerprint::of_parts).unwrap_or_default();
        Fingerprint::of_parts(result)
            .into_iter()
            .filter(|mark| !before.contains(mark))
            .collect()
    }

    /// A difference is progress only if it is still there when the check runs again with no work in between.
    fn progress_confirmed_by(&self, repetition: &Round<F>) -> Option<Fingerprint> {
        let repeated: HashSet<Fingerprint> = repetition
            .results()
            .flat_map(Fingerprint::of_parts)
            .collect();
        let new = self
            .results
            .iter()
            .flat_map(|result| self.new_marks(result));
        let confirmed: Vec<Fingerprint> = new.filter(|mark| repeated.contains(mark)).collect();
        (!confirmed.is_empty()).then(|| Fingerprint::of(confirmed))
    }
}

fn listed<'a>(paths: impl IntoIterator<Item = &'a std::sync::Arc<str>>) -> String {
    paths
        .into_iter()
        .take(MAX_NAMED_PATHS)
        .map(|path| &**path)
        .collect::<Vec<_>>()
        .join(", ")
}
