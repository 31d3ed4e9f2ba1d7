//! `plugin sign` and `plugin push`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;

use super::about::About;
use crate::cli::terminal::{print, print_json, tell};
use crate::config::Source;
use crate::hint::hinted;
use crate::plan::{Draft, Host, Layer, Layers, Scope, Sources};
use crate::registry::{self, Address, Artifact, Registry, Verified};
use crate::store;
use crate::text::terminal::{exact, short};
use crate::workspace::CONFIG_FILE;

const USUAL_KEYS: [&str; 5] = [
    "id_ed25519",
    "id_ed25519_sk",
    "id_ecdsa",
    "id_ecdsa_sk",
    "id_rsa",
];

pub fn sign(host: &Host, path: &Path, key: Option<PathBuf>, json: bool) -> Result<()> {
    let home = PathBuf::from(host.location.environment.get("HOME").unwrap_or_default());
    let usual = || {
        USUAL_KEYS
            .iter()
            .map(|name| home.join(".ssh").join(name))
            .find(|key| key.is_file())
    };
    let key = key.or_else(usual).ok_or_else(|| {
        hinted(
            "~/.ssh has no key of a usual name",
            "name one with --key, or make one with `ssh-keygen -t ed25519`",
        )
    })?;
    make_ready(host, path, false)?;
    registry::sign(path, &key)?;
    let about = About::new(host, &path.to_string_lossy(), &examine(host, path)?)?;
    if json {
        print_json(&about)
    } else {
        print(&format!(
            "{}\nSigned. Any change to it needs a new signature.",
            about.text()
        ))
    };
    Ok(())
}

pub fn push(host: &Host, path: &Path, destination: &str, json: bool) -> Result<()> {
    let address = Address::is_remote(destination)
        .then(|| Address::parse(destination))
        .transpose()?;
    make_ready(host, path, examine(host, path)?.signer.is_some())?;
    let found = examine(host, path)?;
    let about = About::new(host, destination, &found)?;
    if !matches!(address, Some(Address::Oci(_) | Address::Git { .. })) {
        ensure_ending(&found.artifact, destination)?;
    }
    let exactly = match address {
        Some(address) => {
            Registry::new(&host.location.environment, &[]).push(&found.artifact, &address)?
        }
        None => store::write_through(Path::new(destination), &found.artifact.to_file().1)
            .map(|()| None)?,
    };
    if json {
        let mut pushed = json!(about);
        pushed["exactly"] = json!(exactly);
        print_json(&pushed);
    } else {
        print(&format!(
            "{}\nPushed. Others get it with `goalpost plugin add {}`.",
            about.text(),
            exact(destination)
        ));
        if let Some(source) = exactly {
            print(&format!("These very bytes are {source}"));
        }
    }
    Ok(())
}

fn examine(host: &Host, path: &Path) -> Result<Verified> {
    let found =
        Registry::new(&host.location.environment, &host.sharing).examine(Artifact::of_path(path)?);
    found.with_context(|| format!("cannot publish {}", path.display()))
}

/// Finds what would go wrong for those who use it, and pins what a pack names in the pack's own lock file.
fn make_ready(host: &Host, path: &Path, is_signed: bool) -> Result<()> {
    let artifact = Artifact::of_path(path)?;
    let found = Verified {
        digest: artifact.digest(),
        artifact,
        signer: None,
        at: None,
    };
    About::new(host, &path.to_string_lossy(), &found)
        .with_context(|| format!("cannot publish {}", path.display()))?;
    let Artifact::Pack(files) = found.artifact.clone() else {
        return Ok(());
    };
    files.ensure_no_secrets(&host.location.secrets())?;
    if !files.left_out.is_empty() {
        tell(&short(
            &format!(
                "Left out, because git ignores them: {}",
                files.left_out.join(", ")
            ),
            1000,
        ));
    }
    if !path.is_dir() {
        return Ok(());
    }
    let config = Source::of_bytes(
        path.join(CONFIG_FILE),
        files.get(CONFIG_FILE).unwrap_or_default(),
    );
    let (mut sources, mut layers) = (Sources::new(host, path)?, Layers::default());
    // A new pin would break the signature.
    sources.locked |= is_signed;
    layers.add(&mut sources, Layer::new(config, Scope::of_own_pack(found))?)?;
    Draft::survey(&mut sources, &layers)?;
    sources.save_exactly()
}

/// Arguments are easily swapped, and a file or an address would then be overwritten.
fn ensure_ending(artifact: &Artifact, destination: &str) -> Result<()> {
    let endings: &[&str] = if matches!(artifact, Artifact::Pack(_)) {
        &[".tar.gz", ".tgz"]
    } else {
        &[".wasm"]
    };
    let path = destination
        .split('?')
        .next()
        .unwrap_or_default()
        .to_lowercase();
    if !endings.iter().any(|ending| path.ends_with(ending)) {
        let hint = format!(
            "write oci://HOST/NAME:TAG, or an address or a path that ends with {}",
            endings[0]
        );
        return Err(hinted(
            format!("`{destination}` is no place for a {}", artifact.kind()),
            hint,
        ));
    }
    Ok(())
}
