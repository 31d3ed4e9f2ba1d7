//! The builtin worker's conversation, kept smaller than its model's context.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::model::Message;
use crate::store::{self, Document};

/// On the low side for code, which leaves room for the tools and the reply.
const BYTES_A_TOKEN: usize = 2;

#[derive(Default, Serialize, Deserialize)]
pub struct Memory {
    messages: Vec<Message>,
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
            text,
            calls,
            thinking,
        } => {
            text.len()
                + calls
                    .iter()
                    .map(|call| &call.input)
                    .chain(thinking)
                    .map(|value| value.to_string().len())
                    .sum::<usize>()
        }
    }
}

impl Memory {
    /// One that cannot be read starts empty, since every prompt stands alone.
    pub fn load(file: &Path, context_tokens: usize) -> Self {
        let stored = store::load(file)
            .ok()
            .flatten()
            .and_then(|Stored(value)| serde_json::from_value(value).ok());
        let mut memory = Self {
            budget: context_tokens * BYTES_A_TOKEN,
            ..stored.unwrap_or_default()
        };
        memory.drop_thinking();
        memory
    }

    /// It is saved unmasked, or a resumed model would write masks into the files that it had read.
    pub fn save(&mut self, file: &Path) -> Result<()> {
        if !std::mem::take(&mut self.unsaved) {
            return Ok(());
        }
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
        // Both APIs refuse a call that has no result, which a stopped turn leaves behind.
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
        self.push(Message::User(prompt.to_owned()));
    }

    fn bytes(&self) -> usize {
        self.messages.iter().map(size).sum()
    }

    /// Sheds much at once, because each shedding also ends the provider's cache of the conversation.
    pub fn make_room(&mut self) {
        if self.bytes() > self.budget {
            self.shed_to(self.budget / 2);
        }
    }

    /// Learns that the context is smaller than was thought. False when nothing more can go.
    pub fn overflowed(&mut self) -> bool {
        let before = self.bytes();
        self.budget = before * 3 / 4;
        self.shed_to(before / 2);
        self.bytes() < before
    }

    /// Its signature covers all that came before it, which shedding changes.
    fn drop_thinking(&mut self) {
        for message in &mut self.messages {
            if let Message::Assistant { thinking, .. } = message {
                thinking.clear();
            }
        }
    }

    /// Earlier turns go first, then this turn's oldest steps. Its prompt and its newest step stay.
    fn shed_to(&mut self, target: usize) {
        self.drop_thinking();
        let mut bytes = self.bytes();
        while bytes > target {
            let later = |from: usize, wanted: fn(&Message) -> bool| {
                self.messages
                    .iter()
                    .skip(from)
                    .position(wanted)
                    .map(|index| from + index)
            };
            let oldest_turn =
                later(1, |message| matches!(message, Message::User(_))).map(|next| 0..next);
            let oldest_step = || {
                later(2, |message| matches!(message, Message::Assistant { .. })).map(|next| 1..next)
            };
            let Some(oldest) = oldest_turn.or_else(oldest_step) else {
                break;
            };
            bytes -= self
                .messages
                .drain(oldest)
                .map(|message| size(&message))
                .sum::<usize>();
        }
    }
}
