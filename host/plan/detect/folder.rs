//! Inspects a folder for the detectors. It only reads, because the project is not trusted yet.

use std::path::{Path, PathBuf};

use crate::text::encoding::decode;

/// Larger files are not read. They are generated, since no manifest or test is this large.
const MAX_BYTES: u64 = 4 << 20;

pub struct Folder {
    path: PathBuf,
    /// The names of the entries are sorted, so that detection gives the same result everywhere.
    names: Vec<String>,
}

/// Returns the text of `file`, or nothing if it is missing, unreadable or too large.
pub fn text_of(file: &Path) -> String {
    let is_small = file
        .metadata()
        .is_ok_and(|metadata| metadata.is_file() && metadata.len() <= MAX_BYTES);
    if !is_small {
        return String::new();
    }
    decode(&std::fs::read(file).unwrap_or_default()).into_owned()
}

impl Folder {
    pub fn read(path: PathBuf) -> Self {
        let entries = std::fs::read_dir(&path).into_iter().flatten().flatten();
        let mut names: Vec<String> = entries
            .filter_map(|entry| entry.file_name().into_string().ok())
            .collect();
        names.sort();
        Self { path, names }
    }

    pub fn subfolder(&self, name: &str) -> Self {
        Self::read(self.path.join(name))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }

    pub fn subfolders(&self) -> impl Iterator<Item = &str> {
        self.names().filter(|name| {
            self.path
                .join(name)
                .symlink_metadata()
                .is_ok_and(|metadata| metadata.is_dir())
        })
    }

    pub fn has(&self, path: &str) -> bool {
        self.path.join(path).exists()
    }

    pub fn has_any(&self, paths: &[&str]) -> bool {
        paths.iter().any(|path| self.has(path))
    }

    /// Returns the text of a file in this folder, or nothing if it is missing.
    pub fn text(&self, path: &str) -> String {
        text_of(&self.path.join(path))
    }

    /// Returns the command for the project's `wrapper` script, such as `gradlew`, or else `tool`.
    pub fn wrapper_or(&self, wrapper: &str, tool: &str) -> String {
        match which::which(self.path.join(wrapper)) {
            Ok(_) => format!("./{wrapper}"),
            // A checkout made on Windows loses the executable bit.
            Err(_) if self.has(wrapper) => format!("sh {wrapper}"),
            Err(_) => tool.to_owned(),
        }
    }

    /// Walks the files that are neither ignored nor generated. It yields the path of each from this
    /// folder, and its full path.
    pub fn files(&self) -> impl Iterator<Item = (String, PathBuf)> {
        ignore::WalkBuilder::new(&self.path)
            .parents(false)
            .require_git(false)
            .filter_entry(|entry| !crate::generated::is_generated(entry.path()))
            .build()
            .flatten()
            .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()))
            .filter_map(|entry| {
                let relative = entry.path().strip_prefix(&self.path).ok()?;
                Some((relative.to_str()?.to_owned(), entry.into_path()))
            })
    }

    /// Whether any file with one of these `extensions` contains one of these `texts`.
    pub fn any_file_contains(&self, extensions: &[&str], texts: &[&str]) -> bool {
        self.files()
            .filter(|(name, _)| extensions.iter().any(|ending| name.ends_with(ending)))
            .any(|(_, file)| {
                let source = text_of(&file);
                texts.iter().any(|text| source.contains(text))
            })
    }
}
