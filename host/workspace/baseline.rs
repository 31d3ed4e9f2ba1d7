//! The workspace as it was when the goal was set.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::git::{Git, Objects};
use super::ignores::Rules;
use super::tree::Tree;
use super::{ContentId, Entry, Globs, Kind, Snapshot, Workspace};
use crate::store::{self, Document, GoalDir, Pack, Span};

/// A larger file that git does not hold is remembered by its hash alone.
const MAX_COPY_BYTES: u64 = 64 << 20;
/// A workspace this small is copied whole, so that its baseline outlives a rewritten history.
const SMALL_WORKSPACE_BYTES: u64 = 8 << 20;
/// Past this the smallest files are copied, and the rest remembered by their hashes.
const MAX_COPIES_BYTES: u64 = 2 << 30;
const INDEX_FILE: &str = "baseline.index";
const PACK_FILE: &str = "baseline.pack";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Index {
    pub files: Arc<Snapshot>,
    pub rules: Rules,
    /// Where the pack holds a file, by path. The rest are in git, or were not kept.
    pub copies: BTreeMap<String, Kept>,
    pub in_git: bool,
}

/// A copy in the pack. Its checksum is not its entry's ID, since it is masked.
#[derive(Serialize, Deserialize)]
pub(super) struct Kept(Span, [u8; blake3::OUT_LEN]);

impl Kept {
    pub fn add(pack: &mut Pack, bytes: &[u8]) -> Result<Self> {
        Ok(Self(pack.add(bytes)?.span(), blake3::hash(bytes).into()))
    }
}

impl Document for Index {
    const VERSION: u32 = 1;
}

type ContentIds = std::collections::HashSet<ContentId, foldhash::fast::RandomState>;

pub struct Baseline {
    index: Index,
    pack: Pack,
    objects: Mutex<Option<Objects>>,
    /// The files as they were seen while this was being taken, which spares the first round a walk.
    just_seen: Mutex<Option<Arc<Snapshot>>>,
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
    pub(super) fn assemble(
        index: Index,
        pack: Pack,
        goal: Option<&GoalDir>,
        just_seen: Option<Arc<Snapshot>>,
    ) -> Result<Self> {
        if let Some(goal) = goal {
            pack.sync()?;
            store::save_packed(&goal.file(INDEX_FILE), &index)?;
        }
        Ok(Self { index, pack, objects: Mutex::default(), just_seen: just_seen.into() })
    }

    /// The files as they are, with no copies: good for as long as they stay so.
    pub fn glance(workspace: &Workspace, grants: &[&Globs]) -> Result<Self> {
        let git = Git::open(&workspace.root);
        let (mut rules, tracked) = git.as_ref().map(Git::rules_and_tracked).transpose()?.unwrap_or_default();
        let files = Arc::new(workspace.walk_and_learn(&mut rules, &tracked.as_snapshot(), &named_paths(grants))?);
        rules.tracked = tracked.not_in(&files);
        let index = Index { files: Arc::clone(&files), rules, copies: BTreeMap::new(), in_git: git.is_some() };
        Self::assemble(index, Pack::temporary()?, None, Some(files))
    }

    /// The files as they are, with a copy of each that no commit holds.
    pub fn capture(workspace: &Workspace, grants: &[&Globs], goal: &GoalDir) -> Result<Self> {
        let index = Self::glance(workspace, grants)?.index;
        let large = index.files.entries().iter().map(|entry| entry.size).sum::<u64>() > SMALL_WORKSPACE_BYTES;
        let git = Git::open(&workspace.root).filter(|_| large);
        let head = git.and_then(|git| Some(Tree::of(&git, &git.commit("HEAD")?, &workspace.cache))).transpose()?;
        let committed = head.iter().flat_map(Tree::files).filter_map(|file| ContentId::from_hex(file.object)).collect();
        Self::with_copies(workspace, grants, index, &committed, Some(goal))
    }

    /// A plain folder, copied whole. No repository around it and no `.gitignore` in it has a say.
    pub fn copy_of(workspace: &Workspace, grants: &[&Globs]) -> Result<Self> {
        let files = workspace.walk(&Rules::default(), &Snapshot::default(), &named_paths(grants))?;
        Self::with_copies(
            workspace,
            grants,
            Index { files: files.into(), ..Index::default() },
            &ContentIds::default(),
            None,
        )
    }

    fn with_copies(
        workspace: &Workspace,
        grants: &[&Globs],
        mut index: Index,
        committed: &ContentIds,
        goal: Option<&GoalDir>,
    ) -> Result<Self> {
        let mut pack = new_pack(goal)?;
        let is_needed = |entry: &&Entry| {
            entry.kind != Kind::Unreadable
                && entry.size <= MAX_COPY_BYTES
                && !committed.contains(&entry.id)
                && is_wanted(entry, grants)
        };
        let mut needed: Vec<&Entry> = index.files.entries().iter().filter(is_needed).collect();
        needed.sort_by_key(|entry| entry.size);
        for entry in needed {
            if pack.size() + entry.size <= MAX_COPIES_BYTES {
                match workspace.read(entry) {
                    Ok(bytes) => drop(index.copies.insert(entry.path.to_string(), Kept::add(&mut pack, &bytes)?)),
                    // A log that is being written must not keep a goal from starting. Only a
                    // check that asks for its old content is affected, and that check is an error.
                    Err(error) if error.is::<super::Moved>() => {}
                    Err(error) => return Err(error),
                }
            }
        }
        Self::assemble(index, pack, goal, None)
    }

    pub fn load(goal: &GoalDir) -> Result<Self> {
        let index = store::load_packed(&goal.file(INDEX_FILE))?
            .with_context(|| format!("the baseline of goal {} is missing", goal.id))?;
        Self::assemble(index, Pack::open(&goal.file(PACK_FILE))?, None, None)
    }

    pub fn files(&self) -> &Arc<Snapshot> {
        &self.index.files
    }

    /// The files as they are now, under this baseline's ignore rules.
    pub fn snapshot(&self, workspace: &Workspace, grants: &[&Globs]) -> Result<Arc<Snapshot>> {
        let just_seen = self.just_seen.lock().unwrap_or_else(std::sync::PoisonError::into_inner).take();
        just_seen.map_or_else(
            || workspace.walk(&self.index.rules, &self.index.files, &named_paths(grants)).map(Arc::new),
            Ok,
        )
    }

    /// The content of one of this baseline's files. `current` saves a trip to git when it has the same bytes.
    pub fn read(&self, workspace: &Workspace, entry: &Entry, current: &Snapshot) -> Result<Vec<u8>> {
        entry.ensure_readable()?;
        if let Some(Kept(span, checksum)) = self.index.copies.get(&*entry.path) {
            let bytes = self.pack.blob(*span).read(0, usize::MAX).ok().filter(|bytes| blake3::hash(bytes) == *checksum);
            return bytes.with_context(|| format!("the baseline's copy of {} is damaged", entry.path));
        }
        if let Some(unchanged) = current.get(&entry.path).filter(|now| now.id == entry.id) {
            return workspace.read(unchanged);
        }
        if !self.index.in_git {
            bail!("the baseline has no copy of {}, which was too large or was being written", entry.path);
        }
        let mut objects = self.objects.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        // One that fails is dropped, so that the next read starts afresh.
        let mut git = objects.take().map_or_else(|| Objects::open(&workspace.root), Ok)?;
        let bytes = git
            .read(&const_hex::encode(entry.id.0))
            .with_context(|| format!("cannot read {} as it was at the baseline", entry.path))?;
        *objects = Some(git);
        ensure!(ContentId::of(&bytes) == entry.id, "git's copy of {} is damaged", entry.path);
        Ok(bytes)
    }
}
