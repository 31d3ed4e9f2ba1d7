//! The files of a workspace at one moment.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use anyhow::Result;
use aws_lc_rs::digest;
use serde::{Deserialize, Deserializer, Serialize};

use super::unseen::{Skipped, UnseenWork};
use super::{MAX_READ_BYTES, Stamp};
use crate::goal::ChangeKind;
use crate::hint::hinted;

/// The name that git gives these bytes, so that what git already holds need not be copied.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub struct ContentId(#[serde(with = "serde_bytes")] pub [u8; 20]);

impl ContentId {
    pub fn of(bytes: &[u8]) -> Self {
        let mut hasher = Self::hasher(bytes.len() as u64);
        hasher.update(bytes);
        Self::finish(hasher)
    }

    /// `None` for the name of an object in a repository that uses SHA-256.
    pub(super) fn from_hex(object: impl AsRef<[u8]>) -> Option<Self> {
        let mut id = Self::default();
        const_hex::decode_to_slice(object, &mut id.0)
            .ok()
            .map(|()| id)
    }

    pub(super) fn hasher(size: u64) -> digest::Context {
        let mut hasher = digest::Context::new(&digest::SHA1_FOR_LEGACY_USE_ONLY);
        hasher.update(format!("blob {size}\0").as_bytes());
        hasher
    }

    pub(super) fn finish(hasher: digest::Context) -> Self {
        Self(
            hasher
                .finish()
                .as_ref()
                .try_into()
                .expect("SHA-1 has 20 bytes"),
        )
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
    #[serde(deserialize_with = "shared")]
    pub path: Arc<str>,
    /// The path on disk, where `path` had to be escaped or the file is shown in another place.
    pub(super) raw_path: Option<Arc<Vec<u8>>>,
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

/// Serde's own way goes through a `Box`, and so allocates twice.
fn shared<'de, D: Deserializer<'de>>(from: D) -> Result<Arc<str>, D::Error> {
    <&str>::deserialize(from).map(Arc::from)
}

impl Entry {
    pub(super) fn new(raw_path: &[u8], kind: Kind, size: u64, hidden: usize) -> Self {
        let (path, raw_path): (Arc<str>, _) = match str::from_utf8(raw_path) {
            Ok(path) => (path.into(), None),
            Err(_) => (escape(raw_path).into(), Some(raw_path.to_vec().into())),
        };
        let (ignored, hidden) = (
            hidden > 0,
            if is_secret(&path) { path.len() } else { hidden },
        );
        Self {
            path,
            raw_path,
            kind,
            size,
            id: ContentId::default(),
            hidden,
            ignored,
            stamp: None,
        }
    }

    pub(super) fn raw_path(&self) -> &[u8] {
        self.raw_path
            .as_ref()
            .map_or(self.path.as_bytes(), |raw| raw)
    }

    pub(super) fn disk_path(&self) -> &Path {
        Path::new(OsStr::from_bytes(self.raw_path()))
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
            format!(
                "leave it out with \"!{}\" in the check's `files`",
                self.path
            ),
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
    let name = &path[memchr::memrchr(b'/', path.as_bytes()).map_or(0, |slash| slash + 1)..];
    let name = if name.bytes().any(|byte| byte.is_ascii_uppercase()) {
        name.to_ascii_lowercase().into()
    } else {
        std::borrow::Cow::from(name)
    };
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    if matches!(
        extension,
        "example" | "sample" | "template" | "dist" | "pub"
    ) {
        return false;
    }
    matches!(
        extension,
        "env" | "envrc" | "pem" | "key" | "p12" | "pfx" | "ppk" | "jks" | "keystore" | "tfstate"
    ) || matches!(
        &*name,
        ".netrc"
            | ".pgpass"
            | ".pypirc"
            | ".npmrc"
            | ".git-credentials"
            | ".htpasswd"
            | "credentials.json"
    ) || matches!(
        &*name,
        "id_rsa" | "id_dsa" | "id_ecdsa" | "id_ecdsa_sk" | "id_ed25519" | "id_ed25519_sk"
    ) || name.starts_with(".env.")
        || path.ends_with(".aws/credentials")
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Snapshot {
    /// Sorted by path.
    entries: Vec<Entry>,
    #[serde(skip)]
    compared: Mutex<Comparison>,
    /// What the walk passed over, sorted by path.
    #[serde(skip)]
    pub(super) skipped: Vec<Skipped>,
    /// The folders under the root that have a `.git`.
    #[serde(skip)]
    pub(super) repositories: Vec<PathBuf>,
    #[serde(skip)]
    pub(super) unseen: OnceLock<Vec<UnseenWork>>,
}

/// How a snapshot differs from the last one that it was compared with. Every check of a round asks that.
#[derive(Debug, Default)]
struct Comparison {
    with: Weak<Snapshot>,
    /// The place of each change's entry: in the older snapshot, for a removed one.
    places: Vec<(ChangeKind, usize)>,
}

#[derive(Clone, Copy, Debug)]
pub struct Change<'a> {
    pub kind: ChangeKind,
    /// The newer entry, or the one that was removed.
    pub entry: &'a Entry,
}

/// Finds paths that are asked for in rising order, each in about one step.
pub struct Cursor<'a>(&'a [Entry]);

impl<'a> Cursor<'a> {
    pub fn seek(&mut self, path: &str) -> Option<&'a Entry> {
        // Snapshots share the text of their paths, so most are equal without being read.
        let order = |entry: &Entry| {
            if std::ptr::eq(&raw const *entry.path, path) {
                Ordering::Equal
            } else {
                (*entry.path).cmp(path)
            }
        };
        let near = self.0.iter().take(2).position(|entry| order(entry).is_ge());
        self.0 =
            &self.0[near.unwrap_or_else(|| self.0.partition_point(|entry| order(entry).is_lt()))..];
        self.0.first().filter(|entry| order(entry).is_eq())
    }
}

impl Snapshot {
    /// Quick for entries that are nearly in order already.
    pub(super) fn new(mut entries: Vec<Entry>) -> Self {
        if !entries.is_sorted_by(|a, b| a.path <= b.path) {
            entries.sort_by(|a, b| a.path.cmp(&b.path));
        }
        Self {
            entries,
            ..Self::default()
        }
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub(super) fn into_entries(self) -> Vec<Entry> {
        self.entries
    }

    pub(super) fn retain(&mut self, keep: impl Fn(&Entry) -> bool) {
        self.entries.retain(keep);
    }

    pub fn cursor(&self) -> Cursor<'_> {
        Cursor(&self.entries)
    }

    pub fn get(&self, path: &str) -> Option<&Entry> {
        self.cursor().seek(path)
    }

    /// The entries in `folder`, at any depth.
    pub(super) fn under(&self, folder: &str) -> &[Entry] {
        let inside = format!("{folder}/");
        let from = &self.entries[self.entries.partition_point(|entry| *entry.path < *inside)..];
        &from[..from.partition_point(|entry| entry.path.starts_with(&inside))]
    }

    pub(super) fn has_files_under(&self, folder: &str) -> bool {
        self.under(folder).iter().any(|entry| !entry.ignored)
    }

    /// For each of `paths` that this lacks, the outermost folder that it lacks too, with a `/`; or else the path.
    pub(super) fn outermost_missing<'a>(
        &self,
        paths: impl Iterator<Item = &'a [u8]>,
    ) -> BTreeSet<String> {
        let outermost = |path: String| {
            let end = path
                .match_indices('/')
                .map(|(end, _)| end)
                .find(|end| self.under(&path[..*end]).is_empty());
            end.map_or(&*path, |end| &path[..=end]).to_owned()
        };
        paths
            .map(escape)
            .filter(|path| self.get(path).is_none())
            .map(outermost)
            .collect()
    }

    /// What differs from `older`, sorted by path.
    pub fn changes_since<'a>(&'a self, older: &'a Arc<Self>) -> Vec<Change<'a>> {
        if std::ptr::eq(self, Arc::as_ptr(older)) {
            return Vec::new();
        }
        let mut compared = self
            .compared
            .lock()
            .unwrap_or_else(std::sync::PoisonError::into_inner);
        if compared.with.as_ptr() != Arc::as_ptr(older) {
            *compared = Comparison {
                with: Arc::downgrade(older),
                places: self.compare(older),
            };
        }
        let side = |kind| {
            if kind == ChangeKind::Removed {
                &**older
            } else {
                self
            }
        };
        compared
            .places
            .iter()
            .map(|&(kind, place)| Change {
                kind,
                entry: &side(kind).entries[place],
            })
            .collect()
    }

    fn compare(&self, older: &Self) -> Vec<(ChangeKind, usize)> {
        let (mut old, mut places) = (older.entries.iter().enumerate().peekable(), Vec::new());
        let removed = |(place, _)| (ChangeKind::Removed, place);
        for (place, entry) in self.entries.iter().enumerate() {
            let is_shared = |before: &Entry| Arc::ptr_eq(&before.path, &entry.path);
            places.extend(
                std::iter::from_fn(|| {
                    old.next_if(|(_, before)| !is_shared(before) && before.path < entry.path)
                })
                .map(removed),
            );
            match old.next_if(|(_, before)| is_shared(before) || before.path == entry.path) {
                Some((_, before)) if before.same_as(entry) => {}
                Some(_) => places.push((ChangeKind::Modified, place)),
                None => places.push((ChangeKind::Added, place)),
            }
        }
        places.extend(old.map(removed));
        places
    }
}

/// Whether `path` is `folder` or lies in it. The empty path is the root.
pub(super) fn is_within(path: &str, folder: &str) -> bool {
    folder.is_empty()
        || path
            .strip_prefix(folder)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
