//! Lets a racer see from the others' journals that it has lost, or that the shared budget is spent.

use super::POLL_INTERVAL;
use crate::app::Location;
use crate::engine::Stops;
use crate::goal::{Ending, Outcome, Phase, Progress, Usage};
use crate::process::clock;
use crate::store::{JournalReader, Worktree};

pub struct Rivals {
    own: Progress,
    others: Vec<Progress>,
    /// The racer's own journal comes first.
    journals: Vec<JournalReader>,
}

impl Rivals {
    /// Waits until every racer's goal is set, so that none has a head start. It gives `None` for a
    /// goal that is in no race.
    pub async fn await_start(location: &Location, goal_id: &str, stops: &Stops) -> Option<Self> {
        let own = location.worktree.as_ref().filter(|own| own.id == goal_id)?;
        let worktrees = location.state.worktrees();
        let _stopped = clock::stop();
        while worktrees.is_start_held(own.race.as_ref()?) && stops.requested().is_none() {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
        let mut racers = worktrees.racers_with(own);
        racers.sort_by_key(|racer| racer.id != own.id);
        let open =
            |racer: &Worktree| JournalReader::open(&worktrees.goal_of(racer)?.journal()).ok();
        let journals: Vec<_> = racers.iter().filter_map(open).collect();
        Some(Self {
            own: Progress::default(),
            others: vec![Progress::default(); journals.len().saturating_sub(1)],
            journals,
        })
    }

    /// The ending that the race now calls for in this racer, if any.
    pub fn ending(&mut self) -> Option<Ending> {
        let mut spent = Usage::default();
        let all = std::iter::once(&mut self.own).chain(&mut self.others);
        for (progress, journal) in all.zip(&mut self.journals) {
            while let Ok(Some(record)) = journal.next_record() {
                progress.apply(&record);
            }
            spent += progress.run.usage;
        }
        // Under an objective the best figure wins, and not the first, so each racer goes on.
        let winner = self
            .others
            .iter()
            .find(|other| other.outcome() == Some(Outcome::Met));
        if let Some(winner) = winner.filter(|_| self.own.settings.objective.is_none()) {
            let reason = format!("Lost the race, because goal {} was met first.", winner.id);
            return Some(Ending::new(Outcome::Cleared, reason));
        }
        // A turn that has been paid for is still judged.
        let limit = self
            .own
            .settings
            .limits
            .spent(spent)
            .filter(|_| self.own.turn.phase == Phase::Working)?;
        Some(Ending::new(
            limit.outcome,
            format!("{} The racers share it.", limit.reason),
        ))
    }
}
