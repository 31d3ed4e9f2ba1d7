//! Follows a journal as it grows, and keeps the goal's state and history, for the page and the
//! report.

use anyhow::Result;

use super::{GoalDir, JournalReader, State};
use crate::goal::{GoalState, History};

pub struct Follower {
    pub folder: GoalDir,
    journal: JournalReader,
    goal: GoalState,
    pub history: History,
}

impl Follower {
    pub fn open(folder: GoalDir) -> Result<Self> {
        Ok(Self {
            journal: JournalReader::open(&folder.journal())?,
            folder,
            goal: GoalState::default(),
            history: History::default(),
        })
    }

    /// Reads what has been added since the last call. Gives the goal as [`State::observe`] does.
    pub fn catch_up(&mut self, state: &State) -> Result<GoalState> {
        let Self {
            folder,
            journal,
            goal,
            history,
        } = self;
        state.observe_by(folder, || {
            while let Some(record) = journal.next_record()? {
                history.apply(&record);
                goal.apply(&record);
            }
            Ok(goal.clone())
        })
    }
}
