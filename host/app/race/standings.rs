//! Compares the racers of one race, and says which has won.

use anyhow::Result;

use crate::app::{App, DiffRequest};
use crate::goal::{Outcome, Progress};

pub struct Standings {
    pub racers: Vec<Racer>,
    /// Its index in `racers`.
    pub winner: Option<usize>,
}

pub struct Racer {
    pub progress: Progress,
    pub diff: DiffSize,
}

impl Racer {
    pub fn best_figure(&self) -> Option<f64> {
        self.progress.attempts.best.as_ref()?.value
    }
}

#[derive(Clone, Copy, Default)]
pub struct DiffSize {
    pub files: usize,
    pub added_lines: usize,
    pub removed_lines: usize,
}

impl App {
    /// It is empty if this workspace is no racer's.
    fn racers(&self) -> Vec<(Self, Progress)> {
        let worktrees = self.location.state.worktrees();
        let records = self
            .location
            .worktree
            .iter()
            .flat_map(|own| worktrees.racers_with(own));
        let observe = |record| {
            let goal = worktrees
                .state_of(&record)
                .observe(&worktrees.goal_of(&record)?)
                .ok()?;
            Some((self.at(self.location.moved_to(record.root)), goal.progress))
        };
        records.filter_map(observe).collect()
    }

    /// The ID of the goal that has won this racer's race.
    pub fn race_winner(&self) -> Option<String> {
        let racers: Vec<Progress> = self
            .racers()
            .into_iter()
            .map(|(_, progress)| progress)
            .collect();
        Some(racers[winner(&racers)?].id.clone())
    }

    /// `None` if this workspace is no racer's. `measure` is [`Self::diff_size`], or a cache of it.
    pub fn standings(
        &self,
        mut measure: impl FnMut(&Self, &Progress) -> Result<DiffSize>,
    ) -> Result<Option<Standings>> {
        let (apps, progresses): (Vec<Self>, Vec<Progress>) = self.racers().into_iter().unzip();
        let winner = winner(&progresses);
        let mut racers = Vec::new();
        for (app, progress) in apps.iter().zip(progresses) {
            let diff = measure(app, &progress)?;
            racers.push(Racer { progress, diff });
        }
        Ok((!racers.is_empty()).then_some(Standings { racers, winner }))
    }

    pub fn diff_size(&self, goal: &Progress) -> Result<DiffSize> {
        let request = DiffRequest {
            id: Some(goal.id.clone()),
            ..DiffRequest::default()
        };
        let mut size = DiffSize::default();
        let omitted = self.diff(&request, |patch| {
            size.files += 1;
            size.added_lines += patch.added_lines;
            size.removed_lines += patch.removed_lines;
            true
        })?;
        size.files += omitted.len();
        Ok(size)
    }
}

/// The first to be met wins. Under an objective, the best figure wins once all have ended: among
/// those that are met, or if none is, among those that have improved on the baseline.
fn winner(racers: &[Progress]) -> Option<usize> {
    let is_met = |index: &usize| racers[*index].outcome() == Some(Outcome::Met);
    let mut by_time: Vec<usize> = (0..racers.len()).collect();
    by_time.sort_by_key(|index| racers[*index].ended_at());
    let Some(objective) = &racers.first()?.settings.objective else {
        return by_time.into_iter().find(is_met);
    };
    if racers.iter().any(Progress::is_open) {
        return None;
    }
    let has_met = by_time.iter().any(is_met);
    let figure = |index: usize| {
        let best = racers[index].attempts.best.as_ref()?;
        let counts = if has_met {
            is_met(&index)
        } else {
            best.turn > 0
        };
        counts.then_some((index, best.value?))
    };
    let better = |best: (usize, f64), next: (usize, f64)| {
        if objective.gain(next.1, best.1) > 0.0 {
            next
        } else {
            best
        }
    };
    Some(by_time.into_iter().filter_map(figure).reduce(better)?.0)
}
