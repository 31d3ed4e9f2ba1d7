//! Lists the files that the worker has changed, for the journal and the report.

use std::sync::Arc;

use crate::goal::{Byproducts, ChangeSummary, ChangedFile};
use crate::workspace::{BaselineFiles, Snapshot, Workspace};

const MAX_LISTED_FILES: usize = 200;
const MAX_IGNORED_PATHS: usize = 20;

pub(super) fn summarize(
    workspace: &Workspace,
    baseline: &BaselineFiles,
    files: &Arc<Snapshot>,
    byproducts: &Byproducts,
) -> ChangeSummary {
    let changes = byproducts.work_in(files, baseline.files());
    let listed = changes
        .iter()
        .take(MAX_LISTED_FILES)
        .map(|change| ChangedFile {
            path: change.path.to_string(),
            change: change.kind(),
        });
    let mut ignored = baseline.ignored_work(workspace, files);
    if ignored.len() > MAX_IGNORED_PATHS {
        let left_out = ignored.split_off(MAX_IGNORED_PATHS);
        ignored.push(format!("[cut: {} more]", left_out.len()));
    }
    ChangeSummary {
        total: changes.len(),
        files: listed.collect(),
        ignored,
    }
}
