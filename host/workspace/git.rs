//! Asks the user's git about a repository, and never changes it.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

use super::ignores::{Rules, read_rules};
use super::snapshot::escape;
use super::{Entry, Kind, Snapshot};
use crate::hint::hinted;
use crate::transcript::decode;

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
            object: rest.strip_prefix(b" blob ").or_else(|| rest.strip_prefix(b" commit "))?,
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

    pub fn as_snapshot(&self) -> Snapshot {
        Snapshot::new(self.paths().map(|path| Entry::new(path, Kind::File, 0, 0)).collect())
    }

    /// Sorted.
    pub fn not_in(&self, files: &Snapshot) -> Vec<String> {
        // git's order is a snapshot's, but for escaped names, so only a miss has to be made sure of.
        let mut rest = files.entries().iter().map(|entry| entry.path.as_bytes()).peekable();
        let missed = self
            .paths()
            .filter(|path| std::iter::from_fn(|| rest.next_if(|known| known <= path)).all(|known| known != *path));
        let mut paths: Vec<String> = missed.map(escape).filter(|path| files.get(path).is_none()).collect();
        paths.sort_unstable();
        paths
    }

    /// Those that a sparse checkout leaves off the disk.
    pub fn left_out(&self, root: &Path) -> BTreeSet<String> {
        let skipped = records(&self.0).filter_map(|record| record.strip_prefix(b"S "));
        skipped
            .filter(|path| root.join(std::ffi::OsStr::from_bytes(path)).symlink_metadata().is_err())
            .map(escape)
            .collect()
    }
}

/// An empty `.git` is none. Codex's sandbox makes one for each command, and leaves it when it is stopped.
pub fn is_repository(folder: &Path) -> bool {
    folder.join(".git").is_file() || folder.join(".git/HEAD").exists()
}

fn command(folder: &Path) -> Command {
    let mut git = Command::new("git");
    // A repository's own config could otherwise run a program, or have the index rewritten.
    git.args(["-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null", "-c", "core.splitIndex=false"]);
    git.envs([("GIT_OPTIONAL_LOCKS", "0"), ("GIT_NO_REPLACE_OBJECTS", "1"), ("GIT_TERMINAL_PROMPT", "0")]);
    // Set when goalpost runs in a git hook, and wrong for a subfolder or a submodule.
    git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    git.current_dir(folder).stdin(Stdio::null());
    git
}

fn output(git: &mut Command) -> Result<Vec<u8>> {
    let output = git.output().context("cannot run git")?;
    ensure!(output.status.success(), "git failed: {}", decode(&output.stderr).trim());
    Ok(output.stdout)
}

pub fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr::memchr_iter(0, output).map(move |end| &output[std::mem::replace(&mut start, end + 1)..end])
}

fn fed(bytes: &[u8]) -> Result<std::fs::File> {
    let mut input = tempfile::tempfile()?;
    input.write_all(bytes)?;
    input.rewind()?;
    Ok(input)
}

impl Git {
    /// `None` outside a repository, in a folder that its repository ignores, and where there is no git.
    pub fn open(folder: &Path) -> Option<Self> {
        let top = folder.ancestors().find(|top| is_repository(top))?;
        which::which("git").ok()?;
        let ignored = top != folder && output(command(folder).args(["check-ignore", "-q", "."])).is_ok();
        (!ignored).then(|| Self { folder: folder.to_owned(), top: top.to_owned() })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The way to the folder from the top of its repository.
    pub fn inside_repository(&self) -> &Path {
        self.folder.strip_prefix(&self.top).expect("the top is one of its ancestors")
    }

    pub fn ask_with(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        output(command(&self.folder).args(arguments).stdin(fed(input)?))
    }

    /// A file in `.git`. Only git knows where a linked worktree or a submodule keeps it.
    pub fn own_file(&self, name: &str) -> Result<PathBuf> {
        match self.top.join(".git") {
            plain if plain.is_dir() => Ok(plain.join(name)),
            _ => self.ask_path(&["rev-parse", "--git-path", name]),
        }
    }

    pub fn ask(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        output(command(&self.folder).args(arguments))
    }

    fn ask_path(&self, arguments: &[&str]) -> Result<PathBuf> {
        Ok(self.folder.join(std::ffi::OsStr::from_bytes(self.ask(arguments)?.trim_ascii_end())))
    }

    /// `None` when `revision` names no commit, as `HEAD` in a new repository.
    pub fn commit(&self, revision: &str) -> Option<String> {
        let found =
            self.ask(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{revision}^{{commit}}")]);
        Some(decode(&found.ok()?).trim().to_owned())
    }

    /// The rules that do not come from a `.gitignore` inside the workspace.
    pub fn rules_and_tracked(&self) -> Result<(Rules, Tracked)> {
        let (rules, tracked) =
            rayon::join(|| self.rules(), || self.ask(&["ls-files", "-z", "-t", "--recurse-submodules"]));
        Ok((rules?, Tracked(tracked?)))
    }

    fn rules(&self) -> Result<Rules> {
        let from =
            |folder: &Path| escape(self.folder.strip_prefix(folder).unwrap_or(Path::new("")).as_os_str().as_bytes());
        let global = self
            .ask_path(&["config", "--path", "core.excludesFile"])
            .ok()
            .or_else(ignore::gitignore::gitconfig_excludes_path);
        let excludes = global.into_iter().chain([self.own_file("info/exclude")?]);
        let mut files: Vec<(PathBuf, &Path)> =
            excludes.filter_map(|file| Some((file.canonicalize().ok()?, &*self.top))).collect();
        let above: Vec<&Path> =
            self.folder.ancestors().skip(1).take_while(|folder| folder.starts_with(&self.top)).collect();
        files.extend(above.into_iter().rev().map(|folder| (folder.join(".gitignore"), folder)));
        let outer = files.into_iter().filter_map(|(file, folder)| Some((from(folder), read_rules(&file)?))).collect();
        Ok(Rules { outer, ..Rules::default() })
    }

    /// Whether the executable bit on disk means anything here.
    pub fn keeps_modes(&self) -> bool {
        !self.ask(&["config", "--type=bool", "core.fileMode"]).is_ok_and(|answer| answer.starts_with(b"false"))
    }

    /// A work tree and an index with only these files, which should take in every `.gitattributes` of their commit.
    /// No other then has a say, so a later rule cannot change what a baseline file held.
    pub fn scratch(&self, files: &[TreeEntry<'_>]) -> Result<Scratch> {
        let folder = tempfile::tempdir()?;
        let top = folder.path().join("files");
        let scratch =
            Scratch { inside: top.join(self.inside_repository()), git_folder: self.top.join(".git"), top, folder };
        std::fs::create_dir_all(&scratch.inside)?;
        let inside = self.inside_repository().join("");
        let record = |file: &TreeEntry<'_>| {
            [file.mode, b" ", file.object, b"\t", inside.as_os_str().as_bytes(), file.path, b"\0"].concat()
        };
        let records: Vec<u8> = files.iter().flat_map(record).collect();
        output(scratch.command().args(["update-index", "-z", "--index-info"]).stdin(fed(&records)?))?;
        // A workspace that is a part of its repository has no listing of the folders above it.
        for above in self.inside_repository().ancestors().skip(1).map(|folder| folder.join(".gitattributes")) {
            let _ = std::fs::copy(self.top.join(&above), scratch.top.join(&above));
        }
        Ok(scratch)
    }
}

pub struct Scratch {
    git_folder: PathBuf,
    top: PathBuf,
    /// Stands for the folder that was asked about.
    inside: PathBuf,
    folder: tempfile::TempDir,
}

impl Scratch {
    fn command(&self) -> Command {
        let mut git = command(&self.inside);
        git.env("GIT_DIR", &self.git_folder)
            .env("GIT_WORK_TREE", &self.top)
            .env("GIT_INDEX_FILE", self.folder.path().join("index"));
        git.args(["-c", "core.sparseCheckout=false", "-c", "core.safecrlf=false"]);
        git
    }

    fn place(&self, path: &[u8]) -> PathBuf {
        self.inside.join(std::ffi::OsStr::from_bytes(path))
    }

    /// Writes every file as a checkout would, after CRLF conversion and filters.
    pub fn check_out(&self) -> Result<()> {
        output(self.command().args(["checkout-index", "--all"])).map(drop)
    }

    pub fn read(&self, path: &[u8]) -> std::io::Result<Vec<u8>> {
        let place = self.place(path);
        std::fs::read_link(&place)
            .map(|target| target.as_os_str().as_bytes().to_vec())
            .or_else(|_| std::fs::read(&place))
    }

    pub fn replace(&self, path: &[u8], bytes: &[u8]) -> std::io::Result<()> {
        // Removed first, so that nothing is written through a link.
        std::fs::remove_file(self.place(path)).and_then(|()| std::fs::write(self.place(path), bytes))
    }

    /// The name that each file would get if it were added now.
    pub fn would_store(&self, paths: &[&[u8]]) -> Result<Vec<String>> {
        let mut objects = Vec::new();
        for paths in paths.chunks(200) {
            let paths = paths.iter().map(|path| std::ffi::OsStr::from_bytes(path));
            objects.extend(
                decode(&output(self.command().args(["hash-object", "--"]).args(paths))?).lines().map(str::to_owned),
            );
        }
        Ok(objects)
    }
}

/// One git process that hands over any number of blobs.
pub struct Objects {
    process: Child,
    requests: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl Objects {
    pub fn open(folder: &Path) -> Result<Self> {
        let mut git = command(folder);
        git.args(["cat-file", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut process = git.spawn().context("cannot run git")?;
        let (Some(requests), Some(answers)) = (process.stdin.take(), process.stdout.take()) else {
            bail!("git has no pipes")
        };
        Ok(Self { process, requests, answers: BufReader::new(answers) })
    }

    pub fn read(&mut self, object: &str) -> Result<Vec<u8>> {
        let mut header = String::new();
        let asked = self
            .requests
            .write_all(format!("{object}\n").as_bytes())
            .and_then(|()| self.answers.read_line(&mut header));
        let Some(size) = asked.ok().and_then(|_| header.split_ascii_whitespace().nth(2)?.parse::<usize>().ok()) else {
            return Err(hinted(
                format!("git no longer has the object {object}"),
                "restore the repository's history, or set the goal again",
            ));
        };
        let mut bytes = vec![0; size + 1];
        self.answers.read_exact(&mut bytes)?;
        bytes.pop();
        Ok(bytes)
    }
}

impl Drop for Objects {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
