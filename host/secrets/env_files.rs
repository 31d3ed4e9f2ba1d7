//! Finds the workspace's env files, and notices when they change.
//!
//! They are usually ignored by git and so missing from a snapshot, which is why folders are searched here.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::names::is_among;
use crate::generated::is_generated;
use crate::text::encoding::decode;

/// The folders nearest to the root are watched for new env files, at the cost of one `stat` each a refresh.
const MAX_WATCHED_FOLDERS: usize = 200;
/// Beyond those, this many are looked into once.
const MAX_PROBED_FOLDERS: usize = 2000;
const MAX_FOLDER_ENTRIES: usize = 5000;
const MAX_FILES: usize = 1000;
const MAX_FILE_BYTES: u64 = 1 << 20;
const USUAL_NAMES: [&str; 3] = [".env", ".env.local", ".env.production"];

pub struct EnvFiles {
    root: PathBuf,
    /// Each with its stamp when it was last listed, or `None` if it has to be listed again.
    folders: BTreeMap<PathBuf, Option<Stamp>>,
    files: BTreeMap<PathBuf, Option<Stamp>>,
    probed: HashSet<PathBuf>,
    /// The folders where a snapshot has shown a manifest, each with whether it has been listed.
    packages: BTreeMap<String, bool>,
}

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

    /// Gives `None` just after a change, since a second change in the same tick of the clock would leave no trace.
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
        (SystemTime::UNIX_EPOCH.elapsed().ok()?.abs_diff(changed) > tick)
            .then(|| Self::of(metadata))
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

    /// Takes up the env files among `paths`, and the folders where a manifest suggests an ignored one.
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

    /// The text of each env file that is new or has changed since the last call.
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
            if metadata.len() <= MAX_FILE_BYTES {
                texts.extend(
                    std::fs::read(file)
                        .ok()
                        .map(|bytes| decode(&bytes).into_owned()),
                );
            }
        }
        texts
    }

    /// Goes breadth first, so that the folders that are watched are those nearest to the root.
    fn search_changed_folders(&mut self) {
        let is_changed =
            |(folder, stamp): &(&PathBuf, &Option<Stamp>)| changed(folder, **stamp).is_some();
        let mut queue: VecDeque<PathBuf> = self
            .folders
            .iter()
            .filter(is_changed)
            .map(|(path, _)| path.clone())
            .collect();
        // A folder that appears in mid-run is where the work is, so later searches have room of their own.
        let is_first_search = self.folders.len() == 1;
        let room = if is_first_search {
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
            for child in self.list(&folder) {
                if self.folders.contains_key(&child) || self.probed.contains(&child) {
                    continue;
                }
                if self.folders.len() >= room {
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
        for (folder, is_listed) in self
            .packages
            .iter_mut()
            .filter(|(_, is_listed)| !**is_listed)
        {
            *is_listed = true;
            unlisted.push(self.root.join(folder));
        }
        for folder in unlisted {
            if !self.folders.contains_key(&folder) {
                self.list(&folder);
            }
        }
    }

    /// Takes up the env files in `folder`, and gives the folders in it.
    fn list(&mut self, folder: &Path) -> Vec<PathBuf> {
        let mut children = Vec::new();
        let inside = folder
            .strip_prefix(&self.root)
            .unwrap_or(folder)
            .to_string_lossy()
            .into_owned();
        for entry in std::fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .take(MAX_FOLDER_ENTRIES)
        {
            let name = entry.file_name();
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                children.extend((name != ".git").then(|| entry.path()));
            } else if is_env_file(&format!("{inside}/{}", name.to_string_lossy())) {
                self.add_file(entry.path());
            }
        }
        children.sort();
        children
    }

    /// Looks for the usual names alone, which costs less than a listing.
    fn probe(&mut self, folder: PathBuf) {
        if self.probed.len() < MAX_PROBED_FOLDERS {
            for file in USUAL_NAMES
                .iter()
                .map(|name| folder.join(name))
                .filter(|file| file.is_file())
            {
                self.add_file(file);
            }
            self.probed.insert(folder);
        }
    }

    fn add_file(&mut self, file: PathBuf) {
        if self.files.len() < MAX_FILES {
            self.files.entry(file).or_default();
        }
    }
}

/// The metadata of `path`, if it is there and does not match `stamp`.
fn changed(path: &Path, stamp: Option<Stamp>) -> Option<Metadata> {
    path.metadata()
        .ok()
        .filter(|metadata| stamp != Some(Stamp::of(metadata)))
}

/// The folder and the name. It runs for every file of a snapshot, so the search is vectorised.
fn split_path(path: &str) -> (&str, &str) {
    memchr::memrchr(b'/', path.as_bytes())
        .map_or(("", path), |slash| (&path[..slash], &path[slash + 1..]))
}

/// Whether [`EnvFiles::notice`] has any use for `path`.
pub fn hints_at_env_file(path: &str) -> bool {
    is_env_file(path) || is_manifest(split_path(path).1)
}

fn is_manifest(name: &str) -> bool {
    matches!(
        name,
        "package.json"
            | "pyproject.toml"
            | "requirements.txt"
            | "manage.py"
            | "go.mod"
            | "Cargo.toml"
            | "Gemfile"
    ) || matches!(
        name,
        "composer.json" | "pom.xml" | "Dockerfile" | "docker-compose.yml" | "compose.yaml"
    ) || name.starts_with(".env")
}

/// Whether the file at `path` holds real values of variables. A template such as `.env.example` does not.
pub fn is_env_file(path: &str) -> bool {
    let (folder, name) = split_path(path);
    let is_in_env_folder = memchr::memchr(b'.', folder.as_bytes()).is_some()
        && folder
            .split('/')
            .any(|part| matches!(part, ".env" | ".envs"));
    let mentions = |piece: &[u8; 3]| {
        [b"env", b"var", b"sec"]
            .iter()
            .any(|start| piece.eq_ignore_ascii_case(*start))
    };
    if !is_in_env_folder && !name.as_bytes().array_windows().any(mentions) {
        return false;
    }
    let name = name.to_ascii_lowercase();
    let is_template = name
        .split(['.', '-', '_'])
        .any(|part| is_among(part, "dist example sample schema template tmpl tpl"));
    let extension = name.rsplit('.').next().unwrap_or_default();
    let is_other_format = is_among(
        extension,
        "cfg cjs go gpg js json jsx md mjs php py rb rs swp ts tsx vault",
    );
    let is_named = [".env.", ".env-", ".env_", ".envrc", ".dev.vars"]
        .iter()
        .any(|part| name.contains(part))
        || (name.contains('.') && is_among(extension, "env flaskenv renviron"))
        || is_among(
            &name,
            ".secrets .prod.vars env.list env.local env.dev env.prod env.production",
        );
    (is_named || is_in_env_folder) && !is_template && !is_other_format
}
