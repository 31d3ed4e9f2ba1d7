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
    pub auto: bool,
    pub fresh: bool,
    pub agent_arguments: Vec<String>,
}

impl Choices {
    pub fn or(self, weaker: Self) -> Self {
        // One agent's arguments mean nothing to another.
        let same_worker = self.worker.is_none() || self.worker == weaker.worker;
        Self {
            agent_arguments: if self.agent_arguments.is_empty() && same_worker {
                weaker.agent_arguments
            } else {
                self.agent_arguments
            },
            auto: self.auto || weaker.auto,
            fresh: self.fresh || weaker.fresh,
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
    Claude,
    Codex,
    Acp(&'a str),
    Builtin { provider: &'a str, model: &'a str },
    Command(&'a str),
}

impl<'a> WorkerSpec<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let spec = match text
            .split_once(':')
            .filter(|(_, rest)| !rest.trim().is_empty())
        {
            None if text == "claude" => Some(Self::Claude),
            None if text == "codex" => Some(Self::Codex),
            Some(("acp", command)) => Some(Self::Acp(command)),
            Some(("cmd", command)) => Some(Self::Command(command)),
            Some(("builtin", rest)) => rest
                .split_once(':')
                .filter(|(_, model)| !model.is_empty())
                .map(|(provider, model)| Self::Builtin { provider, model }),
            _ => None,
        };
        let forms = "write claude, codex, acp:COMMAND, builtin:PROVIDER:MODEL or cmd:SHELL-COMMAND; an agent's own flags go after `--`";
        spec.ok_or_else(|| hinted(format!("`{text}` is not a worker"), forms))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Agent {
    Claude,
    Codex,
}

impl Agent {
    pub fn program(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EvaluatorSpec<'a> {
    /// `none`: the checks alone decide.
    Checks,
    Agent {
        agent: Agent,
        model: Option<&'a str>,
    },
    Model {
        provider: &'a str,
        model: Option<&'a str>,
    },
}

impl<'a> EvaluatorSpec<'a> {
    pub fn parse(text: &'a str) -> Self {
        // A model's own name may have a colon, as Ollama's do.
        let (name, model) = text
            .split_once(':')
            .map_or((text, None), |(name, model)| (name, Some(model)));
        match name {
            "none" => Self::Checks,
            "claude" => Self::Agent {
                agent: Agent::Claude,
                model,
            },
            "codex" => Self::Agent {
                agent: Agent::Codex,
                model,
            },
            provider => Self::Model { provider, model },
        }
    }
}
