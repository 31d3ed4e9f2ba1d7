//! Measures the time that must not count toward `--max-time`. A journal has times of day, so that
//! is whatever has passed on the wall and not on the working [`clock`].

use std::cell::Cell;
use std::time::Duration;

use jiff::Timestamp;
use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

use crate::process::clock;
use crate::store::{self, Document, GoalDir};

/// A shorter gap is left for later, so that drift between the clocks writes no events.
const MIN_GAP: Duration = Duration::from_secs(1);
const FILE: &str = "clock.json";

/// The wall clock and a clock that can stand still, at one moment.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Reading {
    wall: Timestamp,
    working: Duration,
}

impl Document for Reading {
    const VERSION: u32 = 1;
}

impl Reading {
    fn at(working: Duration) -> Self {
        Self {
            wall: Timestamp::now(),
            working,
        }
    }

    fn gap_since(self, earlier: Self) -> Option<Duration> {
        let on_wall = Duration::try_from(self.wall.duration_since(earlier.wall)).ok()?;
        let gap = on_wall.checked_sub(self.working.checked_sub(earlier.working)?)?;
        (gap >= MIN_GAP).then_some(gap)
    }
}

pub(super) struct IdleTime(Cell<Reading>);

impl IdleTime {
    pub fn new() -> Self {
        Self(Reading::at(clock::now()).into())
    }

    /// The idle time that no earlier call has returned.
    pub fn take(&self) -> Option<Duration> {
        let now = Reading::at(clock::now());
        let gap = now.gap_since(self.0.get())?;
        self.0.set(now);
        Some(gap)
    }
}

/// How long the machine has slept since the last call for `goal`, by any process. No process runs
/// between a hook goal's stops, so this goes by the clock that counts from boot.
pub(super) fn slept_since_last_call(goal: &GoalDir) -> Option<Duration> {
    let now = Reading::at(clock_gettime(ClockId::Monotonic).try_into().ok()?);
    let earlier = store::load(&goal.file(FILE));
    store::save(&goal.file(FILE), &now).ok()?;
    now.gap_since(earlier.ok()??)
}
