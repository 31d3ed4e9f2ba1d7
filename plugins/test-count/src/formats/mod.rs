//! Finds the results among a command's reports and output. A format is one file, and one row of
//! [`FORMATS`].

mod cargo;
mod junit;

use std::{ops::RangeInclusive, path::Path};

use goalpost_sdk::{Blob, Output};

use crate::results::{Fault, Outcome, Results};

const FORMATS: [Format; 2] = [junit::FORMAT, cargo::FORMAT];

/// The exit codes of a command that a signal ended.
const SIGNALLED: RangeInclusive<i32> = 129..=159;

struct Format {
    /// Whether a report of this format can start at this line. The earliest such line decides,
    /// since a report may quote another.
    opens: fn(&str) -> bool,
    read: fn(&Source, &mut Results),
    /// How to get such a report.
    how: &'static str,
}

/// A report file, or one stream of a command.
struct Source<'a> {
    label: &'a str,
    content: &'a Blob,
    /// The command's stderr, when `content` is its stdout.
    stderr: Option<&'a Blob>,
    exit_code: i32,
}

pub fn read_all(outputs: &[Output]) -> Results {
    let mut results = Results::default();
    for output in outputs {
        let (first_test, known_faults) = (results.tests.len(), results.faults.len());
        read_command(output, &mut results);

        let tests = &mut results.tests[first_test..];
        let failed = tests.iter().filter(|test| test.outcome == Outcome::Failed).count();
        // Two commands may run the same tests in different ways.
        for test in tests {
            test.suite.insert_str(0, &output.name);
        }
        if results.faults.len() == known_faults && !explains_exit(failed, output.exit_code) {
            let message = format!("{} exited with {}, which no failed test explains", output.label(), output.exit_code);
            results.fault(Fault::UnexplainedExit, message);
        }
        let is_vague = |(fault, _): &(Fault, _)| !matches!(fault, Fault::Build | Fault::Load);
        if results.faults[known_faults..].iter().any(is_vague) {
            results.evidence.extend(output.tails());
        }
    }
    results
}

fn explains_exit(failed: usize, exit_code: i32) -> bool {
    // Mocha exits with its number of failures, which can look like a signal.
    exit_code == 0 || usize::try_from(exit_code) == Ok(failed) || (failed > 0 && !SIGNALLED.contains(&exit_code))
}

fn read_command(output: &Output, results: &mut Results) {
    let source = |label, content, stderr| Source { label, content, stderr, exit_code: output.exit_code };
    let mut found = false;
    for report in &output.reports {
        if read_source(&source(&report.path, &report.content, None), results) {
            found = true;
        } else if is_stump(&report.path, &report.content) {
            found = true;
            results.fault(Fault::Incomplete, format!("{} ends before any result. {}", report.path, how()));
        } else {
            // One command may also write coverage or lint reports, for other checks.
            results.advise(format!("{} is not a test report in a known format, and was left out", report.path));
        }
    }
    if !(found
        || read_source(&source("stdout", &output.stdout, Some(&output.stderr)), results)
        || read_source(&source("stderr", &output.stderr, None), results))
    {
        let (label, exit_code) = (output.label(), output.exit_code);
        results.fault(Fault::Unknown, format!("{label} exited with {exit_code} and left no test results. {}", how()));
    }
}

/// False when the source is in no known format.
fn read_source(source: &Source, results: &mut Results) -> bool {
    let mut lines = source.content.lines();
    let format = lines.find_map(|line| FORMATS.iter().find(|format| (format.opens)(&line)));
    drop(lines);
    format.inspect(|format| (format.read)(source, results)).is_some()
}

/// An XML file that was cut off before it could show what it is.
fn is_stump(path: &str, content: &Blob) -> bool {
    Path::new(path).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("xml"))
        && !content.lines().any(|line| line.contains("</") || line.contains("/>"))
}

fn how() -> String {
    FORMATS.map(|format| format.how).join(" ")
}
