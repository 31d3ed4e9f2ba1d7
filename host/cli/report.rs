//! `report`: an account of one goal, in Markdown for a pull request.

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use crate::app::App;
use crate::goal::{
    Approval, ChangedFile, CheckResult, FrozenPlugin, GoalState, History, Settlement, Status,
    Usage, trend,
};
use crate::text::template::render;
use crate::text::terminal::{printable, single_line};
use crate::view::status::state_name;
use crate::view::{Output, wording};

/// Turns outside text into what the report's format needs.
type Escape = fn(&str) -> String;

/// This is the JSON of `report --json`, and also the values for `report.md`.
#[derive(Serialize)]
struct Report {
    id: String,
    condition: String,
    state: String,
    reason: String,
    spent: String,
    turns: u32,
    #[serde(flatten)]
    usage: Usage,
    elapsed_seconds: u64,
    worker: String,
    evaluator: String,
    reviewer: Option<String>,
    /// What the review behind the last verdict looked at, and what it cost.
    review: Option<String>,
    /// Why the reviewer had refused, if the user then turned it off.
    overruled_refusal: Option<String>,
    requirements: Vec<RequirementRow>,
    parts: Vec<PartRow>,
    checks: Vec<CheckRow>,
    policies: Vec<String>,
    waived: Vec<String>,
    allowed_tests: Vec<String>,
    approved: Vec<Approval>,
    awaiting_approval: Vec<AwaitingRow>,
    /// The worker's last message, if anything awaits approval.
    worker_reason: Option<String>,
    reloads: Vec<String>,
    plugins: Vec<FrozenPlugin>,
    files: Vec<ChangedFile>,
    more_files: usize,
    ignored: Vec<String>,
    continues: Option<String>,
    /// A turn has begun since the checks and the list of files were last brought up to date.
    unjudged: bool,
}

#[derive(Serialize)]
struct RequirementRow {
    #[serde(flatten)]
    settlement: Settlement,
    /// The same as `by`, in words.
    settled_by: String,
}

impl RequirementRow {
    fn new(mut settlement: Settlement, escape: Escape) -> Self {
        settlement.requirement.text = escape(&settlement.requirement.text);
        Self {
            settled_by: escape(&wording::settled_by(&settlement)),
            settlement,
        }
    }
}

#[derive(Serialize)]
struct PartRow {
    met: bool,
    requirement: String,
    evidence: String,
}

/// It has no findings, so that a held-out check gives nothing away.
#[derive(Serialize)]
struct CheckRow {
    name: String,
    title: Option<String>,
    required: bool,
    /// This is `None` for a check that was added or changed later, and for an inherited baseline.
    baseline: Option<Status>,
    end: Status,
    summary: String,
    trends: Vec<String>,
}

/// A held-out check has neither findings nor a diff here.
#[derive(Serialize)]
struct AwaitingRow {
    check: String,
    findings: Vec<String>,
    /// The template indents these lines as a block of code, which none of them can end.
    diff: Vec<String>,
}

pub fn report(app: &App, id: Option<&str>, output: &Output) -> Result<()> {
    let (goal, history) = app.goal_for_report(id)?;
    let escape: Escape = if output.json {
        str::to_owned
    } else {
        escape_markdown
    };
    let report = Report::new(&goal, &history, escape);
    output.show(&report, || {
        render(include_str!("report.md"), &report)
            .trim_end()
            .to_owned()
    });
    Ok(())
}

/// The result is one line, which can start no markup, and mentions no user or issue.
fn escape_markdown(text: &str) -> String {
    let escape = |c: char| match c {
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '~' | '&' | '$' => format!("\\{c}"),
        '@' | '#' => format!("{c}\u{2060}"),
        _ => c.to_string(),
    };
    let line = printable(text)
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    line.chars().map(escape).collect()
}

fn escape_all<'a>(texts: impl IntoIterator<Item = &'a String>, escape: Escape) -> Vec<String> {
    texts.into_iter().map(|text| escape(text)).collect()
}

impl Report {
    fn new(goal: &GoalState, history: &History, escape: Escape) -> Self {
        let GoalState {
            progress, display, ..
        } = goal;
        let settings = &progress.settings;
        let now = Timestamp::now();
        let totals = progress.lifetime(now);
        let parts = progress
            .last_verdict
            .iter()
            .flat_map(|verdict| &verdict.parts)
            .map(|part| PartRow {
                met: part.met,
                requirement: escape(&part.requirement),
                evidence: escape(&part.evidence),
            });
        let checks = progress
            .checks
            .iter()
            .map(|result| CheckRow::new(result, goal, history, escape));
        let reloads = history
            .reloads
            .iter()
            .map(|time| time.strftime("%Y-%m-%d %H:%M UTC").to_string());
        let plugins = settings.plugins.iter().map(|plugin| FrozenPlugin {
            name: escape(&plugin.name),
            sha256: plugin.sha256.clone(),
        });
        let files = display.changed.files.iter().map(|file| ChangedFile {
            path: escape(&file.path),
            change: file.change,
        });
        let awaiting = progress.awaiting_approval();
        let approved = settings.approvals.approved.iter().map(|approval| Approval {
            check: escape(&approval.check),
            fingerprint: approval.fingerprint.clone(),
            summary: escape(&approval.summary),
            paths: escape_all(&approval.paths, escape),
        });
        Self {
            id: progress.id.clone(),
            condition: escape(progress.condition.as_str()),
            state: state_name(progress),
            reason: escape(
                progress
                    .last_reason()
                    .unwrap_or("No turn has been judged yet."),
            ),
            spent: wording::spent_in_all(progress, now),
            turns: totals.turns,
            usage: totals.usage,
            elapsed_seconds: totals.elapsed.as_secs(),
            // This is cut, because a `cmd:` worker is a whole script.
            worker: escape(&single_line(&settings.driver.to_string(), 100)),
            evaluator: escape(&settings.evaluator),
            reviewer: settings.reviewer.as_deref().map(escape),
            review: display
                .review
                .as_ref()
                .map(|review| escape(&wording::review(review))),
            overruled_refusal: wording::overruled_refusal(goal).map(escape),
            requirements: progress
                .settlements()
                .into_iter()
                .map(|it| RequirementRow::new(it, escape))
                .collect(),
            parts: parts.collect(),
            checks: checks.collect(),
            policies: escape_all(&settings.policies, escape),
            waived: escape_all(&history.waived, escape),
            allowed_tests: escape_all(&settings.approvals.allowed_tests, escape),
            approved: approved.collect(),
            worker_reason: (!awaiting.is_empty()).then(|| escape(&goal.transcript.last_message)),
            awaiting_approval: awaiting
                .iter()
                .map(|result| AwaitingRow::new(result, escape))
                .collect(),
            reloads: reloads.collect(),
            plugins: plugins.collect(),
            files: files.collect(),
            more_files: display.changed.total - display.changed.files.len(),
            ignored: escape_all(&display.changed.ignored, escape),
            continues: display.continues.clone(),
            unjudged: progress.has_unjudged_turn(),
        }
    }
}

impl AwaitingRow {
    fn new(result: &CheckResult, escape: Escape) -> Self {
        let mut result = result.clone();
        result.withhold_details();
        let findings = result.findings.iter();
        let diff = printable(&result.approval.unwrap_or_default().diff);
        Self {
            check: escape(&result.name),
            findings: findings.map(|it| escape(&it.to_string())).collect(),
            diff: diff.lines().map(str::to_owned).collect(),
        }
    }
}

impl CheckRow {
    fn new(result: &CheckResult, goal: &GoalState, history: &History, escape: Escape) -> Self {
        let history = &history.checks[&result.name];
        let mut trends = Vec::new();
        for (name, values) in &history.metrics {
            let has_changed = values.windows(2).any(|pair| pair[0].1 != pair[1].1);
            if has_changed {
                trends.push(escape(&format!("{name} {}", trend(values))));
            }
        }
        Self {
            name: escape(&result.name),
            title: result.title.as_deref().map(escape),
            required: result.required,
            baseline: history
                .at_start
                .filter(|_| goal.display.continues.is_none()),
            end: result.status,
            summary: escape(&single_line(&result.summary, 600)),
            trends,
        }
    }
}
