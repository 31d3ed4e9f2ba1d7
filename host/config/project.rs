//! Parses a workspace's `goalpost.toml`.
//!
//! Users read the doc comments on these types, because `goalpost schema` prints them.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use super::Source;
use super::values::{self, table_with_limits};
use crate::goal::Objective;
use crate::hint::hinted;
use crate::workspace::CONFIG_FILE;

/// The checks and the saved goals of a goalpost workspace or pack.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[schemars(title = "goalpost.toml")]
pub struct Project {
    /// A pack's version, which is shown to those who add or update it.
    pub version: String,
    /// What a pack is for.
    pub description: String,
    /// The sources of packs.
    #[serde(deserialize_with = "values::strings")]
    #[schemars(schema_with = "values::strings_schema")]
    pub extends: Option<Vec<String>>,
    /// A shell command that readies a copy under `--worktree` or `--race`, such as "npm ci".
    pub setup: Option<String>,
    /// Names for the sources of plugins.
    pub plugins: IndexMap<String, String>,
    /// The checks that apply to every goal.
    pub checks: IndexMap<String, CheckConfig>,
    /// Saved goals, for `goalpost run --goal NAME`.
    pub goals: IndexMap<String, GoalConfig>,
}

table_with_limits! {
    /// A saved goal.
    pub struct GoalConfig {
        /// What "done" means, in plain words.
        pub condition: String,
        /// Keep only the turns that lower this, such as "bench.value".
        #[serde(default, deserialize_with = "values::minimized")]
        #[schemars(with = "Option<String>")]
        pub minimize: Option<Objective>,
        /// Keep only the turns that raise this.
        #[serde(default, deserialize_with = "values::maximized")]
        #[schemars(with = "Option<String>")]
        pub maximize: Option<Objective>,
        /// The checks of this goal alone.
        #[serde(default)]
        pub checks: IndexMap<String, CheckConfig>,
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CheckConfig {
    /// A bundled plugin, a name under `[plugins]`, or a source.
    pub plugin: String,
    /// What it checks, in words. It is shown before the check's name.
    pub title: Option<String>,
    /// The globs that the plugin may read.
    #[serde(default, deserialize_with = "values::strings")]
    #[schemars(schema_with = "values::strings_schema")]
    pub files: Option<Vec<String>>,
    /// A shell command, or a table of named ones.
    #[serde(default, deserialize_with = "commands")]
    #[schemars(schema_with = "commands_schema")]
    pub run: BTreeMap<String, String>,
    /// Globs of the files that the command writes.
    #[serde(default, deserialize_with = "values::strings")]
    #[schemars(schema_with = "values::strings_schema")]
    pub reports: Option<Vec<String>>,
    /// The plugin's options, which `goalpost plugin inspect` lists.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, serde_json::Value>")]
    pub with: toml::Table,
    /// False makes it evidence only.
    pub required: Option<bool>,
    /// `final` runs it only at the baseline, and when everything else says met.
    #[serde(default)]
    pub when: When,
    /// For each command, such as "30m".
    #[serde(default, deserialize_with = "values::duration")]
    #[schemars(schema_with = "values::amount_schema")]
    pub timeout: Option<Duration>,
    /// False keeps its findings from both models.
    pub details: Option<bool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum When {
    #[default]
    Always,
    Final,
}

fn commands_schema(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": ["string", "object"], "additionalProperties": {"type": "string"}})
}

/// Reads `run` as a table of named commands. A single command gets the empty name.
fn commands<'de, D: Deserializer<'de>>(from: D) -> Result<BTreeMap<String, String>, D::Error> {
    match toml::Value::deserialize(from)? {
        toml::Value::String(command) => Ok([(String::new(), command)].into()),
        named => named
            .try_into()
            .map_err(|_| D::Error::custom("`run` is a command, or a table of named commands")),
    }
}

impl Project {
    /// Reads the config of the workspace at `root`, or returns `None` if it has none.
    pub fn source_in(root: &Path) -> Result<Option<Source>> {
        if let Some(source) = Source::read(&root.join(CONFIG_FILE))? {
            return Ok(Some(source));
        }
        // A name in the wrong case, or a broken link, is an error, because ignoring it would run
        // the goal without the user's checks.
        let near_miss = fs_err::read_dir(root)?
            .flatten()
            .map(|entry| entry.file_name())
            .find(|name| name.eq_ignore_ascii_case(CONFIG_FILE));
        match near_miss {
            Some(name) => Err(hinted(
                format!("cannot read {} as the config", name.display()),
                format!("make it a file named {CONFIG_FILE}, in lower case"),
            )),
            None => Ok(None),
        }
    }

    pub fn parse(source: &Source) -> Result<Self> {
        source.parse(hint_for_key)
    }
}

/// Says where a key belongs, for those that people often put in the wrong place.
fn hint_for_key(key: &str) -> Option<String> {
    match key {
        "worker" | "evaluator" | "reviewer" | "providers" | "auto" | "notify" | "policy"
        | "allowed-signers" | "require-signatures" | "allowed-sources" => Some(format!(
            "a workspace cannot set `{key}`; use a flag or your own config, \
             ~/.config/goalpost/config.toml"
        )),
        "pattern" | "expect" | "min" | "max" | "count" => Some(format!(
            "a plugin's options go under `with`: with = {{ {key} = ... }}"
        )),
        "extends" => Some("`extends` must stand at the top, before any [table]".to_owned()),
        "command" | "cmd" => Some("did you mean `run`?".to_owned()),
        _ => None,
    }
}
