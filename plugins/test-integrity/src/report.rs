//! Builds the report. Its summary says that no test was removed only if every changed test file
//! could be parsed.

use std::collections::BTreeSet;

use goalpost_sdk::{Inputs, Report, Status, text::counted};

use crate::findings::{Findings, Issue};

pub struct Outcome {
    findings: Findings,
    strict: bool,
    /// What the rules find when nothing is allowed. What is only here is listed as excused.
    unexcused: Findings,
    /// The setting that excuses it.
    excuser: &'static str,
}

impl Outcome {
    pub fn new(findings: Findings, strict: bool) -> Self {
        Self {
            findings,
            strict,
            unexcused: Findings::default(),
            excuser: "",
        }
    }

    pub fn excusing(self, unexcused: Findings, excuser: &'static str) -> Self {
        Self {
            unexcused,
            excuser,
            ..self
        }
    }

    fn failures(&self) -> impl Iterator<Item = &Issue> {
        let refused = self.findings.for_review.iter().filter(|_| self.strict);
        self.findings.shortcuts.iter().chain(refused)
    }

    pub fn fails(&self) -> bool {
        self.failures().next().is_some()
    }

    /// Lets the user approve the failure, if a goal could ask for every reason of it.
    pub fn offer_approval(&self, inputs: &dyn Inputs) {
        if self.fails() && self.failures().all(|issue| issue.is_approvable) {
            let subjects: BTreeSet<_> = self.failures().map(Issue::subject).collect();
            let paths: BTreeSet<_> = self.failures().map(|issue| issue.path.clone()).collect();
            inputs.offer_approval(&Vec::from_iter(subjects), &Vec::from_iter(paths));
        }
    }

    pub fn to_report(&self) -> Report {
        let Self {
            findings,
            strict,
            unexcused,
            excuser,
        } = self;
        let excused = unexcused.difference(findings);
        let is_fully_read = findings.unsupported_files == 0;
        let is_intact = is_fully_read
            && findings.dropped_tests == 0
            && unexcused.dropped_tests == 0
            && excused.is_empty();

        let headline = match findings.shortcuts.len() {
            0 if is_intact => "no test was removed, skipped or emptied".to_owned(),
            0 if !is_fully_read => "no shortcut found in the files that were read".to_owned(),
            0 if !excused.is_empty() => format!("no shortcut found outside {excuser}"),
            0 => "no shortcut found".to_owned(),
            count if findings.has_fitted_code => {
                format!("{} to passing tests", counted(count, "shortcut"))
            }
            count => format!("tests are weakened in {}", counted(count, "place")),
        };
        let review = if *strict {
            "that `strict` refuses"
        } else {
            "to review"
        };
        let counts = [
            (
                findings.dropped_tests,
                "test",
                "gone that had been skipped or gave way to another",
            ),
            (
                findings.unsupported_files,
                "test file",
                "changed that no rule reads",
            ),
            (findings.for_review.len(), "change", review),
            (
                findings.doubts.len(),
                "place",
                "where the code names a test's input",
            ),
            (excused.len(), "change", &format!("that {excuser} excuses")),
        ];
        let mut summary = vec![headline];
        for (count, noun, description) in counts {
            if count > 0 {
                summary.push(format!("{} {description}", counted(count, noun)));
            }
        }

        let listed = findings.issues().map(Issue::to_finding);
        let allowed = excused.into_iter().map(Issue::to_allowed_finding);
        Report::new(Status::pass_if(!self.fails()), summary.join("; "))
            .count(
                "findings",
                findings.shortcuts.len() + findings.for_review.len(),
            )
            .findings(listed.chain(allowed))
    }
}
