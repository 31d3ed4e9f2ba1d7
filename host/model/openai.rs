//! Chat Completions, which Ollama, vLLM and llama.cpp also speak.

use serde_json::{Value, json};

use super::{Chat, Finish, Message, Reply, Request, ToolCall};
use crate::goal::Usage;

pub fn body(model: &str, request: &Request<'_>) -> Value {
    json!({
        "model": model,
        "max_completion_tokens": request.max_tokens,
        "messages": [{"role": "system", "content": request.system}, {"role": "user", "content": request.prompt}],
        "response_format": {"type": "json_schema", "json_schema": {"name": "verdict", "strict": true, "schema": request.schema}},
    })
}

/// It asks for no caching, since these servers cache a repeated start by themselves.
pub fn chat_body(model: &str, chat: &Chat<'_>) -> Value {
    let tools = chat.tools.iter().map(|tool| {
        json!({"type": "function", "function": {"name": tool.name, "description": tool.description, "parameters": tool.schema}})
    });
    let mut body = json!({"model": model, "max_completion_tokens": chat.max_tokens, "tools": tools.collect::<Value>()});
    let system = json!({"role": "system", "content": chat.system});
    body["messages"] = std::iter::once(system).chain(chat.messages.iter().map(message)).collect();
    body
}

fn message(message: &Message) -> Value {
    match message {
        Message::User(text) => json!({"role": "user", "content": text}),
        Message::ToolResult { id, output, .. } => json!({"role": "tool", "tool_call_id": id, "content": output}),
        Message::Assistant { text, calls, .. } if calls.is_empty() => json!({"role": "assistant", "content": text}),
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
    let input =
        arguments.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_else(|| arguments.clone());
    Some(ToolCall { id: call["id"].as_str()?.to_owned(), name: call["function"]["name"].as_str()?.to_owned(), input })
}

pub fn reply(answer: &Value) -> Option<Reply> {
    let choice = &answer["choices"][0];
    let message = choice.get("message")?;
    let refusal = message["refusal"].as_str().filter(|text| !text.is_empty());
    Some(Reply {
        text: refusal.or(message["content"].as_str()).unwrap_or_default().to_owned(),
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
        calls: message["tool_calls"].as_array().into_iter().flatten().filter_map(tool_call).collect(),
        thinking: Vec::new(),
    })
}
