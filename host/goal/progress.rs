//! A goal's state: its events, folded.

use std::collections::{HashSet, VecDeque};
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Activity, Binding, Changed, CheckResult, Condition, Conversation, Denial, Ending, Event,
    Fingerprint, HOOK_WORKER, HostVerdict, Outcome, PermissionRequest, Record, RunSettings, Status,
    TurnEnd, Usage,
};

/// More than fits in any evaluator request.
const RECENT_ACTIVITY: usize = 60;
const EARLIER_MESSAGES: usize = 10;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Progress {
    pub id: String,
    pub condition: Condition,
    /// The unfinished goal whose baseline this one goes on from.
    pub continues: Option<String>,
    pub settings: RunSettings,
    pub started: Timestamp,
    pub reloads: u32,
    /// Since the goal was set or last resumed.
    pub run: Run,
    /// What the runs before this one used.
    earlier: Totals,
    pub checks: Vec<CheckResult>,
    pub last_verdict: Option<HostVerdict>,
    /// The number of the newest turn.
    pub turn: u32,
    /// How the newest turn ended, once it has.
    pub turn_end: Option<TurnEnd>,
    unjudged: bool,
    pub last_message: String,
    pub conversation: Option<Conversation>,
    pub binding: Option<Binding>,
    /// What the user has said since the newest turn started, and the latest of what came before.
    pub new_messages: Vec<String>,
    pub earlier_messages: Vec<String>,
    pub recent: VecDeque<(u32, Activity)>,
    /// The request that the worker is waiting on.
    pub asking: Option<PermissionRequest>,
    pub changed: Changed,
    /// Whether the checks have reported on the newest turn.
    pub is_measured: bool,
    /// The last event, if it was a notice.
    pub notice: Option<String>,
    pub ending: Option<Ending>,
    last_event: Timestamp,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Totals {
    pub turns: u32,
    pub usage: Usage,
    pub elapsed: Duration,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Run {
    pub turns: u32,
    pub usage: Usage,
    pub resumed: bool,
    started: Timestamp,
    stopped: Option<Timestamp>,
    seen: HashSet<Fingerprint>,
    turn_brought_news: bool,
    tool_calls_in_turn: u32,
    judged: bool,
    /// The newest turn's last denial, unless that turn got work done all the same.
    pub(super) denial: Option<Denial>,
    pub(super) idle_turns: u32,
    pub(super) timed_out_turns: u32,
    pub(super) same_error: Streak,
    pub(super) same_overruling: Streak,
}

/// How many turns in a row had the same mark.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Streak {
    mark: Option<Fingerprint>,
    pub turns: u32,
}

impl Streak {
    fn extend(&mut self, mark: Option<Fingerprint>) {
        self.turns = match mark {
            None => 0,
            Some(_) if mark == self.mark => self.turns + 1,
            Some(_) => 1,
        };
        self.mark = mark;
    }
}

impl Progress {
    pub fn apply(&mut self, Record { event, time }: Record) {
        self.last_event = time;
        self.notice = None;
        if matches!(
            event,
            Event::PermissionAnswered { .. } | Event::TurnEnded { .. } | Event::GoalEnded { .. }
        ) {
            (self.asking, self.is_measured) = (None, false);
        }
        self.is_measured |= matches!(event, Event::CheckResult { .. });
        match event {
            Event::PermissionAsked(asking) => self.asking = Some(asking),
            Event::FilesChanged(changed) => self.changed = changed,
            Event::Notice { text } => self.notice = Some(text),
            Event::GoalStarted {
                id,
                condition,
                continues,
                settings,
                ..
            } => {
                *self = Self {
                    id,
                    condition,
                    continues,
                    settings,
                    started: time,
                    last_event: time,
                    ..Self::default()
                };
                self.run.started = time;
                self.run.seen.insert(Fingerprint::default());
            }
            Event::GoalResumed {
                settings, reloaded, ..
            } => {
                self.earlier = self.lifetime(time);
                let seen = std::mem::take(&mut self.run.seen);
                self.run = Run {
                    started: time,
                    resumed: true,
                    seen,
                    ..Run::default()
                };
                self.reloads += u32::from(reloaded);
                self.checks
                    .retain(|check| !reloaded && !settings.waived.contains(&check.name));
                self.conversation
                    .take_if(|_| settings.worker != self.settings.worker);
                let cleared = self
                    .ending
                    .as_ref()
                    .is_some_and(|ending| ending.outcome == Outcome::Cleared);
                let kept = self
                    .binding
                    .take()
                    .filter(|_| !cleared && settings.worker == HOOK_WORKER);
                self.binding = kept.map(Binding::restarted);
                self.settings = settings;
                self.ending = None;
            }
            Event::TurnStarted { turn, .. } => {
                self.run.turns += 1;
                self.run.turn_brought_news = !self.new_messages.is_empty();
                self.run.tool_calls_in_turn = 0;
                self.run.denial = None;
                self.earlier_messages.append(&mut self.new_messages);
                self.earlier_messages
                    .drain(..self.earlier_messages.len().saturating_sub(EARLIER_MESSAGES));
                self.run.judged = false;
                self.turn = turn;
                self.turn_end = None;
                self.last_message.clear();
            }
            Event::WorkerMessage { turn, text } => {
                self.last_message.clone_from(&text);
                self.remember(turn, Activity::Message(text));
            }
            Event::ToolCall { turn, name, input } => {
                self.run.turn_brought_news |=
                    self.run.seen.insert(Fingerprint::of([&name, &input]));
                self.run.tool_calls_in_turn += 1;
                self.remember(turn, Activity::ToolCall { name, input });
            }
            Event::ToolResult {
                turn,
                output,
                failed,
            } => self.remember(turn, Activity::ToolResult { output, failed }),
            Event::UserMessage { text } => self.new_messages.push(text),
            Event::PermissionDenied { denial, .. } => self.run.denial = Some(denial),
            Event::Conversation(conversation) => self.conversation = Some(conversation),
            Event::Bound { binding } => {
                // A goal that is armed in the evening has used no time by the morning.
                if self.binding.is_none() && self.run.turns <= 1 {
                    self.run.started = time;
                }
                self.binding = binding;
            }
            Event::Usage(usage) => self.run.usage += usage,
            Event::TurnEnded { end, .. } => {
                self.run.timed_out_turns = if end.timed_out {
                    self.run.timed_out_turns + 1
                } else {
                    0
                };
                self.run.turn_brought_news |= end.from_user;
                self.turn_end = Some(end);
                self.unjudged = true;
            }
            Event::CheckResult { result, .. } => match self
                .checks
                .iter_mut()
                .find(|check| check.name == result.name)
            {
                Some(check) => *check = result,
                None => self.checks.push(result),
            },
            Event::Verdict { ruled, .. } => {
                self.count_streaks(&ruled);
                self.last_verdict = Some(ruled);
                self.run.judged = true;
                self.unjudged = false;
            }
            Event::GoalEnded { ending, .. } => {
                self.run.stopped.get_or_insert(time);
                self.ending = Some(ending);
            }
            Event::PermissionAnswered { .. } | Event::Unknown => {}
        }
    }

    fn remember(&mut self, turn: u32, activity: Activity) {
        if self.recent.len() == RECENT_ACTIVITY {
            self.recent.pop_front();
        }
        self.recent.push_back((turn, activity));
    }

    fn count_streaks(&mut self, ruled: &HostVerdict) {
        let run = &mut self.run;
        let results = Fingerprint::of_checks(&self.checks);
        let new_files = run.seen.insert(ruled.files);
        let new_results = ruled.results.is_some_and(|mark| run.seen.insert(mark));
        let news = new_files || new_results || run.turn_brought_news || self.settings.repeats;
        run.denial
            .take_if(|_| new_files && ruled.verdict != super::Verdict::Blocked);
        // The baseline, and a turn left over from before a resume, are not this run's turns.
        if run.turns == 0 {
            return;
        }
        run.idle_turns = if news { 0 } else { run.idle_turns + 1 };
        let errors: Vec<_> = self
            .checks
            .iter()
            .filter(|check| check.required && check.status == Status::Error)
            .collect();
        run.same_error
            .extend((!errors.is_empty()).then(|| Fingerprint::of_checks(errors)));
        run.same_overruling
            .extend(ruled.overruled.then_some(results));
    }

    /// The length of this run, which stands still once it has ended.
    pub fn elapsed(&self, now: Timestamp) -> Duration {
        self.run
            .stopped
            .unwrap_or(now)
            .duration_since(self.run.started)
            .try_into()
            .unwrap_or_default()
    }

    pub fn lifetime(&self, now: Timestamp) -> Totals {
        let mut totals = self.earlier;
        totals.turns += self.run.turns;
        totals.usage += self.run.usage;
        totals.elapsed += self.elapsed(now);
        totals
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

    /// The event that starts the counts again, on the same terms.
    pub fn resumed(&self) -> Event {
        Event::GoalResumed {
            id: self.id.clone(),
            condition: self.condition.clone(),
            reloaded: false,
            redefined: Vec::new(),
            settings: self.settings.clone(),
        }
    }

    /// Whether it is active with no process to run it, because an agent's hook judges it.
    pub fn awaits_hook(&self) -> bool {
        self.settings.worker == HOOK_WORKER
            && self.ending.is_none()
            && super::decide::final_verdict(self).is_none()
    }

    /// Whether the agent was let stop after a turn that left the goal unmet.
    pub fn owes_a_prompt(&self) -> bool {
        self.standing_verdict().is_some()
            && self
                .binding
                .as_ref()
                .is_some_and(|bound| !bound.prompted && bound.waiting_since.is_none())
    }

    /// The record that a run which died never got to write. `None` if the goal has ended, or needs no run.
    pub fn abandoned(&self) -> Option<Record> {
        if self.ending.is_some() || self.awaits_hook() {
            return None;
        }
        let ending = super::decide::final_verdict(self).unwrap_or_else(|| {
            Ending::new(Outcome::Paused, "The process that ran this goal died.")
        });
        Some(Record {
            event: self.ended(ending),
            time: self.last_event,
        })
    }

    /// Whether a `resume` should judge the workspace before it pays for another turn.
    pub fn awaits_verdict(&self, skip_if_met: bool) -> bool {
        let Some(ruled) = &self.last_verdict else {
            return self.unjudged || (skip_if_met && self.turn == 0);
        };
        let pending = self
            .checks
            .iter()
            .any(|check| check.required && check.status == Status::Pending);
        self.unjudged || (pending && ruled.verdict == super::Verdict::Blocked)
    }

    /// Whether it has been neither met nor cleared, so that its baseline still counts.
    pub fn is_unmet(&self) -> bool {
        self.ending
            .as_ref()
            .is_none_or(|ending| !matches!(ending.outcome, Outcome::Met | Outcome::Cleared))
    }

    /// Whether a turn has begun that has no verdict.
    pub fn has_unjudged_turn(&self) -> bool {
        self.unjudged || (self.turn > 0 && self.turn_end.is_none())
    }

    /// The states that the goal has been through, if only the checks can now speak for the newest turn.
    /// A worker that `reports_tools` and called none has done nothing, whatever they say.
    pub fn seen_if_in_doubt(&self, reports_tools: bool) -> Option<HashSet<Fingerprint>> {
        let has_news = self.run.turns == 0 || self.run.turn_brought_news || self.settings.repeats;
        let was_idle = reports_tools && self.run.tool_calls_in_turn == 0;
        (!has_news && !was_idle).then(|| self.run.seen.clone())
    }

    pub fn is_between_turns(&self) -> bool {
        self.run.judged || (self.run.turns == 0 && self.awaits_hook())
    }

    pub fn last_reason(&self) -> Option<&str> {
        let ended = self.ending.as_ref().map(|ending| ending.reason.as_str());
        ended.or(self
            .last_verdict
            .as_ref()
            .map(|ruled| ruled.reason.as_str()))
    }

    /// The verdict that this run gave on its newest turn, or on the baseline.
    pub(super) fn standing_verdict(&self) -> Option<&HostVerdict> {
        self.last_verdict.as_ref().filter(|_| self.run.judged)
    }
}
