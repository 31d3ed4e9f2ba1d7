//! Turns what a plugin said, or failed to say, into a bounded check result.

use std::fmt::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Number;

use super::CheckPlan;
use crate::goal::{CheckResult, Finding, Status};
use crate::hint::explain;
use crate::sandbox::{self, Report};
use crate::text::truncate::cut;
use crate::workspace::Change;

const MAX_METRICS: usize = 100;
/// An SDK keeps 200, and then says how many more there were.
const MAX_FINDINGS: usize = 201;
const MAX_FINDINGS_BYTES: usize = 64 << 10;
const MAX_MESSAGE_BYTES: usize = 6000;
const MAX_SUMMARY_BYTES: usize = 1500;
/// How many paths the host adds to a summary, and how many findings to a result.
const MAX_NAMED_PATHS: usize = 3;
const MAX_HOST_FINDINGS: usize = 20;

fn result(plan: &CheckPlan, status: Status, summary: &str) -> CheckResult {
    plan.planned()
        .result(status, &cut(summary, MAX_SUMMARY_BYTES))
}

pub fn failed(plan: &CheckPlan, error: &anyhow::Error) -> CheckResult {
    if plan.details {
        return result(plan, Status::Error, &explain(error));
    }
    // The cause may quote held-out tests, so it goes where only the user reads.
    let findings = vec![Finding::new(cut(&explain(error), MAX_MESSAGE_BYTES))];
    CheckResult {
        findings,
        ..result(plan, Status::Error, "it could not be measured")
    }
}

/// `changes` is all that differs from the baseline, granted or not.
pub fn reported(
    plan: &CheckPlan,
    report: Report,
    changes: &[Change<'_>],
    root: &Path,
) -> Result<CheckResult> {
    // Runners print absolute paths, and a plugin does not know where the workspace is.
    let relative = |path: String| {
        Path::new(&path)
            .strip_prefix(root)
            .map_or(path.clone(), |inside| inside.to_string_lossy().into_owned())
    };
    let status = match report.status {
        sandbox::Status::Pass => Status::Pass,
        sandbox::Status::Fail => Status::Fail,
        sandbox::Status::Pending => Status::Pending,
    };
    let mut result = result(plan, status, &report.summary);
    ensure!(
        report.metrics.len() <= MAX_METRICS,
        "the plugin gave more than {MAX_METRICS} metrics"
    );
    for metric in report.metrics {
        let name = cut(&metric.name, 100).into_owned();
        let value = number(metric.value)
            .with_context(|| format!("the plugin's metric `{name}` is {}", metric.value))?;
        ensure!(
            result.metrics.insert(name.clone(), value).is_none(),
            "the plugin gave the metric `{name}` twice"
        );
    }
    for path in named_and_changed(plan, changes) {
        write!(
            result.summary,
            "; {path}, which its command names, has changed since the baseline"
        )?;
    }
    let (total, mut bytes) = (report.findings.len(), 0);
    for found in report.findings.into_iter().take(MAX_FINDINGS) {
        let message = cut(&found.message, MAX_MESSAGE_BYTES).into_owned();
        bytes += message.len();
        if bytes > MAX_FINDINGS_BYTES {
            break;
        }
        result.findings.push(Finding {
            message,
            path: found
                .path
                .map(|path| cut(&relative(path), 1000).into_owned()),
            line: found.line,
        });
    }
    if let more @ 1.. = total - result.findings.len() {
        result
            .findings
            .push(Finding::new(format!("[cut: {more} more findings]")));
    }
    Ok(result)
}

/// For work that was put where no plugin may read it.
pub fn fail_as_unmeasurable(result: &mut CheckResult, hidden: &[Finding]) {
    result.status = Status::Fail;
    lead_with(result, "cannot measure", hidden);
}

/// For a result that fails only once the content that was put out of sight is counted.
pub fn blame_hidden(result: &mut CheckResult, hidden: &[Finding]) {
    lead_with(result, "counting the content out of sight in", hidden);
}

fn lead_with(result: &mut CheckResult, words: &str, findings: &[Finding]) {
    let paths: Vec<String> = findings
        .iter()
        .filter_map(|finding| finding.path.clone())
        .collect();
    result.summary = format!("{}; {words} {}", result.summary, first_few(&paths));
    let more = findings.len().saturating_sub(MAX_HOST_FINDINGS);
    let mark = (more > 0).then(|| Finding::new(format!("[cut: {more} more findings]")));
    result.findings.splice(
        ..0,
        findings.iter().take(MAX_HOST_FINDINGS).cloned().chain(mark),
    );
}

/// Keeps a summary from vouching for what the check did not look at.
pub fn name_passed_over(result: &mut CheckResult, passed_over: &[String]) {
    if !passed_over.is_empty() {
        result.summary = format!(
            "{}; not looked at: {}",
            result.summary,
            first_few(passed_over)
        );
    }
}

fn first_few(names: &[String]) -> String {
    let shown: Vec<_> = names
        .iter()
        .take(MAX_NAMED_PATHS)
        .map(|name| cut(name, 200))
        .collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// A whole number stays whole, so that JSON shows `3` and not `3.0`.
fn number(value: f64) -> Option<Number> {
    value
        .to_string()
        .parse::<i64>()
        .map(Number::from)
        .ok()
        .or_else(|| Number::from_f64(value))
}

/// A check is only as honest as the script that it runs.
fn named_and_changed<'a>(plan: &CheckPlan, changes: &[Change<'a>]) -> Vec<&'a str> {
    let words: Vec<String> = plan
        .run
        .values()
        .flat_map(|command| {
            shlex::split(command)
                .unwrap_or_default()
                .into_iter()
                .chain([command.clone()])
        })
        .collect();
    let pieces = words.iter().flat_map(|word| {
        word.split(|c: char| c.is_whitespace() || ";&|<>()=`'\"".contains(c))
            .chain([word.as_str()])
    });
    let names: Vec<&str> = pieces
        .map(|piece| piece.trim_start_matches("$PWD/").trim_start_matches("./"))
        .collect();
    changes
        .iter()
        .map(|change| &*change.entry.path)
        .filter(|path| names.contains(path))
        .take(5)
        .collect()
}
