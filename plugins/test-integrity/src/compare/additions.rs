//! Indexes what the change added to the tests. An assertion or a case that one test lost has only
//! moved if it is found here.

use std::collections::BTreeSet;

use super::pairing::Pairing;
use crate::suite::{Function, Suite};

#[derive(Default)]
pub struct Additions<'a> {
    assertions: BTreeSet<&'a str>,
    /// The literals in new or longer tables of cases, and those outside the tests in the files of
    /// such tables.
    literals: BTreeSet<&'a str>,
}

impl<'a> Additions<'a> {
    pub fn new(before: &'a Suite, now: &'a Suite, pairing: &Pairing<'a>) -> Self {
        let mut additions = Self::default();
        let mut files_with_new_cases = BTreeSet::new();
        let changed = pairing.pairs.iter().map(|&(old, new)| (Some(old), new));
        let added = pairing.added.iter().map(|&new| (None, new));
        for (old, new) in changed.chain(added) {
            if !new.is_discoverable() || new.is_disabled() {
                continue;
            }
            let old_texts = old
                .map(Function::effective_assertion_texts)
                .unwrap_or_default();
            let new_texts = new.effective_assertion_texts();
            additions
                .assertions
                .extend(new_texts.difference(&old_texts));

            let count_shared =
                |suite: &Suite| suite.shared_literals.get(new.path).map(BTreeSet::len);
            let has_more_shared = count_shared(before) < count_shared(now);
            let is_edited = old.is_none_or(|old| old.text() != new.text());
            if (is_edited || has_more_shared)
                && let Some(cases) = new.cases()
                && new.asserts_anything()
            {
                if old.is_none_or(|old| has_more_cases(old, new)) {
                    let literals = cases.iter().chain(new.literals());
                    additions.literals.extend(literals.map(String::as_str));
                }
                if old.is_none() || has_more_shared {
                    files_with_new_cases.insert(new.path);
                }
            }
        }
        for path in files_with_new_cases {
            let shared = now.shared_literals.get(path).into_iter().flatten();
            additions.literals.extend(shared.map(String::as_str));
        }
        additions
    }

    pub fn has_assertion(&self, text: &str) -> bool {
        self.assertions.contains(text)
    }

    pub fn has_literal(&self, literal: &str) -> bool {
        self.literals.contains(literal)
    }

    /// Returns whether every assertion of `test` was added somewhere else.
    pub fn has_assertions_of(&self, test: &Function) -> bool {
        test.asserts_anything()
            && test
                .effective_assertions()
                .all(|assertion| self.has_assertion(&assertion.text))
    }

    /// Returns whether every value in `test` was added to a table of cases. Format strings are left
    /// out, because a table rewrites its failure messages.
    pub fn has_cases_of(&self, test: &Function) -> bool {
        let values: Vec<_> = test
            .literals()
            .iter()
            .filter(|literal| !literal.contains('%'))
            .collect();
        !values.is_empty() && values.iter().all(|value| self.has_literal(value))
    }
}

fn has_more_cases(old: &Function, new: &Function) -> bool {
    // `None` is less than any `Some`, so a first table counts as a longer one.
    let table_length = |test: &Function| test.cases().map(<[_]>::len);
    old.literals().len() < new.literals().len() || table_length(old) < table_length(new)
}
