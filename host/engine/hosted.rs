//! A goal whose turns are taken by an agent that the user runs. Each of that agent's stops is judged by
//! a process of its own, so all that lasts from one to the next is in the journal.

use std::time::Duration;

use anyhow::Result;

use super::{Goal, Stops, prompt};
use crate::goal::{
    Activity, Binding, Decision, Ending, Event, Outcome, TurnEnd, Usage, format_duration,
};
use crate::hint::{explain, hinted};
use crate::plan::Plan;
use crate::process::within;

/// A turn that has already happened.
pub struct PastTurn {
    pub activity: Vec<Activity>,
    pub tokens: u64,
    pub from_user: bool,
}

/// When the agent stops waiting for its hook.
#[derive(Clone, Copy)]
pub struct Deadline {
    timeout: Duration,
    started: std::time::Instant,
}

impl Deadline {
    pub fn after(timeout: Duration) -> Self {
        Self {
            timeout,
            started: std::time::Instant::now(),
        }
    }

    /// Keeps back enough to stop the checks and to answer.
    pub fn left(self) -> Duration {
        let margin = (self.timeout / 5).min(Duration::from_secs(10));
        self.timeout.saturating_sub(margin + self.started.elapsed())
    }

    /// Gives up on `work`, and says why, rather than be killed without a word.
    pub async fn keep<T>(
        deadline: Option<Self>,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        within(deadline.map(Self::left), work).await.unwrap_or_else(|| {
            let timeout = format_duration(deadline.map_or(Duration::ZERO, |deadline| deadline.timeout));
            Err(hinted(
                format!("the checks and the evaluator did not finish inside the hook's timeout of {timeout}"),
                "give them longer with `goalpost hook install AGENT --timeout TIME`",
            ))
        })
    }
}

/// The agent sits idle through a wait, and a server that it has started never ends.
const DEFAULT_WAIT: Duration = Duration::from_mins(10);

/// Refuses what a hook cannot do, and gives `plan` a hook's defaults.
pub(super) fn fit(plan: &mut Plan) -> Result<()> {
    if plan.repeat.is_some() {
        return Err(hinted(
            "a hook cannot run a loop",
            "choose a worker with --worker",
        ));
    } else if plan.limits().max_cost.is_some() {
        let hint = "use --max-tokens; `--max-cost 0` lifts a limit from a config";
        return Err(hinted(
            "--max-cost cannot hold, because an agent does not tell its hook the cost",
            hint,
        ));
    }
    plan.choices.auto = false;
    plan.configured_limits.max_wait.get_or_insert(DEFAULT_WAIT);
    Ok(())
}

impl Goal<'_> {
    pub fn bind(&self, binding: Option<Binding>) -> Result<()> {
        if self.recorder.progress().binding == binding {
            return Ok(());
        }
        self.recorder.record(Event::Bound { binding })
    }

    /// Records `turn` and judges it. `binding` is as it stands after that turn.
    pub async fn hear(
        &mut self,
        turn: PastTurn,
        binding: Binding,
        deadline: Deadline,
        stops: &mut Stops,
    ) -> Result<Option<Decision>> {
        let number = self.recorder.progress().run.turns + 1;
        let prompt = if binding.prompted {
            self.hook_prompt()
        } else {
            String::new()
        };
        self.recorder.record(Event::TurnStarted {
            turn: number,
            prompt,
        })?;
        turn.activity
            .into_iter()
            .try_for_each(|activity| self.recorder.record(activity.into_event(number)))?;
        self.recorder
            .record(Event::Usage(Usage::tokens(turn.tokens)))?;
        self.bind(Some(Binding {
            prompted: false,
            ..binding
        }))?;
        let end = TurnEnd {
            timed_out: false,
            from_user: turn.from_user,
        };
        self.recorder
            .record(Event::TurnEnded { turn: number, end })?;
        Ok(self.settle(Some(deadline), stops).await)
    }

    /// Judges the workspace if that is due before any turn.
    pub async fn arm(&mut self, deadline: Option<Deadline>, stops: &mut Stops) -> Option<Decision> {
        if self.judge_first {
            self.settle(deadline, stops).await
        } else {
            Some(Decision::Continue)
        }
    }

    /// Judges, and ends the goal if that is the decision. `None` after a signal, which leaves the goal
    /// active: it means that the agent is being interrupted or closed, and its conversation may go on.
    async fn settle(&mut self, deadline: Option<Deadline>, stops: &mut Stops) -> Option<Decision> {
        let state = &self.host.location.state;
        let decision = tokio::select! {
            biased;
            _ = stops.next() => Decision::End(state.requested_stop()?.ending()),
            judged = Deadline::keep(deadline, Box::pin(self.judge())) => {
                judged.unwrap_or_else(|error| Decision::End(Ending::new(Outcome::Error, explain(&error))))
            }
        };
        Some(match decision {
            Decision::End(ending) => Decision::End(self.end(&ending)),
            Decision::Continue => Decision::Continue,
        })
    }

    /// The prompt for the next turn, which the caller must hand to the agent.
    pub fn prompt_agent(&self) -> Result<String> {
        self.take_messages()?;
        let binding = self.recorder.progress().binding.clone();
        self.bind(binding.map(|binding| Binding {
            prompted: true,
            ..binding
        }))?;
        Ok(self.hook_prompt())
    }

    fn hook_prompt(&self) -> String {
        prompt::for_hook(&self.progress_as_typed(), &self.checks.descriptions())
    }
}
