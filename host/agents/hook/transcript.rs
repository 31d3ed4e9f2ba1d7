//! Reads an agent's own record of a conversation. The three formats share no kind of line, so each line
//! is taken by its shape, and one of an unknown shape is passed over.

use std::collections::{HashMap, HashSet};
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use crate::goal::Activity;

/// What a stretch of a transcript holds.
#[derive(Debug, Default)]
pub struct TranscriptSlice {
    pub activity: Vec<Activity>,
    /// The user wrote something.
    pub from_user: bool,
    /// Messages that wait for the agent to stop.
    pub queued: usize,
    /// Where its last whole line ends.
    pub end: u64,
    /// By message, since an agent writes a message in several lines that each repeat the count.
    tokens: HashMap<String, u64>,
    /// Gemini CLI writes a message again each time that it grows.
    seen: HashSet<String>,
    /// Nothing says where the goal's work starts, so it is taken to start at the user's last message.
    last_exchange_only: bool,
}

impl TranscriptSlice {
    pub fn read(_agent: super::HookAgent, path: &Path, from: Option<u64>) -> Result<Self> {
        let mut file = BufReader::new(fs_err::File::open(path)?);
        // A file that has shrunk was written anew.
        let from = from.filter(|from| *from <= transcript_length(path));
        let mut stretch = Self {
            end: from.unwrap_or(0),
            last_exchange_only: from.is_none(),
            ..Self::default()
        };
        file.seek(SeekFrom::Start(stretch.end))?;
        let mut bytes = Vec::new();
        while file.read_until(b'\n', &mut bytes)? > 0 {
            match serde_json::from_str(&String::from_utf8_lossy(&bytes)) {
                Ok(line) => stretch.take(&line),
                Err(_) if !bytes.ends_with(b"\n") => break,
                Err(_) => {}
            }
            stretch.end += bytes.len() as u64;
            bytes.clear();
        }
        Ok(stretch)
    }

    pub fn tokens(&self) -> u64 {
        self.tokens
            .values()
            .fold(0, |sum, tokens| sum.saturating_add(*tokens))
    }

    fn take(&mut self, line: &Value) {
        match line["type"].as_str().unwrap_or_default() {
            _ if line["isSidechain"] == true => {}
            "user" | "assistant" if line["message"].is_object() => self.take_claude(line),
            "queue-operation" => {
                self.queued = match line["operation"].as_str() {
                    Some("enqueue") => self.queued + 1,
                    Some("dequeue" | "remove") => self.queued.saturating_sub(1),
                    _ => 0,
                }
            }
            "attachment" if line["attachment"]["type"] == "queued_command" => {
                self.from_user |= is_from_user(&text_of(&line["attachment"]["prompt"]));
            }
            "response_item" => self.take_codex(&line["payload"]),
            "event_msg" if line["payload"]["type"] == "token_count" => {
                let info = &line["payload"]["info"];
                self.count(
                    &info["total_token_usage"],
                    &info["last_token_usage"],
                    &["total_tokens"],
                );
            }
            "user" => self.hear_prompt(&text_of(&line["content"])),
            "gemini" => self.take_gemini(line),
            _ => {}
        }
    }

    fn take_claude(&mut self, line: &Value) {
        let (message, content) = (&line["message"], &line["message"]["content"]);
        if line["type"] == "assistant" {
            let kinds = [
                "input_tokens",
                "cache_creation_input_tokens",
                "cache_read_input_tokens",
                "output_tokens",
            ];
            self.count(&message["id"], &message["usage"], &kinds);
            self.hear_message(text_of(content));
        } else if line["isMeta"] != true && line["isCompactSummary"] != true {
            self.hear_prompt(&text_of(content));
        }
        for block in content.as_array().into_iter().flatten() {
            match block["type"].as_str() {
                Some("tool_use") => self.hear_call(&block["name"], &block["input"]),
                Some("tool_result") => {
                    self.hear_result(text_of(&block["content"]), block["is_error"] == true)
                }
                _ => {}
            }
        }
    }

    fn take_codex(&mut self, item: &Value) {
        match (
            item["type"].as_str().unwrap_or_default(),
            item["role"].as_str(),
        ) {
            ("message", Some("assistant")) => self.hear_message(text_of(&item["content"])),
            ("message", Some("user")) => self.hear_prompt(&text_of(&item["content"])),
            ("function_call", _) => self.hear_call(&item["name"], &item["arguments"]),
            ("custom_tool_call", _) => self.hear_call(&item["name"], &item["input"]),
            ("local_shell_call" | "web_search_call", _) => {
                self.hear_call(&item["type"], &item["action"])
            }
            ("function_call_output" | "custom_tool_call_output", _) => {
                let output = text_of(&item["output"]);
                let mut header = output.lines().take_while(|line| *line != "Output:");
                let code = header.find_map(|line| line.strip_prefix("Process exited with code "));
                let failed = code.is_some_and(|code| code != "0");
                self.hear_result(output, failed);
            }
            _ => {}
        }
    }

    fn take_gemini(&mut self, line: &Value) {
        self.count(&line["id"], &line["tokens"], &["total"]);
        let text = text_of(&line["content"]);
        if self.seen.insert(format!("{} {text}", line["id"])) {
            self.hear_message(text);
        }
        for call in line["toolCalls"].as_array().into_iter().flatten() {
            if !call["result"].is_null() && self.seen.insert(call["id"].to_string()) {
                let response = &call["result"][0]["functionResponse"]["response"];
                self.hear_call(&call["name"], &call["args"]);
                self.hear_result(
                    text_of(&response["output"]) + &text_of(&response["error"]),
                    call["status"] != "success",
                );
            }
        }
    }

    fn count(&mut self, message: &Value, usage: &Value, kinds: &[&str]) {
        let tokens = kinds
            .iter()
            .filter_map(|kind| usage[kind].as_u64())
            .fold(0, u64::saturating_add);
        self.tokens.insert(message.to_string(), tokens);
    }

    fn hear_prompt(&mut self, text: &str) {
        if is_from_user(text) {
            self.from_user = true;
            if self.last_exchange_only {
                self.activity.clear();
                self.tokens.clear();
            }
        }
    }

    fn hear_message(&mut self, text: String) {
        self.activity
            .extend((!text.trim().is_empty()).then_some(Activity::Message(text)));
    }

    fn hear_call(&mut self, name: &Value, input: &Value) {
        let input = input
            .as_str()
            .map_or_else(|| input.to_string(), str::to_owned);
        self.activity.push(Activity::ToolCall {
            name: text_of(name),
            input,
        });
    }

    fn hear_result(&mut self, output: String, failed: bool) {
        self.activity.push(Activity::ToolResult { output, failed });
    }
}

/// 0 for a file that is not there yet.
pub fn transcript_length(path: &Path) -> u64 {
    path.metadata().map_or(0, |metadata| metadata.len())
}

/// Agents give the user's role to their own notices too, which they put in tags, and to goalpost's prompts.
pub fn is_from_user(text: &str) -> bool {
    let text = text.trim_start();
    !(text.is_empty()
        || text.starts_with('<')
        || text.starts_with("Stop hook feedback")
        || text.contains("</condition>"))
}

/// Content is a string, or a list of parts of which some are text.
fn text_of(content: &Value) -> String {
    let Some(parts) = content.as_array() else {
        return content.as_str().unwrap_or_default().to_owned();
    };
    let said = parts.iter().filter(|part| part["thought"] != true);
    said.filter_map(|part| part["text"].as_str())
        .collect::<Vec<_>>()
        .join("\n")
}
