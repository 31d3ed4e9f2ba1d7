//! Recognises the secrets of earlier runs by their hashes.
//!
//! A key that was just rotated is gone from `.env`, and is still in the diff of the code that held it.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::known::{MIN_VALUE_BYTES, hash};
use crate::store::Document;

/// The oldest are forgotten first.
const MAX_FINGERPRINTS: usize = 500;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Fingerprint {
    name: String,
    length: usize,
    /// A short hash of the value's first bytes, which tells where in a text to look.
    start: usize,
    #[serde(with = "const_hex")]
    hash: [u8; blake3::OUT_LEN],
}

impl Fingerprint {
    fn of(name: &str, value: &[u8]) -> Option<Self> {
        let start = hash(*value.first_chunk()?);
        Some(Self {
            name: name.to_owned(),
            length: value.len(),
            start,
            hash: blake3::hash(value).into(),
        })
    }
}

/// Oldest first.
#[derive(Default, Serialize, Deserialize)]
pub struct Fingerprints(Vec<Fingerprint>);

impl Document for Fingerprints {
    const VERSION: u32 = 1;
}

impl Fingerprints {
    /// True if any was new.
    pub(super) fn add<'a>(&mut self, values: impl Iterator<Item = (&'a str, &'a str)>) -> bool {
        let before = self.0.len();
        for fingerprint in
            values.filter_map(|(name, value)| Fingerprint::of(name, value.as_bytes()))
        {
            if !self.0.iter().any(|kept| kept.hash == fingerprint.hash) {
                self.0.push(fingerprint);
            }
        }
        let has_grown = self.0.len() > before;
        self.0
            .drain(..self.0.len().saturating_sub(MAX_FINGERPRINTS));
        has_grown
    }
}

/// The fingerprints whose values are not known now.
#[derive(Default)]
pub(super) struct FormerValues(HashMap<usize, Vec<Fingerprint>, foldhash::fast::RandomState>);

impl FormerValues {
    pub fn new<'a>(Fingerprints(all): Fingerprints, known: impl Iterator<Item = &'a str>) -> Self {
        let known: Vec<blake3::Hash> = known.map(|value| blake3::hash(value.as_bytes())).collect();
        let mut former = Self::default();
        for fingerprint in all
            .into_iter()
            .filter(|fingerprint| !known.contains(&fingerprint.hash.into()))
        {
            former
                .0
                .entry(fingerprint.start)
                .or_default()
                .push(fingerprint);
        }
        former
    }

    /// The name and the value of each that stands in `text`.
    pub fn find<'a>(&'a self, text: &'a str) -> Vec<(&'a str, &'a str)> {
        let mut found = Vec::new();
        if self.0.is_empty() {
            return found;
        }
        for (offset, piece) in text
            .as_bytes()
            .array_windows::<MIN_VALUE_BYTES>()
            .enumerate()
        {
            for fingerprint in self.0.get(&hash(*piece)).into_iter().flatten() {
                let candidate = text.get(offset..offset + fingerprint.length);
                let value =
                    candidate.filter(|value| blake3::hash(value.as_bytes()) == fingerprint.hash);
                found.extend(value.map(|value| (fingerprint.name.as_str(), value)));
            }
        }
        found
    }
}
