//! Reads a file as it was at the baseline: from goalpost's own copy, from a file on disk that has
//! the same hash, or from git.

use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, ensure};

use super::index::{Index, StoredCopy};
use crate::hint::hinted;
use crate::store::{BlobFile, GoalDir};
use crate::workspace::git::BlobReader;
use crate::workspace::{ContentId, Entry, Snapshot, Workspace};

/// A larger file that git does not hold is remembered only by its hash, unless it is text.
pub const MAX_COPY_BYTES: u64 = 64 << 20;
const COPIES_FILE: &str = "baseline.pack";

pub struct Contents {
    copies: BlobFile,
    /// This git process is started when the first blob is needed.
    git: Mutex<Option<BlobReader>>,
}

impl Contents {
    /// The copies go in `goal`, or in a temporary file if there is none, as for a single `check`.
    pub fn create(goal: Option<&GoalDir>) -> Result<Self> {
        let copies = match goal {
            Some(goal) => BlobFile::create(&goal.file(COPIES_FILE))?,
            None => BlobFile::temporary()?,
        };
        Ok(Self::new(copies))
    }

    pub fn open(goal: &GoalDir) -> Result<Self> {
        BlobFile::open(&goal.file(COPIES_FILE)).map(Self::new)
    }

    fn new(copies: BlobFile) -> Self {
        Self {
            copies,
            git: Mutex::default(),
        }
    }

    pub fn add(&mut self, bytes: &[u8]) -> Result<StoredCopy> {
        Ok(StoredCopy {
            span: self.copies.add(bytes)?.span(),
            checksum: blake3::hash(bytes).into(),
        })
    }

    pub fn copied_bytes(&self) -> u64 {
        self.copies.size()
    }

    pub fn sync(&self) -> Result<()> {
        Ok(self.copies.sync()?)
    }

    pub fn read(
        &self,
        index: &Index,
        workspace: &Workspace,
        entry: &Entry,
        current: &Snapshot,
    ) -> Result<Vec<u8>> {
        entry.ensure_readable()?;
        if let Some(copy) = index.copies.get(&*entry.path) {
            let bytes = self
                .read_copy(copy)
                .with_context(|| format!("the baseline's copy of {} is damaged", entry.path))?;
            // The first release masked the secrets in its copies, so they may not be the true
            // bytes.
            if !index.is_from_first_release() || ContentId::of(&bytes) == entry.id {
                return Ok(bytes);
            }
        }
        let has_same_content = |now: &&Entry| now.id == entry.id;
        if let Some(unchanged) = current.get(&entry.path).filter(has_same_content) {
            return workspace.read(unchanged);
        }
        let from_git = if index.in_git {
            self.read_from_git(workspace, entry)
        } else {
            Ok(None)
        };
        let error = match from_git {
            Ok(Some(bytes)) => return Ok(bytes),
            Ok(None) => lost_file_error(index, entry),
            Err(error) => error,
        };
        match current.entries().iter().find(has_same_content) {
            Some(renamed) => workspace.read(renamed),
            None => Err(error),
        }
    }

    /// Returns `None` if the copy cannot be read or does not match its checksum.
    fn read_copy(&self, copy: &StoredCopy) -> Option<Vec<u8>> {
        let bytes = self.copies.blob(copy.span).read(0, usize::MAX).ok()?;
        (blake3::hash(&bytes) == copy.checksum).then_some(bytes)
    }

    fn read_from_git(&self, workspace: &Workspace, entry: &Entry) -> Result<Option<Vec<u8>>> {
        let mut slot = self.git.lock().unwrap_or_else(PoisonError::into_inner);
        // The reader is put back only after a good read, so that a failed one is replaced next
        // time.
        let mut git = match slot.take() {
            Some(git) => git,
            None => BlobReader::open(&workspace.root)?,
        };
        let blob = git
            .read(&entry.id.to_hex())
            .with_context(|| format!("cannot read {} as it was at the baseline", entry.path))?;
        *slot = Some(git);
        if let Some(bytes) = &blob {
            ensure!(
                ContentId::of(bytes) == entry.id,
                "git's copy of {} is damaged",
                entry.path
            );
        }
        Ok(blob)
    }
}

/// Explains why the old content of `entry` is nowhere to be found.
fn lost_file_error(index: &Index, entry: &Entry) -> anyhow::Error {
    let path = &*entry.path;
    if index.copies.contains_key(path) {
        return hinted(
            format!(
                "an older goalpost stored the baseline's copy of {path} with its secrets masked, \
                 and the file has changed since"
            ),
            "put the file back as it was, or set the goal again with --replace",
        );
    }
    let is_too_large = entry.size > MAX_COPY_BYTES;
    let is_uncopied = if index.is_from_first_release() {
        is_too_large
    } else {
        index.extras.uncopied.contains(path)
    };
    if is_uncopied || !index.in_git {
        let size = crate::notice::size(entry.size);
        let cause = if is_too_large {
            "too large"
        } else {
            "being written, or past the limit on all copies"
        };
        return hinted(
            format!("the baseline has no copy of {path} ({size}), which was {cause}"),
            format!(
                "put the file back as it was, or leave it out with \"!{path}\" in the check's `files`"
            ),
        );
    }
    let object = entry.id.to_hex();
    hinted(
        format!("git no longer has the object {object}, which is {path} at the baseline"),
        "restore the repository's history, or set the goal again with --replace",
    )
}
