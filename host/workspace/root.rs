//! Which folder is the workspace.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Result, ensure};

use super::git::is_repository;
use super::{CONFIG_FILE, Workspace};
use crate::hint::hinted;

static HOME: LazyLock<Option<PathBuf>> =
    LazyLock::new(|| std::env::home_dir()?.canonicalize().ok());

/// The nearest folder upward with a config, no higher than the git root; else that root; else `start`.
/// A folder that `has_goal` counts as having a config.
pub fn find_root(start: &Path, has_goal: impl Fn(&Path) -> bool) -> Result<PathBuf> {
    let start = fs_err::canonicalize(start)?;
    ensure!(start.is_dir(), "{} is not a folder", start.display());
    let is_project = |folder: &Path| folder.join(CONFIG_FILE).exists() || is_repository(folder);
    let root = start
        .ancestors()
        .find(|folder| (is_project(folder) && !is_of_home(folder, &start)) || has_goal(folder));
    Ok(root.unwrap_or(&start).to_owned())
}

/// Whether `outer` takes in the whole home folder, of which `folder` is only a part.
/// A repository or a config there is for dotfiles, and has no claim on the user's projects.
pub(super) fn is_of_home(outer: &Path, folder: &Path) -> bool {
    // Containers give `/` for a home to a user who has none.
    let home = HOME.as_deref().filter(|home| home.parent().is_some());
    home.is_some_and(|home| home.starts_with(outer) && folder.starts_with(home) && folder != home)
}

impl Workspace {
    /// A baseline of the home folder would copy every login in it, and show their changes to a model.
    pub(super) fn refuse_home_by_accident(&self) -> Result<()> {
        if HOME.as_ref() == Some(&self.root) && !self.root.join(CONFIG_FILE).exists() {
            return Err(hinted(
                format!(
                    "the workspace would be your whole home folder, {}",
                    self.root.display()
                ),
                format!(
                    "go to the project's folder; if the home folder is the project, run `goalpost init` there to write a {CONFIG_FILE}"
                ),
            ));
        }
        Ok(())
    }
}
