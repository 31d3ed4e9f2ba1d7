//! The Messages API.

use serde_json::{Value, json};

use super::{Finish, Reply, Request};

pub fn body(model: &str, request: &Request<'_>) -> Value {
    json!({
        "model": model,
        "max_tokens": request.max_tokens,
        "system": request.system,
        "messages": [{"role": "user", "content": request.prompt}],
        "output_config": {"format": {"type": "json_schema", "schema": request.schema}},
    })
}

pub fn reply(answer: &Value) -> Option<Reply> {
    let blocks = answer["content"].as_array()?;
    let counted = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens"];
    Some(Reply {
        text: blocks
            .iter()
            .filter(|block| block["type"] == "text")
            .filter_map(|block| block["text"].as_str())
            .collect(),
        finish: match answer["stop_reason"].as_str() {
            Some("max_tokens" | "model_context_window_exceeded") => Finish::CutOff,
            Some("refusal") => Finish::Refused,
            _ => Finish::Complete,
        },
        tokens: counted.iter().filter_map(|kind| answer["usage"][kind].as_u64()).fold(0, u64::saturating_add),
    })
}
