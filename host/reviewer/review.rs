//! Shows the reviewer the whole change, in as many requests as that takes.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Serialize;

use super::conversation::{Conversation, Task};
use super::{FileTools, MAX_TIME, Reviewer};
use crate::checks::describe_results;
use crate::evaluator::{Evidence, FoldedFile, Listener, fold, quoted_path, verdict_properties};
use crate::goal::{EvaluatorVerdict, Event, Review, Verdict, counted};
use crate::hint::hinted;
use crate::model::{Cause, ModelError};
use crate::store::Purpose;
use crate::text::prompt::{one_line, quote};
use crate::text::template::render;
use crate::text::truncate::fit_lines;

/// Past this many requests, the rest of a change is named and not shown.
const MAX_PARTS: usize = 20;
const MAX_REPEAT_PATHS: usize = 200;
const MAX_NAMED_UNSEEN: usize = 20;

pub struct ReviewRequest<'a> {
    pub evidence: &'a Evidence<'a>,
    /// What the evaluator has just said.
    pub verdict: &'a EvaluatorVerdict,
    pub tools: FileTools,
    /// How long a hook has left to answer its agent.
    pub time_left: Option<Duration>,
}

/// The values for `review-request.md`.
#[derive(Serialize)]
struct Sections<'a> {
    condition: &'a str,
    messages: Vec<String>,
    notes: Vec<String>,
    requirements: Vec<String>,
    checks: Vec<String>,
    /// The evaluator's reason, if it wants to give up.
    giving_up: Option<String>,
    activity: Vec<String>,
    last_message: String,
    /// Every changed file, for a change that comes in several parts.
    overview: Vec<String>,
    changes: Vec<String>,
    part: usize,
    parts: usize,
}

/// A file's diff, or as much of one as a request can hold.
struct Block<'a> {
    path: &'a str,
    text: String,
}

impl Reviewer {
    /// Stops at the first part of the change that is refused. Reports what was reviewed as an
    /// event.
    pub async fn review(
        &self,
        request: ReviewRequest<'_>,
        listener: Listener<'_>,
    ) -> Result<EvaluatorVerdict> {
        let started = Instant::now();
        let changes = request.evidence.changes;
        let files = fold(&changes.files);
        let room = self.max_bytes * 2 / 3;
        let mut parts = split(&files, room);
        // Whether the worker is stuck does not depend on each line of a large change.
        let max_parts = if request.verdict.verdict == Verdict::Met {
            MAX_PARTS
        } else {
            1
        };
        let left_out = parts.split_off(parts.len().min(max_parts));
        let without_diff = changes.files.iter().filter(|file| file.is_unseen());
        let mut unseen: Vec<&str> = without_diff.map(|file| file.path.as_str()).collect();
        unseen.extend(left_out.iter().flatten().map(|block| block.path));
        let has_cut_line = |file: &&FoldedFile<'_>| {
            file.diff
                .lines()
                .any(|line| line.len() > max_line_bytes(room))
        };
        unseen.extend(
            files
                .iter()
                .filter(has_cut_line)
                .map(|file| file.file.path.as_str()),
        );
        unseen.sort_unstable();
        unseen.dedup();
        let mut review = Review {
            files: changes.total,
            unseen_files: unseen.len() + changes.total - changes.files.len(),
            unseen: unseen
                .iter()
                .take(MAX_NAMED_UNSEEN)
                .map(|&path| path.to_owned())
                .collect(),
            ..Review::default()
        };

        let mut sections = self.sections(&request, &files, parts.len());
        let mut answer: Option<EvaluatorVerdict> = None;
        for part in parts {
            sections.part += 1;
            sections.changes = part.into_iter().map(|block| block.text).collect();
            sections.changes.extend(unseen_note(&review));
            sections
                .changes
                .extend(request.evidence.ignored(self.max_bytes / 30));
            let time_left = request
                .time_left
                .map(|left| left.saturating_sub(started.elapsed()));
            let task = Task {
                purpose: Purpose::Review,
                system: include_str!("review.md"),
                properties: verdict_properties(),
                max_time: time_left.map_or(MAX_TIME, |left| left.min(MAX_TIME)),
            };
            let mut conversation = Conversation::new(self, task, request.tools.clone(), listener);
            let verdict: EvaluatorVerdict = conversation
                .ask(render(include_str!("review-request.md"), &sections))
                .await
                .map_err(|error| {
                    if let Cause::UsageLimit { .. } = error.cause {
                        return anyhow::Error::new(error).context("the reviewer cannot go on");
                    }
                    self.failure(&error, time_left.is_some_and(|left| left < MAX_TIME))
                })?;
            review.add(conversation.cost);
            let is_met = verdict.is_met_in_every_part();
            answer = Some(verdict);
            if !is_met {
                break;
            }
        }
        review.elapsed_seconds = started.elapsed().as_secs();
        (listener.event)(Event::Reviewed(review));
        Ok(answer.expect("even an empty change has one part"))
    }

    fn sections<'a>(
        &self,
        request: &ReviewRequest<'a>,
        files: &[FoldedFile<'_>],
        parts: usize,
    ) -> Sections<'a> {
        let evidence = request.evidence;
        let progress = &evidence.goal.progress;
        let room = self.max_bytes / 3;
        let requirements = progress.requirements.iter().map(|requirement| {
            let text = one_line(&requirement.text, 400);
            match &requirement.checks[..] {
                [] => format!("| {text} (no check measures this)"),
                names => format!("| {text} (checks: {})", one_line(&names.join(", "), 200)),
            }
        });
        let is_giving_up = request.verdict.verdict != Verdict::Met;
        let titles = if parts > 1 { files } else { &[] };
        Sections {
            condition: progress.condition.as_str(),
            messages: evidence.user_messages(room),
            notes: evidence.notes(),
            requirements: requirements.collect(),
            checks: describe_results(
                &progress.checks,
                evidence.descriptions,
                &evidence.goal.transcript.trends,
                room / 6,
                room / 4,
            ),
            giving_up: is_giving_up.then(|| {
                format!(
                    "{}:\n{}",
                    request.verdict.verdict,
                    quote(&request.verdict.reason, 2000)
                )
            }),
            activity: evidence.activity(if is_giving_up { room / 4 } else { room / 10 }),
            last_message: quote(&evidence.goal.transcript.last_message, room / 4),
            overview: fit_lines(titles, room / 6, "changed files", |file, _| file.title()),
            changes: Vec::new(),
            part: 0,
            parts,
        }
    }

    fn failure(&self, error: &ModelError, is_under_hook: bool) -> anyhow::Error {
        let hint = match error.cause {
            Cause::Timeout if is_under_hook => {
                "that is all the time that the hook had left; raise it with `goalpost hook install AGENT --timeout TIME`"
            }
            Cause::Timeout | Cause::UnknownModel | Cause::Unreadable | Cause::Rejected => {
                "`goalpost resume` reviews again, with another `--reviewer` or `none` if this one is at fault"
            }
            Cause::ContextFull => {
                "set `context-tokens` for its provider in your config, or choose another with `goalpost resume --reviewer`"
            }
            _ => "once that is mended, `goalpost resume` reviews the finished turn",
        };
        hinted(
            format!("the reviewer {} failed: {error}", self.label()),
            hint,
        )
    }
}

fn unseen_note(review: &Review) -> Option<String> {
    let names: Vec<_> = review.unseen.iter().map(|path| quoted_path(path)).collect();
    let files = counted(review.unseen_files, "changed file");
    (review.unseen_files > 0).then(|| {
        format!(
            "[not all of the diff is shown for {files}, such as: {}]",
            names.join(", ")
        )
    })
}

/// Divides the diffs among requests of `room` bytes. There is always at least one.
fn split<'a>(files: &'a [FoldedFile<'_>], room: usize) -> Vec<Vec<Block<'a>>> {
    let mut parts = Vec::new();
    let mut part = Vec::new();
    let mut used = 0;
    for block in files.iter().flat_map(|file| blocks_of(file, room)) {
        if used + block.text.len() > room && !part.is_empty() {
            parts.push(std::mem::take(&mut part));
            used = 0;
        }
        used += block.text.len();
        part.push(block);
    }
    parts.push(part);
    parts
}

fn max_line_bytes(room: usize) -> usize {
    room / 4
}

fn blocks_of<'a>(file: &'a FoldedFile<'_>, room: usize) -> Vec<Block<'a>> {
    let mut texts = Vec::new();
    let mut text = file.title();
    let lines = file
        .diff
        .lines()
        .map(|line| quote(line, max_line_bytes(room)));
    for line in lines.chain(file.repeats(MAX_REPEAT_PATHS.min(room / 200))) {
        if text.len() + line.len() > room {
            texts.push(std::mem::replace(
                &mut text,
                format!("{} (continued)", file.title()),
            ));
        }
        text.push('\n');
        text.push_str(&line);
    }
    texts.push(text);
    let path = file.file.path.as_str();
    texts.into_iter().map(|text| Block { path, text }).collect()
}
