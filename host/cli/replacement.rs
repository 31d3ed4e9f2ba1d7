//! Tells how a run has ended when another goal asked for its place.
//!
//! The run must stop before the new goal's baseline can be measured, but it is cleared only once that goal has
//! been set. If that goal is refused, this one stays paused. So the run waits to see which it is.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::check::unless_stopped;
use crate::engine::{Observer, Owner};
use crate::goal::{Event, Outcome, Record};
use crate::store::{GoalDir, State, Stop};

const POLL: Duration = Duration::from_millis(20);
/// How long the other process has to take the lock, and later to clear this goal once its own is set.
const HANDOVER_TIMEOUT: Duration = Duration::from_secs(3);

pub struct Replacement {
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

    pub fn observer(&self) -> Observer {
        let (observer, withheld) = (Rc::clone(&self.observer), Rc::clone(&self.withheld));
        Box::new(move |record| match &record.event {
            Event::GoalEnded { ending, .. } if *ending == Stop::Replace.ending() => {
                *withheld.borrow_mut() = Some(record.clone());
            }
            _ => observer.borrow_mut()(record),
        })
    }

    /// Gives up the workspace's goal, and gives the run's final outcome.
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
            let _ = unless_stopped(async {
                self.wait_for_decision(&goal).await;
                Ok(())
            });
            *ending = goal
                .progress()
                .ok()
                .and_then(|progress| progress.ending)
                .unwrap_or_else(|| ending.clone());
        }
        let outcome = ending.outcome;
        self.observer.borrow_mut()(&record);
        outcome
    }

    async fn wait_for_decision(&self, goal: &GoalDir) {
        let is_paused = || {
            goal.progress()
                .is_ok_and(|progress| progress.ending == Some(Stop::Replace.ending()))
        };
        let mut last_sign_of_life = Instant::now();
        while is_paused() && last_sign_of_life.elapsed() < HANDOVER_TIMEOUT {
            if self.state.is_running(goal).unwrap_or(false) {
                last_sign_of_life = Instant::now();
            }
            tokio::time::sleep(POLL).await;
        }
    }
}
