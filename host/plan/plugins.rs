//! Finds a plugin's bytes, and loads each plugin once.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use anyhow::{Context, Result};

use super::{Host, Manifest};
use crate::config::Project;
use crate::hint::{hinted, suggest};
use crate::sandbox::{Plugin, Sandbox};
use crate::store::{self, Cache, State};

/// Ten times the size of a plugin that carries a whole Python interpreter.
pub const MAX_PLUGIN_BYTES: u64 = 200 << 20;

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
    /// For messages.
    name: String,
    pub digest: String,
    bytes: Bytes,
}

enum Bytes {
    Gzipped(&'static [u8]),
    Plain(Vec<u8>),
    File(PathBuf, Vec<u8>),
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

    pub fn path(&self) -> Option<&Path> {
        if let Bytes::File(path, _) = &self.bytes { Some(path) } else { None }
    }

    pub fn of_file(path: &Path) -> Result<Self> {
        let built = "name the .wasm file that `goalpost plugin build` writes";
        let metadata = fs_err::metadata(path).map_err(|error| {
            hinted(error.to_string(), "build it first; in goalpost.toml, a path starts at that file's folder")
        })?;
        if !metadata.is_file() {
            return Err(hinted(format!("{} is not a file", path.display()), built));
        } else if metadata.len() > MAX_PLUGIN_BYTES {
            return Err(hinted(format!("{} is larger than a plugin may be, 200 MiB", path.display()), built));
        }
        let (name, bytes) = (path.file_name().unwrap_or_default().to_string_lossy().into_owned(), fs_err::read(path)?);
        Ok(Self { name, digest: store::digest(&bytes), bytes: Bytes::File(path.to_owned(), bytes) })
    }

    pub fn bytes(&self) -> Cow<'_, [u8]> {
        match &self.bytes {
            Bytes::Plain(bytes) | Bytes::File(_, bytes) => Cow::Borrowed(bytes),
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
            Ok(Self {
                name: source.to_owned(),
                digest: bundled.digest.to_owned(),
                bytes: Bytes::Gzipped(bundled.gzipped),
            })
        } else if source.contains("://") {
            Err(hinted(format!("`{source}` is not a local file"), "download the plugin, and give its path"))
        } else if source.contains('/') || source.to_ascii_lowercase().ends_with(".wasm") {
            Self::of_file(&root.join(source))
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
        let loaded =
            Arc::new(Loaded { plugin: Arc::new(sandbox.load(&code.name, &code.digest, || Ok(code.bytes()))?), code });
        self.loaded().insert(loaded.code.digest.clone(), Arc::clone(&loaded));
        Ok(loaded)
    }

    /// One that is loaded already, or else the copy that a goal froze.
    pub fn by_digest(&self, digest: &str, state: &State) -> Result<Arc<Loaded>> {
        if let Some(loaded) = self.loaded().get(digest) {
            return Ok(Arc::clone(loaded));
        }
        let bytes = Bytes::Plain(state.kept_plugin(digest)?);
        self.load(Code { name: format!("plugin {}", &digest[..12]), digest: digest.to_owned(), bytes })
    }

    /// Bundled ones too, so that a goal keeps its checks across an upgrade of goalpost.
    pub fn keep(&self, state: &State) -> Result<()> {
        self.loaded().values().try_for_each(|loaded| state.keep_plugin(&loaded.code.digest, || loaded.code.bytes()))
    }
}

impl Host {
    /// A plugin as a command line names it, where a path starts at `here`.
    pub fn open_plugin(&self, name: &str, here: &Path) -> Result<Arc<Loaded>> {
        // A broken config is no reason to refuse a plugin that it has nothing to do with.
        let aliases =
            Project::read(&self.site.root).ok().flatten().map(|(project, _)| project.plugins).unwrap_or_default();
        let (source, root) = aliases.get(name).map_or((name, here), |source| (source, &self.site.root));
        let code = match root.join(source) {
            path if path.is_file() && !BUNDLED.iter().any(|bundled| bundled.name == source) => Code::of_file(&path)?,
            _ => Code::find(source, root, aliases.keys().map(String::as_str))?,
        };
        self.plugins.load(code).with_context(|| format!("cannot use the plugin `{source}`"))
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
