//! `plugin add` and `plugin remove`. Nothing is written until the config that would result has been resolved.

use std::path::Path;

use anyhow::Result;
use serde_json::json;
use toml_edit::{Array, InlineTable, Value};

use super::about::{About, short_name};
use crate::cli::terminal::{print, print_json};
use crate::cli::trust;
use crate::config::{Editor, Project};
use crate::hint::{hint_of, hinted, suggest};
use crate::plan::{Code, Draft, Grant, Host, Layer, Layers, Scope, Sources, unusable};
use crate::registry::{Address, Artifact};
use crate::text::terminal::exact;
use crate::workspace::CONFIG_FILE;

#[derive(clap::Args)]
pub struct AddFlags {
    /// A plugin or a pack: a path, https://, git+URL[@REF][#PATH] or oci://
    source: String,
    /// What to call the plugin and its check [default: its own name]
    #[arg(long)]
    name: Option<String>,
    /// The check's command
    #[arg(long, value_name = "COMMAND")]
    run: Option<String>,
    /// A glob that the check may read; repeatable [default: what the plugin suggests]
    #[arg(long, value_name = "GLOB")]
    files: Vec<String>,
    /// An option of the check, as KEY=VALUE; repeatable
    #[arg(long, value_name = "KEY=VALUE", value_parser = option)]
    with: Vec<(String, Value)>,
}

/// A value that is no TOML is text, so that it needs no quotes inside the shell's.
fn option(text: &str) -> Result<(String, Value), &'static str> {
    let (key, value) = text.split_once('=').ok_or("write it as KEY=VALUE")?;
    Ok((
        key.trim().to_owned(),
        value.trim().parse().unwrap_or_else(|_| value.into()),
    ))
}

impl AddFlags {
    fn shapes_a_check(&self) -> bool {
        self.run.is_some() || !self.files.is_empty() || !self.with.is_empty()
    }

    fn check(&self, plugin: &str) -> InlineTable {
        let mut keys = InlineTable::from_iter([("plugin", plugin)]);
        keys.extend((!self.files.is_empty()).then(|| ("files", Array::from_iter(&self.files))));
        keys.extend(self.run.iter().map(|command| ("run", command)));
        keys.extend(
            (!self.with.is_empty()).then(|| ("with", InlineTable::from_iter(self.with.clone()))),
        );
        keys
    }
}

pub fn add(host: &Host, flags: &AddFlags, json: bool) -> Result<()> {
    let (
        root,
        Layer {
            config,
            source: text,
            scope,
            is_default,
            ..
        },
    ) = (&host.location.root, Layer::of_workspace(host)?);
    let (mut editor, mut sources) = (
        Editor::new(&root.join(CONFIG_FILE), &text)?,
        Sources::new(host, root)?,
    );
    let source = as_the_config_writes_it(flags.source.trim(), root)?;
    let (about, lacking) = if let Some(code) = Code::bundled(&source) {
        let name = flags.name.as_ref().unwrap_or(&source);
        ensure_free(name, config.checks.contains_key(name))?;
        editor.add_check(name, flags.check(&code.source))?;
        (None, None)
    } else {
        let found = sources
            .get(&source, &scope)
            .map_err(|error| unusable(error, "source", &source))?;
        let about = About::new(host, &source, &found)
            .map_err(|error| unusable(error, found.artifact.kind(), &source))?;
        let lacking = match found.artifact {
            Artifact::Pack(_) => add_pack(&mut editor, &config, flags, &source).map(|()| None)?,
            Artifact::Plugin(_) => add_plugin(
                &mut editor,
                &config,
                flags,
                &about,
                host,
                Code::of(&source, None, &found)?,
            )?,
        };
        (Some(about), lacking)
    };
    if is_default {
        drop_overruled_defaults(&mut editor, &config, &mut sources)?;
    }
    let has_changed = editor.source().text() != text.text();
    let grants = commit(&editor, &mut sources).map_err(|error| {
        hinted(
            format!("{error:#}"),
            format!(
                "{}; {CONFIG_FILE} is as it was",
                hint_of(&error)
                    .filter(|hint| !hint.contains("goalpost check"))
                    .unwrap_or("correct that")
            ),
        )
    })?;
    let new = host.location.untrusted(&grants)?;
    if json {
        print_json(&json!({"added": about, "untrusted": new, "check_needs": lacking}));
        return Ok(());
    }
    if let Some(about) = about {
        print(&about.text());
    }
    let pinned = if Address::is_remote(&source) {
        ", and pinned in goalpost.lock"
    } else {
        ""
    };
    print(&format!(
        "{} {CONFIG_FILE}{pinned}.",
        if has_changed {
            "Added to"
        } else {
            "It is already in"
        }
    ));
    if let Some(lacking) = lacking {
        print(&exact(&format!(
            "No check uses it yet, because {lacking}. Write one, or add it again with --run, --files or --with."
        )));
    }
    if !new.is_empty() {
        print(&format!(
            "Not yet trusted:\n{}\nApprove that with `goalpost trust`.",
            trust::describe(new.into_iter())
        ));
    }
    Ok(())
}

/// The default checks yield to a pack's or a policy's of the same name, as they do while no config is written.
fn drop_overruled_defaults(
    editor: &mut Editor,
    defaults: &Project,
    sources: &mut Sources<'_>,
) -> Result<()> {
    let mut layers = Layers::with_policies(sources, &[])?;
    let own = layers.add(
        sources,
        Layer::new(
            editor.source(),
            Scope::of_folder(&sources.host.location.root),
        )?,
    )?;
    for name in defaults.checks.keys().filter(|name| {
        layers.all[..own]
            .iter()
            .any(|pack| pack.config.checks.contains_key(*name))
    }) {
        editor.remove(&["checks", name]);
    }
    Ok(())
}

fn as_the_config_writes_it(source: &str, root: &Path) -> Result<String> {
    if Address::is_remote(source) || Code::bundled(source).is_some() {
        return Ok(source.to_owned());
    }
    let known = |_| {
        let hint = if source.contains('/') {
            "a registry's address starts with oci://".to_owned()
        } else {
            suggest(source, Code::bundled_names())
        };
        hinted(
            format!("there is no file, folder or bundled plugin `{source}`"),
            hint,
        )
    };
    let path = fs_err::canonicalize(source).map_err(known)?;
    let shared = root
        .ancestors()
        .enumerate()
        .find_map(|(up, folder)| Some((up, path.strip_prefix(folder).ok()?)));
    Ok(
        match shared.filter(|_| Path::new(source).is_relative() || path.starts_with(root)) {
            Some((0, rest)) => format!("./{}", rest.display()),
            Some((up, rest)) => format!("{}{}", "../".repeat(up), rest.display()),
            None => path.to_string_lossy().into_owned(),
        },
    )
}

fn ensure_free(name: &str, is_taken: bool) -> Result<()> {
    if is_taken {
        return Err(hinted(
            format!("{CONFIG_FILE} already has a `{name}`"),
            "choose another name with --name, or change its source in that file",
        ));
    }
    Ok(())
}

fn add_pack(editor: &mut Editor, config: &Project, flags: &AddFlags, source: &str) -> Result<()> {
    if flags.shapes_a_check() || flags.name.is_some() {
        return Err(hinted(
            "a pack brings its own checks",
            "leave out --name, --run, --files and --with",
        ));
    }
    if config.extends.iter().flatten().any(|known| {
        known.trim_start_matches("./").trim_end_matches('/') == source.trim_start_matches("./")
    }) {
        Ok(())
    } else {
        editor.add_pack(source)
    }
}

/// Gives what a check would still need, when none could be written.
fn add_plugin(
    editor: &mut Editor,
    config: &Project,
    flags: &AddFlags,
    about: &About,
    host: &Host,
    code: Code,
) -> Result<Option<String>> {
    let name = flags.name.as_ref().unwrap_or(&about.name);
    // Otherwise a download could take over every check that names a bundled plugin.
    if Code::bundled(name).is_some() || name.contains('/') {
        return Err(hinted(
            format!("a plugin cannot be added as `{name}`"),
            "choose another name with --name",
        ));
    }
    let known = config.plugins.get(name);
    ensure_free(name, known.is_some_and(|known| *known != about.source))?;
    if known.is_none() {
        editor.add_plugin(name, &about.source)?;
    } else if !flags.shapes_a_check() {
        return Ok(None);
    }
    ensure_free(name, config.checks.contains_key(name))?;
    let loaded = host.plugins.load(code)?;
    let manifest = loaded.manifest()?;
    let lacking = match loaded.plugin.validate("{}")? {
        _ if flags.shapes_a_check() => None,
        Err(complaint) => Some(format!("it needs options ({complaint})")),
        Ok(()) => (manifest.needs_command() && manifest.commands().is_empty())
            .then(|| "it needs a command".to_owned()),
    };
    if lacking.is_none() {
        editor.add_check(name, flags.check(name))?;
    }
    Ok(lacking)
}

pub fn remove(host: &Host, name: &str, json: bool) -> Result<()> {
    let (
        root,
        Layer {
            config,
            source,
            is_default,
            ..
        },
    ) = (&host.location.root, Layer::of_workspace(host)?);
    let mut editor = Editor::new(&root.join(CONFIG_FILE), &source)?;
    let is_it = |source: &str| {
        source == name
            || source.trim_start_matches("./")
                == name.trim_start_matches("./").trim_end_matches('/')
    };
    let mut removed = Vec::new();
    let mut packs: Vec<&String> = config
        .extends
        .iter()
        .flatten()
        .filter(|source| is_it(source))
        .collect();
    let plugins: Vec<&String> = config
        .plugins
        .iter()
        .filter(|(alias, source)| *alias == name || is_it(source))
        .map(|(alias, _)| alias)
        .collect();
    if packs.is_empty() && plugins.is_empty() {
        packs = config
            .extends
            .iter()
            .flatten()
            .filter(|source| short_name(source) == name)
            .collect();
    }
    if let [first, second, ..] = packs[..] {
        return Err(hinted(
            format!("`{name}` fits both {first} and {second}"),
            "give the whole source",
        ));
    }
    for pack in packs {
        editor.remove_pack(pack);
        removed.push(format!("the pack {pack}"));
    }
    for plugin in &plugins {
        editor.remove(&["plugins", plugin]);
        removed.push(format!("the plugin {plugin}"));
    }
    let of_goals = config
        .goals
        .iter()
        .map(|(goal, config)| (vec!["goals", goal, "checks"], &config.checks));
    for (keys, checks) in [(vec!["checks"], &config.checks)]
        .into_iter()
        .chain(of_goals)
        .filter(|_| !is_default)
    {
        for (check, _) in checks
            .iter()
            .filter(|(_, check)| is_it(&check.plugin) || plugins.contains(&&check.plugin))
        {
            editor.remove(&[&keys[..], &[check]].concat());
            removed.push(format!("the check {check}"));
        }
    }
    if removed.is_empty() {
        let known: Vec<String> = config
            .plugins
            .keys()
            .cloned()
            .chain(
                config
                    .extends
                    .iter()
                    .flatten()
                    .map(|source| short_name(source)),
            )
            .collect();
        return Err(hinted(
            format!("{CONFIG_FILE} has no plugin or pack `{name}`"),
            suggest(name, known.iter().map(String::as_str)),
        ));
    }
    let mut sources = Sources::new(host, root)?;
    // What is left may be broken in its own way, and removing that comes next.
    if let Err(error) = commit(&editor, &mut sources) {
        editor.save()?;
        crate::cli::terminal::complain(&error.context(
            "it is removed, but the lock file is as it was, because what is left has a mistake",
        ));
    }
    if json {
        print_json(&json!({"removed": removed}))
    } else {
        print(&exact(&format!("Removed {}.", removed.join(", "))))
    };
    Ok(())
}

/// Resolves the edited config, and only then writes it and its lock file.
fn commit(editor: &Editor, sources: &mut Sources<'_>) -> Result<Vec<Grant>> {
    let mut layers = Layers::with_policies(sources, &[])?;
    layers.add(
        sources,
        Layer::new(
            editor.source(),
            Scope::of_folder(&sources.host.location.root),
        )?,
    )?;
    let grants = Draft::survey(sources, &layers)?;
    sources.save_exactly()?;
    editor.save()?;
    Ok(grants)
}
