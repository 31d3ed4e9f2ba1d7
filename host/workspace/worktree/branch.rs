//! Commits a worktree's changes on a new branch, and leaves the user's files, index and HEAD alone.
//!
//! The commit has the goal's changes and nothing else. The uncommitted work that the copy began
//! with stays out of it, since a branch may be pushed.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::Path;

use anyhow::{Context, Result};

use super::merge::{Applied, GoalChanges, Resolution, with_merged_mode};
use crate::hint::hinted;
use crate::process::GitCommand;
use crate::store::Worktree;
use crate::text::encoding::decode;
use crate::workspace::git::{Git, Tree};
use crate::workspace::paths::{escape, is_within, path_bytes};
use crate::workspace::{ContentId, Entry, Kind, Workspace};

impl GoalChanges<'_> {
    pub fn commit_to(
        &self,
        checkout: &Workspace,
        worktree: &Worktree,
        branch: &str,
        message: &str,
    ) -> Result<Applied> {
        let (Some(git), Some(parent)) =
            (Git::open(&checkout.root)?, self.checkpoints.first_commit())
        else {
            return Err(hinted(
                "--branch needs a git repository that had a commit when the goal was set",
                "leave out --branch",
            ));
        };
        let reference = format!("refs/heads/{branch}");
        if branch.starts_with('-') || git.look_up(&["check-ref-format", &reference])?.is_none() {
            return Err(hinted(
                format!("`{branch}` cannot be the name of a branch"),
                "choose another, with no spaces",
            ));
        }
        if git
            .look_up(&["rev-parse", "--verify", "--quiet", &reference])?
            .is_some()
        {
            return Err(hinted(
                format!("the branch {branch} exists already"),
                "choose another name",
            ));
        }
        let (applied, index_lines) = self.store_blobs(
            &git,
            &Tree::of(&git, parent, &checkout.cache)?,
            parent,
            worktree,
        )?;
        if !applied.conflicts.is_empty() || applied.changed.is_empty() {
            return Ok(applied);
        }
        let folder = tempfile::tempdir()?;
        let run = |arguments: &[&str], stdin: &[u8]| {
            let command = GitCommand::new(git.top(), arguments)
                .env("GIT_INDEX_FILE", folder.path().join("index"));
            anyhow::Ok(decode(&command.stdin(stdin).run()?).trim().to_owned())
        };
        run(&["read-tree", parent], &[])?;
        run(&["update-index", "-z", "--index-info"], &index_lines)?;
        let tree = run(&["write-tree"], &[])?;
        let commit = run(&["commit-tree", "-p", parent, &tree], message.as_bytes())?;
        run(&["branch", "--no-track", branch, &commit], &[])?;
        Ok(applied)
    }

    /// Also returns the input of `git update-index` for the changes.
    fn store_blobs(
        &self,
        git: &Git,
        tree: &Tree,
        parent: &str,
        worktree: &Worktree,
    ) -> Result<(Applied, Vec<u8>)> {
        let committed: HashMap<&[u8], _> = tree.files().map(|file| (file.path, file)).collect();
        let mut applied = Applied::default();
        let mut lines = Vec::new();
        let not_ignored = self.checkpoints.not_ignored_now()?;
        for change in self.list() {
            let entry = change.entry();
            let path = git.relative_folder().join(entry.disk_path());
            if tree
                .submodules
                .iter()
                .any(|(folder, _)| is_within(&entry.path, &escape(folder)))
            {
                applied
                    .conflicts
                    .push(format!("{} is in a submodule", entry.path));
                continue;
            }
            let is_private = entry.is_hidden() || not_ignored.get(&entry.path).is_none();
            if change.before.is_none() && is_private {
                applied.left_out.push(entry.path.to_string());
                continue;
            }
            let mut ours = committed.get(entry.raw_path()).map(|file| Entry {
                id: ContentId::from_hex(file.object).unwrap_or_default(),
                kind: file.kind(),
                // A mode that no file has makes a change of mode alone count.
                mode: u16::MAX,
                ..entry.clone()
            });
            // A checkout may convert line ends or run a filter, so that a clean file differs from
            // its blob.
            if let Some(ours) = ours
                .as_mut()
                .filter(|ours| change.before.is_some_and(|base| base.id != ours.id))
            {
                ours.id = ContentId::of(&checked_out(git, parent, &path)?);
            }
            let resolution =
                self.resolve(change, ours.as_ref(), |_| checked_out(git, parent, &path))?;
            let bytes = match (resolution, change.after) {
                (Resolution::Keep, _) => continue,
                (Resolution::Conflict(why), _) => {
                    applied.conflicts.push(format!("{} {why}", entry.path));
                    continue;
                }
                (Resolution::Merged(bytes), _) => Some(bytes),
                (Resolution::Take, after) => after
                    .map(|theirs| self.read_for_checkout(theirs, worktree))
                    .transpose()?,
            };
            let kind = with_merged_mode(change, ours.as_ref()).kind;
            let line = match bytes {
                Some(bytes) => format!(
                    "{} {}\t",
                    kind.git_mode(),
                    store_blob(git, &path, kind, &bytes)?
                ),
                None => format!("0 {}\t", "0".repeat(parent.len())),
            };
            lines.push((
                change.after.is_some(),
                [line.as_bytes(), path_bytes(&path), b"\0"].concat(),
            ));
            applied.changed.push(entry.path.to_string());
        }
        // Removals go first, since a file may be in the way of a folder, or a folder of a file.
        lines.sort();
        Ok((
            applied,
            lines.into_iter().flat_map(|(_, line)| line).collect(),
        ))
    }
}

/// The file of `commit`, with its line ends and filters as a checkout would have them.
fn checked_out(git: &Git, commit: &str, path: &Path) -> Result<Vec<u8>> {
    let mut object = OsStr::new(commit).to_owned();
    object.extend([OsStr::new(":"), path.as_os_str()]);
    let arguments = [OsStr::new("cat-file"), OsStr::new("--filters"), &object];
    GitCommand::new(git.top(), &arguments).run()
}

/// Returns the object's ID. The path selects the filters that `git add` would apply.
fn store_blob(git: &Git, path: &Path, kind: Kind, bytes: &[u8]) -> Result<String> {
    let mut arguments = ["hash-object", "-w", "--stdin"].map(OsStr::new).to_vec();
    if kind != Kind::Link {
        arguments.extend([OsStr::new("--path"), path.as_os_str()]);
    }
    let stored = GitCommand::new(git.top(), &arguments).stdin(bytes).run();
    let object = stored.with_context(|| format!("cannot store {}", path.display()))?;
    Ok(decode(&object).trim().to_owned())
}
