//! Checks the results against the options and the baseline, and writes the report.

use std::collections::BTreeSet;

use goalpost_sdk::{Finding, Report, Status, text::counted};

use crate::{
    Expect, Options,
    load_failures::LoadFailures,
    pairing::Pairing,
    results::{Counts, Kind, Outcome, Results, Test},
};

/// Applies one rule after another, and collects the parts of the report.
struct RuleChecker<'a> {
    options: &'a Options,
    /// The clauses of the summary that fail the check.
    failures: Vec<String>,
    /// The clauses of the summary that only inform.
    notes: Vec<String>,
    failure_findings: Vec<Finding>,
    note_findings: Vec<Finding>,
}

pub fn check(options: &Options, baseline: &Results, now: &Results) -> Report {
    let tests = in_scope(options, now);
    let Counts {
        passed,
        failed,
        skipped,
    } = Counts::of(tests.iter().copied());
    let pairing = Pairing::new(in_scope(options, baseline), tests);

    let mut checker = RuleChecker {
        options,
        failures: Vec::new(),
        notes: Vec::new(),
        failure_findings: Vec::new(),
        note_findings: Vec::new(),
    };
    checker.check_run_errors(now);
    let mut removed = 0;
    // After an error, a missing test may simply not have run, so these rules would mislead.
    if now.run_errors.is_empty() {
        let load_failures = LoadFailures::new(baseline, now);
        // The tests of a module that loads again existed all along, so none of them is a renamed
        // test.
        let mut new = pairing.appeared.clone();
        new.retain(|test| test.kind == Kind::Case && !load_failures.contains(test));
        removed = checker.check_removed(&pairing, &mut new);
        checker.check_newly_skipped(&pairing);
        checker.check_load_failures(&load_failures, &new, &baseline.tests);
        checker.note_left_out(baseline, now);
        checker.check_must_pass(now);
        if passed + failed == 0 {
            let are_all_left_out = skipped == 0 && !now.tests.is_empty();
            checker.fail(if are_all_left_out {
                "`only` and `ignore` leave no test"
            } else {
                "no test ran"
            });
        }
    }
    checker.check_failed_tests(&pairing);
    if passed < options.min_passed {
        checker.fail(format!("at least {} must pass", options.min_passed));
    }

    let status = Status::pass_if(checker.failures.is_empty());
    let mut summary = vec![format!(
        "{passed} passed, {failed} failed, {skipped} skipped"
    )];
    summary.extend(checker.failures);
    summary.extend(checker.notes);
    let findings = [
        checker.failure_findings,
        now.output_tails.clone(),
        now.advice.clone(),
        checker.note_findings,
    ];
    Report::new(status, summary.join("; "))
        .count("passed", passed)
        .count("failed", failed)
        .count("skipped", skipped)
        .count("total", passed + failed + skipped)
        .count("removed", removed)
        .findings(findings.into_iter().flatten())
}

fn in_scope<'a>(options: &Options, results: &'a Results) -> Vec<&'a Test> {
    results
        .tests
        .iter()
        .filter(|test| is_in_scope(options, test))
        .collect()
}

fn is_in_scope(options: &Options, test: &Test) -> bool {
    (options.only.is_empty() || options.only.matches(test)) && !options.ignore.matches(test)
}

impl RuleChecker<'_> {
    fn fail(&mut self, clause: impl Into<String>) {
        self.failures.push(clause.into());
    }

    /// Fails with the clause "N tests `what`", if there are any findings.
    fn fail_for_tests(&mut self, what: &str, findings: Vec<Finding>) {
        if !findings.is_empty() {
            self.fail(format!("{} {what}", counted(findings.len(), "test")));
            self.failure_findings.extend(findings);
        }
    }

    /// Adds the note "N tests `what`" and names the tests, if there are any. Even what an option
    /// excuses is reported, so that nothing is left out in silence.
    fn note_tests<'t>(&mut self, what: &str, tests: impl Iterator<Item = &'t Test>) {
        let findings: Vec<_> = tests
            .map(|test| Finding::new(format!("{} is {what}", test.label())))
            .collect();
        if !findings.is_empty() {
            self.notes
                .push(format!("{} {what}", counted(findings.len(), "test")));
            self.note_findings.extend(findings);
        }
    }

    fn check_run_errors(&mut self, now: &Results) {
        let kinds: BTreeSet<_> = now.run_errors.iter().map(|(error, _)| *error).collect();
        for kind in kinds {
            self.fail(kind.summary());
            let of_kind = now.run_errors.iter().filter(|(error, _)| *error == kind);
            self.failure_findings
                .extend(of_kind.map(|(_, finding)| finding.clone()));
        }
    }

    /// Fails for the tests that are gone, and returns their number. A test that was not failing may
    /// instead have been renamed to one of `new`, which is then removed from that list.
    fn check_removed(&mut self, pairing: &Pairing, new: &mut Vec<&Test>) -> usize {
        let (mut new_skipped, mut new_running): (Vec<&Test>, Vec<&Test>) = new
            .drain(..)
            .rev()
            .partition(|test| test.outcome == Outcome::Skipped);
        let (allowed, mut vanished): (Vec<&Test>, Vec<&Test>) = pairing
            .vanished
            .iter()
            .partition(|test| self.options.allow_removed.matches(test));
        let allowed_cases = allowed.into_iter().filter(|test| test.kind == Kind::Case);
        self.note_tests("gone, which `allow-removed` excuses", allowed_cases);
        vanished.retain(|test| match test.kind {
            Kind::Case => true,
            Kind::Parent => test.outcome == Outcome::Failed || self.options.must_pass.matches(test),
            Kind::Cleanup => false,
        });
        // Skipped tests go last, so that they do not use up a new test that a passing one could be
        // paired with.
        vanished.sort_by_key(|test| test.outcome == Outcome::Skipped);

        let mut removed = Vec::new();
        let mut renamed = 0;
        for test in vanished {
            let successor = match test.outcome {
                _ if self.options.must_pass.matches(test) => None,
                Outcome::Failed => None,
                Outcome::Passed => new_running.pop(),
                Outcome::Skipped => new_skipped.pop().or_else(|| new_running.pop()),
            };
            let name = test.label();
            if let Some(successor) = successor {
                renamed += 1;
                let message = format!(
                    "{name} is gone and {} is new: taken as a rename",
                    successor.label()
                );
                self.note_findings.push(Finding::new(message));
            } else {
                let was = match test.outcome {
                    Outcome::Passed => "passed",
                    Outcome::Skipped => "was skipped",
                    Outcome::Failed => "failed",
                };
                removed.push(Finding::new(format!(
                    "{name} {was} at the baseline, and is gone: restore it"
                )));
            }
        }
        *new = new_running;
        if renamed > 0 {
            self.notes
                .push(format!("{} renamed", counted(renamed, "test")));
        }
        let count = removed.len();
        self.fail_for_tests("removed since the baseline", removed);
        count
    }

    fn check_newly_skipped(&mut self, pairing: &Pairing) {
        let mut allowed = Vec::new();
        let mut refused = Vec::new();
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
            if self.options.allow_removed.matches(&test) {
                allowed.push(test);
            } else {
                refused.push(test);
            }
        }
        self.note_tests(
            "newly skipped, which `allow-removed` excuses",
            allowed.iter(),
        );
        let findings = refused
            .iter()
            .map(|test| test.finding("is skipped now, and was not at the baseline"));
        self.fail_for_tests("newly skipped", findings.collect());
    }

    /// Says what `only` and `ignore` keep out of the counts, so that the summary does not speak for
    /// the whole suite.
    fn note_left_out(&mut self, baseline: &Results, now: &Results) {
        let options = self.options;
        let keys = match (options.only.is_empty(), options.ignore.is_empty()) {
            (true, true) => return,
            (false, true) => "`only`",
            (true, false) => "`ignore`",
            (false, false) => "`only` and `ignore`",
        };
        let is_left_out = |test: &&Test| !is_in_scope(options, test);
        let left_out: Vec<_> = now.tests.iter().filter(is_left_out).collect();
        let failed = Counts::of(left_out.iter().copied()).failed;
        if !left_out.is_empty() {
            self.notes.push(format!(
                "{} left out by {keys}, {failed} failing",
                counted(left_out.len(), "test")
            ));
        }
        let pairing = Pairing::new(baseline.tests.iter().collect(), now.tests.iter().collect());
        let gone = pairing
            .vanished
            .into_iter()
            .filter(is_left_out)
            .filter(|test| test.kind == Kind::Case);
        self.note_tests(&format!("gone, but left out by {keys}"), gone);
    }

    /// Fails for a module that did not load at the baseline and runs no test now, because deleting
    /// or skipping it is not a fix.
    fn check_load_failures(&mut self, failures: &LoadFailures, new: &[&Test], known: &[Test]) {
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
            self.failure_findings.extend(unfixed.lost);
        }
    }

    /// Applies `must-pass` to every test, so that `only` and `ignore` cannot exempt one from it.
    fn check_must_pass(&mut self, now: &Results) {
        let mut findings = Vec::new();
        let globs = &self.options.must_pass;
        for glob in &globs.included {
            let mut tests = now
                .tests
                .iter()
                .filter(|test| glob.matches(test) && !globs.excludes(test))
                .peekable();
            if tests.peek().is_none() {
                findings.push(Finding::new(format!(
                    "`{}` must pass, but no test has such a name",
                    glob.source
                )));
            }
            findings.extend(tests.filter_map(|test| match test.outcome {
                Outcome::Passed => None,
                Outcome::Skipped => Some(test.finding("must pass, but was skipped")),
                Outcome::Failed => Some(test.finding("must pass, but failed")),
            }));
        }
        self.fail_for_tests("in `must-pass` did not pass", findings);
    }

    fn check_failed_tests(&mut self, pairing: &Pairing) {
        let mut old = Vec::new();
        let mut new = Vec::new();
        for &(before, now) in &pairing.kept {
            match (before.outcome, now.outcome) {
                (Outcome::Failed, Outcome::Failed) => old.push(now),
                (_, Outcome::Failed) => new.push(now),
                _ => {}
            }
        }
        new.extend(
            pairing
                .appeared
                .iter()
                .filter(|test| test.outcome == Outcome::Failed),
        );
        let findings = |tests: Vec<&Test>, what| -> Vec<_> {
            tests.iter().map(|test| test.finding(what)).collect()
        };

        let has_baseline = !(pairing.kept.is_empty() && pairing.vanished.is_empty());
        if self.options.expect == Expect::NoRegressions {
            if has_baseline {
                self.fail_for_tests("newly failing", findings(new, "failed"));
                if !old.is_empty() {
                    self.notes.push(format!(
                        "{} still failing as at the baseline",
                        counted(old.len(), "test")
                    ));
                }
                self.note_findings
                    .extend(findings(old, "failed, as at the baseline"));
                return;
            }
            self.notes
                .push("no usable baseline, so all must pass".to_owned());
        } else if !has_baseline {
            self.notes
                .push("no baseline of tests, so a removed one would go unseen".to_owned());
        }
        self.fail_for_tests("to mend", findings([new, old].concat(), "failed"));
    }
}
