//! Reads the output of Jest's `--json`, which Vitest writes too.

use std::collections::HashSet;

use serde::Deserialize;

use super::{Document, LossyString};
use crate::{
    formats::{TOTALS_DISAGREE, outside_error},
    results::{Outcome, Results, RunError, SourceLocation, Test},
    stack_trace,
};

const SUITE_ERROR: &str = "Test suite failed to run";
const NO_TESTS: [&str; 3] = [
    "must contain at least one test",
    "No test suite found in file",
    "No test found in suite",
];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct File {
    name: LossyString,
    status: LossyString,
    message: LossyString,
    assertion_results: Vec<Assertion>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Assertion {
    ancestor_titles: Vec<LossyString>,
    title: LossyString,
    status: LossyString,
    /// Whether the test was declared with `test.failing`.
    failing: Option<bool>,
    failure_messages: Option<Vec<LossyString>>,
    location: Option<Location>,
}

#[derive(Deserialize)]
struct Location {
    line: Option<usize>,
}

pub fn read(report: &Document, results: &mut Results) -> Result<(), &'static str> {
    let first = results.tests.len();
    let earlier_errors = results.run_errors.len();
    for file in report.files.iter().flatten() {
        read_file(file, results);
    }
    if has_unlisted_suite_error(report) {
        let message = "a hook such as `afterAll` failed in a file that also has a failed test";
        results.add_error_outside_tests(&outside_error("Vitest", message));
    }
    let tests = &results.tests[first..];
    if report.was_interrupted == Some(true) {
        return Err("the run was interrupted");
    }
    if report.total.is_some_and(|total| total != tests.len()) {
        return Err(TOTALS_DISAGREE);
    }
    let is_explained = results.run_errors.len() > earlier_errors
        || tests.iter().any(|test| test.outcome == Outcome::Failed);
    if report.success == Some(false) && !is_explained && !tests.is_empty() {
        results.add_error(
            RunError::UnexplainedExit,
            "the report says that the run failed, and shows no failed test",
        );
    }
    Ok(())
}

/// Returns whether Vitest counts more failed suites than its failed tests and files account for.
/// That is the only trace of a failed hook in a `describe`, once a test in the same file fails.
fn has_unlisted_suite_error(report: &Document) -> bool {
    let mut explained = 0;
    for file in report.files.iter().flatten() {
        if &*file.status != "failed" {
            continue;
        }
        // The empty list of titles stands for the file, which Vitest counts as a suite too.
        let mut suites = HashSet::new();
        for assertion in &file.assertion_results {
            if &*assertion.status == "failed" {
                let titles: Vec<&str> = assertion.ancestor_titles.iter().map(|t| &**t).collect();
                suites.extend((0..=titles.len()).map(|depth| titles[..depth].to_vec()));
            }
        }
        if suites.is_empty() && file.message.is_empty() {
            // A hook's failure is reported for this file already, and its depth is unknown.
            return false;
        }
        explained += suites.len().max(1);
    }
    // Only Jest writes `wasInterrupted`.
    report.was_interrupted.is_none() && report.failed_suites.is_some_and(|all| all > explained)
}

fn read_file(file: &File, results: &mut Results) {
    results.tests.extend(
        file.assertion_results
            .iter()
            .map(|assertion| assertion.test(&file.name)),
    );

    let has_failed_test = file
        .assertion_results
        .iter()
        .any(|assertion| &*assertion.status == "failed");
    // In Jest's report, the file's message only repeats the failed tests, each after a bullet. In
    // Vitest's, it is an error of the file itself.
    let has_own_error = file.message.contains(SUITE_ERROR)
        || !(file.message.is_empty() || file.message.contains('●'));
    if &*file.status != "failed" || (has_failed_test && !has_own_error) {
        return;
    }
    let message = file
        .message
        .rsplit(SUITE_ERROR)
        .next()
        .filter(|message| !message.is_empty());
    let message = message.unwrap_or("a hook such as `beforeAll` failed. Run the file to see why");
    let entry = Test {
        location: Some(SourceLocation {
            path: file.name.to_owned(),
            line: None,
        }),
        ..Test::default()
    };
    let entry = entry
        .in_file(&file.name)
        .with_explanation(stack_trace::parse(message, &file.name));
    if file.assertion_results.is_empty() && !NO_TESTS.iter().any(|mark| message.contains(mark)) {
        results.add_load_error(entry);
    } else {
        results.add_error_outside_tests(&entry);
    }
}

impl Assertion {
    fn test(&self, path: &str) -> Test {
        let outcome = match &*self.status {
            "passed" if self.failing != Some(true) => Outcome::Passed,
            "passed" | "pending" | "skipped" | "todo" | "disabled" => Outcome::Skipped,
            _ => Outcome::Failed,
        };
        let groups: Vec<_> = self
            .ancestor_titles
            .iter()
            .map(|title| &**title)
            .filter(|title| !title.is_empty())
            .collect();
        let mut test = Test::new(&groups.join("::"), &self.title, outcome).in_file(path);
        test.location = Some(SourceLocation {
            path: path.to_owned(),
            line: self.location.as_ref().and_then(|at| at.line),
        });
        match self.failure_messages.as_deref() {
            Some([first, ..]) if outcome == Outcome::Failed => {
                test.with_explanation(stack_trace::parse(first, path))
            }
            _ => test,
        }
    }
}
