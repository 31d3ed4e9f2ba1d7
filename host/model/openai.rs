//! Chat Completions, which Ollama, vLLM and llama.cpp also speak.

use serde_json::{Value, json};

use super::{Finish, Reply, Request};

pub fn body(model: &str, request: &Request<'_>) -> Value {
    json!({
        "model": model,
        "max_completion_tokens": request.max_tokens,
        "messages": [{"role": "system", "content": request.system}, {"role": "user", "content": request.prompt}],
        "response_format": {"type": "json_schema", "json_schema": {"name": "verdict", "strict": true, "schema": request.schema}},
    })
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
        tokens: ["prompt_tokens", "completion_tokens"]
            .iter()
            .filter_map(|kind| answer["usage"][kind].as_u64())
            .fold(0, u64::saturating_add),
    })
}
