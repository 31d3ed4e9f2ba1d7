//! A goal's plan, with its mode and its limits worked out once.

use std::time::Duration;

use anyhow::Result;

use super::{PlanInputs, Repeat, Resolver};
use crate::agents::WorkerSpec;
use crate::evaluator::EvaluatorSpec;
use crate::goal::{Driver, Limits, Objective};
use crate::hint::hinted;
use crate::store::{self, GoalDir, PLAN_FILE};

/// The user's agent sits idle while its hook waits, so a hook waits less long than `run` does.
const HOOK_MAX_WAIT: Duration = Duration::from_mins(10);
/// This outlasts the five-hour window of a subscription.
const MAX_QUOTA_WAIT: Duration = Duration::from_hours(6);

/// The fields are private, so that the mode and the limits always agree with the inputs.
pub struct Plan {
    inputs: PlanInputs,
    mode: Mode,
    limits: Limits,
}

/// Who starts the turns, and who judges them.
pub enum Mode {
    /// `run`: goalpost prompts a worker until the goal holds.
    Run {
        worker: WorkerSpec,
        evaluator: EvaluatorSpec,
    },
    /// `loop`: goalpost repeats one prompt, and no model judges.
    Loop { worker: WorkerSpec, repeat: Repeat },
    /// `set`: the user runs the agent, and its hook calls goalpost at each stop.
    Hook { evaluator: EvaluatorSpec },
    /// `hook --checks-only`: as `Hook`, for one conversation, with the checks as the condition.
    ChecksOnly,
}

impl Mode {
    fn of(inputs: &PlanInputs) -> Result<Self> {
        let driver = Driver::from(inputs.choices.worker.clone().unwrap_or_default());
        let evaluator =
            EvaluatorSpec::parse(inputs.choices.evaluator.as_deref().unwrap_or_default());
        match (driver, inputs.repeat.clone()) {
            (Driver::Worker(worker), None) => Ok(Self::Run {
                worker: WorkerSpec::parse(&worker)?,
                evaluator,
            }),
            (Driver::Worker(worker), Some(repeat)) => Ok(Self::Loop {
                worker: WorkerSpec::parse(&worker)?,
                repeat,
            }),
            (Driver::Hook, None) if inputs.checks_only => Ok(Self::ChecksOnly),
            (Driver::Hook, None) => Ok(Self::Hook { evaluator }),
            (Driver::Hook, Some(_)) => Err(hinted(
                "a hook cannot run a loop",
                "choose a worker with --worker",
            )),
        }
    }

    /// The worker that goalpost prompts. It is `None` when the user runs the agent.
    pub fn worker(&self) -> Option<&WorkerSpec> {
        match self {
            Self::Run { worker, .. } | Self::Loop { worker, .. } => Some(worker),
            Self::Hook { .. } | Self::ChecksOnly => None,
        }
    }

    pub fn driver(&self) -> Driver {
        self.worker().map_or(Driver::Hook, |worker| {
            Driver::Worker(worker.as_str().to_owned())
        })
    }

    pub fn repeat(&self) -> Option<&Repeat> {
        match self {
            Self::Loop { repeat, .. } => Some(repeat),
            Self::Run { .. } | Self::Hook { .. } | Self::ChecksOnly => None,
        }
    }
}

impl Plan {
    pub fn resolve(mut inputs: PlanInputs) -> Result<Self> {
        let mode = Mode::of(&inputs)?;
        let is_hook = mode.driver() == Driver::Hook;
        if is_hook {
            inputs.choices.auto = false;
            // Files must not be undone under a user who is working with their agent.
            inputs.choices.objective = None;
            inputs
                .configured_limits
                .max_wait
                .get_or_insert(HOOK_MAX_WAIT);
            // The agent would kill a hook that waited.
            inputs.choices.max_quota_wait = None;
        } else {
            inputs.choices.max_quota_wait.get_or_insert(MAX_QUOTA_WAIT);
        }
        prepare_objective(&mut inputs)?;
        let mut limits = Limits::resolve(
            inputs.choices.limits,
            &inputs.condition,
            inputs.configured_limits,
        );
        if is_hook {
            refuse_cost_limit(&limits)?;
            // Nothing can cut short a turn of the user's own agent.
            limits.turn_timeout = None;
        }
        Ok(Self {
            inputs,
            mode,
            limits,
        })
    }

    pub fn inputs(&self) -> &PlanInputs {
        &self.inputs
    }

    pub fn mode(&self) -> &Mode {
        &self.mode
    }

    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    pub fn objective(&self) -> Option<&Objective> {
        self.inputs.choices.objective.as_ref()
    }

    /// Check commands run code that the worker wrote, so they are confined whenever its shell is.
    pub fn confines_checks(&self) -> bool {
        self.mode
            .worker()
            .is_some_and(|worker| worker.is_sandboxed(&self.inputs.choices))
    }

    /// Whether goalpost sees the worker's commands. A hook reads them from its agent's transcript.
    pub fn worker_reports_tools(&self) -> bool {
        self.mode
            .worker()
            .is_none_or(WorkerSpec::reports_tool_calls)
    }

    /// For a new goal, which gets drafted checks or an unfinished goal's. Neither changes its mode
    /// or its limits.
    pub fn inputs_of_new_goal(&mut self) -> &mut PlanInputs {
        &mut self.inputs
    }

    /// Stores the plan, and a copy of each plugin and pack that `resolver` has loaded for it.
    pub fn freeze(&self, resolver: &Resolver, goal: &GoalDir) -> Result<()> {
        resolver.plugins.freeze()?;
        resolver.packs.freeze()?;
        store::save(&goal.file(PLAN_FILE), &self.inputs)
    }
}

/// One run of a command would show no noise, so the objective's check is given samples.
fn prepare_objective(inputs: &mut PlanInputs) -> Result<()> {
    let Some(objective) = &inputs.choices.objective else {
        return Ok(());
    };
    let Some(check) = inputs
        .checks
        .iter_mut()
        .find(|check| check.name == objective.check)
    else {
        return Ok(());
    };
    if check.planned().is_final || inputs.selection.waived.contains(&check.name) {
        return Err(hinted(
            format!(
                "--{} needs {objective} after each turn, and its check is final or waived",
                objective.direction
            ),
            "choose a check that always runs",
        ));
    }
    if objective.metric == "value" {
        check.ensure_samples();
    }
    Ok(())
}

fn refuse_cost_limit(limits: &Limits) -> Result<()> {
    if limits.max_cost.is_none() {
        return Ok(());
    }
    Err(hinted(
        "--max-cost cannot hold, because an agent does not tell its hook the cost",
        "use --max-tokens; `--max-cost 0` lifts a limit from a config",
    ))
}
