//! Makes a temporary work tree, in which git converts files as a checkout or a commit would.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::Result;

use super::{Git, TreeEntry};
use crate::process::GitCommand;
use crate::text::encoding::decode;
use crate::workspace::paths::{as_path, path_bytes};

/// This keeps a command line under the system's limit on its length.
const PATHS_PER_COMMAND: usize = 200;

pub struct ScratchTree {
    git_folder: PathBuf,
    top: PathBuf,
    /// This folder under `top` corresponds to [`Git::folder`].
    folder: PathBuf,
    temporary: tempfile::TempDir,
}

impl ScratchTree {
    /// Makes an index with only `files`, which should include every `.gitattributes` of their
    /// commit. git then reads no newer one, so a later rule cannot change what a baseline file
    /// held.
    pub fn new(git: &Git, files: &[TreeEntry<'_>]) -> Result<Self> {
        let temporary = tempfile::tempdir()?;
        let top = temporary.path().join("files");
        let scratch = Self {
            git_folder: git.top().join(".git"),
            folder: top.join(git.relative_folder()),
            top,
            temporary,
        };
        std::fs::create_dir_all(&scratch.folder)?;

        let prefix = git.relative_folder().join("");
        let prefix = path_bytes(&prefix);
        let mut records = Vec::new();
        for file in files {
            let fields = [
                file.mode,
                b" ",
                file.object,
                b"\t",
                prefix,
                file.path,
                b"\0",
            ];
            records.extend(fields.concat());
        }
        let update_index = scratch.command(&["update-index", "-z", "--index-info"]);
        update_index.stdin(&records).run()?;

        // The listing of a subfolder lacks the folders above it, so their attributes come from
        // disk.
        for above in git.relative_folder().ancestors().skip(1) {
            let attributes = above.join(".gitattributes");
            let _ = std::fs::copy(git.top().join(&attributes), scratch.top.join(&attributes));
        }
        Ok(scratch)
    }

    fn command(&self, arguments: &[impl AsRef<OsStr>]) -> GitCommand<'static> {
        GitCommand::new(&self.folder, arguments)
            .env("GIT_DIR", &self.git_folder)
            .env("GIT_WORK_TREE", &self.top)
            .env("GIT_INDEX_FILE", self.temporary.path().join("index"))
            .config("core.sparseCheckout", "false")
            .config("core.safecrlf", "false")
    }

    /// Writes every file as a checkout would, after CRLF conversion and filters.
    pub fn check_out(&self) -> Result<()> {
        self.command(&["checkout-index", "--all"]).run()?;
        Ok(())
    }

    /// Returns a file's content, or the name of a link's target.
    pub fn read(&self, raw_path: &[u8]) -> io::Result<Vec<u8>> {
        let file = self.folder.join(as_path(raw_path));
        match std::fs::read_link(&file) {
            Ok(target) => Ok(path_bytes(&target).to_vec()),
            Err(_) => std::fs::read(&file),
        }
    }

    pub fn overwrite(&self, raw_path: &[u8], bytes: &[u8]) -> io::Result<()> {
        let file = self.folder.join(as_path(raw_path));
        // The file is removed first, so that nothing is written through a link.
        std::fs::remove_file(&file)?;
        std::fs::write(&file, bytes)
    }

    /// Returns the object ID that each file would get from `git add`.
    pub fn hash_objects(&self, raw_paths: &[&[u8]]) -> Result<Vec<String>> {
        let mut objects = Vec::new();
        for chunk in raw_paths.chunks(PATHS_PER_COMMAND) {
            let mut arguments = ["hash-object", "--"].map(OsStr::new).to_vec();
            arguments.extend(chunk.iter().map(|path| OsStr::from_bytes(path)));
            let answer = self.command(&arguments).run()?;
            objects.extend(decode(&answer).lines().map(str::to_owned));
        }
        Ok(objects)
    }
}
