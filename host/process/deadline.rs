//! Waits for blocking work under a timeout, and tells the user what it waits for if that is slow.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use crate::goal::format_duration;
use crate::hint::hinted;
use crate::notice;

/// A wait checks the clock this often. An answer ends it at once, without waiting for a tick.
const TICK: Duration = Duration::from_millis(100);
const NOTICE_DELAY: Duration = Duration::from_secs(2);

/// Says how long one kind of work may take.
#[derive(Clone, Copy)]
pub struct Timeout {
    /// The user can override the default with this environment variable.
    pub variable: &'static str,
    pub default: Duration,
    /// The hint of a timeout error starts with this advice.
    pub advice: &'static str,
}

/// Applies a [`Timeout`] to one named piece of work.
pub struct Deadline {
    what: String,
    limit: Duration,
    timeout: Timeout,
    is_announced: bool,
}

impl Timeout {
    /// `what` names the work, and is shown after the words "Waiting for".
    pub fn for_work(self, what: impl Into<String>) -> Result<Deadline> {
        Ok(Deadline {
            what: what.into(),
            limit: self.limit()?,
            timeout: self,
            is_announced: true,
        })
    }

    fn limit(self) -> Result<Duration> {
        let value = std::env::var(self.variable).unwrap_or_default();
        let text = value.trim();
        if text.is_empty() {
            return Ok(self.default);
        }
        match humantime::parse_duration(text) {
            Ok(limit) if !limit.is_zero() => Ok(limit),
            _ => Err(hinted(
                format!("{} is `{text}`, which is no length of time", self.variable),
                "write it like `90s` or `2h`",
            )),
        }
    }
}

impl Deadline {
    /// Turns off the "Waiting for" notice, as when the user already sees the work's progress.
    pub fn unannounced(self) -> Self {
        Self {
            is_announced: false,
            ..self
        }
    }

    /// Waits for the next of `answers`. It calls `poll` at each tick, and an error from that ends
    /// the wait.
    pub fn receive<T>(
        &self,
        answers: &Receiver<T>,
        mut poll: impl FnMut() -> Result<()>,
    ) -> Result<T> {
        let started = Instant::now();
        let mut announcement = None;
        loop {
            match answers.recv_timeout(TICK.min(self.limit)) {
                Ok(answer) => return Ok(answer),
                Err(RecvTimeoutError::Disconnected) => bail!("{} ended with no answer", self.what),
                Err(RecvTimeoutError::Timeout) => poll()?,
            }
            if started.elapsed() >= self.limit {
                return Err(self.timeout_error());
            }
            if self.is_announced && started.elapsed() >= NOTICE_DELAY && announcement.is_none() {
                let limit = format_duration(self.limit);
                let text = format!("Waiting for {}, for up to {limit}", self.what);
                announcement = Some(notice::begin(&text, true));
            }
        }
    }

    fn timeout_error(&self) -> anyhow::Error {
        let limit = format_duration(self.limit);
        let Timeout {
            variable, advice, ..
        } = self.timeout;
        hinted(
            format!("timed out after {limit} waiting for {}", self.what),
            format!("{advice}, or allow more time with {variable}"),
        )
    }
}
