//! Holds the packs whose scripts checks run, and freezes a copy of each for a goal.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Result, ensure};

use crate::registry::PackFiles;
use crate::store::{self, Durability, FrozenCode};

pub struct Packs {
    frozen: FrozenCode,
    by_digest: RefCell<HashMap<String, Arc<PackFiles>>>,
}

impl Packs {
    pub fn new(frozen: FrozenCode) -> Self {
        Self {
            frozen,
            by_digest: RefCell::default(),
        }
    }

    pub fn insert(&self, digest: &str, files: &Arc<PackFiles>) {
        self.by_digest
            .borrow_mut()
            .insert(digest.to_owned(), Arc::clone(files));
    }

    /// A pack that is in memory already, or else the copy that a goal froze.
    pub fn by_digest(&self, digest: &str) -> Result<Arc<PackFiles>> {
        if let Some(files) = self.by_digest.borrow().get(digest) {
            return Ok(Arc::clone(files));
        }
        let files = Arc::new(self.read_frozen(digest)?);
        self.insert(digest, &files);
        Ok(files)
    }

    pub fn freeze(&self) -> Result<()> {
        for (digest, files) in self.by_digest.borrow().iter() {
            if self.read_frozen(digest).is_err() {
                let path = self.frozen.pack_file(digest);
                store::replace_file(&path, &files.to_tar(), Durability::Synced)?;
            }
        }
        Ok(())
    }

    fn read_frozen(&self, digest: &str) -> Result<PackFiles> {
        let path = self.frozen.pack_file(digest);
        let files = PackFiles::from_archive(&fs_err::read(&path)?)?;
        ensure!(files.digest() == digest, "{} is damaged", path.display());
        Ok(files)
    }
}
