//! Holds a pack's files in memory, in the same form whether they came from a folder, a commit or an
//! archive.

mod archive;
mod folder;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::io::Read;
use std::path::{Component, Path};

use anyhow::{Result, ensure};

pub use archive::is_archive;

use super::MAX_ARTIFACT_BYTES;
use crate::hint::hinted;
use crate::secrets::{Secrets, is_env_file, is_private_key_file};
use crate::store;
use crate::text::encoding::decode;
use crate::workspace::{CONFIG_FILE, is_secret};

const MAX_FILES: usize = 10_000;

#[derive(Clone)]
struct PackFile {
    bytes: Vec<u8>,
    executable: bool,
}

impl PackFile {
    fn mode(&self) -> u32 {
        if self.executable { 0o755 } else { 0o644 }
    }
}

#[derive(Clone, Default)]
pub struct PackFiles {
    files: BTreeMap<String, PackFile>,
    size: u64,
    /// The files in the pack's folder that were not read, because git ignores them.
    pub left_out: Vec<String>,
}

/// Normalises a relative `path` to the name of a pack's file. It returns `None` for a path that
/// could lead out of the pack.
pub fn inner_path(path: &Path) -> Option<String> {
    let mut names = Vec::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::Normal(name) => names.push(name.to_string_lossy()),
            _ => return None,
        }
    }
    Some(names.join("/"))
}

impl PackFiles {
    pub fn from_folder(folder: &Path) -> Result<Self> {
        folder::read(folder)
    }

    /// Reads a tar file, which may be gzipped, and may have one folder around the pack.
    pub fn from_archive(bytes: &[u8]) -> Result<Self> {
        archive::read(bytes)
    }

    fn add(&mut self, path: &Path, content: impl Read, mode: u32) -> Result<()> {
        let Some(name) = inner_path(path).filter(|name| !name.is_empty()) else {
            return Err(hinted(
                format!("the entry `{}` leaves the pack's folder", path.display()),
                "nothing was unpacked; tell whoever published it",
            ));
        };
        if name.split('/').any(is_tool_metadata) {
            return Ok(());
        }
        // Reading one byte more than is allowed shows whether the pack is too large.
        let remaining = MAX_ARTIFACT_BYTES + 1 - self.size;
        let mut bytes = Vec::new();
        content.take(remaining).read_to_end(&mut bytes)?;
        self.size += bytes.len() as u64;
        ensure!(
            self.size <= MAX_ARTIFACT_BYTES && self.files.len() < MAX_FILES,
            "a pack may have at most {MAX_FILES} files and 200 MiB"
        );
        ensure!(
            !bytes.starts_with(b"version https://git-lfs"),
            "`{name}` is only a Git LFS pointer: commit the file itself"
        );
        ensure!(
            !self.files.contains_key(&name),
            "the pack has two entries named `{name}`"
        );
        let executable = mode & 0o100 != 0;
        self.files.insert(name, PackFile { bytes, executable });
        Ok(())
    }

    pub fn get(&self, path: &str) -> Option<&[u8]> {
        self.files.get(path).map(|file| file.bytes.as_slice())
    }

    pub fn files(&self) -> impl Iterator<Item = (&String, &[u8])> {
        self.files
            .iter()
            .map(|(path, file)| (path, file.bytes.as_slice()))
    }

    /// Returns the files under `folder` as a pack, or `None` if that folder has no config.
    pub fn subfolder(&self, folder: &str) -> Option<Self> {
        let strip_folder = |(path, file): (&String, &PackFile)| {
            let name = path.strip_prefix(folder)?.strip_prefix('/')?;
            Some((name.to_owned(), file.clone()))
        };
        let inner = Self {
            files: self.files.iter().filter_map(strip_folder).collect(),
            size: self.size,
            left_out: Vec::new(),
        };
        inner.get(CONFIG_FILE).is_some().then_some(inner)
    }

    /// Lists the hash, the mode and the path of each file but `excluded`. A pack's digest and its
    /// signature are both computed from this text, so its format must never change.
    pub fn listing(&self, excluded: Option<&str>) -> Vec<u8> {
        let mut listing = "goalpost pack 1\n".to_owned();
        for (path, file) in &self.files {
            if Some(path.as_str()) != excluded {
                let digest = store::digest(&file.bytes);
                let _ = write!(listing, "{digest} {:o} {path}\0", file.mode());
            }
        }
        listing.into_bytes()
    }

    pub fn digest(&self) -> String {
        store::digest(&self.listing(None))
    }

    /// Fails if publishing the pack would leak a secret. Known values are looked for in every file,
    /// but patterns only in the config, because test cases may hold made-up secrets.
    pub fn ensure_no_secrets(&self, secrets: &Secrets) -> Result<()> {
        for (path, bytes) in self.files() {
            let is_certificate = path.to_lowercase().ends_with(".pem");
            if is_private_key_file(bytes)
                || is_env_file(path)
                || (is_secret(path) && !is_certificate)
            {
                return Err(hinted(
                    format!("the pack holds `{path}`, which looks like a secret"),
                    "move it out, or add it to the pack's .gitignore",
                ));
            }
            let text = decode(bytes);
            let what = match secrets.variable_in(&text) {
                Some(variable) => format!("the value of {variable}"),
                None if path == CONFIG_FILE && secrets.mask_file(path, &text) != text => {
                    "a password or a token".into()
                }
                None => continue,
            };
            return Err(hinted(
                format!("the pack's `{path}` holds {what}"),
                "take it out, and have the command read it from the environment",
            ));
        }
        Ok(())
    }

    /// Makes an archive without times or owners, so the same files always give the same bytes.
    pub fn to_tar(&self) -> Vec<u8> {
        archive::write(self)
    }

    pub fn to_tar_gz(&self) -> Vec<u8> {
        archive::gzip(&self.to_tar())
    }

    /// Writes a new copy on each call, so that a command or a worker cannot tamper with a later
    /// use.
    pub fn unpack(&self) -> Result<tempfile::TempDir> {
        folder::unpack(self)
    }
}

/// Whether `name` is something that git or macOS adds to a folder or an archive unasked.
fn is_tool_metadata(name: &str) -> bool {
    name == ".git" || name == ".DS_Store" || name.starts_with("._")
}

fn not_a_plain_file(name: &str) -> anyhow::Error {
    hinted(
        format!("`{name}` is a link or a special file, which could lead out of the pack's folder"),
        "put the file itself in the pack",
    )
}

#[test]
fn a_packs_digest_never_changes() {
    let mut pack = PackFiles::default();
    pack.add(Path::new("./goalpost.toml"), &b""[..], 0o664)
        .unwrap();
    pack.add(Path::new("bin/run"), &b"true\n"[..], 0o700)
        .unwrap();
    assert_eq!(
        pack.digest(),
        "b8e4a6872a0c8be2862b0b9c13ecbb66ea6d091533d1dee321ddf451c48e812d"
    );
    assert_eq!(
        PackFiles::from_archive(&pack.to_tar_gz()).unwrap().digest(),
        pack.digest()
    );
}
