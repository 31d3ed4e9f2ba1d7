//! What a plan is resolved from. This is stored as `plan.json`, so that a `resume` can add flags.

use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{ConfiguredChecks, Resolver, Selection, TestedFolders, require_all_pass};
use crate::checks::CheckPlan;
use crate::config::Choices;
use crate::goal::{Approvals, Condition, LimitChoices, Requirement};
use crate::hint::hinted;
use crate::secrets::Secrets;
use crate::store::{self, Document, GoalDir, PLAN_FILE};
use crate::workspace::Globs;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PlanInputs {
    pub condition: Condition,
    pub selection: Selection,
    /// Waived checks are included.
    pub checks: Vec<CheckPlan>,
    /// The checks that passed before any work was done, and so cannot show that it is done.
    pub passed_at_baseline: Vec<String>,
    pub skip_if_met: bool,
    /// The value of `--since`, as the user wrote it.
    pub since: Option<String>,
    /// This is set for the goal of one conversation under `hook --checks-only`.
    pub checks_only: bool,
    /// This is present for a `loop`.
    pub repeat: Option<Repeat>,
    /// The flags, with the worker and the evaluator filled in.
    pub choices: Choices,
    /// The limits that the saved goal and the user's config give.
    pub configured_limits: LimitChoices,
    #[serde(default)]
    pub approvals: Approvals,
    /// The names of the `test-count` checks that allow old failures, apart from a policy's.
    #[serde(default)]
    pub lenient_tests: Vec<String>,
    #[serde(default)]
    pub from_condition: FromCondition,
    /// This is empty unless a new goal has the default config.
    #[serde(skip)]
    pub tested_folders: TestedFolders,
}

/// What the words of the condition have added to the config. A reload keeps it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FromCondition {
    pub requirements: Vec<Requirement>,
    /// The names of the drafted checks.
    pub checks: Vec<String>,
    /// Their tables, as TOML.
    pub config: String,
    /// Whether those checks have been made to allow no failure.
    pub is_all_pass: bool,
}

/// How a `loop` repeats its prompt.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Repeat {
    /// The time from the start of one turn to the start of the next.
    pub every: Option<Duration>,
    pub until_says: Option<String>,
}

/// Version 1 stored secrets masked, to be restored from the environment.
impl Document for PlanInputs {
    const VERSION: u32 = 2;
}

impl PlanInputs {
    pub fn new(
        condition: Condition,
        configured: &ConfiguredChecks,
        choices: Choices,
        user_limits: LimitChoices,
    ) -> Self {
        Self {
            condition,
            selection: configured.selection.clone(),
            checks: configured.checks.clone(),
            passed_at_baseline: Vec::new(),
            skip_if_met: false,
            since: None,
            checks_only: false,
            repeat: None,
            choices: Choices {
                objective: choices.objective.or_else(|| configured.objective.clone()),
                ..choices
            },
            configured_limits: configured.limits.or(user_limits),
            approvals: Approvals::default(),
            lenient_tests: configured.lenient_tests.clone(),
            from_condition: FromCondition::default(),
            tested_folders: configured.tested_folders.clone(),
        }
    }

    pub fn load(goal: &GoalDir, secrets: &Secrets) -> Result<Self> {
        let migrate = |_, plan: &mut serde_json::Value| secrets.unmask_json(plan);
        store::load_migrated(&goal.file(PLAN_FILE), migrate)?
            .with_context(|| format!("the plan of goal {} is missing", goal.id))
    }

    /// Adds drafted checks, before those of `--check`, which always come last.
    pub fn add_drafted(&mut self, checks: Vec<CheckPlan>) {
        self.from_condition.checks = checks.iter().map(|check| check.name.clone()).collect();
        let at = self
            .checks
            .len()
            .saturating_sub(self.selection.commands.len());
        self.checks.splice(at..at, checks);
    }

    /// The racers of one race have the same checks, so only the `first` has them drafted.
    pub fn take_checks_of(&mut self, first: Self) {
        self.checks = first.checks;
        self.from_condition = first.from_condition;
        self.approvals = first.approvals;
        self.choices.objective = first.choices.objective;
    }

    pub fn require_all_pass(&mut self) {
        self.from_condition.is_all_pass = true;
        let lenient = self
            .checks
            .iter_mut()
            .filter(|check| self.lenient_tests.contains(&check.name));
        lenient.for_each(require_all_pass);
    }

    pub fn is_drafted(&self, name: &str) -> bool {
        self.from_condition
            .checks
            .iter()
            .any(|drafted| drafted == name)
    }

    /// Takes the checks and the limits from a corrected config. The condition stays, and so does a
    /// drafted check unless the config now has one of its name. `waived` are the waivers from now
    /// on.
    pub fn reload(
        &mut self,
        configured: &ConfiguredChecks,
        waived: Vec<String>,
        user_limits: LimitChoices,
    ) {
        let earlier = std::mem::replace(&mut self.checks, configured.checks.clone());
        self.selection = Selection {
            waived,
            ..configured.selection.clone()
        };
        self.lenient_tests.clone_from(&configured.lenient_tests);
        let stays = |check: &&CheckPlan| {
            self.is_drafted(&check.name) && self.checks.iter().all(|new| new.name != check.name)
        };
        self.add_drafted(earlier.iter().filter(stays).cloned().collect());
        if self.from_condition.is_all_pass {
            self.require_all_pass();
        }
        self.passed_at_baseline.retain(|name| {
            earlier
                .iter()
                .any(|check| check.name == *name && self.checks.contains(check))
        });
        self.configured_limits = configured.limits.or(user_limits);
    }

    /// Adds more `--check` and `--waive` flags. `selection` must extend the present one.
    pub fn extend_selection(&mut self, resolver: &Resolver, selection: Selection) -> Result<()> {
        if selection.policies != self.selection.policies {
            return Err(hinted(
                "the goal's checks are frozen, and that policy is not among them",
                "add it with `goalpost resume --reload --policy SOURCE`",
            ));
        }
        selection.apply(resolver, &mut self.checks, self.selection.commands.len())?;
        self.selection = selection;
        Ok(())
    }

    /// Adds the globs of more `--allow-tests` flags.
    pub fn allow_tests(&mut self, globs: &[String]) -> Result<()> {
        for glob in globs {
            if glob.trim().is_empty() {
                return Err(hinted(
                    "--allow-tests is empty",
                    "give a test's name or path, such as 'tests/legacy/**'",
                ));
            }
            Globs::new(std::slice::from_ref(glob)).context("--allow-tests cannot be read")?;
            if !self.approvals.allowed_tests.contains(glob) {
                self.approvals.allowed_tests.push(glob.clone());
            }
        }
        Ok(())
    }

    /// The checks that are not waived.
    pub fn active_checks(&self) -> impl Iterator<Item = &CheckPlan> {
        self.checks
            .iter()
            .filter(|check| !self.selection.waived.contains(&check.name))
    }

    /// Whether a required check failed before the work, so that its passing would show something.
    pub fn can_checks_decide(&self) -> bool {
        let mut required = self.active_checks().filter(|check| check.required);
        self.skip_if_met || required.any(|check| !self.passed_at_baseline.contains(&check.name))
    }

    /// Whether one of the checks is defined as `check` is. Its plugin may have been rebuilt.
    pub fn has_check(&self, check: &CheckPlan) -> bool {
        self.checks.iter().any(|own| own.is_defined_as(check))
    }
}
