//! Reads a judging model's answer. Whatever is in doubt is unreadable, and is asked for again.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::model::{Finish, Reply};
use crate::secrets::Secrets;

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("the model refused to answer: {0}")]
    Refused(String),
    #[error("the reply was cut off before its end")]
    Truncated,
    #[error("the reply is empty")]
    Empty,
    #[error("the reply is not the JSON that was asked for ({cause}): {excerpt}")]
    Malformed {
        cause: serde_json::Error,
        excerpt: String,
    },
}

/// The schema of an object that has all of `properties` and no others, as strict services require.
pub fn object_schema(properties: Value) -> Value {
    let names = properties
        .as_object()
        .into_iter()
        .flat_map(serde_json::Map::keys);
    let required: Vec<String> = names.cloned().collect();
    let mut schema = json!({"type": "object", "properties": null, "required": required, "additionalProperties": false});
    schema["properties"] = properties;
    schema
}

/// The order of the fields matters: the model weighs the evidence before it commits to a verdict.
pub fn verdict_properties() -> Value {
    let part = object_schema(json!({
        "requirement": {"type": "string"},
        "evidence": {"type": "string"},
        "met": {"type": "boolean"},
    }));
    json!({
        "parts": {"type": "array", "items": part},
        "reason": {"type": "string"},
        "verdict": {"type": "string", "enum": ["met", "not_met", "blocked", "impossible", "limit"]},
    })
}

/// The verdict is read from the unmasked reply. Only the excerpt in an error is masked.
pub fn read<T: DeserializeOwned>(reply: &Reply, secrets: &Secrets) -> Result<T, Unreadable> {
    let text = reply.text.trim();
    match reply.finish {
        Finish::Refused => Err(Unreadable::Refused(secrets.one_line(text, 200))),
        Finish::Truncated => Err(Unreadable::Truncated),
        Finish::Complete if text.is_empty() => Err(Unreadable::Empty),
        Finish::Complete => {
            serde_json::from_str(unfenced(text)).map_err(|cause| Unreadable::Malformed {
                cause,
                excerpt: secrets.one_line(text, 200),
            })
        }
    }
}

/// A code fence counts only if it ends the reply, because JSON amid prose may be a quotation of
/// the worker.
pub fn unfenced(text: &str) -> &str {
    let fenced = text
        .strip_suffix("```")
        .and_then(|text| text.split_once("```"));
    fenced.map_or(text, |(_, inside)| {
        inside.trim_start_matches(|c: char| c.is_ascii_alphabetic())
    })
}
