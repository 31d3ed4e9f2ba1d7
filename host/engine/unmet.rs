//! What a goal that was not met means for later commands. Its damage must not become anybody's baseline unnoticed.

use anyhow::Result;

use crate::checks::CheckPlan;
use crate::goal::{Files, HOOK_WORKER, Outcome, Progress};
use crate::plan::{Host, Plan};
use crate::store::{self, Durability, GoalDir};
use crate::transcript::one_line;
use crate::workspace::{Baseline, CONFIG_FILE};

/// Holds the digest of the workspace's config as the goal's last run left it.
const CONFIG_DIGEST_FILE: &str = "config-at-end";
/// How many past goals are searched for one with the same condition.
const MAX_EARLIER_GOALS: usize = 20;

fn config_digest(host: &Host) -> String {
    std::fs::read(host.site.root.join(CONFIG_FILE)).map_or_else(|_| "none".to_owned(), |bytes| store::digest(&bytes))
}

/// Call it when nothing of the worker's runs any more. Whoever changes the config after that is the user.
pub(super) fn note_config(host: &Host, goal: &GoalDir) {
    // Without this file the frozen checks stand, which is the safe side.
    let _ = store::replace_file(&goal.file(CONFIG_DIGEST_FILE), config_digest(host).as_bytes(), Durability::Unsynced);
}

pub(super) fn forget_config(goal: &GoalDir) -> Result<()> {
    Ok(store::if_present(fs_err::remove_file(goal.file(CONFIG_DIGEST_FILE))).map(drop)?)
}

pub struct UnmetGoal {
    pub folder: GoalDir,
    pub progress: Progress,
    pub plan: Plan,
}

impl UnmetGoal {
    /// The workspace's goal. For onlookers only.
    pub fn current(host: &Host) -> Result<Option<Self>> {
        let Some((folder, progress)) = host.site.state.unmet_goal() else { return Ok(None) };
        Ok(Some(Self { plan: Plan::load(host, &folder)?, folder, progress }))
    }

    /// Those since the last goal that was met, newest first. One that cannot be read must not keep a goal from being set.
    pub(super) fn recent(host: &Host) -> Result<Vec<Self>> {
        let state = &host.site.state;
        let mut folders = state.goals()?;
        // The current goal may be an old one that was resumed.
        let current = state.current()?.map(|current| current.id);
        folders
            .sort_by_cached_key(|folder| std::cmp::Reverse((Some(&folder.id) == current.as_ref(), folder.id.clone())));
        let goals =
            folders.into_iter().take(MAX_EARLIER_GOALS).filter_map(|folder| Some((folder.progress().ok()?, folder)));
        let is_met =
            |progress: &Progress| progress.ending.as_ref().is_some_and(|ending| ending.outcome == Outcome::Met);
        let open = |(progress, folder): (Progress, GoalDir)| {
            Some(Self { plan: Plan::load(host, &folder).ok()?, folder, progress })
        };
        Ok(goals.take_while(|(progress, _)| !is_met(progress)).filter_map(open).collect())
    }

    /// Whether any file that this goal changed still differs from its baseline.
    pub(super) fn has_left_work(&self, host: &Host) -> Result<bool> {
        let listed = &self.progress.changed;
        // A hook hears of a turn only when it ends, so one may have begun unknown to the journal.
        let may_have_more = self.progress.has_unjudged_turn() || self.plan.worker() == HOOK_WORKER;
        let is_list_whole = listed.total == listed.files.len() && !may_have_more;
        if is_list_whole && listed.total == 0 {
            return Ok(false);
        }
        let baseline = Baseline::load(&self.folder)?;
        let changes = baseline.snapshot(&host.workspace, &[])?.differences_from(baseline.files());
        Ok(changes.iter().any(|change| !is_list_whole || listed.files.iter().any(|file| *file.path == *change.path)))
    }

    /// Puts back the frozen checks that `checks` lacks or defines in another way, and gives their names. The worker
    /// may have edited the config, or removed what a default check is detected by. The user's own later edit stands.
    pub fn restore_checks(&self, host: &Host, checks: &mut Vec<CheckPlan>) -> Vec<String> {
        let at_end = std::fs::read_to_string(self.folder.file(CONFIG_DIGEST_FILE));
        if at_end.is_ok_and(|digest| digest != config_digest(host)) {
            return Vec::new();
        }
        let Plan { checks: frozen, selection, .. } = &self.plan;
        // The checks of `--check` come last. Like policies, they are not the worker's to change.
        let configured = frozen[..frozen.len().saturating_sub(selection.commands.len())].iter();
        let mut restored = Vec::new();
        for (place, check) in configured.enumerate().filter(|(_, check)| check.policy.is_none()) {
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
        self.progress
            .ending
            .as_ref()
            .map_or_else(|| "was active".to_owned(), |ending| format!("ended as {}", ending.outcome))
    }

    /// For a goal with the same condition.
    pub(super) fn continuation_notice(&self, restored: &[String]) -> String {
        let checks = if restored.is_empty() {
            String::new()
        } else {
            format!(", and keeps these checks as they were frozen then: {}", restored.join(", "))
        };
        format!(
            "The unfinished goal {} had this condition and {}, and its changes are still here. \
             This goal goes on from that goal's baseline{checks}. Pass --replace to start afresh.",
            self.folder.id,
            self.state()
        )
    }

    /// For a goal that takes a baseline of its own. `None` if nothing was left failing.
    pub(super) fn failure_notice(&self) -> Option<String> {
        let failing =
            self.progress.checks.iter().filter(|check| check.blocks() && check.status != crate::goal::Status::Skipped);
        let lines: Vec<String> =
            failing.map(|check| format!("{}: {}", check.name, one_line(&check.summary, 300))).collect();
        let id = &self.folder.id;
        (!lines.is_empty()).then(|| {
            format!(
                "The unfinished goal {id} {}, and left these checks failing:\n{}\n\
                 This goal takes the files as they are for its baseline, so it does not ask for that to be mended. \
                 `goalpost resume {id}` does.",
                self.state(),
                lines.join("\n")
            )
        })
    }
}
