//! Asks the user's git about a repository, and never changes the repository.

mod blobs;
mod index;
mod scratch;
mod tracked;
mod tree;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub use blobs::BlobReader;
pub use index::hashes as index_hashes;
pub use scratch::ScratchTree;
pub use tracked::Tracked;
pub use tree::{Tree, TreeEntry};

use super::paths::as_path;
use super::root::is_dotfiles_root;
use crate::hint::hinted;
use crate::process::{GitCommand, GitFailure};
use crate::text::encoding::decode;

const UNSHALLOW_HINT: &str =
    "fetch the history with `git fetch --unshallow`, or `fetch-depth: 0` in GitHub Actions";

/// Runs git in one folder of a repository.
#[derive(Clone)]
pub struct Git {
    folder: PathBuf,
    top: PathBuf,
}

/// An empty `.git` folder does not count. Codex's sandbox makes one for each command, and leaves it
/// behind if it is killed.
pub fn is_repository(folder: &Path) -> bool {
    folder.join(".git").is_file() || folder.join(".git/HEAD").exists()
}

/// Splits the output of a git command that was given `-z`.
pub fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr::memchr_iter(0, output).map(move |end| {
        let record = &output[start..end];
        start = end + 1;
        record
    })
}

impl Git {
    /// Returns `None` outside a repository, in a folder that its repository ignores, and if git is
    /// not installed. A repository of the whole home folder does not count for the projects in it.
    pub fn open(folder: &Path) -> Result<Option<Self>> {
        let Some(top) = folder.ancestors().find(|top| is_repository(top)) else {
            return Ok(None);
        };
        if is_dotfiles_root(top, folder) || which::which("git").is_err() {
            return Ok(None);
        }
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

    /// Returns the folder's path from the top of its repository.
    pub fn relative_folder(&self) -> &Path {
        self.folder
            .strip_prefix(&self.top)
            .expect("the top is one of its ancestors")
    }

    fn command(&self, arguments: &[&str]) -> GitCommand<'static> {
        GitCommand::new(&self.folder, arguments)
    }

    fn run(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        self.command(arguments).run()
    }

    /// Runs a subcommand that exits with 1 when it finds nothing. Any other failure is an error.
    pub fn look_up(&self, arguments: &[&str]) -> Result<Option<Vec<u8>>> {
        match self.run(arguments) {
            Ok(stdout) => Ok(Some(stdout)),
            Err(error) => match error.downcast_ref::<GitFailure>() {
                Some(failure) if failure.status.code() == Some(1) => Ok(None),
                _ => Err(error),
            },
        }
    }

    fn look_up_object(&self, arguments: &[&str]) -> Result<Option<String>> {
        let found = self.look_up(arguments)?;
        Ok(found.map(|object| decode(&object).trim().to_owned()))
    }

    /// Locates a file in `.git`. Only git knows where a linked worktree or a submodule keeps it.
    pub fn git_path(&self, name: &str) -> Result<PathBuf> {
        let git_folder = self.top.join(".git");
        if git_folder.is_dir() {
            return Ok(git_folder.join(name));
        }
        let path = self.run(&["rev-parse", "--git-path", name])?;
        Ok(self.folder.join(as_path(path.trim_ascii_end())))
    }

    /// Returns `None` if `revision` names no commit.
    fn commit(&self, revision: &str) -> Result<Option<String>> {
        let commit = format!("{revision}^{{commit}}");
        self.look_up_object(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &commit,
        ])
    }

    /// Returns `None` in a repository that has no commit yet.
    pub fn head(&self) -> Result<Option<String>> {
        if let Some(head) = self.commit("HEAD")? {
            return Ok(Some(head));
        }
        // If HEAD has an ID but no commit, the repository is damaged and not new.
        match self.look_up(&["rev-parse", "--verify", "--quiet", "HEAD"])? {
            Some(_) => Err(hinted(
                "git cannot read the commit at HEAD",
                "`git fsck` says what is damaged",
            )),
            None => Ok(None),
        }
    }

    /// Returns the newest commit that `commit` shares with HEAD, or with a merge in progress.
    fn merge_base(&self, commit: &str) -> Result<Option<String>> {
        let mut arguments = vec!["merge-base", commit, "HEAD"];
        if self.git_path("MERGE_HEAD")?.exists() {
            arguments.push("MERGE_HEAD");
        }
        self.look_up_object(&arguments)
    }

    fn is_shallow(&self) -> Result<bool> {
        let answer = self.run(&["rev-parse", "--is-shallow-repository"])?;
        Ok(answer.starts_with(b"true"))
    }

    /// Returns the time in seconds since 1970.
    fn commit_time(&self, commit: &str) -> Result<i64> {
        let answer = self.run(&["rev-list", "--timestamp", "--max-count=1", commit, "--"])?;
        let answer = decode(&answer);
        let seconds = answer.split(' ').next().and_then(|word| word.parse().ok());
        seconds.context("git gives a commit's time in an unknown form")
    }

    /// Returns whether git takes notice of the executable bit on disk.
    pub fn tracks_file_modes(&self) -> Result<bool> {
        let setting = self.look_up(&["config", "--type=bool", "core.fileMode"])?;
        Ok(setting.is_none_or(|answer| answer.starts_with(b"true")))
    }
}

/// Returns the merge base of `revision` and HEAD, or an error that says why there is none.
pub fn merge_base_with_head(git: &Git, revision: &str) -> Result<String> {
    let (commit, head) = rayon::join(|| git.commit(revision), || git.head());
    let Some(commit) = commit? else {
        let hint = if git.is_shallow()? {
            UNSHALLOW_HINT
        } else {
            "check the name, or `git fetch` it first"
        };
        return Err(hinted(format!("git knows no commit `{revision}`"), hint));
    };
    let base = match head? {
        Some(head) if head == commit => Some(head),
        Some(_) => git.merge_base(&commit)?,
        None => None,
    };
    match base {
        Some(base) => Ok(base),
        None if git.is_shallow()? => Err(hinted(
            format!("this shallow clone lacks the commit where HEAD and `{revision}` parted"),
            UNSHALLOW_HINT,
        )),
        None => Err(hinted(
            format!("HEAD and `{revision}` have no history in common"),
            "name a commit or a branch that this one came from",
        )),
    }
}
