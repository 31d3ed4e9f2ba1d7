//! Reads the output of Minitest with `-v`, which Rails' runner prints too.
//!
//! What a test prints, and tests that run in parallel, can push an outcome off its line. So the
//! list of failures and skips has the last word.

use std::collections::HashMap;

use super::{Format, OnStderr, Source, TOTALS_DISAGREE, parse_count};
use crate::results::{Counts, Outcome, Results, SourceLocation, Test};

pub const FORMAT: Format = Format {
    name: "Minitest -v",
    is_start: |line| line.starts_with("Run options: ") && line.contains("--seed"),
    is_end: |line| totals(line).is_some(),
    read,
    advice: "For Minitest, add `-v`, or with Rake `TESTOPTS=-v`.",
    extension: None,
    on_stderr: OnStderr::Ignore,
};

/// Reads a line such as `3 runs, 5 assertions, 1 failures, 0 errors, 1 skips`.
fn totals(line: &str) -> Option<Counts> {
    let mut parts = line.trim_end().split(", ");
    let mut next = |noun| parse_count(parts.next()?.strip_suffix(noun)?);
    let runs = next(" runs")?;
    next(" assertions")?;
    let failed = next(" failures")? + next(" errors")?;
    let skipped = next(" skips")?;
    Some(Counts {
        passed: runs.checked_sub(failed + skipped)?,
        failed,
        skipped,
    })
}

/// Splits `Class#test_name = ` off the start of `line`, and returns the name and the rest.
fn split_name(line: &str) -> Option<(&str, &str)> {
    let method = line.find("#test_")?;
    // A description may hold ` = ` itself, so the one before the time is preferred.
    let ends = || {
        line[method..]
            .match_indices(" = ")
            .map(|(at, _)| method + at)
    };
    let is_timed = |at: &usize| outcome_after_time(&line[at + 3..]).is_some();
    let next_test = line[method + 1..]
        .find("#test_")
        .map_or(line.len(), |at| method + at);
    let end = ends()
        .take_while(|at| *at < next_test)
        .find(is_timed)
        .or_else(|| ends().next())?;
    Some((&line[..end], &line[end + 3..]))
}

/// Reads `0.01 s = F`.
fn outcome_after_time(text: &str) -> Option<Outcome> {
    let (time, mark) = text.split_once(" s = ")?;
    time.parse::<f32>().ok()?;
    match mark.chars().next()? {
        'F' | 'E' => Some(Outcome::Failed),
        'S' => Some(Outcome::Skipped),
        _ => Some(Outcome::Passed),
    }
}

/// Reads the first line of an entry in the list, such as `  1) Failure:`.
fn heading(line: &str) -> Option<Outcome> {
    match line.trim_start_matches(|c: char| c.is_ascii_digit() || c == ' ' || c == ')') {
        "Failure:" | "Error:" => Some(Outcome::Failed),
        "Skipped:" => Some(Outcome::Skipped),
        _ => None,
    }
}

fn new_test(name: &str, outcome: Outcome) -> Test {
    let (class, method) = name.split_once("#test_").unwrap_or_default();
    // A spec's tests are numbered in order, so a new one would rename those after it.
    let leaf = match method.split_once('_') {
        Some((number, title)) if number.len() == 4 && parse_count(number).is_some() => {
            title.to_owned()
        }
        _ => format!("test_{method}"),
    };
    Test::new(class, &leaf, outcome)
}

/// The tests of one run, from its options to its totals.
#[derive(Default)]
struct Run {
    tests: Vec<Test>,
    indexes: HashMap<String, usize>,
    /// The outcome of the entry whose heading was the last line.
    heading: Option<Outcome>,
    /// The test whose message is being read.
    explained: Option<usize>,
}

impl Run {
    fn read_line(&mut self, line: &str) {
        if let Some(outcome) = heading(line) {
            self.heading = Some(outcome);
        } else if let Some(outcome) = self.heading.take() {
            self.explained = self.read_title(line, outcome);
        } else if line.is_empty() {
            self.explained = None;
        } else if let Some(index) = self.explained {
            self.tests[index].message.extend([line, "\n"]);
        } else {
            self.read_names(line);
        }
    }

    fn read_names(&mut self, mut line: &str) {
        let mut is_alone = true;
        while let Some((name, rest)) = split_name(line) {
            let outcome = outcome_after_time(rest).filter(|_| is_alone);
            self.indexes.insert(name.to_owned(), self.tests.len());
            self.tests.push(new_test(name, outcome.unwrap_or_default()));
            line = rest;
            is_alone = false;
        }
    }

    /// Reads `Class#test_name [path:line]:`, and returns the index of that test.
    fn read_title(&mut self, line: &str, outcome: Outcome) -> Option<usize> {
        let title = line.strip_suffix(':')?;
        let located = title
            .strip_suffix(']')
            .and_then(|title| title.rsplit_once(" ["));
        let (name, place) = located
            .filter(|_| !self.indexes.contains_key(title))
            .unwrap_or((title, ""));
        let index = *self.indexes.get(name)?;
        self.tests[index].outcome = outcome;
        self.tests[index].location = SourceLocation::parse(place);

        Some(index)
    }

    /// In parallel, the outcome on a test's line may be another's. Only the list is then right.
    fn into_tests(mut self, totals: Counts) -> Option<Vec<Test>> {
        if Counts::of(&self.tests) != totals {
            let unlisted = self.tests.iter_mut().filter(|test| test.message.is_empty());
            unlisted.for_each(|test| test.outcome = Outcome::Passed);
        }
        (Counts::of(&self.tests) == totals).then_some(self.tests)
    }
}

fn read(source: &Source, results: &mut Results) {
    let mut run = None;
    for line in source.content.lines() {
        if (FORMAT.is_start)(&line) {
            run.get_or_insert_with(Run::default);
        } else if let Some(totals) = totals(&line) {
            match run.take().and_then(|run| run.into_tests(totals)) {
                Some(tests) => results.tests.extend(tests),
                None => source.report_incomplete(results, TOTALS_DISAGREE),
            }
        } else if let Some(run) = &mut run {
            run.read_line(&line);
        }
    }
    if run.is_some() {
        source.report_incomplete(results, "it ends before its totals");
    }
}
