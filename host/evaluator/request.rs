//! Fits the evidence into a request of bounded size.

use std::time::Duration;

use serde::Serialize;

use super::{FoldedFile, fold};
use crate::checks::{CheckDescriptions, describe_results};
use crate::goal::{Activity, GoalState, Progress, Transcript, counted, format_duration};
use crate::text::prompt::{one_line, quote};
use crate::text::template::render;
use crate::text::truncate::{fit_lines, share};
use crate::workspace::{Changes, DIFF_CUT};

const ACTIVITY_BYTES: usize = 2500;
const MAX_USER_MESSAGES: usize = 3;
const MAX_IGNORED_NAMES: usize = 20;
const MAX_REPEAT_PATHS: usize = 5;
/// Less of a diff than this tells a reader nothing.
const MIN_DIFF_BYTES: usize = 400;

pub struct Evidence<'a> {
    pub goal: &'a GoalState,
    pub elapsed: Duration,
    pub descriptions: &'a CheckDescriptions,
    pub changes: &'a Changes,
}

pub struct Prompt {
    pub text: String,
    /// The number of changed files whose diff it has no room for.
    pub unseen: usize,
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
    pub fn prompt(&self, limit: usize, wire_size: impl Fn(&str) -> usize) -> Result<Prompt, usize> {
        let files = fold(&self.changes.files);
        let bare = self.lay_out(&files, 0);
        let bare_size = wire_size(&bare.text);
        let free = limit.checked_sub(bare_size).ok_or(bare_size)?;
        let mut room = free;
        // Escaping for the wire adds an amount that only measuring can tell.
        while room > 0 {
            let prompt = self.lay_out(&files, room);
            let used = wire_size(&prompt.text).saturating_sub(bare_size);
            if used <= free {
                return Ok(prompt);
            }
            room = (room * free / used).saturating_sub(32);
        }
        Ok(bare)
    }

    fn lay_out(&self, files: &[FoldedFile<'_>], room: usize) -> Prompt {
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
            &transcript.trends,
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
                &transcript.trends,
                room / 3,
                room,
            ))
            .saturating_sub(headings),
            size(&self.changes(files, room).0),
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
        let (changes, unseen) = self.changes(files, rooms[2]);
        let sections = Sections {
            condition: progress.condition.as_str(),
            messages: self.user_messages(room),
            turn: progress.turn.number,
            elapsed: format_duration(self.elapsed),
            notes: self.notes(),
            last_message: quote(&transcript.last_message, rooms[0].max(200)),
            checks: describe_results(
                &progress.checks,
                descriptions,
                &transcript.trends,
                room / 3,
                rooms[1],
            ),
            changes,
            previous: self.previous(rooms[3]),
            activity: self.activity(rooms[4]),
        };
        Prompt {
            text: render(include_str!("request.md"), &sections),
            unseen,
        }
    }

    pub fn user_messages(&self, room: usize) -> Vec<String> {
        let messages = &self.goal.transcript.earlier_messages;
        let latest = &messages[messages.len().saturating_sub(MAX_USER_MESSAGES)..];
        let bytes = (room / 24).max(100);
        latest.iter().map(|text| one_line(text, bytes)).collect()
    }

    pub fn notes(&self) -> Vec<String> {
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

    /// Returns the lines, and the number of files whose diff they do not hold whole. The first
    /// files get enough of their diff to be of use, and the others are only named.
    fn changes(&self, files: &[FoldedFile<'_>], room: usize) -> (Vec<String>, usize) {
        let ignored = self.ignored(room / 4);
        let room = room.saturating_sub(size(&ignored));
        let headings: Vec<String> = files.iter().map(FoldedFile::title).collect();
        let repeats: Vec<Vec<String>> = files
            .iter()
            .map(|file| file.repeats(MAX_REPEAT_PATHS))
            .collect();
        // Quoting adds a prefix to each line, and escaping a little more.
        let needs: Vec<usize> = files
            .iter()
            .zip(&repeats)
            .map(|(file, repeats)| {
                file.diff.len() * 9 / 8 + 2 * file.diff.lines().count() + size(repeats)
            })
            .collect();
        let room_for_names = (room / 3).max(room.saturating_sub(needs.iter().sum()));
        let titles = take_fitting(headings.into_iter(), room_for_names);
        let mut left = room.saturating_sub(size(&titles));
        let room_for_diffs = left;
        let has_room = |need: &&usize| {
            left.checked_sub(MIN_DIFF_BYTES.min(**need))
                .inspect(|rest| left = *rest)
                .is_some()
        };
        let shown = needs[..titles.len()].iter().take_while(has_room).count();
        let mut rooms = share(room_for_diffs, &needs[..shown]);
        rooms.resize(titles.len(), 0);

        let unnamed = files.len() - titles.len() + self.changes.total - self.changes.files.len();
        let mut unseen = unnamed;
        let mut lines = Vec::new();
        for (index, title) in titles.into_iter().enumerate() {
            let file = &files[index];
            unseen += usize::from(rooms[index] < needs[index] || file.file.diff == Err(DIFF_CUT));
            if file.diff.is_empty() {
                lines.push(title);
            } else if index >= shown {
                lines.push(format!("{title} ({DIFF_CUT})"));
            } else {
                let room = rooms[index].saturating_sub(size(&repeats[index]));
                lines.push(format!("{title}\n{}", quote(&file.diff, room)));
                lines.extend_from_slice(&repeats[index]);
            }
        }
        lines.extend(
            (unnamed > 0).then(|| format!("[cut: {}]", counted(unnamed, "more changed file"))),
        );
        lines.extend(ignored);
        (lines, unseen)
    }

    /// Ignored files are only named, since an ignored file may hold secrets.
    pub fn ignored(&self, room: usize) -> Vec<String> {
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

    pub fn activity(&self, room: usize) -> Vec<String> {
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
