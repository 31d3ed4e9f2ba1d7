//! The layout of the state folder.
//!
//! ```text
//! plugins/DIGEST.wasm     the frozen plugins of every goal
//! packs/DIGEST.tar        the frozen packs
//! policies.lock           the pins of policies
//! folders/IDENTITY.json   where a workspace was last seen, by its inode
//! worktrees/ID/           the copy that a goal works in, and its record ID.json
//! workspaces/NAME-HASH/
//!   lock  server  stop  setting  current  trust.json  secret-hashes.json  workspace.json
//!   goals/ID/             journal.jsonl, the frozen plan and baseline, and checkpoints/
//!   conversations/HASH/   the same again, for each conversation under `hook --checks-only`
//! ```

mod frozen_code;
mod goal_dir;
mod moves;
mod worktrees;

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use frozen_code::FrozenCode;
pub use goal_dir::{GoalDir, PLAN_FILE};
pub use worktrees::{Worktree, Worktrees};

use super::{Durability, Lock, create_private_dir, if_present, replace_file};
use crate::goal::{Ending, GoalState, Outcome};
use crate::hint::hinted;

/// One workspace's part of the state folder.
#[derive(Clone, Debug)]
pub struct State {
    home: PathBuf,
    folder: PathBuf,
}

/// How another process asks the one that runs the goal to stop.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Stop {
    Pause,
    Clear,
    Replace,
}

impl Stop {
    pub fn ending(self) -> Ending {
        match self {
            Self::Pause => Ending::new(Outcome::Paused, "Paused by the user."),
            Self::Clear => Ending::new(Outcome::Cleared, "Cleared by the user."),
            // The goal is cleared only once its replacement has been set, which may yet fail.
            Self::Replace => Ending::new(Outcome::Paused, "Stopped to make way for another goal."),
        }
    }
}

fn new_id() -> String {
    let random = uuid::Uuid::new_v4().simple().to_string();
    format!(
        "{}-{}",
        Timestamp::now().strftime("%Y%m%d-%H%M%S"),
        &random[..4]
    )
}

/// Whether `text` has the form of a whole ID.
pub fn is_id(text: &str) -> bool {
    let is_hex = text.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    is_hex && text.split('-').map(str::len).eq([8, 6, 4])
}

impl State {
    pub fn new(home: PathBuf, workspace: &Path) -> Self {
        let hash = blake3::hash(workspace.as_os_str().as_bytes()).to_hex();
        let name = workspace.file_name().unwrap_or_default().to_string_lossy();
        let name: String = name
            .chars()
            .filter(char::is_ascii_alphanumeric)
            .take(32)
            .collect();
        Self {
            folder: home
                .join("workspaces")
                .join(format!("{name}-{}", &hash[..16])),
            home,
        }
    }

    /// The state of one conversation under `hook --checks-only`, laid out like a workspace's.
    pub fn of_conversation(&self, session: &str) -> Self {
        let name = &super::digest(session.as_bytes())[..16];
        Self {
            home: self.home.clone(),
            folder: self.folder.join("conversations").join(name),
        }
    }

    pub fn forget_conversation(&self, session: &str) {
        let _ = std::fs::remove_dir_all(self.of_conversation(session).folder);
    }

    pub fn secrets_file(&self) -> PathBuf {
        self.folder.join("secret-hashes.json")
    }

    pub fn trust_file(&self) -> PathBuf {
        self.folder.join("trust.json")
    }

    /// `None` while another process owns the goal.
    pub fn try_lock(&self) -> Result<Option<Lock>> {
        create_private_dir(&self.folder)?;
        let lock = Lock::try_take(&self.folder.join("lock"))?;
        if lock.is_some() {
            // A request to an earlier owner is not meant for this one.
            if_present(fs_err::remove_file(self.folder.join("stop")))?;
            if_present(fs_err::remove_file(self.folder.join("setting")))?;
        }
        Ok(lock)
    }

    /// The ID of the process that holds the lock.
    pub fn owner(&self) -> Result<Option<i32>> {
        Lock::owner(&self.folder.join("lock"))
    }

    /// While the result is held, a request for permission waits for an answer from the page.
    pub fn announce_server(&self) -> Result<Option<Lock>> {
        create_private_dir(&self.folder)?;
        Lock::try_take(&self.folder.join("server"))
    }

    pub fn is_served(&self) -> bool {
        Lock::owner(&self.folder.join("server")).is_ok_and(|owner| owner.is_some())
    }

    pub fn request_stop(&self, stop: Stop) -> Result<()> {
        replace_file(
            &self.folder.join("stop"),
            &serde_json::to_vec(&stop)?,
            Durability::Unsynced,
        )
    }

    pub fn requested_stop(&self) -> Option<Stop> {
        serde_json::from_slice(&std::fs::read(self.folder.join("stop")).ok()?).ok()
    }

    fn goal(&self, id: String) -> GoalDir {
        GoalDir {
            folder: self.folder.join("goals").join(&id),
            id,
        }
    }

    /// Tells other processes that the owner is setting a goal with this condition.
    pub fn announce_goal(&self, condition: &str, _owner: &Lock) -> Result<()> {
        replace_file(
            &self.folder.join("setting"),
            condition.as_bytes(),
            Durability::Unsynced,
        )
    }

    /// The condition of a new goal whose baseline is being measured. It is not masked.
    pub fn goal_being_set(&self) -> Result<Option<String>> {
        let condition = if_present(fs_err::read_to_string(self.folder.join("setting")))?;
        Ok(self.owner()?.and(condition))
    }

    /// Makes a folder for a goal, which is not the workspace's goal until [`Self::set_current`].
    pub fn new_goal(&self, _owner: &Lock, mut preferred_id: Option<String>) -> Result<GoalDir> {
        // A run that was killed before its goal was set leaves a folder with no journal.
        self.goal_folders()?
            .iter()
            .filter(|goal| !goal.has_started())
            .for_each(GoalDir::discard);
        let goal = self.unused_goal(|| preferred_id.take().unwrap_or_else(new_id));
        create_private_dir(&goal.folder)?;
        Ok(goal)
    }

    /// Draws IDs until one is free, since two goals in the same second can draw the same one.
    fn unused_goal(&self, mut draw: impl FnMut() -> String) -> GoalDir {
        loop {
            let goal = self.goal(draw());
            if !goal.folder.exists() {
                return goal;
            }
        }
    }

    pub fn set_current(&self, goal: &GoalDir, _owner: &Lock) -> Result<()> {
        replace_file(
            &self.folder.join("current"),
            goal.id.as_bytes(),
            Durability::Synced,
        )?;
        if_present(fs_err::remove_file(self.folder.join("setting")))?;
        Ok(())
    }

    /// The workspace's goal, or its last one.
    pub fn current(&self) -> Result<Option<GoalDir>> {
        let id = if_present(fs_err::read_to_string(self.folder.join("current")))?;
        Ok(id.map(|id| self.goal(id)).filter(GoalDir::has_started))
    }

    fn goal_folders(&self) -> Result<Vec<GoalDir>> {
        let entries = if_present(fs_err::read_dir(self.folder.join("goals")))?
            .into_iter()
            .flatten();
        entries
            .map(|entry| Ok(self.goal(entry?.file_name().to_string_lossy().into_owned())))
            .collect()
    }

    pub fn goals(&self) -> Result<Vec<GoalDir>> {
        Ok(self
            .goal_folders()?
            .into_iter()
            .filter(GoalDir::has_started)
            .collect())
    }

    /// The goal whose ID starts or ends with `part`.
    pub fn find(&self, part: &str) -> Result<GoalDir> {
        let mut found = self.goals()?;
        found.retain(|goal| goal.id.starts_with(part) || goal.id.ends_with(part));
        let hint = "`goalpost list` shows the IDs";
        match found.len() {
            1 => Ok(found.remove(0)),
            0 => Err(hinted(format!("this workspace has no goal `{part}`"), hint)),
            count => Err(hinted(format!("`{part}` fits {count} goals"), hint)),
        }
    }

    /// Whether a live process is running `goal`.
    pub fn is_running(&self, goal: &GoalDir) -> Result<bool> {
        Ok(self.owner()?.is_some() && self.current()?.is_some_and(|current| current.id == goal.id))
    }

    /// Reads a goal's state without owning it. A goal whose process has died is given as ended,
    /// although its journal still says that it is active.
    pub fn observe(&self, goal: &GoalDir) -> Result<GoalState> {
        self.observe_by(goal, || goal.read_state())
    }

    pub(super) fn observe_by(
        &self,
        goal: &GoalDir,
        read: impl FnOnce() -> Result<GoalState>,
    ) -> Result<GoalState> {
        // The lock is looked at before and after the read, so that a run which starts or ends
        // meanwhile is not taken for a dead one.
        let was_running = self.is_running(goal)?;
        let mut state = read()?;
        if let Some(record) = state.progress.abandoned()
            && !was_running
            && !self.is_running(goal)?
        {
            state.apply(&record);
        }
        Ok(state)
    }

    /// Whether the workspace's goal is active or paused.
    pub fn has_open_goal(&self) -> bool {
        self.unmet_goal()
            .is_some_and(|(_, state)| state.progress.is_open())
    }

    /// The workspace's goal, unless it was met or the user has cleared it.
    pub fn unmet_goal(&self) -> Option<(GoalDir, GoalState)> {
        let folder = self.current().ok()??;
        let state = self.observe(&folder).ok()?;
        state.progress.is_unmet().then_some((folder, state))
    }

    /// The state of every workspace that has had a goal or been trusted.
    pub fn all(&self) -> Vec<Self> {
        let folders = std::fs::read_dir(self.home.join("workspaces"))
            .into_iter()
            .flatten()
            .flatten();
        folders
            .map(|folder| Self {
                home: self.home.clone(),
                folder: folder.path(),
            })
            .collect()
    }

    pub fn worktrees(&self) -> Worktrees {
        Worktrees {
            home: self.home.clone(),
        }
    }

    pub fn frozen_code(&self) -> FrozenCode {
        FrozenCode {
            home: self.home.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_goal_never_takes_the_folder_of_an_older_one() {
        let home = tempfile::tempdir().unwrap();
        let state = State::new(home.path().to_owned(), Path::new("/project"));
        create_private_dir(&state.goal("taken".to_owned()).folder).unwrap();
        let mut ids = ["taken", "free"].into_iter();
        assert_eq!(
            state.unused_goal(|| ids.next().unwrap().to_owned()).id,
            "free"
        );
    }
}
