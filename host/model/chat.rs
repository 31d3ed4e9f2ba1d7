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

impl ToolCall {
    /// `arguments` should be a string that holds JSON, but some servers send the object itself.
    pub(super) fn new(id: String, name: String, arguments: Value) -> Self {
        let decoded = arguments
            .as_str()
            .and_then(|text| serde_json::from_str(text).ok());
        Self {
            id,
            name,
            input: decoded.unwrap_or(arguments),
        }
    }
}

/// An assistant's message as it came. Servers put their reasoning or its signature in it, and
/// refuse a conversation that comes back without.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Original {
    Chat(Value),
    Responses(Vec<Value>),
}

impl Original {
    pub fn values(&self) -> &[Value] {
        match self {
            Self::Chat(message) => std::slice::from_ref(message),
            Self::Responses(items) => items,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Message {
    User(String),
    Assistant {
        text: String,
        calls: Vec<ToolCall>,
        /// Signed blocks of reasoning, which the Messages API requires to be sent back unchanged.
        thinking: Vec<Value>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        original: Option<Original>,
    },
    ToolResult {
        id: String,
        output: String,
        failed: bool,
    },
}
