//! Signs artifacts with SSH keys, and verifies their signatures.
//!
//! A pack keeps its signature in a file, which signs the listing of its other files. A plugin keeps
//! it in a custom section at its end, which WebAssembly tools ignore, and which signs all before
//! it.

use std::borrow::Cow;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Artifact;
use super::ssh_keygen::{self, SignatureCheck};
use crate::hint::hinted;
use crate::store::{self, Cache};
use crate::text::encoding::decode;

const SIGNATURE_FILE: &str = "goalpost.sig";
/// The name of a plugin's signature section, preceded by the length of that name.
const SECTION_NAME: &[u8] = b"\x12goalpost-signature";
/// A section starts with one byte for its ID, and five for its size.
const SECTION_HEADER_BYTES: usize = 6;
const MAX_SIGNATURE_BYTES: usize = 64 << 10;
const CACHE_KIND: &str = "signers-1";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Signer {
    /// The fingerprint of the signing key.
    pub key: String,
    /// The name that an `allowed_signers` file gives to that key.
    pub name: Option<String>,
}

impl std::fmt::Display for Signer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let name = self.name.as_deref().unwrap_or("in no allowed_signers file");
        write!(f, "{} ({name})", self.key)
    }
}

/// Signs the plugin file or the pack folder at `path` in place, replacing any earlier signature.
pub fn sign(path: &Path, key: &Path) -> Result<()> {
    let artifact = Artifact::of_path(path)?;
    let message = SignedMessage::of(&artifact)?.message;
    let signature = ssh_keygen::sign(&message, key)?;
    match artifact {
        Artifact::Plugin(_) => {
            let section = signature_section(signature.as_bytes());
            store::replace_user_file(path, &[&message[..], &section].concat())
        }
        Artifact::Pack(_) if path.is_dir() => {
            store::replace_user_file(&path.join(SIGNATURE_FILE), signature.as_bytes())
        }
        Artifact::Pack(_) => Err(hinted(
            "an archive cannot be signed",
            "sign the pack's folder, and then push that",
        )),
    }
}

/// Returns who signed `artifact`, or `None` if it is unsigned. Every one of the `allowed_signers`
/// files must allow the signing key.
pub fn verify(
    artifact: &Artifact,
    digest: &str,
    allowed_signers: &[&Path],
    cache: &Cache,
) -> Result<Option<Signer>> {
    let SignedMessage { message, signature } = SignedMessage::of(artifact)?;
    let Some(signature) = signature else {
        return Ok(None);
    };
    let lists: Vec<String> = allowed_signers
        .iter()
        .map(|path| read_allowed_signers(path))
        .collect::<Result<_>>()?;
    let all_lists = lists.join("\0");
    let cache_key = [
        digest.as_bytes(),
        &lists.len().to_le_bytes(),
        all_lists.as_bytes(),
    ];
    if !can_expire(&all_lists)
        && let Some(signer) = cache.load(CACHE_KIND, &cache_key)
    {
        return Ok(Some(signer));
    }

    let check = SignatureCheck::new(&message, signature)?;
    let key = check.key_fingerprint()?.ok_or_else(changed_since_signing)?;
    let mut name = None;
    for (path, list) in allowed_signers.iter().zip(&lists) {
        name = check.allowed_name(list)?;
        if name.is_none() {
            return Err(unknown_signer(path, &key));
        }
    }
    let signer = Signer { key, name };
    cache.save(CACHE_KIND, &cache_key, &signer);
    Ok(Some(signer))
}

fn read_allowed_signers(path: &Path) -> Result<String> {
    let bytes = fs_err::read(path).map_err(|error| {
        hinted(
            error.to_string(),
            "correct `allowed-signers` in your config or the machine's",
        )
    })?;
    Ok(decode(&bytes).replace("\r\n", "\n"))
}

/// Whether a key or a certificate may be valid only for a time, which rules out a cached answer.
fn can_expire(allowed_signers: &str) -> bool {
    let text = allowed_signers.to_lowercase();
    text.contains("valid-") || text.contains("cert-authority")
}

/// The bytes of an artifact that a signature covers, and that signature if there is one.
struct SignedMessage<'a> {
    message: Cow<'a, [u8]>,
    signature: Option<&'a [u8]>,
}

impl<'a> SignedMessage<'a> {
    fn of(artifact: &'a Artifact) -> Result<Self> {
        match artifact {
            Artifact::Plugin(bytes) => Self::of_plugin(bytes),
            Artifact::Pack(files) => Ok(Self {
                message: files.listing(Some(SIGNATURE_FILE)).into(),
                signature: files.get(SIGNATURE_FILE),
            }),
        }
    }

    fn of_plugin(bytes: &'a [u8]) -> Result<Self> {
        let Some(start) = find_signature_section(bytes) else {
            return Ok(Self {
                message: bytes.into(),
                signature: None,
            });
        };
        let (message, section) = bytes.split_at(start);
        let signature = &section[SECTION_HEADER_BYTES + SECTION_NAME.len()..];
        // The section must reach the end of the file, or unsigned sections could follow it.
        if signature_section(signature) != section {
            return Err(changed_since_signing());
        }
        Ok(Self {
            message: message.into(),
            signature: Some(signature),
        })
    }
}

fn find_signature_section(plugin: &[u8]) -> Option<usize> {
    let tail_start = plugin.len().saturating_sub(MAX_SIGNATURE_BYTES);
    let marker = [SECTION_NAME, b"-----BEGIN"].concat();
    let name_start = tail_start + memchr::memmem::find(&plugin[tail_start..], &marker)?;
    name_start.checked_sub(SECTION_HEADER_BYTES)
}

fn signature_section(signature: &[u8]) -> Vec<u8> {
    const CUSTOM_SECTION_ID: u8 = 0;
    let size = padded_leb128(SECTION_NAME.len() + signature.len());
    [&[CUSTOM_SECTION_ID][..], &size, SECTION_NAME, signature].concat()
}

/// Encodes `number` as LEB128 in exactly five bytes, so that a section's header has a fixed size.
fn padded_leb128(number: usize) -> [u8; 5] {
    std::array::from_fn(|index| {
        let seven_bits = (number >> (7 * index)).to_le_bytes()[0] & 0x7f;
        let continuation_bit = if index < 4 { 0x80 } else { 0 };
        seven_bits | continuation_bit
    })
}

fn changed_since_signing() -> anyhow::Error {
    hinted(
        "it has changed since it was signed",
        "if it is yours, sign it again with `goalpost plugin sign`; if not, do not use it",
    )
}

fn unknown_signer(allowed_signers: &Path, key: &str) -> anyhow::Error {
    hinted(
        format!(
            "its signer is unknown: {} does not allow the key {key}",
            allowed_signers.display()
        ),
        "if you trust that key, add a line to that file: NAME ssh-ed25519 PUBLIC-KEY",
    )
}
