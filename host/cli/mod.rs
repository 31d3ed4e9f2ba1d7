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
use crate::plan::Site;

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
            .get_or_init(|| crate::transcript::printable(&folder.to_string_lossy()));
        std::env::set_current_dir(folder)
            .with_context(|| format!("cannot change to {}", folder.display()))?;
    }
    let mut environment = Environment::read()?;
    environment.offline |= offline;
    environment.locked |= locked;
    let site = Site::find(Path::new("."), environment)?;
    // An error can quote a command, a config or a server's answer.
    in_workspace(site.clone(), command, json, verbose).map_err(|error| {
        let message = site.masked(&format!("{error:#}"));
        match hint_of(&error) {
            Some(hint) => hinted(message, site.masked(hint)),
            None => anyhow!(message),
        }
    })
}

fn in_workspace(site: Site, command: Command, json: bool, verbose: bool) -> Result<u8> {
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
        verbose && matches!(command, Command::Check(_)) && site.calling_goal()?.is_some();
    crate::notice::listen(notices::Notices {
        verbose: verbose && !hides_prints,
        site: site.clone(),
    });
    if !is_open_to_workers && site.calling_goal()?.is_some() {
        let hint = "`goalpost status` and `goalpost check` work from here; if you are blocked, say so in your reply";
        return Err(hinted(
            "refused: a worker cannot change its own goal or its trust",
            hint,
        ));
    }
    match command {
        Command::Run(args) => run::run(site, *args, json),
        Command::Set(args) => set::set(&site, *args, json),
        Command::Hook(Hook {
            setup: Some(setup), ..
        }) => hook::set_up(&site, &setup, json).map(|()| 0),
        Command::Resume(args) => run::resume(&site, *args, json),
        Command::Loop(args) => run::repeat(site, *args, json),
        Command::Say { text } => control::say(&site, &text.join(" "), json).map(|()| 0),
        Command::Check(args) => check::check(site, &args, json),
        Command::Status => views::status(&site, json).map(|()| 0),
        Command::Log { id, follow } => views::log(&site, id.as_deref(), follow, json).map(|()| 0),
        Command::List => views::list(&site, json).map(|()| 0),
        Command::Prune(args) => prune::prune(&site, &args, json).map(|()| 0),
        Command::Clear => control::clear(&site).map(|stopped| stopped.show(json)),
        Command::Pause => control::pause(&site).map(|stopped| stopped.show(json)),
        Command::Init { lint } => init::init(&site, lint, json).map(|()| 0),
        Command::Trust { revoke } => trust::trust(site, revoke, json).map(|()| 0),
        Command::Plugin(command) => command.run(site, json),
        Command::Report { id } => report::report(&site, id.as_deref(), json).map(|()| 0),
        Command::Serve(args) => crate::web::serve(site, *args, json).map(|()| 0),
        Command::Doctor(args) => doctor::doctor(site, args, json),
        Command::Reap { .. }
        | Command::Hook(_)
        | Command::Completions { .. }
        | Command::Man
        | Command::Schema => {
            unreachable!("served above")
        }
    }
}
