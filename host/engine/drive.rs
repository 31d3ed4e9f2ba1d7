//! The loop of `run`: a turn, its judgement, and again.

use std::time::{Duration, Instant};

use anyhow::Result;
use tokio::sync::Notify;

use super::asking::{Approvers, Terminal};
use super::leftovers::Leftovers;
use super::{Goal, Stops, prompt};
use crate::agents::WorkerSpec;
use crate::agents::{Approver, Failure, Turn, Worker};
use crate::goal::{
    Decision, Ending, Event, Outcome, Progress, TurnEnd, counted, decide, format_duration,
};
use crate::hint::explain;
use crate::process::within;

/// The waits before a failing worker's second and third try. The third is in a new conversation.
const RETRY_DELAYS: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(2)];

impl Goal<'_> {
    /// Runs until the goal ends, and leaves nothing running.
    pub async fn drive(mut self, stops: &mut Stops, terminal: Terminal<'_>) -> Result<Ending> {
        let launcher = self.host.launcher(Some(&self.folder));
        let mut worker = WorkerSpec::parse(self.plan.worker())?.start(
            launcher,
            &self.folder,
            &self.plan.limits(),
            &self.plan.choices,
            &self.host.providers(),
        )?;
        let limits = self.plan.limits();
        let people = Approvers::new(
            terminal,
            &self.host.location.state,
            &self.folder,
            limits.max_wait,
        );
        let approver = |asking| people.ask(asking);
        let ending = tokio::select! {
            biased;
            ending = stops.next() => ending,
            ended = within(limits.max_time, self.take_turns(&mut *worker, &approver)) => match ended {
                Some(Ok(ending)) => ending,
                Some(Err(error)) => Ending::new(Outcome::Error, explain(&error)),
                None => limits.out_of_time(Duration::MAX).expect("only a limit runs out"),
            },
        };
        if ending.outcome == Outcome::Met {
            // Killed while suspended, so that nothing can write on its way out.
            self.host.reap();
        }
        self.host.release_children();
        worker.stop().await;
        Ok(self.end(&ending))
    }

    /// Gives the ending as it may be shown.
    pub(super) fn end(&self, ending: &Ending) -> Ending {
        self.host.reap();
        if ending.outcome != Outcome::Met && !self.plan.checks_only {
            // Without this record every later change counts as the worker's, which is the safe side.
            let _ = Leftovers::record(
                self.host,
                &self.folder,
                &self.baseline.files,
                &self.byproducts,
            );
        }
        if let unread @ 1.. = self.folder.messages().len() {
            let text = format!(
                "{} from `goalpost say` came too late for a turn.",
                counted(unread, "message")
            );
            self.recorder.report(Event::Notice { text });
        }
        let ended = self.recorder.progress().ended(ending.clone());
        // A journal that cannot take this shows the goal by its last verdict, or as paused.
        self.recorder.report(ended);
        Ending::new(ending.outcome, self.host.location.masked(&ending.reason))
    }

    async fn take_turns(
        &mut self,
        worker: &mut dyn Worker,
        approver: Approver<'_>,
    ) -> Result<Ending> {
        if self.last_seen.is_none() {
            self.last_seen = Some(self.checks.snapshot(&self.baseline).await?);
        }
        if self.judge_first
            && let Decision::End(ending) = self.judge().await?
        {
            return Ok(ending);
        }
        loop {
            let started = Instant::now();
            self.take_turn(worker, approver).await?;
            if let Decision::End(ending) = self.judge().await?
                && !self.owes_a_turn(&ending)
            {
                return Ok(ending);
            }
            if let Some(every) = self.plan.repeat.as_ref().and_then(|repeat| repeat.every) {
                tokio::time::sleep(every.saturating_sub(started.elapsed())).await;
            }
        }
    }

    pub(super) fn take_messages(&self) -> Result<()> {
        for message in self.folder.messages() {
            self.recorder.record(Event::UserMessage {
                text: message.text.clone(),
            })?;
            message.mark_delivered()?;
        }
        Ok(())
    }

    /// What the user said during a turn may add to the work or unblock it, so it earns one more.
    fn owes_a_turn(&self, ending: &Ending) -> bool {
        let run = &self.recorder.progress().run;
        let affordable = self
            .plan
            .limits()
            .reached(run.turns, run.usage, self.recorder.elapsed())
            .is_none();
        affordable && ending.outcome != Outcome::Limit && !self.folder.messages().is_empty()
    }

    /// Takes in what the user has said, and records the next turn's start. Gives its prompt.
    fn start_turn(&self) -> Result<String> {
        self.host.release_children();
        self.take_messages()?;
        let recap = if self.plan.choices.fresh {
            self.recap()
        } else {
            String::new()
        };
        let prompt = recap
            + &prompt::for_turn(
                &self.progress_as_typed(),
                &self.checks.descriptions(),
                self.plan.repeat.as_ref(),
            );
        let turn = self.recorder.progress().run.turns + 1;
        self.recorder.record(Event::TurnStarted {
            turn,
            prompt: prompt.clone(),
        })?;
        Ok(prompt)
    }

    /// With the user's own words as they were typed, which is how the worker gets them.
    pub(super) fn progress_as_typed(&self) -> Progress {
        let mut progress = self.recorder.masked_progress();
        progress.condition.clone_from(&self.plan.condition);
        let mut messages = progress
            .earlier_messages
            .iter_mut()
            .chain(&mut progress.new_messages)
            .rev()
            .peekable();
        if messages.peek().is_some() {
            for (message, typed) in messages.zip(self.folder.delivered_messages().into_iter().rev())
            {
                *message = typed.text;
            }
        }
        progress
    }

    fn recap(&self) -> String {
        let changed = self
            .last_seen
            .as_ref()
            .map(|files| files.changes_since(self.baseline.files.files()))
            .unwrap_or_default();
        prompt::recap(
            &self.progress_as_typed(),
            changed.iter().map(|change| &*change.entry.path),
        )
    }

    async fn take_turn(&self, worker: &mut dyn Worker, approver: Approver<'_>) -> Result<()> {
        // Worked out before the turn starts, which sets the last one's messages aside.
        let recap = self.recap();
        let prompt = self.start_turn()?;
        let (limits, number, overspent) = (
            self.plan.limits(),
            self.recorder.progress().turn,
            Notify::new(),
        );
        let report = |event: Event| {
            // A turn that is about to end is let finish, and one that goes on working is not.
            if matches!(event, Event::ToolCall { .. })
                && limits.spent(self.recorder.progress().run.usage).is_some()
            {
                overspent.notify_one();
            }
            self.recorder.report(event);
        };
        let (timed_out, cut_short) = tokio::select! {
            biased;
            error = self.recorder.failure() => return Err(error),
            () = overspent.notified() => (false, Some("at the limit on tokens or cost".to_owned())),
            finished = within(limits.turn_timeout, self.try_turn(worker, prompt, &recap, &report, approver)) => match finished.transpose()? {
                Some(()) => (false, None),
                None => (true, Some(format!("after {} (--turn-timeout)", format_duration(limits.turn_timeout.unwrap_or_default())))),
            },
        };
        if let Some(when) = cut_short {
            let stderr = worker.stop().await;
            let stderr = if stderr.is_empty() {
                stderr
            } else {
                format!(" Its stderr ended with: {stderr}")
            };
            self.recorder.record(Event::Notice {
                text: format!("The turn was stopped {when}.{stderr}"),
            })?;
        }
        self.recorder.record(Event::TurnEnded {
            turn: number,
            end: TurnEnd {
                timed_out,
                from_user: false,
            },
        })
    }

    async fn try_turn(
        &self,
        worker: &mut dyn Worker,
        mut prompt: String,
        recap: &str,
        report: &dyn Fn(Event),
        approver: Approver<'_>,
    ) -> Result<()> {
        let mut delays = RETRY_DELAYS.into_iter();
        let mut afresh = self.plan.choices.fresh;
        loop {
            if afresh {
                worker.stop().await;
            }
            let (number, conversation) = {
                let progress = self.recorder.progress();
                (
                    progress.turn,
                    progress.conversation.clone().filter(|_| !afresh),
                )
            };
            let failure = match worker
                .take_turn(&Turn {
                    number,
                    prompt: &prompt,
                    conversation,
                    report,
                    approver,
                })
                .await
            {
                Ok(()) => return Ok(()),
                Err(failure) => failure,
            };
            let was_afresh = afresh;
            afresh |= matches!(failure, Failure::ContextFull(_)) || delays.len() == 1;
            let (error, delay) = match (failure, delays.next()) {
                (Failure::Fatal(error), _) => return Err(error.context("the worker failed")),
                (Failure::Transient(error) | Failure::ContextFull(error), None) => {
                    return Err(error.context(format!(
                        "the worker failed {} times",
                        RETRY_DELAYS.len() + 1
                    )));
                }
                (Failure::Transient(error) | Failure::ContextFull(error), Some(delay)) => {
                    (error, delay)
                }
            };
            worker.stop().await;
            if afresh && !was_afresh {
                prompt.insert_str(0, recap);
            }
            let how = if afresh { " in a new conversation" } else { "" };
            self.recorder.record(Event::Notice {
                text: format!("worker: {error:#}; trying again{how}"),
            })?;
            tokio::time::sleep(delay).await;
        }
    }

    pub(super) fn decision(&self) -> Decision {
        decide(&self.recorder.progress(), self.recorder.elapsed())
    }
}
