//! Pulls and pushes `oci://` sources, by the OCI distribution protocol.

use anyhow::{Context, Result, ensure};
use reqwest::blocking::Response;
use reqwest::{Method, StatusCode, Url};
use serde_json::Value;

use super::address::Image;
use super::http::{self, Http, Login, Request};
use super::oci_manifest::{self, MANIFEST, Metadata, PACK_CONFIG, PLUGIN_CONFIG, digest};
use super::{Artifact, MAX_ARTIFACT_BYTES, oci_login};
use crate::config::Environment;
use crate::hint::hinted;
use crate::model::is_loopback;
use crate::store;
use crate::text::prompt::one_line;

/// Only the first type is usable. The others are accepted so that the wrong kind of image gets a
/// better message than "not found".
const ACCEPTED_MANIFESTS: &str = "application/vnd.oci.image.manifest.v1+json, \
    application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, \
    application/vnd.docker.distribution.manifest.list.v2+json";
/// The distribution specification asks clients to support manifests of this size.
const MAX_MANIFEST_BYTES: u64 = 4 << 20;

/// The rights that a token is requested for.
#[derive(Clone, Copy)]
pub enum Access {
    Pull,
    Push,
}

pub struct Repository<'a> {
    http: &'a Http,
    environment: &'a Environment,
    image: &'a Image,
    /// The path of this URL is `/v2/NAME/`.
    base: Url,
    scope: String,
    login: Login,
}

impl<'a> Repository<'a> {
    pub fn open(
        http: &'a Http,
        environment: &'a Environment,
        image: &'a Image,
        access: Access,
    ) -> Result<Self> {
        let host = image.api_host();
        let name = image.api_name();
        let mut base = Url::parse(&format!("https://{host}/v2/{name}/"))?;
        // As in Docker, a registry on this machine may use plain HTTP.
        if is_loopback(&base) {
            let probe = Request::new(Method::GET, base.join("/v2/")?);
            if http.send(&probe).is_err() {
                base = Url::parse(&format!("http://{host}/v2/{name}/"))?;
            }
        }
        let actions = match access {
            Access::Pull => "pull",
            Access::Push => "pull,push",
        };
        Ok(Self {
            http,
            environment,
            image,
            base,
            scope: format!("repository:{name}:{actions}"),
            login: Login::Anonymous,
        })
    }

    /// Fetches the image's manifest, and returns the digest of its only layer.
    pub fn find_layer(&mut self) -> Result<String> {
        let reference = &self.image.reference;
        let request = Request::new(Method::GET, self.url("manifests", reference)?);
        let response = self.expect_success(&request.accepting(ACCEPTED_MANIFESTS))?;
        let manifest = http::read(response, MAX_MANIFEST_BYTES, "the manifest")?;
        ensure!(
            !self.image.is_named_by_digest() || digest(&manifest) == *reference,
            "the registry sent another manifest than {reference}"
        );
        oci_manifest::layer_digest(&manifest)
    }

    /// Downloads the blob whose digest is `layer`, and verifies it.
    pub fn pull(&mut self, layer: &str) -> Result<Vec<u8>> {
        ensure!(
            layer.strip_prefix("sha256:").is_some_and(store::is_digest),
            "`{layer}` is not a sha256 digest"
        );
        let request = Request::new(Method::GET, self.url("blobs", layer)?);
        let response = self.expect_success(&request)?;
        let name = format!("{}/{}", self.image.host, self.image.repository);
        let bytes = http::read(response, MAX_ARTIFACT_BYTES, &name)?;
        let found = digest(&bytes);
        if found != layer {
            return Err(hinted(
                format!("the registry sent bytes whose digest is {found}, in place of {layer}"),
                "nothing of it was used; tell the registry's owner, since its copy is damaged or \
                 has been tampered with",
            ));
        }
        Ok(bytes)
    }

    /// Uploads `layer`, which is `artifact` as one file, and returns the digest of its manifest.
    pub fn push(&mut self, artifact: &Artifact, layer: &[u8]) -> Result<String> {
        ensure!(
            !self.image.is_named_by_digest(),
            "a push goes to a tag, and not to a digest"
        );
        let name = self.image.repository.rsplit('/').next().unwrap_or_default();
        let Metadata { config, manifest } = Metadata::new(artifact, layer, name)?;
        self.push_blob(config.as_bytes())?;
        self.push_blob(layer)?;
        let request = Request::new(Method::PUT, self.url("manifests", &self.image.reference)?);
        self.expect_success(&request.with_body(MANIFEST, manifest.as_bytes()))?;
        Ok(digest(manifest.as_bytes()))
    }

    /// Uploads `blob`, unless the registry already has it.
    fn push_blob(&mut self, blob: &[u8]) -> Result<()> {
        const OCTETS: &str = "application/octet-stream";
        let digest = digest(blob);
        let probe = Request::new(Method::HEAD, self.url("blobs", &digest)?);
        let existing = self.send(&probe)?.status();
        if existing.is_success() {
            return Ok(());
        }
        let start = Request::new(Method::POST, self.url("blobs", "uploads/")?);
        let started = self.expect_success(&start.with_body(OCTETS, &[]))?;
        let mut url =
            http::location(&started).context("the registry named no place to upload to")?;
        http::ensure_safe_redirect(&self.base, &url)?;
        url.query_pairs_mut().append_pair("digest", &digest);
        self.expect_success(&Request::new(Method::PUT, url).with_body(OCTETS, blob))?;
        Ok(())
    }

    fn url(&self, kind: &str, name: &str) -> Result<Url> {
        Ok(self.base.join(&format!("{kind}/{name}"))?)
    }

    /// Sends `request`. If the registry itself answers 401, this logs in and sends it again. A
    /// request to any other origin carries no login.
    fn send(&mut self, request: &Request<'_>) -> Result<Response> {
        if request.url.origin() != self.base.origin() {
            return self.http.send(request);
        }
        let response = self.send_with_login(request)?;
        let is_challenge = response.status() == StatusCode::UNAUTHORIZED
            && response.url().origin() == self.base.origin();
        if !is_challenge {
            return Ok(response);
        }
        let login = oci_login::answer_challenge(
            self.http,
            self.environment,
            self.image,
            &self.scope,
            &response,
        )?;
        if login == self.login {
            return Ok(response);
        }
        self.login = login;
        self.send_with_login(request)
    }

    fn send_with_login(&self, request: &Request<'_>) -> Result<Response> {
        self.http
            .send(&request.clone().with_login(self.login.clone()))
    }

    fn expect_success(&mut self, request: &Request<'_>) -> Result<Response> {
        let response = self.send(request)?;
        let status = response.status();
        let host = &self.image.host;
        let hint = match status.as_u16() {
            200..300 => return Ok(response),
            401 | 403 => {
                format!("run `docker login {host}`, and check the name and your rights to it")
            }
            404 if request.url.path().contains("/blobs/uploads") => {
                "check the name; some registries need the repository to be created first".to_owned()
            }
            404 if request.url.path().contains("/blobs/") => {
                "the registry has dropped it; `goalpost plugin update` takes what the tag names now"
                    .to_owned()
            }
            404 => "check the name and the tag".to_owned(),
            429 | 500.. => "try again later".to_owned(),
            _ => format!(
                "ask its owner whether it takes pushes to this tag, and the types {PLUGIN_CONFIG} \
                 and {PACK_CONFIG}"
            ),
        };
        let message = match error_message(response) {
            Some(reason) => format!("the registry {host} answered {status}: {reason}"),
            None => format!("the registry {host} answered {status}"),
        };
        Err(hinted(message, hint))
    }
}

/// Returns the first message in the body of a registry's error response.
fn error_message(response: Response) -> Option<String> {
    let bytes = http::read(response, MAX_MANIFEST_BYTES, "an error").ok()?;
    let body: Value = serde_json::from_slice(&bytes).ok()?;
    let error = &body["errors"][0];
    let message = error["message"].as_str()?;
    Some(match error["detail"].as_str() {
        Some(detail) => one_line(&format!("{message}: {detail}"), 300),
        None => one_line(message, 300),
    })
}
