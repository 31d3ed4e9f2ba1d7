//! Downloads and uploads `https://` sources, each of which is one file at one URL.

use anyhow::Result;
use reqwest::blocking::Response;
use reqwest::{Method, Url};

use super::MAX_ARTIFACT_BYTES;
use super::http::{self, Http, Login, Request, redacted};
use crate::hint::hinted;
use crate::text::encoding::decode;

pub fn get(http: &Http, url: &Url) -> Result<Vec<u8>> {
    let response = send(http, Request::new(Method::GET, url.clone()))?;
    http::read(response, MAX_ARTIFACT_BYTES, &redacted(url))
}

/// Uploads with a plain PUT, which Artifactory, Nexus and GitLab's generic packages all accept.
pub fn put(http: &Http, url: &Url, media_type: &str, bytes: &[u8]) -> Result<()> {
    let request = Request::new(Method::PUT, url.clone()).with_body(media_type, bytes);
    send(http, request)?;
    Ok(())
}

fn send(http: &Http, request: Request<'_>) -> Result<Response> {
    let host = request.url.host_str().unwrap_or_default().to_owned();
    let request = request.with_login(netrc_login(&host)?);
    let response = http.send(&request)?;
    let hint = match response.status().as_u16() {
        200..300 => return Ok(response),
        401 | 403 => {
            format!("put a login for it in ~/.netrc: machine {host} login NAME password TOKEN")
        }
        404 => "check the address; some servers answer so when a login in ~/.netrc is missing"
            .to_owned(),
        405 => {
            "this server takes no uploads; push to a path, and publish that file in your usual way"
                .to_owned()
        }
        429 | 500.. => "try again later".to_owned(),
        _ => "ask the server's owner".to_owned(),
    };
    Err(hinted(
        format!("{} answered {}", redacted(&request.url), response.status()),
        hint,
    ))
}

/// Finds the login for `host` in `~/.netrc`. The `default` entry is never used, because the config
/// of any cloned repository could name a host to receive it.
fn netrc_login(host: &str) -> Result<Login> {
    let Some(path) = netrc::Netrc::get_file() else {
        return Ok(Login::Anonymous);
    };
    let text = decode(&fs_err::read(&path)?).replace('\r', "");
    // The parser's error is dropped, because it quotes a word that may be a password.
    let Ok(file) = text.parse::<netrc::Netrc>() else {
        return Err(hinted(
            format!("cannot read {}", path.display()),
            "each entry is: machine HOST login NAME password TOKEN",
        ));
    };
    let entry = file
        .hosts
        .into_iter()
        .find(|(name, _)| name != "default" && name.eq_ignore_ascii_case(host));
    Ok(entry.map_or(Login::Anonymous, |(_, entry)| {
        Login::Basic(entry.login, entry.password)
    }))
}
