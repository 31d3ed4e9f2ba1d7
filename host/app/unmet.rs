//! What a goal that was not met means for later commands. The damage that it may have done must
//! not become another goal's baseline unnoticed.

use std::cmp::Reverse;
use std::path::Path;

use anyhow::Result;

use super::Location;
use crate::checks::CheckPlan;
use crate::engine::UnfinishedWork;
use crate::goal::{Ending, Outcome, Progress, Status};
use crate::plan::PlanInputs;
use crate::store::GoalDir;
use crate::text::prompt::one_line;
use crate::workspace::Workspace;

/// How many past goals are searched for one with the same condition.
const MAX_EARLIER_GOALS: usize = 20;

pub(super) struct UnmetGoal {
    pub folder: GoalDir,
    pub inputs: PlanInputs,
    progress: Progress,
}

impl UnmetGoal {
    /// The workspace's goal if it is unmet, unless it is a loop that measures nothing.
    pub fn current(location: &Location) -> Result<Option<Self>> {
        let Some((folder, state)) = location.state.unmet_goal() else {
            return Ok(None);
        };
        let inputs = PlanInputs::load(&folder, &location.secrets())?;
        let measures_nothing = inputs.repeat.is_some() && inputs.checks.is_empty();
        Ok((!measures_nothing).then_some(Self {
            folder,
            inputs,
            progress: state.progress,
        }))
    }

    /// The goals since the last one that was met, newest first. One that cannot be read is left
    /// out, because it must not keep a new goal from being set.
    pub fn recent(location: &Location) -> Result<Vec<Self>> {
        let mut folders = location.state.goals()?;
        // The current goal counts as the newest, since it may be an old one that was resumed.
        let current = location.state.current()?.map(|current| current.id);
        let is_current = |folder: &GoalDir| Some(&folder.id) == current.as_ref();
        folders.sort_by_cached_key(|folder| Reverse((is_current(folder), folder.id.clone())));

        let mut recent = Vec::new();
        for folder in folders.into_iter().take(MAX_EARLIER_GOALS) {
            let Ok(state) = folder.read_state() else {
                continue;
            };
            if state.progress.outcome() == Some(Outcome::Met) {
                break;
            }
            if let Ok(inputs) = PlanInputs::load(&folder, &location.secrets()) {
                recent.push(Self {
                    folder,
                    inputs,
                    progress: state.progress,
                });
            }
        }
        Ok(recent)
    }

    fn was_replaced(&self) -> bool {
        self.progress.ending == Some(Ending::replaced())
    }

    /// Whether any of its work is still in the files. The user accepts that work by clearing the
    /// goal, but not by replacing it.
    pub fn has_left_work(&self, workspace: &Workspace) -> Result<bool> {
        if !self.progress.is_unmet() && !self.was_replaced() {
            return Ok(false);
        }
        UnfinishedWork::remains(workspace, &self.folder)
    }

    /// Whether `check` passed at this goal's baseline. It is `None` unless this goal ran it.
    pub fn passed_at_baseline(&self, check: &CheckPlan) -> Option<bool> {
        let ran_it = self
            .inputs
            .active_checks()
            .any(|frozen| frozen.is_defined_as(check));
        ran_it.then(|| self.inputs.passed_at_baseline.contains(&check.name))
    }

    /// Puts back each frozen check that `checks` lacks or defines in another way, and returns their
    /// names. The worker may have edited the config, or removed the file that a default check is
    /// detected by. A check that the user has edited since is left alone.
    pub fn restore_checks(&self, root: &Path, checks: &mut Vec<CheckPlan>) -> Vec<String> {
        let PlanInputs {
            checks: frozen,
            selection,
            ..
        } = &self.inputs;
        let work = UnfinishedWork::load(&self.folder);
        let user_has_edited = |check: &CheckPlan| {
            work.as_ref().is_some_and(|work| {
                work.user_has_edited(root, &check.name, selection.goal.as_deref())
            })
        };
        // The checks of `--check` come last. The worker can change neither those nor a policy's.
        let from_config = frozen.len().saturating_sub(selection.commands.len());

        let mut restored = Vec::new();
        for (index, check) in frozen[..from_config].iter().enumerate() {
            let is_drafted = self.inputs.is_drafted(&check.name);
            if check.policy.is_some() || (user_has_edited(check) && !is_drafted) {
                continue;
            }
            match checks.iter_mut().find(|now| now.name == check.name) {
                Some(now) if now.is_defined_as(check) => continue,
                Some(now) => now.clone_from(check),
                None => checks.insert(index.min(checks.len()), check.clone()),
            }
            // What came from the condition was never in the config, so the config has not changed
            // it.
            let is_made_stricter = self.inputs.from_condition.is_all_pass
                && self.inputs.lenient_tests.contains(&check.name);
            if !is_drafted && !is_made_stricter {
                restored.push(check.name.clone());
            }
        }
        restored
    }

    fn how_it_ended(&self) -> String {
        match self.progress.outcome() {
            None => "was active".to_owned(),
            Some(_) if self.was_replaced() => "was replaced".to_owned(),
            Some(outcome) => format!("ended as {outcome}"),
        }
    }

    /// What to tell the user when a new goal inherits this one's baseline.
    pub fn continuation_notice(&self, restored: &[String]) -> String {
        let id = &self.folder.id;
        let ended = self.how_it_ended();
        let checks = match restored {
            [] => String::new(),
            names => format!(
                ", and keeps these checks as they were frozen then: {}",
                names.join(", ")
            ),
        };
        format!(
            "The unfinished goal {id} had this condition and {ended}, and its changes are still \
             here. This goal goes on from that goal's baseline{checks}. \
             Pass --replace to start afresh."
        )
    }

    /// What to tell the user when a new goal takes a baseline of its own. It is `None` if all that
    /// this goal left is known to pass.
    pub fn failure_notice(&self) -> Option<String> {
        let mut lines = Vec::new();
        for check in &self.progress.checks {
            if check.blocks() && check.status != Status::Skipped {
                lines.push(format!("{}: {}", check.name, one_line(&check.summary, 300)));
            }
        }
        let left = if lines.is_empty() {
            "."
        } else {
            ", and left these checks failing:"
        };
        if self.progress.has_unjudged_turn() {
            lines.push("Its last turn was never checked, and may have done damage.".to_owned());
        }
        if lines.is_empty() {
            return None;
        }
        let id = &self.folder.id;
        let ended = self.how_it_ended();
        let lines = lines.join("\n");
        Some(format!(
            "The unfinished goal {id} {ended}{left}\n{lines}\n\
             This goal takes the files as they are for its baseline. \
             `goalpost resume {id}` keeps the old one."
        ))
    }
}
