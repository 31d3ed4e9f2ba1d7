//! Lists the files of a workspace at one moment.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::changes::LastComparison;
use super::ignored_work::IgnoredWork;
use super::paths::escape;
use super::{Change, Entry};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Snapshot {
    /// These are sorted by path.
    entries: Vec<Entry>,
    #[serde(skip)]
    last_comparison: LastComparison,
    /// These are sorted by path.
    #[serde(skip)]
    pub(super) skipped: Vec<Skipped>,
    /// These folders under the root have a `.git` of their own.
    #[serde(skip)]
    pub(super) repositories: Vec<PathBuf>,
    #[serde(skip)]
    pub(super) empty_folders: Vec<PathBuf>,
    /// This caches the result of [`super::ignored_work::since_baseline`].
    #[serde(skip)]
    pub(super) ignored_work: OnceLock<Vec<IgnoredWork>>,
}

/// Names an ignored file, or an ignored folder that the walk did not enter.
#[derive(Clone, Debug)]
pub(super) struct Skipped {
    /// The path is relative to the workspace's root.
    pub path: PathBuf,
    pub is_folder: bool,
}

impl Snapshot {
    /// Sorts `entries` by path, which is quick if they are nearly in order already.
    pub(super) fn new(mut entries: Vec<Entry>) -> Self {
        if !entries.is_sorted_by(|a, b| a.path <= b.path) {
            entries.sort_by(|a, b| a.path.cmp(&b.path));
        }
        Self {
            entries,
            ..Self::default()
        }
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub(super) fn into_entries(self) -> Vec<Entry> {
        self.entries
    }

    pub(super) fn retain(&mut self, keep: impl Fn(&Entry) -> bool) {
        self.entries.retain(keep);
    }

    pub fn get(&self, path: &str) -> Option<&Entry> {
        let from = self.entries_from(path);
        from.first().filter(|entry| *entry.path == *path)
    }

    /// Returns the entries in `folder`, at any depth.
    pub(super) fn under(&self, folder: &str) -> &[Entry] {
        let prefix = format!("{folder}/");
        let from = self.entries_from(&prefix);
        let count = from.partition_point(|entry| entry.path.starts_with(&prefix));
        &from[..count]
    }

    /// Returns the entries that sort at or after `path`.
    fn entries_from(&self, path: &str) -> &[Entry] {
        let start = self.entries.partition_point(|entry| *entry.path < *path);
        &self.entries[start..]
    }

    /// Returns whether `folder` holds any file that is not ignored.
    pub(super) fn has_files_under(&self, folder: &str) -> bool {
        self.under(folder).iter().any(|entry| !entry.ignored)
    }

    /// Returns those of `raw_paths` that this snapshot lacks. Where it lacks a whole folder, the
    /// outermost such folder stands for its files, with a `/` at its end.
    pub(super) fn outermost_missing<'a>(
        &self,
        raw_paths: impl Iterator<Item = &'a [u8]>,
    ) -> BTreeSet<String> {
        let outermost = |path: String| {
            let mut slashes = path.match_indices('/').map(|(slash, _)| slash);
            let end = slashes.find(|slash| self.under(&path[..*slash]).is_empty());
            end.map_or(&*path, |slash| &path[..=slash]).to_owned()
        };
        raw_paths
            .map(escape)
            .filter(|path| self.get(path).is_none())
            .map(outermost)
            .collect()
    }

    /// Returns every file that differs from `older`, sorted by path.
    pub fn changes_since<'a>(&'a self, older: &'a Arc<Self>) -> Vec<Change<'a>> {
        self.last_comparison.changes(older, self)
    }

    /// Returns whether [`Self::changes_since`] would list `path`, without comparing other files.
    pub(super) fn has_changed_since(&self, older: &Self, path: &str) -> bool {
        Change::between(older.get(path), self.get(path)).is_some()
    }
}
