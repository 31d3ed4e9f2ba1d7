//! Caches a goal's state at some point of its journal, so that a long goal is as quick to read as
//! a short one.

use std::os::unix::fs::FileExt;

use serde::{Deserialize, Serialize};

use super::Cache;
use crate::goal::GoalState;

const KIND: &str = "checkpoint-4";
/// The key is the version, because another release may build another state from the same events.
const KEY: &[&[u8]] = &[env!("CARGO_PKG_VERSION").as_bytes()];
const TAIL_BYTES: usize = 128;

#[derive(Serialize, Deserialize)]
pub struct Checkpoint<P = GoalState> {
    pub offset: u64,
    pub line: u64,
    /// The journal's last bytes before `offset`, which hold a timestamp. A power cut can lose the
    /// end of a journal and keep its checkpoint, and then these no longer match.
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

impl Checkpoint {
    pub fn load(journal: &fs_err::File) -> Option<Self> {
        let saved: Self = serde_json::from_slice(&cache(journal).read(KIND, KEY)?).ok()?;
        (tail(journal, saved.offset)? == saved.tail).then_some(saved)
    }

    pub fn save(journal: &fs_err::File, offset: u64, line: u64, goal: &GoalState) {
        let checkpoint = tail(journal, offset).map(|tail| Checkpoint {
            offset,
            line,
            tail,
            goal,
        });
        if let Some(json) = checkpoint.and_then(|checkpoint| serde_json::to_vec(&checkpoint).ok()) {
            cache(journal).write(KIND, KEY, &json);
        }
    }
}
