//! The command-line front door.

mod account;
mod args;
mod check;
mod control;
mod run;
mod terminal;
mod trust;
mod views;
mod wording;

use std::path::Path;

use anyhow::Result;
use clap::Parser;

use args::{Cli, Command};

use crate::config::Environment;
use crate::hint::hinted;
use crate::plan::Site;

/// No turn was started.
const REFUSED: u8 = 2;

/// The exit code.
pub fn main() -> u8 {
    dispatch(Cli::parse()).unwrap_or_else(|error| {
        terminal::complain(&error);
        REFUSED
    })
}

fn dispatch(Cli { folder, json, command }: Cli) -> Result<u8> {
    let command = command.unwrap_or(Command::Status);
    if let Command::Reap { marker } = &command {
        crate::process::serve_as_reaper(marker);
        return Ok(0);
    }
    let site = Site::find(folder.as_deref().unwrap_or(Path::new(".")), Environment::read()?)?;
    let only_looks = matches!(command, Command::Status | Command::Log { .. } | Command::List | Command::Check(_));
    if !only_looks && site.calling_goal()?.is_some() {
        let hint = "`goalpost status` and `goalpost check` work from here; if you are blocked, say so in your reply";
        return Err(hinted("refused: a worker cannot change its own goal or its trust", hint));
    }
    match command {
        Command::Run(args) => run::run(site, *args, json),
        Command::Resume(args) => run::resume(site, *args, json),
        Command::Loop(args) => run::repeat(site, *args, json),
        Command::Say { text } => control::say(&site, &text.join(" "), json).map(|()| 0),
        Command::Check(args) => check::check(site, &args, json),
        Command::Status => views::status(&site, json).map(|()| 0),
        Command::Log { id, follow } => views::log(&site, id.as_deref(), follow, json).map(|()| 0),
        Command::List => views::list(&site, json).map(|()| 0),
        Command::Clear => control::clear(&site, json).map(|()| 0),
        Command::Pause => control::pause(&site, json).map(|()| 0),
        Command::Trust { revoke } => trust::trust(site, revoke, json).map(|()| 0),
        Command::Reap { .. } => unreachable!("served above"),
    }
}

/// Does not wait for blocking work that was given up on, such as a plugin when the goal is cleared.
fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    result
}
