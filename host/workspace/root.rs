//! Decides which folder is the workspace.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Result, ensure};

use super::{CONFIG_FILE, is_repository};
use crate::hint::hinted;

static HOME: LazyLock<Option<PathBuf>> =
    LazyLock::new(|| std::env::home_dir()?.canonicalize().ok());

/// Returns the nearest folder at or above `start` that has a config, a git repository or a goal.
/// If there is none, it returns `start`.
pub fn find_root(start: &Path, has_goal: impl Fn(&Path) -> bool) -> Result<PathBuf> {
    let start = fs_err::canonicalize(start)?;
    ensure!(start.is_dir(), "{} is not a folder", start.display());
    let is_project = |folder: &Path| {
        let has_marker = folder.join(CONFIG_FILE).exists() || is_repository(folder);
        has_marker && !is_dotfiles_root(folder, &start)
    };
    let root = start
        .ancestors()
        .find(|folder| is_project(folder) || has_goal(folder));
    Ok(root.unwrap_or(&start).to_owned())
}

/// Returns whether `outer` is or contains the home folder, while `folder` is strictly inside that.
/// A repository or a config in `outer` is then for dotfiles, and does not apply to `folder`.
pub(super) fn is_dotfiles_root(outer: &Path, folder: &Path) -> bool {
    // Containers set the home folder to `/` for a user who has none.
    let home = HOME.as_deref().filter(|home| home.parent().is_some());
    home.is_some_and(|home| home.starts_with(outer) && folder.starts_with(home) && folder != home)
}

/// Refuses the home folder unless it has a config. A baseline of it would copy every credential in
/// it, and show their changes to a model.
pub(super) fn refuse_accidental_home(root: &Path) -> Result<()> {
    if HOME.as_deref() != Some(root) || root.join(CONFIG_FILE).exists() {
        return Ok(());
    }
    let root = root.display();
    Err(hinted(
        format!("the workspace would be your whole home folder, {root}"),
        format!(
            "go to the project's folder; if the home folder is the project, \
             run `goalpost init` there to write a {CONFIG_FILE}"
        ),
    ))
}
