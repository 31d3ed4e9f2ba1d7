//! Model services: their wire formats, their errors, and when to try again.

mod anthropic;
mod chat;

mod error;
mod http;
mod openai;
mod provider;
mod retry;

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use crate::secrets::Secrets;
pub use anthropic::tokens as claude_tokens;
pub use chat::{Chat, Message, Tool, ToolCall};
pub use error::{Cause, ModelError};
pub use http::is_loopback;
pub use provider::{Api, Provider};
pub use retry::with_retries;

const USUAL_CONTEXT_TOKENS: usize = 128_000;

/// One question, whose answer is JSON.
pub struct Request<'a> {
    pub system: &'a str,
    pub prompt: &'a str,
    /// The JSON Schema that the reply must follow.
    pub schema: &'a Value,
    pub max_tokens: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Finish {
    #[default]
    Complete,
    CutOff,
    Refused,
}

#[derive(Debug, Default)]
pub struct Reply {
    pub text: String,
    pub finish: Finish,
    pub usage: crate::goal::Usage,
    pub calls: Vec<ToolCall>,
    pub thinking: Vec<Value>,
}

/// One model at one provider.
pub struct Model {
    api: Api,
    name: String,
    context_tokens: usize,
    endpoint: http::Endpoint,
    dialect: std::cell::Cell<openai::Dialect>,
}

impl Model {
    /// Fails where [`Self::new`] would, and sets up no client.
    pub fn ensure_usable(provider: &Provider, name: Option<&str>) -> anyhow::Result<()> {
        provider.model(name)?;
        http::Endpoint::ensure_usable(provider)
    }

    /// `timeout` is for one call, from connecting to the last byte.
    pub fn new(
        provider: &Provider,
        name: Option<&str>,
        timeout: Duration,
        secrets: &Arc<Secrets>,
    ) -> anyhow::Result<Self> {
        let name = provider.model(name)?.to_owned();
        let context_tokens = provider.context_tokens.unwrap_or(USUAL_CONTEXT_TOKENS);
        let endpoint = http::Endpoint::new(provider, timeout, secrets)?;
        Ok(Self {
            api: provider.api,
            name,
            context_tokens,
            dialect: openai::Dialect::new(endpoint.is_local()).into(),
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
        self.context_tokens
    }

    /// The bytes that [`Self::ask`] would send.
    pub fn body(&self, request: &Request<'_>) -> String {
        match self.api {
            Api::Anthropic => anthropic::body(&self.name, request),
            Api::Openai => openai::body(&self.name, request, self.dialect.get()),
        }
        .to_string()
    }

    pub async fn ask(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        self.send(|| self.body(request)).await
    }

    pub async fn chat(&self, chat: &Chat<'_>) -> Result<Reply, ModelError> {
        let body = || match self.api {
            Api::Anthropic => anthropic::chat_body(&self.name, chat).to_string(),
            Api::Openai => openai::chat_body(&self.name, chat, self.dialect.get()).to_string(),
        };
        self.send(body).await
    }

    async fn send(&self, body: impl Fn() -> String) -> Result<Reply, ModelError> {
        let answer = loop {
            let error = match self.endpoint.post(body()).await {
                Ok(answer) => break answer,
                Err(error) => error,
            };
            let adapted = self
                .dialect
                .get()
                .after(&error)
                .filter(|_| self.api == Api::Openai);
            self.dialect.set(adapted.ok_or(error)?);
        };
        let reply = match self.api {
            Api::Anthropic => anthropic::reply(&answer),
            Api::Openai => openai::reply(&answer),
        };
        reply.ok_or_else(|| self.endpoint.not_a_reply(&answer.to_string()))
    }
}
