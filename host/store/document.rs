//! Saves and loads values together with the version of their format, so that an older file can be
//! migrated and a newer one is refused instead of being misread.

use std::path::Path;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::checksum;
use super::files::{Durability, if_present, replace_file};
use crate::hint::hinted;

/// A value that is stored in a file of its own.
pub trait Document: Serialize + DeserializeOwned {
    /// The version of the format. Raise it whenever an older goalpost would misread the file.
    const VERSION: u32;
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    content: T,
}

/// Saves `content` as JSON.
pub fn save<T: Document>(path: &Path, content: &T) -> Result<()> {
    let json = serde_json::to_vec(&Versioned {
        version: T::VERSION,
        content,
    })?;
    replace_file(path, &json, Durability::Synced)
}

/// Loads what [`save`] wrote, or returns `None` if there is no such file.
pub fn load<T: Document>(path: &Path) -> Result<Option<T>> {
    load_migrated(path, |_, _| Ok(()))
}

/// Does what [`load`] does. If the file has an older version, `migrate` is first given that version
/// and the JSON, which it must bring up to date.
pub fn load_migrated<T: Document>(
    path: &Path,
    migrate: impl FnOnce(u32, &mut serde_json::Value) -> Result<()>,
) -> Result<Option<T>> {
    let Some(bytes) = if_present(fs_err::read(path))? else {
        return Ok(None);
    };
    let damaged = || damaged_message(path);
    let stored: Versioned<&RawValue> = serde_json::from_slice(&bytes).with_context(damaged)?;
    refuse_newer(path, stored.version, T::VERSION)?;
    if stored.version == T::VERSION {
        return serde_json::from_str(stored.content.get()).with_context(damaged);
    }
    let mut content = serde_json::from_str(stored.content.get()).with_context(damaged)?;
    migrate(stored.version, &mut content)?;
    serde_json::from_value(content).with_context(damaged)
}

/// Saves a document that is too large for JSON in postcard's binary encoding. The file is
/// checksummed, because damaged postcard often still decodes.
pub fn save_packed<T: Document>(path: &Path, content: &T) -> Result<()> {
    let payload = postcard::to_stdvec(&(T::VERSION, content))?;
    checksum::write(path, &payload, Durability::Synced)
}

/// Loads what [`save_packed`] wrote, or returns `None` if there is no such file.
pub fn load_packed<T: Document>(path: &Path) -> Result<Option<T>> {
    let Some(bytes) = if_present(fs_err::read(path))? else {
        return Ok(None);
    };
    let damaged = || damaged_message(path);
    // The version is read before the checksum is verified, since a newer format may have none.
    let (version, _) = postcard::take_from_bytes(&bytes).with_context(damaged)?;
    refuse_newer(path, version, T::VERSION)?;
    let payload = checksum::verify(bytes).with_context(damaged)?;
    let (_, content): (u32, T) = postcard::from_bytes(&payload).with_context(damaged)?;
    Ok(Some(content))
}

/// Fails with a hint to upgrade if the file at `path` has a newer format than is `supported`.
pub fn refuse_newer(path: &Path, found: u32, supported: u32) -> Result<()> {
    if found > supported {
        let message = format!(
            "{} has format version {found}, and this goalpost reads up to {supported}",
            path.display()
        );
        return Err(hinted(message, "upgrade goalpost"));
    }
    Ok(())
}

fn damaged_message(path: &Path) -> String {
    format!("{} is damaged", path.display())
}
