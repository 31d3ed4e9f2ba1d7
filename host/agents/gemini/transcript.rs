//! Reads the transcript that Gemini CLI keeps of an interactive conversation.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::Value;

use crate::agents::content::{Content, Part};
use crate::agents::hook::{TranscriptReader, TranscriptSlice};
use crate::model::lenient::{self, lenient_structs};

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum LineKind {
    User,
    Gemini,
    /// This also covers lines without a type, which hold the conversation's metadata.
    #[default]
    #[serde(rename = "info", alias = "warning", alias = "error")]
    Other,
}

lenient_structs! {
    #[serde(rename_all = "camelCase")]
    struct Line {
        #[serde(rename = "type")]
        kind: LineKind,
        id: Value,
        content: Content<GeminiPart>,
        tokens: Tokens,
        tool_calls: lenient::List<ToolCall>,
    }

    struct GeminiPart {
        text: Option<String>,
        thought: bool,
    }

    struct Tokens {
        total: u64,
    }

    struct ToolCall {
        id: Value,
        name: String,
        args: Value,
        status: String,
        /// This is null until the call ends, and then a list of [`ResultPart`].
        result: Value,
    }

    #[serde(rename_all = "camelCase")]
    struct ResultPart {
        function_response: FunctionResponse,
    }

    struct FunctionResponse {
        response: ToolResponse,
    }

    struct ToolResponse {
        output: Content<GeminiPart>,
        error: Content<GeminiPart>,
    }
}

impl Part for GeminiPart {
    fn text(&self) -> Option<&str> {
        if self.thought {
            None
        } else {
            self.text.as_deref()
        }
    }
}

impl ToolCall {
    fn output(&self) -> String {
        let first: Option<ResultPart> = self.result.get(0).and_then(lenient::parse);
        let response = first.unwrap_or_default().function_response.response;
        response.output.text() + &response.error.text()
    }
}

/// Gemini CLI writes a message again each time that it grows, so this remembers what it has read.
#[derive(Default)]
pub struct GeminiTranscript {
    /// The ID and the text of each message.
    seen_messages: HashSet<(Value, String)>,
    /// The ID of each tool call that has ended.
    seen_calls: HashSet<Value>,
}

impl TranscriptReader for GeminiTranscript {
    fn read_line(&mut self, line: &Value, slice: &mut TranscriptSlice) {
        let line: Line = lenient::parse_or_default(line);
        match line.kind {
            LineKind::User => slice.add_prompt(&line.content.text()),
            LineKind::Gemini => self.read_reply(&line, slice),
            LineKind::Other => {}
        }
    }
}

impl GeminiTranscript {
    fn read_reply(&mut self, line: &Line, slice: &mut TranscriptSlice) {
        slice.set_tokens(line.id.clone(), line.tokens.total);
        let text = line.content.text();
        let is_new = self.seen_messages.insert((line.id.clone(), text.clone()));
        if is_new {
            slice.add_message(text);
        }
        for call in line.tool_calls.iter().filter(|call| !call.result.is_null()) {
            let is_new = self.seen_calls.insert(call.id.clone());
            if is_new {
                slice.add_tool_call(&call.name, &call.args);
                slice.add_tool_result(call.output(), call.status != "success");
            }
        }
    }
}
