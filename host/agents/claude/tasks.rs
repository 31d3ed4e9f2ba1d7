//! Tracks Claude Code's background tasks. Judging while one runs would measure half-done work.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::protocol::Task;
use crate::agents::Turn;

/// A command that runs for longer is assumed to be a server, and is not waited for again.
const COMMAND_TIMEOUT: Duration = Duration::from_mins(2);
/// How long Claude Code may take to react to a task that has ended.
const REACTION_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct BackgroundTasks {
    subagents: usize,
    /// The IDs of the running commands that are still waited for.
    commands: Vec<Value>,
    /// The IDs of the commands that outlasted [`COMMAND_TIMEOUT`].
    abandoned: Vec<Value>,
    waiting_since: Option<Instant>,
    changed_since_reply: bool,
}

impl BackgroundTasks {
    /// Takes the full list of the tasks that are running now.
    pub fn replace(&mut self, tasks: &[Task]) {
        self.subagents = 0;
        self.commands.clear();
        for task in tasks.iter().filter(|task| !task.ambient) {
            if task.kind.contains("agent") || task.kind.contains("workflow") {
                self.subagents += 1;
            } else if !self.abandoned.contains(&task.id) {
                self.commands.push(task.id.clone());
            }
        }
        self.changed_since_reply = true;
    }

    pub fn on_reply(&mut self) {
        self.changed_since_reply = false;
    }

    /// How long to wait for another event in a turn that has its reply. While a subagent runs this
    /// is `None`, and only the turn's own timeout applies.
    pub fn wait_limit(&mut self, turn: &Turn<'_>) -> Option<Duration> {
        if self.subagents == 0 && self.commands.is_empty() {
            self.waiting_since = None;
            return Some(if self.changed_since_reply {
                REACTION_TIMEOUT
            } else {
                Duration::ZERO
            });
        }
        if self.waiting_since.is_none() {
            turn.notice("waiting for its background tasks");
        }
        let since = self.waiting_since.get_or_insert_with(Instant::now);
        if self.subagents > 0 {
            return None;
        }
        let remaining = COMMAND_TIMEOUT.saturating_sub(since.elapsed());
        Some(remaining.max(REACTION_TIMEOUT))
    }

    pub fn stop_waiting(&mut self) {
        self.abandoned.append(&mut self.commands);
        self.waiting_since = None;
        self.changed_since_reply = false;
    }
}
