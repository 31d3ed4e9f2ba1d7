//! Which path does what.

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, Path, Query, State};
use axum::http::{StatusCode, header};
use axum::middleware::from_fn_with_state;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Form, Router};
use serde::Deserialize;

use super::{Server, actions, guard, page};
use crate::hint::explain;
use crate::process::blocking;

/// This leaves room for the longest condition, percent-encoded.
const MAX_BODY_BYTES: usize = 64 << 10;

#[derive(Deserialize)]
struct PageQuery {
    goal: Option<String>,
}

pub(super) fn router(server: &Arc<Server>) -> Router {
    let file = |kind: &'static str, content: &'static str| {
        get(async move || ([(header::CONTENT_TYPE, kind)], content))
    };
    let styles = file("text/css; charset=utf-8", include_str!("page.css"));
    let script = file("text/javascript; charset=utf-8", include_str!("page.js"));
    Router::new()
        .route("/{token}/", get(show))
        .route("/{token}/page.css", styles)
        .route("/{token}/page.js", script)
        .route("/{token}/do/{action}", post(act))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(from_fn_with_state(Arc::clone(server), guard::guard))
        .with_state(Arc::clone(server))
}

async fn show(State(server): State<Arc<Server>>, Query(query): Query<PageQuery>) -> Response {
    let page = blocking(move || page::render(&server, query.goal.as_deref())).await;
    respond(page.map(Html).map_err(|error| explain(&error)))
}

async fn act(
    State(server): State<Arc<Server>>,
    Path((_, action)): Path<(String, String)>,
    Form(fields): Form<actions::Fields>,
) -> Response {
    respond(blocking(move || actions::act(&server, &action, fields)).await)
}

fn respond(result: Result<impl IntoResponse, String>) -> Response {
    result
        .map_err(|refusal| (StatusCode::UNPROCESSABLE_ENTITY, refusal))
        .into_response()
}
