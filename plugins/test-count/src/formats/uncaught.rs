//! Finds the errors that a runner prints on stderr and leaves out of its report. A failed test
//! would otherwise explain the exit code, and so hide them.
//!
//! Each finding has only the error's first line, so that it reads the same on every run.

use goalpost_sdk::Blob;

use super::outside_error;
use crate::results::Results;

/// Package managers print lines that start like this after a script has failed.
const EPILOGUES: [&str; 6] = [
    "npm ",
    "ELIFECYCLE",
    "[ELIFECYCLE]",
    "error Command failed",
    "info Visit",
    "make",
];

pub fn read(stderr: &Blob, results: &mut Results) {
    read_vitest_errors(stderr, results);
    if let Some(error) = node_crash(stderr) {
        results.add_error_outside_tests(&outside_error("Node", &error));
    }
    if let Some(error) = pytest_crash(stderr) {
        results.add_error_outside_tests(&outside_error("pytest", &error));
    }
}

fn read_vitest_errors(stderr: &Blob, results: &mut Results) {
    let mut is_in_section = false;
    let mut lines = stderr.lines();
    while let Some(line) = lines.next() {
        let error = match vitest_heading(&line) {
            Some("Unhandled Errors") => {
                is_in_section = true;
                continue;
            }
            Some(kind) if is_in_section && kind.starts_with("Un") => {
                format!("{kind}: {}", lines.next().unwrap_or_default())
            }
            // This is what a failed teardown in `globalSetup` prints.
            _ if line.starts_with("error during close ") => line,
            _ => continue,
        };
        results.add_error_outside_tests(&outside_error("Vitest", &error));
    }
}

/// Returns the title in a line such as `⎯⎯⎯ Unhandled Rejection ⎯⎯⎯`.
fn vitest_heading(line: &str) -> Option<&str> {
    let inner = line.trim().strip_prefix('⎯')?.strip_suffix('⎯')?;
    Some(inner.trim_matches(['⎯', ' ']))
}

/// Returns the uncaught error with which Node ended. One that other output follows came from a
/// process that a test started.
fn node_crash(stderr: &Blob) -> Option<String> {
    let mut error = None;
    let mut is_after_caret = false;
    let mut has_ended = false;
    for line in stderr.lines() {
        let text = line.trim();
        if text.is_empty() || EPILOGUES.iter().any(|start| text.starts_with(start)) {
            continue;
        }
        has_ended = text.starts_with("Node.js v");
        // Node quotes and underlines the statement that threw, and then prints the error.
        if is_after_caret {
            error = Some(text.to_owned());
        }
        is_after_caret = text.chars().all(|mark| mark == '^');
    }
    has_ended.then(|| error.unwrap_or_else(|| "an uncaught error".to_owned()))
}

/// Returns the exception that escaped from pytest itself, as one from `pytest_sessionfinish` does.
fn pytest_crash(stderr: &Blob) -> Option<String> {
    let is_entry_point = |line: &String| line.contains("_pytest") && line.ends_with("console_main");
    let mut traceback = stderr.lines().skip_while(|line| !is_entry_point(line));
    traceback.find(|line| !line.starts_with(' '))
}
