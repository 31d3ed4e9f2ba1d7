//! The folder that a plugin is written in.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::ValueEnum;

use super::Language;
use crate::config::Source;
use crate::hint::hinted;
use crate::text::encoding::decode;

pub const CASES_FOLDER: &str = "cases";

pub struct PluginProject {
    pub folder: PathBuf,
    pub language: Language,
    pub name: String,
}

impl PluginProject {
    /// The nearest one, from `start` upward.
    pub fn find(start: &Path) -> Result<Self> {
        let start = fs_err::canonicalize(start)?;
        for folder in start.ancestors() {
            for &language in Language::value_variants() {
                if let Some(name) = name_in(folder, language)? {
                    return Ok(Self {
                        folder: folder.to_owned(),
                        language,
                        name,
                    });
                }
            }
        }
        Err(hinted(
            format!("{} is not a plugin's folder", start.display()),
            "change to one, or start one with `goalpost plugin new NAME --lang rust`, \
             `python` or `js`",
        ))
    }

    pub fn component(&self) -> PathBuf {
        self.folder.join(format!("{}.wasm", self.name))
    }

    /// A hash of the path and the content of every source file in the folder.
    pub fn fingerprint(&self) -> Result<String> {
        let entries = ignore::WalkBuilder::new(&self.folder)
            .standard_filters(false)
            .hidden(true)
            .sort_by_file_path(Ord::cmp)
            .filter_entry(may_hold_source)
            .build();
        let mut hasher = blake3::Hasher::new();
        for path in entries.flatten().map(ignore::DirEntry::into_path) {
            // Cargo writes its lock file during the build, and watches it by itself.
            if path.is_file() && !path.ends_with("Cargo.lock") {
                hasher.update(path.as_os_str().as_encoded_bytes());
                hasher.update(blake3::hash(&fs_err::read(&path)?).as_bytes());
            }
        }
        Ok(hasher.finalize().to_hex().to_string())
    }
}

fn may_hold_source(entry: &ignore::DirEntry) -> bool {
    let is_component = entry
        .path()
        .extension()
        .is_some_and(|extension| extension == "wasm");
    let is_beside_source =
        entry.depth() == 1 && (is_component || entry.file_name() == CASES_FOLDER);
    !is_beside_source && !crate::generated::is_generated(entry.path())
}

/// The built plugin, if `path` is a plugin's own folder.
pub fn component_in(path: &str) -> Option<String> {
    let folder = Path::new(path).canonicalize().ok()?;
    let project = PluginProject::find(&folder).ok()?;
    (project.folder == folder).then(|| project.component().to_string_lossy().into_owned())
}

/// `None` unless `folder` has a plugin in that language.
fn name_in(folder: &Path, language: Language) -> Result<Option<String>> {
    let path = folder.join(language.metadata());
    if !path.is_file() || !folder.join(language.source()).is_file() {
        return Ok(None);
    }
    let metadata: serde_json::Value = match language {
        Language::Js => serde_json::from_str(&decode(&fs_err::read(&path)?))
            .with_context(|| format!("{} is not JSON", path.display()))?,
        _ => Source::read(&path)?
            .map(|source| source.parse(|_| None))
            .transpose()?
            .unwrap_or_default(),
    };
    let name = match language {
        Language::Rust if !metadata["lib"]["crate-type"].to_string().contains("cdylib") => {
            return Ok(None);
        }
        Language::Rust => &metadata["package"]["name"],
        Language::Python => &metadata["project"]["name"],
        Language::Js => &metadata["name"],
    };
    // An npm scope is no part of a file's name.
    let name = name
        .as_str()
        .and_then(|name| name.rsplit('/').next())
        .filter(|name| !name.is_empty());
    let unnamed = || {
        hinted(
            format!("{} gives the plugin no name", path.display()),
            "add a `name` to it",
        )
    };
    Ok(Some(name.ok_or_else(unnamed)?.to_owned()))
}
