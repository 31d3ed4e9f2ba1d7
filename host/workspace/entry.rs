//! Describes one file of a snapshot.

use std::cmp::Ordering;
use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Deserializer, Serialize};

use super::paths::{as_path, escape, is_secret};
use super::stamp::nanoseconds;
use super::{ContentId, Stamp};
use crate::hint::hinted;

/// A plugin cannot be given a larger file than this.
const MAX_READ_BYTES: u64 = 512 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    File,
    Executable,
    Link,
    /// This user may not read the file or folder.
    Unreadable,
}

impl Kind {
    pub(super) fn git_mode(self) -> &'static str {
        match self {
            Self::Executable => "100755",
            Self::Link => "120000",
            Self::File | Self::Unreadable => "100644",
        }
    }
}

/// Baselines store this with postcard, so the order of the fields is part of their format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    /// The path is relative and `/`-separated. Bytes that are not UTF-8 are written as `\xNN`.
    #[serde(deserialize_with = "deserialize_shared")]
    pub path: Arc<str>,
    /// This is the path on disk, if `path` had to be escaped or the file is shown in another place.
    pub(super) raw_path: Option<Arc<Vec<u8>>>,
    pub kind: Kind,
    pub size: u64,
    pub id: ContentId,
    /// A glob matches the file only if it spells out this many bytes of the path with no wildcard.
    /// It is 0 unless the file is ignored or secret.
    pub(super) hidden: usize,
    pub(super) ignored: bool,
    /// This is present only if an equal stamp would prove that the content is equal.
    #[serde(skip)]
    pub(super) stamp: Option<Stamp>,
    /// The permission bits of a plain or executable file. A stored baseline has none.
    #[serde(skip)]
    pub(super) mode: u16,
    /// The time of the last write, in nanoseconds since 1970.
    #[serde(skip)]
    pub(super) modified: i64,
}

/// Serde's own implementation for `Arc<str>` goes through a `Box`, and so allocates twice.
fn deserialize_shared<'de, D: Deserializer<'de>>(from: D) -> Result<Arc<str>, D::Error> {
    <&str>::deserialize(from).map(Arc::from)
}

impl Entry {
    /// Makes an entry that no rule ignores, with no size, hash or stamp yet.
    pub(super) fn new(raw_path: &[u8], kind: Kind) -> Self {
        let (path, raw_path): (Arc<str>, _) = match str::from_utf8(raw_path) {
            Ok(path) => (path.into(), None),
            Err(_) => (escape(raw_path).into(), Some(raw_path.to_vec().into())),
        };
        Self {
            hidden: if is_secret(&path) { path.len() } else { 0 },
            path,
            raw_path,
            kind,
            size: 0,
            id: ContentId::default(),
            ignored: false,
            stamp: None,
            mode: 0,
            modified: 0,
        }
    }

    /// `ignored_len` is the length of the innermost ignored path that is or holds this entry, or 0.
    pub(super) fn with_ignored_len(mut self, ignored_len: usize) -> Self {
        self.ignored = ignored_len > 0;
        self.hidden = self.hidden.max(ignored_len);
        self
    }

    /// Sets the kind, size and stamp, and clears the hash. Returns `None` for a file that has gone,
    /// and for a FIFO, a socket or a device.
    pub(super) fn with_metadata(mut self, metadata: io::Result<Metadata>) -> Option<Self> {
        self.id = ContentId::default();
        match metadata {
            Ok(metadata) => {
                self.kind = kind_of(&metadata)?;
                self.size = metadata.len();
                self.mode = if self.kind == Kind::Link {
                    0
                } else {
                    (metadata.mode() & 0o777) as u16
                };
                self.modified = nanoseconds(metadata.mtime(), metadata.mtime_nsec());
                self.stamp = Some(Stamp::of(&self.path, &metadata));
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => return None,
            Err(_) => {
                self.kind = Kind::Unreadable;
                self.size = 0;
                self.stamp = None;
            }
        }
        Some(self)
    }

    pub(super) fn raw_path(&self) -> &[u8] {
        self.raw_path
            .as_ref()
            .map_or(self.path.as_bytes(), |raw| raw)
    }

    pub fn disk_path(&self) -> &Path {
        as_path(self.raw_path())
    }

    /// Orders by path. Snapshots share the allocations of their paths, so most equal paths are
    /// recognised without reading their text.
    pub(super) fn cmp_path(&self, other: &Self) -> Ordering {
        if Arc::ptr_eq(&self.path, &other.path) {
            Ordering::Equal
        } else {
            self.path.cmp(&other.path)
        }
    }

    /// Returns whether the file is ignored or secret.
    pub fn is_hidden(&self) -> bool {
        self.hidden > 0
    }

    pub fn was_written_since(&self, older: &Self) -> bool {
        self.modified != older.modified || self.id != older.id
    }

    pub fn is_ignored(&self) -> bool {
        self.ignored
    }

    pub fn ensure_readable(&self) -> Result<()> {
        let problem = match self.kind {
            Kind::Unreadable => "cannot be read",
            _ if self.size > MAX_READ_BYTES => "is larger than 512 MiB",
            _ => return Ok(()),
        };
        let path = &self.path;
        Err(hinted(
            format!("{path} {problem}"),
            format!("leave it out with \"!{path}\" in the check's `files`"),
        ))
    }
}

fn kind_of(metadata: &Metadata) -> Option<Kind> {
    if metadata.is_symlink() {
        Some(Kind::Link)
    } else if !metadata.is_file() {
        None
    } else if metadata.mode() & 0o100 != 0 {
        Some(Kind::Executable)
    } else {
        Some(Kind::File)
    }
}
