//! The part of a goal's state that the rules read.

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Attempts;
use super::decide::ending_by_verdict;
use super::stall::StallDetector;
use super::{
    CheckResult, Condition, Driver, Ending, Event, Fingerprint, HostVerdict, Outcome, Record,
    Requirement, RunSettings, Status, Usage, Verdict,
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Progress {
    pub id: String,
    pub condition: Condition,
    /// It is empty if the goal has no draft.
    pub requirements: Vec<Requirement>,
    pub settings: RunSettings,
    pub run: Run,
    earlier_runs: Totals,
    pub turn: NewestTurn,
    /// The newest result of each check.
    pub checks: Vec<CheckResult>,
    pub last_verdict: Option<HostVerdict>,
    pub attempts: Attempts,
    pub(super) stall: StallDetector,
    /// The fingerprints of the approvable failures in the worker's latest prompt.
    #[serde(default)]
    pub(super) told_offers: Vec<String>,
    pub ending: Option<Ending>,
    last_event: Timestamp,
}

/// What has been used since the goal was set or last resumed. The limits apply to this.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Run {
    pub turns: u32,
    pub usage: Usage,
    pub resumed: bool,
    /// The user has changed what judges the last turn, so it may be enough after all.
    has_new_terms: bool,
    started: Timestamp,
    stopped: Option<Timestamp>,
    /// This is present during a wait for a usage limit to reset.
    pub waiting: Option<Wait>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Wait {
    since: Timestamp,
    pub until: Timestamp,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Totals {
    pub turns: u32,
    pub usage: Usage,
    pub elapsed: Duration,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct NewestTurn {
    /// Each run counts from 1. It is 0 until the goal's first turn.
    pub number: u32,
    pub phase: Phase,
    pub timed_out: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Phase {
    #[default]
    BeforeFirstTurn,
    Working,
    AwaitingVerdict,
    /// The last verdict decides whether the goal goes on.
    Judged,
    /// The verdict would have ended the goal, but a message from the user earned another turn.
    Reopened,
    /// The verdict is from before a `resume`, so it no longer ends the goal.
    JudgedInEarlierRun,
}

impl Progress {
    pub fn apply(&mut self, Record { event, time }: &Record) {
        self.last_event = *time;
        self.run.waiting = None;
        match event {
            Event::GoalStarted {
                id,
                condition,
                settings,
                ..
            } => {
                self.id.clone_from(id);
                self.condition.clone_from(condition);
                self.settings.clone_from(settings);
                self.run.started = *time;
            }
            Event::GoalResumed {
                settings,
                reloaded,
                added,
                ..
            } => self.resume(settings, *reloaded, !added.is_empty(), *time),
            Event::Drafted { requirements, .. } => self.requirements.clone_from(requirements),
            Event::TurnStarted { turn, prompt } => {
                // A hook's turn has no prompt if the user started it.
                if !prompt.is_empty() {
                    self.told_offers = self.offers_to_worker();
                }
                self.run.turns += 1;
                self.turn = NewestTurn {
                    number: *turn,
                    phase: Phase::Working,
                    timed_out: false,
                };
            }
            Event::UsageLimit { until, .. } => {
                self.run.waiting = Some(Wait {
                    since: *time,
                    until: *until,
                });
            }
            Event::TimeSkipped { seconds } => {
                let skipped = Duration::try_from_secs_f64(*seconds).unwrap_or_default();
                let shifted = self.run.started.checked_add(skipped).unwrap_or(*time);
                self.run.started = shifted.min(*time);
            }
            Event::Usage(usage) => self.run.usage += *usage,
            Event::TurnEnded { end, .. } => {
                self.turn.phase = Phase::AwaitingVerdict;
                self.turn.timed_out = end.timed_out;
            }
            Event::CheckResult { result, .. } => self.set_result(result),
            Event::Verdict { verdict, .. } => self.set_verdict(verdict),
            Event::UserMessage { .. } if ending_by_verdict(self).is_some() => {
                self.turn.phase = Phase::Reopened;
            }
            Event::GoalEnded { ending, .. } => {
                self.run.stopped.get_or_insert(*time);
                self.ending = Some(ending.clone());
            }
            _ => {}
        }
        self.stall.apply(event);
        self.attempts.apply(event);
    }

    fn resume(
        &mut self,
        settings: &RunSettings,
        reloaded: bool,
        has_new_checks: bool,
        time: Timestamp,
    ) {
        let was_reviewed = self.last_verdict.as_ref().is_some_and(|last| last.reviewed);
        let has_finished_turn = self.turn.phase != Phase::Working;
        self.earlier_runs = self.lifetime(time);
        self.run = Run {
            started: time,
            resumed: true,
            has_new_terms: settings.approvals != self.settings.approvals
                || (has_finished_turn && has_new_checks)
                || (was_reviewed && settings.reviewer != self.settings.reviewer),
            ..Run::default()
        };
        if matches!(self.turn.phase, Phase::Judged | Phase::Reopened) {
            self.turn.phase = Phase::JudgedInEarlierRun;
        }
        self.checks
            .retain(|check| !reloaded && !settings.waived.contains(&check.name));
        if settings.objective != self.settings.objective {
            self.attempts = Attempts::default();
        }
        self.settings.clone_from(settings);
        self.ending = None;
    }

    fn set_result(&mut self, result: &CheckResult) {
        match self
            .checks
            .iter_mut()
            .find(|check| check.name == result.name)
        {
            Some(check) => check.clone_from(result),
            None => self.checks.push(result.clone()),
        }
    }

    fn set_verdict(&mut self, verdict: &HostVerdict) {
        let is_new = self.stall.remember(verdict);
        // With no turn in this run, the verdict is on the baseline or on an earlier run's turn.
        if self.run.turns > 0 {
            let made_progress = is_new || self.settings.is_loop;
            self.stall.count_turn(made_progress, verdict, &self.checks);
        }
        self.last_verdict = Some(verdict.clone());
        self.turn.phase = Phase::Judged;
    }

    pub(super) fn restart_clock(&mut self, now: Timestamp) {
        self.run.started = now;
    }

    /// The length of this run. It stops growing once the goal has ended.
    pub fn elapsed(&self, now: Timestamp) -> Duration {
        let waiting_since = self.run.waiting.map(|wait| wait.since);
        let end = self.run.stopped.or(waiting_since).unwrap_or(now);
        end.duration_since(self.run.started)
            .try_into()
            .unwrap_or_default()
    }

    /// What all of the goal's runs have used together.
    pub fn lifetime(&self, now: Timestamp) -> Totals {
        let mut totals = self.earlier_runs;
        totals.turns += self.run.turns;
        totals.usage += self.run.usage;
        totals.elapsed += self.elapsed(now);
        totals
    }

    /// The turns of all runs together, which is also the newest turn's number among checkpoints.
    pub fn lifetime_turns(&self) -> u32 {
        self.earlier_runs.turns + self.run.turns
    }

    /// A sentence on the figure of the files that are kept, under an objective.
    pub fn best_so_far(&self) -> Option<String> {
        let objective = self.settings.objective.as_ref()?;
        let first = self.attempts.first.as_ref()?.value?;
        let best = self.attempts.best.as_ref()?;
        let value = best.value?;
        Some(match best.turn {
            0 => format!("No turn has beaten the baseline's {objective} of {first}."),
            turn => format!(
                "The files are the best so far, from turn {turn}: {objective} is {value}, and was {first}."
            ),
        })
    }

    /// Whether the newest turn has yet to be compared with the best so far.
    pub fn has_unweighed_turn(&self) -> bool {
        self.attempts.best.is_some() && self.attempts.awaits_weighing
    }

    pub fn ended_at(&self) -> Option<Timestamp> {
        self.run.stopped
    }

    /// `None` while the goal is active.
    pub fn outcome(&self) -> Option<Outcome> {
        self.ending.as_ref().map(|ending| ending.outcome)
    }

    /// The event that ends this goal.
    pub fn ended(&self, ending: Ending) -> Event {
        Event::GoalEnded {
            ending,
            turns: self.run.turns,
            tokens: self.run.usage.tokens,
            waived: self.settings.waived.clone(),
        }
    }

    /// The event that starts a new run with the same settings.
    pub fn resumed(&self) -> Event {
        Event::GoalResumed {
            id: self.id.clone(),
            condition: self.condition.clone(),
            reloaded: false,
            redefined: Vec::new(),
            added: Vec::new(),
            settings: self.settings.clone(),
        }
    }

    /// Whether it is active with no process to run it, because an agent's hook judges it.
    pub fn awaits_hook(&self) -> bool {
        self.settings.driver == Driver::Hook
            && self.ending.is_none()
            && ending_by_verdict(self).is_none()
    }

    /// The ending to record if the goal's process turns out to have died. It is `None` for a goal
    /// that has ended, and for one that needs no process.
    pub fn abandoned(&self) -> Option<Record> {
        if self.ending.is_some() || self.awaits_hook() {
            return None;
        }
        let died = || Ending::new(Outcome::Paused, "The process that ran this goal died.");
        let ending = ending_by_verdict(self).unwrap_or_else(died);
        Some(Record {
            event: self.ended(ending),
            time: self.last_event,
        })
    }

    /// Whether a run should judge the workspace before it pays for its first turn.
    pub fn needs_verdict_first(&self, skip_if_met: bool) -> bool {
        match self.turn.phase {
            Phase::BeforeFirstTurn => skip_if_met,
            Phase::AwaitingVerdict => true,
            _ => self.run.has_new_terms || self.is_blocked_on_pending_check(),
        }
    }

    fn is_blocked_on_pending_check(&self) -> bool {
        let is_pending = |check: &CheckResult| check.required && check.status == Status::Pending;
        let verdict = self.last_verdict.as_ref().map(|last| last.verdict);
        verdict == Some(Verdict::Blocked) && self.checks.iter().any(is_pending)
    }

    /// Whether it is active or paused.
    pub fn is_open(&self) -> bool {
        matches!(self.outcome(), None | Some(Outcome::Paused))
    }

    /// Whether it has been neither met nor cleared, so that its baseline still counts.
    pub fn is_unmet(&self) -> bool {
        !matches!(self.outcome(), Some(Outcome::Met | Outcome::Cleared))
    }

    pub fn has_unjudged_turn(&self) -> bool {
        matches!(self.turn.phase, Phase::Working | Phase::AwaitingVerdict)
    }

    pub fn is_between_turns(&self) -> bool {
        let is_armed = self.run.turns == 0 && self.awaits_hook();
        is_armed || matches!(self.turn.phase, Phase::Judged | Phase::Reopened)
    }

    /// The states that the goal has been through. It is `None` unless the newest turn would count
    /// as idle without a changed check result, which is when such a change is worth confirming.
    pub fn states_if_turn_seems_idle(&self, reports_tools: bool) -> Option<HashSet<Fingerprint>> {
        let can_stall = self.run.turns > 0 && !self.settings.is_loop;
        let seems_idle = can_stall && self.stall.depends_on_results(reports_tools);
        seems_idle.then(|| self.stall.seen().clone())
    }

    pub fn last_reason(&self) -> Option<&str> {
        match (&self.ending, &self.last_verdict) {
            (Some(ending), _) => Some(&ending.reason),
            (None, Some(verdict)) => Some(&verdict.reason),
            (None, None) => None,
        }
    }

    /// The verdict that decides whether the goal goes on, if there is one.
    pub(super) fn current_verdict(&self) -> Option<&HostVerdict> {
        self.last_verdict
            .as_ref()
            .filter(|_| self.turn.phase == Phase::Judged)
    }
}
