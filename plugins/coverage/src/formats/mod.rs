//! Finds the coverage reports among a command's files and output.

mod cobertura;
mod go;
mod jacoco;
mod lcov;

use std::{io::BufRead, path::Path};

use goalpost_sdk::{Blob, Context, Finding, LineScanner, Output, Result, ensure, xml};

use crate::{
    measure::{Files, Share},
    merge::{Part, merge},
    scope::Scope,
};

const HOW: &str = "Have the command write lcov, Cobertura, JaCoCo or a Go profile into $GOALPOST_OUT, as `coverage xml \
                   -o $GOALPOST_OUT/coverage.xml`, `c8 -r lcovonly -o $GOALPOST_OUT` and `go test \
                   -coverprofile=$GOALPOST_OUT/cover.out` do, or name its report files in `reports`.";

/// The exit codes from here on are those of a command that timed out, could not start or was killed.
const FIRST_ABNORMAL_EXIT: i32 = 124;

#[derive(Default)]
pub struct Run {
    pub files: Files,
    /// The entries that are outside the check's `files`, as the reports spell them.
    pub left_out: Vec<String>,
    /// Why the files cannot be trusted to be all of them.
    pub faults: Vec<Finding>,
}

pub fn read_all(outputs: &[Output], scope: &Scope) -> Run {
    let (mut parts, mut faults) = (Vec::new(), Vec::new());
    for output in outputs {
        match read_command(output, scope) {
            Ok(found) => parts.extend(found),
            Err(error) => {
                faults.push(Finding::new(format!("{error:#}. {HOW}")));
                faults.extend(output.tails());
            }
        }
    }
    let (parts, left_out) = scope.narrow(parts);
    Run {
        files: merge(parts, &scope.locator),
        left_out,
        faults,
    }
}

fn read_command(output: &Output, scope: &Scope) -> Result<Vec<Part>> {
    let read = |label: &str, content| -> Result<_> {
        let files = read_source(content, scope)
            .with_context(|| format!("{label} is not a whole report"))?;
        Ok(files.map(|files| Part {
            label: label.to_owned(),
            files,
        }))
    };
    let mut parts = Vec::new();
    for report in &output.reports {
        let part = read(&report.path, &report.content)?;
        ensure!(
            part.is_some() || !is_stump(&report.path, &report.content),
            "{} is empty or cut off",
            report.path
        );
        parts.extend(part);
    }
    if parts.is_empty() {
        parts.extend(read("stdout", &output.stdout)?);
    }
    let (label, exit_code) = (output.label(), output.exit_code);
    ensure!(
        !parts.is_empty(),
        "{label} exited with {exit_code} and left no coverage report"
    );
    ensure!(
        exit_code < FIRST_ABNORMAL_EXIT,
        "{label} exited with {exit_code}, so it did not run to its end"
    );
    ensure!(
        parts.iter().any(|part| Share::of(&part.files).all > 0),
        "the report of {label} measures no line"
    );
    Ok(parts)
}

/// `None` when the source is in no known format: one command may write reports for other checks too.
fn read_source(content: &Blob, scope: &Scope) -> Result<Option<Files>> {
    let mut input = LineScanner::new(content);
    let (mut files, mut found) = (Files::new(), false);
    while let Some(line) = input.peek() {
        if let Some(start) = xml::find_root(&line, "coverage") {
            input.consume(start);
            found |= cobertura::read(&mut input, scope, &mut files)?;
        } else if let Some(start) = xml::find_root(&line, "report") {
            input.consume(start);
            found |= jacoco::read(&mut input, &mut files)?;
        } else if lcov::opens(&line) {
            lcov::read_record(&mut input, &mut files)?;
            found = true;
        } else if go::opens(&line) {
            go::read(&mut input, &mut files)?;
            found = true;
        } else if line.trim_start().starts_with("<testsuite") || line.contains("?><testsuite") {
            // What a test printed is no report.
            break;
        } else {
            input.skip_line();
        }
    }
    Ok(found.then_some(files))
}

/// A file that is named like a coverage report, and ends before it shows what it is.
fn is_stump(path: &str, content: &Blob) -> bool {
    let extension = Path::new(path)
        .extension()
        .and_then(|extension| extension.to_str());
    match extension {
        Some("xml") => !content
            .lines()
            .any(|line| line.contains("</") || line.contains("/>")),
        Some("info" | "lcov") => true,
        Some("out") => {
            path.contains("cov")
                && content
                    .lines()
                    .all(|line| "mode: atomic".starts_with(line.trim()))
        }
        _ => false,
    }
}
