//! Looks into the ignored places that a snapshot skips, for work that was done since the baseline.
//!
//! Ignored trees can be huge, so nothing here hashes a file. Its timestamps say whether it is new.

use std::collections::VecDeque;
use std::fs::DirEntry;
use std::path::{Path, PathBuf};

use super::baseline::Extras;
use super::paths::path_text;
use super::snapshot::Skipped;
use super::{Snapshot, Workspace};
use crate::generated::{has_cache_name, has_node_manifest, is_generated};

/// At most this many names are read in one ignored folder, from its top down.
const MAX_NAMES_PER_FOLDER: usize = 2000;
/// Once this many names have been read in all, each further folder gets only a brief look.
const MAX_NAMES: usize = 20_000;
/// If a folder has more new files than this, the folder is named instead of them.
const MAX_NAMED_FILES: usize = 3;

/// Lists the files that are new or changed in one ignored file or folder.
#[derive(Debug)]
pub struct IgnoredWork {
    path: String,
    files: Vec<String>,
}

impl IgnoredWork {
    /// Names the files that are `wanted`, or their folder if there are more than a few.
    pub fn names(&self, wanted: impl Fn(&str) -> bool) -> Vec<String> {
        let files: Vec<&String> = self.files.iter().filter(|file| wanted(file)).collect();
        if files.len() > MAX_NAMED_FILES {
            vec![format!("{}/", self.path)]
        } else {
            files.into_iter().cloned().collect()
        }
    }
}

/// Returns the ignored files that are new or changed. The answer is cached in `current`.
pub fn since_baseline<'a>(
    baseline: &Extras,
    workspace: &Workspace,
    current: &'a Snapshot,
) -> &'a [IgnoredWork] {
    let is_new = |file: &&PathBuf| {
        let metadata = workspace.root.join(file).symlink_metadata();
        metadata.is_ok_and(|metadata| baseline.is_new_work(file, &metadata))
    };
    let new_work = |(path, files): (&Path, Vec<PathBuf>)| {
        let new_files = files.iter().filter(is_new);
        IgnoredWork {
            path: path_text(path),
            files: new_files.map(|file| path_text(file)).collect(),
        }
    };
    current.ignored_work.get_or_init(|| {
        list(workspace, current)
            .into_iter()
            .map(new_work)
            .filter(|work| !work.files.is_empty())
            .collect()
    })
}

/// Returns each path that `snapshot` skipped, with the files in it that may be somebody's work.
pub fn list<'a>(workspace: &Workspace, snapshot: &'a Snapshot) -> Vec<(&'a Path, Vec<PathBuf>)> {
    let mut found = Vec::new();
    let mut names_left = MAX_NAMES;
    for skipped in &snapshot.skipped {
        if !may_hold_work(&workspace.root, skipped) {
            continue;
        }
        let path = skipped.path.as_path();
        if !skipped.is_folder {
            found.push((path, vec![path.to_owned()]));
            continue;
        }
        // The first few names of each folder are read, however many the others have used.
        let limit = names_left.clamp(MAX_NAMED_FILES + 1, MAX_NAMES_PER_FOLDER);
        let listing = list_folder(workspace, path, limit);
        names_left = names_left.saturating_sub(listing.names_read);
        found.push((path, listing.files));
    }
    found
}

fn may_hold_work(root: &Path, skipped: &Skipped) -> bool {
    let path = &skipped.path;
    if !skipped.is_folder {
        return !has_cache_name(path);
    }
    let folder = root.join(path);
    if path.ends_with("node_modules") {
        // npm may make this folder at the root, but anywhere else only beside a manifest.
        let is_at_root = path.parent() == Some(Path::new(""));
        return !is_at_root && !has_node_manifest(&folder);
    }
    if path.ends_with("__pycache__") {
        // Python's own files there are all left out by their extension, so any other is work.
        return true;
    }
    let is_cache =
        has_cache_name(path) || is_generated(&folder) || folder.join("CACHEDIR.TAG").exists();
    !is_cache
}

#[derive(Default)]
pub struct FolderListing {
    pub files: Vec<PathBuf>,
    pub names_read: usize,
}

/// Lists the files under `folder` breadth first, until it has read `max_names` names. It leaves out
/// caches and generated folders.
pub fn list_folder(workspace: &Workspace, folder: &Path, max_names: usize) -> FolderListing {
    let mut listing = FolderListing::default();
    let mut queue = VecDeque::from([folder.to_owned()]);
    while let Some(folder) = queue.pop_front() {
        if listing.names_read == max_names {
            break;
        }
        let mut children = children(workspace, &folder);
        children.truncate(max_names - listing.names_read);
        listing.names_read += children.len();
        for (path, child) in children {
            if has_cache_name(&path) {
                continue;
            }
            if !child.file_type().is_ok_and(|kind| kind.is_dir()) {
                listing.files.push(path);
            } else if !is_generated(&workspace.root.join(&path)) {
                queue.push_back(path);
            }
        }
    }
    listing
}

/// Returns the sorted children of `folder`, which is absolute or relative to the root. It leaves
/// out `.git` and goalpost's own files.
pub fn children(workspace: &Workspace, folder: &Path) -> Vec<(PathBuf, DirEntry)> {
    let Ok(listing) = std::fs::read_dir(workspace.root.join(folder)) else {
        return Vec::new();
    };
    let own_files = workspace.own_files();
    let mut children: Vec<_> = listing
        .flatten()
        .filter(|child| child.file_name() != ".git" && !own_files.contains_listed(child))
        .map(|child| (folder.join(child.file_name()), child))
        .collect();
    children.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
    children
}
