//! JSON-RPC with an agent's process. Only one of our requests is outstanding at a time.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::child::JsonChild;
use crate::goal::format_duration;
use crate::model::lenient::{self, Text, lenient_structs};

/// The name and version by which goalpost introduces itself to an agent.
pub const CLIENT_NAME: &str = "goalpost";
pub const CLIENT_VERSION: &str = env!("CARGO_PKG_VERSION");

/// How long to try to send a cancellation. The write blocks if the agent has stopped reading.
pub const CANCEL_TIMEOUT: Duration = Duration::from_millis(200);
/// Requests outside a turn involve no model, so an agent that takes longer than this has hung.
const SETUP_TIMEOUT: Duration = Duration::from_mins(2);
const METHOD_NOT_FOUND: i64 = -32601;

/// A request or a notification for the agent.
pub struct Call {
    pub method: &'static str,
    pub params: Value,
}

impl Call {
    pub fn new(method: &'static str, params: impl Serialize) -> Self {
        Self {
            method,
            params: json!(params),
        }
    }
}

pub type Response = Result<Value, RpcError>;

pub enum Incoming {
    Notification {
        method: String,
        params: Value,
    },
    /// The agent waits until this is answered with [`Rpc::respond`] or [`Rpc::reject`].
    Request {
        id: Value,
        method: String,
        params: Value,
    },
    /// The response to our latest request.
    Response(Response),
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct RpcError {
    pub code: i64,
    /// The error's message, followed by its data if it has any.
    pub message: String,
}

lenient_structs! {
    struct Envelope {
        id: Value,
        method: Option<String>,
        params: Value,
        result: Value,
        /// Any value but null means that the request failed, even if it is not an error object.
        error: Option<Value>,
    }

    struct ErrorObject {
        code: i64,
        message: Text,
        data: Option<Text>,
    }
}

impl From<ErrorObject> for RpcError {
    fn from(error: ErrorObject) -> Self {
        let message = match error.data {
            Some(data) => format!("{} {data}", error.message),
            None => error.message.0,
        };
        Self {
            code: error.code,
            message,
        }
    }
}

pub struct Rpc {
    child: JsonChild,
    last_id: u64,
}

impl Rpc {
    pub fn new(child: JsonChild) -> Self {
        Self { child, last_id: 0 }
    }

    pub async fn notify(&mut self, Call { method, params }: Call) {
        let message = json!({"method": method, "params": params, "jsonrpc": "2.0"});
        self.child.send(&message).await;
    }

    /// Sends a request without waiting. Its response comes from [`Self::receive`].
    pub async fn request(&mut self, Call { method, params }: Call) {
        self.last_id += 1;
        let id = self.last_id;
        let message = json!({"id": id, "method": method, "params": params, "jsonrpc": "2.0"});
        self.child.send(&message).await;
    }

    pub async fn respond(&mut self, id: Value, result: impl Serialize) {
        let message = json!({"id": id, "result": result, "jsonrpc": "2.0"});
        self.child.send(&message).await;
    }

    /// Answers that `method` is unknown, so that the agent does not wait for ever.
    pub async fn reject(&mut self, id: Value, method: &str) {
        tracing::warn!(method, "request from the agent not understood");
        let error = json!({"code": METHOD_NOT_FOUND, "message": "Method not found"});
        let message = json!({"id": id, "error": error, "jsonrpc": "2.0"});
        self.child.send(&message).await;
    }

    pub async fn receive(&mut self) -> Result<Incoming> {
        loop {
            let message = self.child.receive().await?;
            let Envelope {
                id,
                method,
                params,
                result,
                error,
            } = lenient::parse_or_default(&message);
            match method {
                Some(method) if id.is_null() => {
                    return Ok(Incoming::Notification { method, params });
                }
                Some(method) => return Ok(Incoming::Request { id, method, params }),
                None if id == self.last_id => {
                    let response = match error {
                        Some(error) => Err(lenient::parse_or_default::<ErrorObject>(&error).into()),
                        None => Ok(result),
                    };
                    return Ok(Incoming::Response(response));
                }
                None => tracing::warn!(json = %message, "response to no outstanding request"),
            }
        }
    }

    /// Sends a request outside a turn and waits for its response. Notifications that arrive in the
    /// meantime, such as a replay of the conversation, are discarded.
    pub async fn call(&mut self, call: Call) -> Result<Response> {
        let method = call.method;
        self.request(call).await;
        let response = async {
            loop {
                if let Some(response) = self.receive_outside_turn().await? {
                    return Ok(response);
                }
            }
        };
        let outcome = timeout(SETUP_TIMEOUT, response).await;
        outcome.unwrap_or_else(|_| {
            let limit = format_duration(SETUP_TIMEOUT);
            Err(self
                .child
                .error(&format!("it did not answer `{method}` within {limit}")))
        })
    }

    /// Discards the agent's messages until it has been silent for `silence`.
    pub async fn drain(&mut self, silence: Duration) {
        let discard =
            async { while let Ok(Ok(_)) = timeout(silence, self.receive_outside_turn()).await {} };
        let _ = timeout(SETUP_TIMEOUT, discard).await;
    }

    /// Receives one message. Returns a response, rejects a request, and discards a notification.
    async fn receive_outside_turn(&mut self) -> Result<Option<Response>> {
        match self.receive().await? {
            Incoming::Response(response) => return Ok(Some(response)),
            Incoming::Request { id, method, .. } => self.reject(id, &method).await,
            Incoming::Notification { .. } => {}
        }
        Ok(None)
    }

    /// Stops the agent, and returns the end of its stderr.
    pub async fn stop(self) -> String {
        self.child.stop().await
    }
}
