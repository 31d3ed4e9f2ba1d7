//! `prune`: the only way that a past goal goes.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::json;

use super::terminal::{self, print, print_json};
use crate::config::parse_duration;
use crate::goal::counted;
use crate::hint::hinted;
use crate::plan::Location;
use crate::store::GoalDir;

#[derive(clap::Args)]
pub struct Prune {
    /// The goals to delete [default: all but the latest]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Only those in which nothing has happened for this long, such as 30d
    #[arg(long, value_name = "TIME", value_parser = parse_duration, conflicts_with = "ids")]
    older_than: Option<Duration>,
    /// Delete without asking
    #[arg(short, long)]
    yes: bool,
}

pub fn prune(
    location: &Location,
    Prune {
        ids,
        older_than,
        yes,
    }: &Prune,
    json: bool,
) -> Result<()> {
    let state = &location.state;
    let is_latest = |goal: &GoalDir| {
        state
            .current()
            .is_ok_and(|latest| latest.is_some_and(|latest| latest.id == goal.id))
    };
    let mut goals = ids
        .iter()
        .map(|id| state.find(id))
        .collect::<Result<Vec<_>>>()?;
    if ids.is_empty() {
        let age = |goal: &GoalDir| {
            Timestamp::now()
                .duration_since(
                    goal.journal()
                        .metadata()
                        .ok()?
                        .modified()
                        .ok()?
                        .try_into()
                        .ok()?,
                )
                .try_into()
                .ok()
        };
        goals = state.goals()?;
        goals.retain(|goal| !is_latest(goal) && (older_than.is_none() || age(goal) >= *older_than));
    } else if goals.iter().any(is_latest) && state.has_open_goal() {
        return Err(hinted(
            "that goal is active or paused",
            "end it first with `goalpost clear`",
        ));
    }
    let count = counted(goals.len(), "past goal");
    if !goals.is_empty()
        && ids.is_empty()
        && !yes
        && !terminal::confirm(&format!("Delete {count}, with transcripts and baselines?"))?
    {
        return Err(hinted(
            format!("{count} would be deleted for good, and nothing was"),
            "pass --yes to go ahead",
        ));
    }
    // One may have been resumed during the question.
    goals.retain(|goal| !state.is_running(goal).unwrap_or(true));
    goals.iter().for_each(GoalDir::discard);
    state.drop_unused_code();
    if json {
        print_json(&json!({"deleted": goals.iter().map(|goal| &goal.id).collect::<Vec<_>>()}))
    } else {
        print(&format!("Deleted {}.", counted(goals.len(), "past goal")))
    };
    Ok(())
}
