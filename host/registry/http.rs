//! Requests for artifacts: bounded in size and time, and with credentials for one origin only.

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
/// For a whole transfer that does keep moving.
pub const TRANSFER_TIME: Duration = Duration::from_mins(30);
const UNREACHABLE: &str = "check the address and the network; HTTPS_PROXY names a proxy, and SSL_CERT_FILE a private certificate authority";

#[derive(Clone, Default, PartialEq)]
pub enum Login {
    #[default]
    Anonymous,
    Basic(String, String),
    Bearer(String),
}

#[derive(Clone)]
pub struct Request<'a> {
    pub method: Method,
    pub url: Url,
    pub accept: &'a str,
    /// With its media type.
    pub body: Option<(&'a str, &'a [u8])>,
    /// Then the body, like the login, goes to no other origin.
    pub body_is_secret: bool,
    pub login: Login,
}

impl Request<'_> {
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
}

pub struct Http {
    /// The longest silence.
    retry_period: Duration,
    /// For loopback, which no proxy can reach, and for the rest.
    clients: [OnceCell<Client>; 2],
}

/// With no query, which after a redirect often holds a signature.
pub fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

impl Http {
    pub fn new(retry_period: Duration) -> Self {
        Self {
            retry_period,
            clients: Default::default(),
        }
    }

    /// Follows redirects itself, so that each hop is held to the rules. Any status is an answer.
    pub fn send(&self, request: &Request<'_>) -> Result<Response> {
        let mut hop = request.clone();
        for _ in 0..=MAX_REDIRECTS {
            ensure_safe(&request.url, &hop.url)?;
            let response = self.send_once(&hop)?;
            // Only 307 and 308 ask for the same upload again.
            let repeats = hop.body.is_none() || matches!(response.status().as_u16(), 307 | 308);
            let Some(next) =
                location(&response).filter(|_| response.status().is_redirection() && repeats)
            else {
                return Ok(response);
            };
            if next.origin() != request.url.origin() {
                ensure!(
                    !hop.body_is_secret,
                    "{} passes a login on to another host",
                    shown(&request.url)
                );
                hop.login = Login::Anonymous;
            }
            hop.url = next;
        }
        bail!(
            "{} redirects more than {MAX_REDIRECTS} times",
            shown(&request.url)
        )
    }

    fn send_once(&self, request: &Request<'_>) -> Result<Response> {
        let client = self.client(&request.url)?;
        let is_passing =
            |status: StatusCode| matches!(status.as_u16(), 429 | 500 | 502 | 503 | 504);
        let mut delays = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(300))
            .with_max_times(3)
            .build();
        let answer = loop {
            let answer = build(client, request).send();
            match delays.next().filter(|_| {
                answer
                    .as_ref()
                    .is_ok_and(|response| is_passing(response.status()))
            }) {
                Some(delay) => std::thread::sleep(delay),
                None => break answer,
            }
        };
        answer.map_err(|error| {
            let cause = anyhow::Error::from(error.without_url())
                .root_cause()
                .to_string();
            hinted(
                format!(
                    "cannot reach {}: {cause}",
                    request.url.origin().ascii_serialization()
                ),
                UNREACHABLE,
            )
        })
    }

    fn client(&self, url: &Url) -> Result<&Client> {
        let kept = &self.clients[usize::from(is_loopback(url))];
        if let Some(client) = kept.get() {
            return Ok(client);
        }
        let builder = Client::builder()
            .user_agent(concat!("goalpost/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(self.retry_period)
            .timeout(self.retry_period);
        let client = if is_loopback(url) {
            builder.no_proxy()
        } else {
            builder
        }
        .build();
        let client = client.context("cannot load the system's certificates")?;
        Ok(kept.get_or_init(|| client))
    }
}

fn build(client: &Client, request: &Request<'_>) -> RequestBuilder {
    let mut builder = client
        .request(request.method.clone(), request.url.clone())
        .header("accept", request.accept);
    if let Some((media_type, bytes)) = request.body {
        builder = builder
            .header("content-type", media_type)
            .body(bytes.to_vec());
        // The client's own timeout would count a large upload as silence.
        if bytes.len() > 64 << 10 {
            builder = builder.timeout(TRANSFER_TIME);
        }
    }
    match &request.login {
        Login::Anonymous => builder,
        Login::Basic(user, password) => builder.basic_auth(user, Some(password)),
        Login::Bearer(token) => builder.bearer_auth(token),
    }
}

/// `next` is where `first` sends a request on to. A remote server may send none to this machine.
pub fn ensure_safe(first: &Url, next: &Url) -> Result<()> {
    let is_safe = match next.scheme() {
        "https" => is_loopback(first) || !is_loopback(next),
        "http" => is_loopback(first) && is_loopback(next),
        _ => false,
    };
    ensure!(
        is_safe,
        "{} leads to {}, which is refused: only https leads anywhere, and only loopback to loopback",
        shown(first),
        shown(next)
    );
    Ok(())
}

pub fn location(response: &Response) -> Option<Url> {
    response
        .url()
        .join(response.headers().get(LOCATION)?.to_str().ok()?)
        .ok()
}

/// The whole body, or an error as soon as it passes `limit`.
pub fn read(mut response: Response, limit: u64, what: &str) -> Result<Vec<u8>> {
    let too_large = || format!("{what} is larger than the limit of {} MiB", limit >> 20);
    let total = response.content_length();
    ensure!(total.unwrap_or_default() <= limit, too_large());
    let task = notice::begin(&format!("Downloading {what}"), false);
    let (started, mut bytes, mut chunk) = (Instant::now(), Vec::new(), vec![0; 64 << 10]);
    let broke_off = |error: std::io::Error| {
        let cause = anyhow::Error::from(error).root_cause().to_string();
        hinted(
            format!("the download of {what} broke off: {cause}"),
            "try again; nothing of it was kept",
        )
    };
    while let count @ 1.. = response.read(&mut chunk).map_err(broke_off)? {
        bytes.extend_from_slice(&chunk[..count]);
        task.advance(bytes.len() as u64, total);
        ensure!(bytes.len() as u64 <= limit, too_large());
        ensure!(
            started.elapsed() < TRANSFER_TIME,
            "the download of {what} took more than 30 minutes"
        );
    }
    Ok(bytes)
}
