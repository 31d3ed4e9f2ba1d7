//! Tells from a file's metadata that it has not changed, without reading it.

use std::fs::Metadata;
use std::hash::BuildHasher;
use std::os::unix::fs::MetadataExt;

use serde::{Deserialize, Serialize};

const SECOND: i64 = 1_000_000_000;
/// This is longer than a tick of the coarsest file system clock in use, which is FAT's two seconds.
const SETTLE_DELAY: i64 = 3 * SECOND;
/// This is longer than a tick of any file system clock that keeps fractions of a second.
const FINE_SETTLE_DELAY: i64 = SECOND / 20;

/// Changes whenever a file does. It includes the change time (ctime), which, unlike the
/// modification time, cannot be set back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stamp {
    /// This is the change time, in nanoseconds since 1970.
    #[serde(with = "postcard::fixint::le")]
    changed: i64,
    /// This is a hash of the path, the inode, the size and the modification time.
    #[serde(with = "postcard::fixint::le")]
    rest: u64,
}

pub(super) fn nanoseconds(seconds: i64, fraction: i64) -> i64 {
    seconds.wrapping_mul(SECOND).wrapping_add(fraction)
}

/// Returns the time in nanoseconds since 1970.
pub(super) fn now() -> anyhow::Result<i64> {
    Ok(jiff::Timestamp::now().as_nanosecond().try_into()?)
}

impl Stamp {
    pub fn of(path: &str, metadata: &Metadata) -> Self {
        let modified = nanoseconds(metadata.mtime(), metadata.mtime_nsec());
        let changed = nanoseconds(metadata.ctime(), metadata.ctime_nsec());
        Self::new(path, metadata.ino(), metadata.len(), modified, changed)
    }

    pub(super) fn new(path: &str, inode: u64, size: u64, modified: i64, changed: i64) -> Self {
        // git's index keeps only the low 32 bits of an inode.
        let parts = (path, inode & u64::from(u32::MAX), size, modified);
        Self {
            changed,
            rest: foldhash::quality::FixedState::default().hash_one(parts),
        }
    }

    /// Returns whether any write after `time` would give the file a new stamp. Two writes within
    /// one tick of the file system's clock can have the same stamp, so a recent one proves nothing.
    pub(super) fn had_settled_by(self, time: i64) -> bool {
        self.changed.saturating_add(SETTLE_DELAY) <= time
    }

    /// Works like [`Self::had_settled_by`], for a `time` from the file system's own clock. No skew
    /// between clocks has to be allowed for then, so a fine clock needs a shorter delay.
    pub(super) fn had_settled_by_file_time(self, time: i64) -> bool {
        let has_fine_clock = self.changed % SECOND != 0;
        let delay = if has_fine_clock {
            FINE_SETTLE_DELAY
        } else {
            SETTLE_DELAY
        };
        self.changed.saturating_add(delay) <= time
    }
}
