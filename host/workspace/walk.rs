//! Takes a snapshot: one parallel walk, and a hash of each file that may have changed.

use std::collections::{BTreeMap, HashMap};
use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{DirEntryExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result};
use rayon::prelude::*;
use rustix::fs::{Mode, OFlags};
use serde::{Deserialize, Serialize};

use super::ignores::{Matcher, Rules, is_generated, read_rules};
use super::snapshot::{escape, is_within};
use super::{ContentId, Entry, Globs, Kind, Snapshot, Workspace};
use crate::store::if_present;

/// A file changed this recently could change again within one tick of its file system's clock,
/// and keep its stamp. The coarsest clock in use, FAT's, ticks every two seconds.
const SETTLING_SECONDS: i64 = 3;
const HASH_CACHE: &str = "hashes-1";

/// Changes whenever a file does. Unlike the modification time, the change time cannot be set back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stamp {
    device: u64,
    inode: u64,
    size: u64,
    modified: (i64, i64),
    changed: (i64, i64),
}

impl Stamp {
    fn of(metadata: &Metadata) -> Self {
        Self {
            device: metadata.dev(),
            inode: metadata.ino(),
            size: metadata.len(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }
}

struct Walk<'a> {
    root: &'a Path,
    rules: &'a Rules,
    /// A folder that had files then is never taken for a generated one.
    baseline: &'a Snapshot,
    /// Ignored paths that are wanted all the same.
    named: &'a [String],
    own_files: &'a [(u64, u64)],
    /// Present when `.gitignore` files are read from disk, and not from `rules`.
    rules_found: Option<Mutex<BTreeMap<String, String>>>,
}

impl Walk<'_> {
    fn all(&self) -> Result<Vec<Entry>> {
        let outer: Vec<Matcher<'_>> = self.rules.outer.iter().map(Matcher::outer).collect();
        self.folder(Path::new(""), &outer.iter().collect::<Vec<_>>(), 0)
    }

    /// `hidden` is the length of the innermost ignored path around this folder.
    fn folder(&self, folder: &Path, matchers: &[&Matcher<'_>], hidden: usize) -> Result<Vec<Entry>> {
        let name = escape(folder.as_os_str().as_bytes());
        let children = match std::fs::read_dir(self.root.join(folder)).and_then(Iterator::collect::<io::Result<Vec<_>>>)
        {
            Ok(children) => children,
            Err(error) if name.is_empty() => {
                return Err(error).with_context(|| format!("cannot read {}", self.root.display()));
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            Err(_) => return Ok(vec![Entry::new(folder.as_os_str().as_bytes(), Kind::Unreadable, 0, hidden)]),
        };
        let own_rules = self.rules_in(folder, &name).map(|text| Matcher::inner(&name, &text));
        let matchers: Vec<&Matcher<'_>> = matchers.iter().copied().chain(&own_rules).collect();
        let mut entries = Vec::new();
        let mut folders: Vec<(PathBuf, usize)> = Vec::new();
        for child in children.iter().filter(|child| child.file_name() != ".git") {
            let raw_path = folder.join(child.file_name());
            let path = escape(raw_path.as_os_str().as_bytes());
            let is_folder = child.file_type().is_ok_and(|kind| kind.is_dir());
            let ignored = matchers.iter().rev().find_map(|matcher| matcher.ignores(&path, is_folder)).unwrap_or(false)
                || (is_folder
                    && !self.rules.has_tracked_under(&path)
                    && !self.baseline.has_files_under(&path)
                    && is_generated(&child.path()));
            let hidden = if ignored { path.len() } else { hidden };
            let tracked = hidden > 0
                && if is_folder { self.rules.has_tracked_under(&path) } else { self.rules.is_tracked(&path) };
            let named = || {
                self.named
                    .iter()
                    .any(|named| named.len() >= hidden && (is_within(&path, named) || is_within(named, &path)))
            };
            if !(hidden == 0 || tracked || named()) || self.is_own(child) {
                continue;
            }
            if is_folder {
                folders.push((raw_path, hidden));
            } else {
                entries.extend(entry(&raw_path, child.metadata(), if tracked { 0 } else { hidden }));
            }
        }
        // The listing holds a descriptor, and a deep tree would otherwise hold one a level.
        drop(children);
        let below: Vec<_> = folders
            .par_iter()
            .map(|(folder, hidden)| self.folder(folder, &matchers, *hidden))
            .collect::<Result<_>>()?;
        entries.extend(below.into_iter().flatten());
        Ok(entries)
    }

    fn rules_in(&self, folder: &Path, name: &str) -> Option<String> {
        let Some(found) = &self.rules_found else { return self.rules.inner.get(name).cloned() };
        let text = read_rules(&self.root.join(folder).join(".gitignore"))?;
        found.lock().expect("no holder panics").insert(name.to_owned(), text.clone());
        Some(text)
    }

    fn is_own(&self, child: &std::fs::DirEntry) -> bool {
        let on = |device| child.metadata().is_ok_and(|metadata| metadata.dev() == device);
        self.own_files.iter().any(|(device, inode)| *inode == child.ino() && on(*device))
    }
}

/// `None` for a file that has gone, and for a FIFO, a socket or a device.
fn entry(path: &Path, metadata: io::Result<Metadata>, hidden: usize) -> Option<Entry> {
    let path = path.as_os_str().as_bytes();
    let Ok(metadata) = if_present(metadata) else { return Some(Entry::new(path, Kind::Unreadable, 0, hidden)) };
    let metadata = metadata?;
    let kind = match metadata.file_type() {
        kind if kind.is_symlink() => Kind::Link,
        kind if !kind.is_file() => return None,
        _ if metadata.mode() & 0o100 != 0 => Kind::Executable,
        _ => Kind::File,
    };
    Some(Entry { stamp: Some(Stamp::of(&metadata)), ..Entry::new(path, kind, metadata.len(), hidden) })
}

impl Workspace {
    /// A snapshot under the baseline's rules.
    pub(super) fn walk(&self, rules: &Rules, baseline: &Snapshot, named: &[String]) -> Result<Snapshot> {
        let started = jiff::Timestamp::now().as_second();
        let walk = Walk { root: &self.root, rules, baseline, named, own_files: &self.own_files, rules_found: None };
        Ok(self.identify(walk.all()?, started))
    }

    /// A snapshot under the `.gitignore` files on disk, which it adds to `rules`.
    pub(super) fn walk_and_learn(&self, rules: &mut Rules, named: &[String]) -> Result<Snapshot> {
        let started = jiff::Timestamp::now().as_second();
        let walk = Walk {
            root: &self.root,
            rules,
            baseline: &Snapshot::default(),
            named,
            own_files: &self.own_files,
            rules_found: Some(Mutex::default()),
        };
        let entries = walk.all()?;
        rules.inner = walk.rules_found.and_then(|found| found.into_inner().ok()).unwrap_or_default();
        Ok(self.identify(entries, started))
    }

    fn identify(&self, mut entries: Vec<Entry>, started: i64) -> Snapshot {
        let key = [self.root.as_os_str().as_bytes()];
        let known: HashMap<Stamp, ContentId> = self.cache.load(HASH_CACHE, &key).unwrap_or_default();
        let learned = |entry: &mut Entry| {
            let stamp = entry.stamp?;
            if let Some(id) = known.get(&stamp) {
                entry.id = *id;
                return None;
            }
            match hash(&self.root.join(entry.disk_path()), entry.kind) {
                Ok((id, after)) => {
                    entry.id = id;
                    entry.stamp =
                        entry.stamp.filter(|_| after == stamp && stamp.changed.0 + SETTLING_SECONDS <= started);
                }
                Err(error) => {
                    entry.stamp = None;
                    // A file that has just gone keeps an ID that nothing has, so it shows as having moved.
                    if error.kind() != io::ErrorKind::NotFound {
                        entry.kind = Kind::Unreadable;
                    }
                }
            }
            entry.stamp
        };
        if entries.par_iter_mut().filter_map(learned).count() > 0 {
            let settled: Vec<_> = entries.iter().filter_map(|entry| Some((entry.stamp?, entry.id))).collect();
            self.cache.save(HASH_CACHE, &key, &settled);
        }
        Snapshot::new(entries)
    }
}

/// Follows no link, and does not wait on a FIFO that has taken the file's place.
fn open(path: &Path) -> io::Result<File> {
    let file = File::from(rustix::fs::open(
        path,
        OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC,
        Mode::empty(),
    )?);
    Ok(file)
}

/// The content, and the stamp from after it was read.
pub(super) fn read(path: &Path, kind: Kind) -> io::Result<(Vec<u8>, Stamp)> {
    if kind == Kind::Link {
        return Ok((std::fs::read_link(path)?.into_os_string().into_vec(), Stamp::of(&path.symlink_metadata()?)));
    }
    let (mut file, mut bytes) = (open(path)?, Vec::new());
    file.read_to_end(&mut bytes)?;
    Ok((bytes, Stamp::of(&file.metadata()?)))
}

fn hash(path: &Path, kind: Kind) -> io::Result<(ContentId, Stamp)> {
    if kind == Kind::Link {
        return read(path, kind).map(|(target, stamp)| (ContentId::of(&target), stamp));
    }
    let file = open(path)?;
    let size = file.metadata()?.len();
    let mut hasher = ContentId::hasher(size);
    let mut buffer = vec![0; usize::try_from(size.min(1 << 18)).unwrap_or_default()];
    let mut rest = (&file).take(size);
    while let count @ 1.. = rest.read(&mut buffer)? {
        hasher.update(&buffer[..count]);
    }
    Ok((ContentId::finish(hasher), Stamp::of(&file.metadata()?)))
}

/// The plain files under `root` that `globs` grant, ignored or not, each with its stamp.
pub fn written_files(root: &Path, globs: &Globs) -> BTreeMap<String, (PathBuf, Stamp)> {
    let found = |start| {
        let mut walk = ignore::WalkBuilder::new(root.join(start));
        walk.standard_filters(false)
            .filter_entry(|child| child.file_name() != ".git" && child.file_name() != "node_modules");
        walk.build().flatten().filter_map(|child| {
            let entry = entry(child.path().strip_prefix(root).ok()?, child.path().symlink_metadata(), 0)?;
            let stamp = entry.stamp.filter(|_| entry.kind != Kind::Link && globs.grants(&entry))?;
            Some((entry.path, (child.into_path(), stamp)))
        })
    };
    globs.named().flat_map(found).collect()
}
