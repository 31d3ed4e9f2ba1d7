//! Finds each of the baseline's tests among the current ones, wherever it has moved.

use std::{collections::HashMap, hash::Hash};

use crate::results::{Outcome, Test};

type Key = fn(&Test) -> (&str, &str);

/// From the surest sign that two entries are one test to the weakest.
const KEYS: [Key; 3] = [
    |test| (&test.suite, &test.name),
    |test| ("", &test.name),
    |test| ("", test.leaf()),
];

pub struct Pairing<'a> {
    /// Each test at the baseline and now.
    pub kept: Vec<(&'a Test, &'a Test)>,
    pub vanished: Vec<&'a Test>,
    pub appeared: Vec<&'a Test>,
}

impl<'a> Pairing<'a> {
    pub fn new(baseline: Vec<&'a Test>, now: Vec<&'a Test>) -> Self {
        let mut pairing = Self {
            kept: Vec::new(),
            vanished: baseline,
            appeared: now,
        };
        for key in KEYS {
            // Namesakes come in any order, so those that ended alike are paired first.
            pairing.pair_by(|test| (key(test), test.outcome));
            pairing.pair_by(key);
        }
        pairing.pair_by(|test| (steady(test.leaf()), test.outcome));
        pairing.pair_by(|test| steady(test.leaf()));
        pairing.pair_unnamed();
        pairing
    }

    fn pair_by<K: Hash + Eq>(&mut self, key: impl Fn(&'a Test) -> K) {
        if self.vanished.is_empty() {
            return;
        }
        // Each key leads to a chain of indexes through `next`, which spares a list for every test.
        let mut first = HashMap::with_capacity(self.appeared.len());
        let mut next = vec![None; self.appeared.len()];
        for (index, test) in self.appeared.iter().enumerate().rev() {
            next[index] = first.insert(key(test), Some(index)).flatten();
        }
        let mut unpaired: Vec<_> = self.appeared.drain(..).map(Some).collect();
        self.vanished.retain(|&before| {
            let Some(head) = first.get_mut(&key(before)) else {
                return true;
            };
            let Some(index) = *head else { return true };
            *head = next[index];
            self.kept
                .extend(unpaired[index].take().map(|now| (before, now)));
            false
        });
        self.appeared.extend(unpaired.into_iter().flatten());
    }

    /// A quiet runner names a test only while it fails, so an unnamed test can be any other.
    fn pair_unnamed(&mut self) {
        let (mut before, mut now) = (
            take_unnamed(&mut self.vanished),
            take_unnamed(&mut self.appeared),
        );
        pair_blindly(&mut self.vanished, &mut now, &mut self.kept);
        pair_blindly(&mut before, &mut now, &mut self.kept);
        pair_blindly(&mut before, &mut self.appeared, &mut self.kept);
        self.vanished.append(&mut before);
        self.appeared.append(&mut now);
    }
}

/// A name less what differs from run to run: the folders of absolute paths, and memory addresses.
fn steady(name: &str) -> String {
    const ROOTS: [&str; 5] = ["/tmp/", "/var/", "/private/", "/home/", "/Users/"];
    let is_address =
        |digits: &str| digits.len() >= 8 && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
    let mut steady = String::new();
    for piece in name.split_inclusive(|mark| " []()<>,=\"'".contains(mark)) {
        let word = piece.trim_end_matches(|mark| " []()<>,=\"'".contains(mark));
        let file = word.rsplit(['/', '\\']).next().unwrap_or(word);
        let is_absolute =
            word.starts_with(['/', '\\']) || matches!(word.get(1..3), Some(":\\" | ":/"));
        // A route such as `/api/users` is part of what a test is.
        let is_path =
            is_absolute && (file.contains('.') || ROOTS.iter().any(|root| word.starts_with(root)));
        let dropped = match word.strip_prefix("0x") {
            Some(digits) if is_address(digits) => word.len(),
            _ if is_path => word.len() - file.len(),
            _ => 0,
        };
        steady.push_str(&piece[dropped..]);
    }
    steady
}

fn take_unnamed<'a>(tests: &mut Vec<&'a Test>) -> Vec<&'a Test> {
    tests.extract_if(.., |test| test.is_unnamed()).collect()
}

/// Skipped tests pair first. In doubt, the test that is newly skipped is one that was failing.
fn pair_blindly<'a>(
    before: &mut Vec<&'a Test>,
    now: &mut Vec<&'a Test>,
    kept: &mut Vec<(&'a Test, &'a Test)>,
) {
    let count = before.len().min(now.len());
    if count == 0 {
        return;
    }
    for tests in [&mut *before, &mut *now] {
        tests.sort_by_key(|test| {
            (
                test.outcome != Outcome::Skipped,
                test.outcome != Outcome::Failed,
            )
        });
    }
    kept.extend(before.drain(..count).zip(now.drain(..count)));
}
