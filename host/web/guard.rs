//! Who may see the page, and what a browser may do with it.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use reqwest::Url;

use super::Server;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; connect-src 'self'; \
    form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

pub async fn guard(State(server): State<Arc<Server>>, request: Request, next: Next) -> Response {
    let mut response = match refusal(&server, &request) {
        Some(why) => (StatusCode::FORBIDDEN, why).into_response(),
        None => next.run(request).await,
    };
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        // The address holds the token.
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
    let text = |name| {
        request
            .headers()
            .get(name)
            .map(|value| value.to_str().unwrap_or_default())
    };
    let (host, tunnel) = (text(header::HOST).unwrap_or_default(), server.url.as_ref());
    // Another site can point a name of its own at this machine, but not a number.
    let is_own_name = |name: &str| {
        name == "localhost"
            || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || tunnel.and_then(Url::host_str) == Some(name)
    };
    let is_own_origin = |origin: &str| {
        origin == format!("http://{host}")
            || tunnel.is_some_and(|url| url.origin().ascii_serialization() == origin)
    };
    // A cookie would be sent to every other port of this machine too, so the token is in the path.
    let token = request.uri().path().split('/').nth(1).unwrap_or_default();
    // Comparing hashes takes the same time however much of a guess is right.
    if blake3::hash(token.as_bytes()) != blake3::hash(server.token.as_bytes()) {
        Some("Open the link that `goalpost serve` printed. It changes each time the server starts.")
    } else if !Url::parse(&format!("http://{host}"))
        .is_ok_and(|url| url.host_str().is_some_and(is_own_name))
    {
        Some(
            "This server does not answer to that name. For a tunnel, start it with --url and the tunnel's address.",
        )
    } else if !text(header::ORIGIN).is_none_or(is_own_origin) {
        Some(
            "This server takes no request from another site. For a tunnel, start it with --url and the tunnel's address.",
        )
    } else {
        None
    }
}
