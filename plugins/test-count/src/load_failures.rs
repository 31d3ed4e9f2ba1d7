//! Tracks the modules that did not load at the baseline.
//!
//! Their tests were never listed, so deleting such a module would not show as a removed test.
//! Instead, each module must have a test that runs now.

use std::collections::{BTreeMap, HashMap};

use goalpost_sdk::Finding;

use crate::results::{Outcome, Results, Test};

/// How many prefixes of a test's name are tried as the name of its module.
const MAX_DEPTH: usize = 24;

/// A module's folder and name.
type ModuleKey<'a> = (&'a str, &'a str);

pub struct LoadFailures<'a> {
    modules: Vec<&'a Test>,
    states: HashMap<ModuleKey<'a>, State>,
}

/// What has become of a module. If its tests differ, the greatest state applies.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum State {
    Missing,
    RunsNoTest,
    Fixed,
}

/// Findings about the modules that are not fixed.
#[derive(Default)]
pub struct Unfixed {
    /// These modules are gone, but a new test may have come from each.
    pub moved: Vec<Finding>,
    pub lost: Vec<Finding>,
}

impl<'a> LoadFailures<'a> {
    pub fn new(baseline: &'a Results, now: &'a Results) -> Self {
        let mut failures = Self {
            modules: Vec::new(),
            states: HashMap::new(),
        };
        // A module that still does not load is an error, or an old failure, and has not gone.
        for module in baseline
            .load_failures
            .iter()
            .filter(|module| !now.failed_to_load(module))
        {
            let earlier = failures.states.insert(key(module), State::Missing);
            if earlier.is_none() {
                failures.modules.push(module);
            }
        }
        if failures.modules.is_empty() {
            return failures;
        }
        for test in &now.tests {
            let state = if test.outcome == Outcome::Skipped {
                State::RunsNoTest
            } else {
                State::Fixed
            };
            for module in possible_modules(test) {
                failures.raise(module, state);
            }
        }
        for file in &now.files_without_tests {
            // Node also runs the helpers in a test folder, and those are not expected to have
            // tests.
            let is_helper = !file.name.contains("test") && !file.name.contains("spec");
            let state = if is_helper {
                State::Fixed
            } else {
                State::RunsNoTest
            };
            failures.raise(key(file), state);
        }
        failures
    }

    fn raise(&mut self, module: ModuleKey<'a>, to: State) {
        if let Some(state) = self.states.get_mut(&module) {
            *state = to.max(*state);
        }
    }

    /// Returns whether `test` is in one of the modules.
    pub fn contains(&self, test: &Test) -> bool {
        !self.modules.is_empty()
            && possible_modules(test).any(|module| self.states.contains_key(&module))
    }

    /// Reports on the modules that `is_included` accepts and that are not fixed. Each module that
    /// has tests in `new_tests` can be the new name of one that is missing.
    pub fn unfixed(&self, new_tests: &[&Test], is_included: impl Fn(&Test) -> bool) -> Unfixed {
        let mut unfixed = Unfixed::default();
        if self.modules.is_empty() {
            return unfixed;
        }
        let mut successors = one_test_per_module(new_tests).into_iter();
        for module in self.modules.iter().filter(|module| is_included(module)) {
            let successor = match self.states[&key(module)] {
                State::Fixed => continue,
                State::RunsNoTest => None,
                State::Missing => successors.next(),
            };
            let was = format!("{} did not load at the baseline", module.label());
            if let Some(test) = successor {
                let message = format!("{was}, and {} is taken as one of its tests", test.label());
                unfixed.moved.push(Finding::new(message));
            } else {
                let message = format!("{was}, and none of its tests runs: restore and mend it");
                unfixed.lost.push(Finding::new(message));
            }
        }
        unfixed
    }
}

fn one_test_per_module<'a>(tests: &[&'a Test]) -> Vec<&'a Test> {
    let mut by_module = BTreeMap::new();
    for (index, &test) in tests.iter().enumerate() {
        let scope = if test.folder.is_empty() {
            test.scope()
        } else {
            ""
        };
        // If the report names no file or class, each test may be in a module of its own, so its
        // index becomes part of the key.
        let has_no_module = test.scope().is_empty() || test.suite.is_empty();
        by_module.insert((&test.suite, scope, has_no_module.then_some(index)), test);
    }
    by_module.into_values().collect()
}

fn key(module: &Test) -> ModuleKey<'_> {
    (&module.folder, &module.name)
}

/// Yields the key of each module that could hold `test`, which is each prefix of its name that ends
/// at a separator.
fn possible_modules(test: &Test) -> impl Iterator<Item = ModuleKey<'_>> {
    let separators = test.name.match_indices(['.', ':', '$']).take(MAX_DEPTH);
    let ends = separators.map(|(end, _)| end).chain([test.name.len()]);
    ends.map(|end| (test.folder.as_str(), &test.name[..end]))
}
