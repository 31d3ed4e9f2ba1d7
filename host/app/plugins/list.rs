//! `plugin list` and `plugin fetch`, which both resolve everything that applies in the workspace.

use anyhow::Result;
use serde::Serialize;

use super::{Summary, resolve_workspace};
use crate::app::App;
use crate::plan::{Layers, Sources, UsedSource};
use crate::registry::{Artifact, Pin};

#[derive(Serialize)]
pub struct Listed {
    #[serde(flatten)]
    pub summary: Summary,
    /// The source of the pack that names it.
    pub via: Option<String>,
    /// It is a policy, or a policy names it.
    #[serde(rename = "policy")]
    pub is_from_policy: bool,
    #[serde(skip)]
    pub is_pack: bool,
}

#[derive(Serialize)]
pub struct Fetched {
    pub pins: Vec<Pin>,
    pub lock_changed: bool,
}

impl App {
    pub fn list_plugins(&self, policies: &[String]) -> Result<Vec<Listed>> {
        let resolver = &self.context()?.resolver;
        let mut sources = Sources::new(resolver)?;
        let layers = resolve_workspace(&mut sources, policies)?;
        let mut listed = Vec::new();
        for used in &sources.used {
            let mut summary = Summary::new(resolver, &used.source, &used.verified)?;
            if let Some(alias) = alias_of(used, &layers) {
                summary.name.clone_from(alias);
            }
            listed.push(Listed {
                summary,
                via: used.via.clone(),
                is_from_policy: used.is_policy,
                is_pack: matches!(used.verified.artifact, Artifact::Pack(_)),
            });
        }
        Ok(listed)
    }

    /// Fills the cache, and makes the lock file pin exactly what the config names.
    pub fn fetch_plugins(&self, policies: &[String]) -> Result<Fetched> {
        let mut sources = Sources::new(&self.context()?.resolver)?;
        resolve_workspace(&mut sources, policies)?;
        sources.save_exactly()?;
        let Sources {
            workspace,
            policies,
            locked,
            ..
        } = &sources;
        Ok(Fetched {
            pins: workspace
                .used
                .iter()
                .chain(policies.used.iter())
                .cloned()
                .collect(),
            lock_changed: !locked && workspace.read != workspace.used,
        })
    }
}

/// The name that the source has under `[plugins]`, in the config that names it.
fn alias_of<'a>(used: &UsedSource, layers: &'a Layers) -> Option<&'a String> {
    let naming = layers
        .all
        .iter()
        .filter(|layer| layer.scope.via() == used.via.as_deref());
    let mut aliases = naming.flat_map(|layer| &layer.config.plugins);
    aliases.find_map(|(alias, source)| (*source == used.source).then_some(alias))
}
