//! The files of a workspace at one moment.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;
use aws_lc_rs::digest;
use serde::{Deserialize, Serialize};

use super::{MAX_READ_BYTES, Stamp};
use crate::hint::hinted;

/// The name that git gives these bytes, so that what git already holds need not be copied.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ContentId(pub [u8; 20]);

impl ContentId {
    pub fn of(bytes: &[u8]) -> Self {
        let mut hasher = Self::hasher(bytes.len() as u64);
        hasher.update(bytes);
        Self::finish(hasher)
    }

    pub(super) fn hasher(size: u64) -> digest::Context {
        let mut hasher = digest::Context::new(&digest::SHA1_FOR_LEGACY_USE_ONLY);
        hasher.update(format!("blob {size}\0").as_bytes());
        hasher
    }

    pub(super) fn finish(hasher: digest::Context) -> Self {
        Self(hasher.finish().as_ref().try_into().expect("SHA-1 has 20 bytes"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    File,
    Executable,
    Link,
    /// A file or a folder that this user may not read.
    Unreadable,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    /// Relative and `/`-separated. Bytes that are not UTF-8 are written `\xNN`.
    pub path: String,
    /// The path on disk, where `path` had to be escaped.
    pub(super) raw_path: Option<Vec<u8>>,
    pub kind: Kind,
    pub size: u64,
    pub id: ContentId,
    /// How many bytes of the path a glob must spell out to see it: 0 unless it is ignored or secret.
    pub(super) hidden: usize,
    pub(super) ignored: bool,
    /// Present when an equal stamp proves equal content.
    #[serde(skip)]
    pub(super) stamp: Option<Stamp>,
}

impl Entry {
    pub(super) fn new(raw_path: &[u8], kind: Kind, size: u64, hidden: usize) -> Self {
        let (path, ignored) = (escape(raw_path), hidden > 0);
        let hidden = if is_secret(&path) { path.len() } else { hidden };
        let raw_path = (path.as_bytes() != raw_path).then(|| raw_path.to_vec());
        Self { path, raw_path, kind, size, id: ContentId::default(), hidden, ignored, stamp: None }
    }

    pub(super) fn disk_path(&self) -> &Path {
        Path::new(OsStr::from_bytes(self.raw_path.as_deref().unwrap_or(self.path.as_bytes())))
    }

    pub fn is_hidden(&self) -> bool {
        self.hidden > 0
    }

    pub fn same_as(&self, other: &Self) -> bool {
        (self.id, self.kind) == (other.id, other.kind)
    }

    pub fn ensure_readable(&self) -> Result<()> {
        let problem = match self.kind {
            Kind::Unreadable => "cannot be read",
            _ if self.size > MAX_READ_BYTES => "is larger than 512 MiB",
            _ => return Ok(()),
        };
        Err(hinted(
            format!("{} {problem}", self.path),
            format!("leave it out with \"!{}\" in the check's `files`", self.path),
        ))
    }
}

pub(super) fn escape(raw_path: &[u8]) -> String {
    let mut path = String::with_capacity(raw_path.len());
    for chunk in raw_path.utf8_chunks() {
        path.push_str(chunk.valid());
        path.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    path
}

/// The usual homes of keys and passwords.
pub fn is_secret(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_ascii_lowercase();
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    if matches!(extension, "example" | "sample" | "template" | "dist" | "pub") {
        return false;
    }
    matches!(extension, "env" | "envrc" | "pem" | "key" | "p12" | "pfx" | "ppk" | "jks" | "keystore" | "tfstate")
        || matches!(
            &*name,
            ".netrc" | ".pgpass" | ".pypirc" | ".npmrc" | ".git-credentials" | ".htpasswd" | "credentials.json"
        )
        || matches!(&*name, "id_rsa" | "id_dsa" | "id_ecdsa" | "id_ecdsa_sk" | "id_ed25519" | "id_ed25519_sk")
        || name.starts_with(".env.")
        || path.ends_with(".aws/credentials")
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Snapshot {
    /// Sorted by path.
    entries: Vec<Entry>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ChangeKind {
    Added,
    Modified,
    Removed,
}

#[derive(Clone, Copy, Debug)]
pub struct Change<'a> {
    pub kind: ChangeKind,
    /// The newer entry, or the one that was removed.
    pub entry: &'a Entry,
}

impl Snapshot {
    pub(super) fn new(mut entries: Vec<Entry>) -> Self {
        entries.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        Self { entries }
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn get(&self, path: &str) -> Option<&Entry> {
        self.entries.binary_search_by(|entry| entry.path.as_str().cmp(path)).ok().map(|index| &self.entries[index])
    }

    pub(super) fn has_files_under(&self, folder: &str) -> bool {
        let inside = format!("{folder}/");
        let from = &self.entries[self.entries.partition_point(|entry| entry.path < inside)..];
        from.iter().take_while(|entry| entry.path.starts_with(&inside)).any(|entry| !entry.ignored)
    }

    /// What differs from `older`, sorted by path.
    pub fn changes_since<'a>(&'a self, older: &'a Self) -> Vec<Change<'a>> {
        let mut old = older.entries.iter().peekable();
        let mut changes = Vec::new();
        let removed = |entry| Change { kind: ChangeKind::Removed, entry };
        for entry in &self.entries {
            changes.extend(std::iter::from_fn(|| old.next_if(|before| before.path < entry.path)).map(removed));
            match old.next_if(|before| before.path == entry.path) {
                Some(before) if before.same_as(entry) => {}
                Some(_) => changes.push(Change { kind: ChangeKind::Modified, entry }),
                None => changes.push(Change { kind: ChangeKind::Added, entry }),
            }
        }
        changes.extend(old.map(removed));
        changes
    }
}

/// Whether `path` is `folder` or lies in it. The empty path is the root.
pub(super) fn is_within(path: &str, folder: &str) -> bool {
    folder.is_empty() || path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
