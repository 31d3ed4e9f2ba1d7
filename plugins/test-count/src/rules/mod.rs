//! Checks the results against the options and the baseline, and writes the report.

mod evidence;
mod lost;
mod original;

use std::collections::BTreeSet;

use goalpost_sdk::{Finding, Report, Status, text::counted};

use self::evidence::Evidence;
pub use self::evidence::check;
use crate::{
    Expect, Options,
    load_failures::LoadFailures,
    pairing::Pairing,
    results::{Counts, Kind, Outcome, Results, Test},
};

/// Applies one rule after another, and collects the parts of the report.
struct RuleChecker<'a> {
    options: &'a Options,
    evidence: &'a Evidence<'a>,
    /// The clauses of the summary that fail the check.
    failures: Vec<String>,
    /// How many of those the user could approve.
    approvable: usize,
    /// Names each test that such an approval is about.
    subjects: Vec<String>,
    /// Set if the only failures that the user could not approve are of tests that used to pass.
    may_be_flaky: bool,
    removed: usize,
    /// The clauses of the summary that only inform.
    notes: Vec<String>,
    failure_findings: Vec<Finding>,
    note_findings: Vec<Finding>,
}

impl<'a> RuleChecker<'a> {
    fn apply(evidence: &'a Evidence<'a>) -> Self {
        let Evidence {
            options,
            baseline,
            now,
            pairing,
            ..
        } = evidence;
        let mut checker = Self {
            options,
            evidence,
            failures: Vec::new(),
            approvable: 0,
            subjects: Vec::new(),
            may_be_flaky: false,
            removed: 0,
            notes: Vec::new(),
            failure_findings: Vec::new(),
            note_findings: Vec::new(),
        };
        let counts = Counts::of(in_scope(options, now));
        checker.check_run_errors(now);
        // After an error, a missing test may simply not have run, so these rules would mislead.
        if now.run_errors.is_empty() {
            let load_failures = LoadFailures::new(baseline, now);
            // The tests of a module that loads again existed all along, so none of them is a
            // renamed test.
            let mut new = pairing.appeared.clone();
            new.retain(|test| test.kind == Kind::Case && !load_failures.contains(test));
            checker.removed = checker.check_removed(pairing, &mut new);
            checker.check_newly_skipped(pairing);
            checker.check_load_failures(&load_failures, &new, &baseline.tests);
            checker.check_original(&evidence.original);
            checker.note_left_out(baseline, now);
            checker.check_must_pass(now);
            if counts.passed + counts.failed == 0 {
                let are_all_left_out = counts.skipped == 0 && !now.tests.is_empty();
                checker.fail(if are_all_left_out {
                    "`only` and `ignore` leave no test"
                } else {
                    "no test ran"
                });
            }
        }
        checker.check_failed_tests(pairing);
        if counts.passed < options.min_passed {
            checker.fail(format!("at least {} must pass", options.min_passed));
        }
        checker
    }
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
    fn into_report(self) -> Report {
        let now = self.evidence.now;
        let Counts {
            passed,
            failed,
            skipped,
        } = Counts::of(in_scope(self.options, now));
        let status = Status::pass_if(self.failures.is_empty());
        let mut summary = vec![format!(
            "{passed} passed, {failed} failed, {skipped} skipped"
        )];
        if self.evidence.now.by_exit_code {
            summary[0].push_str(", by exit code");
        }
        summary.extend(self.failures);
        summary.extend(self.notes);
        let findings = [
            self.failure_findings,
            now.output_tails.clone(),
            now.advice.clone(),
            self.note_findings,
        ];
        Report::new(status, summary.join("; "))
            .count("passed", passed)
            .count("failed", failed)
            .count("skipped", skipped)
            .count("total", passed + failed + skipped)
            .count("removed", self.removed)
            .findings(findings.into_iter().flatten())
    }

    fn is_passed_or_approvable(&self) -> bool {
        self.failures.len() == self.approvable
    }

    /// Fails like [`Self::fail_for_tests`], for a change that could be the very task.
    fn fail_unless_approved(&mut self, what: &str, subjects: Vec<String>, findings: Vec<Finding>) {
        self.approvable += usize::from(!findings.is_empty());
        self.subjects.extend(subjects);
        self.fail_for_tests(what, findings);
    }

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
        if !now.old_errors.is_empty() {
            let errors = counted(now.old_errors.len(), "error");
            self.notes
                .push(format!("{errors} outside the tests, as at the baseline"));
            self.note_findings.extend(now.old_errors.iter().cloned());
        }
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
        let flaky = &self.evidence.flaky;
        let mut regressions = 0;
        let mut old = Vec::new();
        let mut new = Vec::new();
        for &(before, now) in &pairing.kept {
            match (before.outcome, now.outcome) {
                (Outcome::Failed, Outcome::Failed) => old.push(now),
                (Outcome::Passed, Outcome::Failed) if flaky.excuses(now) => {}
                (Outcome::Passed, Outcome::Failed) => {
                    regressions += 1;
                    new.push(now);
                }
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

        let allows_old = self.options.expect == Expect::NoRegressions;
        self.may_be_flaky = self.is_passed_or_approvable()
            && regressions > 0
            && regressions == new.len()
            && (allows_old || old.is_empty());
        if !flaky.passed_again.is_empty() {
            self.notes.push(format!(
                "{} flaky",
                counted(flaky.passed_again.len(), "test")
            ));
            self.note_findings.extend(findings(
                flaky.passed_again.clone(),
                "is flaky, and passed when it ran again",
            ));
        }
        let mut unsteady = flaky.failed_again.clone();
        unsteady.retain(|test| !allows_old || self.options.must_pass.matches(test));
        self.fail_for_tests(
            "mended only some of the time",
            findings(unsteady, "passed once, and failed when it ran again"),
        );

        let has_baseline = !(pairing.kept.is_empty() && pairing.vanished.is_empty());
        if allows_old {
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
                .push("no earlier run to compare with, so all must pass".to_owned());
        } else if !has_baseline {
            self.notes
                .push("no baseline of tests, so a removed one would go unseen".to_owned());
        }
        self.fail_for_tests("to mend", findings([new, old].concat(), "failed"));
    }
}
