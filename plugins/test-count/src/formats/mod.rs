//! Finds the test results among a command's reports and output.
//!
//! To add a format, write a module with a [`Format`] in it, and add that to [`FORMATS`].

mod advice;
mod cargo;
mod command;
mod dotnet;
mod go;
mod json;
mod junit;
mod minitest;
mod pytest;
mod tap;
mod test_unit;
mod uncaught;
mod unittest;

use std::fmt::Display;

use goalpost_sdk::Blob;

pub use self::advice::ensure_runner_is_installed;
pub use self::command::{read_all, read_exit_codes, read_like};
use crate::results::{Results, RunError, Test};

/// If several formats can start at one line, the first in this list is chosen.
const FORMATS: &[&Format] = &[
    &dotnet::TRX,
    &dotnet::NUNIT_2,
    &dotnet::NUNIT_3,
    &dotnet::NUNIT_3_SUITE,
    &dotnet::XUNIT,
    &junit::FORMAT,
    &cargo::FORMAT,
    &cargo::nextest::FORMAT,
    &go::FORMAT,
    &tap::FORMAT,
    &pytest::FORMAT,
    &unittest::FORMAT,
    &minitest::FORMAT,
    &test_unit::FORMAT,
    &json::JEST,
    &json::MOCHA,
    &json::RSPEC,
];

const TOTALS_DISAGREE: &str = "its tests disagree with its totals";

struct Format {
    /// The name to use in messages. It also identifies the format, so it must be unique.
    name: &'static str,
    /// Returns whether a report in this format can start at a line. The first such line decides the
    /// format, because a report may quote another.
    is_start: fn(&str) -> bool,
    /// Returns whether a report can end at a line. If another format starts after the last such
    /// line, it is a second report and not a quotation.
    is_end: fn(&str) -> bool,
    read: fn(&Source, &mut Results),
    /// Tells the user how to get a complete report in this format.
    advice: &'static str,
    /// A file extension that only this format uses. If such a file has no report in it, it was cut
    /// off.
    extension: Option<&'static str>,
    on_stderr: OnStderr,
}

/// What to do with a report on stderr when stdout has one too.
#[derive(Clone, Copy, PartialEq, Eq)]
enum OnStderr {
    Ignore,
    /// Read stderr alone. The runner leaves stdout to the tests, so a report there was printed by
    /// one of them.
    ReplacesStdout,
    /// Read both, because the runner is often followed by another in the same command.
    AddsToStdout,
}

impl PartialEq for Format {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Format {
    fn starting_at(line: &str) -> Option<&'static Self> {
        FORMATS
            .iter()
            .copied()
            .find(|format| (format.is_start)(line))
    }
}

/// A report file, or one stream of a command.
struct Source<'a> {
    label: &'a str,
    content: &'a Blob,
    /// The command's stderr, if `content` is its stdout.
    stderr: Option<&'a Blob>,
    exit_code: i32,
    format: &'static Format,
}

impl Source<'_> {
    fn read_into(&self, results: &mut Results) {
        (self.format.read)(self, results);
    }

    fn report_incomplete(&self, results: &mut Results, why: impl Display) {
        let Format { name, advice, .. } = self.format;
        let message = format!(
            "{} is not a whole {name} report: {why}. {advice}",
            self.label
        );
        results.add_error(RunError::Incomplete, message);
    }
}

/// Makes the entry for an error that belongs to no test or file, and names it after the `runner`.
fn outside_error(runner: &str, message: &str) -> Test {
    Test {
        name: runner.to_owned(),
        message: message.trim().to_owned(),
        ..Test::default()
    }
}

/// Parses a count. Unlike `str::parse`, it accepts only digits.
fn parse_count(text: &str) -> Option<usize> {
    if text.starts_with('+') {
        return None;
    }
    text.parse().ok()
}

fn is_javascript_file(name: &str) -> bool {
    const EXTENSIONS: [&str; 8] = [".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".jsx", ".tsx"];
    EXTENSIONS.iter().any(|extension| name.ends_with(extension))
}
