//! The one way into a goal's journal, its state and every live view of it. All three are masked.

use std::cell::{Cell, Ref, RefCell};
use std::sync::Arc;

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::Owner;
use crate::goal::{Event, FreeText, Progress, Record};
use crate::secrets::Secrets;
use crate::store::{GoalDir, Journal};
use crate::text::truncate::cut;

const MAX_MESSAGE_BYTES: usize = 16_100;
const MAX_TOOL_BYTES: usize = 8000;
const MAX_PARTS: usize = 100;

pub type Observer = Box<dyn FnMut(&Record)>;

pub struct Recorder {
    journal: RefCell<Journal>,
    progress: RefCell<Progress>,
    observer: RefCell<Observer>,
    secrets: Arc<Secrets>,
    /// How many secrets were known when all of `progress` was last masked.
    masked_with: Cell<Option<usize>>,
    /// As the worker wrote it, since a loop's verdict hangs on it.
    last_reply: RefCell<String>,
    /// From a [`Self::report`], which had no way to return it.
    failure: RefCell<Option<anyhow::Error>>,
    failed: tokio::sync::Notify,
}

impl Recorder {
    pub fn open(
        goal: &GoalDir,
        owner: &Owner,
        secrets: &Arc<Secrets>,
        observer: Observer,
    ) -> Result<Self> {
        let (journal, progress) = Journal::open(&goal.journal(), owner.lock())?;
        Ok(Self {
            last_reply: progress.last_message.clone().into(),
            masked_with: None.into(),
            journal: journal.into(),
            progress: progress.into(),
            observer: observer.into(),
            secrets: Arc::clone(secrets),
            failure: None.into(),
            failed: tokio::sync::Notify::new(),
        })
    }

    /// Never hold this across an `await`.
    pub fn progress(&self) -> Ref<'_, Progress> {
        self.progress.borrow()
    }

    /// With the secrets masked that have become known since its events were recorded.
    pub fn masked_progress(&self) -> Progress {
        let known = Some(self.secrets.count());
        if self.masked_with.replace(known) != known {
            self.progress
                .borrow_mut()
                .edit_text(&|text| self.secrets.mask_in_place(text));
        }
        self.progress().clone()
    }

    pub fn last_reply(&self) -> Ref<'_, String> {
        self.last_reply.borrow()
    }

    pub fn elapsed(&self) -> std::time::Duration {
        self.progress().elapsed(Timestamp::now())
    }

    pub fn record(&self, mut event: Event) -> Result<()> {
        if let Event::WorkerMessage { text, .. } = &event {
            self.last_reply.replace(text.clone());
        } else if matches!(event, Event::TurnStarted { .. }) {
            self.last_reply.take();
        }
        if may_hold_new_secret(&event) {
            self.secrets.refresh();
        }
        // A full disk is reported below, by the journal.
        let _ = self.secrets.remember();
        // Masking comes first, since half of a secret could no longer be recognised.
        event.edit_text(&|text| self.secrets.mask_in_place(text));
        let record = Record {
            event: bounded(event),
            time: Timestamp::now(),
        };
        let written = self
            .journal
            .borrow_mut()
            .append(&record)
            .context("cannot keep the goal's journal");
        // Whoever is watching must hear how it ended, even when the disk is the reason.
        if written.is_ok() || matches!(record.event, Event::GoalEnded { .. }) {
            self.observer.borrow_mut()(&record);
            self.progress.borrow_mut().apply(record);
        }
        if written.is_ok() {
            self.journal
                .borrow_mut()
                .checkpoint(&self.progress.borrow());
        }
        self.failure.take().map_or(written, Err)
    }

    /// For callbacks. A failure comes out of [`Self::failure`], or else out of the next [`Self::record`].
    pub fn report(&self, event: Event) {
        if let Err(error) = self.record(event) {
            self.failure.replace(Some(error));
            self.failed.notify_one();
        }
    }

    /// Lets the caller stop a worker whose doings can no longer be kept.
    pub async fn failure(&self) -> anyhow::Error {
        loop {
            self.failed.notified().await;
            if let Some(error) = self.failure.take() {
                return error;
            }
        }
    }
}

/// The other events have no text, or come after a snapshot, for which the env files have just been read.
fn may_hold_new_secret(event: &Event) -> bool {
    !matches!(
        event,
        Event::TurnStarted { .. }
            | Event::TurnEnded { .. }
            | Event::Conversation(_)
            | Event::Usage(_)
            | Event::CheckResult { .. }
            | Event::FilesChanged(_)
            | Event::Verdict { .. }
    )
}

fn bounded(mut event: Event) -> Event {
    let (text, bytes) = match &mut event {
        Event::WorkerMessage { text, .. } | Event::Notice { text } => (text, MAX_MESSAGE_BYTES),
        Event::ToolCall { input: text, .. } | Event::ToolResult { output: text, .. } => {
            (text, MAX_TOOL_BYTES)
        }
        Event::PermissionDenied { denial, .. } => (&mut denial.request, 300),
        Event::Verdict { ruled, .. } => {
            ruled.parts.truncate(MAX_PARTS);
            for text in ruled
                .parts
                .iter_mut()
                .flat_map(|part| [&mut part.requirement, &mut part.evidence])
            {
                *text = cut(text, 2000).into_owned();
            }
            (&mut ruled.reason, MAX_TOOL_BYTES)
        }
        _ => return event,
    };
    *text = cut(text, bytes).into_owned();
    event
}
