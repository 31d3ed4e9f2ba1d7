//! A throwaway work tree, in which git converts files as a checkout or a commit would.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::Result;

use super::git::{Git, TreeEntry};
use crate::process::GitCommand;
use crate::text::encoding::decode;

impl Git {
    /// A work tree and an index with only these files, which should take in every `.gitattributes` of their commit.
    /// No other then has a say, so a later rule cannot change what a baseline file held.
    pub fn scratch(&self, files: &[TreeEntry<'_>]) -> Result<Scratch> {
        let folder = tempfile::tempdir()?;
        let top = folder.path().join("files");
        let scratch = Scratch {
            inside: top.join(self.inside_repository()),
            git_folder: self.top().join(".git"),
            top,
            folder,
        };
        std::fs::create_dir_all(&scratch.inside)?;
        let inside = self.inside_repository().join("");
        let record = |file: &TreeEntry<'_>| {
            [
                file.mode,
                b" ",
                file.object,
                b"\t",
                inside.as_os_str().as_bytes(),
                file.path,
                b"\0",
            ]
            .concat()
        };
        let records: Vec<u8> = files.iter().flat_map(record).collect();
        scratch.ask(&["update-index", "-z", "--index-info"], &records)?;
        // A workspace that is a part of its repository has no listing of the folders above it.
        for above in self
            .inside_repository()
            .ancestors()
            .skip(1)
            .map(|folder| folder.join(".gitattributes"))
        {
            let _ = std::fs::copy(self.top().join(&above), scratch.top.join(&above));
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
    fn ask(&self, arguments: &[impl AsRef<OsStr>], input: &[u8]) -> Result<Vec<u8>> {
        GitCommand::new(&self.inside, arguments)
            .env("GIT_DIR", &self.git_folder)
            .env("GIT_WORK_TREE", &self.top)
            .env("GIT_INDEX_FILE", self.folder.path().join("index"))
            .config("core.sparseCheckout", "false")
            .config("core.safecrlf", "false")
            .stdin(input)
            .run()
    }

    fn place(&self, path: &[u8]) -> PathBuf {
        self.inside.join(OsStr::from_bytes(path))
    }

    /// Writes every file as a checkout would, after CRLF conversion and filters.
    pub fn check_out(&self) -> Result<()> {
        self.ask(&["checkout-index", "--all"], &[]).map(drop)
    }

    pub fn read(&self, path: &[u8]) -> std::io::Result<Vec<u8>> {
        let place = self.place(path);
        std::fs::read_link(&place)
            .map(|target| target.as_os_str().as_bytes().to_vec())
            .or_else(|_| std::fs::read(&place))
    }

    pub fn replace(&self, path: &[u8], bytes: &[u8]) -> std::io::Result<()> {
        // Removed first, so that nothing is written through a link.
        std::fs::remove_file(self.place(path))
            .and_then(|()| std::fs::write(self.place(path), bytes))
    }

    /// The name that each file would get if it were added now.
    pub fn would_store(&self, paths: &[&[u8]]) -> Result<Vec<String>> {
        let mut objects = Vec::new();
        for paths in paths.chunks(200) {
            let mut arguments = ["hash-object", "--"].map(OsStr::new).to_vec();
            arguments.extend(paths.iter().map(|path| OsStr::from_bytes(path)));
            objects.extend(
                decode(&self.ask(&arguments, &[])?)
                    .lines()
                    .map(str::to_owned),
            );
        }
        Ok(objects)
    }
}
