//! Runs one check on two plain folders and recorded output, as a plugin's test case does. The
//! plugin gets its inputs through the same code as in a goal.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::inputs::PluginInputs;
use super::measure::call_plugin;
use super::{ApprovalContext, Baseline, Check, Offered, Rerunner, result};
use crate::goal::{Approvals, CheckResult, Status};
use crate::hint::hinted;
use crate::sandbox::{Inputs, Output, Revision, Scanner};
use crate::secrets::Secrets;
use crate::store::Cache;
use crate::workspace::{BaselineFiles, Entry, Globs, Workspace};

pub struct Trial {
    pub baseline: PathBuf,
    pub current: PathBuf,
    pub baseline_outputs: Option<Vec<Output>>,
    pub outputs: Vec<Output>,
    pub rerunner: Arc<dyn Rerunner>,
    pub allowed_tests: Vec<String>,
}

impl Trial {
    /// git stores no empty folder, so this file keeps one in place. No plugin is granted it.
    pub const PLACEHOLDER: &str = ".gitkeep";

    /// A plugin's own error becomes a result. An `Err` means that the trial proves nothing.
    /// The offer is there only if a user could approve the result.
    pub fn run(self, check: Check) -> Result<(CheckResult, Option<Offered>)> {
        // The cache starts empty, so that every file is really scanned.
        let cache_folder = tempfile::tempdir()?;
        let inputs = Arc::new(self.into_inputs(check, cache_folder.path())?);
        let plan = &inputs.check.plan;
        let result = call_plugin(&inputs).unwrap_or_else(|error| result::from_error(plan, &error));

        let entries = inputs.current.entries();
        let has_files = entries.iter().any(|entry| !entry.path.starts_with('.'));
        let sees_changes = plan.reruns && !inputs.all_changes().is_empty();
        let sees_nothing = inputs.is_granted_nothing() && !sees_changes;
        if result.status == Status::Pass && has_files && sees_nothing {
            return Err(hinted(
                format!(
                    "it passes, but none of its files is granted by {:?}",
                    plan.files
                ),
                "move them, or set `files` in case.toml",
            ));
        }
        ensure_order_is_irrelevant(&inputs)?;
        let offered = result.approval.is_some().then(|| inputs.offered().clone());
        Ok((result, offered))
    }

    fn into_inputs(self, mut check: Check, cache_folder: &Path) -> Result<PluginInputs> {
        // The plan's own list stays as it is, because the plugin can ask for that.
        if !check.plan.files.is_empty() {
            let mut globs = check.plan.files.clone();
            globs.push(format!("!{}", Self::PLACEHOLDER));
            check.files = Globs::new(&globs)?;
        }
        let workspace_at = |root: &Path| {
            let workspace = Workspace::new(root, Cache::new(cache_folder.to_owned()));
            // Reruns cover files that are not granted too, so this one is kept out of the snapshot.
            if let Ok(placeholder) = root.join(Self::PLACEHOLDER).symlink_metadata() {
                workspace.set_own_files(vec![(placeholder.dev(), placeholder.ino())]);
            }
            workspace
        };
        let workspace = workspace_at(&self.current);
        let grants = [&check.files];
        let files = BaselineFiles::copy_of(&workspace_at(&self.baseline), &grants)?;
        let current = files.snapshot(&workspace, &grants)?;
        let mut baseline = Baseline::without_outputs(files);
        if let Some(outputs) = self.baseline_outputs {
            baseline.outputs.insert(check.plan.name.clone(), outputs);
        }
        let approval = ApprovalContext {
            approvals: Approvals {
                allowed_tests: self.allowed_tests,
                approved: Vec::new(),
            },
            // A trial shows no diff, so there is nothing to mask.
            secrets: Arc::new(Secrets::new(cache_folder, &BTreeMap::new(), &[])),
        };
        let inputs = PluginInputs::new(
            Arc::new(check.with_approval(&approval)),
            Arc::new(workspace),
            Arc::new(baseline),
            current,
            self.outputs,
        );
        Ok(inputs.with_rerunner(self.rerunner))
    }
}

/// Holds what a fresh instance of the plugin says about one file.
struct IsolatedScan<'a> {
    at: Revision,
    entry: &'a Entry,
    answer: String,
}

/// Scans each file alone, and then all of them forwards and backwards in one instance. Facts are
/// cached file by file, so a scanner that keeps state would give other answers from run to run.
fn ensure_order_is_irrelevant(inputs: &PluginInputs) -> Result<()> {
    let options = inputs.check.plan.options.to_string();
    let new_scanner = || inputs.check.plugin.scanner().map(Scanner::muted);
    let scan = |scanner: &mut Scanner, at: Revision, entry: &Entry| {
        let content = inputs.content(at, entry)?;
        anyhow::Ok(match scanner.scan(&options, &entry.path, &content) {
            Ok(Some(fact)) => fact,
            Ok(None) => "nothing".to_owned(),
            Err(error) => format!("an error: {error:#}"),
        })
    };
    let rescan_together = |files: &[IsolatedScan<'_>]| {
        let mut scanner = new_scanner()?;
        for file in files {
            let answer = scan(&mut scanner, file.at, file.entry)?;
            if answer != file.answer {
                return Err(order_error(file, &answer));
            }
        }
        Ok(())
    };

    let mut files = Vec::new();
    for at in inputs.scanned_revisions() {
        for entry in inputs.files(at)? {
            let answer = scan(&mut new_scanner()?, at, entry)?;
            files.push(IsolatedScan { at, entry, answer });
        }
    }
    if files.is_empty() {
        return Ok(());
    }
    rescan_together(&files)?;
    files.reverse();
    rescan_together(&files)
}

fn order_error(file: &IsolatedScan<'_>, after_others: &str) -> anyhow::Error {
    let path = &file.entry.path;
    let alone = &file.answer;
    hinted(
        format!(
            "the scanner's answer for {path} depends on the order of files: \
             alone it is {alone}, and after others it is {after_others}"
        ),
        "keep nothing from one `scan` to the next, and combine the facts in `check`",
    )
}
