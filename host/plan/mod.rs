//! Resolves flags, config and trust into one plan, which is frozen when the goal is set.

mod checks;
mod host;
mod plugins;
mod trust;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

pub use checks::{Draft, Selection, ensure_named};
pub use host::{Host, Site};
pub use trust::Grant;

use crate::checks::{CheckPlan, Checks};
use crate::config::Choices;
use crate::goal::{Condition, LimitChoices, Limits};
use crate::hint::hinted;
use crate::store::{self, Document, GoalDir};

const PLAN_FILE: &str = "plan.json";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub condition: Condition,
    pub selection: Selection,
    /// The waived ones too.
    pub checks: Vec<CheckPlan>,
    /// The required checks that passed before any work was done, and so cannot show that it is.
    pub passed_at_baseline: Vec<String>,
    pub skip_if_met: bool,
    /// The flags, with the worker and the evaluator filled in.
    pub choices: Choices,
    /// From the saved goal and the user's config.
    pub configured_limits: LimitChoices,
}

/// A plan with its secrets masked. They are put back from the environment when it is loaded.
#[derive(Serialize, Deserialize)]
struct Frozen(serde_json::Value);

impl Document for Frozen {
    const VERSION: u32 = 1;
}

impl Plan {
    pub fn new(host: &Host, condition: Condition, draft: &Draft, flags: Choices) -> Result<Self> {
        let choices = flags.or(host.user.choices(&host.site.environment));
        if choices.worker.is_none() {
            return Err(hinted("no worker is chosen", "pass --worker 'cmd:SHELL-COMMAND'"));
        }
        let keyed =
            host.providers().into_iter().find(|provider| provider.key.is_some() && provider.default_model.is_some());
        let evaluator = choices.evaluator.clone().or(keyed.map(|provider| provider.name)).ok_or_else(|| {
            hinted(
                "no evaluator is chosen",
                "set ANTHROPIC_API_KEY or OPENAI_API_KEY, or pass --evaluator; `none` lets the checks alone decide",
            )
        })?;
        Ok(Self {
            condition,
            selection: draft.selection.clone(),
            checks: draft.checks.clone(),
            passed_at_baseline: Vec::new(),
            skip_if_met: false,
            choices: Choices { evaluator: Some(evaluator), ..choices },
            configured_limits: draft.limits.or(host.user.limits()),
        })
    }

    /// Takes up a corrected config. The condition stays.
    pub fn reload(&mut self, host: &Host, draft: &Draft) {
        let unchanged = |name: &String| {
            let described = |checks: &[CheckPlan]| {
                checks.iter().find(|check| check.name == *name).map(|check| format!("{check:?}"))
            };
            described(&self.checks) == described(&draft.checks)
        };
        self.passed_at_baseline = self.passed_at_baseline.iter().filter(|name| unchanged(name)).cloned().collect();
        self.selection = draft.selection.clone();
        self.checks.clone_from(&draft.checks);
        self.configured_limits = draft.limits.or(host.user.limits());
    }

    /// Takes up more `--check` and `--waive` flags. `selection` must extend the plan's own.
    pub fn select(&mut self, host: &Host, selection: Selection) -> Result<()> {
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
        host.plugins.keep(&host.site.state)?;
        let mut value = serde_json::to_value(self)?;
        host.workspace.secrets.mask_json(&mut value);
        store::save(&goal.file(PLAN_FILE), &Frozen(value))
    }

    pub fn load(host: &Host, goal: &GoalDir) -> Result<Self> {
        let Frozen(mut value) =
            store::load(&goal.file(PLAN_FILE))?.with_context(|| format!("the plan of goal {} is missing", goal.id))?;
        host.workspace.secrets.unmask_json(&mut value);
        serde_json::from_value(value).with_context(|| format!("the plan of goal {} is damaged", goal.id))
    }

    pub fn load_checks(&self, host: &Host, goal: &GoalDir) -> Result<Checks> {
        host.load_checks(&self.checks, &self.selection.waived, Some(goal))
    }
}
