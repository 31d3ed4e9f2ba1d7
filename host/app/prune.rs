//! `prune`, which is the only thing that deletes a past goal.

use std::time::Duration;

use anyhow::Result;

use super::App;
use crate::goal::counted;
use crate::hint::hinted;
use crate::store::GoalDir;

pub struct PruneRequest {
    /// With no IDs, all goals but the latest are deleted.
    pub ids: Vec<String>,
    pub older_than: Option<Duration>,
    /// Do not ask first.
    pub is_confirmed: bool,
}

impl App {
    /// Returns the IDs of the goals that it deleted.
    pub fn prune(&self, request: &PruneRequest) -> Result<Vec<String>> {
        let state = &self.location.state;
        let mut goals = if request.ids.is_empty() {
            self.confirm_past_goals(request)?
        } else {
            self.named_goals(&request.ids)?
        };
        // A goal may have been resumed while the question was open.
        goals.retain(|goal| !state.is_running(goal).unwrap_or(true));
        goals.iter().for_each(GoalDir::discard);
        state.frozen_code().delete_unused();
        Ok(goals.into_iter().map(|goal| goal.id).collect())
    }

    fn is_latest(&self, goal: &GoalDir) -> bool {
        let latest = self.location.state.current().ok().flatten();
        latest.is_some_and(|latest| latest.id == goal.id)
    }

    fn named_goals(&self, ids: &[String]) -> Result<Vec<GoalDir>> {
        let state = &self.location.state;
        let goals: Vec<GoalDir> = ids.iter().map(|id| state.find(id)).collect::<Result<_>>()?;
        if goals.iter().any(|goal| self.is_latest(goal)) && state.has_open_goal() {
            return Err(hinted(
                "that goal is active or paused",
                "end it first with `goalpost clear`",
            ));
        }
        Ok(goals)
    }

    fn confirm_past_goals(&self, request: &PruneRequest) -> Result<Vec<GoalDir>> {
        let is_old_enough = |goal: &GoalDir| {
            request
                .older_than
                .is_none_or(|least| age(goal).is_some_and(|age| age >= least))
        };
        let mut goals = self.location.state.goals()?;
        goals.retain(|goal| !self.is_latest(goal) && is_old_enough(goal));

        let count = counted(goals.len(), "past goal");
        let question = format!("Delete {count}, with transcripts and baselines?");
        if goals.is_empty() || request.is_confirmed || self.console.confirm(&question)? {
            return Ok(goals);
        }
        Err(hinted(
            format!("{count} would be deleted for good, and nothing was"),
            "pass --yes to go ahead",
        ))
    }
}

/// The time since the goal's last event.
fn age(goal: &GoalDir) -> Option<Duration> {
    goal.journal()
        .metadata()
        .ok()?
        .modified()
        .ok()?
        .elapsed()
        .ok()
}
