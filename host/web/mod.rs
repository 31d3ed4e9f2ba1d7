//! `serve`: one page, fit for a phone, to watch and steer the workspace's goal.

mod actions;
mod chart;
mod guard;
mod page;

use std::io::IsTerminal;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener, ToSocketAddrs};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use axum::extract::{DefaultBodyLimit, Path, Query, State};
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Form, Router};
use qrcode::render::unicode::Dense1x2;
use reqwest::Url;
use serde_json::json;

use crate::cli::args::TeamFlags;
use crate::cli::terminal::{print, print_json, tell};
use crate::config::Choices;
use crate::engine::{Stops, block_on};
use crate::hint::{explain, hinted};
use crate::plan::Location;
use crate::process::blocking;
use crate::store::Follower;

const USUAL_PORT: u16 = 4625;
/// Room for the longest condition, escaped.
const MAX_BODY_BYTES: usize = 64 << 10;

#[derive(clap::Args)]
pub struct Serve {
    /// HOST:PORT, or either alone [default: 127.0.0.1:4625, or a free port]
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    listen: Option<SocketAddr>,
    /// The address at which a tunnel shows this server, for the link and the QR code
    #[arg(long, value_name = "URL")]
    url: Option<Url>,
    #[command(flatten)]
    team: TeamFlags,
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let port = text
        .trim_start_matches(':')
        .parse()
        .map(|port| (IpAddr::from(Ipv4Addr::LOCALHOST), port).into())
        .ok();
    let host = || {
        text.parse::<IpAddr>()
            .ok()
            .map(|host| (host, USUAL_PORT).into())
    };
    port.or_else(host)
        .or_else(|| text.to_socket_addrs().ok()?.next())
        .ok_or("write it like 127.0.0.1:8080")
}

pub struct Server {
    location: Location,
    /// As it was at the start, since an upgrade replaces the file.
    program: std::path::PathBuf,
    token: String,
    /// Where a tunnel shows it.
    url: Option<Url>,
    /// For the goals that the page sets. Only whoever started the server can choose them.
    choices: Choices,
    /// The goal that was last looked at.
    follower: Mutex<Option<Follower>>,
    /// Why the last goal that the page set, or resumed, did not start.
    refusal: Mutex<Option<String>>,
}

pub fn serve(location: Location, Serve { listen, url, team }: Serve, json: bool) -> Result<()> {
    if url.is_none() && listen.is_some_and(|address| address.ip().is_unspecified()) {
        return Err(hinted(
            "no link can be made for every address at once",
            "listen on this machine's own address, or name it with --url",
        ));
    }
    let loopback = |port| SocketAddr::from((Ipv4Addr::LOCALHOST, port));
    let listener = listen.map_or_else(
        || TcpListener::bind(&[loopback(USUAL_PORT), loopback(0)][..]),
        TcpListener::bind,
    );
    let listener = listener.map_err(|error| {
        hinted(
            format!("cannot listen there: {error}"),
            "choose another address with --listen",
        )
    })?;
    let address = listener.local_addr()?;
    let _present = location.state.announce_server()?.ok_or_else(|| {
        hinted(
            "this workspace is already served",
            "use the link that the other `goalpost serve` printed, or stop it",
        )
    })?;
    let token = uuid::Uuid::new_v4().simple().to_string();
    let base = url.as_ref().map_or_else(
        || format!("http://{address}"),
        |url| url.origin().ascii_serialization(),
    );
    let link = format!("{base}/{token}/");
    let server = Arc::new(Server {
        location,
        program: std::env::current_exe()?,
        token,
        url,
        choices: team.into(),
        follower: Mutex::default(),
        refusal: Mutex::default(),
    });
    block_on(async {
        let mut stops = Stops::listen(None)?;
        announce(&link, address, json)?;
        listener.set_nonblocking(true)?;
        tokio::select! {
            ended = axum::serve(tokio::net::TcpListener::from_std(listener)?, routes(&server)) => ended.context("the server failed"),
            _ = stops.next() => Ok(()),
        }
    })
}

fn announce(link: &str, address: SocketAddr, json: bool) -> Result<()> {
    if json {
        print_json(&json!({"url": link, "listen": address}));
        return Ok(());
    }
    if std::io::stdout().is_terminal() {
        // Light on dark, as most terminals are. Phones read it either way.
        let code = qrcode::QrCode::with_error_correction_level(link, qrcode::EcLevel::L)?;
        print(
            &code
                .render()
                .dark_color(Dense1x2::Light)
                .light_color(Dense1x2::Dark)
                .build(),
        );
    }
    print(link);
    tell(
        "Whoever has this link can set the worker to work. Ctrl-C stops the server, and leaves the goal running.",
    );
    if !address.ip().is_loopback() {
        tell("It is plain HTTP, so others on this network can read the link. A tunnel is safer.");
    }
    Ok(())
}

fn routes(server: &Arc<Server>) -> Router {
    let file = |kind: &'static str, content: &'static str| {
        get(async move || ([(header::CONTENT_TYPE, kind)], content))
    };
    Router::new()
        .route("/{token}/", get(show))
        .route(
            "/{token}/page.css",
            file("text/css; charset=utf-8", include_str!("page.css")),
        )
        .route(
            "/{token}/page.js",
            file("text/javascript; charset=utf-8", include_str!("page.js")),
        )
        .route("/{token}/do/{action}", post(act))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(axum::middleware::from_fn_with_state(
            Arc::clone(server),
            guard::guard,
        ))
        .with_state(Arc::clone(server))
}

#[derive(serde::Deserialize)]
struct Wanted {
    goal: Option<String>,
}

async fn show(State(server): State<Arc<Server>>, Query(wanted): Query<Wanted>) -> Response {
    answer(
        blocking(move || page::render(&server, wanted.goal.as_deref()))
            .await
            .map(Html),
    )
}

async fn act(
    State(server): State<Arc<Server>>,
    Path((_, action)): Path<(String, String)>,
    Form(fields): Form<actions::Fields>,
) -> Response {
    answer(blocking(move || actions::act(&server, &action, &fields)).await)
}

fn answer(result: Result<impl IntoResponse>) -> Response {
    result
        .map_err(|error| (StatusCode::UNPROCESSABLE_ENTITY, explain(&error)))
        .into_response()
}
