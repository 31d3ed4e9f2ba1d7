//! Steers a goal that another process may be running: `clear`, `pause`, `say`, and the page's
//! answer to a request for permission.

use std::time::Duration;

use anyhow::{Context, Result};

use super::App;
use crate::checks::load_byproducts;
use crate::engine::{Owner, UnfinishedWork};
use crate::goal::{GoalState, MAX_CHARACTERS, Outcome, Progress};
use crate::hint::hinted;
use crate::store::{GoalDir, Stop};
use crate::workspace::BaselineFiles;

/// What came of `clear` or `pause`.
pub struct Stopped {
    /// The workspace's goal afterwards.
    pub goal: Option<GoalState>,
    pub result: StopResult,
}

pub enum StopResult {
    /// The goal now has this outcome, which differs from the one asked for if it ended meanwhile.
    Ended(Outcome),
    /// A new goal's baseline was being measured, and the last goal is as it was.
    StoppedWhileBeingSet,
    NothingToStop,
}

/// A message that waits for the worker's next turn.
pub struct Queued {
    pub goal_id: String,
    pub delivery: Delivery,
}

/// When the worker will get a message.
#[derive(Clone, Copy, PartialEq)]
pub enum Delivery {
    NextTurn,
    /// The goal has stopped.
    OnResume,
    /// The goal is in the last turn that its limit allows.
    TooLate,
}

impl Delivery {
    pub fn of(progress: &Progress) -> Self {
        let Progress { settings, run, .. } = progress;
        if progress.ending.is_some() {
            return Self::OnResume;
        }
        // A hook goal counts a turn only once it is over.
        let is_in_uncounted_turn =
            progress.awaits_hook() && !progress.has_unjudged_turn() && run.turns > 0;
        let turns = run.turns + u32::from(is_in_uncounted_turn);
        match settings.limits.reached(turns, run.usage, Duration::ZERO) {
            Some(_) => Self::TooLate,
            None => Self::NextTurn,
        }
    }
}

impl App {
    pub fn clear(&self) -> Result<Stopped> {
        self.stop(Stop::Clear, |outcome| {
            !matches!(outcome, Outcome::Met | Outcome::Cleared)
        })
    }

    pub fn pause(&self) -> Result<Stopped> {
        self.stop(Stop::Pause, |_| false)
    }

    /// `replaces` picks the outcomes of an ended goal that this stop still changes.
    fn stop(&self, stop: Stop, replaces: impl Fn(Outcome) -> bool) -> Result<Stopped> {
        let state = &self.location.state;
        let was_running = state.owner()?.is_some();
        let before = self.current_goal()?;
        let outcome_before = before.as_ref().map(|goal| goal.progress.outcome());
        let was_active = outcome_before == Some(None);
        let awaited_hook = before
            .as_ref()
            .is_some_and(|goal| goal.progress.awaits_hook());
        // The request is then for the new goal, and must not change the last one.
        let is_being_set = was_running && !was_active;

        let mut goal = before;
        if was_running || was_active || outcome_before.flatten().is_some_and(&replaces) {
            let owner = Owner::take(state, stop)?;
            goal =
                owner.end_current(stop.ending(), |outcome| !is_being_set && replaces(outcome))?;
        }
        if stop == Stop::Pause
            && awaited_hook
            && let Some(folder) = state.current()?
        {
            // If this fails, every later change counts as the agent's, which is the safe side.
            let _ = self.save_unfinished_work(&folder);
        }

        let outcome = goal.as_ref().and_then(|goal| goal.progress.outcome());
        let result = match outcome {
            Some(outcome) if outcome_before.flatten() != Some(outcome) => {
                StopResult::Ended(outcome)
            }
            _ if was_running => StopResult::StoppedWhileBeingSet,
            _ => StopResult::NothingToStop,
        };
        Ok(Stopped { goal, result })
    }

    /// A hook goal has no process of its own that could do this when it is paused.
    fn save_unfinished_work(&self, goal: &GoalDir) -> Result<()> {
        UnfinishedWork::save(
            &self.context()?.workspace,
            goal,
            &BaselineFiles::load(goal)?,
            &load_byproducts(goal)?,
        )
    }

    pub fn say(&self, text: &str) -> Result<Queued> {
        let text = text.trim();
        if !(1..=MAX_CHARACTERS).contains(&text.chars().count()) {
            return Err(hinted(
                format!("a message has 1 to {MAX_CHARACTERS} characters"),
                "put a long text in a file, and name that file",
            ));
        }
        let no_goal = || {
            hinted(
                "no goal has a next turn to say it in",
                "set one with `goalpost run CONDITION`",
            )
        };
        if self.location.state.goal_being_set()?.is_some() {
            return Err(hinted(
                "a new goal is being set, and can take no message yet",
                "say it again once its baseline has been measured",
            ));
        }
        let folder = self.location.state.current()?.ok_or_else(no_goal)?;
        let progress = self.location.state.observe(&folder)?.progress;
        if !progress.outcome().is_none_or(Outcome::is_unfinished) {
            return Err(no_goal());
        }
        folder.leave_message(text)?;
        Ok(Queued {
            goal_id: folder.id,
            delivery: Delivery::of(&progress),
        })
    }

    /// What the user has said to `goal` that its worker has not been given, with secrets masked.
    pub fn undelivered_messages(&self, goal: &GoalDir) -> Vec<String> {
        let messages = goal.waiting_messages().into_iter();
        messages
            .map(|message| self.location.mask(&message.text))
            .collect()
    }

    /// Answers the request that the worker of `goal` is waiting on, if it still has `request_id`.
    pub fn answer_permission(&self, goal: &GoalDir, request_id: &str, allowed: bool) -> Result<()> {
        let open = self
            .location
            .state
            .observe(goal)?
            .display
            .permission_request;
        let request = open
            .filter(|request| request.id == request_id)
            .context("that request is no longer open")?;
        goal.leave_answer(&request.id, allowed)
    }
}
