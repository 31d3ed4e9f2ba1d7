//! Mocha's `json` reporter.

use serde::Deserialize;

use super::{DISAGREES, Document, Text};
use crate::{
    results::{Outcome, Place, Results, Test},
    trace,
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
    title: Text,
    full_title: Text,
    file: Text,
    err: Option<Error>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Error {
    message: Text,
    stack: Text,
}

pub fn read(report: &Document, results: &mut Results) -> Result<(), &'static str> {
    let stats = report.stats.as_ref().ok_or(DISAGREES)?;
    for (entries, count, outcome) in [
        (&report.passes, stats.passes, Outcome::Passed),
        (&report.pending, stats.pending, Outcome::Skipped),
        (&report.failures, stats.failures, Outcome::Failed),
    ] {
        let entries = entries.as_deref().unwrap_or_default();
        if entries.len() != count {
            return Err(DISAGREES);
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
        test.place = (!self.file.is_empty()).then(|| Place {
            path: self.file.to_owned(),
            line: None,
        });
        if outcome != Outcome::Failed {
            return results.tests.push(test);
        }
        if let Some(Error { message, stack }) = &self.err {
            let body = if stack.contains(&**message) {
                stack.to_string()
            } else {
                [&**message, stack].join("\n")
            };
            test = test.explained(trace::stack(&body, &self.file));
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
            results.outside_error(&test);
            if self.title.starts_with("\"before") && !group.is_empty() {
                results
                    .unloaded
                    .push(Test::new("", group, outcome).in_file(&self.file));
            }
        } else {
            results.tests.push(test);
        }
    }
}
