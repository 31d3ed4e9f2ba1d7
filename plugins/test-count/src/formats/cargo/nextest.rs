//! Reads the output of `cargo nextest run`. A line counts as a result only if its status ends in
//! column 12, and the results must agree with the totals.

use std::{collections::HashMap, iter};

use super::captured::Captured;
use crate::{
    formats::{Format, OnStderr, Source, TOTALS_DISAGREE, parse_count},
    results::{Counts, Outcome, Results, Test},
};

pub const FORMAT: Format = Format {
    name: "nextest",
    is_start,
    is_end: |line| Totals::parse(line).is_some(),
    read,
    advice: "For nextest, add `--no-fail-fast --status-level skip`.",
    extension: None,
    // nextest runs no doctests, so `cargo test --doc` often follows it.
    on_stderr: OnStderr::AddsToStdout,
};

const STATUS_WIDTH: usize = 12;
/// The cap on tests that are only counted, which keeps a garbled count from using up the memory.
const MAX_UNNAMED: usize = 100_000;

fn is_start(line: &str) -> bool {
    line.starts_with("    Starting ") && line.contains(" across ") && line.contains(" binar")
}

#[derive(Default)]
struct Run {
    tests: Vec<(Test, Captured)>,
    indexes: HashMap<String, usize>,
    /// The test whose output follows.
    latest: Option<usize>,
    totals: Option<Totals>,
}

struct Totals {
    run: usize,
    passed: usize,
    skipped: usize,
    was_cancelled: bool,
}

fn read(source: &Source, results: &mut Results) {
    let mut runs: Vec<Run> = Vec::new();
    for line in source.content.lines() {
        match runs.last_mut() {
            Some(run) if run.totals.is_none() || !is_start(&line) => run.read(&line),
            _ if is_start(&line) => runs.push(Run::default()),
            _ => {}
        }
    }
    for run in runs {
        run.finish(source, results);
    }
}

/// Splits `STATUS [TIME] REST` into the status and the rest.
fn columns(line: &str) -> Option<(&str, &str)> {
    let (status, rest) = line.split_at_checked(STATUS_WIDTH)?;
    Some((
        status.trim_start(),
        rest.strip_prefix(" [")?.split_once("] ")?.1,
    ))
}

/// Returns `None` for a status that only shows progress, such as `SLOW`.
fn outcome(status: &str) -> Option<Outcome> {
    let word = if status.starts_with("TRY ") {
        status.splitn(3, ' ').nth(2)?
    } else {
        status
    };
    match word.split(' ').next()? {
        "PASS" | "LEAK" | "FLAKY" | "TMPASS" | "TIMEOUT-PASS" => Some(Outcome::Passed),
        "SKIP" => Some(Outcome::Skipped),
        "FAIL" | "XFAIL" | "TIMEOUT" | "TMT" | "ABORT" | "ABRT" | "SEGV" | "KILL" | "LEAK-FAIL"
        | "LKFAIL" | "FL+LK" => Some(Outcome::Failed),
        word => word.starts_with("SIG").then_some(Outcome::Failed),
    }
}

impl Run {
    fn read(&mut self, line: &str) {
        if let Some(totals) = Totals::parse(line) {
            self.totals = Some(totals);
            self.latest = None;
        } else if let Some((status, rest)) = columns(line)
            && let Some(outcome) = outcome(status)
        {
            let id = rest
                .strip_prefix('(')
                .and_then(|rest| rest.split_once(") "))
                .map_or(rest, |(_, id)| id);
            self.record(id.trim(), outcome);
        } else if let Some(index) = self.latest
            && !line.contains('─')
        {
            let (_, captured) = &mut self.tests[index];
            captured.read(line.strip_prefix("    ").unwrap_or(line));
        }
    }

    /// Records a result. If the test was retried, the last attempt decides its outcome.
    fn record(&mut self, id: &str, outcome: Outcome) {
        let Some((binary, name)) = id.split_once(' ') else {
            return;
        };
        let index = *self
            .indexes
            .entry(format!("{binary} {}", name.trim()))
            .or_insert(self.tests.len());
        if index == self.tests.len() {
            let (module, leaf) = name.trim().rsplit_once("::").unwrap_or(("", name.trim()));
            self.tests.push((
                Test {
                    suite: binary.to_owned(),
                    ..Test::new(module, leaf, outcome)
                },
                Captured::default(),
            ));
        }
        self.tests[index].0.outcome = outcome;
        self.latest = (outcome == Outcome::Failed && self.totals.is_none()).then_some(index);
    }

    fn finish(self, source: &Source, results: &mut Results) {
        let first = results.tests.len();
        results.tests.extend(
            self.tests
                .into_iter()
                .map(|(test, output)| test.with_explanation(output.explanation())),
        );
        let Some(totals) = self.totals else {
            return source.report_incomplete(results, "it ends before its summary");
        };
        let Counts {
            passed,
            failed,
            skipped,
        } = Counts::of(&results.tests[first..]);
        if totals.was_cancelled {
            source.report_incomplete(results, "the run stopped before its last test");
        } else if (passed, passed + failed) != (totals.passed, totals.run)
            || skipped > totals.skipped
        {
            source.report_incomplete(results, TOTALS_DISAGREE);
        } else {
            // Skipped tests are only counted, unless the status level shows them.
            let unnamed = Test {
                outcome: Outcome::Skipped,
                ..Test::default()
            };
            results.tests.extend(iter::repeat_n(
                unnamed,
                (totals.skipped - skipped).min(MAX_UNNAMED),
            ));
        }
    }
}

impl Totals {
    /// Parses `Summary [ 0.1s] 2/3 tests run: 1 passed (1 slow), 1 failed, 0 skipped`.
    fn parse(line: &str) -> Option<Self> {
        let (_, rest) = columns(line).filter(|(status, _)| *status == "Summary")?;
        let (run, counts) = rest.split_once(" run: ")?;
        let count = |word| parse_count(counts.split_once(word)?.0.rsplit(' ').next()?);
        Some(Self {
            run: parse_count(run.split([' ', '/']).next()?)?,
            passed: count(" passed")?,
            skipped: count(" skipped")?,
            was_cancelled: run.contains('/'),
        })
    }
}
