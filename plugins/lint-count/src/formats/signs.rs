//! What can be told from text that is in no known format.

use goalpost_sdk::ReportFile;

/// How a line starts when a linter crashed or was set up wrongly. `|| true` and pipes hide the exit code.
const CRASH_STARTS: [&str; 11] = [
    "Traceback (most recent call last)",
    "Exception in thread",
    "panic: ",
    "ruff failed",
    "Oops! Something went wrong",
    "warning: No Python files found",
    "warning: Failed to lint",
    "error: could not find `Cargo.toml`",
    "error: no such command",
    "go: warning: \"./...\" matched no packages",
    "go: cannot find main module",
];
const CRASH_PARTS: [&str; 6] = [
    " panicked at ",
    "error: INTERNAL ERROR",
    "internal compiler error",
    "errors prevented further checking",
    ": No module named ",
    ": openBinaryFile: ",
];
const CRASH_ENDS: [&str; 2] = [": command not found", ": not found"];

/// What the start of a report of tests or of coverage holds, in lower case.
const OTHER_REPORTS: [&str; 7] =
    ["<testsuite", "<test-", "<testrun", "<assemblies", "<coverage", "jacoco", "<!doctype html"];
const OTHER_NAMES: [&str; 2] = ["test", "cov"];

pub fn is_crash(line: &str) -> bool {
    // Indented lines quote source code.
    !line.starts_with([' ', '\t'])
        && (CRASH_STARTS.iter().any(|start| line.starts_with(start))
            || CRASH_PARTS.iter().any(|part| line.contains(part))
            || CRASH_ENDS.iter().any(|end| line.ends_with(end)))
}

/// A total such as "3 warnings", a pointer to code, or markup. A linter that only warns exits with 0.
pub fn tells_of_problems(line: &str) -> bool {
    let is_total = |(count, noun): (&str, &str)| {
        count.trim_start_matches('(').parse::<u64>().is_ok_and(|count| count > 0)
            && ["error", "warning", "problem", "issue", "offense", "violation"]
                .iter()
                .any(|known| noun.starts_with(known))
    };
    let words = line.split_whitespace();
    line.trim_start().starts_with("--> ")
        || line.starts_with("<?xml")
        || line.contains("): error ")
        || line.contains("): warning ")
        || words.clone().zip(words.skip(1)).any(is_total)
}

/// One command may also write reports of tests or of coverage.
pub fn is_for_another_check(file: &ReportFile) -> bool {
    let path = file.path.to_lowercase();
    (OTHER_NAMES.iter().any(|name| path.contains(name)) && !path.contains("lint"))
        || file.content.lines().take(8).any(|line| {
            let line = line.to_lowercase();
            OTHER_REPORTS.iter().any(|sign| line.contains(sign))
        })
}
