//! Works out when each file came to be where it is. A move, or a copy that preserves times, keeps
//! the modification time, but the change time (ctime) cannot be set back.

use std::collections::HashMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rayon::prelude::*;

use crate::workspace::{Entry, Snapshot};

pub const SECOND: i64 = 1_000_000_000;
/// Editors save by renaming a new file over the old one, which puts the change time a little after
/// the modification time. No build fits in so short a gap.
const RENAME_DELAY: i64 = SECOND / 50;

/// Both times are in nanoseconds since 1970.
#[derive(Clone, Copy)]
pub struct Times {
    pub modified: i64,
    /// This is the last time at which the content at this path can have changed.
    pub arrived: i64,
}

impl Times {
    pub fn of(metadata: &Metadata) -> Self {
        let nanoseconds =
            |seconds: i64, fraction| seconds.saturating_mul(SECOND).saturating_add(fraction);
        Self {
            modified: nanoseconds(metadata.mtime(), metadata.mtime_nsec()),
            arrived: nanoseconds(metadata.ctime(), metadata.ctime_nsec()),
        }
    }

    pub fn at(path: &Path) -> Option<Self> {
        Some(Self::of(&path.symlink_metadata().ok()?))
    }

    /// Returns whether the modification time makes the file look older than it may be.
    pub fn is_backdated(self) -> bool {
        self.arrived > self.modified.saturating_add(RENAME_DELAY)
    }
}

pub struct Source<'a> {
    /// The path is relative to the workspace's root.
    pub path: &'a Path,
    pub times: Times,
}

/// Returns the regular files of the snapshot that are neither ignored nor secret.
pub fn sources<'a>(root: &Path, files: &'a Snapshot) -> Vec<Source<'a>> {
    let source = |moves: &mut FolderMoves<'a>, entry: &'a Entry| {
        let path = entry.disk_path();
        let metadata = root.join(path).symlink_metadata().ok()?;
        let mut times = Times::of(&metadata);
        times.arrived = times.arrived.max(moves.latest_above(root, path));
        metadata.is_file().then_some(Source { path, times })
    };
    files
        .entries()
        .par_iter()
        .with_min_len(1024)
        .filter(|entry| !entry.is_hidden())
        .map_init(FolderMoves::default, source)
        .flatten_iter()
        .collect()
}

/// Caches when each folder was last moved, because a move leaves the times of its files alone.
#[derive(Default)]
struct FolderMoves<'a>(HashMap<&'a Path, i64>);

impl<'a> FolderMoves<'a> {
    /// Returns when a folder between the root and `path` was last moved, or 0 if none was.
    fn latest_above(&mut self, root: &Path, path: &'a Path) -> i64 {
        let Some(folder) = path.parent().filter(|folder| *folder != Path::new("")) else {
            return 0;
        };
        if let Some(&time) = self.0.get(folder) {
            return time;
        }
        let moved = Times::at(&root.join(folder)).filter(|times| times.is_backdated());
        let own = moved.map_or(0, |times| times.arrived);
        let latest = own.max(self.latest_above(root, folder));
        self.0.insert(folder, latest);
        latest
    }
}
