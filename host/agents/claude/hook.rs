//! How Claude Code calls hooks.

use std::path::PathBuf;

use super::transcript::ClaudeTranscript;
use crate::agents::hook::{
    ConfigFolders, HookDialect, OffSwitch, SettingsSyntax, ShellVariable, SlashCommand, TimeoutUnit,
};
use crate::config::Environment;

pub const HOOK_DIALECT: HookDialect = HookDialect {
    name: super::PROGRAM,
    display_name: "Claude Code",
    settings_file: ".claude/settings.json",
    settings_syntax: SettingsSyntax::JsonWithOptionalBom,
    stop_event: "Stop",
    prompt_event: "UserPromptSubmit",
    failure_event: Some("StopFailure"),
    timeout_unit: TimeoutUnit::Seconds,
    command_suffix: "",
    wake_option: Some("asyncRewake"),
    slash_command: Some(SlashCommand {
        file: ".claude/commands/goalpost.md",
        content: include_str!("slash_command.md"),
    }),
    terminal_key: Some("terminalSequence"),
    shell_variable: ShellVariable::SessionId("CLAUDE_CODE_SESSION_ID"),
    project_variable: Some("CLAUDE_PROJECT_DIR"),
    process,
    is_cleared_by_process: false,
    transcript_reader: || Box::new(ClaudeTranscript),
    config_files,
    off_switches: &[
        OffSwitch {
            key: "disableAllHooks",
            value: true,
        },
        OffSwitch {
            key: "allowManagedHooksOnly",
            value: true,
        },
    ],
    disabled_commands_key: None,
    approval_note: "Claude Code runs the hook once you have trusted this folder in it. Restart it if it is running.",
};

fn process(environment: &Environment) -> Option<i32> {
    environment.get("CLAUDE_PID")?.parse().ok()
}

fn config_files(folders: &ConfigFolders<'_>) -> Vec<PathBuf> {
    let user_folder = folders
        .variable("CLAUDE_CONFIG_DIR")
        .unwrap_or_else(|| folders.home().join(".claude"));
    vec![
        PathBuf::from("/etc/claude-code/managed-settings.json"),
        PathBuf::from("/Library/Application Support/ClaudeCode/managed-settings.json"),
        folders.root.join(".claude/settings.local.json"),
        folders.root.join(HOOK_DIALECT.settings_file),
        user_folder.join("settings.json"),
    ]
}
