//! The one way into a goal's journal, its state in memory, and every live view of it. Each event
//! is masked here, so all three are.

use std::cell::{Cell, Ref, RefCell};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;
use tokio::sync::Notify;

use super::Owner;
use super::idle_time::IdleTime;
use crate::goal::{Event, FreeText, GoalState, Record};
use crate::secrets::Secrets;
use crate::store::{GoalDir, Journal};
use crate::text::truncate::cut;

const MAX_MESSAGE_BYTES: usize = 16_100;
const MAX_TOOL_BYTES: usize = 8000;
const MAX_REASON_BYTES: usize = 8000;
const MAX_DENIED_REQUEST_BYTES: usize = 300;
const MAX_PARTS: usize = 100;
const MAX_PART_BYTES: usize = 2000;

/// A callback that is given each event after the event has been written to the journal.
pub type Observer = Box<dyn FnMut(&Record)>;

pub struct Recorder {
    journal: RefCell<Journal>,
    state: RefCell<GoalState>,
    observer: RefCell<Observer>,
    secrets: Arc<Secrets>,
    /// How many secrets were known when all of `state` was last masked.
    masked_with: Cell<Option<usize>>,
    /// The worker's last message, unmasked, because a loop's verdict depends on its exact words.
    last_reply: RefCell<String>,
    /// The error of a [`Self::report`], which had no way to return it.
    failure: RefCell<Option<anyhow::Error>>,
    failed: Notify,
    idle_time: IdleTime,
}

impl Recorder {
    pub fn open(
        goal: &GoalDir,
        owner: &Owner,
        secrets: Arc<Secrets>,
        observer: Observer,
    ) -> Result<Self> {
        let (journal, state) = Journal::open(&goal.journal(), owner.lock())?;
        Ok(Self {
            last_reply: state.transcript.last_message.clone().into(),
            masked_with: None.into(),
            journal: journal.into(),
            state: state.into(),
            observer: observer.into(),
            secrets,
            failure: None.into(),
            failed: Notify::new(),
            idle_time: IdleTime::new(),
        })
    }

    /// Never hold this across an `await`, or while recording an event.
    pub(super) fn state(&self) -> Ref<'_, GoalState> {
        self.state.borrow()
    }

    /// As [`Self::state`], and it also masks the secrets that became known after an event.
    pub(super) fn masked_state(&self) -> Ref<'_, GoalState> {
        let known = Some(self.secrets.count());
        if self.masked_with.get() != known {
            self.state
                .borrow_mut()
                .edit_text(&|text| self.secrets.mask_in_place(text));
            self.masked_with.set(known);
        }
        self.state()
    }

    pub(super) fn mask(&self, text: &str) -> String {
        self.secrets.refresh();
        self.secrets.mask(text).into_owned()
    }

    pub(super) fn last_reply(&self) -> Ref<'_, String> {
        self.last_reply.borrow()
    }

    pub(super) fn elapsed(&self) -> Duration {
        if let Some(skipped) = self.take_idle_time() {
            self.report(skipped);
        }
        self.state().progress.elapsed(Timestamp::now())
    }

    /// The event for any time that has passed and does not count, while the goal is active.
    fn take_idle_time(&self) -> Option<Event> {
        let seconds = self.idle_time.take()?.as_secs_f64();
        let progress = &self.state().progress;
        let is_active = !progress.id.is_empty() && progress.ending.is_none();
        is_active.then_some(Event::TimeSkipped { seconds })
    }

    pub fn notice(&self, text: String) -> Result<()> {
        self.record(Event::Notice { text })
    }

    pub fn record(&self, mut event: Event) -> Result<()> {
        if let Some(skipped) = self.take_idle_time() {
            self.record(skipped)?;
        }
        match &event {
            Event::WorkerMessage { text, .. } => self.last_reply.borrow_mut().clone_from(text),
            Event::TurnStarted { .. } => self.last_reply.borrow_mut().clear(),
            _ => {}
        }
        if may_hold_new_secret(&event) {
            self.secrets.refresh();
        }
        // If this fails because the disk is full, the journal reports that below.
        let _ = self.secrets.save_history();
        // Masking comes before cutting, since half of a secret could no longer be recognised.
        event.edit_text(&|text| self.secrets.mask_in_place(text));
        truncate(&mut event);

        let record = Record {
            event,
            time: Timestamp::now(),
        };
        let mut journal = self.journal.borrow_mut();
        let written = journal
            .append(&record)
            .context("cannot keep the goal's journal");
        // Whoever is watching must hear how the goal ended, even when the disk is the reason.
        if written.is_ok() || matches!(record.event, Event::GoalEnded { .. }) {
            self.observer.borrow_mut()(&record);
            self.state.borrow_mut().apply(&record);
        }
        if written.is_ok() {
            journal.cache_state(&self.state());
        }
        self.failure.take().map_or(written, Err)
    }

    /// Records an event from a callback, which cannot return an error. The error comes out of
    /// [`Self::failure`], or else out of the next [`Self::record`].
    pub(super) fn report(&self, event: Event) {
        if let Err(error) = self.record(event) {
            self.failure.replace(Some(error));
            self.failed.notify_one();
        }
    }

    /// Waits for a report to fail, so that a worker is stopped once its events are being lost.
    pub(super) async fn failure(&self) -> anyhow::Error {
        loop {
            self.failed.notified().await;
            if let Some(error) = self.failure.take() {
                return error;
            }
        }
    }
}

/// The listed events have no outside text, or follow a snapshot, which has just read the env files.
fn may_hold_new_secret(event: &Event) -> bool {
    !matches!(
        event,
        Event::TurnStarted { .. }
            | Event::TurnEnded { .. }
            | Event::Conversation(_)
            | Event::Usage(_)
            | Event::CheckResult { .. }
            | Event::FilesChanged(_)
            | Event::TurnChanged { .. }
            | Event::Verdict { .. }
    )
}

/// Cuts the texts that a worker or a model can make as long as it likes.
fn truncate(event: &mut Event) {
    let limit = |text: &mut String, bytes| *text = cut(text, bytes).into_owned();
    match event {
        Event::WorkerMessage { text, .. }
        | Event::Notice { text }
        | Event::UsageLimit { text, .. } => {
            limit(text, MAX_MESSAGE_BYTES);
        }
        Event::ToolCall { input: text, .. } | Event::ToolResult { output: text, .. } => {
            limit(text, MAX_TOOL_BYTES);
        }
        Event::Weighed(attempt) => limit(&mut attempt.reason, MAX_PART_BYTES),
        Event::PermissionDenied { denial, .. } => {
            limit(&mut denial.request, MAX_DENIED_REQUEST_BYTES);
        }
        Event::Verdict { verdict, .. } => {
            limit(&mut verdict.reason, MAX_REASON_BYTES);
            verdict.parts.truncate(MAX_PARTS);
            for part in &mut verdict.parts {
                limit(&mut part.requirement, MAX_PART_BYTES);
                limit(&mut part.evidence, MAX_PART_BYTES);
            }
        }
        _ => {}
    }
}
