//! The `opencode` agent. It works through the Agent Client Protocol, and has no hooks.

use super::agent::{Agent, Discovery};

pub const AGENT: Agent = Agent {
    worker: None,
    discovery: Some(Discovery {
        program: "opencode",
        worker: "acp:opencode acp",
    }),
    evaluator: None,
    key_variables: &["OPENROUTER_API_KEY"],
    nesting_variables: &[],
};
