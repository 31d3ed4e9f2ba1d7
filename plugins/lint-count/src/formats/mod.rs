//! Finds the problems among a command's reports and output, and notices when they may be
//! incomplete.
//!
//! To add a format, write a module with a [`TryRead`] function, and add that to [`FORMATS`].
//! Formats that cannot be told apart before their JSON is parsed share the entry of `json`.

mod checkstyle;
mod eslint;
mod heuristics;
mod json;
mod rustc;
mod sarif;
mod source;
mod text;

use goalpost_sdk::{Finding, LineScanner, Locator, Output};

use self::source::Source;
use crate::problem::{Run, Severity};

/// The formats are tried on each line, in this order.
const FORMATS: &[TryRead] = &[checkstyle::try_read, json::try_read, text::try_read];

/// If a report in one format starts on `line`, reads it into `source` and returns true. `input` is
/// still at the start of that line, and the caller skips the rest of whichever line the report ends
/// on.
type TryRead = fn(line: &str, input: &mut LineScanner, source: &mut Source) -> bool;

const ADVICE: &str = "Have the linter write SARIF, Checkstyle XML, rustc JSON, ESLint JSON or \
                      `file:line: message` lines, as `ruff check --output-format=sarif`, `cargo \
                      clippy --message-format=json` and `eslint --format json` do.";

/// An exit code of this or more means that the command timed out, could not start or was killed.
const FIRST_ABNORMAL_EXIT: i32 = 124;

pub fn read_all(outputs: &[Output], workspace: &Locator) -> Run {
    let mut run = Run::default();
    for output in outputs {
        let (sources, errors) = read_command(output);
        if !errors.is_empty() {
            run.run_errors.extend(errors.into_iter().map(Finding::new));
            run.run_errors.extend(output.tails());
        }
        for source in sources {
            for mut problem in source.problems {
                problem.path = match workspace.find(&problem.path, &source.label) {
                    Some(path) => path.to_owned(),
                    None => Locator::tidy(&problem.path),
                };
                run.problems.push(problem);
            }
        }
    }
    run
}

/// Returns the sources whose problems count, and the reasons why those may be incomplete. The
/// streams count only if no file holds a report.
fn read_command(output: &Output) -> (Vec<Source>, Vec<String>) {
    let mut sources: Vec<_> = output.reports.iter().map(Source::report).collect();
    let streams = [
        Source::stream("stdout", &output.stdout),
        Source::stream("stderr", &output.stderr),
    ];
    let has_report_file = sources.iter().any(Source::is_report);
    let mut errors = Vec::new();
    // A linter that writes a file still reports a crash on its streams. But a failed test in the
    // same command prints a traceback there too, and then the streams prove nothing.
    if !(has_report_file && output.reports_failed_test()) {
        errors.extend(streams.iter().filter_map(|stream| stream.crash.clone()));
    }
    if !has_report_file {
        sources.extend(streams);
    }
    for source in &mut sources {
        errors.append(&mut source.run_errors);
    }
    if errors.is_empty() {
        errors.extend(why_incomplete(output, &sources));
    }
    (sources, errors)
}

/// Says why sources that were parsed without an error may still not hold every problem.
fn why_incomplete(output: &Output, sources: &[Source]) -> Option<String> {
    let label = output.label();
    let exit_code = output.exit_code;
    let problems = || sources.iter().flat_map(|source| &source.problems);
    // Checkstyle's exit code is its number of errors, which can look like an abnormal exit.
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
                "{label} exited with {exit_code} and named no problem in a known format. {ADVICE}"
            ));
        }
        let unparsed = sources.iter().find(|source| source.has_unparsed)?;
        return Some(format!(
            "{} holds no report in a known format, and does not look like a clean run. {ADVICE}",
            unparsed.label
        ));
    }
    let is_text = !sources.iter().any(|source| source.has_document);
    let is_build_failure = |line: String| line.starts_with("error: could not compile");
    if is_text && output.stderr.lines().any(is_build_failure) {
        return Some(format!(
            "the build failed, and Cargo's text does not tell lints from other errors. {ADVICE}"
        ));
    }
    if exit_code == 0 || problems().next().is_some() || output.reports_failed_test() {
        return None;
    }
    Some(format!(
        "{label} exited with {exit_code}, which no problem in its report explains"
    ))
}
