//! Tells which of the files that were lost a new file may be, whatever small edits were made to it.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::hash::BuildHasher;
use std::path::Path;

use foldhash::fast::{FixedState, RandomState};

use super::Entry;

/// A larger file is known again only if it has no edit.
pub const MAX_COMPARED_BYTES: u64 = 1 << 20;
/// With more lost files of one extension, an edited one is known again only by its name.
const MAX_OF_AN_EXTENSION: usize = 200;
/// With fewer words than this, two texts are often alike by chance.
const DISTINCTIVE_WORDS: usize = 8;

/// A file of the baseline that is gone, or has been cut down.
pub struct Lost<'a> {
    pub entry: &'a Entry,
    pub is_removed: bool,
    pub shingles: OnceCell<Shingles>,
}

impl Lost<'_> {
    /// What a tool derives from a file, such as a source map or byte code, has neither its stem nor its extension.
    pub fn is_named_like(&self, path: &Path) -> bool {
        let old = self.entry.disk_path();
        old.file_stem() == path.file_stem() || old.extension() == path.extension()
    }
}

/// Finds lost files by what is known of a file before it is read.
#[derive(Default)]
pub struct LostFiles<'a> {
    sizes: HashMap<u64, Vec<&'a Lost<'a>>>,
    stems: HashMap<Option<&'a OsStr>, Vec<&'a Lost<'a>>>,
    extensions: HashMap<Option<&'a OsStr>, Vec<&'a Lost<'a>>>,
}

impl<'a> LostFiles<'a> {
    pub fn new(all: &'a [Lost<'a>]) -> Self {
        let mut index = Self::default();
        for lost in all {
            let path = lost.entry.disk_path();
            index.sizes.entry(lost.entry.size).or_default().push(lost);
            index.stems.entry(path.file_stem()).or_default().push(lost);
            index
                .extensions
                .entry(path.extension())
                .or_default()
                .push(lost);
        }
        index
            .extensions
            .retain(|_, files| files.len() <= MAX_OF_AN_EXTENSION);
        index
    }

    /// Those that a file of this path and size may be, the likeliest first.
    pub fn like(&self, path: &Path, size: u64) -> Vec<&'a Lost<'a>> {
        let stems: &HashMap<Option<&OsStr>, _> = &self.stems;
        let extensions: &HashMap<Option<&OsStr>, _> = &self.extensions;
        let named = [
            stems.get(&path.file_stem()),
            extensions.get(&path.extension()),
        ]
        .into_iter()
        .flatten()
        .flatten();
        let is_near = |lost: &&&Lost<'_>| {
            size <= MAX_COMPARED_BYTES
                && (lost.entry.size / 4..=lost.entry.size * 4 + 1024).contains(&size)
        };
        named
            .filter(is_near)
            .chain(self.sizes.get(&size).into_iter().flatten())
            .copied()
            .collect()
    }
}

/// The hashes of a text's words, and of its pairs of neighbouring words.
pub struct Shingles {
    words: HashSet<u64, RandomState>,
    pairs: HashSet<u64, RandomState>,
}

impl Shingles {
    pub fn of(text: &[u8]) -> Self {
        let hasher = FixedState::default();
        let words =
            text.split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric() && *byte != b'_');
        let words: Vec<u64> = words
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

    /// Whether `other` has at least half of this text. A short one has too few pairs to outlast an edit.
    pub fn is_mostly_in(&self, other: &Self) -> bool {
        let (own, others) = if self.is_distinctive() {
            (&self.pairs, &other.pairs)
        } else {
            (&self.words, &other.words)
        };
        !own.is_empty() && 2 * own.intersection(others).count() >= own.len()
    }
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
