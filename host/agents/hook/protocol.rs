//! The JSON that an agent sends to its hook, and the JSON that it accepts as the answer.

use std::path::PathBuf;

use anyhow::Context;
use serde::Deserialize;
use serde_json::{Value, json};

use super::HookAgent;
use crate::agents;
use crate::hint::hinted;
use crate::model::lenient::{self, lenient_structs};
use crate::text::terminal::printable;

#[derive(Debug, Default, Deserialize)]
pub struct HookInput {
    /// The agent that sent this, as named on the hook's command line.
    #[serde(skip)]
    agent: HookAgent,
    pub session_id: String,
    pub transcript_path: Option<PathBuf>,
    pub cwd: Option<PathBuf>,
    hook_event_name: Option<String>,
    /// Why a conversation starts.
    source: Option<String>,
    /// Why a conversation ends.
    reason: Option<String>,
    prompt: Option<String>,
    pub last_assistant_message: Option<String>,
    /// All replies since the user last wrote. Some agents send this in place of the last message.
    pub prompt_response: Option<String>,
    /// Each item should be a [`BackgroundTask`]. One that is not still counts as running.
    background_tasks: Option<Vec<Value>>,
}

lenient_structs! {
    struct BackgroundTask {
        id: String,
        status: Option<String>,
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HookEvent<'a> {
    /// The agent has ended its turn.
    Stop,
    /// The turn ended because the model's service failed.
    Failed,
    /// The user has sent this message.
    Prompt(&'a str),
    /// An earlier conversation is opened again.
    Resumed,
    /// `/clear` has ended this conversation.
    Cleared,
    /// This conversation takes the place of one that was cleared.
    AfterClear,
    /// The conversation has ended for any other reason.
    Closed,
    Other,
}

impl HookInput {
    /// `json` is what the agent wrote to the hook's stdin.
    pub fn parse(agent: HookAgent, json: &str) -> anyhow::Result<Self> {
        let input: Self =
            agents::json::parse(json).context("cannot read what the agent sent to its hook")?;
        let input = Self { agent, ..input };
        input.check_event_name()?;
        Ok(input)
    }

    /// Fails if the event is another agent's, which means that the hook names the wrong agent.
    fn check_event_name(&self) -> anyhow::Result<()> {
        let Some(event) = self.hook_event_name.as_deref() else {
            return Ok(());
        };
        let agent = self.agent;
        let has_event = |agent: &HookAgent| agent.turn_events().contains(&event);
        if has_event(&agent) || matches!(event, "SessionStart" | "SessionEnd") {
            return Ok(());
        }
        if let Some(other) = HookAgent::all().iter().copied().find(has_event) {
            return Err(hinted(
                format!("this hook is set up for {agent}, and `{event}` is an event of {other}"),
                format!("run `goalpost hook install {}`", other.name()),
            ));
        }

        Ok(())
    }

    /// This is apart from parsing, because the log can start only once the input has named a
    /// folder.
    pub fn log(&self) {
        let event = self.hook_event_name.as_deref();
        if self.event() == HookEvent::Other && event != Some("SessionStart") {
            tracing::warn!(event, "hook event not understood");
        } else {
            tracing::debug!(event, agent = self.agent.name(), "hook called");
        }
    }

    pub fn event(&self) -> HookEvent<'_> {
        let dialect = self.agent.dialect();
        let name = self
            .hook_event_name
            .as_deref()
            .unwrap_or(dialect.stop_event);
        let why = self.source.as_deref().or(self.reason.as_deref());
        match name {
            _ if name == dialect.stop_event => HookEvent::Stop,
            _ if name == dialect.prompt_event => {
                HookEvent::Prompt(self.prompt.as_deref().unwrap_or_default())
            }
            _ if Some(name) == dialect.failure_event => HookEvent::Failed,
            "SessionStart" if why == Some("resume") => HookEvent::Resumed,
            "SessionStart" if why == Some("clear") => HookEvent::AfterClear,
            "SessionEnd" if why == Some("clear") => HookEvent::Cleared,
            "SessionEnd" => HookEvent::Closed,
            _ => HookEvent::Other,
        }
    }

    /// The agent's last message, which may not be in its transcript yet.
    pub fn last_reply(&self) -> Option<&str> {
        self.last_assistant_message
            .as_deref()
            .or(self.prompt_response.as_deref())
    }

    /// The IDs of the background tasks that have not finished.
    pub fn running_tasks(&self) -> Vec<String> {
        let is_running = |task: &BackgroundTask| {
            matches!(task.status.as_deref(), None | Some("running" | "pending"))
        };
        self.background_tasks
            .iter()
            .flatten()
            .map(lenient::parse_or_default)
            .filter(is_running)
            .map(|task| task.id)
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
    Notify(String),
    /// The agent may not stop, and gets this prompt.
    KeepWorking(String),
    /// The user's message goes to the model, together with `prompt`.
    AddContext {
        note: String,
        prompt: String,
    },
    /// The user's message goes no further, and this is its answer.
    BlockPrompt(String),
    /// Wakes an agent that has stopped, with this prompt.
    Wake(String),
}

impl HookReply {
    /// The JSON for the hook's stdout. An agent may drop a reply that has a key it does not know.
    pub fn json(&self, agent: HookAgent) -> Option<Value> {
        let event = agent.dialect().prompt_event;
        Some(match self {
            Self::Nothing | Self::Wake(_) => return None,
            Self::Notify(note) => {
                json!({"systemMessage": format!("goalpost: {}", printable(note))})
            }
            Self::KeepWorking(prompt) => json!({"decision": "block", "reason": prompt}),
            Self::AddContext { note, prompt } => json!({
                "systemMessage": printable(note),
                "hookSpecificOutput": {"hookEventName": event, "additionalContext": prompt},
            }),
            Self::BlockPrompt(text) => json!({
                "decision": "block",
                "reason": printable(text),
                "hookSpecificOutput": {"hookEventName": event, "suppressOriginalPrompt": true},
            }),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lone_surrogates_are_replaced() {
        for (escaped, expected) in [
            (r"\ud83d", "\u{fffd}"),
            (r"\uDE00 and \uD83D\n", "\u{fffd} and \u{fffd}\n"),
            (r"\ud83d\ude00 \ud83d", "😀 \u{fffd}"),
            (r"\ud83d\uD83D\uDE00\ude00", "\u{fffd}😀\u{fffd}"),
            (r"\ude00\ud83d", "\u{fffd}\u{fffd}"),
            (r"\ud83d\u00e9", "\u{fffd}é"),
            (r"\\ud83d \ud83d", "\\ud83d \u{fffd}"),
            (r"\\ud83d\ude00", "\\ud83d\u{fffd}"),
            (r"\\\ud83d", "\\\u{fffd}"),
        ] {
            let json = format!(r#"{{"session_id": "a", "last_assistant_message": "{escaped}"}}"#);
            let input = HookInput::parse(HookAgent::Claude, &json).unwrap();
            assert_eq!(input.last_reply(), Some(expected), "{escaped}");
        }
    }
}
