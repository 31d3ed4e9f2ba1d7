//! Parses the command line, finds the workspace, and hands over to one of the front doors.

use std::path::Path;

use anyhow::{Context, Result};
use clap::Parser;

use crate::app::{App, Console, DetachedGoal, Location, Unattended};
use crate::config::Environment;
use crate::flags::{self, Cli, Command, GlobalFlags, HookFlags};
use crate::hint::hint_of;
use crate::view::terminal::{self, Terminal};
use crate::view::{Invocation, Output, log};
use crate::{cli, hook, process, web};

/// The exit code of an error, which always comes before any turn.
const REFUSED: u8 = 2;

/// Returns the exit code.
pub fn run() -> u8 {
    let Cli { global, command } = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return explain_usage(error),
    };
    let result = dispatch(&global, command.unwrap_or_default());
    log::finish();
    result.unwrap_or_else(|error| {
        terminal::print_error(&error);
        if global.json {
            terminal::print_json_error(&format!("{error:#}"), hint_of(&error));
        }
        REFUSED
    })
}

/// Prints the help or the mistake, and returns the exit code.
fn explain_usage(error: clap::Error) -> u8 {
    let error = flags::documented().try_get_matches().err().unwrap_or(error);
    let _ = error.print();
    if !error.use_stderr() {
        return 0;
    }
    // To an agent, clap's own exit code would be an order to keep working.
    if is_hook_call() {
        return hook::FAILED;
    }
    if has_word("--json") {
        let text = error.to_string();
        let mistake = text.split("\n\n").next().unwrap_or_default();
        terminal::print_json_error(
            mistake.trim_start_matches("error: "),
            Some("--help shows what each command takes"),
        );
    }
    REFUSED
}

fn has_word(word: &str) -> bool {
    std::env::args_os().skip(1).any(|argument| argument == word)
}

/// A guess from the bare words, for a command line that cannot be parsed.
fn is_hook_call() -> bool {
    has_word("hook")
        && !["install", "uninstall", "run", "resume", "set"]
            .into_iter()
            .any(has_word)
}

fn dispatch(global: &GlobalFlags, command: Command) -> Result<u8> {
    match command {
        Command::Reap { marker } => process::serve_as_reaper(&marker),
        Command::Hook(flags @ HookFlags { setup: None, .. }) => {
            return Ok(hook::answer(global.folder.as_deref(), &flags));
        }
        Command::Completions { shell } => cli::print_completions(shell)?,
        Command::Man => cli::print_man_page()?,
        Command::Schema => cli::print_schema()?,
        Command::RunJob => DetachedGoal::serve(open_workspace(global, &Unattended)),
        command => {
            let app = open_workspace(global, &Terminal)?;
            return in_workspace(&app, global, command)
                .map_err(|error| app.location().mask_error(&error));
        }
    }
    Ok(0)
}

fn open_workspace(global: &GlobalFlags, console: &'static dyn Console) -> Result<App> {
    if let Some(folder) = &global.folder {
        std::env::set_current_dir(folder)
            .with_context(|| format!("cannot change to {}", folder.display()))?;
    }
    let mut environment = Environment::read()?;
    environment.offline |= global.offline;
    environment.locked |= global.locked;
    let mut location = Location::find(Path::new("."), environment)?;
    // The log quotes every command, and a worker may not see a held-out check's.
    if log::is_requested(&location) && !App::new(location.clone(), console).is_called_by_worker()? {
        log::start(&mut location);
    }
    Ok(App::new(location, console))
}

fn in_workspace(app: &App, global: &GlobalFlags, command: Command) -> Result<u8> {
    if !command.is_open_to_workers() {
        app.refuse_worker()?;
    }
    let output = Output {
        json: global.json,
        verbose: global.verbose,
        invocation: Invocation::Shell {
            folder: global.folder.clone(),
            goal: None,
        },
    };
    match command {
        Command::Serve(flags) => web::serve(app.location(), *flags, &output).map(|()| 0),
        command => cli::run(app, command, &output),
    }
}
