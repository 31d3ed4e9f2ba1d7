//! A goal's status, as text and as JSON, and what came of steering it.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::Invocation;
use super::terminal::{BAD, BOLD, DIM, GOOD, UNSURE, paint};
use super::wording::{self, Detail, field};
use crate::app::{Delivery, GoalStatus, Queued, StopResult, Stopped};
use crate::goal::{GoalState, Outcome, Progress, Settlement, counted};
use crate::text::terminal::{abridged, single_line};

/// `active`, or the outcome.
pub fn state_name(progress: &Progress) -> String {
    match progress.outcome() {
        Some(outcome) => outcome.to_string(),
        None => "active".to_owned(),
    }
}

pub fn painted_state(progress: &Progress, width: usize) -> String {
    let style = progress
        .outcome()
        .map_or(GOOD.bold(), wording::outcome_style);
    paint(style, format!("{:<width$}", state_name(progress)))
}

pub fn json(goal: Option<&GoalState>) -> Value {
    let Some(GoalState {
        progress,
        binding,
        display,
        ..
    }) = goal
    else {
        return json!({
            "id": null,
            "condition": null,
            "state": "none",
            "turns": 0,
            "tokens": 0,
            "elapsed_seconds": 0,
            "last_reason": null,
            "checks": [],
        });
    };
    let now = Timestamp::now();
    let lifetime = progress.lifetime(now);
    let awaiting = progress.awaiting_approval();
    let awaiting: Vec<&str> = awaiting.iter().map(|check| check.name.as_str()).collect();
    json!({
        "id": progress.id,
        "condition": progress.condition,
        "state": state_name(progress),
        "turns": progress.run.turns,
        "tokens": progress.run.usage.tokens,
        "cost": progress.run.usage.cost,
        "elapsed_seconds": progress.elapsed(now).as_secs(),
        "last_reason": progress.last_reason(),
        "checks": progress.checks,
        "started": display.started,
        "worker": progress.settings.driver,
        "evaluator": progress.settings.evaluator,
        "reviewer": progress.settings.reviewer,
        "requirements": progress.settlements(),
        "review": display.review,
        "limits": progress.settings.limits,
        "waived": progress.settings.waived,
        "allowed_tests": progress.settings.approvals.allowed_tests,
        "approved": progress.settings.approvals.approved,
        "awaiting_approval": awaiting,
        "agent": binding.as_ref().map(|bound| &bound.agent),
        "waiting_until": progress.run.waiting.map(|wait| wait.until),
        "objective": progress.settings.objective,
        "best": progress.attempts.best.as_ref().map(|best| json!({"turn": best.turn, "value": best.value})),
        "worktree": progress.settings.worktree,
        "reloads": display.reloads,
        "continues": display.continues,
        "lifetime": {
            "turns": lifetime.turns,
            "tokens": lifetime.usage.tokens,
            "cost": lifetime.usage.cost,
            "elapsed_seconds": lifetime.elapsed.as_secs(),
        },
    })
}

pub fn text(status: &GoalStatus, invocation: &Invocation) -> String {
    match status {
        GoalStatus::Goal(goal) => goal_lines(goal, invocation).join("\n"),
        GoalStatus::BeingSet => "A goal is being set: its baseline is being measured.".to_owned(),
        GoalStatus::NoGoal => format!("No goal is set. Set one with {}.", invocation.set_goal()),
    }
}

fn goal_lines(goal: &GoalState, invocation: &Invocation) -> Vec<String> {
    let GoalState {
        progress, display, ..
    } = goal;
    let title = paint(BOLD, format!("goal {}", progress.id));
    let mut lines = vec![
        format!("{title} {}", painted_state(progress, 0)),
        field("condition", progress.condition.as_str()),
    ];
    if let Some(id) = &display.continues {
        lines.push(field("baseline", &format!("that of goal {id}")));
    }
    lines.extend(wording::settings(&progress.settings));
    if progress.awaits_hook() {
        let conversation = match &goal.binding {
            Some(bound) => format!("one conversation in {}", bound.agent),
            None => "the next conversation here that starts or ends a turn".to_owned(),
        };
        lines.push(field("bound to", &conversation));
    }

    let now = Timestamp::now();
    lines.push(field("used", &wording::spent_in_all(progress, now)));
    if progress.run.resumed {
        let Progress { run, .. } = progress;
        let used = wording::spent(run.turns, run.usage, progress.elapsed(now));
        lines.push(field("this run", &used));
    }
    if progress.ending.is_none() {
        lines.push(field("now", &wording::current_activity(goal)));
        lines.extend(progress.best_so_far().map(|best| field("best", &best)));
        let warnings = goal.transcript.warnings(&progress.id);
        lines.extend(warnings.iter().map(|text| field("note", text)));
    }
    if display.reloads > 0 {
        lines.push(field("reloaded", &counted(display.reloads, "time")));
    }
    if let Some(reason) = progress.last_reason() {
        lines.push(field("reason", reason));
    }
    if let Some(review) = &display.review {
        lines.push(field("review", &wording::review(review)));
    }
    if let Some(refusal) = wording::overruled_refusal(goal) {
        lines.push(field(
            "overruled",
            &format!("the reviewer, which had refused: {refusal}"),
        ));
    }
    if !display.changed.ignored.is_empty() {
        lines.push(field("unseen", &wording::ignored(&display.changed.ignored)));
    }

    let settlements = wording::stated_requirements(progress);
    if !settlements.is_empty() {
        lines.push(format!("\n{}", paint(BOLD, "requirements")));
        lines.extend(settlements.iter().map(settlement_line));
    }
    if !progress.checks.is_empty() {
        lines.push(format!("\n{}", paint(BOLD, "checks")));
        lines.extend(
            progress
                .checks
                .iter()
                .map(|check| wording::check(check, None, Detail::Brief)),
        );
    }
    if let Some(request) = wording::approval_request(goal, invocation) {
        lines.push(format!("\n{request}"));
    } else if let Some(outcome) = progress.outcome() {
        lines.push(format!(
            "\n{}",
            wording::next_step(outcome, &progress.settings, invocation)
        ));
    }
    lines
}

fn settlement_line(settlement: &Settlement) -> String {
    let state = match settlement.met {
        Some(true) => paint(GOOD, "met    "),
        Some(false) => paint(BAD, "not met"),
        None => paint(UNSURE, "open   "),
    };
    let by = paint(
        DIM,
        format!("({})", single_line(&wording::settled_by(settlement), 300)),
    );
    format!(
        "  {state} {}  {by}",
        single_line(&settlement.requirement.text, 500)
    )
}

/// What `clear` or `pause` did, and what to type next.
pub fn stopped_text(stopped: &Stopped, invocation: &Invocation) -> String {
    let result = stop_result(stopped);
    match stopped.result {
        StopResult::Ended(Outcome::Paused) => {
            format!("{result}\n{} goes on from here.", invocation.resume())
        }
        _ => result,
    }
}

pub fn stop_result(Stopped { goal, result }: &Stopped) -> String {
    let condition = goal
        .as_ref()
        .map(|goal| abridged(goal.progress.condition.as_str(), 200))
        .unwrap_or_default();
    match result {
        StopResult::Ended(Outcome::Paused) => {
            format!("Paused: {condition}")
        }
        StopResult::Ended(Outcome::Cleared) => format!("Cleared: {condition}"),
        StopResult::Ended(outcome) => {
            format!("The goal ended as {outcome} before it could be stopped.")
        }
        StopResult::StoppedWhileBeingSet => "Stopped a goal that was being set.".to_owned(),
        StopResult::NothingToStop => "No goal is active.".to_owned(),
    }
}

pub fn queued_text(queued: &Queued, invocation: &Invocation) -> String {
    let resume = invocation.resume();
    match queued.delivery {
        Delivery::NextTurn => "The worker will get it in its next turn.".to_owned(),
        Delivery::OnResume => format!("The worker will get it on {resume}."),
        Delivery::TooLate => format!(
            "It came too late: this is the last turn that the limit allows. \
             If the goal is not met, it is kept for {resume}."
        ),
    }
}
