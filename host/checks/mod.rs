//! Measures the workspace: runs the checks' commands, takes a snapshot, and calls their plugins.

mod baseline;
mod byproducts;
mod check;
mod commands;
mod describe;
mod facts;
mod inputs;
mod result;
mod round;
mod trial;

use std::sync::Arc;

use anyhow::Result;

pub use baseline::{Baseline, Origin};
pub use byproducts::{load_byproducts, save_byproducts};
pub use check::{Check, CheckPlan};
pub use describe::{CheckDescriptions, describe_results};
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

fn grants(checks: &[Arc<Check>]) -> Vec<&Globs> {
    checks.iter().map(|check| &check.files).collect()
}

impl Checks {
    pub fn descriptions(&self) -> CheckDescriptions {
        self.all
            .iter()
            .filter_map(|check| Some((check.plan.name.clone(), check.plan.about()?)))
            .collect()
    }

    pub fn names(&self) -> Vec<String> {
        self.all
            .iter()
            .map(|check| check.plan.name.clone())
            .collect()
    }

    /// Any new env file in it is read for secrets too, before a result or a diff can show them.
    pub async fn snapshot(&self, baseline: &Arc<Baseline>) -> Result<Arc<Snapshot>> {
        let (checks, baseline) = (self.clone(), Arc::clone(baseline));
        blocking(move || {
            let files = baseline
                .files
                .snapshot(&checks.workspace, &grants(&checks.all))?;
            let changes = files.changes_since(baseline.files.files());
            checks
                .launcher
                .secrets
                .notice_files(changes.iter().map(|change| &*change.entry.path));
            Ok(files)
        })
        .await
    }
}
