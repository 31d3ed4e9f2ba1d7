//! Measures some checks once. It takes a snapshot after each command, so that every write can be
//! traced to the command that made it.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use futures::{StreamExt, stream};

use super::commands::{self, CommandOutputs};
use super::inputs::PluginInputs;
use super::measure::measure;
use super::rerun::Rerunner;
use super::{Baseline, Check, Checks, result};
use crate::goal::{self, CheckResult, Observation};
use crate::process::blocking;
use crate::workspace::{ChangedWhileReading, Snapshot};

/// The plugins are called at most this many times if files keep changing while they are read.
const MAX_PLUGIN_ATTEMPTS: u32 = 3;

pub type Round = goal::Round<Arc<Snapshot>>;

/// Orders the checks of a round. A command could tidy away what a policy is about to look at, so a
/// policy's checks go first, and among those, the ones that run no command.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    PolicyFiles,
    PolicyCommands,
    Project,
}

impl Stage {
    fn of(check: &Check) -> Self {
        match check.plan.policy {
            Some(_) if check.plan.run.is_empty() => Self::PolicyFiles,
            Some(_) => Self::PolicyCommands,
            None => Self::Project,
        }
    }
}

impl Checks {
    pub async fn round(&self, baseline: &Arc<Baseline>, names: &[String]) -> Result<Round> {
        let mut selected: Vec<Arc<Check>> = self
            .all
            .iter()
            .filter(|check| names.contains(&check.plan.name))
            .cloned()
            .collect();
        selected.sort_by_key(|check| Stage::of(check));
        let commands = commands::distinct(&selected);

        let mut round = Round::new(self.snapshot(baseline).await?);
        if !commands.is_empty() {
            self.invalidate_stale_builds(baseline, round.files()).await;
        }
        if selected.iter().any(|check| check.plan.samples().is_some()) {
            // That has renewed the times of some files, which must not pass for a benchmark's
            // output.
            round = Round::new(self.snapshot(baseline).await?);
        }
        let mut outputs = CommandOutputs::default();
        for checks in selected.chunk_by(|a, b| Stage::of(a) == Stage::of(b)) {
            let stage = Stage::of(&checks[0]);
            for command in &commands {
                // A command that checks of several stages share runs in the earliest of them.
                if Stage::of(command.first_check()) != stage {
                    continue;
                }
                outputs.run(&self.launcher, command).await;
                let files = self.snapshot(baseline).await?;
                round.observations.push(Observation::Command {
                    checks: command.check_names(),
                    files,
                });
            }
            self.call_plugins(checks, baseline, &outputs, &mut round)
                .await?;
        }
        Ok(round)
    }

    /// Adds the results of `selected` to `round`, measured on its latest snapshot.
    pub(super) async fn call_plugins(
        &self,
        selected: &[Arc<Check>],
        baseline: &Arc<Baseline>,
        outputs: &CommandOutputs,
        round: &mut Round,
    ) -> Result<()> {
        let mut attempts = 0;
        let results = loop {
            let results = self
                .with_reruns(|rerunner| {
                    self.measure_in_parallel(selected, baseline, outputs, round, rerunner)
                })
                .await;
            attempts += 1;
            if attempts == MAX_PLUGIN_ATTEMPTS || !results.iter().any(saw_file_change) {
                break results;
            }
            let files = self.snapshot(baseline).await?;
            round.observations.push(Observation::Files(files));
        };
        for (check, result) in selected.iter().zip(results) {
            let result = result.unwrap_or_else(|error| result::from_error(&check.plan, &error));
            round
                .observations
                .push(Observation::Result(Box::new(result)));
        }
        Ok(())
    }

    /// Measures one check on each core at a time, and returns the results in the order of
    /// `selected`.
    async fn measure_in_parallel(
        &self,
        selected: &[Arc<Check>],
        baseline: &Arc<Baseline>,
        outputs: &CommandOutputs,
        round: &Round,
        rerunner: Arc<dyn Rerunner>,
    ) -> Vec<Result<CheckResult>> {
        let start = |(index, check): (usize, &Arc<Check>)| {
            let inputs = outputs.of(&check.plan).map(|outputs| {
                PluginInputs::new(
                    Arc::clone(check),
                    Arc::clone(&self.workspace),
                    Arc::clone(baseline),
                    Arc::clone(round.files()),
                    outputs,
                )
                .after_commands_on(&round.start)
                .with_rerunner(Arc::clone(&rerunner))
            });
            blocking(move || (index, inputs.and_then(measure)))
        };
        let cores = std::thread::available_parallelism().map_or(2, usize::from);
        let by_index: BTreeMap<_, _> = stream::iter(selected)
            .enumerate()
            .map(start)
            .buffer_unordered(cores)
            .collect()
            .await;
        by_index.into_values().collect()
    }
}

fn saw_file_change(result: &Result<CheckResult>) -> bool {
    matches!(result, Err(error) if error.is::<ChangedWhileReading>())
}
