//! Looks after the files between turns: takes each checkpoint, tells of work that a turn has
//! destroyed, and undoes a turn that does not beat the best.

use std::sync::Arc;

use anyhow::Result;

use super::Recorder;
use crate::goal::{Attempt, Byproducts, CheckResult, Event, Fingerprint, Objective, first_few};
use crate::hint::{hinted, suggest};
use crate::text::truncate::cut;
use crate::workspace::{Checkpoints, Difference, Moment, Snapshot, WorkGuard, differences};

const MAX_TURN_PATHS: usize = 5;
const MAX_ATTEMPT_PATHS: usize = 10;
const MAX_DESCRIPTION_BYTES: usize = 400;

pub struct Keeper {
    checkpoints: Checkpoints,
    guard: WorkGuard,
}

/// Fails unless `results` have the figure that `objective` names.
pub fn ensure_measurable(objective: &Objective, results: &[CheckResult]) -> Result<()> {
    let flag = format!("--{} {objective}", objective.direction);
    let Some(result) = objective.result_in(results) else {
        let names = results.iter().map(|result| result.name.as_str());
        return Err(hinted(
            format!("{flag} names no check of this goal"),
            suggest(&objective.check, names),
        ));
    };
    if result.metrics.contains_key(&objective.metric) {
        return Ok(());
    }
    Err(hinted(
        format!(
            "{flag} names a metric that the check does not give: {}",
            result.summary
        ),
        suggest(&objective.metric, result.metrics.keys().map(String::as_str)),
    ))
}

impl Keeper {
    pub fn new(checkpoints: Checkpoints) -> Self {
        Self {
            checkpoints,
            guard: WorkGuard::default(),
        }
    }

    /// Saves the files that a resumed goal finds.
    pub(super) fn resume(
        &mut self,
        files: &Arc<Snapshot>,
        byproducts: &Byproducts,
        recorder: &Recorder,
    ) -> Result<()> {
        self.close_turn(files, recorder)?;
        let turns = recorder.state().progress.lifetime_turns();
        self.checkpoints.resume(turns, files, byproducts)?;
        self.report_harm(files, recorder)
    }

    /// Saves the files as they were judged, and records which of them the turn changed.
    pub(super) fn save(
        &mut self,
        files: &Arc<Snapshot>,
        byproducts: &Byproducts,
        recorder: &Recorder,
    ) -> Result<()> {
        let moment = moment(recorder);
        self.checkpoints.save(moment, files)?;
        if let Moment::Turn(number) = moment
            && let paths @ [_, ..] = &self.checkpoints.changed_by_turn(number, byproducts)[..]
        {
            let turn = recorder.state().progress.turn.number;
            let first = paths.iter().take(MAX_TURN_PATHS);
            recorder.record(Event::TurnChanged {
                turn,
                total: paths.len(),
                paths: first.map(|path| (*path).to_owned()).collect(),
            })?;
        }
        self.report_harm(files, recorder)
    }

    fn close_turn(&mut self, files: &Arc<Snapshot>, recorder: &Recorder) -> Result<()> {
        match moment(recorder) {
            Moment::Turn(turn) => self.checkpoints.close_turn(turn, files),
            Moment::After(_) => Ok(()),
        }
    }

    /// Saves a turn that the goal's ending has cut short. If it was never compared with the best,
    /// the best is put back.
    pub(super) fn end(&mut self, recorder: &Recorder) -> Result<()> {
        if !recorder.state().progress.has_unjudged_turn() {
            return Ok(());
        }
        let mut files = self.checkpoints.snapshot()?;
        self.close_turn(&files, recorder)?;
        if recorder.state().progress.has_unweighed_turn() {
            let attempt = Attempt {
                reason: "it was cut short".to_owned(),
                ..Attempt::default()
            };
            self.keep_or_undo(attempt, &files, recorder)?;
            files = self.checkpoints.snapshot()?;
        }
        self.report_harm(&files, recorder)
    }

    fn report_harm(&mut self, files: &Snapshot, recorder: &Recorder) -> Result<()> {
        let lost = self.guard.lost_work(&self.checkpoints, files);
        if lost != recorder.state().transcript.lost_work {
            recorder.record(Event::WorkLost(lost))?;
        }
        let switch = self.guard.branch_switch(&self.checkpoints);
        if switch != recorder.state().transcript.branch_switch {
            recorder.record(Event::BranchSwitched { switch })?;
        }
        Ok(())
    }

    /// Makes the files that a run starts from the ones to beat, so that no edit of the user's is
    /// ever undone.
    pub(super) fn set_reference(
        &mut self,
        objective: &Objective,
        results: &[CheckResult],
        files: &Arc<Snapshot>,
        recorder: &Recorder,
    ) -> Result<()> {
        let turns = recorder.state().progress.lifetime_turns();
        let best = recorder.state().progress.attempts.best.clone();
        let measured = objective.measure(results);
        let id = recorder.state().progress.id.clone();
        let way_back = |best: &Attempt| {
            format!(
                "`goalpost restore {id} {}` puts the best back",
                self.checkpoints.options_for(best.checkpoint)
            )
        };
        if let Some(best) = best.as_ref().filter(|_| measured.value.is_none()) {
            return Err(hinted(
                format!("the files as they are now give no {objective}"),
                way_back(best),
            ));
        }
        ensure_measurable(objective, results)?;
        let (unchanged, replaced) = match best {
            Some(best) if self.changed_since(&best, files).is_empty() => (Some(best), None),
            other => (None, other),
        };
        let is_better = |earlier: &Attempt| {
            earlier
                .value
                .zip(measured.value)
                .is_some_and(|(then, now)| {
                    objective.gain(then, now) > earlier.noise.max(measured.noise)
                })
        };
        if let Some(earlier) = replaced.filter(is_better) {
            recorder.notice(format!(
                "The files have changed since the best so far, and are worse. They are kept, since \
                 the changes may be yours. {}.",
                way_back(&earlier)
            ))?;
        }
        recorder.record(Event::Weighed(Attempt {
            turn: unchanged.map_or(turns, |best| best.turn),
            kept: true,
            reason: format!(
                "{objective} is {} to begin with",
                measured.value.unwrap_or_default()
            ),
            checkpoint: self.checkpoints.save(Moment::After(turns), files)?,
            ..measured
        }))
    }

    fn changed_since(&self, best: &Attempt, files: &Snapshot) -> Vec<(String, [u8; 20])> {
        let best = self.checkpoints.files(best.checkpoint);
        let changes = differences(&best, files);
        changes
            .map(|change| (change.path().to_owned(), change.entry().id.0))
            .collect()
    }

    /// Saves the turn that left `files`, and puts the best back unless `attempt` is kept. Returns
    /// whether that changed any file.
    pub(super) fn keep_or_undo(
        &mut self,
        mut attempt: Attempt,
        files: &Arc<Snapshot>,
        recorder: &Recorder,
    ) -> Result<bool> {
        let best = recorder
            .state()
            .progress
            .attempts
            .best
            .clone()
            .unwrap_or_default();
        let changed = self.changed_since(&best, files);
        if changed.is_empty() {
            attempt.kept = false;
            "it changed no file".clone_into(&mut attempt.reason);
        }
        attempt.turn = recorder.state().progress.lifetime_turns();
        attempt.checkpoint = self.checkpoints.save(Moment::Turn(attempt.turn), files)?;
        attempt.files = Fingerprint::of(
            changed
                .iter()
                .map(|(path, id)| [path.as_bytes(), id].concat()),
        );
        attempt.paths = changed
            .into_iter()
            .take(MAX_ATTEMPT_PATHS)
            .map(|(path, _)| path)
            .collect();
        attempt.description = cut(
            &recorder.state().transcript.last_message,
            MAX_DESCRIPTION_BYTES,
        )
        .into_owned();
        let must_undo = !attempt.kept && !attempt.paths.is_empty();
        if must_undo {
            // An old file that turns up as new may be one of the user's ignored ones, moved.
            let misses_ignored = !self
                .guard
                .lost_work(&self.checkpoints, files)
                .unsaved
                .is_empty();
            let may_be_moved = |change: &Difference<'_>| {
                misses_ignored
                    && change.after.is_none()
                    && self.checkpoints.is_older_than_goal(change.entry())
            };
            let restored = self
                .checkpoints
                .restore(best.checkpoint, files, |change| !may_be_moved(change));
            if !restored.problems.is_empty() {
                recorder.notice(format!(
                    "Not all of the turn could be undone: {}.",
                    first_few(&restored.problems)
                ))?;
            }
            self.checkpoints
                .save(Moment::After(attempt.turn), &self.checkpoints.snapshot()?)?;
        }
        recorder.record(Event::Weighed(attempt))?;
        Ok(must_undo)
    }
}

fn moment(recorder: &Recorder) -> Moment {
    let progress = &recorder.state().progress;
    if progress.has_unjudged_turn() {
        Moment::Turn(progress.lifetime_turns())
    } else {
        Moment::After(progress.lifetime_turns())
    }
}
