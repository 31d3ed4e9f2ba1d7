//! A baseline whose files come from a git commit.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result};

use super::baseline::{Index, is_wanted, named_paths, new_pack};
use super::git::{Git, Objects, TreeEntry};
use super::snapshot::escape;
use super::{Baseline, ContentId, Entry, Globs, Kind, Snapshot, Workspace, walk};
use crate::hint::hinted;
use crate::store::GoalDir;
use crate::transcript::decode;

/// The workspace's repository or one of its submodules, at one commit.
struct Tree {
    git: Git,
    commit: String,
    /// The way to it from the workspace: empty, or ending with `/`.
    prefix: Vec<u8>,
    files: Vec<TreeEntry>,
}

impl Tree {
    fn path_of(&self, file: &TreeEntry) -> Vec<u8> {
        [self.prefix.as_slice(), &file.path].concat()
    }
}

fn on_disk(folder: &Path, path: &[u8]) -> std::path::PathBuf {
    folder.join(OsStr::from_bytes(path))
}

fn collect(root: &Path, git: Git, commit: String, prefix: Vec<u8>, trees: &mut Vec<Tree>) -> Result<()> {
    let folder = on_disk(root, &prefix);
    let left_out: HashSet<Vec<u8>> =
        git.left_out()?.into_iter().filter(|path| on_disk(&folder, path).symlink_metadata().is_err()).collect();
    let (files, submodules): (Vec<_>, Vec<_>) = git
        .tree(&commit, true)?
        .into_iter()
        .filter(|file| !left_out.contains(&file.path))
        .partition(|file| file.kind.is_some());
    for submodule in submodules {
        let inside = on_disk(&folder, &submodule.path);
        // One that is not checked out has no files on either side.
        if let Some(git) = inside.join(".git").exists().then(|| Git::open(&inside)).flatten() {
            collect(root, git, submodule.object, [&prefix[..], &submodule.path, b"/"].concat(), trees)?;
        }
    }
    trees.push(Tree { git, commit, prefix, files });
    Ok(())
}

impl Workspace {
    pub fn has_commit(&self, revision: &str) -> bool {
        Git::open(&self.root).and_then(|git| git.commit(revision)).is_some()
    }
}

impl Baseline {
    pub fn at_revision(
        workspace: &Workspace,
        grants: &[&Globs],
        revision: &str,
        goal: Option<&GoalDir>,
    ) -> Result<Self> {
        let git = Git::open(&workspace.root).ok_or_else(|| {
            hinted("--since needs a git repository, and this workspace is in none", "leave out --since")
        })?;
        let commit = git.commit(revision).ok_or_else(|| {
            hinted(
                format!("git knows no commit `{revision}`"),
                "check the name; a shallow clone may need `git fetch` first",
            )
        })?;
        let mut index = Index { rules: git.rules()?, in_git: true, ..Index::default() };
        let mut trees = Vec::new();
        collect(&workspace.root, git, commit, Vec::new(), &mut trees)?;
        for tree in &trees {
            learn_rules(workspace, tree, &mut index)?;
        }
        index.rules.tracked.sort_unstable();
        index.rules.tracked.dedup();
        let current = workspace.walk(&index.rules, &named_paths(grants))?;

        let mut pack = new_pack(goal)?;
        let mut entries = Vec::new();
        for tree in &trees {
            let keeps_modes = tree.git.keeps_modes();
            let mut to_check_out = Vec::new();
            for file in &tree.files {
                let mut entry = Entry::new(&tree.path_of(file), file.kind.unwrap_or(Kind::File), file.size, 0);
                let now = current.get(&entry.path);
                if let Some(now) = now.filter(|_| !keeps_modes) {
                    entry.kind = now.kind;
                }
                // Bytes that differ from the blob's may still be what a checkout gives. A
                // submodule's blobs are copied, because only the outer repository is asked later.
                match now.filter(|now| Some(now.id) == file.id() && (tree.prefix.is_empty() || goal.is_none())) {
                    Some(now) => entries.push(Entry { id: now.id, ..entry }),
                    None => to_check_out.push((file, entry)),
                }
            }
            if to_check_out.is_empty() {
                continue;
            }
            let scratch = tempfile::tempdir()?;
            let folder = tree.git.check_out(
                &tree.commit,
                to_check_out.iter().map(|(file, _)| &file.path[..]),
                scratch.path(),
            )?;
            for (file, entry) in to_check_out {
                let path = on_disk(&folder, &file.path);
                let kind = if path.is_symlink() { Kind::Link } else { Kind::File };
                let (bytes, _) =
                    walk::read(&path, kind).with_context(|| format!("git did not check out {}", entry.path))?;
                let entry = Entry { id: ContentId::of(&bytes), size: bytes.len() as u64, ..entry };
                if is_wanted(&entry, grants) {
                    index.copies.insert(entry.path.clone(), pack.add(&workspace.secrets.mask_bytes(bytes))?.span());
                }
                entries.push(entry);
            }
        }
        index.files = Snapshot::new(entries);
        Self::assemble(index, pack, goal)
    }
}

/// The commit's own `.gitignore` files hold, so that a later rule hides nothing.
fn learn_rules(workspace: &Workspace, tree: &Tree, index: &mut Index) -> Result<()> {
    let mut objects = Objects::open(&on_disk(&workspace.root, &tree.prefix))?;
    for file in &tree.files {
        let path = escape(&tree.path_of(file));
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", &path));
        if name == ".gitignore" && file.kind != Some(Kind::Link) {
            index.rules.inner.insert(folder.to_owned(), decode(&objects.read(&file.object)?).into_owned());
        }
        index.rules.tracked.push(path);
    }
    Ok(())
}
