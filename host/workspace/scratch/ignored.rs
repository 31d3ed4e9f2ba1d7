//! Decides what a scratch copy gets of the workspace's ignored files: installed dependencies are
//! linked, what tools make again is left out, and the rest is copied.

use std::path::{Path, PathBuf};

use super::Contents;
use crate::workspace::Snapshot;

/// An ignored file or folder is copied up to these sizes. Beyond them it is left out, because a
/// test could write through a link to it.
pub const MAX_COPIED_BYTES: u64 = 256 << 20;
const MAX_COPIED_FILES: usize = 20_000;

/// These are made again if they are missing, and do not change what a test does.
pub const REBUILT_NAMES: [&str; 9] = [
    ".git",
    ".gradle",
    ".mypy_cache",
    ".nox",
    ".nyc_output",
    ".tox",
    ".turbo",
    "__pycache__",
    "coverage",
];
/// A build that holds one of these knows its own absolute path, and would write there.
pub const FIXED_PATH_MARKERS: [&str; 2] = [CMAKE_CACHE, "project.assets.json"];
const CMAKE_CACHE: &str = "CMakeCache.txt";
/// Tools keep their caches in `node_modules` under these names.
const NODE_CACHE_NAMES: [&str; 5] = [".cache", ".tmp", ".vite", ".vite-temp", ".vitest"];
/// Other package managers install into these.
pub const DEPENDENCY_NAMES: [&str; 6] = [
    ".bundle",
    ".pixi",
    ".yarn",
    "Pods",
    "bower_components",
    "deps",
];
/// These usually hold the project's own code, as it was last compiled.
const OUTPUT_NAMES: [&str; 8] = [
    ".next", "_build", "bin", "build", "dist", "lib", "out", "target",
];
const OUTPUT_EXTENSIONS: [&str; 6] = ["a", "dylib", "js", "node", "so", "wasm"];
/// A Python environment holds one of these. It works only at the path where it was made.
const ENVIRONMENT_MARKERS: [&str; 2] = ["pyvenv.cfg", "conda-meta"];

pub(super) fn add(contents: &mut Contents<'_>, root: &Path, files: &Snapshot, cargo_target: &Path) {
    let mut planner = Planner {
        contents,
        root,
        cargo_target,
    };
    for skipped in &files.skipped {
        planner.add(&skipped.path);
    }
}

/// Returns whether the copy's link at `path` stands for the workspace's own file at that path.
pub fn leads_to_itself(root: &Path, path: &Path, target: &Path) -> bool {
    target.strip_prefix(root) == Ok(path)
}

struct Planner<'a, 'c> {
    contents: &'a mut Contents<'c>,
    root: &'a Path,
    cargo_target: &'a Path,
}

pub fn is_named(path: &Path, names: &[&str]) -> bool {
    names.iter().any(|name| path.ends_with(name))
}

impl Planner<'_, '_> {
    fn add(&mut self, path: &Path) {
        let real = self.root.join(path);
        let holds = |markers: &[&str]| markers.iter().any(|name| real.join(name).exists());
        if !self.is_folder(path) {
            let extension = Path::new(path.extension().unwrap_or_default());
            self.contents.has_unknown_state |= is_named(extension, &OUTPUT_EXTENSIONS);
            self.add_file(path);
        } else if path.ends_with("node_modules") {
            self.add_packages(path);
        } else if holds(&ENVIRONMENT_MARKERS) || is_named(path, &DEPENDENCY_NAMES) {
            self.link(path);
        } else if holds(&[".rustc_info.json"]) {
            let link = (path.to_owned(), self.cargo_target.to_owned());
            self.contents.links.push(link);
            self.contents.cargo_target.get_or_insert(path.to_owned());
        } else if real.join(CMAKE_CACHE).is_file() {
            self.contents.cmake_caches.push(path.join(CMAKE_CACHE));
        } else if !is_named(path, &REBUILT_NAMES) && !holds(&FIXED_PATH_MARKERS) {
            self.add_folder(path);
        }
    }

    fn add_folder(&mut self, path: &Path) {
        if path.ends_with("vendor") {
            // Composer's autoloader finds the project's classes from its own real path.
            for child in self.children(path) {
                if !self.is_folder(&child) || is_named(&child, &["bin", "composer"]) {
                    self.add_small(&child);
                } else {
                    self.link(&child);
                }
            }
        } else if is_small(&self.root.join(path)) {
            self.contents.has_unknown_state |= is_named(path, &OUTPUT_NAMES);
            self.add_small(path);
        } else {
            self.contents.has_unknown_state = true;
        }
    }

    fn add_small(&mut self, path: &Path) {
        if !self.is_folder(path) {
            self.add_file(path);
        } else if path.ends_with("node_modules") {
            self.add_packages(path);
        } else if !is_named(path, &REBUILT_NAMES) {
            self.contents.ignored_folders.push(path.to_owned());
            for child in self.children(path) {
                self.add_small(&child);
            }
        }
    }

    /// Links each package by itself. A workspace package is a relative link already, and so leads
    /// to the copy's code, and a tool's cache in `node_modules` is made anew in the copy.
    fn add_packages(&mut self, folder: &Path) {
        for child in self.children(folder) {
            let name = child.file_name().unwrap_or_default().as_encoded_bytes();
            if !self.is_folder(&child) {
                self.add_file(&child);
            } else if name.starts_with(b"@") || name == b".bin" {
                self.add_packages(&child);
            } else if !is_named(&child, &NODE_CACHE_NAMES) {
                self.link(&child);
            }
        }
    }

    fn add_file(&mut self, path: &Path) {
        let real = self.root.join(path);
        if let Ok(target) = real.read_link() {
            self.contents.links.push((path.to_owned(), target));
        } else if let Ok(metadata) = real.metadata() {
            if !metadata.is_file() {
                // This may be the socket of a database that the tests use.
                self.link(path);
            } else if metadata.len() <= MAX_COPIED_BYTES {
                self.contents.ignored_files.push(path.to_owned());
            } else {
                self.contents.has_unknown_state = true;
            }
        }
    }

    fn link(&mut self, path: &Path) {
        let link = (path.to_owned(), self.root.join(path));
        self.contents.links.push(link);
    }

    fn is_folder(&self, path: &Path) -> bool {
        let metadata = self.root.join(path).symlink_metadata();
        metadata.is_ok_and(|metadata| metadata.is_dir())
    }

    fn children(&self, folder: &Path) -> Vec<PathBuf> {
        let listing = std::fs::read_dir(self.root.join(folder));
        let children = listing.into_iter().flatten().flatten();
        children
            .map(|child| folder.join(child.file_name()))
            .collect()
    }
}

pub fn is_small(folder: &Path) -> bool {
    let walk = ignore::WalkBuilder::new(folder)
        .standard_filters(false)
        .build();
    let mut bytes = 0;
    for (count, child) in walk.flatten().enumerate() {
        bytes += child.metadata().map_or(0, |metadata| metadata.len());
        if count > MAX_COPIED_FILES || bytes > MAX_COPIED_BYTES {
            return false;
        }
    }
    true
}
