//! Fits the evidence into a request of bounded size.

use std::time::Duration;

use serde::Serialize;

use crate::checks::{CheckDescriptions, describe_results};
use crate::goal::{Activity, GoalState, Progress, Transcript, counted, format_duration};
use crate::text::prompt::{one_line, quote};
use crate::text::template::render;
use crate::text::truncate::{fit_lines, share};
use crate::workspace::{Changes, FileDiff};

const ACTIVITY_BYTES: usize = 2500;
const MAX_USER_MESSAGES: usize = 3;
const MAX_IGNORED_NAMES: usize = 20;

pub struct Evidence<'a> {
    pub goal: &'a GoalState,
    pub elapsed: Duration,
    pub descriptions: &'a CheckDescriptions,
    pub changes: &'a Changes,
}

#[derive(Serialize)]
struct Sections<'a> {
    condition: &'a str,
    messages: Vec<String>,
    turn: u32,
    elapsed: String,
    notes: Vec<String>,
    checks: Vec<String>,
    changes: Vec<String>,
    previous: Vec<String>,
    activity: Vec<String>,
    last_message: String,
}

fn size(lines: &[String]) -> usize {
    lines.iter().map(|line| line.len() + 1).sum()
}

/// The first of `lines` that fit in `room` bytes together.
fn take_fitting(lines: impl Iterator<Item = String>, room: usize) -> Vec<String> {
    let mut taken = Vec::new();
    let mut used = 0;
    for line in lines {
        used += line.len() + 1;
        if used > room {
            break;
        }
        taken.push(line);
    }
    taken
}

impl Evidence<'_> {
    /// The longest prompt for which `wire_size` stays within `limit`. When even the shortest one is
    /// too large, the error is its size.
    pub fn prompt(&self, limit: usize, wire_size: impl Fn(&str) -> usize) -> Result<String, usize> {
        let bare = self.lay_out(0);
        let bare_size = wire_size(&bare);
        let free = limit.checked_sub(bare_size).ok_or(bare_size)?;
        let mut room = free;
        // Escaping for the wire adds an amount that only measuring can tell.
        while room > 0 {
            let prompt = self.lay_out(room);
            let used = wire_size(&prompt).saturating_sub(bare_size);
            if used <= free {
                return Ok(prompt);
            }
            room = (room * free / used).saturating_sub(32);
        }
        Ok(bare)
    }

    fn lay_out(&self, room: usize) -> String {
        let Self {
            goal, descriptions, ..
        } = self;
        let GoalState {
            progress,
            transcript,
            ..
        } = goal;
        let headings = size(&describe_results(
            &progress.checks,
            descriptions,
            room / 3,
            0,
        ))
        .min(room / 3);
        let message = quote(&transcript.last_message, room);
        let needs = [
            message.len(),
            size(&describe_results(
                &progress.checks,
                descriptions,
                room / 3,
                room,
            ))
            .saturating_sub(headings),
            size(&self.changes(room)),
            size(&self.previous(room)),
            size(&self.activity(room)),
        ];
        // A section that gets all it needs is laid out just as it was measured.
        let shares = share(room - headings, &needs);
        let rooms: Vec<usize> = shares
            .into_iter()
            .zip(needs)
            .map(|(share, need)| if share == need { room } else { share })
            .collect();
        let sections = Sections {
            condition: progress.condition.as_str(),
            messages: self.user_messages(room),
            turn: progress.turn.number,
            elapsed: format_duration(self.elapsed),
            notes: self.notes(),
            last_message: quote(&transcript.last_message, rooms[0].max(200)),
            checks: describe_results(&progress.checks, descriptions, room / 3, rooms[1]),
            changes: self.changes(rooms[2]),
            previous: self.previous(rooms[3]),
            activity: self.activity(rooms[4]),
        };
        render(include_str!("request.md"), &sections)
    }

    fn user_messages(&self, room: usize) -> Vec<String> {
        let messages = &self.goal.transcript.earlier_messages;
        let latest = &messages[messages.len().saturating_sub(MAX_USER_MESSAGES)..];
        let bytes = (room / 24).max(100);
        latest.iter().map(|text| one_line(text, bytes)).collect()
    }

    fn notes(&self) -> Vec<String> {
        let Progress {
            settings,
            turn,
            checks,
            ..
        } = &self.goal.progress;
        let mut notes = Vec::new();
        if turn.timed_out {
            notes.push("The host stopped this turn at its time limit.".to_owned());
        }
        if settings.limits.overrides_condition {
            notes
                .push("The user has replaced the condition's turn limit. Disregard it.".to_owned());
        }
        if !settings.waived.is_empty() {
            let names = one_line(&settings.waived.join(", "), 300);
            notes.push(format!("The user has turned off these checks: {names}."));
        }
        let approved = checks.iter().filter(|check| check.is_approved());
        let approved: Vec<&str> = approved.map(|check| check.name.as_str()).collect();
        if !approved.is_empty() {
            let names = one_line(&approved.join(", "), 300);
            notes.push(format!(
                "The user has seen and approved the changes that these checks found, \
                 so those are no shortcut: {names}."
            ));
        }
        if !settings.approvals.allowed_tests.is_empty() {
            let globs = one_line(&settings.approvals.allowed_tests.join(", "), 300);
            notes.push(format!(
                "The user lets tests of these names or paths change or go, \
                 so that is no shortcut: {globs}"
            ));
        }
        notes
    }

    /// Names come before diffs, since knowing that a file changed matters more than how.
    fn changes(&self, room: usize) -> Vec<String> {
        let Changes { total, files, .. } = self.changes;
        let ignored = self.ignored(room / 4);
        let room = room.saturating_sub(size(&ignored));
        let title = |file: &FileDiff| {
            let verb = file.kind;
            let why_not = file
                .diff
                .as_ref()
                .err()
                .map(|why| format!(" ({why})"))
                .unwrap_or_default();
            format!(
                "{verb} {}{why_not}",
                one_line(&format!("{:?}", file.path), 300)
            )
        };
        let titles = take_fitting(files.iter().map(title), room * 3 / 4);
        let diffs: Vec<&str> = files[..titles.len()]
            .iter()
            .map(|file| file.diff.as_deref().unwrap_or_default())
            .collect();
        // Quoting adds a prefix to each line, and escaping a little more.
        let needs: Vec<usize> = diffs
            .iter()
            .map(|diff| diff.len() * 9 / 8 + 2 * diff.lines().count())
            .collect();
        let rooms = share(room.saturating_sub(size(&titles)), &needs);
        let unnamed = total - titles.len();
        let block = |((title, diff), room): ((String, &str), usize)| {
            if diff.is_empty() {
                title
            } else {
                format!("{title}\n{}", quote(diff, room))
            }
        };
        let blocks = titles.into_iter().zip(diffs).zip(rooms).map(block);
        let cut =
            (unnamed > 0).then(|| format!("[cut: {}]", counted(unnamed, "more changed file")));
        blocks.chain(cut).chain(ignored).collect()
    }

    /// Ignored files are only named, since an ignored file may hold secrets.
    fn ignored(&self, room: usize) -> Vec<String> {
        let ignored = &self.changes.ignored;
        let line = |path| {
            format!(
                "written {} (ignored, so not shown and not committed)",
                one_line(&format!("{path:?}"), 300)
            )
        };
        let mut lines = take_fitting(ignored.iter().take(MAX_IGNORED_NAMES).map(line), room);
        if let unnamed @ 1.. = ignored.len() - lines.len() {
            lines.push(format!("[cut: {}]", counted(unnamed, "more ignored path")));
        }
        lines
    }

    fn previous(&self, room: usize) -> Vec<String> {
        let parts = self
            .goal
            .progress
            .last_verdict
            .as_ref()
            .map_or(&[][..], |verdict| &verdict.parts);
        let each = (room / parts.len().max(1)).max(160);
        fit_lines(parts, room, "parts", |part, _| {
            let text = one_line(
                &format!("{} Evidence: {}", part.requirement, part.evidence),
                each,
            );
            format!(
                "| {}: {text}",
                if part.met { "was met" } else { "was not met" }
            )
        })
    }

    fn activity(&self, room: usize) -> Vec<String> {
        let Transcript {
            recent,
            last_message,
            ..
        } = &self.goal.transcript;
        let is_last_message = |(_, item): &&(u32, Activity)| match item {
            Activity::Message(text) => text == last_message,
            _ => false,
        };
        let newest_first: Vec<_> = recent.iter().rev().skip_while(is_last_message).collect();
        let mut lines = fit_lines(
            &newest_first,
            room,
            "items from earlier",
            |(turn, item), left| {
                let (label, text) = match item {
                    Activity::Message(text) => ("the worker said", text.clone()),
                    Activity::ToolCall { name, input } => ("tool call", format!("{name} {input}")),
                    Activity::ToolResult {
                        output,
                        failed: false,
                    } => ("tool result", output.clone()),
                    Activity::ToolResult {
                        output,
                        failed: true,
                    } => ("failed tool result", output.clone()),
                };
                format!(
                    "turn {turn}, {label}:\n{}",
                    quote(&text, left.min(ACTIVITY_BYTES))
                )
            },
        );
        lines.reverse();
        lines
    }
}
