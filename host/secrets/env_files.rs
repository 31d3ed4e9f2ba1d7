//! Finds the workspace's env files, and notices when they change.
//!
//! Env files are usually ignored by git, and so are missing from a snapshot. That is why this file
//! searches the folders itself.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::file_names::{is_env_file, is_manifest, split_path};
use crate::generated::is_generated;
use crate::text::encoding::decode;

/// This many folders, those nearest to the root, are watched for new env files. Each costs one
/// `stat` on every refresh.
const MAX_WATCHED_FOLDERS: usize = 200;
/// This many further folders are probed once for the [`USUAL_NAMES`].
const MAX_PROBED_FOLDERS: usize = 2000;
const MAX_FOLDER_ENTRIES: usize = 5000;
const MAX_FILES: usize = 1000;
const MAX_FILE_BYTES: u64 = 1 << 20;
const USUAL_NAMES: [&str; 3] = [".env", ".env.local", ".env.production"];

pub struct EnvFiles {
    root: PathBuf,
    /// Each watched folder has its stamp from when it was last listed, or `None` if it must be
    /// listed again.
    folders: BTreeMap<PathBuf, Option<Stamp>>,
    files: BTreeMap<PathBuf, Option<Stamp>>,
    probed: HashSet<PathBuf>,
    /// The folders in which a snapshot has shown a manifest, and whether each has been listed.
    packages: BTreeMap<String, bool>,
}

/// The metadata that changes whenever a file or a folder does.
#[derive(Clone, Copy, PartialEq)]
struct Stamp {
    inode: u64,
    size: u64,
    changed: (i64, i64),
}

impl Stamp {
    fn of(metadata: &Metadata) -> Self {
        Self {
            inode: metadata.ino(),
            size: metadata.len(),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }

    /// Returns `None` just after a change, because a second change within the same tick of the file
    /// system's clock would leave the stamp as it is.
    fn if_settled(metadata: &Metadata) -> Option<Self> {
        let tick = if metadata.ctime_nsec() == 0 {
            Duration::from_secs(2)
        } else {
            Duration::from_millis(20)
        };
        let changed = Duration::new(
            metadata.ctime().try_into().ok()?,
            metadata.ctime_nsec().try_into().ok()?,
        );
        let age = SystemTime::UNIX_EPOCH.elapsed().ok()?.abs_diff(changed);
        (age > tick).then(|| Self::of(metadata))
    }
}

impl EnvFiles {
    pub fn new(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            folders: BTreeMap::from([(root.to_owned(), None)]),
            files: BTreeMap::new(),
            probed: HashSet::new(),
            packages: BTreeMap::new(),
        }
    }

    /// Tracks the env files among `paths`, and notes the folder of each manifest for a later
    /// search.
    pub fn notice<'a>(&mut self, paths: impl Iterator<Item = &'a str>) {
        for path in paths {
            let (folder, name) = split_path(path);
            if is_env_file(path) {
                self.add_file(self.root.join(path));
            } else if is_manifest(name) && self.packages.len() < MAX_PROBED_FOLDERS {
                self.packages.entry(folder.to_owned()).or_default();
            }
        }
    }

    /// Returns the text of each env file that is new or has changed since the last call.
    pub fn read_changed(&mut self) -> Vec<String> {
        self.search_changed_folders();
        self.search_new_packages();
        let mut texts = Vec::new();
        for (file, stamp) in &mut self.files {
            // Reading a named pipe, which some password managers put here, would block.
            let Some(metadata) = changed(file, *stamp).filter(Metadata::is_file) else {
                continue;
            };
            *stamp = Stamp::if_settled(&metadata);
            if metadata.len() <= MAX_FILE_BYTES
                && let Ok(bytes) = std::fs::read(file)
            {
                texts.push(decode(&bytes).into_owned());
            }
        }
        texts
    }

    /// Searches breadth first, so that the watched folders are those nearest to the root.
    fn search_changed_folders(&mut self) {
        let mut queue: VecDeque<PathBuf> = self
            .folders
            .iter()
            .filter(|(folder, stamp)| changed(folder, **stamp).is_some())
            .map(|(path, _)| path.clone())
            .collect();
        // The worker is likely to be working in a folder that appears during a run, so later
        // searches have a higher limit.
        let is_first_search = self.folders.len() == 1;
        let max_watched = if is_first_search {
            MAX_WATCHED_FOLDERS
        } else {
            2 * MAX_WATCHED_FOLDERS
        };
        while let Some(folder) = queue.pop_front() {
            let Ok(metadata) = folder.metadata() else {
                continue;
            };
            self.folders
                .insert(folder.clone(), Stamp::if_settled(&metadata));
            for child in self.scan_folder(&folder) {
                if self.folders.contains_key(&child) || self.probed.contains(&child) {
                    continue;
                }
                if self.folders.len() >= max_watched {
                    self.probe(child);
                } else if !is_generated(&child) {
                    self.folders.insert(child.clone(), None);
                    queue.push_back(child);
                }
            }
        }
    }

    fn search_new_packages(&mut self) {
        let mut unlisted = Vec::new();
        for (folder, is_listed) in &mut self.packages {
            if !*is_listed {
                *is_listed = true;
                unlisted.push(self.root.join(folder));
            }
        }
        for folder in unlisted {
            if !self.folders.contains_key(&folder) {
                self.scan_folder(&folder);
            }
        }
    }

    /// Tracks the env files in `folder`, and returns its subfolders.
    fn scan_folder(&mut self, folder: &Path) -> Vec<PathBuf> {
        let Ok(entries) = std::fs::read_dir(folder) else {
            return Vec::new();
        };
        let relative = folder.strip_prefix(&self.root).unwrap_or(folder);
        let mut subfolders = Vec::new();
        for entry in entries.flatten().take(MAX_FOLDER_ENTRIES) {
            let name = entry.file_name();
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                if name != ".git" {
                    subfolders.push(entry.path());
                }
            } else if is_env_file(&format!("{}/{}", relative.display(), name.display())) {
                self.add_file(entry.path());
            }
        }
        subfolders.sort();
        subfolders
    }

    /// Looks only for the usual names, which is cheaper than listing the folder.
    fn probe(&mut self, folder: PathBuf) {
        if self.probed.len() >= MAX_PROBED_FOLDERS {
            return;
        }
        for name in USUAL_NAMES {
            let file = folder.join(name);
            if file.is_file() {
                self.add_file(file);
            }
        }
        self.probed.insert(folder);
    }

    fn add_file(&mut self, file: PathBuf) {
        if self.files.len() < MAX_FILES {
            self.files.entry(file).or_default();
        }
    }
}

/// Returns the metadata of `path`, if it exists and no longer matches `stamp`.
fn changed(path: &Path, stamp: Option<Stamp>) -> Option<Metadata> {
    path.metadata()
        .ok()
        .filter(|metadata| stamp != Some(Stamp::of(metadata)))
}
