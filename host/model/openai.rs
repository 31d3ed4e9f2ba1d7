//! The wire format of the Chat Completions API, which Ollama, vLLM and llama.cpp also serve.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

use super::Original;
use super::dialect::Dialect;
use super::lenient::{self, List, lenient_structs};
use super::{Chat, Finish, Message, Reply, Request, ToolCall};
use crate::goal::Usage;

/// A message with no other keys than these can be written again from its text and its calls.
const PLAIN_KEYS: [&str; 7] = [
    "role",
    "content",
    "tool_calls",
    "id",
    "type",
    "function",
    "index",
];

impl Dialect {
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
    #[serde(untagged)]
    Original(&'a Value),
}

pub fn body(model: &str, request: &Request<'_>, dialect: Dialect) -> String {
    super::to_json(&Body {
        model,
        token_limit: dialect.token_limit(request.max_tokens),
        tools: None,
        reasoning_effort: None,
        messages: vec![
            ChatMessage::System {
                content: &dialect.system_prompt(request),
            },
            ChatMessage::User {
                content: request.prompt,
            },
        ],
        response_format: (!dialect.has_schema_in_prompt).then(|| {
            json!({
                "type": "json_schema",
                "json_schema": {"name": "verdict", "strict": true, "schema": request.schema},
            })
        }),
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
        Message::Assistant {
            original: Some(Original::Chat(message)),
            ..
        } => ChatMessage::Original(message),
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
        arguments: Value,
    }
}

fn tool_call(call: ResponseCall) -> Option<ToolCall> {
    Some(ToolCall::new(
        call.id?,
        call.function.name?,
        call.function.arguments,
    ))
}

/// The message to send back, if the server has put anything of its own in it. Servers refuse some
/// of the empty fields that they write themselves, so those are left out.
fn original(message: &Value) -> Option<Original> {
    let mut fields = message.as_object()?.clone();
    fields.retain(|_, value| !value.is_null() && *value != json!([]));
    let calls = message["tool_calls"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_object);
    let is_plain = calls
        .chain([&fields])
        .flat_map(|object| object.keys())
        .all(|key| PLAIN_KEYS.contains(&key.as_str()));
    fields.entry("content").or_insert("".into());
    fields.insert("role".to_owned(), "assistant".into());
    (!is_plain).then(|| Original::Chat(fields.into()))
}

/// Returns `None` if `body` is not a reply of this API.
pub fn reply(body: &Value) -> Option<Reply> {
    let Response { choices, usage } = lenient::parse(body)?;
    let choice = choices.0.into_iter().next()?;
    let message = choice.message?;
    let has_every_call = message
        .tool_calls
        .iter()
        .all(|call| call.id.is_some() && call.function.name.is_some());
    let original = original(&body["choices"][0]["message"]).filter(|_| has_every_call);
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
        original,
    })
}
