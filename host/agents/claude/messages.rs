//! What Claude Code prints, whether it works, judges, or keeps a transcript.

use serde_json::Value;

use crate::goal::Activity;
use crate::model::Cause;

/// Without this variable, an `@path` in quoted text makes it read that file into the request.
pub const PLAIN_PROMPTS: &str = "CLAUDE_CODE_DISABLE_FILE_MENTIONS";

/// What a message of the Messages API says and does. A user's own words are not activity.
pub fn activity(message: &Value) -> impl Iterator<Item = Activity> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    message["content"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(move |block| match block["type"].as_str()? {
            "text" if message["role"] != "user" => Some(Activity::Message(text(&block["text"]))),
            "tool_use" => Some(Activity::ToolCall {
                name: text(&block["name"]),
                input: block["input"].to_string(),
            }),
            "tool_result" => {
                let parts = block["content"].as_array().map(|parts| {
                    parts
                        .iter()
                        .map(|part| text(&part["text"]))
                        .collect::<Vec<_>>()
                        .join("\n")
                });
                Some(Activity::ToolResult {
                    output: parts.unwrap_or_else(|| text(&block["content"])),
                    failed: block["is_error"] == true,
                })
            }
            _ => None,
        })
}

/// `class` is its name for an error, where it gave one, and `said` its words.
pub fn cause(class: &str, said: &str) -> Cause {
    match class {
        "authentication_failed"
        | "oauth_org_not_allowed"
        | "account_on_hold"
        | "verification_required"
        | "cloud_credential_error" => Cause::Login,
        "billing_error" => Cause::Credit,
        "model_not_found" => Cause::UnknownModel,
        "prompt_too_long" => Cause::ContextFull,
        _ if said.contains("/login") => Cause::Login,
        _ => match Cause::of(400, said, None) {
            Cause::Rejected => Cause::Outage { retry_after: None },
            known => known,
        },
    }
}
