//! Who may see the page, and what a browser may do with it. Every request passes through here.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use reqwest::Url;

use super::Server;

const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src data:; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

const WRONG_TOKEN: &str = "This link no longer works, or never did. \
    Open the new link that `goalpost serve` printed: it changes each time the server starts.";
const WRONG_HOST: &str = "This server does not answer to that name. \
    For a tunnel, start it with --url and the tunnel's address.";
const WRONG_ORIGIN: &str = "This server takes no request from another site. \
    For a tunnel, start it with --url and the tunnel's address.";

pub(super) async fn guard(
    State(server): State<Arc<Server>>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = match refusal(&server, &request) {
        Some(reason) => (StatusCode::FORBIDDEN, reason).into_response(),
        None => next.run(request).await,
    };
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
        // The page's address holds the token, so no other site may be told it.
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ] {
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(value));
    }
    response
}

fn refusal(server: &Server, request: &Request) -> Option<&'static str> {
    let header = |name| {
        request
            .headers()
            .get(name)
            .map(|value| value.to_str().unwrap_or_default())
    };
    let host = header(header::HOST).unwrap_or_default();
    let tunnel = server.url.as_ref();
    if !has_token(request, &server.token) {
        Some(WRONG_TOKEN)
    } else if !is_own_host(host, tunnel) {
        Some(WRONG_HOST)
    } else if header(header::ORIGIN).is_some_and(|origin| !is_own_origin(origin, host, tunnel)) {
        Some(WRONG_ORIGIN)
    } else {
        None
    }
}

/// The token is in the path, because a cookie would be sent to every other port of this machine.
fn has_token(request: &Request, token: &str) -> bool {
    let given = request.uri().path().split('/').nth(1).unwrap_or_default();
    // Comparing hashes takes the same time however much of a guess is right.
    blake3::hash(given.as_bytes()) == blake3::hash(token.as_bytes())
}

/// This stops DNS rebinding: another site can point its own name at this machine, but not an IP.
fn is_own_host(host: &str, tunnel: Option<&Url>) -> bool {
    let Ok(url) = Url::parse(&format!("http://{host}")) else {
        return false;
    };
    url.host_str().is_some_and(|name| {
        let is_ip = name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
        is_ip || name == "localhost" || tunnel.and_then(Url::host_str) == Some(name)
    })
}

fn is_own_origin(origin: &str, host: &str, tunnel: Option<&Url>) -> bool {
    origin == format!("http://{host}")
        || tunnel.is_some_and(|url| url.origin().ascii_serialization() == origin)
}
