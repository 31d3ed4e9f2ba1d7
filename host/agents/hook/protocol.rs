//! What an agent sends to its hook, and what it takes as an answer.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};

use super::HookAgent;
use crate::text::terminal::printable;

#[derive(Debug, Default, Deserialize)]
pub struct HookInput {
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
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HookEvent<'a> {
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

impl HookInput {
    pub fn event(&self) -> HookEvent<'_> {
        let why = self.source.as_deref().or(self.reason.as_deref());
        match (self.hook_event_name.as_deref().unwrap_or("Stop"), why) {
            ("Stop" | "AfterAgent", _) => HookEvent::Stop,
            ("UserPromptSubmit" | "BeforeAgent", _) => {
                HookEvent::Prompt(self.prompt.as_deref().unwrap_or_default())
            }
            ("SessionStart", Some("resume")) => HookEvent::Continued,
            ("SessionStart", Some("clear")) => HookEvent::AfterClear,
            ("SessionEnd", Some("clear")) => HookEvent::Cleared,
            ("SessionEnd", _) => HookEvent::Closed,
            _ => HookEvent::Other,
        }
    }

    /// `json` is what the agent wrote to the hook's stdin.
    pub fn parse(agent: HookAgent, json: &str) -> anyhow::Result<Self> {
        let input: Self = anyhow::Context::context(
            serde_json::from_str(&without_lone_surrogates(json)),
            "cannot read what the agent sent to its hook",
        )?;
        let event = input.hook_event_name.as_deref().unwrap_or_default();
        let has_event = |agent: &HookAgent| agent.turn_events().contains(&event);
        if !has_event(&agent)
            && let Some(other) = HookAgent::all().iter().find(|other| has_event(other))
        {
            return Err(crate::hint::hinted(
                format!("this hook is set up for {agent}, and `{event}` is an event of {other}"),
                format!("run `goalpost hook install {}`", other.name()),
            ));
        }
        Ok(input)
    }

    /// The agent's last message, which may not be in its transcript yet.
    pub fn last_reply(&self) -> Option<&str> {
        self.last_assistant_message
            .as_deref()
            .or(self.prompt_response.as_deref())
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
        let HookEvent::Prompt(prompt) = self.event() else {
            return None;
        };
        let rest = prompt.trim_start().strip_prefix("/goalpost")?;
        (rest.is_empty() || rest.starts_with(char::is_whitespace)).then(|| rest.trim())
    }
}

#[derive(Debug, PartialEq)]
pub enum HookReply {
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

impl HookReply {
    /// What goes on stdout. Codex drops a reply that has a key which it does not know.
    pub fn json(&self, agent: HookAgent) -> Option<Value> {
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

/// JavaScript writes these where it has cut a message through an emoji, and JSON parsers refuse them.
fn without_lone_surrogates(json: &str) -> std::borrow::Cow<'_, str> {
    if serde_json::from_str::<serde_json::Value>(json).is_ok() {
        return json.into();
    }
    regex::Regex::new(r"\\u[dD][89a-fA-F][0-9a-fA-F]{2}")
        .expect("a valid pattern")
        .replace_all(json, r"\ufffd")
}
