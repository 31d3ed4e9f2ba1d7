//! Reads the transcript that Codex keeps of an interactive conversation, which it calls a rollout.

use serde::Deserialize;
use serde_json::Value;

use crate::agents::content::Content;
use crate::agents::hook::{TranscriptReader, TranscriptSlice};
use crate::model::lenient::{self, lenient_structs};

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Line {
    ResponseItem {
        payload: Box<ResponseItem>,
    },
    EventMsg {
        payload: EventMessage,
    },
    /// These lines are known, and hold no activity.
    #[serde(rename = "session_meta", alias = "turn_context", alias = "compacted")]
    Ignored,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum ItemKind {
    Message,
    FunctionCall,
    CustomToolCall,
    LocalShellCall,
    WebSearchCall,
    FunctionCallOutput,
    CustomToolCallOutput,
    #[default]
    #[serde(rename = "reasoning")]
    Other,
}

lenient_structs! {
    /// An item of the Responses API. Each kind fills only some of the fields.
    struct ResponseItem {
        #[serde(rename = "type")]
        kind: ItemKind,
        role: String,
        content: Content,
        name: String,
        arguments: Value,
        input: Value,
        action: Value,
        output: Content,
    }

    struct EventMessage {
        r#type: String,
        info: TokenInfo,
    }

    struct TokenInfo {
        /// Codex may repeat a count. The running total identifies it, since it has no ID.
        total_token_usage: Value,
        last_token_usage: TokenUsage,
    }

    struct TokenUsage {
        total_tokens: u64,
    }
}

pub struct CodexTranscript;

impl TranscriptReader for CodexTranscript {
    fn read_line(&mut self, line: &Value, slice: &mut TranscriptSlice) {
        match lenient::parse(line) {
            Some(Line::ResponseItem { payload }) => read_item(&payload, slice),
            Some(Line::EventMsg { payload }) if payload.r#type == "token_count" => {
                let info = payload.info;
                slice.set_tokens(info.total_token_usage, info.last_token_usage.total_tokens);
            }
            _ => {}
        }
    }
}

fn read_item(item: &ResponseItem, slice: &mut TranscriptSlice) {
    match item.kind {
        ItemKind::Message if item.role == "assistant" => slice.add_message(item.content.text()),
        ItemKind::Message if item.role == "user" => slice.add_prompt(&item.content.text()),
        ItemKind::FunctionCall => slice.add_tool_call(&item.name, &item.arguments),
        ItemKind::CustomToolCall => slice.add_tool_call(&item.name, &item.input),
        ItemKind::LocalShellCall => slice.add_tool_call("local_shell_call", &item.action),
        ItemKind::WebSearchCall => slice.add_tool_call("web_search_call", &item.action),
        ItemKind::FunctionCallOutput | ItemKind::CustomToolCallOutput => {
            let output = item.output.text();
            let failed = has_nonzero_exit_code(&output);
            slice.add_tool_result(output, failed);
        }
        ItemKind::Message | ItemKind::Other => {}
    }
}

/// Codex gives a command's exit code only as text, in the lines before `Output:`.
fn has_nonzero_exit_code(output: &str) -> bool {
    output
        .lines()
        .take_while(|line| *line != "Output:")
        .find_map(|line| line.strip_prefix("Process exited with code "))
        .is_some_and(|code| code != "0")
}
