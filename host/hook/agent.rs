//! The interactive agents, and how their hooks differ.

use std::fmt;
use std::time::Duration;

use crate::config::Environment;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Agent {
    Claude,
    Codex,
    Gemini,
}

impl Agent {
    pub const ALL: [Self; 3] = [Self::Claude, Self::Codex, Self::Gemini];

    /// As the command line and the journal spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
        }
    }

    /// From the workspace's root.
    pub fn settings_file(self) -> &'static str {
        match self {
            Self::Claude => ".claude/settings.json",
            Self::Codex => ".codex/hooks.json",
            Self::Gemini => ".gemini/settings.json",
        }
    }

    /// The process that has called this hook, where that can be told.
    pub(super) fn process(self, environment: &Environment) -> Option<i32> {
        match self {
            Self::Claude => environment.get("CLAUDE_PID")?.parse().ok(),
            Self::Codex => {
                let parent = rustix::process::Pid::as_raw(rustix::process::getppid());
                let name = std::fs::read_to_string(format!("/proc/{parent}/comm")).ok()?;
                name.starts_with("codex").then_some(parent)
            }
            Self::Gemini => None,
        }
    }

    /// Its events for the end of a turn, and for a message from the user.
    pub(super) fn turn_events(self) -> [&'static str; 2] {
        match self {
            Self::Claude | Self::Codex => ["Stop", "UserPromptSubmit"],
            Self::Gemini => ["AfterAgent", "BeforeAgent"],
        }
    }

    /// How long it waits for a hook whose entry names no timeout.
    pub(super) fn default_timeout(self) -> Duration {
        match self {
            Self::Claude | Self::Codex => Duration::from_mins(10),
            Self::Gemini => Duration::from_mins(1),
        }
    }

    /// In the unit of its settings.
    pub(super) fn timeout_value(self, timeout: Duration) -> u128 {
        match self {
            Self::Claude | Self::Codex => timeout.as_secs().into(),
            Self::Gemini => timeout.as_millis(),
        }
    }
}

impl fmt::Display for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
        })
    }
}
