//! Draws the page: one goal in full, and around it what the workspace's other goals need.

use std::sync::PoisonError;

use anyhow::Result;
use serde_json::{Value, json};

use super::launch::{Launch, Subject};
use super::{Server, goal, overview, templates};
use crate::app::App;
use crate::store::{Follower, GoalDir, digest};
use crate::text::terminal::printable;

/// `wanted` is a goal's ID. Without one, the page shows the goal that was set last, or the winner of its race.
pub(super) fn render(server: &Server, wanted: Option<&str>) -> Result<String> {
    let app = server.app();
    // These are read before the goals, so that a goal which starts meanwhile is never missed.
    let launch = server.launcher.state();
    let being_set = server.goal_being_set(&app)?;
    let latest = app.latest_goals();

    let newest = latest.iter().max_by_key(|(_, goal)| goal.display.started);
    let newest = newest.filter(|_| being_set.is_none());
    let newest = newest.map(|(app, goal)| {
        app.race_winner()
            .unwrap_or_else(|| goal.progress.id.clone())
    });
    let shown_id = wanted.or(newest.as_deref());
    let mut goal = None;
    if let Some(id) = shown_id
        && let Ok((own_app, folder)) = app.nearby_goal(id)
    {
        let mut values = goal_values(server, &own_app, folder)?;
        let is_latest = latest.iter().any(|(_, goal)| goal.progress.id == id);
        values["is_latest"] = (is_latest && server.goal_being_set(&own_app)?.is_none()).into();
        values["is_starting"] = (launch.pending() == Some(&Subject::Goal(id.to_owned()))).into();
        values["race"] = overview::race(server, &own_app)?;
        goal = Some(values);
    }

    let is_busy = latest.iter().any(|(own_app, goal)| {
        own_app.location().root == server.location.root && goal.progress.ending.is_none()
    });
    let saved: Vec<Value> = app
        .saved_goals()
        .iter()
        .map(|goal| json!({"name": goal.name, "condition": printable(&goal.condition)}))
        .collect();
    let values = json!({
        "workspace": server.workspace_name(),
        "can_set": !is_busy && being_set.is_none(),
        "is_gone": wanted.is_some() && goal.is_none(),
        "being_set_digest": being_set.as_ref().map(|text| digest(text.as_bytes())),
        "being_set": being_set.map(|text| printable(&server.location.mask(&text))),
        "refused": refused_values(&launch),
        "requests": overview::requests(&latest),
        "needs": overview::needs(&latest),
        "saved": saved,
        "goals": overview::list(&app)?,
        "goal": goal,
    });
    templates::render("page", &values)
}

fn refused_values(launch: &Launch) -> Option<Value> {
    let Launch::Refused { subject, refusal } = launch else {
        return None;
    };
    Some(json!({"is_new": matches!(subject, Subject::NewGoal(_)), "refusal": refusal}))
}

/// Reads only the events that are new since the last request, if that was for the same goal.
fn goal_values(server: &Server, app: &App, folder: GoalDir) -> Result<Value> {
    let mut cached = server
        .follower
        .lock()
        .unwrap_or_else(PoisonError::into_inner);
    let mut follower = match cached.take() {
        Some(follower) if follower.folder.id == folder.id => follower,
        _ => Follower::open(folder)?,
    };
    let state = follower.catch_up(&app.location().state)?;
    let messages = app.undelivered_messages(&follower.folder);
    let values = goal::values(&state, &follower.history, &messages);
    *cached = Some(follower);
    Ok(values)
}
