//! `run`, `loop`, `set` and `resume`, and the commands that steer a running goal.

use std::io::IsTerminal;

use anyhow::Result;
use serde_json::json;

use super::event_printer::EventPrinter;
use super::keyboard;
use super::live::Live;
use super::{find_for_user, race};
use crate::app::{
    App, ArmRequest, Armed, Console, Job, Preference, PreparedGoal, ResumeRequest, Stopped,
};
use crate::engine::Observer;
use crate::flags::{PlaceFlags, ResumeFlags, RunFlags};
use crate::view::relay::Relay;
use crate::view::terminal::{self, Terminal};
use crate::view::wording::Detail;
use crate::view::{Output, status};

/// Returns the exit code.
pub fn run(app: &App, mut flags: RunFlags, output: &Output) -> Result<u8> {
    let place = flags.place;
    let racers = std::mem::take(&mut flags.race);
    let request = flags.into_request()?;
    if racers.is_empty() {
        return launch(app, &Job::Run(request), place, output);
    }
    race::run(
        app,
        &std::env::current_exe()?,
        &request,
        &racers,
        place.detach,
        output,
    )
}

/// Returns the exit code.
pub fn resume(app: &App, flags: ResumeFlags, output: &Output) -> Result<u8> {
    let detach = flags.detach;
    let request = ResumeRequest::from(flags);
    let found = find_for_user(app, request.id.as_deref(), Preference::Stopped)?;
    // A goal that was found without its ID is its workspace's latest, and is not being named.
    let id = request.id.and(found.id.clone());
    let job = Job::Resume(ResumeRequest { id, ..request });
    start_here(&found.app, &job, detach, &output.about(found.id.as_deref()))
}

/// Starts a new goal, in the workspace or in a copy of it. Returns the exit code.
pub fn launch(app: &App, job: &Job, place: PlaceFlags, output: &Output) -> Result<u8> {
    if !place.worktree {
        return start_here(app, job, place.detach, output);
    }
    let copy = app.copy_for(job)?;
    let id = copy
        .location()
        .worktree
        .as_ref()
        .map(|worktree| worktree.id.as_str());
    let result = start_here(&copy, job, place.detach, &output.about(id));
    copy.delete_if_unused();
    result
}

fn start_here(app: &App, job: &Job, is_detached: bool, output: &Output) -> Result<u8> {
    if !is_detached {
        return start(app, app.prepare(job)?, output);
    }
    let id = app.start_in_background(&std::env::current_exe()?, job)?;
    let worktree = app
        .location()
        .worktree
        .as_ref()
        .map(|worktree| &worktree.root);
    output.show(&json!({"id": id, "worktree": worktree}), || {
        format!(
            "Goal {id} runs in the background.\n\
             `goalpost log {id} --follow` shows it, and `goalpost pause {id}` stops it."
        )
    });
    Ok(0)
}

/// Runs the goal to its end, or arms it for a hook. Returns the exit code.
pub fn start(app: &App, goal: PreparedGoal<'_>, output: &Output) -> Result<u8> {
    let mut printer = EventPrinter::new(output, Detail::Brief, goal.state_so_far());
    if goal.is_for_hook() {
        return arm(app, goal, printer);
    }
    printer.asks_at_terminal = Terminal.has_person();
    let observer: Observer = if !output.json && std::io::stdout().is_terminal() {
        let live = Live::new(printer);
        Box::new(move |record| live.show(record))
    } else {
        let relay = Relay::new(move |record| {
            printer.show(&record);
        });
        Box::new(move |record| relay.send(record.clone()))
    };
    Ok(goal.run(observer, &keyboard::ask_permission)?.exit_code())
}

fn arm(app: &App, goal: PreparedGoal<'_>, mut printer: EventPrinter) -> Result<u8> {
    let armed = goal.arm(ArmRequest {
        conversation: app.calling_conversation(),
        deadline: None,
        observer: Box::new(move |record| {
            printer.show(record);
        }),
    })?;
    if let Armed::Ended(outcome) = armed {
        return Ok(outcome.exit_code());
    }
    let next_step = if app.agents_with_hook().is_empty() {
        "\nThe goal is armed, but no agent's settings here have the hook: \
         run `goalpost hook install AGENT`."
    } else {
        "\nThe goal is armed. Send a message to an agent started in the workspace's root: \
         each stop is then judged."
    };
    terminal::tell(next_step);
    Ok(0)
}

pub fn say(app: &App, mut words: Vec<String>, output: &Output) -> Result<()> {
    let id = app.take_id(&mut words)?;
    for found in app.find_to_steer(id.as_deref())? {
        found.app.refuse_worker()?;
        let queued = found.app.say(&words.join(" "))?;
        let json = json!({"id": queued.goal_id, "queued": true});
        let invocation = output.about(found.id.as_deref()).invocation;
        let whose = found
            .id
            .map(|id| format!("Goal {id}: "))
            .unwrap_or_default();
        output.show(&json, || whose + &status::queued_text(&queued, &invocation));
    }
    Ok(())
}

/// `stop` is `clear` or `pause`.
pub fn stop(
    app: &App,
    id: Option<&str>,
    stop: fn(&App) -> Result<Stopped>,
    output: &Output,
) -> Result<()> {
    for found in app.find_to_steer(id)? {
        found.app.refuse_worker()?;
        let stopped = stop(&found.app)?;
        let invocation = output.about(found.id.as_deref()).invocation;
        output.show(&status::json(stopped.goal.as_ref()), || {
            status::stopped_text(&stopped, &invocation)
        });
    }
    Ok(())
}
