//! Takes a workspace's goal over from whichever process has it.

use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use rustix::process::{Pid, Signal, kill_process};

use crate::goal::{Ending, Event, GoalState, Outcome, Progress, Record};
use crate::hint::hinted;
use crate::store::{GoalDir, Journal, Lock, State, Stop};

/// This is far longer than a worker is given to exit.
const HANDOVER_TIMEOUT: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// The right to change a workspace's goal. Only one process has it at a time.
pub struct Owner {
    state: State,
    lock: Lock,
}

impl Owner {
    /// `None` while another process runs the goal.
    pub fn try_take(state: &State) -> Result<Option<Self>> {
        let Some(lock) = state.try_lock()? else {
            return Ok(None);
        };
        let owner = Self {
            state: state.clone(),
            lock,
        };
        // A goal whose process died must be ended now, or it would look active for as long as this
        // lock is held. An unreadable journal is ignored, so that a new goal can still be set.
        let _ = owner.amend_current(Progress::abandoned);
        Ok(Some(owner))
    }

    /// Asks the running process, if there is one, to stop, and waits until it has.
    pub fn take(state: &State, stop: Stop) -> Result<Self> {
        let started = Instant::now();
        loop {
            if let Some(owner) = Self::try_take(state)? {
                return Ok(owner);
            }
            if state.requested_stop().is_none() {
                state.request_stop(stop)?;
                // A process that Ctrl-Z has suspended must run again, to stop its worker.
                if let Some(process) = state.owner()?.filter(|id| *id > 0).and_then(Pid::from_raw) {
                    let _ = kill_process(process, Signal::CONT);
                }
            }
            if started.elapsed() > HANDOVER_TIMEOUT {
                let process = state.owner()?.unwrap_or_default();
                return Err(hinted(
                    format!("process {process} runs the goal, and did not stop"),
                    "kill it, and its worker stops with it",
                ));
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }

    pub fn lock(&self) -> &Lock {
        &self.lock
    }

    /// Adds an event to the workspace's goal. It is not masked, so it must hold no outside text.
    pub fn record(&self, event: Event) -> Result<()> {
        self.amend_current(|_| {
            Some(Record {
                event,
                time: Timestamp::now(),
            })
        })?;
        Ok(())
    }

    /// Ends the workspace's goal, if it is active.
    pub fn end_if_active(&self, ending: Ending) -> Result<()> {
        self.end_current(ending, |_| false)?;
        Ok(())
    }

    /// Ends the workspace's goal if it is active, or has ended with an outcome that `ending`
    /// `replaces`. Returns that goal as it then is.
    pub fn end_current(
        &self,
        ending: Ending,
        replaces: impl Fn(Outcome) -> bool,
    ) -> Result<Option<GoalState>> {
        self.amend_current(|progress| ending_record(progress, ending, replaces))
    }

    /// Makes `goal` the workspace's goal. `record_start` writes the event that starts it, and the
    /// previous goal is cleared only if that succeeds.
    pub fn make_current(
        &self,
        goal: &GoalDir,
        record_start: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let previous = self
            .state
            .current()?
            .filter(|current| current.id != goal.id);
        // This comes first, so that whoever sees the event also finds the goal.
        self.state.set_current(goal, &self.lock)?;
        let recorded = record_start();
        let Some(previous) = previous else {
            return recorded;
        };
        if recorded.is_ok() {
            // An outcome such as `limit` is kept, since it says more than `cleared` does.
            let is_paused = |outcome| outcome == Outcome::Paused;
            let _ = self.amend(&previous, |progress| {
                ending_record(progress, Ending::replaced(), is_paused)
            });
        } else {
            let _ = self.state.set_current(&previous, &self.lock);
        }
        recorded
    }

    fn amend_current(
        &self,
        record_for: impl FnOnce(&Progress) -> Option<Record>,
    ) -> Result<Option<GoalState>> {
        let goal = self.state.current()?;
        goal.map(|goal| self.amend(&goal, record_for)).transpose()
    }

    /// Appends the record that `record_for` gives, if any, and returns the goal as it then is.
    fn amend(
        &self,
        goal: &GoalDir,
        record_for: impl FnOnce(&Progress) -> Option<Record>,
    ) -> Result<GoalState> {
        let (mut journal, mut state) = Journal::open(&goal.journal(), &self.lock)?;
        if let Some(record) = record_for(&state.progress) {
            journal.append(&record)?;
            state.apply(&record);
        }
        Ok(state)
    }
}

fn ending_record(
    progress: &Progress,
    ending: Ending,
    replaces: impl Fn(Outcome) -> bool,
) -> Option<Record> {
    let applies = progress.outcome().is_none_or(replaces);
    applies.then(|| Record {
        event: progress.ended(ending),
        time: Timestamp::now(),
    })
}
