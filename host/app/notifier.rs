//! Calls the user back when a goal ends or needs them, with the bell and their `notify` command.

use std::path::PathBuf;
use std::process::Command;
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::{App, Console};
use crate::goal::{Condition, Ending, Event, Outcome, Record};
use crate::process::run_tool;
use crate::text::encoding::decode;
use crate::text::terminal::single_line;

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_OUTPUT_BYTES: u64 = 1 << 20;

pub(super) struct Notifier {
    console: &'static dyn Console,
    script: Option<String>,
    workspace: PathBuf,
    condition: Condition,
    /// The user has been told of a usage limit, and no work has been done since.
    is_waiting: bool,
    running: Vec<JoinHandle<()>>,
}

impl Notifier {
    /// A `condition` that is not known yet is taken from the event that starts the run.
    pub fn new(app: &App, condition: Condition) -> Result<Self> {
        Ok(Self {
            console: app.console,
            script: app.context()?.user.notify.clone(),
            workspace: app.location.checkout().to_owned(),
            condition,
            is_waiting: false,
            running: Vec::new(),
        })
    }

    pub fn observe(&mut self, record: &Record) {
        match &record.event {
            Event::GoalStarted { condition, .. } | Event::GoalResumed { condition, .. } => {
                self.condition.clone_from(condition);
            }
            Event::UsageLimit { text, .. } if !self.is_waiting => {
                self.is_waiting = true;
                self.notify("waiting", text);
            }
            Event::ToolCall { .. } | Event::TurnEnded { .. } | Event::Verdict { .. } => {
                self.is_waiting = false;
            }
            Event::PermissionAsked(asked) => self.notify("asks", &asked.request),
            Event::GoalEnded { ending, .. } => self.notify_ending(ending),
            _ => {}
        }
    }

    pub fn notify_ending(&mut self, ending: &Ending) {
        let is_by_user = matches!(ending.outcome, Outcome::Paused | Outcome::Cleared);
        if !is_by_user {
            self.notify(&ending.outcome.to_string(), &ending.reason);
        }
    }

    pub fn notify(&mut self, state: &str, message: &str) {
        self.console.ring_bell();
        let Some(script) = &self.script else { return };
        // The texts go in variables, so that nothing a worker wrote is ever part of the command.
        // For the same reason the command does not run in the workspace.
        let mut shell = Command::new("/bin/sh");
        shell
            .arg("-c")
            .arg(script)
            .current_dir("/")
            .env("GOALPOST_STATE", state)
            .env("GOALPOST_WORKSPACE", &self.workspace)
            .env(
                "GOALPOST_CONDITION",
                single_line(self.condition.as_str(), 1000),
            )
            .env("GOALPOST_MESSAGE", single_line(message, 2000));

        let console = self.console;
        self.running.retain(|thread| !thread.is_finished());
        self.running.push(std::thread::spawn(move || {
            if let Err(error) = run(&mut shell) {
                console.warn(&error.context("the `notify` command failed"));
            }
        }));
    }
}

fn run(shell: &mut Command) -> Result<()> {
    let output = run_tool(shell, &[], TIMEOUT, MAX_OUTPUT_BYTES, || Ok(()))?;
    let stderr = single_line(&decode(&output.stderr), 300);
    ensure!(output.status.success(), "{}: {stderr}", output.status);
    Ok(())
}

impl Drop for Notifier {
    /// Waits for the commands, which would otherwise die with this process.
    fn drop(&mut self) {
        for thread in self.running.drain(..) {
            let _ = thread.join();
        }
    }
}
