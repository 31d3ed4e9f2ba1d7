//! Finds the problems among a command's reports and output, and the reasons to doubt them.

mod checkstyle;
mod eslint;
mod rustc;
mod sarif;
mod signs;
mod source;
mod text;

use goalpost_sdk::{Finding, Locator, Output};

use self::source::Source;
use crate::problem::{Run, Severity};

const HOW: &str = "Have the linter write SARIF, Checkstyle XML, rustc JSON, ESLint JSON or `file:line: message` lines, \
                   as `ruff check --output-format=sarif`, `cargo clippy --message-format=json` and `eslint --format \
                   json` do.";

/// The exit codes from here on are those of a command that timed out, could not start or was killed.
const FIRST_ABNORMAL_EXIT: i32 = 124;

pub fn read_all(outputs: &[Output], workspace: &Locator) -> Run {
    let mut run = Run::default();
    for output in outputs {
        let mut reports: Vec<_> = output.reports.iter().map(Source::report).collect();
        let mut streams = vec![
            Source::stream("stdout", &output.stdout),
            Source::stream("stderr", &output.stderr),
        ];
        let in_files = reports.iter().any(Source::is_report);
        let mut faults = Vec::new();
        // A linter that writes a file still says on its streams that it crashed, as a failing test does.
        if !(in_files && output.reports_failed_test()) {
            faults.extend(streams.iter().filter_map(|stream| stream.crash.clone()));
        }
        if !in_files {
            reports.append(&mut streams);
        }
        faults.extend(
            reports
                .iter_mut()
                .flat_map(|source| source.faults.drain(..)),
        );
        if faults.is_empty() {
            faults.extend(doubt(output, &reports));
        }
        if !faults.is_empty() {
            run.faults
                .extend(faults.into_iter().map(Finding::new).chain(output.tails()));
        }
        for source in reports {
            for mut problem in source.problems {
                let found = workspace.find(&problem.path, &source.label);
                problem.path = found.map_or_else(|| Locator::tidy(&problem.path), str::to_owned);
                run.problems.push(problem);
            }
        }
    }
    run
}

/// Why sources that read well are still not the whole answer.
fn doubt(output: &Output, sources: &[Source]) -> Option<String> {
    let (label, exit_code) = (output.label(), output.exit_code);
    let problems = || sources.iter().flat_map(|source| &source.problems);
    // Checkstyle exits with its number of errors.
    let errors = problems()
        .filter(|problem| problem.severity == Severity::Error)
        .count();
    if exit_code >= FIRST_ABNORMAL_EXIT && usize::try_from(exit_code) != Ok(errors) {
        return Some(format!(
            "{label} exited with {exit_code}, so it did not run to its end"
        ));
    }
    if !sources.iter().any(Source::is_report) {
        if exit_code != 0 {
            return Some(format!(
                "{label} exited with {exit_code} and named no problem in a known format. {HOW}"
            ));
        }
        let unread = sources.iter().find(|source| source.has_unread)?;
        return Some(format!(
            "{} holds no report in a known format, and does not look like a clean run. {HOW}",
            unread.label
        ));
    }
    let is_text = !sources.iter().any(|source| source.has_document);
    if is_text
        && output
            .stderr
            .lines()
            .any(|line| line.starts_with("error: could not compile"))
    {
        return Some(format!(
            "the build failed, and Cargo's text does not tell lints from other errors. {HOW}"
        ));
    }
    let is_explained =
        exit_code == 0 || problems().next().is_some() || output.reports_failed_test();
    (!is_explained).then(|| {
        format!("{label} exited with {exit_code}, which no problem in its report explains")
    })
}
