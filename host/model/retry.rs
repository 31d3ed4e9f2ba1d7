//! Decides how long to wait after a model request has failed, where another attempt may succeed.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

use super::{Cause, ModelError};
use crate::goal::{Event, format_duration};
use crate::process::clock;

/// The limit on timeouts and unreadable replies. Each costs a whole request, and waiting does not
/// help.
const MAX_WASTED_ATTEMPTS: u32 = 3;
/// A long wait looks at the time of day this often, since a timer stops while the machine sleeps.
const WALL_CLOCK_POLL: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub struct RetryPolicy {
    /// The value of `--retry-for`.
    pub period: Duration,
    /// The value of `--max-quota-wait`.
    pub max_quota_wait: Duration,
}

/// The failures of one request so far.
pub struct Retries<'a> {
    policy: RetryPolicy,
    /// Who is asked, such as "evaluator".
    role: &'static str,
    report: &'a dyn Fn(Event),
    /// When the present outage was first met, by [`clock::now`].
    outage_began: Option<Duration>,
    outage_backoff: ExponentialBackoff,
    /// This spaces out the tries while a usage limit lasts longer than it was said to.
    quota_backoff: ExponentialBackoff,
    quota_waited: Duration,
    attempts: u32,
    wasted_attempts: u32,
}

fn backoff(least: Duration, most: Duration) -> ExponentialBuilder {
    let builder = ExponentialBuilder::new().without_max_times();
    builder.with_min_delay(least).with_max_delay(most)
}

impl<'a> Retries<'a> {
    pub fn new(policy: RetryPolicy, role: &'static str, report: &'a dyn Fn(Event)) -> Self {
        let outage = backoff(Duration::from_millis(250), Duration::from_secs(20));
        let quota = backoff(Duration::from_secs(1), Duration::from_mins(10));
        Self {
            policy,
            role,
            report,
            outage_began: None,
            outage_backoff: outage.with_jitter().build(),
            quota_backoff: quota.with_factor(4.0).build(),
            quota_waited: Duration::ZERO,
            attempts: 0,
            wasted_attempts: 0,
        }
    }

    /// Calls `call` until it succeeds, or another attempt is not worth it.
    pub async fn run<T>(
        mut self,
        mut call: impl AsyncFnMut() -> Result<T, ModelError>,
    ) -> Result<T, ModelError> {
        loop {
            match call().await {
                Ok(answer) => return Ok(answer),
                Err(error) => self.wait_after(error).await?,
            }
        }
    }

    /// Returns once it is time for another attempt, or fails if there is to be none.
    pub async fn wait_after(&mut self, error: ModelError) -> Result<(), ModelError> {
        self.attempts += 1;
        let delay = match error.cause {
            Cause::UsageLimit { resets_at } => return self.wait_for_reset(&error, resets_at).await,
            Cause::RateLimit { retry_after } if retry_after > self.policy.period => {
                let resets_at = Timestamp::now().checked_add(retry_after).ok();
                return self.wait_for_reset(&error, resets_at).await;
            }
            Cause::RateLimit { retry_after } => self.outage_delay(&error, Some(retry_after))?,
            Cause::Outage { retry_after } => self.outage_delay(&error, retry_after)?,
            Cause::Unknown => self.outage_delay(&error, None)?,
            Cause::Timeout | Cause::Unreadable => {
                self.wasted_attempts += 1;
                if self.wasted_attempts == MAX_WASTED_ATTEMPTS {
                    return Err(error.because(&format!("gave up after {} tries", self.attempts)));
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
        let text = format!("{}: {error}; trying again{when}", self.role);
        (self.report)(Event::Notice { text });
        tokio::time::sleep(delay).await;
        Ok(())
    }

    fn outage_delay(
        &mut self,
        error: &ModelError,
        requested: Option<Duration>,
    ) -> Result<Duration, ModelError> {
        let began = *self.outage_began.get_or_insert_with(clock::now);
        let remaining = self.policy.period.saturating_sub(clock::since(began));
        let requested = requested.unwrap_or_default();
        if remaining.is_zero() {
            let period = format_duration(self.policy.period);
            return Err(error.because(&format!("gave up after {period}")));
        }
        if requested > remaining {
            let wait = format_duration(requested);
            return Err(error.because(&format!(
                "it asks for a wait of {wait}, which is past --retry-for"
            )));
        }
        let backoff = self.outage_backoff.next().unwrap_or_default();
        Ok(backoff.min(remaining).max(requested))
    }

    async fn wait_for_reset(
        &mut self,
        error: &ModelError,
        resets_at: Option<Timestamp>,
    ) -> Result<(), ModelError> {
        let remaining = self.policy.max_quota_wait.saturating_sub(self.quota_waited);
        let requested = resets_at.map(time_until).unwrap_or_default();
        if remaining.is_zero() || requested > remaining {
            let when = resets_at.map(|time| format!(" at {}", local_time(time)));
            let error = error.because(&format!(
                "its usage limit resets{}, and waiting for that would go past --max-quota-wait, \
                 which is {}",
                when.as_deref().unwrap_or(" at an unknown time"),
                format_duration(self.policy.max_quota_wait)
            ));
            return Err(ModelError::new(
                Cause::UsageLimit { resets_at },
                error.message,
            ));
        }
        let backoff = self.quota_backoff.next().unwrap_or_default();
        let wait = backoff.min(remaining).max(requested);
        self.quota_waited += wait;
        self.outage_began = None;
        let until = Timestamp::now() + wait;
        let text = format!(
            "The {} has reached a usage limit. Waiting until {}, which spends no turn and no \
             --max-time. It said: {error}",
            self.role,
            local_time(until)
        );
        (self.report)(Event::UsageLimit { until, text });
        let stopped = clock::stop();
        while Timestamp::now() < until {
            tokio::time::sleep(time_until(until).min(WALL_CLOCK_POLL)).await;
        }
        drop(stopped);
        let text = format!("The wait is over, and the {} is tried again.", self.role);
        (self.report)(Event::Notice { text });
        Ok(())
    }
}

fn time_until(time: Timestamp) -> Duration {
    Timestamp::now()
        .duration_until(time)
        .try_into()
        .unwrap_or_default()
}

fn local_time(time: Timestamp) -> String {
    let time = time.to_zoned_datetime(TimeZone::system());
    let is_today = time.date() == ZonedDateTime::now().date();
    let format = if is_today {
        "%H:%M %Z"
    } else {
        "%H:%M %Z on %a %-d %b"
    };
    time.strftime(format).to_string()
}
