//! Asks the user's git about a repository, and never changes it.

use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

use super::ignores::{Rules, read_rules};
use super::snapshot::escape;
use super::{ContentId, Kind};
use crate::hint::hinted;
use crate::transcript::decode;

pub struct Git {
    folder: PathBuf,
    top: PathBuf,
}

pub struct TreeEntry {
    /// Relative to the folder that was asked about.
    pub path: Vec<u8>,
    /// `None` for a submodule.
    pub kind: Option<Kind>,
    pub object: String,
}

impl TreeEntry {
    /// `None` in a repository that names its objects by SHA-256.
    pub fn id(&self) -> Option<ContentId> {
        hex::FromHex::from_hex(&self.object).ok().map(ContentId)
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

fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}

impl Git {
    /// `None` outside a repository, in a folder that its repository ignores, and where there is no git.
    pub fn open(folder: &Path) -> Option<Self> {
        let top = folder.ancestors().find(|top| is_repository(top))?;
        which::which("git").ok()?;
        let ignored = top != folder && output(command(folder).args(["check-ignore", "-q", "."])).is_ok();
        (!ignored).then(|| Self { folder: folder.to_owned(), top: top.to_owned() })
    }

    fn ask(&self, arguments: &[&str]) -> Result<Vec<u8>> {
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
    pub fn rules(&self) -> Result<Rules> {
        let from =
            |folder: &Path| escape(self.folder.strip_prefix(folder).unwrap_or(Path::new("")).as_os_str().as_bytes());
        let global = self
            .ask_path(&["config", "--path", "core.excludesFile"])
            .ok()
            .or_else(ignore::gitignore::gitconfig_excludes_path);
        let excludes = global.into_iter().chain([self.ask_path(&["rev-parse", "--git-path", "info/exclude"])?]);
        let mut files: Vec<(PathBuf, &Path)> =
            excludes.filter_map(|file| Some((file.canonicalize().ok()?, &*self.top))).collect();
        let above: Vec<&Path> =
            self.folder.ancestors().skip(1).take_while(|folder| folder.starts_with(&self.top)).collect();
        files.extend(above.into_iter().rev().map(|folder| (folder.join(".gitignore"), folder)));
        let outer = files.into_iter().filter_map(|(file, folder)| Some((from(folder), read_rules(&file)?))).collect();
        let mut tracked: Vec<String> =
            records(&self.ask(&["ls-files", "-z", "--recurse-submodules"])?).map(escape).collect();
        tracked.sort_unstable();
        Ok(Rules { outer, tracked, ..Rules::default() })
    }

    /// Paths that a sparse checkout leaves off the disk.
    pub fn left_out(&self) -> Result<Vec<Vec<u8>>> {
        let listed = self.ask(&["ls-files", "-z", "-t"])?;
        Ok(records(&listed).filter_map(|record| record.strip_prefix(b"S ")).map(<[u8]>::to_vec).collect())
    }

    pub fn tree(&self, commit: &str) -> Result<Vec<TreeEntry>> {
        let listing = self.ask(&["ls-tree", "-rz", commit])?;
        let parse = |record: &[u8]| {
            let (about, path) = record.split_at(record.iter().position(|byte| *byte == b'\t')?);
            let mut fields = str::from_utf8(about).ok()?.split_ascii_whitespace();
            let kind = match fields.next()? {
                "160000" => None,
                "120000" => Some(Kind::Link),
                "100755" => Some(Kind::Executable),
                _ => Some(Kind::File),
            };
            let object = fields.nth(1)?.to_owned();
            Some(TreeEntry { path: path[1..].to_vec(), kind, object })
        };
        records(&listing).map(|record| parse(record).context("git listed a tree in an unknown form")).collect()
    }

    /// The name that each file would get if it were added now, after CRLF conversion and filters.
    pub fn would_store(&self, paths: &[&[u8]]) -> Result<Vec<String>> {
        let mut objects = Vec::new();
        for paths in paths.chunks(200) {
            let paths = paths.iter().map(|path| std::ffi::OsStr::from_bytes(path));
            let listed =
                output(command(&self.folder).args(["-c", "core.safecrlf=false", "hash-object", "--"]).args(paths))?;
            objects.extend(decode(&listed).lines().map(str::to_owned));
        }
        Ok(objects)
    }

    /// Whether the executable bit on disk means anything here.
    pub fn keeps_modes(&self) -> bool {
        !self.ask(&["config", "--type=bool", "core.fileMode"]).is_ok_and(|answer| answer.starts_with(b"false"))
    }

    /// Writes `paths` as a checkout of `commit` would, after CRLF conversion and filters, through
    /// an index of its own in `scratch`. Gives the folder that stands for the one asked about.
    pub fn check_out<'a>(
        &self,
        commit: &str,
        paths: impl Iterator<Item = &'a [u8]>,
        scratch: &Path,
    ) -> Result<PathBuf> {
        let mut list = tempfile::tempfile()?;
        list.write_all(&paths.flat_map(|path| path.iter().copied().chain([0])).collect::<Vec<u8>>())?;
        list.rewind()?;
        let with_own_index = || {
            let mut git = command(&self.folder);
            git.env("GIT_INDEX_FILE", scratch.join("index")).args(["-c", "core.sparseCheckout=false"]);
            git
        };
        output(with_own_index().args(["read-tree", "--no-recurse-submodules", commit]))?;
        output(
            with_own_index()
                .args(["checkout-index", "-z", "--stdin", "--prefix"])
                .arg(scratch.join("files/"))
                .stdin(list),
        )?;
        Ok(scratch.join("files").join(self.folder.strip_prefix(&self.top)?))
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
