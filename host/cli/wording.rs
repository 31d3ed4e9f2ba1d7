//! The pieces of plain output that several views share.

use std::time::Duration;

use anstyle::Style;

use super::terminal::{BAD, DIM, GOOD, UNSURE, paint};
use crate::goal::{
    Activity, CheckHistory, CheckResult, Limits, Outcome, Progress, RunSettings, Status, Usage,
    counted, format_duration, trend,
};

use crate::text::terminal::{hanging, short};

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Brief,
    Full,
}

impl Detail {
    pub fn text(self, text: &str, indent: usize) -> String {
        match self {
            Self::Brief => short(text, 240),
            Self::Full => hanging(text, indent),
        }
    }
}

pub fn field(label: &str, text: &str) -> String {
    format!(
        "  {} {}",
        paint(DIM, format!("{label:<10}")),
        hanging(text, 13)
    )
}

pub fn settings(settings: &RunSettings) -> Vec<String> {
    let mut lines = vec![
        field(
            "worker",
            &format!(
                "{}{}",
                settings.worker,
                if settings.auto { " (--auto)" } else { "" }
            ),
        ),
        field("evaluator", &settings.evaluator),
        field("limits", &limits(&settings.limits)),
    ];
    lines.extend(
        settings
            .policies
            .iter()
            .map(|policy| field("policy", policy)),
    );
    lines.extend(
        (!settings.waived.is_empty()).then(|| field("waived", &settings.waived.join(", "))),
    );
    lines
}

fn limits(limits: &Limits) -> String {
    let time = |limit: Option<Duration>, what| {
        limit.map(|limit| format!("{} {what}", format_duration(limit)))
    };
    let parts = [
        limits.max_turns.map(|turns| counted(turns, "turn")),
        time(limits.max_time, "in all"),
        time(limits.turn_timeout, "a turn"),
        time(limits.max_wait, "of waiting"),
        limits.max_tokens.map(|tokens| counted(tokens, "token")),
        limits.max_cost.map(|cost| format!("${cost}")),
    ];
    let parts: Vec<String> = parts.into_iter().flatten().collect();
    if parts.is_empty() {
        "none".to_owned()
    } else {
        parts.join(", ")
    }
}

pub fn spent(turns: u32, usage: Usage, elapsed: Duration) -> String {
    let cost = if usage.cost > 0.0 {
        format!(", ${:.2}", usage.cost)
    } else {
        String::new()
    };
    format!(
        "{}, {}, {}{cost}",
        counted(turns, "turn"),
        format_duration(elapsed),
        counted(usage.tokens, "token")
    )
}

pub fn ignored(paths: &[String]) -> String {
    format!(
        "New or changed under an ignore rule, and so left out of the changes: {}",
        paths.join(", ")
    )
}

pub fn outcome_style(outcome: Outcome) -> Style {
    match outcome {
        Outcome::Met => GOOD.bold(),
        Outcome::Paused | Outcome::Cleared => UNSURE.bold(),
        _ => BAD.bold(),
    }
}

pub fn next_step(outcome: Outcome) -> String {
    let advice = match outcome {
        Outcome::Paused | Outcome::Limit => "`goalpost resume` goes on from here.",
        Outcome::Stalled | Outcome::Blocked | Outcome::Error => {
            "`goalpost log` shows what happened, and `goalpost resume` goes on from here."
        }
        Outcome::Met => "`goalpost report` gives an account of it for a pull request.",
        Outcome::Impossible => {
            "`goalpost log` shows why, and `goalpost run CONDITION` sets another goal."
        }
        Outcome::Cleared => "`goalpost run CONDITION` sets another goal.",
    };
    let folder = CHOSEN_FOLDER
        .get()
        .and_then(|folder| shlex::try_quote(folder).ok());
    folder.map_or(advice.to_owned(), |folder| {
        advice.replace("`goalpost ", &format!("`goalpost -C {folder} "))
    })
}

/// What `-C` named, which the next command needs too.
pub static CHOSEN_FOLDER: std::sync::OnceLock<String> = std::sync::OnceLock::new();

/// What is happening now in an active goal.
pub fn doing(goal: &Progress) -> String {
    let newest = goal
        .recent
        .back()
        .filter(|(turn, _)| *turn == goal.turn)
        .map(|(_, activity)| activity);
    match (&goal.notice, newest) {
        _ if goal.asking.is_some() => "waiting for your permission".to_owned(),
        (Some(notice), _) => short(notice, 200),
        _ if goal.is_between_turns() => "waiting for the next turn".to_owned(),
        _ if goal.turn_end.is_some() || goal.turn == 0 => if goal.is_measured {
            "judging"
        } else {
            "running the checks"
        }
        .to_owned(),
        (_, Some(Activity::ToolCall { name, input })) => short(&format!("{name} {input}"), 200),
        _ => "working".to_owned(),
    }
}

/// A check's line, with what changed since `earlier`, and then its findings.
pub fn check(
    result: &CheckResult,
    earlier: Option<(&CheckResult, &CheckHistory)>,
    detail: Detail,
) -> String {
    let style = match result.status {
        Status::Pass => GOOD,
        Status::Fail | Status::Error => BAD,
        Status::Pending | Status::Skipped => UNSURE,
    };
    let mut notes = Vec::new();
    if let Some((earlier, course)) = earlier {
        notes.extend((earlier.status != result.status).then(|| format!("was {}", earlier.status)));
        let has_moved = |name: &String| {
            earlier
                .metrics
                .get(name)
                .zip(result.metrics.get(name))
                .is_some_and(|(before, now)| before != now)
        };
        let moved = course.metrics.iter().filter(|(name, _)| has_moved(name));
        notes.extend(moved.map(|(name, values)| format!("{} {}", short(name, 60), trend(values))));
    }
    notes.extend((!result.required).then(|| "not required".to_owned()));
    let notes = if notes.is_empty() {
        String::new()
    } else {
        paint(DIM, format!("  ({})", notes.join(", ")))
    };
    let status = paint(style, format!("{:<7}", result.status.to_string()));
    let mut lines = vec![format!(
        "  {status} {}: {}{notes}",
        short(&result.name, 100),
        short(&result.summary, 2000)
    )];
    let shown = match detail {
        Detail::Brief if result.status == Status::Pass => return lines.remove(0),
        Detail::Brief => 3,
        Detail::Full => usize::MAX,
    };
    for finding in result.findings.iter().take(shown).map(ToString::to_string) {
        lines.push(format!(
            "          {}",
            paint(DIM, detail.text(&finding, 12))
        ));
    }
    if let more @ 1.. = result.findings.len().saturating_sub(shown) {
        lines.push(format!(
            "          {}",
            paint(DIM, format!("and {more} more"))
        ));
    }
    lines.join("\n")
}
