//! `apply`: brings the changes of a goal in a worktree to the user's checkout, or to a new branch.

use anyhow::{Context as _, Result};
use std::path::PathBuf;

use super::App;
use crate::checks::load_byproducts;
use crate::goal::{GoalState, Outcome, Progress};
use crate::hint::hinted;
use crate::store::{GoalDir, Worktree};
use crate::text::terminal::single_line;
use crate::workspace::worktree::{Applied, GoalChanges};
use crate::workspace::{Moment, differences};

const MAX_SUBJECT_BYTES: usize = 72;

pub struct ApplyRequest {
    pub id: Option<String>,
    pub branch: Option<String>,
}

pub struct ApplyResult {
    pub progress: Progress,
    pub files: Applied,
    pub checkout: PathBuf,
}

impl App {
    pub fn apply(&self, request: &ApplyRequest) -> Result<ApplyResult> {
        let copy = match &request.id {
            Some(id) => self.named_goal(id)?.0,
            None => self.only_goal_to_apply()?,
        };
        copy.refuse_worker()?;
        let Some(record) = copy.location.worktree.clone() else {
            return Err(hinted(
                "that goal worked in the checkout itself, so its changes are there already",
                "`goalpost diff` shows them",
            ));
        };
        let checkout = self.at(self.location.moved_to(record.checkout.clone()));
        checkout.location.ensure_exists()?;
        let _copy_owner = copy.own_idle_workspace("applied")?;
        let worktrees = self.location.state.worktrees();
        let goal = worktrees
            .goal_of(&record)
            .context("the goal that this worktree was made for is gone")?;
        let GoalState {
            progress, display, ..
        } = goal.read_state()?;
        let mut checkpoints = copy.checkpoints_of(&goal)?;
        let end = checkpoints.snapshot_with_unignored()?;
        if progress.has_unjudged_turn() {
            checkpoints.close_turn(progress.lifetime_turns(), &end)?;
        }
        let number = checkpoints.save(Moment::After(progress.lifetime_turns()), &end)?;
        let byproducts = &load_byproducts(&goal)?;
        let changes = GoalChanges {
            checkpoints: &checkpoints,
            start: checkpoints.files(0),
            end,
            byproducts,
        };
        let (mut files, applied) = if let Some(branch) = &request.branch {
            let files = changes.commit_to(
                &checkout.context()?.workspace,
                &record,
                branch,
                &commit_message(&progress),
            )?;
            // The checkout has had none of it, so a later `apply` starts from the beginning.
            (files, record.applied)
        } else {
            let _owner = checkout.own_idle_workspace("applied")?;
            let earlier = record.applied.map(|number| checkpoints.files(number));
            (changes.apply_to(&record, earlier.as_deref())?, Some(number))
        };
        files.left_out.extend(changes.outputs());
        files
            .left_out
            .extend(display.changed.ignored.into_iter().filter(|path| {
                !files
                    .changed
                    .iter()
                    .any(|applied| applied.starts_with(path))
            }));
        if files.conflicts.is_empty() {
            worktrees.save(&Worktree {
                applied,
                taken: Some(number),
                ..record
            })?;
        }
        Ok(ApplyResult {
            progress,
            files,
            checkout: checkout.location.root.clone(),
        })
    }

    /// Whether `apply` has taken this worktree's files as they now are.
    pub(super) fn is_applied(&self, goal: &GoalDir) -> Result<bool> {
        let Some(taken) = self
            .location
            .worktree
            .as_ref()
            .and_then(|record| record.taken)
        else {
            return Ok(false);
        };
        let checkpoints = self.checkpoints_of(goal)?;
        let present = checkpoints.snapshot_with_unignored()?;
        Ok(differences(&checkpoints.files(taken), &present)
            .next()
            .is_none())
    }

    /// Of the goals that wait to be applied, the one that is met or has won its race, or else the
    /// only one.
    fn only_goal_to_apply(&self) -> Result<Self> {
        let mut copies = Vec::new();
        for location in self.nearby() {
            let Some(record) = location.worktree.clone() else {
                continue;
            };
            let copy = self.at(location);
            let winner = copy.race_winner();
            if let Some(goal) = copy.current_goal()?
                && winner.as_ref().is_none_or(|winner| *winner == record.id)
            {
                let is_ready = winner.is_some() || goal.progress.outcome() == Some(Outcome::Met);
                let is_cleared = goal.progress.outcome() == Some(Outcome::Cleared);
                copies.push((
                    (is_ready, record.taken.is_none() && !is_cleared),
                    record.id,
                    copy,
                ));
            }
        }
        let first_choice = copies.iter().map(|(rank, ..)| *rank).max();
        copies.retain(|(rank, ..)| Some(*rank) == first_choice);
        if copies.len() > 1 {
            let ids: Vec<&str> = copies.iter().map(|(_, id, _)| id.as_str()).collect();
            return Err(hinted(
                format!("{} goals could be applied", ids.len()),
                format!("name one by its ID: {}", ids.join(", ")),
            ));
        }
        let none = || {
            hinted(
                "this workspace has no goal in a worktree",
                "set one with `goalpost run CONDITION --worktree`",
            )
        };
        Ok(copies.pop().ok_or_else(none)?.2)
    }
}

/// The journal's copy of the condition is used, because that is masked.
fn commit_message(progress: &Progress) -> String {
    let condition = progress.condition.as_str();
    let first_line = single_line(condition.lines().next().unwrap_or_default(), usize::MAX);
    let subject = &first_line[..first_line.floor_char_boundary(MAX_SUBJECT_BYTES)];
    let body = if subject == condition {
        String::new()
    } else {
        format!("{condition}\n\n")
    };
    let outcome = progress.outcome().unwrap_or(Outcome::Paused);
    format!("{subject}\n\n{body}Goal: {} ({outcome})\n", progress.id)
}
