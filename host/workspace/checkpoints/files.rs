//! Lists the present files for a checkpoint, and finds the content of any file that one lists.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;

use super::Checkpoints;
use crate::store::BlobFile;
use crate::workspace::{BaselineFiles, ContentId, Entry, Kind, Snapshot};

impl Checkpoints {
    /// Lists the files as they are now, under the baseline's ignore rules.
    pub fn snapshot(&self) -> Result<Arc<Snapshot>> {
        self.baseline.snapshot(&self.workspace, &[])
    }

    /// Like [`Self::snapshot`], with the files that the goal has written under an ignore rule which
    /// it has also removed.
    pub fn snapshot_with_unignored(&self) -> Result<Arc<Snapshot>> {
        let files = self.snapshot()?;
        let not_ignored = self.not_ignored_now()?;
        let unignored = not_ignored.entries().iter().filter(|entry| {
            files.get(&entry.path).is_none()
                && self
                    .baseline
                    .time()
                    .is_some_and(|time| entry.modified >= time)
        });
        Ok(Arc::new(Snapshot::new(
            files.entries().iter().chain(unignored).cloned().collect(),
        )))
    }

    /// Lists the files as they are now, under the ignore rules as they are now.
    pub fn not_ignored_now(&self) -> Result<Arc<Snapshot>> {
        Ok(Arc::clone(
            BaselineFiles::without_copies(&self.workspace, &[])?.files(),
        ))
    }

    /// Whether the file was created before the baseline, under whatever name. Its time of writing
    /// would not do, because that is renewed before checks run.
    pub fn is_older_than_goal(&self, entry: &Entry) -> bool {
        let born = || {
            Timestamp::try_from(
                self.workspace
                    .root
                    .join(entry.disk_path())
                    .symlink_metadata()
                    .ok()?
                    .created()
                    .ok()?,
            )
            .ok()
        };
        born()
            .zip(self.baseline.time())
            .is_none_or(|(born, goal)| born.as_nanosecond() < goal.into())
    }

    fn in_baseline(&self, entry: &Entry) -> Option<&Entry> {
        self.baseline
            .files()
            .get(&entry.path)
            .filter(|old| old.id == entry.id)
    }

    /// Whether the content of `entry` could be had again if its file were overwritten.
    pub(super) fn has_content(&self, entry: &Entry) -> bool {
        let is_copied =
            !entry.is_hidden() && !self.baseline.extras().uncopied.contains(&*entry.path);
        entry.kind != Kind::Unreadable
            && (self.contents.contains_key(&entry.id)
                || (is_copied && self.in_baseline(entry).is_some()))
    }

    /// Returns the content of an entry of any checkpoint. A file of `present` may supply it.
    pub fn read(&self, entry: &Entry, present: &Snapshot) -> Result<Vec<u8>> {
        let path = &entry.path;
        if let Some((number, span)) = self.contents.get(&entry.id) {
            let bytes = BlobFile::open(&self.path(*number))?
                .blob(*span)
                .read(0, usize::MAX)?;
            ensure!(
                ContentId::of(&bytes) == entry.id,
                "the checkpoint's copy of {path} is damaged"
            );
            return Ok(bytes);
        }
        if let Some(now) = present.get(path).filter(|now| now.id == entry.id) {
            return self.workspace.read(now);
        }
        match self
            .in_baseline(entry)
            .map(|old| self.baseline.read(&self.workspace, old, present))
        {
            Some(Ok(bytes)) => Ok(bytes),
            _ if entry.is_hidden() => {
                bail!("no checkpoint keeps {path}, since it may hold a secret")
            }
            Some(Err(error)) => Err(error),
            None => bail!("no checkpoint keeps {path}, which was too large or was being written"),
        }
    }
}
