//! The interactive agents, and how their hooks differ.

use std::fmt;
use std::time::Duration;

use crate::config::Environment;

#[derive(Clone, Copy, Debug, PartialEq, Default, clap::ValueEnum)]
pub enum HookAgent {
    #[default]
    Claude,
    Codex,
    Gemini,
}

impl HookAgent {
    pub fn all() -> &'static [Self] {
        &[Self::Claude, Self::Codex, Self::Gemini]
    }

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
    pub fn process(self, environment: &Environment) -> Option<i32> {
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

    /// The folder that it was started in, where it tells its hooks.
    pub fn project_folder(self, environment: &Environment) -> Option<std::path::PathBuf> {
        environment
            .get("CLAUDE_PROJECT_DIR")
            .filter(|_| self == Self::Claude)
            .map(Into::into)
    }

    /// Whether the user can type `/goalpost` in it.
    pub fn has_slash_command(self) -> bool {
        self == Self::Claude
    }

    /// Whether it leaves out which conversation `/clear` ended, so that only its process tells.
    pub fn is_cleared_by_process(self) -> bool {
        self == Self::Codex
    }

    /// In the unit of its settings.
    pub(super) fn timeout_value(self, timeout: Duration) -> u128 {
        match self {
            Self::Claude | Self::Codex => timeout.as_secs().into(),
            Self::Gemini => timeout.as_millis(),
        }
    }
}

impl fmt::Display for HookAgent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
        })
    }
}

/// The agents whose shells are running this process, each with its session ID. One agent may have started another.
pub fn calling_sessions(environment: &Environment) -> Vec<(HookAgent, String)> {
    let variables = [
        (HookAgent::Codex, "CODEX_THREAD_ID"),
        (HookAgent::Claude, "CLAUDE_CODE_SESSION_ID"),
    ];
    let conversation = |(agent, name)| Some((agent, environment.get(name)?));
    variables.into_iter().filter_map(conversation).collect()
}

/// The agent whose shell is running this process, if it is one that does not name its conversation.
pub fn calling_agent_without_session(environment: &Environment) -> Option<HookAgent> {
    environment.get("GEMINI_CLI").map(|_| HookAgent::Gemini)
}
