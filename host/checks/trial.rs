//! Runs one check on two plain folders and recorded output, by the same path as a goal does.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::inputs::PluginInputs;
use super::{Baseline, Check, Checks, commands, result};
use crate::goal::{CheckResult, Status};
use crate::hint::hinted;
use crate::sandbox::{Inputs, Output, Revision, Scanner};
use crate::store::Cache;
use crate::workspace::{BaselineFiles, Workspace};

pub struct Trial {
    pub baseline: PathBuf,
    pub current: PathBuf,
    pub baseline_outputs: Option<Vec<Output>>,
    pub outputs: Vec<Output>,
}

impl Trial {
    /// A plugin's own error is a result. The outer error is for a trial that proves nothing.
    pub fn run(self, check: Check) -> Result<CheckResult> {
        // With a cache of its own, every file is really scanned.
        let cache = tempfile::tempdir()?;
        let workspace = |root: &Path| Workspace::new(root, Cache::new(cache.path().to_owned()));
        let (check, now) = (Arc::new(check), Arc::new(workspace(&self.current)));
        let files = BaselineFiles::copy_of(&workspace(&self.baseline), &[&check.files])?;
        let current = files.snapshot(&now, &[&check.files])?;
        let outputs = BTreeMap::from_iter(
            self.baseline_outputs
                .map(|outputs| (check.plan.name.clone(), outputs)),
        );
        let baseline = Arc::new(Baseline { files, outputs });
        let has_files = current
            .entries()
            .iter()
            .any(|entry| !entry.path.starts_with('.'));
        let inputs = Arc::new(PluginInputs::new(
            Arc::clone(&check),
            now,
            baseline,
            current,
            self.outputs,
        ));
        let result = inputs
            .check()
            .unwrap_or_else(|error| result::failed(&check.plan, &error));
        if result.status == Status::Pass && has_files && inputs.is_granted_nothing() {
            return Err(hinted(
                format!(
                    "it passes, but none of its files is granted by {:?}",
                    check.plan.files
                ),
                "move them, or set `files` in case.toml",
            ));
        }
        ensure_order_is_irrelevant(&inputs)?;
        Ok(result)
    }
}

/// Facts are cached file by file, so a scanner that remembers gives answers that change from run to run.
fn ensure_order_is_irrelevant(inputs: &PluginInputs) -> Result<()> {
    let options = inputs.check.plan.options.to_string();
    let mut files = Vec::new();
    for at in inputs.scanned_revisions() {
        files.extend(inputs.files(at)?.into_iter().map(|entry| (at, entry)));
    }
    let scan = |scanner: &mut Scanner, (at, entry): (Revision, &crate::workspace::Entry)| {
        let fact = scanner.scan(&options, &entry.path, &inputs.content(at, entry)?);
        anyhow::Ok(fact.map_or_else(
            |error| format!("an error: {error:#}"),
            |fact| fact.unwrap_or("nothing".to_owned()),
        ))
    };
    let new_scanner = || inputs.check.plugin.scanner().map(Scanner::muted);
    let alone = files
        .iter()
        .map(|file| scan(&mut new_scanner()?, *file))
        .collect::<Result<Vec<_>>>()?;
    let forward = files.iter().zip(&alone);
    for order in [forward.clone().collect::<Vec<_>>(), forward.rev().collect()]
        .iter()
        .filter(|order| !order.is_empty())
    {
        let mut scanner = new_scanner()?;
        for (file, alone) in order {
            let among_others = scan(&mut scanner, **file)?;
            if among_others != **alone {
                return Err(hinted(
                    format!(
                        "the scanner's answer for {} depends on the order of files: alone it is {alone}, and after others it is {among_others}",
                        file.1.path
                    ),
                    "keep nothing from one `scan` to the next, and combine the facts in `check`",
                ));
            }
        }
    }
    Ok(())
}

impl Checks {
    /// Runs the commands of the first check, and gives all that its plugin would see.
    pub async fn inputs_of_first(&self, baseline: Arc<Baseline>) -> Result<impl Inputs + use<>> {
        let check = Arc::clone(&self.all[0]);
        let outputs = commands::run(self, &self.all[..1]).await.of(&check.plan)?;
        let current = self.snapshot(&baseline).await?;
        Ok(PluginInputs::new(
            check,
            Arc::clone(&self.workspace),
            baseline,
            current,
            outputs,
        ))
    }
}
