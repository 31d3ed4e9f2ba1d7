//! What a snapshot passes over, and which of that is work done since the baseline.
//!
//! Ignored trees can be huge, so nothing here hashes them: a file's change time says whether it is new.

use std::collections::VecDeque;
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::git::is_repository;
use super::ignores::read_rules;
use super::snapshot::escape;
use super::stamp::nanoseconds;
use super::{BaselineFiles, Snapshot, Workspace};
use crate::generated::{has_cache_name, has_node_manifest, is_generated};
use crate::text::encoding::decode;

/// How many names are read in one ignored folder, from its top down, and in all of them.
const MAX_NAMES_A_FOLDER: usize = 2000;
const MAX_NAMES: usize = 20_000;
/// With more new files than this, their folder is named in their place.
const MAX_NAMED_FILES: usize = 3;

/// An ignored file, or an ignored folder that the walk did not enter.
#[derive(Clone, Debug)]
pub struct Skipped {
    /// From the workspace's root.
    pub path: PathBuf,
    pub is_folder: bool,
}

/// What is new or changed in one ignored place.
#[derive(Debug)]
pub struct UnseenWork {
    place: String,
    pub files: Vec<String>,
}

impl UnseenWork {
    /// A few names that stand for the files that are `wanted`.
    pub fn names(&self, wanted: impl Fn(&str) -> bool) -> Vec<String> {
        let files: Vec<&String> = self.files.iter().filter(|file| wanted(file)).collect();
        if files.len() > MAX_NAMED_FILES {
            vec![format!("{}/", self.place)]
        } else {
            files.into_iter().cloned().collect()
        }
    }
}

pub fn text_of(path: &Path) -> String {
    escape(path.as_os_str().as_bytes())
}

impl Workspace {
    /// The names in `folder`, which is absolute or from the root, less `.git` and goalpost's own files.
    pub(super) fn children(&self, folder: &Path) -> Vec<(PathBuf, std::fs::DirEntry)> {
        let own_files = self.own_files();
        let listing = std::fs::read_dir(self.root.join(folder))
            .into_iter()
            .flatten()
            .flatten();
        let others = listing
            .filter(|child| child.file_name() != ".git" && !super::walk::is_own(&own_files, child));
        let mut children: Vec<_> = others
            .map(|child| (folder.join(child.file_name()), child))
            .collect();
        children.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        children
    }

    /// The files under `folder`, nearest first and without caches, until `budget` names have been read.
    pub(super) fn work_under(&self, folder: &Path, budget: &mut usize) -> Vec<PathBuf> {
        let mut files = Vec::new();
        let mut folders = VecDeque::from([folder.to_owned()]);
        while let Some(folder) = folders.pop_front().filter(|_| *budget > 0) {
            let children = self.children(&folder).into_iter().take(*budget);
            *budget -= children.len();
            for (path, child) in children.filter(|(path, _)| !has_cache_name(path)) {
                if !child.file_type().is_ok_and(|kind| kind.is_dir()) {
                    files.push(path);
                } else if !is_generated(&self.root.join(&path)) {
                    folders.push_back(path);
                }
            }
        }
        files
    }

    /// The ignored files that may be somebody's work, by the place where `snapshot` skipped them.
    pub(super) fn ignored_work<'a>(
        &'a self,
        snapshot: &'a Snapshot,
    ) -> impl Iterator<Item = (&'a Path, Vec<PathBuf>)> {
        let mut left = MAX_NAMES;
        snapshot
            .skipped
            .iter()
            .filter(|skipped| self.may_hold_work(skipped))
            .map(move |skipped| {
                if !skipped.is_folder {
                    return (&*skipped.path, vec![skipped.path.clone()]);
                }
                // Each folder gets a look at its first few names, however many the others have used.
                let allowed = left.clamp(MAX_NAMED_FILES + 1, MAX_NAMES_A_FOLDER);
                let mut budget = allowed;
                let files = self.work_under(&skipped.path, &mut budget);
                left = left.saturating_sub(allowed - budget);
                (&*skipped.path, files)
            })
    }

    fn may_hold_work(&self, Skipped { path, is_folder }: &Skipped) -> bool {
        if !is_folder {
            return !has_cache_name(path);
        }
        let folder = self.root.join(path);
        if path.ends_with("node_modules") {
            // npm may make one at the root, but in another folder only beside a manifest.
            return path.parent() != Some(Path::new("")) && !has_node_manifest(&folder);
        }
        // Python's own files there all have the names of caches.
        path.ends_with("__pycache__")
            || !(has_cache_name(path)
                || is_generated(&folder)
                || folder.join("CACHEDIR.TAG").exists())
    }

    /// The submodules that have no files on disk.
    pub(super) fn missing_submodules(&self, current: &Snapshot) -> Vec<String> {
        let top = self
            .root
            .ancestors()
            .find(|folder| is_repository(folder))
            .map(Path::to_owned);
        let nested = current
            .repositories
            .iter()
            .map(|folder| self.root.join(folder));
        let mut missing = Vec::new();
        for repository in top.into_iter().chain(nested) {
            let text = read_rules(&repository.join(".gitmodules")).unwrap_or_default();
            let text = decode(&text);
            let settings = text.lines().filter_map(|line| line.split_once('='));
            for (_, path) in settings.filter(|(key, _)| key.trim() == "path") {
                let folder = repository.join(path.trim().trim_matches('"'));
                if std::fs::read_dir(&folder).is_ok_and(|mut listing| listing.next().is_none()) {
                    missing.extend(folder.strip_prefix(&self.root).map(text_of));
                }
            }
        }
        missing
    }
}

impl BaselineFiles {
    /// The ignored files and folders that are new or changed since this baseline, less caches and dependencies.
    /// A folder's name ends with `/`. The answer is worked out once for each snapshot, and that reads the disk.
    pub fn unseen_work(&self, workspace: &Workspace, current: &Snapshot) -> Vec<String> {
        self.unseen(workspace, current)
            .iter()
            .flat_map(|work| work.names(|_| true))
            .collect()
    }

    pub(super) fn unseen<'a>(
        &self,
        workspace: &Workspace,
        current: &'a Snapshot,
    ) -> &'a [UnseenWork] {
        current.unseen.get_or_init(|| {
            let is_new = |file: &&PathBuf| {
                workspace
                    .root
                    .join(file)
                    .symlink_metadata()
                    .is_ok_and(|metadata| self.is_new_work(file, &metadata))
            };
            let new_in = |(place, files): (&Path, Vec<PathBuf>)| UnseenWork {
                place: text_of(place),
                files: files
                    .iter()
                    .filter(is_new)
                    .map(|file| text_of(file))
                    .collect(),
            };
            workspace
                .ignored_work(current)
                .map(new_in)
                .filter(|work| !work.files.is_empty())
                .collect()
        })
    }

    pub(super) fn is_new_work(&self, file: &Path, metadata: &Metadata) -> bool {
        // Restoring a workspace from an archive renews every change time, and keeps the modification times.
        if self.had_ignored(file) {
            return self.is_before(metadata.mtime(), metadata.mtime_nsec());
        }
        self.is_touched(metadata)
    }

    /// Whether a file was made, written or renamed since this baseline, or a folder had a name added.
    pub(super) fn is_touched(&self, metadata: &Metadata) -> bool {
        self.is_before(metadata.ctime(), metadata.ctime_nsec())
    }

    fn is_before(&self, seconds: i64, fraction: i64) -> bool {
        // A file system that keeps only whole seconds may mean the end of that second.
        let event = if fraction == 0 {
            nanoseconds(seconds + 1, 0)
        } else {
            nanoseconds(seconds, fraction)
        };
        self.extras().time.is_some_and(|time| time < event)
    }

    pub(super) fn had_ignored(&self, file: &Path) -> bool {
        self.extras().ignored.contains(&text_of(file))
    }
}
