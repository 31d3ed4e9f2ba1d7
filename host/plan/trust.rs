//! What the user has allowed a workspace to run and to read.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Location;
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
    /// The pack whose scripts the commands can run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pack: Option<Scripts>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Scripts {
    pub source: String,
    pub sha256: String,
}

/// Hashes, because a command may hold a secret.
#[derive(Default, Serialize, Deserialize)]
struct Trusted(Vec<String>);

impl Document for Trusted {
    const VERSION: u32 = 1;
}

impl Grant {
    pub(super) fn of(check: &CheckPlan, bundled: bool, pack: Option<(&str, &str)>) -> Self {
        Self {
            pack: pack.map(|(source, sha256)| Scripts {
                source: source.to_owned(),
                sha256: sha256.to_owned(),
            }),
            plugin: check.plugin.clone(),
            sha256: (!bundled).then(|| check.digest.clone()),
            runs: check.run.values().cloned().collect(),
            reads: [check.files.as_slice(), &check.reports].concat(),
        }
    }

    fn hash(&self) -> String {
        let mut parts = vec![
            json!(self.plugin),
            json!(self.sha256),
            json!(self.runs),
            json!(self.reads),
        ];
        parts.extend(self.pack.iter().map(|pack| json!(pack.sha256)));
        store::digest(json!(parts).to_string().as_bytes())
    }
}

impl Location {
    fn trusted(&self) -> Result<Vec<String>> {
        Ok(store::load::<Trusted>(&self.state.trust_file())?
            .unwrap_or_default()
            .0)
    }

    pub fn untrusted<'a>(&self, grants: &'a [Grant]) -> Result<Vec<&'a Grant>> {
        let trusted = self.trusted()?;
        Ok(grants
            .iter()
            .filter(|grant| !trusted.contains(&grant.hash()))
            .collect())
    }

    /// Trusts these, and nothing that was trusted before.
    pub fn trust_only(&self, grants: &[Grant]) -> Result<()> {
        store::save(
            &self.state.trust_file(),
            &Trusted(grants.iter().map(Grant::hash).collect()),
        )
    }

    pub fn trust_also(&self, grants: &[&Grant]) -> Result<()> {
        let hashes = self
            .trusted()?
            .into_iter()
            .chain(grants.iter().map(|grant| grant.hash()));
        store::save(&self.state.trust_file(), &Trusted(hashes.collect()))
    }
}
