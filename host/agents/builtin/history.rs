//! The builtin worker's conversation, which is trimmed to fit in the model's context window.

use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::model::Message;
use crate::store::{self, Document};

/// This estimate is low for code, which leaves room for the tool definitions and the reply.
const BYTES_PER_TOKEN: usize = 2;

#[derive(Default, Serialize, Deserialize)]
pub struct History {
    messages: Vec<Message>,
    /// The size in bytes above which old messages are dropped.
    #[serde(skip)]
    budget: usize,
    #[serde(skip)]
    unsaved: bool,
}

#[derive(Serialize, Deserialize)]
struct Stored(serde_json::Value);

impl Document for Stored {
    const VERSION: u32 = 1;
}

fn size(message: &Message) -> usize {
    match message {
        Message::User(text) | Message::ToolResult { output: text, .. } => text.len(),
        Message::Assistant {
            original: Some(original),
            ..
        } => original
            .values()
            .iter()
            .map(|value| value.to_string().len())
            .sum(),
        Message::Assistant {
            text,
            calls,
            thinking,
            ..
        } => {
            let values = calls.iter().map(|call| &call.input).chain(thinking);
            let json_bytes: usize = values.map(|value| value.to_string().len()).sum();
            text.len() + json_bytes
        }
    }
}

impl History {
    /// A file that cannot be read gives an empty history, which works because every prompt is
    /// complete.
    pub fn load(file: &Path, context_tokens: usize) -> Self {
        let stored = store::load(file)
            .ok()
            .flatten()
            .and_then(|Stored(value)| serde_json::from_value(value).ok());
        let mut history = Self {
            budget: context_tokens * BYTES_PER_TOKEN,
            ..stored.unwrap_or_default()
        };
        history.drop_thinking();
        history
    }

    /// Saves the history unmasked. Otherwise a resumed model would write masks into files it had
    /// read.
    pub fn save(&mut self, file: &Path) -> Result<()> {
        if !self.unsaved {
            return Ok(());
        }
        self.unsaved = false;
        store::save(file, &Stored(serde_json::to_value(&*self)?))
    }

    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    pub fn clear(&mut self) {
        self.messages.clear();
    }

    pub fn push(&mut self, message: Message) {
        self.messages.push(message);
        self.unsaved = true;
    }

    pub fn begin_turn(&mut self, prompt: &str) {
        self.fail_unanswered_calls();
        self.push(Message::User(prompt.to_owned()));
    }

    /// A stopped turn can leave tool calls without a result, which both APIs reject.
    fn fail_unanswered_calls(&mut self) {
        let answered = self
            .messages
            .iter()
            .rev()
            .take_while(|message| matches!(message, Message::ToolResult { .. }))
            .count();
        if let Some(Message::Assistant { calls, .. }) = self.messages.iter().rev().nth(answered) {
            let stopped = |id: &String| Message::ToolResult {
                id: id.clone(),
                output: "The turn was stopped.".to_owned(),
                failed: true,
            };
            let missing: Vec<Message> = calls
                .iter()
                .skip(answered)
                .map(|call| stopped(&call.id))
                .collect();
            self.messages.extend(missing);
        }
    }

    fn bytes(&self) -> usize {
        self.messages.iter().map(size).sum()
    }

    /// Trims to half of the budget at once, because each trim invalidates the provider's prompt
    /// cache.
    pub fn trim_to_budget(&mut self) {
        if self.bytes() > self.budget {
            self.trim_to(self.budget / 2);
        }
    }

    /// Lowers the budget and trims, after the model has rejected the history as too long. Returns
    /// whether anything could be dropped.
    pub fn shrink_after_overflow(&mut self) -> bool {
        let before = self.bytes();
        self.budget = before * 3 / 4;
        self.trim_to(before / 2);
        self.bytes() < before
    }

    /// A thinking block's signature covers all earlier messages, so trimming would invalidate it.
    fn drop_thinking(&mut self) {
        for message in &mut self.messages {
            if let Message::Assistant { thinking, .. } = message {
                thinking.clear();
            }
        }
    }

    /// Drops the oldest messages until at most `target` bytes are left, or no more can be dropped.
    fn trim_to(&mut self, target: usize) {
        self.drop_thinking();
        let mut bytes = self.bytes();
        while bytes > target {
            let Some(oldest) = self.oldest_droppable() else {
                break;
            };
            for message in self.messages.drain(oldest) {
                bytes -= size(&message);
            }
        }
    }

    /// The oldest earlier turn, or else the oldest step of this turn. This turn's prompt and its
    /// newest step are never dropped.
    fn oldest_droppable(&self) -> Option<Range<usize>> {
        let is_prompt = |message: &Message| matches!(message, Message::User(_));
        let is_reply = |message: &Message| matches!(message, Message::Assistant { .. });
        if let Some(second_turn) = self.position_from(1, is_prompt) {
            return Some(0..second_turn);
        }
        let second_step = self.position_from(2, is_reply)?;
        Some(1..second_step)
    }

    fn position_from(&self, start: usize, is_wanted: impl Fn(&Message) -> bool) -> Option<usize> {
        (start..self.messages.len()).find(|&index| is_wanted(&self.messages[index]))
    }
}
