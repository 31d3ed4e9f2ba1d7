//! Finds a plugin's bytes, and loads each plugin once.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::Read;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::hint::{hinted, suggest};
use crate::sandbox::{Plugin, Sandbox};
use crate::store::{self, Cache, State};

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
    pub digest: String,
    bytes: Bytes,
}

enum Bytes {
    Gzipped(&'static [u8]),
    Plain(Vec<u8>),
}

/// The part of `describe` that shapes a check.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Manifest {
    pub files: Vec<String>,
    pub run: Option<serde_json::Value>,
    pub needs: Vec<String>,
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

    fn bytes(&self) -> Cow<'_, [u8]> {
        match &self.bytes {
            Bytes::Plain(bytes) => Cow::Borrowed(bytes),
            Bytes::Gzipped(gzipped) => {
                let mut bytes = Vec::new();
                flate2::read::GzDecoder::new(*gzipped).read_to_end(&mut bytes).expect("a test unpacks each one");
                Cow::Owned(bytes)
            }
        }
    }

    /// `source` is a bundled plugin's name or a path. `aliases` are only for the hint.
    pub fn find<'a>(source: &str, root: &Path, aliases: impl Iterator<Item = &'a str>) -> Result<Self> {
        if let Some(bundled) = BUNDLED.iter().find(|bundled| bundled.name == source) {
            Ok(Self { digest: bundled.digest.to_owned(), bytes: Bytes::Gzipped(bundled.gzipped) })
        } else if source.contains("://") {
            Err(hinted(format!("`{source}` is not a local file"), "download the plugin, and give its path"))
        } else if source.contains('/') || source.to_ascii_lowercase().ends_with(".wasm") {
            let bytes = fs_err::read(root.join(source))
                .map_err(|error| hinted(error.to_string(), "a plugin's path starts at the folder of goalpost.toml"))?;
            Ok(Self { digest: store::digest(&bytes), bytes: Bytes::Plain(bytes) })
        } else {
            Err(hinted(
                format!("there is no plugin `{source}`"),
                suggest(source, aliases.chain(BUNDLED.iter().map(|bundled| bundled.name))),
            ))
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
        Self { cache, sandbox: OnceLock::new(), loaded: Mutex::default() }
    }

    fn loaded(&self) -> MutexGuard<'_, HashMap<String, Arc<Loaded>>> {
        self.loaded.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    pub fn load(&self, code: Code) -> Result<Arc<Loaded>> {
        if let Some(loaded) = self.loaded().get(&code.digest) {
            return Ok(Arc::clone(loaded));
        }
        let sandbox = self.sandbox.get_or_init(|| Sandbox::new(self.cache.clone()));
        let loaded = Arc::new(Loaded { plugin: Arc::new(sandbox.load(&code.digest, || code.bytes())?), code });
        self.loaded().insert(loaded.code.digest.clone(), Arc::clone(&loaded));
        Ok(loaded)
    }

    /// One that is loaded already, or else the copy that a goal froze.
    pub fn by_digest(&self, digest: &str, state: &State) -> Result<Arc<Plugin>> {
        let known = self.loaded().get(digest).cloned();
        let loaded = match known {
            Some(loaded) => loaded,
            None => self.load(Code { digest: digest.to_owned(), bytes: Bytes::Plain(state.kept_plugin(digest)?) })?,
        };
        Ok(Arc::clone(&loaded.plugin))
    }

    /// Bundled ones too, so that a goal keeps its checks across an upgrade of goalpost.
    pub fn keep(&self, state: &State) -> Result<()> {
        self.loaded().values().try_for_each(|loaded| state.keep_plugin(&loaded.code.digest, || loaded.code.bytes()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_bundled_plugin_has_its_recorded_digest_and_all_are_small() {
        for bundled in BUNDLED {
            let code = Code::find(bundled.name, Path::new(""), [].into_iter()).unwrap();
            assert_eq!(store::digest(&code.bytes()), bundled.digest, "{}", bundled.name);
        }
        assert!(BUNDLED.iter().map(|bundled| bundled.gzipped.len()).sum::<usize>() < 4_000_000);
    }
}
