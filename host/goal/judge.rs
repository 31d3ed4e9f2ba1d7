//! Judges one turn, or one `check`. This state machine is the only way to `met`.
//!
//! Its caller performs each [`Step`], and feeds back what came of it. The results that it weighs
//! are those that the plugins gave, and never a stored or shown copy.

use std::time::Duration;

use super::first_few;
use super::freshness::{Freshness, Need};
use super::repetition::confirmed_progress;
use super::rule::{Objection, after_review, by_checks, find_objection};
use super::{
    Byproducts, CheckResult, EvaluatorVerdict, Files, Fingerprint, HostVerdict, Input, JudgePlan,
    PlannedCheck, Purpose, Round, Status, Step, Verdict, VerdictSource, format_duration,
};

const MIN_POLL_DELAY: Duration = Duration::from_millis(250);
const MAX_POLL_DELAY: Duration = Duration::from_mins(1);
/// How long the files must stay unchanged after commands that rewrite them.
const SETTLE_DELAY: Duration = Duration::from_millis(500);
/// A repetition waits this long, so that a clock in a command's output shows another second.
const REPEAT_DELAY: Duration = Duration::from_millis(1100);

pub struct Judge<F> {
    plan: JudgePlan,
    baseline: F,
    byproducts: Byproducts,
    /// There is one for each check of the plan, in the same order.
    results: Vec<CheckResult>,
    /// The checks whose results the next round must bring.
    awaited: Vec<String>,
    /// This turns false once a check has turned out to need the worker's processes running.
    may_suspend: bool,
    /// This is absent until the first round.
    freshness: Option<Freshness<F>>,
    /// Identifies the files as the worker left them.
    work: Fingerprint,
    /// The model's verdict, and the status that it was shown for each check.
    reply: Option<(EvaluatorVerdict, Vec<Status>)>,
    /// The reviewer's answer to that verdict.
    review: Option<EvaluatorVerdict>,
    /// The verdict is held here while changed results are repeated.
    concluded: Option<HostVerdict>,
    times: Times,
}

/// Each is measured from when the judging began.
#[derive(Default)]
struct Times {
    now: Duration,
    last_round: Duration,
    first_poll: Option<Duration>,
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
        let regular = plan.checks.iter().filter(|check| !check.is_final);
        let regular = regular.map(|check| check.name.clone()).collect();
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
            review: None,
            concluded: None,
            times: Times::default(),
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
        self.times.now = now;
        match input {
            Input::Measured(round) => self.after_round(&round),
            Input::Judged(answer) => {
                let shown = self.results.iter().map(|result| result.status).collect();
                self.reply = Some((answer, shown));
                self.review = None;
                self.freshness().work_has_changed = false;
                self.next_step(false)
            }
            Input::Reviewed(review) => {
                self.review = Some(review);
                self.freshness().work_has_changed = false;
                self.next_step(false)
            }
            Input::Files(files) => {
                self.freshness().see_files(&files);
                self.next_step(true)
            }
        }
    }

    fn freshness(&mut self) -> &mut Freshness<F> {
        self.freshness
            .get_or_insert_with(|| Freshness::new(self.baseline.clone()))
    }

    fn after_round(&mut self, round: &Round<F>) -> Step {
        if self.freshness.is_none() {
            let changes = round.start.differences_from(&self.baseline);
            self.work = self.byproducts.fingerprint_of_work(&changes);
        }
        let freshness = self
            .freshness
            .get_or_insert_with(|| Freshness::new(round.start.clone()));
        freshness.see_round(round, &mut self.byproducts);

        if let Some(verdict) = self.concluded.take() {
            let changed = self.changed_parts().flat_map(|(_, parts)| parts).collect();
            let results = confirmed_progress(changed, round);
            return Step::Done(HostVerdict { results, ..verdict });
        }

        let measured = self.awaited.clone();
        let passed_before = self.names(|result| result.status == Status::Pass);
        self.take_results(round);
        let has_regressed = |result: &CheckResult| {
            result.status != Status::Pass && passed_before.contains(&result.name)
        };
        if round.had_suspended && self.results.iter().any(has_regressed) {
            self.may_suspend = false;
            return self.measure(measured, Duration::ZERO, Purpose::Retry);
        }
        self.next_step(false)
    }

    fn take_results(&mut self, round: &Round<F>) {
        self.times.last_round = self.times.now;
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

    /// `after_snapshot` says that the last step was a [`Step::Snapshot`].
    fn next_step(&mut self, after_snapshot: bool) -> Step {
        let answer = match (&self.plan.verdict_source, &self.reply) {
            (VerdictSource::Model, None) => return Step::Evaluate,
            (VerdictSource::Model, Some((answer, _))) | (VerdictSource::Given(answer), _) => {
                answer.clone()
            }
            (VerdictSource::Checks, _) => by_checks(&self.results),
        };
        if let Some(review) = &self.review
            && let Some(ruling) = after_review(&answer, review)
        {
            return self.conclude_by_review(ruling);
        }
        let objection = find_objection(&answer, &self.results, self.plan.overrides_condition);
        match objection {
            Some(Objection::Overruled(reason)) => {
                return self.conclude(Verdict::NotMet, reason, answer);
            }
            Some(Objection::PendingChecks) => return self.poll(answer),
            None if self.plan.has_reviewer
                && matches!(answer.verdict, Verdict::Blocked | Verdict::Impossible) =>
            {
                return Step::Review(answer);
            }
            None if answer.verdict != Verdict::Met => {
                return self.conclude(answer.verdict, answer.reason.clone(), answer);
            }
            None | Some(Objection::FinalChecks) => {}
        }

        // Everything says met so far, which holds only if no result is older than the files.
        match self.freshness().need() {
            Need::Nothing => {}
            Need::Recheck { checks, paths } => return self.recheck(&checks, first_few(&paths)),
            Need::GiveUp(paths) => {
                let reason = format!(
                    "Files kept changing while they were being checked: {}. \
                     Stop whatever writes them.",
                    first_few(&paths)
                );
                return self.conclude(Verdict::NotMet, reason, answer);
            }
        }
        if objection == Some(Objection::FinalChecks) {
            self.freshness().expect_new_output();
            let checks = self.names(|result| result.status == Status::Skipped);
            return self.measure(checks, Duration::ZERO, Purpose::First);
        }
        if self.is_reply_outdated() {
            return Step::Evaluate;
        }
        if self.plan.has_reviewer && (self.review.is_none() || self.freshness().work_has_changed) {
            return Step::Review(answer);
        }
        let must_settle = std::mem::take(&mut self.freshness().must_settle);
        if must_settle {
            return Step::Snapshot {
                delay: SETTLE_DELAY,
            };
        }
        if self.plan.has_worker && !after_snapshot {
            return Step::Snapshot {
                delay: Duration::ZERO,
            };
        }
        match self.review.clone() {
            Some(review) => self.conclude_by_review(review),
            None => self.conclude(Verdict::Met, answer.reason.clone(), answer),
        }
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
        let chosen = self.results.iter().filter(|result| wanted(result));
        chosen.map(|result| result.name.clone()).collect()
    }

    fn recheck(&mut self, outdated: &[String], paths: String) -> Step {
        let mut due = Vec::new();
        for (check, result) in self.plan.checks.iter().zip(&self.results) {
            // A check with no command is cheap, so it always runs again to read what commands left.
            let is_due = outdated.contains(&check.name) || !check.has_commands;
            if is_due && result.status != Status::Skipped {
                due.push(check.name.clone());
            }
        }
        let suspend = self.may_suspend;
        self.measure(due, Duration::ZERO, Purpose::Recheck { paths, suspend })
    }

    fn poll(&mut self, answer: EvaluatorVerdict) -> Step {
        let pending = self.names(|result| result.required && result.status == Status::Pending);
        let first_poll = *self.times.first_poll.get_or_insert(self.times.now);
        let waited = self.times.now.saturating_sub(first_poll);
        let left = self
            .plan
            .max_wait
            .map_or(Duration::MAX, |max| max.saturating_sub(waited));
        if left.is_zero() {
            let max = format_duration(self.plan.max_wait.unwrap_or_default());
            let names = pending.join(", ");
            let reason = format!(
                "Still pending after {max} (--max-wait): {names}. \
                 Run `goalpost resume` when that has finished."
            );
            return self.conclude(Verdict::Blocked, reason, answer);
        }
        self.freshness().expect_new_output();
        // The delay grows with the wait so far, so a result is noticed at most half as late again.
        let delay = (waited / 2).clamp(MIN_POLL_DELAY, MAX_POLL_DELAY).min(left);
        self.measure(pending, delay, Purpose::Poll)
    }

    /// Whether the model must be asked again. No rule weighs a check that is not required, so the
    /// model has to see one that has stopped passing, as well as any work that has changed.
    fn is_reply_outdated(&mut self) -> bool {
        let Some((_, shown)) = &self.reply else {
            return false;
        };
        let is_worse = |(result, shown): (&CheckResult, &Status)| {
            result.status != *shown && result.status != Status::Pass
        };
        self.results.iter().zip(shown).any(is_worse) || self.freshness().work_has_changed
    }

    fn conclude(&mut self, verdict: Verdict, reason: String, answer: EvaluatorVerdict) -> Step {
        let model_said_met = self.reply.is_some() && answer.verdict == Verdict::Met;
        self.finish(HostVerdict {
            verdict,
            reason,
            parts: answer.parts,
            overruled: model_said_met && verdict == Verdict::NotMet,
            reviewed: false,
            files: self.work,
            results: None,
        })
    }

    fn conclude_by_review(&mut self, review: EvaluatorVerdict) -> Step {
        self.finish(HostVerdict {
            verdict: review.verdict,
            reason: review.reason,
            parts: review.parts,
            overruled: false,
            reviewed: true,
            files: self.work,
            results: None,
        })
    }

    fn finish(&mut self, concluded: HostVerdict) -> Step {
        let changed: Vec<String> = self.changed_parts().map(|(name, _)| name.clone()).collect();
        if concluded.verdict != Verdict::NotMet || changed.is_empty() {
            return Step::Done(concluded);
        }
        self.concluded = Some(concluded);
        let since_last_round = self.times.now.saturating_sub(self.times.last_round);
        Step::Measure {
            checks: changed,
            delay: REPEAT_DELAY.saturating_sub(since_last_round),
            purpose: Purpose::Repeat,
        }
    }

    /// Each check whose result differs from a turn ago, with the parts that differ. It is empty
    /// when the turn counts as progress anyway.
    fn changed_parts(&self) -> impl Iterator<Item = (&String, Vec<Fingerprint>)> {
        let earlier = self.plan.earlier.as_ref();
        let earlier = earlier.filter(|earlier| earlier.seen.contains(&self.work));
        let checks = self.plan.checks.iter().zip(&self.results);
        checks.filter_map(move |(check, result)| {
            let parts = earlier?.changed_parts(check, result);
            (!parts.is_empty()).then_some((&check.name, parts))
        })
    }
}
