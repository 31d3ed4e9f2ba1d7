//! Writes files atomically, by renaming a finished temporary file over the old one. A reader sees
//! the old content or the new, and never a part of either.

use std::fs::{DirBuilder, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::Path;

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

/// Whether a write waits until the data has reached the disk.
#[derive(Clone, Copy, PartialEq)]
pub enum Durability {
    /// The data is synced before the rename, so a power cut cannot leave the file incomplete.
    Synced,
    /// The sync is skipped, which suits a file that can be made again.
    Unsynced,
}

/// Creates `path` and any missing parents, so that only the user can enter them.
pub fn create_private_dir(path: &Path) -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path)
        .with_context(|| format!("cannot create {}", path.display()))
}

/// Atomically writes one of goalpost's own files, which only the user can read.
pub fn replace_file(path: &Path, bytes: &[u8], durability: Durability) -> Result<()> {
    replace_file_with_parts(path, &[bytes], durability)
}

/// Does what [`replace_file`] does, without first copying `parts` into one buffer.
pub(super) fn replace_file_with_parts(
    path: &Path,
    parts: &[&[u8]],
    durability: Durability,
) -> Result<()> {
    let folder = path.parent().context("a file has a folder")?;
    create_private_dir(folder)?;
    let write = || {
        let mut file = NamedTempFile::new_in(folder)?;
        for part in parts {
            file.write_all(part)?;
        }
        if durability == Durability::Synced {
            file.as_file().sync_data()?;
        }
        file.persist(path)?;
        anyhow::Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Atomically writes a file that belongs to the user, such as a config. The file keeps its mode,
/// and if `path` is a symbolic link, the link stays and its target is replaced.
pub fn replace_user_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        // A file that does not exist yet has no canonical path, and a bare name has no parent.
        let target = path
            .canonicalize()
            .unwrap_or_else(|_| Path::new(".").join(path));
        let folder = target.parent().context("a file has a folder")?;
        std::fs::create_dir_all(folder)?;
        let mut file = NamedTempFile::new_in(folder)?;
        file.write_all(bytes)?;
        let permissions = match target.metadata() {
            Ok(existing) => existing.permissions(),
            Err(_) => Permissions::from_mode(0o644),
        };
        file.as_file().set_permissions(permissions)?;
        file.persist(target)?;
        anyhow::Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Turns the error for a file that does not exist into `None`.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
