//! Tells whether one text holds most of another, whatever small edits were made to it.

use std::collections::HashSet;
use std::hash::BuildHasher;

use foldhash::fast::{FixedState, RandomState};

/// With fewer words than this, two texts are often alike by chance.
const DISTINCTIVE_WORDS: usize = 8;

/// The hashes of a text's words, and of its pairs of neighbouring words.
pub struct Shingles {
    words: HashSet<u64, RandomState>,
    pairs: HashSet<u64, RandomState>,
}

impl Shingles {
    pub fn of(text: &[u8]) -> Self {
        let hasher = FixedState::default();
        let words = text.split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric() && *byte != b'_');
        let words: Vec<u64> = words.filter(|word| !word.is_empty()).map(|word| hasher.hash_one(word)).collect();
        let pairs = words.windows(2).map(|pair| hasher.hash_one(pair)).collect();
        Self { words: words.into_iter().collect(), pairs }
    }

    pub fn is_distinctive(&self) -> bool {
        self.words.len() >= DISTINCTIVE_WORDS
    }

    /// Whether `other` has at least half of this text. A short one has too few pairs to outlast an edit.
    pub fn is_mostly_in(&self, other: &Self) -> bool {
        let (own, others) =
            if self.is_distinctive() { (&self.pairs, &other.pairs) } else { (&self.words, &other.words) };
        !own.is_empty() && 2 * own.intersection(others).count() >= own.len()
    }
}

#[test]
fn an_edited_copy_is_alike_and_other_code_in_the_same_language_is_not() {
    let text = "def total(cart):\n    # TODO: apply the discount\n    return sum(item.price for item in cart)\n";
    let original = Shingles::of(text.as_bytes());
    let edited = format!("import os\n{}", text.replace("price", "cost").replace("    ", "\t"));
    assert!(original.is_mostly_in(&Shingles::of(edited.as_bytes())));
    let other = "def names(cart):\n    # TODO: sort\n    return [the.name for the in cart if the.price]\n";
    assert!(!original.is_mostly_in(&Shingles::of(other.as_bytes())));
}
