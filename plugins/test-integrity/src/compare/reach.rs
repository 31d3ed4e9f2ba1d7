//! Follows a test into its helpers, fixtures and set-up, to see whether the calls and values of an
//! old test are kept in another shape.

use std::collections::{BTreeMap, BTreeSet};

use super::pairing::Pairing;
use crate::{
    lazy_regex::{LazyRegex, regex},
    suite::{Function, Suite, hash},
};

// These limits keep the comparison linear.
const MAX_HELPERS: usize = 32;
const MAX_HOSTS: usize = 200;

/// What a test and the helpers that it uses contain, all together.
#[derive(Default)]
struct Reach {
    /// How often each token and each value occurs.
    counts: BTreeMap<u64, usize>,
    calls: BTreeSet<u64>,
    values: BTreeSet<u64>,
    /// The number of assertions that can fail.
    assertions: usize,
    /// How many of those are in helpers.
    helper_assertions: usize,
}

impl Reach {
    fn count(&self, part: u64) -> usize {
        self.counts.get(&part).copied().unwrap_or(0)
    }

    fn keeps(&self, old: &Self) -> bool {
        old.calls
            .iter()
            .chain(&old.values)
            .all(|&part| self.count(part) > 0)
    }
}

/// The helpers of a suite, indexed by how a test comes to use them.
struct Helpers<'a> {
    suite: &'a Suite<'a>,
    by_name: BTreeMap<u64, Vec<&'a Function<'a>>>,
    /// For each file, the helpers that the runner calls by itself.
    set_ups: BTreeMap<&'a str, Vec<&'a Function<'a>>>,
}

impl<'a> Helpers<'a> {
    fn new(suite: &'a Suite<'a>) -> Self {
        static SET_UP: LazyRegex =
            regex(r"(?i)\A((async)?(set_?up|tear_?down)\w*|(before|after)(Each|All)?)\z");
        let mut by_name: BTreeMap<_, Vec<_>> = BTreeMap::new();
        let mut set_ups: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for helper in suite.functions.iter().filter(|each| !each.is_test) {
            by_name.entry(hash(helper.name)).or_default().push(helper);
            if SET_UP.is_match(helper.name) || helper.contents().head.contains(&hash("autouse")) {
                set_ups.entry(helper.path).or_default().push(helper);
            }
        }
        Self {
            suite,
            by_name,
            set_ups,
        }
    }

    fn reach(&self, test: &'a Function<'a>) -> Reach {
        let set_ups = self.set_ups.get(test.path).into_iter().flatten();
        let mut functions = vec![test];
        functions.extend(
            set_ups
                .filter(|each| test.scope.starts_with(&each.scope))
                .take(MAX_HELPERS),
        );
        let mut seen: BTreeSet<_> = functions.iter().map(|each| hash(each.name)).collect();
        let mut reach = Reach::default();
        while let Some(function) = functions.pop() {
            let contents = function.contents();
            for &token in function.body().iter().chain(&contents.head) {
                if let Some(helpers) = self.by_name.get(&token)
                    && seen.len() < MAX_HELPERS
                    && seen.insert(token)
                {
                    let own = helpers
                        .iter()
                        .take(MAX_HELPERS)
                        .find(|each| each.path == test.path);
                    functions.push(own.unwrap_or(&helpers[0]));
                }
            }
            for &part in function.body().iter().chain(&contents.values) {
                *reach.counts.entry(part).or_default() += 1;
            }
            let calls = contents.calls.iter();
            reach
                .calls
                .extend(calls.filter(|call| !self.by_name.contains_key(call)));
            reach.values.extend(&contents.values);
            reach.assertions += function.effective_assertions().count();
        }
        reach.helper_assertions = reach.assertions - test.effective_assertions().count();
        reach
    }

    /// Adds the values at the top level of the file, if `test` has a loop that may go over them.
    fn reach_with_tables(&self, test: &'a Function<'a>) -> Reach {
        let mut reach = self.reach(test);
        if test.cases().is_some() {
            for &value in self
                .suite
                .shared_values
                .get(test.path)
                .into_iter()
                .flatten()
            {
                *reach.counts.entry(value).or_default() += 1;
            }
        }
        reach
    }
}

/// A test that is new or edited, and so may have taken in another.
struct Host<'a> {
    test: &'a Function<'a>,
    before: Reach,
    now: Reach,
}

pub struct Reaches<'a> {
    before: Helpers<'a>,
    now: Helpers<'a>,
    hosts: Vec<Host<'a>>,
}

impl<'a> Reaches<'a> {
    pub fn new(before: &'a Suite<'a>, now: &'a Suite<'a>, pairing: &Pairing<'a>) -> Self {
        let (before, now) = (Helpers::new(before), Helpers::new(now));
        let added = pairing.added.iter().map(|&new| (None, new));
        let edited = pairing.pairs.iter().filter(|(old, new)| {
            old.text() != new.text()
                && (old.body() != new.body() || old.contents().values != new.contents().values)
        });
        let hosts = added
            .chain(edited.map(|&(old, new)| (Some(old), new)))
            .filter(|(_, new)| new.is_active_test() && new.asserts_anything())
            .take(if pairing.removed.is_empty() && pairing.added.is_empty() {
                0
            } else {
                MAX_HOSTS
            })
            .map(|(old, test)| Host {
                test,
                before: old
                    .map(|old| before.reach_with_tables(old))
                    .unwrap_or_default(),
                now: now.reach_with_tables(test),
            })
            .collect();
        Self { before, now, hosts }
    }

    /// Finds the test into which `removed` was merged. That test has all its calls and values, and
    /// has gained some of them, so it did not merely happen to have them.
    pub fn find_host(&self, removed: &'a Function<'a>) -> Option<&'a Function<'a>> {
        let old = self.before.reach(removed);
        let telling = if old.values.is_empty() {
            &old.calls
        } else {
            &old.values
        };
        let host = self.hosts.iter().find(|host| {
            host.test.discovery >= removed.discovery
                && host.now.keeps(&old)
                && telling
                    .iter()
                    .any(|&part| host.now.count(part) > host.before.count(part))
        })?;
        Some(host.test)
    }

    /// Returns whether the assertions that a test lost are now in its helpers.
    pub fn has_moved_assertions(&self, old: &'a Function<'a>, new: &'a Function<'a>) -> bool {
        let (old, new) = (self.before.reach(old), self.now.reach_with_tables(new));
        new.helper_assertions > old.helper_assertions
            && new.assertions >= old.assertions
            && new.keeps(&old)
    }

    /// Returns whether the assertions that a test lost have become a new test in its file.
    pub fn was_split(&self, old: &'a Function<'a>, new: &'a Function<'a>) -> bool {
        let (before, now) = (self.before.reach(old), self.now.reach_with_tables(new));
        let mut added = self.hosts.iter().filter(|host| host.before.assertions == 0);
        added.any(|host| {
            let is_kept = |&part: &u64| now.count(part) + host.now.count(part) > 0;
            let is_in_host = |&part: &u64| host.now.count(part) > 0;
            // A table has fewer assertions than it replaces, so there the values must show the move.
            let has_taken_over = if host.test.cases().is_some() {
                before.calls.iter().any(is_in_host)
                    && before.values.iter().any(|&value| now.count(value) == 0)
            } else {
                before.calls.iter().all(is_in_host)
                    && now.assertions + host.now.assertions >= before.assertions
            };
            host.test.path == new.path
                && host.test.discovery >= old.discovery
                && has_taken_over
                && before.calls.iter().chain(&before.values).all(is_kept)
        })
    }

    /// Returns whether parametrised cases were folded into a loop that has only some of them.
    pub fn has_fewer_cases(&self, old: &'a Function<'a>, new: &'a Function<'a>) -> bool {
        if !old.contents().has_parameters || new.contents().has_parameters || new.cases().is_none()
        {
            return false;
        }
        let (old, new) = (self.before.reach(old), self.now.reach_with_tables(new));
        new.values.is_subset(&old.values) && new.calls.is_subset(&old.calls) && !new.keeps(&old)
    }
}
