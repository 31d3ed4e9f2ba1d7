//! `plugin new`.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::{Language, kit};
use crate::cli::terminal::{print, print_json};
use crate::hint::hinted;
use crate::store::if_present;
use crate::text::terminal::printable;

pub fn scaffold(path: &Path, language: Language, json: bool) -> Result<()> {
    let folder = std::path::absolute(path)?;
    let name = folder
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    // What Cargo, Python and npm all take for a package's name.
    let is_portable = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.ends_with(|c: char| c.is_ascii_alphanumeric())
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'));
    if !is_portable {
        return Err(hinted(
            format!("`{name}` cannot be a plugin's name"),
            "start with a letter, and use only a to z, digits and `-` between words, as in `licence-headers`",
        ));
    }
    let files = language.template(&name);
    let in_the_way = if_present(fs_err::read_dir(&folder))?
        .into_iter()
        .flatten()
        .flatten();
    if let Some(entry) = in_the_way
        .into_iter()
        .find(|entry| entry.file_name() != ".git")
    {
        return Err(hinted(
            format!(
                "{} is not empty: it has {}",
                path.display(),
                entry.file_name().display()
            ),
            "choose another name",
        ));
    }
    files
        .iter()
        .try_for_each(|(path, text)| kit::write(&folder.join(path), text))?;
    language.install_sdk(&folder)?;
    if json {
        print_json(
            &json!({"name": name, "path": folder.to_string_lossy(), "source": language.source()}),
        );
    } else {
        let shown = path.to_string_lossy();
        print(&printable(&format!(
            "Created {shown}. The check is in {}. Next:\n  cd {}\n  goalpost plugin build\n  goalpost plugin test",
            path.join(language.source()).display(),
            shlex::try_quote(&shown)?
        )));
    }
    Ok(())
}
