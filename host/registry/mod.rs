//! Plugins and packs from elsewhere: sources, the download cache, lock files and signatures.

mod address;
mod artifact;
mod git;
mod http;
mod lockfile;
mod oci;
mod oci_login;
mod pack;
mod signature;
mod web;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

pub use address::{Address, HoldsCredentials};
pub use artifact::{Artifact, MAX_ARTIFACT_BYTES};
use http::Http;
pub use lockfile::{LOCK_FILE, Pin, Pins};
pub use pack::{PackFiles, inner_path};
pub use signature::{Signer, sign};

use crate::config::{Environment, Sharing, parse_duration};
use crate::hint::hinted;
use crate::store::{self, Cache, Durability};

/// In `allowed-sources`, stands for any path.
const LOCAL: &str = "local";
/// Far more than the other caches may have, since this one is what makes working offline possible.
const MAX_CACHED_BYTES: u64 = 4 << 30;
const DEFAULT_PATIENCE: Duration = Duration::from_mins(1);

/// An artifact whose digest and signature have been checked.
#[derive(Clone)]
pub struct Verified {
    pub artifact: Artifact,
    pub digest: String,
    pub signer: Option<Signer>,
    /// See [`Pin::at`].
    pub at: Option<String>,
}

pub struct Registry<'a> {
    environment: &'a Environment,
    /// The machine's and the user's. Each must be satisfied.
    rules: &'a [Sharing],
    pub offline: bool,
    http: Http,
}

impl<'a> Registry<'a> {
    pub fn new(environment: &'a Environment, rules: &'a [Sharing]) -> Self {
        let retry_period = environment
            .get("GOALPOST_HTTP_TIMEOUT")
            .and_then(|time| parse_duration(&time).ok());
        let http = Http::new(
            retry_period
                .filter(|retry_period| !retry_period.is_zero())
                .unwrap_or(DEFAULT_PATIENCE),
        );
        Self {
            environment,
            rules,
            offline: environment.offline,
            http,
        }
    }

    /// Exactly what `pin` says, from the cache if it is there; with no pin, whatever the source has now.
    pub fn get(&self, address: &Address, pin: Option<&Pin>) -> Result<Verified> {
        self.ensure_allowed(|prefix| address.is_under(prefix))?;
        let verified = if let Some((artifact, pin)) =
            pin.and_then(|pin| Some((self.cached(&pin.sha256)?, pin)))
        {
            self.admit(artifact, pin.sha256.clone(), pin.at.clone())?
        } else {
            let (artifact, at) = self.download(address, pin)?;
            let digest = artifact.digest();
            if let Some(pin) = pin.filter(|pin| pin.sha256 != digest) {
                return Err(hinted(
                    format!(
                        "its sha256 is now {digest}, and the lock file pins {}",
                        pin.sha256
                    ),
                    "nothing of it was used; if the change is meant, `goalpost plugin update` shows it and takes it",
                ));
            }
            let verified = self.admit(artifact, digest, at)?;
            self.keep(&verified)?;
            verified
        };
        let key = verified.signer.as_ref().map(|signer| &signer.key);
        if let Some(pin) = pin.filter(|pin| pin.signer.as_ref() != key) {
            let [pinned, found] =
                [pin.signer.as_ref(), key].map(|key| key.map_or("nobody", String::as_str));
            return Err(hinted(
                format!("the lock file says that {pinned} signed it, but {found} did"),
                "restore the lock file from git",
            ));
        }
        Ok(verified)
    }

    /// For what a config names by its path.
    pub fn admit_local(&self, artifact: Artifact) -> Result<Verified> {
        self.ensure_allowed(|prefix| prefix.eq_ignore_ascii_case(LOCAL))?;
        let digest = artifact.digest();
        self.admit(artifact, digest, None)
    }

    /// Checks its signature, if it has one, and holds it to no rule: for looking at a file, or publishing it.
    pub fn examine(&self, artifact: Artifact) -> Result<Verified> {
        let digest = artifact.digest();
        let signer =
            match signature::verify(&artifact, &digest, &self.allowed_signers(), &self.cache()) {
                Ok(signer) => signer,
                Err(_) => signature::verify(&artifact, &digest, &[], &self.cache())?,
            };
        Ok(Verified {
            artifact,
            digest,
            signer,
            at: None,
        })
    }

    fn admit(&self, artifact: Artifact, digest: String, at: Option<String>) -> Result<Verified> {
        let signer = signature::verify(&artifact, &digest, &self.allowed_signers(), &self.cache())?;
        if let Some(rules) = self
            .rules
            .iter()
            .find(|rules| rules.require_signatures && signer.is_none())
        {
            // So that a wrong file is called what it is.
            if let Artifact::Plugin(bytes) = &artifact {
                crate::sandbox::ensure_component(bytes)?;
            }
            return Err(hinted(
                format!(
                    "it is not signed, and {} requires signatures",
                    rules.file.display()
                ),
                "ask whoever publishes it to run `goalpost plugin sign`",
            ));
        }
        Ok(Verified {
            artifact,
            digest,
            signer,
            at,
        })
    }

    fn allowed_signers(&self) -> Vec<PathBuf> {
        self.rules
            .iter()
            .filter_map(|rules| rules.allowed_signers.clone())
            .collect()
    }

    fn ensure_allowed(&self, is_under: impl Fn(&str) -> bool) -> Result<()> {
        for rules in self.rules {
            if let Some(allowed) = rules
                .allowed_sources
                .as_ref()
                .filter(|allowed| !allowed.iter().any(|prefix| is_under(prefix)))
            {
                return Err(hinted(
                    format!("{} does not allow this source", rules.file.display()),
                    format!(
                        "its `allowed-sources` are {allowed:?}; \"{LOCAL}\" would stand for any path"
                    ),
                ));
            }
        }
        Ok(())
    }

    fn ensure_online(&self) -> Result<()> {
        if self.offline {
            return Err(hinted(
                "goalpost is offline, and its cache has no sound copy that a lock file pins",
                "run `goalpost plugin fetch` without --offline first",
            ));
        }
        Ok(())
    }

    fn download(&self, address: &Address, pin: Option<&Pin>) -> Result<(Artifact, Option<String>)> {
        self.ensure_online()?;
        let at = pin.and_then(|pin| pin.at.clone());
        match address {
            Address::Http(url) => Ok((Artifact::of_bytes(web::get(&self.http, url)?)?, None)),
            Address::Git {
                url,
                reference,
                path,
            } => {
                let (artifact, commit) = git::fetch(
                    url,
                    at.as_ref()
                        .or(reference.as_ref())
                        .map_or("HEAD", String::as_str),
                    path,
                )?;
                Ok((artifact, Some(commit)))
            }
            Address::Oci(image) => {
                let mut repository =
                    oci::Repository::open(&self.http, self.environment, image, "pull")?;
                // A plugin's layer is the plugin itself, so its digest says where it is.
                let pinned = at.or_else(|| pin.map(|pin| format!("sha256:{}", pin.sha256)));
                let layer = pinned.map_or_else(|| repository.find_layer(), Ok)?;
                let artifact = Artifact::of_bytes(repository.pull(&layer)?)?;
                let at = matches!(artifact, Artifact::Pack(_)).then_some(layer);
                Ok((artifact, at))
            }
        }
    }

    /// Gives a source that names exactly these bytes, where there is such a one.
    pub fn push(&self, artifact: &Artifact, address: &Address) -> Result<Option<String>> {
        anyhow::ensure!(
            !self.offline,
            "a push needs the network, and goalpost is offline"
        );
        let (media_type, bytes) = artifact.to_file();
        let _task = crate::notice::begin(
            &format!("Uploading {}", crate::notice::size(bytes.len() as u64)),
            false,
        );
        match address {
            Address::Http(url) => web::put(&self.http, url, media_type, &bytes).map(|()| None),
            Address::Git { .. } => Err(hinted(
                "goalpost makes no commits",
                "commit the file or the folder, and publish it with `git push`",
            )),
            Address::Oci(image) => {
                let manifest =
                    oci::Repository::open(&self.http, self.environment, image, "pull,push")?
                        .push(artifact, &bytes)?;
                Ok(Some(format!("{}@{manifest}", address.place())))
            }
        }
    }

    fn cache(&self) -> Cache {
        Cache::new(self.environment.cache_folder.clone())
    }

    fn download_path(&self, digest: &str) -> PathBuf {
        self.environment
            .cache_folder
            .join("downloads-1")
            .join(digest)
    }

    /// A damaged copy counts as none.
    fn cached(&self, digest: &str) -> Option<Artifact> {
        let artifact = Artifact::of_bytes(std::fs::read(self.download_path(digest)).ok()?).ok()?;
        (artifact.digest() == digest).then_some(artifact)
    }

    fn keep(
        &self,
        Verified {
            artifact, digest, ..
        }: &Verified,
    ) -> Result<()> {
        let path = self.download_path(digest);
        path.parent()
            .map(|folder| store::evict_least_recently_used(folder, MAX_CACHED_BYTES));
        match artifact {
            Artifact::Plugin(bytes) => {
                // Or a server's error page would be pinned for good.
                crate::sandbox::ensure_component(bytes)?;
                store::replace_file(&path, bytes, Durability::Synced)
            }
            Artifact::Pack(files) => {
                store::replace_file(&path, &files.to_tar(), Durability::Synced)
            }
        }
    }
}
