//! Inspects a folder for the detectors. It only reads, because the project is not trusted yet.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::generated::is_generated;
use crate::text::encoding::decode;

/// Larger files are not read. They are generated, since no manifest or test is this large.
const MAX_BYTES: u64 = 4 << 20;

#[derive(Clone)]
pub struct Folder {
    tree: Rc<Tree>,
    /// The path from the workspace's root. It is empty, or ends with `/`.
    prefix: String,
    /// The prefixes of the folders in it that are projects of their own.
    nested: Vec<String>,
}

/// The workspace's files that are neither ignored nor generated.
struct Tree {
    root: PathBuf,
    /// They are sorted, so that detection gives the same result everywhere.
    paths: Vec<String>,
}

/// Returns the text of `file`, or nothing if it is missing, unreadable or too large.
fn text_of(file: &Path) -> String {
    let is_small = file
        .metadata()
        .is_ok_and(|metadata| metadata.is_file() && metadata.len() <= MAX_BYTES);
    if !is_small {
        return String::new();
    }
    decode(&std::fs::read(file).unwrap_or_default()).into_owned()
}

impl Folder {
    pub fn of_workspace(root: &Path) -> Self {
        let is_folder =
            |entry: &ignore::DirEntry| entry.file_type().is_some_and(|kind| kind.is_dir());
        let mut paths: Vec<String> = ignore::WalkBuilder::new(root)
            .parents(false)
            .require_git(false)
            .filter_entry(move |entry| !(is_folder(entry) && is_generated(entry.path())))
            .build()
            .flatten()
            .filter(|entry| !is_folder(entry))
            .filter_map(|entry| Some(entry.path().strip_prefix(root).ok()?.to_str()?.to_owned()))
            .collect();
        paths.sort();
        Self {
            tree: Rc::new(Tree {
                root: root.to_owned(),
                paths,
            }),
            prefix: String::new(),
            nested: Vec::new(),
        }
    }

    /// `prefix` is a path from the workspace's root, and is empty or ends with `/`.
    pub fn at(&self, prefix: &str) -> Self {
        Self {
            tree: Rc::clone(&self.tree),
            prefix: prefix.to_owned(),
            nested: Vec::new(),
        }
    }

    pub fn subfolder(&self, name: &str) -> Self {
        self.at(&format!("{}{name}/", self.prefix))
    }

    /// Leaves the files of those `projects` that are inside it out of [`Self::files`].
    pub fn without<'a>(mut self, projects: impl Iterator<Item = &'a Self>) -> Self {
        let inside = projects.filter(|project| self.path_to(project).is_some());
        self.nested = inside.map(|project| project.prefix.clone()).collect();
        self
    }

    /// The paths from this folder of the projects that [`Self::without`] left out.
    pub fn nested(&self) -> impl Iterator<Item = &str> {
        self.nested
            .iter()
            .map(|prefix| prefix[self.prefix.len()..].trim_end_matches('/'))
    }

    /// The path from the workspace's root, which is empty for the root itself.
    pub fn name(&self) -> &str {
        self.prefix.trim_end_matches('/')
    }

    /// Returns `None` unless `inner` is below this folder.
    pub fn path_to<'a>(&self, inner: &'a Self) -> Option<&'a str> {
        inner.prefix.strip_prefix(&self.prefix)?.strip_suffix('/')
    }

    /// Yields this folder and each one above it in the workspace, with the `../`s that lead there.
    pub fn ancestors(&self) -> impl Iterator<Item = (String, Self)> {
        let prefixes = prefixes_of(&self.prefix).enumerate();
        prefixes.map(|(depth, prefix)| ("../".repeat(depth), self.at(prefix)))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.tree.root.join(&self.prefix).join(name)
    }

    /// The sorted names of its entries, with the hidden and the ignored ones.
    pub fn names(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.path(""))
            .into_iter()
            .flatten()
            .flatten();
        let mut names: Vec<String> = entries
            .filter_map(|entry| entry.file_name().into_string().ok())
            .collect();
        names.sort();
        names
    }

    pub fn has(&self, path: &str) -> bool {
        self.path(path).exists()
    }

    pub fn has_any(&self, paths: &[&str]) -> bool {
        paths.iter().any(|path| self.has(path))
    }

    /// Returns the text of a file in this folder, or nothing if it is missing.
    pub fn text(&self, path: &str) -> String {
        text_of(&self.path(path))
    }

    /// Returns the command for the project's `wrapper` script, such as `gradlew`, or else `tool`.
    pub fn wrapper_or(&self, wrapper: &str, tool: &str) -> String {
        match which::which(self.path(wrapper)) {
            Ok(_) => format!("./{wrapper}"),
            // A checkout made on Windows loses the executable bit.
            Err(_) if self.has(wrapper) => format!("sh {wrapper}"),
            Err(_) => tool.to_owned(),
        }
    }

    /// Yields the path from this folder of each file that is neither ignored nor generated.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        let paths = &self.tree.paths;
        paths[paths.partition_point(|path| *path < self.prefix)..]
            .iter()
            .take_while(|path| path.starts_with(&self.prefix))
            .filter(|path| !self.nested.iter().any(|nested| path.starts_with(nested)))
            .map(|path| &path[self.prefix.len()..])
    }

    /// Yields the text of each file whose path has one of these `endings`.
    pub fn texts(&self, endings: &[&str]) -> impl Iterator<Item = String> {
        self.files()
            .filter(|path| ends_with_any(path, endings))
            .map(|path| self.text(path))
    }

    /// Whether any file with one of these `endings` contains one of these `texts`.
    pub fn any_file_contains(&self, endings: &[&str], texts: &[&str]) -> bool {
        self.texts(endings)
            .any(|source| texts.iter().any(|text| source.contains(text)))
    }
}

/// Yields the prefix of each folder that holds `path`, from the nearest to the root.
pub fn prefixes_of(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/')
        .map(|(slash, _)| &path[..=slash])
        .chain([""])
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn ends_with_any(name: &str, endings: &[&str]) -> bool {
    endings.iter().any(|ending| name.ends_with(ending))
}
