//! The layout of the state folder.
//!
//! ```text
//! plugins/DIGEST.wasm     the frozen plugins of every goal
//! packs/DIGEST.tar        the frozen packs
//! policies.lock           the pins of policies
//! workspaces/NAME-HASH/
//!   lock  server  stop  current  trust.json  secret-hashes.json
//!   goals/ID/             journal.jsonl, and the frozen plan and baseline
//!   conversations/HASH/   the same again, for each conversation under `hook --checks-only`
//! ```

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Durability, JournalReader, Lock, create_private_dir, if_present, replace_file};
use crate::goal::{Ending, Outcome, Progress};
use crate::hint::hinted;

pub const PLAN_FILE: &str = "plan.json";
const DELIVERED: &str = "delivered";

/// One workspace's part of the state folder.
#[derive(Clone, Debug)]
pub struct State {
    home: PathBuf,
    folder: PathBuf,
}

/// What another process asks of the owner.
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
            // It is cleared only once the other goal has been set.
            Self::Replace => Ending::new(Outcome::Paused, "Stopped to make way for another goal."),
        }
    }
}

#[derive(Clone, Debug)]
pub struct GoalDir {
    pub id: String,
    folder: PathBuf,
}

pub struct Message {
    pub text: String,
    file: PathBuf,
}

impl Message {
    /// The journal has it masked, so it is kept as typed for any later prompt.
    pub fn mark_delivered(self) -> Result<()> {
        Ok(fs_err::rename(
            &self.file,
            self.file.with_extension(DELIVERED),
        )?)
    }
}

impl GoalDir {
    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub fn journal(&self) -> PathBuf {
        self.file("journal.jsonl")
    }

    /// As its journal has it, whether or not anything runs it.
    pub fn progress(&self) -> Result<Progress> {
        JournalReader::open(&self.journal())?.fold()
    }

    fn has_started(&self) -> bool {
        // Only a journal that is surely missing or empty, since such a folder gets deleted.
        if_present(self.journal().metadata()).map_or(true, |journal| {
            journal.is_some_and(|journal| journal.len() > 0)
        })
    }

    /// Leaves a message for the next turn. Any process may, since each message is a file of its own.
    pub fn leave_message(&self, text: &str) -> Result<()> {
        let name = format!(
            "inbox/{}-{}.txt",
            Timestamp::now().as_nanosecond(),
            std::process::id()
        );
        replace_file(&self.file(&name), text.as_bytes(), Durability::Synced)
    }

    /// Those that wait for a turn, oldest first.
    pub fn messages(&self) -> Vec<Message> {
        self.inbox("txt")
    }

    /// Oldest first.
    pub fn delivered_messages(&self) -> Vec<Message> {
        self.inbox(DELIVERED)
    }

    fn inbox(&self, kind: &str) -> Vec<Message> {
        let files = std::fs::read_dir(self.file("inbox"))
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        let mut files: Vec<PathBuf> = files
            .filter(|file| file.extension().is_some_and(|extension| extension == kind))
            .collect();
        files.sort();
        files
            .into_iter()
            .filter_map(|file| {
                Some(Message {
                    text: std::fs::read_to_string(&file).ok()?,
                    file,
                })
            })
            .collect()
    }

    pub fn leave_answer(&self, request: &str, allowed: bool) -> Result<()> {
        replace_file(
            &self.file(&format!("answer-{request}")),
            allowed.to_string().as_bytes(),
            Durability::Unsynced,
        )
    }

    pub fn take_answer(&self, request: &str) -> Option<bool> {
        let file = self.file(&format!("answer-{request}"));
        let answer = std::fs::read_to_string(&file).ok()?;
        let _ = std::fs::remove_file(file);
        answer.parse().ok()
    }

    /// Adds a hard link to each of the files of `other` whose name is `wanted`.
    pub fn link_files_of(&self, other: &Self, wanted: impl Fn(&str) -> bool) -> Result<()> {
        for file in fs_err::read_dir(&other.folder)? {
            let name = file?.file_name().to_string_lossy().into_owned();
            if wanted(&name) {
                fs_err::hard_link(other.file(&name), self.file(&name))?;
            }
        }
        Ok(())
    }

    pub fn discard(&self) {
        let _ = std::fs::remove_dir_all(&self.folder);
    }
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

    /// A place for one conversation's own goal, laid out like the workspace's.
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
        }
        Ok(lock)
    }

    /// The process that holds the lock. Never call this while holding it: see [`Lock`].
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

    /// Makes a folder for a goal, which is not the workspace's goal until [`Self::set_current`].
    pub fn new_goal(&self, _owner: &Lock) -> Result<GoalDir> {
        // What a run that was killed before its goal was set has left.
        self.goal_folders()?
            .iter()
            .filter(|goal| !goal.has_started())
            .for_each(GoalDir::discard);
        let goal = self.unused_goal(|| {
            let random = uuid::Uuid::new_v4().simple().to_string();
            format!(
                "{}-{}",
                Timestamp::now().strftime("%Y%m%d-%H%M%S"),
                &random[..4]
            )
        });
        create_private_dir(&goal.folder)?;
        Ok(goal)
    }

    /// Two goals of one second can draw the same ID.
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
        )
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

    /// Whether a live process is running `goal`. For onlookers only, like [`Self::owner`].
    pub fn is_running(&self, goal: &GoalDir) -> Result<bool> {
        Ok(self.owner()?.is_some() && self.current()?.is_some_and(|current| current.id == goal.id))
    }

    /// A goal as an onlooker sees it: one that nobody runs is not active, whatever its journal says.
    pub fn observe(&self, goal: &GoalDir) -> Result<Progress> {
        self.observe_by(goal, || goal.progress())
    }

    pub(super) fn observe_by(
        &self,
        goal: &GoalDir,
        read: impl FnOnce() -> Result<Progress>,
    ) -> Result<Progress> {
        // Asking on both sides of the read keeps a run that starts or ends meanwhile from looking dead.
        let was_running = self.is_running(goal)?;
        let mut progress = read()?;
        if let Some(record) = progress.abandoned()
            && !was_running
            && !self.is_running(goal)?
        {
            progress.apply(record);
        }
        Ok(progress)
    }

    /// Whether the workspace's goal is active or paused. For onlookers only.
    pub fn has_open_goal(&self) -> bool {
        let goal = self
            .current()
            .ok()
            .flatten()
            .and_then(|goal| self.observe(&goal).ok());
        goal.is_some_and(|goal| {
            goal.ending
                .is_none_or(|ending| ending.outcome == Outcome::Paused)
        })
    }

    /// The workspace's goal, unless it was met or the user has cleared it. For onlookers only.
    pub fn unmet_goal(&self) -> Option<(GoalDir, Progress)> {
        let folder = self.current().ok()??;
        let progress = self.observe(&folder).ok()?;
        progress.is_unmet().then_some((folder, progress))
    }

    /// Deletes the frozen plugins and packs that no goal of any workspace names.
    pub fn drop_unused_code(&self) {
        let files = |folder: &str| {
            ignore::WalkBuilder::new(self.home.join(folder))
                .standard_filters(false)
                .build()
        };
        let plans = files("workspaces").map(|file| {
            let file = file?;
            anyhow::Ok(if file.file_name() == PLAN_FILE {
                fs_err::read_to_string(file.path())?
            } else {
                String::new()
            })
        });
        let Ok(plans) = plans.collect::<Result<String>>() else {
            return;
        };
        for file in files("plugins")
            .chain(files("packs"))
            .flatten()
            .filter(|file| file.depth() == 1)
        {
            // A goal that is being set has no plan yet.
            let age = file
                .metadata()
                .ok()
                .and_then(|metadata| metadata.modified().ok()?.elapsed().ok());
            let digest = file
                .path()
                .file_stem()
                .unwrap_or_default()
                .to_string_lossy();
            if age.is_some_and(|age| age > std::time::Duration::from_hours(1))
                && !plans.contains(&*digest)
            {
                let _ = std::fs::remove_file(file.path());
            }
        }
    }

    pub fn pack_file(&self, digest: &str) -> PathBuf {
        self.home.join("packs").join(format!("{digest}.tar"))
    }

    fn plugin_file(&self, digest: &str) -> PathBuf {
        self.home.join("plugins").join(format!("{digest}.wasm"))
    }

    pub fn keep_plugin<B: AsRef<[u8]>>(
        &self,
        digest: &str,
        bytes: impl FnOnce() -> B,
    ) -> Result<()> {
        if self.kept_plugin(digest).is_ok() {
            return Ok(());
        }
        replace_file(
            &self.plugin_file(digest),
            bytes().as_ref(),
            Durability::Synced,
        )
    }

    pub fn kept_plugin(&self, digest: &str) -> Result<Vec<u8>> {
        let path = self.plugin_file(digest);
        let bytes = fs_err::read(&path)?;
        ensure!(
            super::digest(&bytes) == digest,
            "{} is damaged",
            path.display()
        );
        Ok(bytes)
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
