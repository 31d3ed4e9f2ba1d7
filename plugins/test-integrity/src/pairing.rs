//! Follows each test from the baseline to where it is now.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use crate::suite::{Unit, hash};

/// How many new tests a vanished one is compared with, which keeps the search linear.
const CANDIDATES: usize = 50;

pub struct Pairing<'a> {
    pub pairs: Vec<(&'a Unit<'a>, &'a Unit<'a>)>,
    pub gone: Vec<&'a Unit<'a>>,
    pub new: Vec<&'a Unit<'a>>,
}

pub fn pair<'a>(before: &'a [Unit<'a>], now: &'a [Unit<'a>]) -> Pairing<'a> {
    let mut pairing = Pairing {
        pairs: Vec::new(),
        gone: before.iter().collect(),
        new: now.iter().collect(),
    };
    pairing.by(|unit| {
        Some(hash((
            unit.is_test,
            unit.path,
            &unit.scope,
            unit.name,
            &unit.body,
        )))
    });
    pairing.by(|unit| Some(hash((unit.is_test, unit.name, &unit.body))));
    pairing.by(|unit| unit.is_doctest().then(|| hash(&unit.body)));
    pairing.by(|unit| Some(hash((unit.is_test, unit.path, &unit.scope, unit.name))));
    pairing.by(|unit| unit.is_test.then(|| hash(&unit.body)));
    pairing.by(|unit| unit.is_test.then(|| hash((unit.path, unit.name))));
    pairing.by(|unit| (unit.is_test && !unit.is_doctest()).then(|| hash(unit.name)));
    pairing.by_likeness();
    pairing
}

impl Pairing<'_> {
    fn by(&mut self, key: impl Fn(&Unit) -> Option<u64>) {
        let mut waiting: BTreeMap<u64, VecDeque<usize>> = BTreeMap::new();
        for (index, unit) in self.new.iter().enumerate() {
            if let Some(key) = key(unit) {
                waiting.entry(key).or_default().push_back(index);
            }
        }
        self.take(|unit| waiting.get_mut(&key(unit)?)?.pop_front());
    }

    /// A test that was renamed and edited at once still holds every token that it had.
    fn by_likeness(&mut self) {
        let tokens = |unit: &Unit| unit.body.iter().copied().collect::<BTreeSet<_>>();
        let tests = self
            .new
            .iter()
            .enumerate()
            .filter(|(_, unit)| unit.is_test && unit.cases.is_none());
        let mut candidates: Vec<_> = tests
            .take(CANDIDATES)
            .map(|(index, unit)| (index, tokens(unit)))
            .collect();
        self.take(|unit| {
            let own = (unit.is_test && unit.live().next().is_some()).then(|| tokens(unit))?;
            let found = candidates
                .iter()
                .position(|(_, other)| own.is_subset(other) && other.len() <= 2 * own.len())?;
            Some(candidates.remove(found).0)
        });
    }

    fn take(&mut self, mut partner: impl FnMut(&Unit) -> Option<usize>) {
        let mut new: Vec<_> = self.new.drain(..).map(Some).collect();
        self.gone.retain(|&old| {
            let found = partner(old).and_then(|index| new[index].take());
            self.pairs.extend(found.map(|found| (old, found)));
            found.is_none()
        });
        self.new = new.into_iter().flatten().collect();
    }
}
