//! Opens a goal that an earlier process has set: for `resume`, and for each call of a hook.

use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;

use super::App;
use super::validate::ValidatedPlan;
use crate::checks::{Baseline, load_byproducts};
use crate::engine::{Goal, Keeper, Observer, Owner, Recorder, TurnJudge, UnfinishedWork};
use crate::goal::Event;
use crate::plan::PlanInputs;
use crate::store::GoalDir;

impl App {
    /// Starts a new run of the goal in `folder`, under `plan`.
    pub(super) fn reopen(
        &self,
        owner: &Owner,
        folder: GoalDir,
        plan: ValidatedPlan,
        reloaded: bool,
        observer: Observer,
    ) -> Result<Goal> {
        plan.ensure_checks_can_decide("or choose an evaluator")?;
        let inputs = plan.plan.inputs();
        let mut redefined = Vec::new();
        let earlier = PlanInputs::load(&folder, &self.location.secrets())?;
        let new_commands = inputs
            .selection
            .commands
            .len()
            .saturating_sub(earlier.selection.commands.len());
        let added = inputs.checks[inputs.checks.len() - new_commands..]
            .iter()
            .map(|check| check.name.clone())
            .collect();
        if reloaded {
            let changed = earlier
                .checks
                .into_iter()
                .filter(|check| !inputs.has_check(check));
            redefined.extend(changed.map(|check| check.name));
        }
        let resumed = Event::GoalResumed {
            id: folder.id.clone(),
            condition: inputs.condition.clone(),
            reloaded,
            redefined,
            added,
            settings: plan.settings(),
        };

        let goal = self.attach(owner, folder, plan, observer)?;
        goal.plan()
            .freeze(&self.context()?.resolver, goal.folder())?;
        UnfinishedWork::delete(goal.folder())?;
        owner.make_current(goal.folder(), || goal.record(resumed))?;
        Ok(goal)
    }

    /// Loads the goal in `folder` as it stands, and records nothing.
    pub(super) fn attach(
        &self,
        owner: &Owner,
        folder: GoalDir,
        ValidatedPlan { plan, models, .. }: ValidatedPlan,
        observer: Observer,
    ) -> Result<Goal> {
        let context = self.context()?;
        let secrets = self.location.secrets();
        context.own_files.add_outputs_of(&folder);
        let recorder = Recorder::open(&folder, owner, Arc::clone(&secrets), observer)?;
        let baseline = Arc::new(Baseline::load(&folder, &secrets)?);
        let checkpoints = context.checkpoints_of(&plan, &folder, &baseline)?;
        let judge = TurnJudge::new(
            context.checks_of(&plan, &folder)?,
            models,
            baseline,
            load_byproducts(&folder)?,
            Rc::clone(&context.own_files),
            folder.clone(),
        )
        .with_keeper(checkpoints.map(Keeper::new));
        Ok(Goal::new(
            plan,
            folder,
            recorder,
            judge,
            Arc::clone(&context.reaper),
        ))
    }
}
