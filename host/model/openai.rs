//! Chat Completions, which Ollama, vLLM and llama.cpp also speak.

use serde_json::{Value, json};

use super::{Cause, Chat, Finish, Message, ModelError, Reply, Request, ToolCall};
use crate::goal::Usage;

/// Where servers disagree. A refusal that names a field is taken as the way to ask.
#[derive(Clone, Copy, PartialEq)]
pub struct Dialect {
    /// Ollama ignores `max_completion_tokens`, and the reasoning models of the vendor refuse `max_tokens`.
    has_old_limit: bool,
    /// Some models take tools on this endpoint only then.
    turns_reasoning_off: bool,
}

impl Dialect {
    pub fn new(is_local: bool) -> Self {
        Self {
            has_old_limit: is_local,
            turns_reasoning_off: false,
        }
    }

    /// `None` when `error` has nothing more to teach.
    pub fn after(self, error: &ModelError) -> Option<Self> {
        let names = |field| error.cause == Cause::Rejected && error.message.contains(field);
        let has_old_limit = self.has_old_limit && !names("max_completion_tokens");
        Some(Self {
            has_old_limit,
            turns_reasoning_off: self.turns_reasoning_off || names("reasoning_effort"),
        })
        .filter(|next| *next != self)
    }

    fn start(self, model: &str, max_tokens: u32) -> Value {
        let limit = if self.has_old_limit {
            "max_tokens"
        } else {
            "max_completion_tokens"
        };
        json!({"model": model, limit: max_tokens})
    }
}

pub fn body(model: &str, request: &Request<'_>, dialect: Dialect) -> Value {
    let mut body = dialect.start(model, request.max_tokens);
    body["messages"] = json!([{"role": "system", "content": request.system}, {"role": "user", "content": request.prompt}]);
    body["response_format"] = json!({"type": "json_schema", "json_schema": {"name": "verdict", "strict": true, "schema": request.schema}});
    body
}

/// It asks for no caching, since these servers cache a repeated start by themselves.
pub fn chat_body(model: &str, chat: &Chat<'_>, dialect: Dialect) -> Value {
    let tools = chat.tools.iter().map(|tool| {
        json!({"type": "function", "function": {"name": tool.name, "description": tool.description, "parameters": tool.schema}})
    });
    let mut body = dialect.start(model, chat.max_tokens);
    body["tools"] = tools.collect();
    if dialect.turns_reasoning_off {
        body["reasoning_effort"] = "none".into();
    }
    let system = json!({"role": "system", "content": chat.system});
    body["messages"] = std::iter::once(system)
        .chain(chat.messages.iter().map(message))
        .collect();
    body
}

fn message(message: &Message) -> Value {
    match message {
        Message::User(text) => json!({"role": "user", "content": text}),
        Message::ToolResult { id, output, .. } => {
            json!({"role": "tool", "tool_call_id": id, "content": output})
        }
        Message::Assistant { text, calls, .. } if calls.is_empty() => {
            json!({"role": "assistant", "content": text})
        }
        Message::Assistant { text, calls, .. } => {
            let calls = calls.iter().map(|call| {
                json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.input.to_string()}})
            });
            json!({"role": "assistant", "content": text, "tool_calls": calls.collect::<Value>()})
        }
    }
}

fn tool_call(call: &Value) -> Option<ToolCall> {
    let arguments = &call["function"]["arguments"];
    let input = arguments
        .as_str()
        .and_then(|text| serde_json::from_str(text).ok())
        .unwrap_or_else(|| arguments.clone());
    Some(ToolCall {
        id: call["id"].as_str()?.to_owned(),
        name: call["function"]["name"].as_str()?.to_owned(),
        input,
    })
}

pub fn reply(answer: &Value) -> Option<Reply> {
    let choice = &answer["choices"][0];
    let message = choice.get("message")?;
    let refusal = message["refusal"].as_str().filter(|text| !text.is_empty());
    Some(Reply {
        text: refusal
            .or(message["content"].as_str())
            .unwrap_or_default()
            .to_owned(),
        finish: match choice["finish_reason"].as_str() {
            _ if refusal.is_some() => Finish::Refused,
            Some("content_filter") => Finish::Refused,
            Some("length") => Finish::CutOff,
            _ => Finish::Complete,
        },
        usage: Usage::tokens(
            ["prompt_tokens", "completion_tokens"]
                .iter()
                .filter_map(|kind| answer["usage"][kind].as_u64())
                .fold(0, u64::saturating_add),
        ),
        calls: message["tool_calls"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(tool_call)
            .collect(),
        thinking: Vec::new(),
    })
}
