//! Makes a throwaway copy of the workspace, with some changes undone, for commands to run in.
//!
//! Files are copied and never hard-linked, because a test may write to one.

pub(super) mod cargo_target;
pub(super) mod ignored;
mod site;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use aho_corasick::AhoCorasick;
use anyhow::{Context, Result};
use rayon::prelude::*;

use self::site::Site;
pub(super) use self::site::{link_neighbours, remove_folder};
use super::paths::{as_path, path_bytes};
use super::{ChangedWhileReading, Entry, Kind, Snapshot, Workspace, is_repository};
use crate::process::GitCommand;

/// Says what the copy has at one path, in place of what the workspace has.
pub enum Replacement<'a> {
    Remove(&'a Entry),
    /// The entry gives the path and the kind. A link's content is its target.
    Write(&'a Entry, Vec<u8>),
}

/// The copy is removed when this is dropped.
pub struct ScratchCopy {
    site: Site,
    workspace_root: PathBuf,
    /// The copy's counterpart of the workspace's root.
    pub root: PathBuf,
    /// Set if the workspace has an ignored build, or ignored files that were too large to copy.
    /// Undoing every change then does not give the baseline as it was.
    pub has_unknown_state: bool,
}

/// Lists what a copy is made of. Paths are relative to its root.
#[derive(Default)]
struct Contents<'a> {
    files: Vec<(&'a Entry, Option<&'a [u8]>)>,
    ignored_files: Vec<PathBuf>,
    ignored_folders: Vec<PathBuf>,
    has_unknown_state: bool,
    /// Each link has its path, and then its target.
    links: Vec<(PathBuf, PathBuf)>,
    /// The files in which `CMake` keeps the options of a build.
    cmake_caches: Vec<PathBuf>,
    /// The first folder in which Cargo has built.
    cargo_target: Option<PathBuf>,
}

impl ScratchCopy {
    pub fn new(
        workspace: &Workspace,
        files: &Snapshot,
        replacements: &[Replacement<'_>],
    ) -> Result<Self> {
        let timer = Instant::now();
        let site = Site::claim(workspace)?;
        let mut copy = Self {
            has_unknown_state: false,
            root: site.mirror(&workspace.root)?,
            workspace_root: workspace.root.clone(),
            site,
        };
        copy.borrow_repository();
        let mut contents = copy.list(files, replacements)?;
        ignored::add(&mut contents, &workspace.root, files, &copy.cargo_target());
        copy.fill(&contents)?;
        copy.has_unknown_state = contents.has_unknown_state;
        if let Some(target) = &contents.cargo_target {
            copy.seed_cargo_target(target);
        }
        tracing::debug!(
            files = contents.files.len() + contents.ignored_files.len(),
            links = contents.links.len(),
            elapsed_ms = timer.elapsed().as_millis(),
            "scratch copy made"
        );
        Ok(copy)
    }

    /// Besides temporary folders, a command in the copy may write only in this one.
    pub fn writable_folder(&self) -> &Path {
        self.site.folder()
    }

    /// A path in the copy is this prefix, followed by the absolute path that it stands for.
    pub fn prefix(&self) -> PathBuf {
        self.site.tree()
    }

    /// This outlives the copy, so that a rerun builds only a Rust project's own crates.
    fn cargo_target(&self) -> PathBuf {
        self.site.folder().join("cargo-target")
    }

    /// A failure costs only the time of a full build, so it is only logged.
    fn seed_cargo_target(&self, target: &Path) {
        let staging = self.site.folder().join("partial-cargo-target");
        remove_folder(&staging);
        let target = self.workspace_root.join(target);
        if let Err(error) = cargo_target::seed(&target, &self.cargo_target(), &staging) {
            tracing::debug!(%error, "Cargo's build was not copied");
        }
    }

    /// Returns the variables that keep tools in the copy from reaching back to the workspace.
    pub fn environment(&self) -> Vec<(&'static str, OsString)> {
        vec![
            ("CARGO_TARGET_DIR", self.cargo_target().into()),
            ("CARGO_BUILD_BUILD_DIR", self.cargo_target().into()),
            ("GIT_CEILING_DIRECTORIES", self.prefix().into()),
            ("PYTHONDONTWRITEBYTECODE", "1".into()),
            // The installed dependencies are the workspace's own, so nothing may install again.
            ("UV_NO_SYNC", "1".into()),
            ("pnpm_config_verify_deps_before_run", "false".into()),
        ]
    }

    /// Turns an absolute path in the workspace into the same path in the copy.
    fn counterpart(&self, path: PathBuf) -> PathBuf {
        match path.strip_prefix(&self.workspace_root) {
            Ok(inside) => self.root.join(inside),
            Err(_) => path,
        }
    }

    /// Gives the copy a repository of its own that reads the workspace's objects, because builds
    /// often ask git for a version. Most tests need none, so a failure is only logged.
    fn borrow_repository(&self) {
        if !is_repository(&self.workspace_root) {
            return;
        }
        let mut clone: Vec<OsString> = ["clone", "--shared", "--no-checkout", "--template=", "--"]
            .map(OsString::from)
            .into();
        clone.extend([self.workspace_root.clone().into(), ".".into()]);
        let cloned = GitCommand::new(&self.root, &clone)
            .run()
            .and_then(|_| GitCommand::new(&self.root, &["read-tree", "HEAD"]).run());
        if let Err(error) = cloned {
            tracing::debug!(error = format!("{error:#}"), "the copy has no git history");
        }
    }

    fn list<'a>(
        &self,
        files: &'a Snapshot,
        replacements: &'a [Replacement<'a>],
    ) -> Result<Contents<'a>> {
        let mut replaced = BTreeSet::new();
        let mut wanted = Vec::new();
        for replacement in replacements {
            match replacement {
                Replacement::Remove(entry) => {
                    replaced.insert(entry.disk_path());
                }
                Replacement::Write(entry, content) => {
                    replaced.insert(entry.disk_path());
                    wanted.push((*entry, Some(content.as_slice())));
                }
            }
        }
        let kept = files.entries().iter();
        let kept = kept.filter(|entry| !replaced.contains(entry.disk_path()));
        wanted.extend(kept.map(|entry| (entry, None)));

        let mut contents = Contents::default();
        for (entry, content) in wanted {
            let path = entry.disk_path();
            match entry.kind {
                Kind::File | Kind::Executable => contents.files.push((entry, content)),
                Kind::Link => {
                    let target = match content {
                        Some(target) => as_path(target).to_owned(),
                        None => fs_err::read_link(self.workspace_root.join(path))?,
                    };
                    contents.links.push((path.to_owned(), target));
                }
                Kind::Unreadable => {}
            }
        }
        Ok(contents)
    }

    /// Links come last, so that nothing is ever written through one and out of the copy.
    fn fill(&self, contents: &Contents<'_>) -> Result<()> {
        let files = contents.files.iter().map(|(entry, _)| entry.disk_path());
        let ignored_files = contents.ignored_files.iter().map(PathBuf::as_path);
        let links = contents.links.iter().map(|(path, _)| path.as_path());
        let paths = files.chain(ignored_files).chain(links);
        let mut folders: BTreeSet<&Path> = paths.filter_map(Path::parent).collect();
        folders.extend(contents.ignored_folders.iter().map(PathBuf::as_path));
        for folder in folders {
            fs_err::create_dir_all(self.root.join(folder))?;
        }

        // Build tools tell stale output by its time. So the project's files are all as new as the
        // copy, and the ignored ones, which may be such output, keep their older times.
        let now = SystemTime::now();
        let write = |(entry, content): &(&Entry, Option<&[u8]>)| {
            let written = self.write_file(entry, *content, now);
            written.with_context(|| format!("cannot copy {}", entry.path))
        };
        contents.files.par_iter().try_for_each(write)?;
        contents.ignored_files.par_iter().for_each(|path| {
            // Such a file may be unreadable or short-lived, and most are never needed.
            let _ = copy_with_time(&self.workspace_root.join(path), &self.root.join(path));
        });
        for path in &contents.cmake_caches {
            self.copy_cmake_cache(path)?;
        }
        for (path, target) in &contents.links {
            let target = if ignored::leads_to_itself(&self.workspace_root, path, target) {
                target.clone()
            } else {
                self.counterpart(target.clone())
            };
            match symlink(target, self.root.join(path)) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                other => other.with_context(|| format!("cannot link {}", path.display()))?,
            }
        }
        Ok(())
    }

    /// With the user's options, and the copy's paths, `CMake` builds the same tests in the copy.
    fn copy_cmake_cache(&self, path: &Path) -> Result<()> {
        let settings = fs_err::read(self.workspace_root.join(path))?;
        let roots = AhoCorasick::new([path_bytes(&self.workspace_root)])?;
        let moved = roots.replace_all_bytes(&settings, &[path_bytes(&self.root)]);
        let copy = self.root.join(path);
        fs_err::create_dir_all(copy.with_file_name(""))?;
        Ok(fs_err::write(copy, moved)?)
    }

    fn write_file(&self, entry: &Entry, content: Option<&[u8]>, time: SystemTime) -> Result<()> {
        let is_executable = entry.kind == Kind::Executable;
        let mut file = File::options()
            .write(true)
            .create(true)
            .truncate(true)
            .mode(if is_executable { 0o777 } else { 0o666 })
            .open(self.root.join(entry.disk_path()))?;
        if let Some(content) = content {
            file.write_all(content)?;
        } else {
            let mut original = super::content::open(&self.workspace_root.join(entry.disk_path()))
                .with_context(|| ChangedWhileReading(entry.path.to_string()))?;
            io::copy(&mut original, &mut file)?;
        }
        // A compiled file that git does not ignore must look older than its sources, or Make
        // would run the tests as they were built in the workspace.
        let age = if is_compiled(&self.root.join(entry.disk_path()), is_executable) {
            Duration::from_secs(2)
        } else {
            Duration::ZERO
        };
        Ok(file.set_modified(time - age)?)
    }
}

fn is_compiled(file: &Path, is_executable: bool) -> bool {
    let is_script = || {
        let mut start = [0; 2];
        File::open(file)
            .and_then(|mut file| file.read_exact(&mut start))
            .is_err()
            || start == *b"#!"
    };
    let extension = Path::new(file.extension().unwrap_or_default());
    ignored::is_named(extension, &["a", "class", "dylib", "o", "so"])
        || (is_executable && extension.as_os_str().is_empty() && !is_script())
}

pub(super) fn copy_with_time(from: &Path, to: &Path) -> io::Result<()> {
    let mut original = super::content::open(from)?;
    let metadata = original.metadata()?;
    let mut file = File::create_new(to)?;
    io::copy(&mut original, &mut file)?;
    file.set_permissions(metadata.permissions())?;
    file.set_modified(metadata.modified()?)
}
