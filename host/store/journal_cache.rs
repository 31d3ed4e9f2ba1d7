//! Caches a goal's state at some point of its journal, so that a long goal is as quick to read as
//! a short one.

use std::os::unix::fs::FileExt;

use serde::{Deserialize, Serialize};

use super::Cache;
use crate::goal::GoalState;

const KIND: &str = "state-5";
/// The key is the version, because another release may build another state from the same events.
const KEY: &[&[u8]] = &[env!("CARGO_PKG_VERSION").as_bytes()];
const TAIL_BYTES: usize = 128;

#[derive(Serialize, Deserialize)]
pub struct CachedState<P = GoalState> {
    pub offset: u64,
    pub line: u64,
    /// The journal's last bytes before `offset`, which hold a timestamp. A power cut can lose the
    /// end of a journal and keep its cached state, and then these no longer match.
    tail: Vec<u8>,
    pub goal: P,
}

fn cache(journal: &fs_err::File) -> Cache {
    Cache::new(journal.path().with_file_name(""))
}

fn tail(journal: &fs_err::File, offset: u64) -> Option<Vec<u8>> {
    let mut bytes = vec![0; TAIL_BYTES];
    let start = offset.checked_sub(TAIL_BYTES as u64)?;
    journal.file().read_exact_at(&mut bytes, start).ok()?;
    Some(bytes)
}

impl CachedState {
    pub fn load(journal: &fs_err::File) -> Option<Self> {
        let saved: Self = serde_json::from_slice(&cache(journal).read(KIND, KEY)?).ok()?;
        (tail(journal, saved.offset)? == saved.tail).then_some(saved)
    }

    pub fn save(journal: &fs_err::File, offset: u64, line: u64, goal: &GoalState) {
        let cached = tail(journal, offset).map(|tail| CachedState {
            offset,
            line,
            tail,
            goal,
        });
        if let Some(json) = cached.and_then(|cached| serde_json::to_vec(&cached).ok()) {
            cache(journal).write(KIND, KEY, &json);
        }
    }
}
