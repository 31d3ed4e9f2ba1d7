//! Turns a source into verified bytes, through the lock file that pins it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::Resolver;
use crate::config::Source;
use crate::hint::hinted;
use crate::registry::{
    Address, Artifact, LOCK_FILE, PackFiles, Pin, Pins, Registry, Verified, inner_path,
};

/// Where a source is written: in the workspace, as a policy's name, or inside a pack.
#[derive(Clone, Default)]
pub struct Scope {
    /// Where a relative path starts, if that is a folder on this machine.
    pub folder: Option<PathBuf>,
    /// The pack that it is written in, with that pack's own source.
    pub pack: Option<(String, Verified)>,
    /// The lock files of the packs around it, outermost first, each with its pack's source.
    locks: Vec<(String, Arc<Pins>)>,
    pub policy: Option<Policy>,
}

#[derive(Clone)]
pub struct Policy {
    pub source: String,
    /// The user named it on this command line, so it needs no more trust than a `--check` does.
    pub is_flag: bool,
}

/// A lock file as it was read, and the pins that have been used since.
pub struct LockFile {
    path: PathBuf,
    pub read: Pins,
    pub used: Pins,
}

pub struct UsedSource {
    pub source: String,
    /// The source of the pack that names it.
    pub via: Option<String>,
    pub is_policy: bool,
    pub verified: Verified,
}

pub struct Sources<'a> {
    pub resolver: &'a Resolver,
    pub registry: Registry<'a>,
    pub workspace: LockFile,
    /// This one is in the state folder, since a project that pinned a policy could keep an old one.
    pub policies: LockFile,
    /// The pins of these sources are ignored, and so are the pins of the sources that they name.
    pub unpinned: Vec<String>,
    pub accepts_new_signers: bool,
    /// Whether the workspace's lock file must stay as it is.
    pub locked: bool,
    pub used: Vec<UsedSource>,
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

    /// For a pack that is about to be published. It has no folder, so no path can leave the pack.
    pub fn of_own_pack(pack: Verified) -> Self {
        Self {
            pack: Some((String::new(), pack)),
            ..Self::default()
        }
    }

    /// The scope inside `pack`, which this scope names as `source`.
    pub fn enter(&self, source: &str, pack: &Verified, files: &PackFiles) -> Result<Self> {
        let mut locks = self.locks.clone();
        if let Some(bytes) = files.get(LOCK_FILE) {
            let pins = Pins::parse(&Source::of_bytes(format!("{LOCK_FILE} of {source}"), bytes))?;
            locks.push((source.to_owned(), pins.into()));
        }
        let outer_folder = self.folder.as_ref().filter(|_| !Address::is_remote(source));
        Ok(Self {
            folder: outer_folder
                .map(|folder| folder.join(source))
                .filter(|folder| folder.is_dir()),
            pack: Some((source.to_owned(), pack.clone())),
            locks,
            policy: self.policy.clone(),
        })
    }

    /// The source of the pack that this scope is inside.
    pub fn via(&self) -> Option<&str> {
        let (source, _) = self.pack.as_ref()?;
        (!source.is_empty()).then_some(source)
    }

    pub fn files(&self) -> Option<&Arc<PackFiles>> {
        let (_, pack) = self.pack.as_ref()?;
        match &pack.artifact {
            Artifact::Pack(files) => Some(files),
            Artifact::Plugin(_) => None,
        }
    }

    /// The pin for `source` in the lock file of a pack around this scope. It wins over the
    /// workspace's, because whoever publishes a pack chooses the bytes of what it names.
    pub fn pack_pin(&self, source: &str) -> Option<&Pin> {
        let mut innermost_first = self.locks.iter().rev();
        innermost_first
            .find_map(|(owner, pins)| pins.get(source, self.via().filter(|via| via != owner)))
    }
}

impl LockFile {
    fn open(path: PathBuf) -> Result<Self> {
        Ok(Self {
            read: Pins::read(&path)?,
            used: Pins::default(),
            path,
        })
    }

    fn save_new_pins(&self) -> Result<()> {
        let is_known = |pin: &Pin| self.read.get(&pin.source, pin.via.as_deref()) == Some(pin);
        if self.used.iter().all(is_known) {
            return Ok(());
        }
        // The file is read again, since another process may have added to it during a download.
        let mut pins = Pins::read(&self.path)?;
        for pin in self.used.iter() {
            pins.set(pin.clone());
        }
        pins.write(&self.path)
    }
}

impl<'a> Sources<'a> {
    pub fn new(resolver: &'a Resolver) -> Result<Self> {
        Self::with_lock_file_in(resolver, &resolver.root)
    }

    pub fn with_lock_file_in(resolver: &'a Resolver, folder: &Path) -> Result<Self> {
        let environment = &resolver.environment;
        Ok(Self {
            resolver,
            registry: resolver.registry(),
            workspace: LockFile::open(folder.join(LOCK_FILE))?,
            policies: LockFile::open(environment.state_folder.join("policies.lock"))?,
            unpinned: Vec::new(),
            accepts_new_signers: false,
            locked: environment.locked,
            used: Vec::new(),
        })
    }

    pub fn get(&mut self, source: &str, scope: &Scope) -> Result<Verified> {
        let via = scope.via();
        let is_policy = scope.policy.is_some();
        let is_remote = Address::is_remote(source);
        let is_same = |used: &&UsedSource| {
            used.source == source && used.via.as_deref() == via && used.is_policy == is_policy
        };
        let earlier = self.used.iter().find(is_same);
        // Two packs may each have a file at the same path, so a path inside a pack is not reused.
        if let Some(earlier) = earlier
            && (is_remote || scope.pack.is_none())
        {
            return Ok(earlier.verified.clone());
        }
        let is_new = earlier.is_none();
        let verified = if is_remote {
            self.get_remote(source, scope)?
        } else {
            self.get_local(source, scope)?
        };
        if is_new {
            self.used.push(UsedSource {
                source: source.to_owned(),
                via: via.map(str::to_owned),
                is_policy,
                verified: verified.clone(),
            });
        }
        Ok(verified)
    }

    fn get_local(&self, source: &str, scope: &Scope) -> Result<Verified> {
        if let Some(files) = scope.files()
            && let Some((_, pack)) = &scope.pack
            && let Some(path) = inner_path(Path::new(source))
        {
            return get_inside_pack(pack, files, &path);
        }
        let Some(folder) = &scope.folder else {
            return Err(hinted(
                "the path leaves the pack's folder",
                "put it inside the pack, or publish it and name that source",
            ));
        };
        self.registry
            .verify_local(Artifact::of_path(&folder.join(source))?)
    }

    fn get_remote(&mut self, source: &str, scope: &Scope) -> Result<Verified> {
        let address = Address::parse(source)?;
        let via = scope.via();
        let is_policy = scope.policy.is_some();
        let lock_file = if is_policy {
            &mut self.policies
        } else {
            &mut self.workspace
        };
        let recorded = lock_file.read.get(source, via);
        let is_unpinned = self
            .unpinned
            .iter()
            .any(|unpinned| unpinned == source || Some(unpinned.as_str()) == via);
        let pin = scope.pack_pin(source).or(recorded.filter(|_| !is_unpinned));
        let is_recorded = pin
            .zip(recorded)
            .is_some_and(|(pin, recorded)| pin.sha256 == recorded.sha256);
        if self.locked && !is_policy && !is_recorded {
            return Err(hinted(
                format!("{LOCK_FILE} does not pin it, and may not change"),
                "run `goalpost plugin fetch` without --locked, and commit the lock file",
            ));
        }

        let verified = self.registry.get(&address, pin)?;
        let signer = verified.signer.as_ref().map(|signer| signer.key.clone());
        if pin.is_none() && !self.accepts_new_signers {
            ensure_same_signer(&lock_file.read, &address, signer.as_deref())?;
        }
        lock_file.used.set(Pin {
            source: source.to_owned(),
            via: via.map(str::to_owned),
            sha256: verified.digest.clone(),
            at: verified.at.clone(),
            signer,
        });
        Ok(verified)
    }

    /// Adds the pins that were missing, and drops none.
    pub fn save(&self) -> Result<()> {
        self.policies.save_new_pins()?;
        if self.locked {
            return Ok(());
        }
        self.workspace
            .save_new_pins()
            .context("cannot pin the plugins")
    }

    /// Drops the workspace's unused pins too, so call it only after
    /// [`ConfiguredChecks::resolve_all`].
    ///
    /// [`ConfiguredChecks::resolve_all`]: super::ConfiguredChecks::resolve_all
    pub fn save_exactly(&self) -> Result<()> {
        self.policies.save_new_pins()?;
        let LockFile { path, read, used } = &self.workspace;
        if self.locked || read == used {
            return Ok(());
        }
        used.write(path)
    }
}

fn get_inside_pack(pack: &Verified, files: &PackFiles, path: &str) -> Result<Verified> {
    let artifact = match (files.get(path), files.subfolder(path)) {
        (Some(bytes), _) => Artifact::of_bytes(bytes.to_vec())?,
        (None, Some(inner)) => Artifact::Pack(inner.into()),
        (None, None) if path.is_empty() => pack.artifact.clone(),
        (None, None) => {
            return Err(hinted(
                format!("the pack has no `{path}`"),
                "a path starts at the pack's folder, and an ignored file is no part of it",
            ));
        }
    };
    // The pack's own signature and source vouch for everything in it.
    Ok(Verified {
        digest: artifact.digest(),
        artifact,
        signer: pack.signer.clone(),
        at: None,
    })
}

/// Refuses a new release unless a key that signed a pinned release has signed it too.
fn ensure_same_signer(pins: &Pins, address: &Address, signer: Option<&str>) -> Result<()> {
    let earlier: Vec<&str> = pins
        .other_versions(address)
        .filter_map(|pin| pin.signer.as_deref())
        .collect();
    if earlier.is_empty() || signer.is_some_and(|signer| earlier.contains(&signer)) {
        return Ok(());
    }
    Err(hinted(
        format!(
            "its signer has changed from {} to {}",
            earlier[0],
            signer.unwrap_or("nobody")
        ),
        "ask whoever publishes it; if the change is meant, \
         run `goalpost plugin update --allow-new-signer`",
    ))
}
