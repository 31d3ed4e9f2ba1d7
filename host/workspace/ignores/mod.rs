//! Collects git's ignore rules. They are read once, when the baseline is taken, so that a rule that
//! is added later hides nothing.

mod matcher;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use matcher::{Dialect, Matcher};

use self::matcher::without_bom;
use super::git::{Git, Tracked, records};
use super::paths::{as_path, path_bytes};
use crate::process::user_folder;

/// Baselines store this with postcard, so the order of the fields is part of their format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Rules {
    /// These files of rules lie outside the workspace, and the weakest comes first. Each pair is
    /// the workspace's path from the folder where the rules apply, and their text.
    pub outer: Vec<(Vec<u8>, Vec<u8>)>,
    /// This maps a folder of the workspace to the text of its `.gitignore`.
    pub inner: BTreeMap<String, Vec<u8>>,
    /// git tracks these sorted paths, but the baseline lacks them. No rule applies to them.
    pub tracked: Vec<String>,
    /// The format of `baseline.index` has no field for this, so it is stored in `baseline.extras`.
    #[serde(skip)]
    pub scope: Scope,
    /// These are the user's rules for every repository. Only [`Self::excludes_of`] needs them.
    #[serde(skip)]
    global: Vec<u8>,
}

/// Says how the rules are parsed, and where they stop applying.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Scope {
    pub dialect: Dialect,
    /// This maps each repository inside the workspace to its own excludes. The rules of the folders
    /// above a repository do not apply in it.
    pub nested: BTreeMap<String, Vec<u8>>,
}

/// Asks git, in parallel, for the tracked files and for every rule that does not come from a
/// `.gitignore` inside the workspace.
pub fn rules_and_tracked(git: &Git) -> Result<(Rules, Tracked)> {
    let (rules, tracked) = rayon::join(|| Rules::outside(git), || Tracked::list(git));
    Ok((rules?, tracked?))
}

impl Rules {
    fn outside(git: &Git) -> Result<Self> {
        let settings = Settings::read(git)?;
        let global = settings
            .excludes_file
            .as_deref()
            .and_then(read_through_link);
        let excludes = read_through_link(&git.git_path("info/exclude")?);

        let mut outer = Vec::new();
        for text in [global.clone(), excludes].into_iter().flatten() {
            outer.push((path_bytes(git.relative_folder()).to_vec(), text));
        }
        let mut folder = git.top().to_owned();
        let mut path_from_folder = git.relative_folder().components();
        while !path_from_folder.as_path().as_os_str().is_empty() {
            if let Some(text) = read_regular_file(&folder.join(".gitignore")) {
                outer.push((path_bytes(path_from_folder.as_path()).to_vec(), text));
            }
            folder.extend(path_from_folder.next());
        }
        Ok(Self {
            outer,
            scope: Scope {
                dialect: settings.dialect,
                nested: BTreeMap::new(),
            },
            global: global.unwrap_or_default(),
            ..Self::default()
        })
    }

    pub fn is_tracked(&self, path: &str) -> bool {
        self.tracked
            .binary_search_by(|tracked| tracked.as_str().cmp(path))
            .is_ok()
    }

    pub fn has_tracked_under(&self, folder: &str) -> bool {
        let prefix = format!("{folder}/");
        let first = self.tracked.partition_point(|path| *path < prefix);
        self.tracked
            .get(first)
            .is_some_and(|path| path.starts_with(&prefix))
    }

    /// Returns the global rules, followed by those of `info/exclude` in the repository at `top`.
    pub fn excludes_of(&self, top: &Path) -> Vec<u8> {
        // A submodule's `.git` is a file that names the real folder.
        let pointer = read_regular_file(&top.join(".git")).unwrap_or_default();
        let git_folder = match pointer.strip_prefix(b"gitdir: ") {
            Some(path) => top.join(as_path(path.trim_ascii_end())),
            None => top.join(".git"),
        };
        let excludes = read_through_link(&git_folder.join("info/exclude")).unwrap_or_default();
        [&self.global[..], b"\n", without_bom(&excludes)].concat()
    }
}

/// Holds what git's config says about ignore rules.
struct Settings {
    dialect: Dialect,
    excludes_file: Option<PathBuf>,
}

impl Settings {
    fn read(git: &Git) -> Result<Self> {
        // Most users set neither option, so asking first which are set usually takes one call.
        let pattern = r"^core\.(excludesfile|ignorecase)$";
        let names = git.look_up(&["config", "-z", "--name-only", "--get-regexp", pattern])?;
        let names = names.unwrap_or_default();
        let value = |name: &str, type_option: &str| {
            if records(&names).any(|set| set == name.as_bytes()) {
                git.look_up(&["config", "-z", type_option, name])
            } else {
                Ok(None)
            }
        };
        let (ignores_case, excludes_file) = rayon::join(
            || value("core.ignorecase", "--type=bool"),
            || value("core.excludesfile", "--type=path"),
        );
        let dialect = match ignores_case? {
            Some(answer) if answer.starts_with(b"true") => Dialect::GitIgnoringCase,
            _ => Dialect::Git,
        };
        let excludes_file = match excludes_file? {
            Some(answer) => records(&answer)
                .next()
                .map(|path| git.top().join(as_path(path))),
            None => default_excludes_file(),
        };
        Ok(Self {
            dialect,
            excludes_file,
        })
    }
}

fn default_excludes_file() -> Option<PathBuf> {
    Some(user_folder("XDG_CONFIG_HOME", ".config")?.join("git/ignore"))
}

/// Returns `None` for a link, which git does not follow in a work tree, and for a FIFO, which
/// would block the read.
pub fn read_regular_file(file: &Path) -> Option<Vec<u8>> {
    if !file.symlink_metadata().ok()?.is_file() {
        return None;
    }
    std::fs::read(file).ok()
}

/// git does follow a link to a file of rules that is not in the work tree.
fn read_through_link(file: &Path) -> Option<Vec<u8>> {
    read_regular_file(&file.canonicalize().ok()?)
}
