//! What the page's buttons do. Each calls the same use case as the command of that name.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use serde::Deserialize;

use super::Server;
use super::launch::{self, Subject};
use crate::app::{App, GoalRequest, Job, ResumeRequest, Task};
use crate::goal::Condition;
use crate::store::digest;
use crate::view::{Invocation, status};

/// All that a request can say. There is no field for a worker, a command or trust.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(super) struct Fields {
    /// A condition, or a message for the worker.
    text: String,
    /// A saved goal's name.
    saved: String,
    /// The ID of the goal that the page was showing, which may since have been replaced.
    goal: String,
    /// Identifies the request, the changes or the new goal that the user saw.
    shown: String,
}

/// Returns a sentence for the user, or nothing if the page itself will show the result.
pub(super) fn act(server: &Arc<Server>, action: &str, fields: &Fields) -> Result<String> {
    let app = server.app();
    app.refuse_worker()?;
    let starts_or_stops = !matches!(action, "say" | "allow" | "deny" | "dismiss");
    let _turn = starts_or_stops.then(|| server.starting_or_stopping.lock());
    match action {
        "set" => set(server, &app, fields)?,
        "cancel" => cancel(server, &app, &fields.shown)?,
        "dismiss" => server.launcher.dismiss_refusal(),
        _ => return steer(server, &app, action, fields),
    }
    Ok(String::new())
}

fn set(server: &Arc<Server>, app: &App, fields: &Fields) -> Result<()> {
    let mut request = GoalRequest {
        choices: server.choices.clone(),
        ..GoalRequest::default()
    };
    let name = if fields.saved.is_empty() {
        request
            .condition
            .insert(Condition::new(&fields.text)?)
            .as_str()
            .to_owned()
    } else {
        request.saved_goal.insert(fields.saved.clone()).clone()
    };
    let subject = Subject::NewGoal(name);
    launch::start(
        server,
        app,
        subject,
        &Task::Work(Box::new(Job::Run(request))),
    )
}

/// The goal may be one that is being set from a terminal. `shown` is the digest of its condition.
fn cancel(server: &Server, app: &App, shown: &str) -> Result<()> {
    let being_set = server.goal_being_set(app)?;
    ensure!(
        being_set.is_some_and(|condition| digest(condition.as_bytes()) == shown),
        "that goal is no longer being set, so nothing was cancelled"
    );
    if !server.launcher.cancel() {
        app.pause()?;
    }
    Ok(())
}

fn steer(server: &Arc<Server>, workspace: &App, action: &str, fields: &Fields) -> Result<String> {
    let (app, goal) = workspace.nearby_goal(&fields.goal)?;
    let is_latest = app
        .location()
        .state
        .current()?
        .is_some_and(|latest| latest.id == goal.id);
    ensure!(
        is_latest && server.goal_being_set(&app)?.is_none(),
        "another goal has taken this one's place, so nothing was done"
    );
    let launch = |task| {
        launch::start(server, &app, Subject::Goal(goal.id.clone()), &task).map(|()| String::new())
    };
    let answer = |allowed, text: &str| {
        app.answer_permission(&goal, &fields.shown, allowed)
            .map(|()| text.to_owned())
    };
    match action {
        "resume" => launch(Task::Work(Box::new(Job::Resume(ResumeRequest::default())))),
        "approve" => launch(Task::Approve(
            fields.shown.split(' ').map(str::to_owned).collect(),
        )),
        "pause" => Ok(status::stop_result(&app.pause()?)),
        "clear" => Ok(status::stop_result(&app.clear()?)),
        "say" => {
            let invocation = Invocation::Page {
                goal: goal.id.clone(),
            };
            Ok(status::queued_text(&app.say(&fields.text)?, &invocation))
        }
        "allow" => answer(true, "Allowed."),
        "deny" => answer(false, "Denied."),
        _ => bail!("there is no such action"),
    }
}
