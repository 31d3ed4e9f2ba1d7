//! Sets a new goal: measures or inherits its baseline, and freezes its plan.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::App;
use super::default_tests::waive_unusable;
use super::draft::Measured;
use super::unmet::UnmetGoal;
use super::validate::{ADD_A_CHECK, ValidatedPlan};
use crate::checks::{Baseline, BaselineAge, Checks, Origin, load_byproducts, save_byproducts};
use crate::engine::{
    Goal, HookDeadline, Keeper, Models, Observer, Owner, Recorder, TurnJudge, ensure_measurable,
};
use crate::evaluator::Evidence;
use crate::goal::{
    Byproducts, CheckResult, Event, GoalState, JOURNAL_VERSION, Status, all_required_pass,
};
use crate::hint::hinted;
use crate::plan::{Mode, Plan, PlanInputs, ensure_named};
use crate::store::GoalDir;
use crate::workspace::Changes;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum BaselineChoice {
    /// If an unfinished goal with the same condition has left work in the files, use its baseline.
    InheritIfUnfinished,
    New,
}

#[derive(Clone, Copy)]
pub(super) struct NewGoal {
    pub baseline: BaselineChoice,
    /// The value of `--trust`.
    pub is_trusted: bool,
}

/// What earlier goals mean for a new one.
#[derive(Default)]
struct Inheritance {
    /// The goal whose baseline the new one gets.
    continued: Option<UnmetGoal>,
    notice: Option<String>,
}

/// Removes the folder of a goal that was never set, also when the attempt is cancelled.
struct DiscardOnDrop(Option<GoalDir>);

impl Drop for DiscardOnDrop {
    fn drop(&mut self) {
        if let Some(folder) = &self.0 {
            folder.discard();
        }
    }
}

impl App {
    /// The workspace's goal stays as it was, unless this succeeds.
    pub(super) async fn begin(
        &self,
        owner: &Owner,
        mut validated: ValidatedPlan,
        new: NewGoal,
        deadline: Option<HookDeadline>,
        observer: Observer,
    ) -> Result<Goal> {
        let context = self.context()?;
        let inheritance = self.inherit(&mut validated.plan, new.baseline)?;
        let continued = inheritance.continued.as_ref();
        let first_racer = self.first_racer();
        if let Some(first) = &first_racer {
            validated
                .plan
                .inputs_of_new_goal()
                .take_checks_of(PlanInputs::load(first, &self.location.secrets())?);
        }
        let worktree_id = self
            .location
            .worktree
            .as_ref()
            .map(|record| record.id.clone());
        let folder = self.location.state.new_goal(owner.lock(), worktree_id)?;
        let mut discard = DiscardOnDrop(Some(folder.clone()));

        context.own_files.refresh(Some(&folder));
        let checks = context.checks_of(&validated.plan, &folder)?;
        let since = validated.plan.inputs().since.as_deref();
        let (mut measured, ()) = futures::try_join!(
            measure(checks, continued, since, &folder),
            validated.models.ensure_access(),
        )?;
        let earlier = continued.map(|goal| &goal.inputs);
        let test_notices = waive_unusable(&mut validated.plan, &mut measured, earlier);
        if let Some(first) = &first_racer {
            // Every racer must be held to the same figure, however busy the machine was for each.
            let plans = &validated.plan.inputs().checks;
            measured.baseline = Arc::new(measured.baseline.with_benchmarks_of(
                first,
                plans,
                &self.location.secrets(),
            )?);
        }
        // A goal that cannot be set is refused before a draft is paid for.
        passed_at_baseline(&validated.plan, continued, &measured.results)?;
        let (measured, draft_events) = self
            .read_condition(&mut validated, measured, new, deadline, &folder)
            .await?;
        let checks = context.checks_of(&validated.plan, &folder)?;
        let passed = passed_at_baseline(&validated.plan, continued, &measured.results)?;
        validated.plan.inputs_of_new_goal().passed_at_baseline = passed;
        validated.ensure_checks_can_decide("choose an evaluator, or pass --skip-if-met")?;
        ensure_evidence_fits(&validated, &checks, &measured.results)?;

        if let Some(objective) = validated.plan.objective() {
            ensure_measurable(objective, &measured.results)?;
        }
        validated.plan.freeze(&context.resolver, &folder)?;
        measured.baseline.save_outputs(&folder)?;
        if measured.byproducts != Byproducts::default() {
            save_byproducts(&folder, &measured.byproducts)?;
        }
        let keeper =
            self.first_checkpoint(&validated.plan, &folder, &measured, continued.is_some())?;
        let recorder = Recorder::open(&folder, owner, self.location.secrets(), observer)?;
        let started = Event::GoalStarted {
            version: JOURNAL_VERSION,
            id: folder.id.clone(),
            condition: validated.plan.inputs().condition.clone(),
            continues: continued.map(|earlier| earlier.folder.id.clone()),
            settings: validated.settings(),
        };
        owner.make_current(&folder, || recorder.record(started))?;
        discard.0 = None;

        for event in draft_events {
            recorder.record(event)?;
        }
        let ValidatedPlan { plan, models, .. } = validated;
        let unmeasured = unmeasured_notice(&plan, &models, &measured.results);
        let mut judge = TurnJudge::new(
            checks,
            models,
            measured.baseline,
            measured.byproducts,
            Rc::clone(&context.own_files),
            folder.clone(),
        )
        .with_keeper(keeper);
        for notice in inheritance.notice.iter().chain(&test_notices) {
            recorder.notice(notice.clone())?;
        }
        judge.record_first_results(&recorder, &measured.results, &measured.files)?;
        if continued.is_some() {
            judge.record_changed_files(&recorder)?;
        } else if let Some(notice) = unmeasured {
            recorder.notice(notice)?;
        }
        Ok(Goal::new(
            plan,
            folder,
            recorder,
            judge,
            Arc::clone(&context.reaper),
        ))
    }

    /// A goal that `is_continued` has the first checkpoint of the unfinished one already.
    fn first_checkpoint(
        &self,
        plan: &Plan,
        folder: &GoalDir,
        measured: &Measured,
        is_continued: bool,
    ) -> Result<Option<Keeper>> {
        let Some(mut checkpoints) =
            self.context()?
                .checkpoints_of(plan, folder, &measured.baseline)?
        else {
            return Ok(None);
        };
        if is_continued {
            checkpoints.resume(0, &measured.files, &measured.byproducts)?;
        } else {
            checkpoints.start(&measured.files, &measured.byproducts)?;
        }
        Ok(Some(Keeper::new(checkpoints)))
    }

    /// Looks for an unfinished goal to continue. If there is one, the plan gets its frozen checks.
    fn inherit(&self, plan: &mut Plan, choice: BaselineChoice) -> Result<Inheritance> {
        if matches!(plan.mode(), Mode::ChecksOnly) {
            return Ok(Inheritance::default());
        }
        let context = self.context()?;
        let mut recent = UnmetGoal::recent(&self.location)?;
        if let Some(last) = recent.first() {
            context.own_files.add_outputs_of(&last.folder);
        }

        let inputs = plan.inputs_of_new_goal();
        let is_same_goal = |goal: &UnmetGoal| {
            goal.inputs.condition == inputs.condition && goal.inputs.since == inputs.since
        };
        if choice == BaselineChoice::InheritIfUnfinished
            && let Some(index) = recent.iter().position(is_same_goal)
            && recent[index]
                .has_left_work(&context.workspace)
                .map_err(|error| cannot_inherit(&recent[index], &error))?
        {
            let earlier = recent.remove(index);

            let mut restored = Vec::new();
            if earlier.inputs.selection.goal == inputs.selection.goal {
                restored = earlier.restore_checks(&self.location.root, &mut inputs.checks);
                inputs.from_condition = earlier.inputs.from_condition.clone();
            }
            let inheritance = Inheritance {
                notice: Some(earlier.continuation_notice(&restored)),
                continued: Some(earlier),
            };
            return Ok(inheritance);
        }

        let warning = |last: &UnmetGoal| {
            let notice = last.failure_notice()?;
            last.has_left_work(&context.workspace)
                .unwrap_or(true)
                .then_some(notice)
        };
        let inheritance = Inheritance {
            continued: None,
            notice: recent.first().and_then(warning),
        };
        Ok(inheritance)
    }
}

/// What to tell the user if every check passes already, so that only a model can say what is done.
fn unmeasured_notice(plan: &Plan, models: &Models, results: &[CheckResult]) -> Option<String> {
    let judges = if models.reviewer.is_some() {
        "the models alone decide"
    } else {
        "the evaluator alone decides"
    };
    let is_unmeasured = models.evaluator.model().is_some()
        && all_required_pass(results)
        && plan.objective().is_none()
        && !plan.inputs().skip_if_met;
    is_unmeasured.then(|| {
        format!(
            "No check measures this goal, because none fails now, so {judges}. \
             To change that, {ADD_A_CHECK}."
        )
    })
}

async fn measure(
    checks: Checks,
    continued: Option<&UnmetGoal>,
    since: Option<&str>,
    folder: &GoalDir,
) -> Result<Measured> {
    let mut byproducts = Byproducts::default();
    let (baseline, round) = if let Some(earlier) = continued {
        let mut baseline = Baseline::inherit(&earlier.folder, folder, &checks.launcher.secrets)
            .map_err(|error| cannot_inherit(earlier, &error))?;
        if since.is_none() {
            checks.add_missing_outputs(&mut baseline).await;
        }

        let baseline = Arc::new(baseline);
        let round = checks.round(&baseline, &checks.names()).await?;
        byproducts = load_byproducts(&earlier.folder)?;
        (baseline, round)
    } else {
        let origin = match since {
            Some(revision) => Origin::Commit(checks.workspace.merge_base(revision)?),
            None => Origin::WorkingTree,
        };
        checks.take_baseline(origin, folder).await?
    };
    let age = match (since, continued) {
        (Some(_), _) => BaselineAge::Commit,
        (None, Some(_)) => BaselineAge::Inherited,
        (None, None) => BaselineAge::Fresh,
    };
    Ok(Measured::new(checks, baseline, age, byproducts, &round))
}

fn cannot_inherit(earlier: &UnmetGoal, error: &anyhow::Error) -> anyhow::Error {
    let id = &earlier.folder.id;
    hinted(
        format!("cannot go on from the baseline of the unfinished goal {id}: {error:#}"),
        "pass --replace to take the files as they are for the baseline",
    )
}

/// The names of the checks that passed before any work was done. It fails if a required check is
/// broken from the start, since the goal could then never be met.
fn passed_at_baseline(
    plan: &Plan,
    continued: Option<&UnmetGoal>,
    results: &[CheckResult],
) -> Result<Vec<String>> {
    // Under `--checks-only`, one broken check must not turn the others off.
    let may_be_broken = matches!(plan.mode(), Mode::ChecksOnly);
    let mut passed = Vec::new();
    for result in results {
        let check = ensure_named(&plan.inputs().checks, &result.name)?;
        // An error in an inherited check is the unfinished goal's damage, for this goal to mend.
        let inherited = continued.and_then(|earlier| earlier.passed_at_baseline(check));
        if inherited.is_none() && !may_be_broken {
            ensure_not_broken(result, check.policy.as_deref())?;
        }
        if inherited.unwrap_or(result.status == Status::Pass) {
            passed.push(result.name.clone());
        }
    }
    Ok(passed)
}

fn ensure_not_broken(result: &CheckResult, policy: Option<&str>) -> Result<()> {
    if !result.required || result.status != Status::Error {
        return Ok(());
    }
    let name = &result.name;
    let cause = result
        .findings
        .first()
        .map_or(&result.summary, |finding| &finding.message);
    let hint = match policy {
        Some(policy) => format!("mend it, or ask whoever owns the policy {policy}"),
        None => format!("mend it, or turn it off with `--waive {name}`"),
    };
    Err(hinted(
        format!("the check `{name}` is an error before any work is done: {cause}"),
        hint,
    ))
}

fn ensure_evidence_fits(
    validated: &ValidatedPlan,
    checks: &Checks,
    results: &[CheckResult],
) -> Result<()> {
    let Some(model) = validated.models.evaluator.model() else {
        return Ok(());
    };
    let mut preview = GoalState::default();
    preview.progress.condition = validated.plan.inputs().condition.clone();
    preview.progress.checks = results.to_vec();
    model.ensure_room(&Evidence {
        goal: &preview,
        elapsed: Duration::ZERO,
        descriptions: &checks.descriptions(),
        changes: &Changes::default(),
    })
}
