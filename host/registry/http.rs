//! Sends the HTTP requests for artifacts. It limits their size and duration, retries transient
//! failures, and sends credentials only to the origin that they are for.

use std::cell::OnceCell;
use std::io::Read;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use backon::{BackoffBuilder, ExponentialBuilder};
use reqwest::blocking::{Client, RequestBuilder, Response};
use reqwest::header::LOCATION;
use reqwest::{Method, StatusCode, Url};

use crate::hint::hinted;
use crate::model::is_loopback;
use crate::notice;

const MAX_REDIRECTS: usize = 10;
/// A transfer may take this long in all, even if it never stalls.
pub const TRANSFER_TIME: Duration = Duration::from_mins(30);
const LARGE_BODY_BYTES: usize = 64 << 10;

#[derive(Clone, PartialEq)]
pub enum Login {
    Anonymous,
    Basic(String, String),
    Bearer(String),
}

#[derive(Clone)]
pub struct Request<'a> {
    pub method: Method,
    pub url: Url,
    accept: &'a str,
    body: Option<Body<'a>>,
    /// If this is set, a redirect to another origin is an error, since the body would go with it.
    pub body_is_secret: bool,
    login: Login,
}

#[derive(Clone, Copy)]
struct Body<'a> {
    media_type: &'a str,
    bytes: &'a [u8],
}

impl<'a> Request<'a> {
    pub fn new(method: Method, url: Url) -> Self {
        Self {
            method,
            url,
            accept: "*/*",
            body: None,
            body_is_secret: false,
            login: Login::Anonymous,
        }
    }

    pub fn accepting(self, accept: &'a str) -> Self {
        Self { accept, ..self }
    }

    pub fn with_body(self, media_type: &'a str, bytes: &'a [u8]) -> Self {
        let body = Some(Body { media_type, bytes });
        Self { body, ..self }
    }

    pub fn with_login(self, login: Login) -> Self {
        Self { login, ..self }
    }
}

pub struct Http {
    /// A request fails if the server is silent for this long.
    idle_timeout: Duration,
    /// This client ignores the proxy settings, because a proxy cannot reach this machine's
    /// loopback.
    loopback_client: OnceCell<Client>,
    remote_client: OnceCell<Client>,
}

/// Formats `url` without credentials or a query, which after a redirect often holds a signature.
pub fn redacted(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

impl Http {
    pub fn new(idle_timeout: Duration) -> Self {
        Self {
            idle_timeout,
            loopback_client: OnceCell::new(),
            remote_client: OnceCell::new(),
        }
    }

    /// Returns the final response, whatever its status. Redirects are followed here and not by the
    /// client, so that each one can be checked, and the login dropped when the origin changes.
    pub fn send(&self, request: &Request<'_>) -> Result<Response> {
        let mut hop = request.clone();
        for _ in 0..=MAX_REDIRECTS {
            ensure_safe_redirect(&request.url, &hop.url)?;
            let response = self.send_with_retries(&hop)?;
            let Some(next) = redirect_target(&hop, &response) else {
                return Ok(response);
            };
            if next.origin() != request.url.origin() {
                ensure!(
                    !hop.body_is_secret,
                    "{} passes a login on to another host",
                    redacted(&request.url)
                );
                hop.login = Login::Anonymous;
            }
            hop.url = next;
        }
        bail!(
            "{} redirects more than {MAX_REDIRECTS} times",
            redacted(&request.url)
        )
    }

    fn send_with_retries(&self, request: &Request<'_>) -> Result<Response> {
        let client = self.client(&request.url)?;
        let delays = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(300))
            .with_max_times(3)
            .build();
        for delay in delays {
            let response = send_once(client, request)?;
            if !is_transient(response.status()) {
                return Ok(response);
            }
            std::thread::sleep(delay);
        }
        send_once(client, request)
    }

    fn client(&self, url: &Url) -> Result<&Client> {
        let cell = if is_loopback(url) {
            &self.loopback_client
        } else {
            &self.remote_client
        };
        if let Some(client) = cell.get() {
            return Ok(client);
        }
        let mut builder = Client::builder()
            .user_agent(concat!("goalpost/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(self.idle_timeout)
            .timeout(self.idle_timeout);
        if is_loopback(url) {
            builder = builder.no_proxy();
        }
        let client = builder
            .build()
            .context("cannot load the system's certificates")?;
        Ok(cell.get_or_init(|| client))
    }
}

fn is_transient(status: StatusCode) -> bool {
    matches!(status.as_u16(), 429 | 500 | 502 | 503 | 504)
}

fn redirect_target(request: &Request<'_>, response: &Response) -> Option<Url> {
    let status = response.status();
    // Only 307 and 308 ask for the body to be sent again.
    let can_repeat = request.body.is_none() || matches!(status.as_u16(), 307 | 308);
    if status.is_redirection() && can_repeat {
        location(response)
    } else {
        None
    }
}

fn send_once(client: &Client, request: &Request<'_>) -> Result<Response> {
    let started = Instant::now();
    let result = build(client, request).send();
    let elapsed_ms = started.elapsed().as_millis();
    let method = &request.method;
    let url = redacted(&request.url);
    match result {
        Ok(response) => {
            let status = response.status().as_u16();
            tracing::debug!(%method, %url, status, elapsed_ms, "a registry answered");
            Ok(response)
        }
        Err(error) => {
            let cause = root_cause(error.without_url());
            tracing::debug!(%method, %url, %cause, elapsed_ms, "a registry request failed");
            let origin = request.url.origin().ascii_serialization();
            Err(hinted(
                format!("cannot reach {origin}: {cause}"),
                "check the address and the network; HTTPS_PROXY names a proxy, and SSL_CERT_FILE \
                 a private certificate authority",
            ))
        }
    }
}

fn root_cause(error: impl Into<anyhow::Error>) -> String {
    error.into().root_cause().to_string()
}

fn build(client: &Client, request: &Request<'_>) -> RequestBuilder {
    let mut builder = client
        .request(request.method.clone(), request.url.clone())
        .header("accept", request.accept);
    if let Some(Body { media_type, bytes }) = request.body {
        builder = builder
            .header("content-type", media_type)
            .body(bytes.to_vec());
        // The server is silent during an upload, so a large one would hit the idle timeout.
        if bytes.len() > LARGE_BODY_BYTES {
            builder = builder.timeout(TRANSFER_TIME);
        }
    }
    match &request.login {
        Login::Anonymous => builder,
        Login::Basic(user, password) => builder.basic_auth(user, Some(password)),
        Login::Bearer(token) => builder.bearer_auth(token),
    }
}

/// Checks a URL that the server at `first` has pointed to. A remote server may not point to this
/// machine, and plain HTTP is allowed only from loopback to loopback.
pub fn ensure_safe_redirect(first: &Url, next: &Url) -> Result<()> {
    let is_safe = match next.scheme() {
        "https" => is_loopback(first) || !is_loopback(next),
        "http" => is_loopback(first) && is_loopback(next),
        _ => false,
    };
    ensure!(
        is_safe,
        "{} leads to {}, which is refused: only https leads anywhere, and only loopback \
         to loopback",
        redacted(first),
        redacted(next)
    );
    Ok(())
}

/// Resolves the `Location` header of `response` against the URL that was requested.
pub fn location(response: &Response) -> Option<Url> {
    let header = response.headers().get(LOCATION)?.to_str().ok()?;
    response.url().join(header).ok()
}

/// Reads the whole body, but fails as soon as it exceeds `limit`. Messages call the body `what`.
pub fn read(mut response: Response, limit: u64, what: &str) -> Result<Vec<u8>> {
    let too_large = || format!("{what} is larger than the limit of {} MiB", limit >> 20);
    let total = response.content_length();
    ensure!(total.unwrap_or_default() <= limit, too_large());
    let task = notice::begin(&format!("Downloading {what}"), false);
    let started = Instant::now();
    let mut body = Vec::new();
    let mut chunk = vec![0; 64 << 10];
    loop {
        let count = response.read(&mut chunk).map_err(|error| {
            hinted(
                format!("the download of {what} broke off: {}", root_cause(error)),
                "try again; nothing of it was kept",
            )
        })?;
        if count == 0 {
            return Ok(body);
        }
        body.extend_from_slice(&chunk[..count]);
        task.advance(body.len() as u64, total);
        ensure!(body.len() as u64 <= limit, too_large());
        ensure!(
            started.elapsed() < TRANSFER_TIME,
            "the download of {what} took more than 30 minutes"
        );
    }
}
