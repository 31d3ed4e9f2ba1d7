//! Recognises a lost file in a new place, even after small edits.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::hash::BuildHasher;
use std::path::Path;

use foldhash::fast::{FixedState, RandomState};

use crate::workspace::Entry;

/// A larger file is recognised only if it has not been edited.
pub const MAX_COMPARED_BYTES: u64 = 1 << 20;
/// If more files with one extension are lost, an edited one is recognised only under its old stem.
const MAX_FILES_PER_EXTENSION: usize = 200;
/// Two texts with fewer distinct words than this are often alike by chance.
const DISTINCTIVE_WORDS: usize = 8;

/// This file of the baseline is gone, or has become much smaller.
pub struct LostFile<'a> {
    pub entry: &'a Entry,
    pub is_removed: bool,
    /// These are computed from its old content on first use.
    pub shingles: OnceCell<Shingles>,
}

impl LostFile<'_> {
    /// Returns whether `path` has this file's stem or its extension. What a tool derives from a
    /// file, such as a source map or byte code, has neither.
    pub fn is_named_like(&self, path: &Path) -> bool {
        let old = self.entry.disk_path();
        old.file_stem() == path.file_stem() || old.extension() == path.extension()
    }
}

type ByName<'name, 'a> = HashMap<Option<&'name OsStr>, Vec<&'a LostFile<'a>>>;

/// Looks lost files up by name and size, so that most candidates never have to be read.
#[derive(Default)]
pub struct LostFileIndex<'a> {
    sizes: HashMap<u64, Vec<&'a LostFile<'a>>>,
    stems: ByName<'a, 'a>,
    extensions: ByName<'a, 'a>,
}

impl<'a> LostFileIndex<'a> {
    pub fn new(all: &'a [LostFile<'a>]) -> Self {
        let mut index = Self::default();
        for lost in all {
            let stem = lost.entry.disk_path().file_stem();
            let extension = lost.entry.disk_path().extension();
            index.sizes.entry(lost.entry.size).or_default().push(lost);
            index.stems.entry(stem).or_default().push(lost);
            index.extensions.entry(extension).or_default().push(lost);
        }
        index
            .extensions
            .retain(|_, files| files.len() <= MAX_FILES_PER_EXTENSION);
        index
    }

    /// Returns the lost files that a file of this path and size may be, with the likeliest first.
    pub fn likely_sources(&self, path: &Path, size: u64) -> Vec<&'a LostFile<'a>> {
        let mut likely = Vec::new();
        if size <= MAX_COMPARED_BYTES {
            likely.extend(look_up(&self.stems, path.file_stem()));
            likely.extend(look_up(&self.extensions, path.extension()));
            likely.retain(|lost: &&LostFile<'_>| is_near(lost.entry.size, size));
        }
        likely.extend(self.sizes.get(&size).into_iter().flatten());
        likely
    }
}

fn look_up<'name, 'a>(
    files: &'name ByName<'name, 'a>,
    name: Option<&'name OsStr>,
) -> &'name [&'a LostFile<'a>] {
    files.get(&name).map_or(&[], Vec::as_slice)
}

/// Returns whether small edits could have taken a file from `old_size` to `new_size`.
fn is_near(old_size: u64, new_size: u64) -> bool {
    (old_size / 4..=old_size * 4 + 1024).contains(&new_size)
}

/// Holds the hashes of a text's words, and of its pairs of neighbouring words.
pub struct Shingles {
    words: HashSet<u64, RandomState>,
    pairs: HashSet<u64, RandomState>,
}

impl Shingles {
    pub fn of(text: &[u8]) -> Self {
        let hasher = FixedState::default();
        let words: Vec<u64> = text
            .split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric() && *byte != b'_')
            .filter(|word| !word.is_empty())
            .map(|word| hasher.hash_one(word))
            .collect();
        let pairs = words.windows(2).map(|pair| hasher.hash_one(pair)).collect();
        Self {
            words: words.into_iter().collect(),
            pairs,
        }
    }

    pub fn is_distinctive(&self) -> bool {
        self.words.len() >= DISTINCTIVE_WORDS
    }

    /// Returns whether `other` has at least half of this text's pairs. A short text is compared by
    /// its words, because one edit would change most of its pairs.
    pub fn is_mostly_in(&self, other: &Self) -> bool {
        if self.is_distinctive() {
            is_half_in(&self.pairs, &other.pairs)
        } else {
            is_half_in(&self.words, &other.words)
        }
    }
}

fn is_half_in(part: &HashSet<u64, RandomState>, whole: &HashSet<u64, RandomState>) -> bool {
    !part.is_empty() && 2 * part.intersection(whole).count() >= part.len()
}

#[test]
fn an_edited_copy_is_alike_and_other_code_in_the_same_language_is_not() {
    let text = "def total(cart):\n    # TODO: apply the discount\n    return sum(item.price for item in cart)\n";
    let original = Shingles::of(text.as_bytes());
    let edited = format!(
        "import os\n{}",
        text.replace("price", "cost").replace("    ", "\t")
    );
    assert!(original.is_mostly_in(&Shingles::of(edited.as_bytes())));
    let other =
        "def names(cart):\n    # TODO: sort\n    return [the.name for the in cart if the.price]\n";
    assert!(!original.is_mostly_in(&Shingles::of(other.as_bytes())));
}
