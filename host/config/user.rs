//! Parses the user's own config. It is the only file that may name workers, endpoints and keys,
//! because a workspace's config may have been written by anyone.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use indexmap::IndexMap;
use serde::Deserialize;

use super::values::table_with_limits;
use super::{Choices, Environment, RegistryRules, Source};
use crate::hint::hinted;
use crate::model::{ANTHROPIC_HEADER_VARIABLES, Api, Provider};

table_with_limits! {
    pub struct UserConfig {
        /// A shell command for when a goal ends, or needs a person.
        pub notify: Option<String>,
        worker: Option<String>,
        evaluator: Option<String>,
        reviewer: Option<String>,
        #[serde(default, deserialize_with = "super::values::duration")]
        evaluator_timeout: Option<Duration>,
        evaluator_bytes: Option<usize>,
        #[serde(default, deserialize_with = "super::values::duration")]
        retry_for: Option<Duration>,
        #[serde(default, deserialize_with = "super::values::duration")]
        pub max_quota_wait: Option<Duration>,
        #[serde(default)]
        #[schemars(skip)]
        providers: IndexMap<String, ProviderConfig>,
        #[serde(default, deserialize_with = "super::values::strings")]
        policy: Option<Vec<String>>,
        allowed_signers: Option<PathBuf>,
        #[serde(default)]
        require_signatures: bool,
        #[serde(default, deserialize_with = "super::values::strings")]
        allowed_sources: Option<Vec<String>>,
        #[serde(default, deserialize_with = "super::values::strings")]
        writable: Option<Vec<String>>,
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct ProviderConfig {
    api: Api,
    base_url: String,
    key_env: Option<String>,
    key_header: Option<String>,
    #[serde(default)]
    headers: IndexMap<String, String>,
    model: Option<String>,
    context_tokens: Option<usize>,
}

impl UserConfig {
    pub fn read(environment: &Environment) -> Result<Self> {
        match Source::read(&environment.config_file)? {
            Some(source) => source.parse(hint_for_key),
            None => Ok(Self::default()),
        }
    }

    pub fn registry_rules(&self, environment: &Environment) -> Result<RegistryRules> {
        let rules = RegistryRules {
            policy: self.policy.clone(),
            allowed_signers: self.allowed_signers.clone(),
            require_signatures: self.require_signatures,
            allowed_sources: self.allowed_sources.clone(),
            ..RegistryRules::default()
        };
        rules.finish(&environment.config_file, environment)
    }

    /// The folders, besides the workspace, in which confined commands may write.
    pub fn writable_folders(&self) -> Result<Vec<PathBuf>> {
        let expand = |folder: &String| {
            let path = match Path::new(folder).strip_prefix("~") {
                Ok(rest) => std::env::home_dir().unwrap_or_default().join(rest),
                Err(_) => folder.into(),
            };
            if path.is_relative() {
                return Err(hinted(
                    format!("`{folder}`, under `writable` in your config, is a relative path"),
                    "start it with `/` or `~/`",
                ));
            }
            Ok(path)
        };
        self.writable.iter().flatten().map(expand).collect()
    }

    /// Returns the settings other than limits. A variable takes precedence over this config.
    pub fn choices(&self, environment: &Environment) -> Choices {
        Choices {
            worker: environment
                .get("GOALPOST_WORKER")
                .or_else(|| self.worker.clone()),
            evaluator: environment
                .get("GOALPOST_EVALUATOR")
                .or_else(|| self.evaluator.clone()),
            reviewer: environment
                .get("GOALPOST_REVIEWER")
                .or_else(|| self.reviewer.clone()),
            evaluator_timeout: self.evaluator_timeout,
            evaluator_bytes: self.evaluator_bytes,
            retry_for: self.retry_for,
            ..Choices::default()
        }
    }

    /// Lists the user's providers first, so that they override a standard one of the same name.
    pub fn providers(&self, environment: &Environment) -> Vec<Provider> {
        let configured = self.providers.iter().map(|(name, config)| Provider {
            name: name.clone(),
            api: config.api,
            base_url: Some(config.base_url.clone()),
            key_variable: config.key_env.clone(),
            key: config
                .key_env
                .as_ref()
                .and_then(|variable| environment.get(variable)),
            key_header: config.key_header.clone(),
            headers: config.headers.clone().into_iter().collect(),
            default_model: config.model.clone(),
            main_model: None,
            context_tokens: config.context_tokens,
        });
        let standard = Provider::standard(|name| environment.get(name));
        configured.chain(standard).collect()
    }

    /// Returns the names of the variables that hold the providers' API keys.
    pub fn provider_keys(&self, environment: &Environment) -> Vec<String> {
        self.providers(environment)
            .into_iter()
            .filter_map(|provider| provider.key_variable)
            .chain(ANTHROPIC_HEADER_VARIABLES.map(str::to_owned))
            .collect()
    }
}

fn hint_for_key(key: &str) -> Option<String> {
    match key {
        "key" | "api-key" => {
            Some("keep the key in a variable, and name that with `key-env`".to_owned())
        }
        "checks" | "goals" => Some(format!("`{key}` belongs in a workspace's goalpost.toml")),
        _ => None,
    }
}
