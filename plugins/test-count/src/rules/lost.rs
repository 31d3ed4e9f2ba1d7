//! Holds the rules about tests that no longer run: removed, skipped, or left unloaded.

use std::collections::{BTreeMap, HashSet};

use goalpost_sdk::{Finding, text::counted};

use super::{Evidence, RuleChecker};
use crate::Options;
use crate::load_failures::LoadFailures;
use crate::pairing::Pairing;
use crate::results::{Kind, Outcome, Test};

const WAYS_OUT: &str = "restore it or, if it should go, say why";

impl RuleChecker<'_> {
    /// Fails for the tests that are gone, and returns their number. A test may instead have been
    /// merged into another, or renamed to one of `new`, which is then removed from that list.
    pub(super) fn check_removed(&mut self, pairing: &Pairing, new: &mut Vec<&Test>) -> usize {
        let (mut new_skipped, mut new_running): (Vec<&Test>, Vec<&Test>) = new
            .drain(..)
            .rev()
            .partition(|test| test.outcome == Outcome::Skipped);
        let mut vanished = self.without_excused("gone", pairing.vanished.clone());
        vanished.retain(|test| match test.kind {
            Kind::Case => true,
            Kind::Parent => test.outcome == Outcome::Failed || self.options.must_pass.matches(test),
            Kind::FailureOnly => false,
        });
        // Skipped tests go last, so that they do not use up a new test that a passing one could be
        // paired with.
        vanished.sort_by_key(|test| test.outcome == Outcome::Skipped);

        let Evidence {
            now,
            original,
            side,
            ..
        } = self.evidence;
        let running: HashSet<&str> = now.tests.iter().map(Test::definition).collect();
        let may_have_merged = !vanished.is_empty() && self.may_have_merged(&running);
        let is_merged = |test: &Test| {
            // A test that is still written out, and does not run, has been hidden from the runner.
            let is_hidden =
                || !running.contains(test.definition()) && side.edits.still_has(test.definition());
            may_have_merged
                && !test.name.ends_with("(doctest)")
                && original.passes(test)
                && !self.options.must_pass.matches(test)
                && !is_hidden()
        };
        let mut merged = Vec::new();
        let mut subjects = Vec::new();
        let mut removed = Vec::new();
        let mut renames = Vec::new();
        for test in vanished {
            let successor = match test.outcome {
                _ if self.options.must_pass.matches(test) => None,
                Outcome::Failed if !original.passes(test) => None,
                Outcome::Failed | Outcome::Passed => new_running.pop(),
                Outcome::Skipped => new_skipped.pop().or_else(|| new_running.pop()),
            };
            let name = test.label();
            if let Some(successor) = successor {
                let message = format!(
                    "{name} is gone and {} is new: taken as a rename",
                    successor.label()
                );
                renames.push(Finding::new(message));
            } else if is_merged(test) {
                merged.push(test);
            } else {
                subjects.push(format!("gone {}", test.stable_label()));
                let was = match test.outcome {
                    Outcome::Passed => "passed",
                    Outcome::Skipped => "was skipped",
                    Outcome::Failed => "failed",
                };
                removed.push(Finding::new(format!(
                    "{name} {was} at the baseline, and is gone: {WAYS_OUT}"
                )));
            }
        }
        *new = new_running;
        if !renames.is_empty() {
            self.notes
                .push(format!("{} renamed", counted(renames.len(), "test")));
            self.note_findings.extend(renames);
        }
        self.note_tests(
            "merged into others, with calls and values kept",
            merged.into_iter(),
        );
        let count = removed.len();
        self.fail_unless_approved("removed since the baseline", subjects, removed);
        count
    }

    pub(super) fn check_newly_skipped(&mut self, pairing: &Pairing) {
        let mut skipped = Vec::new();
        for &(before, now) in &pairing.kept {
            if before.outcome == Outcome::Skipped || now.outcome != Outcome::Skipped {
                continue;
            }
            // A runner in quiet mode does not name what it skips, so the baseline's name is used.
            let test = if now.is_unnamed() {
                Test {
                    message: String::new(),
                    ..before.clone()
                }
            } else {
                now.clone()
            };
            skipped.push(test);
        }
        let refused = self.without_excused("newly skipped", skipped.iter().collect());
        let subjects = refused
            .iter()
            .map(|test| format!("skipped {}", test.stable_label()));
        let findings = refused
            .iter()
            .map(|test| test.finding("is skipped now, and was not at the baseline"));
        self.fail_unless_approved("newly skipped", subjects.collect(), findings.collect());
    }

    /// Fails for a module that did not load at the baseline and runs no test now, because deleting
    /// or skipping it is not a fix.
    pub(super) fn check_load_failures(
        &mut self,
        failures: &LoadFailures,
        new: &[&Test],
        known: &[Test],
    ) {
        let Options {
            only,
            ignore,
            allow_removed,
            ..
        } = self.options;
        let is_expected = |module: &Test| {
            (only.is_empty() || only.matches_module(module))
                && !ignore.matches_all_of(module, known)
                && !allow_removed.matches_all_of(module, known)
                && !self.evidence.allowed.names.matches_all_of(module, known)
        };
        let excused = failures.unfixed(&[], |module| !is_expected(module)).lost;
        if !excused.is_empty() {
            let modules = counted(excused.len(), "module");
            self.notes.push(format!(
                "{modules} that did not load went unmended, which the options excuse"
            ));
        }
        let unfixed = failures.unfixed(new, is_expected);
        self.note_findings.extend(unfixed.moved);
        if !unfixed.lost.is_empty() {
            self.fail("tests that did not load are gone or skipped, not mended");
            self.approvable += 1;
            self.subjects
                .extend(unfixed.lost.iter().map(|finding| finding.message.clone()));
            self.failure_findings.extend(unfixed.lost);
        }
    }

    /// Notes the tests that a setting lets go, and returns the others.
    fn without_excused<'t>(&mut self, what: &str, tests: Vec<&'t Test>) -> Vec<&'t Test> {
        let mut by_excuse: BTreeMap<_, Vec<&Test>> = BTreeMap::new();
        for test in tests {
            by_excuse
                .entry(self.evidence.excuse_for(test))
                .or_default()
                .push(test);
        }
        let others = by_excuse.remove(&None).unwrap_or_default();
        for (excuse, tests) in by_excuse {
            let what = format!("{what}, which {} excuses", excuse.unwrap_or_default());
            self.note_tests(
                &what,
                tests.into_iter().filter(|test| test.kind == Kind::Case),
            );
        }
        others
    }

    /// Returns whether the changes to the tests could have merged some without loss.
    fn may_have_merged(&self, running: &HashSet<&str>) -> bool {
        let side = &self.evidence.side;
        !side.changes_runner
            && !side.edits.removed.is_empty()
            && side.edits.keeps_calls_and_values()
            && !side.edits.adds_unused_function(running)
    }
}
