//! The JSON diagnostics of rustc and Clippy.

use std::iter;

use goalpost_sdk::Locator;
use serde_json::Value;

use crate::problem::{Hides, Problem, Severity};

/// The problem, and what its repeats for other targets share. `None` for a note or a summary.
pub fn problem(
    message: &Value,
    code: &Value,
    level: &Value,
    spans: &Value,
) -> Option<(Problem, String)> {
    let (message, rule) = (message.as_str()?, code["code"].as_str().unwrap_or_default());
    let severity = match level.as_str()? {
        "warning" => Severity::Warning,
        level if level.starts_with("error") => Severity::Error,
        _ => return None,
    };
    let primary = spans
        .as_array()?
        .iter()
        .find(|span| span["is_primary"] == true);
    if primary.is_none()
        && (message.starts_with("aborting due to") || message.ends_with(" emitted"))
    {
        return None;
    }
    // A problem in a macro is one for each call, and is shown where the project can mend it.
    let calls: Vec<_> = iter::successors(primary, |span| span["expansion"].get("span")).collect();
    let file = |span: &Value| span["file_name"].as_str().unwrap_or_default().to_owned();
    let is_own =
        |span: &&&Value| !Locator::is_absolute(&file(span)) && !file(span).starts_with('<');
    let shown = calls.iter().find(is_own).or(calls.last());
    let places: Vec<_> = calls
        .iter()
        .map(|span| {
            format!(
                "{}:{}:{}:{}",
                Locator::tidy(&file(span)),
                span["line_start"],
                span["column_start"],
                span["byte_end"]
            )
        })
        .collect();

    // A lint has a name. The compiler's own errors have a number or nothing, and lints do not run after them.
    let is_lint = rule.starts_with(|first: char| first.is_ascii_lowercase());
    let label = primary.and_then(|span| span["label"].as_str());
    let problem = Problem {
        severity,
        hides: match severity {
            Severity::Error if is_lint => Hides::Dependents,
            Severity::Error => Hides::Others,
            Severity::Warning => Hides::Nothing,
        },
        rule: rule.to_owned(),
        message: label.map_or_else(|| message.to_owned(), |label| format!("{message}: {label}")),
        path: shown.map(|span| file(span)).unwrap_or_default(),
        line: shown
            .and_then(|span| span["line_start"].as_u64()?.try_into().ok())
            .unwrap_or(0),
    };
    Some((problem, format!("{rule} {message} {}", places.join(" "))))
}
