//! `status`, `log` and `list`: views of the journals, which change nothing.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::account::Account;
use super::terminal::{BOLD, GOOD, complain, paint, print, print_json};
use super::wording::{self, Detail, field};
use crate::goal::{CheckResult, Event, Progress, counted};
use crate::hint::hinted;
use crate::plan::Location;
use crate::store::{GoalDir, JournalReader};
use crate::text::terminal::short;

const FOLLOW_POLL: Duration = Duration::from_millis(100);

pub fn state(goal: &Progress) -> String {
    goal.ending
        .as_ref()
        .map_or_else(|| "active".to_owned(), |ending| ending.outcome.to_string())
}

fn painted_state(goal: &Progress, width: usize) -> String {
    let style = goal
        .ending
        .as_ref()
        .map_or(GOOD.bold(), |ending| wording::outcome_style(ending.outcome));
    paint(style, format!("{:<width$}", state(goal)))
}

pub fn status_json(goal: Option<&Progress>) -> Value {
    let Some(goal) = goal else {
        return json!({"id": null, "condition": null, "state": "none", "turns": 0, "tokens": 0, "elapsed_seconds": 0, "last_reason": null, "checks": []});
    };
    let now = Timestamp::now();
    let lifetime = goal.lifetime(now);
    json!({
        "id": goal.id,
        "condition": goal.condition,
        "state": state(goal),
        "turns": goal.run.turns,
        "tokens": goal.run.usage.tokens,
        "cost": goal.run.usage.cost,
        "elapsed_seconds": goal.elapsed(now).as_secs(),
        "last_reason": goal.last_reason(),
        "checks": goal.checks,
        "started": goal.started,
        "worker": goal.settings.worker,
        "evaluator": goal.settings.evaluator,
        "limits": goal.settings.limits,
        "waived": goal.settings.waived,
        "agent": goal.binding.as_ref().map(|bound| &bound.agent),
        "reloads": goal.reloads,
        "continues": goal.continues,
        "lifetime": {"turns": lifetime.turns, "tokens": lifetime.usage.tokens, "cost": lifetime.usage.cost, "elapsed_seconds": lifetime.elapsed.as_secs()},
    })
}

pub fn withhold_details(goals: &mut [Progress]) {
    goals
        .iter_mut()
        .flat_map(|goal| &mut goal.checks)
        .for_each(CheckResult::withhold_details);
}

/// Who is calling is asked only when there is something to withhold, since that reads the journal again.
fn withhold_from_worker(location: &Location, goals: &mut [Progress]) -> Result<()> {
    let has_held_out = goals
        .iter()
        .flat_map(|goal| &goal.checks)
        .any(|check| !check.details);
    if has_held_out && location.calling_goal()?.is_some() {
        withhold_details(goals);
    }
    Ok(())
}

pub fn current(location: &Location) -> Result<Option<Progress>> {
    location
        .state
        .current()?
        .map(|folder| location.state.observe(&folder))
        .transpose()
}

pub fn status(location: &Location, json: bool) -> Result<()> {
    let mut goal = current(location)?;
    withhold_from_worker(location, goal.as_mut_slice())?;
    if json {
        print_json(&status_json(goal.as_ref()))
    } else {
        print(&super::terminal::wrapped(&status_text(location, goal)?))
    };
    Ok(())
}

pub fn status_text(location: &Location, goal: Option<Progress>) -> Result<String> {
    Ok(match goal {
        Some(goal) => status_lines(&goal).join("\n"),
        None if location.state.owner()?.is_some() => {
            "A goal is being set: its baseline is being measured.".to_owned()
        }
        None => "No goal is set. Set one with `goalpost run CONDITION`.".to_owned(),
    })
}

fn status_lines(goal: &Progress) -> Vec<String> {
    let now = Timestamp::now();
    let mut lines = vec![
        format!(
            "{} {}",
            paint(BOLD, format!("goal {}", goal.id)),
            painted_state(goal, 0)
        ),
        field("condition", goal.condition.as_str()),
    ];
    lines.extend(
        goal.continues
            .iter()
            .map(|id| field("baseline", &format!("that of goal {id}"))),
    );
    lines.extend(wording::settings(&goal.settings));
    if goal.awaits_hook() {
        let bound = goal
            .binding
            .as_ref()
            .map(|bound| format!("one conversation in {}", bound.agent));
        lines.push(field(
            "bound to",
            bound
                .as_deref()
                .unwrap_or("the next conversation here that starts or ends a turn"),
        ));
    }
    lines.push(field(
        "used",
        &wording::spent(goal.run.turns, goal.run.usage, goal.elapsed(now)),
    ));
    lines.extend(
        goal.ending
            .is_none()
            .then(|| field("now", &wording::doing(goal))),
    );
    if goal.run.resumed {
        let lifetime = goal.lifetime(now);
        lines.push(field(
            "lifetime",
            &wording::spent(lifetime.turns, lifetime.usage, lifetime.elapsed),
        ));
    }
    lines.extend((goal.reloads > 0).then(|| field("reloaded", &counted(goal.reloads, "time"))));
    lines.extend(goal.last_reason().map(|reason| field("reason", reason)));
    lines.extend(
        (!goal.changed.ignored.is_empty())
            .then(|| field("unseen", &wording::ignored(&goal.changed.ignored))),
    );
    if !goal.checks.is_empty() {
        lines.push(format!("\n{}", paint(BOLD, "checks")));
        lines.extend(
            goal.checks
                .iter()
                .map(|check| wording::check(check, None, Detail::Brief)),
        );
    }
    lines.extend(
        goal.ending
            .as_ref()
            .map(|ending| format!("\n{}", wording::next_step(ending.outcome))),
    );
    lines
}

/// With no ID, the latest.
pub fn find_goal(location: &Location, id: Option<&str>) -> Result<GoalDir> {
    let none = || {
        hinted(
            "this workspace has had no goal",
            "set one with `goalpost run CONDITION`",
        )
    };
    id.map_or_else(
        || location.state.current()?.ok_or_else(none),
        |id| location.state.find(id),
    )
}

pub fn log(location: &Location, id: Option<&str>, follow: bool, json: bool) -> Result<()> {
    let folder = find_goal(location, id)?;
    let for_worker = location.calling_goal()?.is_some();
    let mut account = Account::new(json, Detail::Full, Progress::default());
    let mut journal = JournalReader::open(&folder.journal())?;
    loop {
        // Asked before reading, so that the last events of a run that ends meanwhile are not missed.
        let running = follow && location.state.is_running(&folder)?;
        while let Some(mut record) = journal.next_record()? {
            if let (Event::CheckResult { result, .. }, true) = (&mut record.event, for_worker) {
                result.withhold_details();
            }
            if !account.show(&record) {
                return Ok(());
            }
        }
        if !(running || (follow && account.progress().awaits_hook())) {
            return Ok(());
        }
        std::thread::sleep(FOLLOW_POLL);
    }
}

/// The newest first.
pub fn all_goals(location: &Location, most: usize) -> Result<Vec<Progress>> {
    let mut folders = location.state.goals()?;
    folders.sort_by(|a, b| b.id.cmp(&a.id));
    // One damaged journal must not hide the others.
    let mut goals: Vec<Progress> = folders
        .iter()
        .take(most)
        .filter_map(|folder| location.state.observe(folder).inspect_err(complain).ok())
        .collect();
    goals.sort_by_key(|goal| std::cmp::Reverse(goal.started));
    Ok(goals)
}

pub fn list(location: &Location, json: bool) -> Result<()> {
    let mut goals = all_goals(location, usize::MAX)?;
    withhold_from_worker(location, &mut goals)?;
    if json {
        print_json(
            &goals
                .iter()
                .map(|goal| status_json(Some(goal)))
                .collect::<Vec<_>>(),
        );
    } else if goals.is_empty() {
        print("This workspace has had no goal.");
    } else {
        let line = |goal: &Progress| {
            let turns = counted(goal.lifetime(Timestamp::now()).turns, "turn");
            let waived = if goal.settings.waived.is_empty() {
                String::new()
            } else {
                format!(
                    "  (waived: {})",
                    short(&goal.settings.waived.join(", "), 100)
                )
            };
            format!(
                "{}  {}  {turns:<9} {}{waived}",
                goal.id,
                painted_state(goal, 10),
                short(goal.condition.as_str(), 120)
            )
        };
        print(&goals.iter().map(line).collect::<Vec<_>>().join("\n"));
    }
    Ok(())
}
