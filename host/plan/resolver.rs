//! Turns the names and sources in a config, or on a command line, into loaded plugins and packs.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::packs::Packs;
use super::plugins::Plugins;
use super::{Code, Layer, Layers, LoadedPlugin, Scope, Sources, with_source_context};
use crate::checks::{Check, CheckPlan};
use crate::config::{Environment, RegistryRules};
use crate::hint::hinted;
use crate::registry::{Address, Artifact, Registry, Signer, Verified};
use crate::store::{Cache, FrozenCode};
use crate::workspace::CONFIG_FILE;

pub struct Resolver {
    /// The workspace's root, where its config and its lock file are.
    pub(super) root: PathBuf,
    pub(super) environment: Environment,
    /// The machine's rules for sources and signers, and then the user's.
    pub(super) registry_rules: [RegistryRules; 2],
    pub plugins: Plugins,
    pub(super) packs: Packs,
}

pub enum PluginOrPack {
    Plugin(Arc<LoadedPlugin>, Option<Signer>),
    Pack(Verified),
}

impl Resolver {
    pub fn new(
        root: &Path,
        environment: &Environment,
        registry_rules: [RegistryRules; 2],
        cache: Cache,
        frozen: FrozenCode,
    ) -> Self {
        Self {
            root: root.to_owned(),
            environment: environment.clone(),
            registry_rules,
            plugins: Plugins::new(cache, frozen.clone()),
            packs: Packs::new(frozen),
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn registry(&self) -> Registry<'_> {
        Registry::new(&self.environment, &self.registry_rules)
    }

    /// Gives a check its plugin and its pack, from memory or from the copies that a goal froze.
    pub fn load_check(&self, plan: &CheckPlan) -> Result<Check> {
        let loaded = self
            .plugins
            .by_digest(&plan.digest)
            .with_context(|| format!("cannot load the plugin of `{}`", plan.name))?;
        let pack = plan
            .pack
            .as_ref()
            .map(|digest| self.packs.by_digest(digest));
        Check::new(plan.clone(), Arc::clone(&loaded.plugin), pack.transpose()?)
    }

    /// Finds what `name` stands for on a command line. No goal is going to be checked with it, so
    /// this writes no lock file, and does not hold a local file to the rules for sources.
    pub fn look_up(&self, name: &str) -> Result<PluginOrPack> {
        let path = Path::new(name);
        let is_path =
            || path.is_file() || path.join(CONFIG_FILE).is_file() || name.contains(['/', '.']);
        let found = if let Some(code) = Code::bundled(name) {
            self.load(code, None)
        } else if Address::is_remote(name) {
            let mut sources = Sources::new(self)?;
            sources.accepts_new_signers = true;
            let verified = sources.get(name, &Scope::of_folder(&self.root));
            verified.and_then(|verified| self.open(name, verified))
        } else if is_path() {
            let verified =
                Artifact::of_path(path).and_then(|artifact| self.registry().inspect(artifact));
            verified.and_then(|verified| self.open(name, verified))
        } else {
            let (code, signer) = self.find_in_config(name)?;
            self.load(code, signer)
        };
        found.map_err(|error| with_source_context(error, "plugin", name))
    }

    pub fn open_plugin(&self, name: &str) -> Result<Arc<LoadedPlugin>> {
        match self.look_up(name)? {
            PluginOrPack::Plugin(loaded, _) => Ok(loaded),
            PluginOrPack::Pack(_) => Err(hinted(
                format!("`{name}` is a pack"),
                "name one of its plugins",
            )),
        }
    }

    fn find_in_config(&self, name: &str) -> Result<(Code, Option<Signer>)> {
        let mut sources = Sources::new(self)?;
        let mut layers = Layers::default();
        let index = layers.add(&mut sources, Layer::of_workspace(&self.root)?)?;
        let code = layers.find_plugin(&mut sources, index, name)?;
        let used = sources
            .used
            .into_iter()
            .find(|used| used.verified.digest == code.digest);
        Ok((code, used.and_then(|used| used.verified.signer)))
    }

    fn open(&self, source: &str, verified: Verified) -> Result<PluginOrPack> {
        if matches!(verified.artifact, Artifact::Pack(_)) {
            return Ok(PluginOrPack::Pack(verified));
        }
        let code = Code::of(source, Some(source.into()), &verified)?;
        self.load(code, verified.signer)
    }

    fn load(&self, code: Code, signer: Option<Signer>) -> Result<PluginOrPack> {
        Ok(PluginOrPack::Plugin(self.plugins.load(code)?, signer))
    }
}
