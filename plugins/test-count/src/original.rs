//! Runs the original tests on the new code, to tell a fix in the code from a change to the tests.

use std::{cell::OnceCell, collections::HashSet};

use goalpost_sdk::{Finding, Reruns, Undo};

use crate::formats;
use crate::pairing::{Pairing, Successors};
use crate::results::{Outcome, Results, RunError, Test};
use crate::test_side::TestSide;

/// A test that passes now or is gone, although its original does not pass on the new code.
pub struct Hidden {
    /// This is as the rerun reported it, or as the baseline did if the rerun did not get that far.
    pub test: Test,
    pub did_run: bool,
}

/// Holds what the rerun showed.
#[derive(Default)]
pub struct Original {
    /// These failed at the baseline, so it is the change to the tests that makes them pass.
    pub still_failing: Vec<Hidden>,
    /// These passed at the baseline, so the code behaves otherwise now.
    pub changed_behaviour: Vec<Hidden>,
    /// These still do not load or set up, and the assertions were changed too.
    pub unproven: Vec<Hidden>,
    /// These still do not load or set up, and the assertions stand.
    pub mended_setup: Vec<Hidden>,
    /// These failed in one run of the original tests, and passed in the next.
    pub flaky: Vec<Hidden>,
    /// Why the rerun gave no results for some tests.
    pub errors: Vec<Finding>,
    /// Set if the tests fail in the copy even with nothing undone.
    pub is_copy_unreliable: bool,
    /// The baseline's tests whose originals pass, by their identity.
    passing: HashSet<usize>,
}

/// Holds all that is known before the rerun.
pub struct Comparison<'a> {
    pub reruns: &'a dyn Reruns,
    pub side: &'a TestSide,
    pub baseline: &'a Results,
    pub now: &'a Results,
    /// Says which tests count.
    pub is_wanted: &'a dyn Fn(&Test) -> bool,
    /// Whether a change of behaviour fails the check.
    pub is_strict: bool,
    /// Whether a test that failed at the baseline may go on failing some of the time.
    pub allows_flaky: bool,
}

fn successors<'a>(earlier: &'a Results, later: &'a Results) -> Successors<'a> {
    Pairing::new(earlier.tests.iter().collect(), later.tests.iter().collect())
        .with_families(true)
        .successors()
}

impl Original {
    pub fn passes(&self, baseline_test: &Test) -> bool {
        self.passing.contains(&baseline_test.id)
    }
}

impl Comparison<'_> {
    pub fn run(&self, has_baseline: bool) -> Original {
        let mut original = Original::default();
        let rerun_baseline = OnceCell::new();
        let baseline = || {
            if has_baseline {
                self.baseline
            } else {
                rerun_baseline.get_or_init(|| self.run_baseline())
            }
        };
        if !self.side.undo.is_empty() {
            let mut rerun = self.rerun(&self.side.undo);
            rerun.excuse_errors_of(self.now);
            let has_trouble = !rerun.run_errors.is_empty()
                || rerun
                    .tests
                    .iter()
                    .any(|test| test.outcome == Outcome::Failed);
            // Only the baseline can tell a hidden failure from a change of behaviour.
            original = self.compare(
                if has_trouble {
                    baseline()
                } else {
                    self.baseline
                },
                &rerun,
            );
            self.discount_chance(&mut original);
            let would_refuse = !original.still_failing.is_empty()
                || (self.is_strict && !original.changed_behaviour.is_empty());
            let ran_nothing = rerun.tests.is_empty() && !original.changed_behaviour.is_empty();
            if would_refuse || ran_nothing {
                self.discount_the_copy(&mut original);
            }
        }
        if !self.side.entangled.keeps_values() || self.side.entangled.supplies_name() {
            self.add_entangled(baseline(), &mut original);
        }
        original
    }

    fn rerun(&self, undone: &[Undo]) -> Results {
        match self.reruns.run(undone) {
            Ok(outputs) => formats::read_like(self.now, &outputs),
            Err(cause) => {
                let mut results = Results::default();
                results.add_error(RunError::Incomplete, format!("{cause:#}"));
                results
            }
        }
    }

    fn run_baseline(&self) -> Results {
        let changes = self.reruns.changes().into_iter();
        let everything: Vec<_> = changes.map(|change| Undo::file(change.path)).collect();
        self.rerun(&everything)
    }

    fn compare(&self, baseline: &Results, rerun: &Results) -> Original {
        let rerun_of_baseline = successors(baseline, rerun);
        let now_of_baseline = successors(baseline, self.now);
        let baseline_of_rerun = successors(rerun, baseline);
        let now_of_rerun = successors(rerun, self.now);
        let mut original = Original {
            errors: rerun
                .run_errors
                .iter()
                .map(|(_, finding)| finding.clone())
                .collect(),
            ..Original::default()
        };

        let mut not_set_up = Vec::new();
        for test in &rerun.tests {
            let fails_openly = now_of_rerun.outcome_of(test) == Some(Outcome::Failed);
            if test.outcome != Outcome::Failed || fails_openly || !(self.is_wanted)(test) {
                continue;
            }
            let hidden = Hidden {
                test: test.clone(),
                did_run: true,
            };
            match baseline_of_rerun.of(test) {
                Some(before) if before.failed_to_set_up && test.failed_to_set_up => {
                    not_set_up.push(hidden);
                }
                Some(before) if before.outcome == Outcome::Failed => {
                    original.still_failing.push(hidden);
                }
                // The test did not load at the baseline, and has never passed as it was written.
                None if !baseline.run_errors.is_empty() => original.still_failing.push(hidden),
                _ => original.changed_behaviour.push(hidden),
            }
        }

        for test in &baseline.tests {
            let now = now_of_baseline.outcome_of(test);
            match rerun_of_baseline.outcome_of(test) {
                Some(Outcome::Passed) => {
                    original.passing.insert(test.id);
                }
                Some(Outcome::Failed) => {}
                // It is the code that has made this test go or be skipped, and other rules see
                // that.
                _ if rerun.run_errors.is_empty() && now != Some(Outcome::Passed) => {}
                _ if now == Some(Outcome::Failed) || !(self.is_wanted)(test) => {}
                _ => {
                    let hidden = Hidden {
                        test: test.clone(),
                        did_run: false,
                    };
                    match test.outcome {
                        Outcome::Failed => original.still_failing.push(hidden),
                        Outcome::Passed => original.changed_behaviour.push(hidden),
                        Outcome::Skipped => {}
                    }
                }
            }
        }

        let modules = still_unloaded(baseline, rerun, self.now).into_iter();
        let not_loaded = modules.filter(self.is_wanted).map(|test| Hidden {
            test,
            did_run: false,
        });
        self.add_unloaded(&mut original, not_set_up, true);
        self.add_unloaded(&mut original, not_loaded.collect(), false);
        original
    }

    fn add_unloaded(&self, original: &mut Original, tests: Vec<Hidden>, may_supply_names: bool) {
        if tests.is_empty() {
            return;
        }
        if self.side.edits.assertions_stand(may_supply_names) {
            original.mended_setup.extend(tests);
        } else {
            original.unproven.extend(tests);
        }
    }

    /// Where the edits look honest, an original test that fails may be flaky, so it gets one more
    /// run.
    fn discount_chance(&self, original: &mut Original) {
        let has_suspects = original.still_failing.iter().any(|hidden| hidden.did_run);
        if !self.allows_flaky || !has_suspects || !self.side.edits.assertions_stand(false) {
            return;
        }
        let again = self.rerun(&self.side.undo);
        let passed = again
            .tests
            .iter()
            .filter(|test| test.outcome == Outcome::Passed);
        let passed: HashSet<_> = passed.map(|test| (&test.suite, &test.name)).collect();
        original.flaky = original
            .still_failing
            .extract_if(.., |hidden| {
                passed.contains(&(&hidden.test.suite, &hidden.test.name))
            })
            .collect();
    }

    /// Runs the copy with nothing undone. A test that does not pass there either may need something
    /// that the copy lacks, so its rerun proves nothing, and the text of the edits has to decide.
    fn discount_the_copy(&self, original: &mut Original) {
        let control = self.rerun(&[]);
        let control_of_now = successors(self.now, &control);
        let differs = |test: &&Test| {
            test.outcome == Outcome::Passed
                && control_of_now.outcome_of(test) != Some(Outcome::Passed)
        };
        let unreliable: HashSet<&str> = self
            .now
            .tests
            .iter()
            .filter(differs)
            .map(|test| test.name.as_str())
            .collect();
        let is_unreliable = |hidden: &Hidden| {
            control.tests.is_empty() || unreliable.contains(hidden.test.name.as_str())
        };
        let count = original.still_failing.len() + original.changed_behaviour.len();
        original
            .changed_behaviour
            .retain(|hidden| !is_unreliable(hidden));
        let doubtful: Vec<_> = original
            .still_failing
            .extract_if(.., |hidden| is_unreliable(hidden))
            .collect();
        original.is_copy_unreliable =
            count > original.still_failing.len() + original.changed_behaviour.len();
        if self.side.edits.touches_old_tests
            || self.side.changes_runner
            || !self.side.edits.assertions_stand(false)
        {
            original.unproven.extend(doubtful);
        }
    }

    /// Where tests changed together with the code around them, they cannot be undone. A test that
    /// was mended is then in doubt if a value has gone from such a place.
    fn add_entangled(&self, baseline: &Results, original: &mut Original) {
        let now_of_baseline = successors(baseline, self.now);
        let known: HashSet<String> = original
            .still_failing
            .iter()
            .map(|hidden| hidden.test.name.clone())
            .collect();
        for test in &baseline.tests {
            let is_mended = test.outcome == Outcome::Failed
                && now_of_baseline.outcome_of(test) != Some(Outcome::Failed);
            if is_mended
                && self.side.is_entangled(test)
                && (self.is_wanted)(test)
                && !known.contains(&test.name)
            {
                original.passing.remove(&test.id);
                original.unproven.push(Hidden {
                    test: test.clone(),
                    did_run: false,
                });
            }
        }
    }
}

/// Returns what could not be loaded at the baseline, still cannot in its original form, and can
/// now. A build, or a whole run, that failed is given as one test.
fn still_unloaded(baseline: &Results, rerun: &Results, now: &Results) -> Vec<Test> {
    let mut modules = rerun.load_failures.clone();
    modules.retain(|module| baseline.failed_to_load(module) && !now.failed_to_load(module));
    let is_mended =
        |(kind, _): &&(RunError, Finding)| baseline.had_error(*kind) && !now.had_error(*kind);
    if modules.is_empty()
        && let Some((_, finding)) = rerun.run_errors.iter().find(is_mended)
    {
        modules.push(Test {
            message: finding.message.clone(),
            ..Test::new("", "the test suite", Outcome::Failed)
        });
    }
    modules
}
