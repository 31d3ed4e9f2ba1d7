//! The user's files: what is there now, what was there when the goal was set, and what differs.
//! Nothing here writes to the workspace or to its `.git`.

mod baseline;
mod content;
mod diff;
mod git;
mod git_index;
mod globs;
mod hashes;
mod ignores;
mod revision;
mod snapshot;
mod stamp;
mod tree;
mod walk;

use std::path::{Path, PathBuf};
use std::sync::{PoisonError, RwLock};

use anyhow::{Context, Result, ensure};

pub use baseline::Baseline;
pub use diff::{Changes, FileDiff};
pub use git::is_repository;
pub use globs::Globs;
pub use ignores::is_generated;
pub use snapshot::{Change, ChangeKind, ContentId, Entry, Kind, Snapshot, is_secret};
pub use stamp::Stamp;
pub use walk::written_files;

use crate::store::Cache;

pub const CONFIG_FILE: &str = "goalpost.toml";

/// The most that a plugin can be given of one file.
const MAX_READ_BYTES: u64 = 512 << 20;

pub struct Workspace {
    pub root: PathBuf,
    pub cache: Cache,
    /// The device and inode of goalpost's own folders and output files, which may lie inside the
    /// workspace, as in `goalpost run > log.txt`, and are not the user's work.
    own_files: RwLock<Vec<(u64, u64)>>,
    hashes: hashes::Hashes,
}

/// A file is no longer what the snapshot says, so whatever was measured is in doubt.
#[derive(Debug, thiserror::Error)]
#[error("{0} changed while it was being checked")]
pub struct Moved(pub String);

/// The nearest folder upward with a config, no higher than the git root; else that root; else `start`.
/// A folder that `has_goal` counts as having a config.
pub fn find_root(start: &Path, has_goal: impl Fn(&Path) -> bool) -> Result<PathBuf> {
    let start = fs_err::canonicalize(start)?;
    ensure!(start.is_dir(), "{} is not a folder", start.display());
    let marked = start
        .ancestors()
        .find(|folder| folder.join(CONFIG_FILE).exists() || git::is_repository(folder) || has_goal(folder));
    Ok(marked.unwrap_or(&start).to_owned())
}

impl Workspace {
    pub fn new(root: &Path, cache: Cache) -> Self {
        Self { root: root.to_owned(), cache, own_files: RwLock::default(), hashes: hashes::Hashes::default() }
    }

    /// Leaves goalpost's own `files`, each a device and an inode, out of every later snapshot.
    pub fn disregard(&self, files: impl IntoIterator<Item = (u64, u64)>) {
        self.own_files.write().unwrap_or_else(PoisonError::into_inner).extend(files);
    }

    /// The bytes that `entry` stands for. It fails with [`Moved`] rather than give others.
    pub fn read(&self, entry: &Entry) -> Result<Vec<u8>> {
        entry.ensure_readable()?;
        let moved = || Moved(entry.path.to_string());
        let (bytes, stamp) = content::read(&self.root, entry).with_context(moved)?;
        ensure!(entry.stamp == Some(stamp) || ContentId::of(&bytes) == entry.id, moved());
        Ok(bytes)
    }
}
