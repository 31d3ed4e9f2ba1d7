//! Logs in to an OCI registry with the credentials that Docker keeps for it.

use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result};
use docker_credential::{CredentialRetrievalError, DockerCredential};
use reqwest::blocking::Response;
use reqwest::header::WWW_AUTHENTICATE;
use reqwest::{Method, Url};
use serde_json::Value;

use super::address::Image;
use super::http::{self, Http, Login, Request};
use crate::config::Environment;
use crate::hint::hinted;
use crate::store::if_present;
use crate::text::encoding::decode;

/// This is long because a credential helper may be waiting for someone to unlock a keychain.
const HELPER_TIMEOUT: Duration = Duration::from_mins(2);
const MAX_TOKEN_BYTES: u64 = 1 << 20;

/// Returns the login with which to repeat a request that got the 401 response `refusal`. `scope`
/// must cover every request that will follow.
pub fn answer_challenge(
    http: &Http,
    environment: &Environment,
    image: &Image,
    scope: &str,
    refusal: &Response,
) -> Result<Login> {
    let credential = docker_credential(environment, image);
    let Some(service) = TokenService::named_by(refusal, scope)? else {
        return Ok(basic_login(credential?));
    };
    match credential {
        Ok(credential) => {
            let token = service.request_token(http, credential)?;
            Ok(token.map_or(Login::Anonymous, Login::Bearer))
        }
        // A public image needs only an anonymous token, so a broken credential helper is reported
        // only if that is refused.
        Err(error) => {
            let token = service.request_token(http, None)?;
            token.map(Login::Bearer).ok_or(error)
        }
    }
}

fn basic_login(credential: Option<DockerCredential>) -> Login {
    match credential {
        Some(DockerCredential::UsernamePassword(user, password)) => Login::Basic(user, password),
        _ => Login::Anonymous,
    }
}

/// The server that issues a registry's bearer tokens.
struct TokenService {
    realm: Url,
    parameters: Vec<(&'static str, String)>,
}

impl TokenService {
    /// Reads the `Bearer` challenge of `refusal`, or returns `None` if it has no such challenge.
    fn named_by(refusal: &Response, scope: &str) -> Result<Option<Self>> {
        let challenge = refusal
            .headers()
            .get_all(WWW_AUTHENTICATE)
            .into_iter()
            .filter_map(|header| header.to_str().ok())
            .flat_map(|header| http_auth::parse_challenges(header).unwrap_or_default())
            .find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer"));
        let Some(challenge) = challenge else {
            return Ok(None);
        };
        let parameter = |name: &str| {
            challenge
                .params
                .iter()
                .find(|(key, _)| key.eq_ignore_ascii_case(name))
                .map(|(_, value)| value.to_unescaped())
        };
        let realm: Url = parameter("realm")
            .and_then(|realm| realm.parse().ok())
            .context("the registry names no token service")?;
        http::ensure_safe_redirect(refusal.url(), &realm)?;
        let mut parameters = vec![("scope", scope.to_owned())];
        if let Some(service) = parameter("service") {
            parameters.push(("service", service));
        }
        Ok(Some(Self { realm, parameters }))
    }

    /// Returns `None` if the service refuses to issue a token.
    fn request_token(
        &self,
        http: &Http,
        credential: Option<DockerCredential>,
    ) -> Result<Option<String>> {
        let response = match credential {
            Some(DockerCredential::IdentityToken(token)) => {
                self.post_refresh_token(http, &token)?
            }
            other => self.get_with_login(http, basic_login(other))?,
        };
        let status = response.status();
        if status.is_client_error() {
            return Ok(None);
        }
        let bytes = http::read(response, MAX_TOKEN_BYTES, "a token")?;
        let body: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let token = ["token", "access_token"]
            .iter()
            .filter_map(|key| body[key].as_str())
            .find(|token| !token.is_empty())
            .with_context(|| {
                format!("the registry's token service answered {status}, with no token")
            })?;
        Ok(Some(token.to_owned()))
    }

    fn get_with_login(&self, http: &Http, login: Login) -> Result<Response> {
        let mut url = self.realm.clone();
        url.query_pairs_mut().extend_pairs(&self.parameters);
        http.send(&Request::new(Method::GET, url).with_login(login))
    }

    fn post_refresh_token(&self, http: &Http, refresh_token: &str) -> Result<Response> {
        // A form is encoded as a query is, so a scratch URL does the encoding.
        let mut encoder = self.realm.clone();
        encoder
            .query_pairs_mut()
            .clear()
            .extend_pairs(&self.parameters)
            .append_pair("grant_type", "refresh_token")
            .append_pair("client_id", "goalpost")
            .append_pair("refresh_token", refresh_token);
        let form = encoder.query().unwrap_or_default();
        let mut request = Request::new(Method::POST, self.realm.clone())
            .with_body("application/x-www-form-urlencoded", form.as_bytes());
        request.body_is_secret = true;
        http.send(&request)
    }
}

/// Looks up the image's registry in Docker's config, which may run a credential helper.
fn docker_credential(environment: &Environment, image: &Image) -> Result<Option<DockerCredential>> {
    let folder = environment
        .get("DOCKER_CONFIG")
        .or_else(|| Some(format!("{}/.docker", environment.get("HOME")?)));
    let path = format!("{}/config.json", folder.unwrap_or_default());
    let config = if_present(fs_err::read(&path))?.unwrap_or_default();
    if config.trim_ascii().is_empty() {
        return Ok(None);
    }
    let host = &image.host;
    let server = if image.is_on_docker_hub() {
        "https://index.docker.io/v1/".to_owned()
    } else {
        host.clone()
    };
    // The library has no timeout, so it runs on a thread that can be abandoned.
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let config = decode(&config);
        sender.send(docker_credential::get_credential_from_reader(
            config.as_bytes(),
            &server,
        ))
    });
    let problem = match receiver.recv_timeout(HELPER_TIMEOUT) {
        Ok(Ok(credential)) => return Ok(Some(credential)),
        Ok(Err(error)) if is_not_logged_in(&error) => return Ok(None),
        // The helper's output is left out, because it may hold part of a secret.
        Ok(Err(CredentialRetrievalError::HelperFailure { helper, .. })) => {
            format!("{helper} failed")
        }
        Ok(Err(error)) => error.to_string().to_lowercase(),
        Err(_) => "the credential helper did not answer".to_owned(),
    };
    Err(hinted(
        format!("cannot get the login for {host} from {path}: {problem}"),
        format!("try `docker login {host}`"),
    ))
}

fn is_not_logged_in(error: &CredentialRetrievalError) -> bool {
    match error {
        CredentialRetrievalError::NoCredentialConfigured => true,
        // Docker's protocol for credential helpers reports a missing login with these words.
        CredentialRetrievalError::HelperFailure { stdout, .. } => {
            stdout.contains("credentials not found")
        }
        _ => false,
    }
}
