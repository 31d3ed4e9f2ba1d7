//! The messages of Claude Code's stream-json format. Its transcripts use [`Message`] too.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::agents::content::{Content, Part};
use crate::model::AnthropicUsage;
use crate::model::lenient::{self, List, lenient_structs};

/// One line of Claude Code's output.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum StreamEvent {
    System(SystemEvent),
    #[serde(rename = "assistant", alias = "user")]
    Message(MessageEvent),
    ControlRequest(ControlRequest),
    Result(ResultEvent),
    RateLimitEvent {
        #[serde(default)]
        rate_limit_info: RateLimitInfo,
    },
    /// These events are known, and mean nothing for the goal.
    #[serde(
        rename = "stream_event",
        alias = "tool_progress",
        alias = "command_lifecycle"
    )]
    Ignored,
}

#[derive(Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub enum SystemEvent {
    /// Claude Code has started to work on a reply.
    Init(Init),
    ApiRetry(ApiRetry),
    BackgroundTasksChanged(TaskList),
    /// These events are known, and mean nothing for the goal.
    #[serde(rename = "status", alias = "compact_boundary")]
    Ignored,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BlockKind {
    Text,
    ToolUse,
    ToolResult,
    #[default]
    #[serde(rename = "thinking", alias = "redacted_thinking", alias = "image")]
    Other,
}

lenient_structs! {
    pub struct Init {
        pub session_id: Option<String>,
        #[serde(rename = "permissionMode")]
        pub permission_mode: Option<String>,
    }

    pub struct ApiRetry {
        pub attempt: u64,
        /// The class of the error, such as `rate_limit`.
        pub error: Option<String>,
    }

    pub struct RateLimitInfo {
        /// It is `rejected` once the limit is reached.
        pub status: String,
        /// In seconds since 1970.
        #[serde(rename = "resetsAt")]
        pub resets_at: Option<i64>,
    }

    pub struct TaskList {
        pub tasks: List<Task>,
    }

    pub struct Task {
        #[serde(rename = "task_id")]
        pub id: Value,
        #[serde(rename = "task_type")]
        pub kind: String,
        pub ambient: bool,
    }

    pub struct MessageEvent {
        pub message: Message,
        /// The class of the error, if the message only reports that a request failed.
        pub error: Option<String>,
        /// This is set if the message belongs to a subagent.
        pub parent_tool_use_id: Option<String>,
    }

    /// A message of the Messages API. Each block comes in a message of its own, which repeats the
    /// `id` and the `usage`.
    pub struct Message {
        pub id: Value,
        pub role: String,
        pub content: Content<Block>,
        pub usage: Option<AnthropicUsage>,
    }

    pub struct Block {
        #[serde(rename = "type")]
        pub kind: BlockKind,
        pub text: Option<String>,
        pub name: String,
        pub input: Value,
        pub content: Content,
        pub is_error: bool,
    }

    /// A question from Claude Code, which waits for the [`ControlResponse`].
    pub struct ControlRequest {
        pub request_id: Value,
        pub request: ControlRequestBody,
    }

    pub struct ControlRequestBody {
        pub subtype: String,
        pub tool_use_id: Value,
        pub tool_name: Option<String>,
        pub input: Value,
    }

    /// The end of a reply. A failed API request has `is_error` set and the subtype `success`.
    pub struct ResultEvent {
        pub subtype: String,
        pub is_error: bool,
        pub result: Option<String>,
        pub errors: List<String>,
        pub terminal_reason: String,
        pub api_error_status: Option<u16>,
        pub structured_output: Option<Map<String, Value>>,
        /// This covers only this reply, and leaves out subagents.
        pub usage: AnthropicUsage,
        /// A [`ModelUsage`] for each model, which covers the whole conversation.
        #[serde(rename = "modelUsage")]
        model_usage: Map<String, Value>,
        /// This covers the whole conversation.
        pub total_cost_usd: f64,
        pub permission_denials: List<PermissionDenial>,
        user_message_uuids: Option<List<String>>,
        origin: Origin,
    }

    struct Origin {
        kind: String,
    }

    struct ModelUsage {
        #[serde(rename = "inputTokens")]
        input: u64,
        #[serde(rename = "outputTokens")]
        output: u64,
        #[serde(rename = "cacheReadInputTokens")]
        cache_read: u64,
        #[serde(rename = "cacheCreationInputTokens")]
        cache_creation: u64,
    }

    pub struct PermissionDenial {
        #[serde(rename = "tool_use_id")]
        pub call_id: Value,
        pub tool_name: Option<String>,
        pub tool_input: Value,
    }
}

impl Part for Block {
    fn text(&self) -> Option<&str> {
        self.text.as_deref()
    }
}

impl ResultEvent {
    /// Whether this is the reply to the prompt with this ID. Claude Code also replies unprompted
    /// when a background task ends.
    pub fn answers(&self, prompt_id: &str) -> bool {
        match &self.user_message_uuids {
            Some(ids) => ids.iter().any(|id| id == prompt_id),
            None => self.origin.kind != "task-notification",
        }
    }

    /// The tokens that the whole conversation has used, subagents included.
    pub fn conversation_tokens(&self) -> u64 {
        self.model_usage
            .values()
            .map(lenient::parse_or_default::<ModelUsage>)
            .flat_map(|model| {
                [
                    model.input,
                    model.output,
                    model.cache_read,
                    model.cache_creation,
                ]
            })
            .fold(0, u64::saturating_add)
    }

    /// The text of the result, followed by any errors.
    pub fn error_message(&self) -> String {
        let parts = self.result.iter().chain(self.errors.iter());
        parts.map(String::as_str).collect::<Vec<_>>().join("; ")
    }
}

pub fn prompt(id: &str, text: &str) -> Value {
    json!({"type": "user", "uuid": id, "message": {"role": "user", "content": text}})
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "control_response")]
pub struct ControlResponse {
    pub response: ControlOutcome,
}

#[derive(Serialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub enum ControlOutcome {
    Success {
        request_id: Value,
        response: PermissionDecision,
    },
    Error {
        request_id: Value,
        error: &'static str,
    },
}

#[derive(Serialize)]
#[serde(tag = "behavior", rename_all = "snake_case")]
pub enum PermissionDecision {
    Allow {
        #[serde(rename = "updatedInput")]
        input: Value,
    },
    Deny {
        message: &'static str,
    },
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_with_odd_fields_still_ends_the_turn() {
        let line = json!({
            "type": "result", "subtype": null, "is_error": true, "result": 7, "errors": [{}, "no"],
            "usage": "none", "modelUsage": {"a": 1, "b": {"inputTokens": 2, "outputTokens": -1}},
            "user_message_uuids": "x", "origin": 3,
        });
        let Some(StreamEvent::Result(result)) = lenient::parse(&line) else {
            panic!("the result was lost");
        };
        assert!(result.is_error && result.answers("any"));
        assert_eq!(result.error_message(), "no");
        assert_eq!(result.conversation_tokens(), 2);
    }

    #[test]
    fn a_permission_is_answered_in_the_shape_that_claude_code_reads() {
        let response = ControlOutcome::Success {
            request_id: json!("r"),
            response: PermissionDecision::Allow { input: json!({}) },
        };
        assert_eq!(
            json!(ControlResponse { response }),
            json!({"type": "control_response", "response": {
                "subtype": "success", "request_id": "r",
                "response": {"behavior": "allow", "updatedInput": {}},
            }})
        );
    }
}
