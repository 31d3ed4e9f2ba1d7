//! One turn of a worker that goalpost drives: its timeout, its budget, and its retries.

use std::cell::Cell;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::sync::Notify;

use super::Recorder;
use crate::agents::{Approver, Failure, Turn, Worker};
use crate::goal::{Event, Limits, TurnEnd, format_duration};
use crate::model::{ModelError, Retries, RetryPolicy};
use crate::process::within;

/// The waits before a failing worker's second and third try. The third is in a new conversation.
const RETRY_DELAYS: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(2)];

/// Claude Code refuses a budget of nothing.
const MIN_COST_LEFT: f64 = 0.0001;

pub(super) struct WorkerTurn<'a> {
    pub number: u32,
    pub prompt: String,
    /// This is put before the prompt if a retry has to start a new conversation.
    pub recap: String,
    /// The turn starts a new conversation anyway, and its prompt has the recap already.
    pub is_fresh: bool,
    pub limits: &'a Limits,
    pub retry_policy: RetryPolicy,
    pub recorder: &'a Recorder,
    pub approver: Approver<'a>,
}

enum Stopped {
    ByTimeout,
    ByBudget,
}

impl WorkerTurn<'_> {
    pub async fn run(self, worker: &mut dyn Worker) -> Result<TurnEnd> {
        let over_budget = Notify::new();
        let report = |event: Event| {
            // A worker that is writing its last message may finish. One that calls a tool may not.
            if matches!(event, Event::ToolCall { .. }) && self.is_over_budget() {
                over_budget.notify_one();
            }
            self.recorder.report(event);
        };
        let attempts = within(
            self.limits.turn_timeout,
            self.run_with_retries(worker, &report),
        );
        let stopped = tokio::select! {
            biased;
            error = self.recorder.failure() => return Err(error),
            () = over_budget.notified() => Some(Stopped::ByBudget),
            finished = attempts => match finished {
                Some(result) => result.map(|()| None)?,
                None => Some(Stopped::ByTimeout),
            },
        };
        if let Some(stopped) = &stopped {
            let stderr = worker.stop().await;
            self.recorder.notice(self.stop_notice(stopped, &stderr))?;
        }
        Ok(TurnEnd {
            timed_out: matches!(stopped, Some(Stopped::ByTimeout)),
            from_user: false,
        })
    }

    fn cost_left(&self) -> Option<f64> {
        let spent = self.recorder.state().progress.run.usage.cost;
        Some((self.limits.max_cost? - spent).max(MIN_COST_LEFT))
    }

    fn is_over_budget(&self) -> bool {
        self.limits
            .spent(self.recorder.state().progress.run.usage)
            .is_some()
    }

    fn stop_notice(&self, stopped: &Stopped, stderr: &str) -> String {
        let when = match stopped {
            Stopped::ByBudget => "at the limit on tokens or cost".to_owned(),
            Stopped::ByTimeout => {
                let timeout = format_duration(self.limits.turn_timeout.unwrap_or_default());
                format!("after {timeout} (--turn-timeout)")
            }
        };
        if stderr.is_empty() {
            format!("The turn was stopped {when}.")
        } else {
            format!("The turn was stopped {when}. Its stderr ended with: {stderr}")
        }
    }

    async fn run_with_retries(
        &self,
        worker: &mut dyn Worker,
        report: &dyn Fn(Event),
    ) -> Result<()> {
        let mut prompt = self.prompt.clone();
        let mut is_fresh = self.is_fresh;
        let mut delays = RETRY_DELAYS.into_iter();
        let has_worked = Cell::new(false);
        let report = &|event: Event| {
            has_worked.update(|so_far| so_far || matches!(event, Event::ToolCall { .. }));
            report(event);
        };
        let new_retries = || Retries::new(self.retry_policy, "worker", report);
        let mut retries = new_retries();
        loop {
            let known = self.recorder.state().conversation.clone();
            let conversation = if is_fresh {
                worker.stop().await;
                None
            } else {
                known.clone()
            };
            let turn = Turn {
                number: self.number,
                prompt: &prompt,
                conversation,
                cost_left: self.cost_left(),
                report,
                approver: self.approver,
            };
            let (error, is_context_full) = match worker.take_turn(&turn).await {
                Ok(()) => return Ok(()),
                Err(Failure::Fatal(error)) => return Err(error.context("the worker failed")),
                Err(Failure::Service(cause, error)) => {
                    worker.pause().await;
                    // A long turn may meet several outages, and each gets the whole allowance.
                    if has_worked.take() {
                        retries = new_retries();
                    }
                    // A conversation that this turn has begun is continued, and not begun again.
                    is_fresh &= self.recorder.state().conversation == known;
                    let error = ModelError::new(cause, format!("{error:#}"));
                    retries
                        .wait_after(error)
                        .await
                        .context("the worker cannot go on")?;
                    continue;
                }
                Err(Failure::Transient(error)) => (error, false),
                Err(Failure::ContextFull(error)) => (error, true),
            };
            let Some(delay) = delays.next() else {
                let tries = RETRY_DELAYS.len() + 1;
                return Err(error.context(format!("the worker failed {tries} times")));
            };

            worker.stop().await;
            let is_last_try = delays.len() == 0;
            if !is_fresh && (is_context_full || is_last_try) {
                is_fresh = true;
                prompt = self.prompt.clone();
                if !self.is_fresh {
                    prompt.insert_str(0, &self.recap);
                }
            }
            let how = if is_fresh {
                " in a new conversation"
            } else {
                ""
            };
            self.recorder
                .notice(format!("worker: {error:#}; trying again{how}"))?;
            tokio::time::sleep(delay).await;
        }
    }
}
