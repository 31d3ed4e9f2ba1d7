//! A goal's whole course, for an onlooker who may come back for more.

use anyhow::Result;

use super::{GoalDir, JournalReader, State};
use crate::goal::{History, Progress};

pub struct Follower {
    pub folder: GoalDir,
    journal: JournalReader,
    progress: Progress,
    pub history: History,
}

impl Follower {
    pub fn open(folder: GoalDir) -> Result<Self> {
        Ok(Self {
            journal: JournalReader::open(&folder.journal())?,
            folder,
            progress: Progress::default(),
            history: History::default(),
        })
    }

    /// Reads what has been added since the last call. Gives the goal as [`State::observe`] does.
    pub fn catch_up(&mut self, state: &State) -> Result<Progress> {
        let Self {
            folder,
            journal,
            progress,
            history,
        } = self;
        state.observe_by(folder, || {
            while let Some(record) = journal.next_record()? {
                history.apply(&record);
                progress.apply(record);
            }
            Ok(progress.clone())
        })
    }
}
