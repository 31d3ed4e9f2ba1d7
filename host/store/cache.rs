//! A disk cache for results that can be computed again.
//!
//! Each entry is a checksummed file. A failure to read one counts as a miss, and a failure to write
//! one is ignored, so a missing, damaged or read-only cache costs only time.

use std::cmp::Reverse;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Durability, checksum};

/// Each kind of entry may take up this much, and have this many files, before some are evicted.
const MAX_BYTES: u64 = 512 << 20;
const MAX_FILES: usize = 1000;
/// Writing a cache takes about this long for each item in it.
const SAVE_NANOS_PER_ITEM: u128 = 300;

/// Whether doing `work` again would take longer than writing a cache of that many `items`.
pub fn is_worth_saving(work: Duration, items: usize) -> bool {
    work.as_nanos() > SAVE_NANOS_PER_ITEM * items as u128
}

/// An entry is addressed by a `kind` and a `key`. The kind names a subfolder and ends with the
/// version of its format, as in `signers-1`. The key lists everything that the content depends on.
#[derive(Clone, Debug)]
pub struct Cache {
    folder: PathBuf,
}

impl Cache {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    pub fn read(&self, kind: &str, key: &[&[u8]]) -> Option<Vec<u8>> {
        let content = std::fs::read(self.path(kind, key)).ok()?;
        checksum::verify(content)
    }

    pub fn write(&self, kind: &str, key: &[&[u8]], bytes: &[u8]) {
        write_entry(&self.path(kind, key), bytes, Durability::Unsynced);
    }

    pub fn load<T: DeserializeOwned>(&self, kind: &str, key: &[&[u8]]) -> Option<T> {
        postcard::from_bytes(&self.read(kind, key)?).ok()
    }

    pub fn save(&self, kind: &str, key: &[&[u8]], value: &impl Serialize) {
        if let Ok(bytes) = postcard::to_stdvec(value) {
            self.write(kind, key, &bytes);
        }
    }

    /// Writes an entry that its reader will map into memory, and that is too large to verify on
    /// every use. A second, small entry records the [`Stamp`] at which it was known to be intact.
    pub fn write_mappable(&self, kind: &str, key: &[&[u8]], bytes: &[u8]) {
        let path = self.mappable_path(kind, key);
        // Without a sync, a power cut could leave zeros in a file whose stamp still matches.
        let is_written = write_entry(&path, bytes, Durability::Synced);
        if is_written
            && let Ok(file) = File::open(path)
            && let Some(stamp) = Stamp::of(&file)
        {
            self.save(kind, key, &stamp);
        }
    }

    /// Returns the path of an intact file that holds the bytes given to [`Self::write_mappable`],
    /// followed by their checksum. The file is verified again only if its stamp has changed.
    pub fn find_mappable(&self, kind: &str, key: &[&[u8]]) -> Option<PathBuf> {
        let path = self.mappable_path(kind, key);
        let mut file = File::open(&path).ok()?;
        let stamp = Stamp::of(&file)?;
        if self.load(kind, key) != Some(stamp) {
            let mut content = Vec::new();
            file.read_to_end(&mut content).ok()?;
            checksum::verify(content)?;
            self.save(kind, key, &stamp);
        }
        Some(path)
    }

    /// Returns where an entry is kept. A caller that needs a folder may make one there.
    pub fn path(&self, kind: &str, key: &[&[u8]]) -> PathBuf {
        let mut hasher = blake3::Hasher::new();
        for part in key {
            // The length keeps `["ab", "c"]` distinct from `["a", "bc"]`.
            hasher.update(&part.len().to_le_bytes());
            hasher.update(part);
        }
        let name = hasher.finalize().to_hex();
        self.folder.join(kind).join(&name[..40])
    }

    fn mappable_path(&self, kind: &str, key: &[&[u8]]) -> PathBuf {
        self.path(kind, key).with_extension("map")
    }
}

/// The metadata that changes whenever a file is written or replaced. It has the change time and not
/// the modification time, because a program can set the latter.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Stamp {
    inode: u64,
    size: u64,
    changed: (i64, i64),
}

impl Stamp {
    fn of(file: &File) -> Option<Self> {
        let metadata = file.metadata().ok()?;
        Some(Self {
            inode: metadata.ino(),
            size: metadata.len(),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        })
    }
}

/// Returns whether the entry was written.
fn write_entry(path: &Path, bytes: &[u8], durability: Durability) -> bool {
    // The old file is removed first, because renaming over one makes ext4 flush the new file at
    // once, which a cache does not need.
    let is_new = std::fs::remove_file(path).is_err();
    if is_new && let Some(folder) = path.parent() {
        evict_least_recently_used(folder, MAX_BYTES);
    }
    checksum::write(path, bytes, durability).is_ok()
}

/// Deletes files of `folder` until the rest fit in `max_bytes` and number at most [`MAX_FILES`].
pub fn evict_least_recently_used(folder: &Path, max_bytes: u64) {
    let Ok(entries) = std::fs::read_dir(folder) else {
        return;
    };
    let mut files: Vec<_> = entries
        .flatten()
        .filter_map(|entry| Some((entry.metadata().ok()?, entry.path())))
        .collect();
    files.sort_by_key(|(metadata, _)| Reverse(metadata.atime().max(metadata.mtime())));
    let mut total_bytes = 0;
    for (index, (metadata, path)) in files.iter().enumerate() {
        total_bytes += metadata.len();
        if total_bytes > max_bytes || index >= MAX_FILES {
            let _ = std::fs::remove_file(path);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kind_stays_within_its_bounds() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::new(folder.path().to_owned());
        for number in 0..MAX_FILES + 20 {
            cache.write("kind", &[&number.to_le_bytes()], b"content");
        }
        let files = std::fs::read_dir(folder.path().join("kind")).unwrap();
        assert_eq!(files.count(), MAX_FILES + 1);
    }

    #[test]
    fn a_mappable_entry_survives_being_copied_but_not_being_damaged() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::new(folder.path().to_owned());
        cache.write_mappable("kind", &[], b"content");
        let path = cache.find_mappable("kind", &[]).unwrap();
        let mut content = std::fs::read(&path).unwrap();
        assert!(content.starts_with(b"content"));

        crate::store::replace_file(&path, &content, Durability::Unsynced).unwrap();
        assert_eq!(cache.find_mappable("kind", &[]), Some(path.clone()));

        content[0] ^= 1;
        crate::store::replace_file(&path, &content, Durability::Unsynced).unwrap();
        assert_eq!(cache.find_mappable("kind", &[]), None);
    }
}
