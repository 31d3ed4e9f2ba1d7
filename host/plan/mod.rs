//! Resolves flags, config and trust into one plan, which is frozen when the goal is set.

mod checks;
mod detect;
mod host;
mod layers;
mod manifest;
mod own_files;
mod packs;
mod plugins;
mod sources;

mod trust;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

pub use checks::{Draft, Selection, ensure_named};
pub use detect::Detected;
pub use host::{Host, Location};
pub use layers::{Layer, Layers, unusable};
pub use manifest::Manifest;
pub use plugins::{Code, Loaded, Subject};
pub use sources::{Found, Scope, Sources};

pub use trust::Grant;

use crate::agents::WorkerSpec;
use crate::checks::{CheckPlan, Checks};
use crate::config::Choices;
use crate::goal::{Condition, LimitChoices, Limits, PlannedCheck};
use crate::store::{self, Document, GoalDir, PLAN_FILE};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub condition: Condition,
    pub selection: Selection,
    /// The waived ones too.
    pub checks: Vec<CheckPlan>,
    /// The required checks that passed before any work was done, and so cannot show that it is.
    pub passed_at_baseline: Vec<String>,
    pub skip_if_met: bool,
    /// As the user wrote it.
    #[serde(default)]
    pub since: Option<String>,
    /// For `hook --checks-only`, where one broken check must not turn the others off.
    pub checks_only: bool,
    /// Present for a `loop`.
    pub repeat: Option<Repeat>,
    /// The flags, with the worker and the evaluator filled in.
    pub choices: Choices,
    /// From the saved goal and the user's config.
    pub configured_limits: LimitChoices,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Repeat {
    /// From the start of one turn to the start of the next.
    pub every: Option<std::time::Duration>,
    pub until_says: Option<String>,
}

/// Version 1 had secrets masked, to be put back from the environment.
impl Document for Plan {
    const VERSION: u32 = 2;
}

impl Plan {
    pub fn new(host: &Host, condition: Condition, draft: &Draft, flags: Choices) -> Result<Self> {
        let choices = flags.or(host.user.choices(&host.location.environment));
        let worker = choices
            .worker
            .clone()
            .map_or_else(crate::agents::default_worker, Ok)?;
        let evaluator = choices.evaluator.clone().map_or_else(
            || crate::agents::default_evaluator(&worker, &host.providers()),
            Ok,
        )?;
        Ok(Self {
            condition,
            selection: draft.selection.clone(),
            checks: draft.checks.clone(),
            passed_at_baseline: Vec::new(),
            skip_if_met: false,
            since: None,
            checks_only: false,
            repeat: None,
            choices: Choices {
                worker: Some(worker),
                evaluator: Some(evaluator),
                ..choices
            },
            configured_limits: draft.limits.or(host.user.limits()),
        })
    }

    /// The checks of `other` that this plan lacks, or defines in another way. A rebuilt plugin is the same check.
    pub fn differing<'a>(&self, other: &'a [CheckPlan]) -> impl Iterator<Item = &'a CheckPlan> {
        other
            .iter()
            .filter(|check| !self.checks.iter().any(|own| own.is_defined_as(check)))
    }

    /// Takes up a corrected config. The condition stays.
    pub fn reload(&mut self, host: &Host, draft: &Draft) {
        let is_unchanged = |name: &String| {
            let check = self.checks.iter().find(|check| check.name == *name);
            check.is_some_and(|check| draft.checks.contains(check))
        };
        self.passed_at_baseline = self
            .passed_at_baseline
            .iter()
            .filter(|name| is_unchanged(name))
            .cloned()
            .collect();
        self.selection = draft.selection.clone();
        self.checks.clone_from(&draft.checks);
        self.configured_limits = draft.limits.or(host.user.limits());
    }

    /// Takes up more `--check` and `--waive` flags. `selection` must extend the plan's own.
    pub fn select(&mut self, host: &Host, selection: Selection) -> Result<()> {
        if selection.policies != self.selection.policies {
            return Err(crate::hint::hinted(
                "the goal's checks are frozen, and that policy is not among them",
                "add it with `goalpost resume --reload --policy SOURCE`",
            ));
        }
        selection.apply(host, &mut self.checks, self.selection.commands.len())?;
        self.selection = selection;
        Ok(())
    }

    pub fn limits(&self) -> Limits {
        Limits::resolve(self.choices.limits, &self.condition, self.configured_limits)
    }

    pub fn worker(&self) -> &str {
        self.choices.worker.as_deref().unwrap_or_default()
    }

    pub fn evaluator(&self) -> &str {
        self.choices.evaluator.as_deref().unwrap_or_default()
    }

    pub fn freeze(&self, host: &Host, goal: &GoalDir) -> Result<()> {
        host.plugins.keep(&host.location.state)?;
        host.packs.keep(&host.location.state)?;
        store::save(&goal.file(PLAN_FILE), self)
    }

    pub fn load(host: &Host, goal: &GoalDir) -> Result<Self> {
        let migrate = |_, plan: &mut serde_json::Value| host.location.secrets().unmask_json(plan);
        store::load_migrated(&goal.file(PLAN_FILE), migrate)?
            .with_context(|| format!("the plan of goal {} is missing", goal.id))
    }

    /// What the rules must have a result for.
    pub fn planned_checks(&self) -> Vec<PlannedCheck> {
        self.checks
            .iter()
            .filter(|check| !self.selection.waived.contains(&check.name))
            .map(CheckPlan::planned)
            .collect()
    }

    pub fn load_checks(&self, host: &Host, goal: &GoalDir) -> Result<Checks> {
        host.load_checks(
            &self.checks,
            &self.selection.waived,
            Some(goal),
            self.confines_checks(),
        )
    }

    /// Check commands run code that the worker wrote, so they get no more room than its shell has.
    pub fn confines_checks(&self) -> bool {
        WorkerSpec::parse(self.worker()).is_ok_and(|worker| worker.is_sandboxed(&self.choices))
    }
}
