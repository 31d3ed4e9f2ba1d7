//! Reads the reports that are a single JSON document: those of Jest, Vitest, Mocha and `RSpec`.

mod jest;
mod mocha;
mod rspec;
mod stream;

use serde::Deserialize;

use self::stream::{Documents, LossyString};
use super::{Format, OnStderr, Source};
use crate::results::Results;

pub const JEST: Format = Format {
    name: "Jest or Vitest JSON",
    is_start: |line| {
        has_key(
            line,
            &[
                "\"numTotalTestSuites\":",
                "\"numFailedTestSuites\":",
                "\"assertionResults\":",
            ],
        )
    },
    is_end: |_| false,
    read,
    advice: "For Jest, add `--json --outputFile=$GOALPOST_OUT/jest.json`; Vitest takes \
             `--reporter=json` for `--json`.",
    extension: None,
    on_stderr: OnStderr::Ignore,
};

pub const MOCHA: Format = Format {
    name: "Mocha JSON",
    is_start: |line| has_key(line, &["\"fullTitle\":", "\"passes\":"]),
    advice: "For Mocha, add `--reporter json --reporter-option output=$GOALPOST_OUT/mocha.json`.",
    ..JEST
};

pub const RSPEC: Format = Format {
    name: "RSpec JSON",
    is_start: |line| has_key(line, &["\"full_description\":", "\"example_count\":"]),
    advice: "For RSpec, add `--format json --out $GOALPOST_OUT/rspec.json`.",
    ..JEST
};

/// Returns whether `line` is JSON with one of `keys`. A report may start in the middle of a line,
/// after what a test printed, but a TAP comment can only be quoting one.
fn has_key(line: &str, keys: &[&str]) -> bool {
    let line = line.trim_start();
    (line.starts_with('"') || (!line.starts_with('#') && line.contains("{\"")))
        && keys.iter().any(|key| line.contains(key))
}

/// The fields of all three formats, because a stream can be parsed only once.
#[derive(Deserialize)]
struct Document {
    #[serde(rename = "testResults")]
    files: Option<Vec<jest::File>>,
    #[serde(rename = "numTotalTests")]
    total: Option<usize>,
    #[serde(rename = "numFailedTestSuites")]
    failed_suites: Option<usize>,
    success: Option<bool>,
    #[serde(rename = "wasInterrupted")]
    was_interrupted: Option<bool>,

    stats: Option<mocha::Stats>,
    passes: Option<Vec<mocha::Entry>>,
    pending: Option<Vec<mocha::Entry>>,
    failures: Option<Vec<mocha::Entry>>,

    examples: Option<Vec<rspec::Example>>,
    summary: Option<rspec::Summary>,
    messages: Option<Vec<LossyString>>,
}

impl Document {
    fn is_report(&self) -> bool {
        self.files.is_some()
            || (self.stats.is_some() && self.passes.is_some() && self.failures.is_some())
            || (self.examples.is_some() && self.summary.is_some())
    }
}

fn read(source: &Source, results: &mut Results) {
    let mut report = None;
    let mut problem = "it lacks the list of tests".to_owned();
    for document in Documents::<Document>::new(source.content) {
        match document {
            Ok(document) if !document.is_report() => {}
            Ok(_) if report.is_some() => {
                return source.report_incomplete(
                    results,
                    "it holds two reports, so a test may have printed one",
                );
            }
            Ok(document) => report = Some(document),
            Err(error) if error.is_eof() => {
                return source.report_incomplete(results, "it is cut off");
            }
            Err(error) => problem = error.to_string(),
        }
    }
    let outcome = match &report {
        Some(report) if report.files.is_some() => jest::read(report, results),
        Some(report) if report.examples.is_some() => rspec::read(report, results),
        Some(report) => mocha::read(report, results),
        None => Err(problem.as_str()),
    };
    if let Err(why) = outcome {
        source.report_incomplete(results, why);
    }
}
