//! Gives each file of a snapshot the hash of its content, and reads only those that may have changed.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::git::Git;
use super::{ContentId, Entry, Kind, Stamp, Workspace, content, git_index};
use crate::store::is_worth_saving;

const HASH_CACHE: &str = "hashes-2";
/// With less than this to read, asking git what it has hashed already takes longer.
const GIT_IS_FASTER_BYTES: u64 = 64 << 20;

type ByStamp = std::collections::HashMap<Stamp, ContentId, foldhash::fast::RandomState>;

/// The hashes of files that had settled. Loaded on first use.
#[derive(Default)]
pub struct Hashes(Mutex<Option<Known>>);

#[derive(Default)]
struct Known {
    ids: ByStamp,
    /// The time spent on hashes that the cache on disk lacks.
    unsaved: Duration,
}

impl Workspace {
    /// It can be called early, while something else is being waited for.
    pub(super) fn load_hashes(&self) {
        self.hashes
            .0
            .lock()
            .unwrap_or_else(std::sync::PoisonError::into_inner)
            .get_or_insert_with(|| {
                // As a list, which unlike a map is collected without growing again and again.
                let listed: Option<Vec<_>> = self
                    .cache
                    .load(HASH_CACHE, &[self.root.as_os_str().as_bytes()]);
                Known {
                    ids: listed.unwrap_or_default().into_iter().collect(),
                    unsaved: Duration::ZERO,
                }
            });
    }

    /// `started` is when the walk that found `entries` began, in nanoseconds since 1970.
    pub(super) fn identify(&self, entries: &mut [Entry], started: i64) {
        self.load_hashes();
        let mut known = self
            .hashes
            .0
            .lock()
            .unwrap_or_else(std::sync::PoisonError::into_inner)
            .take()
            .unwrap_or_default();
        let mut unknown: Vec<&mut Entry> = entries
            .par_iter_mut()
            .with_min_len(4096)
            .filter_map(|entry| look_up(&known.ids, entry))
            .collect();
        let (working, before) = (Instant::now(), known.ids.len());
        if unknown.iter().map(|entry| entry.size).sum::<u64>() > GIT_IS_FASTER_BYTES {
            // Whatever git cannot tell is read from disk, so its failure costs only time.
            let indexed = Git::open(&self.root)
                .ok()
                .flatten()
                .and_then(|git| git_index::hashes(&git).ok());
            known.ids.extend(
                indexed
                    .into_iter()
                    .flatten()
                    .filter(|(stamp, _)| stamp.had_settled_by(started)),
            );
            unknown = unknown
                .into_iter()
                .filter_map(|entry| look_up(&known.ids, entry))
                .collect();
        }
        unknown
            .par_iter_mut()
            .for_each(|entry| self.hash(entry, started));
        known.ids.extend(
            unknown
                .iter()
                .filter_map(|entry| Some((entry.stamp?, entry.id))),
        );
        if known.ids.len() > before {
            known.unsaved += working.elapsed();
        }
        if is_worth_saving(known.unsaved, entries.len()) {
            known = Known {
                ids: entries
                    .iter()
                    .filter_map(|entry| Some((entry.stamp?, entry.id)))
                    .collect(),
                unsaved: Duration::ZERO,
            };
            let listed = Vec::from_iter(&known.ids);
            self.cache
                .save(HASH_CACHE, &[self.root.as_os_str().as_bytes()], &listed);
        }
        *self
            .hashes
            .0
            .lock()
            .unwrap_or_else(std::sync::PoisonError::into_inner) = Some(known);
    }

    fn hash(&self, entry: &mut Entry, started: i64) {
        match content::hash(&self.root, entry) {
            Ok((id, after)) => {
                entry.id = id;
                entry
                    .stamp
                    .take_if(|stamp| *stamp != after || !stamp.had_settled_by(started));
            }
            Err(error) => {
                entry.stamp = None;
                // A file that has just gone keeps an ID that nothing has, so it shows as having moved.
                if error.kind() != io::ErrorKind::NotFound {
                    entry.kind = Kind::Unreadable;
                }
            }
        }
    }
}

/// Gives the entry back if it still has to be read.
fn look_up<'a>(ids: &ByStamp, entry: &'a mut Entry) -> Option<&'a mut Entry> {
    let Some(id) = ids.get(&entry.stamp?) else {
        return Some(entry);
    };
    entry.id = *id;
    None
}
