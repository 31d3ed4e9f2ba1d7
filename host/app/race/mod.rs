//! `--race`: several workers on one goal.
//!
//! Each racer is an ordinary goal, in a worktree and a process of its own. Nothing supervises them:
//! `rivals.rs` lets each see when it has lost, and `standings.rs` compares their journals.

mod rivals;
mod standings;

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use rustix::process::{Pid, Signal, kill_process};

use super::{App, GoalRequest, Job};
use crate::config::Choices;
use crate::engine::{on_ctrl_z, unless_interrupted};
use crate::goal::Record;
use crate::hint::hinted;
use crate::store::{GoalDir, JournalReader, Lock};
pub(super) use rivals::Rivals;
pub use standings::{DiffSize, Racer, Standings};

const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// The racers' workspaces, each with the ID of its goal.
pub struct Race(Vec<(App, String)>);

impl App {
    /// Returns once every racer's goal is set. If one is refused, none is left.
    pub fn start_race(
        &self,
        program: &Path,
        request: &GoalRequest,
        workers: &[String],
    ) -> Result<Race> {
        let jobs = self.racers_jobs(request, workers)?;
        let mut copies = Vec::new();
        let mut start = None;
        let started = self.start_racers(program, &jobs, &mut copies, &mut start);
        if started.is_err() {
            for copy in &copies {
                let _ = copy.clear();
                copy.delete_worktree();
            }
        }
        Ok(Race(copies.into_iter().zip(started?).collect()))
    }

    /// Every racer gets the first one's evaluator, since a default one depends on the worker.
    fn racers_jobs(&self, request: &GoalRequest, workers: &[String]) -> Result<Vec<Job>> {
        if workers.len() < 2 {
            return Err(hinted(
                "a race needs two workers or more",
                "repeat it, as in --race claude --race codex, or use --worktree",
            ));
        }
        if !request.choices.agent_arguments.is_empty()
            && workers.iter().any(|worker| *worker != workers[0])
        {
            return Err(hinted(
                "the arguments after `--` are one agent's, and would go to every racer",
                "put them in that agent's own settings",
            ));
        }
        let mut choices = request.choices.clone();
        let mut jobs = Vec::new();
        for worker in workers {
            let job = Job::Run(GoalRequest {
                choices: Choices {
                    worker: Some(worker.clone()),
                    ..choices
                },
                ..request.clone()
            });
            choices = self.ensure_copyable(&job)?.plan.inputs().choices.clone();
            jobs.push(job);
        }
        Ok(jobs)
    }

    /// The baselines are measured one after another, so that they do not disturb each other, and
    /// so that the others can take the first racer's draft.
    fn start_racers(
        &self,
        program: &Path,
        jobs: &[Job],
        copies: &mut Vec<Self>,
        start: &mut Option<Lock>,
    ) -> Result<Vec<String>> {
        let mut first = None;
        for job in jobs {
            let copy = self.make_copy(job, true, first.as_deref())?;
            first = copy
                .location
                .worktree
                .as_ref()
                .and_then(|record| record.race.clone());
            copies.push(copy);
        }
        *start = self
            .location
            .state
            .worktrees()
            .hold_start(&first.unwrap_or_default())?;
        let racers = copies.iter().zip(jobs);
        racers
            .map(|(copy, job)| copy.start_in_background(program, job))
            .collect()
    }

    /// The first racer's goal, if this is another racer's and has had no goal yet.
    pub(super) fn first_racer(&self) -> Option<GoalDir> {
        let worktrees = self.location.state.worktrees();
        let own = self
            .location
            .worktree
            .as_ref()
            .filter(|own| worktrees.goal_of(own).is_none())?;
        let first = own.race.as_ref().filter(|first| **first != own.id)?;
        worktrees.goal_of(&worktrees.get(first)?)
    }
}

impl Race {
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(_, id)| id.as_str())
    }

    fn signal(&self, signal: Signal) {
        let owners = self
            .0
            .iter()
            .filter_map(|(app, _)| app.location.state.owner().ok()?);
        for process in owners.filter_map(Pid::from_raw) {
            let _ = kill_process(process, signal);
        }
    }

    /// Passes each event to `show` with the index of its racer, until all have ended. A signal
    /// pauses them all.
    pub fn follow(&self, mut show: impl FnMut(usize, &Record)) -> Result<Option<Standings>> {
        let mut journals = Vec::new();
        for (app, id) in &self.0 {
            journals.push(JournalReader::open(&app.find_goal(Some(id))?.journal())?);
        }
        let mut catch_up = || {
            let mut is_running = false;
            let mut records = Vec::new();
            for (index, journal) in journals.iter_mut().enumerate() {
                // This is asked before reading, so that a racer's last events are not missed.
                is_running |= self.0[index].0.location.state.owner()?.is_some();
                while let Some(record) = journal.next_record()? {
                    records.push((index, record));
                }
            }
            records.sort_by_key(|(_, record)| record.time);
            for (index, record) in &records {
                show(*index, record);
            }
            anyhow::Ok(is_running)
        };
        let following = async {
            while catch_up()? {
                tokio::time::sleep(POLL_INTERVAL).await;
            }
            Ok(())
        };
        let suspend_racers = || {
            self.signal(Signal::TSTP);
            || self.signal(Signal::CONT)
        };
        let ended = unless_interrupted(async {
            tokio::select! {
                followed = following => followed,
                error = on_ctrl_z(suspend_racers) => Err(error),
            }
        })?;
        if ended.is_none() {
            for (app, _) in &self.0 {
                app.pause()?;
            }
            catch_up()?;
        }
        self.0[0].0.standings(App::diff_size)
    }
}
