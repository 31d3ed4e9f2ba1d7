//! Finds each of the baseline's items among the current ones, one to one.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashMap},
    hash::Hash,
};

use goalpost_sdk::Fact;

use crate::items::Item;

/// How many items are tried as one with a note before it or inside it. It keeps the work linear.
const MOST_CANDIDATES: usize = 256;
/// Scripts from here on have no spaces between words, so a line may break anywhere in them.
const FIRST_UNSPACED: char = '\u{2e80}';

pub struct Entry<'a> {
    pub path: &'a str,
    pub item: &'a Item,
    words: Vec<String>,
}

impl<'a> Entry<'a> {
    pub fn all(files: &'a [Fact<Vec<Item>>]) -> Vec<Self> {
        let entries = |file: &'a Fact<Vec<Item>>| {
            file.value.iter().map(|item| Self {
                path: &file.path,
                item,
                words: words(&item.text),
            })
        };
        files.iter().flat_map(entries).collect()
    }

    fn is_within(&self, other: &Self) -> bool {
        let mut rest = other.words.iter();
        self.words
            .iter()
            .all(|word| rest.any(|candidate| candidate == word))
    }
}

/// What stays of a text whatever its case, punctuation and line breaks.
fn words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    for letter in text.to_lowercase().chars() {
        match letter {
            FIRST_UNSPACED.. => spaced.extend([' ', letter, ' ']),
            _ if letter.is_alphanumeric() => spaced.push(letter),
            _ => spaced.push(' '),
        }
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

/// The entries of `before` that `now` lacks.
pub fn missing<'a>(before: &'a [Entry<'a>], now: &'a [Entry<'a>]) -> Vec<&'a Entry<'a>> {
    let (mut missing, mut spare): (Vec<_>, Vec<_>) =
        (before.iter().collect(), now.iter().collect());
    // Longer items choose first, since a shorter one may be within them. Of two alike the done one
    // does, so that it cannot stand in for an open one that was deleted.
    missing.sort_by_key(|entry| (Reverse(entry.words.len()), !entry.item.is_done()));
    pair_equal(&mut missing, &mut spare, |entry| (entry.path, &entry.words));
    pair_equal(&mut missing, &mut spare, |entry| &entry.words);
    pair_annotated(&mut missing, &spare);
    missing.sort_by_key(|entry| (entry.path, entry.item.line));
    missing
}

fn pair_equal<'a, K: Hash + Eq>(
    missing: &mut Vec<&'a Entry<'a>>,
    spare: &mut Vec<&'a Entry<'a>>,
    key: impl Fn(&'a Entry<'a>) -> K,
) {
    let mut alike: HashMap<K, Vec<usize>> = HashMap::new();
    for (index, entry) in spare.iter().enumerate() {
        alike.entry(key(entry)).or_default().push(index);
    }
    let mut slots: Vec<_> = spare.drain(..).map(Some).collect();
    missing.retain(|entry| {
        alike
            .get_mut(&key(entry))
            .and_then(Vec::pop)
            .and_then(|at| slots[at].take())
            .is_none()
    });
    spare.extend(slots.into_iter().flatten());
}

/// Pairs an item with one that has all its words, in order, and a note.
fn pair_annotated(missing: &mut Vec<&Entry>, spare: &[&Entry]) {
    let mut holders: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, entry) in spare.iter().enumerate().rev() {
        for word in &entry.words {
            holders.entry(word).or_default().push(index);
        }
    }
    let key = |at: usize| (&spare[at].words, at);
    let mut free: BTreeSet<_> = (0..spare.len()).map(key).collect();
    let mut is_taken = vec![false; spare.len()];
    missing.retain(|entry| {
        let rarest = entry
            .words
            .iter()
            .min_by_key(|word| holders.get(word.as_str()).map_or(0, Vec::len));
        let Some(candidates) = rarest.and_then(|word| holders.get_mut(word.as_str())) else {
            return true;
        };
        while candidates.pop_if(|at| is_taken[*at]).is_some() {}
        // A note most often follows the item, and its words may be those of another item.
        let continued = free
            .range((&entry.words, 0)..)
            .next()
            .filter(|(words, _)| words.starts_with(&entry.words));
        let mut others = candidates.iter().rev().take(MOST_CANDIDATES).copied();
        let within = || others.find(|&at| !is_taken[at] && entry.is_within(spare[at]));
        let Some(at) = continued.map(|(_, at)| *at).or_else(within) else {
            return true;
        };
        free.remove(&key(at));
        is_taken[at] = true;
        false
    });
}
