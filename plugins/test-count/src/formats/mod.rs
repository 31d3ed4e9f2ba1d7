//! Finds the results among a command's reports and output. A format is one file, and one row of
//! [`FORMATS`].

mod cargo;
mod dotnet;
mod go;
mod hints;
mod json;
mod junit;
mod pytest;
mod tap;
mod unittest;
mod xml;

use std::{fmt::Display, ops::RangeInclusive};

use goalpost_sdk::{Blob, Output};
use serde::de::IgnoredAny;

use crate::results::{Fault, Outcome, Results};

const FORMATS: [&Format; 14] = [
    &dotnet::TRX,
    &dotnet::NUNIT_2,
    &dotnet::NUNIT_3,
    &dotnet::XUNIT,
    &junit::FORMAT,
    &cargo::FORMAT,
    &cargo::nextest::FORMAT,
    &go::FORMAT,
    &tap::FORMAT,
    &pytest::FORMAT,
    &unittest::FORMAT,
    &json::JEST,
    &json::MOCHA,
    &json::RSPEC,
];

/// The exit codes of a command that a signal ended.
const SIGNALLED: RangeInclusive<i32> = 129..=159;

struct Format {
    name: &'static str,
    /// Whether a report of this format can start at this line. The earliest such line decides,
    /// since a report may quote another.
    opens: fn(&str) -> bool,
    /// Whether it can end at this line. Another format that opens after its end is not quoted by it.
    closes: fn(&str) -> bool,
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
    format: &'static Format,
}

impl Source<'_> {
    fn incomplete(&self, results: &mut Results, why: impl Display) {
        let Format { name, how, .. } = self.format;
        results.fault(
            Fault::Incomplete,
            format!("{} is not a whole {name} report: {why}. {how}", self.label),
        );
    }
}

pub fn read_all(outputs: &[Output]) -> Results {
    let mut results = Results::default();
    for output in outputs {
        let (first_test, known_faults) = (results.tests.len(), results.faults.len());
        read_command(output, &mut results);

        let tests = &mut results.tests[first_test..];
        let failed = tests
            .iter()
            .filter(|test| test.outcome == Outcome::Failed)
            .count();
        // Two commands may run the same tests in different ways.
        for test in tests {
            test.suite.insert_str(0, &output.name);
        }
        if results.faults.len() == known_faults && !explains_exit(failed, output.exit_code) {
            let message = format!(
                "{} exited with {}, which no failed test explains",
                output.label(),
                output.exit_code
            );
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
    exit_code == 0
        || usize::try_from(exit_code) == Ok(failed)
        || (failed > 0 && !SIGNALLED.contains(&exit_code))
}

fn read_command(output: &Output, results: &mut Results) {
    let read = |format: &'static Format, label, content, stderr, results: &mut Results| {
        (format.read)(
            &Source {
                label,
                content,
                stderr,
                exit_code: output.exit_code,
                format,
            },
            results,
        );
    };
    let mut found = false;
    for report in &output.reports {
        if let Some(format) = report.content.lines().find_map(|line| opened_by(&line)) {
            found = true;
            read(format, report.path.as_str(), &report.content, None, results);
        } else if is_stump(&report.path, &report.content) {
            found = true;
            let message = format!(
                "{} ends before any result. {}",
                report.path,
                hints::how(output)
            );
            results.fault(Fault::Incomplete, message);
        } else {
            // One command may also write coverage or lint reports, for other checks.
            results.advise(format!(
                "{} is not a test report in a known format, and was left out",
                report.path
            ));
        }
    }
    if found {
        return;
    }

    let (stdout, stderr) = (formats_in(&output.stdout), formats_in(&output.stderr));
    let on_stderr = |format: &Format| {
        stderr
            .first()
            .is_some_and(|first| first.name == format.name)
    };
    match (stdout.as_slice(), stderr.as_slice()) {
        ([], []) => hints::explain(output, results),
        ([first, second], _) | ([], [first, second]) => two_formats(first, second, results),
        // unittest leaves stdout to the tests.
        ([first], [second]) if on_stderr(&unittest::FORMAT) && first.name == second.name => {
            read(second, "stderr", &output.stderr, None, results);
        }
        ([first], [second, ..]) if on_stderr(&unittest::FORMAT) => {
            two_formats(second, first, results)
        }
        ([format, ..], _) => {
            // nextest runs no doctests, so `cargo test --doc` often follows it.
            if on_stderr(&cargo::nextest::FORMAT) {
                read(
                    &cargo::nextest::FORMAT,
                    "stderr",
                    &output.stderr,
                    None,
                    results,
                );
            }
            read(
                format,
                "stdout",
                &output.stdout,
                Some(&output.stderr),
                results,
            );
        }
        ([], [format, ..]) => read(format, "stderr", &output.stderr, None, results),
    }
}

fn opened_by(line: &str) -> Option<&'static Format> {
    FORMATS.into_iter().find(|format| (format.opens)(line))
}

/// The format that a stream starts with, and another if one follows the end of that.
fn formats_in(stream: &Blob) -> Vec<&'static Format> {
    let mut formats: Vec<&Format> = Vec::new();
    for line in stream.lines() {
        match formats[..] {
            [] => formats.extend(opened_by(&line)),
            [first, ..] if (first.closes)(&line) => formats.truncate(1),
            [first] => formats.extend(opened_by(&line).filter(|next| next.name != first.name)),
            _ => {}
        }
    }
    formats
}

fn two_formats(first: &Format, second: &Format, results: &mut Results) {
    let message = format!(
        "the output holds both {} and {} results, so a test may have printed some. Give each runner a command \
         of its own in a `run` table, or have it write a report file into $GOALPOST_OUT.",
        first.name, second.name
    );
    results.fault(Fault::Incomplete, message);
}

/// A file that was cut off before it could show what it is.
fn is_stump(path: &str, content: &Blob) -> bool {
    match path
        .rsplit('.')
        .next()
        .unwrap_or_default()
        .to_ascii_lowercase()
        .as_str()
    {
        "xml" => !content
            .lines()
            .any(|line| line.contains("</") || line.contains("/>")),
        "json" => serde_json::from_reader::<_, IgnoredAny>(content.utf8())
            .is_err_and(|error| error.is_eof()),
        "trx" | "tap" => true,
        _ => false,
    }
}

/// A count, when `text` is only digits.
fn number(text: &str) -> Option<usize> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}
