//! Reads lines of the form `FILE:LINE[:COLUMN]: MESSAGE`, which compilers and most linters print.

use goalpost_sdk::LineScanner;

use super::source::Source;
use crate::problem::{Blocks, Problem, Severity};

/// What comes before the path in the lines of Checkstyle and Maven, and in the build errors of
/// `go vet`.
const PREFIXES: [(&str, Severity, Blocks); 5] = [
    ("[ERROR] ", Severity::Error, Blocks::Nothing),
    ("[WARN] ", Severity::Warning, Blocks::Nothing),
    ("[WARNING] ", Severity::Warning, Blocks::Nothing),
    ("vet: ", Severity::Error, Blocks::OtherFiles),
    ("vet.exe: ", Severity::Error, Blocks::OtherFiles),
];

/// Phrases of the Go compiler's errors. `go vet` prints those just as it prints its own findings,
/// so only the wording shows that the packages which import the broken one were not vetted.
const GO_BUILD_ERRORS: [&str; 25] = [
    "syntax error",
    "expected '",
    "illegal character",
    "not terminated",
    "no required module provides",
    "missing go.sum entry",
    "is not in std",
    "is not in GOROOT",
    "could not import ",
    "undefined: ",
    " undefined (",
    "and not used",
    ") is not ",
    "cannot use ",
    "cannot convert ",
    "cannot assign ",
    "missing return",
    "too many ",
    "not enough ",
    " redeclared",
    " already declared",
    "invalid operation",
    "invalid argument",
    "assignment mismatch",
    "no new variables",
];

pub fn try_read(line: &str, _: &mut LineScanner, source: &mut Source) -> bool {
    let line = line.trim_end();
    let Some((problem, may_repeat)) = parse(line) else {
        return false;
    };
    if may_repeat {
        source.add_once(problem, line.to_owned());
    } else {
        source.problems.push(problem);
    }
    true
}

/// Returns the problem, and whether an identical line would be a repeat of it and not another
/// problem.
fn parse(line: &str) -> Option<(Problem, bool)> {
    let prefixed = PREFIXES.iter().find_map(|&(prefix, severity, blocks)| {
        Some((line.strip_prefix(prefix)?, severity, blocks))
    });
    // A line that names no severity is an error, because the linters that print such lines fail on
    // them.
    let (line, default_severity, mut blocks) =
        prefixed.unwrap_or((line, Severity::Error, Blocks::Nothing));
    let (location, message) = line.split_once(": ")?;
    let (path, line_number, has_column) = split_location(location)?;

    let (label, rest) = message.split_once(' ').unwrap_or((message, ""));
    let code = trailing_code(message);
    let (severity, text) = match label.trim_matches([':', '[', ']']).to_lowercase().as_str() {
        // C++ compilers indent the steps that led to a problem, which leaves the label empty.
        "" => return None,
        // Python itself may print a `DeprecationWarning:` or the like while a linter runs.
        _ if label.ends_with("Warning:") && label != "Warning:" => return None,
        _ if code.split('/').next() == Some("Warning") => (Severity::Warning, message),
        "fatal" if rest.starts_with("error: ") => {
            blocks = Blocks::OwnFile;
            (Severity::Error, &rest["error: ".len()..])
        }
        _ if !label.ends_with([':', ']']) => (default_severity, message),
        "error" => (Severity::Error, rest),
        // A note only adds to the problem above it. The exception is `ShellCheck`, which prints its
        // milder problems as notes.
        "note" if !code.starts_with("SC") => return None,
        "warning" | "note" | "info" | "style" => (Severity::Warning, rest),
        other if other.starts_with("warning[") => (Severity::Warning, message),
        _ => (default_severity, message),
    };
    blocks = blocks.min(Blocks::by_rule(label.trim_end_matches(':')));
    blocks = blocks.min(Blocks::by_rule(code));
    if label.starts_with("error[E0") || is_go_build_error(path, message) {
        blocks = Blocks::OtherFiles;
    }
    let problem = Problem {
        severity,
        blocks,
        rule: String::new(),
        message: text.to_owned(),
        path: path.to_owned(),
        line: line_number,
    };
    // A compiler repeats a header's problem for each file that includes it. In Ruff's output, which
    // has no such label, identical lines are separate problems.
    let may_repeat = has_column && (label.starts_with("warning") || label.starts_with("error"));
    Some((problem, may_repeat))
}

/// Returns the rule code in brackets at the end of `message`, or an empty string.
fn trailing_code(message: &str) -> &str {
    let split = message
        .strip_suffix(']')
        .and_then(|rest| rest.rsplit_once('['));
    split.map_or("", |(_, code)| code)
}

fn is_go_build_error(path: &str, message: &str) -> bool {
    path.rsplit('.').next() == Some("go")
        && GO_BUILD_ERRORS
            .iter()
            .any(|phrase| message.contains(phrase))
}

/// Returns the path, the line, and whether a column follows. After the column there may be more
/// numbers, which say where the problem ends.
fn split_location(location: &str) -> Option<(&str, usize, bool)> {
    let mut path = location;
    let mut numbers = Vec::new();
    while let Some((rest, last)) = path.rsplit_once(':')
        && let Ok(number) = last.parse()
    {
        numbers.push(number);
        path = rest;
    }
    let line = *numbers.last()?;
    let has_column = numbers.len() > 1;
    is_path(path, has_column).then_some((path, line, has_column))
}

/// Returns whether `text` looks like a path, and not like a time, a network address or prose.
fn is_path(text: &str, has_column: bool) -> bool {
    let name = text.rsplit(['/', '\\']).next().unwrap_or(text);
    let has_extension = name
        .rsplit_once('.')
        .is_some_and(|(_, end)| end.starts_with(char::is_alphabetic));
    // A name with no extension needs another sign of being a file: `Makefile:3` and `bin/deploy:3`
    // are locations, and `localhost:80` is not.
    let looks_like_file = has_column || name != text || name.starts_with(char::is_uppercase);
    let is_bare_name =
        looks_like_file && !text.contains(' ') && name.starts_with(char::is_alphabetic);
    (has_extension || is_bare_name)
        && !text.starts_with([' ', '\t'])
        && !text.contains(['"', '|'])
        && !text.contains("://")
}
