//! Reads the output of Ruby's test-unit with `-v`.
//!
//! Each test has a line, under a tree of its classes. Any failure or skip follows it at once,
//! between two rules.

use super::{Format, OnStderr, Source, TOTALS_DISAGREE, parse_count};
use crate::results::{Outcome, Results, RunError, SourceLocation, Test};

pub const FORMAT: Format = Format {
    name: "test-unit -v",
    is_start: |line| line.starts_with("Loaded suite "),
    is_end: |line| totals(line).is_some(),
    read,
    advice: "For test-unit, add `-v`, or with Rake `TESTOPTS=-v`.",
    extension: None,
    on_stderr: OnStderr::Ignore,
};

/// Reads the numbers of tests and of faults from `3 tests, 5 assertions, 1 failures, 0 errors, ...`.
fn totals(line: &str) -> Option<(usize, usize)> {
    let mut parts = line.trim_end().split(", ");
    let mut next = |noun| parse_count(parts.next()?.strip_suffix(noun)?);
    let tests = next(" tests")?;
    next(" assertions")?;
    let faults = next(" failures")? + next(" errors")? + next(" pendings")? + next(" omissions")?;
    Some((tests, faults))
}

#[derive(Default)]
struct Run {
    tests: Vec<Test>,
    classes: Vec<String>,
    faults: usize,
    /// The lines since an opening rule.
    details: Option<Vec<String>>,
}

impl Run {
    fn read_line(&mut self, line: &str) {
        if line.len() > 20 && line.bytes().all(|byte| byte == b'=') {
            match self.details.take() {
                Some(details) => self.read_details(&details),
                None => self.details = Some(Vec::new()),
            }
            return;
        }
        if let Some(details) = &mut self.details {
            // A rule that a test printed has no heading after it.
            if !details.is_empty() || heading(line).is_some() {
                return details.push(line.to_owned());
            }
            self.details = None;
        }
        let text = line.trim_start_matches(' ');
        let depth = (line.len() - text.len()) / 2;
        if let Some(name) = test_name(line).filter(|_| depth > 0) {
            self.classes.truncate(depth);
            self.tests
                .push(Test::new(&self.classes.join("::"), name, Outcome::Passed));
        } else if let Some(class) = text.strip_suffix(": ") {
            self.classes.truncate(depth);
            self.classes.push(class.to_owned());
        }
    }

    fn read_details(&mut self, details: &[String]) {
        let Some(outcome) = details.first().and_then(|line| heading(line)) else {
            return;
        };
        self.faults += usize::from(outcome != Outcome::Passed);
        let Some(test) = self.tests.last_mut() else {
            return;
        };
        if outcome != Outcome::Passed && test.outcome != Outcome::Failed {
            test.outcome = outcome;
            test.location = details
                .iter()
                .find_map(|line| SourceLocation::parse(line.split_once(":in ")?.0));
            // The indented lines quote the test's source.
            let own_lines = details.iter().filter(|line| !line.starts_with("  "));
            test.message = own_lines.flat_map(|line| [line, "\n"]).collect();
        }
    }
}

/// Tabs follow a test's name and its colon, unless those end on a tab stop past the column of marks.
fn test_name(line: &str) -> Option<&str> {
    let is_last_stop = |column: usize| column >= 64 && column.is_multiple_of(8);
    let colon = line.find(":\t").or_else(|| {
        let mut columns = line.char_indices().zip(1..);
        let ((at, _), _) = columns.find(|&((at, char), column)| {
            char == ':' && is_last_stop(column) && !line[at + 1..].starts_with([' ', ':'])
        })?;
        Some(at)
    })?;
    Some(line[..colon].trim_start_matches(' '))
}

fn heading(line: &str) -> Option<Outcome> {
    match line.split_once(": ")?.0 {
        "Failure" | "Error" => Some(Outcome::Failed),
        "Pending" | "Omission" => Some(Outcome::Skipped),
        "Notification" => Some(Outcome::Passed),
        _ => None,
    }
}

fn read(source: &Source, results: &mut Results) {
    let mut run = None;
    for line in source.content.lines() {
        if (FORMAT.is_start)(&line) {
            run.get_or_insert_with(Run::default);
        } else if let Some(totals) = totals(&line) {
            match run.take() {
                Some(run) if (run.tests.len(), run.faults) == totals => {
                    results.tests.extend(run.tests);
                }
                Some(run) if run.tests.is_empty() => {
                    results.add_error(RunError::UnknownFormat, FORMAT.advice);
                }
                _ => source.report_incomplete(results, TOTALS_DISAGREE),
            }
        } else if let Some(run) = &mut run {
            run.read_line(&line);
        }
    }
    if run.is_some() {
        source.report_incomplete(results, "it ends before its totals");
    }
}
