//! The configs that apply: the policies, the packs that the workspace extends, and its own.

use anyhow::{Context, Result, anyhow};

use super::sources::{Policy, Scope, Sources};
use super::{Code, Detected, Host};
use crate::config::{CheckConfig, Mistake, Project, Source};
use crate::hint::{hinted, suggest};
use crate::registry::{Address, Artifact, HoldsCredentials, Verified};
use crate::workspace::CONFIG_FILE;

const MAX_PACKS: usize = 100;

pub struct Layer {
    pub config: Project,
    pub source: Source,
    pub scope: Scope,
    /// It stands in for a workspace that has no config.
    pub is_default: bool,
    /// A policy brings the same pack, so only its plugins' names count.
    pub is_overruled: bool,
    /// The layers that it extends, directly or not.
    extended: Vec<usize>,
}

/// Policies come first, and every pack before what extends it.
#[derive(Default)]
pub struct Layers {
    pub all: Vec<Layer>,
    /// The packs being read, outermost first: sources and digests.
    open: Vec<(String, String)>,
}

impl Layer {
    pub fn new(source: Source, scope: Scope) -> Result<Self> {
        let config = Project::parse(&source)?;
        Ok(Self {
            config,
            source,
            scope,
            is_default: false,
            is_overruled: false,
            extended: Vec::new(),
        })
    }

    pub fn of_workspace(host: &Host) -> Result<Self> {
        let (root, scope) = (&host.location.root, Scope::of_folder(&host.location.root));
        if let Some(source) = Project::source_in(root)? {
            return Self::new(source, scope);
        }
        let source = Source::of_text(
            "the default config",
            Detected::in_workspace(root).config(false),
        );
        Ok(Self {
            is_default: true,
            ..Self::new(source, scope)?
        })
    }

    /// The names in the workspace's own config, which can be read with no download.
    pub fn saved_goals(root: &std::path::Path) -> Vec<String> {
        let config = Project::source_in(root)
            .ok()
            .flatten()
            .and_then(|source| Project::parse(&source).ok());
        config.unwrap_or_default().goals.into_keys().collect()
    }

    /// Shows `error` at `keys`, unless that would quote a password.
    pub fn locate(&self, keys: &[&str], error: anyhow::Error) -> anyhow::Error {
        if error.is::<HoldsCredentials>() {
            return error.context(self.source.path.display().to_string());
        }
        self.source.locate(&Mistake::at(keys, error))
    }

    /// Whether another layer's check `name` is the very one that this layer has. Only a bundled plugin, and a command
    /// that names no pack, mean the same in both.
    pub fn repeats(&self, other: &Self, name: &str, config: &CheckConfig) -> bool {
        let is_bundled = |layer: &Self| {
            Code::bundled(&config.plugin).is_some()
                && !layer.config.plugins.contains_key(&config.plugin)
        };
        !std::ptr::eq(self, other)
            && self.config.checks.get(name) == Some(config)
            && is_bundled(self)
            && is_bundled(other)
            && !config
                .run
                .values()
                .any(|command| command.contains("GOALPOST_PACK"))
    }

    /// What to call it in a message.
    pub fn name(&self) -> String {
        match (&self.scope.policy, self.scope.via()) {
            (Some(policy), _) => format!("the policy {}", policy.source),
            (None, Some(source)) => format!("the pack {source}"),
            (None, None) => CONFIG_FILE.to_owned(),
        }
    }
}

/// The context for an error about `source`, which must not repeat a password.
pub fn unusable(error: anyhow::Error, kind: &str, source: &str) -> anyhow::Error {
    if error.is::<HoldsCredentials>() {
        error
    } else {
        error.context(format!("cannot use the {kind} `{source}`"))
    }
}

impl Layers {
    /// Adds the policies of the machine, of the user and of `flags`. They must come first.
    pub fn with_policies(sources: &mut Sources<'_>, flags: &[String]) -> Result<Self> {
        let mut layers = Self::default();
        let configured = sources
            .host
            .sharing
            .iter()
            .flat_map(|rules| rules.policy.iter().flatten());
        for (source, is_flag) in flags
            .iter()
            .map(|source| (source, true))
            .chain(configured.map(|source| (source, false)))
        {
            let scope = Scope::of_policy(Policy {
                source: source.clone(),
                is_flag,
            });
            let pack = sources
                .get(source, &scope)
                .map_err(|error| unusable(error, "policy", source))?;
            layers
                .add_pack(sources, source, &pack, &scope)
                .with_context(|| format!("in the policy `{source}`"))?;
        }
        Ok(layers)
    }

    pub fn of_workspace(sources: &mut Sources<'_>, policies: &[String]) -> Result<Self> {
        let workspace = Layer::of_workspace(sources.host)?;
        let mut layers = Self::with_policies(sources, policies)?;
        layers.add(sources, workspace)?;
        Ok(layers)
    }

    /// Adds what `layer` extends, and then itself. Gives its place.
    pub fn add(&mut self, sources: &mut Sources<'_>, mut layer: Layer) -> Result<usize> {
        for source in layer.config.extends.clone().into_iter().flatten() {
            let pack = sources
                .get(&source, &layer.scope)
                .and_then(|pack| self.ensure_enterable(&source, pack));
            let pack =
                pack.map_err(|error| layer.locate(&["extends"], unusable(error, "pack", &source)))?;
            let place = self.add_pack(sources, &source, &pack, &layer.scope)?;
            layer
                .extended
                .extend(self.all[place].extended.iter().chain([&place]));
        }
        self.all.push(layer);
        self.ensure_names_agree(self.all.len() - 1)?;
        Ok(self.all.len() - 1)
    }

    fn ensure_enterable(&self, source: &str, pack: Verified) -> Result<Verified> {
        if let Some(start) = self
            .open
            .iter()
            .position(|(_, digest)| *digest == pack.digest)
        {
            let circle: Vec<&str> = self.open[start..]
                .iter()
                .map(|(source, _)| source.as_str())
                .chain([source])
                .collect();
            return Err(hinted(
                format!("packs extend each other in a cycle: {}", circle.join(" → ")),
                "remove one of those from `extends`",
            ));
        }
        anyhow::ensure!(
            self.all.len() + self.open.len() < MAX_PACKS,
            "a config may come to at most {MAX_PACKS} packs"
        );
        files_of(&pack)?;
        Ok(pack)
    }

    fn add_pack(
        &mut self,
        sources: &mut Sources<'_>,
        source: &str,
        pack: &Verified,
        outer: &Scope,
    ) -> Result<usize> {
        let is_it = |layer: &Layer| {
            layer
                .scope
                .pack
                .as_ref()
                .is_some_and(|(_, other)| other.digest == pack.digest)
        };
        // Two packs may build on one.
        let is_same_side = |layer: &Layer| layer.scope.policy.is_some() == outer.policy.is_some();
        if let Some(place) = self
            .all
            .iter()
            .position(|layer| is_it(layer) && is_same_side(layer))
        {
            return Ok(place);
        }
        let files = files_of(pack)?;
        let config = Source::of_bytes(
            format!("{CONFIG_FILE} of {source}"),
            files.get(CONFIG_FILE).unwrap_or_default(),
        );
        let mut layer = Layer::new(config, outer.enter(source, pack, files)?)?;
        // A project that extends its policy, at whatever release, has not redefined it.
        let place_of = |source: &str| Address::parse(source).ok().map(|address| address.place());
        let is_release = |other: &Layer| {
            place_of(source)
                .is_some_and(|place| other.scope.via().and_then(place_of) == Some(place))
        };
        layer.is_overruled = self
            .all
            .iter()
            .any(|other| !is_same_side(other) && (is_it(other) || is_release(other)));
        self.open.push((source.to_owned(), pack.digest.clone()));
        let place = self.add(sources, layer)?;
        self.open.pop();
        Ok(place)
    }

    /// Each name under `[plugins]` that the layer at `place` can use, with the layer that gives it.
    fn names(&self, place: usize) -> impl Iterator<Item = (&Layer, &String, &String)> {
        let visible = [place]
            .into_iter()
            .chain(self.all[place].extended.iter().copied())
            .map(|place| &self.all[place]);
        visible.flat_map(|layer| {
            layer
                .config
                .plugins
                .iter()
                .map(move |(name, source)| (layer, name, source))
        })
    }

    fn ensure_names_agree(&self, place: usize) -> Result<()> {
        for (layer, name, source) in self.names(place) {
            let differs = |other: &Layer, its_source: &String| {
                its_source != source || !(std::ptr::eq(layer, other) || Address::is_remote(source))
            };
            if let Some((other, ..)) = self.names(place).find(|(other, its_name, its_source)| {
                *its_name == name && differs(other, its_source)
            }) {
                let message = format!(
                    "two plugins are named `{name}`: one in {}, and one in {}",
                    layer.name(),
                    other.name()
                );
                return Err(layer.locate(
                    &["plugins", name],
                    hinted(message, "rename one, or use the pack's"),
                ));
            }
        }
        Ok(())
    }

    /// The code that `name` means in the layer at `place`. A mistake is located only if it is not at `name` itself.
    pub fn find_plugin(&self, sources: &mut Sources<'_>, place: usize, name: &str) -> Result<Code> {
        let own = &self.all[place];
        // No pack can put its own code behind a bundled plugin's name in somebody else's check.
        let named = self.names(place).find(|(layer, alias, _)| {
            *alias == name && (std::ptr::eq(*layer, own) || Code::bundled(name).is_none())
        });
        let (layer, source) = named.map_or((own, name), |(layer, _, source)| (layer, source));
        if let Some(bundled) = Code::bundled(source) {
            return Ok(bundled);
        } else if !source.contains('/')
            && !source.to_ascii_lowercase().ends_with(".wasm")
            && !Address::is_remote(source)
        {
            let known = self
                .names(place)
                .map(|(_, name, _)| name.as_str())
                .chain(Code::bundled_names());
            return Err(hinted(
                format!("there is no plugin `{source}`"),
                suggest(source, known),
            ));
        }
        let path = layer
            .scope
            .folder
            .as_ref()
            .filter(|_| !Address::is_remote(source))
            .map(|folder| folder.join(source));
        sources
            .get(source, &layer.scope)
            .and_then(|found| Code::of(source, path, &found))
            .map_err(|error| unusable(error, "plugin", source))
    }
}

fn files_of(pack: &Verified) -> Result<&crate::registry::PackFiles> {
    match &pack.artifact {
        Artifact::Pack(files) => Ok(files),
        Artifact::Plugin(_) => Err(anyhow!(hinted(
            "it is not a pack",
            "a pack is a folder or a .tar.gz with a goalpost.toml; a plugin goes under [plugins]"
        ))),
    }
}
