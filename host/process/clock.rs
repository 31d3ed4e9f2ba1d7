//! The clock that limits and timeouts go by. It stands still while this process cannot work: while
//! the machine sleeps, after Ctrl-Z, and during a wait for a usage limit to reset.
//!
//! There is one for the whole process, because a process runs at most one goal.

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// While the clock stands still, a timeout looks at it no more often than this.
const STOPPED_POLL_INTERVAL: Duration = Duration::from_secs(1);

struct Clock {
    /// The time that was counted before `running_since`.
    counted: Duration,
    /// An `Instant` does not advance while the machine sleeps, on Linux and on macOS.
    running_since: Instant,
    /// How many [`Stopped`] there are.
    stops: u32,
}

static CLOCK: LazyLock<Mutex<Clock>> = LazyLock::new(|| {
    Mutex::new(Clock {
        counted: Duration::ZERO,
        running_since: Instant::now(),
        stops: 0,
    })
});

fn clock() -> MutexGuard<'static, Clock> {
    CLOCK.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Clock {
    fn read(&self) -> Duration {
        if self.stops > 0 {
            self.counted
        } else {
            self.counted + self.running_since.elapsed()
        }
    }
}

/// Only the difference between two readings means anything.
pub fn now() -> Duration {
    clock().read()
}

pub fn since(reading: Duration) -> Duration {
    now().saturating_sub(reading)
}

/// The clock stands still until this is dropped.
pub struct Stopped(());

pub fn stop() -> Stopped {
    let mut clock = clock();
    clock.counted = clock.read();
    clock.stops += 1;
    Stopped(())
}

impl Drop for Stopped {
    fn drop(&mut self) {
        let mut clock = clock();
        clock.stops -= 1;
        clock.running_since = Instant::now();
    }
}

/// Awaits `work` under an optional timeout, and returns `None` if the time runs out first.
pub async fn within<T>(limit: Option<Duration>, work: impl Future<Output = T>) -> Option<T> {
    let Some(limit) = limit else {
        return Some(work.await);
    };
    let started = now();
    let mut work = Box::pin(work);
    let mut wait = limit;
    loop {
        if let Ok(done) = tokio::time::timeout(wait, &mut work).await {
            return Some(done);
        }
        wait = limit
            .checked_sub(since(started))
            .filter(|left| !left.is_zero())?;
        if clock().stops > 0 {
            wait = wait.max(STOPPED_POLL_INTERVAL);
        }
    }
}
