//! Enforces `allowed-sources`, `allowed-signers` and `require-signatures`.

use std::path::Path;

use anyhow::Result;

use super::{Address, Artifact, Signer, signature};
use crate::config::RegistryRules;
use crate::hint::hinted;
use crate::sandbox::ensure_component;
use crate::store::Cache;

/// This entry of `allowed-sources` allows every local path.
const LOCAL: &str = "local";

/// An artifact whose digest and signature have been checked.
#[derive(Clone)]
pub struct Verified {
    pub artifact: Artifact,
    pub digest: String,
    pub signer: Option<Signer>,
    /// This is what a lock file records as [`super::Pin::at`].
    pub at: Option<String>,
}

pub struct Verifier<'a> {
    rules: &'a [RegistryRules],
    /// The cache remembers which signatures were found valid.
    cache: Cache,
}

impl<'a> Verifier<'a> {
    pub fn new(rules: &'a [RegistryRules], cache: Cache) -> Self {
        Self { rules, cache }
    }

    pub fn ensure_source_allowed(&self, address: &Address) -> Result<()> {
        self.ensure_allowed(|prefix| address.is_under(prefix))
    }

    pub fn ensure_paths_allowed(&self) -> Result<()> {
        self.ensure_allowed(|prefix| prefix.eq_ignore_ascii_case(LOCAL))
    }

    /// Fails if the signature is invalid, is by a key that is not allowed, or is required but
    /// absent.
    pub fn verify(
        &self,
        artifact: Artifact,
        digest: String,
        at: Option<String>,
    ) -> Result<Verified> {
        let signer = signature::verify(&artifact, &digest, &self.signer_files(), &self.cache)?;
        if signer.is_none() {
            self.ensure_may_be_unsigned(&artifact)?;
        }
        Ok(Verified {
            artifact,
            digest,
            signer,
            at,
        })
    }

    /// Fails only if the signature is invalid. A signer that the rules do not allow has no name.
    pub fn verify_without_rules(&self, artifact: Artifact) -> Result<Verified> {
        let digest = artifact.digest();
        let signer = signature::verify(&artifact, &digest, &self.signer_files(), &self.cache)
            .or_else(|_| signature::verify(&artifact, &digest, &[], &self.cache))?;
        Ok(Verified {
            artifact,
            digest,
            signer,
            at: None,
        })
    }

    fn ensure_allowed(&self, matches_prefix: impl Fn(&str) -> bool) -> Result<()> {
        for rules in self.rules {
            if let Some(allowed) = &rules.allowed_sources
                && !allowed.iter().any(|prefix| matches_prefix(prefix))
            {
                return Err(hinted(
                    format!("{} does not allow this source", rules.file.display()),
                    format!(
                        "its `allowed-sources` are {allowed:?}; \"{LOCAL}\" would stand for any \
                         path"
                    ),
                ));
            }
        }
        Ok(())
    }

    fn ensure_may_be_unsigned(&self, artifact: &Artifact) -> Result<()> {
        let Some(rules) = self.rules.iter().find(|rules| rules.require_signatures) else {
            return Ok(());
        };
        // If the file is not a plugin at all, saying so helps more than saying that it is unsigned.
        if let Artifact::Plugin(bytes) = artifact {
            ensure_component(bytes)?;
        }
        Err(hinted(
            format!(
                "it is not signed, and {} requires signatures",
                rules.file.display()
            ),
            "ask whoever publishes it to run `goalpost plugin sign`",
        ))
    }

    fn signer_files(&self) -> Vec<&Path> {
        self.rules
            .iter()
            .filter_map(|rules| rules.allowed_signers.as_deref())
            .collect()
    }
}
