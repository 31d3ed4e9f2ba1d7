//! Merges a worktree's changes into the checkout, file by file. Every file is worked out before
//! any is written, so a conflict changes nothing.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};
use similar::TextMerge;

use super::source_of;
use crate::goal::Byproducts;
use crate::store::{Durability, Worktree};
use crate::workspace::changes::{Difference, differences};
use crate::workspace::paths::{as_path, path_bytes, path_text};
use crate::workspace::{Checkpoints, Entry, Kind, Snapshot, content, writer};

/// How a goal has changed the files since it was set.
pub struct GoalChanges<'a> {
    pub checkpoints: &'a Checkpoints,
    pub start: Arc<Snapshot>,
    pub end: Arc<Snapshot>,
    pub byproducts: &'a Byproducts,
}

#[derive(Default)]
pub struct Applied {
    pub changed: Vec<String>,
    /// Those of `changed` that the user had edited too.
    pub merged: Vec<String>,
    /// Each names a file, and why it cannot be merged. If there is any, nothing was changed.
    pub conflicts: Vec<String>,
    /// The new files that stay in the worktree: ignored ones, and the output of checks.
    pub left_out: Vec<String>,
}

pub(super) enum Resolution {
    /// The other side has the change already.
    Keep,
    /// The goal's side is taken whole.
    Take,
    Merged(Vec<u8>),
    Conflict(&'static str),
}

struct Edit<'a> {
    change: Difference<'a>,
    ours: Option<Entry>,
    merged: Option<Vec<u8>>,
}

fn has_same_content(a: Option<&Entry>, b: Option<&Entry>) -> bool {
    let content = |entry: &Entry| (entry.id, entry.kind == Kind::Link);
    a.map(content) == b.map(content)
}

/// The goal's side of `change`, with the user's mode unless the goal has changed the mode too.
pub(super) fn with_merged_mode(change: Difference<'_>, ours: Option<&Entry>) -> Entry {
    let theirs = change.entry();
    let is_mode_unchanged = change.before.is_some_and(|base| base.mode == theirs.mode);
    match ours
        .filter(|ours| is_mode_unchanged && ours.kind != Kind::Link && theirs.kind != Kind::Link)
    {
        Some(ours) => Entry {
            kind: ours.kind,
            mode: ours.mode,
            ..theirs.clone()
        },
        None => theirs.clone(),
    }
}

impl GoalChanges<'_> {
    /// What check commands have written is left out.
    pub fn list(&self) -> impl Iterator<Item = Difference<'_>> {
        differences(&self.start, &self.end).filter(|change| !self.is_output(change))
    }

    fn is_output(&self, change: &Difference<'_>) -> bool {
        self.byproducts
            .is_output_file(change.path(), change.entry().id.0)
    }

    /// The files that check commands have written since the goal was set.
    pub fn outputs(&self) -> impl Iterator<Item = String> {
        let outputs = differences(&self.start, &self.end).filter(|change| self.is_output(change));
        outputs.filter_map(|change| Some(change.after?.path.to_string()))
    }

    /// A link to an absolute path in the copy is made to lead to the same path in the checkout.
    pub(super) fn read_for_checkout(&self, entry: &Entry, worktree: &Worktree) -> Result<Vec<u8>> {
        let bytes = self.read(entry)?;
        Ok(match as_path(&bytes).strip_prefix(&worktree.top) {
            Ok(inside) if entry.kind == Kind::Link => {
                path_bytes(&source_of(worktree).join(inside)).to_vec()
            }
            _ => bytes,
        })
    }

    fn read(&self, entry: &Entry) -> Result<Vec<u8>> {
        self.checkpoints.read(entry, &self.end)
    }

    /// `ours` is the file that `change` is to be made to.
    pub(super) fn resolve(
        &self,
        change: Difference<'_>,
        ours: Option<&Entry>,
        read_ours: impl FnOnce(&Entry) -> Result<Vec<u8>>,
    ) -> Result<Resolution> {
        if change
            .after
            .is_some_and(|theirs| theirs.kind == Kind::Unreadable)
        {
            return Ok(Resolution::Conflict("cannot be read in the worktree"));
        }
        let has_its_mode =
            ours.is_none_or(|ours| with_merged_mode(change, Some(ours)).mode == ours.mode);
        if has_same_content(ours, change.after) {
            return Ok(if has_its_mode {
                Resolution::Keep
            } else {
                Resolution::Take
            });
        }
        let is_made_by_a_check = ours.is_none() && self.byproducts.was_created(change.path());
        if has_same_content(ours, change.before) || is_made_by_a_check {
            return Ok(Resolution::Take);
        }
        let sides = match (change.before, ours, change.after) {
            (None, ..) => return Ok(Resolution::Conflict("was added on both sides")),
            (_, None, _) => {
                return Ok(Resolution::Conflict(
                    "was changed by the goal, and the other side lacks it",
                ));
            }
            (.., None) => {
                return Ok(Resolution::Conflict(
                    "was removed by the goal, and changed on the other side",
                ));
            }
            (Some(base), Some(ours), Some(theirs)) => [base, ours, theirs],
        };
        let [base, ours, theirs] = sides;
        if base.id == theirs.id && ours.kind != Kind::Link && theirs.kind != Kind::Link {
            return Ok(if has_its_mode {
                Resolution::Keep
            } else {
                Resolution::Merged(read_ours(ours)?)
            });
        }
        let not_text =
            Resolution::Conflict("was changed on both sides, and is not text that can be merged");
        let Ok(base) = self.read(base) else {
            return Ok(not_text);
        };
        let texts = [base, read_ours(ours)?, self.read(theirs)?];
        if sides.iter().any(|side| side.kind == Kind::Link)
            || texts.iter().any(|text| text.contains(&0))
        {
            return Ok(not_text);
        }
        let merge = TextMerge::from_lines(&texts[0][..], &texts[1][..], &texts[2][..]);
        if merge.is_conflicted() {
            return Ok(Resolution::Conflict(
                "was changed on both sides, in the same lines",
            ));
        }
        let mut merged = Vec::new();
        merge.to_writer(&mut merged)?;
        Ok(if has_its_mode && merged == texts[1] {
            Resolution::Keep
        } else {
            Resolution::Merged(merged)
        })
    }

    /// `applied` has the files of an earlier `apply`, which are the goal's to replace.
    pub fn apply_to(&self, worktree: &Worktree, applied: Option<&Snapshot>) -> Result<Applied> {
        let checkout = &worktree.checkout;
        let mut result = Applied::default();
        let mut edits = Vec::new();
        // A change that the goal has taken back since then is no longer in its own list.
        let listed: HashSet<&str> = self.list().map(|change| change.path()).collect();
        let since_applied = applied
            .into_iter()
            .flat_map(|applied| differences(applied, &self.end));
        let taken_back = since_applied.filter(|change| {
            !listed.contains(change.path()) && !self.byproducts.was_created(change.path())
        });
        for mut change in self.list().chain(taken_back) {
            let ours = writer::on_disk(checkout, change.entry())?;
            if let Some(applied) =
                applied.filter(|_| !has_same_content(ours.as_ref(), change.before))
            {
                change.before = applied.get(change.path());
                let mode = |entry: Option<&Entry>| entry.map(|entry| entry.mode);
                if !change.is_in_content() && mode(change.before) == mode(change.after) {
                    continue;
                }
            }
            let read_ours = |ours: &Entry| Ok(content::read(checkout, ours)?.0);
            let merged = match self.resolve(change, ours.as_ref(), read_ours)? {
                Resolution::Keep => continue,
                Resolution::Take => None,
                Resolution::Merged(bytes) => Some(bytes),
                Resolution::Conflict(why) => {
                    result.conflicts.push(format!("{} {why}", change.path()));
                    continue;
                }
            };
            edits.push(Edit {
                change,
                ours,
                merged,
            });
        }
        result.conflicts.extend(obstacles(checkout, &edits));
        if !result.conflicts.is_empty() {
            return Ok(result);
        }
        // Removals go first, since a file may be in the way of a folder, or a folder of a file.
        edits.sort_by_key(|edit| edit.change.after.is_some());
        for edit in edits {
            let path = edit.change.path().to_owned();
            result
                .merged
                .extend(edit.merged.is_some().then(|| path.clone()));
            if let Err(error) = self.perform(edit, worktree) {
                bail!(
                    "{error:#}; {} of the other files were applied before that",
                    result.changed.len()
                );
            }
            result.changed.push(path);
        }
        result.changed.sort();
        Ok(result)
    }

    fn perform(
        &self,
        Edit {
            change,
            ours,
            merged,
        }: Edit<'_>,
        worktree: &Worktree,
    ) -> Result<()> {
        let checkout = &worktree.checkout;
        let Some(theirs) = change.after else {
            return ours.map_or(Ok(()), |ours| writer::remove(checkout, &ours));
        };
        let entry = with_merged_mode(change, ours.as_ref());
        // Only the merged file will hold the user's edits, so it must survive a power cut.
        let (bytes, durability) = match merged {
            Some(bytes) => (bytes, Durability::Synced),
            None => (
                self.read_for_checkout(theirs, worktree)?,
                Durability::Unsynced,
            ),
        };
        writer::write(checkout, &entry, &bytes, ours.as_ref(), durability)
    }
}

/// Finds each file of the user's that stands where `edits` need a folder, or in a folder that must
/// give way to a file.
fn obstacles(checkout: &Path, edits: &[Edit<'_>]) -> Vec<String> {
    let removed: HashSet<&Path> = edits
        .iter()
        .filter(|edit| edit.change.after.is_none())
        .map(|edit| edit.change.entry().disk_path())
        .collect();
    let obstacle = |entry: &Entry| {
        let path = entry.disk_path();
        let in_the_way = if let Some(parent) = writer::blocking_parent(checkout, path) {
            Some(parent.to_owned()).filter(|parent| !removed.contains(&**parent))
        } else if checkout
            .join(path)
            .symlink_metadata()
            .is_ok_and(|found| found.is_dir())
        {
            let walk = ignore::WalkBuilder::new(checkout.join(path))
                .standard_filters(false)
                .build();
            walk.flatten()
                .filter(|child| child.file_type().is_some_and(|kind| !kind.is_dir()))
                .filter_map(|child| Some(child.path().strip_prefix(checkout).ok()?.to_owned()))
                .find(|file| !removed.contains(&**file))
        } else {
            None
        };
        Some(format!(
            "{} is in the way of {}",
            path_text(&in_the_way?),
            entry.path
        ))
    };
    edits
        .iter()
        .filter_map(|edit| obstacle(edit.change.after?))
        .collect()
}
