//! Makes a baseline from the files as they are on disk.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use anyhow::Result;

use super::contents::{Contents, MAX_COPY_BYTES};
use super::index::{Extras, Index};
use super::may_be_read;
use crate::store::GoalDir;
use crate::workspace::git::{Git, Tree};
use crate::workspace::ignores::{Rules, rules_and_tracked};
use crate::workspace::paths::path_text;
use crate::workspace::root::refuse_accidental_home;
use crate::workspace::{
    ChangedWhileReading, ContentId, Entry, Globs, Kind, Snapshot, Workspace, content, ignored_work,
    stamp, walk,
};

/// Text has a higher limit, because checks read the old content of large text files, such as a
/// bundle of scripts, and seldom that of others.
const MAX_TEXT_COPY_BYTES: u64 = 256 << 20;
/// A workspace this small is copied whole, so that its baseline survives a rewritten history.
const SMALL_WORKSPACE_BYTES: u64 = 8 << 20;
/// The smallest files are copied until this total, and the rest are remembered only by their
/// hashes.
const MAX_TOTAL_COPY_BYTES: u64 = 2 << 30;

type ContentIds = HashSet<ContentId, foldhash::fast::RandomState>;

/// Lists the files and collects the ignore rules, and copies nothing.
pub fn list(workspace: &Workspace, grants: &[&Globs]) -> Result<Index> {
    refuse_accidental_home(&workspace.root)?;
    let time = stamp::now()?;
    let git = Git::open(&workspace.root)?;
    let (mut rules, tracked) = match &git {
        Some(git) => rules_and_tracked(git)?,
        None => Default::default(),
    };
    let known = tracked.to_snapshot();
    let files = walk::snapshot_and_collect_rules(workspace, &mut rules, &known, grants)?;
    rules.tracked = tracked.missing_from(&files);
    let extras = Extras {
        time: Some(time),
        sparse: files.outermost_missing(tracked.skip_worktree_paths()),
        ..Extras::default()
    };
    Ok(Index {
        files: Arc::new(files),
        rules,
        copies: BTreeMap::new(),
        in_git: git.is_some(),
        extras,
    })
}

pub fn capture(
    workspace: &Workspace,
    grants: &[&Globs],
    goal: &GoalDir,
) -> Result<(Index, Contents)> {
    let mut index = list(workspace, grants)?;
    index.extras.ignored = ignored_work::list(workspace, &index.files)
        .into_iter()
        .flat_map(|(_, files)| files)
        .map(|file| path_text(&file))
        .collect();
    let total_bytes: u64 = index.files.entries().iter().map(|entry| entry.size).sum();
    let committed = if total_bytes > SMALL_WORKSPACE_BYTES {
        blobs_at_head(workspace)?
    } else {
        ContentIds::default()
    };
    let mut contents = Contents::create(Some(goal))?;
    copy_files(workspace, grants, &committed, &mut index, &mut contents)?;
    Ok((index, contents))
}

pub fn copy_folder(workspace: &Workspace, grants: &[&Globs]) -> Result<(Index, Contents)> {
    let files = walk::snapshot(workspace, &Rules::default(), &Snapshot::default(), grants)?;
    let mut index = Index {
        files: Arc::new(files),
        ..Index::default()
    };
    let committed = ContentIds::default();
    let mut contents = Contents::create(None)?;
    copy_files(workspace, grants, &committed, &mut index, &mut contents)?;
    Ok((index, contents))
}

fn blobs_at_head(workspace: &Workspace) -> Result<ContentIds> {
    if let Some(git) = Git::open(&workspace.root)?
        && let Some(head) = git.head()?
    {
        let tree = Tree::of(&git, &head, &workspace.cache)?;
        let objects = tree.files().map(|file| file.object);
        return Ok(objects.filter_map(ContentId::from_hex).collect());
    }
    Ok(ContentIds::default())
}

/// Copies the files of `index` that are not `committed` into `contents`, the smallest first.
fn copy_files(
    workspace: &Workspace,
    grants: &[&Globs],
    committed: &ContentIds,
    index: &mut Index,
    contents: &mut Contents,
) -> Result<()> {
    let needs_copy = |entry: &&Entry| {
        entry.kind != Kind::Unreadable
            && !committed.contains(&entry.id)
            && may_be_read(entry, grants)
    };
    let mut needed: Vec<&Entry> = index.files.entries().iter().filter(needs_copy).collect();
    needed.sort_by_key(|entry| entry.size);
    for entry in needed {
        let path = entry.path.to_string();
        if let Some(bytes) = read_for_copy(workspace, entry, contents.copied_bytes())? {
            index.copies.insert(path, contents.add(&bytes)?);
        } else {
            index.extras.uncopied.insert(path);
        }
    }
    Ok(())
}

/// Returns `None` for a file that is past a limit, or is being written.
fn read_for_copy(
    workspace: &Workspace,
    entry: &Entry,
    copied_bytes: u64,
) -> Result<Option<Vec<u8>>> {
    if copied_bytes + entry.size > MAX_TOTAL_COPY_BYTES || is_too_large(workspace, entry) {
        return Ok(None);
    }
    match workspace.read(entry) {
        // A log that is being written must not keep a goal from starting. Only a check that asks
        // for its old content is affected, and that check's result is an error.
        Err(error) if error.is::<ChangedWhileReading>() => Ok(None),
        result => result.map(Some),
    }
}

fn is_too_large(workspace: &Workspace, entry: &Entry) -> bool {
    entry.size > MAX_TEXT_COPY_BYTES
        || (entry.size > MAX_COPY_BYTES && !content::is_text(&workspace.root, entry))
}
