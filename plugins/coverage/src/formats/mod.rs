//! Finds the coverage reports among a command's files and output. Each format has its own module,
//! and one row in [`FORMATS`].

mod cobertura;
mod go;
mod jacoco;
mod lcov;

use std::{io::BufRead, path::Path};

use goalpost_sdk::{Blob, Context, Finding, LineScanner, Output, ReportFile, Result, ensure, xml};

use crate::{
    measure::{Files, Ratio},
    merge::{ParsedReport, merge},
    scope::Scope,
};

const FORMATS: &[Format] = &[cobertura::FORMAT, jacoco::FORMAT, lcov::FORMAT, go::FORMAT];

struct Format {
    /// Returns the offset at which a report in this format starts in the line, if one does.
    find_start: fn(&str) -> Option<usize>,
    /// Reads one report into the files. It returns false if the text turns out to be in another
    /// format.
    read: fn(&mut LineScanner, &Scope, &mut Files) -> Result<bool>,
    /// Returns whether a file in which no report was found is still named like one in this format,
    /// and so must have been cut off.
    is_truncated: fn(&ReportFile) -> bool,
}

const ADVICE: &str = "Have the command write lcov, Cobertura, JaCoCo or a Go profile into \
                      $GOALPOST_OUT, as `coverage xml -o $GOALPOST_OUT/coverage.xml`, `c8 -r \
                      lcovonly -o $GOALPOST_OUT` and `go test \
                      -coverprofile=$GOALPOST_OUT/cover.out` do, or name its report files in \
                      `reports`.";

/// An exit code of this or more means that the command timed out, could not start or was killed.
const FIRST_ABNORMAL_EXIT: i32 = 124;

#[derive(Default)]
pub struct Run {
    pub files: Files,
    /// The entries that are outside the check's `files`, as the reports spell them.
    pub left_out: Vec<String>,
    /// The reasons why `files` may be incomplete.
    pub errors: Vec<Finding>,
}

pub fn read_all(outputs: &[Output], scope: &Scope) -> Run {
    let mut reports = Vec::new();
    let mut errors = Vec::new();
    for output in outputs {
        match read_command(output, scope) {
            Ok(found) => reports.extend(found),
            Err(error) => {
                errors.push(Finding::new(format!("{error:#}. {ADVICE}")));
                errors.extend(output.tails());
            }
        }
    }
    let (reports, left_out) = scope.filter(reports);
    Run {
        files: merge(reports, &scope.locator),
        left_out,
        errors,
    }
}

fn read_command(output: &Output, scope: &Scope) -> Result<Vec<ParsedReport>> {
    let read = |label: &str, content| -> Result<_> {
        let files = read_source(content, scope)
            .with_context(|| format!("{label} is not a whole report"))?;
        Ok(files.map(|files| ParsedReport {
            label: label.to_owned(),
            files,
        }))
    };
    let mut reports = Vec::new();
    for file in &output.reports {
        let report = read(&file.path, &file.content)?;
        let is_truncated = || FORMATS.iter().any(|format| (format.is_truncated)(file));
        ensure!(
            report.is_some() || !is_truncated(),
            "{} is empty or cut off",
            file.path
        );
        reports.extend(report);
    }
    if reports.is_empty() {
        reports.extend(read("stdout", &output.stdout)?);
    }
    let label = output.label();
    let exit_code = output.exit_code;
    ensure!(
        !reports.is_empty(),
        "{label} exited with {exit_code} and left no coverage report"
    );
    ensure!(
        exit_code < FIRST_ABNORMAL_EXIT,
        "{label} exited with {exit_code}, so it did not run to its end"
    );
    ensure!(
        reports
            .iter()
            .any(|report| Ratio::of(&report.files).total > 0),
        "the report of {label} measures no line"
    );
    Ok(reports)
}

/// Returns `None` if `content` is in no known format, which is no error because one command may
/// also write reports for other checks.
fn read_source(content: &Blob, scope: &Scope) -> Result<Option<Files>> {
    let mut input = LineScanner::new(content);
    let mut files = Files::new();
    let mut found = false;
    while let Some(line) = input.peek() {
        let start_in_line = |format: &'static Format| Some((format, (format.find_start)(&line)?));
        if let Some((format, start)) = FORMATS.iter().find_map(start_in_line) {
            input.consume(start);
            found |= (format.read)(&mut input, scope, &mut files)?;
        } else if line.trim_start().starts_with("<testsuite") || line.contains("?><testsuite") {
            // A JUnit report quotes what the tests printed, which must not be read as coverage.
            break;
        } else {
            input.skip_line();
        }
    }
    Ok(found.then_some(files))
}

fn extension(file: &ReportFile) -> Option<&str> {
    Path::new(&file.path).extension()?.to_str()
}

fn is_truncated_xml(file: &ReportFile) -> bool {
    extension(file) == Some("xml") && !xml::has_end_tag(&file.content)
}
