//! The configs that apply: the policies, the packs that the workspace extends, and its own.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::sources::{Policy, Scope, Sources};
use super::{Code, Detected, TestedFolders};
use crate::config::{CheckConfig, InvalidValue, Project, Source};
use crate::hint::{hinted, suggest};
use crate::registry::{Address, Artifact, HoldsCredentials, PackFiles, Verified};
use crate::workspace::CONFIG_FILE;

const MAX_PACKS: usize = 100;

/// One `goalpost.toml`.
pub struct Layer {
    pub config: Project,
    pub source: Source,
    pub scope: Scope,
    /// It is the default config, which stands in when the workspace has none.
    pub is_default: bool,
    /// It is empty unless this is the default config.
    pub tested_folders: TestedFolders,
    /// Its position in [`Layers::all`], once it has been added.
    pub(super) index: usize,
    /// A policy brings the same pack, so only this layer's names for plugins count.
    is_overruled: bool,
    /// The indexes of the layers that it extends, directly or not.
    extended: Vec<usize>,
}

#[derive(Default)]
pub struct Layers {
    /// Policies come first, and every pack comes before the config that extends it.
    pub all: Vec<Layer>,
    /// The packs that are being read, outermost first. One that comes up again is a cycle.
    being_read: Vec<OpenPack>,
}

struct OpenPack {
    source: String,
    digest: String,
}

/// An entry under `[plugins]`.
struct Alias<'a> {
    layer: &'a Layer,
    name: &'a str,
    source: &'a str,
}

impl Layer {
    pub fn new(source: Source, scope: Scope) -> Result<Self> {
        let config = Project::parse(&source)?;
        Ok(Self {
            config,
            source,
            scope,
            is_default: false,
            tested_folders: TestedFolders::default(),
            index: 0,
            is_overruled: false,
            extended: Vec::new(),
        })
    }

    pub fn of_workspace(root: &Path) -> Result<Self> {
        let scope = Scope::of_folder(root);
        if let Some(source) = Project::source_in(root)? {
            return Self::new(source, scope);
        }
        let detected = Detected::in_workspace(root);
        let text = detected.config(false);
        let layer = Self::new(Source::of_text("the default config", text), scope)?;
        Ok(Self {
            is_default: true,
            tested_folders: detected.tested_folders(),
            ..layer
        })
    }

    /// Makes `error` show the line at `keys`, unless that line holds a password.
    pub fn locate(&self, keys: &[&str], error: anyhow::Error) -> anyhow::Error {
        if error.is::<HoldsCredentials>() {
            return error.context(self.source.path.display().to_string());
        }
        self.source.locate(&InvalidValue::at(keys, error))
    }

    /// Whether the check `name` of `other`, which is `config`, is the very one that this layer
    /// has. Only a bundled plugin, with commands that use no pack's files, means the same in both.
    pub fn has_same_check(&self, other: &Self, name: &str, config: &CheckConfig) -> bool {
        let means_bundled = |layer: &Self| !layer.config.plugins.contains_key(&config.plugin);
        let uses_pack = config
            .run
            .values()
            .any(|command| command.contains("GOALPOST_PACK"));
        self.index != other.index
            && self.config.checks.get(name) == Some(config)
            && Code::bundled(&config.plugin).is_some()
            && means_bundled(self)
            && means_bundled(other)
            && !uses_pack
    }

    /// What a message calls it.
    pub fn name(&self) -> String {
        match (&self.scope.policy, self.scope.via()) {
            (Some(policy), _) => format!("the policy {}", policy.source),
            (None, Some(source)) => format!("the pack {source}"),
            (None, None) => CONFIG_FILE.to_owned(),
        }
    }
}

/// Says which source `error` is about, unless that source holds a password.
pub fn with_source_context(error: anyhow::Error, kind: &str, source: &str) -> anyhow::Error {
    if error.is::<HoldsCredentials>() {
        return error;
    }
    error.context(format!("cannot use the {kind} `{source}`"))
}

impl Layers {
    /// The policies that `flags` name, and then those of the machine and of the user.
    pub fn of_policies(sources: &mut Sources<'_>, flags: &[String]) -> Result<Self> {
        let policy = |is_flag| {
            move |source: &String| Policy {
                source: source.clone(),
                is_flag,
            }
        };
        let configured = sources
            .resolver
            .registry_rules
            .iter()
            .flat_map(|rules| rules.policy.iter().flatten());
        let mut layers = Self::default();
        for policy in flags
            .iter()
            .map(policy(true))
            .chain(configured.map(policy(false)))
        {
            let source = policy.source.clone();
            let scope = Scope::of_policy(policy);
            let pack = sources
                .get(&source, &scope)
                .map_err(|error| with_source_context(error, "policy", &source))?;
            layers
                .add_pack(sources, &source, &pack, &scope)
                .with_context(|| format!("in the policy `{source}`"))?;
        }
        Ok(layers)
    }

    pub fn of_workspace(sources: &mut Sources<'_>, policy_flags: &[String]) -> Result<Self> {
        let workspace = Layer::of_workspace(&sources.resolver.root)?;
        let mut layers = Self::of_policies(sources, policy_flags)?;
        layers.add(sources, workspace)?;
        Ok(layers)
    }

    /// The layers whose checks and goals count.
    pub(super) fn in_force(&self) -> impl Iterator<Item = &Layer> {
        self.all.iter().filter(|layer| !layer.is_overruled)
    }

    pub(super) fn goal_names(&self) -> impl Iterator<Item = &str> {
        self.all
            .iter()
            .flat_map(|layer| layer.config.goals.keys())
            .map(String::as_str)
    }

    /// Adds the packs that `layer` extends, and then the layer itself. Returns its index.
    pub fn add(&mut self, sources: &mut Sources<'_>, mut layer: Layer) -> Result<usize> {
        for source in layer.config.extends.clone().into_iter().flatten() {
            let pack = sources
                .get(&source, &layer.scope)
                .and_then(|pack| self.ensure_can_extend(&source, &pack).map(|()| pack))
                .map_err(|error| {
                    layer.locate(&["extends"], with_source_context(error, "pack", &source))
                })?;
            let index = self.add_pack(sources, &source, &pack, &layer.scope)?;
            layer.extended.extend(&self.all[index].extended);
            layer.extended.push(index);
        }
        let index = self.all.len();
        self.all.push(Layer { index, ..layer });
        self.ensure_aliases_agree(index)?;
        Ok(index)
    }

    fn ensure_can_extend(&self, source: &str, pack: &Verified) -> Result<()> {
        if let Some(start) = self
            .being_read
            .iter()
            .position(|open| open.digest == pack.digest)
        {
            let outer = self.being_read[start..]
                .iter()
                .map(|open| open.source.as_str());
            let cycle: Vec<&str> = outer.chain([source]).collect();
            return Err(hinted(
                format!("packs extend each other in a cycle: {}", cycle.join(" → ")),
                "remove one of those from `extends`",
            ));
        }
        ensure!(
            self.all.len() + self.being_read.len() < MAX_PACKS,
            "a config may come to at most {MAX_PACKS} packs"
        );
        files_of(pack).map(drop)
    }

    /// `outer` is the scope that names the pack as `source`. Returns the index of the pack's layer.
    fn add_pack(
        &mut self,
        sources: &mut Sources<'_>,
        source: &str,
        pack: &Verified,
        outer: &Scope,
    ) -> Result<usize> {
        let is_this_pack = |layer: &Layer| {
            layer
                .scope
                .pack
                .as_ref()
                .is_some_and(|(_, other)| other.digest == pack.digest)
        };
        // The policies are one side, and the workspace with its packs is the other.
        let is_same_side = |layer: &Layer| layer.scope.policy.is_some() == outer.policy.is_some();
        // Two packs may both extend a third, which is then added only once.
        if let Some(layer) = self
            .all
            .iter()
            .find(|layer| is_this_pack(layer) && is_same_side(layer))
        {
            return Ok(layer.index);
        }

        let files = files_of(pack)?;
        let text = files.get(CONFIG_FILE).unwrap_or_default();
        let config = Source::of_bytes(format!("{CONFIG_FILE} of {source}"), text);
        let mut layer = Layer::new(config, outer.enter(source, pack, files)?)?;
        // A project that extends its own policy, at whatever release, has not redefined that
        // policy.
        let is_other_release = |other: &Layer| {
            other
                .scope
                .via()
                .is_some_and(|via| are_releases_of_one_pack(source, via))
        };
        let mut other_side = self.all.iter().filter(|other| !is_same_side(other));
        layer.is_overruled = other_side.any(|other| is_this_pack(other) || is_other_release(other));

        self.being_read.push(OpenPack {
            source: source.to_owned(),
            digest: pack.digest.clone(),
        });
        let index = self.add(sources, layer)?;
        self.being_read.pop();
        Ok(index)
    }

    /// The entries under `[plugins]` that the layer at `index` can use. Its own come first.
    fn aliases(&self, index: usize) -> impl Iterator<Item = Alias<'_>> {
        let visible = std::iter::once(index).chain(self.all[index].extended.iter().copied());
        visible.map(|index| &self.all[index]).flat_map(|layer| {
            let plugins = layer.config.plugins.iter();
            plugins.map(move |(name, source)| Alias {
                layer,
                name,
                source,
            })
        })
    }

    fn ensure_aliases_agree(&self, index: usize) -> Result<()> {
        for Alias {
            layer,
            name,
            source,
        } in self.aliases(index)
        {
            // The same path names different files in different layers.
            let is_same_plugin = |other: &Alias<'_>| {
                other.source == source
                    && (other.layer.index == layer.index || Address::is_remote(source))
            };
            let mut namesakes = self.aliases(index).filter(|other| other.name == name);
            if let Some(other) = namesakes.find(|other| !is_same_plugin(other)) {
                let message = format!(
                    "two plugins are named `{name}`: one in {}, and one in {}",
                    layer.name(),
                    other.layer.name()
                );
                let error = hinted(message, "rename one, or use the pack's");
                return Err(layer.locate(&["plugins", name], error));
            }
        }
        Ok(())
    }

    /// The plugin that `name` means in the layer at `index`.
    pub fn find_plugin(&self, sources: &mut Sources<'_>, index: usize, name: &str) -> Result<Code> {
        // No pack may put its own code behind a bundled plugin's name in somebody else's check.
        let may_define =
            |alias: &Alias<'_>| alias.layer.index == index || Code::bundled(name).is_none();
        let (layer, source) = match self
            .aliases(index)
            .find(|alias| alias.name == name && may_define(alias))
        {
            Some(alias) => (alias.layer, alias.source),
            None => (&self.all[index], name),
        };
        if let Some(bundled) = Code::bundled(source) {
            return Ok(bundled);
        }
        let is_path = source.contains('/') || source.to_ascii_lowercase().ends_with(".wasm");
        let is_remote = Address::is_remote(source);
        if !is_path && !is_remote {
            let known = self
                .aliases(index)
                .map(|alias| alias.name)
                .chain(Code::bundled_names());
            return Err(hinted(
                format!("there is no plugin `{source}`"),
                suggest(source, known),
            ));
        }
        let folder = layer.scope.folder.as_ref().filter(|_| !is_remote);
        let path = folder.map(|folder| folder.join(source));
        sources
            .get(source, &layer.scope)
            .and_then(|verified| Code::of(source, path, &verified))
            .map_err(|error| with_source_context(error, "plugin", source))
    }
}

/// Whether two remote sources differ at most in their tag or ref.
fn are_releases_of_one_pack(first: &str, second: &str) -> bool {
    match (Address::parse(first), Address::parse(second)) {
        (Ok(first), Ok(second)) => first.without_reference() == second.without_reference(),
        _ => false,
    }
}

fn files_of(pack: &Verified) -> Result<&PackFiles> {
    match &pack.artifact {
        Artifact::Pack(files) => Ok(files),
        Artifact::Plugin(_) => Err(hinted(
            "it is not a pack",
            "a pack is a folder or a .tar.gz with a goalpost.toml; a plugin goes under [plugins]",
        )),
    }
}
