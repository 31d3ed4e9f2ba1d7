//! The Messages API.

use serde_json::{Value, json};

use super::{Chat, Finish, Message, Reply, Request, ToolCall};
use crate::goal::Usage;

pub fn body(model: &str, request: &Request<'_>) -> Value {
    json!({
        "model": model,
        "max_tokens": request.max_tokens,
        "system": request.system,
        "messages": [{"role": "user", "content": request.prompt}],
        "output_config": {"format": {"type": "json_schema", "schema": request.schema}},
    })
}

pub fn chat_body(model: &str, chat: &Chat<'_>) -> Value {
    let mut turns: Vec<(&str, Vec<Value>)> = Vec::new();
    for message in chat.messages {
        // Roles alternate, so the results of parallel calls share one message.
        match (blocks(message), turns.last_mut()) {
            ((_, blocks), _) if blocks.is_empty() => {}
            ((role, blocks), Some((last_role, earlier))) if role == *last_role => {
                earlier.extend(blocks)
            }
            (turn, _) => turns.push(turn),
        }
    }
    // One mark keeps the tools and the system prompt cached, and the other all that has been said.
    let cached = json!({"type": "ephemeral"});
    if let Some(block) = turns.last_mut().and_then(|(_, blocks)| blocks.last_mut()) {
        block["cache_control"] = cached.clone();
    }
    let tools = chat
        .tools
        .iter()
        .map(|tool| json!({"name": tool.name, "description": tool.description, "input_schema": tool.schema}));
    let mut body = json!({
        "model": model,
        "max_tokens": chat.max_tokens,
        "system": [{"type": "text", "text": chat.system, "cache_control": cached}],
        "tools": tools.collect::<Value>(),
    });
    let message = |(role, blocks): (&str, Vec<Value>)| {
        Value::from_iter([("role", Value::from(role)), ("content", blocks.into())])
    };
    body["messages"] = turns.into_iter().map(message).collect();
    body
}

fn blocks(message: &Message) -> (&'static str, Vec<Value>) {
    let text =
        |text: &str| (!text.trim().is_empty()).then(|| json!({"type": "text", "text": text}));
    match message {
        Message::User(said) => ("user", text(said).into_iter().collect()),
        Message::Assistant {
            text: said,
            calls,
            thinking,
        } => {
            let calls = calls
                .iter()
                .map(|call| json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.input}));
            (
                "assistant",
                thinking
                    .iter()
                    .cloned()
                    .chain(text(said))
                    .chain(calls)
                    .collect(),
            )
        }
        Message::ToolResult { id, output, failed } => (
            "user",
            vec![
                json!({"type": "tool_result", "tool_use_id": id, "content": output, "is_error": failed}),
            ],
        ),
    }
}

pub fn tokens(usage: &Value) -> u64 {
    let kinds = [
        "input_tokens",
        "cache_creation_input_tokens",
        "cache_read_input_tokens",
        "output_tokens",
    ];
    kinds
        .iter()
        .filter_map(|kind| usage[kind].as_u64())
        .fold(0, u64::saturating_add)
}

pub fn reply(answer: &Value) -> Option<Reply> {
    let blocks = answer["content"].as_array()?;
    let of_type = |kind: &'static str| {
        blocks.iter().filter(move |block| {
            block["type"]
                .as_str()
                .is_some_and(|found| found.ends_with(kind))
        })
    };
    let call = |block: &Value| {
        Some(ToolCall {
            id: block["id"].as_str()?.to_owned(),
            name: block["name"].as_str()?.to_owned(),
            input: block["input"].clone(),
        })
    };
    Some(Reply {
        text: of_type("text")
            .filter_map(|block| block["text"].as_str())
            .collect(),
        calls: of_type("tool_use").filter_map(call).collect(),
        thinking: of_type("thinking").cloned().collect(),
        finish: match answer["stop_reason"].as_str() {
            Some("max_tokens" | "model_context_window_exceeded") => Finish::CutOff,
            Some("refusal") => Finish::Refused,
            _ => Finish::Complete,
        },
        usage: Usage::tokens(tokens(&answer["usage"])),
    })
}
