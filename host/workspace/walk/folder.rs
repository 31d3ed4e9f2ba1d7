//! Holds the walk's state for one folder: its path, its children, and the known files under it.

use std::fs::DirEntry;
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::workspace::Entry;
use crate::workspace::ignores::Matcher;
use crate::workspace::paths::{as_path, escape};

pub struct Folder<'a> {
    pub parent: Option<&'a Folder<'a>>,
    /// This is the path on disk with a `/` after it. It is empty for the root.
    pub raw_prefix: Vec<u8>,
    /// This is `raw_prefix` as an entry's path would have it.
    prefix: String,
    /// These are the files under the folder that the baseline or git knows.
    pub known: &'a [Entry],
    /// The filter sets this on first use, to the length of the innermost ignored path that is or
    /// holds the folder.
    pub ignored_len: OnceLock<usize>,
    /// The filter compiles these on first use.
    pub matchers: OnceLock<Matchers>,
}

/// Holds the ignore rules that start in one folder.
pub struct Matchers {
    pub gitignore: Option<Matcher>,
    /// Only a nested repository has these. The rules above it do not apply in it.
    pub excludes: Option<Matcher>,
}

impl<'a> Folder<'a> {
    pub fn root(known: &'a [Entry]) -> Self {
        Self {
            parent: None,
            raw_prefix: Vec::new(),
            prefix: String::new(),
            known,
            ignored_len: OnceLock::from(0),
            matchers: OnceLock::new(),
        }
    }

    pub fn subfolder(&'a self, child: &Child, known: &'a [Entry]) -> Self {
        let mut raw_prefix = child.raw_path(self);
        raw_prefix.push(b'/');
        Self {
            parent: Some(self),
            raw_prefix,
            prefix: child.path(self),
            known,
            ignored_len: OnceLock::new(),
            matchers: OnceLock::new(),
        }
    }

    pub fn path(&self) -> &str {
        self.prefix.trim_end_matches('/')
    }

    pub fn raw_path(&self) -> &[u8] {
        self.raw_prefix.strip_suffix(b"/").unwrap_or_default()
    }

    pub fn full_path(&self, root: &Path) -> PathBuf {
        root.join(as_path(self.raw_path()))
    }

    /// Returns the children in the order of the paths at and under them.
    pub fn read_children(&self, root: &Path) -> io::Result<Vec<Child>> {
        let mut children = Vec::new();
        for listed in std::fs::read_dir(self.full_path(root))? {
            children.push(Child::new(listed?));
        }
        children.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(children)
    }
}

pub struct Child {
    /// A folder's name ends with `/`, so that it sorts where the paths under it do.
    pub name: String,
    /// This is the name on disk, if `name` had to be escaped.
    raw_name: Option<Vec<u8>>,
    pub listed: DirEntry,
}

impl Child {
    fn new(listed: DirEntry) -> Self {
        let (mut name, raw_name) = match listed.file_name().into_string() {
            Ok(name) => (name, None),
            Err(raw) => (escape(raw.as_bytes()), Some(raw.into_vec())),
        };
        if listed.file_type().is_ok_and(|kind| kind.is_dir()) {
            name.push('/');
        }
        Self {
            name,
            raw_name,
            listed,
        }
    }

    pub fn is_folder(&self) -> bool {
        self.name.ends_with('/')
    }

    pub fn is_dot_git(&self) -> bool {
        matches!(&*self.name, ".git" | ".git/")
    }

    /// Returns the path from the root. A folder's ends with `/`.
    pub fn path(&self, parent: &Folder<'_>) -> String {
        [&*parent.prefix, &*self.name].concat()
    }

    /// Returns the path on disk from the root, with no `/` at its end.
    pub fn raw_path(&self, parent: &Folder<'_>) -> Vec<u8> {
        let name = match &self.raw_name {
            Some(raw_name) => raw_name,
            None => self.name.trim_end_matches('/').as_bytes(),
        };
        [&parent.raw_prefix, name].concat()
    }
}

/// Steps through the known files under one folder. Its children must be given in sorted order.
pub struct KnownFiles<'a> {
    remaining: &'a [Entry],
    /// Every path here starts with the folder's prefix, so comparisons skip this many bytes.
    prefix_len: usize,
}

impl<'a> KnownFiles<'a> {
    pub fn new(folder: &Folder<'_>, entries: &'a [Entry]) -> Self {
        Self {
            remaining: entries,
            prefix_len: folder.prefix.len(),
        }
    }

    /// Returns the entry of the file `child`, if it is known.
    pub fn take_file(&mut self, child: &Child) -> Option<&'a Entry> {
        self.skip_to(child);
        let (next, rest) = self.remaining.split_first()?;
        if self.inner_path(next) != child.name {
            return None;
        }
        self.remaining = rest;
        Some(next)
    }

    /// Returns the known files under the folder `child`.
    pub fn take_folder(&mut self, child: &Child) -> &'a [Entry] {
        self.skip_to(child);
        let is_inside = |entry: &Entry| self.inner_path(entry).starts_with(&child.name);
        let count = self.remaining.partition_point(is_inside);
        let (inside, rest) = self.remaining.split_at(count);
        self.remaining = rest;
        inside
    }

    /// Drops the entries that sort before `child`. There are none unless files have been deleted.
    fn skip_to(&mut self, child: &Child) {
        let is_before = |entry: &Entry| self.inner_path(entry) < &*child.name;
        if self.remaining.first().is_some_and(is_before) {
            let count = self.remaining.partition_point(is_before);
            self.remaining = &self.remaining[count..];
        }
    }

    fn inner_path<'e>(&self, entry: &'e Entry) -> &'e str {
        &entry.path[self.prefix_len..]
    }
}
