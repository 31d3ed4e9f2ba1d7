//! The workspace as it was when the goal was set.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::git::Git;
use super::git_objects::Objects;
use super::ignores::{Dialect, Rules, Scope};
use super::tree::Tree;
use super::unseen::text_of;
use super::{ContentId, Entry, Globs, Kind, Snapshot, Workspace, content};
use crate::hint::hinted;
use crate::store::{self, BlobFile, Document, GoalDir, Span};

/// A larger file that git does not hold is remembered by its hash alone, unless it is text.
const MAX_COPY_BYTES: u64 = 64 << 20;
/// Checks read the old content of text files, such as a bundle of scripts, and seldom that of others.
const MAX_TEXT_COPY_BYTES: u64 = 256 << 20;
/// A workspace this small is copied whole, so that its baseline outlives a rewritten history.
const SMALL_WORKSPACE_BYTES: u64 = 8 << 20;
/// Past this the smallest files are copied, and the rest remembered by their hashes.
const MAX_COPIES_BYTES: u64 = 2 << 30;
const INDEX_FILE: &str = "baseline.index";
const EXTRAS_FILE: &str = "baseline.extras";
const PACK_FILE: &str = "baseline.pack";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Index {
    pub files: Arc<Snapshot>,
    pub rules: Rules,
    /// Where the pack holds a file, by path. The rest are in git, or were not kept.
    pub copies: BTreeMap<String, Kept>,
    pub in_git: bool,
    #[serde(skip)]
    pub extras: Extras,
}

/// What the released format of the index has no room for. It has a file of its own, which older baselines lack.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Extras {
    /// When the files were as the baseline has them, in nanoseconds since 1970.
    pub time: Option<i64>,
    /// The ignored files that were there, less caches and dependencies, and up to a limit.
    pub ignored: BTreeSet<String>,
    /// The files that neither the pack nor a commit holds.
    pub uncopied: BTreeSet<String>,
    /// The files and folders that a sparse checkout left off the disk.
    pub sparse: BTreeSet<String>,
}

impl Document for (Scope, Extras) {
    const VERSION: u32 = 1;
}

/// A copy in the pack, with its checksum.
#[derive(Serialize, Deserialize)]
pub(super) struct Kept(Span, [u8; blake3::OUT_LEN]);

impl Kept {
    pub fn add(pack: &mut BlobFile, bytes: &[u8]) -> Result<Self> {
        Ok(Self(pack.add(bytes)?.span(), blake3::hash(bytes).into()))
    }
}

impl Document for Index {
    const VERSION: u32 = 1;
}

type ContentIds = std::collections::HashSet<ContentId, foldhash::fast::RandomState>;

pub struct BaselineFiles {
    index: Index,
    pack: BlobFile,
    objects: Mutex<Option<Objects>>,
    /// The files as they were seen while this was being taken, which spares the first round a walk.
    just_seen: Mutex<Option<Arc<Snapshot>>>,
}

/// Where a baseline keeps its copies: with its goal, or nowhere for a single `check`.
pub(super) fn new_pack(goal: Option<&GoalDir>) -> Result<BlobFile> {
    goal.map_or_else(BlobFile::temporary, |goal| {
        BlobFile::create(&goal.file(PACK_FILE))
    })
}

pub(super) fn named_paths(grants: &[&Globs]) -> Vec<String> {
    grants
        .iter()
        .flat_map(|globs| globs.named())
        .map(str::to_owned)
        .collect()
}

/// Whether anything may read the file. A secret that no check names is never copied.
pub(super) fn is_wanted(entry: &Entry, grants: &[&Globs]) -> bool {
    !entry.is_hidden() || grants.iter().any(|globs| globs.grants(entry))
}

fn is_worth_copying(workspace: &Workspace, entry: &Entry) -> bool {
    entry.size <= MAX_COPY_BYTES
        || (entry.size <= MAX_TEXT_COPY_BYTES && content::is_text(&workspace.root, entry))
}

impl BaselineFiles {
    pub(super) fn assemble(
        mut index: Index,
        pack: BlobFile,
        goal: Option<&GoalDir>,
        just_seen: Option<Arc<Snapshot>>,
    ) -> Result<Self> {
        if let Some(goal) = goal {
            pack.sync()?;
            let extras = (index.rules.scope.clone(), std::mem::take(&mut index.extras));
            store::save_packed(&goal.file(EXTRAS_FILE), &extras)?;
            index.extras = extras.1;
            store::save_packed(&goal.file(INDEX_FILE), &index)?;
        }
        Ok(Self {
            index,
            pack,
            objects: Mutex::default(),
            just_seen: just_seen.into(),
        })
    }

    /// The files as they are, with no copies: good for as long as they stay so.
    pub fn glance(workspace: &Workspace, grants: &[&Globs]) -> Result<Self> {
        workspace.refuse_home_by_accident()?;
        let time = jiff::Timestamp::now().as_nanosecond().try_into()?;
        let git = Git::open(&workspace.root)?;
        let (mut rules, tracked) = git
            .as_ref()
            .map(Git::rules_and_tracked)
            .transpose()?
            .unwrap_or_default();
        let files = Arc::new(workspace.walk_and_learn(
            &mut rules,
            &tracked.as_snapshot(),
            &named_paths(grants),
        )?);
        rules.tracked = tracked.not_in(&files);
        let sparse = files.outermost_missing(tracked.skipping_worktree());
        let extras = Extras {
            time: Some(time),
            sparse,
            ..Extras::default()
        };
        let index = Index {
            files: Arc::clone(&files),
            rules,
            copies: BTreeMap::new(),
            in_git: git.is_some(),
            extras,
        };
        Self::assemble(index, BlobFile::temporary()?, None, Some(files))
    }

    /// The files as they are, with a copy of each that no commit holds.
    pub fn capture(workspace: &Workspace, grants: &[&Globs], goal: &GoalDir) -> Result<Self> {
        let mut index = Self::glance(workspace, grants)?.index;
        let ignored = workspace
            .ignored_work(&index.files)
            .flat_map(|(_, files)| files);
        index.extras.ignored = ignored.map(|file| text_of(&file)).collect();
        let large = index
            .files
            .entries()
            .iter()
            .map(|entry| entry.size)
            .sum::<u64>()
            > SMALL_WORKSPACE_BYTES;
        let head = if large {
            Tree::of_head(workspace)?
        } else {
            None
        };
        let committed = head
            .iter()
            .flat_map(Tree::files)
            .filter_map(|file| ContentId::from_hex(file.object))
            .collect();
        Self::with_copies(workspace, grants, index, &committed, Some(goal))
    }

    /// A plain folder, copied whole. No repository around it and no `.gitignore` in it has a say.
    pub fn copy_of(workspace: &Workspace, grants: &[&Globs]) -> Result<Self> {
        let files = workspace.walk(
            &Rules::default(),
            &Snapshot::default(),
            &named_paths(grants),
        )?;
        Self::with_copies(
            workspace,
            grants,
            Index {
                files: files.into(),
                ..Index::default()
            },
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
                && !committed.contains(&entry.id)
                && is_wanted(entry, grants)
        };
        let mut needed: Vec<&Entry> = index.files.entries().iter().filter(is_needed).collect();
        needed.sort_by_key(|entry| entry.size);
        for entry in needed {
            let fits =
                pack.size() + entry.size <= MAX_COPIES_BYTES && is_worth_copying(workspace, entry);
            match fits.then(|| workspace.read(entry)) {
                Some(Ok(bytes)) => drop(
                    index
                        .copies
                        .insert(entry.path.to_string(), Kept::add(&mut pack, &bytes)?),
                ),
                Some(Err(error)) if !error.is::<super::ChangedWhileReading>() => return Err(error),
                // A log that is being written must not keep a goal from starting. Only a
                // check that asks for its old content is affected, and that check is an error.
                _ => drop(index.extras.uncopied.insert(entry.path.to_string())),
            }
        }
        Self::assemble(index, pack, goal, None)
    }

    pub fn load(goal: &GoalDir) -> Result<Self> {
        let mut index: Index = store::load_packed(&goal.file(INDEX_FILE))?
            .with_context(|| format!("the baseline of goal {} is missing", goal.id))?;
        match store::load_packed(&goal.file(EXTRAS_FILE))? {
            Some((scope, extras)) => (index.rules.scope, index.extras) = (scope, extras),
            None => index.rules.scope.dialect = Dialect::Legacy,
        }
        Self::assemble(index, BlobFile::open(&goal.file(PACK_FILE))?, None, None)
    }

    pub fn files(&self) -> &Arc<Snapshot> {
        &self.index.files
    }

    pub(super) fn extras(&self) -> &Extras {
        &self.index.extras
    }

    /// The files as they are now, under this baseline's ignore rules.
    pub fn snapshot(&self, workspace: &Workspace, grants: &[&Globs]) -> Result<Arc<Snapshot>> {
        let just_seen = self
            .just_seen
            .lock()
            .unwrap_or_else(std::sync::PoisonError::into_inner)
            .take();
        just_seen.map_or_else(
            || {
                workspace
                    .walk(&self.index.rules, &self.index.files, &named_paths(grants))
                    .map(Arc::new)
            },
            Ok,
        )
    }

    /// The content of one of this baseline's files. `current` saves a trip to git when it has the same bytes.
    pub fn read(
        &self,
        workspace: &Workspace,
        entry: &Entry,
        current: &Snapshot,
    ) -> Result<Vec<u8>> {
        entry.ensure_readable()?;
        let copy = self.copy(entry)?;
        let has_copy = copy.is_some();
        // The first release disguised the secrets in its copies. Its baselines are those with no time.
        if let Some(bytes) =
            copy.filter(|bytes| self.extras().time.is_some() || ContentId::of(bytes) == entry.id)
        {
            return Ok(bytes);
        }
        if let Some(unchanged) = current.get(&entry.path).filter(|now| now.id == entry.id) {
            return workspace.read(unchanged);
        }
        let committed = if self.index.in_git {
            self.read_from_git(workspace, entry)
        } else {
            Ok(None)
        };
        if !matches!(committed, Ok(Some(_)))
            && let Some(renamed) = current.entries().iter().find(|now| now.id == entry.id)
        {
            return workspace.read(renamed);
        }
        committed?.ok_or_else(|| self.why_lost(entry, has_copy))
    }

    fn copy(&self, entry: &Entry) -> Result<Option<Vec<u8>>> {
        let Some(Kept(span, checksum)) = self.index.copies.get(&*entry.path) else {
            return Ok(None);
        };
        let bytes = self
            .pack
            .blob(*span)
            .read(0, usize::MAX)
            .ok()
            .filter(|bytes| blake3::hash(bytes) == *checksum);
        bytes
            .map(Some)
            .with_context(|| format!("the baseline's copy of {} is damaged", entry.path))
    }

    fn read_from_git(&self, workspace: &Workspace, entry: &Entry) -> Result<Option<Vec<u8>>> {
        let mut objects = self
            .objects
            .lock()
            .unwrap_or_else(std::sync::PoisonError::into_inner);
        // One that fails is dropped, so that the next read starts afresh.
        let mut git = objects
            .take()
            .map_or_else(|| Objects::open(&workspace.root), Ok)?;
        let bytes = git
            .read(&const_hex::encode(entry.id.0))
            .with_context(|| format!("cannot read {} as it was at the baseline", entry.path))?;
        *objects = Some(git);
        let is_sound = bytes
            .as_ref()
            .is_none_or(|bytes| ContentId::of(bytes) == entry.id);
        ensure!(is_sound, "git's copy of {} is damaged", entry.path);
        Ok(bytes)
    }

    fn why_lost(&self, entry: &Entry, has_disguised_copy: bool) -> anyhow::Error {
        let path = &entry.path;
        if has_disguised_copy {
            return hinted(
                format!(
                    "an older goalpost stored the baseline's copy of {path} with its secrets masked, and the file has changed since"
                ),
                "put the file back as it was, or set the goal again with --replace",
            );
        }
        let is_uncopied = match self.extras().time {
            Some(_) => self.extras().uncopied.contains(&**path),
            None => entry.size > MAX_COPY_BYTES,
        };
        if is_uncopied || !self.index.in_git {
            let cause = if entry.size > MAX_COPY_BYTES {
                "too large"
            } else {
                "being written, or past the limit on all copies"
            };
            return hinted(
                format!(
                    "the baseline has no copy of {path} ({}), which was {cause}",
                    crate::notice::size(entry.size)
                ),
                format!(
                    "put the file back as it was, or leave it out with \"!{path}\" in the check's `files`"
                ),
            );
        }
        hinted(
            format!(
                "git no longer has the object {}, which is {path} at the baseline",
                const_hex::encode(entry.id.0)
            ),
            "restore the repository's history, or set the goal again with --replace",
        )
    }
}

#[test]
fn a_copy_with_disguised_secrets_is_never_taken_for_the_file() {
    let (folder, cache) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let workspace = Workspace::new(folder.path(), store::Cache::new(cache.path().to_owned()));
    let file = folder.path().join("config");
    std::fs::write(&file, "key = true-value").unwrap();
    let mut baseline = BaselineFiles::copy_of(&workspace, &[]).unwrap();
    let disguised = Kept::add(&mut baseline.pack, b"key = fake-value").unwrap();
    baseline.index.copies.insert("config".to_owned(), disguised);
    let read = || {
        baseline.read(
            &workspace,
            &baseline.files().entries()[0],
            &baseline.snapshot(&workspace, &[]).unwrap(),
        )
    };

    assert_eq!(read().unwrap(), b"key = true-value");
    std::fs::rename(&file, file.with_file_name("renamed")).unwrap();
    assert_eq!(read().unwrap(), b"key = true-value");
    std::fs::remove_file(file.with_file_name("renamed")).unwrap();
    assert!(
        read()
            .unwrap_err()
            .to_string()
            .contains("with its secrets masked")
    );
}
