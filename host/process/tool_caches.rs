//! Gives confined commands caches that they can write in.
//!
//! The user's own caches stay read-only. They hold programs and scripts that later run unconfined,
//! so a command that could write there could get out.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::user_folder;

/// Stands for the caches of an account that has no home.
const NOWHERE: &str = "/nonexistent";

/// Tools keep what was installed in these parts of the cache, and do not fetch it again by themselves.
const INSTALLED: [&str; 8] = [
    "Cypress",
    "deno/npm",
    "deno/remote",
    "ms-playwright",
    "node/corepack",
    "puppeteer",
    "pypoetry/virtualenvs",
    "selenium",
];
/// Gradle only reads these parts of its home.
const GRADLE_SETTINGS: [&str; 4] = [
    "gradle.properties",
    "init.d",
    "init.gradle",
    "init.gradle.kts",
];

pub struct ToolCaches {
    folder: tempfile::TempDir,
    variables: Vec<(&'static str, PathBuf)>,
}

impl ToolCaches {
    /// A cache inside one of the `writable` folders is used as it is.
    pub fn new(writable: &[PathBuf]) -> Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix("goalpost-cache-")
            .tempdir()?;
        let mut caches = Self {
            folder,
            variables: Vec::new(),
        };
        let is_writable = |path: &Path| writable.iter().any(|folder| path.starts_with(folder));

        let cache = user_folder("XDG_CACHE_HOME", ".cache").unwrap_or_else(|| NOWHERE.into());
        if !is_writable(&cache) {
            let new = caches.replace("XDG_CACHE_HOME", "");
            let opened = writable
                .iter()
                .filter_map(|folder| folder.strip_prefix(&cache).ok());
            for part in opened.chain(INSTALLED.iter().map(Path::new)) {
                link(&cache, &new, part)?;
            }
            // Go on macOS, and npm anywhere, take no notice of that variable.
            caches.replace("GOCACHE", "go-build");
        }
        if !is_writable(&user_folder("npm_config_cache", ".npm").unwrap_or_else(|| NOWHERE.into()))
        {
            caches.replace("npm_config_cache", "npm");
        }
        let gradle = user_folder("GRADLE_USER_HOME", ".gradle").unwrap_or_else(|| NOWHERE.into());
        if !is_writable(&gradle) {
            let new = caches.replace("GRADLE_USER_HOME", "gradle");
            mirror_gradle_home(&gradle, &new)?;
            if gradle.join("caches/modules-2").exists() {
                caches
                    .variables
                    .push(("GRADLE_RO_DEP_CACHE", gradle.join("caches")));
            }
        }
        Ok(caches)
    }

    fn replace(&mut self, variable: &'static str, name: &str) -> PathBuf {
        let path: PathBuf = self.folder.path().join(name).components().collect();
        self.variables.push((variable, path.clone()));
        path
    }

    pub fn variables(&self) -> impl Iterator<Item = (&str, &Path)> {
        self.variables
            .iter()
            .map(|(name, path)| (*name, path.as_path()))
    }
}

/// Makes `part` of the folder `old` appear in `new`, if it exists.
fn link(old: &Path, new: &Path, part: &Path) -> Result<()> {
    let link = new.join(part);
    if old.join(part).exists() && !link.exists() {
        fs_err::create_dir_all(link.parent().unwrap_or(new))?;
        symlink(old.join(part), link)?;
    }
    Ok(())
}

/// Gradle takes a lock beside each distribution and JDK that it has downloaded, so the folders
/// around those are made anew.
fn mirror_gradle_home(old: &Path, new: &Path) -> Result<()> {
    for name in GRADLE_SETTINGS {
        link(old, new, name.as_ref())?;
    }
    for (folder, depth) in [("wrapper/dists", 3), ("jdks", 1)] {
        let walk = ignore::WalkBuilder::new(old.join(folder))
            .standard_filters(false)
            .max_depth(Some(depth))
            .build();
        for entry in walk.flatten().filter(|entry| entry.depth() == depth) {
            if entry
                .path()
                .extension()
                .is_none_or(|extension| extension != "lck" && extension != "lock")
            {
                link(old, new, entry.path().strip_prefix(old)?)?;
            }
        }
    }
    Ok(())
}
