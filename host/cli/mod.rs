//! The command-line front door. Each command calls one use case in `app/`, and prints its result.

mod approve;
mod check;
mod doctor;
mod draft;
mod event_printer;
mod files;
mod generate;
mod goal;
mod history;
mod keyboard;
mod live;
mod notices;
mod plugin;
mod race;

mod report;
mod setup;

use anyhow::Result;

pub use generate::{print_completions, print_man_page, print_schema};

use crate::app::{App, DiffRequest, FoundGoal, Job, Preference};
use crate::flags::{Command, DiffFlags, GoalId, HookFlags};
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

    let find = |goal: GoalId| app.find(goal.id.as_deref(), Preference::Active);
    match command {
        // These have exit codes of their own.
        Command::Run(flags) => return goal::run(app, *flags, output),
        Command::Loop(flags) => {
            let place = flags.place;
            return goal::launch(app, &Job::Loop(flags.into_request()?), place, output);
        }
        Command::Set(flags) => {
            let caller = app.calling_conversation();
            let prepared = app.prepare_set(&flags.into_request()?, caller.as_ref())?;
            return goal::start(app, prepared, output);
        }
        Command::Resume(flags) => return goal::resume(app, *flags, output),
        Command::Draft(flags) => return draft::draft(app, flags.into_request()?, output),
        Command::Approve(flags) => return approve::approve(app, flags.into(), output),
        Command::Restore(flags) => return files::restore(app, flags.into(), output),
        Command::Apply(flags) => return files::apply(app, &flags.into(), output),
        Command::Check(flags) => return check::check(app, &flags.into(), output),
        Command::Plugin(command) => return plugin::run(app, command, output),
        Command::Doctor(flags) => return doctor::doctor(app, flags, output),

        Command::Say { text } => goal::say(app, text, output)?,
        Command::Clear(goal) => goal::stop(app, goal.id.as_deref(), App::clear, output)?,
        Command::Pause(goal) => goal::stop(app, goal.id.as_deref(), App::pause, output)?,
        Command::Status(goal) => history::status(&find(goal)?, output)?,
        Command::Log {
            goal,
            requests: true,
            ..
        } => {
            let FoundGoal { app, id } = find_for_user(app, goal.id.as_deref(), Preference::Active)?;
            history::requests(&app, id.as_deref(), output)?;
        }
        Command::Log { goal, follow, .. } => history::log(&find(goal)?, follow, output)?,
        Command::List { all } => history::list(app, all, output)?,
        Command::Diff(DiffFlags {
            goal,
            turn,
            stat,
            paths,
        }) => {
            let FoundGoal { app, id } = find(goal)?;
            let request = DiffRequest {
                id,
                turn,
                paths,
                masks_secrets: false,
            };
            files::diff(&app, &request, stat, output)?;
        }
        Command::Prune(flags) => history::prune(app, &flags.into(), output)?,
        Command::Report(goal) => {
            let FoundGoal { app, id } = find(goal)?;
            report::report(&app, id.as_deref(), output)?;
        }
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

/// For a command that is closed to workers. The goal may be in another workspace, whose worker is
/// the caller.
fn find_for_user(app: &App, id: Option<&str>, preference: Preference) -> Result<FoundGoal> {
    let found = app.find(id, preference)?;
    found.app.refuse_worker()?;
    Ok(found)
}
