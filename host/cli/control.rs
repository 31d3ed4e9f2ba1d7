//! `clear`, `pause` and `say`.

use anyhow::Result;

use super::terminal::{print, print_json};
use super::views::status_json;
use crate::engine::{Owner, note_leftovers};
use crate::goal::{MAX_CHARACTERS, Outcome, Progress};
use crate::hint::hinted;
use crate::plan::{Host, Location};
use crate::store::Stop;
use crate::text::terminal::short;

/// What came of `clear` or `pause`.
pub struct Stopped {
    goal: Option<Progress>,
    pub text: String,
}

impl Stopped {
    /// Gives the exit code.
    pub fn show(&self, json: bool) -> u8 {
        if json {
            print_json(&status_json(self.goal.as_ref()))
        } else {
            print(&self.text)
        };
        0
    }
}

pub fn clear(location: &Location) -> Result<Stopped> {
    stop(location, Stop::Clear, |outcome| {
        !matches!(outcome, Outcome::Met | Outcome::Cleared)
    })
}

pub fn pause(location: &Location) -> Result<Stopped> {
    stop(location, Stop::Pause, |_| false)
}

pub fn say(location: &Location, text: &str, json: bool) -> Result<()> {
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
    let folder = location.state.current()?.ok_or_else(no_goal)?;
    let ending = location.state.observe(&folder)?.ending;
    if ending
        .as_ref()
        .is_some_and(|ending| !ending.outcome.is_unfinished())
    {
        return Err(no_goal());
    }
    folder.leave_message(text)?;
    match ending {
        _ if json => print_json(&serde_json::json!({"id": folder.id, "queued": true})),
        None => print("The worker will get it in its next turn."),
        Some(_) => print("The worker will get it on `goalpost resume`."),
    };
    Ok(())
}

/// `applies` picks the outcomes of a goal that is not running which this still changes.
fn stop(location: &Location, stop: Stop, applies: impl Fn(Outcome) -> bool) -> Result<Stopped> {
    let outcome_of = |goal: &Progress| goal.ending.as_ref().map(|ending| ending.outcome);
    let was_running = location.state.owner()?.is_some();
    let before = super::views::current(location)?;
    // Then the request is for the new goal, and the last one stays as it is.
    let being_set = was_running && before.as_ref().is_none_or(|goal| goal.ending.is_some());
    let mut after = before.clone();
    if was_running
        || before
            .as_ref()
            .is_some_and(|goal| outcome_of(goal).is_none_or(&applies))
    {
        after = Owner::take(&location.state, stop)?
            .end_current(stop.ending(), |outcome| !being_set && applies(outcome))?;
    }
    if let Some(goal) = location
        .state
        .current()?
        .filter(|_| stop == Stop::Pause && before.as_ref().is_some_and(Progress::awaits_hook))
    {
        // Without this record every later change counts as the agent's, which is the safe side.
        let _ = Host::new(location.clone()).and_then(|host| note_leftovers(&host, &goal));
    }
    let changed = after.as_ref().filter(|after| {
        before
            .as_ref()
            .is_none_or(|before| outcome_of(before) != outcome_of(after))
    });
    let text = match changed.and_then(|goal| Some((goal, outcome_of(goal)?))) {
        Some((goal, Outcome::Paused)) => {
            format!(
                "Paused: {}\n`goalpost resume` goes on from here.",
                short(goal.condition.as_str(), 200)
            )
        }
        Some((goal, Outcome::Cleared)) => {
            format!("Cleared: {}", short(goal.condition.as_str(), 200))
        }
        Some((_, outcome)) => format!("The goal ended as {outcome} before it could be stopped."),
        None if was_running => "Stopped a goal that was being set.".to_owned(),
        None => "No goal is active.".to_owned(),
    };
    Ok(Stopped { goal: after, text })
}
