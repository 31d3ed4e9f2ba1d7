//! Tests two teams with separate homes, which share through a real server.

use std::net::TcpStream;

use super::signing::{require_signatures_of, signer};
use super::{failing, forget_downloads, passing, team};
use crate::support::servers::{Scripted, Server};
use crate::support::{Model, Project, assert_has, assert_lacks};

const PASSWORD: &str = "hunter2-of-the-team";

/// One team publishes and the other installs. `publish` is given `mine.wasm` or `pack`, and returns
/// its source. `tamper` corrupts what the server holds.
fn publish_update_and_tamper(
    platform: &Project,
    user: &Project,
    publish: impl Fn(&str) -> String,
    keeps_history: bool,
    tamper: impl Fn(),
    refusal: &str,
) {
    require_signatures_of(platform, user);
    let release = |version: u32, plugin: Vec<u8>, script: &str| {
        platform.write("mine.wasm", plugin);
        platform.goalpost(&["plugin", "sign", "mine.wasm"]).exits(0);
        let plugin = publish("mine.wasm");
        let config = format!(
            "version = '{version}'\nplugins.inner = '{plugin}'\nchecks.inner.plugin = 'inner'\ngoals.finish.condition = 'done exists'\n\
             [checks.script]\nplugin = 'command'\nrun = '$GOALPOST_PACK/bin/run {version}'"
        );
        platform.write("pack/goalpost.toml", config);
        platform.write_program("pack/bin/run", &format!("#!/bin/sh\n{script}"));
        platform
            .goalpost(&["-C", "pack", "plugin", "update", "--yes"])
            .exits(0);
        platform.goalpost(&["plugin", "sign", "pack"]).exits(0);
        [plugin, publish("pack")]
    };
    for source in release(1, passing(), "test -f done") {
        user.goalpost(&["plugin", "add", &source])
            .exits(0)
            .says("(platform)");
    }
    user.goalpost(&["trust"]).exits(0);
    user.goalpost(&[
        "run",
        "--json",
        "--goal",
        "finish",
        "--worker",
        "cmd:touch done",
        "--evaluator",
        "none",
    ])
    .ends("met", 1);
    let lock = user.read("goalpost.lock");
    assert_eq!(lock.matches("signer = \"SHA256:").count(), 3, "{lock}");
    assert_lacks(&lock, PASSWORD);

    // A new release is published under the same tags.
    release(2, failing(), "false");
    user.goalpost(&["check"]).exits(0);
    user.goalpost(&["check", "--offline", "--locked"]).exits(0);
    let shown = user
        .goalpost(&["plugin", "update"])
        .exits(2)
        .says("- version 1")
        .says("+ version 2");
    shown
        .says("+ check script runs $GOALPOST_PACK/bin/run 2")
        .says("+ file bin/run");
    forget_downloads(user);
    user.goalpost(&["check", "--offline"])
        .exits(2)
        .says("offline");
    user.goalpost(&["check", "--locked"])
        .exits(if keeps_history { 0 } else { 2 });
    assert_eq!(user.read("goalpost.lock"), lock);
    user.goalpost(&["plugin", "update", "--yes"]).exits(0);
    user.goalpost(&["check", "--trust"])
        .exits(1)
        .says("3 required checks");

    tamper();
    user.goalpost(&["check", "--trust", "--offline"]).exits(1);
    forget_downloads(user);
    user.goalpost(&["check", "--trust"]).exits(2).says(refusal);
    user.goalpost(&["plugin", "update", "--yes"]).exits(2);
}

fn pusher<'a>(
    platform: &'a Project,
    source: impl Fn(&str) -> String + 'a,
) -> impl Fn(&str) -> String + 'a {
    move |path| {
        platform
            .goalpost(&["plugin", "push", path, &source(path)])
            .exits(0);
        source(path)
    }
}

#[test]
#[ignore = "needs docker-registry, htpasswd and ssh-keygen"]
fn through_a_registry() {
    for password in [None, Some(PASSWORD)] {
        let registry = Server::registry(password);
        let platform = signer("ed25519");
        let user = signer("ed25519");
        if password.is_some() {
            user.goalpost(&[
                "plugin",
                "add",
                &format!("oci://{}/checks/pack:1", registry.host),
            ])
            .exits(2)
            .says("docker login");
            let login = serde_json::json!({"auths": {&registry.host: {"username": "team", "password": PASSWORD}}});
            for team in [&platform, &user] {
                team.write("../home/.docker/config.json", login.to_string());
            }
        }
        let publish = pusher(&platform, |path| {
            format!(
                "oci://{}/checks/{}:1",
                registry.host,
                path.trim_end_matches(".wasm")
            )
        });
        let tamper = || {
            drop(registry.home.sh("for blob in store/docker/registry/v2/blobs/*/*/*/data; do grep -q schemaVersion $blob || echo >> $blob; done"));
        };
        publish_update_and_tamper(&platform, &user, publish, true, tamper, "tampered");
    }
}

#[test]
#[ignore = "needs ssh-keygen"]
fn through_git() {
    let platform = signer("ed25519");
    let user = signer("ed25519").env("GIT_DEFAULT_HASH", "sha256");
    user.write("../home/.gitconfig", "[core]\nautocrlf = true");
    platform.sh("git init -q; git init -q --bare ../remote.git");
    let publish = |path: &str| {
        platform.sh("git add -A; git commit -qm release; git tag -f release/1; git push -qf ../remote.git HEAD:refs/heads/main release/1");
        format!(
            "git+file://{}@release/1#{path}",
            platform.path("../remote.git").display()
        )
    };
    // git checks each object itself, so the way to tamper is to rewrite the history.
    let tamper = || {
        platform.sh("rm -rf .git ../remote.git; git init -q; git init -q --bare ../remote.git; echo >> pack/bin/run");
        publish("pack");
    };
    publish_update_and_tamper(&platform, &user, publish, true, tamper, "has no commit");
}

fn client_of(server: &Server, host: &str) -> Project {
    let project = signer("ed25519").env(
        "SSL_CERT_FILE",
        server.home.path("ca.pem").to_str().unwrap(),
    );
    project.write(
        "../home/.netrc",
        format!("machine {host} login team password {PASSWORD}"),
    );
    project
}

#[test]
#[ignore = "needs nginx, openssl, htpasswd and ssh-keygen"]
fn through_https() {
    let server = Server::https(PASSWORD);
    let platform = client_of(&server, "127.0.0.1");
    let user = client_of(&server, "127.0.0.1");
    let source = |path: &str| {
        format!(
            "https://{}/{}",
            server.host,
            path.replace("pack", "pack.tar.gz")
        )
    };
    team()
        .goalpost(&["plugin", "add", &source("pack")])
        .exits(2)
        .says("certificate");
    let tamper = || drop(server.home.sh("echo >> store/mine.wasm"));
    publish_update_and_tamper(
        &platform,
        &user,
        pusher(&platform, source),
        false,
        tamper,
        "the lock file pins",
    );
}

#[test]
#[ignore = "needs nginx, openssl, htpasswd and ssh-keygen"]
fn through_a_proxy() {
    let server = Server::https(PASSWORD);
    server.home.write("store/mine.wasm", passing());
    let behind = server.host.clone();
    let proxy = Scripted::start(move |_, client| {
        let upstream = TcpStream::connect(&behind).unwrap();
        std::io::Write::write_all(client, b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
        std::thread::scope(|threads| {
            threads.spawn(|| std::io::copy(&mut &*client, &mut &upstream));
            let _ = std::io::copy(&mut &upstream, &mut &*client);
        });
    });
    let user = client_of(&server, "plugins.test").env("HTTPS_PROXY", &proxy.url(""));
    user.goalpost(&["plugin", "add", "https://plugins.test/mine.wasm"])
        .exits(0);
    assert_has(proxy.heard(), "connect plugins.test:443");
    assert_lacks(proxy.heard(), "authorization");
}

#[test]
#[ignore = "needs Rust's wasm32-wasip2 target, docker-registry and ssh-keygen"]
fn rust_plugin_as_the_docs_tell_it() {
    let registry = Server::registry(None);
    let model = Model::saying("met");
    let platform = signer("ed25519").with_toolchains();
    let user = signer("ed25519").judged_by(&model).env(
        "GOALPOST_WORKER",
        "cmd:echo short | tee README.md > src/long.txt",
    );
    user.write("src/long.txt", "line\n".repeat(301));
    user.commit();
    let page =
        include_str!("../../docs/sharing.md").replace("registry.example.com", &registry.host);
    let block = |text: &str| text.split("```").next().unwrap().to_owned();
    require_signatures_of(&platform, &user);
    for script in page.split("```sh\n").skip(1).map(block) {
        if script.starts_with("# The platform team") {
            &platform
        } else {
            &user
        }
        .sh(&script);
    }
    assert_eq!(user.status()["state"], "met");
    user.write(
        "../machine.toml",
        block(page.split("```toml\n").nth(1).unwrap()).replace("\"allowed_signers", "\"signers"),
    );
    user.goalpost(&["check", "--waive", "readme"])
        .exits(2)
        .says("cannot be waived");
}
