//! Gives a worktree its own copy of the checkout's ignored files, above all installed dependencies.
//!
//! They are not linked, as a scratch copy's are, because a worker installs and patches packages,
//! and that must not reach the checkout.

use std::io;
use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::{Context, Result};
use rayon::prelude::*;
use regex::bytes::{Captures, Regex};

use crate::workspace::Snapshot;
use crate::workspace::paths::{path_bytes, path_text};
use crate::workspace::scratch::ignored::{
    DEPENDENCY_NAMES, FIXED_PATH_MARKERS, MAX_COPIED_BYTES, REBUILT_NAMES, is_named, is_small,
};
use crate::workspace::scratch::{cargo_target, copy_with_time};

/// Installers write the project's absolute path into the small text files of these folders:
/// launchers, `activate` scripts, and the `.pth` files and finders of an editable install.
const PATH_HOLDERS: [&str; 4] = [".bin", "bin", "node_modules", "site-packages"];
const PATH_HOLDING_FILES: [&str; 2] = ["direct_url.json", "pyvenv.cfg"];
const MAX_RELOCATED_BYTES: u64 = 1 << 20;

struct Copier<'a> {
    source: &'a Path,
    top: &'a Path,
    /// Matches the path of `source`, and the byte that ends it.
    source_path: Regex,
}

/// Returns what was too large to copy.
pub fn copy_ignored(source: &Path, top: &Path, files: &Snapshot) -> Result<Vec<String>> {
    let pattern = format!(r"{}([^\w.-]|$)", regex::escape(&source.to_string_lossy()));
    let copier = Copier {
        source,
        top,
        source_path: Regex::new(&pattern)?,
    };
    let mut left_out = Vec::new();
    for skipped in &files.skipped {
        let path = &skipped.path;
        let is_copied = copier
            .copy(path)
            .with_context(|| format!("cannot copy {}", path.display()))?;
        if !is_copied {
            left_out.push(path_text(path));
        }
    }
    Ok(left_out)
}

/// A link to an absolute path in the checkout is made to lead to the same path in the copy.
pub fn copy_link(from: &Path, to: &Path, source: &Path, top: &Path) -> io::Result<()> {
    let target = from.read_link()?;
    let inside = target.strip_prefix(source).map(|inside| top.join(inside));
    symlink(inside.unwrap_or(target), to)
}

impl Copier<'_> {
    /// Returns false if it is too large.
    fn copy(&self, path: &Path) -> io::Result<bool> {
        let from = self.source.join(path);
        let to = self.top.join(path);
        let Ok(metadata) = from.symlink_metadata() else {
            return Ok(true);
        };
        std::fs::create_dir_all(to.with_file_name(""))?;
        let holds =
            |names: &[&str]| metadata.is_dir() && names.iter().any(|name| from.join(name).exists());
        let is_installed = holds(&["pyvenv.cfg"])
            || is_named(path, &DEPENDENCY_NAMES)
            || is_named(path, &["node_modules", "vendor"]);
        let is_rebuilt =
            metadata.is_dir() && (is_named(path, &REBUILT_NAMES) || holds(&FIXED_PATH_MARKERS));
        if holds(&[".rustc_info.json"]) {
            cargo_target::seed(&from, &to, &to.with_extension("partial"))?;
        } else if holds(&["conda-meta"]) {
            // Its programs have their own path compiled in, so it works only where it is.
            symlink(from, to)?;
        } else if is_installed {
            self.copy_tree(path)?;
        } else if !is_rebuilt && !holds(&[".git"]) {
            if metadata.len() > MAX_COPIED_BYTES || (metadata.is_dir() && !is_small(&from)) {
                return Ok(false);
            }
            self.copy_tree(path)?;
        }
        Ok(true)
    }

    /// What has gone meanwhile, or may not be read, is of no use to a test either.
    fn copy_tree(&self, path: &Path) -> io::Result<()> {
        use io::ErrorKind::{NotFound, PermissionDenied};
        match self.try_copy_tree(path) {
            Err(error) if matches!(error.kind(), NotFound | PermissionDenied) => Ok(()),
            other => other,
        }
    }

    fn try_copy_tree(&self, path: &Path) -> io::Result<()> {
        let from = self.source.join(path);
        let to = self.top.join(path);
        let metadata = from.symlink_metadata()?;
        if metadata.is_symlink() {
            copy_link(&from, &to, self.source, self.top)
        } else if metadata.is_dir() {
            std::fs::create_dir_all(to)?;
            let children: Vec<_> = std::fs::read_dir(from)?.collect::<Result<_, _>>()?;
            children
                .par_iter()
                .try_for_each(|child| self.copy_tree(&path.join(child.file_name())))
        } else if !metadata.is_file() {
            // This may be the socket of a database that the tests use.
            symlink(from, to)
        } else if let Some(text) = self.relocated(path, metadata.len()) {
            std::fs::write(&to, text)?;
            std::fs::set_permissions(to, metadata.permissions())
        } else {
            copy_with_time(&from, &to)
        }
    }

    /// The file with the copy's path in place of the checkout's, if it is one that holds that.
    fn relocated(&self, path: &Path, size: u64) -> Option<Vec<u8>> {
        let may_hold_path =
            is_named(path.parent()?, &PATH_HOLDERS) || is_named(path, &PATH_HOLDING_FILES);
        if !may_hold_path || size > MAX_RELOCATED_BYTES {
            return None;
        }
        let text = std::fs::read(self.source.join(path)).ok()?;
        let to_copy = |found: &Captures<'_>| [path_bytes(self.top), &found[1]].concat();
        let is_text_with_path = !text.contains(&0) && self.source_path.is_match(&text);
        is_text_with_path.then(|| self.source_path.replace_all(&text, to_copy).into_owned())
    }
}
