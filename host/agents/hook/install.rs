//! Puts goalpost's hooks into an agent's settings, and takes them out.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::HookAgent;
use super::settings::Settings;
use crate::config::Environment;
use crate::store::{if_present, write_through};

/// It makes `/goalpost` a command that Claude Code knows. The hook does the work, so no shell sees the text.
const COMMAND_FILE: &str = ".claude/commands/goalpost.md";
const COMMAND: &str = include_str!("command.md");
const COMMAND_MARK: &str = "<!-- Written by `goalpost hook install`. -->";

/// For events that only note something in the journal.
const BRIEF: Duration = Duration::from_secs(3);
/// For the hook that sleeps while background tasks run, and holds nothing up.
const LONGEST_SLEEP: Duration = Duration::from_hours(24);

/// False if everything was in place already.
pub fn install(
    root: &Path,
    environment: &Environment,
    agent: HookAgent,
    checks_only: bool,
    timeout: Duration,
) -> Result<bool> {
    let settings = Settings::read(&root.join(agent.settings_file()))?;
    let wanted = entries(agent, &program(root, environment)?, checks_only, timeout);
    let present = settings.hooks(is_ours);
    // Codex asks for approval again when an entry moves, so those that are right stay untouched.
    let mut changed =
        present.len() != wanted.len() || wanted.iter().any(|entry| !present.contains(entry));
    if changed {
        settings.remove_hooks(is_ours);
        wanted
            .iter()
            .try_for_each(|(event, hook)| settings.add_hook(event, hook))?;
        settings.save()?;
    }
    let file = root.join(COMMAND_FILE);
    if agent == HookAgent::Claude
        && command_file(&file)?.is_none_or(|text| text.contains(COMMAND_MARK) && text != COMMAND)
    {
        write_through(&file, COMMAND.as_bytes())?;
        changed = true;
    }
    Ok(changed)
}

/// False if there was nothing to remove.
pub fn uninstall(root: &Path, agent: HookAgent) -> Result<bool> {
    let path = root.join(agent.settings_file());
    let settings = Settings::read(&path)?;
    let mut changed = !settings.hooks(is_ours).is_empty();
    if changed {
        settings.remove_hooks(is_ours);
        settings.save()?;
    }
    let file = root.join(COMMAND_FILE);
    if agent == HookAgent::Claude
        && command_file(&file)?.is_some_and(|text| text.contains(COMMAND_MARK))
    {
        fs_err::remove_file(&file)?;
        remove_folder_if_empty(&file);
        changed = true;
    }
    if changed {
        remove_folder_if_empty(&path);
    }
    Ok(changed)
}

pub fn is_installed(root: &Path, agent: HookAgent) -> bool {
    Settings::read(&root.join(agent.settings_file()))
        .is_ok_and(|settings| !settings.hooks(is_ours).is_empty())
}

fn command_file(path: &Path) -> Result<Option<String>> {
    Ok(if_present(fs_err::read(path))?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
}

fn remove_folder_if_empty(file: &Path) {
    let _ = file.parent().map(std::fs::remove_dir);
}

fn entries(
    agent: HookAgent,
    program: &str,
    checks_only: bool,
    timeout: Duration,
) -> Vec<(String, Value)> {
    let entry = |flags: &str, timeout: Duration| {
        // Gemini CLI takes most failures, such as a missing program, for an order to keep working.
        let fallback = if agent == HookAgent::Gemini {
            " || exit 1"
        } else {
            ""
        };
        let command = format!(
            "{program} hook --agent {} --timeout {}s{flags}{fallback}",
            agent.name(),
            timeout.as_secs()
        );
        json!({"type": "command", "command": command, "timeout": agent.timeout_value(timeout)})
    };
    let mode = if checks_only { " --checks-only" } else { "" };
    let mut entries = agent
        .turn_events()
        .map(|event| (event, entry(mode, timeout)))
        .to_vec();
    entries.extend(["SessionStart", "SessionEnd"].map(|event| (event, entry(mode, BRIEF))));
    if agent == HookAgent::Claude {
        let mut alarm = entry(&format!("{mode} --wake"), LONGEST_SLEEP);
        alarm["asyncRewake"] = true.into();
        entries.push(("Stop", alarm));
    }
    entries
        .into_iter()
        .map(|(event, hook)| (event.to_owned(), hook))
        .collect()
}

/// An error if the hook calls a goalpost that is not there, as after it was moved.
pub fn missing_program(
    root: &Path,
    environment: &Environment,
    agent: HookAgent,
) -> Option<anyhow::Error> {
    let hooks = Settings::read(&root.join(agent.settings_file()))
        .ok()?
        .hooks(is_ours);
    let mut programs = hooks
        .iter()
        .filter_map(|(_, hook)| shlex::split(hook["command"].as_str()?)?.into_iter().next());
    let missing = programs
        .find(|program| which::which_in(program, environment.get("PATH"), root).is_err())?;
    Some(crate::hint::hinted(
        format!("it calls `{missing}`, which is not there"),
        format!("run `goalpost hook install {agent}` again"),
    ))
}

/// The bare name where that finds this program, since a team may share the settings file.
fn program(root: &Path, environment: &Environment) -> Result<String> {
    let this = std::env::current_exe()?.canonicalize()?;
    let found = which::which_in("goalpost", environment.get("PATH"), root).ok();
    if found
        .and_then(|found| found.canonicalize().ok())
        .is_some_and(|found| found == this)
    {
        return Ok("goalpost".to_owned());
    }
    Ok(shlex::try_quote(this.to_str().context("the path of goalpost is not UTF-8")?)?.into_owned())
}

fn is_ours(command: &str) -> bool {
    // A command that does more than call the hook is the user's own.
    let command = command.trim_end_matches(" || exit 1");
    let words = shlex::split(command).unwrap_or_default();
    if words
        .iter()
        .skip(1)
        .any(|word| word.contains(['&', '|', ';', '>', '<']))
    {
        return false;
    }
    let [program, subcommand, ..] = words.as_slice() else {
        return false;
    };
    subcommand == "hook"
        && Path::new(program)
            .file_name()
            .is_some_and(|name| name.as_encoded_bytes().starts_with(b"goalpost"))
}

/// What may keep the agent from running the hook.
pub fn obstacles(root: &Path, environment: &Environment, agent: HookAgent) -> Vec<String> {
    let variable = |name| environment.get(name).map(PathBuf::from);
    let home = variable("HOME").unwrap_or_default();
    let project = root.join(agent.settings_file());
    let (files, switch, off, approval) = match agent {
        HookAgent::Claude => (
            vec![
                PathBuf::from("/etc/claude-code/managed-settings.json"),
                PathBuf::from("/Library/Application Support/ClaudeCode/managed-settings.json"),
                project.with_file_name("settings.local.json"),
                project,
                variable("CLAUDE_CONFIG_DIR")
                    .unwrap_or(home.join(".claude"))
                    .join("settings.json"),
            ],
            ["/disableAllHooks", "/allowManagedHooksOnly"].as_slice(),
            true,
            "Claude Code runs the hook once you have trusted this folder in it. Restart it if it is running.",
        ),
        HookAgent::Codex => (
            vec![
                project.with_file_name("config.toml"),
                variable("CODEX_HOME")
                    .unwrap_or(home.join(".codex"))
                    .join("config.toml"),
            ],
            ["/features/hooks", "/features/codex_hooks"].as_slice(),
            false,
            "Codex silently skips a hook until you approve it: trust this folder in Codex, and review the hook with /hooks.",
        ),
        HookAgent::Gemini => (
            vec![
                project,
                variable("GEMINI_CLI_HOME")
                    .unwrap_or(home)
                    .join(".gemini/settings.json"),
            ],
            ["/hooksConfig/enabled"].as_slice(),
            false,
            "Gemini CLI runs the hook only in a trusted folder: approve this one with /permissions. Restart it if it is running.",
        ),
    };
    let configs: Vec<(&PathBuf, Value)> = files
        .iter()
        .filter_map(|file| Some((file, read_config(file)?)))
        .collect();
    let mut notes = Vec::new();
    let path = root.join(agent.settings_file());
    let text = std::fs::read_to_string(&path).unwrap_or_default();
    let text = if agent == HookAgent::Claude {
        text.trim_start_matches('\u{feff}')
    } else {
        &text
    };
    if let (Err(error), false) = (
        serde_json::from_str::<Value>(text),
        agent == HookAgent::Gemini,
    ) {
        notes.push(format!(
            "{agent} will ignore all of {}, since it is not plain JSON: {error}.",
            path.display()
        ));
    }
    for key in switch {
        // The files are in order of precedence, so the first that has the key decides.
        let deciding = configs
            .iter()
            .find_map(|(file, config)| Some((file, config.pointer(key)?.as_bool()?)));
        if let Some((file, _)) = deciding.filter(|(_, value)| *value == off) {
            let key = key[1..].replace('/', ".");
            notes.push(format!(
                "{agent} has hooks turned off: `{key}` is {off} in {}.",
                file.display()
            ));
        }
    }
    for (file, config) in &configs {
        let disabled = config
            .pointer("/hooksConfig/disabled")
            .and_then(Value::as_array)
            .into_iter()
            .flatten();
        if disabled.filter_map(Value::as_str).any(is_ours) {
            notes.push(format!(
                "{agent} has this hook turned off: see `hooksConfig.disabled` in {}.",
                file.display()
            ));
        }
    }
    notes.push(approval.to_owned());
    notes
}

fn read_config(file: &Path) -> Option<Value> {
    if file
        .extension()
        .is_some_and(|extension| extension == "toml")
    {
        return toml::from_str(&std::fs::read_to_string(file).ok()?).ok();
    }
    Some(Settings::read(file).ok()?.value())
}
