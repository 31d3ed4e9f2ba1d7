//! The page's values for the one goal that it shows in full.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{chart, diff};
use crate::app::Delivery;
use crate::goal::{
    Activity, CheckResult, Finding, GoalState, History, Outcome, Settlement, TurnHistory, counted,
    trend,
};
use crate::text::terminal::{abridged, printable};
use crate::text::truncate::cut;
use crate::view::status::state_name;
use crate::view::{Invocation, tool_call, wording};

const MAX_ACTIVITY: usize = 12;
const MAX_TURNS: usize = 100;

/// `messages` are those that the worker has not been given.
pub(super) fn values(goal: &GoalState, history: &History, messages: &[String]) -> Value {
    let GoalState {
        progress,
        display,
        transcript,
        ..
    } = goal;
    let settings = &progress.settings;
    let invocation = Invocation::Page {
        goal: progress.id.clone(),
    };
    let is_active = progress.ending.is_none();

    let mut notes = Vec::new();
    if !settings.waived.is_empty() {
        notes.push(format!("Waived: {}.", settings.waived.join(", ")));
    }
    let approvals = wording::approvals(&settings.approvals).into_iter();
    notes.extend(approvals.map(|(label, text)| format!("You {label} {text}.")));
    if is_active {
        notes.extend(progress.best_so_far());
        notes.extend(transcript.warnings(&progress.id));
    }
    if !display.changed.ignored.is_empty() {
        notes.push(wording::ignored(&display.changed.ignored));
    }

    let files = display.changed.files.iter();
    let turns = history.turns.iter().enumerate().rev().take(MAX_TURNS);
    let activity = transcript.recent.iter().rev().take(MAX_ACTIVITY);
    let all_printable =
        |texts: &[String]| texts.iter().map(|text| printable(text)).collect::<Vec<_>>();
    json!({
        "id": progress.id,
        "state": state_name(progress),
        "started": display.started,
        "in_worktree": settings.worktree.is_some(),
        "can_resume": progress.outcome().is_some_and(Outcome::is_unfinished),
        "condition": printable(progress.condition.as_str()),
        "spent": wording::spent_in_all(progress, Timestamp::now()),
        "doing": (is_active && progress.run.waiting.is_none()).then(|| wording::current_activity(goal)),
        "waits_until": progress.run.waiting.map(|wait| wait.until),
        "reason": progress.last_reason().map(printable),
        "next_step": progress.outcome().map(|outcome| wording::next_step(outcome, settings, &invocation)),
        "notes": all_printable(&notes),
        "messages": all_printable(messages),
        "is_too_late": Delivery::of(progress) != Delivery::NextTurn,
        "awaiting": awaiting_values(goal),
        "requirements": wording::stated_requirements(progress).iter().map(requirement_values).collect::<Vec<_>>(),
        "checks": progress.checks.iter().map(|check| check_values(check, history)).collect::<Vec<_>>(),
        "changed": counted(display.changed.total, "changed file"),
        "files": files.map(|file| json!({"path": printable(&file.path), "change": file.change})).collect::<Vec<_>>(),
        "more_files": display.changed.total - display.changed.files.len(),
        "turns": turns.map(|(index, turn)| turn_values(index + 1, turn)).collect::<Vec<_>>(),
        "more_turns": history.turns.len().saturating_sub(MAX_TURNS),
        "activity": activity.map(|(_, activity)| activity_values(activity)).collect::<Vec<_>>(),
        "worker": abridged(&settings.driver.to_string(), 80),
        "evaluator": abridged(&settings.evaluator, 80),
    })
}

fn awaiting_values(goal: &GoalState) -> Option<Value> {
    let mut checks = Vec::new();
    for results in goal.progress.awaiting_by_objection() {
        let result = results[0];
        let offer = result.open_offer()?;
        let labels: Vec<String> = results.into_iter().map(wording::check_label).collect();
        checks.push(json!({
            "label": labels.join(" and "),
            "summary": printable(&result.summary),
            "findings": result.findings.iter().map(finding_values).collect::<Vec<_>>(),
            "diff": diff::line_values(offer.diff.lines()),
        }));
    }
    let offers = goal
        .progress
        .checks
        .iter()
        .filter_map(CheckResult::open_offer);
    let fingerprints: Vec<&str> = offers.map(|offer| offer.fingerprint.as_str()).collect();
    let reason = printable(goal.transcript.last_message.trim());
    (!checks.is_empty())
        .then(|| json!({"checks": checks, "shown": fingerprints.join(" "), "reason": reason}))
}

fn requirement_values(settlement: &Settlement) -> Value {
    json!({
        "text": printable(&settlement.requirement.text),
        "met": settlement.met,
        "by": printable(&wording::settled_by(settlement)),
    })
}

fn turn_values(number: usize, turn: &TurnHistory) -> Value {
    json!({
        "number": number,
        "verdict": turn.verdict.as_ref().map(|(verdict, _)| verdict),
        "reason": turn.verdict.as_ref().map(|(_, reason)| abridged(reason, 300)),
        "undone": turn.undone.as_deref().map(|reason| abridged(reason, 300)),
        "files": wording::changed_files(turn.changed, &turn.paths),
    })
}

fn activity_values(activity: &Activity) -> Value {
    let (kind, text) = match activity {
        Activity::Message(text) => ("says", text.clone()),
        Activity::ToolCall { name, input } => ("runs", tool_call::headline(name, input)),
        Activity::ToolResult { output, .. } => ("gets", output.clone()),
    };
    json!({"kind": kind, "text": printable(&cut(&text, 600))})
}

fn check_values(result: &CheckResult, history: &History) -> Value {
    let mut moving = Vec::new();
    let mut flat = Vec::new();
    for (name, values) in history
        .checks
        .get(&result.name)
        .into_iter()
        .flat_map(|it| &it.metrics)
    {
        let name = printable(name);
        let trend = trend(values);
        if values.iter().all(|(_, value)| *value == values[0].1) {
            flat.push(format!("{name} {trend}"));
        } else {
            moving.push(json!({"name": name, "trend": trend, "points": chart::points(values)}));
        }
    }
    json!({
        "name": printable(&result.name),
        "title": result.title.as_deref().map(printable),
        "status": result.status,
        "required": result.required,
        "summary": printable(&result.summary),
        "moving": moving,
        "flat": flat,
        "findings": result.findings.iter().map(finding_values).collect::<Vec<_>>(),
        "count": finding_count(&result.findings),
    })
}

/// Past a limit, the last finding only says how many more there were.
fn finding_count(findings: &[Finding]) -> String {
    let is_count = |text: &str| {
        text.starts_with("[cut: ") || (text.starts_with("and ") && text.ends_with(" more"))
    };
    match findings.split_last() {
        Some((last, shown)) if is_count(&last.message) => format!(
            "{}, {}",
            counted(shown.len(), "finding"),
            printable(&last.message)
        ),
        _ => counted(findings.len(), "finding"),
    }
}

fn finding_values(finding: &Finding) -> Value {
    let place = finding.path.as_ref().map(|path| match finding.line {
        Some(line) => printable(&format!("{path}:{line}")),
        None => printable(path),
    });
    json!({"place": place, "message": printable(&finding.message)})
}
