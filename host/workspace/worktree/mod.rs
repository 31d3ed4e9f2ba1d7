//! Makes a lasting copy of the workspace for a goal to work in, and brings its changes back.
//!
//! In a repository the copy is a linked worktree of git's, with a detached HEAD. Its files are
//! copied from disk and not checked out, so that it has the user's uncommitted work too.

mod branch;
mod dependencies;
mod merge;

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::git::Git;
use super::scratch::{link_neighbours, remove_folder};
use super::{BaselineFiles, Entry, Kind, Workspace};
use crate::process::GitCommand;
use crate::store::Worktree;
pub use merge::{Applied, GoalChanges};

/// Each holds paths, which may lead into the checkout, as those of an active environment do.
const PATH_VARIABLES: [&str; 5] = [
    "NODE_PATH",
    "PATH",
    "PYTHONPATH",
    "UV_PROJECT_ENVIRONMENT",
    "VIRTUAL_ENV",
];

/// Says where in the empty `folder` the copy of `workspace` is to go.
pub fn plan(workspace: &Workspace, id: String, folder: &Path) -> Result<Worktree> {
    let git = Git::open(&workspace.root)?;
    let source = git.as_ref().map_or(&*workspace.root, Git::top);
    let top = folder.join(
        source
            .file_name()
            .context("the root folder cannot be copied")?,
    );
    let mut root = top.clone();
    root.extend(
        git.iter()
            .flat_map(|git| git.relative_folder().components()),
    );
    Ok(Worktree {
        id,
        checkout: workspace.root.clone(),
        top,
        root,
        race: None,
        applied: None,
        taken: None,
    })
}

/// The folder that `top` is a copy of.
fn source_of(worktree: &Worktree) -> &Path {
    let depth = worktree.root.components().count() - worktree.top.components().count();
    worktree
        .checkout
        .ancestors()
        .nth(depth)
        .unwrap_or(&worktree.checkout)
}

/// Returns the ignored files and folders that were too large to copy.
pub fn create(workspace: &Workspace, worktree: &Worktree) -> Result<Vec<String>> {
    let top = &worktree.top;
    let source = Workspace::new(source_of(worktree), workspace.cache.clone());
    source.set_own_files(workspace.own_files().0);
    let listing = BaselineFiles::without_copies(&source, &[])?;
    let files = listing.files();
    fs_err::create_dir(top)?;
    link_neighbours(&source.root, top)?;
    if let Some(git) = Git::open(&source.root)?
        && let Some(commit) = git.head()?
    {
        link_repository(&git, &commit, top)?;
    }
    let folders: BTreeSet<&Path> = files
        .entries()
        .iter()
        .filter_map(|entry| entry.disk_path().parent())
        .collect();
    for folder in folders
        .into_iter()
        .chain(files.empty_folders.iter().map(PathBuf::as_path))
    {
        fs_err::create_dir_all(top.join(folder))?;
    }
    files.entries().par_iter().try_for_each(|entry| {
        copy_entry(&source.root, top, entry).with_context(|| format!("cannot copy {}", entry.path))
    })?;
    dependencies::copy_ignored(&source.root, top, files)
}

fn copy_entry(source: &Path, top: &Path, entry: &Entry) -> std::io::Result<()> {
    let from = source.join(entry.disk_path());
    let to = top.join(entry.disk_path());
    let copied = match entry.kind {
        Kind::File | Kind::Executable => std::fs::copy(from, to).map(drop),
        Kind::Link => dependencies::copy_link(&from, &to, source, top),
        Kind::Unreadable => Ok(()),
    };
    // The user may be at work, and have removed the file since it was listed.
    copied.or_else(|error| {
        if error.kind() == ErrorKind::NotFound {
            Ok(())
        } else {
            Err(error)
        }
    })
}

/// The index is copied too, so that what the user has staged is tracked in the copy as well.
fn link_repository(git: &Git, commit: &str, top: &Path) -> Result<()> {
    let add = ["worktree", "add", "--quiet", "--detach", "--no-checkout"].map(OsStr::new);
    GitCommand::new(
        git.top(),
        &[&add[..], &[top.as_os_str(), OsStr::new(commit)]].concat(),
    )
    .run()?;
    let index = git.git_path("index")?;
    let copy = Git::open(top)?
        .context("git did not make the worktree")?
        .git_path("index")?;
    for file in fs_err::read_dir(index.with_file_name(""))? {
        let name = file?.file_name();
        if name == "index" || name.as_encoded_bytes().starts_with(b"sharedindex.") {
            fs_err::copy(index.with_file_name(&name), copy.with_file_name(&name))?;
        }
    }
    Ok(())
}

/// Runs `git worktree` on the copy. It fails where the copy is no worktree of git's, or the
/// repository has gone, and then there is nothing to do.
fn tell_git(worktree: &Worktree, arguments: &[&str]) {
    let mut all: Vec<&OsStr> = ["worktree"]
        .iter()
        .chain(arguments)
        .map(OsStr::new)
        .collect();
    all.push(worktree.top.as_os_str());
    if worktree.top.join(".git").is_file()
        && let Err(error) = GitCommand::new(&worktree.checkout, &all).run()
    {
        tracing::debug!(%error, "git was not told of a worktree");
    }
}

/// Links the copy to its repository again, after the checkout has moved.
pub fn repair(worktree: &Worktree) {
    tell_git(worktree, &["repair"]);
}

pub fn remove(worktree: &Worktree) {
    tell_git(worktree, &["remove", "--force"]);
    if let Some(folder) = worktree.top.parent() {
        remove_folder(folder);
    }
}

/// The variables that keep tools in the copy from reaching back to the checkout.
pub fn environment(worktree: &Worktree) -> Vec<(&'static str, OsString)> {
    let counterpart = |path: PathBuf| {
        let inside = path.strip_prefix(source_of(worktree)).ok();
        let copied =
            inside.map(|inside| worktree.top.join(inside).components().collect::<PathBuf>());
        copied.filter(|copied| copied.exists()).unwrap_or(path)
    };
    let mut variables = Vec::new();
    for name in PATH_VARIABLES {
        if let Some(paths) = std::env::var_os(name)
            && let Ok(paths) = std::env::join_paths(std::env::split_paths(&paths).map(counterpart))
        {
            variables.push((name, paths));
        }
    }
    // Cargo goes by the times of files, so in a shared folder it takes one copy's build for
    // another's.
    if worktree.root.join("Cargo.toml").exists() || std::env::var_os("CARGO_TARGET_DIR").is_some() {
        let target = OsString::from(worktree.root.join("target"));
        variables.extend(
            ["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"].map(|name| (name, target.clone())),
        );
    }
    variables
}
