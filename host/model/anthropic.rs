//! The wire format of Anthropic's Messages API.

use serde::Serialize;
use serde_json::{Value, json};

use super::dialect::Dialect;
use super::lenient::{self, lenient_structs};
use super::{Chat, Finish, Message, Reply, Request, ToolCall};
use crate::goal::Usage;

pub fn body(model: &str, request: &Request<'_>, dialect: Dialect) -> Value {
    let mut body = json!({
        "model": model,
        "max_tokens": request.max_tokens,
        "system": dialect.system_prompt(request),
        "messages": [{"role": "user", "content": request.prompt}],
    });
    if !dialect.has_schema_in_prompt {
        body["output_config"] =
            json!({"format": {"type": "json_schema", "schema": request.schema}});
    }
    body
}

#[derive(Serialize)]
struct ChatBody<'a> {
    model: &'a str,
    max_tokens: u32,
    system: [CacheableBlock<'a>; 1],
    tools: Vec<ToolDefinition<'a>>,
    messages: Vec<ChatMessage<'a>>,
}

#[derive(Serialize)]
struct ToolDefinition<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: &'a Value,
}

#[derive(Serialize)]
struct ChatMessage<'a> {
    role: Role,
    content: Vec<CacheableBlock<'a>>,
}

#[derive(PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Role {
    User,
    Assistant,
}

#[derive(Serialize)]
struct CacheableBlock<'a> {
    #[serde(flatten)]
    block: Block<'a>,
    /// Asks the service to cache the request up to and including this block.
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<CacheControl>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum CacheControl {
    Ephemeral,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text {
        text: &'a str,
    },
    ToolUse {
        id: &'a str,
        name: &'a str,
        input: &'a Value,
    },
    ToolResult {
        tool_use_id: &'a str,
        content: &'a str,
        is_error: bool,
    },
    /// A signed block of reasoning, which is sent back exactly as it came.
    #[serde(untagged)]
    Thinking(&'a Value),
}

pub fn chat_body(model: &str, chat: &Chat<'_>) -> String {
    // One cache breakpoint covers the tools and the system prompt, and another the conversation.
    let system = CacheableBlock {
        block: Block::Text { text: chat.system },
        cache_control: Some(CacheControl::Ephemeral),
    };
    let mut messages = alternating_messages(chat.messages);
    if let Some(block) = messages.last_mut().and_then(|last| last.content.last_mut()) {
        block.cache_control = Some(CacheControl::Ephemeral);
    }
    let tools = chat.tools.iter().map(|tool| ToolDefinition {
        name: tool.name,
        description: tool.description,
        input_schema: &tool.schema,
    });
    super::to_json(&ChatBody {
        model,
        max_tokens: chat.max_tokens,
        system: [system],
        tools: tools.collect(),
        messages,
    })
}

/// The API requires roles to alternate, so neighbours with the same role are merged. That puts the
/// results of parallel tool calls in one message.
fn alternating_messages(messages: &[Message]) -> Vec<ChatMessage<'_>> {
    let mut merged: Vec<ChatMessage<'_>> = Vec::new();
    for message in messages.iter().map(chat_message) {
        match merged.last_mut() {
            _ if message.content.is_empty() => {}
            Some(last) if last.role == message.role => last.content.extend(message.content),
            _ => merged.push(message),
        }
    }
    merged
}

fn chat_message(message: &Message) -> ChatMessage<'_> {
    let mut blocks = Vec::new();
    let role = match message {
        Message::User(text) => {
            blocks.extend(text_block(text));
            Role::User
        }
        Message::Assistant {
            text,
            calls,
            thinking,
            ..
        } => {
            blocks.extend(thinking.iter().map(Block::Thinking));
            blocks.extend(text_block(text));
            blocks.extend(calls.iter().map(|call| Block::ToolUse {
                id: &call.id,
                name: &call.name,
                input: &call.input,
            }));
            Role::Assistant
        }
        Message::ToolResult { id, output, failed } => {
            blocks.push(Block::ToolResult {
                tool_use_id: id,
                content: output,
                is_error: *failed,
            });
            Role::User
        }
    };
    let content = blocks.into_iter().map(|block| CacheableBlock {
        block,
        cache_control: None,
    });
    ChatMessage {
        role,
        content: content.collect(),
    }
}

/// The API rejects a text block that is blank.
fn text_block(text: &str) -> Option<Block<'_>> {
    (!text.trim().is_empty()).then_some(Block::Text { text })
}

lenient_structs! {
    struct Response {
        /// The blocks stay raw here, because those of reasoning must be sent back unchanged.
        content: Option<Vec<Value>>,
        stop_reason: String,
        usage: AnthropicUsage,
    }

    struct ResponseBlock {
        r#type: String,
        text: String,
        id: Option<String>,
        name: Option<String>,
        input: Value,
    }

    /// The tokens that one request used, by kind.
    pub struct AnthropicUsage {
        #[serde(rename = "input_tokens")]
        input: u64,
        #[serde(rename = "cache_creation_input_tokens")]
        cache_creation: u64,
        #[serde(rename = "cache_read_input_tokens")]
        cache_read: u64,
        #[serde(rename = "output_tokens")]
        output: u64,
    }
}

impl AnthropicUsage {
    pub fn total(&self) -> u64 {
        self.input
            .saturating_add(self.cache_creation)
            .saturating_add(self.cache_read)
            .saturating_add(self.output)
    }
}

/// Returns `None` if `body` is not a reply of this API.
pub fn reply(body: &Value) -> Option<Reply> {
    let response: Response = lenient::parse(body)?;
    let mut reply = Reply {
        finish: match response.stop_reason.as_str() {
            // A reply that failed its schema must be discarded, like one that was cut off.
            "max_tokens" | "model_context_window_exceeded" | "schema_enforcement_failed" => {
                Finish::Truncated
            }
            "refusal" => Finish::Refused,
            _ => Finish::Complete,
        },
        usage: Usage::tokens(response.usage.total()),
        ..Reply::default()
    };
    for raw in response.content? {
        let block: ResponseBlock = lenient::parse_or_default(&raw);
        // Matching the suffix includes variants such as `redacted_thinking`.
        if block.r#type.ends_with("text") {
            reply.text.push_str(&block.text);
        } else if block.r#type.ends_with("thinking") {
            reply.thinking.push(raw);
        } else if block.r#type.ends_with("tool_use")
            && let Some(id) = block.id
            && let Some(name) = block.name
        {
            reply.calls.push(ToolCall {
                id,
                name,
                input: block.input,
            });
        } else {
            tracing::warn!(json = %raw, "block of a model's reply not understood");
        }
    }
    Some(reply)
}
