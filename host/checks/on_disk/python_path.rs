//! Puts the workspace's own Python packages first, when an editable install or `PYTHONPATH` would
//! import them from another checkout. A build that is installed in `site-packages` is left alone.

use std::collections::BTreeSet;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::{children, counterparts, is_elsewhere, mentions, name_of, read_text};

const PACKAGE_FOLDERS: [&str; 2] = ["site-packages", "dist-packages"];
/// Unrelated projects have modules of these names, so sharing one proves nothing.
const COMMON_NAMES: &str = "__init__ benchmarks build conftest doc docs examples main manage \
    noxfile scripts setup src tasks test tests tools utils";

/// Returns the `PYTHONPATH` for running `script` in `root`, if another checkout is in the way.
pub fn own_python_path(root: &Path, script: &str) -> Option<OsString> {
    let root = root.canonicalize().ok()?;
    let inherited = env::var_os("PYTHONPATH").filter(|paths| !paths.is_empty());
    let inherited: Vec<PathBuf> = inherited.iter().flat_map(env::split_paths).collect();
    let installed = package_folders(&root, script)
        .into_iter()
        .flat_map(|folder| editable_modules(&folder));
    let own: IndexSet<PathBuf> = inherited
        .iter()
        .flat_map(|folder| modules_in(&root.join(folder)))
        .chain(installed)
        .filter_map(|module| own_folder(&root, &module))
        .collect();
    if own.is_empty() {
        return None;
    }
    tracing::debug!(?own, "another checkout is importable, so these go first");
    env::join_paths(own.iter().chain(&inherited)).ok()
}

/// Returns the `site-packages` of each environment that `script` may use. No interpreter is asked,
/// because starting one is slow, and runs whatever its `.pth` files say.
fn package_folders(root: &Path, script: &str) -> BTreeSet<PathBuf> {
    let mut prefixes: Vec<PathBuf> = children(root)
        .map(|child| child.path())
        .filter(|folder| folder.join("pyvenv.cfg").exists())
        .collect();
    let names_own_environment = prefixes.iter().any(|prefix| {
        script.contains(&format!("{}/bin/", name_of(prefix))) || mentions(script, "uv")
    });
    if !names_own_environment {
        prefixes.extend(ambient_prefixes());
    }
    prefixes
        .iter()
        .flat_map(|prefix| children(&prefix.join("lib")))
        .map(|child| child.path())
        .filter(|library| name_of(library).starts_with("py"))
        .flat_map(|library| PACKAGE_FOLDERS.map(|name| library.join(name)))
        .filter_map(|folder| folder.canonicalize().ok())
        .collect()
}

/// Returns the prefixes of the active environment, and of the Python on the PATH.
fn ambient_prefixes() -> BTreeSet<PathBuf> {
    let mut prefixes = BTreeSet::new();
    prefixes.extend(env::var_os("VIRTUAL_ENV").map(PathBuf::from));
    let programs = ["python3", "python", "pytest"].map(which::which);
    for program in programs.iter().flatten() {
        let Some(prefix) = program.ancestors().nth(2) else {
            continue;
        };
        prefixes.insert(prefix.to_owned());
        if !prefix.join("pyvenv.cfg").exists() {
            prefixes.insert(prefix.join("local"));
            prefixes.extend(env::home_dir().map(|home| home.join(".local")));
        }
    }
    prefixes
}

/// Returns the paths of the top-level modules that `.pth` files and editable finders lead to.
fn editable_modules(site_packages: &Path) -> Vec<PathBuf> {
    let mut modules = Vec::new();
    let files: BTreeSet<PathBuf> = children(site_packages).map(|child| child.path()).collect();
    for file in files {
        let extension = file.extension().unwrap_or_default();
        if extension == "pth" {
            let text = read_text(&file);
            let folders = text.lines().map(str::trim).filter(|line| !line.is_empty());
            modules.extend(folders.flat_map(|folder| modules_in(&site_packages.join(folder))));
        } else if extension == "py" && name_of(&file).contains("_editable_") {
            // The finders of setuptools and Hatch have each module's absolute path as a literal.
            let text = read_text(&file);
            let paths = text.split(['\'', '"']).filter(|text| text.starts_with('/'));
            modules.extend(paths.map(|path| path.trim_end_matches("/__init__.py").into()));
        }
    }
    modules
}

fn modules_in(folder: &Path) -> Vec<PathBuf> {
    if PACKAGE_FOLDERS.contains(&name_of(folder)) {
        return Vec::new();
    }
    let paths = children(folder).map(|child| child.path());
    paths.filter(|path| is_module(path)).collect()
}

/// Returns whether `path` is a module or a package. A namespace package has no `__init__.py`, and
/// may hold only other packages.
fn is_module(path: &Path) -> bool {
    let is_source = |path: &Path| path.extension().is_some_and(|end| end == "py") && path.is_file();
    let is_package = |path: &Path| path.join("__init__.py").is_file();
    let name = name_of(path).trim_end_matches(".py");
    let is_identifier = name.chars().all(|c| c.is_alphanumeric() || c == '_');
    is_identifier
        && (is_source(path)
            || is_package(path)
            || children(path).any(|child| is_source(&child.path()) || is_package(&child.path())))
}

/// Returns the folder that has the workspace's own `module`, if that is from another checkout.
fn own_folder(root: &Path, module: &Path) -> Option<PathBuf> {
    let other = module.parent()?.canonicalize().ok()?;
    let name = name_of(module).trim_end_matches(".py");
    let is_common = COMMON_NAMES.split(' ').any(|common| common == name);
    if name.is_empty() || is_common || !is_elsewhere(root, &other) {
        return None;
    }
    let has_module = |folder: &PathBuf| {
        is_module(&folder.join(name)) || is_module(&folder.join(format!("{name}.py")))
    };
    let own = counterparts(root, &other)
        .into_iter()
        .chain([root.join("src")])
        .filter(|folder| *folder != other)
        .find(has_module)?;
    // Two projects may share a namespace package, or happen to have a module of one name.
    let is_other_project = project_name(&own)
        .zip(project_name(&other))
        .is_some_and(|(ours, theirs)| ours != theirs);
    (!is_other_project).then_some(own)
}

/// Returns the name in the `pyproject.toml` that is in `folder`, or beside it.
fn project_name(folder: &Path) -> Option<String> {
    folder.ancestors().take(2).find_map(|folder| {
        let manifest: toml::Table = read_text(&folder.join("pyproject.toml")).parse().ok()?;
        let poetry = || manifest.get("tool")?.get("poetry");
        let project = manifest.get("project").or_else(poetry)?;
        Some(project.get("name")?.as_str()?.to_owned())
    })
}
