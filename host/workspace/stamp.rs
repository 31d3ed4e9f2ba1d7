//! Tells that a file has not changed, without reading it.

use std::fs::Metadata;
use std::hash::BuildHasher;
use std::os::unix::fs::MetadataExt;

use serde::{Deserialize, Serialize};

const NANOSECONDS: i64 = 1_000_000_000;

/// Changes whenever a file does. Unlike the modification time, the change time cannot be set back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stamp {
    /// In nanoseconds since 1970.
    #[serde(with = "postcard::fixint::le")]
    pub(super) changed: i64,
    /// A hash of the path, the inode, the size and the modification time.
    #[serde(with = "postcard::fixint::le")]
    rest: u64,
}

pub(super) fn nanoseconds(seconds: i64, fraction: i64) -> i64 {
    seconds.wrapping_mul(NANOSECONDS).wrapping_add(fraction)
}

impl Stamp {
    pub fn of(path: &str, metadata: &Metadata) -> Self {
        let modified = nanoseconds(metadata.mtime(), metadata.mtime_nsec());
        Self::new(
            path,
            metadata.ino(),
            metadata.len(),
            modified,
            nanoseconds(metadata.ctime(), metadata.ctime_nsec()),
        )
    }

    pub(super) fn new(path: &str, inode: u64, size: u64, modified: i64, changed: i64) -> Self {
        // git's index has only the low half of an inode.
        let parts = (path, inode & u64::from(u32::MAX), size, modified);
        Self {
            changed,
            rest: foldhash::quality::FixedState::default().hash_one(parts),
        }
    }

    /// Whether the file could not change again after `event` and keep this stamp, as it can within one tick of its
    /// file system's clock. The coarsest clock in use, FAT's, ticks every two seconds.
    pub(super) fn had_settled_by(self, event: i64) -> bool {
        self.changed.saturating_add(3 * NANOSECONDS) <= event
    }

    /// The same, for a `event` that the file system's own clock gave, so that neither clock can be ahead.
    pub(super) fn had_settled_before(self, event: i64) -> bool {
        let has_fine_clock = self.changed % NANOSECONDS != 0;
        self.had_settled_by(event)
            || (has_fine_clock && self.changed.saturating_add(NANOSECONDS / 20) <= event)
    }
}
