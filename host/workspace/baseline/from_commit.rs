//! Makes a baseline from the files of a git commit.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::checkout::Repository;
use super::contents::Contents;
use super::index::{Extras, Index};
use super::{BaselineFiles, may_be_read};
use crate::store::GoalDir;
use crate::text::encoding::decode;
use crate::workspace::changes::align;
use crate::workspace::git::{Git, Tracked, Tree};
use crate::workspace::ignores::{Rules, rules_and_tracked};
use crate::workspace::paths::{as_path, escape};
use crate::workspace::root::refuse_accidental_home;
use crate::workspace::stamp::nanoseconds;
use crate::workspace::{Entry, Globs, Snapshot, Workspace, is_repository, walk};

/// Holds a commit of the workspace's repository, with the commits of its submodules.
struct Commit {
    /// A submodule comes before the repository around it, so the workspace's own is the last.
    repositories: Vec<Repository>,
    /// These entries have no sizes yet.
    files: Snapshot,
}

pub fn build(
    workspace: &Workspace,
    grants: &[&Globs],
    commit: &str,
    goal: Option<&GoalDir>,
) -> Result<BaselineFiles> {
    refuse_accidental_home(&workspace.root)?;
    let git = Git::open(&workspace.root)?.context("the repository has gone")?;
    let (present, commit) = rayon::join(
        || read_present_state(workspace, &git),
        || Commit::read(workspace, &git, commit),
    );
    let (mut rules, tracked) = present?;
    let mut commit = commit?;

    let off_disk = tracked.outside_sparse_checkout(&workspace.root);
    if !off_disk.is_empty() {
        commit.files.retain(|file| !off_disk.contains(&*file.path));
    }
    rules.tracked = tracked.missing_from(&commit.files);
    commit.add_rules_to(&mut rules);
    let current = take_snapshot(workspace, grants, &commit.files, &mut rules)?;

    let mut index = Index {
        rules,
        in_git: true,
        extras: Extras {
            // A commit does not list ignored files, so any that is newer than it counts as new.
            time: commit.time(),
            sparse: current.outermost_missing(tracked.skip_worktree_paths()),
            ..Extras::default()
        },
        ..Index::default()
    };
    let mut contents = Contents::create(goal)?;
    let mut keep_copy = |entry: &Entry, bytes: &[u8]| {
        if may_be_read(entry, grants) {
            let copy = contents.add(bytes)?;
            index.copies.insert(entry.path.to_string(), copy);
        }
        anyhow::Ok(())
    };
    // A goal later asks only the outermost repository for blobs, so it needs those of submodules.
    let copies_submodules = goal.is_some();
    let mut entries =
        commit.into_entries(workspace, &current, copies_submodules, &mut keep_copy)?;
    // A commit does not hold an ignored file, so one that a check names is taken as it is now.
    for entry in current.entries().iter().filter(|entry| entry.ignored) {
        if let Ok(bytes) = workspace.read(entry) {
            keep_copy(entry, &bytes)?;
        }
        entries.push(entry.clone());
    }
    index.files = Arc::new(Snapshot::new(entries));
    Ok(BaselineFiles::new(index, contents, Some(Arc::new(current))))
}

/// Asks git for the ignore rules and the tracked files, and loads the hash cache while it waits.
fn read_present_state(workspace: &Workspace, git: &Git) -> Result<(Rules, Tracked)> {
    let (state, ()) = rayon::join(|| rules_and_tracked(git), || workspace.hashes.preload());
    state
}

impl Commit {
    fn read(workspace: &Workspace, git: &Git, commit: &str) -> Result<Self> {
        let repositories = repositories_of(workspace, git.clone(), commit, Vec::new())?;
        let counts = repositories.iter().map(|each| each.tree.entry_count());
        let mut entries = Vec::with_capacity(counts.sum());
        entries.extend(repositories.iter().flat_map(Repository::entries));
        Ok(Self {
            repositories,
            files: Snapshot::new(entries),
        })
    }

    /// Returns the time in nanoseconds since 1970.
    fn time(&self) -> Option<i64> {
        let outermost = self.repositories.last()?;
        Some(nanoseconds(outermost.tree.time, 0))
    }

    /// Adds the commit's own `.gitignore` files, so that a rule that came later hides nothing.
    fn add_rules_to(&self, rules: &mut Rules) {
        for Repository { git, tree, prefix } in &self.repositories {
            let workspace_path = |folder: &[u8]| {
                let path = escape(&[prefix, folder].concat());
                path.trim_end_matches('/').to_owned()
            };
            for (folder, text) in &tree.gitignores {
                rules.inner.insert(workspace_path(folder), text.clone());
            }
            if !prefix.is_empty() {
                let excludes = rules.excludes_of(git.top());
                rules.scope.nested.insert(workspace_path(b""), excludes);
            }
        }
    }

    /// Returns the entries as a checkout would have them. Each file that differs from `current` is
    /// checked out to find its size and hash, and its bytes are passed to `keep_copy`.
    fn into_entries(
        self,
        workspace: &Workspace,
        current: &Snapshot,
        copies_submodules: bool,
        keep_copy: &mut impl FnMut(&Entry, &[u8]) -> Result<()>,
    ) -> Result<Vec<Entry>> {
        let mut entries = self.files.into_entries();
        let is_in_submodule = |entry: &Entry| {
            let mut submodules = self.repositories.iter().filter(|each| each.is_submodule());
            submodules.any(|submodule| submodule.contains(entry))
        };
        let sizes = sizes_of_unchanged(&entries, current.entries());
        let mut to_check_out = Vec::new();
        for (entry, size) in entries.iter_mut().zip(sizes) {
            match size {
                Some(size) if !(copies_submodules && is_in_submodule(entry)) => entry.size = size,
                _ => to_check_out.push(entry),
            }
        }
        for repository in &self.repositories {
            let own = to_check_out
                .extract_if(.., |entry| repository.contains(entry))
                .collect();
            repository.check_out(workspace, current, own, keep_copy)?;
        }
        Ok(entries)
    }
}

/// Returns, for each of `committed`, the size of its file on disk if that file is unchanged.
fn sizes_of_unchanged(committed: &[Entry], current: &[Entry]) -> Vec<Option<u64>> {
    let mut sizes = vec![None; committed.len()];
    for positions in align(committed, current) {
        if let (Some(older), Some(newer)) = (positions.older, positions.newer)
            && positions.change(committed, current).is_none()
        {
            sizes[older] = Some(current[newer].size);
        }
    }
    sizes
}

/// Returns the submodules under the repository of `git`, at any depth, and then that repository.
fn repositories_of(
    workspace: &Workspace,
    git: Git,
    commit: &str,
    prefix: Vec<u8>,
) -> Result<Vec<Repository>> {
    let tree = Tree::of(&git, commit, &workspace.cache)?;
    let mut repositories = Vec::new();
    for (path, inner_commit) in &tree.submodules {
        let folder = workspace.root.join(as_path(&prefix)).join(as_path(path));
        // A submodule that is not checked out has no files in the baseline, and none on disk.
        if is_repository(&folder)
            && let Some(inner_git) = Git::open(&folder)?
        {
            let inner_prefix = [&prefix[..], path, b"/"].concat();
            let inner = repositories_of(workspace, inner_git, inner_commit, inner_prefix)?;
            repositories.extend(inner);
        }
    }
    repositories.push(Repository { git, tree, prefix });
    Ok(repositories)
}

/// Takes a snapshot under `rules`. Tools hide their caches with a `.gitignore` of `*`, which no
/// commit holds, so a rule is added for each such folder, and the snapshot is then taken again.
fn take_snapshot(
    workspace: &Workspace,
    grants: &[&Globs],
    committed: &Snapshot,
    rules: &mut Rules,
) -> Result<Snapshot> {
    let current = walk::snapshot(workspace, rules, committed, grants)?;
    let count_before = rules.inner.len();
    for entry in current.entries() {
        if let Some(folder) = entry.path.strip_suffix("/.gitignore")
            && !committed.has_files_under(folder)
            && !rules.has_tracked_under(folder)
            && ignores_everything(workspace, entry)
        {
            rules.inner.insert(folder.to_owned(), b"*".to_vec());
        }
    }
    if rules.inner.len() == count_before {
        return Ok(current);
    }
    walk::snapshot(workspace, rules, committed, grants)
}

fn ignores_everything(workspace: &Workspace, gitignore: &Entry) -> bool {
    let text = workspace.read(gitignore);
    text.is_ok_and(|bytes| decode(&bytes).lines().any(|line| line == "*"))
}
