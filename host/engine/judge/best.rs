//! The part of judging that only a goal with an objective has: comparing a turn with the best.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::{Rounds, TurnJudge};
use crate::checks::Round;
use crate::engine::Recorder;
use crate::goal::CheckResult;
use crate::workspace::Snapshot;

impl TurnJudge {
    pub(super) fn set_reference(
        &mut self,
        results: &[CheckResult],
        files: &Arc<Snapshot>,
        recorder: &Recorder,
    ) -> Result<()> {
        let objective = recorder.state().progress.settings.objective.clone();
        match objective.zip(self.keeper.as_mut()) {
            Some((objective, keeper)) => keeper.set_reference(&objective, results, files, recorder),
            None => Ok(()),
        }
    }

    /// Compares a turn's first `round` with the best so far. If the turn is undone, the files that
    /// are left are measured in its place, since a verdict holds only for what is on disk.
    pub(super) async fn keep_best(
        &mut self,
        round: Round,
        checks: &[String],
        rounds: &mut Rounds,
        recorder: &Recorder,
    ) -> Result<Round> {
        let objective = recorder.state().progress.settings.objective.clone();
        let Some(objective) = objective.filter(|_| recorder.state().progress.has_unweighed_turn())
        else {
            return Ok(round);
        };
        let weigh = |results: &[CheckResult]| {
            let state = recorder.state();
            objective.weigh(
                &state.progress.attempts,
                results,
                state.display.refusal.is_some(),
            )
        };
        let mut results: Vec<_> = round.results().cloned().collect();
        let mut attempt = weigh(&results);
        let mut files = Arc::clone(round.files());
        // A best that broke a final check could never be met, and its repair would be undone as
        // slower.
        let mut finals = self.checks.names();
        finals.retain(|name| !checks.contains(name));
        if attempt.kept && !finals.is_empty() {
            let last_round = self.measure(&finals, Duration::ZERO, rounds).await?;
            results.extend(last_round.results().cloned());
            attempt = weigh(&results);
            files = Arc::clone(last_round.files());
        }
        let Some(keeper) = &mut self.keeper else {
            return Ok(round);
        };
        if keeper.keep_or_undo(attempt, &files, recorder)? {
            return self.measure(checks, Duration::ZERO, rounds).await;
        }
        Ok(round)
    }
}
