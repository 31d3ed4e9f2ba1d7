//! Takes a snapshot, in one parallel walk of the workspace.
//!
//! A file that the baseline or git already knows is included whatever the ignore rules say, so the
//! rules are compiled and consulted only for other files. The walk meets paths in the order in
//! which the known files are sorted, so it usually finds each of them without a search.

mod filter;
mod folder;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use anyhow::{Context, Result};
use rayon::prelude::*;

use self::filter::Filter;
use self::folder::{Child, Folder, KnownFiles};
use super::ignores::Rules;
use super::own_files::OwnFiles;
use super::paths::{as_path, path_bytes};
use super::snapshot::Skipped;
use super::{Entry, Globs, Kind, Snapshot, Workspace, is_repository, stamp};

/// Takes a snapshot under frozen `rules`. It includes an ignored path only if `grants` spell it
/// out.
pub fn snapshot(
    workspace: &Workspace,
    rules: &Rules,
    known: &Snapshot,
    grants: &[&Globs],
) -> Result<Snapshot> {
    let filter = Filter::frozen(&workspace.root, rules, grants);
    walk(workspace, &filter, known)
}

/// Takes a snapshot under the `.gitignore` files that are on disk, and adds those to `rules`.
pub fn snapshot_and_collect_rules(
    workspace: &Workspace,
    rules: &mut Rules,
    known: &Snapshot,
    grants: &[&Globs],
) -> Result<Snapshot> {
    let filter = Filter::collecting(&workspace.root, rules, grants);
    let snapshot = walk(workspace, &filter, known)?;
    let collected = filter.into_collected();
    rules.inner = collected.inner;
    rules.scope.nested = collected.scope.nested;
    Ok(snapshot)
}

fn walk(workspace: &Workspace, filter: &Filter<'_>, known: &Snapshot) -> Result<Snapshot> {
    let timer = Instant::now();
    let started = stamp::now()?;
    let walk = Walk {
        root: &workspace.root,
        filter,
        own_files: workspace.own_files(),
        skipped: Mutex::default(),
        repositories: Mutex::default(),
        empty_folders: Mutex::default(),
    };
    let chunks = walk.visit(&Folder::root(known.entries()))?;
    let mut entries = Vec::with_capacity(chunks.iter().map(Vec::len).sum());
    for mut chunk in chunks {
        entries.append(&mut chunk);
    }
    workspace.hashes.fill_in(&mut entries, started);

    let mut snapshot = Snapshot::new(entries);
    snapshot.skipped = std::mem::take(&mut lock(&walk.skipped));
    snapshot
        .skipped
        .sort_unstable_by(|a, b| path_bytes(&a.path).cmp(path_bytes(&b.path)));
    snapshot.repositories = std::mem::take(&mut lock(&walk.repositories));
    snapshot.repositories.sort_unstable();
    snapshot.empty_folders = std::mem::take(&mut lock(&walk.empty_folders));
    tracing::debug!(
        files = snapshot.entries().len(),
        elapsed_ms = timer.elapsed().as_millis(),
        "snapshot taken"
    );
    Ok(snapshot)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Holds entries in path order. They stay in pieces until the walk ends, so that they are not
/// copied again at each level of folders.
type Chunks = Vec<Vec<Entry>>;

struct Walk<'a> {
    root: &'a Path,
    filter: &'a Filter<'a>,
    own_files: OwnFiles,
    skipped: Mutex<Vec<Skipped>>,
    repositories: Mutex<Vec<PathBuf>>,
    empty_folders: Mutex<Vec<PathBuf>>,
}

/// Holds the children of one folder that belong in the snapshot.
struct Listing<'a> {
    subfolders: Vec<Folder<'a>>,
    /// This has the files that sort before each subfolder, and then the files after the last one.
    files: Chunks,
}

impl Walk<'_> {
    /// Returns the entries under `folder`, at any depth.
    fn visit(&self, folder: &Folder<'_>) -> Result<Chunks> {
        let children = match folder.read_children(self.root) {
            Ok(children) => children,
            Err(error) => return self.unreadable(folder, error),
        };
        if children.is_empty() {
            lock(&self.empty_folders).push(as_path(folder.raw_path()).to_owned());
        }
        self.filter.collect_gitignore(folder, &children);
        let tracked_inside = self.enter_repository(folder, &children)?;
        let known = tracked_inside
            .as_ref()
            .map_or(folder.known, Snapshot::entries);
        let Listing { subfolders, files } = self.list(folder, children, known);

        let below: Vec<Chunks> = subfolders
            .par_iter()
            .map(|subfolder| self.visit(subfolder))
            .collect::<Result<_>>()?;
        let mut below = below.into_iter();
        let mut chunks = Vec::new();
        for files_before in files {
            if !files_before.is_empty() {
                chunks.push(files_before);
            }
            chunks.extend(below.next().unwrap_or_default());
        }
        Ok(chunks)
    }

    /// A folder that cannot be listed becomes one unreadable entry, unless it has just been
    /// deleted.
    fn unreadable(&self, folder: &Folder<'_>, error: io::Error) -> Result<Chunks> {
        if folder.parent.is_none() {
            return Err(error).with_context(|| format!("cannot read {}", self.root.display()));
        }
        if error.kind() == io::ErrorKind::NotFound {
            return Ok(Vec::new());
        }
        let entry = Entry::new(folder.raw_path(), Kind::Unreadable)
            .with_ignored_len(self.filter.folder_ignored_len(folder));
        Ok(vec![vec![entry]])
    }

    fn list<'a>(
        &self,
        folder: &'a Folder<'a>,
        children: Vec<Child>,
        known: &'a [Entry],
    ) -> Listing<'a> {
        let mut known = KnownFiles::new(folder, known);
        let mut subfolders = Vec::new();
        let mut files = Vec::new();
        let mut files_since_subfolder = Vec::with_capacity(children.len());
        for child in children {
            if child.is_dot_git() || self.own_files.contains_listed(&child.listed) {
                continue;
            }
            if !child.is_folder() {
                let known_entry = known.take_file(&child);
                files_since_subfolder.extend(self.file(folder, &child, known_entry));
                continue;
            }
            let known_inside = known.take_folder(&child);
            let subfolder = folder.subfolder(&child, known_inside);
            if self.filter.enters(&subfolder) {
                files.push(std::mem::take(&mut files_since_subfolder));
                subfolders.push(subfolder);
            } else {
                self.skip_folder(subfolder.raw_path());
            }
        }
        files.push(files_since_subfolder);
        Listing { subfolders, files }
    }

    fn file(&self, folder: &Folder<'_>, child: &Child, known: Option<&Entry>) -> Option<Entry> {
        let entry = match known {
            // The clone shares its path with the known entry, which makes comparing them quick.
            Some(entry) if !entry.ignored => entry.clone(),
            _ => self.unknown_file(folder, child)?,
        };
        entry.with_metadata(child.listed.metadata())
    }

    fn unknown_file(&self, folder: &Folder<'_>, child: &Child) -> Option<Entry> {
        let path = child.path(folder);
        let raw_path = child.raw_path(folder);
        let ignored_len = self.filter.file_ignored_len(folder, &path, &raw_path);
        if self.filter.includes(&path, ignored_len) {
            return Some(Entry::new(&raw_path, Kind::File).with_ignored_len(ignored_len));
        }
        lock(&self.skipped).push(Skipped {
            path: as_path(&raw_path).to_owned(),
            is_folder: false,
        });
        None
    }

    fn skip_folder(&self, raw_path: &[u8]) {
        lock(&self.skipped).push(Skipped {
            path: as_path(raw_path).to_owned(),
            is_folder: true,
        });
    }

    /// Records `folder` if it is a repository below the root. Returns the files that it tracks, if
    /// the repository around it does not know them.
    fn enter_repository(
        &self,
        folder: &Folder<'_>,
        children: &[Child],
    ) -> Result<Option<Snapshot>> {
        if folder.parent.is_none() || !children.iter().any(Child::is_dot_git) {
            return Ok(None);
        }
        if !is_repository(&folder.full_path(self.root)) {
            self.skip_folder(&[&folder.raw_prefix[..], b".git"].concat());
            return Ok(None);
        }
        lock(&self.repositories).push(as_path(folder.raw_path()).to_owned());
        self.filter.collect_repository(folder)
    }
}
