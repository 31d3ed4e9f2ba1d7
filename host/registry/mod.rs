//! Downloads, verifies and publishes plugins and packs, and pins them in lock files.

mod address;
mod artifact;
mod download_cache;
mod git;
mod http;
mod lockfile;
mod oci;
mod oci_login;
mod oci_manifest;
mod pack;
mod signature;
mod ssh_keygen;
mod verifier;
mod web;

use std::time::Duration;

use anyhow::Result;
use reqwest::Url;

use address::Image;
pub use address::{Address, HoldsCredentials};
pub use artifact::{Artifact, MAX_ARTIFACT_BYTES};
use download_cache::DownloadCache;
use http::Http;
pub use lockfile::{LOCK_FILE, Pin, Pins};
use oci::{Access, Repository};
pub use pack::{PackFiles, inner_path};
pub use signature::{Signer, sign};
pub use verifier::Verified;
use verifier::Verifier;

use crate::config::{Environment, RegistryRules, parse_duration};
use crate::hint::hinted;
use crate::notice;
use crate::store::Cache;

const DEFAULT_HTTP_TIMEOUT: Duration = Duration::from_mins(1);

pub struct Registry<'a> {
    environment: &'a Environment,
    pub offline: bool,
    http: Http,
    downloads: DownloadCache,
    verifier: Verifier<'a>,
}

/// An artifact as it came from its source, before any check.
struct Download {
    artifact: Artifact,
    /// This becomes [`Pin::at`].
    at: Option<String>,
}

impl<'a> Registry<'a> {
    /// `rules` come from the machine's config and the user's, and an artifact must satisfy each.
    pub fn new(environment: &'a Environment, rules: &'a [RegistryRules]) -> Self {
        let timeout = environment
            .get("GOALPOST_HTTP_TIMEOUT")
            .and_then(|text| parse_duration(&text).ok())
            .filter(|timeout| !timeout.is_zero())
            .unwrap_or(DEFAULT_HTTP_TIMEOUT);
        Self {
            environment,
            offline: environment.offline,
            http: Http::new(timeout),
            downloads: DownloadCache::new(&environment.cache_folder),
            verifier: Verifier::new(rules, Cache::new(environment.cache_folder.clone())),
        }
    }

    /// Returns exactly the artifact that `pin` names, from the cache if it is there. Without a pin,
    /// it downloads whatever the source has now.
    pub fn get(&self, address: &Address, pin: Option<&Pin>) -> Result<Verified> {
        self.verifier.ensure_source_allowed(address)?;
        let Some(pin) = pin else {
            return self.download_into_cache(address, None);
        };
        let verified = match self.downloads.get(&pin.sha256) {
            Some(artifact) => self
                .verifier
                .verify(artifact, pin.sha256.clone(), pin.at.clone())?,
            None => self.download_into_cache(address, Some(pin))?,
        };
        ensure_pinned_signer(pin, verified.signer.as_ref())?;
        Ok(verified)
    }

    /// Applies the rules to an artifact that a config names by its path.
    pub fn verify_local(&self, artifact: Artifact) -> Result<Verified> {
        self.verifier.ensure_paths_allowed()?;
        let digest = artifact.digest();
        self.verifier.verify(artifact, digest, None)
    }

    /// Checks the signature, if there is one, but applies no rule. This is for inspecting or
    /// publishing an artifact, and not for running it.
    pub fn inspect(&self, artifact: Artifact) -> Result<Verified> {
        self.verifier.verify_without_rules(artifact)
    }

    /// Uploads `artifact`. For an OCI registry, it returns a source that names it by digest.
    pub fn push(&self, artifact: &Artifact, address: &Address) -> Result<Option<String>> {
        anyhow::ensure!(
            !self.offline,
            "a push needs the network, and goalpost is offline"
        );
        let (media_type, bytes) = artifact.to_file();
        let size = notice::size(bytes.len() as u64);
        let _task = notice::begin(&format!("Uploading {size}"), false);
        match address {
            Address::Http(url) => {
                web::put(&self.http, url, media_type, &bytes)?;
                Ok(None)
            }
            Address::Git { .. } => Err(hinted(
                "goalpost makes no commits",
                "commit the file or the folder, and publish it with `git push`",
            )),
            Address::Oci(image) => {
                let mut repository =
                    Repository::open(&self.http, self.environment, image, Access::Push)?;
                let manifest_digest = repository.push(artifact, &bytes)?;
                Ok(Some(format!(
                    "{}@{manifest_digest}",
                    address.without_reference()
                )))
            }
        }
    }

    fn download_into_cache(&self, address: &Address, pin: Option<&Pin>) -> Result<Verified> {
        let Download { artifact, at } = self.download(address, pin)?;
        let digest = artifact.digest();
        if let Some(pin) = pin {
            ensure_pinned_digest(pin, &digest)?;
        }
        let verified = self.verifier.verify(artifact, digest, at)?;
        self.downloads
            .insert(&verified.digest, &verified.artifact)?;
        Ok(verified)
    }

    fn download(&self, address: &Address, pin: Option<&Pin>) -> Result<Download> {
        if self.offline {
            return Err(hinted(
                "goalpost is offline, and its cache has no sound copy that a lock file pins",
                "run `goalpost plugin fetch` without --offline first",
            ));
        }
        match address {
            Address::Http(url) => self.download_file(url),
            Address::Git {
                url,
                reference,
                path,
            } => {
                let pinned_commit = pin.and_then(|pin| pin.at.as_deref());
                let revision = pinned_commit.or(reference.as_deref()).unwrap_or("HEAD");
                let (artifact, commit) = git::fetch(url, revision, path)?;
                Ok(Download {
                    artifact,
                    at: Some(commit),
                })
            }
            Address::Oci(image) => self.download_layer(image, pin),
        }
    }

    fn download_file(&self, url: &Url) -> Result<Download> {
        let artifact = Artifact::of_bytes(web::get(&self.http, url)?)?;
        Ok(Download { artifact, at: None })
    }

    fn download_layer(&self, image: &Image, pin: Option<&Pin>) -> Result<Download> {
        let mut repository = Repository::open(&self.http, self.environment, image, Access::Pull)?;
        // A plugin's layer has the plugin's own digest, so only the pin of a pack records a layer.
        let layer = match pin {
            Some(Pin {
                at: Some(layer), ..
            }) => layer.clone(),
            Some(pin) => format!("sha256:{}", pin.sha256),
            None => repository.find_layer()?,
        };
        let artifact = Artifact::of_bytes(repository.pull(&layer)?)?;
        let at = matches!(artifact, Artifact::Pack(_)).then_some(layer);
        Ok(Download { artifact, at })
    }
}

fn ensure_pinned_digest(pin: &Pin, digest: &str) -> Result<()> {
    if pin.sha256 == digest {
        return Ok(());
    }
    Err(hinted(
        format!(
            "its sha256 is now {digest}, and the lock file pins {}",
            pin.sha256
        ),
        "nothing of it was used; if the change is meant, `goalpost plugin update` shows it and \
         takes it",
    ))
}

fn ensure_pinned_signer(pin: &Pin, signer: Option<&Signer>) -> Result<()> {
    let pinned = pin.signer.as_deref();
    let found = signer.map(|signer| signer.key.as_str());
    if pinned == found {
        return Ok(());
    }
    Err(hinted(
        format!(
            "the lock file says that {} signed it, but {} did",
            pinned.unwrap_or("nobody"),
            found.unwrap_or("nobody")
        ),
        "restore the lock file from git",
    ))
}
