//! The loop of `run`: a turn, its judgement, and again.

use std::time::Duration;

use anyhow::Result;

use super::{Goal, Stops, prompt};
use crate::config::WorkerSpec;
use crate::goal::{Decision, Ending, Event, Outcome, TurnEnd, decide, format_duration};
use crate::hint::explain;
use crate::process::within;
use crate::worker::{Failure, Turn, Worker};

/// The waits before a failing worker's second and third try.
const RETRY_DELAYS: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(2)];

impl Goal<'_> {
    /// Runs until the goal ends, and leaves nothing running.
    pub async fn drive(mut self, stops: &mut Stops) -> Result<Ending> {
        let spec = self.plan.worker().to_owned();
        let mut worker = WorkerSpec::parse(&spec)?.hire(self.host.launcher(Some(&self.folder)));
        let limits = self.plan.limits();
        let ending = tokio::select! {
            biased;
            ending = stops.next() => ending,
            ended = within(limits.max_time, self.take_turns(&mut *worker)) => match ended {
                Some(Ok(ending)) => ending,
                Some(Err(error)) => Ending::new(Outcome::Error, explain(&error)),
                None => limits.out_of_time(Duration::MAX).expect("only a limit runs out"),
            },
        };
        worker.stop().await;
        self.host.reap();
        let ended = self.recorder.progress().ended(ending.clone());
        // A journal that cannot take this shows the goal by its last verdict, or as paused.
        self.recorder.report(ended);
        Ok(ending)
    }

    async fn take_turns(&mut self, worker: &mut dyn Worker) -> Result<Ending> {
        if self.judge_first
            && let Decision::End(ending) = self.judge().await?
        {
            return Ok(ending);
        }
        loop {
            self.take_turn(worker).await?;
            if let Decision::End(ending) = self.judge().await? {
                return Ok(ending);
            }
        }
    }

    async fn take_turn(&self, worker: &mut dyn Worker) -> Result<()> {
        let number = self.recorder.progress().run.turns + 1;
        let prompt = prompt::for_turn(&self.recorder.progress(), &self.checks.abouts());
        self.recorder.record(Event::TurnStarted { turn: number, prompt: prompt.clone() })?;
        let turn = Turn { number, prompt: &prompt, report: &|event| self.recorder.report(event) };
        let timeout = self.plan.limits().turn_timeout;
        let finished = tokio::select! {
            finished = within(timeout, self.try_turn(worker, &turn)) => finished.transpose()?,
            error = self.recorder.failure() => return Err(error),
        };
        if finished.is_none() {
            worker.stop().await;
            let text = format!(
                "The turn was stopped after {} (--turn-timeout).",
                format_duration(timeout.unwrap_or_default())
            );
            self.recorder.record(Event::Notice { text })?;
        }
        self.recorder.record(Event::TurnEnded { turn: number, end: TurnEnd { timed_out: finished.is_none() } })
    }

    async fn try_turn(&self, worker: &mut dyn Worker, turn: &Turn<'_>) -> Result<()> {
        let mut delays = RETRY_DELAYS.into_iter();
        loop {
            let (error, delay) = match (worker.take_turn(turn).await, delays.next()) {
                (Ok(()), _) => return Ok(()),
                (Err(Failure::Fatal(error)), _) => return Err(error.context("the worker failed")),
                (Err(Failure::Passing(error)), None) => {
                    return Err(error.context(format!("the worker failed {} times", RETRY_DELAYS.len() + 1)));
                }
                (Err(Failure::Passing(error)), Some(delay)) => (error, delay),
            };
            worker.stop().await;
            self.recorder.record(Event::Notice { text: format!("worker: {error:#}; trying again") })?;
            tokio::time::sleep(delay).await;
        }
    }

    pub(super) fn decision(&self) -> Decision {
        decide(&self.recorder.progress(), self.recorder.elapsed())
    }
}
