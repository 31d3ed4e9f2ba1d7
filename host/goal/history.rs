//! How each check's status and metrics have changed over all of a goal's turns.

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};
use jiff::Timestamp;
use serde_json::Number;

use super::{CheckResult, Event, Record, Status, Verdict};

/// How many of a metric's latest values a trend shows, besides its first.
pub(super) const TREND_VALUES: usize = 3;

#[derive(Default)]
pub struct History {
    pub checks: IndexMap<String, CheckHistory>,
    /// The checks that were waived at any time.
    pub waived: IndexSet<String>,
    pub reloads: Vec<Timestamp>,
    /// The turns of all runs together, since each run numbers its own from 1.
    pub turns: Vec<TurnHistory>,
    is_resumed: bool,
}

#[derive(Default)]
pub struct TurnHistory {
    /// How many files it changed, of which `paths` are the first few.
    pub changed: usize,
    pub paths: Vec<String>,
    /// The latest verdict on it, and the reason.
    pub verdict: Option<(Verdict, String)>,
    /// Why it was undone, under an objective.
    pub undone: Option<String>,
}

impl TurnHistory {
    fn apply(&mut self, event: &Event) {
        match event {
            Event::TurnChanged { total, paths, .. } => {
                self.changed = *total;
                self.paths.clone_from(paths);
            }
            Event::Weighed(attempt) if !attempt.kept && !attempt.paths.is_empty() => {
                self.undone = Some(attempt.reason.clone());
            }
            Event::Verdict { verdict, .. } => {
                self.verdict = Some((verdict.verdict, verdict.reason.clone()));
            }
            _ => {}
        }
    }
}

pub struct CheckHistory {
    /// This is `None` for a check that was added or changed after the goal was set.
    pub at_start: Option<Status>,
    /// Each metric's value after each turn that gave one.
    pub metrics: BTreeMap<String, Vec<(u32, Number)>>,
}

impl History {
    pub fn apply(&mut self, Record { event, time }: &Record) {
        match event {
            Event::GoalStarted { settings, .. } => {
                self.waived.extend(settings.waived.iter().cloned());
            }
            Event::GoalResumed {
                settings,
                reloaded,
                redefined,
                ..
            } => {
                self.is_resumed = true;
                self.checks.retain(|name, _| !redefined.contains(name));
                self.waived.extend(settings.waived.iter().cloned());
                if *reloaded {
                    self.reloads.push(*time);
                }
            }
            Event::TurnStarted { .. } => self.turns.push(TurnHistory::default()),
            Event::CheckResult { result, .. } => self.add(result),
            _ => self
                .turns
                .last_mut()
                .into_iter()
                .for_each(|turn| turn.apply(event)),
        }
    }

    pub fn add(&mut self, result: &CheckResult) {
        let turns = u32::try_from(self.turns.len()).unwrap_or(u32::MAX);
        let at_start = (turns == 0 && !self.is_resumed).then_some(result.status);
        let start = || CheckHistory {
            at_start,
            metrics: BTreeMap::new(),
        };
        let history = self.checks.entry(result.name.clone()).or_insert_with(start);
        for (name, value) in &result.metrics {
            let values = history.metrics.entry(name.clone()).or_default();
            // A check that ran twice in one turn counts with its later value.
            values.pop_if(|(turn, _)| *turn == turns && *turn > 0);
            values.push((turns, value.clone()));
        }
    }
}

/// Shows a metric's values, as in `12 → 7 → 2`. A value that stayed is shown once, and the middle
/// of a long series is left out.
pub fn trend(values: &[(u32, Number)]) -> String {
    trend_of(values.chunk_by(|a, b| a.1 == b.1).map(|same| &same[0].1))
}

pub(super) fn trend_of<'a>(distinct: impl DoubleEndedIterator<Item = &'a Number>) -> String {
    let mut distinct = distinct.map(Number::to_string);
    let first = distinct.next();
    let mut shown: Vec<String> = distinct.by_ref().rev().take(TREND_VALUES).collect();
    if distinct.next().is_some() {
        shown.push("…".to_owned());
    }
    shown.extend(first);
    shown.reverse();
    shown.join(" → ")
}

#[test]
fn a_trend_shows_the_start_and_the_latest_changes() {
    let of = |values: &[u32]| {
        trend(
            &values
                .iter()
                .map(|value| (0, (*value).into()))
                .collect::<Vec<_>>(),
        )
    };
    assert_eq!(
        [
            of(&[12, 12, 7, 2]),
            of(&[5]),
            of(&[9, 8, 7, 6]),
            of(&[9, 8, 7, 6, 5])
        ],
        ["12 → 7 → 2", "5", "9 → 8 → 7 → 6", "9 → … → 7 → 6 → 5"]
    );
}
