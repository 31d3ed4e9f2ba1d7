//! Measures some checks once, and notes the files after each command, so that every write is traced to its command.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use futures::{FutureExt, StreamExt, stream};

use super::commands::{self, Executions};
use super::inputs::PluginInputs;
use super::{Baseline, Check, Checks, result};
use crate::goal::ChangeKind;
use crate::goal::{self, CheckResult, FileChange, Files, Observation};
use crate::process::blocking;
use crate::workspace::{ChangedWhileReading, Snapshot};

/// How often the plugins start again when a file changes under them.
const PLUGIN_ATTEMPTS: u32 = 3;

pub type Round = goal::Round<Arc<Snapshot>>;

impl Files for Arc<Snapshot> {
    fn differences_from(&self, older: &Self) -> Vec<FileChange> {
        let changes = self.changes_since(older).into_iter();
        changes
            .map(|change| FileChange {
                path: Arc::clone(&change.entry.path),
                before: older.get(&change.entry.path).map(|entry| entry.id.0),
                after: (change.kind != ChangeKind::Removed).then_some(change.entry.id.0),
                mode: change.entry.kind as u8,
            })
            .collect()
    }
}

/// A policy measures first, and its files before its commands, since a command could tidy what it is about to see.
fn stage(check: &Check) -> u8 {
    match (&check.plan.policy, check.plan.run.is_empty()) {
        (Some(_), true) => 0,
        (Some(_), false) => 1,
        (None, _) => 2,
    }
}

impl Checks {
    pub async fn round(&self, baseline: &Arc<Baseline>, names: &[String]) -> Result<Round> {
        let mut chosen: Vec<Arc<Check>> = self
            .all
            .iter()
            .filter(|check| names.contains(&check.plan.name))
            .cloned()
            .collect();
        chosen.sort_by_key(|check| stage(check));
        let mut round = Round::new(self.snapshot(baseline).await?);
        let mut commands = commands::distinct(&chosen).into_iter().peekable();
        let mut executions = Executions::default();
        for checks in chosen.chunk_by(|a, b| stage(a) == stage(b)) {
            while let Some(command) =
                commands.next_if(|command| stage(command.first_check()) == stage(&checks[0]))
            {
                executions.run(self, &command).await;
                let files = self.snapshot(baseline).await?;
                round.observations.push(Observation::Command {
                    checks: command.check_names(),
                    files,
                });
            }
            self.call_plugins(checks, baseline, &executions, &mut round)
                .await?;
        }
        Ok(round)
    }

    /// Adds the results of `chosen`, on the files as `round` last saw them.
    pub(super) async fn call_plugins(
        &self,
        chosen: &[Arc<Check>],
        baseline: &Arc<Baseline>,
        executions: &Executions,
        round: &mut Round,
    ) -> Result<()> {
        let mut answers = self
            .call_each(chosen, baseline, executions, round.files())
            .await;
        for _ in 1..PLUGIN_ATTEMPTS {
            if !answers.iter().any(|answer| {
                answer
                    .as_ref()
                    .is_err_and(anyhow::Error::is::<ChangedWhileReading>)
            }) {
                break;
            }
            round
                .observations
                .push(Observation::Files(self.snapshot(baseline).await?));
            answers = self
                .call_each(chosen, baseline, executions, round.files())
                .await;
        }
        for (check, answer) in chosen.iter().zip(answers) {
            let result = answer.unwrap_or_else(|error| result::failed(&check.plan, &error));
            round.observations.push(Observation::Result(result));
        }
        Ok(())
    }

    /// On every core. The answers are in the order of `chosen`.
    async fn call_each(
        &self,
        chosen: &[Arc<Check>],
        baseline: &Arc<Baseline>,
        executions: &Executions,
        files: &Arc<Snapshot>,
    ) -> Vec<Result<CheckResult>> {
        let cores = std::thread::available_parallelism().map_or(2, usize::from);
        let call = |(place, check): (usize, &Arc<Check>)| {
            let outputs = executions.of(&check.plan);
            let (check, workspace) = (Arc::clone(check), Arc::clone(&self.workspace));
            let (baseline, files) = (Arc::clone(baseline), Arc::clone(files));
            blocking(move || {
                PluginInputs::new(check, workspace, baseline, files, outputs?).measure()
            })
            .map(move |answer| (place, answer))
        };
        let answers: BTreeMap<_, _> = stream::iter(chosen)
            .enumerate()
            .map(call)
            .buffer_unordered(cores)
            .collect()
            .await;
        answers.into_values().collect()
    }
}
