//! Sends a request to a provider, and turns each way that it can fail into a [`ModelError`].

use std::cell::Cell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Response, Url};
use serde::Deserialize;
use serde_json::Value;

use super::{Api, Cause, ModelError, Provider};
use crate::goal::format_duration;
use crate::hint::hinted;
use crate::secrets::Secrets;
use crate::text::encoding::decode;

const MAX_RESPONSE_BYTES: usize = 16 << 20;

pub struct Endpoint {
    client: Client,
    /// The address that an API's path is added to.
    base: Url,
    /// The API of the latest request, for messages and the log.
    api: Cell<Api>,
    model: String,
    /// The number of requests since the last one that succeeded, for the log.
    attempts: Cell<u32>,
    key_variable: Option<String>,
    timeout: Duration,
    /// Masks the service's error messages, which may repeat a key or a part of the request.
    secrets: Arc<Secrets>,
}

pub struct PostFailure {
    pub error: ModelError,
    /// The service's own message, if another form of the request might be accepted.
    pub rejection: Option<String>,
}

impl From<ModelError> for PostFailure {
    fn from(error: ModelError) -> Self {
        Self {
            error,
            rejection: None,
        }
    }
}

#[derive(Deserialize)]
struct ErrorBody {
    error: ErrorDetail,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum ErrorDetail {
    Text(String),
    Object { message: String },
}

impl Endpoint {
    pub fn ensure_usable(provider: &Provider) -> Result<()> {
        checked_url(provider)?;
        headers(provider).map(drop)
    }

    pub fn new(
        provider: &Provider,
        model: &str,
        timeout: Duration,
        secrets: &Arc<Secrets>,
    ) -> Result<Self> {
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

        Ok(Self {
            client: client.build()?,
            base: url,
            api: Cell::new(provider.api),
            model: model.to_owned(),
            attempts: Cell::new(0),
            key_variable: provider.key_variable.clone(),
            timeout,
            secrets: Arc::clone(secrets),
        })
    }

    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    pub fn is_local(&self) -> bool {
        self.base.scheme() == "http"
    }

    pub fn is_loopback(&self) -> bool {
        is_loopback(&self.base)
    }

    fn url(&self) -> Url {
        self.url_of(self.api.get().path())
    }

    fn url_of(&self, path: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}{path}", self.base.path()));
        url
    }

    /// Asks for the list of models, which costs nothing. Only a refused key is an error, since a
    /// server may have no such list, or keep it from a key that works.
    pub async fn try_key(&self) -> Result<(), ModelError> {
        let path = if self.api.get() == Api::Anthropic {
            "v1/models"
        } else {
            "models"
        };
        match self.client.get(self.url_of(path)).send().await {
            Ok(response) if response.status() == 401 => self
                .read(response)
                .await
                .map(drop)
                .map_err(|failure| failure.error),
            _ => Ok(()),
        }
    }

    /// The URL without its credentials and query.
    fn display_url(&self) -> String {
        let url = self.url();
        format!("{}{}", url.origin().ascii_serialization(), url.path())
    }

    pub async fn post(&self, api: Api, body: String) -> Result<Value, PostFailure> {
        self.api.set(api);
        let attempt = self.attempts.get() + 1;
        let started = Instant::now();
        let sent = self.client.post(self.url()).body(body).send().await;
        let status = sent
            .as_ref()
            .ok()
            .map(|response| response.status().as_u16());
        let result = match sent {
            Ok(response) => self.read(response).await,
            Err(error) => Err(self.transport_error(error).into()),
        };
        tracing::debug!(
            url = self.display_url(),
            model = self.model,
            status,
            attempt,
            elapsed_ms = started.elapsed().as_millis(),
            error = result.as_ref().err().map(|failure| &failure.error.message),
            "model request"
        );
        self.attempts.set(if result.is_ok() { 0 } else { attempt });
        result
    }

    async fn read(&self, mut response: Response) -> Result<Value, PostFailure> {
        let bytes = self.read_body(&mut response).await?;
        let text = decode(&bytes);
        tracing::trace!(body = &*text, "model response");
        let status = response.status();
        if !status.is_success() {
            return Err(self.status_error(status.as_u16(), &text, retry_after(response.headers())));
        }
        serde_json::from_str(&text).map_err(|_| self.not_a_reply(&text).into())
    }

    async fn read_body(&self, response: &mut Response) -> Result<Vec<u8>, ModelError> {
        let mut bytes = Vec::new();
        loop {
            let chunk = response.chunk().await;
            let Some(chunk) = chunk.map_err(|error| self.transport_error(error))? else {
                return Ok(bytes);
            };
            bytes.extend_from_slice(&chunk);
            if bytes.len() > MAX_RESPONSE_BYTES {
                let message = format!("{} sent more than 16 MiB", self.display_url());
                return Err(ModelError::new(Cause::Unreadable, message));
            }
        }
    }

    /// The error for a success status with some other body, such as a proxy's page or a gateway's
    /// error. It counts as an outage, because both may be temporary.
    pub fn not_a_reply(&self, text: &str) -> ModelError {
        tracing::warn!(body = text, "model response not understood");
        let excerpt = self.secrets.one_line(text, 200);
        let message = format!(
            "{} sent something other than a model's reply: {excerpt}",
            self.display_url()
        );
        ModelError::new(Cause::Outage { retry_after: None }, message)
    }

    fn transport_error(&self, error: reqwest::Error) -> ModelError {
        if error.is_timeout() {
            return ModelError::new(
                Cause::Timeout,
                format!(
                    "{} did not answer within {}",
                    self.display_url(),
                    format_duration(self.timeout)
                ),
            );
        }
        let error = anyhow::Error::from(error.without_url());
        ModelError::new(
            Cause::Outage { retry_after: None },
            format!(
                "cannot reach {}: {}",
                self.display_url(),
                error.root_cause()
            ),
        )
    }

    fn status_error(&self, status: u16, body: &str, retry_after: Option<Duration>) -> PostFailure {
        let cause = Cause::from_status(status, body, retry_after);
        let message = match serde_json::from_str(body).map(|body: ErrorBody| body.error) {
            Ok(ErrorDetail::Text(message) | ErrorDetail::Object { message }) => message,
            Err(_) => body.to_owned(),
        };
        let excerpt = self.secrets.one_line(&message, 600);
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
            Cause::Outage { .. } | Cause::RateLimit { .. } => "is unavailable".to_owned(),
            Cause::UsageLimit { .. } => "reports a usage limit".to_owned(),
            _ => "rejected the request".to_owned(),
        };
        let url = self.display_url();
        PostFailure {
            error: ModelError::new(cause, format!("{url} {meaning} (HTTP {status}: {excerpt})")),
            rejection: matches!(cause, Cause::Rejected | Cause::UnknownModel).then_some(excerpt),
        }
    }
}

/// The provider's URL. Fails if that is not HTTP, or if the vendor's own service has no key.
fn checked_url(provider: &Provider) -> Result<Url> {
    let url = provider.base().ok_or_else(|| {
        hinted(
            format!("the base URL of `{}` is not an HTTP address", provider.name),
            "write it like http://localhost:11434/v1",
        )
    })?;
    let has_token = provider
        .headers
        .iter()
        .any(|(name, _)| name.eq_ignore_ascii_case("authorization"));
    if provider.key.is_none()
        && !has_token
        && provider.base_url.is_none()
        && let Some(variable) = &provider.key_variable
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
    let usual_key_header = if provider.api == Api::Anthropic {
        headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        "x-api-key"
    } else {
        AUTHORIZATION.as_str()
    };
    let key_header = provider.key_header.as_deref().unwrap_or(usual_key_header);
    let prefix = if AUTHORIZATION == key_header {
        "Bearer "
    } else {
        ""
    };
    let key = provider
        .key
        .iter()
        .map(|key| (key_header.to_owned(), format!("{prefix}{key}")));
    for (name, value) in key.chain(provider.headers.iter().cloned()) {
        let owner = &provider.name;
        let mut value = HeaderValue::try_from(value).with_context(|| {
            format!("the key or the header `{name}` of `{owner}` holds a control character")
        })?;
        value.set_sensitive(true);
        let name = HeaderName::try_from(&name)
            .with_context(|| format!("`{name}` cannot be the name of a header, in `{owner}`"))?;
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

/// Reads the `Retry-After` header, which holds either seconds or an HTTP date.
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
