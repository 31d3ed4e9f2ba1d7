//! `plugin new`: writes a language's template into a new folder.

use std::path::Path;

use anyhow::Result;

use super::project::PluginProject;
use super::{Language, kit};
use crate::hint::hinted;
use crate::store::if_present;

/// The plugin is named after the folder, which must be empty or missing.
pub fn scaffold(path: &Path, language: Language) -> Result<PluginProject> {
    let folder = std::path::absolute(path)?;
    let name = folder
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    if !is_package_name(&name) {
        return Err(hinted(
            format!("`{name}` cannot be a plugin's name"),
            "start with a letter, and use only a to z, digits and `-` between words, \
             as in `licence-headers`",
        ));
    }
    let mut entries = if_present(fs_err::read_dir(&folder))?
        .into_iter()
        .flatten()
        .flatten();
    if let Some(entry) = entries.find(|entry| entry.file_name() != ".git") {
        let found = entry.file_name();
        let message = format!(
            "{} is not empty: it has {}",
            path.display(),
            found.display()
        );
        return Err(hinted(message, "choose another name"));
    }

    for (path, text) in language.template(&name) {
        kit::write(&folder.join(path), text)?;
    }
    language.install_sdk(&folder)?;
    Ok(PluginProject {
        folder,
        language,
        name,
    })
}

/// Whether Cargo, Python and npm would all accept it.
fn is_package_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.ends_with(|c: char| c.is_ascii_alphanumeric())
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'))
}
