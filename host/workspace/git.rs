//! Asks the user's git about a repository, and never changes it.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::root::is_of_home;
use super::snapshot::escape;
use super::{Entry, Kind, Snapshot};
use crate::hint::hinted;
use crate::process::{GitCommand, GitFailure};
use crate::text::encoding::decode;

#[derive(Clone)]
pub struct Git {
    folder: PathBuf,
    top: PathBuf,
}

/// One record of `git ls-tree`.
pub struct TreeEntry<'a> {
    /// Relative to the folder that was asked about.
    pub path: &'a [u8],
    pub mode: &'a [u8],
    pub object: &'a [u8],
}

impl<'a> TreeEntry<'a> {
    pub fn parse(record: &'a [u8]) -> Option<Self> {
        let (about, path) = record.split_at(memchr::memchr(b'\t', record)?);
        let (mode, rest) = about.split_at_checked(6)?;
        Some(Self {
            path: &path[1..],
            mode,
            object: rest
                .strip_prefix(b" blob ")
                .or_else(|| rest.strip_prefix(b" commit "))?,
        })
    }

    pub fn kind(&self) -> Kind {
        match self.mode {
            b"120000" => Kind::Link,
            b"100755" => Kind::Executable,
            _ => Kind::File,
        }
    }
}

/// The files in the index, with those of submodules, as `git ls-files -t` lists them.
#[derive(Default)]
pub struct Tracked(Vec<u8>);

impl Tracked {
    fn paths(&self) -> impl Iterator<Item = &[u8]> {
        records(&self.0).filter_map(|record| record.get(2..))
    }

    /// With `prefix` before each path.
    pub fn under(&self, prefix: &[u8]) -> Snapshot {
        Snapshot::new(
            self.paths()
                .map(|path| Entry::new(&[prefix, path].concat(), Kind::File, 0, 0))
                .collect(),
        )
    }

    pub fn as_snapshot(&self) -> Snapshot {
        Snapshot::new(
            self.paths()
                .map(|path| Entry::new(path, Kind::File, 0, 0))
                .collect(),
        )
    }

    /// Sorted.
    pub fn not_in(&self, files: &Snapshot) -> Vec<String> {
        // git's order is a snapshot's, but for escaped names, so only a miss has to be made sure of.
        let mut rest = files
            .entries()
            .iter()
            .map(|entry| entry.path.as_bytes())
            .peekable();
        let missed = self.paths().filter(|path| {
            std::iter::from_fn(|| rest.next_if(|known| known <= path)).all(|known| known != *path)
        });
        let mut paths: Vec<String> = missed
            .map(escape)
            .filter(|path| files.get(path).is_none())
            .collect();
        paths.sort_unstable();
        paths
    }

    /// Those that git does not expect on the disk.
    pub fn skipping_worktree(&self) -> impl Iterator<Item = &[u8]> {
        records(&self.0).filter_map(|record| record.strip_prefix(b"S "))
    }

    /// Those that a sparse checkout leaves off the disk.
    pub fn left_out(&self, root: &Path) -> BTreeSet<String> {
        self.skipping_worktree()
            .filter(|path| {
                root.join(OsStr::from_bytes(path))
                    .symlink_metadata()
                    .is_err()
            })
            .map(escape)
            .collect()
    }
}

/// An empty `.git` is none. Codex's sandbox makes one for each command, and leaves it when it is stopped.
pub fn is_repository(folder: &Path) -> bool {
    folder.join(".git").is_file() || folder.join(".git/HEAD").exists()
}

pub fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr::memchr_iter(0, output)
        .map(move |end| &output[std::mem::replace(&mut start, end + 1)..end])
}

impl Git {
    /// `None` outside a repository, in a folder that its repository ignores, and where there is no git.
    /// A repository of the whole home folder does not count for the projects in it.
    pub fn open(folder: &Path) -> Result<Option<Self>> {
        let top = folder
            .ancestors()
            .find(|top| is_repository(top))
            .filter(|top| !is_of_home(top, folder));
        let Some(top) = top.filter(|_| which::which("git").is_ok()) else {
            return Ok(None);
        };
        let git = Self {
            folder: folder.to_owned(),
            top: top.to_owned(),
        };
        let is_ignored = top != folder && git.look_up(&["check-ignore", "-q", "."])?.is_some();
        Ok((!is_ignored).then_some(git))
    }

    pub fn top(&self) -> &Path {
        &self.top
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The way to the folder from the top of its repository.
    pub fn inside_repository(&self) -> &Path {
        self.folder
            .strip_prefix(&self.top)
            .expect("the top is one of its ancestors")
    }

    pub fn ask_with(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        GitCommand::new(&self.folder, arguments).stdin(input).run()
    }

    /// A file in `.git`. Only git knows where a linked worktree or a submodule keeps it.
    pub fn own_file(&self, name: &str) -> Result<PathBuf> {
        match self.top.join(".git") {
            plain if plain.is_dir() => Ok(plain.join(name)),
            _ => {
                let path = self.ask(&["rev-parse", "--git-path", name])?;
                Ok(self.folder.join(OsStr::from_bytes(path.trim_ascii_end())))
            }
        }
    }

    pub fn ask(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        self.ask_with(arguments, &[])
    }

    /// For a subcommand that says "there is none" with exit code 1. Any other failure is an error.
    pub fn look_up(&self, arguments: &[&str]) -> Result<Option<Vec<u8>>> {
        match self.ask(arguments) {
            Ok(stdout) => Ok(Some(stdout)),
            Err(error) => match error.downcast_ref::<GitFailure>() {
                Some(failure) if failure.status.code() == Some(1) => Ok(None),
                _ => Err(error),
            },
        }
    }

    fn look_up_object(&self, arguments: &[&str]) -> Result<Option<String>> {
        Ok(self
            .look_up(arguments)?
            .map(|found| decode(&found).trim().to_owned()))
    }

    /// `None` when `revision` names no commit.
    pub fn commit(&self, revision: &str) -> Result<Option<String>> {
        let commit = format!("{revision}^{{commit}}");
        self.look_up_object(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &commit,
        ])
    }

    /// `None` in a repository with no commit yet.
    pub fn head(&self) -> Result<Option<String>> {
        let head = self.commit("HEAD")?;
        // A branch that names a lost commit must not pass for a new one.
        if head.is_none()
            && self
                .look_up(&["rev-parse", "--verify", "--quiet", "HEAD"])?
                .is_some()
        {
            return Err(hinted(
                "git cannot read the commit at HEAD",
                "`git fsck` says what is damaged",
            ));
        }
        Ok(head)
    }

    /// The newest commit that `commit` shares with HEAD, and with whatever is being merged into HEAD.
    pub fn merge_base(&self, commit: &str) -> Result<Option<String>> {
        let mut arguments = vec!["merge-base", commit, "HEAD"];
        if self.own_file("MERGE_HEAD")?.exists() {
            arguments.push("MERGE_HEAD");
        }
        self.look_up_object(&arguments)
    }

    pub fn is_shallow(&self) -> Result<bool> {
        Ok(self
            .ask(&["rev-parse", "--is-shallow-repository"])?
            .starts_with(b"true"))
    }

    /// In seconds since 1970.
    pub fn commit_time(&self, commit: &str) -> Result<i64> {
        let listed = self.ask(&["rev-list", "--timestamp", "--max-count=1", commit, "--"])?;
        let seconds = decode(&listed)
            .split(' ')
            .next()
            .and_then(|seconds| seconds.parse().ok());
        seconds.context("git gives a commit's time in an unknown form")
    }

    pub fn tracked(&self) -> Result<Tracked> {
        self.ask(&["ls-files", "-z", "-t", "--recurse-submodules"])
            .map(Tracked)
    }

    /// Whether the executable bit on disk means anything here.
    pub fn keeps_modes(&self) -> Result<bool> {
        let setting = self.look_up(&["config", "--type=bool", "core.fileMode"])?;
        Ok(setting.is_none_or(|answer| answer.starts_with(b"true")))
    }
}
