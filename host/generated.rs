//! Recognises what tools generate: folders of dependencies, caches and logs.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

/// Tools keep what they can make again under these names. Snapshots include such a path unless a
/// rule ignores it, but it is never reported as somebody's ignored work.
const CACHE_NAMES: &str = ".DS_Store .angular .astro .build .cache .coverage .dart_tool .direnv \
    .eggs .eslintcache .idea .next .nuxt .nyc_output .parcel-cache .pnpm-store .pytype .stack-work \
    .svelte-kit .terraform .turbo .venv .vite .vscode .yarn Pods Thumbs.db bower_components \
    coverage coverage.out coverage.xml htmlcov lcov.info node_modules venv";
const CACHE_EXTENSIONS: &str = "class egg-info gcda gcno log o profraw pyc pyo swp tsbuildinfo";
/// Every package that was installed in a `node_modules` is named in one of these files beside it.
const NODE_MANIFESTS: [&str; 6] = [
    "package.json",
    "node_modules/.package-lock.json",
    "package-lock.json",
    "yarn.lock",
    "pnpm-lock.yaml",
    "bun.lock",
];

fn name_of(path: &Path) -> &str {
    path.file_name()
        .and_then(|name| name.to_str())
        .unwrap_or_default()
}

/// Returns whether `folder` holds dependencies or build output. Snapshots skip such a folder
/// whatever the ignore rules say, unless it has tracked files.
pub fn is_generated(folder: &Path) -> bool {
    let beside = |name| folder.with_file_name(name).exists();
    let inside = |name| folder.join(name).exists();
    match name_of(folder) {
        "node_modules" | "__pycache__" | ".pytest_cache" | ".mypy_cache" | ".ruff_cache"
        | ".hypothesis" | ".tox" | ".nox" | ".gradle" => true,
        "target" => beside("Cargo.toml") || beside("pom.xml") || inside("CACHEDIR.TAG"),
        "build" if beside("build.gradle") || beside("build.gradle.kts") => true,
        "vendor" => beside("composer.json") && inside("composer/autoload_real.php"),
        name if name.contains("build") && beside("CMakeLists.txt") => {
            inside("CMakeCache.txt") && inside("CMakeFiles") && !inside("CMakeLists.txt")
        }
        "obj" | "bin" => beside("obj/project.assets.json"),
        _ => {
            inside("pyvenv.cfg")
                && (inside("bin/activate") || inside("bin/python") || inside("Scripts"))
        }
    }
}

/// Returns whether a file or a folder is named like a cache, a log or an editor's state.
pub fn has_cache_name(path: &Path) -> bool {
    let name = name_of(path);
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    CACHE_NAMES.split(' ').any(|cache| cache == name)
        || CACHE_EXTENSIONS.split(' ').any(|cache| cache == extension)
}

/// Returns whether `folder` is a package in a `node_modules`.
pub fn is_node_package(folder: &Path) -> bool {
    let parent = folder.parent().unwrap_or(folder);
    // A scoped package is one level deeper, as in `node_modules/@scope/name`.
    let modules = if name_of(parent).starts_with('@') {
        parent.parent().unwrap_or(parent)
    } else {
        parent
    };
    name_of(modules) == "node_modules" && folder.join("package.json").exists()
}

/// Returns whether a package manager could have filled this `node_modules`.
pub fn has_node_manifest(modules: &Path) -> bool {
    NODE_MANIFESTS
        .iter()
        .any(|manifest| modules.with_file_name(manifest).exists())
}

/// Caches the words in the manifests beside each `node_modules`, so that they are read only once.
#[derive(Default)]
pub struct NodePackages(HashMap<PathBuf, HashSet<String>>);

impl NodePackages {
    /// Returns whether a manifest or a lock file names the package in `folder`.
    pub fn is_declared(&mut self, folder: &Path) -> bool {
        for modules in folder.ancestors() {
            if !modules.ends_with("node_modules") {
                continue;
            }
            let cached = self.0.entry(modules.to_owned());
            let words = cached.or_insert_with(|| manifest_words(modules));
            if words.contains(name_of(folder)) {
                return true;
            }
        }
        false
    }
}

fn manifest_words(modules: &Path) -> HashSet<String> {
    let is_separator = |c: char| !c.is_alphanumeric() && !"-_.".contains(c);
    let mut words = HashSet::new();
    for name in NODE_MANIFESTS {
        if let Some(text) = read_text(&modules.with_file_name(name)) {
            words.extend(text.split(is_separator).map(str::to_owned));
        }
    }
    words
}

/// Returns whether `file` is listed in the `RECORD` that pip or uv wrote for an installed package.
pub fn is_in_python_package(file: &Path) -> bool {
    let is_site_packages = |folder: &&Path| name_of(folder) == "site-packages";
    let Some(site_packages) = file.ancestors().find(is_site_packages) else {
        return false;
    };
    let Ok(relative) = file.strip_prefix(site_packages) else {
        return false;
    };
    let Ok(listing) = std::fs::read_dir(site_packages) else {
        return false;
    };
    let line_start = format!("{},", relative.display());
    listing
        .flatten()
        .filter_map(|child| read_text(&child.path().join("RECORD")))
        .any(|record| record.lines().any(|line| line.starts_with(&line_start)))
}

/// Returns `None` for anything but a file, because reading a FIFO would block.
fn read_text(file: &Path) -> Option<String> {
    if !file.is_file() {
        return None;
    }
    std::fs::read_to_string(file).ok()
}
