//! What tools make: folders of dependencies, caches and logs.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

/// Where a tool keeps what it can make again. These are seen unless a rule ignores them, and are nobody's work.
const CACHE_NAMES: &str = ".DS_Store .angular .astro .build .cache .coverage .dart_tool .direnv .eggs .eslintcache \
    .idea .next .nuxt .nyc_output .parcel-cache .pnpm-store .pytype .stack-work .svelte-kit .terraform .turbo .venv \
    .vite .vscode .yarn Pods Thumbs.db bower_components coverage coverage.out coverage.xml htmlcov lcov.info \
    node_modules venv";
const CACHE_EXTENSIONS: &str = "class egg-info gcda gcno log o profraw pyc pyo swp tsbuildinfo";
/// One of these names each package that was installed in the `node_modules` beside it.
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

/// Dependency and build folders, which are ignored whatever the rules say, unless they hold tracked files.
pub fn is_generated(folder: &Path) -> bool {
    let beside = |name| folder.with_file_name(name).exists();
    let inside = |name| folder.join(name).exists();
    match name_of(folder) {
        "node_modules" | "__pycache__" | ".pytest_cache" | ".mypy_cache" | ".ruff_cache"
        | ".hypothesis" | ".tox" | ".nox" | ".gradle" => true,
        "target" => beside("Cargo.toml") || beside("pom.xml") || inside("CACHEDIR.TAG"),
        "build" => beside("build.gradle") || beside("build.gradle.kts"),
        "obj" | "bin" => beside("obj/project.assets.json"),
        _ => {
            inside("pyvenv.cfg")
                && (inside("bin/activate") || inside("bin/python") || inside("Scripts"))
        }
    }
}

/// Whether a file or a folder is named like a cache, a log or an editor's state.
pub fn has_cache_name(path: &Path) -> bool {
    let name = name_of(path);
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    CACHE_NAMES.split(' ').any(|cache| cache == name)
        || CACHE_EXTENSIONS.split(' ').any(|cache| cache == extension)
}

/// Whether `folder` is a package in a `node_modules`.
pub fn is_node_package(folder: &Path) -> bool {
    let parent = folder.parent().unwrap_or(folder);
    let modules = if name_of(parent).starts_with('@') {
        parent.parent().unwrap_or(parent)
    } else {
        parent
    };
    name_of(modules) == "node_modules" && folder.join("package.json").exists()
}

/// Whether a package manager could have filled this `node_modules`.
pub fn has_node_manifest(modules: &Path) -> bool {
    NODE_MANIFESTS
        .iter()
        .any(|manifest| modules.with_file_name(manifest).exists())
}

/// The words in the manifests beside each `node_modules`, which are read once.
#[derive(Default)]
pub struct NodePackages(HashMap<PathBuf, HashSet<String>>);

impl NodePackages {
    /// Whether a manifest or a lock file names the package in `folder`.
    pub fn is_declared(&mut self, folder: &Path) -> bool {
        folder
            .ancestors()
            .filter(|above| above.ends_with("node_modules"))
            .any(|modules| {
                self.0
                    .entry(modules.to_owned())
                    .or_insert_with(|| manifest_words(modules))
                    .contains(name_of(folder))
            })
    }
}

fn manifest_words(modules: &Path) -> HashSet<String> {
    let files = NODE_MANIFESTS
        .iter()
        .map(|name| modules.with_file_name(name))
        .filter(|file| file.is_file());
    let mut words = HashSet::new();
    for text in files.filter_map(|file| std::fs::read_to_string(file).ok()) {
        words.extend(
            text.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c))
                .map(str::to_owned),
        );
    }
    words
}

/// Whether the record of a Python package lists `file`, as pip and uv write it.
pub fn is_of_python_package(file: &Path) -> bool {
    let Some(packages) = file
        .ancestors()
        .find(|folder| name_of(folder) == "site-packages")
    else {
        return false;
    };
    let Ok(inside) = file.strip_prefix(packages) else {
        return false;
    };
    let line_start = format!("{},", inside.display());
    let listing = std::fs::read_dir(packages).into_iter().flatten().flatten();
    let records = listing
        .map(|child| child.path().join("RECORD"))
        .filter(|record| record.is_file());
    let mut texts = records.filter_map(|record| std::fs::read_to_string(record).ok());
    texts.any(|text| text.lines().any(|line| line.starts_with(&line_start)))
}
