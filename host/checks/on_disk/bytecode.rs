//! Removes the Python bytecode that may have been compiled from other text than its source has now.
//!
//! Python and pytest reuse bytecode while the source has the same size, and the same modification
//! time to the second. `PYTHONDONTWRITEBYTECODE` does not stop them from reading it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::file_times::{SECOND, Source, Times};
use super::{children, name_of};
use crate::workspace::Snapshot;

/// Bytecode that was written this soon after its source may be from a read just before the edit.
const COMPILE_DELAY: i64 = 2 * SECOND;

/// Removes the bytecode of each source that is in `changed`, or has changed since it was compiled.
/// A file that the snapshot holds, such as a tracked one, is never removed.
pub fn remove_stale(
    root: &Path,
    files: &Snapshot,
    sources: &[Source<'_>],
    changed: &HashSet<PathBuf>,
) {
    let arrivals: HashMap<&Path, i64> = sources
        .iter()
        .filter(|source| source.path.extension().is_some_and(|end| end == "py"))
        .map(|source| (source.path, source.times.arrived))
        .collect();
    let folders: BTreeSet<&Path> = arrivals.keys().filter_map(|path| path.parent()).collect();
    for folder in folders {
        let cache = folder.join("__pycache__");
        // A link could lead out of the workspace.
        if root.join(&cache).is_symlink() {
            continue;
        }
        for child in children(&root.join(&cache)) {
            let compiled = cache.join(child.file_name());
            let source = source_name(name_of(&compiled)).map(|name| folder.join(name));
            let Some((&source, &arrived)) = source.and_then(|path| arrivals.get_key_value(&*path))
            else {
                continue;
            };
            let predates_source = Times::at(&child.path())
                .is_some_and(|times| times.modified < arrived.saturating_add(COMPILE_DELAY));
            let may_be_stale = predates_source || changed.contains(source);
            if may_be_stale && files.get(&compiled.to_string_lossy()).is_none() {
                let outcome = std::fs::remove_file(child.path());
                tracing::debug!(?compiled, ?outcome, "removing bytecode that may be stale");
            }
        }
    }
}

/// Turns a name such as `cart.cpython-313-pytest-9.0.1.pyc` into `cart.py`.
fn source_name(compiled: &str) -> Option<String> {
    let stem = compiled.strip_suffix(".pyc")?;
    let tag = stem.rfind(".cpython-").or_else(|| stem.find('.'))?;
    Some(format!("{}.py", &stem[..tag]))
}
