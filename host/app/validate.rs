//! Refuses a plan that could not work, before a baseline or a turn is paid for.

use anyhow::Result;
use indexmap::IndexSet;

use super::context::Context;
use crate::engine::Models;
use crate::evaluator::Evaluator;
use crate::goal::{FrozenPlugin, RunSettings};
use crate::hint::hinted;
use crate::plan::{Mode, Plan, PlanInputs};

pub(super) const ADD_A_CHECK: &str =
    "add a check that fails until the goal holds, with --check COMMAND or in goalpost.toml";

/// A plan that has passed every test that needs no lock and runs no command, with its models.
pub(super) struct ValidatedPlan {
    pub plan: Plan,
    pub models: Models,
    /// The copy that the goal works in, if it has one.
    worktree: Option<String>,
}

impl ValidatedPlan {
    pub fn new(context: &Context, inputs: PlanInputs) -> Result<Self> {
        let plan = Plan::resolve(inputs)?;
        let choices = &plan.inputs().choices;
        if let Some(worker) = plan.mode().worker() {
            worker.ensure_usable(plan.limits(), choices, &context.providers)?;
        }
        Self::for_judging(context, plan)
    }

    /// For a run that takes no turn, so that its worker need not be installed or logged in.
    pub fn for_judging(context: &Context, plan: Plan) -> Result<Self> {
        let choices = &plan.inputs().choices;
        let evaluator = match plan.mode() {
            Mode::Run { evaluator, .. } | Mode::Hook { evaluator } => {
                context.evaluator(evaluator, choices)?
            }
            Mode::Loop { repeat, .. } => Evaluator::Phrase(repeat.until_says.clone()),
            Mode::ChecksOnly => Evaluator::Checks,
        };
        let has_required_check = plan.inputs().active_checks().any(|check| check.required);
        if matches!(evaluator, Evaluator::Checks) && !has_required_check {
            return Err(hinted(
                "with `--evaluator none` the checks alone decide, and no check is required",
                ADD_A_CHECK,
            ));
        }
        let reviewer = match plan.mode() {
            Mode::Run { .. } | Mode::Hook { .. } => context.reviewer(choices)?,
            Mode::Loop { .. } | Mode::ChecksOnly => None,
        };
        Ok(Self {
            worktree: context
                .worktree()
                .map(|record| record.root.to_string_lossy().into_owned()),
            plan,
            models: Models {
                evaluator,
                reviewer,
            },
        })
    }

    /// Whether an agent's hook judges the goal, so that no goalpost process drives it.
    pub fn is_for_hook(&self) -> bool {
        self.plan.mode().worker().is_none()
    }

    /// What the journal records of the plan.
    pub fn settings(&self) -> RunSettings {
        let inputs = self.plan.inputs();
        let policies: IndexSet<_> = inputs
            .checks
            .iter()
            .filter_map(|check| check.policy.clone())
            .collect();
        let plugins: IndexSet<_> = inputs
            .active_checks()
            .map(|check| FrozenPlugin {
                name: check.plugin.clone(),
                sha256: check.digest.clone(),
            })
            .collect();
        RunSettings {
            driver: self.plan.mode().driver(),
            evaluator: self.models.evaluator.label(),
            reviewer: self
                .models
                .reviewer
                .as_ref()
                .map(|reviewer| reviewer.label().to_owned()),
            limits: self.plan.limits().clone(),
            waived: inputs.selection.waived.clone(),
            approvals: inputs.approvals.clone(),
            policies: policies.into_iter().collect(),
            plugins: plugins.into_iter().collect(),
            auto: inputs.choices.auto,
            is_loop: self.plan.mode().repeat().is_some(),
            objective: self.plan.objective().cloned(),
            worktree: self.worktree.clone(),
        }
    }

    /// When the checks alone decide, one of them must have failed at the baseline. `other_ways`
    /// ends the hint.
    pub fn ensure_checks_can_decide(&self, other_ways: &str) -> Result<()> {
        let inputs = self.plan.inputs();
        if inputs.can_checks_decide()
            || self.plan.objective().is_some()
            || !matches!(self.models.evaluator, Evaluator::Checks)
        {
            return Ok(());
        }
        let mut hint = vec![format!("{ADD_A_CHECK}, {other_ways}")];
        hint.extend(inputs.tested_folders.describe_untested());
        Err(hinted(
            "the required checks pass before any work is done, \
             so with `--evaluator none` nothing could tell done from not done",
            hint.join("\n"),
        ))
    }
}
