//! Adds goalpost's hooks to an agent's settings, and removes them.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Map;

use super::settings::{Hook, Settings};
use super::{HookAgent, SlashCommand};
use crate::config::Environment;
use crate::hint::hinted;
use crate::store::{if_present, replace_user_file};

/// A slash command's file without this line is the user's own, and is never replaced or removed.
const GENERATED_MARKER: &str = "<!-- Written by `goalpost hook install`. -->";

/// The timeout for the start and the end of a session, when the hook only writes to the journal.
const SESSION_EVENT_TIMEOUT: Duration = Duration::from_secs(3);
/// The timeout for the hook that sleeps while background tasks run. The agent does not wait for it.
const WAKE_TIMEOUT: Duration = Duration::from_hours(24);

/// Returns whether anything had to be changed.
pub fn install(
    root: &Path,
    environment: &Environment,
    agent: HookAgent,
    checks_only: bool,
    timeout: Duration,
) -> Result<bool> {
    let settings = Settings::read(&root.join(agent.settings_file()))?;
    let program = program(root, environment)?;
    let wanted = wanted_hooks(agent, &program, checks_only, timeout);
    let present = settings.hooks(is_our_command);
    // An agent may ask for approval again when a hook moves, so correct hooks are not rewritten.
    let is_current =
        present.len() == wanted.len() && wanted.iter().all(|hook| present.contains(hook));
    if !is_current {
        settings.remove_hooks(is_our_command);
        for hook in &wanted {
            settings.add_hook(hook)?;
        }
        settings.save()?;
    }
    let wrote_command = match &agent.dialect().slash_command {
        Some(command) => install_slash_command(root, command)?,
        None => false,
    };
    Ok(!is_current || wrote_command)
}

/// Returns whether there was anything to remove.
pub fn uninstall(root: &Path, agent: HookAgent) -> Result<bool> {
    let path = root.join(agent.settings_file());
    let settings = Settings::read(&path)?;
    let had_hooks = !settings.hooks(is_our_command).is_empty();
    if had_hooks {
        settings.remove_hooks(is_our_command);
        settings.save()?;
    }
    let had_command = match &agent.dialect().slash_command {
        Some(command) => remove_slash_command(root, command)?,
        None => false,
    };
    let changed = had_hooks || had_command;
    if changed {
        remove_parent_if_empty(&path);
    }
    Ok(changed)
}

pub fn is_installed(root: &Path, agent: HookAgent) -> bool {
    !installed_hooks(root, agent).is_empty()
}

/// Returns an error if an installed hook calls a goalpost that does not exist, as after a move.
pub fn missing_program(
    root: &Path,
    environment: &Environment,
    agent: HookAgent,
) -> Option<anyhow::Error> {
    let program_of = |hook: &Hook| shlex::split(&hook.command)?.into_iter().next();
    let missing = installed_hooks(root, agent)
        .iter()
        .filter_map(program_of)
        .find(|program| which::which_in(program, environment.get("PATH"), root).is_err())?;
    Some(hinted(
        format!("it calls `{missing}`, which is not there"),
        format!("run `goalpost hook install {}` again", agent.name()),
    ))
}

/// A settings file that cannot be read counts as having no hooks.
fn installed_hooks(root: &Path, agent: HookAgent) -> Vec<Hook> {
    match Settings::read(&root.join(agent.settings_file())) {
        Ok(settings) => settings.hooks(is_our_command),
        Err(_) => Vec::new(),
    }
}

/// Returns whether the file had to be written.
fn install_slash_command(root: &Path, command: &SlashCommand) -> Result<bool> {
    let file = root.join(command.file);
    let needs_writing = match read_if_present(&file)? {
        Some(text) => text.contains(GENERATED_MARKER) && text != command.content,
        None => true,
    };
    if needs_writing {
        replace_user_file(&file, command.content.as_bytes())?;
    }
    Ok(needs_writing)
}

/// Returns whether there was a file of ours to remove.
fn remove_slash_command(root: &Path, command: &SlashCommand) -> Result<bool> {
    let file = root.join(command.file);
    let is_ours = read_if_present(&file)?.is_some_and(|text| text.contains(GENERATED_MARKER));
    if is_ours {
        fs_err::remove_file(&file)?;
        remove_parent_if_empty(&file);
    }
    Ok(is_ours)
}

fn read_if_present(path: &Path) -> Result<Option<String>> {
    let bytes = if_present(fs_err::read(path))?;
    Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
}

fn remove_parent_if_empty(file: &Path) {
    if let Some(folder) = file.parent() {
        let _ = std::fs::remove_dir(folder);
    }
}

fn wanted_hooks(
    agent: HookAgent,
    program: &str,
    checks_only: bool,
    timeout: Duration,
) -> Vec<Hook> {
    let dialect = agent.dialect();
    let mode = if checks_only { " --checks-only" } else { "" };
    let hook = |event: &str, flags: &str, timeout: Duration| {
        let name = dialect.name;
        let seconds = timeout.as_secs();
        let suffix = dialect.command_suffix;
        let mut options = Map::new();
        options.insert(
            "timeout".to_owned(),
            serde_json::json!(dialect.timeout_unit.count(timeout)),
        );
        Hook {
            event: event.to_owned(),
            kind: Some("command".into()),
            command: format!(
                "{program} hook --agent {name} --timeout {seconds}s{mode}{flags}{suffix}"
            ),
            options,
        }
    };
    let mut hooks = vec![
        hook(dialect.stop_event, "", timeout),
        hook(dialect.prompt_event, "", timeout),
        hook("SessionStart", "", SESSION_EVENT_TIMEOUT),
        hook("SessionEnd", "", SESSION_EVENT_TIMEOUT),
    ];
    hooks.extend(
        dialect
            .failure_event
            .map(|event| hook(event, "", SESSION_EVENT_TIMEOUT)),
    );
    if let Some(option) = dialect.wake_option {
        let mut wake = hook(dialect.stop_event, " --wake", WAKE_TIMEOUT);
        wake.options.insert(option.to_owned(), true.into());
        hooks.push(wake);
    }
    hooks
}

/// How a hook's command names this program. The bare name is preferred if the `PATH` leads here,
/// because a team may share the settings file.
fn program(root: &Path, environment: &Environment) -> Result<String> {
    let this = std::env::current_exe()?.canonicalize()?;
    let on_path = which::which_in("goalpost", environment.get("PATH"), root)
        .ok()
        .and_then(|found| found.canonicalize().ok());
    if on_path.as_ref() == Some(&this) {
        return Ok("goalpost".to_owned());
    }
    let path = this.to_str().context("the path of goalpost is not UTF-8")?;
    Ok(shlex::try_quote(path)?.into_owned())
}

/// Whether `command` calls `goalpost hook` and nothing else. One that does more is the user's own.
pub fn is_our_command(command: &str) -> bool {
    let command = HookAgent::all().iter().fold(command, |command, agent| {
        command.trim_end_matches(agent.dialect().command_suffix)
    });
    let words = shlex::split(command).unwrap_or_default();
    let [program, subcommand, flags @ ..] = words.as_slice() else {
        return false;
    };
    let is_goalpost = Path::new(program)
        .file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"goalpost"));
    let has_shell_operator = flags
        .iter()
        .any(|word| word.contains(['&', '|', ';', '>', '<']));
    is_goalpost && subcommand == "hook" && !has_shell_operator
}
