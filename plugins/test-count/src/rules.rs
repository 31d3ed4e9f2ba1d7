//! Decides whether the results meet the options, and says what to mend.

use std::collections::BTreeSet;

use goalpost_sdk::{Finding, Report, Status, text::counted};

use crate::{
    Expect, Options,
    pairing::Pairing,
    results::{Kind, Outcome, Results, Test, tally},
    unloaded::Unloaded,
};

struct Ruling<'a> {
    options: &'a Options,
    /// The summary's reasons for failing.
    objections: Vec<String>,
    /// The rest of the summary.
    remarks: Vec<String>,
    to_mend: Vec<Finding>,
    to_know: Vec<Finding>,
}

pub fn judge(options: &Options, baseline: &Results, now: &Results) -> Report {
    let tests = in_scope(options, now);
    let [passed, failed, skipped] = tally(tests.iter().copied());
    let pairing = Pairing::new(in_scope(options, baseline), tests);

    let mut ruling = Ruling {
        options,
        objections: Vec::new(),
        remarks: Vec::new(),
        to_mend: Vec::new(),
        to_know: Vec::new(),
    };
    ruling.faults(now);
    let mut removed = 0;
    // After a fault the tests that are missing may simply not have run.
    if now.faults.is_empty() {
        let unloaded = Unloaded::new(baseline, now);
        // The tests of a mended module were there all along, so they are nobody's new name.
        let mut new = pairing.appeared.clone();
        new.retain(|test| test.kind == Kind::Case && !unloaded.holds(test));
        removed = ruling.vanished(&pairing, &mut new);
        ruling.newly_skipped(&pairing);
        ruling.unloaded(&unloaded, &new, &baseline.tests);
        ruling.left_out(baseline, now);
        ruling.must_pass(now);
        if passed + failed == 0 {
            let none_chosen = skipped == 0 && !now.tests.is_empty();
            ruling.object(if none_chosen {
                "`only` and `ignore` leave no test"
            } else {
                "no test ran"
            });
        }
    }
    ruling.failures(&pairing);
    if passed < options.min_passed {
        ruling.object(format!("at least {} must pass", options.min_passed));
    }

    let status = Status::pass_if(ruling.objections.is_empty());
    let mut summary = vec![format!(
        "{passed} passed, {failed} failed, {skipped} skipped"
    )];
    summary.extend(ruling.objections.into_iter().chain(ruling.remarks));
    let findings = [
        ruling.to_mend,
        now.evidence.clone(),
        now.advice.clone(),
        ruling.to_know,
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

impl Ruling<'_> {
    fn object(&mut self, objection: impl Into<String>) {
        self.objections.push(objection.into());
    }

    /// Objects with "N tests `what`", if there are any.
    fn object_to(&mut self, what: &str, findings: Vec<Finding>) {
        if !findings.is_empty() {
            self.object(format!("{} {what}", counted(findings.len(), "test")));
            self.to_mend.extend(findings);
        }
    }

    /// Remarks on "N tests `what`" and names them, if there are any. What an option excuses is still told.
    fn disclose<'t>(&mut self, what: &str, tests: impl Iterator<Item = &'t Test>) {
        let findings: Vec<_> = tests
            .map(|test| Finding::new(format!("{} is {what}", test.label())))
            .collect();
        if !findings.is_empty() {
            self.remarks
                .push(format!("{} {what}", counted(findings.len(), "test")));
            self.to_know.extend(findings);
        }
    }

    fn faults(&mut self, now: &Results) {
        let kinds: BTreeSet<_> = now.faults.iter().map(|(fault, _)| *fault).collect();
        for kind in kinds {
            self.object(kind.summary());
            let of_kind = now.faults.iter().filter(|(fault, _)| *fault == kind);
            self.to_mend
                .extend(of_kind.map(|(_, finding)| finding.clone()));
        }
    }

    /// Returns how many tests are gone with no excuse. Takes their new names out of `new`.
    fn vanished(&mut self, pairing: &Pairing, new: &mut Vec<&Test>) -> usize {
        let (mut new_skipped, mut new_running): (Vec<&Test>, Vec<&Test>) = new
            .drain(..)
            .rev()
            .partition(|test| test.outcome == Outcome::Skipped);
        let (allowed, mut vanished): (Vec<&Test>, Vec<&Test>) = pairing
            .vanished
            .iter()
            .partition(|test| self.options.allow_removed.matches(test));
        let allowed_cases = allowed.into_iter().filter(|test| test.kind == Kind::Case);
        self.disclose("gone, which `allow-removed` excuses", allowed_cases);
        vanished.retain(|test| match test.kind {
            Kind::Case => true,
            Kind::Parent => test.outcome == Outcome::Failed || self.options.must_pass.matches(test),
            Kind::StandIn => false,
        });
        // A skipped test must not take the new name that a passing one needs.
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
                self.to_know.push(Finding::new(message));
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
            self.remarks
                .push(format!("{} renamed", counted(renamed, "test")));
        }
        let count = removed.len();
        self.object_to("removed since the baseline", removed);
        count
    }

    fn newly_skipped(&mut self, pairing: &Pairing) {
        let ran = pairing
            .kept
            .iter()
            .filter(|(before, _)| before.outcome != Outcome::Skipped);
        let (allowed, refused): (Vec<_>, Vec<_>) = ran
            .filter(|(_, now)| now.outcome == Outcome::Skipped)
            // A quiet runner does not name what it skips.
            .map(|(before, now)| {
                if now.is_unnamed() {
                    Test {
                        message: String::new(),
                        ..(*before).clone()
                    }
                } else {
                    (*now).clone()
                }
            })
            .partition(|test| self.options.allow_removed.matches(test));
        self.disclose(
            "newly skipped, which `allow-removed` excuses",
            allowed.iter(),
        );
        let findings = refused
            .iter()
            .map(|test| test.finding("is skipped now, and was not at the baseline"));
        self.object_to("newly skipped", findings.collect());
    }

    /// Says what `only` and `ignore` keep out of the counts, so that the summary does not speak for the whole suite.
    fn left_out(&mut self, baseline: &Results, now: &Results) {
        let options = self.options;
        let keys = match (options.only.is_empty(), options.ignore.is_empty()) {
            (true, true) => return,
            (false, true) => "`only`",
            (true, false) => "`ignore`",
            (false, false) => "`only` and `ignore`",
        };
        let is_left_out = |test: &&Test| !is_in_scope(options, test);
        let left_out: Vec<_> = now.tests.iter().filter(is_left_out).collect();
        let [_, failed, _] = tally(left_out.iter().copied());
        if !left_out.is_empty() {
            self.remarks.push(format!(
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
        self.disclose(&format!("gone, but left out by {keys}"), gone);
    }

    /// Neither deleting a module nor skipping it mends its load error.
    fn unloaded(&mut self, unloaded: &Unloaded, new: &[&Test], known: &[Test]) {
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
        let (_, excused) = unloaded.account(&[], |module| !is_expected(module));
        if !excused.is_empty() {
            let modules = counted(excused.len(), "module");
            self.remarks.push(format!(
                "{modules} that did not load went unmended, which the options excuse"
            ));
        }
        let (moved, gone) = unloaded.account(new, is_expected);
        self.to_know.extend(moved);
        if !gone.is_empty() {
            self.object("tests that did not load are gone or skipped, not mended");
            self.to_mend.extend(gone);
        }
    }

    /// Looks at every test, so that `only` and `ignore` cannot excuse one.
    fn must_pass(&mut self, now: &Results) {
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
        self.object_to("in `must-pass` did not pass", findings);
    }

    fn failures(&mut self, pairing: &Pairing) {
        let kept = pairing
            .kept
            .iter()
            .map(|(before, now)| (*now, before.outcome == Outcome::Failed));
        let appeared = pairing.appeared.iter().map(|now| (*now, false));
        let (old, new): (Vec<_>, Vec<_>) = kept
            .chain(appeared)
            .filter(|(test, _)| test.outcome == Outcome::Failed)
            .partition(|(_, failed_before)| *failed_before);
        let findings = |tests: Vec<(&Test, bool)>, what| -> Vec<_> {
            tests.iter().map(|(test, _)| test.finding(what)).collect()
        };

        let has_baseline = !(pairing.kept.is_empty() && pairing.vanished.is_empty());
        if self.options.expect == Expect::NoRegressions {
            if has_baseline {
                self.object_to("newly failing", findings(new, "failed"));
                if !old.is_empty() {
                    self.remarks.push(format!(
                        "{} still failing as at the baseline",
                        counted(old.len(), "test")
                    ));
                }
                self.to_know
                    .extend(findings(old, "failed, as at the baseline"));
                return;
            }
            self.remarks
                .push("no usable baseline, so all must pass".to_owned());
        } else if !has_baseline {
            self.remarks
                .push("no baseline of tests, so a removed one would go unseen".to_owned());
        }
        self.object_to("to mend", findings([new, old].concat(), "failed"));
    }
}
