//! Loads each plugin into the sandbox once, and freezes a copy of it for a goal.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::{Code, Manifest};
use crate::sandbox::{Plugin, Sandbox};
use crate::store::{Cache, FrozenCode};

pub struct LoadedPlugin {
    pub code: Code,
    pub plugin: Arc<Plugin>,
}

impl LoadedPlugin {
    pub fn manifest(&self) -> Result<Manifest> {
        serde_json::from_str(&self.plugin.describe()?)
            .context("the plugin's `describe` does not give the JSON of a manifest")
    }
}

pub struct Plugins {
    cache: Cache,
    frozen: FrozenCode,
    /// This is created on first use, so that a command which loads no plugin does not pay for it.
    sandbox: OnceCell<Sandbox>,
    by_digest: RefCell<HashMap<String, Arc<LoadedPlugin>>>,
}

impl Plugins {
    pub(super) fn new(cache: Cache, frozen: FrozenCode) -> Self {
        Self {
            cache,
            frozen,
            sandbox: OnceCell::new(),
            by_digest: RefCell::default(),
        }
    }

    fn already_loaded(&self, digest: &str) -> Option<Arc<LoadedPlugin>> {
        self.by_digest.borrow().get(digest).cloned()
    }

    pub fn load(&self, code: Code) -> Result<Arc<LoadedPlugin>> {
        if let Some(loaded) = self.already_loaded(&code.digest) {
            return Ok(loaded);
        }
        let sandbox = self
            .sandbox
            .get_or_init(|| Sandbox::new(self.cache.clone()));
        let name = code.source.rsplit('/').next().unwrap_or_default();
        let plugin = Arc::new(sandbox.load(name, &code.digest, || Ok(code.bytes()))?);
        let digest = code.digest.clone();
        let loaded = Arc::new(LoadedPlugin { code, plugin });
        self.by_digest
            .borrow_mut()
            .insert(digest, Arc::clone(&loaded));
        Ok(loaded)
    }

    /// A plugin that is loaded already, or else the copy that a goal froze.
    pub fn by_digest(&self, digest: &str) -> Result<Arc<LoadedPlugin>> {
        match self.already_loaded(digest) {
            Some(loaded) => Ok(loaded),
            None => self.load(Code::frozen(digest, self.frozen.read_plugin(digest)?)),
        }
    }

    /// Bundled plugins are copied too, so that a goal keeps its checks when goalpost is upgraded.
    pub(super) fn freeze(&self) -> Result<()> {
        for (digest, loaded) in self.by_digest.borrow().iter() {
            self.frozen.save_plugin(digest, || loaded.code.bytes())?;
        }
        Ok(())
    }
}
