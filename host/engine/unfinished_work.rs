//! Remembers what a run left in the workspace when it ended unmet.
//!
//! A later command can then tell whether that work is still there, and which edits the user has
//! made since.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::goal::{Byproducts, FileChange, Files, Fingerprint};
use crate::store::{self, Document, GoalDir};
use crate::text::encoding::decode;
use crate::workspace::{BaselineFiles, CONFIG_FILE, Entry, Snapshot, Workspace};

const FILE: &str = "leftovers.json";
/// A sample of the files and lines is enough to tell whether the work is still there.
const MAX_FILES: usize = 500;
const MAX_LINES: usize = 50;
const MAX_COMPARED_BYTES: u64 = 1 << 20;

#[derive(Serialize, Deserialize)]
pub struct UnfinishedWork {
    files: Vec<EditedFile>,
    /// The text of the workspace's config when the run ended.
    config: Option<String>,
    /// Whether that text differed from the baseline's.
    config_was_changed: bool,
}

impl Document for UnfinishedWork {
    const VERSION: u32 = 1;
}

#[derive(Serialize, Deserialize)]
struct EditedFile {
    path: String,
    /// This is `None` for a file that was removed.
    content: Option<[u8; 20]>,
    /// The lines identify the work in a file that has been edited again since.
    added_lines: Vec<Fingerprint>,
    removed_lines: Vec<Fingerprint>,
}

impl UnfinishedWork {
    /// Call this only when none of the worker's processes is running any more.
    pub fn save(
        workspace: &Workspace,
        goal: &GoalDir,
        baseline: &BaselineFiles,
        byproducts: &Byproducts,
    ) -> Result<()> {
        let files = baseline.snapshot(workspace, &[])?;
        let changes = without_hidden(byproducts.work_in(&files, baseline.files()), baseline);
        let describe = |change| EditedFile::new(change, workspace, baseline, &files);
        let work = Self {
            files: changes.iter().take(MAX_FILES).map(describe).collect(),
            config: config_text(&workspace.root),
            config_was_changed: changes.iter().any(|change| &*change.path == CONFIG_FILE),
        };
        store::save(&goal.file(FILE), &work)
    }

    /// `None` for a goal that is active, and for one whose process died.
    pub fn load(goal: &GoalDir) -> Option<Self> {
        store::load(&goal.file(FILE)).ok().flatten()
    }

    pub fn delete(goal: &GoalDir) -> Result<()> {
        store::if_present(fs_err::remove_file(goal.file(FILE)))?;
        Ok(())
    }

    /// Whether any of the work of `goal` is still in the workspace. If the goal has no record of
    /// its work, any change since its baseline counts.
    pub fn remains(workspace: &Workspace, goal: &GoalDir) -> Result<bool> {
        let work = Self::load(goal);
        if work.as_ref().is_some_and(|work| work.files.is_empty()) {
            return Ok(false);
        }
        let baseline = BaselineFiles::load(goal)?;
        let files = baseline.snapshot(workspace, &[])?;
        let changes = without_hidden(files.differences_from(baseline.files()), &baseline);
        let Some(work) = work else {
            return Ok(!changes.is_empty());
        };
        Ok(work
            .files
            .iter()
            .any(|edited| edited.remains(&changes, workspace, &files)))
    }

    /// Whether the user has edited the config of `check` since the run ended.
    pub fn user_has_edited(&self, root: &Path, check: &str, saved_goal: Option<&str>) -> bool {
        let config = config_text(root);
        if config == self.config {
            return false;
        }
        let table_in = |text: Option<&str>| check_table(text?, check, saved_goal);
        // If the worker changed the config too, the user's edit counts only in this check's own
        // table.
        !self.config_was_changed || table_in(config.as_deref()) != table_in(self.config.as_deref())
    }
}

impl EditedFile {
    fn new(
        change: &FileChange,
        workspace: &Workspace,
        baseline: &BaselineFiles,
        files: &Arc<Snapshot>,
    ) -> Self {
        let before = lines(baseline.files().get(&change.path), |entry| {
            baseline.read(workspace, entry, files)
        });
        let after = lines(files.get(&change.path), |entry| workspace.read(entry));
        let (before, after) = before.zip(after).unwrap_or_default();
        Self {
            path: change.path.to_string(),
            content: change.after,
            added_lines: after.difference(&before).take(MAX_LINES).copied().collect(),
            removed_lines: before.difference(&after).take(MAX_LINES).copied().collect(),
        }
    }

    /// `changes` are those of `files` since the baseline, sorted by path.
    fn remains(&self, changes: &[FileChange], workspace: &Workspace, files: &Snapshot) -> bool {
        let Ok(index) = changes.binary_search_by(|change| (*change.path).cmp(&self.path)) else {
            return false;
        };
        let has_no_known_line = self.added_lines.is_empty() && self.removed_lines.is_empty();
        if changes[index].after == self.content || has_no_known_line {
            return true;
        }
        let Some(lines) = lines(files.get(&self.path), |entry| workspace.read(entry)) else {
            return true;
        };
        self.added_lines.iter().any(|line| lines.contains(line))
            || self.removed_lines.iter().any(|line| !lines.contains(line))
    }
}

/// The snapshot has no check's globs, so an ignored file that one granted would seem removed.
fn without_hidden(mut changes: Vec<FileChange>, baseline: &BaselineFiles) -> Vec<FileChange> {
    changes.retain(|change| {
        !baseline
            .files()
            .get(&change.path)
            .is_some_and(Entry::is_hidden)
    });
    changes
}

/// It is empty for a missing file, and `None` for one that is too large or cannot be read.
fn lines(
    entry: Option<&Entry>,
    read: impl FnOnce(&Entry) -> Result<Vec<u8>>,
) -> Option<HashSet<Fingerprint>> {
    let Some(entry) = entry else {
        return Some(HashSet::new());
    };
    if entry.size > MAX_COMPARED_BYTES {
        return None;
    }
    let bytes = read(entry).ok()?;
    let text = decode(&bytes);
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    Some(lines.map(|line| Fingerprint::of([line])).collect())
}

fn config_text(root: &Path) -> Option<String> {
    let bytes = std::fs::read(root.join(CONFIG_FILE)).ok()?;
    Some(decode(&bytes).into_owned())
}

/// The table that defines `check`: the saved goal's own, or else the one under `[checks]`.
fn check_table(config: &str, check: &str, saved_goal: Option<&str>) -> Option<toml::Value> {
    let config = toml::Value::Table(config.parse().ok()?);
    let of_goal =
        saved_goal.and_then(|goal| config.get("goals")?.get(goal)?.get("checks")?.get(check));
    of_goal
        .or_else(|| config.get("checks")?.get(check))
        .cloned()
}
