//! The items of a Codex turn, and how they map to tool calls and results.

use serde::Deserialize;

use crate::goal::Activity;
use crate::model::lenient::{List, Text, lenient_structs};

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ItemKind {
    AgentMessage,
    CommandExecution,
    FileChange,
    McpToolCall,
    DynamicToolCall,
    CollabAgentToolCall,
    WebSearch,
    ImageView,
    #[default]
    #[serde(rename = "userMessage", alias = "reasoning", alias = "plan")]
    Other,
}

lenient_structs! {
    /// An item of any kind. Each kind fills only some of the fields.
    #[serde(rename_all = "camelCase")]
    pub struct Item {
        #[serde(rename = "type")]
        pub kind: ItemKind,
        pub id: Text,
        pub text: Text,
        command: Text,
        changes: List<FileChange>,
        server: Text,
        tool: Text,
        arguments: Text,
        prompt: Text,
        query: Text,
        path: Text,
        pub aggregated_output: Option<Text>,
        error: ToolError,
        result: ToolOutput,
        status: Option<Text>,
        exit_code: i64,
    }

    struct FileChange {
        kind: ChangeKind,
        path: Text,
        diff: Text,
    }

    struct ChangeKind {
        r#type: Text,
        move_path: Option<Text>,
    }

    struct ToolError {
        message: Option<Text>,
    }

    struct ToolOutput {
        content: Option<Text>,
    }
}

impl Item {
    /// The tool's name and its input, or `None` if the item is not a tool call.
    pub fn tool_call(&self) -> Option<(String, String)> {
        Some(match self.kind {
            ItemKind::CommandExecution => ("shell".to_owned(), self.command.to_string()),
            ItemKind::FileChange => ("apply_patch".to_owned(), self.describe_changes()),
            ItemKind::McpToolCall => (
                format!("{}.{}", self.server, self.tool),
                self.arguments.to_string(),
            ),
            ItemKind::DynamicToolCall => (self.tool.to_string(), self.arguments.to_string()),
            ItemKind::CollabAgentToolCall => (self.tool.to_string(), self.prompt.to_string()),
            ItemKind::WebSearch => ("web_search".to_owned(), self.query.to_string()),
            ItemKind::ImageView => ("view_image".to_owned(), self.path.to_string()),
            ItemKind::AgentMessage | ItemKind::Other => return None,
        })
    }

    /// Lists all files before any diff, so that a truncated permission request still names them
    /// all.
    fn describe_changes(&self) -> String {
        let changes = || self.changes.iter();
        let files = changes().map(|change| match &change.kind.move_path {
            Some(target) => format!("move {} to {target}", change.path),
            None => format!("{} {}", change.kind.r#type, change.path),
        });
        let diffs = changes().map(|change| change.diff.to_string());
        files.chain(diffs).collect::<Vec<_>>().join("\n")
    }

    pub fn tool_result(&self) -> Activity {
        let candidates = [
            &self.aggregated_output,
            &self.error.message,
            &self.result.content,
            &self.status,
        ];
        let text = candidates
            .into_iter()
            .find_map(Option::as_deref)
            .unwrap_or_default();
        let output = match self.exit_code {
            0 => text.to_owned(),
            code => format!("{}\n(exit code {code})", text.trim_end()),
        };
        let has_bad_status = matches!(self.status.as_deref(), Some("failed" | "declined"));
        Activity::ToolResult {
            output,
            failed: self.exit_code != 0 || has_bad_status,
        }
    }
}
