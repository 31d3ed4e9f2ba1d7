//! The wire format of the Chat Completions API, which Ollama, vLLM and llama.cpp also serve.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

use super::lenient::{self, List, lenient_structs};
use super::{Chat, Finish, Message, Reply, Request, ToolCall};
use crate::goal::Usage;

/// The request fields on which servers disagree. It is adjusted when a server rejects a request.
#[derive(Clone, Copy, PartialEq)]
pub struct Dialect {
    /// Ollama ignores `max_completion_tokens`, and the vendor's reasoning models reject
    /// `max_tokens`.
    uses_max_tokens: bool,
    /// Some models accept tools on this endpoint only with `reasoning_effort` set to `none`.
    disables_reasoning: bool,
}

impl Dialect {
    pub fn new(is_local: bool) -> Self {
        Self {
            uses_max_tokens: is_local,
            disables_reasoning: false,
        }
    }

    /// The dialect to try next, if the server's `rejection` names a field that calls for a change.
    pub fn adapted_to(self, rejection: &str) -> Option<Self> {
        let next = Self {
            uses_max_tokens: self.uses_max_tokens && !rejection.contains("max_completion_tokens"),
            disables_reasoning: self.disables_reasoning || rejection.contains("reasoning_effort"),
        };
        (next != self).then_some(next)
    }

    fn token_limit(self, tokens: u32) -> TokenLimit {
        if self.uses_max_tokens {
            TokenLimit::MaxTokens(tokens)
        } else {
            TokenLimit::MaxCompletionTokens(tokens)
        }
    }
}

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    #[serde(flatten)]
    token_limit: TokenLimit,
    #[serde(skip_serializing_if = "Option::is_none")]
    tools: Option<Vec<Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_effort: Option<&'a str>,
    messages: Vec<ChatMessage<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    response_format: Option<Value>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum TokenLimit {
    MaxTokens(u32),
    MaxCompletionTokens(u32),
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum ChatMessage<'a> {
    System {
        content: &'a str,
    },
    User {
        content: &'a str,
    },
    Assistant {
        content: &'a str,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<Value>,
    },
    Tool {
        tool_call_id: &'a str,
        content: &'a str,
    },
}

pub fn body(model: &str, request: &Request<'_>, dialect: Dialect) -> String {
    super::to_json(&Body {
        model,
        token_limit: dialect.token_limit(request.max_tokens),
        tools: None,
        reasoning_effort: None,
        messages: vec![
            ChatMessage::System {
                content: request.system,
            },
            ChatMessage::User {
                content: request.prompt,
            },
        ],
        response_format: Some(json!({
            "type": "json_schema",
            "json_schema": {"name": "verdict", "strict": true, "schema": request.schema},
        })),
    })
}

/// The body has no cache breakpoints, because these servers cache a repeated prefix by themselves.
pub fn chat_body(model: &str, chat: &Chat<'_>, dialect: Dialect) -> String {
    let tools = chat.tools.iter().map(|tool| {
        json!({
            "type": "function",
            "function": {
                "name": tool.name,
                "description": tool.description,
                "parameters": tool.schema,
            },
        })
    });
    let mut messages = vec![ChatMessage::System {
        content: chat.system,
    }];
    messages.extend(chat.messages.iter().map(chat_message));
    super::to_json(&Body {
        model,
        token_limit: dialect.token_limit(chat.max_tokens),
        tools: Some(tools.collect()),
        reasoning_effort: dialect.disables_reasoning.then_some("none"),
        messages,
        response_format: None,
    })
}

fn chat_message(message: &Message) -> ChatMessage<'_> {
    match message {
        Message::User(text) => ChatMessage::User { content: text },
        Message::ToolResult { id, output, .. } => ChatMessage::Tool {
            tool_call_id: id,
            content: output,
        },
        Message::Assistant { text, calls, .. } => {
            let calls = calls.iter().map(|call| {
                json!({
                    "id": call.id,
                    "type": "function",
                    "function": {"name": call.name, "arguments": call.input.to_string()},
                })
            });
            ChatMessage::Assistant {
                content: text,
                tool_calls: calls.collect(),
            }
        }
    }
}

#[derive(Deserialize)]
struct Choice {
    /// A null message is an empty reply, but a choice without this key is no reply at all.
    #[serde(default, deserialize_with = "present")]
    message: Option<ResponseMessage>,
    #[serde(default, deserialize_with = "lenient::or_default")]
    finish_reason: String,
}

fn present<'de, D: Deserializer<'de>>(field: D) -> Result<Option<ResponseMessage>, D::Error> {
    lenient::or_default(field).map(Some)
}

lenient_structs! {
    struct Response {
        choices: List<Choice>,
        usage: TokenUsage,
    }

    struct TokenUsage {
        prompt_tokens: u64,
        completion_tokens: u64,
    }

    struct ResponseMessage {
        content: String,
        refusal: String,
        tool_calls: List<ResponseCall>,
    }

    struct ResponseCall {
        id: Option<String>,
        function: Function,
    }

    struct Function {
        name: Option<String>,
        /// This should be a string that holds JSON, but some servers send the object itself.
        arguments: Value,
    }
}

fn tool_call(call: ResponseCall) -> Option<ToolCall> {
    let arguments = call.function.arguments;
    let decoded = arguments
        .as_str()
        .and_then(|text| serde_json::from_str(text).ok());
    Some(ToolCall {
        id: call.id?,
        name: call.function.name?,
        input: decoded.unwrap_or(arguments),
    })
}

/// Returns `None` if `body` is not a reply of this API.
pub fn reply(body: &Value) -> Option<Reply> {
    let Response { choices, usage } = lenient::parse(body)?;
    let choice = choices.0.into_iter().next()?;
    let message = choice.message?;
    let has_refused = !message.refusal.is_empty();
    Some(Reply {
        text: if has_refused {
            message.refusal
        } else {
            message.content
        },
        finish: match choice.finish_reason.as_str() {
            _ if has_refused => Finish::Refused,
            "content_filter" => Finish::Refused,
            "length" => Finish::Truncated,
            _ => Finish::Complete,
        },
        usage: Usage::tokens(usage.prompt_tokens.saturating_add(usage.completion_tokens)),
        calls: message
            .tool_calls
            .0
            .into_iter()
            .filter_map(tool_call)
            .collect(),
        thinking: Vec::new(),
    })
}
