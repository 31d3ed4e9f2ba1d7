//! A workspace's `goalpost.toml`.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use indexmap::IndexMap;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use super::Source;
use super::values::{self, table_with_limits};
use crate::hint::hinted;
use crate::workspace::CONFIG_FILE;

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Project {
    /// These two are a pack's, and are shown to those who add or update it.
    pub version: String,
    pub description: String,
    #[serde(deserialize_with = "values::strings")]
    pub extends: Option<Vec<String>>,
    pub plugins: IndexMap<String, String>,
    pub checks: IndexMap<String, CheckConfig>,
    pub goals: IndexMap<String, GoalConfig>,
}

table_with_limits! {
    /// A saved goal.
    pub struct GoalConfig {
        pub condition: String,
        #[serde(default)]
        pub checks: IndexMap<String, CheckConfig>,
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CheckConfig {
    pub plugin: String,
    #[serde(default, deserialize_with = "values::strings")]
    pub files: Option<Vec<String>>,
    /// By name. A single command has the empty name.
    #[serde(default, deserialize_with = "commands")]
    pub run: BTreeMap<String, String>,
    #[serde(default, deserialize_with = "values::strings")]
    pub reports: Option<Vec<String>>,
    #[serde(default)]
    pub with: toml::Table,
    pub required: Option<bool>,
    #[serde(default)]
    pub when: When,
    #[serde(default, deserialize_with = "values::duration")]
    pub timeout: Option<Duration>,
    pub details: Option<bool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum When {
    #[default]
    Always,
    Final,
}

fn commands<'de, D: Deserializer<'de>>(from: D) -> Result<BTreeMap<String, String>, D::Error> {
    match toml::Value::deserialize(from)? {
        toml::Value::String(command) => Ok([(String::new(), command)].into()),
        named => named.try_into().map_err(|_| D::Error::custom("`run` is a command, or a table of named commands")),
    }
}

impl Project {
    /// `None` when the workspace has no config.
    pub fn source_in(root: &Path) -> Result<Option<Source>> {
        let Some(source) = Source::read(&root.join(CONFIG_FILE))? else {
            // Passing over it would run the goal without the user's checks.
            let names = fs_err::read_dir(root)?.flatten().map(|entry| entry.file_name());
            return match names.into_iter().find(|name| name.eq_ignore_ascii_case(CONFIG_FILE)) {
                Some(name) => Err(hinted(
                    format!("cannot read {} as the config", name.display()),
                    format!("make it a file named {CONFIG_FILE}, in lower case"),
                )),
                None => Ok(None),
            };
        };
        Ok(Some(source))
    }

    pub fn parse(source: &Source) -> Result<Self> {
        let advice = |key: &str| match key {
            "worker" | "evaluator" | "providers" | "auto" | "policy" | "allowed-signers" | "require-signatures"
            | "allowed-sources" => Some(format!(
                "a workspace cannot set `{key}`; use a flag or your own config, ~/.config/goalpost/config.toml"
            )),
            "pattern" | "expect" | "min" | "max" | "count" => {
                Some(format!("a plugin's options go under `with`: with = {{ {key} = ... }}"))
            }
            "extends" => Some("`extends` must stand at the top, before any [table]".to_owned()),
            "command" | "cmd" => Some("did you mean `run`?".to_owned()),
            _ => None,
        };
        source.parse(advice)
    }
}
