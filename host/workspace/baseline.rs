//! The workspace as it was when the goal was set.

use std::collections::{BTreeMap, HashSet};
use std::sync::Mutex;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::git::{Git, Objects};
use super::ignores::Rules;
use super::{ContentId, Entry, Globs, Kind, Snapshot, Workspace};
use crate::store::{self, Document, GoalDir, Pack, Span};

/// A larger file that git does not hold is remembered by its hash alone.
const MAX_COPY_BYTES: u64 = 64 << 20;
/// A workspace this small is copied whole, so that its baseline outlives a rewritten history.
const SMALL_WORKSPACE_BYTES: u64 = 8 << 20;
const INDEX_FILE: &str = "baseline.json";
const PACK_FILE: &str = "baseline.pack";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Index {
    pub files: Snapshot,
    pub rules: Rules,
    /// Where the pack holds a file, by path. The rest are in git, or were not kept.
    pub copies: BTreeMap<String, Span>,
    pub in_git: bool,
}

impl Document for Index {
    const VERSION: u32 = 1;
}

pub struct Baseline {
    index: Index,
    pack: Pack,
    objects: Mutex<Option<Objects>>,
}

/// Where a baseline keeps its copies: with its goal, or nowhere for a single `check`.
pub(super) fn new_pack(goal: Option<&GoalDir>) -> Result<Pack> {
    goal.map_or_else(Pack::temporary, |goal| Pack::create(&goal.file(PACK_FILE)))
}

pub(super) fn named_paths(grants: &[&Globs]) -> Vec<String> {
    grants.iter().flat_map(|globs| globs.named()).map(str::to_owned).collect()
}

/// Whether anything may read the file. A secret that no check names is never copied.
pub(super) fn is_wanted(entry: &Entry, grants: &[&Globs]) -> bool {
    !entry.is_hidden() || grants.iter().any(|globs| globs.grants(entry))
}

impl Baseline {
    pub(super) fn assemble(index: Index, pack: Pack, goal: Option<&GoalDir>) -> Result<Self> {
        if let Some(goal) = goal {
            pack.sync()?;
            store::save(&goal.file(INDEX_FILE), &index)?;
        }
        Ok(Self { index, pack, objects: Mutex::default() })
    }

    /// The files as they are, with no copies: good for as long as they stay so.
    pub fn glance(workspace: &Workspace, grants: &[&Globs]) -> Result<Self> {
        let git = Git::open(&workspace.root);
        let mut rules = git.as_ref().map(Git::rules).transpose()?.unwrap_or_default();
        let files = workspace.walk_and_learn(&mut rules, &named_paths(grants))?;
        Self::assemble(Index { files, rules, copies: BTreeMap::new(), in_git: git.is_some() }, Pack::temporary()?, None)
    }

    /// The files as they are, with a copy of each that no commit holds.
    pub fn capture(workspace: &Workspace, grants: &[&Globs], goal: &GoalDir) -> Result<Self> {
        let index = Self::glance(workspace, grants)?.index;
        let large = index.files.entries().iter().map(|entry| entry.size).sum::<u64>() > SMALL_WORKSPACE_BYTES;
        let head = Git::open(&workspace.root).filter(|_| large).and_then(|git| Some(git.tree(&git.commit("HEAD")?)));
        let committed: HashSet<ContentId> =
            head.transpose()?.iter().flatten().filter_map(super::git::TreeEntry::id).collect();
        Self::with_copies(workspace, grants, index, &committed, Some(goal))
    }

    /// A plain folder, copied whole. No repository around it and no `.gitignore` in it has a say.
    pub fn copy_of(workspace: &Workspace, grants: &[&Globs]) -> Result<Self> {
        let files = workspace.walk(&Rules::default(), &Snapshot::default(), &named_paths(grants))?;
        Self::with_copies(workspace, grants, Index { files, ..Index::default() }, &HashSet::new(), None)
    }

    fn with_copies(
        workspace: &Workspace,
        grants: &[&Globs],
        mut index: Index,
        committed: &HashSet<ContentId>,
        goal: Option<&GoalDir>,
    ) -> Result<Self> {
        let mut pack = new_pack(goal)?;
        for entry in index.files.entries() {
            let copyable = entry.kind != Kind::Unreadable && entry.size <= MAX_COPY_BYTES;
            if copyable && !committed.contains(&entry.id) && is_wanted(entry, grants) {
                match workspace.read(entry) {
                    Ok(bytes) => drop(index.copies.insert(entry.path.clone(), pack.add(&bytes)?.span())),
                    // A log that is being written must not keep a goal from starting. Only a
                    // check that asks for its old content is affected, and that check is an error.
                    Err(error) if error.is::<super::Moved>() => {}
                    Err(error) => return Err(error),
                }
            }
        }
        Self::assemble(index, pack, goal)
    }

    pub fn load(goal: &GoalDir) -> Result<Self> {
        let index = store::load(&goal.file(INDEX_FILE))?
            .with_context(|| format!("the baseline of goal {} is missing", goal.id))?;
        Self::assemble(index, Pack::open(&goal.file(PACK_FILE))?, None)
    }

    pub fn files(&self) -> &Snapshot {
        &self.index.files
    }

    /// The files as they are now, under this baseline's ignore rules.
    pub fn snapshot(&self, workspace: &Workspace, grants: &[&Globs]) -> Result<Snapshot> {
        workspace.walk(&self.index.rules, &self.index.files, &named_paths(grants))
    }

    /// The masked content of one of this baseline's files. `current` saves a trip to git when it has the same bytes.
    pub fn read(&self, workspace: &Workspace, entry: &Entry, current: &Snapshot) -> Result<Vec<u8>> {
        entry.ensure_readable()?;
        if let Some(span) = self.index.copies.get(&entry.path) {
            return Ok(self.pack.blob(*span).read(0, usize::MAX)?);
        }
        if let Some(unchanged) = current.get(&entry.path).filter(|now| now.id == entry.id) {
            return workspace.read(unchanged);
        }
        if !self.index.in_git {
            bail!("the baseline has no copy of {}, which was larger than 64 MiB or was being written", entry.path);
        }
        let mut objects = self.objects.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        // One that fails is dropped, so that the next read starts afresh.
        let mut git = objects.take().map_or_else(|| Objects::open(&workspace.root), Ok)?;
        let bytes = git
            .read(&hex::encode(entry.id.0))
            .with_context(|| format!("cannot read {} as it was at the baseline", entry.path))?;
        *objects = Some(git);
        ensure!(ContentId::of(&bytes) == entry.id, "git's copy of {} is damaged", entry.path);
        Ok(workspace.secrets.disguise(bytes))
    }
}
