//! The turn protocol, which is the same whether goalpost prompts a worker or a hook calls it:
//!
//! ```text
//! deliver_messages -> start_turn -> (the worker's events) -> finish_turn -> ... -> end
//! ```

use std::sync::Arc;

use anyhow::Result;

use super::prompt::Prompts;
use super::{HookDeadline, Recorder, Stops, TurnJudge};
use crate::goal::{
    Approval, Decision, Ending, Event, Outcome, TurnEnd, counted, decide, ending_after_approval,
};
use crate::hint::explain;
use crate::plan::{Mode, Plan};
use crate::process::Reaper;
use crate::store::{GoalDir, Stop};

/// A goal that this process owns.
pub struct Goal {
    pub(super) plan: Plan,
    folder: GoalDir,
    pub(super) recorder: Recorder,
    pub(super) judge: TurnJudge,
    pub(super) reaper: Arc<Reaper>,
}

impl Goal {
    pub fn new(
        plan: Plan,
        folder: GoalDir,
        recorder: Recorder,
        judge: TurnJudge,
        reaper: Arc<Reaper>,
    ) -> Self {
        Self {
            plan,
            folder,
            recorder,
            judge,
            reaper,
        }
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    pub fn folder(&self) -> &GoalDir {
        &self.folder
    }

    pub fn record(&self, event: Event) -> Result<()> {
        self.recorder.record(event)
    }

    /// Judges the workspace before a run's first turn, if that is due: under `--skip-if-met`, and
    /// when an earlier run left a turn unjudged.
    pub(super) async fn judge_first_if_due(&mut self) -> Result<Decision> {
        let skip_if_met = self.plan.inputs().skip_if_met;
        if !self
            .recorder
            .state()
            .progress
            .needs_verdict_first(skip_if_met)
        {
            return Ok(Decision::Continue);
        }
        self.judge_and_decide().await
    }

    /// Moves what the user has said into the transcript, from which the next prompt is written.
    pub(super) fn deliver_messages(&self) -> Result<()> {
        for message in self.folder.waiting_messages() {
            self.recorder.record(Event::UserMessage {
                text: message.text.clone(),
            })?;
            message.mark_delivered()?;
        }
        Ok(())
    }

    /// The result borrows the goal's state, so drop it before recording an event.
    pub(super) fn prompts(&self) -> Prompts<'_> {
        let state = self.recorder.masked_state();
        Prompts::new(state, self.judge.check_descriptions())
            .with_typed_text(&self.plan.inputs().condition, &self.folder)
            .with_tool_reports(self.plan.worker_reports_tools())
    }

    /// Returns the new turn's number.
    pub(super) fn start_turn(&self, prompt: String) -> Result<u32> {
        let turn = self.recorder.state().progress.run.turns + 1;
        self.recorder.record(Event::TurnStarted { turn, prompt })?;
        Ok(turn)
    }

    /// Records that the turn has ended, judges it, and decides whether there is to be another.
    pub(super) async fn finish_turn(&mut self, end: TurnEnd) -> Result<Decision> {
        let turn = self.recorder.state().progress.turn.number;
        self.recorder.record(Event::TurnEnded { turn, end })?;
        match self.judge_and_decide().await? {
            Decision::End(ending) if self.message_earns_a_turn(&ending) => {
                self.reaper.resume();
                self.deliver_messages()?;
                Ok(Decision::Continue)
            }
            decision => Ok(decision),
        }
    }

    /// Judges the workspace with no turn, after the user has given `approvals`, and ends the goal.
    pub async fn judge_approved(
        mut self,
        approvals: &[Approval],
        deadline: Option<HookDeadline>,
        stops: &mut Stops,
    ) -> Ending {
        self.judge.deadline = deadline;
        let judging = async {
            let decision = self.judge_and_decide().await?;
            let progress = &self.recorder.state().progress;
            Ok(ending_after_approval(progress, decision, approvals))
        };
        let ending = tokio::select! {
            biased;
            ending = stops.next() => ending,
            judged = HookDeadline::enforce(deadline, Box::pin(judging)) => {
                judged.unwrap_or_else(|error| Ending::new(Outcome::Error, explain(&error)))
            }
        };
        self.end(&ending)
    }

    async fn judge_and_decide(&mut self) -> Result<Decision> {
        self.judge.judge(&self.plan, &self.recorder).await?;
        Ok(decide(
            &self.recorder.state().progress,
            self.recorder.elapsed(),
        ))
    }

    /// What the user said during a turn may add to the work or unblock it. So a waiting message
    /// earns one more turn, if the limits allow one.
    fn message_earns_a_turn(&self, ending: &Ending) -> bool {
        let run = &self.recorder.state().progress.run;
        let limit = self
            .plan
            .limits()
            .reached(run.turns, run.usage, self.recorder.elapsed());
        let can_afford_a_turn = limit.is_none() && ending.outcome != Outcome::Limit;
        can_afford_a_turn && !self.folder.waiting_messages().is_empty()
    }

    /// Adds to the reason what the user must know before they look at the files. A goal that makes
    /// way for another is recognised by its exact reason, so that stays as it is.
    fn with_last_words(&self, ending: &Ending) -> Ending {
        let state = self.recorder.state();
        let mut lines = vec![ending.reason.clone()];
        if *ending != Stop::Replace.ending() {
            lines.extend(state.progress.best_so_far());
            lines.extend(state.transcript.warnings(&state.progress.id));
        }
        Ending::new(ending.outcome, lines.join("\n"))
    }

    /// Kills whatever is still running, and records the ending. Returns it with secrets masked.
    pub(super) fn end(&mut self, ending: &Ending) -> Ending {
        self.reaper.reap();
        if let Some(keeper) = &mut self.judge.keeper
            && let Err(error) = keeper.end(&self.recorder)
        {
            let text = format!("The last turn has no checkpoint: {error:#}");
            self.recorder.report(Event::Notice { text });
        }
        let ending = &self.with_last_words(ending);
        if ending.outcome != Outcome::Met && !matches!(self.plan.mode(), Mode::ChecksOnly) {
            // If this fails, every later change counts as the worker's, which is the safe side.
            let _ = self.judge.save_unfinished_work();
        }
        let unread = self.folder.waiting_messages().len();
        if unread > 0 {
            let messages = counted(unread, "message");
            let text = format!("{messages} from `goalpost say` came too late for a turn.");
            self.recorder.report(Event::Notice { text });
        }
        let ended = self.recorder.state().progress.ended(ending.clone());
        // If the journal cannot take this, the goal is shown by its last verdict, or as paused.
        self.recorder.report(ended);
        Ending::new(ending.outcome, self.recorder.mask(&ending.reason))
    }
}
