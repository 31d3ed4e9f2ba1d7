//! Reads the user's files: what is there now, what was there when the goal was set, and what
//! differs. Only `writer.rs` writes to the workspace, and only `worktree/` to its `.git`.

mod baseline;
mod changes;
mod checkpoints;
mod content;
mod diff;
mod entry;
mod git;
mod globs;
mod hash_cache;
mod hidden;
mod hunks;
mod ignored_work;
mod ignores;
mod own_files;
mod patch;
mod paths;
mod reports;
mod root;
mod scratch;
mod snapshot;
mod stamp;
mod walk;
pub mod worktree;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::{PoisonError, RwLock};

use anyhow::{Context, Result, ensure};

pub use baseline::BaselineFiles;
pub use changes::{Change, Difference, differences};
pub use checkpoints::{Checkpoints, Moment, Restored, WorkGuard};
pub use content::ContentId;
pub use diff::{Changes, DIFF_CUT, DiffLimits, Differ, FileDiff};
pub use entry::{Entry, Kind};
pub use git::is_repository;
pub use globs::Globs;
pub use hidden::Hidden;
pub use hunks::{Hunk, hunks_between, undo_hunks};
pub use patch::FilePatch;
pub use paths::is_secret;
pub use reports::{ReportFiles, find_reports};
pub use root::find_root;
pub use scratch::{Replacement, ScratchCopy};
pub use snapshot::Snapshot;
pub use stamp::Stamp;

use self::git::Git;
use self::hash_cache::HashCache;
use self::own_files::OwnFiles;
use crate::hint::hinted;
use crate::store::Cache;

pub const CONFIG_FILE: &str = "goalpost.toml";

pub struct Workspace {
    pub root: PathBuf,
    pub cache: Cache,
    own_files: RwLock<OwnFiles>,
    hashes: HashCache,
}

/// A file no longer matches its snapshot, so whatever was measured on that snapshot is in doubt.
#[derive(Debug, thiserror::Error)]
#[error("{0} changed while it was being checked")]
pub struct ChangedWhileReading(pub String);

impl Workspace {
    pub fn new(root: &Path, cache: Cache) -> Self {
        Self {
            root: root.to_owned(),
            hashes: HashCache::new(root, cache.clone()),
            cache,
            own_files: RwLock::default(),
        }
    }

    /// Leaves goalpost's own `files`, each a device and an inode, out of later snapshots.
    pub fn set_own_files(&self, files: Vec<(u64, u64)>) {
        let lock = self.own_files.write();
        *lock.unwrap_or_else(PoisonError::into_inner) = OwnFiles(files);
    }

    fn own_files(&self) -> OwnFiles {
        let lock = self.own_files.read();
        lock.unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Reads the file of `entry`. If its content is no longer what the entry says, the error is
    /// [`ChangedWhileReading`].
    pub fn read(&self, entry: &Entry) -> Result<Vec<u8>> {
        entry.ensure_readable()?;
        let changed = || ChangedWhileReading(entry.path.to_string());
        let (bytes, stamp) = content::read(&self.root, entry).with_context(changed)?;
        let is_unchanged = entry.stamp == Some(stamp) || ContentId::of(&bytes) == entry.id;
        ensure!(is_unchanged, changed());
        Ok(bytes)
    }

    /// Returns the root's path from the top of its repository. It is empty if there is none.
    pub fn path_in_repository(&self) -> Result<PathBuf> {
        Ok(Git::open(&self.root)?
            .map(|git| git.relative_folder().to_owned())
            .unwrap_or_default())
    }

    /// Returns the commit at HEAD, or `None` if there is no repository or no commit yet.
    pub fn head(&self) -> Result<Option<String>> {
        match Git::open(&self.root)? {
            Some(git) => git.head(),
            None => Ok(None),
        }
    }

    /// Returns the commit that `--since REVISION` compares with, which is the merge base of
    /// `revision` and HEAD. Later commits on `revision` thus do not count as this branch's changes.
    pub fn merge_base(&self, revision: &str) -> Result<String> {
        let Some(git) = Git::open(&self.root)? else {
            return Err(hinted(
                "--since needs a git repository, and this workspace is in none of its own",
                "leave out --since",
            ));
        };
        git::merge_base_with_head(&git, revision)
    }
}
