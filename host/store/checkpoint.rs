//! The fold of a journal's start, so that a long goal is as quick to look at as a short one. It is only a cache.

use std::os::unix::fs::FileExt;

use serde::{Deserialize, Serialize};

use super::Cache;
use crate::goal::Progress;

const KIND: &str = "checkpoint-2";
/// Another release may fold the same events in another way.
const KEY: &[&[u8]] = &[env!("CARGO_PKG_VERSION").as_bytes()];
const ENDING_BYTES: usize = 128;

#[derive(Serialize, Deserialize)]
pub struct Checkpoint<P = Progress> {
    pub offset: u64,
    pub line: u64,
    /// The bytes before `offset`, which hold a time. A power cut can take the end of a journal and leave this.
    ending: Vec<u8>,
    pub progress: P,
}

fn cache(journal: &fs_err::File) -> Cache {
    Cache::new(journal.path().with_file_name(""))
}

fn ending(journal: &fs_err::File, offset: u64) -> Option<Vec<u8>> {
    let mut bytes = vec![0; ENDING_BYTES];
    journal
        .file()
        .read_exact_at(&mut bytes, offset.checked_sub(ENDING_BYTES as u64)?)
        .ok()
        .map(|()| bytes)
}

impl Checkpoint {
    pub fn load(journal: &fs_err::File) -> Option<Self> {
        let saved: Self = serde_json::from_slice(&cache(journal).read(KIND, KEY)?).ok()?;
        (ending(journal, saved.offset)? == saved.ending).then_some(saved)
    }

    pub fn save(journal: &fs_err::File, offset: u64, line: u64, progress: &Progress) {
        let checkpoint = ending(journal, offset).map(|ending| Checkpoint {
            offset,
            line,
            ending,
            progress,
        });
        if let Some(json) = checkpoint.and_then(|checkpoint| serde_json::to_vec(&checkpoint).ok()) {
            cache(journal).write(KIND, KEY, &json);
        }
    }
}
