//! Taking a workspace's goal over from whoever has it.

use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use rustix::process::{Pid, Signal, kill_process};

use crate::goal::{Ending, Event, Outcome, Progress, Record};
use crate::hint::hinted;
use crate::store::{GoalDir, Journal, Lock, State, Stop};

/// Far more than a worker's grace period.
const HANDOVER: Duration = Duration::from_secs(30);

/// The right to change a workspace's goal.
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
        // Otherwise the goal of a run that died would look active for as long as this lock is held.
        // A journal that cannot be read must not keep a new goal from being set.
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
                // Ctrl-Z leaves the worker running, and only its owner can stop it.
                if let Some(process) = state.owner()?.filter(|id| *id > 0).and_then(Pid::from_raw) {
                    let _ = kill_process(process, Signal::CONT);
                }
            }
            if started.elapsed() > HANDOVER {
                let process = state.owner()?.unwrap_or_default();
                return Err(hinted(
                    format!("process {process} runs the goal, and did not stop"),
                    "kill it, and its worker stops with it",
                ));
            }
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    pub fn lock(&self) -> &Lock {
        &self.lock
    }

    /// Adds the record that `amend` calls for to the workspace's goal, and gives that goal as it then is.
    fn amend_current(
        &self,
        amend: impl FnOnce(&Progress) -> Option<Record>,
    ) -> Result<Option<Progress>> {
        self.state
            .current()?
            .map(|goal| self.amend(&goal, amend))
            .transpose()
    }

    fn amend(
        &self,
        goal: &GoalDir,
        amend: impl FnOnce(&Progress) -> Option<Record>,
    ) -> Result<Progress> {
        let (mut journal, mut progress) = Journal::open(&goal.journal(), &self.lock)?;
        if let Some(record) = amend(&progress) {
            journal.append(&record)?;
            progress.apply(record);
        }
        Ok(progress)
    }

    /// Adds an event that holds no outside text, and so needs no masking, to the workspace's goal.
    pub fn record(&self, event: Event) -> Result<()> {
        self.amend_current(|_| {
            Some(Record {
                event,
                time: Timestamp::now(),
            })
        })
        .map(drop)
    }

    /// Ends the workspace's goal, if it is active or its outcome is one that `applies` to.
    pub fn end_current(
        &self,
        ending: Ending,
        applies: impl Fn(Outcome) -> bool,
    ) -> Result<Option<Progress>> {
        self.amend_current(ending_record(ending, applies))
    }

    /// Makes `goal` the workspace's goal. `open` writes the event that starts it, and only then is the last one cleared.
    pub(super) fn hand_over(
        &self,
        goal: &GoalDir,
        open: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let replaced = self
            .state
            .current()?
            .filter(|current| current.id != goal.id);
        // In this order, whoever sees the event also finds the goal.
        self.state.set_current(goal, &self.lock)?;
        let opened = open();
        match (&opened, replaced) {
            (Ok(()), Some(replaced)) => {
                // An outcome such as `limit` is worth more in the list of past goals than `cleared`.
                let _ = self.amend(
                    &replaced,
                    ending_record(Ending::replaced(), |outcome| outcome == Outcome::Paused),
                );
            }
            (Err(_), Some(replaced)) => drop(self.state.set_current(&replaced, &self.lock)),
            (_, None) => {}
        }
        opened
    }
}

/// Ends a goal that is active, or whose outcome is one that `applies` to.
fn ending_record(
    ending: Ending,
    applies: impl Fn(Outcome) -> bool,
) -> impl FnOnce(&Progress) -> Option<Record> {
    move |progress| {
        let open = progress
            .ending
            .as_ref()
            .is_none_or(|ended| applies(ended.outcome));
        open.then(|| Record {
            event: progress.ended(ending),
            time: Timestamp::now(),
        })
    }
}
