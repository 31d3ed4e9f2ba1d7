//! The packs whose scripts checks run, from when they are resolved until a goal has frozen them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::{Result, ensure};

use crate::registry::PackFiles;
use crate::store::{self, Durability, State};

/// By digest.
#[derive(Default)]
pub struct Packs(Mutex<HashMap<String, Arc<PackFiles>>>);

impl Packs {
    fn held(&self) -> MutexGuard<'_, HashMap<String, Arc<PackFiles>>> {
        self.0
            .lock()
            .unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    pub fn hold(&self, digest: &str, files: &Arc<PackFiles>) {
        self.held().insert(digest.to_owned(), Arc::clone(files));
    }

    /// One that is held already, or else the copy that a goal froze.
    pub fn by_digest(&self, digest: &str, state: &State) -> Result<Arc<PackFiles>> {
        let held = self.held().get(digest).cloned();
        let files = held.map_or_else(|| frozen(digest, state).map(Arc::new), Ok)?;
        self.hold(digest, &files);
        Ok(files)
    }

    pub fn keep(&self, state: &State) -> Result<()> {
        let held = self.held();
        let mut missing = held
            .iter()
            .filter(|(digest, _)| frozen(digest, state).is_err());
        missing.try_for_each(|(digest, files)| {
            store::replace_file(
                &state.pack_file(digest),
                &files.to_tar(),
                Durability::Synced,
            )
        })
    }
}

fn frozen(digest: &str, state: &State) -> Result<PackFiles> {
    let path = state.pack_file(digest);
    let files = PackFiles::from_archive(&fs_err::read(&path)?)?;
    ensure!(files.digest() == digest, "{} is damaged", path.display());
    Ok(files)
}
