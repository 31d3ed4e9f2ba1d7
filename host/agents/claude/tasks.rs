//! Claude Code's background tasks. Judging while one runs would measure half-done work.

use std::time::{Duration, Instant};

use serde_json::Value;

use crate::agents::Turn;

/// A command that runs longer is taken for a server, and is not waited for again.
const COMMAND_WAIT: Duration = Duration::from_mins(2);
/// How long Claude Code may take to start acting on a task that has ended.
const FOLLOW_UP: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Tasks {
    agents: usize,
    commands: Vec<Value>,
    outwaited: Vec<Value>,
    waiting_since: Option<Instant>,
    /// The set has changed since its last reply.
    unseen: bool,
}

impl Tasks {
    pub fn replace(&mut self, tasks: &Value) {
        let live = tasks
            .as_array()
            .into_iter()
            .flatten()
            .filter(|task| task["ambient"] != true);
        let is_agent = |task: &&Value| {
            task["task_type"]
                .as_str()
                .is_some_and(|kind| kind.contains("agent") || kind.contains("workflow"))
        };
        let (agents, commands): (Vec<_>, Vec<_>) = live.partition(is_agent);
        self.agents = agents.len();
        self.commands = commands
            .into_iter()
            .map(|task| task["task_id"].clone())
            .filter(|id| !self.outwaited.contains(id))
            .collect();
        self.unseen = true;
    }

    pub fn seen_to(&mut self) {
        self.unseen = false;
    }

    /// How long to keep a turn open that has its reply. For subagents, `None`: until the turn's own limit.
    pub fn retry_period(&mut self, turn: &Turn<'_>) -> Option<Duration> {
        if self.agents == 0 && self.commands.is_empty() {
            self.waiting_since = None;
            return Some(if self.unseen {
                FOLLOW_UP
            } else {
                Duration::ZERO
            });
        }
        let since = self.waiting_since.get_or_insert_with(|| {
            turn.notice("waiting for its background tasks");
            Instant::now()
        });
        (self.agents == 0).then(|| COMMAND_WAIT.saturating_sub(since.elapsed()).max(FOLLOW_UP))
    }

    pub fn give_up(&mut self) {
        self.outwaited.append(&mut self.commands);
        self.waiting_since = None;
        self.unseen = false;
    }
}
