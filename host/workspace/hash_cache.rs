//! Gives each file of a snapshot the hash of its content, and reads only the files that may have
//! changed since they were last hashed.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::git::{Git, index_hashes};
use super::paths::path_bytes;
use super::{ContentId, Entry, Kind, Stamp, content};
use crate::store::{Cache, is_worth_saving};

const CACHE_KIND: &str = "hashes-2";
/// Reading this many bytes is quicker than taking their hashes from git's index.
const GIT_INDEX_THRESHOLD_BYTES: u64 = 64 << 20;

type IdsByStamp = HashMap<Stamp, ContentId, foldhash::fast::RandomState>;

/// Remembers the hashes of the files whose stamps had settled.
pub struct HashCache {
    root: PathBuf,
    cache: Cache,
    /// This is `None` until it is first needed.
    loaded: Mutex<Option<Hashes>>,
}

#[derive(Default)]
struct Hashes {
    ids: IdsByStamp,
    /// This much time went into hashes that have not been saved to disk.
    unsaved_work: Duration,
}

impl HashCache {
    pub fn new(root: &Path, cache: Cache) -> Self {
        Self {
            root: root.to_owned(),
            cache,
            loaded: Mutex::default(),
        }
    }

    fn loaded(&self) -> MutexGuard<'_, Option<Hashes>> {
        self.loaded.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Loads the cache from disk, unless that has been done. A caller that is waiting for
    /// something else can call this early.
    pub fn preload(&self) {
        self.loaded().get_or_insert_with(|| {
            // The hashes are stored as a list, so that the map is allocated once at its full size.
            let list: Option<Vec<_>> = self.cache.load(CACHE_KIND, &[path_bytes(&self.root)]);
            Hashes {
                ids: list.unwrap_or_default().into_iter().collect(),
                unsaved_work: Duration::ZERO,
            }
        });
    }

    /// Sets the hash of every entry. `walk_started` is in nanoseconds since 1970.
    pub fn fill_in(&self, entries: &mut [Entry], walk_started: i64) {
        self.preload();
        // The hashes are moved out of the mutex, because holding it across rayon could deadlock.
        let mut hashes = self.loaded().take().unwrap_or_default();
        let misses: Vec<&mut Entry> = entries
            .par_iter_mut()
            .with_min_len(4096)
            .filter_map(|entry| fill_from(&hashes.ids, entry))
            .collect();

        let started = Instant::now();
        let count_before = hashes.ids.len();
        self.hash_misses(misses, &mut hashes.ids, walk_started);
        if hashes.ids.len() > count_before {
            hashes.unsaved_work += started.elapsed();
        }
        if is_worth_saving(hashes.unsaved_work, entries.len()) {
            hashes = self.save_only(entries);
        }
        *self.loaded() = Some(hashes);
    }

    /// Hashes the entries that `ids` lacks, and adds them to it.
    fn hash_misses(&self, mut misses: Vec<&mut Entry>, ids: &mut IdsByStamp, walk_started: i64) {
        let bytes_to_read: u64 = misses.iter().map(|entry| entry.size).sum();
        if bytes_to_read > GIT_INDEX_THRESHOLD_BYTES {
            let indexed = self.hashes_from_git().into_iter();
            ids.extend(indexed.filter(|(stamp, _)| stamp.had_settled_by(walk_started)));
            misses = misses
                .into_iter()
                .filter_map(|entry| fill_from(ids, entry))
                .collect();
        }
        misses
            .par_iter_mut()
            .for_each(|entry| self.hash_from_disk(entry, walk_started));
        ids.extend(misses.iter().filter_map(|entry| cacheable(entry)));
    }

    /// A failure here costs only time, because the files are then read from disk.
    fn hashes_from_git(&self) -> Vec<(Stamp, ContentId)> {
        let Ok(Some(git)) = Git::open(&self.root) else {
            return Vec::new();
        };
        index_hashes(&git).unwrap_or_else(|error| {
            tracing::debug!(%error, "git's index was not used");
            Vec::new()
        })
    }

    fn hash_from_disk(&self, entry: &mut Entry, walk_started: i64) {
        match content::hash(&self.root, entry) {
            Ok((id, stamp_after)) => {
                entry.id = id;
                if entry.stamp != Some(stamp_after) || !stamp_after.had_settled_by(walk_started) {
                    entry.stamp = None;
                }
            }
            Err(error) => {
                entry.stamp = None;
                // A file that has just been deleted keeps its all-zero ID, so it counts as changed.
                if error.kind() != io::ErrorKind::NotFound {
                    entry.kind = Kind::Unreadable;
                }
            }
        }
    }

    /// Saves and returns the hashes of `entries`, which drops those of files that no longer exist.
    fn save_only(&self, entries: &[Entry]) -> Hashes {
        let ids: IdsByStamp = entries.iter().filter_map(cacheable).collect();
        let list = Vec::from_iter(&ids);
        let key = [path_bytes(&self.root)];
        self.cache.save(CACHE_KIND, &key, &list);
        Hashes {
            ids,
            unsaved_work: Duration::ZERO,
        }
    }
}

fn cacheable(entry: &Entry) -> Option<(Stamp, ContentId)> {
    Some((entry.stamp?, entry.id))
}

/// Sets the entry's hash from `ids`, or returns the entry if its file still has to be read.
fn fill_from<'a>(ids: &IdsByStamp, entry: &'a mut Entry) -> Option<&'a mut Entry> {
    let Some(id) = ids.get(&entry.stamp?) else {
        return Some(entry);
    };
    entry.id = *id;
    None
}
