//! Recognises goalpost's own folders and output files. They may lie inside the workspace, as in
//! `goalpost run > log.txt`, and are not the user's work.

use std::fs::{DirEntry, Metadata};
use std::os::unix::fs::{DirEntryExt, MetadataExt};

/// Holds the device and the inode of each file.
#[derive(Clone, Default)]
pub struct OwnFiles(pub Vec<(u64, u64)>);

impl OwnFiles {
    pub fn contains(&self, metadata: &Metadata) -> bool {
        self.0.contains(&(metadata.dev(), metadata.ino()))
    }

    /// Compares the inode first, because a directory listing has that without a call to `stat`.
    pub fn contains_listed(&self, child: &DirEntry) -> bool {
        let is_on = |device| child.metadata().is_ok_and(|found| found.dev() == device);
        self.0
            .iter()
            .any(|(device, inode)| *inode == child.ino() && is_on(*device))
    }
}
