//! Tests downloads from servers that misbehave, and which servers receive credentials.

use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use super::{CHECK, failing, forget_downloads, passing, team};
use crate::support::servers::{Scripted, reply};
use crate::support::{Finished, GOALPOST, Project, assert_has, assert_lacks};

fn using(source: &str) -> Project {
    let project = team().env("GOALPOST_HTTP_TIMEOUT", "2s");
    project.write(
        "goalpost.toml",
        format!("[checks.mine]\nplugin = '{source}'"),
    );
    project
}

#[test]
fn a_failed_download_is_no_failed_check_and_leaves_nothing() {
    let server = Scripted::start(
        |head, stream| match head.split([' ', '/']).nth(2).unwrap() {
            "missing" => reply(stream, "404 Not Found", b""),
            "down" => reply(stream, "503 Service Unavailable", b""),
            "page" => reply(stream, "200 OK", b"<html>Log in</html>"),
            "loop" => reply(stream, "302 Found\r\nlocation: /loop", b""),
            "to-file" => reply(stream, "302 Found\r\nlocation: file:///a.wasm", b""),
            "huge" => {
                let _ = stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 999999999\r\n\r\n");
            }
            "endless" => {
                let _ = stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n");
                while stream.write_all(&vec![0; 1 << 20]).is_ok() {}
            }
            cut => {
                let _ = stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 999\r\n\r\n\0asm");
                std::thread::sleep(Duration::from_secs(if cut == "stalled" { 60 } else { 0 }));
            }
        },
    );
    for (path, cause) in [
        ("missing", "404"),
        ("down", "503"),
        ("page", "a web page"),
        ("loop", "redirects more than"),
        ("to-file", "refused"),
        ("huge", "larger than the limit"),
        ("endless", "larger than the limit"),
        ("cut", "broke off"),
        ("stalled", "timed out"),
    ] {
        let project = using(&server.url(path));
        assert_eq!(project.goalpost(&CHECK).exits(2).says(cause).stdout, "");
        assert!(
            !project.path("goalpost.lock").exists()
                && !project.path("../cache/goalpost/downloads-1").exists(),
            "{path}"
        );
    }
}

#[test]
fn once_pinned_a_source_is_not_asked_again_and_cannot_change() {
    let asked = AtomicUsize::new(0);
    let server = Scripted::start(
        move |_, stream| match asked.fetch_add(1, Ordering::SeqCst) {
            0 => reply(stream, "502 Bad Gateway", b""),
            1 => reply(stream, "200 OK", &passing()),
            _ => reply(stream, "200 OK", &failing()),
        },
    );
    let project = using(&server.url("a.wasm"));
    project
        .goalpost(&["check", "--trust", "--offline"])
        .exits(2)
        .says("plugin fetch");
    project
        .goalpost(&["check", "--trust", "--locked"])
        .exits(2)
        .says("does not pin it");
    assert_eq!(server.heard(), "");
    project
        .goalpost(&["plugin", "fetch"])
        .exits(0)
        .says("Wrote goalpost.lock");
    let lock = project.read("goalpost.lock");
    let heard = server.heard();
    project.write(
        "goalpost.lock",
        format!("\u{feff}{}", lock.replace('\n', "\r\n")),
    );
    for command in [
        &CHECK[..],
        &["check", "--trust", "--offline", "--locked"],
        &["plugin", "list"],
        &["plugin", "fetch"],
        &["trust"],
    ] {
        project.goalpost(command).exits(0);
    }
    assert_eq!(server.heard(), heard);

    project.sh("for file in ../cache/goalpost/downloads-1/*; do echo >> $file; done");
    project
        .goalpost(&["check", "--trust", "--offline"])
        .exits(2)
        .says("no sound copy");
    project.goalpost(&CHECK).exits(2).says("the lock file pins");
    project
        .goalpost(&["plugin", "update"])
        .exits(2)
        .says("+ sha256")
        .says("--yes");
    assert_has(project.read("goalpost.lock"), lock.lines().last().unwrap());
    project.goalpost(&["plugin", "update", "--yes"]).exits(0);
    project.goalpost(&["check"]).exits(2).says("not trusted");
    project.goalpost(&CHECK).exits(1);
}

#[test]
fn a_lock_file_that_cannot_be_believed_is_refused() {
    let project = using(&Scripted::serving(passing()).url("a.wasm"));
    project.goalpost(&["plugin", "fetch"]).exits(0);
    let lock = project.read("goalpost.lock");
    for (text, cause) in [
        (
            lock.replace("version = 1", "version = 2\nnew = 1"),
            "upgrade goalpost",
        ),
        (format!("<<<<<<< HEAD\n{lock}"), "merge conflict"),
        (lock.replace("sha256 = \"", "sha256 = \"../"), "is not one"),
        (format!("{lock}signer = \"SHA256:x\"\n"), "but nobody did"),
    ] {
        project.write("goalpost.lock", &text);
        project.goalpost(&CHECK).exits(2).says(cause);
        assert_eq!(project.read("goalpost.lock"), text);
    }
}

#[test]
fn several_at_once_leave_a_sound_cache() {
    let project = using(&Scripted::serving(passing()).url("a.wasm"));
    let fetches: Vec<_> = (0..6)
        .map(|_| {
            project
                .command(GOALPOST)
                .args(["plugin", "fetch"])
                .spawn()
                .unwrap()
        })
        .collect();
    for fetch in fetches {
        Finished::from(fetch.wait_with_output().unwrap()).exits(0);
    }
    assert_eq!(
        project.files_under("../cache/goalpost/downloads-1").len(),
        1
    );
    project
        .goalpost(&["check", "--trust", "--offline", "--locked"])
        .exits(0);
}

/// This is the base64 of `team:hunter2`, in lower case, as a scripted server records it.
const BASIC: &str = "authorization: basic dgvhbtpodw50zxiy";

#[test]
fn a_login_follows_no_redirect_and_reaches_no_file() {
    let storage = Scripted::start(|head, stream| {
        if head.contains("/first") {
            reply(stream, "302 Found\r\nlocation: /second", b"");
        } else {
            reply(stream, "200 OK", &passing());
        }
    });
    let onward = format!(
        "302 Found\r\nlocation: {}",
        storage.url("first?signature=hunter2")
    );
    let origin = Scripted::start(move |head, stream| {
        reply(
            stream,
            if head.contains(BASIC) {
                &onward
            } else {
                "401 Unauthorized"
            },
            b"",
        );
    });
    let project = using(&origin.url("a.wasm"));
    project.write("../home/.netrc", "default login team password hunter2");
    project.goalpost(&CHECK).exits(2).says(".netrc");
    project.write(
        "../home/.netrc",
        "\u{feff}machine 127.0.0.1\r\nlogin team\r\npassword hunter2\r\n",
    );
    project.goalpost(&CHECK).exits(0);
    assert_has(storage.heard(), "/second");
    assert_lacks(storage.heard(), "authorization");
    assert_lacks(project.read("goalpost.lock"), "hunter2");

    let source = format!("http://team:hunter2@{}/a.wasm", origin.host);
    for refused in [
        using(&source).goalpost(&CHECK),
        project.goalpost(&["plugin", "add", &source]),
        project.goalpost(&["check", "--policy", &source]),
    ] {
        assert_lacks(
            refused.exits(2).says("must not hold a password").stderr,
            "hunter2",
        );
    }
}

/// Starts a registry that issues tokens and keeps its blobs elsewhere, as the large public ones do.
fn registry_with_tokens(storage: &Scripted, grant: &'static str) -> Scripted {
    let digest = const_hex::encode(aws_lc_rs::digest::digest(
        &aws_lc_rs::digest::SHA256,
        &passing(),
    ));
    let manifest = format!(
        r#"{{"layers": [{{"mediaType": "application/wasm", "digest": "sha256:{digest}"}}]}}"#
    );
    let elsewhere = format!("location: {}", storage.url("blob?state=1"));
    Scripted::start(move |head, stream| {
        let realm = format!("http://{}/token", stream.local_addr().unwrap());
        match head.split(' ').take(2).collect::<Vec<_>>()[..] {
            [_, path]
                if path.starts_with("/token")
                    && head.contains(grant)
                    && head.contains("scope=repository%3aa%2fb%3apull") =>
            {
                reply(stream, "200 OK", br#"{"access_token": "pass"}"#);
            }
            _ if !head.contains("bearer pass") => {
                reply(
                    stream,
                    &format!(
                        "401 Unauthorized\r\nwww-authenticate: Bearer realm=\"{realm}\",service=\"test\""
                    ),
                    b"",
                );
            }
            ["get", "/v2/a/b/manifests/image"] => reply(stream, "200 OK", br#"{"manifests": []}"#),
            ["get", path] if path.contains("/manifests/") => {
                reply(stream, "200 OK", manifest.as_bytes());
            }
            ["get", _] => reply(
                stream,
                &format!("307 Temporary Redirect\r\n{elsewhere}"),
                b"",
            ),
            ["head", _] => reply(stream, "404 Not Found", b""),
            ["post", _] => reply(stream, &format!("202 Accepted\r\n{elsewhere}"), b""),
            _ => reply(stream, "201 Created", b""),
        }
    })
}

#[test]
fn a_registrys_token_comes_from_dockers_logins_and_stays_with_the_registry() {
    let storage = Scripted::serving(passing());
    for (config, grant) in [
        (
            r#"{"auths": {"HOST": {"auth": "dGVhbTpodW50ZXIy"}}}"#,
            BASIC,
        ),
        (r#"{"credHelpers": {"HOST": "test"}}"#, BASIC),
        (
            r#"{"auths": {"HOST": {"identitytoken": "fresh"}}}"#,
            "refresh_token=fresh",
        ),
    ] {
        let registry = registry_with_tokens(&storage, grant);
        let source = format!("oci://{}/a/b", registry.host);
        let project = using(&source);
        project.goalpost(&CHECK).exits(2).says("docker login");
        project.write_program(
            "../bin/docker-credential-test",
            "#!/bin/sh\ncat >/dev/null; echo '{\"Username\": \"team\", \"Secret\": \"hunter2\"}'",
        );
        project.write(
            "../home/.docker/config.json",
            config.replace("HOST", &registry.host),
        );
        project.goalpost(&CHECK).exits(0);
        forget_downloads(&project);
        project
            .goalpost(&["plugin", "add", &format!("{source}:image")])
            .exits(2)
            .says("neither a plugin nor a pack");
        project
            .goalpost(&[
                "plugin",
                "add",
                &format!("{source}@sha256:{}", "0".repeat(64)),
            ])
            .exits(2)
            .says("another manifest");
        project.write("mine.wasm", passing());
        project
            .goalpost(&["plugin", "push", "mine.wasm", &source])
            .exits(0);
        assert_has(registry.heard(), "application/vnd.wasm.config.v0+json");
    }
    assert_has(storage.heard(), "put /blob?state=1&digest=sha256");
    assert_has(
        storage.heard(),
        r#""exports":["goalpost:check/checker@0.1.0"]"#,
    );
    assert_lacks(storage.heard(), "authorization");
}
