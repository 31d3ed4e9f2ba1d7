//! Takes a snapshot, in one parallel walk.
//!
//! A file that the baseline or git knows is seen whatever the ignore rules say, so those are compiled and asked only
//! about the rest. The walk meets paths in the order of the known ones, and so finds each without a search.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{DirEntry, Metadata};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{DirEntryExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::git::{Git, is_repository};
use super::ignores::{Matcher, Rules, read_rules};
use super::snapshot::{escape, is_within};
use super::unseen::Skipped;
use super::{Entry, Globs, Kind, Snapshot, Stamp, Workspace};
use crate::generated::is_generated;
use crate::process::GitFailure;
use crate::store::if_present;

struct Walk<'a> {
    root: &'a Path,
    rules: &'a Rules,
    outer: OnceLock<Vec<Matcher>>,
    /// Ignored paths that are wanted all the same.
    named: &'a [String],
    own_files: Vec<(u64, u64)>,
    /// Present when `.gitignore` files are read from disk, and not from `rules`.
    rules_found: Option<Mutex<Rules>>,
    skipped: Mutex<Vec<Skipped>>,
    repositories: Mutex<Vec<PathBuf>>,
}

/// A folder on the way down.
struct Folder<'a> {
    parent: Option<&'a Folder<'a>>,
    /// Its path with a `/` after it, or nothing for the root: as on disk, and as an entry has it.
    raw_prefix: Vec<u8>,
    prefix: String,
    /// The known files under it.
    known: &'a [Entry],
    /// The length of the innermost ignored path around it.
    hidden: OnceLock<usize>,
    matchers: OnceLock<Matchers>,
}

/// The rules that start in one folder.
struct Matchers {
    gitignore: Option<Matcher>,
    /// Present in a repository of its own, which the rules above it do not reach.
    excludes: Option<Matcher>,
}

struct Child {
    /// With a `/` after a folder's, which is how their paths sort.
    name: String,
    /// Where `name` had to be escaped.
    raw_name: Option<Vec<u8>>,
    listed: DirEntry,
}

impl Child {
    fn new(listed: DirEntry) -> Self {
        let (mut name, raw_name) = match listed.file_name().into_string() {
            Ok(name) => (name, None),
            Err(raw) => (escape(raw.as_bytes()), Some(raw.into_vec())),
        };
        name.extend(
            listed
                .file_type()
                .is_ok_and(|kind| kind.is_dir())
                .then_some('/'),
        );
        Self {
            name,
            raw_name,
            listed,
        }
    }

    fn raw_path(&self, folder: &Folder<'_>) -> Vec<u8> {
        [
            &folder.raw_prefix[..],
            self.raw_name
                .as_deref()
                .unwrap_or(self.name.trim_end_matches('/').as_bytes()),
        ]
        .concat()
    }
}

impl Folder<'_> {
    fn path(&self) -> &str {
        self.prefix.trim_end_matches('/')
    }

    fn raw_path(&self) -> &[u8] {
        self.raw_prefix.strip_suffix(b"/").unwrap_or_default()
    }
}

impl Walk<'_> {
    fn snapshot(&self, workspace: &Workspace, known: &Snapshot) -> Result<Snapshot> {
        let started = jiff::Timestamp::now().as_nanosecond().try_into()?;
        let root = Folder {
            parent: None,
            raw_prefix: Vec::new(),
            prefix: String::new(),
            known: known.entries(),
            hidden: 0.into(),
            matchers: OnceLock::new(),
        };
        let runs = self.runs_under(&root)?;
        let mut entries = Vec::with_capacity(runs.iter().map(Vec::len).sum());
        for mut run in runs {
            entries.append(&mut run);
        }
        workspace.identify(&mut entries, started);
        let mut snapshot = Snapshot::new(entries);
        snapshot.skipped = std::mem::take(&mut self.skipped.lock().expect("no holder panics"));
        snapshot
            .skipped
            .sort_unstable_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        snapshot.repositories =
            std::mem::take(&mut self.repositories.lock().expect("no holder panics"));
        snapshot.repositories.sort_unstable();
        Ok(snapshot)
    }

    /// In order, and in pieces, so that no entry is copied again at each level.
    fn runs_under(&self, folder: &Folder<'_>) -> Result<Vec<Vec<Entry>>> {
        let listing = std::fs::read_dir(self.on_disk(folder))
            .and_then(|listing| listing.map(|child| child.map(Child::new)).collect());
        let mut children: Vec<Child> = match listing {
            Ok(children) => children,
            Err(error) if folder.parent.is_none() => {
                return Err(error).with_context(|| format!("cannot read {}", self.root.display()));
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            Err(_) => {
                return Ok(vec![vec![Entry::new(
                    folder.raw_path(),
                    Kind::Unreadable,
                    0,
                    self.hidden(folder),
                )]]);
            }
        };
        children.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        self.learn_rules(folder, &children);
        let tracked_inside = self.enter_repository(folder, &children)?;

        // The files before each subfolder, and then those after the last.
        let (mut parts, mut files) = (Vec::new(), Vec::with_capacity(children.len()));
        let mut known = tracked_inside
            .as_ref()
            .map_or(folder.known, Snapshot::entries);
        let skip = folder.prefix.len();
        for child in children {
            if matches!(&*child.name, ".git" | ".git/") || is_own(&self.own_files, &child.listed) {
                continue;
            }
            let is_before = |entry: &Entry| entry.path[skip..] < *child.name;
            if known.first().is_some_and(is_before) {
                known = &known[known.partition_point(is_before)..];
            }
            if child.name.ends_with('/') {
                let (inside, after) = known.split_at(
                    known.partition_point(|entry| entry.path[skip..].starts_with(&child.name)),
                );
                known = after;
                parts.extend(
                    self.subfolder(folder, &child, inside)
                        .map(|subfolder| (std::mem::take(&mut files), subfolder)),
                );
            } else {
                let same = known
                    .split_first()
                    .filter(|(entry, _)| entry.path[skip..] == *child.name);
                known = same.map_or(known, |(_, after)| after);
                let seen = same
                    .map(|(entry, _)| entry)
                    .filter(|entry| !entry.ignored)
                    .cloned();
                files.extend(
                    seen.or_else(|| self.unknown_file(folder, &child))
                        .and_then(|entry| as_on_disk(entry, child.listed.metadata())),
                );
            }
        }
        let below: Vec<_> = parts
            .par_iter()
            .map(|(_, subfolder)| self.runs_under(subfolder))
            .collect::<Result<_>>()?;
        let runs = parts
            .into_iter()
            .zip(below)
            .flat_map(|((before, _), below)| [before].into_iter().chain(below));
        Ok(runs.chain([files]).filter(|run| !run.is_empty()).collect())
    }

    /// `None` for one that is not to be entered.
    fn subfolder<'a>(
        &self,
        parent: &'a Folder<'a>,
        child: &Child,
        known: &'a [Entry],
    ) -> Option<Folder<'a>> {
        let raw_prefix = [child.raw_path(parent), vec![b'/']].concat();
        let prefix = format!("{}{}", parent.prefix, child.name);
        let folder = Folder {
            parent: Some(parent),
            raw_prefix,
            prefix,
            known,
            hidden: OnceLock::new(),
            matchers: OnceLock::new(),
        };
        if self.has_seen_files(&folder) || self.is_wanted(folder.path(), self.hidden(&folder)) {
            return Some(folder);
        }
        self.skip(folder.raw_path().to_vec(), true);
        None
    }

    fn unknown_file(&self, folder: &Folder<'_>, child: &Child) -> Option<Entry> {
        let path = format!("{}{}", folder.prefix, child.name);
        let raw_path = child.raw_path(folder);
        let hidden = match () {
            () if self.rules.is_tracked(&path) => 0,
            () if self.is_ignored(folder, &raw_path, false) => path.len(),
            () => self.hidden(folder),
        };
        if self.is_wanted(&path, hidden) {
            return Some(Entry::new(&raw_path, Kind::File, 0, hidden));
        }
        self.skip(raw_path, false);
        None
    }

    fn skip(&self, raw_path: Vec<u8>, is_folder: bool) {
        let skipped = Skipped {
            path: OsString::from_vec(raw_path).into(),
            is_folder,
        };
        self.skipped.lock().expect("no holder panics").push(skipped);
    }

    fn is_wanted(&self, path: &str, hidden: usize) -> bool {
        hidden == 0
            || self.named.iter().any(|named| {
                named.len() >= hidden && (is_within(path, named) || is_within(named, path))
            })
    }

    fn has_seen_files(&self, folder: &Folder<'_>) -> bool {
        folder.known.iter().any(|entry| !entry.ignored)
            || self.rules.has_tracked_under(folder.path())
    }

    fn hidden(&self, folder: &Folder<'_>) -> usize {
        *folder.hidden.get_or_init(|| {
            let parent = folder.parent.expect("the root is never hidden");
            // A folder that had files then is never taken for a generated one.
            let is_generated =
                || !self.has_seen_files(folder) && is_generated(&self.on_disk(folder));
            if self.is_ignored(parent, folder.raw_path(), true) || is_generated() {
                folder.path().len()
            } else {
                self.hidden(parent)
            }
        })
    }

    fn is_ignored(&self, folder: &Folder<'_>, path: &[u8], is_folder: bool) -> bool {
        let ask = |matcher: &Matcher| matcher.ignores(path, is_folder);
        for folder in std::iter::successors(Some(folder), |folder| folder.parent) {
            let Matchers {
                gitignore,
                excludes,
            } = folder.matchers.get_or_init(|| self.matchers(folder));
            if let Some(answer) = gitignore.as_ref().and_then(ask) {
                return answer;
            } else if let Some(excludes) = excludes {
                return ask(excludes).unwrap_or(false);
            }
        }
        let compile =
            |(way, text): &(Vec<u8>, Vec<u8>)| Matcher::outer(way, text, self.rules.scope.dialect);
        let outer = self
            .outer
            .get_or_init(|| self.rules.outer.iter().map(compile).collect());
        outer.iter().rev().find_map(ask).unwrap_or(false)
    }

    fn matchers(&self, folder: &Folder<'_>) -> Matchers {
        let found = self
            .rules_found
            .as_ref()
            .map(|found| found.lock().expect("no holder panics"));
        let rules = found.as_deref().unwrap_or(self.rules);
        let compile =
            |text: &Vec<u8>| Matcher::inner(&folder.raw_prefix, text, self.rules.scope.dialect);
        Matchers {
            gitignore: rules.inner.get(folder.path()).map(compile),
            excludes: rules.scope.nested.get(folder.path()).map(compile),
        }
    }

    fn learn_rules(&self, folder: &Folder<'_>, children: &[Child]) {
        if let Some(found) = &self.rules_found
            && children
                .iter()
                .any(|child| child.name.eq_ignore_ascii_case(".gitignore"))
            && let Some(text) = read_rules(&self.on_disk(folder).join(".gitignore"))
        {
            found
                .lock()
                .expect("no holder panics")
                .inner
                .insert(folder.path().to_owned(), text);
        }
    }

    /// Takes note of a repository under the root. Gives the files that it tracks, where the outer one does not know them.
    fn enter_repository(
        &self,
        folder: &Folder<'_>,
        children: &[Child],
    ) -> Result<Option<Snapshot>> {
        if folder.parent.is_none()
            || !children
                .iter()
                .any(|child| matches!(&*child.name, ".git" | ".git/"))
        {
            return Ok(None);
        }
        let top = self.on_disk(folder);
        if !is_repository(&top) {
            self.skip([&folder.raw_prefix[..], b".git"].concat(), true);
            return Ok(None);
        }
        self.repositories
            .lock()
            .expect("no holder panics")
            .push(OsStr::from_bytes(folder.raw_path()).into());
        let Some(found) = self
            .rules_found
            .as_ref()
            .filter(|_| self.hidden(folder) == 0)
        else {
            return Ok(None);
        };
        let (excludes, tracked) = if folder.known.is_empty() {
            match Git::open(&top)?.map(|git| git.rules_and_tracked()) {
                Some(Ok((rules, tracked))) => (
                    rules.excludes_of(&top),
                    Some(tracked.under(&folder.raw_prefix)),
                ),
                Some(Err(error)) if !error.is::<GitFailure>() => return Err(error),
                // What git will not open, such as a test's fixture, is a plain folder.
                _ => return Ok(None),
            }
        } else {
            (self.rules.excludes_of(&top), None)
        };
        found
            .lock()
            .expect("no holder panics")
            .scope
            .nested
            .insert(folder.path().to_owned(), excludes);
        Ok(tracked)
    }

    fn on_disk(&self, folder: &Folder<'_>) -> PathBuf {
        self.root.join(OsStr::from_bytes(folder.raw_path()))
    }
}

/// Whether `child` is one of goalpost's `own_files`, each a device and an inode.
pub fn is_own(own_files: &[(u64, u64)], child: &DirEntry) -> bool {
    let on = |device| {
        child
            .metadata()
            .is_ok_and(|metadata| metadata.dev() == device)
    };
    own_files
        .iter()
        .any(|(device, inode)| *inode == child.ino() && on(*device))
}

/// `entry` with its kind, size and stamp. `None` for a file that has gone, and for a FIFO, a socket or a device.
fn as_on_disk(entry: Entry, metadata: io::Result<Metadata>) -> Option<Entry> {
    let entry = Entry {
        id: super::ContentId::default(),
        size: 0,
        stamp: None,
        ..entry
    };
    let Ok(metadata) = if_present(metadata) else {
        return Some(Entry {
            kind: Kind::Unreadable,
            ..entry
        });
    };
    let metadata = metadata?;
    let kind = match metadata.file_type() {
        kind if kind.is_symlink() => Kind::Link,
        kind if !kind.is_file() => return None,
        _ if metadata.mode() & 0o100 != 0 => Kind::Executable,
        _ => Kind::File,
    };
    Some(Entry {
        kind,
        size: metadata.len(),
        stamp: Some(Stamp::of(&entry.path, &metadata)),
        ..entry
    })
}

impl Workspace {
    fn new_walk<'a>(&'a self, rules: &'a Rules, named: &'a [String]) -> Walk<'a> {
        Walk {
            root: &self.root,
            rules,
            outer: OnceLock::new(),
            named,
            own_files: self.own_files(),
            rules_found: None,
            skipped: Mutex::default(),
            repositories: Mutex::default(),
        }
    }

    /// A snapshot under the baseline's rules.
    pub(super) fn walk(
        &self,
        rules: &Rules,
        known: &Snapshot,
        named: &[String],
    ) -> Result<Snapshot> {
        self.new_walk(rules, named).snapshot(self, known)
    }

    /// A snapshot under the `.gitignore` files on disk, which it adds to `rules`.
    pub(super) fn walk_and_learn(
        &self,
        rules: &mut Rules,
        known: &Snapshot,
        named: &[String],
    ) -> Result<Snapshot> {
        let walk = Walk {
            rules_found: Some(Mutex::default()),
            ..self.new_walk(rules, named)
        };
        let snapshot = walk.snapshot(self, known)?;
        let found = walk
            .rules_found
            .and_then(|found| found.into_inner().ok())
            .unwrap_or_default();
        rules.inner = found.inner;
        rules.scope.nested = found.scope.nested;
        Ok(snapshot)
    }
}

/// The plain files under `root` that `globs` grant, ignored or not, each with its stamp.
pub fn written_files(root: &Path, globs: &Globs) -> BTreeMap<String, (PathBuf, Stamp)> {
    let found = |start| {
        let mut walk = ignore::WalkBuilder::new(root.join(start));
        walk.standard_filters(false).filter_entry(|child| {
            child.file_name() != ".git" && child.file_name() != "node_modules"
        });
        walk.build().flatten().filter_map(|child| {
            let named = Entry::new(
                child.path().strip_prefix(root).ok()?.as_os_str().as_bytes(),
                Kind::File,
                0,
                0,
            );
            let entry = as_on_disk(
                Some(named).filter(|named| globs.grants(named))?,
                child.path().symlink_metadata(),
            )?;
            let stamp = entry.stamp.filter(|_| entry.kind != Kind::Link)?;
            Some((entry.path.to_string(), (child.into_path(), stamp)))
        })
    };
    globs.named().flat_map(found).collect()
}
