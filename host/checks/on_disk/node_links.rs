//! Notices a link in `node_modules` that leads a package of this workspace to another checkout.
//! Node has no variable that overrides such a link, so it is an error, but only where it matters.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{children, counterparts, is_elsewhere, mentions, name_of, read_text};
use crate::hint::hinted;

/// A script that has one of these words may start Node.
const NODE_WORDS: &str = "ava bash bun jest just make mocha node npm npx nx pnpm sh tsx turbo \
    vitest yarn";
const CODE_EXTENSIONS: &str = "cjs cts js jsx mjs mts svelte ts tsx vue";

/// Fails if `script` may have imported another checkout's copy of a package, and that copy differs.
/// Call this after the script has run, because it may begin by installing the packages.
pub fn ensure_own_node_packages(root: &Path, script: &str) -> Result<()> {
    if !mentions(script, NODE_WORDS) {
        return Ok(());
    }
    let root = root.canonicalize()?;
    for (link, name) in package_links(&root) {
        let Ok(other) = link.canonicalize() else {
            continue;
        };
        // pnpm links every dependency, but to a folder that is itself in a `node_modules`.
        let is_installed = other.iter().any(|part| part == "node_modules");
        if is_installed || !is_elsewhere(&root, &other) {
            continue;
        }
        let own = counterparts(&root, &other)
            .into_iter()
            .find(|folder| *folder != other && package_name(folder).as_ref() == Some(&name));
        if own.is_some_and(|own| differs(&own, &other)) && is_imported(&root, &name) {
            let link = link.strip_prefix(&root).unwrap_or(&link);
            return Err(hinted(
                format!(
                    "{} leads to {}, so this workspace's own `{name}` was not tested",
                    link.display(),
                    other.display()
                ),
                "give this workspace a node_modules of its own, as with `npm install`",
            ));
        }
    }
    Ok(())
}

/// Maps each link that Node may follow from the workspace to the name of its package.
fn package_links(root: &Path) -> BTreeMap<PathBuf, String> {
    let mut links = BTreeMap::new();
    // Node looks in each folder upward, and takes the first package of a name.
    let mut seen = HashSet::new();
    for folder in root.ancestors() {
        let packages = packages_of(folder).into_iter();
        links.extend(packages.filter(|(_, name)| seen.insert(name.clone())));
    }
    for folder in subfolders(root) {
        links.extend(packages_of(&folder));
        links.extend(subfolders(&folder).flat_map(|member| packages_of(&member)));
    }
    links.retain(|path, _| path.is_symlink());
    links
}

fn subfolders(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    children(folder)
        .filter(|child| child.file_type().is_ok_and(|kind| kind.is_dir()))
        .map(|child| child.path())
        .filter(|path| name_of(path) != "node_modules" && !name_of(path).starts_with('.'))
        .filter(|path| !path.join(".git").exists())
}

/// Returns the path and the name of each package in the `node_modules` of `folder`.
fn packages_of(folder: &Path) -> Vec<(PathBuf, String)> {
    let mut packages = Vec::new();
    for path in children(&folder.join("node_modules")).map(|child| child.path()) {
        let name = name_of(&path).to_owned();
        if !name.starts_with('@') {
            packages.push((path, name));
            continue;
        }
        for scoped in children(&path).map(|child| child.path()) {
            let name = format!("{name}/{}", name_of(&scoped));
            packages.push((scoped, name));
        }
    }
    packages
}

fn package_name(folder: &Path) -> Option<String> {
    let text = read_text(&folder.join("package.json"));
    let manifest: serde_json::Value = serde_json::from_str(&text).ok()?;
    Some(manifest["name"].as_str()?.to_owned())
}

/// Returns whether the two copies of a package differ in any code or JSON, apart from their tests.
fn differs(own: &Path, other: &Path) -> bool {
    let is_loaded = |file: &PathBuf| {
        let is_json = file.extension().is_some_and(|end| end == "json");
        let is_test = mentions(&file.to_string_lossy(), "test tests spec");
        (is_code(file) || is_json) && !is_test
    };
    files_in(own)
        .chain(files_in(other))
        .filter(is_loaded)
        .any(|file| read_text(&own.join(&file)) != read_text(&other.join(&file)))
}

fn is_imported(root: &Path, package: &str) -> bool {
    let names_package = |literal: &str| {
        let rest = literal.strip_prefix(package);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    files_in(root).filter(|file| is_code(file)).any(|file| {
        let text = read_text(&root.join(file));
        text.split(['\'', '"', '`']).any(names_package)
    })
}

fn is_code(file: &Path) -> bool {
    let extension = file.extension().unwrap_or_default();
    CODE_EXTENSIONS.split(' ').any(|known| extension == known)
}

/// Yields the relative paths under `folder` that are not ignored.
fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    ignore::WalkBuilder::new(folder)
        .filter_entry(|entry| entry.file_name() != "node_modules")
        .build()
        .flatten()
        .filter_map(move |entry| Some(entry.path().strip_prefix(folder).ok()?.to_owned()))
}
