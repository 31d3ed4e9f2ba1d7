//! When an agent stops waiting for its hook, and kills it.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::goal::format_duration;
use crate::hint::hinted;
use crate::process::within;

/// The most time that is kept back to stop the checks and to answer the agent.
const MAX_MARGIN: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub struct HookDeadline {
    timeout: Duration,
    started: Instant,
}

impl HookDeadline {
    pub fn after(timeout: Duration) -> Self {
        Self {
            timeout,
            started: Instant::now(),
        }
    }

    pub fn left(self) -> Duration {
        let margin = (self.timeout / 5).min(MAX_MARGIN);
        self.timeout.saturating_sub(margin + self.started.elapsed())
    }

    /// Gives up on `work` in time to say why, which a hook that is killed could not do.
    pub async fn enforce<T>(
        deadline: Option<Self>,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let Some(deadline) = deadline else {
            return work.await;
        };
        within(Some(deadline.left()), work)
            .await
            .unwrap_or_else(|| {
                let timeout = format_duration(deadline.timeout);
                let message = format!(
                    "the checks and the models did not finish inside the hook's timeout of \
                     {timeout}"
                );
                Err(hinted(
                    message,
                    "give them longer with `goalpost hook install AGENT --timeout TIME`",
                ))
            })
    }
}
