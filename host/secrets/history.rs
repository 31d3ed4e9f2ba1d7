//! Recognises the secrets of earlier runs, by hashes that those runs saved.
//!
//! A key that has just been rotated is no longer in `.env`, but it can still appear in the diff of
//! the code that held it.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::catalog::Catalog;
use super::known::{KnownValues, MIN_VALUE_BYTES, ngram_hash};
use crate::store::{self, Document};

/// Beyond this many, the oldest fingerprints are dropped.
const MAX_FINGERPRINTS: usize = 500;

pub struct History {
    file: PathBuf,
    /// This is read from the file on first use.
    rotated: OnceLock<RotatedValues>,
    /// The number of known values at the last [`Self::save`] that succeeded.
    saved_count: AtomicUsize,
}

impl History {
    pub fn new(file: PathBuf) -> Self {
        Self {
            file,
            rotated: OnceLock::new(),
            saved_count: AtomicUsize::new(0),
        }
    }

    /// Adds a fingerprint of each `known` value to the file.
    pub fn save(&self, known: &KnownValues) -> Result<()> {
        // Values are only ever added, so an unchanged count means that there is nothing new.
        if self.saved_count.load(Ordering::Relaxed) == known.count() {
            return Ok(());
        }
        let mut fingerprints = self.load();
        let has_changed = fingerprints.add(known);
        if has_changed {
            store::save(&self.file, &fingerprints)?;
        }
        self.saved_count.store(known.count(), Ordering::Relaxed);
        Ok(())
    }

    /// Adds to `catalog` each value of an earlier run that appears in `text`.
    pub fn recover_values(&self, text: &str, catalog: &Catalog) {
        let rotated = self
            .rotated
            .get_or_init(|| RotatedValues::new(self.load(), &catalog.known()));
        for (name, value) in rotated.find(text) {
            catalog.add(name, value);
        }
    }

    /// A file that is missing or cannot be read counts as empty.
    fn load(&self) -> Fingerprints {
        store::load(&self.file).ok().flatten().unwrap_or_default()
    }
}

/// Has enough to find a value in a text, without holding the value itself.
#[derive(Serialize, Deserialize)]
struct Fingerprint {
    name: String,
    length: usize,
    /// A short hash of the value's first bytes, which selects the offsets that are worth hashing.
    #[serde(rename = "start")]
    prefix_hash: usize,
    #[serde(with = "const_hex")]
    hash: [u8; blake3::OUT_LEN],
}

impl Fingerprint {
    fn of(name: &str, value: &[u8]) -> Option<Self> {
        Some(Self {
            name: name.to_owned(),
            length: value.len(),
            prefix_hash: ngram_hash(*value.first_chunk()?),
            hash: blake3::hash(value).into(),
        })
    }
}

/// The content of the history file, with the oldest fingerprint first.
#[derive(Default, Serialize, Deserialize)]
struct Fingerprints(Vec<Fingerprint>);

impl Document for Fingerprints {
    const VERSION: u32 = 1;
}

impl Fingerprints {
    /// Returns whether any of the values was new.
    fn add(&mut self, known: &KnownValues) -> bool {
        let mut has_new = false;
        for (name, value) in known.all() {
            if let Some(fingerprint) = Fingerprint::of(name, value.as_bytes())
                && !self.0.iter().any(|saved| saved.hash == fingerprint.hash)
            {
                self.0.push(fingerprint);
                has_new = true;
            }
        }
        let excess = self.0.len().saturating_sub(MAX_FINGERPRINTS);
        self.0.drain(..excess);
        has_new
    }
}

/// The fingerprints of the values that no variable holds any more.
#[derive(Default)]
struct RotatedValues {
    by_prefix_hash: HashMap<usize, Vec<Fingerprint>, foldhash::fast::RandomState>,
}

impl RotatedValues {
    fn new(saved: Fingerprints, known: &KnownValues) -> Self {
        let current: Vec<blake3::Hash> = known
            .all()
            .map(|(_, value)| blake3::hash(value.as_bytes()))
            .collect();
        let mut rotated = Self::default();
        for fingerprint in saved.0 {
            if !current.contains(&fingerprint.hash.into()) {
                let bucket = rotated.by_prefix_hash.entry(fingerprint.prefix_hash);
                bucket.or_default().push(fingerprint);
            }
        }
        rotated
    }

    /// Returns the variable's name and the value, for each rotated value in `text`.
    fn find<'a>(&'a self, text: &'a str) -> Vec<(&'a str, &'a str)> {
        let mut found = Vec::new();
        if self.by_prefix_hash.is_empty() {
            return found;
        }
        let ngrams = text.as_bytes().array_windows::<MIN_VALUE_BYTES>();
        for (offset, ngram) in ngrams.enumerate() {
            let Some(candidates) = self.by_prefix_hash.get(&ngram_hash(*ngram)) else {
                continue;
            };
            for fingerprint in candidates {
                if let Some(value) = text.get(offset..offset + fingerprint.length)
                    && blake3::hash(value.as_bytes()) == fingerprint.hash
                {
                    found.push((fingerprint.name.as_str(), value));
                }
            }
        }
        found
    }
}
