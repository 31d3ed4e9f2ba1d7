//! `prune`, which is the only thing that deletes a past goal, with its checkpoints and its
//! worktree.

use std::time::Duration;

use anyhow::Result;

use super::App;
use crate::goal::{Outcome, counted};
use crate::hint::hinted;
use crate::store::GoalDir;

/// A worktree that has had no goal for this long is not being set up any more.
const MIN_AGE_OF_ABANDONED_COPY: Duration = Duration::from_hours(1);

pub struct PruneRequest {
    /// With no IDs, all goals but the latest are deleted.
    pub ids: Vec<String>,
    pub older_than: Option<Duration>,
    /// Do not ask first.
    pub is_confirmed: bool,
}

#[derive(Default)]
pub struct Pruned {
    pub deleted: Vec<String>,
    /// The goals that were spared, because only their worktrees have their changes.
    pub unapplied: Vec<String>,
}

impl App {
    pub fn prune(&self, request: &PruneRequest) -> Result<Pruned> {
        let mut pruned = Pruned::default();
        let goals = if request.ids.is_empty() {
            self.confirm_past_goals(request, &mut pruned.unapplied)?
        } else {
            self.named_goals(request)?
        };
        for (app, goal) in goals {
            // A goal may have been resumed while the question was open.
            let state = &app.location.state;
            if app.owns_worktree(&goal) && state.owner()?.is_none() {
                app.delete_worktree();
            } else if !app.owns_worktree(&goal) && !state.is_running(&goal)? {
                goal.discard();
            } else {
                continue;
            }
            pruned.deleted.push(goal.id);
        }
        self.delete_abandoned_copies();
        self.location.state.frozen_code().delete_unused();
        Ok(pruned)
    }

    fn is_latest(&self, goal: &GoalDir) -> bool {
        let latest = self.location.state.current().ok().flatten();
        latest.is_some_and(|latest| latest.id == goal.id)
    }

    /// Whether this workspace is the worktree that was made for `goal`.
    fn owns_worktree(&self, goal: &GoalDir) -> bool {
        self.location
            .worktree
            .as_ref()
            .is_some_and(|record| record.id == goal.id)
    }

    fn named_goals(&self, request: &PruneRequest) -> Result<Vec<(Self, GoalDir)>> {
        let goals: Vec<_> = request
            .ids
            .iter()
            .map(|id| self.named_goal(id))
            .collect::<Result<_>>()?;
        for (app, goal) in &goals {
            app.refuse_worker()?;
            if (app.is_latest(goal) || app.owns_worktree(goal))
                && app.location.state.has_open_goal()
            {
                return Err(hinted(
                    "that goal is active or paused",
                    format!("end it first with `goalpost clear {}`", goal.id),
                ));
            }
            if app.owns_worktree(goal) && !request.is_confirmed && !app.is_spent(goal)? {
                let message = format!("only its worktree has the changes of goal {}", goal.id);
                if !self
                    .console
                    .confirm(&format!("Delete it, although {message}?"))?
                {
                    return Err(hinted(
                        message,
                        format!(
                            "take them with `goalpost apply {}`, or pass --yes to delete them",
                            goal.id
                        ),
                    ));
                }
            }
        }
        Ok(goals)
    }

    /// Whether this worktree's changes have been applied, or given up by `clear`.
    fn is_spent(&self, goal: &GoalDir) -> Result<bool> {
        Ok(self.is_latest(goal)
            && match self.location.state.observe(goal)?.progress.outcome() {
                None | Some(Outcome::Paused) => false,
                Some(Outcome::Cleared) => true,
                Some(_) => self.is_applied(goal).unwrap_or(false),
            })
    }

    fn confirm_past_goals(
        &self,
        request: &PruneRequest,
        unapplied: &mut Vec<String>,
    ) -> Result<Vec<(Self, GoalDir)>> {
        let is_old_enough = |goal: &GoalDir| {
            request
                .older_than
                .is_none_or(|least| age(goal).is_some_and(|age| age >= least))
        };
        let mut own = self.location.state.goals()?;
        own.retain(|goal| {
            !self.is_latest(goal) && !self.owns_worktree(goal) && is_old_enough(goal)
        });
        let mut goals: Vec<_> = own
            .into_iter()
            .map(|goal| (self.at(self.location.clone()), goal))
            .collect();
        let worktrees = self.location.state.worktrees();
        for record in worktrees.of(&self.location.root) {
            let Some(goal) = worktrees.goal_of(&record).filter(is_old_enough) else {
                continue;
            };
            let copy = self.at(self.location.moved_to(record.root.clone()));
            if copy.location.state.owner()?.is_some() {
                continue;
            }
            if copy.is_spent(&goal)? {
                goals.push((copy, goal));
            } else {
                unapplied.push(goal.id);
            }
        }
        let count = counted(goals.len(), "past goal");
        let question = format!("Delete {count}, with transcripts, checkpoints and worktrees?");
        if goals.is_empty() || request.is_confirmed || self.console.confirm(&question)? {
            return Ok(goals);
        }
        Err(hinted(
            format!("{count} would be deleted for good, and nothing was"),
            "pass --yes to go ahead",
        ))
    }

    fn delete_abandoned_copies(&self) {
        let worktrees = self.location.state.worktrees();
        for record in worktrees.of(&self.location.root) {
            let is_idle = worktrees
                .state_of(&record)
                .owner()
                .is_ok_and(|owner| owner.is_none());
            if is_idle && worktrees.age(&record) > Some(MIN_AGE_OF_ABANDONED_COPY) {
                self.at(self.location.moved_to(record.root))
                    .delete_if_unused();
            }
        }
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
