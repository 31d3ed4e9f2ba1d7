//! The inputs that a check can read: files, changes, command output and scanned facts.

use serde::de::DeserializeOwned;

use crate::{Context, Output, Reruns, Result, text};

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

/// The result of [`Scan::scan`](crate::Scan::scan) for one file.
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

    /// Returns a file's content, or `None` if there is no such file at that revision.
    fn read(&self, at: Revision, path: &str) -> Option<Vec<u8>>;

    /// Lists the files whose content or mode differs from the baseline.
    fn changes(&self) -> Vec<Change>;

    /// Returns the commands' output, or `None` if they did not run to their end at that revision.
    fn outputs(&self, at: Revision) -> Option<Vec<Output>>;

    /// Returns the facts as JSON strings. [`Scan::facts`](crate::Scan::facts) parses them.
    fn encoded_facts(&self, at: Revision) -> Result<Vec<Fact<String>>>;

    /// Returns the check's `files` globs.
    fn globs(&self) -> Vec<String>;

    /// Using the result ends the check as an error unless it sets
    /// [`Check::NEEDS_RERUNS`](crate::Check::NEEDS_RERUNS).
    fn reruns(&self) -> &dyn Reruns;

    /// Returns the globs of `--allow-tests`. Tests of these names or paths may change or go.
    fn allowed_tests(&self) -> Vec<String>;

    /// Says that the user may approve the failure that this check is about to report. Call it only
    /// if every reason for the failure is a change that could be the very task.
    ///
    /// `subjects` name those reasons in a way that stays the same from run to run, and `paths` are
    /// the changed files to show. An approval lasts while both, and the files' content, stay.
    fn offer_approval(&self, subjects: &[String], paths: &[String]);
}

impl dyn Inputs + '_ {
    /// Lists the paths of the granted files, as they are now.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        let files = self.files(Revision::Current);
        files.iter().map(|file| file.path.as_str())
    }

    /// Returns whether there is a file at `path` now. As with reading it, a path that is not
    /// granted ends the check as an error.
    pub fn exists(&self, path: &str) -> bool {
        self.is_listed(path) || self.read(Revision::Current, path).is_some()
    }

    /// Returns whether `path` is among the granted files now. This never ends the check, so use it
    /// for a path from a tool's output, which may lie anywhere.
    pub fn is_listed(&self, path: &str) -> bool {
        self.files(Revision::Current)
            .binary_search_by(|file| file.path.as_str().cmp(path))
            .is_ok()
    }

    /// Reads a file, and decodes it with [`text::decode`].
    pub fn text(&self, at: Revision, path: &str) -> Option<String> {
        Some(text::decode(&self.read(at, path)?).into_owned())
    }

    pub fn json<T: DeserializeOwned>(&self, at: Revision, path: &str) -> Result<Option<T>> {
        self.text(at, path)
            .map(|text| serde_json::from_str(&text))
            .transpose()
            .with_context(|| format!("cannot read {path}"))
    }

    /// Returns the current output of the check's commands. It is an error if the check has none.
    pub fn commands(&self) -> Result<Vec<Output>> {
        self.outputs(Revision::Current)
            .filter(|outputs| !outputs.is_empty())
            .context("this check needs a `run` command")
    }
}
