//! `plugin add`, `remove`, `list`, `fetch`, `update`, `sign` and `push`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use crate::app::{AddRequest, Added, App, Console, Listed, PinChange, Summary, describe_grants};
use crate::flags::UpdateFlags;
use crate::goal::counted;
use crate::hint::hinted;
use crate::plan::Code;
use crate::registry::LOCK_FILE;
use crate::text::terminal::{escaped, single_line};
use crate::view::Output;
use crate::view::terminal::{BAD, BOLD, DIM, GOOD, Terminal, paint, print, print_json, tell};
use crate::workspace::CONFIG_FILE;

pub(super) fn summary_text(summary: &Summary) -> String {
    let Summary {
        kind,
        name,
        description,
        ..
    } = summary;
    let title = if description.is_empty() {
        format!("{kind} {name}")
    } else {
        format!("{kind} {name}: {description}")
    };
    format!("{}\n  {}", escaped(&title), summary.lines().join("\n  "))
}

pub fn add(app: &App, request: &AddRequest, output: &Output) -> Result<()> {
    let added = app.add_plugin(request)?;
    let json = json!({
        "added": added.summary,
        "untrusted": added.untrusted,
        "check_needs": added.check_needs,
    });
    output.show(&json, || added_text(&added));
    Ok(())
}

fn added_text(added: &Added) -> String {
    let mut lines = Vec::from_iter(added.summary.as_ref().map(summary_text));
    let what_happened = if added.config_changed {
        "Added to"
    } else {
        "It is already in"
    };
    let pinned = if added.is_pinned {
        ", and pinned in goalpost.lock"
    } else {
        ""
    };
    lines.push(format!("{what_happened} {CONFIG_FILE}{pinned}."));
    if let Some(reason) = &added.check_needs {
        lines.push(escaped(&format!(
            "No check uses it yet, because {reason}. \
             Write one, or add it again with --run, --files or --with."
        )));
    }
    if !added.untrusted.is_empty() {
        let grants = describe_grants(&added.untrusted);
        lines.push(format!(
            "Not yet trusted:\n{grants}\nApprove that with `goalpost trust`."
        ));
    }
    lines.join("\n")
}

pub fn remove(app: &App, name: &str, output: &Output) -> Result<()> {
    let removed = app.remove_plugin(name)?;
    output.show(&json!({"removed": removed}), || {
        escaped(&format!("Removed {}.", removed.join(", ")))
    });
    Ok(())
}

pub fn list(app: &App, policies: &[String], output: &Output) -> Result<()> {
    let listed = app.list_plugins(policies)?;
    let bundled: Vec<&str> = Code::bundled_names().collect();
    output.show(&json!({"sources": listed, "bundled": bundled}), || {
        let mut lines: Vec<String> = listed.iter().flat_map(listed_lines).collect();
        lines.push(format!("bundled {}", bundled.join(", ")));
        lines.join("\n")
    });
    Ok(())
}

fn listed_lines(listed: &Listed) -> [String; 3] {
    let summary = &listed.summary;
    let kind = if listed.is_from_policy && listed.is_pack {
        "policy"
    } else {
        summary.kind
    };
    let name = paint(BOLD, single_line(&summary.name, 100));
    let source = match &listed.via {
        Some(pack) => format!("{}, through {pack}", summary.source),
        None => summary.source.clone(),
    };
    let digest = &summary.sha256[..16];
    let identity = match &summary.signer {
        Some(signer) => format!("sha256:{digest}, signed by {signer}"),
        None => format!("sha256:{digest}, unsigned"),
    };
    [
        format!("{kind:<7} {name} {}", single_line(&summary.version, 100)),
        format!("        {}", escaped(&source)),
        format!("        {}", paint(DIM, escaped(&identity))),
    ]
}

pub fn fetch(app: &App, policies: &[String], output: &Output) -> Result<()> {
    let fetched = app.fetch_plugins(policies)?;
    output.show(&fetched, || {
        let sources = counted(fetched.pins.len(), "remote source");
        let cached = format!("{sources} in the cache, so no check needs the network.");
        if fetched.lock_changed {
            format!("{cached} Wrote {LOCK_FILE}.")
        } else {
            cached
        }
    });
    Ok(())
}

pub fn update(app: &App, flags: UpdateFlags, output: &Output) -> Result<()> {
    let is_confirmed = flags.yes;
    let update = app.prepare_update(&flags.into())?;
    if !output.json {
        for change in &update.changes {
            print(&change_text(change));
        }
    }
    for note in &update.notes {
        tell(&escaped(note));
    }

    let has_changes = !update.changes.is_empty();
    let is_agreed = !has_changes
        || is_confirmed
        || (!output.json && Terminal.confirm("Take these changes?")?);
    if is_agreed {
        update.apply()?;
    }
    if output.json {
        print_json(&json!({"changes": update.changes, "updated": is_agreed && has_changes}));
    } else if !has_changes {
        print("Everything is up to date.");
    } else if is_agreed {
        print("Updated. What has changed needs `goalpost trust` again.");
    }
    if is_agreed {
        return Ok(());
    }
    let hint = if Terminal.has_person() {
        "the lock file is as it was"
    } else {
        "pass --yes to take these changes"
    };
    Err(hinted("nothing was updated", hint))
}

fn change_text(change: &PinChange) -> String {
    let title = format!("{} {} ({})", change.kind, change.name, change.source);
    let mut lines = vec![paint(BOLD, escaped(&title))];
    for line in &change.removed {
        lines.push(paint(BAD, format!("  - {line}")));
    }
    for line in &change.added {
        lines.push(paint(GOOD, format!("  + {line}")));
    }
    lines.join("\n")
}

pub fn sign(app: &App, path: &Path, key: Option<PathBuf>, output: &Output) -> Result<()> {
    let summary = app.sign_plugin(path, key)?;
    output.show(&summary, || {
        summary_text(&summary) + "\nSigned. Any change to it needs a new signature."
    });
    Ok(())
}

pub fn push(app: &App, path: &Path, destination: &str, output: &Output) -> Result<()> {
    let pushed = app.push_plugin(path, destination)?;
    output.show(&pushed, || {
        let destination = escaped(destination);
        let mut lines = vec![
            summary_text(&pushed.summary),
            format!("Pushed. Others get it with `goalpost plugin add {destination}`."),
        ];
        if let Some(source) = &pushed.immutable_source {
            lines.push(format!("These very bytes are {source}"));
        }
        lines.join("\n")
    });
    Ok(())
}
