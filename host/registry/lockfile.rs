//! Reads and writes `goalpost.lock`, which pins the digest and the signer of each remote source.

use std::path::Path;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::Address;
use crate::config::Source;
use crate::hint::hinted;
use crate::store;

pub const LOCK_FILE: &str = "goalpost.lock";
const VERSION: u32 = 1;
const HEADER: &str =
    "# goalpost writes this file. Commit it, and change it with `goalpost plugin update`.\n";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    pub source: String,
    /// The pack that names this source, or `None` if the config beside the lock file does.
    pub via: Option<String>,
    pub sha256: String,
    /// The commit, or the digest of the pack's OCI layer, that finds it after its tag has moved.
    pub at: Option<String>,
    /// The fingerprint of the key that signed it.
    pub signer: Option<String>,
}

impl Pin {
    fn has_valid_digests(&self) -> bool {
        let is_hex = |at: &str| {
            let digits = at.trim_start_matches("sha256:");
            digits.bytes().all(|byte| byte.is_ascii_hexdigit())
        };
        store::is_digest(&self.sha256) && self.at.as_deref().is_none_or(is_hex)
    }
}

/// The pins are kept sorted, so that the same pins always give the same file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pins(Vec<Pin>);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct LockFile {
    version: u32,
    #[serde(default)]
    pin: Vec<Pin>,
}

/// The version is parsed first and alone, because a newer format may have unknown keys.
#[derive(Deserialize)]
struct Version {
    version: u32,
}

impl Pins {
    pub fn read(path: &Path) -> Result<Self> {
        match Source::read(path)? {
            Some(source) => Self::parse(&source),
            None => Ok(Self::default()),
        }
    }

    pub fn parse(source: &Source) -> Result<Self> {
        let damaged = |error: anyhow::Error| {
            hinted(
                format!("{error:#}"),
                "restore it from git; after a merge conflict, take either side and run \
                 `goalpost plugin fetch`",
            )
        };
        let Version { version } = source.parse(|_| None).map_err(damaged)?;
        store::refuse_newer(&source.path, version, VERSION)?;
        Self::parse_current_version(source).map_err(damaged)
    }

    fn parse_current_version(source: &Source) -> Result<Self> {
        let path = source.path.display();
        let file: LockFile = source.parse(|_| None)?;
        let mut pins = Self::default();
        for mut pin in file.pin {
            pin.sha256.make_ascii_lowercase();
            ensure!(
                pin.has_valid_digests(),
                "{path}: a digest of `{}` is not one",
                pin.source
            );
            let earlier = pins.get(&pin.source, pin.via.as_deref());
            ensure!(
                earlier.is_none_or(|earlier| *earlier == pin),
                "{path} pins `{}` in two ways",
                pin.source
            );
            pins.set(pin);
        }
        Ok(pins)
    }

    pub fn get(&self, source: &str, via: Option<&str>) -> Option<&Pin> {
        self.0
            .iter()
            .find(|pin| pin.source == source && pin.via.as_deref() == via)
    }

    /// Returns the pins of every version of the plugin or the pack at `address`.
    pub fn other_versions(&self, address: &Address) -> impl Iterator<Item = &Pin> {
        let identity = address.without_version();
        self.0.iter().filter(move |pin| {
            Address::parse(&pin.source).is_ok_and(|other| other.without_version() == identity)
        })
    }

    pub fn set(&mut self, pin: Pin) {
        self.0
            .retain(|other| other.source != pin.source || other.via != pin.via);
        self.0.push(pin);
        self.0.sort();
    }

    pub fn iter(&self) -> impl Iterator<Item = &Pin> {
        self.0.iter()
    }

    /// Writes the lock file, or deletes it if there are no pins.
    pub fn write(&self, path: &Path) -> Result<()> {
        if self.0.is_empty() {
            store::if_present(fs_err::remove_file(path))?;
            return Ok(());
        }
        let text = toml::to_string(&LockFile {
            version: VERSION,
            pin: self.0.clone(),
        })?;
        store::replace_user_file(path, format!("{HEADER}{text}").as_bytes())
    }
}
