//! Waits for blocking work for a limited time, and says what it waits for when that takes long.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use crate::goal::format_duration;
use crate::hint::hinted;
use crate::notice;

/// How often a wait looks at the clock. An answer ends the wait at once.
const TICK: Duration = Duration::from_millis(100);
const NOTICE_DELAY: Duration = Duration::from_secs(2);

/// How long one kind of work may take, unless the user's `variable` says otherwise.
#[derive(Clone, Copy)]
pub struct Timeout {
    pub variable: &'static str,
    pub default: Duration,
    /// What to try when the time has run out, besides allowing more.
    pub advice: &'static str,
}

pub struct Deadline {
    what: String,
    limit: Duration,
    timeout: Timeout,
    is_announced: bool,
}

impl Timeout {
    /// `what` completes "Waiting for".
    pub fn for_work(self, what: impl Into<String>) -> Result<Deadline> {
        let chosen = std::env::var(self.variable).unwrap_or_default();
        let limit = match chosen.trim() {
            "" => self.default,
            text => humantime::parse_duration(text)
                .ok()
                .filter(|limit| !limit.is_zero())
                .ok_or_else(|| {
                    hinted(
                        format!("{} is `{text}`, which is no length of time", self.variable),
                        "write it like `90s` or `2h`",
                    )
                })?,
        };
        Ok(Deadline {
            what: what.into(),
            limit,
            timeout: self,
            is_announced: true,
        })
    }
}

impl Deadline {
    /// For work whose progress the user already sees.
    pub fn unannounced(self) -> Self {
        Self {
            is_announced: false,
            ..self
        }
    }

    /// The next of `answers`. `meanwhile` is called at each tick, and its error ends the wait.
    pub fn receive<T>(
        &self,
        answers: &Receiver<T>,
        mut meanwhile: impl FnMut() -> Result<()>,
    ) -> Result<T> {
        let started = Instant::now();
        let mut announcement = None;
        loop {
            match answers.recv_timeout(TICK.min(self.limit)) {
                Ok(answer) => return Ok(answer),
                Err(RecvTimeoutError::Disconnected) => bail!("{} ended with no answer", self.what),
                Err(RecvTimeoutError::Timeout) => meanwhile()?,
            }
            if started.elapsed() >= self.limit {
                return Err(self.missed());
            }
            if self.is_announced && started.elapsed() >= NOTICE_DELAY && announcement.is_none() {
                let text = format!(
                    "Waiting for {}, for up to {}",
                    self.what,
                    format_duration(self.limit)
                );
                announcement = Some(notice::begin(&text, true));
            }
        }
    }

    fn missed(&self) -> anyhow::Error {
        let Timeout {
            variable, advice, ..
        } = self.timeout;
        hinted(
            format!(
                "timed out after {} waiting for {}",
                format_duration(self.limit),
                self.what
            ),
            format!("{advice}, or allow more time with {variable}"),
        )
    }
}
