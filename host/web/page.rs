//! Draws the page from the journal. The template escapes every value.

use std::sync::{LazyLock, PoisonError};
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment};
use serde_json::{Value, json};

use super::{Server, chart};
use crate::app::describe_awaiting;
use crate::goal::{Activity, CheckResult, Finding, GoalState, History, Outcome, counted, trend};
use crate::store::{Follower, GoalDir};
use crate::text::terminal::{printable, single_line};
use crate::text::truncate::cut;
use crate::view::status::state_name;
use crate::view::wording;

const MAX_FINDINGS: usize = 20;
const MAX_ACTIVITY: usize = 12;
const MAX_PAST_GOALS: usize = 30;

static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut templates = Environment::new();
    templates.set_auto_escape_callback(|_| AutoEscape::Html);
    templates
        .add_template("page", include_str!("page.html"))
        .expect("a test draws it");
    templates
});

/// `wanted` is a past goal's ID. Without one, the page shows the workspace's goal.
pub(super) fn render(server: &Server, wanted: Option<&str>) -> Result<String> {
    let app = server.app();
    let state = &server.location.state;
    let latest = state.current()?;
    let shown = match wanted {
        Some(id) => Some(state.find(id)?),
        None => latest.clone(),
    };
    let is_latest = shown.as_ref().map(|goal| &goal.id) == latest.as_ref().map(|goal| &goal.id);
    let mut goal = None;
    let mut is_active = false;
    if let Some(folder) = shown {
        read_goal(server, folder, |state, history| {
            is_active = state.progress.ending.is_none();
            goal = Some(goal_values(state, history));
        })?;
    }

    let workspace = server.location.root.file_name().unwrap_or_default();
    let past: Vec<Value> = app
        .goals(MAX_PAST_GOALS)?
        .iter()
        .map(past_goal_values)
        .collect();
    let values = json!({
        "workspace": printable(&workspace.to_string_lossy()),
        "is_latest": is_latest,
        "is_being_set": is_latest && !is_active && state.owner()?.is_some(),
        "refusal": server.late_refusal(),
        "saved": app.saved_goal_names(),
        "past": past,
        "goal": goal,
    });
    Ok(TEMPLATES.get_template("page")?.render(Serde(&values))?)
}

/// Reads only the events that are new since the last request, if that was for the same goal.
fn read_goal(
    server: &Server,
    folder: GoalDir,
    show: impl FnOnce(&GoalState, &History),
) -> Result<()> {
    let mut cached = server
        .follower
        .lock()
        .unwrap_or_else(PoisonError::into_inner);
    let mut follower = match cached.take() {
        Some(follower) if follower.folder.id == folder.id => follower,
        _ => Follower::open(folder)?,
    };
    let goal = follower.catch_up(&server.location.state)?;
    show(&goal, &follower.history);
    *cached = Some(follower);
    Ok(())
}

fn past_goal_values(
    GoalState {
        progress, display, ..
    }: &GoalState,
) -> Value {
    json!({
        "id": progress.id,
        "state": state_name(progress),
        "condition": single_line(progress.condition.as_str(), 200),
        "turns": counted(progress.lifetime(Timestamp::now()).turns, "turn"),
        "day": display.started.strftime("%Y-%m-%d").to_string(),
    })
}

fn goal_values(goal: &GoalState, history: &History) -> Value {
    let progress = &goal.progress;
    let elapsed = Duration::from_secs(progress.elapsed(Timestamp::now()).as_secs());
    let worker = single_line(&progress.settings.driver.to_string(), 80);
    let evaluator = single_line(&progress.settings.evaluator, 80);
    let asking = goal
        .display
        .permission_request
        .as_ref()
        .map(|asked| json!({"id": asked.id, "request": printable(&asked.request)}));
    let checks: Vec<Value> = progress
        .checks
        .iter()
        .map(|result| check_values(result, history))
        .collect();
    let approvals: Vec<String> = wording::approvals(&progress.settings.approvals)
        .iter()
        .map(|(label, text)| printable(&format!("You {label} {text}.")))
        .collect();
    let newest_first = goal.transcript.recent.iter().rev().take(MAX_ACTIVITY);
    let activity: Vec<Value> = newest_first
        .map(|(_, activity)| activity_values(activity))
        .collect();
    json!({
        "id": progress.id,
        "state": state_name(progress),
        "can_resume": progress.outcome().is_some_and(Outcome::is_unfinished),
        "condition": printable(progress.condition.as_str()),
        "spent": wording::spent(progress.run.turns, progress.run.usage, elapsed),
        "doing": progress.ending.is_none().then(|| wording::current_activity(goal)),
        "reason": progress.last_reason().map(printable),
        "asking": asking,
        "waived": printable(&progress.settings.waived.join(", ")),
        "approvals": approvals,
        "awaiting": describe_awaiting(goal, usize::MAX),
        "team": format!("Worker: {worker}. Evaluator: {evaluator}."),
        "checks": checks,
        "activity": activity,
    })
}

fn activity_values(activity: &Activity) -> Value {
    let (kind, text) = match activity {
        Activity::Message(text) => ("says", text.clone()),
        Activity::ToolCall { name, input } => ("runs", format!("{name} {input}")),
        Activity::ToolResult { output, .. } => ("gets", output.clone()),
    };
    json!({"kind": kind, "text": printable(&cut(&text, 600))})
}

fn check_values(result: &CheckResult, history: &History) -> Value {
    let mut metrics = Vec::new();
    if let Some(history) = history.checks.get(&result.name) {
        for (name, values) in &history.metrics {
            metrics.push(json!({
                "name": printable(name),
                "trend": trend(values),
                "points": chart::points(values),
            }));
        }
    }
    let findings: Vec<Value> = result
        .findings
        .iter()
        .take(MAX_FINDINGS)
        .map(finding_values)
        .collect();
    json!({
        "name": printable(&result.name),
        "status": result.status,
        "required": result.required,
        "summary": printable(&result.summary),
        "metrics": metrics,
        "findings": findings,
        "count": counted(result.findings.len(), "finding"),
    })
}

fn finding_values(finding: &Finding) -> Value {
    let place = finding.path.as_ref().map(|path| match finding.line {
        Some(line) => printable(&format!("{path}:{line}")),
        None => printable(path),
    });
    json!({"place": place, "message": printable(&finding.message)})
}
