//! Names what a check's globs cover but no snapshot holds: new ignored files, submodules that are
//! not checked out, and paths outside a sparse checkout.

use std::path::{Path, PathBuf};

use super::view::CheckView;
use crate::text::encoding::decode;
use crate::workspace::ignores::read_regular_file;
use crate::workspace::paths::path_text;
use crate::workspace::{Snapshot, ignored_work, is_repository};

/// Returns each path, with the reason after it in brackets.
pub fn find(view: &CheckView<'_>) -> Vec<String> {
    let globs = view.globs;
    let extras = view.baseline.extras();
    let mut omitted = Vec::new();
    for work in ignored_work::since_baseline(extras, view.workspace, view.current) {
        let names = work.names(|file| globs.would_grant(file));
        omitted.extend(names.iter().map(|name| format!("{name} (ignored)")));
    }
    for path in missing_submodules(&view.workspace.root, view.current) {
        if globs.may_grant_under(Path::new(&path)) {
            omitted.push(format!("{path}/ (a submodule that is not checked out)"));
        }
    }
    for path in &extras.sparse {
        let is_granted = match path.strip_suffix('/') {
            Some(folder) => globs.may_grant_under(Path::new(folder)),
            None => globs.would_grant(path),
        };
        if is_granted && !view.full_path(Path::new(path)).exists() {
            omitted.push(format!("{path} (outside the sparse checkout)"));
        }
    }
    omitted
}

/// Returns the submodules in the workspace whose folders are empty.
fn missing_submodules(root: &Path, current: &Snapshot) -> Vec<String> {
    let outermost = root.ancestors().find(|folder| is_repository(folder));
    let nested = current.repositories.iter().map(|folder| root.join(folder));
    let repositories = outermost.map(Path::to_owned).into_iter().chain(nested);
    repositories
        .flat_map(|top| submodule_folders(&top))
        .filter(|folder| is_empty(folder))
        .filter_map(|folder| folder.strip_prefix(root).map(path_text).ok())
        .collect()
}

/// Reads the `path` settings of the `.gitmodules` in `top`.
fn submodule_folders(top: &Path) -> Vec<PathBuf> {
    let bytes = read_regular_file(&top.join(".gitmodules")).unwrap_or_default();
    decode(&bytes)
        .lines()
        .filter_map(|line| line.split_once('='))
        .filter(|(key, _)| key.trim() == "path")
        .map(|(_, path)| top.join(path.trim().trim_matches('"')))
        .collect()
}

fn is_empty(folder: &Path) -> bool {
    std::fs::read_dir(folder).is_ok_and(|mut listing| listing.next().is_none())
}
