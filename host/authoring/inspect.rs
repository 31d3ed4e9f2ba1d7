//! `plugin inspect`: what a plugin says of itself, for a terminal, a program or a reference page.

use anyhow::{Context, Result};
use serde_json::json;

use super::options::{OptionRow, rows};
use crate::cli::terminal::{BOLD, DIM, paint, print, print_json};
use crate::cli::wording::field;
use crate::notice;
use crate::plan::{Loaded, Manifest};
use crate::registry::Signer;
use crate::text::terminal::printable;
use crate::text::terminal::{exact, short};

pub fn inspect(loaded: &Loaded, signer: Option<&Signer>, markdown: bool, json: bool) -> Result<()> {
    let manifest = loaded
        .manifest()
        .with_context(|| format!("cannot use the plugin `{}`", loaded.code.source))?;
    if json {
        let mut about = json!(manifest);
        about["sha256"] = json!(loaded.code.digest);
        about["size"] = json!(loaded.code.bytes().len());
        about["contract"] = json!(loaded.plugin.contract);
        about["signer"] = json!(signer);
        print_json(&about);
    } else if markdown {
        print(&printable(&reference(&manifest)));
    } else {
        print(&summary(loaded, &manifest, signer));
    }
    Ok(())
}

fn summary(loaded: &Loaded, manifest: &Manifest, signer: Option<&Signer>) -> String {
    let mut lines = vec![
        format!(
            "{} {}",
            paint(BOLD, short(&manifest.name, 100)),
            short(&manifest.version, 100)
        ),
        format!("  {}", short(&manifest.description, 1000)),
        field("sha256", &loaded.code.digest),
        field(
            "signer",
            &signer.map_or("none".to_owned(), Signer::to_string),
        ),
        field("size", &notice::size(loaded.code.bytes().len() as u64)),
        field("contract", &loaded.plugin.contract),
        field(
            "reads",
            &if manifest.files.is_empty() {
                "nothing".to_owned()
            } else {
                exact(&manifest.files.join(", "))
            },
        ),
    ];
    let commands = manifest.commands();
    lines.extend(
        commands
            .values()
            .map(|command| field("runs", &exact(command))),
    );
    if commands.is_empty() {
        lines.push(field(
            "runs",
            if manifest.needs_command() {
                "the command that you give it"
            } else {
                "nothing"
            },
        ));
    }
    let options = rows(&manifest.options);
    lines.push(if options.is_empty() {
        field("options", "none")
    } else {
        paint(BOLD, "Options")
    });
    for OptionRow {
        name,
        kind,
        default,
        meaning,
    } in options
    {
        let about = [Some(kind), default]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(", ");
        lines.push(format!(
            "  {} {}",
            short(&name, 100),
            paint(DIM, format!("({})", short(&about, 500)))
        ));
        lines.extend((!meaning.is_empty()).then(|| format!("      {}", short(&meaning, 1000))));
    }
    lines.join("\n")
}

/// It has no digest, so that a page changes only when what it describes does.
fn reference(manifest: &Manifest) -> String {
    let text = |text: &str| short(text, 2000).replace('<', "&lt;").replace('|', "\\|");
    let code = |text: &str| {
        if text.contains('`') {
            format!("`` {} ``", exact(text))
        } else {
            format!("`{}`", exact(text))
        }
    };
    let listed = |items: Vec<&String>| {
        items
            .into_iter()
            .map(|item| code(item))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let mut lines = vec![
        format!("# {}\n", text(&manifest.name)),
        format!("{}.\n", text(manifest.description.trim_end_matches('.'))),
    ];
    lines.push(match listed(manifest.files.iter().collect()) {
        files if files.is_empty() => "- `files`: none by default.".to_owned(),
        files => format!("- `files`: {files} by default."),
    });
    match listed(manifest.commands().values().collect()) {
        commands if !commands.is_empty() => lines.push(format!("- `run`: {commands} by default.")),
        _ => lines.extend(
            manifest
                .needs_command()
                .then(|| "- `run`: required.".to_owned()),
        ),
    }
    let options = rows(&manifest.options);
    lines.push(
        if options.is_empty() {
            "\nIt has no options."
        } else {
            "\n| Option | Type | Meaning |\n|---|---|---|"
        }
        .to_owned(),
    );
    for OptionRow {
        name,
        kind,
        default,
        meaning,
    } in options
    {
        let kind = [Some(kind), default]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(", ");
        lines.push(format!(
            "| {} | {} | {} |",
            code(&name).replace('|', "\\|"),
            text(&kind),
            text(&meaning)
        ));
    }
    lines.join("\n")
}
