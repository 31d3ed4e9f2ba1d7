//! What the checks compare against: the baseline's files, and what their commands printed then.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use rayon::prelude::*;
use regex::bytes::{Captures, Regex};
use serde::{Deserialize, Serialize};

use super::commands::{self, Executions, SharedCommand};
use super::{CheckPlan, Checks, Round, grants};
use crate::goal::Observation;
use crate::process::blocking;
use crate::sandbox::Output;
use crate::secrets::{Secrets, hints_at_env_file};
use crate::store::{self, Blob, BlobFile, Document, GoalDir, Span};
use crate::workspace::BaselineFiles;

const INDEX_FILE: &str = "outputs.json";
const PACK_FILE: &str = "outputs.pack";

pub struct Baseline {
    pub files: BaselineFiles,
    /// By the check's name, so that one whose command is corrected still knows which tests there were.
    pub(super) outputs: BTreeMap<String, Vec<Output>>,
}

#[derive(Serialize, Deserialize)]
struct Stored(BTreeMap<String, Vec<Output<Span>>>);

/// Version 1 had secrets masked in the output.
impl Document for Stored {
    const VERSION: u32 = 2;
}

/// Where a baseline's files come from.
pub enum Origin {
    /// From `Workspace::find_commit`. Commands then have no baseline.
    Commit(String),
    AsTheyAre,
}

impl Baseline {
    pub fn load(goal: &GoalDir, secrets: &Secrets) -> Result<Self> {
        let mut is_masked = false;
        let note_version = |_, _: &mut _| {
            is_masked = true;
            Ok(())
        };
        let Stored(stored) = store::load_migrated(&goal.file(INDEX_FILE), note_version)?
            .with_context(|| format!("the baseline of goal {} is missing", goal.id))?;
        let pack = BlobFile::open(&goal.file(PACK_FILE))?;
        let open = |output: &Output<Span>| {
            output.try_map(|span| {
                if is_masked {
                    unmasked(pack.blob(*span), secrets)
                } else {
                    Ok(pack.blob(*span))
                }
            })
        };
        let outputs = stored
            .into_iter()
            .map(|(name, outputs)| Ok((name, outputs.iter().map(open).collect::<Result<_>>()?)));
        let files = BaselineFiles::load(goal)?;
        notice_env_files(&files, secrets);
        Ok(Self {
            files,
            outputs: outputs.collect::<Result<_>>()?,
        })
    }

    /// The baseline of an `earlier` goal. Its files never change, so `goal` can share them.
    pub fn inherit(earlier: &GoalDir, goal: &GoalDir, secrets: &Secrets) -> Result<Self> {
        goal.link_files_of(earlier, |name| name.starts_with("baseline."))?;
        Self::load(earlier, secrets)
    }

    pub fn keep_outputs(&self, goal: &GoalDir) -> Result<()> {
        let mut pack = BlobFile::create(&goal.file(PACK_FILE))?;
        let mut stored = BTreeMap::new();
        for (name, outputs) in &self.outputs {
            let copies = outputs
                .iter()
                .map(|output| output.try_map(|blob| pack.copy(blob).map(|copy| copy.span())));
            stored.insert(name.clone(), copies.collect::<Result<_, _>>()?);
        }
        pack.sync()?;
        store::save(&goal.file(INDEX_FILE), &Stored(stored))
    }

    pub(super) fn outputs(&self, plan: &CheckPlan) -> Option<&[Output]> {
        if plan.run.is_empty() {
            Some(&[])
        } else {
            self.outputs.get(&plan.name).map(Vec::as_slice)
        }
    }
}

fn notice_env_files(baseline: &BaselineFiles, secrets: &Secrets) {
    let paths = baseline
        .files()
        .entries()
        .par_iter()
        .with_min_len(4096)
        .map(|entry| &*entry.path);
    let telling: Vec<&str> = paths.filter(|path| hints_at_env_file(path)).collect();
    secrets.notice_files(telling.into_iter());
}

/// With a mask left in its name, a test would seem to have been removed. A mask whose variable is gone stays.
fn unmasked(output: Blob, secrets: &Secrets) -> Result<Blob> {
    let masked = output.read(0, usize::MAX)?;
    let mut values = BTreeMap::new();
    let value_of = |mask: &Captures<'_>| {
        let mask = String::from_utf8_lossy(&mask[0]).into_owned();
        let resolve = |mask: &String| {
            let mut value = serde_json::Value::from(mask.as_str());
            secrets
                .unmask_json(&mut value)
                .ok()
                .and(value.as_str())
                .unwrap_or(mask)
                .to_owned()
        };
        values.entry(mask).or_insert_with_key(resolve).clone()
    };
    match Regex::new(r"\[masked:[-.:0-9A-Z_a-z]+\]")?.replace_all(&masked, value_of) {
        Cow::Borrowed(_) => Ok(output),
        Cow::Owned(bytes) => Ok(BlobFile::temporary()?.add(&bytes)?),
    }
}

impl Checks {
    async fn files_of(&self, origin: Origin, goal: Option<GoalDir>) -> Result<BaselineFiles> {
        let checks = self.clone();
        blocking(move || {
            let (workspace, grants) = (&checks.workspace, grants(&checks.all));
            let files = match (origin, goal) {
                (Origin::Commit(commit), goal) => {
                    BaselineFiles::at_commit(workspace, &grants, &commit, goal.as_ref())
                }
                (Origin::AsTheyAre, Some(goal)) => {
                    BaselineFiles::capture(workspace, &grants, &goal)
                }
                (Origin::AsTheyAre, None) => BaselineFiles::glance(workspace, &grants),
            }?;
            notice_env_files(&files, &checks.launcher.secrets);
            Ok(files)
        })
        .await
    }

    /// The basis of a single `check`, which keeps nothing.
    pub async fn temporary_baseline(&self, origin: Origin) -> Result<Arc<Baseline>> {
        Ok(Arc::new(Baseline {
            files: self.files_of(origin, None).await?,
            outputs: BTreeMap::new(),
        }))
    }

    /// Takes a new goal's baseline, keeps it in `goal`, and runs every check once.
    pub async fn take_baseline(
        &self,
        origin: Origin,
        goal: &GoalDir,
    ) -> Result<(Arc<Baseline>, Round)> {
        let (baseline, round) = if matches!(origin, Origin::Commit(_)) {
            let files = self.files_of(origin, Some(goal.clone())).await?;
            let baseline = Arc::new(Baseline {
                files,
                outputs: BTreeMap::new(),
            });
            let round = self.round(&baseline, &self.names()).await?;
            (baseline, round)
        } else {
            self.take_present_baseline(goal).await?
        };
        baseline.keep_outputs(goal)?;
        Ok((baseline, round))
    }

    /// A check that is new to an inherited baseline starts from what its commands print now.
    pub async fn add_missing_outputs(&self, baseline: &mut Baseline) {
        let new: Vec<_> = self
            .all
            .iter()
            .filter(|check| baseline.outputs(&check.plan).is_none())
            .cloned()
            .collect();
        let executions = commands::run(self, &new).await;
        baseline.outputs.extend(
            new.iter().filter_map(|check| {
                Some((check.plan.name.clone(), executions.of(&check.plan).ok()?))
            }),
        );
    }

    /// The files are taken as the commands leave them, so that what those write is not a change.
    async fn take_present_baseline(&self, goal: &GoalDir) -> Result<(Arc<Baseline>, Round)> {
        let commands = commands::distinct(&self.all);
        let mut executions = Executions::default();
        // The files before each command.
        let mut seen = Vec::new();
        if !commands.is_empty() {
            let temporary = self.temporary_baseline(Origin::AsTheyAre).await?;
            for command in &commands {
                seen.push(self.snapshot(&temporary).await?);
                executions.run(self, command).await;
            }
        }
        let files = self.files_of(Origin::AsTheyAre, Some(goal.clone())).await?;
        seen.push(Arc::clone(files.files()));

        let mut round = Round::new(seen.remove(0));
        let after_command = |(command, files): (&SharedCommand<'_>, _)| Observation::Command {
            checks: command.check_names(),
            files,
        };
        round
            .observations
            .extend(commands.iter().zip(seen).map(after_command));
        let outputs = self
            .all
            .iter()
            .filter(|check| !check.plan.run.is_empty())
            .filter_map(|check| Some((check.plan.name.clone(), executions.of(&check.plan).ok()?)))
            .collect();
        let baseline = Arc::new(Baseline { files, outputs });
        self.call_plugins(&self.all, &baseline, &executions, &mut round)
            .await?;
        Ok((baseline, round))
    }
}
