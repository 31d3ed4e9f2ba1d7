//! Which path does what.

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, Path, Query, State};
use axum::http::{StatusCode, header};
use axum::middleware::from_fn_with_state;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Form, Router};
use serde::Deserialize;

use super::refusal::Refusal;
use super::{Server, actions, diff, guard, page};
use crate::process::blocking;

/// This leaves room for the longest condition, percent-encoded.
const MAX_BODY_BYTES: usize = 64 << 10;

#[derive(Deserialize)]
struct PageQuery {
    goal: Option<String>,
}

#[derive(Deserialize)]
struct DiffQuery {
    goal: String,
    turn: Option<u32>,
}

pub(super) fn router(server: &Arc<Server>) -> Router {
    let file = |kind: &'static str, content: &'static str| {
        get(async move || ([(header::CONTENT_TYPE, kind)], content))
    };
    let styles = file("text/css; charset=utf-8", include_str!("assets/page.css"));
    let script = |content| file("text/javascript; charset=utf-8", content);
    Router::new()
        .route("/{token}/", get(show))
        .route("/{token}/diff", get(show_diff))
        .route("/{token}/page.css", styles)
        .route("/{token}/page.js", script(include_str!("assets/page.js")))
        .route(
            "/{token}/display.js",
            script(include_str!("assets/display.js")),
        )
        .route(
            "/{token}/drafts.js",
            script(include_str!("assets/drafts.js")),
        )
        .route("/{token}/do/{action}", post(act))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(from_fn_with_state(Arc::clone(server), guard::guard))
        .with_state(Arc::clone(server))
}

async fn show(State(server): State<Arc<Server>>, Query(query): Query<PageQuery>) -> Response {
    respond(server, move |server| {
        page::render(server, query.goal.as_deref()).map(Html)
    })
    .await
}

async fn show_diff(State(server): State<Arc<Server>>, Query(query): Query<DiffQuery>) -> Response {
    respond(server, move |server| {
        diff::render(server, &query.goal, query.turn).map(Html)
    })
    .await
}

async fn act(
    State(server): State<Arc<Server>>,
    Path((_, action)): Path<(String, String)>,
    Form(fields): Form<actions::Fields>,
) -> Response {
    respond(server, move |server| actions::act(server, &action, &fields)).await
}

async fn respond<T: IntoResponse + Send + 'static>(
    server: Arc<Server>,
    work: impl FnOnce(&Arc<Server>) -> anyhow::Result<T> + Send + 'static,
) -> Response {
    let result = blocking(move || {
        work(&server).map_err(|error| Refusal::new(&server.location, &error).to_string())
    });
    result
        .await
        .map_err(|refusal| (StatusCode::UNPROCESSABLE_ENTITY, refusal))
        .into_response()
}
