//! Where a model is served, and with which key.

use anyhow::Result;
use serde::Deserialize;

use crate::hint::{hinted, suggest};

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Api {
    /// The Messages API.
    Anthropic,
    /// Chat Completions.
    Openai,
}

#[derive(Clone)]
pub struct Provider {
    pub name: String,
    pub api: Api,
    /// With `None`, requests go to the vendor's own service.
    pub base_url: Option<String>,
    /// The variable that holds the key. A local server may need none.
    pub key_variable: Option<String>,
    pub key: Option<String>,
    pub default_model: Option<String>,
    /// The vendor's model for harder work, which reviews by default.
    pub main_model: Option<&'static str>,
    /// The size of its models' context window, if the user has configured it.
    pub context_tokens: Option<usize>,
}

impl Provider {
    /// The providers that need no config.
    pub fn standard(variable: impl Fn(&str) -> Option<String>) -> [Self; 2] {
        [
            (
                "anthropic",
                Api::Anthropic,
                "claude-haiku-5-5",
                "claude-sonnet-5-5",
            ),
            ("openai", Api::Openai, "gpt-6-luna", "gpt-6.2-sol"),
        ]
        .map(|(name, api, small_model, main_model)| {
            let key_variable = format!("{}_API_KEY", name.to_uppercase());
            Self {
                name: name.to_owned(),
                api,
                base_url: variable(&format!("{}_BASE_URL", name.to_uppercase())),
                key: variable(&key_variable),
                key_variable: Some(key_variable),
                default_model: Some(small_model.to_owned()),
                main_model: Some(main_model),
                context_tokens: None,
            }
        })
    }

    /// Finds a provider by name. If there is none, the hint also suggests names from `others`.
    pub fn find<'a>(providers: &'a [Self], name: &str, others: &[&str]) -> Result<&'a Self> {
        let known = providers
            .iter()
            .map(|known| known.name.as_str())
            .chain(others.iter().copied());
        providers
            .iter()
            .find(|known| known.name == name)
            .ok_or_else(|| {
                hinted(
                    format!("there is no provider `{name}`"),
                    suggest(name, known),
                )
            })
    }

    pub(super) fn model<'a>(&'a self, chosen: Option<&'a str>) -> Result<&'a str> {
        chosen
            .filter(|name| !name.is_empty())
            .or(self.default_model.as_deref())
            .ok_or_else(|| {
                hinted(
                    format!("the provider `{}` has no default model", self.name),
                    format!("name one, as in `{}:MODEL`", self.name),
                )
            })
    }

    pub(super) fn url(&self) -> String {
        let base = self
            .base_url
            .as_deref()
            .map(|base| base.trim_end_matches('/'));
        match self.api {
            Api::Anthropic => {
                format!(
                    "{}/v1/messages",
                    base.unwrap_or("https://api.anthropic.com")
                        .trim_end_matches("/v1")
                )
            }
            Api::Openai => format!(
                "{}/chat/completions",
                base.unwrap_or("https://api.openai.com/v1")
            ),
        }
    }
}
