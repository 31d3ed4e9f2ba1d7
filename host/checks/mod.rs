//! Measures the workspace: runs the checks' commands, takes a snapshot, and calls their plugins.

mod added;
mod approval;
mod baseline;
mod benchmark;
mod byproducts;
mod check;
mod commands;
mod describe;
mod facts;
mod inputs;
mod live_rerun;
mod measure;
mod new_baseline;
mod on_disk;
mod programs;
mod recording;
mod rerun;
mod result;
mod round;
mod trial;

use std::sync::Arc;

use anyhow::Result;

pub use added::BaselineAge;
pub use approval::{ApprovalContext, Offered};
pub use baseline::Baseline;
pub use byproducts::{load_byproducts, save_byproducts};
pub use check::{Check, CheckPlan};
pub use describe::{CheckDescriptions, describe_results};
pub use inputs::PluginInputs;
pub use new_baseline::Origin;
pub use on_disk::own_python_path;
pub use programs::{MissingProgram, missing_program};
pub use recording::{Recording, Rerun};
pub use rerun::Rerunner;
pub use round::Round;
pub use trial::Trial;

use crate::process::{Launcher, blocking};
use crate::workspace::{Globs, Snapshot, Workspace};

#[derive(Clone)]
pub struct Checks {
    pub all: Vec<Arc<Check>>,
    pub workspace: Arc<Workspace>,
    pub launcher: Launcher,
}

impl Checks {
    pub fn descriptions(&self) -> CheckDescriptions {
        self.all
            .iter()
            .filter_map(|check| Some((check.plan.name.clone(), check.plan.description()?)))
            .collect()
    }

    pub fn names(&self) -> Vec<String> {
        self.all
            .iter()
            .map(|check| check.plan.name.clone())
            .collect()
    }

    /// Returns the `files` globs of every check.
    fn grants(&self) -> Vec<&Globs> {
        self.all.iter().map(|check| &check.files).collect()
    }

    /// Takes a snapshot, and reads any new env file in it for secrets, so that they are masked
    /// before a result or a diff can show them.
    pub async fn snapshot(&self, baseline: &Arc<Baseline>) -> Result<Arc<Snapshot>> {
        let checks = self.clone();
        let baseline = Arc::clone(baseline);
        blocking(move || {
            let grants = checks.grants();
            let files = baseline.files.snapshot(&checks.workspace, &grants)?;
            let changes = baseline.changes_in(&files);
            let changed_paths = changes.iter().map(|change| &*change.entry.path);
            checks.launcher.secrets.scan_paths(changed_paths);
            Ok(files)
        })
        .await
    }
}
