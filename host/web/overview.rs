//! The page's values for several goals at once: what needs the user, a race, and the list.

use std::collections::HashMap;
use std::sync::PoisonError;

use anyhow::Result;
use serde_json::{Value, json};

use super::Server;
use crate::app::{App, DiffSize, ListedGoal, Racer};
use crate::goal::{GoalState, Outcome, Progress, counted};
use crate::text::terminal::abridged;
use crate::view::status::state_name;
use crate::view::tool_call::Request;
use crate::view::wording;

const MAX_LISTED_GOALS: usize = 30;
const MAX_CONDITION_CHARACTERS: usize = 140;

/// The size of each racer's diff, by its ID, with the point in its work at which that was measured.
pub(super) type DiffSizes = HashMap<String, ((u32, bool, Option<Outcome>), DiffSize)>;

fn summary(goal: &GoalState) -> Value {
    let progress = &goal.progress;
    json!({
        "id": progress.id,
        "state": state_name(progress),
        "condition": abridged(progress.condition.as_str(), MAX_CONDITION_CHARACTERS),
        "turns": counted(progress.lifetime_turns(), "turn"),
        "started": goal.display.started,
        "in_worktree": progress.settings.worktree.is_some(),
    })
}

/// The requests for permission that are open.
pub(super) fn requests(latest: &[(App, GoalState)]) -> Vec<Value> {
    let request = |(_, goal): &(App, GoalState)| {
        let asked = goal.display.permission_request.as_ref()?;
        Some(json!({"goal": summary(goal), "id": asked.id, "call": Request::new(&asked.request)}))
    };
    latest.iter().filter_map(request).collect()
}

/// The goals that have stopped, and wait for the user to do something.
pub(super) fn needs(latest: &[(App, GoalState)]) -> Vec<Value> {
    let race = |app: &App| app.location().worktree.as_ref()?.race.clone();
    let is_met = |goal: &GoalState| goal.progress.outcome() == Some(Outcome::Met);
    let met = latest.iter().filter(|(_, goal)| is_met(goal));
    let decided: Vec<String> = met.filter_map(|(app, _)| race(app)).collect();
    let need = |(app, goal): &(App, GoalState)| {
        let worktree = app.location().worktree.as_ref();
        let has_lost = !is_met(goal) && race(app).is_some_and(|race| decided.contains(&race));
        if has_lost || worktree.is_some_and(|copy| copy.taken.is_some()) {
            return None;
        }
        let progress = &goal.progress;
        let why = match progress.outcome()? {
            _ if !progress.awaiting_approval().is_empty() => {
                "A change needs your approval.".to_owned()
            }
            Outcome::Met if worktree.is_some() => "Its changes are ready to apply.".to_owned(),
            Outcome::Met | Outcome::Cleared => return None,
            _ => abridged(progress.last_reason()?, MAX_CONDITION_CHARACTERS),
        };
        Some(json!({"goal": summary(goal), "why": why}))
    };
    latest.iter().filter_map(need).collect()
}

pub(super) fn list(app: &App) -> Result<Vec<Value>> {
    let goals = app.list(false, MAX_LISTED_GOALS)?;
    let newest = goals.iter().take(MAX_LISTED_GOALS);
    Ok(newest
        .map(|ListedGoal { goal, .. }| summary(goal))
        .collect())
}

/// It is null unless `app` is a racer's workspace.
pub(super) fn race(server: &Server, app: &App) -> Result<Value> {
    let mut sizes = server
        .diff_sizes
        .lock()
        .unwrap_or_else(PoisonError::into_inner);
    // Measuring a diff walks the racer's whole tree, which is too much for every second.
    let measure = |app: &App, goal: &Progress| {
        let point = (
            goal.lifetime_turns(),
            goal.has_unjudged_turn(),
            goal.outcome(),
        );
        if sizes.get(&goal.id).is_none_or(|(then, _)| *then != point) {
            // A worktree that cannot be read must not take the page down.
            sizes.insert(
                goal.id.clone(),
                (point, app.diff_size(goal).unwrap_or_default()),
            );
        }
        Ok(sizes[&goal.id].1)
    };
    let Some(standings) = app.standings(measure)? else {
        return Ok(Value::Null);
    };
    let values = |(index, racer): (usize, &Racer)| {
        let progress = &racer.progress;
        let passing = progress
            .checks
            .iter()
            .filter(|check| !check.blocks())
            .count();
        json!({
            "id": progress.id,
            "state": state_name(progress),
            "has_won": standings.winner == Some(index),
            "worker": abridged(&progress.settings.driver.to_string(), 40),
            "checks": format!("checks: {passing} of {} pass", progress.checks.len()),
            "figures": wording::racer_figures(racer),
        })
    };
    Ok(standings.racers.iter().enumerate().map(values).collect())
}
