//! `plugin add`. Nothing is written until the config that would result has been resolved.

use std::path::Path;

use anyhow::Result;
use toml_edit::{Array, InlineTable, Value};

use super::{Summary, edited_layers, save_if_valid};
use crate::app::App;
use crate::config::{Editor, Project};
use crate::hint::{hinted, specific_hint_of, suggest};
use crate::plan::{Code, Grant, Layer, LoadedPlugin, Sources, with_source_context};
use crate::registry::{Address, Artifact};
use crate::workspace::CONFIG_FILE;

pub struct AddRequest {
    pub source: String,
    /// What to call the plugin and its check, in place of its own name.
    pub name: Option<String>,
    pub run: Option<String>,
    pub files: Vec<String>,
    pub options: Vec<(String, Value)>,
}

pub struct Added {
    /// This is `None` for a bundled plugin.
    pub summary: Option<Summary>,
    pub config_changed: bool,
    pub is_pinned: bool,
    /// Why no check could be written for the plugin.
    pub check_needs: Option<String>,
    pub untrusted: Vec<Grant>,
}

impl AddRequest {
    fn configures_a_check(&self) -> bool {
        self.run.is_some() || !self.files.is_empty() || !self.options.is_empty()
    }

    fn check_table(&self, plugin: &str) -> InlineTable {
        let mut table = InlineTable::from_iter([("plugin", plugin)]);
        if !self.files.is_empty() {
            table.insert("files", Array::from_iter(&self.files).into());
        }
        if let Some(command) = &self.run {
            table.insert("run", command.into());
        }
        if !self.options.is_empty() {
            table.insert("with", InlineTable::from_iter(self.options.clone()).into());
        }
        table
    }
}

impl App {
    pub fn add_plugin(&self, request: &AddRequest) -> Result<Added> {
        let resolver = &self.context()?.resolver;
        let root = &self.location.root;
        let before = Layer::of_workspace(root)?;
        let config = &before.config;
        let mut editor = Editor::new(&root.join(CONFIG_FILE), &before.source)?;
        let mut sources = Sources::new(resolver)?;
        let source = source_for_config(request.source.trim(), root)?;

        let mut summary = None;
        let mut check_needs = None;
        if Code::bundled(&source).is_some() {
            let name = request.name.as_ref().unwrap_or(&source);
            ensure_unused(name, config.checks.contains_key(name))?;
            editor.add_check(name, request.check_table(&source))?;
        } else {
            let verified = sources
                .get(&source, &before.scope)
                .map_err(|error| with_source_context(error, "source", &source))?;
            let about = Summary::new(resolver, &source, &verified)
                .map_err(|error| with_source_context(error, verified.artifact.kind(), &source))?;
            match verified.artifact {
                Artifact::Pack(_) => add_pack(&mut editor, config, request, &source)?,
                Artifact::Plugin(_) => {
                    let loaded = resolver.plugins.load(Code::of(&source, None, &verified)?)?;
                    check_needs = add_plugin(&mut editor, config, request, &about, &loaded)?;
                }
            }
            summary = Some(about);
        }
        if before.is_default {
            drop_overruled_defaults(&mut editor, config, &mut sources)?;
        }

        let config_changed = editor.source().text() != before.source.text();
        let grants = save_if_valid(&editor, &mut sources).map_err(|error| {
            let hint = specific_hint_of(&error).unwrap_or("correct that");
            hinted(
                format!("{error:#}"),
                format!("{hint}; {CONFIG_FILE} is as it was"),
            )
        })?;
        Ok(Added {
            summary,
            config_changed,
            is_pinned: Address::is_remote(&source),
            check_needs,
            untrusted: self.location.trust().untrusted(&grants)?,
        })
    }
}

/// A default check yields to a pack's or a policy's of the same name while no config is written,
/// so it must not be written into the first config either.
fn drop_overruled_defaults(
    editor: &mut Editor,
    defaults: &Project,
    sources: &mut Sources<'_>,
) -> Result<()> {
    let mut packs = edited_layers(editor, sources)?.all;
    packs.pop();
    for name in defaults.checks.keys() {
        if packs
            .iter()
            .any(|pack| pack.config.checks.contains_key(name))
        {
            editor.remove(&["checks", name]);
        }
    }
    Ok(())
}

/// A path on the command line starts at the current folder, and one in the config at `root`.
fn source_for_config(source: &str, root: &Path) -> Result<String> {
    if Address::is_remote(source) || Code::bundled(source).is_some() {
        return Ok(source.to_owned());
    }
    let Ok(path) = fs_err::canonicalize(source) else {
        let hint = if source.contains('/') {
            "a registry's address starts with oci://".to_owned()
        } else {
            suggest(source, Code::bundled_names())
        };
        return Err(hinted(
            format!("there is no file, folder or bundled plugin `{source}`"),
            hint,
        ));
    };
    if Path::new(source).is_relative() || path.starts_with(root) {
        for (levels_up, folder) in root.ancestors().enumerate() {
            if let Ok(rest) = path.strip_prefix(folder) {
                let start = if levels_up == 0 {
                    "./".to_owned()
                } else {
                    "../".repeat(levels_up)
                };
                return Ok(format!("{start}{}", rest.display()));
            }
        }
    }
    Ok(path.to_string_lossy().into_owned())
}

fn ensure_unused(name: &str, is_taken: bool) -> Result<()> {
    if !is_taken {
        return Ok(());
    }
    Err(hinted(
        format!("{CONFIG_FILE} already has a `{name}`"),
        "choose another name with --name, or change its source in that file",
    ))
}

fn add_pack(
    editor: &mut Editor,
    config: &Project,
    request: &AddRequest,
    source: &str,
) -> Result<()> {
    if request.configures_a_check() || request.name.is_some() {
        return Err(hinted(
            "a pack brings its own checks",
            "leave out --name, --run, --files and --with",
        ));
    }
    let is_same = |known: &String| {
        known.trim_start_matches("./").trim_end_matches('/') == source.trim_start_matches("./")
    };
    if config.extends.iter().flatten().any(is_same) {
        return Ok(());
    }
    editor.add_pack(source)
}

/// Adds the plugin and a check that uses it. If that check would not be valid, it is left out, and
/// the result says what it lacks.
fn add_plugin(
    editor: &mut Editor,
    config: &Project,
    request: &AddRequest,
    summary: &Summary,
    loaded: &LoadedPlugin,
) -> Result<Option<String>> {
    let name = request.name.as_ref().unwrap_or(&summary.name);
    // With a bundled plugin's name, a download would take over every check that uses that plugin.
    if Code::bundled(name).is_some() || name.contains('/') {
        return Err(hinted(
            format!("a plugin cannot be added as `{name}`"),
            "choose another name with --name",
        ));
    }
    match config.plugins.get(name) {
        None => editor.add_plugin(name, &summary.source)?,
        Some(known) => {
            ensure_unused(name, *known != summary.source)?;
            if !request.configures_a_check() {
                return Ok(None);
            }
        }
    }
    ensure_unused(name, config.checks.contains_key(name))?;

    if !request.configures_a_check() {
        if let Err(complaint) = loaded.plugin.validate("{}")? {
            return Ok(Some(format!("it needs options ({complaint})")));
        }
        let manifest = loaded.manifest()?;
        if manifest.needs_command() && manifest.commands().is_empty() {
            return Ok(Some("it needs a command".to_owned()));
        }
    }
    editor.add_check(name, request.check_table(name))?;
    Ok(None)
}
