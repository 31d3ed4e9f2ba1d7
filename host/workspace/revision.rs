//! A baseline whose files come from a git commit.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::baseline::{Extras, Index, Kept, is_wanted, named_paths, new_pack};
use super::git::{Git, TreeEntry};
use super::ignores::Rules;
use super::snapshot::escape;
use super::stamp::nanoseconds;
use super::tree::Tree;
use super::{BaselineFiles, ContentId, Entry, Globs, Kind, Snapshot, Workspace};
use crate::hint::hinted;
use crate::store::{BlobFile, GoalDir};
use crate::text::encoding::decode;

const UNSHALLOW: &str =
    "fetch the history with `git fetch --unshallow`, or `fetch-depth: 0` in GitHub Actions";

/// The workspace's repository or one of its submodules, at one commit.
struct Repository {
    git: Git,
    tree: Tree,
    /// The way to it from the workspace: empty, or ending with `/`.
    prefix: Vec<u8>,
}

fn on_disk(folder: &Path, path: &[u8]) -> PathBuf {
    folder.join(OsStr::from_bytes(path))
}

fn collect(
    workspace: &Workspace,
    git: Git,
    commit: &str,
    prefix: Vec<u8>,
    all: &mut Vec<Repository>,
) -> Result<()> {
    let tree = Tree::of(&git, commit, &workspace.cache)?;
    for (path, commit) in &tree.submodules {
        let inside = on_disk(&on_disk(&workspace.root, &prefix), path);
        // One that is not checked out has no files on either side.
        if super::git::is_repository(&inside)
            && let Some(git) = Git::open(&inside)?
        {
            collect(
                workspace,
                git,
                commit,
                [&prefix[..], path, b"/"].concat(),
                all,
            )?;
        }
    }
    all.push(Repository { git, tree, prefix });
    Ok(())
}

impl Workspace {
    /// The commit at HEAD. `None` where there is no repository, or no commit yet.
    pub fn head(&self) -> Result<Option<String>> {
        Git::open(&self.root)?.map_or(Ok(None), |git| git.head())
    }

    /// The commit that `--since REVISION` compares with: the merge base of `revision` and HEAD.
    /// What `revision` gained after the two parted is then no change of this branch's.
    pub fn find_commit(&self, revision: &str) -> Result<String> {
        let git = Git::open(&self.root)?.ok_or_else(|| {
            hinted(
                "--since needs a git repository, and this workspace is in none of its own",
                "leave out --since",
            )
        })?;
        let (commit, head) = rayon::join(|| git.commit(revision), || git.head());
        let Some(commit) = commit? else {
            let hint = if git.is_shallow()? {
                UNSHALLOW
            } else {
                "check the name, or `git fetch` it first"
            };
            return Err(hinted(format!("git knows no commit `{revision}`"), hint));
        };
        let base = match head? {
            Some(head) if head == commit => Some(head),
            Some(_) => git.merge_base(&commit)?,
            None => None,
        };
        if let Some(base) = base {
            return Ok(base);
        }
        Err(if git.is_shallow()? {
            hinted(
                format!("this shallow clone lacks the commit where HEAD and `{revision}` parted"),
                UNSHALLOW,
            )
        } else {
            hinted(
                format!("HEAD and `{revision}` have no history in common"),
                "name a commit or a branch that this one came from",
            )
        })
    }
}

impl BaselineFiles {
    /// `commit` is from [`Workspace::find_commit`] or [`Workspace::head`].
    pub fn at_commit(
        workspace: &Workspace,
        grants: &[&Globs],
        commit: &str,
        goal: Option<&GoalDir>,
    ) -> Result<Self> {
        workspace.refuse_home_by_accident()?;
        let git = Git::open(&workspace.root)?.context("the repository has gone")?;
        let mut repositories = Vec::new();
        let (now, committed) = rayon::join(
            || rayon::join(|| git.rules_and_tracked(), || workspace.load_hashes()).0,
            || {
                collect(
                    workspace,
                    git.clone(),
                    commit,
                    Vec::new(),
                    &mut repositories,
                )?;
                let mut entries = Vec::with_capacity(
                    repositories
                        .iter()
                        .map(|repository| repository.tree.most_files())
                        .sum(),
                );
                entries.extend(repositories.iter().flat_map(Repository::entries));
                anyhow::Ok(Snapshot::new(entries))
            },
        );
        let ((mut rules, tracked), mut committed) = (now?, committed?);
        let left_out = tracked.left_out(&workspace.root);
        if !left_out.is_empty() {
            committed.retain(|entry| !left_out.contains(&*entry.path));
        }
        rules.tracked = tracked.not_in(&committed);
        // The commit's own `.gitignore` files hold, so that a later rule hides nothing.
        for Repository { git, tree, prefix } in &repositories {
            let placed = |folder: &[u8]| {
                escape(&[prefix, folder].concat())
                    .trim_end_matches('/')
                    .to_owned()
            };
            rules.inner.extend(
                tree.ignores
                    .iter()
                    .map(|(folder, text)| (placed(folder), text.clone())),
            );
            if !prefix.is_empty() {
                let excludes = rules.excludes_of(git.top());
                rules.scope.nested.insert(placed(b""), excludes);
            }
        }
        let mut current = workspace.walk(&rules, &committed, &named_paths(grants))?;
        if learn_self_ignoring_folders(workspace, &current, &committed, &mut rules) {
            current = workspace.walk(&rules, &committed, &named_paths(grants))?;
        }

        // No commit can say which ignored files there were, so those that are newer than it count as new.
        let time = repositories
            .last()
            .map(|outermost| nanoseconds(outermost.tree.time, 0));
        let extras = Extras {
            time,
            sparse: current.outermost_missing(tracked.skipping_worktree()),
            ..Extras::default()
        };
        let mut index = Index {
            rules,
            in_git: true,
            extras,
            ..Index::default()
        };
        let mut pack = new_pack(goal)?;
        // A submodule's blobs are copied for a goal, because only the outer repository is asked later.
        let is_copied = |entry: &Entry| {
            goal.is_some()
                && repositories.iter().any(|inner| {
                    !inner.prefix.is_empty() && entry.raw_path().starts_with(&inner.prefix)
                })
        };
        let mut entries = committed.into_entries();
        let mut differing = take_unchanged(&mut entries, &current, is_copied);
        let mut keep = |entry: &Entry, bytes: Vec<u8>| {
            if is_wanted(entry, grants) {
                index
                    .copies
                    .insert(entry.path.to_string(), Kept::add(&mut pack, &bytes)?);
            }
            anyhow::Ok(())
        };
        // Submodules come before the repository around them.
        for repository in &repositories {
            let own = differing
                .extract_if(.., |entry| entry.raw_path().starts_with(&repository.prefix))
                .collect();
            repository.take_differing(workspace, &current, own, &mut keep)?;
        }
        // No commit can say what an ignored file held, so one that a check names is taken as it is.
        for entry in current.entries().iter().filter(|entry| entry.ignored) {
            workspace
                .read(entry)
                .map_or(Ok(()), |bytes| keep(entry, bytes))?;
            entries.push(entry.clone());
        }
        index.files = Snapshot::new(entries).into();
        Self::assemble(index, pack, goal, Some(current.into()))
    }
}

/// Completes the entries whose blob is just what is on disk, and gives the rest.
fn take_unchanged<'a>(
    entries: &'a mut [Entry],
    current: &Snapshot,
    is_copied: impl Fn(&Entry) -> bool,
) -> Vec<&'a mut Entry> {
    let mut now = current.cursor();
    let differs = |entry: &'a mut Entry| {
        let Some(now) = now
            .seek(&entry.path)
            .filter(|now| now.same_as(entry) && !is_copied(entry))
        else {
            return Some(entry);
        };
        entry.size = now.size;
        None
    };
    entries.iter_mut().filter_map(differs).collect()
}

impl Repository {
    /// With no size yet.
    fn entries(&self) -> impl Iterator<Item = Entry> {
        self.tree.files().map(|file| {
            let path = if self.prefix.is_empty() {
                file.path.into()
            } else {
                std::borrow::Cow::from([&self.prefix[..], file.path].concat())
            };
            Entry {
                id: ContentId::from_hex(file.object).unwrap_or_default(),
                ..Entry::new(&path, file.kind(), 0, 0)
            }
        })
    }

    /// Completes `entries` with their checked-out bytes, and gives those to `keep`.
    fn take_differing(
        &self,
        workspace: &Workspace,
        current: &Snapshot,
        entries: Vec<&mut Entry>,
        keep: &mut impl FnMut(&Entry, Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        let mut entries: std::collections::HashMap<
            Vec<u8>,
            &mut Entry,
            foldhash::fast::RandomState,
        > = entries
            .into_iter()
            .map(|entry| (entry.raw_path()[self.prefix.len()..].to_vec(), entry))
            .collect();
        let is_needed =
            |file: &TreeEntry<'_>| entries.contains_key(file.path) || is_attributes(file);
        let files: Vec<TreeEntry<'_>> = self.tree.files().filter(is_needed).collect();
        let scratch = self.git.scratch(&files)?;
        scratch.check_out()?;
        let mut pairs: Vec<_> = files
            .iter()
            .filter_map(|file| Some((file, entries.remove(file.path)?)))
            .collect();

        let has_other_kind = |entry: &Entry| {
            current
                .get(&entry.path)
                .is_some_and(|now| now.kind != entry.kind)
        };
        if pairs.iter().any(|(_, entry)| has_other_kind(entry)) && !self.git.keeps_modes()? {
            for (_, entry) in &mut pairs {
                entry.kind = current.get(&entry.path).map_or(entry.kind, |now| now.kind);
            }
        }
        // Bytes that differ from a checkout's are unchanged all the same if git would store them as that blob.
        let (mut doubtful, mut checkouts) = (Vec::new(), BlobFile::temporary()?);
        for (file, entry) in pairs {
            let bytes = scratch
                .read(file.path)
                .with_context(|| format!("git did not check out {}", entry.path))?;
            (entry.id, entry.size) = (ContentId::of(&bytes), bytes.len() as u64);
            let differs =
                |now: &&Entry| now.id != entry.id && now.kind != Kind::Link && !is_attributes(file);
            match current
                .get(&entry.path)
                .filter(differs)
                .and_then(|now| Some((now, workspace.read(now).ok()?)))
            {
                Some((now, on_disk)) => {
                    scratch.replace(file.path, &on_disk)?;
                    doubtful.push((file, entry, now, checkouts.add(&bytes)?));
                }
                None => keep(entry, bytes)?,
            }
        }
        let stored_as = scratch.would_store(
            &doubtful
                .iter()
                .map(|(file, ..)| file.path)
                .collect::<Vec<_>>(),
        )?;
        for ((file, entry, now, checkout), object) in doubtful.into_iter().zip(stored_as) {
            if object.as_bytes() == file.object {
                (entry.id, entry.size) = (now.id, now.size);
                keep(entry, scratch.read(file.path)?)?;
            } else {
                keep(entry, checkout.read(0, usize::MAX)?)?;
            }
        }
        Ok(())
    }
}

fn is_attributes(file: &TreeEntry<'_>) -> bool {
    file.path.ends_with(b".gitattributes")
}

/// Tools hide their caches with a `.gitignore` of `*`, which no commit holds. True if any was found.
fn learn_self_ignoring_folders(
    workspace: &Workspace,
    current: &Snapshot,
    committed: &Snapshot,
    rules: &mut Rules,
) -> bool {
    let known = rules.inner.len();
    for entry in current.entries() {
        if let Some(folder) = entry.path.strip_suffix("/.gitignore")
            && !committed.has_files_under(folder)
            && !rules.has_tracked_under(folder)
            && workspace
                .read(entry)
                .is_ok_and(|bytes| decode(&bytes).lines().any(|line| line == "*"))
        {
            rules.inner.insert(folder.to_owned(), b"*".to_vec());
        }
    }
    rules.inner.len() > known
}
