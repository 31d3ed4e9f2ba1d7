//! Reads a part of an agent's own record of a conversation, which has one JSON value per line.
//! Each agent's folder has the [`TranscriptReader`] that understands its lines.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::HookAgent;
use crate::agents;
use crate::goal::Activity;

pub trait TranscriptReader {
    /// Adds what `line` holds to `slice`. A line that is not understood adds nothing.
    fn read_line(&mut self, line: &Value, slice: &mut TranscriptSlice);
}

/// What a transcript holds from some offset to its end.
#[derive(Debug, Default)]
pub struct TranscriptSlice {
    pub activity: Vec<Activity>,
    /// Whether the user wrote a message.
    pub from_user: bool,
    /// The number of the user's messages that wait for the agent to stop.
    pub queued: usize,
    /// The offset at which the last whole line ends.
    pub end: u64,
    /// Tokens are kept by message, because an agent may repeat a message's count in several lines.
    tokens: HashMap<Value, u64>,
    /// No offset says where the goal's work starts, so it starts at the user's last message.
    starts_at_last_prompt: bool,
}

impl TranscriptSlice {
    /// Reads from the offset `from`, or from the user's last message if there is no offset.
    pub fn read(agent: HookAgent, path: &Path, from: Option<u64>) -> Result<Self> {
        let mut file = BufReader::new(fs_err::File::open(path)?);
        // A file that is now shorter than the offset was rewritten, so the offset means nothing.
        let from = from.filter(|from| *from <= transcript_length(path));
        let mut slice = Self {
            end: from.unwrap_or(0),
            starts_at_last_prompt: from.is_none(),
            ..Self::default()
        };
        file.seek(SeekFrom::Start(slice.end))?;
        let mut reader = (agent.dialect().transcript_reader)();
        let mut bytes = Vec::new();
        while file.read_until(b'\n', &mut bytes)? > 0 {
            let line = String::from_utf8_lossy(&bytes);
            match agents::json::parse(line.as_bytes()) {
                Ok(json) => reader.read_line(&json, &mut slice),
                // The agent is still writing this line, so it is left for the next read.
                Err(_) if !line.ends_with('\n') => break,
                Err(_) => tracing::warn!(line = line.trim_end(), "transcript line is not JSON"),
            }
            slice.end += bytes.len() as u64;
            bytes.clear();
        }
        Ok(slice)
    }

    pub fn tokens(&self) -> u64 {
        self.tokens.values().copied().fold(0, u64::saturating_add)
    }

    /// Sets the tokens of one message, in place of any earlier count for it.
    pub(in crate::agents) fn set_tokens(&mut self, message_id: Value, tokens: u64) {
        self.tokens.insert(message_id, tokens);
    }

    /// Takes a message that has the user's role, whether or not the user wrote it.
    pub(in crate::agents) fn add_prompt(&mut self, text: &str) {
        if !is_from_user(text) {
            return;
        }
        self.from_user = true;
        if self.starts_at_last_prompt {
            self.activity.clear();
            self.tokens.clear();
        }
    }

    pub(in crate::agents) fn add_message(&mut self, text: String) {
        if !text.trim().is_empty() {
            self.activity.push(Activity::Message(text));
        }
    }

    pub(in crate::agents) fn add_tool_call(&mut self, name: &str, input: &Value) {
        let input = match input {
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        self.activity.push(Activity::ToolCall {
            name: name.to_owned(),
            input,
        });
    }

    pub(in crate::agents) fn add_tool_result(&mut self, output: String, failed: bool) {
        self.activity.push(Activity::ToolResult { output, failed });
    }
}

/// The length in bytes, which is 0 for a file that does not exist yet.
pub fn transcript_length(path: &Path) -> u64 {
    path.metadata().map_or(0, |metadata| metadata.len())
}

/// Whether a person wrote `text`. Agents also give the user's role to their own notices, which they
/// put in tags, to a hook's feedback, and to goalpost's prompts.
pub fn is_from_user(text: &str) -> bool {
    let text = text.trim_start();
    let is_notice = text.starts_with('<') || text.starts_with("Stop hook feedback");
    let is_our_prompt = text.contains("</condition>");
    !text.is_empty() && !is_notice && !is_our_prompt
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_with_a_lone_surrogate_is_read() {
        let line = r#"{"type":"assistant","message":{"role":"assistant","content":[{"type":"text","text":"cut \ud83d"}]}}"#;
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, format!("{line}\n")).unwrap();
        let slice = TranscriptSlice::read(HookAgent::Claude, file.path(), Some(0)).unwrap();
        assert!(
            matches!(&slice.activity[..], [Activity::Message(text)] if text == "cut \u{fffd}"),
            "{slice:?}"
        );
    }
}
