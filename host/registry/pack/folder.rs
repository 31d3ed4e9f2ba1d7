//! Reads a pack from a folder, and writes one to a temporary folder.

use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use ignore::DirEntry;

use super::{PackFiles, not_a_plain_file};
use crate::generated::is_generated;
use crate::hint::hinted;
use crate::text::encoding::decode;
use crate::workspace::CONFIG_FILE;

/// Reads every file that git would not ignore, and any ignored one that the config refers to.
pub fn read(folder: &Path) -> Result<PackFiles> {
    let config_path = folder.join(CONFIG_FILE);
    if !config_path.is_file() {
        return Err(hinted(
            format!("{} is not a pack", folder.display()),
            format!("a pack is a folder with a {CONFIG_FILE}"),
        ));
    }
    let config = decode(&fs_err::read(config_path)?).into_owned();
    let mut pack = PackFiles::default();
    for entry in walk(folder, Ignored::Skip) {
        add_entry(&mut pack, folder, &entry?, |_| true)?;
    }
    for entry in walk(folder, Ignored::Include).flatten() {
        add_entry(&mut pack, folder, &entry, |name| is_needed(name, &config))?;
    }
    Ok(pack)
}

/// Writes the files of `pack` to a new temporary folder.
pub fn unpack(pack: &PackFiles) -> Result<tempfile::TempDir> {
    let folder = tempfile::Builder::new()
        .prefix("goalpost-pack-")
        .tempdir()?;
    for (name, file) in &pack.files {
        let path = folder.path().join(name);
        if let Some(parent) = path.parent() {
            std::fs::create_dir_all(parent)?;
        }
        std::fs::File::options()
            .write(true)
            .create_new(true)
            .mode(file.mode())
            .open(path)
            .and_then(|mut copy| copy.write_all(&file.bytes))
            .with_context(|| format!("cannot unpack `{name}`"))?;
    }
    Ok(folder)
}

#[derive(Clone, Copy, PartialEq)]
enum Ignored {
    Skip,
    Include,
}

fn walk(folder: &Path, ignored: Ignored) -> ignore::Walk {
    ignore::WalkBuilder::new(folder)
        .standard_filters(ignored == Ignored::Skip)
        .hidden(false)
        .ignore(false)
        .require_git(false)
        .filter_entry(|entry| {
            entry.file_name() != ".git" && !(entry.path().is_dir() && is_generated(entry.path()))
        })
        .build()
}

/// Adds a file that `pack` does not have yet if it `is_wanted`, and otherwise notes it as left out.
fn add_entry(
    pack: &mut PackFiles,
    folder: &Path,
    entry: &DirEntry,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<()> {
    let path = entry.path().strip_prefix(folder)?;
    let name = path.to_string_lossy();
    let metadata = entry.path().symlink_metadata()?;
    // The first entry is the pack's own folder, which may be a symlink.
    let is_folder = entry.depth() == 0 || metadata.is_dir();
    if is_folder || pack.get(&name).is_some() {
        return Ok(());
    }
    if !is_wanted(&name) {
        pack.left_out.push(name.into_owned());
        return Ok(());
    }
    ensure!(metadata.is_file(), not_a_plain_file(&name));
    let file = fs_err::File::open(entry.path())?;
    pack.add(path, file, metadata.permissions().mode())
}

/// Whether `name` is one of goalpost's own files, or a plugin or a script that `config` refers to.
fn is_needed(name: &str, config: &str) -> bool {
    let is_plugin = matches!(name.rsplit_once('.'), Some((_, "wasm"))) && config.contains(name);
    // A command may write the variable as `"$GOALPOST_PACK"/x` or as `${GOALPOST_PACK}/x`.
    let is_script = || {
        let unquoted = config.replace(['"', '}'], "");
        unquoted.contains(&format!("GOALPOST_PACK/{name}"))
    };
    name.starts_with("goalpost.") || is_plugin || is_script()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_symlink_to_a_pack_leaves_out_only_ignored_files() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("pack");
        std::fs::create_dir(&folder).unwrap();
        for (name, text) in [(CONFIG_FILE, ""), (".gitignore", "notes"), ("notes", "")] {
            std::fs::write(folder.join(name), text).unwrap();
        }
        let link = root.path().join("link");
        std::os::unix::fs::symlink(&folder, &link).unwrap();

        let pack = read(&link).unwrap();
        assert_eq!(pack.left_out, ["notes"]);
        assert_eq!(pack.listing(None), read(&folder).unwrap().listing(None));
    }
}
