//! Lines of `FILE:LINE[:COLUMN]: MESSAGE`, as compilers and most linters print them.

use crate::problem::{Hides, Problem, Severity};

/// What comes before the path in the lines of Checkstyle and Maven, and in the build errors of `go vet`.
const PREFIXES: [(&str, Severity, Hides); 5] = [
    ("[ERROR] ", Severity::Error, Hides::Nothing),
    ("[WARN] ", Severity::Warning, Hides::Nothing),
    ("[WARNING] ", Severity::Warning, Hides::Nothing),
    ("vet: ", Severity::Error, Hides::Others),
    ("vet.exe: ", Severity::Error, Hides::Others),
];

/// `go vet` prints the compiler's errors in an imported package as it prints its own findings. Only
/// the wording tells that no package that imports it was vetted.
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

/// The problem, and whether the same line again would only repeat it.
pub fn parse(line: &str) -> Option<(Problem, bool)> {
    let prefixed = PREFIXES
        .iter()
        .find_map(|&(prefix, severity, hides)| Some((line.strip_prefix(prefix)?, severity, hides)));
    // A line that names no severity is an error, since such linters fail on it.
    let (line, severity, hides) = prefixed.unwrap_or((line, Severity::Error, Hides::Nothing));
    let (place, message) = line.split_once(": ")?;
    let (path, number, has_column) = split_place(place)?;
    let mut problem = Problem {
        severity,
        hides,
        path: path.to_owned(),
        line: number,
        ..Problem::default()
    };

    let (label, rest) = message.split_once(' ').unwrap_or((message, ""));
    let code = message
        .strip_suffix(']')
        .and_then(|message| message.rsplit_once('['))
        .map_or("", |(_, code)| code);
    let (severity, text) = match label.trim_matches([':', '[', ']']).to_lowercase().as_str() {
        // C++ compilers indent the steps that led to a problem, and Python itself may warn while a linter runs.
        "" => return None,
        _ if label.ends_with("Warning:") && label != "Warning:" => return None,
        _ if code.split('/').next() == Some("Warning") => (Severity::Warning, message),
        "fatal" if rest.starts_with("error: ") => {
            problem.hides = Hides::ItsFile;
            (Severity::Error, &rest["error: ".len()..])
        }
        _ if !label.ends_with([':', ']']) => (severity, message),
        "error" => (Severity::Error, rest),
        // A note adds to the problem above it, except that it is how `ShellCheck` prints its milder problems.
        "note" if !code.starts_with("SC") => return None,
        "warning" | "note" | "info" | "style" => (Severity::Warning, rest),
        other if other.starts_with("warning[") => (Severity::Warning, message),
        _ => (severity, message),
    };
    problem.severity = severity;
    text.clone_into(&mut problem.message);
    problem.hides = problem
        .hides
        .min(Hides::by_rule(label.trim_end_matches(':')))
        .min(Hides::by_rule(code));
    let is_go_error = || GO_BUILD_ERRORS.iter().any(|words| message.contains(words));
    if label.starts_with("error[E0") || (path.rsplit('.').next() == Some("go") && is_go_error()) {
        problem.hides = Hides::Others;
    }
    // A compiler repeats a header's problem for each file that includes it. Ruff's like lines are separate problems.
    Some((
        problem,
        has_column && (label.starts_with("warning") || label.starts_with("error")),
    ))
}

/// After the line may come a column, and then where the problem ends.
fn split_place(place: &str) -> Option<(&str, usize, bool)> {
    let (mut path, mut numbers) = (place, Vec::new());
    while let Some((rest, number)) = path
        .rsplit_once(':')
        .and_then(|(rest, last)| Some((rest, last.parse().ok()?)))
    {
        numbers.push(number);
        path = rest;
    }
    let has_column = numbers.len() > 1;
    is_path(path, has_column).then_some((path, *numbers.last()?, has_column))
}

/// Sets aside times, addresses and prose.
fn is_path(text: &str, has_column: bool) -> bool {
    let name = text.rsplit(['/', '\\']).next().unwrap_or(text);
    let has_extension = name
        .rsplit_once('.')
        .is_some_and(|(_, end)| end.starts_with(char::is_alphabetic));
    // `Makefile:3` and `bin/deploy:3` are places, and `localhost:80` is not.
    let is_telling = has_column || name != text || name.starts_with(char::is_uppercase);
    let is_bare_name = is_telling && !text.contains(' ') && name.starts_with(char::is_alphabetic);
    (has_extension || is_bare_name)
        && !text.starts_with([' ', '\t'])
        && !text.contains(['"', '|'])
        && !text.contains("://")
}
