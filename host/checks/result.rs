//! Turns a plugin's report, or its failure, into a check result of bounded size.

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
const MAX_METRIC_NAME_BYTES: usize = 100;
/// An SDK keeps 200 findings, and adds one that says how many more there were.
const MAX_FINDINGS: usize = 201;
const MAX_FINDINGS_BYTES: usize = 64 << 10;
const MAX_MESSAGE_BYTES: usize = 6000;
const MAX_PATH_BYTES: usize = 1000;
const MAX_SUMMARY_BYTES: usize = 1500;

// These limits apply to what the host itself adds to a plugin's result.
const MAX_NAMED_PATHS: usize = 3;
const MAX_NAMED_PATH_BYTES: usize = 200;
const MAX_NAMED_SCRIPTS: usize = 5;
const MAX_HOST_FINDINGS: usize = 20;

fn new_result(plan: &CheckPlan, status: Status, summary: &str) -> CheckResult {
    let summary = cut(summary, MAX_SUMMARY_BYTES);
    plan.planned().result(status, &summary)
}

pub fn from_error(plan: &CheckPlan, error: &anyhow::Error) -> CheckResult {
    let cause = explain(error);
    if plan.details {
        return new_result(plan, Status::Error, &cause);
    }
    // The cause may quote held-out tests, so it goes in a finding, which only the user is shown.
    CheckResult {
        findings: vec![Finding::new(cut(&cause, MAX_MESSAGE_BYTES))],
        ..new_result(plan, Status::Error, "it could not be measured")
    }
}

/// `changes` is all that differs from the baseline, whether or not the check is granted it.
pub fn from_report(
    plan: &CheckPlan,
    report: &Report,
    changes: &[Change<'_>],
    root: &Path,
) -> Result<CheckResult> {
    let status = match report.status {
        sandbox::Status::Pass => Status::Pass,
        sandbox::Status::Fail => Status::Fail,
        sandbox::Status::Pending => Status::Pending,
    };
    let mut result = new_result(plan, status, &report.summary);
    add_metrics(&mut result, report)?;
    for path in changed_scripts(plan, changes) {
        write!(
            result.summary,
            "; {path}, which its command names, has changed since the baseline"
        )?;
    }
    add_findings(&mut result, report, root);
    Ok(result)
}

fn add_metrics(result: &mut CheckResult, report: &Report) -> Result<()> {
    ensure!(
        report.metrics.len() <= MAX_METRICS,
        "the plugin gave more than {MAX_METRICS} metrics"
    );
    for metric in &report.metrics {
        let name = cut(&metric.name, MAX_METRIC_NAME_BYTES).into_owned();
        let value = json_number(metric.value)
            .with_context(|| format!("the plugin's metric `{name}` is {}", metric.value))?;
        ensure!(
            !result.metrics.contains_key(&name),
            "the plugin gave the metric `{name}` twice"
        );
        result.metrics.insert(name, value);
    }
    Ok(())
}

/// A whole number stays whole, so that JSON shows `3` and not `3.0`.
fn json_number(value: f64) -> Option<Number> {
    match value.to_string().parse::<i64>() {
        Ok(whole) => Some(Number::from(whole)),
        Err(_) => Number::from_f64(value),
    }
}

fn add_findings(result: &mut CheckResult, report: &Report, root: &Path) {
    let mut total_bytes = 0;
    for finding in report.findings.iter().take(MAX_FINDINGS) {
        let message = cut(&finding.message, MAX_MESSAGE_BYTES).into_owned();
        total_bytes += message.len();
        if total_bytes > MAX_FINDINGS_BYTES {
            break;
        }
        result.findings.push(Finding {
            message,
            path: finding.path.as_ref().map(|path| finding_path(path, root)),
            line: finding.line,
        });
    }
    let dropped = report.findings.len() - result.findings.len();
    result.findings.extend(cut_marker(dropped));
}

/// Test runners print absolute paths, and only the host knows the root to strip from them.
fn finding_path(path: &str, root: &Path) -> String {
    let path = Path::new(path);
    let relative = path.strip_prefix(root).unwrap_or(path);
    cut(&relative.to_string_lossy(), MAX_PATH_BYTES).into_owned()
}

fn cut_marker(dropped: usize) -> Option<Finding> {
    (dropped > 0).then(|| Finding::new(format!("[cut: {dropped} more findings]")))
}

/// Returns the changed files that the check's commands name. A worker could make a check pass by
/// editing the script that it runs, so the summary points these out.
fn changed_scripts<'a>(plan: &CheckPlan, changes: &[Change<'a>]) -> Vec<&'a str> {
    let mut words = Vec::new();
    for command in plan.run.values() {
        words.extend(shlex::split(command).unwrap_or_default());
        words.push(command.clone());
    }
    let is_separator = |c: char| c.is_whitespace() || ";&|<>()=`'\"".contains(c);
    let paths: Vec<&str> = words
        .iter()
        .flat_map(|word| word.split(is_separator).chain([word.as_str()]))
        .map(|path| path.trim_start_matches("$PWD/").trim_start_matches("./"))
        .collect();
    changes
        .iter()
        .map(|change| &*change.entry.path)
        .filter(|path| paths.contains(path))
        .take(MAX_NAMED_SCRIPTS)
        .collect()
}

/// Fails the result, because work was put where no plugin may read it.
pub fn fail_as_unmeasurable(result: &mut CheckResult, hidden: &[Finding]) {
    result.status = Status::Fail;
    prepend_findings(result, "cannot measure", hidden);
}

/// Explains a result that fails only when the content that was put out of sight is counted.
pub fn blame_hidden(result: &mut CheckResult, hidden: &[Finding]) {
    prepend_findings(result, "counting the content out of sight in", hidden);
}

/// Puts `findings` before the plugin's own, and adds `label` and their paths to the summary.
fn prepend_findings(result: &mut CheckResult, label: &str, findings: &[Finding]) {
    let paths: Vec<String> = findings
        .iter()
        .filter_map(|finding| finding.path.clone())
        .collect();
    result.summary = format!("{}; {label} {}", result.summary, first_few(&paths));
    let kept = findings.iter().take(MAX_HOST_FINDINGS).cloned();
    let dropped = findings.len().saturating_sub(MAX_HOST_FINDINGS);
    result.findings.splice(..0, kept.chain(cut_marker(dropped)));
}

/// Adds what the check did not look at to the summary, so that it claims no more than was measured.
pub fn name_omitted(result: &mut CheckResult, omitted: &[String]) {
    if !omitted.is_empty() {
        result.summary = format!("{}; not looked at: {}", result.summary, first_few(omitted));
    }
}

fn first_few(names: &[String]) -> String {
    let shown: Vec<_> = names
        .iter()
        .take(MAX_NAMED_PATHS)
        .map(|name| cut(name, MAX_NAMED_PATH_BYTES))
        .collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
