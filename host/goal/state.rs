//! Everything that is known of a goal, rebuilt by applying its journal's events in order.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Binding, ChangeSummary, Conversation, Driver, Event, Outcome, PermissionRequest, Progress,
    Record, Review, RunSettings, Transcript, Verdict,
};

/// Each field has one kind of reader.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct GoalState {
    /// The rules read this.
    pub progress: Progress,
    /// The prompts for the worker and the evaluator are written from this.
    pub transcript: Transcript,
    /// A worker that goalpost drives continues this conversation.
    pub conversation: Option<Conversation>,
    /// A hook judges the stops of this conversation.
    pub binding: Option<Binding>,
    /// The terminal, the report and the page show this.
    pub display: DisplayState,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DisplayState {
    pub started: Timestamp,
    /// The unfinished goal whose baseline this one inherited.
    pub continues: Option<String>,
    pub reloads: u32,
    pub changed: ChangeSummary,
    /// The review behind the newest verdict, if there was one.
    pub review: Option<Review>,
    /// The reviewer's reason, if its last word was a refusal.
    pub refusal: Option<String>,
    /// The request that the worker is waiting on.
    pub permission_request: Option<PermissionRequest>,
    /// Whether a check has reported since the newest turn ended.
    pub has_results: bool,
    /// The last event, if it was a notice.
    pub notice: Option<String>,
}

impl GoalState {
    pub fn apply(&mut self, record: &Record) {
        match &record.event {
            Event::GoalStarted { .. } => *self = Self::default(),
            Event::GoalResumed { settings, .. } => self.resume(settings),
            Event::Conversation(conversation) => self.conversation = Some(conversation.clone()),
            Event::Bound { binding } => {
                // A goal that is armed in the evening must not have used up `--max-time` by the
                // morning, so its clock starts when a conversation first takes it up.
                if self.binding.is_none() && self.progress.run.turns <= 1 {
                    self.progress.restart_clock(record.time);
                }
                self.binding.clone_from(binding);
            }
            _ => {}
        }
        self.progress.apply(record);
        self.transcript.apply(&record.event);
        self.display.apply(record);
    }

    /// Drops the conversation or the binding that the resumed goal can no longer use.
    fn resume(&mut self, settings: &RunSettings) {
        if settings.driver != self.progress.settings.driver {
            self.conversation = None;
        }
        let was_cleared = self.progress.outcome() == Some(Outcome::Cleared);
        if was_cleared || settings.driver != Driver::Hook {
            self.binding = None;
        }
        self.binding = self.binding.take().map(Binding::restarted);
    }

    /// Whether the hook let its agent stop after an unmet turn, and has not prompted it since.
    pub fn owes_a_prompt(&self) -> bool {
        let is_idle = |binding: &Binding| !binding.prompted && binding.waiting_since.is_none();
        self.progress.current_verdict().is_some() && self.binding.as_ref().is_some_and(is_idle)
    }

    /// Removes the findings of held-out checks, before a worker is shown the goal.
    pub fn withhold_details(&mut self) {
        for check in &mut self.progress.checks {
            check.withhold_details();
        }
    }
}

impl DisplayState {
    fn apply(&mut self, record: &Record) {
        self.notice = None;
        match &record.event {
            Event::GoalStarted { continues, .. } => {
                self.started = record.time;
                self.continues.clone_from(continues);
            }
            Event::GoalResumed { reloaded, .. } => self.reloads += u32::from(*reloaded),
            Event::FilesChanged(changed) => self.changed = changed.clone(),
            Event::Reviewed(review) => self.review = Some(review.clone()),
            Event::Verdict { verdict, .. } if !verdict.reviewed => self.review = None,
            Event::Verdict { verdict, .. } => {
                self.refusal = (verdict.verdict != Verdict::Met).then(|| verdict.reason.clone());
            }
            Event::Notice { text } | Event::UsageLimit { text, .. } => {
                self.notice = Some(text.clone());
            }
            Event::CheckResult { .. } => self.has_results = true,
            Event::PermissionAsked(request) => self.permission_request = Some(request.clone()),
            Event::PermissionAnswered { .. }
            | Event::TurnEnded { .. }
            | Event::GoalEnded { .. } => {
                self.permission_request = None;
                self.has_results = false;
            }
            _ => {}
        }
    }
}
