//! The one way into a goal's journal, its state and every live view of it.

use std::cell::{Ref, RefCell};
use std::sync::Arc;

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::Owner;
use crate::goal::{Event, Progress, Record};
use crate::secrets::Secrets;
use crate::store::{GoalDir, Journal};
use crate::transcript::cut;

const MAX_MESSAGE_BYTES: usize = 16_100;
const MAX_TOOL_BYTES: usize = 8000;
const MAX_PARTS: usize = 100;

pub type Observer = Box<dyn FnMut(&Record)>;

pub struct Recorder {
    journal: RefCell<Journal>,
    progress: RefCell<Progress>,
    observer: RefCell<Observer>,
    secrets: Arc<Secrets>,
    /// From a [`Self::report`], which had no way to return it.
    failure: RefCell<Option<anyhow::Error>>,
    failed: tokio::sync::Notify,
}

impl Recorder {
    pub fn open(goal: &GoalDir, owner: &Owner, secrets: &Arc<Secrets>, observer: Observer) -> Result<Self> {
        let (journal, progress) = Journal::open(&goal.journal(), owner.lock())?;
        Ok(Self {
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

    pub fn elapsed(&self) -> std::time::Duration {
        self.progress().elapsed(Timestamp::now())
    }

    pub fn record(&self, event: Event) -> Result<()> {
        // Masking comes first, since half of a secret could no longer be recognised.
        self.secrets.refresh();
        let mut value = serde_json::to_value(event)?;
        self.secrets.mask_json(&mut value);
        let record = Record { event: bounded(serde_json::from_value(value)?), time: Timestamp::now() };
        let written = self.journal.borrow_mut().append(&record).context("cannot keep the goal's journal");
        // Whoever is watching must hear how it ended, even when the disk is the reason.
        if written.is_ok() || matches!(record.event, Event::GoalEnded { .. }) {
            self.observer.borrow_mut()(&record);
            self.progress.borrow_mut().apply(record);
        }
        if written.is_ok() {
            self.journal.borrow_mut().checkpoint(&self.progress.borrow());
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

fn bounded(mut event: Event) -> Event {
    let (text, bytes) = match &mut event {
        Event::WorkerMessage { text, .. } | Event::Notice { text } => (text, MAX_MESSAGE_BYTES),
        Event::ToolCall { input: text, .. } | Event::ToolResult { output: text, .. } => (text, MAX_TOOL_BYTES),
        Event::PermissionDenied { denial, .. } => (&mut denial.request, 300),
        Event::Verdict { ruled, .. } => {
            ruled.parts.truncate(MAX_PARTS);
            for text in ruled.parts.iter_mut().flat_map(|part| [&mut part.requirement, &mut part.evidence]) {
                *text = cut(text, 2000).into_owned();
            }
            (&mut ruled.reason, MAX_TOOL_BYTES)
        }
        _ => return event,
    };
    *text = cut(text, bytes).into_owned();
    event
}
