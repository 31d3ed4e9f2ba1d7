//! The messages of the Agent Client Protocol. This is the only file that uses its schema crate,
//! whose API changes often.
//!
//! Our requests, the method names and the enums come from the crate. The agent's messages are read
//! into lenient structs instead, because the crate's reject a whole message that lacks a field
//! which goalpost never reads, such as the label of a permission option.

use std::path::{Path, PathBuf};

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1::{self as schema, AGENT_METHOD_NAMES, CLIENT_METHOD_NAMES};
pub use agent_client_protocol_schema::v1::{PermissionOptionKind, StopReason, ToolCallStatus};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::agents::content::TextPart;
use crate::agents::rpc::{CLIENT_NAME, CLIENT_VERSION, Call};
use crate::model::lenient::{List, Text, lenient_structs};

pub const VERSION: u16 = ProtocolVersion::V1.as_u16();
pub const SESSION_UPDATE: &str = CLIENT_METHOD_NAMES.session_update;
pub const REQUEST_PERMISSION: &str = CLIENT_METHOD_NAMES.session_request_permission;

pub fn is_auth_required(error_code: i64) -> bool {
    error_code == i64::from(i32::from(schema::ErrorCode::AuthRequired))
}

/// The request offers no file access and no terminal, so the agent works with its own tools and
/// under its own permissions.
pub fn initialize() -> Call {
    let client = schema::Implementation::new(CLIENT_NAME, CLIENT_VERSION);
    let request = schema::InitializeRequest::new(ProtocolVersion::V1).client_info(client);
    Call::new(AGENT_METHOD_NAMES.initialize, request)
}

pub fn authenticate(method: &str) -> Call {
    Call::new(
        AGENT_METHOD_NAMES.authenticate,
        schema::AuthenticateRequest::new(method.to_owned()),
    )
}

pub fn new_session(folder: &Path) -> Call {
    let request = schema::NewSessionRequest::new(as_utf8(folder));
    Call::new(AGENT_METHOD_NAMES.session_new, request)
}

/// Reopens a session, and makes the agent replay its history.
pub fn load_session(session_id: &str, folder: &Path) -> Call {
    let request = schema::LoadSessionRequest::new(session_id.to_owned(), as_utf8(folder));
    Call::new(AGENT_METHOD_NAMES.session_load, request)
}

/// The crate leaves an empty `mcpServers` out of this one request, but an agent may require it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ResumeSession {
    #[serde(flatten)]
    request: schema::ResumeSessionRequest,
    mcp_servers: Vec<schema::McpServer>,
}

/// Reopens a session without a replay.
pub fn resume_session(session_id: &str, folder: &Path) -> Call {
    let request = ResumeSession {
        request: schema::ResumeSessionRequest::new(session_id.to_owned(), as_utf8(folder)),
        mcp_servers: Vec::new(),
    };
    Call::new(AGENT_METHOD_NAMES.session_resume, request)
}

pub fn set_mode(session_id: &str, mode: &str) -> Call {
    let request = schema::SetSessionModeRequest::new(session_id.to_owned(), mode.to_owned());
    Call::new(AGENT_METHOD_NAMES.session_set_mode, request)
}

pub fn set_config_option(session_id: &str, option_id: &str, value: &str) -> Call {
    let request = schema::SetSessionConfigOptionRequest::new(
        session_id.to_owned(),
        option_id.to_owned(),
        value,
    );
    Call::new(AGENT_METHOD_NAMES.session_set_config_option, request)
}

pub fn prompt(session_id: &str, text: &str) -> Call {
    let request = schema::PromptRequest::new(session_id.to_owned(), vec![text.into()]);
    Call::new(AGENT_METHOD_NAMES.session_prompt, request)
}

pub fn cancel(session_id: &str) -> Call {
    let notification = schema::CancelNotification::new(session_id.to_owned());
    Call::new(AGENT_METHOD_NAMES.session_cancel, notification)
}

/// A path that is not UTF-8 cannot be serialised as JSON.
fn as_utf8(path: &Path) -> PathBuf {
    PathBuf::from(path.to_string_lossy().into_owned())
}

#[derive(Serialize)]
pub struct PermissionResponse {
    pub outcome: PermissionOutcome,
}

/// Unlike the crate's type, this returns an option's ID as it came, even if it is not a string.
#[derive(Serialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum PermissionOutcome {
    Selected {
        #[serde(rename = "optionId")]
        option_id: Value,
    },
    Cancelled,
}

#[derive(Default, Deserialize)]
#[serde(tag = "sessionUpdate", rename_all = "snake_case")]
pub enum SessionUpdate {
    AgentMessageChunk(MessageChunk),
    ToolCall(ToolCallUpdate),
    ToolCallUpdate(ToolCallUpdate),
    UsageUpdate(UsageUpdate),
    /// These updates are known, and mean nothing for the goal.
    #[default]
    #[serde(rename = "plan", alias = "agent_thought_chunk")]
    #[serde(alias = "user_message_chunk", alias = "available_commands_update")]
    #[serde(alias = "current_mode_update", alias = "config_option_update")]
    #[serde(alias = "session_info_update")]
    Ignored,
}

lenient_structs! {
    #[serde(rename_all = "camelCase")]
    pub struct InitializeResponse {
        pub protocol_version: Value,
        pub agent_capabilities: AgentCapabilities,
        pub auth_methods: List<AuthMethod>,
    }

    pub struct AuthMethod {
        pub id: Text,
        /// A method of the type `terminal` is a program for the user to run.
        pub r#type: Text,
    }

    #[serde(rename_all = "camelCase")]
    pub struct AgentCapabilities {
        pub load_session: bool,
        pub session_capabilities: SessionCapabilities,
    }

    pub struct SessionCapabilities {
        pub resume: Option<Map<String, Value>>,
    }

    /// The response to a request that creates, loads or resumes a session.
    #[serde(rename_all = "camelCase")]
    pub struct SessionInfo {
        pub session_id: Text,
        pub modes: Modes,
        pub config_options: List<ConfigOption>,
    }

    #[serde(rename_all = "camelCase")]
    pub struct Modes {
        pub current_mode_id: Text,
        pub available_modes: List<Mode>,
    }

    pub struct Mode {
        pub id: Text,
    }

    #[serde(rename_all = "camelCase")]
    pub struct ConfigOption {
        pub id: Text,
        pub category: String,
        pub current_value: Text,
        pub options: List<ConfigChoice>,
    }

    pub struct ConfigChoice {
        pub value: Text,
    }

    #[serde(rename_all = "camelCase")]
    pub struct SessionNotification {
        pub session_id: Option<String>,
        pub update: SessionUpdate,
    }

    #[serde(rename_all = "camelCase")]
    pub struct MessageChunk {
        pub message_id: Value,
        pub content: TextPart,
    }

    /// A new tool call, or the fields of one that have changed.
    #[serde(rename_all = "camelCase")]
    pub struct ToolCallUpdate {
        pub tool_call_id: Text,
        pub status: Option<ToolCallStatus>,
        pub kind: Option<String>,
        pub title: Option<Text>,
        pub raw_input: Option<Text>,
        pub raw_output: Option<Value>,
        pub content: Option<List<ToolContent>>,
    }

    pub struct ToolContent {
        pub r#type: String,
        pub content: TextPart,
        pub path: Text,
    }

    pub struct UsageUpdate {
        /// The cost of the whole session so far.
        pub cost: Cost,
    }

    pub struct Cost {
        pub amount: Option<f64>,
        pub currency: String,
    }

    #[serde(rename_all = "camelCase")]
    pub struct PermissionRequest {
        pub tool_call: ToolCallUpdate,
        pub options: List<PermissionOption>,
    }

    #[serde(rename_all = "camelCase")]
    pub struct PermissionOption {
        pub option_id: Value,
        pub kind: Option<PermissionOptionKind>,
    }

    #[serde(rename_all = "camelCase")]
    pub struct PromptResponse {
        /// This stays a string, so that a reason which the crate does not know can be shown.
        pub stop_reason: Option<String>,
        pub usage: TurnUsage,
    }

    #[serde(rename_all = "camelCase")]
    pub struct TurnUsage {
        pub total_tokens: u64,
    }
}

/// Returns `None` for a reason that the crate does not know.
pub fn stop_reason(name: &str) -> Option<StopReason> {
    serde_json::from_value(name.into()).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::lenient::parse_or_default;

    #[test]
    fn session_requests_name_the_folder_and_no_servers() {
        let folder = Path::new("/work");
        let reopened = json!({"cwd": "/work", "mcpServers": [], "sessionId": "s"});
        assert_eq!(
            new_session(folder).params,
            json!({"cwd": "/work", "mcpServers": []})
        );
        assert_eq!(load_session("s", folder).params, reopened);
        assert_eq!(resume_session("s", folder).params, reopened);
    }

    #[test]
    fn a_permission_request_with_odd_fields_keeps_its_options() {
        let request: PermissionRequest = parse_or_default(&json!({
            "toolCall": {"kind": "new", "status": "new", "content": "text"},
            "options": [1, {"optionId": "a", "kind": "new"}, {"optionId": 2, "kind": "allow_once"}],
        }));
        assert_eq!(request.tool_call.kind.as_deref(), Some("new"));
        let last = request.options.last().unwrap();
        assert_eq!(last.kind, Some(PermissionOptionKind::AllowOnce));
        assert_eq!(last.option_id, 2);
    }
}
