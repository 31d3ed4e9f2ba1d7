//! Takes the baseline of a new goal, or of a single `check`.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::baseline::notice_env_files;
use super::commands::{self, CommandOutputs};
use super::inputs::PluginInputs;
use super::live_rerun::make_copy;
use super::{Baseline, Checks, Round};
use crate::goal::Observation;
use crate::process::blocking;
use crate::store::GoalDir;
use crate::workspace::BaselineFiles;

/// Says where a baseline's files come from.
pub enum Origin {
    /// The commit is from `Workspace::merge_base`. Commands then have no output at the baseline,
    /// until [`Checks::add_outputs_by_rerun`] gives them some.
    Commit(String),
    WorkingTree,
    /// The whole folder is copied, whatever repository is around it. This is for a small scratch
    /// one.
    Copy,
}

impl Checks {
    /// Takes the baseline of a single `check`, and stores nothing.
    pub async fn temporary_baseline(&self, origin: Origin) -> Result<Arc<Baseline>> {
        let files = self.baseline_files(origin, None).await?;
        Ok(Arc::new(Baseline::without_outputs(files)))
    }

    /// Gives a baseline from a commit the output of those checks whose plugins take reruns, by
    /// running their commands with every change undone.
    pub async fn add_outputs_by_rerun(&self, baseline: Arc<Baseline>) -> Result<Arc<Baseline>> {
        let mut selected = self.all.clone();
        selected.retain(|check| check.plan.reruns);
        let Some(first) = selected.first() else {
            return Ok(baseline);
        };
        let inputs = PluginInputs::new(
            Arc::clone(first),
            Arc::clone(&self.workspace),
            Arc::clone(&baseline),
            self.snapshot(&baseline).await?,
            Vec::new(),
        );
        let copy = blocking(move || make_copy(&inputs, &inputs.every_undo())).await?;
        // A test could then fail in the copy for today's reasons, and be excused as an old failure.
        if copy.has_unknown_state {
            tracing::debug!(
                "no baseline output, because of an ignored build or large ignored files"
            );
            return Ok(baseline);
        }
        let mut outputs = BTreeMap::new();
        for (check, outcome) in selected
            .iter()
            .zip(self.run_in_copy(&selected, copy).await?)
        {
            let name = &check.plan.name;
            match outcome {
                Ok(before) => {
                    outputs.insert(name.clone(), before);
                }
                Err(cause) => tracing::debug!(check = name, cause, "no baseline output"),
            }
        }
        let baseline = Arc::into_inner(baseline).context("the baseline is already in use")?;
        Ok(Arc::new(Baseline {
            outputs,
            ..baseline
        }))
    }

    /// Takes a new goal's baseline, stores its files in `goal`, and runs every check once.
    pub async fn take_baseline(
        &self,
        origin: Origin,
        goal: &GoalDir,
    ) -> Result<(Arc<Baseline>, Round)> {
        let (baseline, round) = match origin {
            Origin::Commit(_) => {
                let files = self.baseline_files(origin, Some(goal.clone())).await?;
                let baseline = Arc::new(Baseline::without_outputs(files));
                let baseline = self.add_outputs_by_rerun(baseline).await?;
                let round = self.round(&baseline, &self.names()).await?;
                (baseline, round)
            }
            Origin::WorkingTree | Origin::Copy => self.take_baseline_from_disk(goal).await?,
        };

        Ok((baseline, round))
    }

    /// Runs the commands of the checks that an inherited baseline does not know, and uses what they
    /// print now as their baseline.
    pub async fn add_missing_outputs(&self, baseline: &mut Baseline) {
        let new_checks: Vec<_> = self
            .all
            .iter()
            .filter(|check| baseline.outputs(&check.plan).is_none())
            .cloned()
            .collect();
        let outputs = commands::run_all(&self.launcher, &new_checks).await;
        baseline.outputs.extend(outputs.completed(&new_checks));
    }

    /// Runs the commands first and captures the files afterwards, so that what the commands write
    /// does not count as a change.
    async fn take_baseline_from_disk(&self, goal: &GoalDir) -> Result<(Arc<Baseline>, Round)> {
        let commands = commands::distinct(&self.all);
        let mut outputs = CommandOutputs::default();
        // This has the files before each command, and then the files after the last one.
        let mut snapshots = Vec::new();
        if !commands.is_empty() {
            let temporary = self.temporary_baseline(Origin::WorkingTree).await?;
            self.invalidate_stale_builds(&temporary, temporary.files.files())
                .await;
            for command in &commands {
                snapshots.push(self.snapshot(&temporary).await?);
                outputs.run(&self.launcher, command).await;
            }
        }
        let files = self
            .baseline_files(Origin::WorkingTree, Some(goal.clone()))
            .await?;
        snapshots.push(Arc::clone(files.files()));

        let at_start = snapshots.remove(0);
        let mut round = Round::new(at_start);
        for (command, files_after) in commands.iter().zip(snapshots) {
            round.observations.push(Observation::Command {
                checks: command.check_names(),
                files: files_after,
            });
        }
        let baseline = Arc::new(Baseline {
            files: files.into(),
            outputs: outputs.completed(&self.all),
        });
        self.call_plugins(&self.all, &baseline, &outputs, &mut round)
            .await?;
        Ok((baseline, round))
    }

    async fn baseline_files(&self, origin: Origin, goal: Option<GoalDir>) -> Result<BaselineFiles> {
        let checks = self.clone();
        blocking(move || {
            let workspace = &checks.workspace;
            let grants = checks.grants();
            let files = match (origin, goal.as_ref()) {
                (Origin::Commit(commit), goal) => {
                    BaselineFiles::at_commit(workspace, &grants, &commit, goal)?
                }
                (Origin::WorkingTree, Some(goal)) => {
                    BaselineFiles::capture(workspace, &grants, goal)?
                }
                (Origin::Copy, _) => BaselineFiles::copy_of(workspace, &grants)?,
                (Origin::WorkingTree, None) => BaselineFiles::without_copies(workspace, &grants)?,
            };
            notice_env_files(&files, &checks.launcher.secrets);
            Ok(files)
        })
        .await
    }
}
