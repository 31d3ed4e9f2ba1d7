//! `trust`, and the question that `run` and `check` ask in its place.

use anyhow::Result;
use serde_json::json;

use super::terminal::{self, print, print_json};
use crate::hint::hinted;
use crate::plan::{Draft, Grant, Host, Layers, Location, Sources};
use crate::text::terminal::{exact, short};

const WARNING: &str = "Commands run code that the worker writes, with your rights. They are not sandboxed, except that their writes are confined under --auto with the builtin or codex worker.";

pub fn trust(location: Location, revoke: bool, json: bool) -> Result<()> {
    let host = Host::new(location)?;
    let grants = if revoke {
        Vec::new()
    } else {
        all_grants(&host)?
    };
    host.location.trust_only(&grants)?;
    let root = short(&host.location.root.to_string_lossy(), 1000);
    match grants.as_slice() {
        _ if json => print_json(&json!({"workspace": root, "trusted": grants})),
        [] if revoke => print(&format!("{root} is no longer trusted.")),
        [] => print(&format!("{root} asks for nothing that needs trust.")),
        grants => print(&format!(
            "Trusted {root} with:\n{}\nThis lapses when a command, a plugin or a grant changes.",
            describe(grants.iter())
        )),
    };
    Ok(())
}

fn all_grants(host: &Host) -> Result<Vec<Grant>> {
    let mut sources = Sources::new(host, &host.location.root)?;
    let layers = Layers::of_workspace(&mut sources, &[])?;
    let grants = Draft::survey(&mut sources, &layers)?;
    sources.save().map(|()| grants)
}

/// `approved` is `--trust`, which holds for this invocation only. A yes on a terminal is kept.
pub fn ensure(location: &Location, grants: &[Grant], approved: bool) -> Result<()> {
    let new = if approved {
        Vec::new()
    } else {
        location.untrusted(grants)?
    };
    if new.is_empty() {
        return Ok(());
    }
    let asks = describe(new.iter().copied());
    if terminal::has_person() {
        terminal::tell(&format!("This workspace asks to be trusted with:\n{asks}"));
        if terminal::confirm("Trust it?")? {
            return location.trust_also(&new);
        }
        return Err(hinted("this workspace is not trusted", "nothing was run"));
    }
    Err(hinted(
        format!("this workspace is not trusted with:\n{asks}"),
        "approve it with `goalpost trust`, or pass --trust for this once",
    ))
}

pub fn describe<'a>(grants: impl Iterator<Item = &'a Grant> + Clone) -> String {
    let mut lines = Vec::new();
    for grant in grants.clone() {
        let origin = grant.sha256.as_ref().map_or_else(
            || "bundled".to_owned(),
            |digest| format!("sha256:{}", &digest[..16]),
        );
        lines.push(format!("  {} ({origin})", exact(&grant.plugin)));
        lines.extend(
            grant
                .runs
                .iter()
                .map(|command| format!("    runs  {}", exact(command))),
        );
        lines.extend(grant.pack.iter().map(|pack| {
            format!(
                "    with the scripts of {} (sha256:{})",
                exact(&pack.source),
                &pack.sha256[..16]
            )
        }));
        lines.extend(
            (!grant.reads.is_empty())
                .then(|| format!("    reads {}", exact(&grant.reads.join(", ")))),
        );
    }
    lines.extend(
        grants
            .into_iter()
            .any(|grant| !grant.runs.is_empty())
            .then(|| WARNING.to_owned()),
    );
    lines.join("\n")
}
