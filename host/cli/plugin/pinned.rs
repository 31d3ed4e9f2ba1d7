//! `plugin fetch`, `list` and `update`.

use anyhow::Result;
use serde_json::json;

use super::about::{About, short_name};
use crate::cli::args::PolicyFlags;
use crate::cli::terminal::{self, BAD, BOLD, DIM, GOOD, paint, print, print_json};
use crate::goal::counted;
use crate::hint::{hinted, suggest};
use crate::plan::{Code, Draft, Found, Host, Layers, Sources};
use crate::registry::{Address, Artifact, LOCK_FILE, Pin};
use crate::text::terminal::{exact, short};

#[derive(clap::Args)]
pub struct UpdateFlags {
    /// The plugins and packs to update, by name or source [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Take the changes without asking
    #[arg(short, long)]
    yes: bool,
    /// Accept a release that another key, or none, has signed
    #[arg(long)]
    allow_new_signer: bool,
    #[command(flatten)]
    policies: PolicyFlags,
}

fn survey(sources: &mut Sources<'_>, policies: &PolicyFlags) -> Result<Layers> {
    let layers = Layers::of_workspace(sources, &policies.sources())?;
    Draft::survey(sources, &layers)?;
    Ok(layers)
}

pub fn fetch(host: &Host, policies: &PolicyFlags, json: bool) -> Result<()> {
    let mut sources = Sources::new(host, &host.location.root)?;
    survey(&mut sources, policies)?;
    sources.save_exactly()?;
    let remote: Vec<&Pin> = sources
        .workspace
        .used
        .iter()
        .chain(sources.policies.used.iter())
        .collect();
    let changed = !sources.locked && sources.workspace.read != sources.workspace.used;
    if json {
        print_json(&json!({"pins": remote, "lock_changed": changed}));
    } else {
        let lock = if changed {
            format!(" Wrote {LOCK_FILE}.")
        } else {
            String::new()
        };
        print(&format!(
            "{} in the cache, so no check needs the network.{lock}",
            counted(remote.len(), "remote source")
        ));
    }
    Ok(())
}

pub fn list(host: &Host, policies: &PolicyFlags, json: bool) -> Result<()> {
    let mut sources = Sources::new(host, &host.location.root)?;
    let layers = survey(&mut sources, policies)?;
    let mut listed = Vec::new();
    for Found {
        source,
        via,
        is_policy,
        verified,
    } in &sources.found
    {
        let mut about = About::new(host, source, verified)?;
        let aliases = layers
            .all
            .iter()
            .filter(|layer| layer.scope.via() == via.as_deref())
            .flat_map(|layer| &layer.config.plugins);
        if let Some((alias, _)) = aliases.into_iter().find(|(_, named)| *named == source) {
            about.name.clone_from(alias);
        }
        let kind = if *is_policy && matches!(verified.artifact, Artifact::Pack(_)) {
            "policy"
        } else {
            about.kind
        };
        if json {
            let mut entry = json!(about);
            (entry["via"], entry["policy"]) = (json!(via), json!(is_policy));
            listed.push(entry);
            continue;
        }
        print(&format!(
            "{kind:<7} {} {}",
            paint(BOLD, short(&about.name, 100)),
            short(&about.version, 100)
        ));
        let via = via
            .as_ref()
            .map(|via| format!(", through {via}"))
            .unwrap_or_default();
        let signer = about
            .signer
            .as_ref()
            .map_or("unsigned".to_owned(), |signer| {
                format!("signed by {signer}")
            });
        print(&format!("        {}", exact(&format!("{source}{via}"))));
        print(&format!(
            "        {}",
            paint(
                DIM,
                exact(&format!("sha256:{}, {signer}", &about.sha256[..16]))
            )
        ));
    }
    let bundled: Vec<&str> = Code::bundled_names().collect();
    if json {
        print_json(&json!({"sources": listed, "bundled": bundled}))
    } else {
        print(&format!("bundled {}", bundled.join(", ")))
    };
    Ok(())
}

pub fn update(host: &Host, flags: &UpdateFlags, json: bool) -> Result<()> {
    let mut sources = Sources::new(host, &host.location.root)?;
    if sources.locked || sources.registry.offline {
        return Err(hinted(
            "an update needs the network, and changes the lock file",
            "leave out --offline and --locked",
        ));
    }
    sources.accepts_new_signers = flags.allow_new_signer;
    sources.unpinned = chosen(&sources, &flags.names)?;
    let layers = survey(&mut sources, &flags.policies)?;
    let changes = changes(&sources)?;
    if !json {
        for change in &changes {
            print(&change.text());
        }
    }
    for note in out_of_reach(&sources, &layers) {
        terminal::tell(&exact(&note));
    }
    let agreed =
        changes.is_empty() || flags.yes || (!json && terminal::confirm("Take these changes?")?);
    if agreed {
        sources.save_exactly()?;
    }
    if json {
        print_json(&json!({"changes": changes, "updated": agreed && !changes.is_empty()}));
    } else if agreed {
        print(if changes.is_empty() {
            "Everything is up to date."
        } else {
            "Updated. What has changed needs `goalpost trust` again."
        });
    }
    let hint = if terminal::has_person() {
        "the lock file is as it was"
    } else {
        "pass --yes to take these changes"
    };
    if agreed {
        Ok(())
    } else {
        Err(hinted("nothing was updated", hint))
    }
}

/// Says which of the chosen pins this update cannot move.
fn out_of_reach(sources: &Sources<'_>, layers: &Layers) -> Vec<String> {
    let is_chosen = |source: &String| sources.unpinned.contains(source);
    let unused =
        sources.policies.read.iter().filter(|pin| {
            pin.via.is_none() && sources.policies.used.get(&pin.source, None).is_none()
        });
    let policies = unused.filter(|pin| is_chosen(&pin.source)).map(|pin| {
        format!(
            "Not looked at: {0}. To update that policy, pass --policy {0}",
            pin.source
        )
    });
    let by_packs = sources
        .found
        .iter()
        .filter(|found| is_chosen(&found.source))
        .filter_map(|found| {
            let scope = &layers
                .all
                .iter()
                .find(|layer| layer.scope.via() == found.via.as_deref())?
                .scope;
            let pack = scope
                .own_pin(&found.source)
                .and(found.via.as_ref())
                .filter(|pack| !is_chosen(pack))?;
            Some(format!(
                "{} is pinned by the pack {pack}, and changes only with that.",
                found.source
            ))
        });
    policies.chain(by_packs).collect()
}

/// The sources that `names` stand for. No names stand for all.
fn chosen(sources: &Sources<'_>, names: &[String]) -> Result<Vec<String>> {
    let aliases = crate::plan::Layer::of_workspace(sources.host)?
        .config
        .plugins;
    let pinned = sources
        .workspace
        .read
        .iter()
        .chain(sources.policies.read.iter())
        .map(|pin| &pin.source);
    let mut known: Vec<(String, &String)> =
        pinned.map(|source| (short_name(source), source)).collect();
    known.extend(
        aliases
            .iter()
            .map(|(alias, source)| (alias.clone(), source)),
    );
    let is_called =
        |(short, source): &(String, &String), name: &String| short == name || *source == name;
    if let Some(unknown) = names
        .iter()
        .find(|name| !known.iter().any(|entry| is_called(entry, name)))
    {
        return Err(hinted(
            format!("nothing is pinned as `{unknown}`"),
            suggest(unknown, known.iter().map(|(name, _)| name.as_str())),
        ));
    }
    known.retain(|entry| names.is_empty() || names.iter().any(|name| is_called(entry, name)));
    Ok(known
        .into_iter()
        .map(|(_, source)| source.clone())
        .collect())
}

#[derive(serde::Serialize)]
struct Change {
    kind: &'static str,
    name: String,
    source: String,
    removed: Vec<String>,
    added: Vec<String>,
}

fn changes(sources: &Sources<'_>) -> Result<Vec<Change>> {
    let mut changes = Vec::new();
    for Found {
        source,
        via,
        is_policy,
        verified,
    } in sources
        .found
        .iter()
        .filter(|found| Address::is_remote(&found.source))
    {
        let pins = if *is_policy {
            &sources.policies.read
        } else {
            &sources.workspace.read
        };
        let same = pins.get(source, via.as_deref());
        if same.is_some_and(|pin| pin.sha256 == verified.digest) {
            continue;
        }
        let address = Address::parse(source)?;
        let before = same
            .or_else(|| pins.relatives(&address).last())
            .map(|pin| lines_of(sources, pin))
            .unwrap_or_default();
        let about = About::new(sources.host, source, verified)?;
        let after = about.lines();
        let only_in = |these: &[String], those: &[String]| {
            these
                .iter()
                .filter(|line| !those.contains(line))
                .cloned()
                .collect()
        };
        let (removed, added) = (only_in(&before, &after), only_in(&after, &before));
        if before != after {
            changes.push(Change {
                kind: about.kind,
                name: about.name,
                source: about.source,
                removed,
                added,
            });
        }
    }
    Ok(changes)
}

/// Of a release that can no longer be had, the lock file is all that is known.
fn lines_of(sources: &Sources<'_>, pin: &Pin) -> Vec<String> {
    let found =
        Address::parse(&pin.source).and_then(|address| sources.registry.get(&address, Some(pin)));
    found
        .and_then(|found| About::new(sources.host, &pin.source, &found))
        .map_or_else(
            |_| {
                vec![
                    format!("sha256 {}", pin.sha256),
                    exact(&format!(
                        "signer {}",
                        pin.signer.as_deref().unwrap_or("none")
                    )),
                ]
            },
            |about| about.lines(),
        )
}

impl Change {
    fn text(&self) -> String {
        let mut lines = vec![paint(
            BOLD,
            exact(&format!("{} {} ({})", self.kind, self.name, self.source)),
        )];
        lines.extend(
            self.removed
                .iter()
                .map(|line| paint(BAD, format!("  - {line}"))),
        );
        lines.extend(
            self.added
                .iter()
                .map(|line| paint(GOOD, format!("  + {line}"))),
        );
        lines.join("\n")
    }
}
