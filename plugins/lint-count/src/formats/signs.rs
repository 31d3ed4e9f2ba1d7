//! What can be told from text that is in no known format.

use goalpost_sdk::ReportFile;

/// How a line starts when a linter crashed or was set up wrongly. `|| true` and pipes hide the exit code.
const CRASH_STARTS: [&str; 12] = [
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
    "go: errors parsing",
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

/// These also follow an ordinary list of problems, so they are a sign only where there is none.
const COMPLAINTS: [&str; 5] = ["error:", "error[", "fatal:", "usage:", "npm err"];

/// What the start of a report of tests or of coverage holds, in lower case.
const OTHER_REPORTS: [&str; 7] = [
    "<testsuite",
    "<test-",
    "<testrun",
    "<assemblies",
    "<coverage",
    "//jacoco//",
    "<!doctype html",
];
const OTHER_NAMES: [&str; 10] = [
    "test", "pytest", "jest", "vitest", "mocha", "rspec", "junit", "cov", "lcov", "htmlcov",
];

pub fn is_crash(line: &str) -> bool {
    // Indented lines quote source code.
    !line.starts_with([' ', '\t'])
        && (CRASH_STARTS.iter().any(|start| line.starts_with(start))
            || CRASH_PARTS.iter().any(|part| line.contains(part))
            || CRASH_ENDS.iter().any(|end| line.ends_with(end)))
}

/// A total such as "3 warnings", a pointer to code, a complaint or markup. A linter that only warns exits with 0.
pub fn tells_of_problems(line: &str) -> bool {
    let is_total = |(count, noun): (&str, &str)| {
        count
            .trim_start_matches('(')
            .parse::<u64>()
            .is_ok_and(|count| count > 0)
            && [
                "error",
                "warning",
                "problem",
                "issue",
                "offense",
                "violation",
            ]
            .iter()
            .any(|known| noun.starts_with(known))
    };
    let words = line.split_whitespace();
    line.trim_start().starts_with("--> ")
        || COMPLAINTS.iter().any(|start| line.get(..start.len()).is_some_and(|it| it.eq_ignore_ascii_case(start)))
        || line.ends_with(": No such file or directory")
        || line.starts_with("<?xml")
        || line.contains(": error: ")
        || line.contains("): error ")
        || line.contains("): warning ")
        // A test runner in the same command has totals too.
        || (words.clone().zip(words.skip(1)).any(is_total) && !line.contains(" passed"))
}

/// One command may also write reports of tests or of coverage.
pub fn is_for_another_check(file: &ReportFile) -> bool {
    let name = file.path.rsplit('/').next().unwrap_or_default();
    names_another_check(name)
        || file.content.lines().take(8).any(|line| {
            let line = line.to_lowercase();
            OTHER_REPORTS.iter().any(|sign| line.contains(sign))
        })
}

pub fn names_another_check(path: &str) -> bool {
    let path = path.to_lowercase();
    let mut words = path.split(|letter: char| !letter.is_alphabetic());
    words.any(|word| OTHER_NAMES.iter().any(|name| word.starts_with(name)))
        && !["lint", "sarif", "checkstyle"]
            .iter()
            .any(|name| path.contains(name))
}
