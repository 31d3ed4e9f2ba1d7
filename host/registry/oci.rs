//! `oci://` sources. A plugin has the CNCF Wasm layout, and a pack is one archive under an artifact type of its own.

use anyhow::{Context, Result, ensure};
use reqwest::blocking::Response;
use reqwest::{Method, StatusCode, Url};
use serde_json::{Value, json};
use wasmparser::Payload;

use super::address::Image;
use super::http::{self, Http, Login, Request};
use super::{Artifact, MAX_ARTIFACT_BYTES, oci_login};
use crate::config::Environment;
use crate::hint::hinted;
use crate::model::is_loopback;
use crate::store;
use crate::text::prompt::one_line;

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
/// The others are asked for only so that a wrong kind of image gets a better message than "not found".
const ANY_MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, application/vnd.docker.distribution.manifest.list.v2+json";
const PLUGIN_CONFIG: &str = "application/vnd.wasm.config.v0+json";
const PLUGIN_LAYER: &str = "application/wasm";
const PACK_CONFIG: &str = "application/vnd.goalpost.pack.config.v1+json";
const PACK_LAYER: &str = "application/vnd.goalpost.pack.v1.tar+gzip";
/// What the distribution specification asks a client to support.
const MAX_MANIFEST_BYTES: u64 = 4 << 20;

pub fn is_docker_hub(host: &str) -> bool {
    matches!(
        host,
        "docker.io" | "index.docker.io" | "registry-1.docker.io"
    )
}

pub struct Repository<'a> {
    http: &'a Http,
    environment: &'a Environment,
    image: &'a Image,
    /// Ends with `/v2/NAME/`.
    base: Url,
    scope: String,
    login: Login,
}

impl<'a> Repository<'a> {
    /// `actions` is `pull`, or `pull,push`.
    pub fn open(
        http: &'a Http,
        environment: &'a Environment,
        image: &'a Image,
        actions: &str,
    ) -> Result<Self> {
        let (host, name) = match (is_docker_hub(&image.host), image.repository.clone()) {
            (true, name) if !name.contains('/') => {
                ("registry-1.docker.io", format!("library/{name}"))
            }
            (true, name) => ("registry-1.docker.io", name),
            (false, name) => (image.host.as_str(), name),
        };
        let mut base = Url::parse(&format!("https://{host}/v2/{name}/"))?;
        // As in Docker, a registry on this machine need not speak TLS.
        if is_loopback(&base)
            && http
                .send(&Request::new(Method::GET, base.join("/v2/")?))
                .is_err()
        {
            base = Url::parse(&format!("http://{host}/v2/{name}/"))?;
        }
        Ok(Self {
            http,
            environment,
            image,
            base,
            scope: format!("repository:{name}:{actions}"),
            login: Login::Anonymous,
        })
    }

    /// The digest of the one layer that the tag names now.
    pub fn find_layer(&mut self) -> Result<String> {
        let reference = &self.image.reference;
        let request = Request {
            accept: ANY_MANIFEST,
            ..Request::new(Method::GET, self.url("manifests", reference)?)
        };
        let bytes = http::read(
            self.expect_success(&request)?,
            MAX_MANIFEST_BYTES,
            "the manifest",
        )?;
        ensure!(
            !reference.starts_with("sha256:") || digest(&bytes) == *reference,
            "the registry sent another manifest than {reference}"
        );
        let manifest: Value =
            serde_json::from_slice(&bytes).context("the registry's answer is not a manifest")?;
        let layers = manifest["layers"]
            .as_array()
            .map(Vec::as_slice)
            .unwrap_or_default();
        match layers {
            [layer]
                if [PLUGIN_LAYER, PACK_LAYER]
                    .iter()
                    .any(|known| layer["mediaType"] == *known) =>
            {
                Ok(layer["digest"].as_str().unwrap_or_default().to_owned())
            }
            _ => Err(hinted(
                format!(
                    "it is neither a plugin nor a pack, which have one layer, of type {PLUGIN_LAYER} or {PACK_LAYER}"
                ),
                "publish it with `goalpost plugin push`",
            )),
        }
    }

    pub fn pull(&mut self, layer: &str) -> Result<Vec<u8>> {
        ensure!(
            layer.strip_prefix("sha256:").is_some_and(store::is_digest),
            "`{layer}` is not a sha256 digest"
        );
        let response =
            self.expect_success(&Request::new(Method::GET, self.url("blobs", layer)?))?;
        let bytes = http::read(
            response,
            MAX_ARTIFACT_BYTES,
            &format!("{}/{}", self.image.host, self.image.repository),
        )?;
        if digest(&bytes) != layer {
            return Err(hinted(
                format!(
                    "the registry sent bytes whose digest is {}, in place of {layer}",
                    digest(&bytes)
                ),
                "nothing of it was used; tell the registry's owner, since its copy is damaged or has been tampered with",
            ));
        }
        Ok(bytes)
    }

    /// Gives the manifest's digest.
    pub fn push(&mut self, artifact: &Artifact, bytes: &[u8]) -> Result<String> {
        let is_digest = self.image.reference.starts_with("sha256:");
        ensure!(!is_digest, "a push goes to a tag, and not to a digest");
        let (config_type, config, layer_type, extension) = match artifact {
            Artifact::Plugin(_) => (PLUGIN_CONFIG, wasm_config(bytes)?, PLUGIN_LAYER, "wasm"),
            Artifact::Pack(_) => (
                PACK_CONFIG,
                json!({"layerDigests": [digest(bytes)]}),
                PACK_LAYER,
                "tar.gz",
            ),
        };
        let config = self.push_blob(config_type, config.to_string().as_bytes())?;
        let mut layer = self.push_blob(layer_type, bytes)?;
        let name = self.image.repository.rsplit('/').next().unwrap_or_default();
        layer["annotations"] =
            json!({"org.opencontainers.image.title": format!("{name}.{extension}")});
        let manifest =
            json!({"schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": [layer]})
                .to_string();
        let url = self.url("manifests", &self.image.reference)?;
        self.expect_success(&Request {
            body: Some((MANIFEST, manifest.as_bytes())),
            ..Request::new(Method::PUT, url)
        })?;
        Ok(digest(manifest.as_bytes()))
    }

    /// Gives its descriptor.
    fn push_blob(&mut self, media_type: &str, bytes: &[u8]) -> Result<Value> {
        const OCTETS: &str = "application/octet-stream";
        let digest = digest(bytes);
        if !self
            .send(&Request::new(Method::HEAD, self.url("blobs", &digest)?))?
            .status()
            .is_success()
        {
            let start = Request {
                body: Some((OCTETS, &[])),
                ..Request::new(Method::POST, self.url("blobs", "uploads/")?)
            };
            let mut url = http::location(&self.expect_success(&start)?)
                .context("the registry named no place to upload to")?;
            http::ensure_safe(&self.base, &url)?;
            url.query_pairs_mut().append_pair("digest", &digest);
            self.expect_success(&Request {
                body: Some((OCTETS, bytes)),
                ..Request::new(Method::PUT, url)
            })?;
        }
        Ok(json!({"mediaType": media_type, "digest": digest, "size": bytes.len()}))
    }

    fn url(&self, kind: &str, name: &str) -> Result<Url> {
        Ok(self.base.join(&format!("{kind}/{name}"))?)
    }

    /// Logs in when the registry itself asks for that, and sends the login to nobody else.
    fn send(&mut self, request: &Request<'_>) -> Result<Response> {
        if request.url.origin() != self.base.origin() {
            return self.http.send(request);
        }
        let response = self.http.send(&Request {
            login: self.login.clone(),
            ..request.clone()
        })?;
        if response.status() != StatusCode::UNAUTHORIZED
            || response.url().origin() != self.base.origin()
        {
            return Ok(response);
        }
        let login = oci_login::answer(
            self.http,
            self.environment,
            &self.image.host,
            &self.scope,
            &response,
        )?;
        if login == self.login {
            return Ok(response);
        }
        self.login = login.clone();
        self.http.send(&Request {
            login,
            ..request.clone()
        })
    }

    fn expect_success(&mut self, request: &Request<'_>) -> Result<Response> {
        let (response, host) = (self.send(request)?, &self.image.host);
        let status = response.status();
        let hint = match status.as_u16() {
            200..300 => return Ok(response),
            401 | 403 => {
                format!("run `docker login {host}`, and check the name and your rights to it")
            }
            404 if request.url.path().contains("/blobs/") => {
                "the registry has dropped it; `goalpost plugin update` takes what the tag names now"
                    .to_owned()
            }
            404 => "check the name and the tag".to_owned(),
            429 | 500.. => "try again later".to_owned(),
            _ => format!(
                "ask its owner whether it takes pushes to this tag, and the types {PLUGIN_CONFIG} and {PACK_CONFIG}"
            ),
        };
        let body: Value = serde_json::from_slice(
            &http::read(response, MAX_MANIFEST_BYTES, "an error").unwrap_or_default(),
        )
        .unwrap_or_default();
        let said = body["errors"][0]["message"]
            .as_str()
            .map(|message| format!(": {}", one_line(message, 300)));
        Err(hinted(
            format!(
                "the registry {host} answered {status}{}",
                said.unwrap_or_default()
            ),
            hint,
        ))
    }
}

fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", store::digest(bytes))
}

fn wasm_config(component: &[u8]) -> Result<Value> {
    let (mut imports, mut exports, mut depth) = (Vec::new(), Vec::new(), 0);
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
