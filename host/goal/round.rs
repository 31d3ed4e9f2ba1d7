//! What happened while some checks were measured, in order.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::CheckResult;

pub type ContentHash = [u8; 20];

/// The workspace's files at one moment. The rules only ever compare two of them.
pub trait Files: Clone {
    /// The changes are sorted by path.
    fn differences_from(&self, older: &Self) -> Vec<FileChange>;
}

#[derive(Clone, Debug)]
pub struct FileChange {
    pub path: Arc<str>,
    /// `None` for a file that was added.
    pub before: Option<ContentHash>,
    /// `None` for a file that was removed.
    pub after: Option<ContentHash>,
    /// Tells a plain file from an executable one or a link.
    pub mode: u8,
}

impl FileChange {
    pub fn kind(&self) -> ChangeKind {
        match (self.before, self.after) {
            (None, _) => ChangeKind::Added,
            (_, None) => ChangeKind::Removed,
            _ => ChangeKind::Modified,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Added,
    Modified,
    Removed,
}

impl fmt::Display for ChangeKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

pub enum Observation<F> {
    /// The files, when no command has run since they were last seen.
    Files(F),
    /// A command that these checks share has run, and has left these files.
    Command { checks: Vec<String>, files: F },
    /// What a plugin made of its commands' output, and of the files as they were last seen.
    Result(Box<CheckResult>),
}

pub struct Round<F> {
    /// The files before any command ran.
    pub start: F,
    pub observations: Vec<Observation<F>>,
    /// No process of the worker's could run, so each write during a command is that command's.
    pub is_exclusive: bool,
    /// Processes of the worker were suspended, and a command may have needed one, such as a server.
    pub had_suspended: bool,
}

impl<F> Round<F> {
    pub fn new(start: F) -> Self {
        Self {
            start,
            observations: Vec::new(),
            is_exclusive: false,
            had_suspended: false,
        }
    }

    /// The files as they were last seen.
    pub fn files(&self) -> &F {
        let newest = self
            .observations
            .iter()
            .rev()
            .find_map(|observation| match observation {
                Observation::Files(files) | Observation::Command { files, .. } => Some(files),
                Observation::Result(_) => None,
            });
        newest.unwrap_or(&self.start)
    }

    pub fn results(&self) -> impl Iterator<Item = &CheckResult> {
        self.observations
            .iter()
            .filter_map(|observation| match observation {
                Observation::Result(result) => Some(&**result),
                _ => None,
            })
    }
}
