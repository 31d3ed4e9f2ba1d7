//! Lists the files that git tracks, including those of submodules.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::{Git, records};
use crate::workspace::paths::{as_path, escape};
use crate::workspace::{Entry, Kind, Snapshot};

/// Holds the output of `git ls-files -t`, where each record is a status letter, a space and a path.
#[derive(Default)]
pub struct Tracked(Vec<u8>);

impl Tracked {
    pub fn list(git: &Git) -> Result<Self> {
        let listing = git.run(&["ls-files", "-z", "-t", "--recurse-submodules"])?;
        Ok(Self(listing))
    }

    fn raw_paths(&self) -> impl Iterator<Item = &[u8]> {
        records(&self.0).filter_map(|record| record.get(2..))
    }

    /// Returns a snapshot that has only the paths, with no sizes or hashes.
    pub fn to_snapshot(&self) -> Snapshot {
        let entry = |path| Entry::new(path, Kind::File);
        Snapshot::new(self.raw_paths().map(entry).collect())
    }

    /// Works like [`Self::to_snapshot`], and puts `prefix` before each path.
    pub fn to_snapshot_under(&self, prefix: &[u8]) -> Snapshot {
        let entry = |path| Entry::new(&[prefix, path].concat(), Kind::File);
        Snapshot::new(self.raw_paths().map(entry).collect())
    }

    /// Returns the tracked paths that `files` lacks, sorted.
    pub fn missing_from(&self, files: &Snapshot) -> Vec<String> {
        let mut missing = Vec::new();
        let mut remaining = files.entries();
        for raw_path in self.raw_paths() {
            // git and snapshots sort alike, so one pass over both lists finds nearly every path.
            let passed = remaining
                .iter()
                .take_while(|entry| entry.path.as_bytes() < raw_path)
                .count();
            remaining = &remaining[passed..];
            if let Some((next, rest)) = remaining.split_first()
                && next.path.as_bytes() == raw_path
            {
                remaining = rest;
                continue;
            }
            // An escaped name sorts in another place than its bytes do, so a miss needs a search.
            let path = escape(raw_path);
            if files.get(&path).is_none() {
                missing.push(path);
            }
        }
        missing.sort_unstable();
        missing
    }

    /// Returns the paths with the skip-worktree flag, which git does not expect to be on disk.
    pub fn skip_worktree_paths(&self) -> impl Iterator<Item = &[u8]> {
        records(&self.0).filter_map(|record| record.strip_prefix(b"S "))
    }

    /// Returns the paths that a sparse checkout has left off the disk.
    pub fn outside_sparse_checkout(&self, root: &Path) -> BTreeSet<String> {
        self.skip_worktree_paths()
            .filter(|path| root.join(as_path(path)).symlink_metadata().is_err())
            .map(escape)
            .collect()
    }
}
