//! Model services: their wire formats, their errors, and when to try again.

mod anthropic;
mod error;
mod http;
mod openai;
mod provider;
mod retry;

use std::time::Duration;

use serde_json::Value;

pub use error::{Cause, ModelError};
pub use provider::{Api, Provider};
pub use retry::with_retries;

pub struct Request<'a> {
    pub system: &'a str,
    pub prompt: &'a str,
    /// The JSON Schema that the reply must follow.
    pub schema: &'a Value,
    pub max_tokens: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Finish {
    Complete,
    CutOff,
    Refused,
}

#[derive(Debug)]
pub struct Reply {
    pub text: String,
    pub finish: Finish,
    pub tokens: u64,
}

/// One model at one provider.
pub struct Model {
    api: Api,
    name: String,
    endpoint: http::Endpoint,
}

impl Model {
    /// `timeout` is for one call, from connecting to the last byte.
    pub fn new(provider: &Provider, name: Option<&str>, timeout: Duration) -> anyhow::Result<Self> {
        let name = provider.model(name)?.to_owned();
        Ok(Self { api: provider.api, name, endpoint: http::Endpoint::new(provider, timeout)? })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The bytes that [`Self::ask`] would send.
    pub fn body(&self, request: &Request<'_>) -> String {
        match self.api {
            Api::Anthropic => anthropic::body(&self.name, request),
            Api::Openai => openai::body(&self.name, request),
        }
        .to_string()
    }

    pub async fn ask(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        let answer = self.endpoint.post(self.body(request)).await?;
        let reply = match self.api {
            Api::Anthropic => anthropic::reply(&answer),
            Api::Openai => openai::reply(&answer),
        };
        reply.ok_or_else(|| self.endpoint.not_a_reply(&answer.to_string()))
    }
}
