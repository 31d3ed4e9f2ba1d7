//! Claude Code.

mod evaluator;
mod failure;
mod hook;
mod protocol;
mod tasks;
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

const PROGRAM: &str = "claude";
/// Unless this variable is set, an `@path` in quoted text makes Claude Code attach that file.
const DISABLE_FILE_MENTIONS: &str = "CLAUDE_CODE_DISABLE_FILE_MENTIONS";

pub const AGENT: Agent = Agent {
    worker: Some(WorkerSyntax {
        usage: PROGRAM,
        parse,
    }),
    discovery: Some(Discovery {
        program: PROGRAM,
        worker: PROGRAM,
    }),
    evaluator: Some(&Claude),
    key_variables: &["ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"],
    nesting_variables: &["CLAUDECODE"],
};

const LOGIN_CHECK: LoginCheck = LoginCheck {
    program: PROGRAM,
    status_arguments: &["auth", "status"],
    key_variables: &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
};

fn parse(spec: &str) -> Option<Arc<dyn WorkerKind>> {
    if spec == PROGRAM {
        Some(Arc::new(Claude))
    } else {
        None
    }
}

struct Claude;

impl WorkerKind for Claude {
    fn reports(&self) -> Reports {
        Reports {
            tool_calls: true,
            tokens: true,
            cost: true,
        }
    }

    fn ensure_usable(&self, _: &Choices, _: &[Provider]) -> Result<()> {
        crate::process::ensure_installed(PROGRAM)
    }

    fn preferred_evaluator(&self, _: &[Provider]) -> PreferredEvaluator {
        PreferredEvaluator::SameVendorAs(&Claude)
    }

    fn diagnose(&self, _: &str, environment: &Environment) -> Result<String> {
        LOGIN_CHECK.run(environment)
    }

    fn start(&self, config: WorkerConfig, _: &StartContext<'_>) -> Result<Box<dyn Worker>> {
        Ok(Box::new(worker::ClaudeWorker::new(config)))
    }
}
