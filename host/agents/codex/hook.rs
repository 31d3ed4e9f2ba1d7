//! How Codex calls hooks.

use std::path::PathBuf;

use super::PROGRAM;
use super::transcript::CodexTranscript;
use crate::agents::hook::{
    ConfigFolders, HookDialect, OffSwitch, SettingsSyntax, ShellVariable, TimeoutUnit,
};
use crate::config::Environment;

pub const HOOK_DIALECT: HookDialect = HookDialect {
    name: PROGRAM,
    display_name: "Codex",
    settings_file: ".codex/hooks.json",
    settings_syntax: SettingsSyntax::Json,
    stop_event: "Stop",
    prompt_event: "UserPromptSubmit",
    failure_event: None,
    timeout_unit: TimeoutUnit::Seconds,
    command_suffix: "",
    wake_option: None,
    slash_command: None,
    terminal_key: None,
    shell_variable: ShellVariable::SessionId("CODEX_THREAD_ID"),
    project_variable: None,
    process,
    is_cleared_by_process: true,
    transcript_reader: || Box::new(CodexTranscript),
    config_files,
    off_switches: &[
        OffSwitch {
            key: "features.hooks",
            value: false,
        },
        OffSwitch {
            key: "features.codex_hooks",
            value: false,
        },
    ],
    disabled_commands_key: None,
    approval_note: "Codex silently skips a hook until you approve it: trust this folder in Codex, and review the hook with /hooks.",
};

/// Codex does not pass its process ID, so this takes the hook's parent if that is named like Codex.
fn process(_: &Environment) -> Option<i32> {
    let parent = rustix::process::Pid::as_raw(rustix::process::getppid());
    let name = std::fs::read_to_string(format!("/proc/{parent}/comm")).ok()?;
    name.starts_with(PROGRAM).then_some(parent)
}

fn config_files(folders: &ConfigFolders<'_>) -> Vec<PathBuf> {
    let user_folder = folders
        .variable("CODEX_HOME")
        .unwrap_or_else(|| folders.home().join(".codex"));
    vec![
        folders.root.join(".codex/config.toml"),
        user_folder.join("config.toml"),
    ]
}
