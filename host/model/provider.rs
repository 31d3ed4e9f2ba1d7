//! Where a model is served, and with which key.

use anyhow::Result;
use reqwest::Url;
use serde::Deserialize;

use crate::hint::{hinted, suggest};

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Api {
    /// The Messages API.
    Anthropic,
    /// Chat Completions.
    Openai,
    /// The Responses API.
    OpenaiResponses,
}

impl Api {
    pub(super) fn path(self) -> &'static str {
        match self {
            Self::Anthropic => "v1/messages",
            Self::Openai => "chat/completions",
            Self::OpenaiResponses => "responses",
        }
    }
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
    /// The header that takes the key, if not the API's usual one.
    pub key_header: Option<String>,
    /// The names and values of more headers for each request.
    pub headers: Vec<(String, String)>,
    pub default_model: Option<String>,
    /// The vendor's model for harder work, which reviews by default.
    pub main_model: Option<&'static str>,
    /// The size of its models' context window, if the user has configured it.
    pub context_tokens: Option<usize>,
}

/// The variables that Anthropic's own clients read for a bearer token, and for more headers.
pub const ANTHROPIC_HEADER_VARIABLES: [&str; 2] =
    ["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_CUSTOM_HEADERS"];
/// Their main models refuse tools on Chat Completions.
const RESPONSES_HOSTS: [&str; 4] = [
    "api.openai.com",
    ".openai.azure.com",
    ".services.ai.azure.com",
    ".cognitiveservices.azure.com",
];

fn anthropic_headers(variable: impl Fn(&str) -> Option<String>) -> Vec<(String, String)> {
    let [token, lines] = ANTHROPIC_HEADER_VARIABLES.map(variable);
    let bearer = token.map(|token| ("authorization".to_owned(), format!("Bearer {token}")));
    let custom = lines
        .iter()
        .flat_map(|lines| lines.lines())
        .filter_map(|line| line.split_once(':'));
    let custom = custom.map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned()));
    bearer.into_iter().chain(custom).collect()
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
                key_header: None,
                headers: if api == Api::Anthropic {
                    anthropic_headers(&variable)
                } else {
                    Vec::new()
                },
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

    /// The address that an API's path is added to. It is `None` unless that is one of HTTP.
    pub(super) fn base(&self) -> Option<Url> {
        let default = match self.api {
            Api::Anthropic => "https://api.anthropic.com",
            Api::Openai | Api::OpenaiResponses => "https://api.openai.com/v1",
        };
        let mut url = Url::parse(self.base_url.as_deref().unwrap_or(default)).ok()?;
        let mut path = url.path().trim_end_matches('/');
        if self.api == Api::Anthropic {
            path = path.trim_end_matches("/v1");
        }
        let path = format!("{path}/");
        url.set_path(&path);
        matches!(url.scheme(), "http" | "https").then_some(url)
    }

    /// Azure's older addresses, which name a deployment, serve only Chat Completions.
    pub(super) fn first_api(&self) -> Api {
        let serves_responses = |url: Url| {
            let host = url.host_str().unwrap_or_default();
            RESPONSES_HOSTS.iter().any(|known| host.ends_with(known))
                && url.path().ends_with("/v1/")
        };
        if self.api == Api::Openai && self.base().is_some_and(serves_responses) {
            Api::OpenaiResponses
        } else {
            self.api
        }
    }
}

#[test]
fn only_openai_and_azure_are_asked_through_responses_from_the_start() {
    for (base, api) in [
        (None, Api::OpenaiResponses),
        (
            Some("https://shop.openai.azure.com/openai/v1"),
            Api::OpenaiResponses,
        ),
        (
            Some("https://shop.openai.azure.com/openai/deployments/m?api-version=1"),
            Api::Openai,
        ),
        (Some("http://localhost:11434/v1"), Api::Openai),
    ] {
        let [_, openai] = Provider::standard(|name| {
            base.filter(|_| name == "OPENAI_BASE_URL")
                .map(str::to_owned)
        });
        assert_eq!(openai.first_api(), api, "{base:?}");
    }
}
