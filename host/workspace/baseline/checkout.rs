//! Finds the bytes that a commit's files would have on disk. They may differ from git's blobs,
//! because a checkout converts line endings and runs filters.

use std::collections::HashMap;

use anyhow::{Context, Result};

use crate::store::{Blob, BlobFile};
use crate::workspace::git::{Git, ScratchTree, Tree, TreeEntry};
use crate::workspace::{ContentId, Entry, Kind, Snapshot, Workspace};

/// Holds the workspace's repository, or one of its submodules, at one commit.
pub struct Repository {
    pub git: Git,
    pub tree: Tree,
    /// This is its path from the workspace, which is empty or ends with `/`.
    pub prefix: Vec<u8>,
}

/// Pairs a file of the commit with the baseline's entry for it.
struct CommittedFile<'a> {
    file: &'a TreeEntry<'a>,
    entry: &'a mut Entry,
}

/// The file on disk differs from its checkout. It still counts as unchanged if `git add` would turn
/// it into the committed blob, as when only its line endings differ.
struct Mismatch<'a> {
    committed: CommittedFile<'a>,
    on_disk: &'a Entry,
    checked_out: Blob,
}

impl Repository {
    pub fn is_submodule(&self) -> bool {
        !self.prefix.is_empty()
    }

    pub fn contains(&self, entry: &Entry) -> bool {
        entry.raw_path().starts_with(&self.prefix)
    }

    /// Returns an entry for each file, with its blob's hash and no size.
    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        self.tree.files().map(|file| {
            let mut entry = if self.is_submodule() {
                Entry::new(&[&self.prefix, file.path].concat(), file.kind())
            } else {
                Entry::new(file.path, file.kind())
            };
            entry.id = ContentId::from_hex(file.object).unwrap_or_default();
            entry
        })
    }

    /// Checks `entries` out into a scratch tree, sets their sizes and hashes from there, and passes
    /// their bytes to `keep_copy`.
    pub fn check_out(
        &self,
        workspace: &Workspace,
        current: &Snapshot,
        entries: Vec<&mut Entry>,
        keep_copy: &mut impl FnMut(&Entry, &[u8]) -> Result<()>,
    ) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        let mut by_path: HashMap<Vec<u8>, &mut Entry, foldhash::fast::RandomState> = entries
            .into_iter()
            .map(|entry| (entry.raw_path()[self.prefix.len()..].to_vec(), entry))
            .collect();
        let files: Vec<TreeEntry<'_>> = self
            .tree
            .files()
            .filter(|file| by_path.contains_key(file.path) || file.is_gitattributes())
            .collect();
        let scratch = ScratchTree::new(&self.git, &files)?;
        scratch.check_out()?;

        let mut committed = Vec::new();
        for file in &files {
            if let Some(entry) = by_path.remove(file.path) {
                committed.push(CommittedFile { file, entry });
            }
        }
        self.adopt_untracked_modes(&mut committed, current)?;
        let mismatches = read_checkout(&scratch, workspace, current, committed, keep_copy)?;
        resolve_mismatches(&scratch, mismatches, keep_copy)
    }

    /// If `core.fileMode` is off, a different mode on disk is no change, so the entries take it.
    fn adopt_untracked_modes(
        &self,
        committed: &mut [CommittedFile<'_>],
        current: &Snapshot,
    ) -> Result<()> {
        let kind_on_disk =
            |entry: &Entry| current.get(&entry.path).map_or(entry.kind, |now| now.kind);
        let all_agree = committed
            .iter()
            .all(|each| kind_on_disk(each.entry) == each.entry.kind);
        if all_agree || self.git.tracks_file_modes()? {
            return Ok(());
        }
        for each in committed {
            each.entry.kind = kind_on_disk(each.entry);
        }
        Ok(())
    }
}

/// Sets each entry's size and hash from the scratch tree. Returns the files that have other bytes
/// in the workspace, after writing those bytes over their checkouts.
fn read_checkout<'a>(
    scratch: &ScratchTree,
    workspace: &Workspace,
    current: &'a Snapshot,
    files: Vec<CommittedFile<'a>>,
    keep_copy: &mut impl FnMut(&Entry, &[u8]) -> Result<()>,
) -> Result<Vec<Mismatch<'a>>> {
    let mut mismatches = Vec::new();
    let mut checkouts = BlobFile::temporary()?;
    for CommittedFile { file, entry } in files {
        let bytes = scratch
            .read(file.path)
            .with_context(|| format!("git did not check out {}", entry.path))?;
        entry.id = ContentId::of(&bytes);
        entry.size = bytes.len() as u64;
        // The scratch tree must keep the commit's own `.gitattributes`, so none is overwritten.
        if let Some(on_disk) = current.get(&entry.path)
            && on_disk.id != entry.id
            && on_disk.kind != Kind::Link
            && !file.is_gitattributes()
            && let Ok(bytes_on_disk) = workspace.read(on_disk)
        {
            scratch.overwrite(file.path, &bytes_on_disk)?;
            mismatches.push(Mismatch {
                committed: CommittedFile { file, entry },
                on_disk,
                checked_out: checkouts.add(&bytes)?,
            });
        } else {
            keep_copy(entry, &bytes)?;
        }
    }
    Ok(mismatches)
}

/// Asks git which of the mismatches it would store as their committed blobs. Those enter the
/// baseline as they are on disk, and the rest as they were checked out.
fn resolve_mismatches(
    scratch: &ScratchTree,
    mismatches: Vec<Mismatch<'_>>,
    keep_copy: &mut impl FnMut(&Entry, &[u8]) -> Result<()>,
) -> Result<()> {
    let paths: Vec<&[u8]> = mismatches
        .iter()
        .map(|mismatch| mismatch.committed.file.path)
        .collect();
    let objects = scratch.hash_objects(&paths)?;
    for (mismatch, object) in mismatches.into_iter().zip(objects) {
        let CommittedFile { file, entry } = mismatch.committed;
        let bytes = if object.as_bytes() == file.object {
            entry.id = mismatch.on_disk.id;
            entry.size = mismatch.on_disk.size;
            scratch.read(file.path)?
        } else {
            mismatch.checked_out.read(0, usize::MAX)?
        };
        keep_copy(entry, &bytes)?;
    }
    Ok(())
}
