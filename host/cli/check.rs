//! `check`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::INTERRUPTED;
use crate::app::{App, CheckReport, CheckRequest, ComparedWith, Location};
use crate::goal::{CheckResult, Status};
use crate::text::terminal::indented;
use crate::view::terminal::{BAD, DIM, GOOD, paint};
use crate::view::wording::{self, Detail};
use crate::view::{Output, github};

#[derive(Serialize)]
struct Json<'a> {
    passed: bool,
    checks: &'a [CheckResult],
    waived: &'a [String],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    allowed_tests: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    untested: Option<&'a str>,
}

/// Returns the exit code.
pub fn check(app: &App, request: &CheckRequest, output: &Output) -> Result<u8> {
    let Some(report) = app.check(request)? else {
        return Ok(INTERRUPTED);
    };
    let json = Json {
        passed: report.passed,
        checks: &report.results,
        waived: &report.waived,
        allowed_tests: &report.allowed_tests,
        reason: report.unsettled.as_deref(),
        untested: report.untested.as_deref(),
    };
    output.show(&json, || lines(&report).join("\n"));
    if github::is_running() && !report.is_for_worker {
        github::annotate(
            &report.results,
            &folder_in_checkout(app.location()),
            output.json,
        );
    }
    Ok(u8::from(!report.passed))
}

/// GitHub's paths start at the checkout, which may be above the workspace's root.
fn folder_in_checkout(
    Location {
        root, environment, ..
    }: &Location,
) -> PathBuf {
    let checkout = environment
        .get("GITHUB_WORKSPACE")
        .and_then(|folder| std::fs::canonicalize(folder).ok());
    let inside = checkout.and_then(|checkout| root.strip_prefix(checkout).ok());
    inside.map(Path::to_owned).unwrap_or_default()
}

fn lines(report: &CheckReport) -> Vec<String> {
    let mut lines = Vec::new();
    for result in &report.results {
        let detail = if result.status == Status::Pass {
            Detail::Brief
        } else {
            Detail::Full
        };
        lines.push(wording::check(result, None, detail));
    }
    for name in &report.waived {
        lines.push(format!(
            "  {} {}",
            paint(DIM, "waived "),
            indented(name, 10)
        ));
    }
    if !report.allowed_tests.is_empty() {
        let allowed = wording::allowed_tests(&report.allowed_tests);
        lines.push(format!(
            "  {} {}",
            paint(DIM, "allowed"),
            indented(&allowed, 10)
        ));
    }
    lines.extend(
        report
            .untested
            .iter()
            .map(|note| format!("  {} {note}", paint(DIM, "note   "))),
    );
    if let Some(reason) = &report.unsettled {
        lines.push(indented(reason, 2));
    }
    let baseline = match &report.compared_with {
        ComparedWith::Revision(revision) => indented(revision, 0),
        ComparedWith::BaselineOfGoal(id) => format!("the baseline of goal {id}"),
        ComparedWith::WorkingTree => "the files as they are".to_owned(),
    };
    lines.push(format!("{}, against {baseline}.", verdict(report)));

    if !report.restored.is_empty() {
        let names = indented(&report.restored.join(", "), 0);
        lines.push(format!(
            "These ran as that goal froze them, and not as the config now has them: {names}."
        ));
    }
    if let Some(id) = &report.ended_goal {
        lines.push(format!(
            "That goal was not met. `goalpost resume {id}` goes on with it, \
             and `goalpost clear` sets it aside."
        ));
        if report.results.iter().any(|it| it.open_offer().is_some()) {
            lines
                .push("If the change to tests is right, `goalpost approve` accepts it.".to_owned());
        }
    }
    lines
}

fn verdict(report: &CheckReport) -> String {
    if report.unsettled.is_some() {
        return paint(
            BAD.bold(),
            "The results do not hold for the files as they are",
        );
    }
    match report
        .results
        .iter()
        .filter(|result| result.blocks())
        .count()
    {
        0 => paint(GOOD.bold(), "Every required check passes"),
        1 => paint(BAD.bold(), "1 required check does not pass"),
        count => paint(BAD.bold(), format!("{count} required checks do not pass")),
    }
}
