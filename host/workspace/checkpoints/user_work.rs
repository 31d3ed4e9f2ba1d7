//! Notices when a turn destroys work that the user had not committed, or switches branch.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Checkpoints;
use crate::generated::{has_cache_name, is_generated};
use crate::goal::{BranchSwitch, Byproducts, LostWork};
use crate::text::encoding::decode;
use crate::workspace::changes::differences;
use crate::workspace::git::{BlobReader, Git, Tree};
use crate::workspace::paths::{escape, is_within, path_text};
use crate::workspace::{ContentId, Entry, Snapshot, Workspace};

const MAX_IGNORED_PATHS: usize = 1000;
const MAX_COMPARED_BYTES: u64 = 1 << 20;
const MAX_SEARCHED_FILES: usize = 200;
/// With fewer lines than this, rewriting all of them is an ordinary edit.
const MIN_OVERWRITTEN_LINES: usize = 3;
/// A build makes these again, so their loss is not worth a word.
const BUILD_NAMES: [&str; 6] = ["_build", "bin", "build", "dist", "out", "target"];

/// What git could not bring back, at the start of a run. Checkpoints store this with postcard, so
/// the order of the fields is part of their format.
#[derive(Default, Serialize, Deserialize)]
pub struct UserWork {
    pub commit: Option<String>,
    branch: Option<String>,
    /// Each file that differs from the commit, with the commit's content if it has the file.
    pub uncommitted: Vec<(Entry, Option<ContentId>)>,
    ignored: Vec<String>,
}

impl UserWork {
    /// `candidates` are those of `files` that the user may have written. Without git every file
    /// would count, and removing one is often the task, so then none does.
    pub(super) fn of<'a>(
        workspace: &Workspace,
        files: &Snapshot,
        candidates: impl Iterator<Item = &'a Entry>,
        byproducts: &Byproducts,
    ) -> Result<Self> {
        let Some(git) = Git::open(&workspace.root)? else {
            return Ok(Self::default());
        };
        let commit = git.head()?;
        let tree = commit
            .as_ref()
            .map(|commit| Tree::of(&git, commit, &workspace.cache))
            .transpose()?;
        let committed: HashMap<&[u8], &[u8], foldhash::fast::RandomState> = tree
            .iter()
            .flat_map(Tree::files)
            .map(|file| (file.path, file.object))
            .collect();
        let submodules = tree
            .iter()
            .flat_map(|tree| &tree.submodules)
            .map(|(path, _)| escape(path));
        let nested: Vec<String> = submodules
            .chain(files.repositories.iter().map(|path| path_text(path)))
            .collect();
        let is_users = |entry: &Entry| {
            !entry.ignored
                && !byproducts.was_created(&entry.path)
                && !nested.iter().any(|folder| is_within(&entry.path, folder))
        };
        let uncommitted = candidates
            .map(|entry| {
                (
                    entry,
                    committed
                        .get(entry.raw_path())
                        .and_then(ContentId::from_hex),
                )
            })
            .filter(|(entry, committed)| *committed != Some(entry.id) && is_users(entry))
            .map(|(entry, committed)| (entry.clone(), committed));
        Ok(Self {
            branch: branch_in(&git.git_path("HEAD")?),
            uncommitted: uncommitted.collect(),
            ignored: ignored_work(&workspace.root, files),
            commit,
        })
    }
}

fn ignored_work(root: &Path, files: &Snapshot) -> Vec<String> {
    let is_work = |path: &&Path| {
        let is_build = BUILD_NAMES.iter().any(|name| path.ends_with(name));
        !is_build && !has_cache_name(path) && !is_generated(&root.join(path))
    };
    let skipped = files.skipped.iter().map(|skipped| skipped.path.as_path());
    let names = skipped.filter(is_work).filter_map(Path::to_str);
    names.take(MAX_IGNORED_PATHS).map(str::to_owned).collect()
}

fn branch_in(head_file: &Path) -> Option<String> {
    let head = std::fs::read_to_string(head_file).ok()?;
    Some(match head.trim().strip_prefix("ref: refs/heads/") {
        Some(branch) => branch.to_owned(),
        None => "a detached HEAD".to_owned(),
    })
}

/// Remembers what it has worked out, so that a turn pays only for the files that it changed.
#[derive(Default)]
pub struct WorkGuard {
    head_file: Option<PathBuf>,
    /// Whether the user's content is lost, when its file has this other content or none.
    verdicts: HashMap<(ContentId, Option<ContentId>), bool>,
}

impl WorkGuard {
    pub fn branch_switch(&mut self, checkpoints: &Checkpoints) -> Option<BranchSwitch> {
        let from = checkpoints.chain[0].user_work.as_ref()?.branch.clone()?;
        if self.head_file.is_none() {
            let git = Git::open(&checkpoints.workspace.root).ok()??;
            self.head_file = git.git_path("HEAD").ok();
        }
        let to = branch_in(self.head_file.as_ref()?)?;
        (from != to).then_some(BranchSwitch { from, to })
    }

    pub fn lost_work(&mut self, checkpoints: &Checkpoints, files: &Snapshot) -> LostWork {
        let mut guarded = BTreeMap::new();
        let mut ignored: &[String] = &[];
        for (number, header) in checkpoints.chain.iter().enumerate() {
            let Some(work) = &header.user_work else {
                continue;
            };
            // What the user has done to a file between runs replaces what they had before.
            for (path, _) in &header.files {
                guarded.remove(path.as_str());
            }
            for (entry, committed) in &work.uncommitted {
                guarded.insert(&*entry.path, (number, entry, *committed));
            }
            ignored = &work.ignored;
        }
        let mut lost = LostWork::default();
        let mut search = Search {
            checkpoints,
            files,
            git: None,
            new_files: None,
        };
        let mut newest = 0;
        for (path, (number, entry, committed)) in guarded {
            let now = files.get(path).map(|now| now.id);
            let verdict = self.verdicts.entry((entry.id, now));
            if now == Some(entry.id)
                || !*verdict.or_insert_with(|| search.is_lost(entry, committed))
            {
                continue;
            }
            if checkpoints.has_content(entry) {
                newest = newest.max(number);
                lost.restorable.push(path.to_owned());
            } else {
                lost.unsaved.push(path.to_owned());
            }
        }
        let is_gone = |path: &&String| {
            checkpoints
                .workspace
                .root
                .join(path)
                .symlink_metadata()
                .is_err()
        };
        lost.unsaved.extend(ignored.iter().filter(is_gone).cloned());
        if !lost.restorable.is_empty() {
            lost.checkpoint = checkpoints.options_for(newest);
        }
        lost
    }
}

type Lines = HashSet<String>;

/// Looks for the user's work in the files as they are now.
struct Search<'a> {
    checkpoints: &'a Checkpoints,
    files: &'a Snapshot,
    git: Option<BlobReader>,
    /// The contents and the lines of the files that the goal has added or changed.
    new_files: Option<(HashSet<ContentId>, Lines)>,
}

impl Search<'_> {
    fn is_lost(&mut self, users: &Entry, committed: Option<ContentId>) -> bool {
        let now = self.files.get(&users.path);
        let is_wiped = now.is_none_or(|now| Some(now.id) == committed);
        if is_wiped && self.new_files().0.contains(&users.id) {
            return false;
        }
        let Some(lines) = self.lines_of(users) else {
            return is_wiped;
        };
        let in_commit = committed.and_then(|id| self.committed_lines(id));
        // A checkout may convert line ends, and the file then differs with nothing edited.
        if in_commit.as_ref() == Some(&lines) {
            return false;
        }
        let own = &lines - &in_commit.unwrap_or_default();
        let remaining = own.intersection(&self.new_files().1).count();
        if is_wiped {
            remaining * 2 <= own.len()
        } else {
            own.len() >= MIN_OVERWRITTEN_LINES
                && now
                    .and_then(|now| self.lines_of(now))
                    .is_some_and(|now| now.is_disjoint(&own))
                && remaining == 0
        }
    }

    fn new_files(&mut self) -> &(HashSet<ContentId>, Lines) {
        let found = self.new_files.take().unwrap_or_else(|| {
            let start = self.checkpoints.files(0);
            let differing =
                differences(&start, self.files).filter(super::Difference::is_in_content);
            let changed: Vec<&Entry> = differing
                .filter_map(|difference| difference.after)
                .collect();
            let searched = changed.iter().take(MAX_SEARCHED_FILES);
            let lines = searched
                .filter_map(|entry| self.lines_of(entry))
                .flatten()
                .collect();
            (changed.iter().map(|entry| entry.id).collect(), lines)
        });
        self.new_files.insert(found)
    }

    /// Returns `None` for a file that is large, binary or secret.
    fn lines_of(&self, entry: &Entry) -> Option<Lines> {
        if entry.size > MAX_COMPARED_BYTES || entry.is_hidden() {
            return None;
        }
        lines(&self.checkpoints.read(entry, self.files).ok()?)
    }

    fn committed_lines(&mut self, id: ContentId) -> Option<Lines> {
        if self.git.is_none() {
            self.git = BlobReader::open(&self.checkpoints.workspace.root).ok();
        }
        lines(&self.git.as_mut()?.read(&id.to_hex()).ok()??)
    }
}

fn lines(bytes: &[u8]) -> Option<Lines> {
    let text = decode(bytes);
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    (!text.contains('\0')).then(|| lines.map(str::to_owned).collect())
}
