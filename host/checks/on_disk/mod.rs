//! Makes a check's command test the files that are in the workspace now, and not an earlier build
//! of them or another checkout. Nothing here changes the content of a file that a snapshot holds.

mod bytecode;
mod file_times;
mod node_links;
mod python_path;
mod stale_builds;

use std::fs::DirEntry;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use node_links::ensure_own_node_packages;
pub use python_path::own_python_path;

use super::{Baseline, Checks};
use crate::process::blocking;
use crate::workspace::Snapshot;

impl Checks {
    /// Keeps the next commands from reusing what was compiled from an earlier state of `files`.
    pub(super) async fn invalidate_stale_builds(&self, baseline: &Baseline, files: &Arc<Snapshot>) {
        let root = self.workspace.root.clone();
        let changed = baseline
            .changes_in(files)
            .iter()
            .map(|change| change.entry.disk_path().to_owned())
            .collect();
        let files = Arc::clone(files);
        let baseline_time = baseline.files.time().unwrap_or(i64::MAX);
        blocking(move || {
            let sources = file_times::sources(&root, &files);
            bytecode::remove_stale(&root, &files, &sources, &changed);
            stale_builds::touch_restored(&root, &sources, baseline_time);
        })
        .await;
    }
}

/// Lists a folder. One that cannot be read counts as empty.
fn children(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten()
}

fn name_of(path: &Path) -> &str {
    let name = path.file_name().and_then(|name| name.to_str());
    name.unwrap_or_default()
}

/// Returns "" for anything but a readable file, because reading a FIFO would block.
fn read_text(file: &Path) -> String {
    if !file.is_file() {
        return String::new();
    }
    std::fs::read_to_string(file).unwrap_or_default()
}

/// Returns whether `script` has one of the space-separated `words`.
fn mentions(script: &str, words: &str) -> bool {
    script
        .split(|c: char| !c.is_alphanumeric())
        .any(|word| words.split(' ').any(|known| known == word))
}

/// Returns whether `folder` is outside the workspace, or in another checkout that is nested in it.
/// Both paths must be canonical.
fn is_elsewhere(root: &Path, folder: &Path) -> bool {
    let mut below_root = folder.ancestors().take_while(|above| *above != root);
    !folder.starts_with(root) || below_root.any(|above| above.join(".git").exists())
}

/// Returns the places in the workspace that could correspond to `other`, a folder of another
/// checkout. Each is `root` joined with a suffix of `other`, and the longest comes first.
fn counterparts(root: &Path, other: &Path) -> Vec<PathBuf> {
    let parts: Vec<_> = other.components().collect();
    (1..=parts.len())
        .map(|skipped| root.join(parts[skipped..].iter().collect::<PathBuf>()))
        .filter_map(|folder| folder.canonicalize().ok())
        .collect()
}
