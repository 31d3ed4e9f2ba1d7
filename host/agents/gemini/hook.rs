//! How Gemini CLI calls hooks.

use std::path::PathBuf;

use super::transcript::GeminiTranscript;
use crate::agents::hook::{
    ConfigFolders, HookDialect, OffSwitch, SettingsSyntax, ShellVariable, TimeoutUnit,
};

pub const HOOK_DIALECT: HookDialect = HookDialect {
    name: super::PROGRAM,
    display_name: "Gemini CLI",
    settings_file: ".gemini/settings.json",
    settings_syntax: SettingsSyntax::JsonWithComments,
    stop_event: "AfterAgent",
    prompt_event: "BeforeAgent",
    failure_event: None,
    timeout_unit: TimeoutUnit::Milliseconds,
    // Gemini CLI takes most exit codes, such as that of a missing program, as an order to keep
    // working.
    command_suffix: " || exit 1",
    wake_option: None,
    slash_command: None,
    terminal_key: None,
    shell_variable: ShellVariable::Marker("GEMINI_CLI"),
    project_variable: Some("GEMINI_PROJECT_DIR"),
    process: |_| None,
    is_cleared_by_process: false,
    transcript_reader: || Box::new(GeminiTranscript::default()),
    config_files,
    off_switches: &[OffSwitch {
        key: "hooksConfig.enabled",
        value: false,
    }],
    disabled_commands_key: Some("hooksConfig.disabled"),
    approval_note: "Gemini CLI runs the hook only in a trusted folder: approve this one with /permissions. Restart it if it is running.",
};

fn config_files(folders: &ConfigFolders<'_>) -> Vec<PathBuf> {
    let home = folders
        .variable("GEMINI_CLI_HOME")
        .unwrap_or_else(|| folders.home());
    vec![
        folders.root.join(HOOK_DIALECT.settings_file),
        home.join(".gemini/settings.json"),
    ]
}
