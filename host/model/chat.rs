//! A conversation with tools, in a form that is independent of any API's wire format.

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub struct Chat<'a> {
    pub system: &'a str,
    pub tools: &'a [Tool],
    pub messages: &'a [Message],
    pub max_tokens: u32,
}

pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub schema: Value,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// This is a string if the model wrote arguments that are not JSON.
    pub input: Value,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Message {
    User(String),
    Assistant {
        text: String,
        calls: Vec<ToolCall>,
        /// Signed blocks of reasoning, which the Messages API requires to be sent back unchanged.
        thinking: Vec<Value>,
    },
    ToolResult {
        id: String,
        output: String,
        failed: bool,
    },
}
