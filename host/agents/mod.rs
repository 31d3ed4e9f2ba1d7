//! The coding agents. Each has a folder with all that is known of it: its worker, its evaluator,
//! its hook dialect, and how it is found. `acp/` is a protocol that several of them share.
//!
//! This is the only shared file that names them. To add one, make its folder and list it in
//! [`AGENTS`]. If it can call hooks, add it to [`HookAgent`] too.

mod acp;
mod builtin;
mod claude;
mod codex;
mod command;
mod gemini;
mod opencode;

mod agent;
mod child;
mod content;
mod discovery;
mod evaluator;
pub mod hook;
mod json;
mod rpc;
mod spec;
mod worker;

use agent::Agent;
pub use discovery::{default_evaluator, default_worker, diagnose_worker, key_variables};
pub use evaluator::{AgentEvaluator, main_model_of};
use hook::HookDialect;
pub use spec::WorkerSpec;
pub use worker::{Approver, Failure, Turn, Worker};

/// Every agent. Discovery tries them in this order, and messages list them in this order.
const AGENTS: &[Agent] = &[
    claude::AGENT,
    codex::AGENT,
    gemini::AGENT,
    opencode::AGENT,
    acp::AGENT,
    builtin::AGENT,
    command::AGENT,
];

/// The interactive agents that can call goalpost from their hooks.
#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum HookAgent {
    #[default]
    Claude,
    Codex,
    Gemini,
}

impl HookAgent {
    fn dialect(self) -> &'static HookDialect {
        match self {
            Self::Claude => &claude::HOOK_DIALECT,
            Self::Codex => &codex::HOOK_DIALECT,
            Self::Gemini => &gemini::HOOK_DIALECT,
        }
    }
}
