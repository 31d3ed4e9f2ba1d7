//! What can be made again. A missing, damaged or read-only cache costs time and nothing else.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Durability;

/// For each kind. Past either, what was used longest ago goes.
const MAX_BYTES: u64 = 512 << 20;
const MAX_FILES: usize = 1000;

#[derive(Clone, Debug)]
pub struct Cache {
    folder: PathBuf,
}

/// Whether doing `work` again would cost more than writing a cache of that many entries.
pub fn is_worth_saving(work: Duration, entries: usize) -> bool {
    work.as_nanos() > 300 * entries as u128
}

impl Cache {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// `kind` is a folder, and carries the version of its format. `key` is whatever the content depends on.
    fn path(&self, kind: &str, key: &[&[u8]]) -> PathBuf {
        let mut hasher = blake3::Hasher::new();
        for part in key {
            hasher.update(&part.len().to_le_bytes()).update(part);
        }
        self.folder
            .join(kind)
            .join(&hasher.finalize().to_hex()[..40])
    }

    pub fn read(&self, kind: &str, key: &[&[u8]]) -> Option<Vec<u8>> {
        let mut bytes = std::fs::read(self.path(kind, key)).ok()?;
        let checksum = bytes.split_off(bytes.len().checked_sub(blake3::OUT_LEN)?);
        (blake3::hash(&bytes) == *checksum).then_some(bytes)
    }

    pub fn write(&self, kind: &str, key: &[&[u8]], bytes: &[u8]) {
        put(
            &self.path(kind, key),
            &[bytes, blake3::hash(bytes).as_bytes()],
            Durability::Unsynced,
        );
    }

    pub fn load<T: DeserializeOwned>(&self, kind: &str, key: &[&[u8]]) -> Option<T> {
        postcard::from_bytes(&self.read(kind, key)?).ok()
    }

    pub fn save(&self, kind: &str, key: &[&[u8]], value: &impl Serialize) {
        if let Ok(bytes) = postcard::to_stdvec(value) {
            self.write(kind, key, &bytes);
        }
    }

    /// For a file that is to be mapped, and is too large to read for its checksum each time.
    pub fn write_mappable(&self, kind: &str, key: &[&[u8]], bytes: &[u8]) {
        let path = self.path(kind, key).with_extension("map");
        // Synced, or a power cut could leave zeros under an unchanged seal.
        put(&path, &[bytes], Durability::Synced);
        self.save(
            kind,
            key,
            &(
                std::fs::File::open(path).ok().and_then(|file| seal(&file)),
                blake3::hash(bytes).as_bytes(),
            ),
        );
    }

    /// It is read whole only when it has been touched since its checksum last held.
    pub fn find_mappable(&self, kind: &str, key: &[&[u8]]) -> Option<PathBuf> {
        let (sealed, checksum): (Option<Seal>, [u8; blake3::OUT_LEN]) = self.load(kind, key)?;
        let path = self.path(kind, key).with_extension("map");
        let file = std::fs::File::open(&path).ok()?;
        let now = seal(&file)?;
        if sealed != Some(now) {
            Some(blake3::Hasher::new().update_reader(&file).ok()?.finalize())
                .filter(|found| *found == checksum)?;
            self.save(kind, key, &(Some(now), checksum));
        }
        Some(path)
    }
}

type Seal = (u64, u64, i64, i64);

fn seal(file: &std::fs::File) -> Option<Seal> {
    file.metadata().ok().map(|metadata| {
        (
            metadata.ino(),
            metadata.len(),
            metadata.ctime(),
            metadata.ctime_nsec(),
        )
    })
}

fn put(path: &Path, parts: &[&[u8]], durability: Durability) {
    // Renaming over a file makes ext4 write the new one out at once, which a cache has no need of.
    let was_there = std::fs::remove_file(path).is_ok();
    if !was_there {
        path.parent().map(|folder| make_room(folder, MAX_BYTES));
    }
    let _ = super::replace_with_parts(path, parts, durability);
}

/// Deletes what was used longest ago, until the rest fits.
pub fn make_room(folder: &Path, max_bytes: u64) -> Option<()> {
    let files = std::fs::read_dir(folder)
        .ok()?
        .flatten()
        .filter_map(|file| Some((file.metadata().ok()?, file.path())));
    let mut files: Vec<_> = files.collect();
    files.sort_by_key(|(metadata, _)| std::cmp::Reverse(metadata.atime().max(metadata.mtime())));
    let mut bytes = 0;
    for (count, (metadata, path)) in files.iter().enumerate() {
        bytes += metadata.len();
        if bytes > max_bytes || count >= MAX_FILES {
            let _ = std::fs::remove_file(path);
        }
    }
    Some(())
}

#[test]
fn a_kind_stays_within_its_bounds() {
    let folder = tempfile::tempdir().unwrap();
    let cache = Cache::new(folder.path().to_owned());
    for number in 0..MAX_FILES + 20 {
        cache.write("kind", &[&number.to_le_bytes()], b"content");
    }
    assert_eq!(
        std::fs::read_dir(folder.path().join("kind"))
            .unwrap()
            .count(),
        MAX_FILES + 1
    );
}
