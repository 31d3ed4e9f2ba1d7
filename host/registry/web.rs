//! `https://` sources: one file at one address.

use anyhow::Result;
use reqwest::blocking::Response;
use reqwest::{Method, Url};

use super::MAX_ARTIFACT_BYTES;
use super::http::{self, Http, Login, Request, shown};
use crate::hint::hinted;
use crate::text::encoding::decode;

pub fn get(http: &Http, url: &Url) -> Result<Vec<u8>> {
    http::read(
        send(http, Request::new(Method::GET, url.clone()))?,
        MAX_ARTIFACT_BYTES,
        &shown(url),
    )
}

/// As Artifactory, Nexus and GitLab's generic packages take a file.
pub fn put(http: &Http, url: &Url, media_type: &str, bytes: &[u8]) -> Result<()> {
    send(
        http,
        Request {
            body: Some((media_type, bytes)),
            ..Request::new(Method::PUT, url.clone())
        },
    )
    .map(drop)
}

fn send(http: &Http, request: Request<'_>) -> Result<Response> {
    let host = request.url.host_str().unwrap_or_default().to_owned();
    let request = Request {
        login: login(&host)?,
        ..request
    };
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
        format!("{} answered {}", shown(&request.url), response.status()),
        hint,
    ))
}

/// A `default` entry does not count, since any cloned repository could name a host to send it to.
fn login(host: &str) -> Result<Login> {
    let Some(path) = netrc::Netrc::get_file() else {
        return Ok(Login::Anonymous);
    };
    // The parser's message quotes the word that it stumbled on, which may be a password.
    let unreadable = |_| {
        hinted(
            format!("cannot read {}", path.display()),
            "each entry is: machine HOST login NAME password TOKEN",
        )
    };
    let file: netrc::Netrc = decode(&fs_err::read(&path)?)
        .replace('\r', "")
        .parse()
        .map_err(unreadable)?;
    let entry = file
        .hosts
        .into_iter()
        .find(|(name, _)| name != "default" && name.eq_ignore_ascii_case(host));
    Ok(entry.map_or(Login::Anonymous, |(_, entry)| {
        Login::Basic(entry.login, entry.password)
    }))
}
