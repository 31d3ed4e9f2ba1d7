//! A pack's files, which are the same whether they came from a folder, a commit or an archive.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::{Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path};

use anyhow::{Context, Result, bail, ensure};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use tar::EntryType;

use super::MAX_ARTIFACT_BYTES;
use crate::generated::is_generated;
use crate::hint::hinted;
use crate::secrets::{Secrets, is_env_file, is_private_key_file};
use crate::store;
use crate::text::encoding::decode;
use crate::workspace::{CONFIG_FILE, is_secret};

pub const SIGNATURE_FILE: &str = "goalpost.sig";
const MAX_FILES: usize = 10_000;

#[derive(Clone)]
pub struct PackFile {
    pub bytes: Vec<u8>,
    executable: bool,
}

#[derive(Clone, Default)]
pub struct PackFiles {
    files: BTreeMap<String, PackFile>,
    size: u64,
    /// The files of its folder that git ignores.
    pub left_out: Vec<String>,
}

pub fn is_gzip(bytes: &[u8]) -> bool {
    bytes.starts_with(&[0x1f, 0x8b])
}

/// `path` as a pack names its files. `None` when it leaves the pack.
pub fn inner_path(path: &Path) -> Option<String> {
    let parts = path
        .components()
        .filter(|part| *part != Component::CurDir)
        .map(|part| match part {
            Component::Normal(name) => Some(name.to_string_lossy()),
            _ => None,
        });
    Some(parts.collect::<Option<Vec<_>>>()?.join("/"))
}

impl PackFiles {
    /// All that git would keep, and any plugin or script that the config names.
    pub fn from_folder(folder: &Path) -> Result<Self> {
        let config = folder.join(CONFIG_FILE);
        if !config.is_file() {
            return Err(hinted(
                format!("{} is not a pack", folder.display()),
                format!("a pack is a folder with a {CONFIG_FILE}"),
            ));
        }
        let config = decode(&fs_err::read(config)?).into_owned();
        let walk = |ignoring: bool| {
            let mut walk = ignore::WalkBuilder::new(folder);
            walk.standard_filters(ignoring)
                .hidden(false)
                .ignore(false)
                .require_git(false);
            walk.filter_entry(|entry| {
                entry.file_name() != ".git"
                    && !(entry.path().is_dir() && is_generated(entry.path()))
            });
            walk.build()
                .map(move |entry| entry.map(|entry| (ignoring, entry)))
        };
        let mut pack = Self::default();
        for found in walk(true).chain(walk(false).flatten().map(Ok)) {
            let (unignored, entry) = found?;
            let path = entry.path().strip_prefix(folder)?;
            let name = path.to_string_lossy();
            let is_named = name.starts_with("goalpost.")
                || (name.ends_with(".wasm") && config.contains(&*name))
                || config
                    .replace(['"', '}'], "")
                    .contains(&format!("GOALPOST_PACK/{name}"));
            let metadata = entry.path().symlink_metadata()?;
            if (unignored || is_named)
                && entry.depth() > 0
                && !metadata.is_dir()
                && pack.get(&name).is_none()
            {
                ensure!(metadata.is_file(), not_plain(&name));
                pack.add(
                    path,
                    fs_err::File::open(entry.path())?,
                    metadata.permissions().mode(),
                )?;
            } else if !metadata.is_dir() && pack.get(&name).is_none() {
                pack.left_out.push(name.into_owned());
            }
        }
        Ok(pack)
    }

    /// A tar file, gzipped or not. One folder around everything, as in a forge's download, is dropped.
    pub fn from_archive(bytes: &[u8]) -> Result<Self> {
        let plain: Box<dyn Read> = if is_gzip(bytes) {
            Box::new(GzDecoder::new(bytes))
        } else {
            Box::new(bytes)
        };
        // Headers and long names are unpacked too, and count toward no file.
        let mut archive = tar::Archive::new(plain.take(2 * MAX_ARTIFACT_BYTES));
        let mut pack = Self::default();
        for entry in archive.entries()? {
            let entry = entry.context("the archive is damaged, or is no tar file")?;
            let (path, mode) = (
                entry.path()?.into_owned(),
                entry.header().mode().unwrap_or_default(),
            );
            match entry.header().entry_type() {
                EntryType::Regular => pack.add(&path, entry, mode)?,
                EntryType::Directory | EntryType::XGlobalHeader => {}
                _ => bail!(not_plain(&path.to_string_lossy())),
            }
        }
        if pack.get(CONFIG_FILE).is_some() {
            return Ok(pack);
        }
        let top = pack
            .files
            .keys()
            .next()
            .and_then(|path| path.split('/').next())
            .unwrap_or_default();
        let inner = pack
            .subfolder(top)
            .filter(|inner| inner.files.len() == pack.files.len());
        inner.ok_or_else(|| {
            hinted(
                format!("the archive has no {CONFIG_FILE} at its top"),
                "make it with `goalpost plugin push FOLDER FILE.tar.gz`",
            )
        })
    }

    fn add(&mut self, path: &Path, content: impl Read, mode: u32) -> Result<()> {
        let leaves = || {
            hinted(
                format!("the entry `{}` leaves the pack's folder", path.display()),
                "nothing was unpacked; tell whoever published it",
            )
        };
        let name = inner_path(path)
            .filter(|name| !name.is_empty())
            .ok_or_else(leaves)?;
        // macOS adds these to folders and archives by itself.
        if name
            .split('/')
            .any(|part| part == ".git" || part == ".DS_Store" || part.starts_with("._"))
        {
            return Ok(());
        }
        let mut bytes = Vec::new();
        self.size += content
            .take(MAX_ARTIFACT_BYTES + 1 - self.size)
            .read_to_end(&mut bytes)? as u64;
        ensure!(
            self.size <= MAX_ARTIFACT_BYTES && self.files.len() < MAX_FILES,
            "a pack may have at most {MAX_FILES} files and 200 MiB"
        );
        ensure!(
            !bytes.starts_with(b"version https://git-lfs"),
            "`{name}` is only a Git LFS pointer: commit the file itself"
        );
        let file = PackFile {
            bytes,
            executable: mode & 0o100 != 0,
        };
        ensure!(
            self.files.insert(name.clone(), file).is_none(),
            "the pack has two entries named `{name}`"
        );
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

    /// `None` unless that is a pack too.
    pub fn subfolder(&self, folder: &str) -> Option<Self> {
        let inside = |(path, file): (&String, &PackFile)| {
            Some((
                path.strip_prefix(folder)?.strip_prefix('/')?.to_owned(),
                file.clone(),
            ))
        };
        let inner = Self {
            files: self.files.iter().filter_map(inside).collect(),
            size: self.size,
            left_out: Vec::new(),
        };
        inner.get(CONFIG_FILE).is_some().then_some(inner)
    }

    /// What a pack's digest is taken of, and with `less` set to the signature's file, what is signed.
    /// Lock files hold the digest, so this form must never change.
    pub fn listing(&self, less: Option<&str>) -> Vec<u8> {
        let mut listing = "goalpost pack 1\n".to_owned();
        for (path, file) in self
            .files
            .iter()
            .filter(|(path, _)| Some(path.as_str()) != less)
        {
            let mode = if file.executable { 755 } else { 644 };
            let _ = write!(listing, "{} {mode} {path}\0", store::digest(&file.bytes));
        }
        listing.into_bytes()
    }

    pub fn digest(&self) -> String {
        store::digest(&self.listing(None))
    }

    /// Shapes count only in the config, because a pack's test cases may hold made-up secrets on purpose.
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

    /// The same files always give the same bytes.
    pub fn to_tar(&self) -> Vec<u8> {
        let mut archive = tar::Builder::new(Vec::new());
        for (path, file) in &self.files {
            let mut header = tar::Header::new_gnu();
            header.set_size(file.bytes.len() as u64);
            header.set_mode(if file.executable { 0o755 } else { 0o644 });
            archive
                .append_data(&mut header, path, file.bytes.as_slice())
                .expect("each path was checked on its way in");
        }
        archive.into_inner().expect("writing to memory cannot fail")
    }

    pub fn to_tar_gz(&self) -> Vec<u8> {
        let mut packed = GzEncoder::new(Vec::new(), Compression::default());
        packed
            .write_all(&self.to_tar())
            .and_then(|()| packed.finish())
            .expect("writing to memory cannot fail")
    }

    /// A new copy, so that nothing that a command or a worker did to an earlier one lasts.
    pub fn unpack(&self) -> Result<tempfile::TempDir> {
        let folder = tempfile::Builder::new()
            .prefix("goalpost-pack-")
            .tempdir()?;
        for (name, file) in &self.files {
            let path = folder.path().join(name);
            path.parent().map(std::fs::create_dir_all).transpose()?;
            let mode = if file.executable { 0o755 } else { 0o644 };
            let written = std::fs::File::options()
                .write(true)
                .create_new(true)
                .mode(mode)
                .open(path);
            written
                .and_then(|mut copy| copy.write_all(&file.bytes))
                .with_context(|| format!("cannot unpack `{name}`"))?;
        }
        Ok(folder)
    }
}

fn not_plain(name: &str) -> anyhow::Error {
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
