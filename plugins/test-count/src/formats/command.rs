//! Chooses which of a command's report files and streams to read, and checks the results against
//! its exit code.

use std::ops::RangeInclusive;

use goalpost_sdk::{Blob, Output, ReportFile, xml};
use serde::de::IgnoredAny;

use super::{FORMATS, Format, OnStderr, Source, advice, uncaught};
use crate::results::{Counts, Outcome, Results, RunError, Test};

/// The exit codes of a command that was killed by a signal.
const SIGNAL_EXITS: RangeInclusive<i32> = 129..=159;

pub fn read_all(outputs: &[Output]) -> Results {
    let mut results = Results::default();
    for output in outputs {
        let first_test = results.tests.len();
        let first_error = results.run_errors.len();
        let has_report_file = read_report_files(output, &mut results);
        if !has_report_file {
            read_streams(output, &mut results);
        }
        if output.exit_code != 0 && results.tests.len() > first_test {
            uncaught::read(&output.stderr, &mut results);
        }

        // The command's name becomes part of the suite, because two commands may run the same tests
        // in different ways.
        for test in &mut results.tests[first_test..] {
            test.suite.insert_str(0, &output.name);
        }
        let failed = Counts::of(&results.tests[first_test..]).failed;
        if results.run_errors.len() == first_error && !explains_exit(failed, output.exit_code) {
            let message = format!(
                "{} exited with {}, which no failed test explains",
                output.label(),
                output.exit_code
            );
            results.add_error(RunError::UnexplainedExit, message);
        }
        // Build and load errors quote their own cause. For the others, the end of the output is the
        // best clue.
        let lacks_cause =
            |(error, _): &(RunError, _)| !matches!(error, RunError::Build | RunError::Load);
        if results.run_errors[first_error..].iter().any(lacks_cause) {
            results.output_tails.extend(output.tails());
        }
    }
    for (id, test) in results.tests.iter_mut().enumerate() {
        test.id = id;
    }
    results
}

/// Reads `outputs` in the way that `other` was read, so that the two can be compared.
pub fn read_like(other: &Results, outputs: &[Output]) -> Results {
    if other.by_exit_code {
        read_exit_codes(outputs)
    } else {
        read_all(outputs)
    }
}

/// Makes one test of each command.
pub fn read_exit_codes(outputs: &[Output]) -> Results {
    let mut results = Results {
        by_exit_code: true,
        ..Results::default()
    };
    for (id, output) in outputs.iter().enumerate() {
        let mut test = Test {
            id,
            ..Test::new("", &output.label(), Outcome::Passed)
        };
        if output.exit_code != 0 {
            test.outcome = Outcome::Failed;
            test.message = format!("exit code {}", output.exit_code);
            results.output_tails.extend(output.tails());
        }
        results.tests.push(test);
    }
    results
}

fn explains_exit(failed: usize, exit_code: i32) -> bool {
    // Mocha's exit code is its number of failures, which can look like a signal.
    exit_code == 0
        || usize::try_from(exit_code) == Ok(failed)
        || (failed > 0 && !SIGNAL_EXITS.contains(&exit_code))
}

/// Returns whether any of the files is a test report, even a truncated one.
fn read_report_files(output: &Output, results: &mut Results) -> bool {
    let mut found = false;
    for file in &output.reports {
        let path = &file.path;
        if let Some(format) = file
            .content
            .lines()
            .find_map(|line| Format::starting_at(&line))
        {
            found = true;
            let source = Source {
                label: path,
                content: &file.content,
                stderr: None,
                exit_code: output.exit_code,
                format,
            };
            source.read_into(results);
        } else if is_truncated(file) {
            found = true;
            let message = format!(
                "{path} ends before any result. {}",
                advice::for_runner(output)
            );
            results.add_error(RunError::Incomplete, message);
        } else {
            // This is no error, because the command may also write coverage or lint reports for
            // other checks.
            results.advise(format!(
                "{path} is not a test report in a known format, and was left out"
            ));
        }
    }
    found
}

fn read_streams(output: &Output, results: &mut Results) {
    let stdout = |format| Source {
        label: "stdout",
        content: &output.stdout,
        stderr: Some(&output.stderr),
        exit_code: output.exit_code,
        format,
    };
    let stderr = |format| Source {
        label: "stderr",
        content: &output.stderr,
        stderr: None,
        exit_code: output.exit_code,
        format,
    };
    let stdout_formats = formats_in(&output.stdout);
    let stderr_formats = formats_in(&output.stderr);
    match (&stdout_formats[..], &stderr_formats[..]) {
        ([], []) => advice::explain_missing_results(output, results),
        ([], [format]) => stderr(*format).read_into(results),
        ([first, second, ..], _) | ([], [first, second, ..]) => {
            report_two_formats(first, second, results);
        }
        ([out], [err, others @ ..]) if err.on_stderr == OnStderr::ReplacesStdout => {
            if out == err && others.is_empty() {
                stderr(*err).read_into(results);
            } else {
                report_two_formats(err, out, results);
            }
        }
        ([out], [err, ..]) if err.on_stderr == OnStderr::AddsToStdout => {
            stderr(*err).read_into(results);
            stdout(*out).read_into(results);
        }
        ([format], _) => stdout(*format).read_into(results),
    }
}

/// Returns the format that a stream starts with, and a second one if it starts after the first has
/// ended.
fn formats_in(stream: &Blob) -> Vec<&'static Format> {
    let mut formats: Vec<&Format> = Vec::new();
    for line in stream.lines() {
        match formats[..] {
            [] => formats.extend(Format::starting_at(&line)),
            // The first report was still going on, so it only quoted any second one.
            [first, ..] if (first.is_end)(&line) => formats.truncate(1),
            [first] => formats.extend(Format::starting_at(&line).filter(|&next| next != first)),
            _ => {}
        }
    }
    formats
}

fn report_two_formats(first: &Format, second: &Format, results: &mut Results) {
    let message = format!(
        "the output holds both {} and {} results, so a test may have printed some. Give each \
         runner a command of its own in a `run` table, or have it write a report file into \
         $GOALPOST_OUT.",
        first.name, second.name
    );
    results.add_error(RunError::Incomplete, message);
}

/// Returns whether a file in which no format was recognised was cut off before it could show one.
fn is_truncated(file: &ReportFile) -> bool {
    let extension = file.path.rsplit('.').next().unwrap_or_default();
    match extension.to_ascii_lowercase().as_str() {
        "xml" => !xml::has_end_tag(&file.content),
        "json" => {
            let parsed = serde_json::from_reader::<_, IgnoredAny>(file.content.utf8());
            parsed.is_err_and(|error| error.is_eof())
        }
        other => FORMATS.iter().any(|format| format.extension == Some(other)),
    }
}
