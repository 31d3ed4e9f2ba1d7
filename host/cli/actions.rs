//! GitHub Actions, whose runner takes some lines of a log for commands.

use std::borrow::Cow;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::goal::{CheckResult, Status};
use crate::text::terminal::printable;

/// GitHub shows ten of a kind for each step, so more would only lengthen the log.
const MAX_ANNOTATIONS_A_CHECK: usize = 10;

pub fn is_running() -> bool {
    static RUNNING: LazyLock<bool> =
        LazyLock::new(|| std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true"));
    *RUNNING
}

/// Keeps outside text from being a command, with a joiner that has no width.
pub fn defuse(text: &str) -> Cow<'_, str> {
    static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^((?:\s|\x1b\[[0-9;]*m)*:):|(##)(\[)").expect("a valid pattern")
    });
    if !is_running() {
        return text.into();
    }
    COMMAND.replace_all(text, |found: &regex::Captures<'_>| match found.get(1) {
        Some(start) => format!("{}\u{2060}:", start.as_str()),
        None => "##\u{2060}[".to_owned(),
    })
}

/// `root` is the workspace, and `checkout` the folder that GitHub's paths start at.
pub fn annotations(results: &[CheckResult], root: &Path, checkout: &Path) -> Vec<String> {
    let data = |text: &str| printable(text).replace('%', "%25").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let folder = root.strip_prefix(checkout).unwrap_or(Path::new(""));
    let mut lines = Vec::new();
    for result in results
        .iter()
        .filter(|result| result.status != Status::Skipped)
    {
        let level = match result.status {
            Status::Pass => "notice",
            _ if result.required => "error",
            _ => "warning",
        };
        let title = property(&format!("goalpost: {}", result.name));
        lines.extend(
            (result.status != Status::Pass)
                .then(|| format!("::{level} title={title}::{}", data(&result.summary))),
        );
        // What a passing check says with no place is evidence for a model, such as a command's last lines.
        let findings = result
            .open_findings()
            .iter()
            .filter(|finding| result.status != Status::Pass || finding.path.is_some());
        for finding in findings.take(MAX_ANNOTATIONS_A_CHECK) {
            let file = finding
                .path
                .as_ref()
                .map(|path| format!("file={},", property(&folder.join(path).to_string_lossy())));
            let line = finding
                .line
                .filter(|_| file.is_some())
                .map(|line| format!("line={line},"));
            lines.push(format!(
                "::{level} {}{}title={title}::{}",
                file.unwrap_or_default(),
                line.unwrap_or_default(),
                data(&finding.message)
            ));
        }
    }
    lines
}
