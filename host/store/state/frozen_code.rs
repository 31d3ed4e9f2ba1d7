//! The copies of plugins and packs that goals run, named by digest and shared by all workspaces.
//! With them a goal keeps its checks when a source changes or goalpost is upgraded.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::PLAN_FILE;
use crate::store::{self, Durability, replace_file};

/// A goal that is still being set has frozen its code but has no plan yet, so new files are spared.
const MIN_AGE_TO_DELETE: Duration = Duration::from_hours(1);

#[derive(Clone)]
pub struct FrozenCode {
    pub(super) home: PathBuf,
}

impl FrozenCode {
    pub fn pack_file(&self, digest: &str) -> PathBuf {
        self.home.join("packs").join(format!("{digest}.tar"))
    }

    fn plugin_file(&self, digest: &str) -> PathBuf {
        self.home.join("plugins").join(format!("{digest}.wasm"))
    }

    /// `bytes` is called only if there is no sound copy yet.
    pub fn save_plugin<B: AsRef<[u8]>>(
        &self,
        digest: &str,
        bytes: impl FnOnce() -> B,
    ) -> Result<()> {
        if self.read_plugin(digest).is_ok() {
            return Ok(());
        }
        replace_file(
            &self.plugin_file(digest),
            bytes().as_ref(),
            Durability::Synced,
        )
    }

    pub fn read_plugin(&self, digest: &str) -> Result<Vec<u8>> {
        let path = self.plugin_file(digest);
        let bytes = fs_err::read(&path)?;
        ensure!(
            store::digest(&bytes) == digest,
            "{} is damaged",
            path.display()
        );
        Ok(bytes)
    }

    /// Deletes the copies that no plan of any workspace names. If a plan cannot be read, all stay.
    pub fn delete_unused(&self) {
        let Ok(plans) = self.text_of_all_plans() else {
            return;
        };
        let files = self.walk("plugins").chain(self.walk("packs")).flatten();
        for file in files.filter(|file| file.depth() == 1) {
            let modified = file
                .metadata()
                .ok()
                .and_then(|metadata| metadata.modified().ok());
            let age = modified.and_then(|modified| modified.elapsed().ok());
            let digest = file
                .path()
                .file_stem()
                .unwrap_or_default()
                .to_string_lossy();
            if age > Some(MIN_AGE_TO_DELETE) && !plans.contains(&*digest) {
                let _ = std::fs::remove_file(file.path());
            }
        }
    }

    fn text_of_all_plans(&self) -> Result<String> {
        let mut text = String::new();
        for file in self.walk("workspaces") {
            let file = file?;
            if file.file_name() == PLAN_FILE {
                text += &fs_err::read_to_string(file.path())?;
            }
        }
        Ok(text)
    }

    fn walk(&self, folder: &str) -> ignore::Walk {
        ignore::WalkBuilder::new(self.home.join(folder))
            .standard_filters(false)
            .build()
    }
}
