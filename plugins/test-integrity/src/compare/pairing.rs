//! Pairs each test and helper of the baseline with its present version, even if it was moved or
//! renamed.

use std::collections::BTreeSet;

use crate::suite::{Function, hash};

/// How many added tests a removed one is compared with. The limit keeps the search linear.
const MAX_CANDIDATES: usize = 50;

pub struct Pairing<'a> {
    /// Each pair has the old version first.
    pub pairs: Vec<(&'a Function<'a>, &'a Function<'a>)>,
    pub removed: Vec<&'a Function<'a>>,
    pub added: Vec<&'a Function<'a>>,
}

impl<'a> Pairing<'a> {
    /// Pairs in several passes, from the strongest evidence to the weakest. Each pass sees only
    /// what is still unpaired.
    pub fn new(before: &'a [Function<'a>], now: &'a [Function<'a>]) -> Self {
        let mut pairing = Self {
            pairs: Vec::new(),
            removed: before.iter().collect(),
            added: now.iter().collect(),
        };
        // The function is unchanged.
        pairing.pair_by_key(|f| Some(hash((f.is_test, f.path, &f.scope, f.name, f.text()))));
        // It was only formatted.
        pairing.pair_by_key(|f| Some(hash((f.is_test, f.path, &f.scope, f.name, f.body_hash()))));
        // It was moved.
        pairing.pair_by_key(|f| Some(hash((f.is_test, f.name, f.body_hash()))));
        // A doctest has no name of its own, so its code identifies it.
        pairing.pair_by_key(|f| f.is_doctest().then(|| f.body_hash()));
        // It was edited in place. One item may have several doctests, of which only some assert.
        pairing.pair_by_key(|f| {
            Some(hash((
                f.is_test,
                f.path,
                &f.scope,
                f.name,
                f.asserts_anything(),
            )))
        });
        pairing.pair_by_key(|f| Some(hash((f.is_test, f.path, &f.scope, f.name))));
        // It was renamed.
        pairing.pair_by_key(|f| f.is_test.then(|| f.body_hash()));
        // It was edited, and moved within its file.
        pairing.pair_by_key(|f| f.is_test.then(|| hash((f.path, f.name))));
        // It was edited, and moved to another file.
        pairing.pair_by_key(|f| (f.is_test && !f.is_doctest()).then(|| hash(f.name)));
        pairing.pair_by_similarity();
        pairing
    }

    fn pair_by_key(&mut self, key: impl Fn(&Function) -> Option<u64>) {
        let keyed = self.added.iter().enumerate();
        let mut candidates: BTreeSet<(u64, usize)> = keyed
            .filter_map(|(index, new)| Some((key(new)?, index)))
            .collect();
        self.pair_with(|old| {
            let key = key(old)?;
            let first = *candidates.range((key, 0)..=(key, usize::MAX)).next()?;
            candidates.remove(&first);
            Some(first.1)
        });
    }

    /// Pairs a test that was both renamed and extended. The new version must have every token of
    /// the old one, and at most twice as many.
    fn pair_by_similarity(&mut self) {
        let tokens = |test: &Function| -> BTreeSet<u64> { test.body().iter().copied().collect() };
        let mut candidates: Vec<_> = self
            .added
            .iter()
            .enumerate()
            .filter(|(_, new)| new.is_test && new.cases().is_none())
            .take(MAX_CANDIDATES)
            .map(|(index, new)| (index, tokens(new)))
            .collect();
        self.pair_with(|old| {
            if !old.is_test || !old.asserts_anything() {
                return None;
            }
            let old_tokens = tokens(old);
            let position = candidates.iter().position(|(_, new_tokens)| {
                old_tokens.is_subset(new_tokens) && new_tokens.len() <= 2 * old_tokens.len()
            })?;
            let (index, _) = candidates.remove(position);
            Some(index)
        });
    }

    /// Pairs each removed function with the added one whose index `find_partner` returns.
    fn pair_with(&mut self, mut find_partner: impl FnMut(&Function) -> Option<usize>) {
        let mut added: Vec<_> = self.added.drain(..).map(Some).collect();
        for old in std::mem::take(&mut self.removed) {
            let partner = find_partner(old).and_then(|index| added[index].take());
            match partner {
                Some(new) => self.pairs.push((old, new)),
                None => self.removed.push(old),
            }
        }
        self.added = added.into_iter().flatten().collect();
    }
}
