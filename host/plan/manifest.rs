//! What a plugin says of itself.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Manifest {
    pub name: String,
    pub version: String,
    pub description: String,
    /// A JSON Schema.
    pub options: Value,
    pub files: Vec<String>,
    run: Option<Value>,
    needs: Vec<String>,
}

impl Manifest {
    /// What a user is told about a plugin that needs reruns.
    pub const RERUNS_GRANT: &str =
        "reads the changed files, and reruns its commands with some changes undone";

    /// The suggested commands, by name. A single one has the empty name.
    pub fn commands(&self) -> BTreeMap<String, String> {
        match self.run.clone() {
            Some(Value::String(command)) => [(String::new(), command)].into(),
            named => named
                .and_then(|named| serde_json::from_value(named).ok())
                .unwrap_or_default(),
        }
    }

    pub fn needs_reruns(&self) -> bool {
        self.needs.iter().any(|need| need == "reruns")
    }

    pub fn needs_command(&self) -> bool {
        self.needs.iter().any(|need| need == "run")
    }
}
