//! Tells the user from a goal's own worker, which may look at its goal but not change it.

use anyhow::Result;

use super::App;
use crate::agents::hook::{calling_agent_without_session, calling_sessions};
use crate::goal::{Binding, Driver, GoalState, Outcome};
use crate::hint::hinted;
use crate::process::{GOAL_VARIABLE, is_descendant_of};
use crate::store::GoalDir;

impl App {
    pub fn refuse_worker(&self) -> Result<()> {
        if !self.is_called_by_worker()? {
            return Ok(());
        }
        Err(hinted(
            "refused: a worker cannot change its own goal or its trust",
            "`goalpost status` and `goalpost check` work from here; \
             if you are blocked, say so in your reply",
        ))
    }

    /// A checkout and its worktrees share their trust and their checks, so the worker of any of
    /// them counts.
    pub fn is_called_by_worker(&self) -> Result<bool> {
        let checkout = self.at(self.location.moved_to(self.location.checkout().to_owned()));
        let mut others = checkout.nearby();
        others.retain(|other| other.root != self.location.root);
        let is_run_by_other = |other| {
            self.at(other)
                .calling_goal()
                .is_ok_and(|goal| goal.is_some())
        };
        Ok(self.calling_goal()?.is_some() || others.into_iter().any(is_run_by_other))
    }

    /// The goal whose worker, or whose check command, is running this process.
    pub(super) fn calling_goal(&self) -> Result<Option<GoalDir>> {
        let state = &self.location.state;
        if let Some(goal) = state.current()?
            && self.is_run_by(&goal)?
        {
            return Ok(Some(goal));
        }
        // Under `hook --checks-only`, each conversation has a goal of its own.
        let mut sessions = calling_sessions(&self.location.environment).into_iter();
        Ok(sessions.find_map(|(_, session)| state.of_conversation(&session).current().ok()?))
    }

    /// The variable is easily unset, and a daemon loses its ancestry, so any one sign counts.
    fn is_run_by(&self, goal: &GoalDir) -> Result<bool> {
        let variable = self.location.environment.get(GOAL_VARIABLE);
        Ok(variable.is_some_and(|id| id == goal.id)
            || self.location.state.owner()?.is_some_and(is_descendant_of)
            || goal
                .read_state()
                .is_ok_and(|goal| self.is_run_by_agent_of(&goal)))
    }

    /// A hook goal that has stopped short counts too, or its agent could resume it with a waiver.
    fn is_run_by_agent_of(&self, goal: &GoalState) -> bool {
        let can_go_on = goal.progress.outcome().is_none_or(Outcome::is_unfinished);
        if goal.progress.settings.driver != Driver::Hook || !can_go_on {
            return false;
        }
        let sessionless_agent = calling_agent_without_session(&self.location.environment);
        let Some(bound) = &goal.binding else {
            return sessionless_agent.is_some() || self.calling_conversation().is_some();
        };
        sessionless_agent.is_some_and(|agent| agent.name() == bound.agent)
            || self
                .calling_conversations()
                .any(|shell| shell.session == bound.session)
            || bound.process.is_some_and(is_descendant_of)
    }

    /// The conversation whose shell is running this process, if its agent says which that is.
    pub fn calling_conversation(&self) -> Option<Binding> {
        self.calling_conversations().next()
    }

    /// There can be several, because one agent may have started another.
    fn calling_conversations(&self) -> impl Iterator<Item = Binding> {
        let sessions = calling_sessions(&self.location.environment).into_iter();
        sessions.map(|(agent, session)| Binding::new(agent.name(), &session, None))
    }
}
