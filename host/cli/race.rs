//! `run --race`: a line for each thing that happens to a racer, and at the end a comparison.

use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::app::{App, GoalRequest, Racer, Standings};
use crate::goal::{Event, Outcome, Record};
use crate::text::terminal::single_line;
use crate::view::terminal::{BOLD, DIM, paint, print, print_json, wrapped};
use crate::view::wording::{self, field};
use crate::view::{Output, status};

const MAX_WORKER_BYTES: usize = 40;

/// Returns the exit code.
pub fn run(
    app: &App,
    program: &Path,
    request: &GoalRequest,
    workers: &[String],
    is_detached: bool,
    output: &Output,
) -> Result<u8> {
    let race = app.start_race(program, request, workers)?;
    let ids: Vec<&str> = race.ids().collect();
    if is_detached {
        output.show(&json!({"racers": ids}), || {
            format!(
                "The racers {} run in the background.\n`goalpost status {}` compares them.",
                ids.join(", "),
                ids[0]
            )
        });
        return Ok(0);
    }
    let standings = race.follow(|index, record| {
        if output.json {
            let mut line = json!(record);
            line["goal"] = ids[index].into();
            print_json(&line);
        } else if let Some(text) = describe(record, index) {
            print(&wrapped(&text));
        }
    })?;
    let Some(standings) = standings else {
        return Ok(0);
    };
    let mut ending = json_of(&standings);
    ending["type"] = "race_ended".into();
    output.show(&ending, || format!("\n{}", text_of(&standings)));
    Ok(outcome(&standings).exit_code())
}

fn describe(record: &Record, index: usize) -> Option<String> {
    let text = match &record.event {
        Event::GoalStarted {
            id,
            condition,
            settings,
            ..
        } => {
            let worker = single_line(&settings.driver.to_string(), MAX_WORKER_BYTES);
            let racer = field(
                &format!("racer {}", index + 1),
                &format!("{worker}, as goal {id}"),
            );
            if index > 0 {
                return Some(racer);
            }
            let heading = [
                paint(BOLD, "race"),
                field("condition", condition.as_str()),
                field("evaluator", &settings.evaluator),
            ];
            return Some(format!("{}\n{racer}", heading.join("\n")));
        }
        Event::TurnStarted { turn, .. } => format!("turn {turn}"),
        Event::Weighed(attempt) if attempt.turn > 0 => format!(
            "{}: {}",
            if attempt.kept { "kept" } else { "undone" },
            attempt.reason
        ),
        Event::Verdict { verdict, .. } => format!(
            "{}: {}",
            verdict.verdict.to_string().replace('_', " "),
            verdict.reason
        ),
        Event::Notice { text } | Event::UsageLimit { text, .. } => text.clone(),
        Event::GoalEnded { ending, .. } if ending.outcome != Outcome::Met => {
            format!("ended as {}: {}", ending.outcome, ending.reason)
        }
        _ => return None,
    };
    Some(format!(
        "  {} {}",
        paint(DIM, format!("{:<10}", index + 1)),
        single_line(&text, 400)
    ))
}

/// With no winner, the race counts as the racer that came nearest to going on.
fn outcome(Standings { racers, winner }: &Standings) -> Outcome {
    let outcomes: Vec<Outcome> = racers
        .iter()
        .map(|racer| racer.progress.outcome().unwrap_or(Outcome::Paused))
        .collect();
    let order = [
        Outcome::Paused,
        Outcome::Limit,
        Outcome::Blocked,
        Outcome::Stalled,
        Outcome::Impossible,
        Outcome::Error,
    ];
    let nearest = order.into_iter().find(|outcome| outcomes.contains(outcome));
    winner
        .map(|index| outcomes[index])
        .or(nearest)
        .unwrap_or(Outcome::Cleared)
}

pub fn json_of(Standings { racers, winner }: &Standings) -> Value {
    let describe = |racer: &Racer| {
        let totals = racer.progress.lifetime(Timestamp::now());
        json!({
            "id": racer.progress.id,
            "worker": racer.progress.settings.driver,
            "state": status::state_name(&racer.progress),
            "turns": totals.turns,
            "elapsed_seconds": totals.elapsed.as_secs_f64(),
            "tokens": totals.usage.tokens,
            "cost": totals.usage.cost,
            "files": racer.diff.files,
            "added": racer.diff.added_lines,
            "removed": racer.diff.removed_lines,
            "best": racer.best_figure(),
        })
    };
    json!({
        "winner": winner.map(|index| &racers[index].progress.id),
        "racers": racers.iter().map(describe).collect::<Vec<_>>(),
    })
}

pub fn text_of(Standings { racers, winner }: &Standings) -> String {
    let mut lines = vec![paint(BOLD, "racers")];
    let worker_of = |racer: &Racer| {
        single_line(
            &racer.progress.settings.driver.to_string(),
            MAX_WORKER_BYTES,
        )
    };
    for racer in racers {
        let progress = &racer.progress;
        lines.push(format!(
            "  {} {}  {}",
            status::painted_state(progress, 10),
            progress.id,
            worker_of(racer)
        ));
        lines.push(format!(
            "{:13}{}",
            "",
            wording::racer_figures(racer).join("; ")
        ));
    }
    let is_running = racers.iter().any(|racer| racer.progress.ending.is_none());
    lines.push(match winner.map(|index| &racers[index]) {
        Some(racer) => {
            let id = &racer.progress.id;
            format!("\n{} has won. `goalpost diff {id}` shows its changes, \
                 and `goalpost apply {id}` brings them here.", worker_of(racer))
        }
        None if is_running => "\nNo racer has won yet.".to_owned(),
        None => "\nNo racer has won. `goalpost log ID` shows what one did, and `goalpost resume ID` takes it up.".to_owned(),
    });
    wrapped(&lines.join("\n"))
}
