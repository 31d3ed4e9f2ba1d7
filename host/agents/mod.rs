//! The coding agents. Each has a folder with all that is known of it: how it works, how it judges,
//! how it calls a hook, and how it is found.

mod acp;
mod builtin;
mod claude;
mod codex;
mod command;
mod discovery;
mod evaluator;
pub mod hook;
mod peer;
mod rpc;
mod spec;
mod worker;

pub use discovery::{default_evaluator, default_worker, diagnose_worker, key_variables};
pub use evaluator::AgentEvaluator;
pub use spec::WorkerSpec;
pub use worker::{Approver, Failure, Turn, Worker};
use worker::{WorkerConfig, new_conversation};
