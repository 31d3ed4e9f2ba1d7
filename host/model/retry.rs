//! Retries a model request that failed, where another attempt may succeed.

use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBuilder};

use super::{Cause, ModelError};
use crate::goal::format_duration;

/// The limit on timeouts and unreadable replies. Each costs a whole request, and waiting does not
/// help.
const MAX_WASTED_ATTEMPTS: u32 = 3;

/// Retries through an outage for up to `retry_period`. `notify` is called before each retry's wait.
pub async fn with_retries<T>(
    retry_period: Duration,
    mut call: impl AsyncFnMut() -> Result<T, ModelError>,
    mut notify: impl FnMut(String),
) -> Result<T, ModelError> {
    let started = Instant::now();
    let mut backoffs = ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(250))
        .with_max_delay(Duration::from_secs(20))
        .with_jitter()
        .without_max_times()
        .build();
    let mut attempts = 0;
    let mut wasted_attempts = 0;
    loop {
        let error = match call().await {
            Ok(answer) => return Ok(answer),
            Err(error) => error,
        };
        attempts += 1;
        let backoff = backoffs.next().unwrap_or_default();
        let give_up = |why: String| ModelError::new(error.cause, format!("{error}; {why}"));
        let delay = match error.cause {
            Cause::Outage { retry_after } => {
                let remaining = retry_period.saturating_sub(started.elapsed());
                let requested = retry_after.unwrap_or_default();
                if remaining.is_zero() {
                    let period = format_duration(retry_period);
                    return Err(give_up(format!("gave up after {period}")));
                }
                if requested > remaining {
                    let wait = format_duration(requested);
                    return Err(give_up(format!(
                        "it asks for a wait of {wait}, which is past --retry-for"
                    )));
                }
                backoff.min(remaining).max(requested)
            }
            Cause::Timeout | Cause::Unreadable => {
                wasted_attempts += 1;
                if wasted_attempts == MAX_WASTED_ATTEMPTS {
                    return Err(give_up(format!("gave up after {attempts} tries")));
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
