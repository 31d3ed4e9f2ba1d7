//! Reads the output of Mocha's `json` reporter.

use serde::Deserialize;

use super::{Document, LossyString};
use crate::{
    formats::TOTALS_DISAGREE,
    results::{Outcome, Results, SourceLocation, Test},
    stack_trace,
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Stats {
    passes: usize,
    pending: usize,
    failures: usize,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Entry {
    title: LossyString,
    full_title: LossyString,
    file: LossyString,
    err: Option<Error>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Error {
    message: LossyString,
    stack: LossyString,
}

pub fn read(report: &Document, results: &mut Results) -> Result<(), &'static str> {
    let stats = report.stats.as_ref().ok_or(TOTALS_DISAGREE)?;
    for (entries, count, outcome) in [
        (&report.passes, stats.passes, Outcome::Passed),
        (&report.pending, stats.pending, Outcome::Skipped),
        (&report.failures, stats.failures, Outcome::Failed),
    ] {
        let entries = entries.as_deref().unwrap_or_default();
        if entries.len() != count {
            return Err(TOTALS_DISAGREE);
        }
        for entry in entries {
            entry.read(outcome, results);
        }
    }
    Ok(())
}

impl Entry {
    fn read(&self, outcome: Outcome, results: &mut Results) {
        let group = self
            .full_title
            .strip_suffix(&*self.title)
            .unwrap_or_default()
            .trim_end();
        let mut test = Test::new(group, &self.title, outcome).in_file(&self.file);
        if !self.file.is_empty() {
            test.location = Some(SourceLocation {
                path: self.file.to_owned(),
                line: None,
            });
        }
        if outcome != Outcome::Failed {
            return results.tests.push(test);
        }
        if let Some(Error { message, stack }) = &self.err {
            let body = if stack.contains(&**message) {
                stack.to_string()
            } else {
                [&**message, stack].join("\n")
            };
            test = test.with_explanation(stack_trace::parse(&body, &self.file));
        }
        // A failed hook is listed as a test, and the tests that it stopped are not listed at all.
        let is_hook = [
            "\"before all\" hook",
            "\"before each\" hook",
            "\"after all\" hook",
            "\"after each\" hook",
        ]
        .iter()
        .any(|hook| self.title.starts_with(hook));
        if is_hook || &*self.title == "Uncaught error outside test suite" {
            results.add_error_outside_tests(&test);
            if self.title.starts_with("\"before") && !group.is_empty() {
                results
                    .load_failures
                    .push(Test::new("", group, outcome).in_file(&self.file));
            }
        } else {
            results.tests.push(test);
        }
    }
}
