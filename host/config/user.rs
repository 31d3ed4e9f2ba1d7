//! The user's own config: the only file that may name workers, endpoints and keys.

use std::time::Duration;

use anyhow::Result;
use indexmap::IndexMap;
use serde::Deserialize;

use super::values::table_with_limits;
use super::{Choices, Environment, Sharing, Source};
use crate::model::{Api, Provider};

table_with_limits! {
    pub struct UserConfig {
        /// A shell command for when a goal ends, or needs a person.
        pub notify: Option<String>,
        worker: Option<String>,
        evaluator: Option<String>,
        #[serde(default, deserialize_with = "super::values::duration")]
        evaluator_timeout: Option<Duration>,
        evaluator_bytes: Option<usize>,
        #[serde(default, deserialize_with = "super::values::duration")]
        retry_for: Option<Duration>,
        #[serde(default)]
        #[schemars(skip)]
        providers: IndexMap<String, ProviderConfig>,
        #[serde(default, deserialize_with = "super::values::strings")]
        policy: Option<Vec<String>>,
        allowed_signers: Option<std::path::PathBuf>,
        #[serde(default)]
        require_signatures: bool,
        #[serde(default, deserialize_with = "super::values::strings")]
        allowed_sources: Option<Vec<String>>,
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct ProviderConfig {
    api: Api,
    base_url: String,
    key_env: Option<String>,
    model: Option<String>,
    context_tokens: Option<usize>,
}

impl UserConfig {
    pub fn read(environment: &Environment) -> Result<Self> {
        let advice = |key: &str| match key {
            "key" | "api-key" => {
                Some("keep the key in a variable, and name that with `key-env`".to_owned())
            }
            "checks" | "goals" => Some(format!("`{key}` belongs in a workspace's goalpost.toml")),
            _ => None,
        };
        Ok(Source::read(&environment.config_file)?
            .map(|source| source.parse(advice))
            .transpose()?
            .unwrap_or_default())
    }

    pub fn sharing(&self, environment: &Environment) -> Result<Sharing> {
        let sharing = Sharing {
            policy: self.policy.clone(),
            allowed_signers: self.allowed_signers.clone(),
            require_signatures: self.require_signatures,
            allowed_sources: self.allowed_sources.clone(),
            ..Sharing::default()
        };
        sharing.written_in(&environment.config_file, environment)
    }

    /// What the environment and this config choose, apart from limits.
    pub fn choices(&self, environment: &Environment) -> Choices {
        Choices {
            worker: environment
                .get("GOALPOST_WORKER")
                .or_else(|| self.worker.clone()),
            evaluator: environment
                .get("GOALPOST_EVALUATOR")
                .or_else(|| self.evaluator.clone()),
            evaluator_timeout: self.evaluator_timeout,
            evaluator_bytes: self.evaluator_bytes,
            retry_for: self.retry_for,
            ..Choices::default()
        }
    }

    /// The user's own come first, and so win over a standard one of the same name.
    pub fn providers(&self, environment: &Environment) -> Vec<Provider> {
        let own = self.providers.iter().map(|(name, config)| Provider {
            name: name.clone(),
            api: config.api,
            base_url: Some(config.base_url.clone()),
            key_variable: config.key_env.clone(),
            key: config
                .key_env
                .as_ref()
                .and_then(|variable| environment.get(variable)),
            default_model: config.model.clone(),
            context_tokens: config.context_tokens,
        });
        own.chain(Provider::standard(|name| environment.get(name)))
            .collect()
    }

    /// The variables that hold the providers' keys.
    pub fn provider_keys(&self, environment: &Environment) -> Vec<String> {
        let providers = self.providers(environment).into_iter();
        providers
            .filter_map(|provider| provider.key_variable)
            .collect()
    }
}
