//! The pieces of plain text that several views share.

use std::time::Duration;

use anstyle::Style;
use jiff::Timestamp;

use super::Invocation;
use super::terminal::{BAD, DIM, GOOD, UNSURE, paint};
use super::tool_call;
use crate::app::{BRIEF_LINES, Racer, describe_awaiting};
use crate::goal::{
    Activity, Approval, Approvals, CheckHistory, CheckResult, GoalState, Limits, NOISE_SUFFIX,
    Outcome, Phase, Progress, Review, RunSettings, SettledBy, Settlement, Status, Usage, counted,
    format_duration, trend,
};
use crate::text::terminal::{abridged, indented, single_line};

/// How many of a check's findings a brief view shows.
const BRIEF_FINDINGS: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Brief,
    Full,
}

impl Detail {
    /// One short line, or else the whole text with its later lines indented.
    pub fn text(self, text: &str, indent: usize) -> String {
        match self {
            Self::Brief => single_line(text, 240),
            Self::Full => indented(text, indent),
        }
    }
}

/// A line with a label in a column of its own.
pub fn field(label: &str, text: &str) -> String {
    let label = paint(DIM, format!("{label:<10}"));
    format!("  {label} {}", indented(text, 13))
}

pub fn settings(settings: &RunSettings) -> Vec<String> {
    let auto = if settings.auto { " (--auto)" } else { "" };
    let mut lines = vec![
        field("worker", &format!("{}{auto}", settings.driver)),
        field("evaluator", &settings.evaluator),
    ];
    lines.extend(
        settings
            .reviewer
            .iter()
            .map(|reviewer| field("reviewer", reviewer)),
    );
    lines.push(field("limits", &limits(&settings.limits)));
    if let Some(objective) = &settings.objective {
        lines.push(field(
            &objective.direction.to_string(),
            &objective.to_string(),
        ));
    }
    lines.extend(settings.worktree.iter().map(|path| field("worktree", path)));
    for policy in &settings.policies {
        lines.push(field("policy", policy));
    }
    if !settings.waived.is_empty() {
        lines.push(field("waived", &settings.waived.join(", ")));
    }
    for (label, text) in approvals(&settings.approvals) {
        lines.push(field(label, &text));
    }
    lines
}

/// A label and a line for each thing that the user has allowed or approved.
pub fn approvals(approvals: &Approvals) -> Vec<(&'static str, String)> {
    let mut lines = Vec::new();
    if !approvals.allowed_tests.is_empty() {
        lines.push(("allowed", allowed_tests(&approvals.allowed_tests)));
    }
    for approved in &approvals.approved {
        lines.push(("approved", approval(approved)));
    }
    lines
}

pub fn allowed_tests(globs: &[String]) -> String {
    format!("changes to the tests {}", globs.join(", "))
}

fn approval(approval: &Approval) -> String {
    let summary = single_line(&approval.summary, 300);
    let paths = match &approval.paths[..] {
        [] => String::new(),
        paths => format!(" ({})", single_line(&paths.join(", "), 300)),
    };
    format!("{}: {summary}{paths}", approval.check)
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
    let mut parts = vec![
        counted(turns, "turn"),
        format_duration(elapsed),
        counted(usage.tokens, "token"),
    ];
    if usage.cost > 0.0 {
        parts.push(format!("${:.2}", usage.cost));
    }
    parts.join(", ")
}

/// What all of a goal's runs have used together.
pub fn spent_in_all(progress: &Progress, now: Timestamp) -> String {
    let totals = progress.lifetime(now);
    spent(totals.turns, totals.usage, totals.elapsed)
}

/// What a racer has spent, how much it has changed, and under an objective its best figure.
pub fn racer_figures(racer: &Racer) -> Vec<String> {
    let Racer { progress, diff } = racer;
    let files = counted(diff.files, "file");
    let mut figures = vec![
        spent_in_all(progress, Timestamp::now()),
        format!("+{} -{} in {files}", diff.added_lines, diff.removed_lines),
    ];
    let best = progress
        .settings
        .objective
        .as_ref()
        .zip(racer.best_figure());
    figures
        .extend(best.map(|(objective, value)| single_line(&format!("{objective} {value}"), 200)));
    figures
}

pub fn review(review: &Review) -> String {
    let mut parts = vec![counted(review.files, "changed file")];
    if review.parts > 1 {
        parts.push(counted(review.parts, "part"));
    }
    parts.extend([
        counted(review.cost.steps, "step"),
        counted(review.cost.tokens, "token"),
        format_duration(Duration::from_secs(review.elapsed_seconds)),
    ]);
    let mut sentences = vec![parts.join(", ")];
    if review.cost.was_cut_short {
        sentences.push("it reached a bound, and answered by what it had seen".to_owned());
    }
    if review.unseen_files > 0 {
        let more = if review.unseen_files > review.unseen.len() {
            ", …"
        } else {
            ""
        };
        sentences.push(format!(
            "it was not shown the whole diff of {}: {}{more}",
            counted(review.unseen_files, "file"),
            review.unseen.join(", ")
        ));
    }
    sentences.join("; ")
}

/// What the reviewer last objected to, if the user has turned it off since.
pub fn overruled_refusal(goal: &GoalState) -> Option<&str> {
    let is_off = goal.progress.settings.reviewer.is_none();
    goal.display.refusal.as_deref().filter(|_| is_off)
}

/// The goal's requirements, unless they are only the names of its checks over again.
pub fn stated_requirements(progress: &Progress) -> Vec<Settlement> {
    let settlements = progress.settlements();
    let is_only_a_check = |it: &Settlement| it.requirement.checks == [it.requirement.text.as_str()];
    if settlements.iter().all(is_only_a_check) {
        Vec::new()
    } else {
        settlements
    }
}

/// Says who decides a requirement.
pub fn settled_by(settlement: &Settlement) -> String {
    let names = settlement.requirement.checks.join(", ");
    match settlement.by {
        SettledBy::Checks if settlement.requirement.checks.len() == 1 => {
            format!("the check {names}")
        }
        SettledBy::Checks => format!("the checks {names}"),
        SettledBy::Models => "the models".to_owned(),
        SettledBy::User => format!("the user, who waived or approved {names}"),
    }
}

/// `paths` are the first few of `total` files.
pub fn changed_files(total: usize, paths: &[String]) -> String {
    let named = paths
        .iter()
        .map(|path| abridged(path, 200))
        .collect::<Vec<_>>()
        .join(", ");
    match total.saturating_sub(paths.len()) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

pub fn ignored(paths: &[String]) -> String {
    let paths = paths.join(", ");
    format!("New or changed under an ignore rule, and so left out of the changes: {paths}")
}

pub fn outcome_style(outcome: Outcome) -> Style {
    match outcome {
        Outcome::Met => GOOD.bold(),
        Outcome::Paused | Outcome::Cleared => UNSURE.bold(),
        _ => BAD.bold(),
    }
}

/// What awaits the user's approval in a goal that has ended, and how to answer.
pub fn approval_request(goal: &GoalState, invocation: &Invocation) -> Option<String> {
    let awaiting = describe_awaiting(goal, BRIEF_LINES)?;
    let approve = invocation.approve();
    let resume = invocation.resume();
    Some(format!(
        "{awaiting}\n\n{approve} accepts this, and {resume} sends the worker back to it."
    ))
}

/// What the user can do after a goal has ended with `outcome`.
pub fn next_step(outcome: Outcome, settings: &RunSettings, invocation: &Invocation) -> String {
    let diff = invocation.on_goal("diff");
    let apply = invocation.on_goal("apply");
    match (&settings.worktree, outcome) {
        (Some(_), Outcome::Met) => {
            format!("{diff} shows its changes, and {apply} brings them to your files.")
        }
        (Some(_), _) => format!(
            "{} Its changes are in its worktree: {apply} brings them to your files.",
            way_on(outcome, invocation)
        ),
        (None, _) => way_on(outcome, invocation),
    }
}

fn way_on(outcome: Outcome, invocation: &Invocation) -> String {
    let resume = invocation.resume();
    let set_goal = invocation.set_goal();
    let log = invocation.on_goal("log");
    let report = invocation.on_goal("report");
    match outcome {
        Outcome::Paused | Outcome::Limit => format!("{resume} goes on from here."),
        Outcome::Stalled | Outcome::Blocked | Outcome::Error => {
            format!("{log} shows what happened, and {resume} goes on from here.")
        }
        Outcome::Met => format!("{report} gives an account of it for a pull request."),
        Outcome::Impossible => format!("{log} shows why, and {set_goal} sets another goal."),
        Outcome::Cleared => format!("{set_goal} sets another goal."),
    }
}

/// What is happening now in an active goal.
pub fn current_activity(
    GoalState {
        progress,
        transcript,
        display,
        ..
    }: &GoalState,
) -> String {
    if display.permission_request.is_some() {
        return "waiting for your permission".to_owned();
    }
    if let Some(notice) = &display.notice {
        return abridged(notice, 300);
    }
    if progress.is_between_turns() {
        return "waiting for the next turn".to_owned();
    }
    if progress.turn.phase != Phase::Working {
        let step = if display.has_results {
            "judging"
        } else {
            "running the checks"
        };
        return step.to_owned();
    }
    match transcript.recent.back() {
        Some((turn, Activity::ToolCall { name, input })) if *turn == progress.turn.number => {
            abridged(&tool_call::headline(name, input), 200)
        }
        _ => "working".to_owned(),
    }
}

/// A check's line, with what has changed since its `earlier` result, and then its findings.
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
    let status = paint(style, format!("{:<7}", result.status.to_string()));
    let name = check_label(result);
    let summary = single_line(&result.summary, 2000);

    let mut notes = earlier
        .map(|(earlier, history)| changes_since(result, earlier, history))
        .unwrap_or_default();
    if !result.required {
        notes.push("not required".to_owned());
    }
    let notes = if notes.is_empty() {
        String::new()
    } else {
        paint(DIM, format!("  ({})", notes.join(", ")))
    };

    let mut lines = vec![format!("  {status} {name}: {summary}{notes}")];
    for finding in findings(result, detail) {
        lines.push(format!("          {}", paint(DIM, finding)));
    }
    lines.join("\n")
}

/// A check's title with its name after it, or else its name.
pub fn check_label(result: &CheckResult) -> String {
    let name = single_line(&result.name, 100);
    match &result.title {
        Some(title) => format!("{} ({name})", abridged(title, 120)),
        None => name,
    }
}

fn changes_since(
    result: &CheckResult,
    earlier: &CheckResult,
    history: &CheckHistory,
) -> Vec<String> {
    let mut notes = Vec::new();
    if earlier.status != result.status {
        notes.push(format!("was {}", earlier.status));
    }
    for (name, values) in &history.metrics {
        let before_and_now = earlier.metrics.get(name).zip(result.metrics.get(name));
        if !name.ends_with(NOISE_SUFFIX)
            && before_and_now.is_some_and(|(before, now)| before != now)
        {
            notes.push(format!("{} {}", single_line(name, 60), trend(values)));
        }
    }
    notes
}

fn findings(result: &CheckResult, detail: Detail) -> Vec<String> {
    let limit = match detail {
        Detail::Brief if result.status == Status::Pass => return Vec::new(),
        Detail::Brief => BRIEF_FINDINGS,
        Detail::Full => usize::MAX,
    };
    let shown = result.findings.iter().take(limit);
    let mut lines: Vec<String> = shown
        .map(|finding| detail.text(&finding.to_string(), 12))
        .collect();
    if result.findings.len() > limit {
        lines.push(format!("and {} more", result.findings.len() - limit));
    }
    lines
}
