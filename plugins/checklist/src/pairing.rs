//! Finds each of the baseline's items among the current ones, one to one.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashMap},
    hash::Hash,
};

use goalpost_sdk::Fact;

use crate::items::Item;

/// How many current items are compared with one missing item in search of its words. The cap keeps
/// the work linear.
const MAX_CANDIDATES: usize = 256;
/// The first character of the CJK scripts. They have no spaces between words, so each character
/// counts as a word.
const FIRST_CJK: char = '\u{2e80}';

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

    fn is_subsequence_of(&self, other: &Self) -> bool {
        let mut rest = other.words.iter();
        self.words
            .iter()
            .all(|word| rest.any(|candidate| candidate == word))
    }
}

/// Splits `text` into lower-case words, so that case, punctuation and line breaks do not affect
/// matching.
fn words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    for letter in text.to_lowercase().chars() {
        match letter {
            FIRST_CJK.. => spaced.extend([' ', letter, ' ']),
            _ if letter.is_alphanumeric() => spaced.push(letter),
            _ => spaced.push(' '),
        }
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

/// Returns the entries of `before` that have no match in `now`.
pub fn missing<'a>(before: &'a [Entry<'a>], now: &'a [Entry<'a>]) -> Vec<&'a Entry<'a>> {
    let mut missing: Vec<_> = before.iter().collect();
    let mut unpaired: Vec<_> = now.iter().collect();
    // Longer items are paired first, because a shorter item's words may also occur in their match.
    // Among equal items the done one is paired first, so that it cannot hide the deletion of an
    // open one.
    missing.sort_by_key(|entry| (Reverse(entry.words.len()), !entry.item.is_done()));
    pair_equal(&mut missing, &mut unpaired, |entry| {
        (entry.path, &entry.words)
    });
    pair_equal(&mut missing, &mut unpaired, |entry| &entry.words);
    pair_annotated(&mut missing, &unpaired);
    missing.sort_by_key(|entry| (entry.path, entry.item.line));
    missing
}

/// Pairs entries whose keys are equal, and removes each pair from both lists.
fn pair_equal<'a, K: Hash + Eq>(
    missing: &mut Vec<&'a Entry<'a>>,
    unpaired: &mut Vec<&'a Entry<'a>>,
    key: impl Fn(&'a Entry<'a>) -> K,
) {
    let mut by_key: HashMap<K, Vec<usize>> = HashMap::new();
    for (index, entry) in unpaired.iter().enumerate() {
        by_key.entry(key(entry)).or_default().push(index);
    }
    let mut slots: Vec<_> = unpaired.drain(..).map(Some).collect();
    missing.retain(|entry| {
        let Some(index) = by_key.get_mut(&key(entry)).and_then(Vec::pop) else {
            return true;
        };
        slots[index] = None;
        false
    });
    unpaired.extend(slots.into_iter().flatten());
}

/// Pairs each missing item with a current one that has all its words in order, as it does after
/// someone adds a note to it.
fn pair_annotated(missing: &mut Vec<&Entry>, unpaired: &[&Entry]) {
    let mut entries_by_word: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, entry) in unpaired.iter().enumerate().rev() {
        for word in &entry.words {
            entries_by_word.entry(word).or_default().push(index);
        }
    }
    let key = |at: usize| (&unpaired[at].words, at);
    let mut free: BTreeSet<_> = (0..unpaired.len()).map(key).collect();
    let mut is_taken = vec![false; unpaired.len()];
    missing.retain(|entry| {
        let rarest = entry
            .words
            .iter()
            .min_by_key(|word| entries_by_word.get(word.as_str()).map_or(0, Vec::len));
        let Some(candidates) = rarest.and_then(|word| entries_by_word.get_mut(word.as_str()))
        else {
            return true;
        };
        while candidates.last().is_some_and(|at| is_taken[*at]) {
            candidates.pop();
        }
        // An item that starts with the same words is preferred. A note most often follows the item,
        // and may itself contain the words of another item.
        let same_start = free
            .range((&entry.words, 0)..)
            .next()
            .filter(|(words, _)| words.starts_with(&entry.words));
        let mut others = candidates.iter().rev().take(MAX_CANDIDATES).copied();
        let same_words =
            || others.find(|&at| !is_taken[at] && entry.is_subsequence_of(unpaired[at]));
        let Some(at) = same_start.map(|(_, at)| *at).or_else(same_words) else {
            return true;
        };
        free.remove(&key(at));
        is_taken[at] = true;
        false
    });
}
