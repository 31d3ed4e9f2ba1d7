//! The JSON-RPC messages of `codex app-server`.

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::item::Item;
use crate::agents::rpc::{CLIENT_NAME, CLIENT_VERSION, Call};
use crate::model::lenient::{Text, lenient_structs, parse_or_default};

/// These notifications are known, and mean nothing for the goal. The same holds for all deltas.
const IGNORED_NOTIFICATIONS: [&str; 7] = [
    "account/rateLimits/updated",
    "serverRequest/resolved",
    "thread/started",
    "thread/status/changed",
    "turn/diff/updated",
    "turn/plan/updated",
    "turn/started",
];

pub fn initialize() -> Call {
    let params = json!({
        "clientInfo": {"name": CLIENT_NAME, "version": CLIENT_VERSION},
        "capabilities": {"experimentalApi": true},
    });
    Call::new("initialize", params)
}

pub fn initialized() -> Call {
    Call::new("initialized", json!({}))
}

/// The settings of a thread, which is Codex's word for a conversation. There is deliberately no
/// `cwd`: Codex would record a writable one as trusted in the user's own config.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ThreadSettings {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval_policy: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct StartThread<'a> {
    #[serde(flatten)]
    settings: &'a ThreadSettings,
    experimental_raw_events: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ResumeThread<'a> {
    #[serde(flatten)]
    settings: &'a ThreadSettings,
    thread_id: &'a str,
    exclude_turns: bool,
}

pub fn start_thread(settings: &ThreadSettings) -> Call {
    // A command that the sandbox stops immediately appears only among the raw events.
    let params = StartThread {
        settings,
        experimental_raw_events: true,
    };
    Call::new("thread/start", params)
}

pub fn resume_thread(settings: &ThreadSettings, thread_id: &str) -> Call {
    let params = ResumeThread {
        settings,
        thread_id,
        exclude_turns: true,
    };
    Call::new("thread/resume", params)
}

pub fn start_turn(thread_id: &str, prompt: &str) -> Call {
    let input = json!([{"type": "text", "text": prompt}]);
    Call::new("turn/start", json!({"threadId": thread_id, "input": input}))
}

pub fn interrupt_turn(thread_id: &str, turn_id: &Value) -> Call {
    Call::new(
        "turn/interrupt",
        json!({"threadId": thread_id, "turnId": turn_id}),
    )
}

pub enum Notification {
    ItemStarted(ItemEvent),
    ItemCompleted(ItemEvent),
    RawItemCompleted(RawItemEvent),
    TokenUsage(TokenUsageEvent),
    Error(ErrorEvent),
    TurnCompleted(TurnEvent),
}

impl Notification {
    /// Returns `None` for a notification that goalpost does not use.
    pub fn parse(method: &str, params: &Value) -> Option<Self> {
        Some(match method {
            "item/started" => Self::ItemStarted(parse_or_default(params)),
            "item/completed" => Self::ItemCompleted(parse_or_default(params)),
            "rawResponseItem/completed" => Self::RawItemCompleted(parse_or_default(params)),
            "thread/tokenUsage/updated" => Self::TokenUsage(parse_or_default(params)),
            "error" => Self::Error(parse_or_default(params)),
            "turn/completed" => Self::TurnCompleted(parse_or_default(params)),
            _ => {
                let is_delta = method.ends_with("delta") || method.ends_with("Delta");
                if !is_delta && !IGNORED_NOTIFICATIONS.contains(&method) {
                    tracing::warn!(method, "notification not understood");
                }
                return None;
            }
        })
    }
}

/// What Codex asks permission for.
#[derive(Clone, Copy)]
pub enum ApprovalKind {
    Command,
    FileChange,
    Permissions,
    /// A form from an MCP server, or the question whether one of its tools may be used.
    Elicitation,
}

impl ApprovalKind {
    pub fn from_method(method: &str) -> Option<Self> {
        match method {
            "item/commandExecution/requestApproval" => Some(Self::Command),
            "item/fileChange/requestApproval" => Some(Self::FileChange),
            "item/permissions/requestApproval" => Some(Self::Permissions),
            "mcpServer/elicitation/request" => Some(Self::Elicitation),
            _ => None,
        }
    }

    /// The result that grants or declines `request`.
    pub fn response(self, request: &ApprovalRequest, allowed: bool) -> Value {
        let decision = if allowed { "accept" } else { "decline" };
        match self {
            Self::Command | Self::FileChange => json!({"decision": decision}),
            Self::Permissions if allowed => {
                json!({"permissions": request.permissions, "scope": "turn"})
            }
            Self::Permissions => json!({"permissions": {}, "scope": "turn"}),
            Self::Elicitation => json!({"action": decision, "content": allowed.then(Map::new)}),
        }
    }
}

lenient_structs! {
    /// The response to `thread/start` and to `thread/resume`.
    pub struct ThreadOpened {
        pub thread: ThreadInfo,
        pub sandbox: SandboxPolicy,
    }

    pub struct ThreadInfo {
        pub id: Text,
    }

    pub struct SandboxPolicy {
        pub r#type: String,
    }

    /// The response to `turn/start`, and the parameters of `turn/completed`.
    #[serde(rename_all = "camelCase")]
    pub struct TurnEvent {
        pub thread_id: Option<String>,
        pub turn: TurnInfo,
    }

    pub struct TurnInfo {
        pub id: Value,
        pub status: Option<String>,
        pub error: TurnError,
    }

    #[serde(rename_all = "camelCase")]
    pub struct TurnError {
        pub message: Text,
        pub additional_details: Option<String>,
        /// The class of the error. It is a string, or an object for a class that carries data.
        pub codex_error_info: Value,
    }

    #[serde(rename_all = "camelCase")]
    pub struct ErrorEvent {
        pub thread_id: Option<String>,
        pub will_retry: bool,
        pub error: TurnError,
    }

    #[serde(rename_all = "camelCase")]
    pub struct ItemEvent {
        pub thread_id: Option<String>,
        pub item: Box<Item>,
    }

    pub struct RawItemEvent {
        pub item: RawItem,
    }

    pub struct RawItem {
        pub output: Text,
    }

    #[serde(rename_all = "camelCase")]
    pub struct TokenUsageEvent {
        pub thread_id: Option<String>,
        pub token_usage: ThreadUsage,
    }

    pub struct ThreadUsage {
        pub total: TokenCounts,
        pub last: TokenCounts,
    }

    /// `totalTokens` is not read, because Codex sets it to the context's size when that is full.
    #[serde(rename_all = "camelCase")]
    pub struct TokenCounts {
        input_tokens: u64,
        output_tokens: u64,
    }

    /// The parameters of a request of any [`ApprovalKind`]. Each kind fills only some of them.
    #[serde(rename_all = "camelCase")]
    pub struct ApprovalRequest {
        pub reason: Option<String>,
        pub command: Text,
        pub network_approval_context: NetworkContext,
        pub item_id: Text,
        pub permissions: Value,
        pub additional_permissions: Value,
        /// It is `writeStdin` if `command` is input for a program that is running.
        pub kind: Text,
        pub message: Text,
        pub requested_schema: FormSchema,
    }

    pub struct NetworkContext {
        pub host: Option<String>,
    }

    pub struct FormSchema {
        pub properties: Option<Map<String, Value>>,
    }
}

impl TokenCounts {
    pub fn sum(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_turn_with_odd_fields_still_ends_with_its_error() {
        let error = json!({"message": "no", "additionalDetails": 1, "codexErrorInfo": {"new": {}}});
        let turn = json!({"id": 7, "status": "failed", "error": error, "items": null});
        let params = json!({"threadId": "ours", "turn": turn});
        let Some(Notification::TurnCompleted(event)) =
            Notification::parse("turn/completed", &params)
        else {
            panic!("the end of the turn was lost");
        };
        assert_eq!(event.turn.id, 7);
        assert_eq!(event.turn.status.as_deref(), Some("failed"));
        assert_eq!(&*event.turn.error.message, "no");
    }
}
