//! Reads the JSON diagnostics of rustc and Clippy.

use std::iter;

use goalpost_sdk::Locator;
use serde_json::Value;

use crate::problem::{Blocks, Problem, Severity};

/// The fields of a diagnostic that are needed.
pub struct Diagnostic<'a> {
    pub message: &'a Value,
    pub code: &'a Value,
    pub level: &'a Value,
    pub spans: &'a Value,
}

/// Returns the problem, and a key that is the same when Cargo repeats it for another target.
/// Returns `None` for a note or a summary.
pub fn problem(diagnostic: &Diagnostic) -> Option<(Problem, String)> {
    let message = diagnostic.message.as_str()?;
    let rule = diagnostic.code["code"].as_str().unwrap_or_default();
    let severity = match diagnostic.level.as_str()? {
        "warning" => Severity::Warning,
        level if level.starts_with("error") => Severity::Error,
        _ => return None,
    };
    let spans = diagnostic.spans.as_array()?;
    let primary = spans.iter().find(|span| span["is_primary"] == true);
    let is_summary = message.starts_with("aborting due to") || message.ends_with(" emitted");
    if primary.is_none() && is_summary {
        return None;
    }

    // A problem inside a macro counts once for each call, so the key has the whole chain of
    // expansions. It is shown at the innermost span that is in the project's own files.
    let expansions: Vec<_> =
        iter::successors(primary, |span| span["expansion"].get("span")).collect();
    let locations: Vec<_> = expansions.iter().map(|span| location_key(span)).collect();
    let key = format!("{rule} {message} {}", locations.join(" "));
    let shown = expansions
        .iter()
        .find(|span| is_in_project(span))
        .or(expansions.last());

    // A lint has a name. The compiler's own errors have a number or no code at all, and lints do
    // not run after one of them.
    let is_lint = rule.starts_with(|first: char| first.is_ascii_lowercase());
    let blocks = match severity {
        Severity::Error if is_lint => Blocks::Dependents,
        Severity::Error => Blocks::OtherFiles,
        Severity::Warning => Blocks::Nothing,
    };
    let message = match primary.and_then(|span| span["label"].as_str()) {
        Some(label) => format!("{message}: {label}"),
        None => message.to_owned(),
    };
    let line = shown.and_then(|span| span["line_start"].as_u64()?.try_into().ok());
    let problem = Problem {
        severity,
        blocks,
        rule: rule.to_owned(),
        message,
        path: shown.map_or("", |span| file_name(span)).to_owned(),
        line: line.unwrap_or(0),
    };
    Some((problem, key))
}

fn file_name(span: &Value) -> &str {
    span["file_name"].as_str().unwrap_or_default()
}

fn is_in_project(span: &Value) -> bool {
    let file = file_name(span);
    !Locator::is_absolute(file) && !file.starts_with('<')
}

fn location_key(span: &Value) -> String {
    let file = Locator::tidy(file_name(span));
    format!(
        "{file}:{}:{}:{}",
        span["line_start"], span["column_start"], span["byte_end"]
    )
}
