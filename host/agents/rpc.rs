//! JSON-RPC with a live agent. Only one of our requests is open at a time.

use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use super::peer::Peer;
use crate::goal::format_duration;

/// Setting up involves no model, so a longer silence is a hang.
const SET_UP: Duration = Duration::from_mins(2);
const METHOD_NOT_FOUND: i64 = -32601;

pub struct Rpc {
    peer: Peer,
    last_id: u64,
}

pub enum Incoming {
    Notification {
        method: String,
        params: Value,
    },
    /// It must be given to [`Rpc::answer`].
    Request {
        id: Value,
        method: String,
        params: Value,
    },
    /// To our newest request.
    Response(Result<Value, Refusal>),
}

#[derive(Debug, thiserror::Error)]
#[error("{said}")]
pub struct Refusal {
    pub code: i64,
    pub said: String,
}

impl Refusal {
    fn of(error: &Value) -> Self {
        let said = match &error["data"] {
            Value::Null => text(&error["message"]),
            data => format!("{} {}", text(&error["message"]), text(data)),
        };
        Self {
            code: error["code"].as_i64().unwrap_or_default(),
            said,
        }
    }
}

impl Rpc {
    pub fn new(peer: Peer) -> Self {
        Self { peer, last_id: 0 }
    }

    async fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.peer.send(&message).await;
    }

    pub async fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({"method": method, "params": params})).await;
    }

    /// The response comes out of [`Self::receive`].
    pub async fn request(&mut self, method: &str, params: Value) {
        self.last_id += 1;
        self.send(json!({"id": self.last_id, "method": method, "params": params}))
            .await;
    }

    /// `None` says that the method is unknown, so that the agent does not wait for ever.
    pub async fn answer(&mut self, id: Value, result: Option<Value>) {
        let message = match result {
            Some(result) => json!({"id": id, "result": result}),
            None => {
                json!({"id": id, "error": {"code": METHOD_NOT_FOUND, "message": "Method not found"}})
            }
        };
        self.send(message).await;
    }

    pub async fn receive(&mut self) -> Result<Incoming> {
        loop {
            let mut message = self.peer.receive().await?;
            let (id, params) = (message["id"].take(), message["params"].take());
            return Ok(match message["method"].as_str().map(str::to_owned) {
                Some(method) if id.is_null() => Incoming::Notification { method, params },
                Some(method) => Incoming::Request { id, method, params },
                None if id != self.last_id => continue,
                None if message["error"].is_null() => {
                    Incoming::Response(Ok(message["result"].take()))
                }
                None => Incoming::Response(Err(Refusal::of(&message["error"]))),
            });
        }
    }

    /// A request outside a turn. What the agent tells meanwhile, such as a replay of its history, is passed over.
    pub async fn call(&mut self, method: &str, params: Value) -> Result<Result<Value, Refusal>> {
        self.request(method, params).await;
        let response = async {
            loop {
                if let Some(response) = self.pass_over().await? {
                    return Ok(response);
                }
            }
        };
        let answered = tokio::time::timeout(SET_UP, response).await;
        answered.unwrap_or_else(|_| {
            Err(self.peer.complaint(&format!(
                "it did not answer `{method}` within {}",
                format_duration(SET_UP)
            )))
        })
    }

    /// Passes over all that the agent tells, until it has been silent for `quiet`.
    pub async fn settle(&mut self, quiet: Duration) {
        let chatter =
            async { while let Ok(Ok(_)) = tokio::time::timeout(quiet, self.pass_over()).await {} };
        let _ = tokio::time::timeout(SET_UP, chatter).await;
    }

    async fn pass_over(&mut self) -> Result<Option<Result<Value, Refusal>>> {
        match self.receive().await? {
            Incoming::Response(response) => return Ok(Some(response)),
            Incoming::Request { id, .. } => self.answer(id, None).await,
            Incoming::Notification { .. } => {}
        }
        Ok(None)
    }

    /// Gives the end of its stderr.
    pub async fn stop(self) -> String {
        self.peer.stop().await
    }
}

/// How long an agent that has stopped reading may hold up the word to cancel its turn.
pub const LAST_WORD: Duration = Duration::from_millis(200);

pub fn client_info() -> Value {
    json!({"name": "goalpost", "version": env!("CARGO_PKG_VERSION")})
}

/// A string as it is, nothing for null, and anything else as JSON.
pub fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// The items of an array, and none of anything else.
pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
