//! `check`: runs the checks once, with no model.

use std::sync::Arc;

use anyhow::Result;

use super::unmet::UnmetGoal;
use super::{App, CheckRequest};
use crate::checks::{Baseline, CheckPlan, Checks, Origin, load_byproducts};
use crate::engine::{check_once, unless_interrupted};
use crate::goal::{Approvals, CheckResult, FreeText, PlannedCheck, Verdict, all_required_pass};
use crate::hint::hinted;
use crate::plan::{ConfiguredChecks, Plan, PlanInputs, Selection, ensure_named};
use crate::store::GoalDir;

/// All of its free text is masked.
pub struct CheckReport {
    pub passed: bool,
    pub results: Vec<CheckResult>,
    pub waived: Vec<String>,
    /// The globs of the goal's `--allow-tests`.
    pub allowed_tests: Vec<String>,
    /// Why the check failed although every result passes: the files kept changing.
    pub unsettled: Option<String>,
    pub compared_with: ComparedWith,
    /// The checks that ran as the goal froze them, where the config now says otherwise.
    pub restored: Vec<String>,
    /// Names the folders whose tests the default checks do not run.
    pub untested: Option<String>,
    /// The goal whose baseline was used, if that goal has ended unmet and the user is asking.
    pub ended_goal: Option<String>,
    pub is_for_worker: bool,
}

pub enum ComparedWith {
    Revision(String),
    BaselineOfGoal(String),
    /// The workspace has no goal and no commit.
    WorkingTree,
}

/// Which checks apply, before they are narrowed to the names in the request.
struct Applicable {
    plans: Vec<CheckPlan>,
    waived: Vec<String>,
    /// The goal whose baseline and checks count.
    goal: Option<GoalDir>,
    approvals: Approvals,
    restored: Vec<String>,
    is_confined: bool,
    untested: Option<String>,
}

/// The checks that a request asks for, trusted and loaded.
pub(super) struct LoadedChecks {
    pub checks: Checks,
    applicable: Applicable,
    since: Option<String>,
    is_for_worker: bool,
}

impl App {
    /// `None` means that a signal came first.
    pub fn check(&self, request: &CheckRequest) -> Result<Option<CheckReport>> {
        // The search for env files runs while the checks are loaded and run.
        let secrets = self.location.secrets();
        std::thread::spawn(move || secrets.refresh());

        let loaded = self.load_checks(request)?;
        if loaded
            .checks
            .all
            .iter()
            .any(|check| !check.plan.run.is_empty())
        {
            self.context()?.own_files.refresh(None);
        }
        let Some(mut report) = unless_interrupted(loaded.measure(request))? else {
            return Ok(None);
        };

        let secrets = self.location.secrets();
        secrets.refresh();
        let mask = |text: &mut String| secrets.mask_in_place(text);
        for result in &mut report.results {
            if report.is_for_worker {
                result.withhold_details();
            }
            result.edit_text(&mask);
        }
        report.unsettled.iter_mut().for_each(mask);
        report.allowed_tests.iter_mut().for_each(mask);
        if let ComparedWith::BaselineOfGoal(id) = &report.compared_with
            && !report.is_for_worker
            && !self.location.state.has_open_goal()
        {
            report.ended_goal = Some(id.clone());
        }
        Ok(Some(report))
    }

    pub(super) fn load_checks(&self, request: &CheckRequest) -> Result<LoadedChecks> {
        let calling_goal = self.calling_goal()?;
        let context = self.context()?;
        let applicable = match &calling_goal {
            Some(goal) => self.checks_for_worker(goal, request)?,
            None => self.checks_for_user(request)?,
        };
        if let Some(goal) = &applicable.goal {
            context.own_files.add_outputs_of(goal);
        }
        if applicable.plans.is_empty() {
            return Err(hinted(
                "there are no checks to run",
                "add one to goalpost.toml, pass --check COMMAND, or name a saved goal with --goal",
            ));
        }
        ensure_all_named(&applicable.plans, &request.names)?;

        let is_wanted = |plan: &&CheckPlan| {
            let is_named = request.names.is_empty() || request.names.contains(&plan.name);
            is_named && !applicable.waived.contains(&plan.name)
        };
        let wanted = applicable.plans.iter().filter(is_wanted);
        Ok(LoadedChecks {
            checks: context.checks(
                wanted,
                calling_goal.as_ref(),
                &applicable.approvals,
                applicable.is_confined,
            )?,
            applicable,
            since: request.since.clone(),
            is_for_worker: calling_goal.is_some(),
        })
    }

    /// A worker gets its goal's frozen checks, whatever the config says now.
    fn checks_for_worker(&self, goal: &GoalDir, request: &CheckRequest) -> Result<Applicable> {
        let mut inputs = PlanInputs::load(goal, &self.location.secrets())?;
        let selection = request.checks.add_to(inputs.selection.clone());
        if selection.waived != inputs.selection.waived {
            return Err(hinted(
                "a worker cannot waive a check",
                "name the checks to run, or ask the user",
            ));
        }
        inputs.extend_selection(&self.context()?.resolver, selection)?;
        Ok(Applicable {
            plans: inputs.checks,
            waived: inputs.selection.waived,
            goal: Some(goal.clone()),
            approvals: inputs.approvals,
            restored: Vec::new(),
            untested: None,
            // The worker's shell, which runs this process, is in its sandbox already.
            is_confined: false,
        })
    }

    /// The user gets the config's checks, with those of an unmet goal as that goal froze them.
    fn checks_for_user(&self, request: &CheckRequest) -> Result<Applicable> {
        // With `--since`, the question is not about a goal that has come to an end.
        let follows_goal = request.since.is_none() || self.location.state.has_open_goal();
        let unmet = if follows_goal {
            UnmetGoal::current(&self.location)?
        } else {
            None
        };
        let of_goal = unmet
            .as_ref()
            .map(|goal| goal.inputs.selection.clone())
            .unwrap_or_default();
        let selection = Selection {
            goal: request.saved_goal.clone().or(of_goal.goal.clone()),
            waived: Vec::new(),
            ..of_goal.clone()
        };
        let mut configured =
            ConfiguredChecks::resolve(&self.context()?.resolver, request.checks.add_to(selection))?;
        let mut restored = Vec::new();
        if let Some(unmet) = &unmet
            && configured.selection.goal == of_goal.goal
        {
            restored = unmet.restore_checks(&self.location.root, &mut configured.checks);
        }
        ensure_all_named(&configured.checks, &request.names)?;
        self.ensure_trusted(&configured.grants, request.checks.trust)?;

        // The goal's waivers stay, except for a check that is asked for by name.
        let mut waived = configured.selection.waived;
        for name in of_goal.waived {
            let can_waive = |check: &CheckPlan| check.name == name && check.policy.is_none();
            if configured.checks.iter().any(can_waive)
                && !request.names.contains(&name)
                && !waived.contains(&name)
            {
                waived.push(name);
            }
        }
        let approvals = unmet.as_ref().map(|goal| goal.inputs.approvals.clone());
        let (goal, is_confined) = match unmet {
            Some(unmet) => (
                Some(unmet.folder),
                Plan::resolve(unmet.inputs)?.confines_checks(),
            ),
            None => (None, false),
        };
        Ok(Applicable {
            plans: configured.checks,
            waived,
            goal,
            approvals: approvals.unwrap_or_default(),
            restored,
            is_confined,
            untested: configured.tested_folders.describe_untested(),
        })
    }
}

fn ensure_all_named(plans: &[CheckPlan], names: &[String]) -> Result<()> {
    names
        .iter()
        .try_for_each(|name| ensure_named(plans, name).map(drop))
}

impl LoadedChecks {
    pub async fn baseline(&self) -> Result<(Arc<Baseline>, ComparedWith)> {
        let workspace = &self.checks.workspace;
        let (origin, compared_with) = match (&self.since, &self.applicable.goal) {
            (Some(revision), _) => (
                Origin::Commit(workspace.merge_base(revision)?),
                ComparedWith::Revision(revision.clone()),
            ),
            (None, Some(goal)) => {
                let baseline = Arc::new(Baseline::load(goal, &self.checks.launcher.secrets)?);
                return Ok((baseline, ComparedWith::BaselineOfGoal(goal.id.clone())));
            }
            (None, None) => match workspace.head()? {
                Some(commit) => (
                    Origin::Commit(commit),
                    ComparedWith::Revision("HEAD".to_owned()),
                ),
                None => (Origin::WorkingTree, ComparedWith::WorkingTree),
            },
        };
        let mut baseline = self.checks.temporary_baseline(origin).await?;
        if self.since.is_some() {
            baseline = self.checks.add_outputs_by_rerun(baseline).await?;
        }
        Ok((baseline, compared_with))
    }

    async fn measure(self, request: &CheckRequest) -> Result<CheckReport> {
        let (baseline, compared_with) = self.baseline().await?;
        let mut planned: Vec<PlannedCheck> = self
            .checks
            .all
            .iter()
            .map(|check| check.plan.planned())
            .collect();
        // A final check that is asked for by name does not wait for the others to pass.
        for check in &mut planned {
            check.is_final &= request.names.is_empty();
        }
        let byproducts = self
            .applicable
            .goal
            .as_ref()
            .map(load_byproducts)
            .transpose()?
            .unwrap_or_default();
        let (results, verdict) = check_once(&self.checks, planned, &baseline, byproducts).await?;
        let passed = verdict.verdict == Verdict::Met;
        Ok(CheckReport {
            passed,
            unsettled: (!passed && all_required_pass(&results)).then_some(verdict.reason),
            results,
            waived: self.applicable.waived,
            allowed_tests: self.applicable.approvals.allowed_tests,
            compared_with,
            restored: self.applicable.restored,
            untested: self.applicable.untested,
            ended_goal: None,
            is_for_worker: self.is_for_worker,
        })
    }
}
