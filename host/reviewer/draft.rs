//! Asks the reviewer to turn a condition into checks.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::conversation::{Conversation, Task};
use super::{FileTools, MAX_TIME, Reviewer};
use crate::checks::{CheckDescriptions, describe_results};
use crate::evaluator::{Listener, object_schema};
use crate::goal::{CheckResult, Direction, Objective, Requirement, Trends, counted};
use crate::store::Purpose;
use crate::text::prompt::{one_line, quote};
use crate::text::template::render;
use crate::text::truncate::fit_lines;

const MAX_LISTING_BYTES: usize = 3000;
const MAX_PLUGIN_BYTES: usize = 4000;

/// All of its text is masked.
pub struct DraftRequest<'a> {
    pub condition: &'a str,
    pub plugins: &'a [PluginOnOffer],
    /// Each command comes after the words for what it is.
    pub commands: &'a [(String, String)],
    /// What the checks that the goal has already gave at the baseline.
    pub results: &'a [CheckResult],
    pub descriptions: &'a CheckDescriptions,
}

pub struct PluginOnOffer {
    pub name: String,
    pub description: String,
    /// A JSON Schema.
    pub options: Value,
    pub files: Vec<String>,
    pub needs_command: bool,
}

/// What the reviewer answers. Nothing in it has been validated.
#[derive(Clone, Default, Deserialize)]
pub struct Proposal {
    pub requirements: Vec<Requirement>,
    /// `[checks.*]` tables, as in `goalpost.toml`.
    #[serde(default)]
    pub config: String,
    #[serde(default)]
    pub allow_tests: Vec<String>,
    /// `CHECK.METRIC`, or empty.
    #[serde(default)]
    pub minimize: String,
    #[serde(default)]
    pub maximize: String,
}

/// The values for `draft-request.md`.
#[derive(Serialize)]
struct Sections<'a> {
    condition: &'a str,
    plugins: Vec<String>,
    commands: Vec<String>,
    checks: Vec<String>,
    files: String,
}

impl Proposal {
    pub fn objective(&self) -> Option<Objective> {
        let minimized = Objective::parse(Direction::Minimize, &self.minimize);
        minimized
            .or_else(|_| Objective::parse(Direction::Maximize, &self.maximize))
            .ok()
    }
}

pub struct Drafting<'a> {
    reviewer: &'a Reviewer,
    conversation: Conversation<'a>,
    files: String,
}

impl<'a> Drafting<'a> {
    /// `time_left` is how long a hook has left to answer its agent.
    pub fn new(
        reviewer: &'a Reviewer,
        tools: FileTools,
        time_left: Option<Duration>,
        listener: Listener<'a>,
    ) -> Self {
        let strings = json!({"type": "array", "items": {"type": "string"}});
        let requirement = object_schema(json!({"text": {"type": "string"}, "checks": strings}));
        let task = Task {
            purpose: Purpose::Draft,
            system: include_str!("draft.md"),
            properties: json!({
                "requirements": {"type": "array", "items": requirement},
                "config": {"type": "string"},
                "allow_tests": strings,
                "minimize": {"type": "string"},
                "maximize": {"type": "string"},
            }),
            // The rest of a hook's time is for a correction, and for running the checks.
            max_time: time_left.map_or(MAX_TIME, |left| MAX_TIME.min(left / 3)),
        };
        Self {
            reviewer,
            files: tools.secrets.mask(&listing(&tools)).into_owned(),
            conversation: Conversation::new(reviewer, task, tools, listener),
        }
    }

    pub async fn propose(&mut self, request: &DraftRequest<'_>) -> Result<Proposal> {
        let describe_command = |(what, command): &(String, String)| {
            format!("{}:\n{}", one_line(what, 100), quote(command, 2000))
        };
        let sections = Sections {
            condition: request.condition,
            plugins: request.plugins.iter().map(describe_plugin).collect(),
            commands: request.commands.iter().map(describe_command).collect(),
            checks: describe_results(
                request.results,
                request.descriptions,
                &Trends::default(),
                4000,
                4000,
            ),
            files: quote(&self.files, 2 * MAX_LISTING_BYTES),
        };
        self.ask(render(include_str!("draft-request.md"), &sections))
            .await
    }

    /// `mistakes` are masked.
    pub async fn correct(&mut self, mistakes: &[String]) -> Result<Proposal> {
        let quoted: Vec<_> = mistakes
            .iter()
            .map(|mistake| quote(mistake, 2000))
            .collect();
        self.ask(format!(
            "The host tried your draft, and found this:\n{}\n\
             Give the whole draft again. Mend each of these, or leave that check out.",
            quoted.join("\n")
        ))
        .await
    }

    async fn ask(&mut self, prompt: String) -> Result<Proposal> {
        let answer = self.conversation.ask(prompt).await;
        answer.map_err(|error| anyhow!("the reviewer {} failed: {error}", self.reviewer.label()))
    }
}

fn describe_plugin(plugin: &PluginOnOffer) -> String {
    let mut lines = vec![plugin.description.clone()];
    if plugin.needs_command {
        lines.push("It needs `run`.".to_owned());
    }
    if !plugin.files.is_empty() {
        lines.push(format!("Its default `files`: {}", plugin.files.join(", ")));
    }
    let options = plugin.options["properties"]
        .as_object()
        .into_iter()
        .flatten();
    lines.extend(options.map(|(name, schema)| format!("{name}: {schema}")));
    if let Some(definitions) = plugin.options.get("$defs") {
        lines.push(format!("$defs: {definitions}"));
    }
    format!(
        "plugin {}\n{}",
        one_line(&plugin.name, 100),
        quote(&lines.join("\n"), MAX_PLUGIN_BYTES)
    )
}

/// Names each file of a small project, and of a larger one the files at its top and its folders.
fn listing(tools: &FileTools) -> String {
    if tools.paths().map(|path| path.len() + 1).sum::<usize>() <= MAX_LISTING_BYTES {
        return tools.paths().collect::<Vec<_>>().join("\n");
    }
    let mut lines = Vec::new();
    let mut folders: BTreeMap<&str, usize> = BTreeMap::new();
    for path in tools.paths() {
        match path.match_indices('/').take(2).last() {
            Some((slash, _)) => *folders.entry(&path[..=slash]).or_default() += 1,
            None => lines.push(path.to_owned()),
        }
    }
    lines.extend(
        folders
            .into_iter()
            .map(|(folder, count)| format!("{folder} ({})", counted(count, "file"))),
    );
    fit_lines(&lines, MAX_LISTING_BYTES, "entries", |line, _| line.clone()).join("\n")
}
