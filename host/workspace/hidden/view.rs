//! Answers the questions about one check's files that the searches in this folder share.

use std::fs::Metadata;
use std::path::{Path, PathBuf};

use crate::workspace::paths::path_text;
use crate::workspace::{BaselineFiles, Globs, Snapshot, Workspace, is_secret};

/// Holds the workspace as one check sees it. The paths that its methods take are relative to the
/// root, or absolute if they are outside the workspace.
pub struct CheckView<'a> {
    pub baseline: &'a BaselineFiles,
    pub workspace: &'a Workspace,
    pub current: &'a Snapshot,
    pub globs: &'a Globs,
}

impl CheckView<'_> {
    pub fn full_path(&self, path: &Path) -> PathBuf {
        self.workspace.root.join(path)
    }

    /// Returns whether the change time in `metadata` is later than the baseline.
    pub fn is_touched(&self, metadata: &Metadata) -> bool {
        self.baseline.extras().is_touched(metadata)
    }

    /// Works like [`Self::is_touched`], and follows links.
    pub fn is_path_touched(&self, path: &Path) -> bool {
        let metadata = self.full_path(path).metadata();
        metadata.is_ok_and(|metadata| self.is_touched(&metadata))
    }

    pub fn was_ignored_at_baseline(&self, file: &Path) -> bool {
        self.baseline.extras().had_ignored(file)
    }

    /// Returns the reason, if no plugin may read `path`. The path must have no link in it.
    pub fn why_forbidden(&self, path: &Path) -> Option<&'static str> {
        let own_files = self.workspace.own_files();
        let is_private = |part: &Path| {
            let is_own = |metadata: Metadata| own_files.contains(&metadata);
            part.ends_with(".git") || self.full_path(part).metadata().is_ok_and(is_own)
        };
        if path.is_absolute() {
            Some("outside the workspace")
        } else if is_secret(&path_text(path)) {
            Some("a secret file")
        } else if path.ancestors().any(is_private) {
            Some("private to git or to goalpost")
        } else {
            None
        }
    }
}
