//! Finds the report files that a check's command may have written.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::paths::path_bytes;
use super::{Entry, Globs, Kind, Stamp};

/// Maps each file's relative path to its full path and its stamp.
pub type ReportFiles = BTreeMap<String, (PathBuf, Stamp)>;

/// Returns the regular files under `root` that `globs` grant, whether or not they are ignored.
pub fn find_reports(root: &Path, globs: &Globs) -> ReportFiles {
    let mut reports = ReportFiles::new();
    for prefix in globs.literal_prefixes() {
        let mut walk = ignore::WalkBuilder::new(root.join(prefix));
        walk.standard_filters(false).filter_entry(|child| {
            child.file_name() != ".git" && child.file_name() != "node_modules"
        });
        for child in walk.build().flatten() {
            if let Some((path, stamp)) = granted_file(root, child.path(), globs) {
                reports.insert(path, (child.into_path(), stamp));
            }
        }
    }
    reports
}

fn granted_file(root: &Path, file: &Path, globs: &Globs) -> Option<(String, Stamp)> {
    let entry = Entry::new(path_bytes(file.strip_prefix(root).ok()?), Kind::File);
    if !globs.grants(&entry) {
        return None;
    }
    let entry = entry.with_metadata(file.symlink_metadata())?;
    if entry.kind == Kind::Link {
        return None;
    }
    Some((entry.path.to_string(), entry.stamp?))
}
