//! Runs a check's commands again, in a scratch copy where some changes are undone.

use std::ops::Range;

use crate::{Change, Output, Result, Revision, text};

/// Lines of the baseline, and the current lines that replaced them. Either range may be empty.
///
/// Lines count from 0, and each ends after a `\n` byte.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    pub baseline: Range<usize>,
    pub current: Range<usize>,
}

/// A change to take back for one rerun.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Undo {
    pub path: String,
    /// Positions in the result of [`Reruns::hunks`]. `None` undoes the whole file.
    pub hunks: Option<Vec<usize>>,
}

impl Undo {
    pub fn file(path: impl Into<String>) -> Self {
        Self {
            path: path.into(),
            hunks: None,
        }
    }

    pub fn hunks(path: impl Into<String>, hunks: impl IntoIterator<Item = usize>) -> Self {
        Self {
            path: path.into(),
            hunks: Some(hunks.into_iter().collect()),
        }
    }
}

/// These cover every changed file, whatever `files` grants, but no ignored one. No secret is read.
pub trait Reruns {
    fn changes(&self) -> Vec<Change>;

    /// Returns one side of a change, or `None` if that side is missing or is over 8 MiB.
    fn read(&self, at: Revision, path: &str) -> Option<Vec<u8>>;

    /// Returns the hunks in order. There are none for a file that can only be undone whole: one
    /// that was added or removed, a link, or one over 8 MiB.
    fn hunks(&self, path: &str) -> Vec<Hunk>;

    /// Runs the check's commands with `undone` taken back. The error says why one of them did not
    /// run to its end. A check may do this 8 times.
    fn run(&self, undone: &[Undo]) -> Result<Vec<Output>>;
}

impl dyn Reruns + '_ {
    /// Reads one side of a change, and decodes it with [`text::decode`].
    pub fn text(&self, at: Revision, path: &str) -> Option<String> {
        Some(text::decode(&self.read(at, path)?).into_owned())
    }
}
