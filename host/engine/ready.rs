//! Refuses a plan that could not work, before a baseline is paid for.

use anyhow::Result;

use super::hosted;
use crate::agents::WorkerSpec;
use crate::evaluator::Evaluator;
use crate::goal::{FrozenPlugin, HOOK_WORKER, Limits, RunSettings};
use crate::hint::hinted;
use crate::plan::{Host, Plan};

/// A plan that has passed every test that needs no lock and runs no command.
pub struct Ready {
    pub(super) plan: Plan,
    pub(super) evaluator: Evaluator,
}

impl Ready {
    pub fn new(host: &Host, mut plan: Plan) -> Result<Self> {
        if plan.worker() == HOOK_WORKER {
            hosted::fit(&mut plan)?;
        } else {
            WorkerSpec::parse(plan.worker())?.ensure_usable(
                &plan.limits(),
                &plan.choices,
                &host.providers(),
            )?;
        }
        let evaluator = match &plan.repeat {
            Some(repeat) => Evaluator::for_loop(repeat.until_says.clone()),
            None => Evaluator::new(
                plan.evaluator(),
                &plan.choices,
                &host.providers(),
                host.launcher(None),
            )?,
        };
        let deciding = plan
            .checks
            .iter()
            .any(|check| check.required && !plan.selection.waived.contains(&check.name));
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

    pub(super) fn settings(&self) -> RunSettings {
        let limits = self.plan.limits();
        RunSettings {
            worker: self.plan.worker().to_owned(),
            evaluator: self.evaluator.label().to_owned(),
            // Nothing can cut a turn of the user's own agent short.
            limits: Limits {
                turn_timeout: limits.turn_timeout.filter(|_| !self.is_hosted()),
                ..limits
            },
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
        let used = self
            .plan
            .checks
            .iter()
            .filter(|check| !self.plan.selection.waived.contains(&check.name));
        let plugins = used.map(|check| FrozenPlugin {
            name: check.plugin.clone(),
            sha256: check.digest.clone(),
        });
        plugins
            .collect::<indexmap::IndexSet<_>>()
            .into_iter()
            .collect()
    }

    pub(super) fn ensure_checks_can_decide(&self, other_ways: &str) -> Result<()> {
        let Plan {
            checks,
            selection,
            passed_at_baseline,
            ..
        } = &self.plan;
        let telling = |name| !selection.waived.contains(name) && !passed_at_baseline.contains(name);
        if !self.evaluator.is_checks()
            || self.plan.skip_if_met
            || checks
                .iter()
                .any(|check| check.required && telling(&check.name))
        {
            return Ok(());
        }
        let message = "the required checks pass before any work is done, so with `--evaluator none` nothing could tell done from not done";
        Err(hinted(message, format!("{ADD_A_CHECK}, {other_ways}")))
    }
}

pub(super) const ADD_A_CHECK: &str =
    "add a check that fails until the goal holds, with --check COMMAND or in goalpost.toml";
