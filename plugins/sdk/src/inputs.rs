//! What a check can see.

use serde::de::DeserializeOwned;

use crate::{Context, Output, Result, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Revision {
    /// The moment the goal was set.
    Baseline,
    Current,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    pub path: String,
    pub size: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    Added,
    Modified,
    Removed,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub path: String,
    pub kind: ChangeKind,
}

/// What a scan said of one file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fact<T> {
    pub path: String,
    pub value: T,
}

/// The granted files and the output of the check's commands. Lists are sorted by path or name.
///
/// Asking for a path that is not granted ends the check as an error.
pub trait Inputs {
    fn files(&self, at: Revision) -> &[File];

    /// `None` when there is no such file at that revision.
    fn read(&self, at: Revision, path: &str) -> Option<Vec<u8>>;

    /// The files whose content or mode differs from the baseline.
    fn changes(&self) -> Vec<Change>;

    /// `None` when the commands did not run to their end at that revision.
    fn outputs(&self, at: Revision) -> Option<Vec<Output>>;

    /// Facts as the host keeps them. [`Scan::facts`](crate::Scan::facts) gives them typed.
    fn encoded_facts(&self, at: Revision) -> Result<Vec<Fact<String>>>;
}

impl dyn Inputs + '_ {
    /// The paths of the granted files, as they are now.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        let files = self.files(Revision::Current);
        files.iter().map(|file| file.path.as_str())
    }

    /// Whether there is a file at `path` now. As with reading it, a path that is not granted ends the check as an error.
    pub fn exists(&self, path: &str) -> bool {
        self.is_listed(path) || self.read(Revision::Current, path).is_some()
    }

    /// Whether `path` is among the granted files now. For a path that a tool wrote, which may lie anywhere.
    pub fn is_listed(&self, path: &str) -> bool {
        self.files(Revision::Current)
            .binary_search_by(|file| file.path.as_str().cmp(path))
            .is_ok()
    }

    /// A file through [`text::decode`].
    pub fn text(&self, at: Revision, path: &str) -> Option<String> {
        Some(text::decode(&self.read(at, path)?).into_owned())
    }

    pub fn json<T: DeserializeOwned>(&self, at: Revision, path: &str) -> Result<Option<T>> {
        self.text(at, path)
            .map(|text| serde_json::from_str(&text))
            .transpose()
            .with_context(|| format!("cannot read {path}"))
    }

    /// What the check's commands produced just now: at least one output.
    pub fn commands(&self) -> Result<Vec<Output>> {
        self.outputs(Revision::Current)
            .filter(|outputs| !outputs.is_empty())
            .context("this check needs a `run` command")
    }
}
