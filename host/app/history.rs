//! Reads goals' journals for `status`, `list`, `log` and `report`. Nothing here changes a goal.

use std::cmp::Reverse;
use std::time::Duration;

use anyhow::Result;

use super::App;
use crate::goal::{Event, FreeText, GoalState, History, Progress, Record};
use crate::hint::hinted;
use crate::store::{Exchange, Follower, GoalDir, JournalReader, State};

const FOLLOW_INTERVAL: Duration = Duration::from_millis(100);

pub enum GoalStatus {
    /// The workspace's goal, or its last one.
    Goal(Box<GoalState>),
    /// The workspace's first goal is having its baseline measured.
    BeingSet,
    NoGoal,
}

impl GoalStatus {
    pub fn goal(&self) -> Option<&GoalState> {
        match self {
            Self::Goal(goal) => Some(goal),
            Self::BeingSet | Self::NoGoal => None,
        }
    }
}

impl App {
    pub(super) fn current_goal(&self) -> Result<Option<GoalState>> {
        let state = &self.location.state;
        state
            .current()?
            .map(|folder| state.observe(&folder))
            .transpose()
    }

    pub fn status(&self) -> Result<GoalStatus> {
        self.status_of(None)
    }

    /// With no ID, that of the latest goal.
    pub fn status_of(&self, id: Option<&str>) -> Result<GoalStatus> {
        let mut goal = match id {
            Some(_) => Some(self.location.state.observe(&self.find_goal(id)?)?),
            None => self.current_goal()?,
        };
        self.withhold_from_worker(goal.as_mut_slice())?;
        Ok(match goal {
            Some(goal) => GoalStatus::Goal(Box::new(goal)),
            None if self.location.state.owner()?.is_some() => GoalStatus::BeingSet,
            None => GoalStatus::NoGoal,
        })
    }

    /// At most `limit` goals, newest first.
    pub(super) fn goals_in(&self, state: &State, limit: usize) -> Result<Vec<GoalState>> {
        let mut folders = state.goals()?;
        folders.sort_by(|a, b| b.id.cmp(&a.id));
        let mut goals = Vec::new();
        for folder in folders.iter().take(limit) {
            match state.observe(folder) {
                Ok(goal) => goals.push(goal),
                // One damaged journal must not hide the others.
                Err(error) => self.console.warn(&error),
            }
        }
        goals.sort_by_key(|goal| Reverse(goal.display.started));
        self.withhold_from_worker(&mut goals)?;
        Ok(goals)
    }

    /// Finding the caller reads the journal again, so that is done only if a check is held out.
    fn withhold_from_worker(&self, goals: &mut [GoalState]) -> Result<()> {
        let mut checks = goals.iter().flat_map(|goal| &goal.progress.checks);
        if checks.any(|check| !check.details) && self.is_called_by_worker()? {
            goals.iter_mut().for_each(GoalState::withhold_details);
        }
        Ok(())
    }

    /// With no ID, the latest goal.
    pub(super) fn find_goal(&self, id: Option<&str>) -> Result<GoalDir> {
        let state = &self.location.state;
        match id {
            Some(id) => state.find(id),
            None => state.current()?.ok_or_else(|| {
                hinted(
                    "this workspace has had no goal",
                    "set one with `goalpost run CONDITION`",
                )
            }),
        }
    }

    /// Passes each event of a goal to `show`, until that returns false. With `follow`, it waits
    /// for more events for as long as the goal is active.
    pub fn read_journal(
        &self,
        id: Option<&str>,
        follow: bool,
        mut show: impl FnMut(&Record) -> bool,
    ) -> Result<()> {
        let folder = self.find_goal(id)?;
        let is_for_worker = self.is_called_by_worker()?;
        let mut journal = JournalReader::open(&folder.journal())?;
        let mut progress = Progress::default();
        loop {
            // This is asked before reading, so that a run's last events are not missed.
            let is_running = follow && self.location.state.is_running(&folder)?;
            while let Some(mut record) = journal.next_record()? {
                if is_for_worker && let Event::CheckResult { result, .. } = &mut record.event {
                    result.withhold_details();
                }
                progress.apply(&record);
                if !show(&record) {
                    return Ok(());
                }
            }
            let may_grow = is_running || progress.awaits_hook();
            if !follow || !may_grow {
                return Ok(());
            }
            std::thread::sleep(FOLLOW_INTERVAL);
        }
    }

    /// Passes each request to a model, with its reply, to `show`, until that returns false.
    pub fn read_requests(
        &self,
        id: Option<&str>,
        mut show: impl FnMut(&Exchange) -> bool,
    ) -> Result<()> {
        let secrets = self.location.secrets();
        self.find_goal(id)?.read_exchanges(|mut exchange| {
            // A secret may have become known only after the request.
            secrets.mask_in_place(&mut exchange.request);
            secrets.mask_in_place(&mut exchange.reply);
            show(&exchange)
        })
    }

    /// A report gets published, so this also masks what became known as a secret only later.
    pub fn goal_for_report(&self, id: Option<&str>) -> Result<(GoalState, History)> {
        let mut follower = Follower::open(self.find_goal(id)?)?;
        let mut goal = follower.catch_up(&self.location.state)?;
        let secrets = self.location.secrets();
        let mask = |text: &mut String| secrets.mask_in_place(text);
        goal.edit_text(&mask);
        goal.progress.settings.edit_text(&mask);
        if let Some(ending) = &mut goal.progress.ending {
            mask(&mut ending.reason);
        }
        Ok((goal, follower.history))
    }
}
