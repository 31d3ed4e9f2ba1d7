//! The agents that do the work, behind one trait.

mod command;

use anyhow::Result;

use crate::config::WorkerSpec;
use crate::goal::{Event, Limits};
use crate::hint::hinted;
use crate::process::Launcher;

pub struct Turn<'a> {
    /// From 1.
    pub number: u32,
    pub prompt: &'a str,
    /// Hears what the worker says and does, as it happens.
    pub report: &'a dyn Fn(Event),
}

#[derive(Debug)]
pub enum Failure {
    /// Trying again cannot help.
    Fatal(anyhow::Error),
    Passing(anyhow::Error),
}

#[async_trait::async_trait(?Send)]
pub trait Worker {
    /// The caller may drop the future at any point, and then calls [`Self::stop`].
    async fn take_turn(&mut self, turn: &Turn<'_>) -> Result<(), Failure>;

    /// Ends whatever is running. Another turn may follow.
    async fn stop(&mut self);
}

impl WorkerSpec<'_> {
    /// A limit that nothing measures would give false comfort.
    pub fn ensure_measures(self, limits: &Limits) -> Result<()> {
        let (tokens, cost) = match self {
            Self::Command(_) => (false, false),
        };
        let unmeasured = [
            limits.max_tokens.filter(|_| !tokens).map(|_| ("tokens", "--max-tokens")),
            limits.max_cost.filter(|_| !cost).map(|_| ("cost", "--max-cost")),
        ];
        match unmeasured.into_iter().flatten().next() {
            Some((figure, flag)) => Err(hinted(
                format!("{flag} cannot hold, because this worker does not report its {figure}"),
                format!("use --max-turns or --max-time; `{flag} 0` lifts a limit from a config"),
            )),
            None => Ok(()),
        }
    }

    pub fn hire(self, launcher: Launcher) -> Box<dyn Worker> {
        match self {
            Self::Command(script) => Box::new(command::Command::new(script, launcher)),
        }
    }
}
