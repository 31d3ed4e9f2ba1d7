//! The user's files: what is there now, what was there when the goal was set, and what differs.
//! Nothing here writes to the workspace or to its `.git`.

mod baseline;
mod content;
mod diff;

mod git;
mod git_index;
mod git_objects;
mod git_scratch;
mod globs;
mod hashes;
mod hidden;
mod ignores;
mod likeness;
mod links;
mod moves;
mod revision;
mod root;
mod snapshot;
mod stamp;
mod tree;
mod unseen;
mod walk;

use std::path::{Path, PathBuf};
use std::sync::{PoisonError, RwLock};

use anyhow::{Context, Result, ensure};

pub use baseline::BaselineFiles;
pub use diff::{Changes, FileDiff};

pub use git::is_repository;
pub use globs::Globs;
pub use root::find_root;
pub use snapshot::{Change, ContentId, Entry, Kind, Snapshot, is_secret};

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
pub struct ChangedWhileReading(pub String);

impl Workspace {
    pub fn new(root: &Path, cache: Cache) -> Self {
        Self {
            root: root.to_owned(),
            cache,
            own_files: RwLock::default(),
            hashes: hashes::Hashes::default(),
        }
    }

    /// Leaves goalpost's own `files`, each a device and an inode, out of later snapshots.
    pub fn disregard(&self, files: Vec<(u64, u64)>) {
        *self
            .own_files
            .write()
            .unwrap_or_else(PoisonError::into_inner) = files;
    }

    fn own_files(&self) -> Vec<(u64, u64)> {
        self.own_files
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    /// The bytes that `entry` stands for. It fails with [`ChangedWhileReading`] rather than give others.
    pub fn read(&self, entry: &Entry) -> Result<Vec<u8>> {
        entry.ensure_readable()?;
        let moved = || ChangedWhileReading(entry.path.to_string());
        let (bytes, stamp) = content::read(&self.root, entry).with_context(moved)?;
        ensure!(
            entry.stamp == Some(stamp) || ContentId::of(&bytes) == entry.id,
            moved()
        );
        Ok(bytes)
    }
}
