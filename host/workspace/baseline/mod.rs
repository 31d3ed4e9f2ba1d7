//! Remembers the workspace as it was when the goal was set.
//!
//! `from_disk.rs` and `from_commit.rs` make a baseline, `index.rs` is its stored form, and
//! `contents.rs` reads its files back.

mod checkout;
mod contents;
mod from_commit;
mod from_disk;
mod index;

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;

pub(super) use index::Extras;

use self::contents::Contents;
use self::index::Index;
use super::diff::Differ;
use super::{Change, Entry, FileDiff, Globs, Snapshot, Workspace, ignored_work, walk};
use crate::secrets::Secrets;
use crate::store::GoalDir;

pub struct BaselineFiles {
    index: Index,
    contents: Contents,
    /// Making a baseline takes a snapshot too. The first round uses it, and saves a second walk.
    first_snapshot: Mutex<Option<Arc<Snapshot>>>,
}

impl BaselineFiles {
    fn new(index: Index, contents: Contents, first_snapshot: Option<Arc<Snapshot>>) -> Self {
        Self {
            index,
            contents,
            first_snapshot: Mutex::new(first_snapshot),
        }
    }

    /// Lists the files as they are, and copies none. A file can be read only until it changes.
    pub fn without_copies(workspace: &Workspace, grants: &[&Globs]) -> Result<Self> {
        let index = from_disk::list(workspace, grants)?;
        let files = Arc::clone(&index.files);
        Ok(Self::new(index, Contents::create(None)?, Some(files)))
    }

    /// Stores the files as they are in `goal`, with a copy of each that no commit holds.
    pub fn capture(workspace: &Workspace, grants: &[&Globs], goal: &GoalDir) -> Result<Self> {
        let (index, contents) = from_disk::capture(workspace, grants, goal)?;
        let baseline = Self::new(index, contents, None);
        baseline.save(goal)?;
        Ok(baseline)
    }

    /// Copies a plain folder whole, regardless of any repository around it or `.gitignore` in it.
    pub fn copy_of(workspace: &Workspace, grants: &[&Globs]) -> Result<Self> {
        let (index, contents) = from_disk::copy_folder(workspace, grants)?;
        Ok(Self::new(index, contents, None))
    }

    /// Takes the files from `commit`, which is from [`Workspace::merge_base`] or
    /// [`Workspace::head`]. If there is a `goal`, the baseline is stored in it.
    pub fn at_commit(
        workspace: &Workspace,
        grants: &[&Globs],
        commit: &str,
        goal: Option<&GoalDir>,
    ) -> Result<Self> {
        let baseline = from_commit::build(workspace, grants, commit, goal)?;
        if let Some(goal) = goal {
            baseline.save(goal)?;
        }
        Ok(baseline)
    }

    pub fn load(goal: &GoalDir) -> Result<Self> {
        Ok(Self::new(Index::load(goal)?, Contents::open(goal)?, None))
    }

    fn save(&self, goal: &GoalDir) -> Result<()> {
        // The copies go to disk first, so that a stored index never points at missing bytes.
        self.contents.sync()?;
        self.index.save(goal)
    }

    pub fn files(&self) -> &Arc<Snapshot> {
        &self.index.files
    }

    /// Returns the time that this baseline shows, in nanoseconds since 1970, if it was stored.
    pub fn time(&self) -> Option<i64> {
        self.index.extras.time
    }

    pub(super) fn extras(&self) -> &Extras {
        &self.index.extras
    }

    /// Lists the files as they are now, under this baseline's ignore rules.
    pub fn snapshot(&self, workspace: &Workspace, grants: &[&Globs]) -> Result<Arc<Snapshot>> {
        if let Some(snapshot) = self.take_first_snapshot() {
            return Ok(snapshot);
        }
        walk::snapshot(workspace, &self.index.rules, &self.index.files, grants).map(Arc::new)
    }

    fn take_first_snapshot(&self) -> Option<Arc<Snapshot>> {
        let lock = self.first_snapshot.lock();
        lock.unwrap_or_else(PoisonError::into_inner).take()
    }

    /// Returns the content that `entry` had at the baseline. If a file in `current` has the same
    /// hash, it may be read from there.
    pub fn read(
        &self,
        workspace: &Workspace,
        entry: &Entry,
        current: &Snapshot,
    ) -> Result<Vec<u8>> {
        self.contents.read(&self.index, workspace, entry, current)
    }

    /// Describes one of the changes from this baseline to `current`, with its diff.
    pub fn describe_change(
        &self,
        workspace: &Workspace,
        current: &Snapshot,
        change: &Change<'_>,
        secrets: &Secrets,
    ) -> FileDiff {
        let differ = Differ {
            baseline: self,
            workspace,
            current,
            secrets,
        };
        differ.describe_one(change, true)
    }

    /// Names the ignored files and folders that are new or changed since this baseline, except
    /// caches and dependencies. A folder's name ends with `/`. The first call for each snapshot
    /// reads the disk.
    pub fn ignored_work(&self, workspace: &Workspace, current: &Snapshot) -> Vec<String> {
        ignored_work::since_baseline(self.extras(), workspace, current)
            .iter()
            .flat_map(|work| work.names(|_| true))
            .collect()
    }
}

/// Returns whether anything may read the file's old content. A secret or ignored file that no check
/// names is never copied.
fn may_be_read(entry: &Entry, grants: &[&Globs]) -> bool {
    !entry.is_hidden() || grants.iter().any(|globs| globs.grants(entry))
}

#[test]
fn a_copy_with_disguised_secrets_is_never_taken_for_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let cache_folder = tempfile::tempdir().unwrap();
    let cache = crate::store::Cache::new(cache_folder.path().to_owned());
    let workspace = Workspace::new(folder.path(), cache);
    let file = folder.path().join("config");
    std::fs::write(&file, "key = true-value").unwrap();
    let mut baseline = BaselineFiles::copy_of(&workspace, &[]).unwrap();
    let disguised = baseline.contents.add(b"key = fake-value").unwrap();
    baseline.index.copies.insert("config".to_owned(), disguised);
    let read = || {
        let current = baseline.snapshot(&workspace, &[]).unwrap();
        baseline.read(&workspace, &baseline.files().entries()[0], &current)
    };

    assert_eq!(read().unwrap(), b"key = true-value");
    std::fs::rename(&file, file.with_file_name("renamed")).unwrap();
    assert_eq!(read().unwrap(), b"key = true-value");
    std::fs::remove_file(file.with_file_name("renamed")).unwrap();
    assert!(
        read()
            .unwrap_err()
            .to_string()
            .contains("with its secrets masked")
    );
}
