//! Check results as both models read them.

use std::collections::BTreeMap;

use crate::goal::{CheckResult, Status};
use crate::text::prompt::{one_line, quote};
use crate::text::truncate::{fit_lines, share};

const SUMMARY_BYTES: usize = 500;
const FINDING_BYTES: usize = 2500;

/// What each check measures, by its name.
pub type CheckDescriptions = BTreeMap<String, String>;

/// The status is the host's own line. All that a plugin or a config wrote is quoted under it.
fn heading(check: &CheckResult, about: Option<&String>, bytes: usize) -> String {
    let role = if check.required {
        "required"
    } else {
        "evidence only"
    };
    let metrics: Vec<String> = check
        .metrics
        .iter()
        .map(|(name, value)| format!("{name}={value}"))
        .collect();
    let metrics = metrics.join(" ");
    let about = about.map_or("", String::as_str);
    let summary = one_line(&check.summary, bytes.clamp(60, SUMMARY_BYTES));
    let mut lines = vec![
        format!(
            "check {} ({role}): {}",
            one_line(&check.name, 100),
            check.status
        ),
        format!("| {summary}"),
    ];
    let extras = [("metrics", metrics.as_str()), ("measures", about)];
    let rooms = share(
        bytes.saturating_sub(summary.len()),
        &extras.map(|(_, text)| text.len().min(SUMMARY_BYTES)),
    );
    for ((label, text), room) in extras.into_iter().zip(rooms).filter(|(_, room)| *room > 0) {
        lines.push(format!("| {label}: {}", one_line(text, room)));
    }
    lines.join("\n")
}

/// One block a check. Every check keeps its status and summary, however little room there is.
pub fn describe_results(
    checks: &[CheckResult],
    descriptions: &CheckDescriptions,
    heading_bytes: usize,
    finding_bytes: usize,
) -> Vec<String> {
    let findings: Vec<Vec<String>> = checks
        .iter()
        .map(|check| {
            check
                .open_findings()
                .iter()
                .map(ToString::to_string)
                .collect()
        })
        .collect();
    let needs: Vec<usize> = findings
        .iter()
        .map(|texts| {
            texts
                .iter()
                .map(|text| text.len().min(FINDING_BYTES) * 9 / 8 + 110)
                .sum()
        })
        .collect();
    let block = |((check, findings), room): ((&CheckResult, Vec<String>), usize)| {
        let mut lines = vec![heading(
            check,
            descriptions.get(&check.name),
            heading_bytes / checks.len(),
        )];
        lines.extend(fit_lines(&findings, room, "findings", |text, left| {
            quote(&format!("- {text}"), left.min(FINDING_BYTES))
        }));
        if !check.details && check.status != Status::Pass {
            lines.push("[its findings are held back]".to_owned());
        }
        lines.join("\n")
    };
    checks
        .iter()
        .zip(findings)
        .zip(share(finding_bytes, &needs))
        .map(block)
        .collect()
}
