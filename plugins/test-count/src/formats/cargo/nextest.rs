//! What `cargo nextest run` prints. A status ends in column 12, and the totals must agree.

use std::{collections::HashMap, iter};

use super::block::Captured;
use crate::{
    formats::{Format, Source, number},
    results::{Outcome, Results, Test, tally},
};

pub const FORMAT: Format = Format {
    name: "nextest",
    opens,
    closes: |line| Totals::parse(line).is_some(),
    read,
    how: "For nextest, add `--no-fail-fast --status-level skip`.",
};

const STATUS_WIDTH: usize = 12;

fn opens(line: &str) -> bool {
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
            Some(run) if run.totals.is_none() || !opens(&line) => run.read(&line),
            _ if opens(&line) => runs.push(Run::default()),
            _ => {}
        }
    }
    for run in runs {
        run.finish(source, results);
    }
}

/// Splits `STATUS [TIME] REST`.
fn columns(line: &str) -> Option<(&str, &str)> {
    let (status, rest) = line.split_at_checked(STATUS_WIDTH)?;
    Some((
        status.trim_start(),
        rest.strip_prefix(" [")?.split_once("] ")?.1,
    ))
}

/// `None` for the lines that tell of progress.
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
        } else if let Some((outcome, rest)) =
            columns(line).and_then(|(status, rest)| Some((outcome(status)?, rest)))
        {
            let id = rest
                .strip_prefix('(')
                .and_then(|rest| rest.split_once(") "))
                .map_or(rest, |(_, id)| id);
            self.record(id.trim(), outcome);
        } else if let Some(index) = self.latest.filter(|_| !line.contains('─')) {
            self.tests[index]
                .1
                .read(line.strip_prefix("    ").unwrap_or(line));
        }
    }

    /// The last attempt decides.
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
                .map(|(test, output)| test.explained(output.explanation())),
        );
        let Some(totals) = self.totals else {
            return source.incomplete(results, "it ends before its summary");
        };
        let [passed, failed, skipped] = tally(&results.tests[first..]);
        if totals.was_cancelled {
            source.incomplete(results, "the run stopped before its last test");
        } else if (passed, passed + failed) != (totals.passed, totals.run)
            || skipped > totals.skipped
        {
            source.incomplete(results, "its tests disagree with its totals");
        } else {
            // Skipped tests are only counted, unless the status level shows them.
            let unnamed = Test {
                outcome: Outcome::Skipped,
                ..Test::default()
            };
            results.tests.extend(iter::repeat_n(
                unnamed,
                (totals.skipped - skipped).min(MOST_UNNAMED),
            ));
        }
    }
}

/// Keeps a garbled count from filling the memory.
const MOST_UNNAMED: usize = 100_000;

impl Totals {
    /// Reads `Summary [ 0.1s] 2/3 tests run: 1 passed (1 slow), 1 failed, 0 skipped`.
    fn parse(line: &str) -> Option<Self> {
        let (_, rest) = columns(line).filter(|(status, _)| *status == "Summary")?;
        let (run, counts) = rest.split_once(" run: ")?;
        let count = |word| number(counts.split_once(word)?.0.rsplit(' ').next()?);
        Some(Self {
            run: number(run.split([' ', '/']).next()?)?,
            passed: count(" passed")?,
            skipped: count(" skipped")?,
            was_cancelled: run.contains('/'),
        })
    }
}
