//! Calls the user back when a goal ends or needs them: the terminal's bell, and a command from their config.

use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::process::Command;
use std::thread::JoinHandle;
use std::time::Duration;

use super::terminal::complain;
use crate::goal::{Condition, Event, Outcome, Record};
use crate::plan::Host;
use crate::process::run_tool;
use crate::text::encoding::decode;
use crate::text::terminal::short;

const TIME: Duration = Duration::from_secs(30);

pub struct Notifier {
    script: Option<String>,
    workspace: PathBuf,
    condition: Condition,
    running: Vec<JoinHandle<()>>,
}

impl Notifier {
    pub fn new(host: &Host) -> Self {
        Self {
            script: host.user.notify.clone(),
            workspace: host.location.root.clone(),
            condition: Condition::default(),
            running: Vec::new(),
        }
    }

    pub fn hear(&mut self, record: &Record) {
        let (state, message) = match &record.event {
            Event::GoalStarted { condition, .. } | Event::GoalResumed { condition, .. } => {
                return self.condition.clone_from(condition);
            }
            Event::PermissionAsked(asking) => ("asks".to_owned(), &asking.request),
            // The user did those.
            Event::GoalEnded { ending, .. }
                if !matches!(ending.outcome, Outcome::Paused | Outcome::Cleared) =>
            {
                (ending.outcome.to_string(), &ending.reason)
            }
            _ => return,
        };
        if std::io::stderr().is_terminal() {
            let _ = std::io::stderr().write_all(b"\x07");
        }
        let Some(script) = &self.script else { return };
        let mut shell = Command::new("/bin/sh");
        // In variables, so that nothing that a worker wrote is ever part of the command. Nor is its folder the place to run in.
        shell
            .arg("-c")
            .arg(script)
            .current_dir("/")
            .env("GOALPOST_STATE", state)
            .env("GOALPOST_WORKSPACE", &self.workspace);
        shell
            .env("GOALPOST_CONDITION", short(self.condition.as_str(), 1000))
            .env("GOALPOST_MESSAGE", short(message, 2000));
        self.running.retain(|thread| !thread.is_finished());
        self.running.push(std::thread::spawn(move || {
            let ran = run_tool(&mut shell, &[], TIME, 1 << 20, || Ok(())).and_then(|output| {
                anyhow::ensure!(
                    output.status.success(),
                    "{}: {}",
                    output.status,
                    short(&decode(&output.stderr), 300)
                );
                Ok(())
            });
            ran.unwrap_or_else(|error| complain(&error.context("the `notify` command failed")));
        }));
    }
}

impl Drop for Notifier {
    fn drop(&mut self) {
        self.running
            .drain(..)
            .for_each(|thread| drop(thread.join()));
    }
}
