//! Sets a new goal: takes or inherits its baseline, and freezes its plan.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::ready::ADD_A_CHECK;
use super::{Goal, Observer, Owner, Ready, Recorder, UnmetGoal};
use crate::checks::{Baseline, Checks, Origin, Round, load_byproducts};
use crate::evaluator::Evidence;
use crate::goal::{
    Byproducts, CheckResult, Event, JOURNAL_VERSION, Progress, Status, all_required_pass,
};
use crate::hint::hinted;
use crate::plan::{Host, Plan};
use crate::store::GoalDir;
use crate::workspace::Changes;

/// Which baseline a new goal gets, when an unfinished one with its condition has left work in the files.
#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    FromUnfinishedGoal,
    Afresh,
}

impl Start {
    pub fn for_flag(replace: bool) -> Self {
        if replace {
            Self::Afresh
        } else {
            Self::FromUnfinishedGoal
        }
    }
}

/// Removes the folder of a goal that was never set, also when the attempt is cancelled.
struct DiscardOnDrop(Option<GoalDir>);

impl Drop for DiscardOnDrop {
    fn drop(&mut self) {
        self.0.iter().for_each(GoalDir::discard);
    }
}

/// What earlier goals mean for a new one.
#[derive(Default)]
struct Inheritance {
    /// The goal whose baseline the new one gets.
    continued: Option<UnmetGoal>,
    notice: Option<String>,
}

impl Inheritance {
    /// Puts the continued goal's frozen checks back into `plan`.
    fn find(host: &Host, plan: &mut Plan, start: Start) -> Result<Self> {
        if plan.checks_only {
            return Ok(Self::default());
        }
        let mut recent = UnmetGoal::recent(host)?;
        recent
            .first()
            .inspect(|last| host.recall_own_output(&last.folder));
        let is_same = |goal: &UnmetGoal| {
            goal.plan.condition == plan.condition && goal.plan.since == plan.since
        };
        if let Some(place) = recent.iter().position(is_same)
            && start == Start::FromUnfinishedGoal
            && recent[place]
                .has_left_work(host)
                .map_err(|error| unreadable(&recent[place], &error))?
        {
            let earlier = recent.remove(place);
            let has_same_checks = earlier.plan.selection.goal == plan.selection.goal;
            let restored = if has_same_checks {
                earlier.restore_checks(host, &mut plan.checks)
            } else {
                Vec::new()
            };
            return Ok(Self {
                notice: Some(earlier.continuation_notice(&restored)),
                continued: Some(earlier),
            });
        }
        let last = recent.first();
        let notice = last.and_then(|last| {
            last.failure_notice()
                .filter(|_| last.has_left_work(host).unwrap_or(true))
        });
        Ok(Self {
            continued: None,
            notice,
        })
    }

    /// The baseline, what commands are known to write, and the first results.
    async fn measure(
        &self,
        checks: &Checks,
        since: Option<&str>,
        goal: &GoalDir,
    ) -> Result<(Arc<Baseline>, Byproducts, Round)> {
        if let Some(earlier) = &self.continued {
            let baseline = Baseline::inherit(&earlier.folder, goal, &checks.launcher.secrets);
            let mut baseline = baseline.map_err(|error| unreadable(earlier, &error))?;
            if since.is_none() {
                checks.add_missing_outputs(&mut baseline).await;
            }
            baseline.keep_outputs(goal)?;
            let baseline = Arc::new(baseline);
            let round = checks.round(&baseline, &checks.names()).await?;
            return Ok((baseline, load_byproducts(&earlier.folder)?, round));
        }
        let commit = since
            .map(|revision| checks.workspace.find_commit(revision))
            .transpose()?;
        let (baseline, round) = checks
            .take_baseline(commit.map_or(Origin::AsTheyAre, Origin::Commit), goal)
            .await?;
        Ok((baseline, Byproducts::default(), round))
    }

    /// Whether the continued goal had this very check, and then whether it passed before any work was done.
    fn passed_at_baseline(&self, plan: &Plan, name: &str) -> Option<bool> {
        let earlier = &self.continued.as_ref()?.plan;
        let check = plan.checks.iter().find(|check| check.name == name)?;
        let had_it = earlier
            .checks
            .iter()
            .any(|frozen| frozen.is_defined_as(check));
        (had_it && !earlier.selection.waived.contains(&check.name))
            .then(|| earlier.passed_at_baseline.contains(&check.name))
    }
}

fn unreadable(earlier: &UnmetGoal, error: &anyhow::Error) -> anyhow::Error {
    let message = format!(
        "cannot go on from the baseline of the unfinished goal {}: {error:#}",
        earlier.folder.id
    );
    hinted(
        message,
        "pass --replace to take the files as they are for the baseline",
    )
}

impl<'a> Goal<'a> {
    /// Until it succeeds, the workspace's goal stays as it was.
    pub async fn begin(
        host: &'a Host,
        owner: &Owner,
        mut ready: Ready,
        start: Start,
        observer: Observer,
    ) -> Result<Self> {
        let inheritance = Inheritance::find(host, &mut ready.plan, start)?;
        let folder = host.location.state.new_goal(owner.lock())?;
        let mut discard = DiscardOnDrop(Some(folder.clone()));
        host.disregard_own_output(Some(&folder));
        let checks = ready.plan.load_checks(host, &folder)?;
        let (baseline, mut byproducts, round) = inheritance
            .measure(&checks, ready.plan.since.as_deref(), &folder)
            .await?;
        byproducts.learn_baseline(&round);
        let result_of =
            |name: &String| round.results().find(|result| result.name == *name).cloned();
        let results: Vec<CheckResult> = checks
            .names()
            .iter()
            .map(result_of)
            .collect::<Option<_>>()
            .context("a check gave no result")?;

        ready.accept_baseline(&inheritance, &results)?;
        let mut preview = Progress::default();
        preview.condition = ready.plan.condition.clone();
        preview.checks.clone_from(&results);
        ready.evaluator.ensure_room(&Evidence {
            progress: &preview,
            elapsed: std::time::Duration::ZERO,
            descriptions: &checks.descriptions(),
            changes: &Changes::default(),
        })?;
        ready.plan.freeze(host, &folder)?;

        let recorder = Recorder::open(&folder, owner, &host.location.secrets(), observer)?;
        let started = Event::GoalStarted {
            version: JOURNAL_VERSION,
            id: folder.id.clone(),
            condition: ready.plan.condition.clone(),
            continues: inheritance
                .continued
                .as_ref()
                .map(|earlier| earlier.folder.id.clone()),
            settings: ready.settings(),
        };
        owner.hand_over(&folder, || recorder.record(started))?;
        discard.0 = None;

        let Ready { plan, evaluator } = ready;
        let mut goal = Self {
            host,
            folder,
            judge_first: plan.skip_if_met,
            plan,
            evaluator,
            checks,
            baseline,
            byproducts: Byproducts::default(),
            recorder,
            last_seen: Some(Arc::clone(round.files())),
            last_results: results,
        };
        goal.keep_byproducts(&byproducts)?;
        goal.record_start(inheritance, &round)?;
        Ok(goal)
    }

    fn record_start(&self, inheritance: Inheritance, round: &Round) -> Result<()> {
        inheritance
            .notice
            .map(|text| self.notice(text))
            .transpose()?;
        for result in &self.last_results {
            self.recorder.record(Event::CheckResult {
                turn: 0,
                result: result.clone(),
            })?;
        }
        if inheritance.continued.is_some() {
            self.record_changes(round.files())?;
        } else if all_required_pass(&self.last_results)
            && !self.plan.skip_if_met
            && self.evaluator.is_model()
        {
            self.notice(format!(
                "No check measures this goal, because none fails now, so the evaluator alone decides. To change that, {ADD_A_CHECK}."
            ))?;
        }
        Ok(())
    }
}

impl Ready {
    /// Notes which checks passed before any work, and refuses a goal that its checks could not decide.
    fn accept_baseline(
        &mut self,
        inheritance: &Inheritance,
        results: &[CheckResult],
    ) -> Result<()> {
        let earlier =
            |result: &CheckResult| inheritance.passed_at_baseline(&self.plan, &result.name);
        if !self.plan.checks_only {
            // An error in a check that once worked is the unfinished goal's damage, which this goal is to mend.
            ensure_measurable(
                &self.plan,
                results.iter().filter(|result| earlier(result).is_none()),
            )?;
        }
        let passed = results
            .iter()
            .filter(|result| earlier(result).unwrap_or(result.status == Status::Pass));
        self.plan.passed_at_baseline = passed.map(|result| result.name.clone()).collect();
        self.ensure_checks_can_decide("choose an evaluator, or pass --skip-if-met")
    }
}

/// A goal with a broken required check could never be met.
fn ensure_measurable<'a>(
    plan: &Plan,
    mut results: impl Iterator<Item = &'a CheckResult>,
) -> Result<()> {
    let Some(broken) = results.find(|result| result.required && result.status == Status::Error)
    else {
        return Ok(());
    };
    let cause = broken
        .findings
        .first()
        .map_or(&broken.summary, |finding| &finding.message);
    let name = &broken.name;
    Err(hinted(
        format!("the check `{name}` is an error before any work is done: {cause}"),
        match plan
            .checks
            .iter()
            .find(|check| check.name == *name)
            .and_then(|check| check.policy.as_ref())
        {
            Some(policy) => format!("mend it, or ask whoever owns the policy {policy}"),
            None => format!("mend it, or turn it off with `--waive {name}`"),
        },
    ))
}
