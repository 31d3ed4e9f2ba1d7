//! Writes check results as text for the worker's prompt and the evaluator's request.

use std::collections::BTreeMap;

use crate::goal::{CheckResult, Status, Trends};
use crate::text::prompt::{one_line, quote};
use crate::text::truncate::{fit_lines, share};

const MAX_NAME_BYTES: usize = 100;
const MIN_SUMMARY_BYTES: usize = 60;
const MAX_SUMMARY_BYTES: usize = 500;
const MAX_FINDING_BYTES: usize = 2500;

/// Maps a check's name to a description of what it measures.
pub type CheckDescriptions = BTreeMap<String, String>;

/// Returns one block of text for each check. All headings share `heading_bytes`, and all findings
/// share `finding_bytes`. Every check keeps its status and summary, however little room there is.
pub fn describe_results(
    checks: &[CheckResult],
    descriptions: &CheckDescriptions,
    trends: &Trends,
    heading_bytes: usize,
    finding_bytes: usize,
) -> Vec<String> {
    let findings: Vec<Vec<String>> = checks.iter().map(finding_texts).collect();
    let needs: Vec<usize> = findings.iter().map(|texts| quoted_bytes(texts)).collect();
    let budgets = share(finding_bytes, &needs);

    let quote_finding =
        |text: &String, room: usize| quote(&format!("- {text}"), room.min(MAX_FINDING_BYTES));
    let mut blocks = Vec::new();
    for ((check, texts), budget) in checks.iter().zip(&findings).zip(budgets) {
        let description = descriptions.get(&check.name).map_or("", String::as_str);
        let mut lines = vec![heading(
            check,
            description,
            trends,
            heading_bytes / checks.len(),
        )];
        lines.extend(fit_lines(texts, budget, "findings", quote_finding));
        if !check.details && check.status != Status::Pass {
            lines.push("[its findings are held back]".to_owned());
        }
        blocks.push(lines.join("\n"));
    }
    blocks
}

fn finding_texts(check: &CheckResult) -> Vec<String> {
    let findings = check.open_findings();
    findings.iter().map(ToString::to_string).collect()
}

/// Estimates the room that `findings` need, with a margin for the marks that quoting adds.
fn quoted_bytes(findings: &[String]) -> usize {
    let estimate = |text: &String| text.len().min(MAX_FINDING_BYTES) * 9 / 8 + 110;
    findings.iter().map(estimate).sum()
}

/// The host writes the first line, with the status. Text from a plugin or a config is quoted below
/// it, so that it cannot be mistaken for the host's.
fn heading(check: &CheckResult, description: &str, trends: &Trends, bytes: usize) -> String {
    let name = one_line(&check.name, MAX_NAME_BYTES);
    let role = if check.required {
        "required"
    } else {
        "evidence only"
    };
    let summary_bytes = bytes.clamp(MIN_SUMMARY_BYTES, MAX_SUMMARY_BYTES);
    let summary = one_line(&check.summary, summary_bytes);
    let mut lines = vec![
        format!("check {name} ({role}): {}", check.status),
        format!("| {summary}"),
    ];

    let metrics: Vec<String> = check
        .metrics
        .iter()
        .map(|(name, value)| match trends.of(&check.name, name) {
            Some(trend) => format!("{name}={value} (from the baseline: {trend})"),
            None => format!("{name}={value}"),
        })
        .collect();
    let metrics = metrics.join(" ");
    let extras = [("metrics", metrics.as_str()), ("measures", description)];
    let needs = extras.map(|(_, text)| text.len().min(MAX_SUMMARY_BYTES));
    let budgets = share(bytes.saturating_sub(summary.len()), &needs);
    for ((label, text), budget) in extras.into_iter().zip(budgets) {
        if budget > 0 {
            lines.push(format!("| {label}: {}", one_line(text, budget)));
        }
    }
    lines.join("\n")
}
