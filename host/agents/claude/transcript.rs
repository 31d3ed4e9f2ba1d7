//! Reads the transcript that Claude Code keeps of an interactive conversation.

use serde::Deserialize;
use serde_json::Value;

use super::protocol::{BlockKind, Message};
use crate::agents::content::Content;
use crate::agents::hook::{TranscriptReader, TranscriptSlice, is_from_user};
use crate::model::AnthropicUsage;
use crate::model::lenient::{self, lenient_structs};

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
enum Line {
    User(MessageLine),
    Assistant(MessageLine),
    /// The queue of messages that the user typed while the agent worked has changed.
    QueueOperation(QueueLine),
    Attachment(AttachmentLine),
    /// These lines are known, and hold no activity. Some hold a copy of a message.
    #[serde(rename = "system", alias = "summary", alias = "api-request-blob")]
    Ignored,
}

lenient_structs! {
    #[serde(rename_all = "camelCase")]
    struct LineHeader {
        /// This is set on the lines of a subagent.
        is_sidechain: bool,
    }

    #[serde(rename_all = "camelCase")]
    struct MessageLine {
        message: Option<Message>,
        is_meta: bool,
        is_compact_summary: bool,
    }

    struct QueueLine {
        operation: String,
    }

    struct AttachmentLine {
        attachment: Attachment,
    }

    struct Attachment {
        r#type: String,
        prompt: Content,
    }
}

pub struct ClaudeTranscript;

impl TranscriptReader for ClaudeTranscript {
    fn read_line(&mut self, line: &Value, slice: &mut TranscriptSlice) {
        let header: LineHeader = lenient::parse_or_default(line);
        if header.is_sidechain {
            return;
        }
        match lenient::parse(line) {
            Some(Line::User(line)) => read_user(line, slice),
            Some(Line::Assistant(line)) => read_assistant(line, slice),
            Some(Line::QueueOperation(line)) => {
                slice.queued = match line.operation.as_str() {
                    "enqueue" => slice.queued + 1,
                    "dequeue" | "remove" => slice.queued.saturating_sub(1),
                    _ => 0,
                };
            }
            Some(Line::Attachment(AttachmentLine { attachment })) => {
                if attachment.r#type == "queued_command" {
                    slice.from_user |= is_from_user(&attachment.prompt.text());
                }
            }
            Some(Line::Ignored) | None => {}
        }
    }
}

fn read_user(line: MessageLine, slice: &mut TranscriptSlice) {
    let Some(message) = line.message else { return };
    if !line.is_meta && !line.is_compact_summary {
        slice.add_prompt(&message.content.text());
    }
    read_tool_blocks(&message, slice);
}

fn read_assistant(line: MessageLine, slice: &mut TranscriptSlice) {
    let Some(message) = line.message else { return };
    let tokens = message.usage.as_ref().map_or(0, AnthropicUsage::total);
    slice.set_tokens(message.id.clone(), tokens);
    slice.add_message(message.content.text());
    read_tool_blocks(&message, slice);
}

fn read_tool_blocks(message: &Message, slice: &mut TranscriptSlice) {
    for block in message.content.parts() {
        match block.kind {
            BlockKind::ToolUse => slice.add_tool_call(&block.name, &block.input),
            BlockKind::ToolResult => slice.add_tool_result(block.content.text(), block.is_error),
            BlockKind::Text | BlockKind::Other => {}
        }
    }
}
