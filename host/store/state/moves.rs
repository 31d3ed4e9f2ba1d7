//! Finds a workspace's state again after its folder has been renamed or moved.
//!
//! A folder keeps its inode and its time of birth for as long as it stays on one file system. The
//! inode alone would not do, because a new folder often gets that of one which was just deleted.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};

use super::State;
use crate::store::{self, Document};

const FILE: &str = "workspace.json";

#[derive(PartialEq, Serialize, Deserialize)]
struct Place {
    root: PathBuf,
    identity: Option<String>,
}

impl Document for Place {
    const VERSION: u32 = 1;
}

fn identity_of(folder: &Path) -> Option<String> {
    let metadata = folder.metadata().ok()?;
    let born = metadata.created().ok()?.duration_since(UNIX_EPOCH).ok()?;
    (!born.is_zero()).then(|| format!("{}-{}", metadata.ino(), born.as_nanos()))
}

impl State {
    fn place(&self) -> Option<Place> {
        store::load(&self.folder.join(FILE)).ok()?
    }

    fn index_file(&self, identity: &str) -> PathBuf {
        self.home.join("folders").join(format!("{identity}.json"))
    }

    /// The workspace's folder, as it was when a goal was last set or resumed in it.
    pub fn recorded_root(&self) -> Option<PathBuf> {
        Some(self.place()?.root)
    }

    /// A failure costs only the means to find the workspace from elsewhere, so it is ignored.
    pub fn record_root(&self, root: &Path) {
        let place = Place {
            root: root.to_owned(),
            identity: identity_of(root),
        };
        if self.place().as_ref() == Some(&place) {
            return;
        }
        let index = place
            .identity
            .iter()
            .map(|identity| self.index_file(identity));
        for file in index.chain([self.folder.join(FILE)]) {
            let _ = store::save(&file, &place);
        }
    }

    /// If `root` has had no goal, but had one under another path, this takes that state over and
    /// returns the old path.
    pub fn follow_move(&self, root: &Path) -> Option<PathBuf> {
        if self.folder.join("current").exists() || self.place().is_some() {
            return None;
        }
        let identity = identity_of(root)?;
        let old: Place = store::load(&self.index_file(&identity)).ok()??;
        let old_state = Self::new(self.home.clone(), &old.root);
        // A folder that is still at its old path too is only mounted twice.
        let has_moved =
            identity_of(&old.root) != old.identity && old_state.place().as_ref() == Some(&old);
        let is_idle = |state: &Self| state.owner().is_ok_and(|owner| owner.is_none());
        if !has_moved || !is_idle(&old_state) || !is_idle(self) {
            return None;
        }
        let _ = std::fs::remove_dir_all(&self.folder);
        std::fs::rename(&old_state.folder, &self.folder).ok()?;
        self.record_root(root);
        Some(old.root)
    }
}
