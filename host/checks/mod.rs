//! Measures the workspace: runs the checks' commands, takes a snapshot, and calls their plugins.

mod basis;
mod byproducts;
mod check;
mod commands;
mod facts;
mod inputs;
mod result;
mod trial;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use futures::{FutureExt, StreamExt, stream};

pub use basis::{Basis, Origin};
pub use byproducts::Byproducts;
pub use check::{Check, CheckPlan};
use commands::Executions;
pub use trial::Trial;

use crate::config::When;
use crate::goal::CheckResult;
use crate::process::{Launcher, blocking};
use crate::transcript::Abouts;
use crate::workspace::{Globs, Moved, Snapshot, Workspace};

/// How often the plugins start again when a file changes under them.
const PLUGIN_ATTEMPTS: u32 = 3;

#[derive(Clone)]
pub struct Checks {
    pub all: Vec<Arc<Check>>,
    pub workspace: Arc<Workspace>,
    pub launcher: Launcher,
}

/// Some checks' results, with the files from before their commands ran and as their plugins saw them.
pub struct Round {
    pub results: Vec<CheckResult>,
    pub before: Arc<Snapshot>,
    pub after: Arc<Snapshot>,
}

fn grants(checks: &[Arc<Check>]) -> Vec<&Globs> {
    checks.iter().map(|check| &check.files).collect()
}

impl Checks {
    pub fn abouts(&self) -> Abouts {
        self.all.iter().filter_map(|check| Some((check.plan.name.clone(), check.plan.about()?))).collect()
    }

    /// Those that `belongs` picks, and the rest.
    pub fn split(&self, belongs: impl Fn(&CheckPlan) -> bool) -> (Self, Self) {
        let (picked, rest) = self.all.iter().cloned().partition(|check| belongs(&check.plan));
        (Self { all: picked, ..self.clone() }, Self { all: rest, ..self.clone() })
    }

    pub async fn snapshot(&self, basis: &Arc<Basis>) -> Result<Arc<Snapshot>> {
        let (checks, basis) = (self.clone(), Arc::clone(basis));
        blocking(move || basis.files.snapshot(&checks.workspace, &grants(&checks.all))).await
    }

    /// Runs every check but the final ones, which it reports as skipped.
    pub async fn regular_round(&self, basis: &Arc<Basis>) -> Result<Round> {
        let mut round = self.round(basis, |plan| plan.when == When::Always).await?;
        for (index, check) in self.all.iter().enumerate().filter(|(_, check)| check.plan.when == When::Final) {
            round.results.insert(index, result::skipped(&check.plan));
        }
        Ok(round)
    }

    pub async fn round(&self, basis: &Arc<Basis>, wanted: impl Fn(&CheckPlan) -> bool) -> Result<Round> {
        let chosen: Vec<Arc<Check>> = self.all.iter().filter(|check| wanted(&check.plan)).cloned().collect();
        let before = self.snapshot(basis).await?;
        let executions = commands::run(self, &chosen).await;
        let after = if has_commands(&chosen) { self.snapshot(basis).await? } else { Arc::clone(&before) };
        let (results, after) = self.call_plugins(&chosen, basis, &executions, after).await?;
        Ok(Round { results, before, after })
    }

    async fn call_plugins(
        &self,
        chosen: &[Arc<Check>],
        basis: &Arc<Basis>,
        executions: &Executions,
        mut current: Arc<Snapshot>,
    ) -> Result<(Vec<CheckResult>, Arc<Snapshot>)> {
        let cores = std::thread::available_parallelism().map_or(2, usize::from);
        for attempt in 1.. {
            let call = |check: &Arc<Check>| {
                let outputs = executions.of(&check.plan);
                let (check, workspace, basis, current) =
                    (Arc::clone(check), Arc::clone(&self.workspace), Arc::clone(basis), Arc::clone(&current));
                blocking(move || inputs::Granted::new(check, workspace, basis, current, outputs?).measure())
            };
            let numbered =
                stream::iter(chosen).enumerate().map(|(place, check)| call(check).map(move |answer| (place, answer)));
            let answers: BTreeMap<usize, Result<CheckResult>> = numbered.buffer_unordered(cores).collect().await;
            let answers: Vec<_> = answers.into_values().collect();
            let moved = answers.iter().any(|answer| answer.as_ref().is_err_and(anyhow::Error::is::<Moved>));
            if !moved || attempt == PLUGIN_ATTEMPTS {
                let settle = |(check, answer): (&Arc<Check>, Result<_>)| {
                    answer.unwrap_or_else(|error| result::failed(&check.plan, &error))
                };
                return Ok((chosen.iter().zip(answers).map(settle).collect(), current));
            }
            current = self.snapshot(basis).await?;
        }
        unreachable!("the last attempt returns")
    }
}

fn has_commands(checks: &[Arc<Check>]) -> bool {
    checks.iter().any(|check| !check.plan.run.is_empty())
}
