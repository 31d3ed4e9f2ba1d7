//! `diff` and `restore`.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::App;
use crate::checks::load_byproducts;
use crate::engine::Owner;
use crate::goal::{Progress, counted, first_few};
use crate::hint::hinted;
use crate::store::{Durability, GoalDir, if_present, replace_file};
use crate::text::encoding::decode;
use crate::workspace::worktree::GoalChanges;
use crate::workspace::{
    BaselineFiles, Checkpoints, Difference, Entry, FilePatch, Moment, Restored, Snapshot,
    differences,
};

/// While a restore is unfinished, this holds the number of the checkpoint that undoes it.
const UNFINISHED_RESTORE_FILE: &str = "restoring";

#[derive(Default)]
pub struct DiffRequest {
    pub id: Option<String>,
    pub turn: Option<u32>,
    /// The patches are then only for reading, and may not apply.
    pub masks_secrets: bool,
    /// These start at the workspace's root. With none, every file is meant.
    pub paths: Vec<String>,
}

pub struct RestoreRequest {
    pub id: Option<String>,
    pub target: Option<Target>,
    /// These start at the workspace's root. With none, every file is meant.
    pub paths: Vec<String>,
}

#[derive(Clone, Copy)]
pub enum Target {
    Turn(u32),
    /// The number of a checkpoint.
    Saved(usize),
}

pub struct RestoreResult {
    pub goal_id: String,
    pub files: Restored,
    /// The files that were left because a rule that is newer than the goal ignores them.
    pub ignored: Vec<String>,
    /// The options of `restore` that undo this one.
    pub undo: String,
}

impl App {
    pub(super) fn checkpoints_of(&self, goal: &GoalDir) -> Result<Checkpoints> {
        self.location.ensure_exists()?;
        let context = self.context()?;
        context.own_files.add_outputs_of(goal);
        Checkpoints::load(
            goal,
            &context.workspace,
            &Arc::new(BaselineFiles::load(goal)?),
        )
    }

    /// Passes each file's patch to `show`, until that returns false. Returns why each of the other
    /// changed files has none.
    pub fn diff(
        &self,
        request: &DiffRequest,
        mut show: impl FnMut(FilePatch) -> bool,
    ) -> Result<Vec<String>> {
        let goal = self.find_goal(request.id.as_deref())?;
        let checkpoints = self.checkpoints_of(&goal)?;
        let present = if self.location.worktree.is_some() {
            checkpoints.snapshot_with_unignored()?
        } else {
            checkpoints.snapshot()?
        };
        let progress = self.location.state.observe(&goal)?.progress;
        let (start, end) = match request.turn {
            Some(turn) => {
                ensure_turn_is_over(&progress, turn)?;
                let start = checkpoints.files(checkpoints.before_turn(turn));
                (start, checkpoints.files(checkpoints.of_turn(turn)?))
            }
            // Only the goal works in a worktree, so all that is there is its doing.
            None if self.location.worktree.is_some() => {
                (checkpoints.files(0), Arc::clone(&present))
            }
            None => (
                checkpoints.files(0),
                checkpoints.files(checkpoints.last_number()),
            ),
        };
        self.ensure_known(&request.paths, [&start, &end])?;
        let byproducts = &load_byproducts(&goal)?;
        let changes = GoalChanges {
            checkpoints: &checkpoints,
            start,
            end,
            byproducts,
        };
        let prefix = self.context()?.workspace.path_in_repository()?;
        let secrets = request
            .masks_secrets
            .then(|| self.location.secrets())
            .inspect(|secrets| secrets.refresh());
        let mask = |text: String| match &secrets {
            Some(secrets) => secrets.mask(&text).into_owned(),
            None => text,
        };
        // Whole files are masked, because a hunk from the middle of a private key cannot be recognised as one.
        let read = |entry: &Entry| {
            let bytes = checkpoints.read(entry, &present)?;
            Ok(match &secrets {
                Some(secrets) if !bytes.contains(&0) => secrets
                    .mask_file(&entry.path, &decode(&bytes))
                    .as_bytes()
                    .to_vec(),
                _ => bytes,
            })
        };
        let mut omitted = Vec::new();
        for change in changes
            .list()
            .filter(|change| self.is_among(change.path(), &request.paths))
        {
            if change.entry().is_hidden() {
                omitted.push(format!("{} may hold a secret", change.path()));
                continue;
            }
            match FilePatch::new(change, &prefix, read).map(|patch| {
                show(FilePatch {
                    path: mask(patch.path),
                    ..patch
                })
            }) {
                Ok(true) => {}
                Ok(false) => break,
                Err(error) => omitted.push(format!("{error:#}")),
            }
        }
        Ok(omitted.into_iter().map(mask).collect())
    }

    fn ensure_known(&self, paths: &[String], sides: [&Snapshot; 2]) -> Result<()> {
        let is_known = |path: &&String| {
            sides
                .iter()
                .flat_map(|files| files.entries())
                .any(|entry| self.is_among(&entry.path, std::slice::from_ref(path)))
        };
        match paths.iter().find(|path| !is_known(path)) {
            Some(path) => Err(hinted(
                format!("these checkpoints have no file at `{path}`"),
                "write it from the workspace's root, with no wildcard; ignored files are in no checkpoint",
            )),
            None => Ok(()),
        }
    }

    fn is_among(&self, file: &str, paths: &[String]) -> bool {
        let file = self.location.root.join(file);
        paths.is_empty()
            || paths
                .iter()
                .any(|path| file.starts_with(self.location.root.join(Path::new(path))))
    }

    pub fn restore(&self, request: &RestoreRequest) -> Result<RestoreResult> {
        let goal = self.find_goal(request.id.as_deref())?;
        let _owner = self.own_idle_workspace("restored")?;
        let progress = goal.read_state()?.progress;
        let mut checkpoints = self.checkpoints_of(&goal)?;
        let present = checkpoints.snapshot()?;
        if progress.has_unjudged_turn() {
            checkpoints.close_turn(progress.lifetime_turns(), &present)?;
        }
        let target = number_of(request.target, &checkpoints, &progress)?;
        self.ensure_known(&request.paths, [&checkpoints.files(target), &present])?;
        let after = Moment::After(progress.lifetime_turns());
        let saved = checkpoints.save(after, &present)?;

        let marker = goal.file(UNFINISHED_RESTORE_FILE);
        let interrupted =
            if_present(fs_err::read_to_string(&marker))?.and_then(|text| text.parse().ok());
        let undo = interrupted
            .filter(|number| *number <= saved)
            .unwrap_or(saved);
        replace_file(&marker, undo.to_string().as_bytes(), Durability::Synced)?;

        let not_ignored = checkpoints.not_ignored_now()?;
        let is_ignored = |change: &Difference<'_>| {
            change.before.is_some() && not_ignored.get(change.path()).is_none()
        };
        let is_named = |change: &Difference<'_>| self.is_among(change.path(), &request.paths);
        let files = checkpoints.restore(target, &present, |change| {
            is_named(change) && !is_ignored(change)
        });
        checkpoints.save(after, &checkpoints.snapshot()?)?;
        fs_err::remove_file(marker)?;
        let ignored = differences(&present, &checkpoints.files(target))
            .filter(|change| is_named(change) && is_ignored(change))
            .map(|change| change.path().to_owned())
            .collect();
        Ok(RestoreResult {
            goal_id: goal.id,
            files,
            ignored,
            undo: checkpoints.options_for(undo),
        })
    }

    /// Takes the workspace's lock, so that no goal starts while its files are `changed`.
    pub(super) fn own_idle_workspace(&self, changed: &str) -> Result<Owner> {
        let owner = Owner::try_take(&self.location.state)?;
        let active = self
            .current_goal()?
            .filter(|goal| goal.progress.ending.is_none());
        match (owner, active) {
            (Some(owner), None) => Ok(owner),
            (_, Some(goal)) => Err(hinted(
                format!(
                    "goal {} is active, so nothing was {changed}",
                    goal.progress.id
                ),
                format!(
                    "wait for it to end, or run `goalpost pause {}`",
                    goal.progress.id
                ),
            )),
            (None, None) => Err(hinted(
                format!("another goalpost is at work here, so nothing was {changed}"),
                "try again when it has ended",
            )),
        }
    }
}

fn ensure_turn_is_over(progress: &Progress, turn: u32) -> Result<()> {
    let is_in_turn = progress.ending.is_none() && progress.has_unjudged_turn();
    let turns = progress.lifetime_turns() - u32::from(is_in_turn);
    if turn <= turns {
        return Ok(());
    }
    Err(hinted(
        format!(
            "goal {} has finished {}",
            progress.id,
            counted(turns, "turn")
        ),
        format!("choose from 0, which is the baseline, to {turns}"),
    ))
}

fn number_of(
    target: Option<Target>,
    checkpoints: &Checkpoints,
    progress: &Progress,
) -> Result<usize> {
    let message = match target {
        Some(Target::Turn(turn)) => {
            ensure_turn_is_over(progress, turn)?;
            return checkpoints.of_turn(turn);
        }
        Some(Target::Saved(number)) if number <= checkpoints.last_number() => return Ok(number),
        Some(Target::Saved(number)) => {
            format!("goal {} has saved no checkpoint {number}", progress.id)
        }
        None => "say which checkpoint to restore".to_owned(),
    };
    let mut choices = vec![format!(
        "--turn takes 0, which is the baseline, to {}",
        progress.lifetime_turns()
    )];
    for (number, moment) in checkpoints.moments().enumerate() {
        if let Moment::After(turn) = moment
            && !checkpoints.changed_in(number).is_empty()
        {
            let changed = first_few(checkpoints.changed_in(number));
            choices.push(format!(
                "--saved {number} is from after turn {turn}, with changes to: {changed}"
            ));
        }
    }
    Err(hinted(message, choices.join("\n")))
}
