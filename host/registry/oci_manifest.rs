//! The JSON documents that describe an artifact in an OCI registry.
//!
//! A plugin has the CNCF Wasm layout. A pack is one archive, under media types of goalpost's own.

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::{Value, json};
use wasmparser::Payload;

use super::Artifact;
use crate::hint::hinted;
use crate::store;

pub const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
pub const PLUGIN_CONFIG: &str = "application/vnd.wasm.config.v0+json";
pub const PACK_CONFIG: &str = "application/vnd.goalpost.pack.config.v1+json";
const PLUGIN_LAYER: &str = "application/wasm";
const PACK_LAYER: &str = "application/vnd.goalpost.pack.v1.tar+gzip";

/// Returns the digest of `bytes` as a registry writes it, with the name of the algorithm.
pub fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", store::digest(bytes))
}

/// The config blob and the manifest that are uploaded together with an artifact's one layer.
pub struct Metadata {
    pub config: String,
    pub manifest: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Descriptor {
    media_type: &'static str,
    digest: String,
    size: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    annotations: Option<Value>,
}

impl Descriptor {
    fn of(media_type: &'static str, blob: &[u8]) -> Self {
        Self {
            media_type,
            digest: digest(blob),
            size: blob.len(),
            annotations: None,
        }
    }

    fn with_file_name(mut self, name: &str) -> Self {
        self.annotations = Some(json!({"org.opencontainers.image.title": name}));
        self
    }
}

impl Metadata {
    /// `layer` is `artifact` as one file. Other tools save that file under `name`.
    pub fn new(artifact: &Artifact, layer: &[u8], name: &str) -> Result<Self> {
        Ok(match artifact {
            Artifact::Plugin(_) => {
                let config = wasm_config(layer)?;
                let layer =
                    Descriptor::of(PLUGIN_LAYER, layer).with_file_name(&format!("{name}.wasm"));
                Self::assemble(PLUGIN_CONFIG, &config, &layer)
            }
            Artifact::Pack(_) => {
                let layer =
                    Descriptor::of(PACK_LAYER, layer).with_file_name(&format!("{name}.tar.gz"));
                let config = json!({"layerDigests": [layer.digest]});
                Self::assemble(PACK_CONFIG, &config, &layer)
            }
        })
    }

    fn assemble(config_type: &'static str, config: &Value, layer: &Descriptor) -> Self {
        let config = config.to_string();
        let manifest = json!({
            "schemaVersion": 2,
            "mediaType": MANIFEST,
            "config": Descriptor::of(config_type, config.as_bytes()),
            "layers": [layer],
        });
        Self {
            config,
            manifest: manifest.to_string(),
        }
    }
}

/// Returns the digest of the only layer in `manifest`, if that layer is a plugin or a pack.
pub fn layer_digest(manifest: &[u8]) -> Result<String> {
    let manifest: Value =
        serde_json::from_slice(manifest).context("the registry's answer is not a manifest")?;
    if let Some([layer]) = manifest["layers"].as_array().map(Vec::as_slice)
        && let Some(PLUGIN_LAYER | PACK_LAYER) = layer["mediaType"].as_str()
    {
        return Ok(layer["digest"].as_str().unwrap_or_default().to_owned());
    }
    Err(hinted(
        format!(
            "it is neither a plugin nor a pack, which have one layer, of type {PLUGIN_LAYER} or \
             {PACK_LAYER}"
        ),
        "publish it with `goalpost plugin push`",
    ))
}

fn wasm_config(component: &[u8]) -> Result<Value> {
    let mut imports = Vec::new();
    let mut exports = Vec::new();
    // The parser enters nested modules and components, whose imports and exports are internal.
    let mut depth = 0;
    for payload in wasmparser::Parser::new(0).parse_all(component) {
        match payload? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ComponentImportSection(section) if depth == 1 => {
                imports.extend(section.into_iter().flatten().map(|import| import.name.name));
            }
            Payload::ComponentExportSection(section) if depth == 1 => {
                exports.extend(section.into_iter().flatten().map(|export| export.name.name));
            }
            _ => {}
        }
    }
    Ok(json!({
        "created": jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string(),
        "architecture": "wasm",
        "os": "wasip2",
        "layerDigests": [digest(component)],
        "component": {"exports": exports, "imports": imports},
    }))
}
