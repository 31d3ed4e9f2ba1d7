//! Counts the signs that a goal is going nowhere: turns that bring nothing new, time out, or meet
//! the same obstacle. `decide.rs` ends the goal when one of the counts gets too high.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::{CheckResult, Denial, Event, Fingerprint, HostVerdict, Status, Verdict};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct StallDetector {
    /// Every state of the files, tool call and repeatable check result that the goal has had.
    seen: HashSet<Fingerprint>,
    /// A message from the user makes the next turn count as new, whatever the worker does.
    has_new_message: bool,
    turn_is_new: bool,
    turn_used_tools: bool,
    /// The newest turn's last denial, unless that turn changed files all the same.
    pub denial: Option<Denial>,
    pub idle_turns: u32,
    pub timed_out_turns: u32,
    /// How often the reviewer has sent the work back in this run.
    pub review_refusals: u32,
    pub same_error: Streak,
    pub same_overruling: Streak,
}

/// Counts the turns in a row that had the same fingerprint.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Streak {
    fingerprint: Option<Fingerprint>,
    pub turns: u32,
}

impl Streak {
    /// `None` ends the streak.
    fn extend(&mut self, fingerprint: Option<Fingerprint>) {
        self.turns = match fingerprint {
            None => 0,
            Some(_) if fingerprint == self.fingerprint => self.turns + 1,
            Some(_) => 1,
        };
        self.fingerprint = fingerprint;
    }
}

impl StallDetector {
    pub fn apply(&mut self, event: &Event) {
        match event {
            Event::GoalStarted { .. } => {
                // The default fingerprint is that of the unchanged baseline.
                self.seen.insert(Fingerprint::default());
            }
            Event::GoalResumed { .. } => {
                *self = Self {
                    seen: std::mem::take(&mut self.seen),
                    has_new_message: self.has_new_message,
                    ..Self::default()
                };
            }
            Event::UserMessage { .. } => self.has_new_message = true,
            Event::TurnStarted { .. } => {
                self.turn_is_new = self.has_new_message;
                self.has_new_message = false;
                self.turn_used_tools = false;
                self.denial = None;
            }
            Event::ToolCall { name, input, .. } => {
                let is_new_call = self.seen.insert(Fingerprint::of([name, input]));
                self.turn_is_new |= is_new_call;
                self.turn_used_tools = true;
            }
            // An undone turn leaves no trace in the files, though it may have tried something new.
            Event::Weighed(attempt) if !attempt.paths.is_empty() => {
                self.turn_is_new |= self.seen.insert(attempt.files);
            }
            Event::PermissionDenied { denial, .. } => self.denial = Some(denial.clone()),
            Event::TurnEnded { end, .. } => {
                self.timed_out_turns = if end.timed_out {
                    self.timed_out_turns + 1
                } else {
                    0
                };
                self.turn_is_new |= end.from_user;
            }
            _ => {}
        }
    }

    /// Remembers the files and the results of `verdict`, and says whether either was new.
    pub fn remember(&mut self, verdict: &HostVerdict) -> bool {
        let has_new_files = self.seen.insert(verdict.files);
        let has_new_results = verdict
            .results
            .is_some_and(|results| self.seen.insert(results));
        if has_new_files && verdict.verdict != Verdict::Blocked {
            self.denial = None;
        }
        has_new_files || has_new_results
    }

    /// Extends or ends each streak with a judged turn.
    pub fn count_turn(
        &mut self,
        made_progress: bool,
        verdict: &HostVerdict,
        checks: &[CheckResult],
    ) {
        let is_idle = !made_progress && !self.turn_is_new;
        self.idle_turns = if is_idle { self.idle_turns + 1 } else { 0 };

        self.review_refusals += u32::from(verdict.reviewed && verdict.verdict == Verdict::NotMet);

        let is_error = |check: &&CheckResult| check.required && check.status == Status::Error;
        let errors: Vec<_> = checks.iter().filter(is_error).collect();
        let same_errors = (!errors.is_empty()).then(|| Fingerprint::of_checks(errors));
        self.same_error.extend(same_errors);

        let overruling_results = verdict.overruled.then(|| Fingerprint::of_checks(checks));
        self.same_overruling.extend(overruling_results);
    }

    /// Whether a changed check result is the only thing that could still show that the newest turn
    /// did something. A worker that `reports_tools` and called none cannot have caused one.
    pub fn depends_on_results(&self, reports_tools: bool) -> bool {
        !self.turn_is_new && (self.turn_used_tools || !reports_tools)
    }

    pub fn seen(&self) -> &HashSet<Fingerprint> {
        &self.seen
    }
}
