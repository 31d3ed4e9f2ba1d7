//! Wakes an agent whose background tasks never end.
//!
//! A stop is not judged while such tasks run, and the end of a task wakes the agent by itself. For
//! a task that hangs, a second hook sleeps until `--max-wait` is over, and then wakes the agent.

use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use rustix::process::{Pid, test_kill_process};

use super::call::OwnedGoal;
use super::{HookCall, checks_only};
use crate::agents::hook::HookReply;
use crate::goal::{Binding, Event, GoalState};

/// Both hooks start together, so this one gives the other this long to record that a wait began.
const START_TIMEOUT: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(500);
const WAKE_PROMPT: &str = "goalpost has waited as long as it may for your background tasks. Look at \
    how they stand, stop any that hang, and end your turn: the work is then judged as it is.";

enum Wait {
    /// Judging has not been postponed, or the agent is awake again.
    None,
    Running {
        agent_process: Option<i32>,
    },
    Over,
}

impl Wait {
    fn of(goal: &GoalState) -> Self {
        let Some(binding) = &goal.binding else {
            return Self::None;
        };
        if binding.waiting_since.is_none() || binding.woken {
            Self::None
        } else if binding.wait_is_over(goal.progress.settings.limits.max_wait, Timestamp::now()) {
            Self::Over
        } else {
            Self::Running {
                agent_process: binding.process,
            }
        }
    }
}

impl HookCall<'_> {
    /// Blocks until the wait for background tasks is over, or is no longer needed.
    pub fn wake_when_due(&self) -> Result<HookReply> {
        let has_goal = self.goal()?.is_some();
        if self.input.running_tasks().is_empty() {
            Ok(HookReply::Nothing)
        } else if has_goal {
            sleep_and_wake(self)
        } else if self.checks_only {
            checks_only::in_conversation(self, sleep_and_wake)
        } else {
            Ok(HookReply::Nothing)
        }
    }
}

fn sleep_and_wake(call: &HookCall<'_>) -> Result<HookReply> {
    let started = Instant::now();
    let mut has_waited = false;
    while !call.deadline.left().is_zero() {
        match call.goal()?.map_or(Wait::None, |(_, goal)| Wait::of(&goal)) {
            Wait::Over => break,
            Wait::Running { agent_process } if agent_process.is_none_or(is_alive) => {
                has_waited = true;
            }
            Wait::None if !has_waited && started.elapsed() < START_TIMEOUT => {}
            Wait::None | Wait::Running { .. } => return Ok(HookReply::Nothing),
        }
        std::thread::sleep(POLL_INTERVAL);
    }

    // Each postponed stop has left one of these hooks asleep, and only the first may wake the
    // agent.
    match call.take_goal()? {
        Some(goal) if matches!(Wait::of(&goal.state), Wait::Over) => {
            record_awake(goal)?;
            Ok(HookReply::Wake(WAKE_PROMPT.to_owned()))
        }
        _ => Ok(HookReply::Nothing),
    }
}

/// A finished task or the user has woken the agent, so no sleeping hook should interrupt its work.
pub(super) fn note_awake(call: &HookCall<'_>) -> Result<()> {
    call.take_goal()?.map_or(Ok(()), record_awake)
}

fn record_awake(OwnedGoal { owner, state, .. }: OwnedGoal) -> Result<()> {
    let Some(binding) = state
        .binding
        .filter(|binding| binding.waiting_since.is_some())
    else {
        return Ok(());
    };
    owner.record(Event::Bound {
        binding: Some(Binding {
            woken: true,
            ..binding
        }),
    })
}

fn is_alive(process: i32) -> bool {
    Pid::from_raw(process).is_some_and(|id| test_kill_process(id).is_ok())
}
