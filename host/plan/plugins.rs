//! Finds a plugin's bytes, and loads each plugin once.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use anyhow::{Context, Result};

use super::{Host, Layer, Layers, Manifest, Scope, Sources, unusable};
use crate::hint::hinted;
use crate::registry::{Address, Artifact, Registry, Signer, Verified};
use crate::sandbox::{Plugin, Sandbox};
use crate::store::{Cache, State};
use crate::workspace::CONFIG_FILE;

struct Bundled {
    name: &'static str,
    digest: &'static str,
    gzipped: &'static [u8],
}

macro_rules! bundled {
    ($($name:literal),*) => { [$(Bundled {
        name: $name,
        digest: include_str!(concat!("../../plugins/dist/", $name, ".sha256")).trim_ascii_end(),
        gzipped: include_bytes!(concat!("../../plugins/dist/", $name, ".wasm.gz")),
    }),*] };
}

static BUNDLED: &[Bundled] = &bundled![
    "checklist",
    "command",
    "coverage",
    "file-tally",
    "lint-count",
    "test-count",
    "test-integrity",
    "unchanged"
];

/// A plugin's bytes, which are unpacked only when they are needed.
pub struct Code {
    /// As it was written.
    pub source: String,
    /// Where it is, if on this machine.
    pub path: Option<PathBuf>,
    pub digest: String,
    bytes: Bytes,
}

enum Bytes {
    Gzipped(&'static [u8]),
    Plain(Arc<Vec<u8>>),
}

pub struct Loaded {
    pub code: Code,
    pub plugin: Arc<Plugin>,
}

pub struct Plugins {
    cache: Cache,
    sandbox: OnceLock<Sandbox>,
    /// By digest.
    loaded: Mutex<HashMap<String, Arc<Loaded>>>,
}

impl Code {
    pub fn is_bundled(&self) -> bool {
        matches!(self.bytes, Bytes::Gzipped(_))
    }

    pub fn bundled(name: &str) -> Option<Self> {
        let Bundled {
            digest, gzipped, ..
        } = BUNDLED.iter().find(|bundled| bundled.name == name)?;
        Some(Self {
            source: name.to_owned(),
            path: None,
            digest: (*digest).to_owned(),
            bytes: Bytes::Gzipped(gzipped),
        })
    }

    pub fn bundled_names<'a>() -> impl Iterator<Item = &'a str> {
        BUNDLED.iter().map(|bundled| bundled.name)
    }

    pub fn of(source: &str, path: Option<PathBuf>, found: &Verified) -> Result<Self> {
        let Artifact::Plugin(bytes) = &found.artifact else {
            return Err(hinted(
                "it is a pack, and not a plugin",
                "name it in `extends`",
            ));
        };
        Ok(Self {
            source: source.to_owned(),
            path,
            digest: found.digest.clone(),
            bytes: Bytes::Plain(Arc::clone(bytes)),
        })
    }

    pub fn bytes(&self) -> Cow<'_, [u8]> {
        match &self.bytes {
            Bytes::Plain(bytes) => Cow::Borrowed(bytes),
            Bytes::Gzipped(gzipped) => {
                let mut bytes = Vec::new();
                flate2::read::GzDecoder::new(*gzipped)
                    .read_to_end(&mut bytes)
                    .expect("a test unpacks each one");
                Cow::Owned(bytes)
            }
        }
    }
}

impl Loaded {
    pub fn manifest(&self) -> Result<Manifest> {
        serde_json::from_str(&self.plugin.describe()?)
            .context("the plugin's `describe` does not give the JSON of a manifest")
    }
}

impl Plugins {
    pub fn new(cache: Cache) -> Self {
        Self {
            cache,
            sandbox: OnceLock::new(),
            loaded: Mutex::default(),
        }
    }

    fn loaded(&self) -> MutexGuard<'_, HashMap<String, Arc<Loaded>>> {
        self.loaded
            .lock()
            .unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    pub fn load(&self, code: Code) -> Result<Arc<Loaded>> {
        if let Some(loaded) = self.loaded().get(&code.digest) {
            return Ok(Arc::clone(loaded));
        }
        let sandbox = self
            .sandbox
            .get_or_init(|| Sandbox::new(self.cache.clone()));
        let name = code.source.rsplit('/').next().unwrap_or_default();
        let loaded = Arc::new(Loaded {
            plugin: Arc::new(sandbox.load(name, &code.digest, || Ok(code.bytes()))?),
            code,
        });
        self.loaded()
            .insert(loaded.code.digest.clone(), Arc::clone(&loaded));
        Ok(loaded)
    }

    /// One that is loaded already, or else the copy that a goal froze.
    pub fn by_digest(&self, digest: &str, state: &State) -> Result<Arc<Loaded>> {
        if let Some(loaded) = self.loaded().get(digest) {
            return Ok(Arc::clone(loaded));
        }
        let bytes = Bytes::Plain(state.kept_plugin(digest)?.into());
        self.load(Code {
            source: format!("plugin {}", &digest[..12]),
            path: None,
            digest: digest.to_owned(),
            bytes,
        })
    }

    /// Bundled ones too, so that a goal keeps its checks across an upgrade of goalpost.
    pub fn keep(&self, state: &State) -> Result<()> {
        self.loaded()
            .values()
            .try_for_each(|loaded| state.keep_plugin(&loaded.code.digest, || loaded.code.bytes()))
    }
}

/// What a name on a command line stands for.
pub enum Subject {
    Plugin(Arc<Loaded>, Option<Signer>),
    Pack(Verified),
}

impl Host {
    /// It writes no lock file, and holds a local file to no rule, since nothing is going to be checked with it.
    pub fn look_up(&self, name: &str) -> Result<Subject> {
        let (path, root) = (Path::new(name), &self.location.root);
        let load = |code, signer| Ok(Subject::Plugin(self.plugins.load(code)?, signer));
        let open = |found: Verified| match found.artifact {
            Artifact::Pack(_) => Ok(Subject::Pack(found)),
            Artifact::Plugin(_) => {
                load(Code::of(name, Some(path.to_owned()), &found)?, found.signer)
            }
        };
        let subject = if let Some(code) = Code::bundled(name) {
            load(code, None)
        } else if Address::is_remote(name) {
            let mut sources = Sources::new(self, root)?;
            sources.accepts_new_signers = true;
            sources.get(name, &Scope::of_folder(root)).and_then(open)
        } else if path.is_file() || path.join(CONFIG_FILE).is_file() || name.contains(['/', '.']) {
            Artifact::of_path(path)
                .and_then(|artifact| {
                    Registry::new(&self.location.environment, &self.sharing).examine(artifact)
                })
                .and_then(open)
        } else {
            let (mut sources, mut layers) = (Sources::new(self, root)?, Layers::default());
            let place = layers.add(&mut sources, Layer::of_workspace(self)?)?;
            let code = layers.find_plugin(&mut sources, place, name)?;
            let found = sources
                .found
                .into_iter()
                .find(|found| found.verified.digest == code.digest);
            load(code, found.and_then(|found| found.verified.signer))
        };
        subject.map_err(|error| unusable(error, "plugin", name))
    }

    pub fn open_plugin(&self, name: &str) -> Result<Arc<Loaded>> {
        match self.look_up(name)? {
            Subject::Plugin(loaded, _) => Ok(loaded),
            Subject::Pack(_) => Err(hinted(
                format!("`{name}` is a pack"),
                "name one of its plugins",
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_bundled_plugin_has_its_recorded_digest_and_all_are_small() {
        for bundled in BUNDLED {
            let code = Code::bundled(bundled.name).unwrap();
            assert_eq!(
                crate::store::digest(&code.bytes()),
                bundled.digest,
                "{}",
                bundled.name
            );
        }
        assert!(
            BUNDLED
                .iter()
                .map(|bundled| bundled.gzipped.len())
                .sum::<usize>()
                < 4_000_000
        );
    }
}
