//! Gathers what the rules go by, and decides which reruns to make for it.

use std::collections::{BTreeSet, HashSet};

use goalpost_sdk::{Inputs, Report, Result, Revision};

use super::{RuleChecker, in_scope, is_in_scope};
use crate::{
    Expect, Options, OriginalTests,
    allowed::Allowed,
    flaky::Flaky,
    original::{Comparison, Original},
    pairing::Pairing,
    results::{Results, Test},
    test_side::{TestSide, is_code},
};

/// Holds what the rules go by. Reruns add to it, and are made only when they can change the result.
pub struct Evidence<'a> {
    pub options: &'a Options,
    pub allowed: &'a Allowed,
    pub baseline: &'a Results,
    pub now: &'a Results,
    pub pairing: Pairing<'a>,
    pub flaky: Flaky<'a>,
    pub side: TestSide,
    pub original: Original,
}

pub fn check(
    options: &Options,
    inputs: &dyn Inputs,
    baseline: &Results,
    now: &Results,
) -> Result<Report> {
    let runs_originals = options.original_tests != OriginalTests::Off;
    let pairing = Pairing::new(in_scope(options, baseline), in_scope(options, now));
    let mut evidence = Evidence {
        options,
        allowed: &Allowed::read(inputs)?,
        baseline,
        now,
        // Only the original tests can show that a new parameter is not an easier one.
        pairing: if runs_originals {
            pairing.with_families(changes_code(inputs))
        } else {
            pairing
        },
        flaky: Flaky::default(),
        side: TestSide::default(),
        original: Original::default(),
    };
    let mut checker = RuleChecker::apply(&evidence);
    if checker.may_be_flaky {
        evidence.flaky = Flaky::find(now, inputs.reruns(), &evidence.pairing);
        checker = RuleChecker::apply(&evidence);
    }
    if checker.is_passed_or_approvable() {
        let tests = baseline.tests.iter().chain(&now.tests);
        let names: HashSet<&str> = tests.map(Test::definition).collect();
        evidence.side = TestSide::find(inputs.reruns(), options, evidence.allowed, &names);
        if runs_originals {
            evidence.run_originals(inputs);
        }
        checker = RuleChecker::apply(&evidence);
    }

    if checker.approvable > 0 && checker.is_passed_or_approvable() {
        let subjects: BTreeSet<String> = checker.subjects.iter().cloned().collect();
        inputs.offer_approval(&Vec::from_iter(subjects), &evidence.side.paths);
    }
    Ok(checker.into_report())
}

/// If only data has changed, a failing parameter that has gone was swapped, and not mended.
fn changes_code(inputs: &dyn Inputs) -> bool {
    let changes = inputs.reruns().changes();
    changes.iter().any(|change| is_code(&change.path))
}

impl Evidence<'_> {
    fn run_originals(&mut self, inputs: &dyn Inputs) {
        let has_baseline = inputs.outputs(Revision::Baseline).is_some();
        let had_no_tests = has_baseline
            && self.baseline.tests.is_empty()
            && self.baseline.load_failures.is_empty();
        if self.side.paths.is_empty() || (had_no_tests && self.side.only_adds_files) {
            self.side.undo.clear();
            return;
        }
        let is_wanted =
            |test: &Test| is_in_scope(self.options, test) && self.excuse_for(test).is_none();
        let comparison = Comparison {
            reruns: inputs.reruns(),
            side: &self.side,
            baseline: self.baseline,
            now: self.now,
            is_wanted: &is_wanted,
            allows_flaky: self.options.expect == Expect::NoRegressions
                && self.options.must_pass.is_empty(),
            is_strict: self.options.original_tests == OriginalTests::MustPass,
        };
        self.original = comparison.run(has_baseline);
    }

    /// Returns the setting that lets `test` change or go.
    pub fn excuse_for(&self, test: &Test) -> Option<&'static str> {
        if self.options.allow_removed.matches(test) {
            Some("`allow-removed`")
        } else {
            self.allowed.has_test(test).then_some("`--allow-tests`")
        }
    }
}
