//! A plugin or a pack, and where each carries its signature.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::pack::{PackFiles, SIGNATURE_FILE, is_gzip};
use crate::hint::hinted;
use crate::store;

/// Ten times the size of a plugin that carries a whole Python interpreter.
pub const MAX_ARTIFACT_BYTES: u64 = 200 << 20;

/// The name of the custom section that ends a signed plugin, after the length of that name.
const SECTION_NAME: &[u8] = b"\x12goalpost-signature";
/// The section's ID, and its size in a form that always takes five bytes.
const SECTION_HEAD_BYTES: usize = 6;
const MAX_SIGNATURE_BYTES: usize = 64 << 10;

#[derive(Clone)]
pub enum Artifact {
    Plugin(Arc<Vec<u8>>),
    Pack(Arc<PackFiles>),
}

pub struct Signed<'a> {
    pub message: std::borrow::Cow<'a, [u8]>,
    pub signature: Option<&'a [u8]>,
}

impl Artifact {
    /// Whatever is no archive is taken for a plugin, and the sandbox says what is wrong with it.
    pub fn of_bytes(bytes: Vec<u8>) -> Result<Self> {
        if is_gzip(&bytes)
            || (!bytes.starts_with(b"\0asm") && bytes.get(257..262) == Some(b"ustar"))
        {
            return Ok(Self::Pack(PackFiles::from_archive(&bytes)?.into()));
        }
        Ok(Self::Plugin(bytes.into()))
    }

    pub fn of_path(path: &Path) -> Result<Self> {
        let hint = "check the path, which in goalpost.toml starts at that file's folder; `goalpost plugin build` writes a plugin";
        let metadata = store::if_present(fs_err::metadata(path))?
            .ok_or_else(|| hinted(format!("there is no {}", path.display()), hint))?;
        if metadata.is_dir() {
            return Ok(Self::Pack(PackFiles::from_folder(path)?.into()));
        } else if !metadata.is_file() || metadata.len() > MAX_ARTIFACT_BYTES {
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

    /// As one file, with its media type.
    pub fn to_file(&self) -> (&'static str, Vec<u8>) {
        match self {
            Self::Plugin(bytes) => ("application/wasm", bytes.to_vec()),
            Self::Pack(files) => ("application/gzip", files.to_tar_gz()),
        }
    }

    pub fn signed(&self) -> Result<Signed<'_>> {
        match self {
            Self::Pack(files) => Ok(Signed {
                message: files.listing(Some(SIGNATURE_FILE)).into(),
                signature: files.get(SIGNATURE_FILE),
            }),
            Self::Plugin(bytes) => {
                let from = bytes.len().saturating_sub(MAX_SIGNATURE_BYTES);
                let marker = [SECTION_NAME, b"-----BEGIN"].concat();
                let found = bytes[from..]
                    .windows(marker.len())
                    .position(|window| window == marker);
                let Some(start) = found.and_then(|at| (from + at).checked_sub(SECTION_HEAD_BYTES))
                else {
                    return Ok(Signed {
                        message: bytes.as_slice().into(),
                        signature: None,
                    });
                };
                let (message, section) = bytes.split_at(start);
                let signature = &section[SECTION_HEAD_BYTES + SECTION_NAME.len()..];
                // Otherwise more sections could follow it, unsigned.
                if signature_section(signature) != section {
                    return Err(super::signature::changed());
                }
                Ok(Signed {
                    message: message.into(),
                    signature: Some(signature),
                })
            }
        }
    }
}

/// Every WebAssembly tool passes over a custom section.
pub fn signature_section(signature: &[u8]) -> Vec<u8> {
    let size = SECTION_NAME.len() + signature.len();
    let leb128 = (0..5).map(|place| {
        (size >> (7 * place)).to_le_bytes()[0] & 0x7f | if place < 4 { 0x80 } else { 0 }
    });
    [0].into_iter()
        .chain(leb128)
        .chain(SECTION_NAME.iter().chain(signature).copied())
        .collect()
}
