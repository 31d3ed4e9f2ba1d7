//! `run`, `loop`, `set` and `resume`, and the commands that steer a running goal.

use std::io::IsTerminal;

use anyhow::Result;
use serde_json::json;

use super::event_printer::EventPrinter;
use super::keyboard;
use super::live::Live;

use crate::app::{App, ArmRequest, Armed, Console, PreparedGoal, Stopped};
use crate::engine::Observer;
use crate::view::relay::Relay;
use crate::view::terminal::{self, Terminal};
use crate::view::wording::Detail;
use crate::view::{Output, status};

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

pub fn say(app: &App, text: &str, output: &Output) -> Result<()> {
    let queued = app.say(text)?;
    let json = json!({"id": queued.goal_id, "queued": true});
    output.show(&json, || status::queued_text(&queued));
    Ok(())
}

pub fn show_stopped(stopped: &Stopped, output: &Output) {
    output.show(&status::json(stopped.goal.as_ref()), || {
        status::stopped_text(stopped)
    });
}
