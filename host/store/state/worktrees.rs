//! The copies of workspaces that goals work in, under `--worktree` and `--race`.
//!
//! Each copy is a workspace of its own, with its own lock and goals. Its record ties it to the
//! checkout that it was made from.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{GoalDir, State, new_id};
use crate::store::{self, Document, Lock, create_private_dir};

const FOLDER: &str = "worktrees";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Worktree {
    /// This is also the ID of the goal that it was made for.
    pub id: String,
    /// The root of the user's own workspace.
    pub checkout: PathBuf,
    /// The copy of the checkout, or of the whole repository around it.
    pub top: PathBuf,
    /// The counterpart of `checkout`, at or under `top`.
    pub root: PathBuf,
    /// The ID of the first racer, if this is one in a race.
    pub race: Option<String>,
    /// The checkpoint that `apply` last merged into the checkout.
    pub applied: Option<usize>,
    /// The checkpoint that it last took, to the checkout or to a branch.
    pub taken: Option<usize>,
}

impl Document for Worktree {
    const VERSION: u32 = 1;
}

#[derive(Clone)]
pub struct Worktrees {
    pub(super) home: PathBuf,
}

impl Worktrees {
    fn file(&self, id: &str, extension: &str) -> PathBuf {
        self.home.join(FOLDER).join(format!("{id}.{extension}"))
    }

    /// Makes an empty folder for a copy, and returns its ID and its real path.
    pub fn reserve(&self) -> Result<(String, PathBuf)> {
        create_private_dir(&self.home.join(FOLDER))?;
        let folders = fs_err::canonicalize(self.home.join(FOLDER))?;
        let id = std::iter::repeat_with(new_id).find(|id| !folders.join(id).exists());
        let id = id.expect("the IDs never end");
        fs_err::create_dir(folders.join(&id))?;
        Ok((id.clone(), folders.join(id)))
    }

    pub fn save(&self, worktree: &Worktree) -> Result<()> {
        store::save(&self.file(&worktree.id, "json"), worktree)
    }

    pub fn get(&self, id: &str) -> Option<Worktree> {
        store::load(&self.file(id, "json")).ok()?
    }

    /// The oldest comes first.
    pub fn of(&self, checkout: &Path) -> Vec<Worktree> {
        let files = std::fs::read_dir(self.home.join(FOLDER))
            .into_iter()
            .flatten()
            .flatten();
        let mut all: Vec<Worktree> = files
            .filter_map(|file| self.get(file.file_name().to_str()?.strip_suffix(".json")?))
            .filter(|worktree| worktree.checkout == checkout)
            .collect();
        all.sort_by(|a, b| a.id.cmp(&b.id));
        all
    }

    /// Every racer of the race that `worktree` is in. The first racer comes first.
    pub fn racers_with(&self, worktree: &Worktree) -> Vec<Worktree> {
        let mut racers = self.of(&worktree.checkout);
        racers.retain(|other| other.race.is_some() && other.race == worktree.race);
        racers.sort_by_key(|racer| racer.race.as_ref() != Some(&racer.id));
        racers
    }

    /// The worktree that the real path `folder` is in.
    pub fn around(&self, folder: &Path) -> Option<Worktree> {
        let is_copy = |above: &&Path| {
            above
                .parent()
                .is_some_and(|parent| parent.ends_with(FOLDER))
        };
        let ids = folder
            .ancestors()
            .filter(is_copy)
            .filter_map(|copy| copy.file_name()?.to_str());
        ids.filter_map(|id| self.get(id))
            .find(|worktree| folder.starts_with(&worktree.root))
    }

    pub fn state_of(&self, worktree: &Worktree) -> State {
        State::new(self.home.clone(), &worktree.root)
    }

    /// The goal that it was made for, once that has been set.
    pub fn goal_of(&self, worktree: &Worktree) -> Option<GoalDir> {
        Some(self.state_of(worktree).goal(worktree.id.clone())).filter(GoalDir::has_started)
    }

    /// The time since its record was last written.
    pub fn age(&self, worktree: &Worktree) -> Option<Duration> {
        let record = self.file(&worktree.id, "json").metadata().ok()?;
        record.modified().ok()?.elapsed().ok()
    }

    /// Deletes its goals and its record. The copy itself must have been removed.
    pub fn forget(&self, worktree: &Worktree) {
        let _ = std::fs::remove_dir_all(self.state_of(worktree).folder);
        for extension in ["start", "json"] {
            let _ = std::fs::remove_file(self.file(&worktree.id, extension));
        }
    }

    /// While the result is held, no racer of `race` takes its first turn.
    pub fn hold_start(&self, race: &str) -> Result<Option<Lock>> {
        Lock::try_take(&self.file(race, "start"))
    }

    pub fn is_start_held(&self, race: &str) -> bool {
        Lock::owner(&self.file(race, "start")).is_ok_and(|owner| owner.is_some())
    }
}
