//! The questions that detection asks of a folder. It only reads, and runs nothing.

use std::path::{Path, PathBuf};

use crate::text::encoding::decode;

/// A manifest or a test is never this large, and a generated file may be.
const MAX_BYTES: u64 = 4 << 20;

pub struct Folder {
    path: PathBuf,
    /// Sorted.
    names: Vec<String>,
}

pub fn text_of(file: &Path) -> String {
    let is_small = file
        .metadata()
        .is_ok_and(|metadata| metadata.is_file() && metadata.len() <= MAX_BYTES);
    is_small
        .then(|| std::fs::read(file).ok())
        .flatten()
        .map(|bytes| decode(&bytes).into_owned())
        .unwrap_or_default()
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

    pub fn inside(&self, name: &str) -> Self {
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

    /// Empty for a file that is missing.
    pub fn text(&self, path: &str) -> String {
        text_of(&self.path.join(path))
    }

    /// The project's own script for a tool, or else that tool.
    pub fn wrapper_or(&self, wrapper: &str, tool: &str) -> String {
        match which::which(self.path.join(wrapper)) {
            Ok(_) => format!("./{wrapper}"),
            // A checkout made on Windows loses the executable bit.
            Err(_) if self.has(wrapper) => format!("sh {wrapper}"),
            Err(_) => tool.to_owned(),
        }
    }

    /// The files below that are not ignored, each as a relative path and as one to open.
    pub fn files(&self) -> impl Iterator<Item = (String, PathBuf)> {
        let mut walk = ignore::WalkBuilder::new(&self.path);
        walk.parents(false)
            .require_git(false)
            .filter_entry(|entry| !crate::generated::is_generated(entry.path()));
        walk.build()
            .flatten()
            .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()))
            .filter_map(|entry| {
                Some((
                    entry
                        .path()
                        .strip_prefix(&self.path)
                        .ok()?
                        .to_str()?
                        .to_owned(),
                    entry.into_path(),
                ))
            })
    }

    /// Whether a file with one of these endings holds one of these texts.
    pub fn mentions(&self, endings: &[&str], texts: &[&str]) -> bool {
        let mut sources = self
            .files()
            .filter(|(name, _)| endings.iter().any(|ending| name.ends_with(ending)));
        sources.any(|(_, file)| {
            let source = text_of(&file);
            texts.iter().any(|text| source.contains(text))
        })
    }
}
