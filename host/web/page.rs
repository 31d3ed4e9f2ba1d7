//! Draws the page from the journal. The template escapes every value.

use std::sync::{LazyLock, PoisonError};

use anyhow::Result;
use jiff::Timestamp;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment};
use serde_json::{Value, json};

use super::{Server, chart};
use crate::cli::views::{all_goals, state};
use crate::cli::wording::{self};
use crate::goal::{Activity, CheckResult, History, Progress, counted, trend};
use crate::plan::Layer;
use crate::store::{Follower, GoalDir};
use crate::text::terminal::printable;
use crate::text::terminal::short;
use crate::text::truncate::cut;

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

/// `wanted` is a past goal's ID. Without one it shows the workspace's goal.
pub fn render(server: &Server, wanted: Option<&str>) -> Result<String> {
    let location = &server.location;
    let latest = location.state.current()?;
    let shown = wanted
        .map(|id| location.state.find(id))
        .transpose()?
        .or_else(|| latest.clone());
    let is_latest = shown.as_ref().map(|goal| &goal.id) == latest.as_ref().map(|goal| &goal.id);
    let goal = shown.map(|folder| follow(server, folder)).transpose()?;
    let past = |goal: &Progress| {
        let (turns, day) = (
            counted(goal.lifetime(Timestamp::now()).turns, "turn"),
            goal.started.strftime("%Y-%m-%d").to_string(),
        );
        json!({"id": goal.id, "state": state(goal), "condition": short(goal.condition.as_str(), 200), "turns": turns, "day": day})
    };
    let is_running = goal.as_ref().is_some_and(|goal| goal["state"] == "active");
    let values = json!({
        "workspace": location.root.file_name().map(|name| printable(&name.to_string_lossy())),
        "is_latest": is_latest,
        "is_being_set": is_latest && !is_running && location.state.owner()?.is_some(),
        "refusal": server.refusal.lock().unwrap_or_else(PoisonError::into_inner).as_deref().map(printable),
        "saved": Layer::saved_goals(&location.root),
        "past": all_goals(location, MAX_PAST_GOALS)?.iter().map(past).collect::<Vec<_>>(),
        "goal": goal,
    });
    Ok(TEMPLATES.get_template("page")?.render(Serde(&values))?)
}

fn follow(server: &Server, folder: GoalDir) -> Result<Value> {
    let mut kept = server
        .follower
        .lock()
        .unwrap_or_else(PoisonError::into_inner);
    let mut follower = kept
        .take()
        .filter(|follower| follower.folder.id == folder.id)
        .map_or_else(|| Follower::open(folder), Ok)?;
    let view = goal(
        &follower.catch_up(&server.location.state)?,
        &follower.history,
    );
    *kept = Some(follower);
    Ok(view)
}

fn goal(goal: &Progress, history: &History) -> Value {
    let activity = |(_, activity): &(u32, Activity)| {
        let (kind, text) = match activity {
            Activity::Message(text) => ("says", text.clone()),
            Activity::ToolCall { name, input } => ("runs", format!("{name} {input}")),
            Activity::ToolResult { output, .. } => ("gets", output.clone()),
        };
        json!({"kind": kind, "text": printable(&cut(&text, 600))})
    };
    let outcome = goal.ending.as_ref().map(|ending| ending.outcome);
    let elapsed = std::time::Duration::from_secs(goal.elapsed(Timestamp::now()).as_secs());
    json!({
        "id": goal.id,
        "state": state(goal),
        "can_resume": outcome.is_some_and(crate::goal::Outcome::is_unfinished),
        "condition": printable(goal.condition.as_str()),
        "spent": wording::spent(goal.run.turns, goal.run.usage, elapsed),
        "doing": outcome.is_none().then(|| wording::doing(goal)),
        "reason": goal.last_reason().map(printable),
        "asking": goal.asking.as_ref().map(|asking| json!({"id": asking.id, "request": printable(&asking.request)})),
        "waived": printable(&goal.settings.waived.join(", ")),
        "team": format!("Worker: {}. Evaluator: {}.", short(&goal.settings.worker, 80), short(&goal.settings.evaluator, 80)),
        "checks": goal.checks.iter().map(|result| check(result, history)).collect::<Vec<_>>(),
        "activity": goal.recent.iter().rev().take(MAX_ACTIVITY).map(activity).collect::<Vec<_>>(),
    })
}

fn check(result: &CheckResult, history: &History) -> Value {
    let metrics = history
        .checks
        .get(&result.name)
        .into_iter()
        .flat_map(|course| &course.metrics);
    let metric = |(name, values): (&String, &Vec<_>)| json!({"name": printable(name), "trend": trend(values), "points": chart::points(values)});
    let finding = |finding: &crate::goal::Finding| {
        let place = finding.path.as_ref().map(|path| {
            finding
                .line
                .map_or(path.clone(), |line| format!("{path}:{line}"))
        });
        json!({"place": place.as_deref().map(printable), "message": printable(&finding.message)})
    };
    json!({
        "name": printable(&result.name),
        "status": result.status,
        "required": result.required,
        "summary": printable(&result.summary),
        "metrics": metrics.map(metric).collect::<Vec<_>>(),
        "findings": result.findings.iter().take(MAX_FINDINGS).map(finding).collect::<Vec<_>>(),
        "count": counted(result.findings.len(), "finding"),
    })
}
