//! Codex.

mod evaluator;
mod failure;
mod hook;
mod item;
mod protocol;
mod transcript;
mod turn;
mod worker;

use std::sync::Arc;

use anyhow::Result;

use super::agent::{
    Agent, Discovery, PreferredEvaluator, Reports, StartContext, WorkerKind, WorkerSyntax,
};
use super::discovery::LoginCheck;
use super::worker::{Worker, WorkerConfig};
use crate::config::{Choices, Environment};
use crate::model::Provider;
pub use hook::HOOK_DIALECT;

const PROGRAM: &str = "codex";

pub const AGENT: Agent = Agent {
    worker: Some(WorkerSyntax {
        usage: PROGRAM,
        parse,
    }),
    discovery: Some(Discovery {
        program: PROGRAM,
        worker: PROGRAM,
    }),
    evaluator: Some(&Codex),
    key_variables: &["CODEX_API_KEY"],
    nesting_variables: &[],
};

const LOGIN_CHECK: LoginCheck = LoginCheck {
    program: PROGRAM,
    status_arguments: &["login", "status"],
    key_variables: &["CODEX_API_KEY", "OPENAI_API_KEY"],
};

fn parse(spec: &str) -> Option<Arc<dyn WorkerKind>> {
    if spec == PROGRAM {
        Some(Arc::new(Codex))
    } else {
        None
    }
}

struct Codex;

impl WorkerKind for Codex {
    fn reports(&self) -> Reports {
        Reports {
            tool_calls: true,
            tokens: true,
            cost: false,
        }
    }

    fn ensure_usable(&self, _: &Choices, _: &[Provider]) -> Result<()> {
        crate::process::ensure_installed(PROGRAM)
    }

    fn is_sandboxed(&self, choices: &Choices) -> bool {
        let arguments = &choices.agent_arguments;
        let asks_for = |mode: &str| arguments.iter().any(|argument| argument.contains(mode));
        let has_sandbox = choices.auto || asks_for("workspace-write") || asks_for("read-only");
        has_sandbox && !asks_for("danger-full-access")
    }

    fn preferred_evaluator(&self, _: &[Provider]) -> PreferredEvaluator {
        PreferredEvaluator::SameVendorAs(&Codex)
    }

    fn diagnose(&self, _: &str, environment: &Environment) -> Result<String> {
        LOGIN_CHECK.run(environment)
    }

    fn start(&self, config: WorkerConfig, _: &StartContext<'_>) -> Result<Box<dyn Worker>> {
        Ok(Box::new(worker::CodexWorker::new(config)))
    }
}
