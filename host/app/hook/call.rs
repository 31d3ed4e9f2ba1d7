//! One call of the hook, and how it finds and takes its conversation's goal.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use crate::agents::hook::{HookAgent, HookInput, transcript_length};
use crate::app::App;
use crate::app::validate::ValidatedPlan;
use crate::engine::{HookDeadline, HookGoal, Owner};
use crate::goal::{Binding, Ending, GoalState, Outcome};
use crate::hint::explain;
use crate::plan::PlanInputs;
use crate::store::{GoalDir, State};

/// This is longer than any command holds the lock merely to write an event.
const LOCK_TIMEOUT: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

#[derive(Clone, Copy)]
pub struct HookCall<'a> {
    pub app: &'a App,
    pub input: &'a HookInput,
    pub agent: HookAgent,
    pub deadline: HookDeadline,
    pub checks_only: bool,
}

pub(super) struct OwnedGoal {
    pub owner: Owner,
    pub folder: GoalDir,
    pub state: GoalState,
}

impl HookCall<'_> {
    pub(super) fn state(&self) -> &State {
        &self.app.location.state
    }

    pub(super) fn conversation(&self) -> Binding {
        let process = self.agent.process(&self.app.location.environment);
        Binding::new(self.agent.name(), &self.input.session_id, process)
    }

    /// Binds a goal to this conversation from now on, so its transcript so far does not count.
    pub fn new_binding(&self) -> Binding {
        Binding {
            read_to: self.input.transcript_path.as_deref().map(transcript_length),
            ..self.conversation()
        }
    }

    /// The goal, if it awaits a hook and is bound to this conversation or to none yet.
    pub(super) fn goal(&self) -> Result<Option<(GoalDir, GoalState)>> {
        let Some(folder) = self.state().current()? else {
            return Ok(None);
        };
        let goal = folder.read_state()?;
        let is_ours = goal
            .binding
            .as_ref()
            .is_none_or(|bound| bound.is_of(&self.input.session_id));
        Ok((is_ours && goal.progress.awaits_hook()).then_some((folder, goal)))
    }

    /// As [`Self::goal`], with the right to change it.
    pub(super) fn take_goal(&self) -> Result<Option<OwnedGoal>> {
        let started = Instant::now();
        while self.goal()?.is_some() {
            if let Some(owner) = Owner::try_take(self.state())? {
                // The goal is read again, since it may have changed before the lock was taken.
                return Ok(self.goal()?.map(|(folder, state)| OwnedGoal {
                    owner,
                    folder,
                    state,
                }));
            }
            if started.elapsed() > LOCK_TIMEOUT.min(self.deadline.left()) {
                bail!("another goalpost process is busy with this goal");
            }
            std::thread::sleep(POLL_INTERVAL);
        }
        Ok(None)
    }

    /// A goal that cannot be loaded, as when its evaluator's key is missing, ends as an error.
    pub(super) fn attach(&self, owner: &Owner, folder: GoalDir) -> Result<HookGoal> {
        let app = self.app;
        let context = app.context()?;
        let goal = PlanInputs::load(&folder, &app.location.secrets())
            .and_then(|inputs| ValidatedPlan::new(context, inputs))
            .and_then(|plan| app.attach(owner, folder, plan, Box::new(|_| {})));
        if let Err(error) = &goal {
            let reason = app.location.mask(&explain(error));
            let _ = owner.end_if_active(Ending::new(Outcome::Error, reason));
        }
        goal.map(HookGoal::new)
    }
}
