//! Searches a text for the known secret values, and for fragments of them, with an n-gram index.
//!
//! White space is removed from both the values and the text first, so a value that has been wrapped
//! or indented is still found.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use foldhash::fast::RandomState;

use super::Match;
use super::encodings::encodings;
use super::values::{is_random, is_random_part};

/// This is the length of an n-gram, so no shorter value can be found.
pub const MIN_VALUE_BYTES: usize = 6;
const MIN_FRAGMENT_BYTES: usize = 10;
const FILTER_BITS: u32 = 16;

type Ngram = [u8; MIN_VALUE_BYTES];

#[derive(Default)]
pub struct KnownValues {
    name_by_value: HashMap<String, String, RandomState>,
    names: HashSet<String, RandomState>,
    needles: Vec<Needle>,
    index: HashMap<Ngram, Vec<Occurrence>, RandomState>,
    /// Says, by [`ngram_hash`], whether the index may have an n-gram. This avoids most look-ups.
    filter: Vec<bool>,
}

/// Says which needle has an n-gram, and at what offset.
struct Occurrence {
    needle: usize,
    offset: usize,
}

/// One encoding of one value, prepared for searching.
struct Needle {
    name: String,
    /// The encoded value, without its white space.
    bytes: Vec<u8>,
    /// A random value matches anywhere, and so does a fragment of it. Other values must match
    /// whole.
    is_random: bool,
    /// Says for each byte whether it is in a random part, and not in a word such as a vendor's
    /// prefix.
    random_bytes: Vec<bool>,
    has_spaces: bool,
}

impl KnownValues {
    pub fn count(&self) -> usize {
        self.name_by_value.len()
    }

    /// Yields the name of each variable with its value.
    pub fn all(&self) -> impl Iterator<Item = (&str, &str)> {
        self.name_by_value
            .iter()
            .map(|(value, name)| (name.as_str(), value.as_str()))
    }

    pub fn has_name(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    pub fn add(&mut self, name: &str, value: &str) {
        if self.name_by_value.contains_key(value) {
            return;
        }
        self.name_by_value.insert(value.to_owned(), name.to_owned());
        self.names.insert(name.to_owned());
        self.filter.resize(1 << FILTER_BITS, false);
        let is_random = is_random(value);
        for encoded in encodings(value) {
            self.add_needle(Needle::new(name, &encoded, is_random));
        }
    }

    fn add_needle(&mut self, needle: Needle) {
        let id = self.needles.len();
        // A fragment can start at any offset, but a whole value only at the first.
        let offsets = if needle.is_random {
            needle.bytes.len()
        } else {
            1
        };
        let ngrams = needle.bytes.array_windows::<MIN_VALUE_BYTES>();
        for (offset, ngram) in ngrams.enumerate().take(offsets) {
            self.filter[ngram_hash(*ngram)] = true;
            let occurrences = self.index.entry(*ngram).or_default();
            // Only an n-gram's first offset is kept, so a repetitive value cannot slow the search.
            if occurrences.last().is_none_or(|last| last.needle != id) {
                occurrences.push(Occurrence { needle: id, offset });
            }
        }
        self.needles.push(needle);
    }

    pub fn find(&self, text: &str) -> Vec<Match<'_>> {
        if self.needles.is_empty() {
            return Vec::new();
        }
        let mut candidates = self.find_candidates(&without_white_space(text));
        if candidates.is_empty() {
            return Vec::new();
        }
        // Whole values come first, so a mask names the right one of two variables with similar
        // values.
        candidates.sort_by_key(|(needle, range)| (range.len() < needle.bytes.len(), range.start));
        let original_offsets: Vec<usize> = text
            .bytes()
            .enumerate()
            .filter(|(_, byte)| !byte.is_ascii_whitespace())
            .map(|(offset, _)| offset)
            .collect();
        let mut matches = Vec::new();
        for (needle, range) in candidates {
            let start = text.floor_char_boundary(original_offsets[range.start]);
            let end = text.ceil_char_boundary(original_offsets[range.end - 1] + 1);
            if needle.fits_context(text, start..end) {
                matches.push(Match {
                    range: start..end,
                    label: &needle.name,
                });
            }
        }
        matches
    }

    /// Finds the needles in `haystack`, which has no white space.
    fn find_candidates(&self, haystack: &[u8]) -> Vec<(&Needle, Range<usize>)> {
        let mut candidates = Vec::new();
        for (start, ngram) in haystack.array_windows::<MIN_VALUE_BYTES>().enumerate() {
            if !self.filter[ngram_hash(*ngram)] {
                continue;
            }
            for occurrence in self.index.get(ngram).into_iter().flatten() {
                let needle = &self.needles[occurrence.needle];
                if let Some(range) = needle.match_at(haystack, start, occurrence.offset) {
                    candidates.push((needle, range));
                }
            }
        }
        candidates
    }
}

impl Needle {
    fn new(name: &str, encoded: &str, is_random: bool) -> Self {
        let bytes = without_white_space(encoded);
        let random_bytes = bytes
            .chunk_by(|a, b| a.is_ascii_alphanumeric() == b.is_ascii_alphanumeric())
            .flat_map(|part| std::iter::repeat_n(is_random_part(part), part.len()))
            .collect();
        Self {
            name: name.to_owned(),
            has_spaces: bytes.len() < encoded.len(),
            bytes,
            is_random,
            random_bytes,
        }
    }

    /// Compares `haystack` from `start` with this needle from `offset`. It returns the range that
    /// is equal, if that is the whole needle or a fragment that gives part of the secret away.
    fn match_at(&self, haystack: &[u8], start: usize, offset: usize) -> Option<Range<usize>> {
        let continues_a_match =
            start > 0 && offset > 0 && haystack[start - 1] == self.bytes[offset - 1];
        if continues_a_match {
            return None;
        }
        let length = haystack[start..]
            .iter()
            .zip(&self.bytes[offset..])
            .take_while(|(a, b)| a == b)
            .count();
        let is_match =
            length == self.bytes.len() || self.is_secret_fragment(offset..offset + length);
        is_match.then_some(start..start + length)
    }

    fn is_secret_fragment(&self, range: Range<usize>) -> bool {
        if !self.is_random || range.len() < MIN_FRAGMENT_BYTES {
            return false;
        }
        let random_count = self.random_bytes[range.clone()]
            .iter()
            .filter(|is_random| **is_random)
            .count();
        random_count >= MIN_FRAGMENT_BYTES
            || is_random(&String::from_utf8_lossy(&self.bytes[range]))
    }

    /// Keeps a password such as `sunflower` from matching in `sunflowers` or in `sun flower`.
    fn fits_context(&self, text: &str, range: Range<usize>) -> bool {
        if self.is_random {
            return true;
        }
        let matched = &text[range.clone()];
        let is_spaced_out =
            !self.has_spaces && matched.contains([' ', '\t']) && !matched.contains('\n');
        let is_one_word = self.bytes.len() < 12 && self.bytes.iter().all(u8::is_ascii_lowercase);
        let is_lower = |c: char| c.is_ascii_lowercase();
        // The letter of an escape such as `\n`, or of the flag `-p`, is not part of the word.
        let follows_letter = text[..range.start]
            .strip_suffix(is_lower)
            .is_some_and(|rest| !rest.ends_with(['\\', '-']));
        let is_inside_word = follows_letter || text[range.end..].starts_with(is_lower);
        !(is_spaced_out || (is_one_word && is_inside_word))
    }
}

/// Hashes `ngram` to [`FILTER_BITS`] bits. The history file stores this hash, so it must not
/// change.
pub fn ngram_hash(ngram: Ngram) -> usize {
    let mut word = [0; 8];
    word[..MIN_VALUE_BYTES].copy_from_slice(&ngram);
    let mixed = u64::from_le_bytes(word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    usize::try_from(mixed >> (64 - FILTER_BITS)).unwrap_or_default()
}

fn without_white_space(text: &str) -> Vec<u8> {
    // Every byte is written, and white space is then overwritten by the next one. This avoids a
    // branch that the processor could not predict.
    let mut kept = vec![0; text.len()];
    let mut length = 0;
    for byte in text.bytes() {
        kept[length] = byte;
        length += usize::from(!byte.is_ascii_whitespace());
    }
    kept.truncate(length);
    kept
}
