//! A goal whose turns are taken by an agent that the user runs.
//!
//! Each of that agent's stops is judged by a new process, so whatever must last from one stop to
//! the next is in the journal.

use anyhow::Result;

use super::idle_time::slept_since_last_call;
use super::{Goal, HookDeadline, Stops};
use crate::goal::{Activity, Binding, Decision, Ending, Event, Outcome, TurnEnd, Usage};
use crate::hint::explain;

/// A turn that the agent has taken already, as its transcript has it.
pub struct PastTurn {
    pub activity: Vec<Activity>,
    pub tokens: u64,
    /// The user wrote to the agent during the turn.
    pub from_user: bool,
}

pub struct HookGoal {
    goal: Goal,
}

impl HookGoal {
    pub fn new(goal: Goal) -> Self {
        Self { goal }
    }

    pub fn bind(&self, binding: Option<Binding>) -> Result<()> {
        if self.goal.recorder.state().binding == binding {
            return Ok(());
        }
        self.goal.recorder.record(Event::Bound { binding })
    }

    /// Judges the workspace, if that is due before any turn. `None` means that a signal came.
    pub async fn arm(
        &mut self,
        deadline: Option<HookDeadline>,
        stops: &mut Stops,
    ) -> Option<Decision> {
        self.goal.judge.deadline = deadline;
        slept_since_last_call(self.goal.folder());
        let decision = decide_in_time(self.goal.judge_first_if_due(), deadline, stops).await?;
        Some(self.end_if_decided(decision))
    }

    /// Records `turn` and judges it. `binding` is as it stands after that turn. `None` means that a
    /// signal came.
    pub async fn judge_turn(
        &mut self,
        turn: PastTurn,
        binding: Binding,
        deadline: HookDeadline,
        stops: &mut Stops,
    ) -> Result<Option<Decision>> {
        if let Some(slept) = slept_since_last_call(self.goal.folder()) {
            let seconds = slept.as_secs_f64();
            self.goal.record(Event::TimeSkipped { seconds })?;
        }
        let prompt = if binding.prompted {
            self.prompt()
        } else {
            String::new()
        };
        let number = self.goal.start_turn(prompt)?;
        for activity in turn.activity {
            self.goal.recorder.record(activity.into_event(number))?;
        }
        self.goal
            .recorder
            .record(Event::Usage(Usage::tokens(turn.tokens)))?;
        self.bind(Some(Binding {
            prompted: false,
            ..binding
        }))?;

        let end = TurnEnd {
            timed_out: false,
            from_user: turn.from_user,
        };
        self.goal.judge.deadline = Some(deadline);
        let decision = decide_in_time(self.goal.finish_turn(end), Some(deadline), stops).await;
        Ok(decision.map(|decision| self.end_if_decided(decision)))
    }

    fn end_if_decided(&mut self, decision: Decision) -> Decision {
        match decision {
            Decision::End(ending) => Decision::End(self.goal.end(&ending)),
            Decision::Continue => Decision::Continue,
        }
    }

    /// Whether a message from `say` has left the inbox, and would be lost without a prompt.
    pub fn has_message_for_agent(&self) -> bool {
        !self
            .goal
            .recorder
            .state()
            .transcript
            .new_messages
            .is_empty()
    }

    /// The prompt for the next turn. The caller must hand it to the agent.
    pub fn take_prompt(&self) -> Result<String> {
        self.goal.deliver_messages()?;
        let binding = self.goal.recorder.state().binding.clone();
        self.bind(binding.map(|binding| Binding {
            prompted: true,
            ..binding
        }))?;
        Ok(self.prompt())
    }

    fn prompt(&self) -> String {
        self.goal.prompts().for_hook()
    }
}

/// Turns an error, a missed deadline or a request to stop into an ending. A signal gives `None`,
/// and leaves the goal active: the agent is being interrupted, and its conversation may go on.
async fn decide_in_time(
    judging: impl Future<Output = Result<Decision>>,
    deadline: Option<HookDeadline>,
    stops: &mut Stops,
) -> Option<Decision> {
    let judging = HookDeadline::enforce(deadline, Box::pin(judging));
    // The judging is polled first, so that it records the end of the turn before it can be stopped.
    tokio::select! {
        biased;
        judged = judging => Some(judged.unwrap_or_else(|error| {
            Decision::End(Ending::new(Outcome::Error, explain(&error)))
        })),
        _ = stops.next() => stops.requested().map(Decision::End),
    }
}
