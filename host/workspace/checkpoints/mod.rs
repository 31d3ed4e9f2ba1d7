//! Keeps the workspace's files as each turn left them.
//!
//! A goal's checkpoints form a chain. Each holds what differs from the one before it, and the first
//! what differs from the baseline. Content is stored once, under its hash. No checkpoint lists an
//! ignored file, or has the content of a secret one.

mod files;
mod pack;
mod restore;
mod user_work;

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::changes::{Difference, differences};
use super::paths::path_bytes;
use super::{BaselineFiles, ContentId, Entry, Snapshot, Workspace};
use crate::goal::Byproducts;
use crate::store::{GoalDir, Span};
use pack::{Header, PackWriter};
pub use restore::Restored;
use user_work::UserWork;
pub use user_work::WorkGuard;

/// A goal that goes on from an unfinished one gets each file of this prefix.
const FIRST_FILE: &str = "baseline.checkpoint";
/// Past these sizes, a checkpoint lists a file and does not keep its content.
const MAX_FILE_BYTES: u64 = 256 << 20;
const MAX_CHECKPOINT_BYTES: u64 = 2 << 30;

/// When a checkpoint was taken. Turns are counted over all of a goal's runs. Checkpoints store this
/// with postcard, so the order of the variants is part of their format.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Moment {
    /// As this turn left the files. Turn 0 is the start of the goal.
    Turn(u32),
    /// Some time after this turn, as when the user has edited or restored files.
    After(u32),
}

impl Moment {
    fn turn(self) -> u32 {
        let (Self::Turn(turn) | Self::After(turn)) = self;
        turn
    }
}

pub struct Checkpoints {
    goal: GoalDir,
    workspace: Arc<Workspace>,
    baseline: Arc<BaselineFiles>,
    /// There is always a first one. A checkpoint's number is its index here.
    chain: Vec<Header>,
    /// The number of the checkpoint that holds each content, and its place there.
    contents: HashMap<ContentId, (usize, Span)>,
    /// The files of the last checkpoint, once they have been needed.
    latest: Option<Arc<Snapshot>>,
    /// The goal was set by a release that took no checkpoints.
    lacks_start: bool,
}

impl Checkpoints {
    pub fn load(
        goal: &GoalDir,
        workspace: &Arc<Workspace>,
        baseline: &Arc<BaselineFiles>,
    ) -> Result<Self> {
        let first = pack::read_header(&goal.file(FIRST_FILE))?;
        let mut checkpoints = Self {
            goal: goal.clone(),
            workspace: Arc::clone(workspace),
            baseline: Arc::clone(baseline),
            chain: Vec::new(),
            contents: HashMap::new(),
            latest: None,
            lacks_start: first.is_none(),
        };
        checkpoints.push(first.unwrap_or_else(|| Header::new(Moment::Turn(0))));
        while let Some(header) = pack::read_header(&checkpoints.path(checkpoints.chain.len()))? {
            checkpoints.push(header);
        }
        Ok(checkpoints)
    }

    /// Takes the first checkpoint of a goal whose baseline is new.
    pub fn start(&mut self, files: &Arc<Snapshot>, byproducts: &Byproducts) -> Result<()> {
        let header = Header {
            modes: pack::commonest_modes(files),
            private_folders: pack::private_folders(&self.workspace.root, files),
            user_work: Some(UserWork::of(
                &self.workspace,
                files,
                files.entries().iter(),
                byproducts,
            )?),
            ..Header::new(Moment::Turn(0))
        };
        self.chain.clear();
        self.lacks_start = false;
        let before = Arc::clone(self.baseline.files());
        let has_other_mode = |entry: &&Entry| entry.mode != header.usual_mode(entry.kind);
        let mut changed: BTreeMap<&str, Option<&Entry>> = BTreeMap::new();
        for difference in differences(&before, files).filter(Difference::is_in_content) {
            changed.insert(difference.path(), difference.after);
        }
        let unusual = files
            .entries()
            .iter()
            .filter(|entry| !entry.ignored)
            .filter(has_other_mode);
        changed.extend(unusual.map(|entry| (&*entry.path, Some(entry))));
        self.append(header, changed, files)
    }

    /// Takes a checkpoint at the start of a later run, with what the user has changed meanwhile.
    pub fn resume(
        &mut self,
        turns: u32,
        files: &Arc<Snapshot>,
        byproducts: &Byproducts,
    ) -> Result<()> {
        let before = self.latest();
        let changed = changes_between(&before, files);
        let edited = changed.values().flatten().copied();
        let header = Header {
            user_work: Some(UserWork::of(&self.workspace, files, edited, byproducts)?),
            ..Header::new(Moment::After(turns))
        };
        self.append(header, changed, files)
    }

    /// Takes a checkpoint if `files` differ from the last one, and returns the number of the one
    /// that has them. A turn keeps the first checkpoint that it is given.
    pub fn save(&mut self, moment: Moment, files: &Arc<Snapshot>) -> Result<usize> {
        let before = self.latest();
        let changed = changes_between(&before, files);
        if !changed.is_empty() {
            let moment = if self.has_passed(moment) {
                Moment::After(moment.turn())
            } else {
                moment
            };
            self.append(Header::new(moment), changed, files)?;
        }
        Ok(self.last_number())
    }

    /// Like [`Self::save`], for a turn that was cut short. It is marked as over even if it changed
    /// nothing, so that later edits are not taken for its own.
    pub fn close_turn(&mut self, turn: u32, files: &Arc<Snapshot>) -> Result<()> {
        if self.has_passed(Moment::Turn(turn)) {
            return Ok(());
        }
        let before = self.latest();
        self.append(
            Header::new(Moment::Turn(turn)),
            changes_between(&before, files),
            files,
        )
    }

    fn has_passed(&self, moment: Moment) -> bool {
        self.chain[self.last_number()].moment.turn() >= moment.turn()
    }

    fn append(
        &mut self,
        mut header: Header,
        changed: BTreeMap<&str, Option<&Entry>>,
        files: &Arc<Snapshot>,
    ) -> Result<()> {
        let mut pack = PackWriter::create(&self.path(self.chain.len()))?;
        for (path, entry) in changed {
            header.files.push((
                path.to_owned(),
                entry.map(|entry| (entry.clone(), entry.mode)),
            ));
            let Some(entry) = entry.filter(|entry| !entry.is_hidden() && !self.has_content(entry))
            else {
                continue;
            };
            let fits =
                entry.size <= MAX_FILE_BYTES && pack.size() + entry.size <= MAX_CHECKPOINT_BYTES;
            // A file that cannot be read, or is being written, must not end the goal.
            if fits
                && !header.contents.contains_key(&entry.id)
                && let Ok(bytes) = self.workspace.read(entry)
            {
                header.contents.insert(entry.id, pack.add(&bytes)?);
            }
        }
        let empty_folders = files.empty_folders.iter();
        header.empty_folders = empty_folders
            .map(|folder| path_bytes(folder).to_vec())
            .collect();
        pack.finish(&header)?;
        self.push(header);
        self.latest = Some(Arc::clone(files));
        Ok(())
    }

    fn push(&mut self, header: Header) {
        let number = self.chain.len();
        let places = header
            .contents
            .iter()
            .map(|(id, span)| (*id, (number, *span)));
        self.contents.extend(places);
        self.chain.push(header);
    }

    fn path(&self, number: usize) -> PathBuf {
        match number {
            0 => self.goal.file(FIRST_FILE),
            number => self.goal.file(&format!("checkpoints/{number}")),
        }
    }

    pub fn last_number(&self) -> usize {
        self.chain.len() - 1
    }

    pub fn moments(&self) -> impl Iterator<Item = Moment> {
        self.chain.iter().map(|header| header.moment)
    }

    /// The paths in which a checkpoint differs from the one before.
    pub fn changed_in(&self, number: usize) -> Vec<String> {
        self.chain[number]
            .files
            .iter()
            .map(|(path, _)| path.clone())
            .collect()
    }

    /// The paths that the newest turn changed, apart from what check commands wrote.
    pub fn changed_by_turn(&self, turn: u32, byproducts: &Byproducts) -> Vec<&str> {
        let newest = self
            .chain
            .iter()
            .rev()
            .take_while(|header| header.moment.turn() == turn);
        newest
            .filter(|header| header.moment == Moment::Turn(turn))
            .flat_map(|header| &header.files)
            .filter(|(path, file)| {
                file.as_ref()
                    .is_none_or(|(entry, _)| !byproducts.is_output_file(path, entry.id.0))
            })
            .map(|(path, _)| path.as_str())
            .collect()
    }

    /// The options of `restore` that name a checkpoint.
    pub fn options_for(&self, number: usize) -> String {
        match self.chain[number].moment {
            Moment::Turn(turn) => format!("--turn {turn}"),
            Moment::After(_) => format!("--saved {number}"),
        }
    }

    /// The number of the checkpoint with the files as `turn` left them.
    pub fn of_turn(&self, turn: u32) -> Result<usize> {
        let is_by_then = |moment: &Moment| moment.turn() < turn || *moment == Moment::Turn(turn);
        let number = self.moments().take_while(is_by_then).count() - 1;
        if self.lacks_start && number == 0 && turn > 0 {
            bail!("turn {turn} has no checkpoint, because an older goalpost ran it");
        }
        Ok(number)
    }

    /// The number of the checkpoint with the files as `turn` found them.
    pub fn before_turn(&self, turn: u32) -> usize {
        let earlier = self.moments().take_while(|moment| moment.turn() < turn);
        earlier.count().saturating_sub(1)
    }

    /// The commit that was checked out when the goal was set.
    pub fn first_commit(&self) -> Option<&str> {
        self.chain[0].user_work.as_ref()?.commit.as_deref()
    }

    fn latest(&mut self) -> Arc<Snapshot> {
        let files = self.files(self.last_number());
        Arc::clone(self.latest.insert(files))
    }

    /// The files of a checkpoint. The last one's may include ignored files, which do not count.
    pub fn files(&self, number: usize) -> Arc<Snapshot> {
        if let Some(latest) = self
            .latest
            .as_ref()
            .filter(|_| number == self.last_number())
        {
            return Arc::clone(latest);
        }
        let listed = self.chain[..=number]
            .iter()
            .flat_map(|header| &header.files);
        let changed: HashMap<&str, _> = listed.map(|(path, file)| (path.as_str(), file)).collect();
        let with_mode = |entry: &Entry, mode| Entry {
            mode,
            stamp: None,
            ..entry.clone()
        };
        let baseline = self.baseline.files().entries().iter();
        let mut entries: Vec<Entry> = baseline
            .filter(|entry| !entry.ignored && !changed.contains_key(&*entry.path))
            .map(|entry| with_mode(entry, self.chain[0].usual_mode(entry.kind)))
            .collect();
        let present = changed.into_values().flatten();
        entries.extend(present.map(|(entry, mode)| with_mode(entry, *mode)));
        Arc::new(Snapshot::new(entries))
    }
}

/// Maps each path that differs to its newer entry.
fn changes_between<'a>(
    older: &'a Snapshot,
    newer: &'a Snapshot,
) -> BTreeMap<&'a str, Option<&'a Entry>> {
    let all = differences(older, newer);
    all.map(|difference| (difference.path(), difference.after))
        .collect()
}
