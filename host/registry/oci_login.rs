//! Answers a registry's challenge with the login that Docker keeps for it.

use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result};
use docker_credential::{CredentialRetrievalError, DockerCredential};
use reqwest::blocking::Response;
use reqwest::header::WWW_AUTHENTICATE;
use reqwest::{Method, Url};
use serde_json::Value;

use super::http::{self, Http, Login, Request};
use crate::config::Environment;
use crate::hint::hinted;
use crate::store::if_present;
use crate::text::encoding::decode;

/// A helper may be waiting for someone to unlock a keychain.
const HELPER_TIME: Duration = Duration::from_mins(2);
const MAX_TOKEN_BYTES: u64 = 1 << 20;

/// What the registry `host` should be sent after it gave `refusal`. `scope` is all that will be asked of it.
pub fn answer(
    http: &Http,
    environment: &Environment,
    host: &str,
    scope: &str,
    refusal: &Response,
) -> Result<Login> {
    let credential = credential(environment, host);
    let headers = refusal
        .headers()
        .get_all(WWW_AUTHENTICATE)
        .into_iter()
        .filter_map(|header| header.to_str().ok());
    let mut challenges =
        headers.flat_map(|header| http_auth::parse_challenges(header).unwrap_or_default());
    let Some(challenge) =
        challenges.find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer"))
    else {
        return Ok(basic(credential?));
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
    http::ensure_safe(refusal.url(), &realm)?;
    let mut asked = vec![("scope", scope.to_owned())];
    asked.extend(parameter("service").map(|service| ("service", service)));
    match credential {
        Ok(credential) => {
            Ok(token(http, realm, asked, credential)?.map_or(Login::Anonymous, Login::Bearer))
        }
        // Public images need a token too, and a broken helper should not stand in their way.
        Err(error) => token(http, realm, asked, None)?
            .map(Login::Bearer)
            .ok_or(error),
    }
}

fn basic(credential: Option<DockerCredential>) -> Login {
    match credential {
        Some(DockerCredential::UsernamePassword(user, password)) => Login::Basic(user, password),
        _ => Login::Anonymous,
    }
}

/// `None` when the service refuses.
fn token(
    http: &Http,
    realm: Url,
    mut asked: Vec<(&str, String)>,
    credential: Option<DockerCredential>,
) -> Result<Option<String>> {
    let mut with_query = realm.clone();
    let response = if let Some(DockerCredential::IdentityToken(refresh)) = credential {
        asked.extend([
            ("grant_type", "refresh_token".to_owned()),
            ("client_id", "goalpost".to_owned()),
            ("refresh_token", refresh),
        ]);
        with_query.query_pairs_mut().clear().extend_pairs(asked);
        let body = Some((
            "application/x-www-form-urlencoded",
            with_query.query().unwrap_or_default().as_bytes(),
        ));
        http.send(&Request {
            body,
            body_is_secret: true,
            ..Request::new(Method::POST, realm)
        })?
    } else {
        with_query.query_pairs_mut().extend_pairs(asked);
        http.send(&Request {
            login: basic(credential),
            ..Request::new(Method::GET, with_query)
        })?
    };
    if response.status().is_client_error() {
        return Ok(None);
    }
    let unusable = format!(
        "the registry's token service answered {}, with no token",
        response.status()
    );
    let answer: Value = serde_json::from_slice(&http::read(response, MAX_TOKEN_BYTES, "a token")?)
        .unwrap_or_default();
    let token = ["token", "access_token"]
        .iter()
        .find_map(|key| answer[key].as_str().filter(|token| !token.is_empty()));
    Ok(Some(token.context(unusable)?.to_owned()))
}

fn credential(environment: &Environment, host: &str) -> Result<Option<DockerCredential>> {
    let folder = environment
        .get("DOCKER_CONFIG")
        .or_else(|| Some(format!("{}/.docker", environment.get("HOME")?)));
    let path = format!("{}/config.json", folder.unwrap_or_default());
    let Some(config) =
        if_present(fs_err::read(&path))?.filter(|config| !config.trim_ascii().is_empty())
    else {
        return Ok(None);
    };
    let server = if super::oci::is_docker_hub(host) {
        "https://index.docker.io/v1/"
    } else {
        host
    }
    .to_owned();
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        sender.send(docker_credential::get_credential_from_reader(
            decode(&config).as_bytes(),
            &server,
        ))
    });
    let problem = match receiver.recv_timeout(HELPER_TIME) {
        Ok(Ok(credential)) => return Ok(Some(credential)),
        Ok(Err(CredentialRetrievalError::NoCredentialConfigured)) => return Ok(None),
        Ok(Err(CredentialRetrievalError::HelperFailure { stdout, .. }))
            if stdout.contains("credentials not found") =>
        {
            return Ok(None);
        }
        // What it printed may be half of a secret.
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
