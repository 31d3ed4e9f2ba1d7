//! The wire format of `OpenAI`'s Responses API, which Azure also serves.
//!
//! The service is asked to store nothing, so each request has the whole conversation, with the
//! model's reasoning in encrypted form.

use serde_json::{Value, json};

use super::dialect::Dialect;
use super::lenient::{self, List, lenient_structs};
use super::{Chat, Finish, Message, Original, Reply, Request, ToolCall};
use crate::goal::Usage;

pub fn body(model: &str, request: &Request<'_>, dialect: Dialect) -> Value {
    let mut body = json!({
        "model": model,
        "store": false,
        "max_output_tokens": request.max_tokens,
        "instructions": dialect.system_prompt(request),
        "input": [{"role": "user", "content": request.prompt}],
    });
    if !dialect.has_schema_in_prompt {
        let format = json!({"type": "json_schema", "name": "verdict", "strict": true, "schema": request.schema});
        body["text"] = json!({"format": format});
    }
    body
}

pub fn chat_body(model: &str, chat: &Chat<'_>, dialect: Dialect) -> Value {
    // Unless it is told otherwise, this API makes every parameter of a tool required.
    let tools = chat.tools.iter().map(|tool| {
        json!({
            "type": "function",
            "name": tool.name,
            "description": tool.description,
            "parameters": tool.schema,
            "strict": false,
        })
    });
    let mut body = json!({
        "model": model,
        "store": false,
        "max_output_tokens": chat.max_tokens,
        "instructions": chat.system,
        "tools": tools.collect::<Value>(),
        "input": chat.messages.iter().flat_map(items).collect::<Value>(),
    });
    if dialect.keeps_reasoning {
        body["include"] = json!(["reasoning.encrypted_content"]);
    }
    body
}

fn items(message: &Message) -> Vec<Value> {
    match message {
        Message::User(text) => vec![json!({"role": "user", "content": text})],
        Message::ToolResult { id, output, .. } => {
            vec![json!({"type": "function_call_output", "call_id": id, "output": output})]
        }
        Message::Assistant {
            original: Some(Original::Responses(items)),
            ..
        } => items.clone(),
        Message::Assistant { text, calls, .. } => {
            let said = (!text.is_empty()).then(|| json!({"role": "assistant", "content": text}));
            let calls = calls.iter().map(|call| {
                json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.input.to_string()})
            });
            said.into_iter().chain(calls).collect()
        }
    }
}

lenient_structs! {
    struct Response {
        status: String,
        incomplete_details: IncompleteDetails,
        /// The items stay raw here, because they are sent back unchanged.
        output: Option<Vec<Value>>,
        usage: TokenUsage,
    }

    struct IncompleteDetails {
        reason: String,
    }

    struct TokenUsage {
        input_tokens: u64,
        output_tokens: u64,
    }

    struct Item {
        r#type: String,
        /// A message may be a remark on the way to the answer.
        phase: String,
        content: List<Part>,
        call_id: String,
        name: String,
        arguments: Value,
    }

    struct Part {
        text: String,
        refusal: String,
    }
}

/// Returns `None` if `body` is not a reply of this API, or tells of a failure in the service.
pub fn reply(body: &Value) -> Option<Reply> {
    let response: Response = lenient::parse(body)?;
    let output = response.output?;
    let mut reply = Reply {
        finish: match (&*response.status, &*response.incomplete_details.reason) {
            ("incomplete", "content_filter") => Finish::Refused,
            ("incomplete", _) => Finish::Truncated,
            ("completed" | "", _) => Finish::Complete,
            _ => return None,
        },
        usage: Usage::tokens(
            response
                .usage
                .input_tokens
                .saturating_add(response.usage.output_tokens),
        ),
        ..Reply::default()
    };
    for item in output.iter().map(lenient::parse_or_default::<Item>) {
        match &*item.r#type {
            "message" => {
                if item.phase == "final_answer" {
                    reply.text.clear();
                }
                for part in &*item.content {
                    reply.text.extend([&*part.text, &*part.refusal]);
                    if !part.refusal.is_empty() {
                        reply.finish = Finish::Refused;
                    }
                }
            }
            "function_call" => {
                reply
                    .calls
                    .push(ToolCall::new(item.call_id, item.name, item.arguments));
            }
            "reasoning" => {}
            other => tracing::warn!(kind = other, "item of a model's reply not understood"),
        }
    }
    // The service refuses reasoning that nothing follows, as in a reply that was cut off.
    reply.original = (reply.finish == Finish::Complete).then_some(Original::Responses(output));
    Some(reply)
}
