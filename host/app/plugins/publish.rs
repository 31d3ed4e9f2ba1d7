//! `plugin sign` and `plugin push`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;

use super::Summary;
use crate::app::App;
use crate::config::Source;
use crate::hint::hinted;
use crate::plan::{ConfiguredChecks, Layer, Layers, Scope, Sources};
use crate::registry::{self, Address, Artifact, Registry, Verified};
use crate::store;
use crate::text::terminal::single_line;
use crate::workspace::CONFIG_FILE;

const DEFAULT_KEYS: [&str; 5] = [
    "id_ed25519",
    "id_ed25519_sk",
    "id_ecdsa",
    "id_ecdsa_sk",
    "id_rsa",
];

#[derive(Serialize)]
pub struct Pushed {
    #[serde(flatten)]
    pub summary: Summary,
    /// A source that always gives these bytes, where the destination has one.
    #[serde(rename = "exactly")]
    pub immutable_source: Option<String>,
}

impl App {
    pub fn sign_plugin(&self, path: &Path, key: Option<PathBuf>) -> Result<Summary> {
        let resolver = &self.context()?.resolver;
        let key = key.or_else(|| self.default_ssh_key()).ok_or_else(|| {
            hinted(
                "~/.ssh has no key of a usual name",
                "name one with --key, or make one with `ssh-keygen -t ed25519`",
            )
        })?;
        self.prepare_to_publish(path, false)?;
        registry::sign(path, &key)?;
        Summary::new(resolver, &path.to_string_lossy(), &self.inspect(path)?)
    }

    fn default_ssh_key(&self) -> Option<PathBuf> {
        let home = PathBuf::from(self.location.environment.get("HOME").unwrap_or_default());
        DEFAULT_KEYS
            .iter()
            .map(|name| home.join(".ssh").join(name))
            .find(|key| key.is_file())
    }

    pub fn push_plugin(&self, path: &Path, destination: &str) -> Result<Pushed> {
        let resolver = &self.context()?.resolver;
        let address = Address::is_remote(destination)
            .then(|| Address::parse(destination))
            .transpose()?;
        let is_signed = self.inspect(path)?.signer.is_some();
        self.prepare_to_publish(path, is_signed)?;

        // The artifact is read again, since a pack's lock file may just have been written.
        let verified = self.inspect(path)?;
        let summary = Summary::new(resolver, destination, &verified)?;
        let artifact = &verified.artifact;
        if !matches!(address, Some(Address::Oci(_) | Address::Git { .. })) {
            ensure_extension_fits(artifact, destination)?;
        }
        let immutable_source = if let Some(address) = address {
            // The rules for sources say what may be fetched, and do not apply to a push.
            Registry::new(&self.location.environment, &[]).push(artifact, &address)?
        } else {
            let (_, bytes) = artifact.to_file();
            store::replace_user_file(Path::new(destination), &bytes)?;
            None
        };
        Ok(Pushed {
            summary,
            immutable_source,
        })
    }

    fn inspect(&self, path: &Path) -> Result<Verified> {
        let registry = self.context()?.resolver.registry();
        registry
            .inspect(Artifact::of_path(path)?)
            .with_context(|| cannot_publish(path))
    }

    /// Finds what would go wrong for those who use the artifact. For a pack's folder, it also pins
    /// what the pack names in the pack's own lock file.
    fn prepare_to_publish(&self, path: &Path, is_signed: bool) -> Result<()> {
        let resolver = &self.context()?.resolver;
        let artifact = Artifact::of_path(path)?;
        let unsigned = Verified {
            digest: artifact.digest(),
            artifact,
            signer: None,
            at: None,
        };
        Summary::new(resolver, &path.to_string_lossy(), &unsigned)
            .with_context(|| cannot_publish(path))?;
        let Artifact::Pack(files) = &unsigned.artifact else {
            return Ok(());
        };
        files.ensure_no_secrets(&self.location.secrets())?;
        if !files.left_out.is_empty() {
            let paths = files.left_out.join(", ");
            let note = format!("Left out, because git ignores them: {paths}");
            self.console.tell(&single_line(&note, 1000));
        }
        if !path.is_dir() {
            return Ok(());
        }

        let config = Source::of_bytes(
            path.join(CONFIG_FILE),
            files.get(CONFIG_FILE).unwrap_or_default(),
        );
        let mut sources = Sources::with_lock_file_in(resolver, path)?;
        // A new pin would break the signature.
        sources.locked |= is_signed;
        let mut layers = Layers::default();
        layers.add(
            &mut sources,
            Layer::new(config, Scope::of_own_pack(unsigned))?,
        )?;
        ConfiguredChecks::resolve_all(&mut sources, &layers)?;
        sources.save_exactly()
    }
}

fn cannot_publish(path: &Path) -> String {
    format!("cannot publish {}", path.display())
}

/// The two arguments of `push` are easily swapped, and that would overwrite the wrong file.
fn ensure_extension_fits(artifact: &Artifact, destination: &str) -> Result<()> {
    let extensions: &[&str] = match artifact {
        Artifact::Pack(_) => &[".tar.gz", ".tgz"],
        Artifact::Plugin(_) => &[".wasm"],
    };
    let path = destination
        .split('?')
        .next()
        .unwrap_or_default()
        .to_lowercase();
    if extensions.iter().any(|extension| path.ends_with(extension)) {
        return Ok(());
    }
    let usual = extensions[0];
    Err(hinted(
        format!("`{destination}` is no place for a {}", artifact.kind()),
        format!("write oci://HOST/NAME:TAG, or an address or a path that ends with {usual}"),
    ))
}
