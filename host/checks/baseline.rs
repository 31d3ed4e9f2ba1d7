//! Holds what the checks compare against: the baseline's files, and what the checks' commands
//! printed then.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use rayon::prelude::*;
use regex::bytes::{Captures, Regex};
use serde::{Deserialize, Serialize};

use super::CheckPlan;
use crate::sandbox::Output;
use crate::secrets::{Secrets, hints_at_env_file};
use crate::store::{self, Blob, BlobFile, Document, GoalDir, Span};
use crate::workspace::{BaselineFiles, Change, Snapshot};

const INDEX_FILE: &str = "outputs.json";
const BLOBS_FILE: &str = "outputs.pack";

pub struct Baseline {
    pub files: Arc<BaselineFiles>,
    /// These are keyed by the check's name and not by its command, so that a check whose command is
    /// corrected still knows which tests there were.
    pub(super) outputs: BTreeMap<String, Vec<Output>>,
}

#[derive(Serialize, Deserialize)]
struct StoredOutputs(BTreeMap<String, Vec<Output<Span>>>);

/// The first release wrote version 1, which has the same shape, but has secrets masked.
impl Document for StoredOutputs {
    const VERSION: u32 = 2;
}

impl Baseline {
    pub(super) fn without_outputs(files: impl Into<Arc<BaselineFiles>>) -> Self {
        Self {
            files: files.into(),
            outputs: BTreeMap::new(),
        }
    }

    pub fn load(goal: &GoalDir, secrets: &Secrets) -> Result<Self> {
        let outputs = load_outputs(goal, secrets)?;
        let files = BaselineFiles::load(goal)?;
        notice_env_files(&files, secrets);
        Ok(Self {
            files: files.into(),
            outputs,
        })
    }

    /// Gives `goal` the baseline of an `earlier` one. The stored files never change, so they are
    /// linked and not copied.
    pub fn inherit(earlier: &GoalDir, goal: &GoalDir, secrets: &Secrets) -> Result<Self> {
        goal.link_files_of(earlier, |name| name.starts_with("baseline."))?;
        Self::load(earlier, secrets)
    }

    /// The same baseline, with the figures that the benchmarks among `plans` gave in `other`'s.
    pub fn with_benchmarks_of(
        &self,
        other: &GoalDir,
        plans: &[CheckPlan],
        secrets: &Secrets,
    ) -> Result<Self> {
        let mut theirs = load_outputs(other, secrets)?;
        theirs.retain(|name, _| {
            plans
                .iter()
                .any(|plan| plan.name == *name && plan.samples().is_some())
        });
        let mut outputs = self.outputs.clone();
        outputs.extend(theirs);
        Ok(Self {
            files: Arc::clone(&self.files),
            outputs,
        })
    }

    /// Stores the commands' output in `goal`.
    pub fn save_outputs(&self, goal: &GoalDir) -> Result<()> {
        let mut blobs = BlobFile::create(&goal.file(BLOBS_FILE))?;
        let mut copy = |blob: &Blob| blobs.copy(blob).map(|copy| copy.span());
        let mut stored = BTreeMap::new();
        for (name, outputs) in &self.outputs {
            let copies = outputs.iter().map(|output| output.try_map(&mut copy));
            stored.insert(name.clone(), copies.collect::<Result<_, _>>()?);
        }
        blobs.sync()?;
        store::save(&goal.file(INDEX_FILE), &StoredOutputs(stored))
    }

    /// Returns `None` if the check has commands that did not run to their end at the baseline.
    pub(super) fn outputs(&self, plan: &CheckPlan) -> Option<&[Output]> {
        if plan.run.is_empty() {
            Some(&[])
        } else {
            self.outputs.get(&plan.name).map(Vec::as_slice)
        }
    }

    /// Returns every file of `current` that differs from this baseline.
    pub(super) fn changes_in<'a>(&'a self, current: &'a Snapshot) -> Vec<Change<'a>> {
        current.changes_since(self.files.files())
    }
}

/// Reads the secrets in the baseline's env files, so that they are masked from now on.
pub(super) fn notice_env_files(baseline: &BaselineFiles, secrets: &Secrets) {
    let paths: Vec<&str> = baseline
        .files()
        .entries()
        .par_iter()
        .with_min_len(4096)
        .map(|entry| &*entry.path)
        .filter(|path| hints_at_env_file(path))
        .collect();
    secrets.scan_paths(paths.into_iter());
}

fn load_outputs(goal: &GoalDir, secrets: &Secrets) -> Result<BTreeMap<String, Vec<Output>>> {
    let mut is_version_1 = false;
    let stored = store::load_migrated(&goal.file(INDEX_FILE), |_, _| {
        is_version_1 = true;
        Ok(())
    })?;
    let StoredOutputs(stored) =
        stored.with_context(|| format!("the baseline of goal {} is missing", goal.id))?;
    let blobs = BlobFile::open(&goal.file(BLOBS_FILE))?;
    let open = |span: &Span| {
        let blob = blobs.blob(*span);
        if is_version_1 {
            unmask_output(blob, secrets)
        } else {
            Ok(blob)
        }
    };
    let mut by_check = BTreeMap::new();
    for (name, outputs) in stored {
        let opened = outputs.iter().map(|output| output.try_map(open));
        by_check.insert(name, opened.collect::<Result<_>>()?);
    }
    Ok(by_check)
}

/// Puts the secrets back into output that the first release stored. A test with a mask in its name
/// would otherwise seem to have been removed.
fn unmask_output(output: Blob, secrets: &Secrets) -> Result<Blob> {
    let masked = output.read(0, usize::MAX)?;
    let mut values = BTreeMap::new();
    let value_of = |found: &Captures<'_>| {
        let mask = String::from_utf8_lossy(&found[0]).into_owned();
        let value = values
            .entry(mask)
            .or_insert_with_key(|mask| unmask(mask, secrets));
        value.clone()
    };
    let masks = Regex::new(r"\[masked:[-.:0-9A-Z_a-z]+\]")?;
    match masks.replace_all(&masked, value_of) {
        Cow::Borrowed(_) => Ok(output),
        Cow::Owned(bytes) => Ok(BlobFile::temporary()?.add(&bytes)?),
    }
}

/// Returns the secret that `mask` stands for, or the mask itself if that variable is gone.
fn unmask(mask: &str, secrets: &Secrets) -> String {
    let mut value = serde_json::Value::from(mask);
    let unmasked = secrets.unmask_json(&mut value);
    match (unmasked, value) {
        (Ok(()), serde_json::Value::String(secret)) => secret,
        _ => mask.to_owned(),
    }
}
