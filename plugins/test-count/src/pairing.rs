//! Finds each of the baseline's tests among the current ones, wherever it has moved.

use std::{collections::HashMap, hash::Hash, mem};

use crate::results::{Outcome, Test};

type Key = fn(&Test) -> (&str, &str);

/// The keys that tests are paired by, from the strongest evidence that two entries are the same
/// test to the weakest.
const KEYS: [Key; 3] = [
    |test| (&test.suite, &test.name),
    |test| ("", &test.name),
    |test| ("", test.leaf()),
];

/// In a shorter title, one word is too much of it to be a mere parameter.
const MIN_TITLE_WORDS: usize = 3;
const MAX_TITLE_WORDS: usize = 12;

pub struct Pairing<'a> {
    /// Each test that is in both runs, as it was at the baseline and as it is now.
    pub kept: Vec<(&'a Test, &'a Test)>,
    pub vanished: Vec<&'a Test>,
    pub appeared: Vec<&'a Test>,
}

/// Maps each test of one run to the same test in another.
pub struct Successors<'a>(HashMap<usize, &'a Test>);

impl<'a> Successors<'a> {
    pub fn of(&self, test: &Test) -> Option<&'a Test> {
        self.0.get(&test.id).copied()
    }

    pub fn outcome_of(&self, test: &Test) -> Option<Outcome> {
        Some(self.of(test)?.outcome)
    }
}

impl<'a> Pairing<'a> {
    pub fn new(baseline: Vec<&'a Test>, now: Vec<&'a Test>) -> Self {
        let mut pairing = Self {
            kept: Vec::new(),
            vanished: baseline,
            appeared: now,
        };
        for key in KEYS {
            // Tests with the same name may come in any order, so those with the same outcome are
            // paired first.
            pairing.pair_by(|test| (key(test), test.outcome));
            pairing.pair_by(key);
        }
        pairing.pair_by(|test| (stable_name(test.leaf()), test.outcome));
        pairing.pair_by(|test| stable_name(test.leaf()));
        pairing.pair_unnamed();
        pairing
    }

    /// Also pairs tests that differ only in a parameter, or in one word of a title. Such a part can
    /// come from the code, or be random. Their outcomes may differ only if `may_be_mended`.
    pub fn with_families(mut self, may_be_mended: bool) -> Self {
        let outcome = |test: &Test| (!may_be_mended).then_some(test.outcome);
        let family = |test: &'a Test| (&test.suite, test.scope(), test.definition());
        self.pair_by(|test| (family(test), test.outcome));
        self.pair_by(|test| (family(test), outcome(test)));
        for position in 0..MAX_TITLE_WORDS {
            self.pair_by(|test| {
                let mut words: Vec<&str> = test.leaf().split(' ').collect();
                if words.len() >= MIN_TITLE_WORDS
                    && let Some(word) = words.get_mut(position)
                {
                    *word = "";
                }
                (&test.suite, test.scope(), words, outcome(test))
            });
        }
        self
    }

    pub fn successors(&self) -> Successors<'a> {
        Successors(
            self.kept
                .iter()
                .map(|&(before, now)| (before.id, now))
                .collect(),
        )
    }

    fn pair_by<K: Hash + Eq>(&mut self, key: impl Fn(&'a Test) -> K) {
        if self.vanished.is_empty() || self.appeared.is_empty() {
            return;
        }
        // The indexes that share a key form a linked list through `next`, which avoids allocating a
        // `Vec` for every test.
        let mut first = HashMap::with_capacity(self.appeared.len());
        let mut next = vec![None; self.appeared.len()];
        for (index, test) in self.appeared.iter().enumerate().rev() {
            next[index] = first.insert(key(test), Some(index)).flatten();
        }
        let mut unpaired: Vec<_> = self.appeared.drain(..).map(Some).collect();
        let mut take_partner = |before| {
            let head = first.get_mut(&key(before))?;
            let index = (*head)?;
            *head = next[index];
            unpaired[index].take()
        };
        for before in mem::take(&mut self.vanished) {
            match take_partner(before) {
                Some(now) => self.kept.push((before, now)),
                None => self.vanished.push(before),
            }
        }
        self.appeared.extend(unpaired.into_iter().flatten());
    }

    /// Pairs tests by number alone. A runner in quiet mode names a test only while it fails, so an
    /// unnamed test may be any test of the other run.
    fn pair_unnamed(&mut self) {
        let mut before = take_unnamed(&mut self.vanished);
        let mut now = take_unnamed(&mut self.appeared);
        pair_by_position(&mut self.vanished, &mut now, &mut self.kept);
        pair_by_position(&mut before, &mut now, &mut self.kept);
        pair_by_position(&mut before, &mut self.appeared, &mut self.kept);
        self.vanished.append(&mut before);
        self.appeared.append(&mut now);
    }
}

/// Removes from a name the parts that differ from run to run: the folders of absolute paths, and
/// memory addresses.
pub fn stable_name(name: &str) -> String {
    const ROOTS: [&str; 5] = ["/tmp/", "/var/", "/private/", "/home/", "/Users/"];
    let is_address =
        |digits: &str| digits.len() >= 8 && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
    let mut stable = String::new();
    for piece in name.split_inclusive(|mark| " []()<>,=\"'".contains(mark)) {
        let word = piece.trim_end_matches(|mark| " []()<>,=\"'".contains(mark));
        let file = word.rsplit(['/', '\\']).next().unwrap_or(word);
        let is_absolute =
            word.starts_with(['/', '\\']) || matches!(word.get(1..3), Some(":\\" | ":/"));
        // A URL path such as `/api/users` identifies the test, and so is kept.
        let is_path =
            is_absolute && (file.contains('.') || ROOTS.iter().any(|root| word.starts_with(root)));
        let dropped = match word.strip_prefix("0x") {
            Some(digits) if is_address(digits) => word.len(),
            _ if is_path => word.len() - file.len(),
            _ => 0,
        };
        stable.push_str(&piece[dropped..]);
    }
    stable
}

fn take_unnamed<'a>(tests: &mut Vec<&'a Test>) -> Vec<&'a Test> {
    tests.extract_if(.., |test| test.is_unnamed()).collect()
}

/// Pairs as many tests as both lists have, skipped ones first and then failed ones. If there is one
/// more skip than before, it is thus assumed to be a test that was failing.
fn pair_by_position<'a>(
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
