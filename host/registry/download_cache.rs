//! Keeps each downloaded artifact in a file that is named by its digest.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Artifact;
use crate::sandbox::ensure_component;
use crate::store::{self, Durability};

/// This is far more than other caches may hold, because working offline depends on this one.
const MAX_BYTES: u64 = 4 << 30;

pub struct DownloadCache {
    folder: PathBuf,
}

impl DownloadCache {
    pub fn new(cache_folder: &Path) -> Self {
        Self {
            folder: cache_folder.join("downloads-1"),
        }
    }

    /// Returns `None` if the artifact is missing, or no longer has that digest.
    pub fn get(&self, digest: &str) -> Option<Artifact> {
        let bytes = std::fs::read(self.folder.join(digest)).ok()?;
        let artifact = Artifact::of_bytes(bytes).ok()?;
        (artifact.digest() == digest).then_some(artifact)
    }

    pub fn insert(&self, digest: &str, artifact: &Artifact) -> Result<()> {
        store::evict_least_recently_used(&self.folder, MAX_BYTES);
        let path = self.folder.join(digest);
        match artifact {
            Artifact::Plugin(bytes) => {
                // Without this check, a server's error page would be cached and pinned as a plugin.
                ensure_component(bytes)?;
                store::replace_file(&path, bytes, Durability::Synced)
            }
            Artifact::Pack(files) => {
                store::replace_file(&path, &files.to_tar(), Durability::Synced)
            }
        }
    }
}
