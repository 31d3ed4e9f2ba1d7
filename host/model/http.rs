//! One POST to a provider, with every failure put into words.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Url};
use serde_json::Value;

use super::{Api, Cause, ModelError, Provider};
use crate::goal::format_duration;
use crate::hint::hinted;
use crate::secrets::Secrets;
use crate::text::encoding::decode;

const MAX_ANSWER_BYTES: usize = 16 << 20;

pub struct Endpoint {
    client: Client,
    url: Url,
    /// The URL without any password in it.
    shown: String,
    key_variable: Option<String>,
    timeout: Duration,
    /// A service may repeat a key or a part of the request in its error, which is masked before it is cut.
    secrets: Arc<Secrets>,
}

impl Endpoint {
    pub fn ensure_usable(provider: &Provider) -> Result<()> {
        checked_url(provider)?;
        headers(provider).map(drop)
    }

    pub fn new(provider: &Provider, timeout: Duration, secrets: &Arc<Secrets>) -> Result<Self> {
        let url = checked_url(provider)?;
        let mut client = Client::builder()
            .default_headers(headers(provider)?)
            .user_agent(concat!("goalpost/", env!("CARGO_PKG_VERSION")))
            // A redirect would carry `x-api-key` to wherever it points.
            .redirect(reqwest::redirect::Policy::none())
            .timeout(timeout);
        if url.scheme() == "http" {
            // Loading the system's certificates is most of the cost of starting.
            client = client.tls_certs_only([]);
        }
        if is_loopback(&url) {
            client = client.no_proxy();
        }
        let shown = format!("{}{}", url.origin().ascii_serialization(), url.path());
        Ok(Self {
            client: client.build()?,
            url,
            shown,
            key_variable: provider.key_variable.clone(),
            timeout,
            secrets: Arc::clone(secrets),
        })
    }

    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    pub fn is_local(&self) -> bool {
        self.url.scheme() == "http"
    }

    pub async fn post(&self, body: String) -> Result<Value, ModelError> {
        let mut response = self
            .client
            .post(self.url.clone())
            .body(body)
            .send()
            .await
            .map_err(|error| self.unreachable(error))?;
        let mut bytes = Vec::new();
        while let Some(chunk) = response
            .chunk()
            .await
            .map_err(|error| self.unreachable(error))?
        {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > MAX_ANSWER_BYTES {
                return Err(ModelError::new(
                    Cause::Unreadable,
                    format!("{} sent more than 16 MiB", self.shown),
                ));
            }
        }
        let text = decode(&bytes);
        if !response.status().is_success() {
            return Err(self.refused(
                response.status().as_u16(),
                &text,
                retry_after(response.headers()),
            ));
        }
        serde_json::from_str(&text).map_err(|_| self.not_a_reply(&text))
    }

    /// A proxy's page, or a gateway's error with a success status. Either may pass.
    pub fn not_a_reply(&self, text: &str) -> ModelError {
        let excerpt = self.secrets.one_line(text, 200);
        let message = format!(
            "{} sent something other than a model's reply: {excerpt}",
            self.shown
        );
        ModelError::new(Cause::Outage { retry_after: None }, message)
    }

    fn unreachable(&self, error: reqwest::Error) -> ModelError {
        if error.is_timeout() {
            return ModelError::new(
                Cause::Timeout,
                format!(
                    "{} did not answer within {}",
                    self.shown,
                    format_duration(self.timeout)
                ),
            );
        }
        let error = anyhow::Error::from(error.without_url());
        ModelError::new(
            Cause::Outage { retry_after: None },
            format!("cannot reach {}: {}", self.shown, error.root_cause()),
        )
    }

    fn refused(&self, status: u16, text: &str, retry_after: Option<Duration>) -> ModelError {
        let cause = Cause::of(status, text, retry_after);
        let answer: Value = serde_json::from_str(text).unwrap_or_default();
        let said = answer["error"]["message"]
            .as_str()
            .or(answer["error"].as_str())
            .unwrap_or(text);
        let meaning = match cause {
            Cause::Login => format!(
                "refused the login; check {}",
                self.key_variable
                    .as_deref()
                    .unwrap_or("the provider's `key-env`")
            ),
            Cause::Credit => "reports no credit left".to_owned(),
            Cause::UnknownModel => "has no such model, or the base URL is wrong".to_owned(),
            Cause::ContextFull => "found the request too long for the model's context".to_owned(),
            Cause::Outage { .. } => "is unavailable".to_owned(),
            _ => "rejected the request".to_owned(),
        };
        ModelError::new(
            cause,
            format!(
                "{} {meaning} (HTTP {status}: {})",
                self.shown,
                self.secrets.one_line(said, 600)
            ),
        )
    }
}

/// The provider's address, if it is one and has the key that it needs.
fn checked_url(provider: &Provider) -> Result<Url> {
    let url = Url::parse(&provider.url())
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or_else(|| {
        hinted(
            format!("the base URL of `{}` is not an HTTP address", provider.name),
            "write it like http://localhost:11434/v1",
        )
    })?;
    if let (None, None, Some(variable)) =
        (&provider.key, &provider.base_url, &provider.key_variable)
    {
        return Err(hinted(
            format!("`{}` needs a key, and {variable} is not set", provider.name),
            format!("set {variable}"),
        ));
    }
    Ok(url)
}

fn headers(provider: &Provider) -> Result<HeaderMap> {
    let mut headers =
        HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
    let (name, prefix) = match provider.api {
        Api::Anthropic => {
            headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
            (HeaderName::from_static("x-api-key"), "")
        }
        Api::Openai => (AUTHORIZATION, "Bearer "),
    };
    if let Some(key) = &provider.key {
        let value = HeaderValue::try_from(format!("{prefix}{key}"));
        let mut value = value
            .with_context(|| format!("the key of `{}` holds a control character", provider.name))?;
        value.set_sensitive(true);
        headers.insert(name, value);
    }
    Ok(headers)
}

pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost"
        || host
            .parse::<std::net::IpAddr>()
            .is_ok_and(|address| address.is_loopback())
}

/// Seconds, or an HTTP date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get("retry-after")?.to_str().ok()?.trim();
    if let Ok(seconds) = value.parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let date = jiff::fmt::rfc2822::DateTimeParser::new()
        .parse_timestamp(value)
        .ok()?;
    date.duration_since(jiff::Timestamp::now()).try_into().ok()
}
