//! Ties a hook goal to the one conversation that works on it, in an agent that the user runs.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Fingerprint;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Binding {
    pub agent: String,
    /// A hash of the session ID, because the ID itself could look like a secret and be masked.
    pub session: Fingerprint,
    /// The agent's process ID, where it is known.
    pub process: Option<i32>,
    /// How many bytes of the agent's transcript have been read.
    pub read_to: Option<u64>,
    /// The turn that is under way began with goalpost's prompt.
    pub prompted: bool,
    /// When the judging of this turn was first postponed for background tasks.
    pub waiting_since: Option<Timestamp>,
    /// The agent has gone back to work since the judging was last postponed.
    pub woken: bool,
    /// The tasks that outlasted a full wait, such as servers. Judging does not wait for them again.
    #[serde(rename = "outlasting")]
    pub endless_tasks: Vec<Fingerprint>,
}

impl Binding {
    pub fn new(agent: &str, session: &str, process: Option<i32>) -> Self {
        Self {
            agent: agent.to_owned(),
            session: Fingerprint::of([session]),
            process,
            ..Self::default()
        }
    }

    /// Forgets the turn that was under way. What the conversation did while the goal was stopped is
    /// not part of the goal's work.
    pub(super) fn restarted(self) -> Self {
        Self {
            read_to: None,
            prompted: false,
            waiting_since: None,
            woken: false,
            ..self
        }
    }

    pub fn is_of(&self, session: &str) -> bool {
        self.session == Fingerprint::of([session])
    }

    pub fn wait_is_over(&self, max_wait: Option<Duration>, now: Timestamp) -> bool {
        let (Some(since), Some(max_wait)) = (self.waiting_since, max_wait) else {
            return false;
        };
        now.duration_since(since).unsigned_abs() >= max_wait
    }

    /// Starts, continues or ends the wait for the background tasks with these IDs. Judging is
    /// postponed for as long as `waiting_since` is set.
    pub fn update_wait(&mut self, tasks: &[String], max_wait: Option<Duration>, now: Timestamp) {
        let tasks: Vec<Fingerprint> = tasks.iter().map(|id| Fingerprint::of([id])).collect();
        if self.wait_is_over(max_wait, now) {
            self.endless_tasks.clone_from(&tasks);
        }
        if tasks.iter().all(|task| self.endless_tasks.contains(task)) {
            self.waiting_since = None;
        } else {
            self.waiting_since.get_or_insert(now);
        }
        self.woken = false;
    }
}
