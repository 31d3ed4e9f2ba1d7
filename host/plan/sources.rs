//! Turns a source into verified bytes, through the lock file that has a say over it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::Host;
use crate::config::Source;
use crate::hint::hinted;
use crate::registry::{
    Address, Artifact, LOCK_FILE, PackFiles, Pin, Pins, Registry, Verified, inner_path,
};

/// The place where a source is written: the workspace, a policy's name, or a pack.
#[derive(Clone, Default)]
pub struct Scope {
    /// Where a path starts, if on this machine.
    pub folder: Option<PathBuf>,
    /// The pack, with its source.
    pub pack: Option<(String, Verified)>,
    /// The lock files of the packs around it, outermost first, each with its pack's source.
    locks: Vec<(String, Arc<Pins>)>,
    pub policy: Option<Policy>,
}

#[derive(Clone)]
pub struct Policy {
    pub source: String,
    /// Named on this very command line, and so as much the user's own as a `--check`.
    pub is_flag: bool,
}

/// A lock file as it was read, and the pins that have been used since.
pub struct Ledger {
    path: PathBuf,
    pub read: Pins,
    pub used: Pins,
}

pub struct Found {
    pub source: String,
    pub via: Option<String>,
    pub is_policy: bool,
    pub verified: Verified,
}

pub struct Sources<'a> {
    pub host: &'a Host,
    pub registry: Registry<'a>,
    pub workspace: Ledger,
    /// Kept with the user's state: a project that could pin a policy could keep an old one.
    pub policies: Ledger,
    /// The sources whose pins no longer hold, nor those of what they name.
    pub unpinned: Vec<String>,
    pub accepts_new_signers: bool,
    /// Whether the workspace's lock file must stay as it is.
    pub locked: bool,
    pub found: Vec<Found>,
}

impl Scope {
    pub fn of_folder(folder: &Path) -> Self {
        Self {
            folder: Some(folder.to_owned()),
            ..Self::default()
        }
    }

    pub fn of_policy(policy: Policy) -> Self {
        Self {
            policy: Some(policy),
            ..Self::of_folder(Path::new("/"))
        }
    }

    /// A pack that is about to be published, and so may need nothing else on this machine.
    pub fn of_own_pack(pack: Verified) -> Self {
        Self {
            pack: Some((String::new(), pack)),
            ..Self::default()
        }
    }

    /// The scope inside `pack`, which this one names as `source`.
    pub fn enter(&self, source: &str, pack: &Verified, files: &PackFiles) -> Result<Self> {
        let mut locks = self.locks.clone();
        if let Some(bytes) = files.get(LOCK_FILE) {
            let pins = Pins::parse(&Source::of_bytes(format!("{LOCK_FILE} of {source}"), bytes))?;
            locks.push((source.to_owned(), pins.into()));
        }
        let folder = self
            .folder
            .as_ref()
            .filter(|_| !Address::is_remote(source))
            .map(|folder| folder.join(source));
        let (folder, pack) = (
            folder.filter(|folder| folder.is_dir()),
            Some((source.to_owned(), pack.clone())),
        );
        Ok(Self {
            folder,
            pack,
            locks,
            policy: self.policy.clone(),
        })
    }

    pub fn via(&self) -> Option<&str> {
        self.pack
            .as_ref()
            .map(|(source, _)| source.as_str())
            .filter(|source| !source.is_empty())
    }

    pub fn files(&self) -> Option<&Arc<PackFiles>> {
        self.pack.as_ref().and_then(|(_, pack)| {
            if let Artifact::Pack(files) = &pack.artifact {
                Some(files)
            } else {
                None
            }
        })
    }

    /// Whoever publishes a pack chooses the bytes of what it names.
    pub fn own_pin(&self, source: &str) -> Option<&Pin> {
        self.locks
            .iter()
            .rev()
            .find_map(|(owner, pins)| pins.get(source, self.via().filter(|via| via != owner)))
    }
}

impl Ledger {
    fn open(path: PathBuf) -> Result<Self> {
        Ok(Self {
            read: Pins::read(&path)?,
            used: Pins::default(),
            path,
        })
    }

    pub fn has_news(&self) -> bool {
        self.used
            .iter()
            .any(|pin| self.read.get(&pin.source, pin.via.as_deref()) != Some(pin))
    }

    fn add_used(&self) -> Result<()> {
        if !self.has_news() {
            return Ok(());
        }
        // Read again, since another process may have added to it during a download.
        let mut pins = Pins::read(&self.path)?;
        self.used.iter().for_each(|pin| pins.set(pin.clone()));
        pins.write(&self.path)
    }
}

impl<'a> Sources<'a> {
    /// `folder` has the lock file.
    pub fn new(host: &'a Host, folder: &Path) -> Result<Self> {
        let environment = &host.location.environment;
        Ok(Self {
            host,
            registry: Registry::new(environment, &host.sharing),
            workspace: Ledger::open(folder.join(LOCK_FILE))?,
            policies: Ledger::open(environment.state_folder.join("policies.lock"))?,
            unpinned: Vec::new(),
            accepts_new_signers: false,
            locked: environment.locked,
            found: Vec::new(),
        })
    }

    pub fn get(&mut self, source: &str, scope: &Scope) -> Result<Verified> {
        let (via, is_policy) = (scope.via().map(str::to_owned), scope.policy.is_some());
        let is_same = |found: &&Found| {
            (found.source.as_str(), &found.via, found.is_policy) == (source, &via, is_policy)
        };
        let is_known = self
            .found
            .iter()
            .find(is_same)
            .map(|found| found.verified.clone());
        // Two packs may each have a file of one name, so only what starts at one place is the same.
        if let Some(known) = is_known
            .clone()
            .filter(|_| Address::is_remote(source) || scope.pack.is_none())
        {
            return Ok(known);
        }
        let verified = if Address::is_remote(source) {
            self.remote(source, scope)?
        } else {
            self.local(source, scope)?
        };
        if is_known.is_none() {
            self.found.push(Found {
                source: source.to_owned(),
                via,
                is_policy,
                verified: verified.clone(),
            });
        }
        Ok(verified)
    }

    fn local(&self, source: &str, scope: &Scope) -> Result<Verified> {
        if let (Some(files), Some((_, pack)), Some(path)) =
            (scope.files(), &scope.pack, inner_path(Path::new(source)))
        {
            let artifact = match (files.get(&path), files.subfolder(&path)) {
                (Some(bytes), _) => Artifact::of_bytes(bytes.to_vec())?,
                (None, Some(inner)) => Artifact::Pack(inner.into()),
                _ if path.is_empty() => pack.artifact.clone(),
                _ => {
                    return Err(hinted(
                        format!("the pack has no `{path}`"),
                        "a path starts at the pack's folder, and an ignored file is no part of it",
                    ));
                }
            };
            // The pack's own signature and source answer for all that is in it.
            return Ok(Verified {
                digest: artifact.digest(),
                artifact,
                signer: pack.signer.clone(),
                at: None,
            });
        }
        let leaves = || {
            hinted(
                "the path leaves the pack's folder",
                "put it inside the pack, or publish it and name that source",
            )
        };
        self.registry.admit_local(Artifact::of_path(
            &scope.folder.as_ref().ok_or_else(leaves)?.join(source),
        )?)
    }

    fn remote(&mut self, source: &str, scope: &Scope) -> Result<Verified> {
        let (address, via) = (Address::parse(source)?, scope.via());
        let ledger = if scope.policy.is_some() {
            &mut self.policies
        } else {
            &mut self.workspace
        };
        let recorded = ledger.read.get(source, via);
        let is_unpinned = self
            .unpinned
            .iter()
            .any(|unpinned| unpinned == source || Some(unpinned.as_str()) == via);
        let pin = scope.own_pin(source).or(recorded.filter(|_| !is_unpinned));
        let is_recorded = pin
            .zip(recorded)
            .is_some_and(|(pin, recorded)| pin.sha256 == recorded.sha256);
        if self.locked && scope.policy.is_none() && !is_recorded {
            return Err(hinted(
                format!("{LOCK_FILE} does not pin it, and may not change"),
                "run `goalpost plugin fetch` without --locked, and commit the lock file",
            ));
        }
        let verified = self.registry.get(&address, pin)?;
        let signer = verified.signer.as_ref().map(|signer| signer.key.clone());
        if pin.is_none() && !self.accepts_new_signers {
            ensure_same_signer(&ledger.read, &address, signer.as_deref())?;
        }
        let (source, via, sha256) = (
            source.to_owned(),
            via.map(str::to_owned),
            verified.digest.clone(),
        );
        ledger.used.set(Pin {
            source,
            via,
            sha256,
            at: verified.at.clone(),
            signer,
        });
        Ok(verified)
    }

    /// Adds the pins that were missing, and drops none.
    pub fn save(&self) -> Result<()> {
        self.policies.add_used()?;
        if self.locked {
            Ok(())
        } else {
            self.workspace.add_used().context("cannot pin the plugins")
        }
    }

    /// For when everything that the config names has been looked up: any other pin is dropped.
    pub fn save_exactly(&self) -> Result<()> {
        let Ledger { path, read, used } = &self.workspace;
        self.policies.add_used()?;
        if self.locked || read == used {
            Ok(())
        } else {
            used.write(path)
        }
    }
}

fn ensure_same_signer(pins: &Pins, address: &Address, now: Option<&str>) -> Result<()> {
    let before: Vec<&str> = pins
        .relatives(address)
        .filter_map(|pin| pin.signer.as_deref())
        .collect();
    if before.is_empty() || now.is_some_and(|now| before.contains(&now)) {
        return Ok(());
    }
    Err(hinted(
        format!(
            "its signer has changed from {} to {}",
            before[0],
            now.unwrap_or("nobody")
        ),
        "ask whoever publishes it; if the change is meant, run `goalpost plugin update --allow-new-signer`",
    ))
}
