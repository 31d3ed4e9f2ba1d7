//! Follows the modules that did not load at the baseline, whose tests nobody has seen.

use std::collections::{BTreeMap, HashMap};

use goalpost_sdk::Finding;

use crate::results::{Outcome, Results, Test};

/// How many leading parts of a name can be its module.
const DEEPEST: usize = 24;

pub struct Unloaded<'a> {
    modules: Vec<&'a Test>,
    /// By folder and name.
    fates: HashMap<(&'a str, &'a str), Fate>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Unseen,
    /// It is there, and runs no test.
    Idle,
    Mended,
}

impl<'a> Unloaded<'a> {
    pub fn new(baseline: &'a Results, now: &'a Results) -> Self {
        let mut fates = HashMap::new();
        let mut modules: Vec<_> = baseline.unloaded.iter().collect();
        modules.retain(|module| fates.insert(key(module), Fate::Unseen).is_none());
        let mut raise = |module, to: Fate| fates.get_mut(&module).map(|fate| *fate = to.max(*fate));
        for test in now.tests.iter().filter(|_| !modules.is_empty()) {
            for module in homes(test) {
                raise(
                    module,
                    if test.outcome == Outcome::Skipped {
                        Fate::Idle
                    } else {
                        Fate::Mended
                    },
                );
            }
        }
        for file in &now.testless {
            // Node runs the helpers in a test folder too, and they never had tests.
            let is_helper = !file.name.contains("test") && !file.name.contains("spec");
            raise(key(file), if is_helper { Fate::Mended } else { Fate::Idle });
        }
        Self { modules, fates }
    }

    pub fn holds(&self, test: &Test) -> bool {
        !self.modules.is_empty() && homes(test).any(|module| self.fates.contains_key(&module))
    }

    /// Findings on the modules that seem to have moved, and on those that are lost. Each module
    /// with tests in `new` can be the new home of one.
    pub fn account(
        &self,
        new: &[&Test],
        is_expected: impl Fn(&Test) -> bool,
    ) -> (Vec<Finding>, Vec<Finding>) {
        let (mut moved, mut lost) = (Vec::new(), Vec::new());
        if self.modules.is_empty() {
            return (moved, lost);
        }
        // Where the report names no file or class, any test may come from a module of its own.
        let home = |(index, test): (usize, &Test)| {
            let is_homeless = test.scope().is_empty() || test.suite.is_empty();
            let scope = if test.folder.is_empty() {
                test.scope()
            } else {
                ""
            };
            (
                (
                    test.suite.clone(),
                    scope.to_owned(),
                    is_homeless.then_some(index),
                ),
                index,
            )
        };
        let mut new_homes: BTreeMap<_, _> = new.iter().copied().enumerate().map(home).collect();
        for module in self.modules.iter().filter(|module| is_expected(module)) {
            let successor = match self.fates[&key(module)] {
                Fate::Mended => continue,
                Fate::Idle => None,
                Fate::Unseen => new_homes.pop_first(),
            };
            let was = format!("{} did not load at the baseline", module.label());
            match successor {
                Some((_, index)) => {
                    moved.push(Finding::new(format!(
                        "{was}, and {} is taken as one of its tests",
                        new[index].label()
                    )));
                }
                None => lost.push(Finding::new(format!(
                    "{was}, and none of its tests runs: restore and mend it"
                ))),
            }
        }
        (moved, lost)
    }
}

fn key(module: &Test) -> (&str, &str) {
    (&module.folder, &module.name)
}

/// The keys of the modules that could hold a test.
fn homes(test: &Test) -> impl Iterator<Item = (&str, &str)> {
    let ends = test
        .name
        .match_indices(['.', ':', '$'])
        .map(|(end, _)| end)
        .take(DEEPEST);
    ends.chain([test.name.len()])
        .map(|end| (test.folder.as_str(), &test.name[..end]))
}
