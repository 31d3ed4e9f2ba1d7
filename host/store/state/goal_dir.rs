//! One goal's folder in the state folder.

use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;

use crate::goal::GoalState;
use crate::store::{Durability, JournalReader, if_present, replace_file};

pub const PLAN_FILE: &str = "plan.json";

/// The extensions of a message's file, before and after the worker is given it.
const WAITING: &str = "txt";
const DELIVERED: &str = "delivered";

#[derive(Clone, Debug)]
pub struct GoalDir {
    pub id: String,
    pub(super) folder: PathBuf,
}

/// A message from `say`, as the user typed it.
pub struct Message {
    pub text: String,
    file: PathBuf,
}

impl Message {
    /// The file is kept for later prompts, because the journal's copy is masked.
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

    /// The goal as its journal has it, whether or not a process still runs it.
    pub fn read_state(&self) -> Result<GoalState> {
        JournalReader::open(&self.journal())?.fold()
    }

    /// A folder whose goal never started gets deleted, so any doubt counts as started.
    pub(super) fn has_started(&self) -> bool {
        match if_present(self.journal().metadata()) {
            Ok(Some(journal)) => journal.len() > 0,
            Ok(None) => false,
            Err(_) => true,
        }
    }

    /// Leaves a message for the next turn. It needs no lock, since each message is its own file.
    pub fn leave_message(&self, text: &str) -> Result<()> {
        let time = Timestamp::now().as_nanosecond();
        let name = format!("inbox/{time}-{}.{WAITING}", std::process::id());
        replace_file(&self.file(&name), text.as_bytes(), Durability::Synced)
    }

    /// The oldest comes first.
    pub fn waiting_messages(&self) -> Vec<Message> {
        self.inbox(WAITING)
    }

    /// The oldest comes first.
    pub fn delivered_messages(&self) -> Vec<Message> {
        self.inbox(DELIVERED)
    }

    fn inbox(&self, wanted: &str) -> Vec<Message> {
        let entries = std::fs::read_dir(self.file("inbox"))
            .into_iter()
            .flatten()
            .flatten();
        let mut files: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
        files.retain(|file| {
            file.extension()
                .is_some_and(|extension| extension == wanted)
        });
        files.sort();
        let read = |file: PathBuf| {
            let text = std::fs::read_to_string(&file).ok()?;
            Some(Message { text, file })
        };
        files.into_iter().filter_map(read).collect()
    }

    /// Leaves the page's answer to a permission request, for the process that runs the goal.
    pub fn leave_answer(&self, request: &str, allowed: bool) -> Result<()> {
        let file = self.answer_file(request);
        replace_file(&file, allowed.to_string().as_bytes(), Durability::Unsynced)
    }

    pub fn take_answer(&self, request: &str) -> Option<bool> {
        let file = self.answer_file(request);
        let answer = std::fs::read_to_string(&file).ok()?;
        let _ = std::fs::remove_file(file);
        answer.parse().ok()
    }

    fn answer_file(&self, request: &str) -> PathBuf {
        self.file(&format!("answer-{request}"))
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
