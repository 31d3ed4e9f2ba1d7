//! Who works and who judges, as one source names them.

use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::goal::LimitChoices;
use crate::hint::hinted;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    pub worker: Option<String>,
    pub evaluator: Option<String>,
    pub evaluator_timeout: Option<Duration>,
    pub evaluator_bytes: Option<usize>,
    pub retry_for: Option<Duration>,
    pub limits: LimitChoices,
}

impl Choices {
    pub fn or(self, weaker: Self) -> Self {
        Self {
            worker: self.worker.or(weaker.worker),
            evaluator: self.evaluator.or(weaker.evaluator),
            evaluator_timeout: self.evaluator_timeout.or(weaker.evaluator_timeout),
            evaluator_bytes: self.evaluator_bytes.or(weaker.evaluator_bytes),
            retry_for: self.retry_for.or(weaker.retry_for),
            limits: self.limits.or(weaker.limits),
        }
    }

    /// How long an outage is ridden out.
    pub fn patience(&self) -> Duration {
        self.retry_for.unwrap_or(Duration::from_mins(5))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WorkerSpec<'a> {
    Command(&'a str),
}

impl<'a> WorkerSpec<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        match text.split_once(':') {
            Some(("cmd", command)) if !command.trim().is_empty() => Ok(Self::Command(command)),
            _ => Err(hinted(format!("`{text}` is not a worker"), "write `cmd:SHELL-COMMAND`")),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EvaluatorSpec<'a> {
    /// `none`: the checks alone decide.
    Checks,
    Model {
        provider: &'a str,
        model: Option<&'a str>,
    },
}

impl<'a> EvaluatorSpec<'a> {
    pub fn parse(text: &'a str) -> Self {
        // A model's own name may have a colon, as Ollama's do.
        match text.split_once(':') {
            None if text == "none" => Self::Checks,
            None => Self::Model { provider: text, model: None },
            Some((provider, model)) => Self::Model { provider, model: Some(model) },
        }
    }
}
