//! What can be made again. A missing, damaged or read-only cache costs time and nothing else.

use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Durability, replace_file};

#[derive(Clone, Debug)]
pub struct Cache {
    folder: PathBuf,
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
        self.folder.join(kind).join(&hasher.finalize().to_hex()[..40])
    }

    pub fn read(&self, kind: &str, key: &[&[u8]]) -> Option<Vec<u8>> {
        let mut bytes = std::fs::read(self.path(kind, key)).ok()?;
        let checksum = bytes.split_off(bytes.len().checked_sub(blake3::OUT_LEN)?);
        (blake3::hash(&bytes) == *checksum).then_some(bytes)
    }

    pub fn write(&self, kind: &str, key: &[&[u8]], mut bytes: Vec<u8>) {
        let checksum = blake3::hash(&bytes);
        bytes.extend_from_slice(checksum.as_bytes());
        let _ = replace_file(&self.path(kind, key), &bytes, Durability::Unsynced);
    }

    pub fn load<T: DeserializeOwned>(&self, kind: &str, key: &[&[u8]]) -> Option<T> {
        postcard::from_bytes(&self.read(kind, key)?).ok()
    }

    pub fn save(&self, kind: &str, key: &[&[u8]], value: &impl Serialize) {
        if let Ok(bytes) = postcard::to_stdvec(value) {
            self.write(kind, key, bytes);
        }
    }
}
