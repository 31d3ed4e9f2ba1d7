//! GitHub Actions, whose runner takes some lines of a job's output as commands.

use std::borrow::Cow;
use std::io::Write;
use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::goal::{CheckResult, Status};
use crate::text::terminal::printable;

/// GitHub shows ten annotations of a kind for each step, so more would only lengthen the log.
const MAX_ANNOTATIONS_PER_CHECK: usize = 10;

pub fn is_running() -> bool {
    static RUNNING: LazyLock<bool> =
        LazyLock::new(|| std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true"));
    *RUNNING
}

/// A command starts with `::` or `##[`. This puts an invisible word joiner inside each of those.
pub fn escape_commands(text: &str) -> Cow<'_, str> {
    static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^((?:\s|\x1b\[[0-9;]*m)*:):|(##)(\[)").expect("a valid pattern")
    });
    if !is_running() {
        return text.into();
    }
    COMMAND.replace_all(text, |found: &Captures<'_>| match found.get(1) {
        Some(start) => format!("{}\u{2060}:", start.as_str()),
        None => "##\u{2060}[".to_owned(),
    })
}

/// In JSON, `##[` can only be inside a string, where an escape keeps the value the same.
pub fn escape_commands_in_json(json: String) -> String {
    if is_running() {
        json.replace("##[", "##\\u005b")
    } else {
        json
    }
}

/// `folder` is the workspace's path in the repository. The runner reads stdout and stderr alike,
/// so the annotations go to stderr when stdout `has_json`.
pub fn annotate(results: &[CheckResult], folder: &Path, has_json: bool) {
    for line in results
        .iter()
        .flat_map(|result| annotations(result, folder))
    {
        let _ = if has_json {
            writeln!(std::io::stderr(), "{line}")
        } else {
            writeln!(std::io::stdout(), "{line}")
        };
    }
}

fn annotations(result: &CheckResult, folder: &Path) -> Vec<String> {
    let level = match result.status {
        Status::Skipped => return Vec::new(),
        Status::Pass => "notice",
        _ if result.required => "error",
        _ => "warning",
    };
    let title = escape_property(&format!("goalpost: {}", result.name));
    let line = |place: &str, message: &str| {
        format!("::{level} {place}title={title}::{}", escape_data(message))
    };
    let passes = result.status == Status::Pass;

    let mut lines = Vec::new();
    if !passes {
        lines.push(line("", &result.summary));
    }
    // A passing check's finding with no path is only evidence for a model, such as a command's
    // output.
    let findings = result
        .open_findings()
        .iter()
        .filter(|finding| !passes || finding.path.is_some());
    for finding in findings.take(MAX_ANNOTATIONS_PER_CHECK) {
        let file = finding
            .path
            .as_ref()
            .map(|path| escape_property(&folder.join(path).to_string_lossy()));
        let place = match (file, finding.line) {
            (Some(file), Some(line)) => format!("file={file},line={line},"),
            (Some(file), None) => format!("file={file},"),
            (None, _) => String::new(),
        };
        lines.push(line(&place, &finding.message));
    }
    lines
}

fn escape_data(text: &str) -> String {
    printable(text).replace('%', "%25").replace('\n', "%0A")
}

fn escape_property(text: &str) -> String {
    escape_data(text).replace(':', "%3A").replace(',', "%2C")
}
