//! Measures checks that join a goal after its baseline was taken, as drafted ones do.

use std::sync::Arc;

use anyhow::Result;

use super::commands::{self, CommandOutputs};
use super::{Baseline, Check, Checks, Round};
use crate::goal::Observation;
use crate::sandbox::Output;

/// How the files on disk stand to the baseline's.
#[derive(Clone, Copy, PartialEq)]
pub enum BaselineAge {
    /// They are the same, so what a command prints now is what it prints at the baseline.
    Fresh,
    /// The baseline is an unfinished goal's.
    Inherited,
    /// The baseline is a commit.
    Commit,
}

impl Checks {
    /// Runs these checks once, and returns `baseline` with their output added. On a fresh baseline,
    /// a command that one of `known` has run is not run again.
    pub async fn join_baseline(
        &self,
        baseline: &Baseline,
        known: &[Arc<Check>],
        age: BaselineAge,
    ) -> Result<(Arc<Baseline>, Round)> {
        let mut joined = Baseline {
            files: Arc::clone(&baseline.files),
            outputs: baseline.outputs.clone(),
        };
        let mut outputs = CommandOutputs::default();
        let mut unknown = Vec::new();
        for check in &self.all {
            if let Some(earlier) = outputs_of_same_commands(check, baseline, known) {
                outputs.insert(&check.plan, earlier);
                joined
                    .outputs
                    .insert(check.plan.name.clone(), earlier.to_vec());
            } else {
                joined.outputs.remove(&check.plan.name);
                unknown.push(Arc::clone(check));
            }
        }
        if age != BaselineAge::Fresh {
            if age == BaselineAge::Inherited {
                self.add_missing_outputs(&mut joined).await;
            }
            let joined = Arc::new(joined);
            let round = self.round(&joined, &self.names()).await?;
            return Ok((joined, round));
        }

        let files_only = Arc::new(Baseline::without_outputs(Arc::clone(&baseline.files)));
        let mut round = Round::new(self.snapshot(&files_only).await?);
        for command in commands::distinct(&unknown) {
            outputs.run(&self.launcher, &command).await;
            let files = self.snapshot(&files_only).await?;
            round.observations.push(Observation::Command {
                checks: command.check_names(),
                files,
            });
        }
        joined.outputs.extend(outputs.completed(&unknown));
        let joined = Arc::new(joined);
        self.call_plugins(&self.all, &joined, &outputs, &mut round)
            .await?;
        Ok((joined, round))
    }
}

fn outputs_of_same_commands<'a>(
    check: &Check,
    baseline: &'a Baseline,
    known: &[Arc<Check>],
) -> Option<&'a [Output]> {
    let plan = &check.plan;
    let mut same = known.iter().map(|other| &other.plan).filter(|other| {
        (&other.run, &other.reports, &other.pack) == (&plan.run, &plan.reports, &plan.pack)
    });
    same.find_map(|other| baseline.outputs(other))
}
