//! Model services: their wire formats, their errors, and when to try again.

mod anthropic;
mod chat;
mod dialect;
mod error;
mod http;
pub mod lenient;
mod openai;
mod provider;
mod responses;
mod retry;
#[cfg(test)]
mod tests;
mod tool_loop;
mod usage_limit;

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use crate::secrets::Secrets;
pub use anthropic::AnthropicUsage;
pub use chat::{Chat, Message, Original, Tool, ToolCall};
use dialect::Dialect;
pub use error::{Cause, ModelError};
pub use http::is_loopback;
pub use provider::{ANTHROPIC_HEADER_VARIABLES, Api, Provider};
pub use retry::{Retries, RetryPolicy};
pub use tool_loop::{LoopEnd, ToolSession, run_tool_loop};

const DEFAULT_CONTEXT_TOKENS: usize = 128_000;
const ACCESS_TIMEOUT: Duration = Duration::from_secs(10);

/// A single prompt, whose reply must be JSON.
pub struct Request<'a> {
    pub system: &'a str,
    pub prompt: &'a str,
    /// The JSON Schema that the reply must follow.
    pub schema: &'a Value,
    pub max_tokens: u32,
}

/// Why the model stopped writing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Finish {
    #[default]
    Complete,
    Truncated,
    Refused,
}

#[derive(Debug, Default)]
pub struct Reply {
    pub text: String,
    pub finish: Finish,
    pub usage: crate::goal::Usage,
    pub calls: Vec<ToolCall>,
    pub thinking: Vec<Value>,
    pub original: Option<Original>,
}

/// One model at one provider.
pub struct Model {
    name: String,
    context_tokens: Option<usize>,
    endpoint: http::Endpoint,
    dialect: Cell<Dialect>,
}

impl Model {
    /// Makes the same checks as [`Self::new`], without the cost of building an HTTP client.
    pub fn ensure_usable(provider: &Provider, name: Option<&str>) -> anyhow::Result<()> {
        provider.model(name)?;
        http::Endpoint::ensure_usable(provider)
    }

    /// `timeout` applies to each request, from connecting to the last byte.
    pub fn new(
        provider: &Provider,
        name: Option<&str>,
        timeout: Duration,
        secrets: &Arc<Secrets>,
    ) -> anyhow::Result<Self> {
        let name = provider.model(name)?.to_owned();

        let endpoint = http::Endpoint::new(provider, &name, timeout, secrets)?;
        Ok(Self {
            name,
            context_tokens: provider.context_tokens,
            dialect: Cell::new(Dialect::new(provider.first_api(), endpoint.is_local())),
            endpoint,
        })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn secrets(&self) -> &Secrets {
        self.endpoint.secrets()
    }

    pub fn context_tokens(&self) -> usize {
        self.context_tokens.unwrap_or(DEFAULT_CONTEXT_TOKENS)
    }

    /// `wanted` tokens, or a quarter of the context if that is less.
    pub fn room_for_reply(&self, wanted: u32) -> u32 {
        wanted.min(u32::try_from(self.context_tokens() / 4).unwrap_or(u32::MAX))
    }

    /// Whether it is served locally, with a context whose size the user has not given.
    pub fn has_unknown_context(&self) -> bool {
        self.dialect.get().api != Api::Anthropic
            && self.endpoint.is_local()
            && self.context_tokens.is_none()
    }

    /// The bytes that [`Self::ask`] would send.
    pub fn body(&self, request: &Request<'_>) -> String {
        let dialect = self.dialect.get();
        match dialect.api {
            Api::Anthropic => anthropic::body(&self.name, request, dialect).to_string(),
            Api::Openai => openai::body(&self.name, request, dialect),
            Api::OpenaiResponses => responses::body(&self.name, request, dialect).to_string(),
        }
    }

    pub async fn ask(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        self.send(|| self.body(request)).await
    }

    /// Fails only if the key, the credit or the model is refused. Anything else may pass, and is
    /// left to the retries of a real request.
    pub async fn try_access(&self) -> Result<(), ModelError> {
        let tried = async {
            // A server on this machine may take minutes to load its model, so it is asked less.
            if self.endpoint.is_loopback() {
                return self.endpoint.try_key().await;
            }
            let schema = serde_json::json!({"type": "object", "properties": {}, "additionalProperties": false});
            let request = Request {
                system: "This is a test of access.",
                prompt: "Reply with {}.",
                schema: &schema,
                max_tokens: 16,
            };
            self.ask(&request).await.map(drop)
        };
        match tokio::time::timeout(ACCESS_TIMEOUT, tried).await {
            Ok(Err(error))
                if matches!(
                    error.cause,
                    Cause::Login | Cause::Credit | Cause::UnknownModel
                ) =>
            {
                Err(error)
            }
            _ => Ok(()),
        }
    }

    pub async fn chat(&self, chat: &Chat<'_>) -> Result<Reply, ModelError> {
        let body = || match self.dialect.get().api {
            Api::OpenaiResponses => {
                responses::chat_body(&self.name, chat, self.dialect.get()).to_string()
            }
            Api::Anthropic => anthropic::chat_body(&self.name, chat),
            Api::Openai => openai::chat_body(&self.name, chat, self.dialect.get()),
        };
        self.send(body).await
    }

    /// Posts `body`. If the server rejects a field of the dialect, builds and posts it again.
    async fn send(&self, body: impl Fn() -> String) -> Result<Reply, ModelError> {
        let response = loop {
            let failure = match self.endpoint.post(self.dialect.get().api, body()).await {
                Ok(response) => break response,
                Err(failure) => failure,
            };
            let adapt = |refusal| self.dialect.get().adapted_to(failure.error.cause, refusal);
            match failure.rejection.as_deref().and_then(adapt) {
                Some(dialect) => self.dialect.set(dialect),
                None => return Err(failure.error),
            }
        };
        let reply = match self.dialect.get().api {
            Api::OpenaiResponses => responses::reply(&response),
            Api::Anthropic => anthropic::reply(&response),
            Api::Openai => openai::reply(&response),
        };
        reply.ok_or_else(|| self.endpoint.not_a_reply(&response.to_string()))
    }
}

fn to_json(body: &impl Serialize) -> String {
    serde_json::to_string(body).expect("a request body has only string keys")
}
