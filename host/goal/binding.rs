//! The tie between a goal and the conversation, in an agent that the user runs, which works on it.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Fingerprint;

/// The worker of a goal that no goalpost process drives.
pub const HOOK_WORKER: &str = "hook";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Binding {
    pub agent: String,
    /// Stands for the conversation's ID, which could be taken for a secret and masked.
    pub session: Fingerprint,
    /// The agent's process, where it is known.
    pub process: Option<i32>,
    /// How many bytes of the agent's transcript are accounted for.
    pub read_to: Option<u64>,
    /// The turn that is under way began with goalpost's prompt.
    pub prompted: bool,
    /// When this turn's judging was first put off for background tasks.
    pub waiting_since: Option<Timestamp>,
    /// The agent has been roused since its last stop was put off.
    pub woken: bool,
    /// Tasks, such as servers, that one whole wait did not see the end of.
    pub outlasting: Vec<Fingerprint>,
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

    /// What the conversation did while the goal was stopped is no part of the goal's work.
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
        let waited = self
            .waiting_since
            .map(|since| now.duration_since(since).unsigned_abs());
        waited
            .zip(max_wait)
            .is_some_and(|(waited, max)| waited >= max)
    }

    /// Whether to put off judging while these `tasks` run.
    pub fn waits_for(
        &mut self,
        tasks: &[String],
        max_wait: Option<Duration>,
        now: Timestamp,
    ) -> bool {
        let tasks: Vec<Fingerprint> = tasks.iter().map(|id| Fingerprint::of([id])).collect();
        if self.wait_is_over(max_wait, now) {
            self.outlasting.clone_from(&tasks);
        }
        let waits = tasks.iter().any(|task| !self.outlasting.contains(task));
        self.waiting_since = waits.then(|| self.waiting_since.unwrap_or(now));
        self.woken = false;
        waits
    }
}
