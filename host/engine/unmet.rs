//! What a goal that was not met means for later commands. Its damage must not become anybody's baseline unnoticed.

use anyhow::Result;

use super::leftovers::{self, Leftovers};
use crate::checks::{CheckPlan, load_byproducts};
use crate::goal::{Ending, Outcome, Progress, Status};
use crate::plan::{Host, Plan};
use crate::store::GoalDir;
use crate::text::prompt::one_line;
use crate::workspace::BaselineFiles;

/// How many past goals are searched for one with the same condition.
const MAX_EARLIER_GOALS: usize = 20;

/// For a goal that was stopped while no process ran it, as one inside an agent is.
pub fn note_leftovers(host: &Host, goal: &GoalDir) -> Result<()> {
    Leftovers::record(
        host,
        goal,
        &BaselineFiles::load(goal)?,
        &load_byproducts(goal)?,
    )
}

pub struct UnmetGoal {
    pub folder: GoalDir,
    pub progress: Progress,
    pub plan: Plan,
}

impl UnmetGoal {
    /// The workspace's goal, unless it is a loop that measures nothing. For onlookers only.
    pub fn current(host: &Host) -> Result<Option<Self>> {
        let Some((folder, progress)) = host.location.state.unmet_goal() else {
            return Ok(None);
        };
        let plan = Plan::load(host, &folder)?;
        Ok(
            (plan.repeat.is_none() || !plan.checks.is_empty()).then_some(Self {
                folder,
                progress,
                plan,
            }),
        )
    }

    /// Those since the last goal that was met, newest first. One that cannot be read must not keep a goal from being set.
    pub(super) fn recent(host: &Host) -> Result<Vec<Self>> {
        let state = &host.location.state;
        let mut folders = state.goals()?;
        // The current goal may be an old one that was resumed.
        let current = state.current()?.map(|current| current.id);
        folders.sort_by_cached_key(|folder| {
            std::cmp::Reverse((Some(&folder.id) == current.as_ref(), folder.id.clone()))
        });
        let goals = folders
            .into_iter()
            .take(MAX_EARLIER_GOALS)
            .filter_map(|folder| Some((folder.progress().ok()?, folder)));
        let is_met = |progress: &Progress| {
            progress
                .ending
                .as_ref()
                .is_some_and(|ending| ending.outcome == Outcome::Met)
        };
        let open = |(progress, folder): (Progress, GoalDir)| {
            Some(Self {
                plan: Plan::load(host, &folder).ok()?,
                folder,
                progress,
            })
        };
        Ok(goals
            .take_while(|(progress, _)| !is_met(progress))
            .filter_map(open)
            .collect())
    }

    /// Whether it was left unmet, and any of its work is still in the files. Being replaced excuses nothing.
    pub(super) fn has_left_work(&self, host: &Host) -> Result<bool> {
        if !self.progress.is_unmet() && self.progress.ending != Some(Ending::replaced()) {
            return Ok(false);
        }
        match Leftovers::load(&self.folder) {
            Some(leftovers) => leftovers.are_still_there(host, &self.folder),
            // Nobody knows what it did, so any change may be its own.
            None => Ok(
                !leftovers::changes(host, &BaselineFiles::load(&self.folder)?)?
                    .1
                    .is_empty(),
            ),
        }
    }

    /// Puts back the frozen checks that `checks` lacks or defines in another way, and gives their names. The worker
    /// may have edited the config, or removed what a default check is detected by. The user's own later edit stands.
    pub fn restore_checks(&self, host: &Host, checks: &mut Vec<CheckPlan>) -> Vec<String> {
        let leftovers = Leftovers::load(&self.folder);
        let Plan {
            checks: frozen,
            selection,
            ..
        } = &self.plan;
        // The checks of `--check` come last. Like policies, they are not the worker's to change.
        let configured = frozen[..frozen.len().saturating_sub(selection.commands.len())].iter();
        let mut restored = Vec::new();
        let is_edited = |check: &CheckPlan| {
            leftovers.as_ref().is_some_and(|left| {
                left.user_has_edited(host, &check.name, selection.goal.as_deref())
            })
        };
        for (place, check) in configured
            .enumerate()
            .filter(|(_, check)| check.policy.is_none() && !is_edited(check))
        {
            match checks.iter_mut().find(|now| now.name == check.name) {
                Some(now) if now.is_defined_as(check) => continue,
                Some(now) => now.clone_from(check),
                None => checks.insert(place.min(checks.len()), check.clone()),
            }
            restored.push(check.name.clone());
        }
        restored
    }

    fn state(&self) -> String {
        match &self.progress.ending {
            None => "was active".to_owned(),
            Some(ending) if *ending == Ending::replaced() => "was replaced".to_owned(),
            Some(ending) => format!("ended as {}", ending.outcome),
        }
    }

    /// For a goal with the same condition.
    pub(super) fn continuation_notice(&self, restored: &[String]) -> String {
        let checks = if restored.is_empty() {
            String::new()
        } else {
            format!(
                ", and keeps these checks as they were frozen then: {}",
                restored.join(", ")
            )
        };
        format!(
            "The unfinished goal {} had this condition and {}, and its changes are still here. \
             This goal goes on from that goal's baseline{checks}. Pass --replace to start afresh.",
            self.folder.id,
            self.state()
        )
    }

    /// For a goal that takes a baseline of its own. `None` if all that was left is known to pass.
    pub(super) fn failure_notice(&self) -> Option<String> {
        let failing = self
            .progress
            .checks
            .iter()
            .filter(|check| check.blocks() && check.status != Status::Skipped);
        let mut lines: Vec<String> = failing
            .map(|check| format!("{}: {}", check.name, one_line(&check.summary, 300)))
            .collect();
        let id = &self.folder.id;
        let left = if lines.is_empty() {
            "."
        } else {
            ", and left these checks failing:"
        };
        lines.extend(
            self.progress
                .has_unjudged_turn()
                .then(|| "Its last turn was never checked, and may have done damage.".to_owned()),
        );
        (!lines.is_empty()).then(|| {
            format!(
                "The unfinished goal {id} {}{left}\n{}\n\
                 This goal takes the files as they are for its baseline. `goalpost resume {id}` keeps the old one.",
                self.state(),
                lines.join("\n")
            )
        })
    }
}
