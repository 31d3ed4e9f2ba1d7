//! Gemini CLI. As a worker it uses the Agent Client Protocol.

mod hook;
mod transcript;

use super::agent::{Agent, Discovery};
pub use hook::HOOK_DIALECT;

const PROGRAM: &str = "gemini";

pub const AGENT: Agent = Agent {
    worker: None,
    discovery: Some(Discovery {
        program: PROGRAM,
        worker: "acp:gemini --acp",
    }),
    evaluator: None,
    key_variables: &["GEMINI_API_KEY"],
    nesting_variables: &[],
};
