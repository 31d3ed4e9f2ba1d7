//! Finds what may keep an agent from running goalpost's hook.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::install::is_our_command;
use super::settings::{BYTE_ORDER_MARK, Settings};
use super::{ConfigFolders, HookAgent, OffSwitch, SettingsSyntax};
use crate::config::Environment;

/// Returns a note to the user for each obstacle. The last is always the agent's need for approval.
pub fn obstacles(root: &Path, environment: &Environment, agent: HookAgent) -> Vec<String> {
    let dialect = agent.dialect();
    let files = (dialect.config_files)(&ConfigFolders { root, environment });
    let configs: Vec<Config> = files.into_iter().filter_map(Config::read).collect();

    let mut notes = Vec::new();
    notes.extend(syntax_note(root, agent));
    for switch in dialect.off_switches {
        notes.extend(off_switch_note(&configs, switch, agent));
    }
    if let Some(key) = dialect.disabled_commands_key {
        for config in configs
            .iter()
            .filter(|config| config.lists_our_command(key))
        {
            let file = config.file.display();
            notes.push(format!(
                "{agent} has this hook turned off: see `{key}` in {file}."
            ));
        }
    }
    notes.push(dialect.approval_note.to_owned());
    notes
}

fn syntax_note(root: &Path, agent: HookAgent) -> Option<String> {
    let path = root.join(agent.settings_file());
    let text = std::fs::read_to_string(&path).unwrap_or_default();
    let json = match agent.dialect().settings_syntax {
        SettingsSyntax::Json => &text,
        SettingsSyntax::JsonWithOptionalBom => text.trim_start_matches(BYTE_ORDER_MARK),
        SettingsSyntax::JsonWithComments => return None,
    };
    let error = serde_json::from_str::<Value>(json).err()?;
    let path = path.display();
    Some(format!(
        "{agent} will ignore all of {path}, since it is not plain JSON: {error}."
    ))
}

fn off_switch_note(configs: &[Config], switch: &OffSwitch, agent: HookAgent) -> Option<String> {
    let key = switch.key;
    // The files are in order of precedence, so the first that has the key decides.
    let (config, value) = configs
        .iter()
        .find_map(|config| Some((config, config.get(key)?.as_bool()?)))?;
    let file = config.file.display();
    (value == switch.value)
        .then(|| format!("{agent} has hooks turned off: `{key}` is {value} in {file}."))
}

/// One of the agent's config files, in TOML or in JSON.
struct Config {
    file: PathBuf,
    content: Value,
}

impl Config {
    /// Returns `None` if the file cannot be read or parsed.
    fn read(file: PathBuf) -> Option<Self> {
        let content = if file
            .extension()
            .is_some_and(|extension| extension == "toml")
        {
            let text = std::fs::read_to_string(&file).ok()?;
            toml::from_str(&text).ok()?
        } else {
            Settings::read(&file).ok()?.value()
        };
        Some(Self { file, content })
    }

    fn get(&self, dotted_key: &str) -> Option<&Value> {
        dotted_key.split('.').try_fold(&self.content, Value::get)
    }

    fn lists_our_command(&self, dotted_key: &str) -> bool {
        let Some(Value::Array(commands)) = self.get(dotted_key) else {
            return false;
        };
        commands
            .iter()
            .filter_map(Value::as_str)
            .any(is_our_command)
    }
}
