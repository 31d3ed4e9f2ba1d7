//! An artifact is what a source holds: either a plugin or a pack.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::pack::{PackFiles, is_archive};
use crate::hint::hinted;
use crate::store;

/// This is ten times the size of a plugin that embeds a whole Python interpreter.
pub const MAX_ARTIFACT_BYTES: u64 = 200 << 20;

#[derive(Clone)]
pub enum Artifact {
    Plugin(Arc<Vec<u8>>),
    Pack(Arc<PackFiles>),
}

impl Artifact {
    /// Treats anything but an archive as a plugin. If it is not one, loading it will say so.
    pub fn of_bytes(bytes: Vec<u8>) -> Result<Self> {
        if is_archive(&bytes) {
            return Ok(Self::Pack(PackFiles::from_archive(&bytes)?.into()));
        }
        Ok(Self::Plugin(bytes.into()))
    }

    pub fn of_path(path: &Path) -> Result<Self> {
        let Some(metadata) = store::if_present(fs_err::metadata(path))? else {
            return Err(hinted(
                format!("there is no {}", path.display()),
                "check the path, which in goalpost.toml starts at that file's folder; \
                 `goalpost plugin build` writes a plugin",
            ));
        };
        if metadata.is_dir() {
            return Ok(Self::Pack(PackFiles::from_folder(path)?.into()));
        }
        if !metadata.is_file() || metadata.len() > MAX_ARTIFACT_BYTES {
            bail!("{} is not a plain file of at most 200 MiB", path.display());
        }
        Self::of_bytes(fs_err::read(path)?)
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Plugin(_) => "plugin",
            Self::Pack(_) => "pack",
        }
    }

    pub fn digest(&self) -> String {
        match self {
            Self::Plugin(bytes) => store::digest(bytes),
            Self::Pack(files) => files.digest(),
        }
    }

    /// Returns the media type and the bytes of the artifact as a single file.
    pub fn to_file(&self) -> (&'static str, Vec<u8>) {
        match self {
            Self::Plugin(bytes) => ("application/wasm", bytes.to_vec()),
            Self::Pack(files) => ("application/gzip", files.to_tar_gz()),
        }
    }
}
