//! Changes the user's files, one at a time. Only `restore`, `apply` and an undone turn come here.
//!
//! A file is replaced by renaming a finished one over it, so an interruption leaves its old content
//! or its new. Nothing is written through a link, or over content that the caller has not seen.

use std::fs::Permissions;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use fs_err::os::unix::fs::OpenOptionsExt;

use super::paths::{as_path, path_text};
use super::{Entry, Kind, content};
use crate::store::{Durability, if_present};

/// The name is fixed, so that the next attempt replaces what an interrupted one has left.
const PARTIAL_FILE: &str = ".goalpost-partial";

/// The outermost folder of `path` that is a file or a link on disk.
pub(super) fn blocking_parent<'a>(root: &Path, path: &'a Path) -> Option<&'a Path> {
    let is_no_folder = |parent: &&Path| {
        root.join(parent)
            .symlink_metadata()
            .is_ok_and(|found| !found.is_dir())
    };
    path.ancestors().skip(1).filter(is_no_folder).last()
}

/// Describes the file that is on disk now at the path of `entry`.
pub(super) fn on_disk(root: &Path, entry: &Entry) -> Result<Option<Entry>> {
    if blocking_parent(root, entry.disk_path()).is_some() {
        return Ok(None);
    }
    let metadata = root.join(entry.disk_path()).symlink_metadata();
    let Some(mut found) = entry.clone().with_metadata(metadata) else {
        return Ok(None);
    };
    let (id, _) =
        content::hash(root, &found).with_context(|| format!("cannot read {}", entry.path))?;
    found.id = id;
    found.stamp = None;
    Ok(Some(found))
}

fn ensure_as_seen(root: &Path, entry: &Entry, seen: Option<&Entry>) -> Result<()> {
    let found = on_disk(root, entry)?;
    ensure!(
        found.map(|found| found.id) == seen.map(|seen| seen.id),
        "{} is ignored, or has just been changed by someone else",
        entry.path
    );
    Ok(())
}

/// Removes the file, and each folder that this leaves empty.
pub(super) fn remove(root: &Path, entry: &Entry) -> Result<()> {
    ensure_as_seen(root, entry, Some(entry))?;
    fs_err::remove_file(root.join(entry.disk_path()))?;
    for folder in entry.disk_path().ancestors().skip(1) {
        if folder.as_os_str().is_empty() || std::fs::remove_dir(root.join(folder)).is_err() {
            break;
        }
    }
    Ok(())
}

/// Gives the path of `entry` its kind, its mode and these `bytes`. `replaced` is the file that the
/// caller has seen there.
pub(super) fn write(
    root: &Path,
    entry: &Entry,
    bytes: &[u8],
    replaced: Option<&Entry>,
    durability: Durability,
) -> Result<()> {
    if let Some(parent) = blocking_parent(root, entry.disk_path()) {
        bail!("{} is in the way of {}", path_text(parent), entry.path);
    }
    let path = root.join(entry.disk_path());
    if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        remove_empty_folders(&path)
            .with_context(|| format!("a folder is in the way of {}", entry.path))?;
    }
    fs_err::create_dir_all(path.parent().unwrap_or(root))?;
    let partial = path.with_file_name(PARTIAL_FILE);
    if_present(fs_err::remove_file(&partial))?;
    let written = write_new(&partial, entry, bytes, durability)
        .and_then(|()| ensure_as_seen(root, entry, replaced))
        .and_then(|()| Ok(fs_err::rename(&partial, &path)?));
    if written.is_err() {
        let _ = std::fs::remove_file(&partial);
    }
    written
}

/// Does nothing if something else has taken its place.
pub(super) fn create_folder(root: &Path, folder: &Path) {
    if blocking_parent(root, folder).is_none() {
        let _ = std::fs::create_dir_all(root.join(folder));
    }
}

/// Does nothing unless `path` is a folder.
pub(super) fn set_folder_mode(path: &Path, mode: u32) {
    if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        let _ = std::fs::set_permissions(path, Permissions::from_mode(mode));
    }
}

fn write_new(path: &Path, entry: &Entry, bytes: &[u8], durability: Durability) -> Result<()> {
    if entry.kind == Kind::Link {
        return Ok(fs_err::os::unix::fs::symlink(as_path(bytes), path)?);
    }
    let mut file = fs_err::OpenOptions::new()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(path)?;
    file.write_all(bytes)?;
    file.set_permissions(Permissions::from_mode(entry.mode.into()))?;
    if durability == Durability::Synced {
        file.sync_data()?;
    }
    Ok(())
}

fn remove_empty_folders(folder: &Path) -> std::io::Result<()> {
    for child in std::fs::read_dir(folder)? {
        let child = child?;
        if child.file_type()?.is_dir() {
            remove_empty_folders(&child.path())?;
        }
    }
    std::fs::remove_dir(folder)
}
