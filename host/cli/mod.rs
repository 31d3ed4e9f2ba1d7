//! The command-line front door.

mod account;
mod actions;
pub mod args;
pub mod check;
mod control;
mod conventions;
mod doctor;
mod hook;
mod init;
mod keyboard;
mod live;
mod notices;
mod notifier;
mod plugin;
mod prune;
mod relay;
mod replacement;
mod report;
mod run;
mod set;
mod slash;
pub mod terminal;
mod trust;
pub mod views;
pub mod wording;

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use clap::Parser;

use args::{Cli, Command, Hook};

use crate::config::Environment;
use crate::hint::{hint_of, hinted};
use crate::plan::Location;

/// No turn was started.
const REFUSED: u8 = 2;

/// The exit code.
pub fn main() -> u8 {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() && is_hook_call() => {
            let _ = error.print();
            return hook::FAILED;
        }
        Err(error) => error.exit(),
    };
    dispatch(cli).unwrap_or_else(|error| {
        terminal::complain(&error);
        REFUSED
    })
}

/// For a command line that cannot be parsed.
fn is_hook_call() -> bool {
    let has = |word: &str| std::env::args_os().skip(1).any(|argument| argument == word);
    has("hook")
        && !["install", "uninstall", "run", "resume", "set"]
            .into_iter()
            .any(has)
}

fn dispatch(
    Cli {
        folder,
        json,
        verbose,
        offline,
        locked,
        command,
    }: Cli,
) -> Result<u8> {
    let command = command.unwrap_or(Command::Status);
    // These need no workspace.
    match &command {
        Command::Reap { marker } => {
            crate::process::serve_as_reaper(marker);
            return Ok(0);
        }
        Command::Hook(args @ Hook { setup: None, .. }) => {
            return Ok(hook::serve(folder.as_deref(), args));
        }
        Command::Completions { shell } => return conventions::completions(*shell).map(|()| 0),
        Command::Man => return conventions::man().map(|()| 0),
        Command::Schema => return conventions::schema().map(|()| 0),
        _ => {}
    }
    if let Some(folder) = &folder {
        wording::CHOSEN_FOLDER
            .get_or_init(|| crate::text::terminal::printable(&folder.to_string_lossy()));
        std::env::set_current_dir(folder)
            .with_context(|| format!("cannot change to {}", folder.display()))?;
    }
    let mut environment = Environment::read()?;
    environment.offline |= offline;
    environment.locked |= locked;
    let location = Location::find(Path::new("."), environment)?;
    // An error can quote a command, a config or a server's answer.
    in_workspace(location.clone(), command, json, verbose).map_err(|error| {
        let message = location.masked(&format!("{error:#}"));
        match hint_of(&error) {
            Some(hint) => hinted(message, location.masked(hint)),
            None => anyhow!(message),
        }
    })
}

fn in_workspace(location: Location, command: Command, json: bool, verbose: bool) -> Result<u8> {
    let is_open_to_workers = match &command {
        Command::Plugin(command) => command.is_open_to_workers(),
        other => matches!(
            other,
            Command::Status
                | Command::Log { .. }
                | Command::Report { .. }
                | Command::List
                | Command::Check(_)
        ),
    };
    // What a plugin prints may quote a held-out check.
    let hides_prints =
        verbose && matches!(command, Command::Check(_)) && location.calling_goal()?.is_some();
    crate::notice::listen(notices::Notices {
        verbose: verbose && !hides_prints,
        location: location.clone(),
    });
    if !is_open_to_workers && location.calling_goal()?.is_some() {
        let hint = "`goalpost status` and `goalpost check` work from here; if you are blocked, say so in your reply";
        return Err(hinted(
            "refused: a worker cannot change its own goal or its trust",
            hint,
        ));
    }
    match command {
        Command::Run(args) => run::run(location, *args, json),
        Command::Set(args) => set::set(&location, *args, json),
        Command::Hook(Hook {
            setup: Some(setup), ..
        }) => hook::set_up(&location, &setup, json).map(|()| 0),
        Command::Resume(args) => run::resume(&location, *args, json),
        Command::Loop(args) => run::repeat(location, *args, json),
        Command::Say { text } => control::say(&location, &text.join(" "), json).map(|()| 0),
        Command::Check(args) => check::check(location, &args, json),
        Command::Status => views::status(&location, json).map(|()| 0),
        Command::Log { id, follow } => {
            views::log(&location, id.as_deref(), follow, json).map(|()| 0)
        }
        Command::List => views::list(&location, json).map(|()| 0),
        Command::Prune(args) => prune::prune(&location, &args, json).map(|()| 0),
        Command::Clear => control::clear(&location).map(|stopped| stopped.show(json)),
        Command::Pause => control::pause(&location).map(|stopped| stopped.show(json)),
        Command::Init { lint } => init::init(&location, lint, json).map(|()| 0),
        Command::Trust { revoke } => trust::trust(location, revoke, json).map(|()| 0),
        Command::Plugin(command) => command.run(location, json),
        Command::Report { id } => report::report(&location, id.as_deref(), json).map(|()| 0),
        Command::Serve(args) => crate::web::serve(location, *args, json).map(|()| 0),
        Command::Doctor(args) => doctor::doctor(location, args, json),
        Command::Reap { .. }
        | Command::Hook(_)
        | Command::Completions { .. }
        | Command::Man
        | Command::Schema => {
            unreachable!("served above")
        }
    }
}
