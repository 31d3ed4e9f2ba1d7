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
        .tree(&commit)?
        .into_iter()
        .filter(|file| !left_out.contains(&file.path))
        .partition(|file| file.kind.is_some());
    for submodule in submodules {
        let inside = on_disk(&folder, &submodule.path);
        // One that is not checked out has no files on either side.
        if let Some(git) = super::git::is_repository(&inside).then(|| Git::open(&inside)).flatten() {
            collect(root, git, submodule.object, [&prefix[..], &submodule.path, b"/"].concat(), trees)?;
        }
    }
    trees.push(Tree { git, commit, prefix, files });
    Ok(())
}

impl Workspace {
    pub fn find_commit(&self, revision: &str) -> Result<String> {
        let git = Git::open(&self.root).ok_or_else(|| {
            hinted("--since needs a git repository, and this workspace is in none", "leave out --since")
        })?;
        let hint = "check the name; a shallow clone may need `git fetch` first";
        git.commit(revision).ok_or_else(|| hinted(format!("git knows no commit `{revision}`"), hint))
    }
}

impl Baseline {
    pub fn at_revision(
        workspace: &Workspace,
        grants: &[&Globs],
        revision: &str,
        goal: Option<&GoalDir>,
    ) -> Result<Self> {
        let commit = workspace.find_commit(revision)?;
        let git = Git::open(&workspace.root).context("the repository has gone")?;
        let mut index = Index { rules: git.rules()?, in_git: true, ..Index::default() };
        let mut trees = Vec::new();
        collect(&workspace.root, git, commit, Vec::new(), &mut trees)?;
        for tree in &trees {
            learn_rules(workspace, tree, &mut index)?;
        }
        index.rules.tracked.sort_unstable();
        index.rules.tracked.dedup();
        let mut current = workspace.walk(&index.rules, &index.files, &named_paths(grants))?;
        if learn_self_ignoring_folders(workspace, &current, &mut index) {
            current = workspace.walk(&index.rules, &index.files, &named_paths(grants))?;
        }

        let mut pack = new_pack(goal)?;
        let mut entries = Vec::new();
        let mut keep = |entry: Entry, bytes: Option<Vec<u8>>| {
            if let Some(bytes) = bytes.filter(|_| is_wanted(&entry, grants)) {
                index.copies.insert(entry.path.clone(), pack.add(&workspace.secrets.disguise(bytes))?.span());
            }
            entries.push(entry);
            Ok(())
        };
        for tree in &trees {
            // A submodule's blobs are copied for a goal, because only the outer repository is asked later.
            tree.take_files(workspace, &current, tree.prefix.is_empty() || goal.is_none(), &mut keep)?;
        }
        // No commit can say what an ignored file held, so one that a check names is taken as it is.
        for entry in current.entries().iter().filter(|entry| entry.ignored) {
            keep(entry.clone(), workspace.read_unmasked(entry).ok())?;
        }
        index.files = Snapshot::new(entries);
        Self::assemble(index, pack, goal)
    }
}

impl Tree {
    /// Gives `keep` each file, with its bytes unless git's blob is the same and `blobs_stay` in reach.
    fn take_files(
        &self,
        workspace: &Workspace,
        current: &Snapshot,
        blobs_stay: bool,
        keep: &mut impl FnMut(Entry, Option<Vec<u8>>) -> Result<()>,
    ) -> Result<()> {
        let keeps_modes = self.git.keeps_modes();
        let (mut differing, mut to_check_out) = (Vec::new(), Vec::new());
        for file in &self.files {
            let mut entry = Entry::new(&self.path_of(file), file.kind.unwrap_or(Kind::File), 0, 0);
            let now = current.get(&entry.path);
            if let Some(now) = now.filter(|_| !keeps_modes) {
                entry.kind = now.kind;
            }
            match now {
                Some(now) if blobs_stay && Some(now.id) == file.id() => {
                    keep(Entry { id: now.id, size: now.size, ..entry }, None)?;
                }
                Some(now) if matches!(now.kind, Kind::File | Kind::Executable) => differing.push((file, entry, now)),
                _ => to_check_out.push((file, entry)),
            }
        }
        // Bytes that differ from the blob's are unchanged all the same if git would store them as that blob.
        let stored_as = self.git.would_store(&differing.iter().map(|(file, ..)| &file.path[..]).collect::<Vec<_>>())?;
        for ((file, entry, now), object) in differing.into_iter().zip(stored_as) {
            if object == file.object {
                keep(Entry { id: now.id, size: now.size, ..entry }, workspace.read_unmasked(now).ok())?;
            } else {
                to_check_out.push((file, entry));
            }
        }
        if to_check_out.is_empty() {
            return Ok(());
        }
        let scratch = tempfile::tempdir()?;
        let folder =
            self.git.check_out(&self.commit, to_check_out.iter().map(|(file, _)| &file.path[..]), scratch.path())?;
        for (file, entry) in to_check_out {
            let path = on_disk(&folder, &file.path);
            let kind = if path.is_symlink() { Kind::Link } else { Kind::File };
            let (bytes, _) =
                walk::read(&path, kind).with_context(|| format!("git did not check out {}", entry.path))?;
            keep(Entry { id: ContentId::of(&bytes), size: bytes.len() as u64, ..entry }, Some(bytes))?;
        }
        Ok(())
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

/// Tools hide their caches with a `.gitignore` of `*`, which no commit holds. True if any was found.
fn learn_self_ignoring_folders(workspace: &Workspace, current: &Snapshot, index: &mut Index) -> bool {
    let known = index.rules.inner.len();
    for entry in current.entries() {
        if let Some(folder) = entry.path.strip_suffix("/.gitignore")
            && !index.rules.has_tracked_under(folder)
            && workspace.read(entry).is_ok_and(|bytes| decode(&bytes).lines().any(|line| line == "*"))
        {
            index.rules.inner.insert(folder.to_owned(), "*".to_owned());
        }
    }
    index.rules.inner.len() > known
}
