//! The rules of `--minimize` and `--maximize`: which turns are kept, and which is the best so far.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{CheckResult, Event, Fingerprint, Status};

const MAX_REMEMBERED_ATTEMPTS: usize = 10;
/// A check may give a metric's noise in another, whose name has this ending.
pub const NOISE_SUFFIX: &str = "-noise";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Minimize,
    Maximize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Objective {
    pub direction: Direction,
    pub check: String,
    pub metric: String,
}

/// A turn beside the best so far, or the files that a run starts from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Attempt {
    /// It is counted over all runs, as `restore --turn` takes it.
    pub turn: u32,
    pub kept: bool,
    pub value: Option<f64>,
    pub noise: f64,
    /// A clause that says why it was kept or undone.
    pub reason: String,
    /// The start of the worker's reply.
    pub description: String,
    /// The first few files in which it differs from the best before it.
    pub paths: Vec<String>,
    /// The required checks that pass.
    pub passing: Vec<String>,
    /// The number of the checkpoint that has its files.
    pub checkpoint: usize,
    pub files: Fingerprint,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Attempts {
    pub first: Option<Attempt>,
    pub best: Option<Attempt>,
    /// The latest that were undone. The oldest comes first.
    pub undone: Vec<Attempt>,
    /// The newest turn has been neither kept nor undone.
    pub awaits_weighing: bool,
}

impl Attempts {
    pub(super) fn apply(&mut self, event: &Event) {
        match event {
            Event::TurnStarted { .. } => self.awaits_weighing = true,
            // Edits from between two runs may be the user's, so a turn from before is never undone.
            Event::GoalResumed { .. } | Event::Weighed(_) => self.awaits_weighing = false,
            _ => {}
        }
        let Event::Weighed(attempt) = event else {
            return;
        };
        if attempt.kept {
            self.first.get_or_insert_with(|| attempt.clone());
            self.best = Some(attempt.clone());
        } else if !attempt.paths.is_empty() {
            if self.undone.len() == MAX_REMEMBERED_ATTEMPTS {
                self.undone.remove(0);
            }
            self.undone.push(attempt.clone());
        }
    }
}

impl fmt::Display for Direction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Objective {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.check, self.metric)
    }
}

impl Objective {
    /// Parses `CHECK.METRIC`.
    pub fn parse(direction: Direction, text: &str) -> Result<Self, String> {
        match text.trim().rsplit_once('.') {
            Some((check, metric)) if !check.is_empty() && !metric.is_empty() => Ok(Self {
                direction,
                check: check.to_owned(),
                metric: metric.to_owned(),
            }),
            _ => Err(format!(
                "`{text}` is not a check and one of its metrics; write it like bench.value"
            )),
        }
    }

    pub fn result_in<'a>(&self, results: &'a [CheckResult]) -> Option<&'a CheckResult> {
        results.iter().find(|result| result.name == self.check)
    }

    /// An attempt with the figures of `results`, which is not yet kept.
    pub fn measure(&self, results: &[CheckResult]) -> Attempt {
        let metric = |name: &str| self.result_in(results)?.metrics.get(name)?.as_f64();
        let passing = results
            .iter()
            .filter(|result| result.required && result.status == Status::Pass);
        Attempt {
            value: metric(&self.metric),
            noise: metric(&format!("{}{NOISE_SUFFIX}", self.metric))
                .unwrap_or_default()
                .abs(),
            passing: passing.map(|result| result.name.clone()).collect(),
            ..Attempt::default()
        }
    }

    /// How much better `value` is than `other`. It is negative if it is worse.
    pub fn gain(&self, value: f64, other: f64) -> f64 {
        match self.direction {
            Direction::Minimize => other - value,
            Direction::Maximize => value - other,
        }
    }

    /// Decides whether the turn with these `results` is kept. `is_best_refused` says that the
    /// reviewer has sent the best so far back.
    pub fn weigh(
        &self,
        attempts: &Attempts,
        results: &[CheckResult],
        is_best_refused: bool,
    ) -> Attempt {
        let attempt = self.measure(results);
        let (kept, reason) = match self.compare(&attempt, attempts, results, is_best_refused) {
            Ok(reason) => (true, reason),
            Err(reason) => (false, reason),
        };
        Attempt {
            kept,
            reason,
            ..attempt
        }
    }

    /// Gives the reason to keep `attempt`, or as an error the reason to undo it.
    fn compare(
        &self,
        attempt: &Attempt,
        attempts: &Attempts,
        results: &[CheckResult],
        is_best_refused: bool,
    ) -> Result<String, String> {
        let Some(value) = attempt.value else {
            let cause = self
                .result_in(results)
                .map_or("it did not run", |result| &result.summary);
            return Err(format!("{self} could not be measured: {cause}"));
        };
        let Some((best, record)) = attempts
            .best
            .as_ref()
            .and_then(|best| Some((best, best.value?)))
        else {
            return Ok(format!("{self} is {value}"));
        };
        let is_broken = |result: &&CheckResult| {
            best.passing.contains(&result.name)
                && matches!(result.status, Status::Fail | Status::Error)
        };
        if let Some(broken) = results.iter().find(is_broken) {
            let finding = broken
                .open_findings()
                .first()
                .map(|finding| format!(" ({finding})"));
            let finding = finding.unwrap_or_default();
            return Err(format!(
                "{self} is {value}, but it broke {}: {}{finding}",
                broken.name, broken.summary
            ));
        }
        let gain = self.gain(value, record);
        let noise = attempt.noise.max(best.noise);
        if gain > noise {
            return Ok(format!("{self} is {value}, and the best was {record}"));
        }
        // A goal may ask for more than a figure, and that work must not be undone for ever.
        let is_as_good = gain >= -noise;
        let is_mended = |name: &&String| **name != self.check && !best.passing.contains(name);
        if let Some(mended) = attempt
            .passing
            .iter()
            .find(is_mended)
            .filter(|_| is_as_good)
        {
            return Ok(format!(
                "{self} is {value}, which is no worse, and {mended} now passes"
            ));
        }
        let had_target = attempts
            .first
            .as_ref()
            .is_some_and(|first| !first.passing.contains(&self.check));
        if had_target && best.passing.contains(&self.check) && (is_as_good || is_best_refused) {
            return Ok(format!("{self} is {value}, which still meets its target"));
        }
        Err(if !is_as_good {
            format!("{self} is {value}, which is worse than the best, {record}")
        } else if noise > 0.0 {
            format!("{self} is {value}, which is within the noise, {noise}, of the best, {record}")
        } else {
            format!("{self} is {value}, which is no better than the best")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `passing` has a letter for each check that passes: `b` for the benchmark, `t` for the tests.
    fn results(value: f64, passing: &str) -> Vec<CheckResult> {
        let result = |name: &str| {
            let status = if passing.contains(&name[..1]) {
                "pass"
            } else {
                "fail"
            };
            serde_json::from_value(serde_json::json!({
                "name": name, "plugin": "", "required": true, "details": true, "status": status,
                "summary": "", "metrics": {"value": value, "value-noise": 2}, "findings": [],
            }))
            .unwrap()
        };
        vec![result("bench"), result("tests")]
    }

    #[test]
    fn a_turn_is_kept_for_a_real_gain_or_for_other_work_that_costs_none() {
        let objective = Objective::parse(Direction::Minimize, "bench.value").unwrap();
        let cases = [
            (
                "t",
                47.0,
                "t",
                false,
                "kept: bench.value is 47, and the best was 50",
            ),
            (
                "t",
                48.0,
                "t",
                false,
                "undone: bench.value is 48, which is within the noise",
            ),
            (
                "t",
                60.0,
                "t",
                true,
                "undone: bench.value is 60, which is worse",
            ),
            (
                "t",
                10.0,
                "b",
                false,
                "undone: bench.value is 10, but it broke tests",
            ),
            (
                "t",
                49.0,
                "bt",
                false,
                "undone: bench.value is 49, which is within the noise",
            ),
            (
                "",
                51.0,
                "t",
                false,
                "kept: bench.value is 51, which is no worse, and tests now",
            ),
            (
                "",
                60.0,
                "t",
                false,
                "undone: bench.value is 60, which is worse",
            ),
            (
                "bt",
                51.0,
                "bt",
                false,
                "kept: bench.value is 51, which still meets",
            ),
            (
                "bt",
                60.0,
                "bt",
                false,
                "undone: bench.value is 60, which is worse",
            ),
            (
                "bt",
                60.0,
                "bt",
                true,
                "kept: bench.value is 60, which still meets",
            ),
        ];
        for (passed, value, passing, is_refused, expected) in cases {
            let attempts = Attempts {
                first: Some(objective.measure(&results(200.0, ""))),
                best: Some(objective.measure(&results(50.0, passed))),
                ..Attempts::default()
            };
            let attempt = objective.weigh(&attempts, &results(value, passing), is_refused);
            let outcome = if attempt.kept { "kept" } else { "undone" };
            let said = format!("{outcome}: {}", attempt.reason);
            assert!(said.starts_with(expected), "{said}");
        }
    }
}
