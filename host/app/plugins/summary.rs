//! What a plugin or a pack is, and what it would read and run.
//!
//! Each fact is one line, so that two releases can be compared line by line.

use anyhow::Result;
use indexmap::IndexMap;
use serde::Serialize;

use crate::config::{CheckConfig, Project, Source, When};
use crate::goal::format_duration;
use crate::plan::{Code, Manifest, Resolver};
use crate::registry::{Artifact, LOCK_FILE, PackFiles, Signer, Verified};
use crate::store;
use crate::text::terminal::escaped;
use crate::workspace::CONFIG_FILE;

#[derive(Serialize)]
pub struct Summary {
    pub kind: &'static str,
    pub source: String,
    /// The name that it gives itself, or else the last name in its source.
    pub name: String,
    pub version: String,
    pub description: String,
    pub sha256: String,
    pub signer: Option<Signer>,
    /// Its commands, grants and files.
    pub contents: Vec<String>,
}

impl Summary {
    pub(super) fn new(resolver: &Resolver, source: &str, verified: &Verified) -> Result<Self> {
        let mut summary = Self {
            kind: verified.artifact.kind(),
            source: source.to_owned(),
            name: short_name(source),
            version: String::new(),
            description: String::new(),
            sha256: verified.digest.clone(),
            signer: verified.signer.clone(),
            contents: Vec::new(),
        };
        match &verified.artifact {
            Artifact::Plugin(_) => {
                let code = Code::of(source, None, verified)?;
                let manifest = resolver.plugins.load(code)?.manifest()?;
                summary.contents = plugin_contents(&manifest);
                summary.version = manifest.version;
                summary.description = manifest.description;
                if !manifest.name.is_empty() {
                    summary.name = manifest.name;
                }
            }
            Artifact::Pack(files) => {
                let text = files.get(CONFIG_FILE).unwrap_or_default();
                let config = Project::parse(&Source::of_bytes(
                    format!("{CONFIG_FILE} of {source}"),
                    text,
                ))?;
                summary.contents = pack_contents(&config, files);
                summary.version = config.version;
                summary.description = config.description;
            }
        }
        Ok(summary)
    }

    /// Control characters are spelled out, so that no line can hide or imitate another.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = vec![format!("source {}", self.source)];
        if !self.version.is_empty() {
            lines.push(format!("version {}", self.version));
        }
        lines.push(format!("sha256 {}", self.sha256));
        let signer = self
            .signer
            .as_ref()
            .map_or("none".to_owned(), Signer::to_string);
        lines.push(format!("signer {signer}"));
        lines
            .iter()
            .chain(&self.contents)
            .map(|line| escaped(line))
            .collect()
    }
}

/// The last name in a source, without its tag, ref or extension.
pub(super) fn short_name(source: &str) -> String {
    let without_query = source.split('?').next().unwrap_or_default();
    let source = without_query.trim_end_matches(['/', '#']);
    let path = match source.split_once('#') {
        Some((_, path)) => path.trim_start_matches("subdirectory="),
        None if source.starts_with("git+") => without_git_ref(source),
        None => source,
    };
    let last = path.rsplit('/').next().unwrap_or_default();
    let untagged = last.split([':', '@']).next().unwrap_or_default();
    let extensions = [".wasm", ".git", ".tar.gz", ".tgz", ".tar"];
    let stem = extensions
        .iter()
        .find_map(|extension| untagged.strip_suffix(extension));
    stem.unwrap_or(untagged).to_owned()
}

/// An `@` before the URL's path belongs to a user's name, as in `git+ssh://git@host/repo`.
fn without_git_ref(source: &str) -> &str {
    match source.rsplit_once('@') {
        Some((url, _)) if url.matches('/').count() > 2 => url,
        _ => source,
    }
}

fn plugin_contents(manifest: &Manifest) -> Vec<String> {
    let mut lines = Vec::new();
    if !manifest.files.is_empty() {
        lines.push(format!("reads {}", manifest.files.join(", ")));
    }
    for command in manifest.commands().values() {
        lines.push(format!("runs {command}"));
    }
    if manifest.needs_reruns() {
        lines.push(Manifest::RERUNS_GRANT.to_owned());
    }
    for (name, option) in manifest.options["properties"]
        .as_object()
        .into_iter()
        .flatten()
    {
        lines.push(match option.get("default") {
            Some(default) => format!("option {name} = {default}"),
            None => format!("option {name}"),
        });
    }
    lines
}

fn pack_contents(config: &Project, files: &PackFiles) -> Vec<String> {
    let mut lines = Vec::new();
    for source in config.extends.iter().flatten() {
        lines.push(format!("extends {source}"));
    }
    for (name, source) in &config.plugins {
        lines.push(format!("plugin {name} = {source}"));
    }
    lines.extend(check_lines("", &config.checks));
    for (name, goal) in &config.goals {
        lines.push(format!("goal {name}: {}", goal.condition));
        lines.extend(check_lines(&format!("goal {name}: "), &goal.checks));
    }
    for (path, bytes) in files.files() {
        // What goalpost's own files say is in the other lines.
        if ![CONFIG_FILE, LOCK_FILE, "goalpost.sig"].contains(&path.as_str()) {
            lines.push(format!("file {path} ({})", &store::digest(bytes)[..12]));
        }
    }
    lines
}

fn check_lines(prefix: &str, checks: &IndexMap<String, CheckConfig>) -> Vec<String> {
    let mut lines = Vec::new();
    for (name, check) in checks {
        for fact in check_facts(check) {
            lines.push(format!("{prefix}check {name} {fact}"));
        }
    }
    lines
}

fn check_facts(check: &CheckConfig) -> Vec<String> {
    // Every field is named, so that a new key cannot be left out of an update's changes.
    let CheckConfig {
        plugin,
        title,
        files,
        run,
        reports,
        with,
        required,
        when,
        timeout,
        details,
    } = check;
    let mut facts = vec![format!("uses {plugin}")];
    facts.extend(title.iter().map(|title| format!("is titled {title}")));
    facts.extend(run.values().map(|command| format!("runs {command}")));
    for globs in [files, reports].into_iter().flatten() {
        facts.push(format!("reads {}", globs.join(", ")));
    }
    if !with.is_empty() {
        facts.push(format!("with {}", toml::Value::Table(with.clone())));
    }
    if *required == Some(false) {
        facts.push("is not required".to_owned());
    }
    if *when == When::Final {
        facts.push("runs last".to_owned());
    }
    if let Some(timeout) = timeout {
        facts.push(format!("may take {}", format_duration(*timeout)));
    }
    if *details == Some(false) {
        facts.push("hides its findings".to_owned());
    }
    facts
}
