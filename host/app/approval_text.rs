//! Writes out what awaits the user's approval, for the terminal and for a hook's message.

use crate::goal::{CheckResult, GoalState, counted};
use crate::text::terminal::{indented, printable, single_line};

/// Each finding, diff and reason is cut to this many lines, except where approval is asked for.
pub const BRIEF_LINES: usize = 30;

/// Returns the findings, their diffs and the worker's reason, each cut to `max_lines`. The text is
/// safe to print. It is `None` if nothing awaits approval.
pub fn describe_awaiting(goal: &GoalState, max_lines: usize) -> Option<String> {
    let awaiting = goal.progress.awaiting_by_objection();
    if awaiting.is_empty() {
        return None;
    }
    let mut blocks = Vec::new();
    for results in awaiting {
        blocks.push(describe_objection(&results, max_lines));
    }
    let reason = goal.transcript.last_message.trim();
    blocks.push(if reason.is_empty() {
        "The worker gave no reason.".to_owned()
    } else {
        format!("The worker's reason:\n{}", quoted(reason, max_lines))
    });
    Some(blocks.join("\n\n"))
}

fn describe_objection(results: &[&CheckResult], max_lines: usize) -> String {
    let result = results[0];
    let names: Vec<String> = results
        .iter()
        .map(|it| single_line(&it.name, 100))
        .collect();
    let name = names.join(" and ");
    let summary = single_line(&result.summary, 2000);
    let mut lines = vec![format!("For you to decide, from {name}: {summary}")];
    let findings: Vec<String> = result
        .findings
        .iter()
        .map(|finding| format!("  - {}", indented(&finding.to_string(), 4)))
        .collect();
    lines.extend(first_lines(&findings.join("\n"), max_lines));
    let diff = result.approval.as_ref().map_or("", |offer| &offer.diff);
    if !diff.is_empty() {
        lines.push(quoted(diff, max_lines));
    } else if !result.details && result.findings.is_empty() {
        lines.push("  It is held out, so only a terminal of yours shows the rest.".to_owned());
    }
    lines.join("\n")
}

/// The bar keeps outside text apart from goalpost's, and keeps its indentation when it is wrapped.
fn quoted(text: &str, max_lines: usize) -> String {
    let lines: Vec<String> = printable(text)
        .lines()
        .map(|line| format!("  | {line}"))
        .collect();
    first_lines(&lines.join("\n"), max_lines).join("\n")
}

fn first_lines(text: &str, max_lines: usize) -> Vec<String> {
    let mut lines: Vec<String> = text.lines().take(max_lines).map(str::to_owned).collect();
    if let more @ 1.. = text.lines().count() - lines.len() {
        let more = counted(more, "more line");
        lines.push(format!("  [cut: {more}, which `approve` shows]"));
    }
    lines
}
