//! Guesses what output in no known format means: a crash, problems that were not parsed, or another
//! check's report.

use goalpost_sdk::ReportFile;

/// The starts of lines that a linter prints when it has crashed or is misconfigured. The exit code
/// is not enough, because `|| true` and pipes hide it.
const CRASH_PREFIXES: [&str; 12] = [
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
const CRASH_SUBSTRINGS: [&str; 6] = [
    " panicked at ",
    "error: INTERNAL ERROR",
    "internal compiler error",
    "errors prevented further checking",
    ": No module named ",
    ": openBinaryFile: ",
];
const CRASH_SUFFIXES: [&str; 2] = [": command not found", ": not found"];

/// The starts of error messages. They also follow an ordinary list of problems, so they matter only
/// if no problem was parsed.
const ERROR_PREFIXES: [&str; 5] = ["error:", "error[", "fatal:", "usage:", "npm err"];

/// Lower-case text that is found near the start of a test report or a coverage report.
const OTHER_REPORT_MARKERS: [&str; 7] = [
    "<testsuite",
    "<test-",
    "<testrun",
    "<assemblies",
    "<coverage",
    "//jacoco//",
    "<!doctype html",
];
/// The starts of words in the paths of test reports and coverage reports.
const OTHER_REPORT_NAMES: [&str; 10] = [
    "test", "pytest", "jest", "vitest", "mocha", "rspec", "junit", "cov", "lcov", "htmlcov",
];

pub fn is_crash(line: &str) -> bool {
    // An indented line is quoted source code, which may contain any text.
    !line.starts_with([' ', '\t'])
        && (CRASH_PREFIXES.iter().any(|start| line.starts_with(start))
            || CRASH_SUBSTRINGS.iter().any(|part| line.contains(part))
            || CRASH_SUFFIXES.iter().any(|end| line.ends_with(end)))
}

/// Returns whether a line that was not parsed suggests that there are problems: it has a total such
/// as "3 warnings", a pointer to code, an error message or XML. The exit code is not enough,
/// because a linter that only warns exits with 0.
pub fn suggests_problems(line: &str) -> bool {
    let starts_with = |prefix: &&str| {
        line.get(..prefix.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(prefix))
    };
    line.trim_start().starts_with("--> ")
        || ERROR_PREFIXES.iter().any(starts_with)
        || line.ends_with(": No such file or directory")
        || line.starts_with("<?xml")
        || line.contains(": error: ")
        || line.contains("): error ")
        || line.contains("): warning ")
        || has_problem_total(line)
}

fn has_problem_total(line: &str) -> bool {
    const NOUNS: [&str; 6] = [
        "error",
        "warning",
        "problem",
        "issue",
        "offense",
        "violation",
    ];
    let is_total = |(count, noun): (&str, &str)| {
        let count = count.trim_start_matches('(').parse::<u64>().unwrap_or(0);
        count > 0 && NOUNS.iter().any(|known| noun.starts_with(known))
    };
    let words = line.split_whitespace();
    let mut pairs = words.clone().zip(words.skip(1));
    // A test runner in the same command prints totals too, such as "3 passed, 1 warning".
    pairs.any(is_total) && !line.contains(" passed")
}

/// Returns whether `file` is a test report or a coverage report, which the same command may write
/// for another check.
pub fn is_for_another_check(file: &ReportFile) -> bool {
    let name = file.path.rsplit('/').next().unwrap_or_default();
    is_named_for_another_check(name)
        || file.content.lines().take(8).any(|line| {
            let line = line.to_lowercase();
            OTHER_REPORT_MARKERS
                .iter()
                .any(|marker| line.contains(marker))
        })
}

pub fn is_named_for_another_check(path: &str) -> bool {
    let path = path.to_lowercase();
    let mut words = path.split(|letter: char| !letter.is_alphabetic());
    words.any(|word| OTHER_REPORT_NAMES.iter().any(|name| word.starts_with(name)))
        && !["lint", "sarif", "checkstyle"]
            .iter()
            .any(|name| path.contains(name))
}
