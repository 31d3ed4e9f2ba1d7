//! `plugin remove`: takes a plugin and its checks, or a pack, out of the config.

use anyhow::Result;

use super::save_if_valid;
use super::summary::short_name;
use crate::app::App;
use crate::config::{Editor, Project};
use crate::hint::{hinted, suggest};
use crate::plan::{Layer, Sources};
use crate::workspace::CONFIG_FILE;

impl App {
    /// `name` is a name or a source. Returns a phrase for each thing that was removed.
    pub fn remove_plugin(&self, name: &str) -> Result<Vec<String>> {
        let resolver = &self.context()?.resolver;
        let root = &self.location.root;
        let layer = Layer::of_workspace(root)?;
        let config = &layer.config;
        let mut editor = Editor::new(&root.join(CONFIG_FILE), &layer.source)?;

        let plugins: Vec<&String> = config
            .plugins
            .iter()
            .filter(|(alias, source)| *alias == name || is_named(source, name))
            .map(|(alias, _)| alias)
            .collect();
        let mut removed = Vec::new();
        if let Some(pack) = find_pack(config, name, plugins.is_empty())? {
            editor.remove_pack(pack);
            removed.push(format!("the pack {pack}"));
        }
        for plugin in &plugins {
            editor.remove(&["plugins", plugin]);
            removed.push(format!("the plugin {plugin}"));
        }
        if !layer.is_default {
            let is_removed = |plugin: &String| is_named(plugin, name) || plugins.contains(&plugin);
            removed.extend(remove_checks(&mut editor, config, is_removed));
        }
        if removed.is_empty() {
            let packs = config.extends.iter().flatten().map(|pack| short_name(pack));
            let known: Vec<String> = config.plugins.keys().cloned().chain(packs).collect();
            return Err(hinted(
                format!("{CONFIG_FILE} has no plugin or pack `{name}`"),
                suggest(name, known.iter().map(String::as_str)),
            ));
        }

        // The rest of the config may have a mistake of its own, which must not block this removal.
        if let Err(error) = save_if_valid(&editor, &mut Sources::new(resolver)?) {
            editor.save()?;
            self.console.warn(&error.context(
                "it is removed, but the lock file is as it was, because what is left has a mistake",
            ));
        }
        Ok(removed)
    }
}

fn is_named(source: &str, name: &str) -> bool {
    let bare_name = name.trim_start_matches("./").trim_end_matches('/');
    source == name || source.trim_start_matches("./") == bare_name
}

/// A pack's short name counts only if `may_be_short` and no source is written as `name`.
fn find_pack<'a>(
    config: &'a Project,
    name: &str,
    may_be_short: bool,
) -> Result<Option<&'a String>> {
    let all = || config.extends.iter().flatten();
    let mut packs: Vec<&String> = all().filter(|pack| is_named(pack, name)).collect();
    if packs.is_empty() && may_be_short {
        packs = all().filter(|pack| short_name(pack) == name).collect();
    }
    if let [first, second, ..] = packs[..] {
        return Err(hinted(
            format!("`{name}` fits both {first} and {second}"),
            "give the whole source",
        ));
    }
    Ok(packs.pop())
}

/// Removes each check whose plugin `is_removed`, under `[checks]` and in the saved goals.
fn remove_checks(
    editor: &mut Editor,
    config: &Project,
    is_removed: impl Fn(&String) -> bool,
) -> Vec<String> {
    let mut tables = vec![(vec!["checks"], &config.checks)];
    for (name, goal) in &config.goals {
        tables.push((vec!["goals", name, "checks"], &goal.checks));
    }
    let mut removed = Vec::new();
    for (keys, checks) in tables {
        for (name, _) in checks.iter().filter(|(_, check)| is_removed(&check.plugin)) {
            editor.remove(&[&keys[..], &[name]].concat());
            removed.push(format!("the check {name}"));
        }
    }
    removed
}
