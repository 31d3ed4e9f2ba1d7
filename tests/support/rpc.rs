//! Installs the fake agents that speak JSON-RPC, and reads the messages that they received.

use serde_json::Value;

use super::Project;

impl Project {
    /// `agent` is a script from `tests/agents`, and `turn` what it does with each prompt.
    pub fn with_rpc_agent(program: &str, agent: &str, turn: &str) -> Self {
        let project = Self::new();
        project.write_program(
            &format!("../bin/{program}"),
            &[include_str!("../agents/rpc.sh"), agent].concat(),
        );
        project.write("../turn.sh", turn);
        project
    }

    /// Returns the parameters of each received message whose method starts with `method`.
    pub fn heard(&self, method: &str) -> Vec<Value> {
        let messages = self.read("../heard");
        let messages = messages
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap());
        let wanted = messages.filter(|message| {
            message["method"]
                .as_str()
                .is_some_and(|name| name.starts_with(method))
        });
        wanted.map(|message| message["params"].clone()).collect()
    }
}
