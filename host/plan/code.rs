//! A plugin's bytes: from a source, from a goal's frozen copy, or bundled in this binary.

use std::borrow::Cow;
use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use crate::hint::hinted;
use crate::registry::{Artifact, Verified};

struct Bundled {
    name: &'static str,
    digest: &'static str,
    gzipped: &'static [u8],
}

macro_rules! bundled {
    ($($name:literal),*) => { [$(Bundled {
        name: $name,
        digest: include_str!(concat!("../../plugins/dist/", $name, ".sha256")).trim_ascii_end(),
        gzipped: include_bytes!(concat!("../../plugins/dist/", $name, ".wasm.gz")),
    }),*] };
}

static BUNDLED: &[Bundled] = &bundled![
    "checklist",
    "command",
    "coverage",
    "file-tally",
    "lint-count",
    "test-count",
    "test-integrity",
    "unchanged"
];

pub struct Code {
    /// The source, as the config or the command line wrote it.
    pub source: String,
    /// The plugin's file, if it is on this machine.
    pub path: Option<PathBuf>,
    pub digest: String,
    bytes: Bytes,
}

enum Bytes {
    /// A bundled plugin is unpacked only when it has to be compiled or copied.
    Gzipped(&'static [u8]),
    Plain(Arc<Vec<u8>>),
}

impl Code {
    pub fn bundled(name: &str) -> Option<Self> {
        let bundled = BUNDLED.iter().find(|bundled| bundled.name == name)?;
        Some(Self {
            source: name.to_owned(),
            path: None,
            digest: bundled.digest.to_owned(),
            bytes: Bytes::Gzipped(bundled.gzipped),
        })
    }

    pub fn bundled_names<'a>() -> impl Iterator<Item = &'a str> {
        BUNDLED.iter().map(|bundled| bundled.name)
    }

    pub fn of(source: &str, path: Option<PathBuf>, verified: &Verified) -> Result<Self> {
        let Artifact::Plugin(bytes) = &verified.artifact else {
            return Err(hinted(
                "it is a pack, and not a plugin",
                "name it in `extends`",
            ));
        };
        Ok(Self {
            source: source.to_owned(),
            path,
            digest: verified.digest.clone(),
            bytes: Bytes::Plain(Arc::clone(bytes)),
        })
    }

    pub(super) fn frozen(digest: &str, bytes: Vec<u8>) -> Self {
        Self {
            source: format!("plugin {}", &digest[..12]),
            path: None,
            digest: digest.to_owned(),
            bytes: Bytes::Plain(bytes.into()),
        }
    }

    pub fn is_bundled(&self) -> bool {
        matches!(self.bytes, Bytes::Gzipped(_))
    }

    pub fn bytes(&self) -> Cow<'_, [u8]> {
        match &self.bytes {
            Bytes::Plain(bytes) => Cow::Borrowed(bytes),
            Bytes::Gzipped(gzipped) => {
                let mut bytes = Vec::new();
                flate2::read::GzDecoder::new(*gzipped)
                    .read_to_end(&mut bytes)
                    .expect("a test unpacks each one");
                Cow::Owned(bytes)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_bundled_plugin_has_its_recorded_digest_and_all_are_small() {
        for bundled in BUNDLED {
            let code = Code::bundled(bundled.name).unwrap();
            assert_eq!(
                crate::store::digest(&code.bytes()),
                bundled.digest,
                "{}",
                bundled.name
            );
        }
        assert!(
            BUNDLED
                .iter()
                .map(|bundled| bundled.gzipped.len())
                .sum::<usize>()
                < 4_000_000
        );
    }
}
