//! Everything that goalpost keeps on disk, all of it outside the workspace and private to the user.

mod blobs;
mod cache;
mod checkpoint;
mod follower;
mod journal;
mod lock;
mod state;

use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::Path;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use blobs::{Blob, BlobFile, Span};
pub use cache::{Cache, is_worth_saving, make_room};
pub use follower::Follower;
pub use journal::{Journal, JournalReader};
pub use lock::Lock;
pub use state::{FrozenCode, GoalDir, PLAN_FILE, State, Stop};

use crate::hint::hinted;

pub fn create_private_dir(path: &Path) -> Result<()> {
    let created = std::fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path);
    created.with_context(|| format!("cannot create {}", path.display()))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Durability {
    /// Survives a power cut.
    Synced,
    /// For what can be made again.
    Unsynced,
}

/// A reader sees the old file or the new one, never a part.
pub fn replace_file(path: &Path, bytes: &[u8], durability: Durability) -> Result<()> {
    replace_with_parts(path, &[bytes], durability)
}

fn replace_with_parts(path: &Path, parts: &[&[u8]], durability: Durability) -> Result<()> {
    let folder = path.parent().context("a file has a folder")?;
    create_private_dir(folder)?;
    let write = || {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        parts.iter().try_for_each(|part| file.write_all(part))?;
        if durability == Durability::Synced {
            file.as_file().sync_data()?;
        }
        file.persist(path)?;
        anyhow::Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// For a file of the user's: replaces it in one step, and keeps its mode and any link to it.
pub fn write_through(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        let target = path
            .canonicalize()
            .unwrap_or_else(|_| Path::new(".").join(path));
        let folder = target.parent().context("a file has a folder")?;
        std::fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(bytes)?;
        let mode = target.metadata().map_or_else(
            |_| PermissionsExt::from_mode(0o644),
            |old| old.permissions(),
        );
        file.as_file().set_permissions(mode)?;
        file.persist(target)?;
        anyhow::Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// `None` for a file that does not exist.
pub fn if_present<T>(result: std::io::Result<T>) -> std::io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// A stored JSON document, which carries the version of its format.
pub trait Document: Serialize + DeserializeOwned {
    const VERSION: u32;
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    content: T,
}

pub fn save<T: Document>(path: &Path, content: &T) -> Result<()> {
    replace_file(
        path,
        &serde_json::to_vec(&Versioned {
            version: T::VERSION,
            content,
        })?,
        Durability::Synced,
    )
}

pub fn load<T: Document>(path: &Path) -> Result<Option<T>> {
    load_migrated(path, |_, _| Ok(()))
}

/// `migrate` brings the content of an older version, whose number it is given, up to date.
pub fn load_migrated<T: Document>(
    path: &Path,
    migrate: impl FnOnce(u32, &mut serde_json::Value) -> Result<()>,
) -> Result<Option<T>> {
    let Some(bytes) = if_present(fs_err::read(path))? else {
        return Ok(None);
    };
    let damaged = || format!("{} is damaged", path.display());
    let stored: Versioned<&serde_json::value::RawValue> =
        serde_json::from_slice(&bytes).with_context(damaged)?;
    refuse_newer(path, stored.version, T::VERSION)?;
    if stored.version == T::VERSION {
        return serde_json::from_str(stored.content.get()).with_context(damaged);
    }
    let mut content = serde_json::from_str(stored.content.get()).with_context(damaged)?;
    migrate(stored.version, &mut content)?;
    serde_json::from_value(content).with_context(damaged)
}

/// For a document too large for JSON: its version, itself, and a checksum.
pub fn save_packed<T: Document>(path: &Path, content: &T) -> Result<()> {
    let bytes = postcard::to_stdvec(&(T::VERSION, content))?;
    replace_with_parts(
        path,
        &[&bytes, blake3::hash(&bytes).as_bytes()],
        Durability::Synced,
    )
}

pub fn load_packed<T: Document>(path: &Path) -> Result<Option<T>> {
    let Some(bytes) = if_present(fs_err::read(path))? else {
        return Ok(None);
    };
    let damaged = || format!("{} is damaged", path.display());
    let (version, _) = postcard::take_from_bytes(&bytes).with_context(damaged)?;
    refuse_newer(path, version, T::VERSION)?;
    let sound = bytes
        .split_last_chunk()
        .filter(|(bytes, checksum)| blake3::hash(bytes) == **checksum);
    let (_, content): (u32, T) =
        postcard::from_bytes(sound.with_context(damaged)?.0).with_context(damaged)?;
    Ok(Some(content))
}

pub fn refuse_newer(path: &Path, found: u32, known: u32) -> Result<()> {
    if found > known {
        let message = format!(
            "{} has format version {found}, and this goalpost reads up to {known}",
            path.display()
        );
        return Err(hinted(message, "upgrade goalpost"));
    }
    Ok(())
}

/// How a plugin is named by its content: the SHA-256 that `sha256sum` and registries show.
pub fn digest(bytes: &[u8]) -> String {
    const_hex::encode(aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, bytes))
}

pub fn is_digest(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
