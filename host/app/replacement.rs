//! Tells how a run has ended when another goal asked for its place.
//!
//! The run must stop before the new goal's baseline can be measured, but it is cleared only once
//! that goal has been set. If that goal is refused, this one stays paused. So the run waits to see
//! which of the two happens, and only then shows its ending.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use crate::engine::{Observer, Owner, unless_interrupted};
use crate::goal::{Ending, Event, Outcome, Record};
use crate::store::{GoalDir, State, Stop};

const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// How long the other process has to take the lock, and later to clear this goal.
const HANDOVER_TIMEOUT: Duration = Duration::from_secs(3);

pub(super) struct Replacement {
    state: State,
    observer: Rc<RefCell<Observer>>,
    /// The ending that the observer has not been shown yet.
    withheld: Rc<RefCell<Option<Record>>>,
}

impl Replacement {
    pub fn watch(state: &State, observer: Observer) -> Self {
        Self {
            state: state.clone(),
            observer: Rc::new(observer.into()),
            withheld: Rc::default(),
        }
    }

    /// Passes every event on, except an ending that makes way for another goal.
    pub fn observer(&self) -> Observer {
        let observer = Rc::clone(&self.observer);
        let withheld = Rc::clone(&self.withheld);
        Box::new(move |record| match &record.event {
            Event::GoalEnded { ending, .. } if *ending == Stop::Replace.ending() => {
                withheld.replace(Some(record.clone()));
            }
            _ => observer.borrow_mut()(record),
        })
    }

    /// Gives up the workspace's goal, and returns the run's final outcome.
    pub fn finish(self, owner: Owner, outcome: Outcome) -> Outcome {
        let goal = self.state.current().ok().flatten();
        drop(owner);
        let Some(mut record) = self.withheld.take() else {
            return outcome;
        };
        let Event::GoalEnded { ending, .. } = &mut record.event else {
            return outcome;
        };
        if let Some(goal) = goal {
            let _ = unless_interrupted(async {
                self.wait_for_other_goal(&goal).await;
                Ok(())
            });
            if let Some(final_ending) = ending_of(&goal) {
                *ending = final_ending;
            }
        }
        let outcome = ending.outcome;
        self.observer.borrow_mut()(&record);
        outcome
    }

    async fn wait_for_other_goal(&self, goal: &GoalDir) {
        let is_undecided = || ending_of(goal) == Some(Stop::Replace.ending());
        let mut lock_last_held = Instant::now();
        while is_undecided() && lock_last_held.elapsed() < HANDOVER_TIMEOUT {
            if self.state.is_running(goal).unwrap_or(false) {
                lock_last_held = Instant::now();
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }
}

fn ending_of(goal: &GoalDir) -> Option<Ending> {
    goal.read_state().ok()?.progress.ending
}
