//! What the page's buttons do. Each calls the same use case as the command of that name.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use super::Server;
use crate::app::{App, GoalRequest, Job, ResumeRequest};
use crate::goal::Condition;
use crate::view::{status, terminal};

/// How long a request waits to hear that its goal was refused. A later refusal shows on the page.
const STARTUP_TIMEOUT: Duration = Duration::from_secs(2);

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
    /// The ID of a request for permission.
    request: String,
}

/// The result and the error are both text for the user.
pub(super) fn act(server: &Arc<Server>, action: &str, fields: Fields) -> Result<String, String> {
    try_act(server, action, fields).map_err(|error| refusal_text(server, &error))
}

fn refusal_text(server: &Server, error: &anyhow::Error) -> String {
    terminal::without_styles(&terminal::error_text(&server.location.mask_error(error)))
}

fn try_act(server: &Arc<Server>, action: &str, fields: Fields) -> Result<String> {
    let app = server.app();
    app.refuse_worker()?;
    let starts_or_stops = matches!(action, "set" | "resume" | "pause" | "clear");
    let _turn = starts_or_stops.then(|| server.starting_or_stopping.lock());
    if action == "set" {
        return start(server, &app, &Job::Run(goal_request(server, fields)?));
    }
    let current = server.location.state.current()?;
    let goal = current
        .filter(|goal| goal.id == fields.goal)
        .context("the goal has changed since the page was drawn")?;
    match action {
        "resume" => start(server, &app, &Job::Resume(ResumeRequest::default())),
        "pause" => Ok(status::stop_result(&app.pause()?)),
        "clear" => Ok(status::stop_result(&app.clear()?)),
        "say" => Ok(status::queued_text(&app.say(&fields.text)?)),
        "allow" => {
            app.answer_permission(&goal, &fields.request, true)?;
            Ok("Allowed.".to_owned())
        }
        "deny" => {
            app.answer_permission(&goal, &fields.request, false)?;
            Ok("Denied.".to_owned())
        }
        _ => bail!("there is no such action"),
    }
}

fn goal_request(server: &Server, fields: Fields) -> Result<GoalRequest> {
    let mut request = GoalRequest {
        choices: server.choices.clone(),
        ..GoalRequest::default()
    };
    if fields.saved.is_empty() {
        request.condition = Some(Condition::new(&fields.text)?);
    } else {
        request.saved_goal = Some(fields.saved);
    }
    Ok(request)
}

/// The goal runs in a process of its own, so that it outlives the server.
fn start(server: &Arc<Server>, app: &App, job: &Job) -> Result<String> {
    server.set_late_refusal(None);
    let mut goal = app.start_detached(&server.program, job)?;
    // The channel has no buffer, so a send fails exactly when the request has stopped waiting.
    let (sender, receiver) = mpsc::sync_channel(0);
    let server = Arc::clone(server);
    std::thread::spawn(move || {
        if let Err(mpsc::SendError(Err(error))) = sender.send(goal.wait_for_start().map(drop)) {
            server.set_late_refusal(Some(refusal_text(&server, &error)));
        }
        goal.wait_for_exit();
    });
    match receiver.recv_timeout(STARTUP_TIMEOUT) {
        Ok(started) => started.map(|()| "The goal is active.".to_owned()),
        Err(_) => Ok("Measuring the baseline.".to_owned()),
    }
}
