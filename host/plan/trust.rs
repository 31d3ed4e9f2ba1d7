//! What the user has allowed a workspace to run and to read.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Site;
use crate::checks::CheckPlan;
use crate::store::{self, Document};

/// One check's powers. Its name and options are left out, since they grant nothing.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Grant {
    pub plugin: String,
    /// `None` for a bundled plugin, so that trust outlasts an upgrade of goalpost.
    pub sha256: Option<String>,
    pub runs: Vec<String>,
    pub reads: Vec<String>,
}

/// Hashes, because a command may hold a secret.
#[derive(Default, Serialize, Deserialize)]
struct Trusted(Vec<String>);

impl Document for Trusted {
    const VERSION: u32 = 1;
}

impl Grant {
    pub(super) fn of(check: &CheckPlan, bundled: bool) -> Self {
        Self {
            plugin: check.plugin.clone(),
            sha256: (!bundled).then(|| check.digest.clone()),
            runs: check.run.values().cloned().collect(),
            reads: [check.files.as_slice(), &check.reports].concat(),
        }
    }

    fn hash(&self) -> String {
        store::digest(serde_json::json!([self.plugin, self.sha256, self.runs, self.reads]).to_string().as_bytes())
    }
}

impl Site {
    fn trusted(&self) -> Result<Vec<String>> {
        Ok(store::load::<Trusted>(&self.state.trust_file())?.unwrap_or_default().0)
    }

    pub fn untrusted<'a>(&self, grants: &'a [Grant]) -> Result<Vec<&'a Grant>> {
        let trusted = self.trusted()?;
        Ok(grants.iter().filter(|grant| !trusted.contains(&grant.hash())).collect())
    }

    /// Trusts these, and nothing that was trusted before.
    pub fn trust_only(&self, grants: &[Grant]) -> Result<()> {
        store::save(&self.state.trust_file(), &Trusted(grants.iter().map(Grant::hash).collect()))
    }

    pub fn trust_also(&self, grants: &[&Grant]) -> Result<()> {
        let hashes = self.trusted()?.into_iter().chain(grants.iter().map(|grant| grant.hash()));
        store::save(&self.state.trust_file(), &Trusted(hashes.collect()))
    }
}
