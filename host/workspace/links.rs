//! What lies behind the symbolic links among a check's files.

use std::collections::HashSet;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::moves::Search;
use super::unseen::text_of;
use super::{Entry, Kind, is_secret};
use crate::generated::{has_cache_name, is_generated, is_node_package, is_of_python_package};

/// How many names are read behind one link to a folder that snapshots pass over.
const MAX_NAMES: usize = 5000;

/// A link, with what it makes appear among a check's files though the check does not see it.
pub struct Link {
    /// Where it appears, which for a link behind another is not where it is.
    pub path: PathBuf,
    /// From the root, or absolute when it is outside the workspace.
    pub target: PathBuf,
    pub behind: Behind,
}

pub enum Behind {
    /// Each file as it appears, and where it is.
    Measurable(Vec<(PathBuf, PathBuf)>),
    /// Work that no plugin may read, with why.
    Unmeasurable(&'static str),
    /// Nothing that this goal put there, such as an installed program or what an old link always led to.
    NotWork,
}

impl Search<'_> {
    pub fn links(&self) -> Vec<Link> {
        let entries = self
            .current
            .entries()
            .iter()
            .filter(|entry| entry.kind == Kind::Link);
        let mut waiting: Vec<_> = entries
            .map(|entry| (entry.disk_path().to_owned(), entry, self.is_changed(entry)))
            .collect();
        let mut entered = HashSet::new();
        let mut links = Vec::new();
        while let Some((path, entry, is_changed)) = waiting.pop() {
            // A link that leads nowhere hides nothing.
            let Ok(on_disk) = self.workspace.root.join(entry.disk_path()).canonicalize() else {
                continue;
            };
            let target = on_disk
                .strip_prefix(&self.workspace.root)
                .unwrap_or(&on_disk)
                .to_owned();
            let mut behind = None;
            if on_disk.is_file() {
                behind = self.behind_file_link(&path, &target, is_changed);
            } else if on_disk.is_dir() && self.may_hold(&path) && !path.starts_with(&target) {
                let inside = self.seen_under(&target);
                behind = self.behind_folder_link(&path, &target, &inside, is_changed);
                for inner in inside.into_iter().filter(|inner| inner.kind == Kind::Link) {
                    // Links may lead in a circle.
                    if entered.insert((&entry.path, &inner.path)) {
                        let appears = as_it_appears(&path, &target, inner.disk_path());
                        waiting.push((appears, inner, is_changed || self.is_changed(inner)));
                    }
                }
            } else if on_disk.is_dir() && self.replaces_files(&path) {
                behind = Some(Behind::Unmeasurable("a folder that holds the link itself"));
            }
            links.extend(behind.map(|behind| Link {
                path,
                target,
                behind,
            }));
        }
        links.sort_by(|a, b| a.path.cmp(&b.path));
        links
    }

    fn behind_file_link(&self, path: &Path, target: &Path, is_changed: bool) -> Option<Behind> {
        if !self.grants_place(path) || self.sees(target) {
            return None;
        }
        let replaces = self.replaces_files(path);
        if !is_changed || (!replaces && self.is_installed(target)) {
            return Some(Behind::NotWork);
        }
        Some(match self.why_unread(target) {
            None => Behind::Measurable(vec![(path.to_owned(), target.to_owned())]),
            Some(why) if replaces || (self.is_new(target) && !is_secret(&text_of(target))) => {
                Behind::Unmeasurable(why)
            }
            Some(_) => Behind::NotWork,
        })
    }

    /// `seen` are the snapshot's files in `target`.
    fn behind_folder_link(
        &self,
        path: &Path,
        target: &Path,
        seen: &[&Entry],
        is_changed: bool,
    ) -> Option<Behind> {
        let replaces = self.replaces_files(path);
        let is_dependency = has_cache_name(path) || is_generated(&self.workspace.root.join(path));
        if !replaces && is_dependency {
            return Some(Behind::NotWork);
        }
        let is_work = is_changed && (replaces || !self.is_installed(target));
        if !is_work && seen.is_empty() {
            return Some(Behind::NotWork);
        }
        let mut budget = MAX_NAMES;
        let files = if seen.is_empty() {
            self.workspace.work_under(target, &mut budget)
        } else {
            seen.iter()
                .filter(|entry| entry.kind != Kind::Link)
                .map(|entry| entry.disk_path().to_owned())
                .collect()
        };
        let appearing = files
            .into_iter()
            .map(|file| (as_it_appears(path, target, &file), file));
        let unseen: Vec<_> = appearing
            .filter(|(appears, file)| self.grants_place(appears) && !self.sees(file))
            .collect();
        let is_unlisted = budget == 0;
        if unseen.is_empty() && !is_unlisted {
            return None;
        }
        let is_private = unseen.iter().any(|(_, file)| !self.may_read(file));
        let why_not = self
            .why_unread(target)
            .or(is_private.then_some("ignored or private in part"));
        let why_not = why_not.or(is_unlisted.then_some("too large to measure"));
        Some(match why_not {
            _ if !is_work => Behind::NotWork,
            None => Behind::Measurable(unseen),
            Some(why) if replaces || unseen.iter().any(|(_, file)| self.is_new(file)) => {
                Behind::Unmeasurable(why)
            }
            Some(_) => Behind::NotWork,
        })
    }

    /// Why a link to `target` is not followed, if that is so.
    fn why_unread(&self, target: &Path) -> Option<&'static str> {
        let path = text_of(target);
        let is_seen = self.current.get(&path).is_some_and(|entry| !entry.ignored)
            || self.current.has_files_under(&path);
        // An ignored file that the worker did not put there may hold the user's secrets.
        let is_users = || self.baseline.had_ignored(target) || !self.is_touched(target);
        self.why_closed(target)
            .or_else(|| (!is_seen && is_users()).then_some("ignored"))
    }

    fn may_read(&self, file: &Path) -> bool {
        self.why_closed(file).is_none() && !self.baseline.had_ignored(file)
    }

    /// Why no plugin may read `path`, which has no link in it, if that is so.
    pub fn why_closed(&self, path: &Path) -> Option<&'static str> {
        let own_files = self.workspace.own_files();
        let is_own = |part: &Path| {
            let metadata = self.workspace.root.join(part).metadata();
            metadata.is_ok_and(|metadata| own_files.contains(&(metadata.dev(), metadata.ino())))
        };
        if path.is_absolute() {
            Some("outside the workspace")
        } else if is_secret(&text_of(path)) {
            Some("a secret file")
        } else if path
            .ancestors()
            .any(|part| part.ends_with(".git") || is_own(part))
        {
            Some("private to git or to goalpost")
        } else {
            None
        }
    }

    fn is_changed(&self, link: &Entry) -> bool {
        !self
            .baseline
            .files()
            .get(&link.path)
            .is_some_and(|old| old.same_as(link))
    }

    fn is_new(&self, file: &Path) -> bool {
        !has_cache_name(file) && self.is_touched(file)
    }

    fn is_touched(&self, path: &Path) -> bool {
        self.workspace
            .root
            .join(path)
            .metadata()
            .is_ok_and(|metadata| self.baseline.is_touched(&metadata))
    }

    fn is_installed(&self, target: &Path) -> bool {
        let on_disk = self.workspace.root.join(target);
        on_disk.ancestors().any(is_node_package) || is_of_python_package(&on_disk)
    }

    /// Whether the baseline had a granted file at `path`, or under it.
    fn replaces_files(&self, path: &Path) -> bool {
        let (path, files) = (text_of(path), self.baseline.files());
        let mut old = files.get(&path).into_iter().chain(files.under(&path));
        old.any(|entry| entry.kind != Kind::Link && self.globs.grants(entry))
    }

    fn seen_under(&self, folder: &Path) -> Vec<&Entry> {
        self.current
            .under(&text_of(folder))
            .iter()
            .filter(|entry| !entry.is_hidden())
            .collect()
    }

    fn sees(&self, file: &Path) -> bool {
        self.current
            .get(&text_of(file))
            .is_some_and(|entry| self.globs.grants(entry))
    }

    fn grants_place(&self, path: &Path) -> bool {
        let path = text_of(path);
        self.current.get(&path).map_or_else(
            || self.globs.would_grant(&path),
            |entry| self.globs.grants(entry),
        )
    }

    /// Whether a file that the globs grant could lie in `folder`.
    pub fn may_hold(&self, folder: &Path) -> bool {
        self.globs.grants(&Entry::new(
            folder.as_os_str().as_bytes(),
            Kind::Unreadable,
            0,
            0,
        ))
    }
}

/// The path through `link` of `file`, which lies in the link's `target`.
fn as_it_appears(link: &Path, target: &Path, file: &Path) -> PathBuf {
    link.join(file.strip_prefix(target).unwrap_or(file))
}
