//! The command-line front door. Each command calls one use case in `app/`, and prints its result.

mod approve;
mod check;
mod doctor;
mod draft;
mod event_printer;
mod generate;
mod goal;
mod history;
mod keyboard;
mod live;
mod notices;
mod plugin;

mod report;
mod setup;

use anyhow::Result;

pub use generate::{print_completions, print_man_page, print_schema};

use crate::app::App;
use crate::flags::{Command, HookFlags};
use crate::view::Output;

/// The exit code of a command that a signal has stopped, as a shell gives for Ctrl-C.
const INTERRUPTED: u8 = 130;

/// Returns the exit code.
pub fn run(app: &App, command: Command, output: &Output) -> Result<u8> {
    // What a plugin prints may quote a held-out check.
    let hides_prints =
        output.verbose && matches!(command, Command::Check(_)) && app.is_called_by_worker()?;
    crate::notice::listen(notices::Notices {
        shows_prints: output.verbose && !hides_prints,
        location: app.location().clone(),
    });

    match command {
        // These have exit codes of their own.
        Command::Run(flags) => {
            return goal::start(app, app.prepare_run(&flags.into_request()?)?, output);
        }
        Command::Loop(flags) => {
            return goal::start(app, app.prepare_loop(flags.into_request()?)?, output);
        }
        Command::Set(flags) => {
            let caller = app.calling_conversation();
            let prepared = app.prepare_set(&flags.into_request()?, caller.as_ref())?;
            return goal::start(app, prepared, output);
        }
        Command::Resume(flags) => {
            return goal::start(app, app.prepare_resume(&(*flags).into())?, output);
        }
        Command::Draft(flags) => return draft::draft(app, flags.into_request()?, output),
        Command::Approve(flags) => return approve::approve(app, &flags.into(), output),
        Command::Check(flags) => return check::check(app, &flags.into(), output),
        Command::Plugin(command) => return plugin::run(app, command, output),
        Command::Doctor(flags) => return doctor::doctor(app, flags, output),

        Command::Say { text } => goal::say(app, &text.join(" "), output)?,
        Command::Clear => goal::show_stopped(&app.clear()?, output),
        Command::Pause => goal::show_stopped(&app.pause()?, output),
        Command::Status => history::status(app, output)?,
        Command::Log {
            id, requests: true, ..
        } => history::requests(app, id.as_deref(), output)?,
        Command::Log { id, follow, .. } => history::log(app, id.as_deref(), follow, output)?,
        Command::List => history::list(app, output)?,
        Command::Prune(flags) => history::prune(app, &flags.into(), output)?,
        Command::Report { id } => report::report(app, id.as_deref(), output)?,
        Command::Init { lint } => setup::init(app, lint, output)?,
        Command::Trust { revoke } => setup::trust(app, revoke, output)?,
        Command::Hook(HookFlags {
            setup: Some(command),
            ..
        }) => setup::hook(app, command, output)?,

        Command::Hook(_)
        | Command::Serve(_)
        | Command::Completions { .. }
        | Command::Man
        | Command::Schema
        | Command::Reap { .. }
        | Command::RunJob => {
            unreachable!("dispatch.rs sends these elsewhere")
        }
    }
    Ok(0)
}
