//! Reads and hashes the content of one file.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use aws_lc_rs::digest;
use rustix::fs::{Mode, OFlags};
use serde::{Deserialize, Serialize};

use super::{Entry, Kind, Stamp};

const HASH_BUFFER_BYTES: u64 = 1 << 16;
/// git looks at this many bytes to tell a text file from a binary one.
const TEXT_SAMPLE_BYTES: u64 = 8000;

/// Identifies content by its git blob hash, so that what git already holds need not be copied.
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

    /// Returns `None` for an object ID from a repository that uses SHA-256.
    pub(super) fn from_hex(object: impl AsRef<[u8]>) -> Option<Self> {
        let mut id = Self::default();
        const_hex::decode_to_slice(object, &mut id.0).ok()?;
        Some(id)
    }

    pub(super) fn to_hex(self) -> String {
        const_hex::encode(self.0)
    }

    fn hasher(size: u64) -> digest::Context {
        let mut hasher = digest::Context::new(&digest::SHA1_FOR_LEGACY_USE_ONLY);
        hasher.update(format!("blob {size}\0").as_bytes());
        hasher
    }

    fn finish(hasher: digest::Context) -> Self {
        let digest = hasher.finish();
        Self(digest.as_ref().try_into().expect("SHA-1 has 20 bytes"))
    }
}

/// Follows no link, and does not block on a FIFO that has taken the file's place.
pub(super) fn open(path: &Path) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    Ok(rustix::fs::open(path, flags, Mode::empty())?.into())
}

/// Returns the content, and the file's stamp after the read. A link's content is its target's name.
pub fn read(root: &Path, entry: &Entry) -> io::Result<(Vec<u8>, Stamp)> {
    let path = root.join(entry.disk_path());
    if entry.kind == Kind::Link {
        let target = std::fs::read_link(&path)?.into_os_string().into_vec();
        return Ok((target, Stamp::of(&entry.path, &path.symlink_metadata()?)));
    }
    let file = open(&path)?;
    let mut bytes = Vec::with_capacity(usize::try_from(entry.size).unwrap_or_default());
    // The metadata shows whether the file has grown, which saves a read to find its end.
    (&file).take(entry.size).read_to_end(&mut bytes)?;
    let metadata = file.metadata()?;
    if metadata.len() != entry.size {
        return Err(io::Error::other("its size has changed"));
    }
    Ok((bytes, Stamp::of(&entry.path, &metadata)))
}

/// Returns the hash of the content, and the file's stamp after the read.
pub fn hash(root: &Path, entry: &Entry) -> io::Result<(ContentId, Stamp)> {
    if entry.kind == Kind::Link {
        let (target, stamp) = read(root, entry)?;
        return Ok((ContentId::of(&target), stamp));
    }
    let file = open(&root.join(entry.disk_path()))?;
    let mut hasher = ContentId::hasher(entry.size);
    let buffer_bytes = usize::try_from(entry.size.min(HASH_BUFFER_BYTES)).unwrap_or_default();
    let mut buffer = vec![0; buffer_bytes];
    let mut unread = (&file).take(entry.size);
    while let count @ 1.. = unread.read(&mut buffer)? {
        hasher.update(&buffer[..count]);
    }
    let stamp = Stamp::of(&entry.path, &file.metadata()?);
    Ok((ContentId::finish(hasher), stamp))
}

/// Like git, this treats a file as text if its start has no NUL.
pub fn is_text(root: &Path, entry: &Entry) -> bool {
    let Ok(file) = open(&root.join(entry.disk_path())) else {
        return false;
    };
    let mut start = Vec::new();
    let read = file.take(TEXT_SAMPLE_BYTES).read_to_end(&mut start);
    read.is_ok() && !start.contains(&0)
}
