//! `plugin inspect`: what a plugin says of itself, for a terminal, a program or a reference page.

use anyhow::Result;
use serde::Serialize;

use super::sources::summary_text;
use crate::app::{App, Inspected};
use crate::authoring::{OptionRow, option_rows};
use crate::notice;
use crate::plan::Manifest;
use crate::registry::Signer;
use crate::text::terminal::{escaped, printable, single_line};
use crate::view::Output;
use crate::view::terminal::{BOLD, DIM, paint};
use crate::view::wording::field;

#[derive(Serialize)]
struct PluginFacts<'a> {
    #[serde(flatten)]
    manifest: &'a Manifest,
    sha256: &'a str,
    size: u64,
    contract: &'a str,
    signer: Option<&'a Signer>,
}

pub fn inspect(app: &App, source: &str, as_markdown: bool, output: &Output) -> Result<()> {
    match app.inspect_plugin(source)? {
        Inspected::Pack(summary) => output.show(&summary, || summary_text(&summary)),
        Inspected::Plugin {
            loaded,
            manifest,
            signer,
        } => {
            let facts = PluginFacts {
                manifest: &manifest,
                sha256: &loaded.code.digest,
                size: loaded.code.bytes().len() as u64,
                contract: &loaded.plugin.contract,
                signer: signer.as_ref(),
            };
            output.show(&facts, || {
                if as_markdown {
                    printable(&reference_page(&manifest))
                } else {
                    plugin_text(&facts)
                }
            });
        }
    }
    Ok(())
}

fn plugin_text(facts: &PluginFacts<'_>) -> String {
    let manifest = facts.manifest;
    let name = paint(BOLD, single_line(&manifest.name, 100));
    let reads = match &manifest.files[..] {
        [] if manifest.needs_reruns() => "no unchanged file".to_owned(),
        [] => "nothing".to_owned(),
        globs => escaped(&globs.join(", ")),
    };
    let mut lines = vec![
        format!("{name} {}", single_line(&manifest.version, 100)),
        format!("  {}", single_line(&manifest.description, 1000)),
        field("sha256", facts.sha256),
        field(
            "signer",
            &facts.signer.map_or("none".to_owned(), Signer::to_string),
        ),
        field("size", &notice::size(facts.size)),
        field("contract", facts.contract),
        field("reads", &reads),
    ];

    let commands = manifest.commands();
    if !commands.is_empty() {
        lines.extend(
            commands
                .values()
                .map(|command| field("runs", &escaped(command))),
        );
    } else if manifest.needs_command() {
        lines.push(field("runs", "the command that you give it"));
    } else {
        lines.push(field("runs", "nothing"));
    }
    if manifest.needs_reruns() {
        lines.push(field("also", Manifest::RERUNS_GRANT));
    }

    let options = option_rows(&manifest.options);
    lines.push(if options.is_empty() {
        field("options", "none")
    } else {
        paint(BOLD, "Options")
    });
    for option in options {
        let kind = paint(
            DIM,
            format!("({})", single_line(&type_and_default(&option), 500)),
        );
        lines.push(format!("  {} {kind}", single_line(&option.name, 100)));
        if !option.meaning.is_empty() {
            lines.push(format!("      {}", single_line(&option.meaning, 1000)));
        }
    }
    lines.join("\n")
}

fn type_and_default(option: &OptionRow) -> String {
    match &option.default {
        Some(default) => format!("{}, {default}", option.kind),
        None => option.kind.clone(),
    }
}

/// The page has no digest, so that it changes only when what it describes does.
fn reference_page(manifest: &Manifest) -> String {
    let description = markdown_text(manifest.description.trim_end_matches('.'));
    let mut lines = vec![
        format!("# {}\n", markdown_text(&manifest.name)),
        format!("{description}.\n"),
    ];
    lines.push(match &manifest.files[..] {
        [] => "- `files`: none by default.".to_owned(),
        globs => format!("- `files`: {} by default.", code_list(globs)),
    });
    let commands = manifest.commands();
    if !commands.is_empty() {
        lines.push(format!(
            "- `run`: {} by default.",
            code_list(commands.values())
        ));
    } else if manifest.needs_command() {
        lines.push("- `run`: required.".to_owned());
    }

    let options = option_rows(&manifest.options);
    if options.is_empty() {
        lines.push("\nIt has no options.".to_owned());
    } else {
        lines.push("\n| Option | Type | Meaning |\n|---|---|---|".to_owned());
    }
    for option in options {
        let name = escape_pipes(&markdown_code(&option.name));
        let kind = markdown_text(&type_and_default(&option));
        let meaning = markdown_text(&option.meaning);
        lines.push(format!("| {name} | {kind} | {meaning} |"));
    }
    lines.join("\n")
}

fn markdown_text(text: &str) -> String {
    escape_pipes(&single_line(text, 2000).replace('<', "&lt;"))
}

/// A pipe would end a table's cell, even inside backticks.
fn escape_pipes(text: &str) -> String {
    text.replace('|', "\\|")
}

fn markdown_code(text: &str) -> String {
    if text.contains('`') {
        format!("`` {} ``", escaped(text))
    } else {
        format!("`{}`", escaped(text))
    }
}

fn code_list<'a>(items: impl IntoIterator<Item = &'a String>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| markdown_code(item)).collect();
    items.join(", ")
}
