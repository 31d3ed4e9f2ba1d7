//! `goalpost.lock`: the bytes and the signer of each remote source.

use std::path::Path;

use anyhow::Result;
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
    /// The pack that names it, unless the config beside the lock file does.
    pub via: Option<String>,
    pub sha256: String,
    /// Where to find it after its tag has moved: a commit, or the digest of a pack's layer.
    pub at: Option<String>,
    /// The fingerprint of the key that signed it.
    pub signer: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pins(Vec<Pin>);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    version: u32,
    #[serde(default)]
    pin: Vec<Pin>,
}

#[derive(Deserialize)]
struct Version {
    version: u32,
}

impl Pins {
    pub fn read(path: &Path) -> Result<Self> {
        Source::read(path)?.map_or_else(|| Ok(Self::default()), |source| Self::parse(&source))
    }

    pub fn parse(source: &Source) -> Result<Self> {
        let damaged = |error: anyhow::Error| {
            let hint = "restore it from git; after a merge conflict, take either side and run `goalpost plugin fetch`";
            hinted(format!("{error:#}"), hint)
        };
        store::refuse_newer(
            &source.path,
            source.parse::<Version>(|_| None).map_err(damaged)?.version,
            VERSION,
        )?;
        let mut pins = Self::default();
        for mut pin in source.parse::<Stored>(|_| None).map_err(damaged)?.pin {
            pin.sha256.make_ascii_lowercase();
            let is_hex = |at: &String| {
                at.trim_start_matches("sha256:")
                    .bytes()
                    .all(|byte| byte.is_ascii_hexdigit())
            };
            if !store::is_digest(&pin.sha256) || !pin.at.iter().all(is_hex) {
                return Err(damaged(anyhow::anyhow!(
                    "{}: a digest of `{}` is not one",
                    source.path.display(),
                    pin.source
                )));
            } else if pins
                .get(&pin.source, pin.via.as_deref())
                .is_some_and(|other| *other != pin)
            {
                return Err(damaged(anyhow::anyhow!(
                    "{} pins `{}` in two ways",
                    source.path.display(),
                    pin.source
                )));
            }
            pins.set(pin);
        }
        Ok(pins)
    }

    pub fn get(&self, source: &str, via: Option<&str>) -> Option<&Pin> {
        self.0
            .iter()
            .find(|pin| pin.source == source && pin.via.as_deref() == via)
    }

    /// The pins of any release of the same thing.
    pub fn relatives(&self, address: &Address) -> impl Iterator<Item = &Pin> {
        let lineage = address.lineage();
        self.0.iter().filter(move |pin| {
            Address::parse(&pin.source).is_ok_and(|other| other.lineage() == lineage)
        })
    }

    pub fn set(&mut self, pin: Pin) {
        self.0
            .retain(|other| (&other.source, &other.via) != (&pin.source, &pin.via));
        self.0.push(pin);
        self.0.sort();
    }

    pub fn iter(&self) -> impl Iterator<Item = &Pin> {
        self.0.iter()
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        if self.0.is_empty() {
            return Ok(store::if_present(fs_err::remove_file(path)).map(drop)?);
        }
        let text = toml::to_string(&Stored {
            version: VERSION,
            pin: self.0.clone(),
        })?;
        store::write_through(path, format!("{HEADER}{text}").as_bytes())
    }
}
