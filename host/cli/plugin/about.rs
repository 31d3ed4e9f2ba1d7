//! What a plugin or a pack is, and what it would read and run, as lines that two releases can be compared by.

use anyhow::Result;
use indexmap::IndexMap;
use serde::Serialize;

use crate::config::{CheckConfig, Project, Source, When};
use crate::plan::{Code, Host};
use crate::registry::{Artifact, LOCK_FILE, PackFiles, Signer, Verified};
use crate::store;
use crate::text::terminal::exact;
use crate::workspace::CONFIG_FILE;

#[derive(Serialize)]
pub struct About {
    pub kind: &'static str,
    pub source: String,
    /// As it calls itself.
    pub name: String,
    pub version: String,
    pub description: String,
    pub sha256: String,
    pub signer: Option<Signer>,
    /// Its commands, grants and files.
    pub contents: Vec<String>,
}

impl About {
    pub fn new(host: &Host, source: &str, found: &Verified) -> Result<Self> {
        let (name, version, description, contents) = match &found.artifact {
            Artifact::Plugin(_) => {
                let manifest = host
                    .plugins
                    .load(Code::of(source, None, found)?)?
                    .manifest()?;
                let mut contents = Vec::from_iter(
                    (!manifest.files.is_empty())
                        .then(|| format!("reads {}", manifest.files.join(", "))),
                );
                contents.extend(
                    manifest
                        .commands()
                        .values()
                        .map(|command| format!("runs {command}")),
                );
                let options = manifest.options["properties"]
                    .as_object()
                    .into_iter()
                    .flatten();
                contents.extend(options.map(|(name, option)| match option.get("default") {
                    Some(default) => format!("option {name} = {default}"),
                    None => format!("option {name}"),
                }));
                (
                    manifest.name,
                    manifest.version,
                    manifest.description,
                    contents,
                )
            }
            Artifact::Pack(files) => {
                let config = Project::parse(&Source::of_bytes(
                    format!("{CONFIG_FILE} of {source}"),
                    files.get(CONFIG_FILE).unwrap_or_default(),
                ))?;
                let contents = pack_contents(&config, files);
                (String::new(), config.version, config.description, contents)
            }
        };
        let name = if name.is_empty() {
            short_name(source)
        } else {
            name
        };
        let (kind, sha256, signer) = (
            found.artifact.kind(),
            found.digest.clone(),
            found.signer.clone(),
        );
        Ok(Self {
            kind,
            source: source.to_owned(),
            name,
            version,
            description,
            sha256,
            signer,
            contents,
        })
    }

    /// Each is one line, and hides nothing.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = vec![format!("source {}", self.source)];
        lines.extend((!self.version.is_empty()).then(|| format!("version {}", self.version)));
        lines.push(format!("sha256 {}", self.sha256));
        lines.push(format!(
            "signer {}",
            self.signer
                .as_ref()
                .map_or("none".to_owned(), Signer::to_string)
        ));
        lines
            .iter()
            .chain(&self.contents)
            .map(|line| exact(line))
            .collect()
    }

    pub fn text(&self) -> String {
        let description = if self.description.is_empty() {
            String::new()
        } else {
            format!(": {}", self.description)
        };
        format!(
            "{}\n  {}",
            exact(&format!("{} {}{description}", self.kind, self.name)),
            self.lines().join("\n  ")
        )
    }
}

/// The last name in a source, less its tag, ref or extension.
pub fn short_name(source: &str) -> String {
    let source = source
        .split('?')
        .next()
        .unwrap_or_default()
        .trim_end_matches(['/', '#']);
    let path = match source.split_once('#') {
        Some((_, path)) => path.trim_start_matches("subdirectory="),
        None if source.starts_with("git+") => source
            .rsplit_once('@')
            .filter(|(before, _)| before.matches('/').count() > 2)
            .map_or(source, |(before, _)| before),
        None => source,
    };
    let last = path
        .rsplit('/')
        .next()
        .unwrap_or_default()
        .split([':', '@'])
        .next()
        .unwrap_or_default();
    [".wasm", ".git", ".tar.gz", ".tgz", ".tar"]
        .iter()
        .find_map(|end| last.strip_suffix(end))
        .unwrap_or(last)
        .to_owned()
}

fn pack_contents(config: &Project, files: &PackFiles) -> Vec<String> {
    let mut lines: Vec<String> = config
        .extends
        .iter()
        .flatten()
        .map(|source| format!("extends {source}"))
        .collect();
    lines.extend(
        config
            .plugins
            .iter()
            .map(|(name, source)| format!("plugin {name} = {source}")),
    );
    lines.extend(checks("", &config.checks));
    for (name, goal) in &config.goals {
        lines.push(format!("goal {name}: {}", goal.condition));
        lines.extend(checks(&format!("goal {name}: "), &goal.checks));
    }
    // What goalpost's own files say is shown in other lines.
    let scripts = files
        .files()
        .filter(|(path, _)| ![CONFIG_FILE, LOCK_FILE, "goalpost.sig"].contains(&path.as_str()));
    lines.extend(
        scripts.map(|(path, bytes)| format!("file {path} ({})", &store::digest(bytes)[..12])),
    );
    lines
}

fn checks(prefix: &str, checks: &IndexMap<String, CheckConfig>) -> Vec<String> {
    let lines = |(name, check): (&String, &CheckConfig)| {
        let CheckConfig {
            plugin,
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
        facts.extend(run.values().map(|command| format!("runs {command}")));
        facts.extend(
            [files, reports]
                .into_iter()
                .flatten()
                .map(|globs| format!("reads {}", globs.join(", "))),
        );
        facts.extend(
            (!with.is_empty()).then(|| format!("with {}", toml::Value::Table(with.clone()))),
        );
        facts.extend((*required == Some(false)).then(|| "is not required".to_owned()));
        facts.extend((*when == When::Final).then(|| "runs last".to_owned()));
        facts.extend(
            timeout.map(|timeout| format!("may take {}", crate::goal::format_duration(timeout))),
        );
        facts.extend((*details == Some(false)).then(|| "hides its findings".to_owned()));
        facts
            .into_iter()
            .map(|fact| format!("{prefix}check {name} {fact}"))
            .collect::<Vec<_>>()
    };
    checks.iter().flat_map(lines).collect()
}
