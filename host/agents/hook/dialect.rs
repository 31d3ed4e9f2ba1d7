//! The ways in which the agents' hooks differ.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::ValueEnum;

use super::{HookAgent, TranscriptReader};
use crate::config::Environment;

pub struct HookDialect {
    /// The agent's name on the command line and in the journal.
    pub name: &'static str,
    pub display_name: &'static str,

    /// The file that holds the hooks, relative to the workspace's root.
    pub settings_file: &'static str,
    pub settings_syntax: SettingsSyntax,
    /// The name of the event for the end of a turn.
    pub stop_event: &'static str,
    /// The name of the event for a message from the user.
    pub prompt_event: &'static str,
    /// The name of the event that comes in place of `stop_event` when the model's service fails.
    pub failure_event: Option<&'static str>,
    pub timeout_unit: TimeoutUnit,
    /// Shell text that is appended to the hook's command.
    pub command_suffix: &'static str,
    /// The option that runs a hook in the background and lets it wake the agent, if there is one.
    pub wake_option: Option<&'static str>,
    pub slash_command: Option<SlashCommand>,
    /// The key of a reply whose value the agent writes to its terminal, if there is one.
    pub terminal_key: Option<&'static str>,

    pub shell_variable: ShellVariable,
    /// The environment variable that tells a hook in which folder the agent was started.
    pub project_variable: Option<&'static str>,
    /// Finds the ID of the agent's process from inside a hook.
    pub process: fn(&Environment) -> Option<i32>,
    /// The agent does not say which conversation `/clear` ended, so it is identified by its
    /// process.
    pub is_cleared_by_process: bool,
    pub transcript_reader: fn() -> Box<dyn TranscriptReader>,

    /// Lists the files that can turn hooks off, with the one that takes precedence first.
    pub config_files: fn(&ConfigFolders<'_>) -> Vec<PathBuf>,
    pub off_switches: &'static [OffSwitch],
    /// The dotted key of a list of hook commands that the user has disabled.
    pub disabled_commands_key: Option<&'static str>,
    /// Tells the user what they must approve in the agent before it runs the hook.
    pub approval_note: &'static str,
}

/// What the agent accepts in its settings file. It ignores the whole file otherwise.
#[derive(Clone, Copy)]
pub enum SettingsSyntax {
    Json,
    JsonWithOptionalBom,
    JsonWithComments,
}

#[derive(Clone, Copy)]
pub enum TimeoutUnit {
    Seconds,
    Milliseconds,
}

impl TimeoutUnit {
    pub fn count(self, timeout: Duration) -> u128 {
        match self {
            Self::Seconds => timeout.as_secs().into(),
            Self::Milliseconds => timeout.as_millis(),
        }
    }
}

/// The file that makes `/goalpost` a known command. The hook carries the command out, so that its
/// text never passes through a shell.
pub struct SlashCommand {
    /// The path is relative to the workspace's root.
    pub file: &'static str,
    pub content: &'static str,
}

/// The environment variable that the agent sets for the commands in its shell.
#[derive(Clone, Copy)]
pub enum ShellVariable {
    /// The variable holds the ID of the conversation.
    SessionId(&'static str),
    /// The variable only shows that this agent is running the command.
    Marker(&'static str),
}

/// A setting that turns all hooks off when the dotted `key` has this `value`.
pub struct OffSwitch {
    pub key: &'static str,
    pub value: bool,
}

/// The folders in which an agent's config files may be.
pub struct ConfigFolders<'a> {
    pub root: &'a Path,
    pub environment: &'a Environment,
}

impl ConfigFolders<'_> {
    /// The folder that an environment variable names.
    pub fn variable(&self, name: &str) -> Option<PathBuf> {
        self.environment.get(name).map(PathBuf::from)
    }

    pub fn home(&self) -> PathBuf {
        self.variable("HOME").unwrap_or_default()
    }
}

impl HookAgent {
    pub fn all() -> &'static [Self] {
        Self::value_variants()
    }

    /// The agent's name on the command line and in the journal.
    pub fn name(self) -> &'static str {
        self.dialect().name
    }

    /// The file that holds the hooks, relative to the workspace's root.
    pub fn settings_file(self) -> &'static str {
        self.dialect().settings_file
    }

    /// The ID of the agent's process that has called this hook, if it can be found.
    pub fn process(self, environment: &Environment) -> Option<i32> {
        (self.dialect().process)(environment)
    }

    /// The folder in which the agent was started, if it tells its hooks.
    pub fn project_folder(self, environment: &Environment) -> Option<PathBuf> {
        let variable = self.dialect().project_variable?;
        environment.get(variable).map(PathBuf::from)
    }

    /// The key of a reply whose value the agent writes to its terminal, if there is one.
    pub fn terminal_key(self) -> Option<&'static str> {
        self.dialect().terminal_key
    }

    /// Whether the user can type `/goalpost` in the agent.
    pub fn has_slash_command(self) -> bool {
        self.dialect().slash_command.is_some()
    }

    /// Whether the conversation that `/clear` ended can be identified only by the agent's process.
    pub fn is_cleared_by_process(self) -> bool {
        self.dialect().is_cleared_by_process
    }

    /// The agent's events for the end of a turn and for a message from the user.
    pub(super) fn turn_events(self) -> [&'static str; 2] {
        [self.dialect().stop_event, self.dialect().prompt_event]
    }
}

impl fmt::Display for HookAgent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.dialect().display_name)
    }
}

/// The agents whose shells are running this process, each with its session ID. There are several if
/// one agent has started another, and they come in the reverse order of [`HookAgent::all`].
pub fn calling_sessions(environment: &Environment) -> Vec<(HookAgent, String)> {
    let session = |&agent: &HookAgent| match agent.dialect().shell_variable {
        ShellVariable::SessionId(name) => Some((agent, environment.get(name)?)),
        ShellVariable::Marker(_) => None,
    };
    HookAgent::all().iter().rev().filter_map(session).collect()
}

/// The agent whose shell is running this process, if it is one that does not give a session ID.
pub fn calling_agent_without_session(environment: &Environment) -> Option<HookAgent> {
    let is_calling = |agent: &HookAgent| match agent.dialect().shell_variable {
        ShellVariable::Marker(name) => environment.get(name).is_some(),
        ShellVariable::SessionId(_) => false,
    };
    HookAgent::all().iter().copied().find(is_calling)
}
