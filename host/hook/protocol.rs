//! What an agent sends to its hook, and what it takes as an answer.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};

use super::Agent;
use crate::transcript::printable;

#[derive(Debug, Default, Deserialize)]
pub struct Input {
    pub session_id: String,
    pub transcript_path: Option<PathBuf>,
    pub cwd: Option<PathBuf>,
    hook_event_name: Option<String>,
    /// Why a conversation starts.
    source: Option<String>,
    /// Why it ends.
    reason: Option<String>,
    prompt: Option<String>,
    pub last_assistant_message: Option<String>,
    /// Gemini CLI's replies since the user last wrote, all in one.
    pub prompt_response: Option<String>,
    background_tasks: Option<Vec<Value>>,
    turn_id: Option<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Moment<'a> {
    Stop,
    Prompt(&'a str),
    /// An earlier conversation is opened again.
    Continued,
    /// `/clear` has ended this conversation.
    Cleared,
    /// This conversation takes the place of one that was cleared.
    AfterClear,
    Closed,
    Other,
}

impl Input {
    pub fn moment(&self) -> Moment<'_> {
        let why = self.source.as_deref().or(self.reason.as_deref());
        match (self.hook_event_name.as_deref().unwrap_or("Stop"), why) {
            ("Stop" | "AfterAgent", _) => Moment::Stop,
            ("UserPromptSubmit" | "BeforeAgent", _) => {
                Moment::Prompt(self.prompt.as_deref().unwrap_or_default())
            }
            ("SessionStart", Some("resume")) => Moment::Continued,
            ("SessionStart", Some("clear")) => Moment::AfterClear,
            ("SessionEnd", Some("clear")) => Moment::Cleared,
            ("SessionEnd", _) => Moment::Closed,
            _ => Moment::Other,
        }
    }

    /// For a hook entry that does not name its agent.
    pub fn likely_agent(&self) -> Agent {
        match self.hook_event_name.as_deref() {
            Some("AfterAgent" | "BeforeAgent") => Agent::Gemini,
            _ if self.turn_id.is_some() => Agent::Codex,
            _ => Agent::Claude,
        }
    }

    /// The IDs of the background tasks that have not finished.
    pub fn running_tasks(&self) -> Vec<String> {
        let running = |task: &&Value| {
            task["status"]
                .as_str()
                .is_none_or(|status| matches!(status, "running" | "pending"))
        };
        let id = |task: &Value| task["id"].as_str().unwrap_or_default().to_owned();
        self.background_tasks
            .iter()
            .flatten()
            .filter(running)
            .map(id)
            .collect()
    }

    /// What follows `/goalpost`, if that is what the user typed.
    pub fn command(&self) -> Option<&str> {
        let Moment::Prompt(prompt) = self.moment() else {
            return None;
        };
        let rest = prompt.trim_start().strip_prefix("/goalpost")?;
        (rest.is_empty() || rest.starts_with(char::is_whitespace)).then(|| rest.trim())
    }
}

#[derive(Debug, PartialEq)]
pub enum Reply {
    Nothing,
    /// The agent carries on as it would have, and the user sees this.
    Tell(String),
    /// The agent may not stop, and gets this prompt.
    KeepWorking(String),
    /// The user's message goes to the model, together with `prompt`.
    Begin {
        note: String,
        prompt: String,
    },
    /// The user's message goes no further, and this is its answer.
    Answer(String),
    /// Rouses an agent that has stopped.
    Wake(String),
}

impl Reply {
    /// What goes on stdout. Codex drops a reply that has a key which it does not know.
    pub fn json(&self, agent: Agent) -> Option<Value> {
        let [_, event] = agent.turn_events();
        Some(match self {
            Self::Nothing | Self::Wake(_) => return None,
            Self::Tell(note) => json!({"systemMessage": format!("goalpost: {}", printable(note))}),
            Self::KeepWorking(prompt) => json!({"decision": "block", "reason": prompt}),
            Self::Begin { note, prompt } => json!({
                "systemMessage": printable(note),
                "hookSpecificOutput": {"hookEventName": event, "additionalContext": prompt},
            }),
            Self::Answer(text) => json!({
                "decision": "block",
                "reason": printable(text),
                "hookSpecificOutput": {"hookEventName": event, "suppressOriginalPrompt": true},
            }),
        })
    }
}
