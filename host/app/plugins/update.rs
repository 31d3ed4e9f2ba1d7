//! `plugin update`: looks at what the sources have now, and pins that once the user agrees.

use anyhow::Result;
use serde::Serialize;

use super::summary::short_name;
use super::{Summary, resolve_workspace};
use crate::app::App;
use crate::hint::{hinted, suggest};
use crate::plan::{Layer, Layers, Sources, UsedSource};
use crate::registry::{Address, Pin};
use crate::text::terminal::escaped;

pub struct UpdateRequest {
    /// Names or sources. With none, everything is updated.
    pub names: Vec<String>,
    pub allow_new_signer: bool,
    pub policies: Vec<String>,
}

/// An update that has been downloaded, and changes nothing until it is applied.
pub struct PendingUpdate<'a> {
    pub changes: Vec<PinChange>,
    /// A sentence for each chosen pin that this update cannot move.
    pub notes: Vec<String>,
    sources: Sources<'a>,
}

/// How the [`Summary::lines`] of a source differ from those of its pinned release.
#[derive(Serialize)]
pub struct PinChange {
    pub kind: &'static str,
    pub name: String,
    pub source: String,
    pub removed: Vec<String>,
    pub added: Vec<String>,
}

impl PendingUpdate<'_> {
    pub fn apply(&self) -> Result<()> {
        self.sources.save_exactly()
    }
}

impl App {
    pub fn prepare_update(&self, request: &UpdateRequest) -> Result<PendingUpdate<'_>> {
        let mut sources = Sources::new(&self.context()?.resolver)?;
        if sources.locked || sources.registry.offline {
            return Err(hinted(
                "an update needs the network, and changes the lock file",
                "leave out --offline and --locked",
            ));
        }
        sources.accepts_new_signers = request.allow_new_signer;
        sources.unpinned = sources_named(&sources, &request.names)?;
        let layers = resolve_workspace(&mut sources, &request.policies)?;
        let mut changes = Vec::new();
        for used in &sources.used {
            if Address::is_remote(&used.source) {
                changes.extend(change_of(&sources, used)?);
            }
        }
        Ok(PendingUpdate {
            changes,
            notes: unmovable_pins(&sources, &layers),
            sources,
        })
    }
}

fn sources_named(sources: &Sources<'_>, names: &[String]) -> Result<Vec<String>> {
    let aliases = Layer::of_workspace(sources.resolver.root())?.config.plugins;
    let pins = sources
        .workspace
        .read
        .iter()
        .chain(sources.policies.read.iter());
    let mut known: Vec<(String, String)> = pins
        .map(|pin| (short_name(&pin.source), pin.source.clone()))
        .collect();
    known.extend(aliases);

    let is_called =
        |(short, source): &(String, String), name: &String| short == name || source == name;
    for name in names {
        if !known.iter().any(|entry| is_called(entry, name)) {
            return Err(hinted(
                format!("nothing is pinned as `{name}`"),
                suggest(name, known.iter().map(|(short, _)| short.as_str())),
            ));
        }
    }
    known.retain(|entry| names.is_empty() || names.iter().any(|name| is_called(entry, name)));
    Ok(known.into_iter().map(|(_, source)| source).collect())
}

fn unmovable_pins(sources: &Sources<'_>, layers: &Layers) -> Vec<String> {
    let is_chosen = |source: &String| sources.unpinned.contains(source);
    let mut notes = Vec::new();
    for Pin { source, via, .. } in sources.policies.read.iter() {
        let is_unused_policy = via.is_none() && sources.policies.used.get(source, None).is_none();
        if is_unused_policy && is_chosen(source) {
            notes.push(format!(
                "Not looked at: {source}. To update that policy, pass --policy {source}"
            ));
        }
    }
    for UsedSource { source, via, .. } in &sources.used {
        let Some(pack) = via else { continue };
        let layer = layers
            .all
            .iter()
            .find(|layer| layer.scope.via() == Some(pack));
        let is_pinned_by_pack = layer.is_some_and(|layer| layer.scope.pack_pin(source).is_some());
        if is_pinned_by_pack && is_chosen(source) && !is_chosen(pack) {
            notes.push(format!(
                "{source} is pinned by the pack {pack}, and changes only with that."
            ));
        }
    }
    notes
}

fn change_of(sources: &Sources<'_>, used: &UsedSource) -> Result<Option<PinChange>> {
    let lock_file = if used.is_policy {
        &sources.policies
    } else {
        &sources.workspace
    };
    let pin = lock_file.read.get(&used.source, used.via.as_deref());
    if pin.is_some_and(|pin| pin.sha256 == used.verified.digest) {
        return Ok(None);
    }
    // If the config now names another tag or ref, the comparison is with the one pinned before.
    let address = Address::parse(&used.source)?;
    let pin = pin.or_else(|| lock_file.read.other_versions(&address).last());
    let before = pin.map(|pin| lines_of(sources, pin)).unwrap_or_default();
    let summary = Summary::new(sources.resolver, &used.source, &used.verified)?;
    let after = summary.lines();
    Ok((before != after).then(|| PinChange {
        kind: summary.kind,
        name: summary.name,
        source: summary.source,
        removed: only_in(&before, &after),
        added: only_in(&after, &before),
    }))
}

fn only_in(lines: &[String], others: &[String]) -> Vec<String> {
    lines
        .iter()
        .filter(|line| !others.contains(line))
        .cloned()
        .collect()
}

fn lines_of(sources: &Sources<'_>, pin: &Pin) -> Vec<String> {
    let summary = Address::parse(&pin.source)
        .and_then(|address| sources.registry.get(&address, Some(pin)))
        .and_then(|verified| Summary::new(sources.resolver, &pin.source, &verified));
    if let Ok(summary) = summary {
        return summary.lines();
    }
    // The pinned release can no longer be downloaded, so the lock file is all that is known of it.
    let signer = pin.signer.as_deref().unwrap_or("none");
    vec![
        format!("sha256 {}", pin.sha256),
        escaped(&format!("signer {signer}")),
    ]
}
