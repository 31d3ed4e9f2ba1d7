//! `acp:`, any agent that speaks version 1 of the Agent Client Protocol.

mod failure;
mod login;
mod mode;
mod protocol;
mod tool_call;
mod turn;
mod worker;

use std::sync::Arc;

use anyhow::Result;

use super::agent::{Agent, Reports, StartContext, WorkerKind, WorkerSyntax, argument_after};
use super::worker::{Worker, WorkerConfig};
use crate::config::Environment;

pub const AGENT: Agent = Agent {
    worker: Some(WorkerSyntax {
        usage: "acp:COMMAND",
        parse,
    }),
    discovery: None,
    evaluator: None,
    key_variables: &[],
    nesting_variables: &[],
};

fn parse(spec: &str) -> Option<Arc<dyn WorkerKind>> {
    let command = argument_after("acp:", spec)?.to_owned();
    Some(Arc::new(Acp { command }))
}

struct Acp {
    command: String,
}

impl WorkerKind for Acp {
    /// Usage is optional in the protocol, so no limit can depend on it.
    fn reports(&self) -> Reports {
        Reports {
            tool_calls: true,
            tokens: false,
            cost: false,
        }
    }

    fn diagnose(&self, spec: &str, _: &Environment) -> Result<String> {
        let words = shlex::split(&self.command).unwrap_or_default();
        let program = words.first().map_or("", String::as_str);
        crate::process::ensure_installed(program)?;
        Ok(format!("{spec} is installed; its login was not tried"))
    }

    fn start(&self, config: WorkerConfig, _: &StartContext<'_>) -> Result<Box<dyn Worker>> {
        Ok(Box::new(worker::AcpWorker::new(&self.command, config)))
    }
}
