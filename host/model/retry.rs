//! When a failed call is worth making again.

use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBuilder};

use super::{Cause, ModelError};
use crate::goal::format_duration;

/// For failures that cost a whole call each, and that waiting does not mend.
const ATTEMPTS: u32 = 3;

/// Rides out an outage for `retry_period`. `notify` hears of each retry before its wait.
pub async fn with_retries<T>(
    retry_period: Duration,
    mut call: impl AsyncFnMut() -> Result<T, ModelError>,
    mut notify: impl FnMut(String),
) -> Result<T, ModelError> {
    let started = Instant::now();
    let mut delays = ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(250))
        .with_max_delay(Duration::from_secs(20))
        .with_jitter()
        .without_max_times()
        .build();
    let (mut calls, mut wasted) = (0, 0);
    loop {
        let error = match call().await {
            Ok(answer) => return Ok(answer),
            Err(error) => error,
        };
        calls += 1;
        let backoff = delays.next().unwrap_or_default();
        let gave_up =
            |why: String| ModelError::new(error.cause, format!("{}; {why}", error.message));
        let delay = match error.cause {
            Cause::Outage { retry_after } => {
                let (left, asked) = (
                    retry_period.saturating_sub(started.elapsed()),
                    retry_after.unwrap_or_default(),
                );
                if left.is_zero() {
                    return Err(gave_up(format!(
                        "gave up after {}",
                        format_duration(retry_period)
                    )));
                } else if asked > left {
                    return Err(gave_up(format!(
                        "it asks for a wait of {}, which is past --retry-for",
                        format_duration(asked)
                    )));
                }
                backoff.min(left).max(asked)
            }
            Cause::Timeout | Cause::Unreadable => {
                wasted += 1;
                if wasted == ATTEMPTS {
                    return Err(gave_up(format!("gave up after {calls} tries")));
                }
                Duration::ZERO
            }
            _ => return Err(error),
        };
        let when = if delay.is_zero() {
            String::new()
        } else {
            format!(" in {}", format_duration(delay))
        };
        notify(format!("{error}; trying again{when}"));
        tokio::time::sleep(delay).await;
    }
}
