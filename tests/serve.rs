//! Tests `serve` over HTTP. `page.rs` tests it in a real browser.

use std::io::{BufRead, BufReader};

use reqwest::blocking::{Client, RequestBuilder};
use serde_json::{Value, json};

use crate::support::{
    Answer, DONE, Finished, GOALPOST, Model, Project, Running, assert_has, assert_lacks, eventually,
};

const WAITS_FOR_GO: &str =
    "cmd:cat > ../prompt; until [ -f ../go ]; do sleep 0.1; done; touch done";

struct Server {
    link: String,
    address: String,
    _running: Running,
}

impl Server {
    fn start(project: &Project, flags: &[&str]) -> Self {
        let mut serve = project.command(GOALPOST);
        let mut child = serve
            .args(["serve", "--json", "--listen", "127.0.0.1:0"])
            .args(flags)
            .spawn()
            .unwrap();
        let line = BufReader::new(child.stdout.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        let said: Value = serde_json::from_str(&line).unwrap();
        let address = said["listen"].as_str().unwrap().to_owned();
        let token = said["url"].as_str().unwrap().rsplit('/').nth(1).unwrap();
        Self {
            link: format!("http://{address}/{token}/"),
            address,
            _running: Running(Some(child)),
        }
    }

    fn page(&self) -> String {
        send(client().get(&self.link)).1
    }

    fn post(&self, action: &str, fields: &[(&str, &str)]) -> RequestBuilder {
        client()
            .post(format!("{}do/{action}", self.link))
            .form(fields)
    }

    /// Posts `action` for the goal that the page currently shows.
    #[track_caller]
    fn act(&self, action: &str, fields: &[(&str, &str)]) {
        let (status, answer) = send(self.post(
            action,
            &[&[("goal", &*self.field("goal"))], fields].concat(),
        ));
        assert_eq!(status, 200, "{answer}");
    }

    fn field(&self, name: &str) -> String {
        let page = self.page();
        let rest = page
            .split_once(&format!("name=\"{name}\" value=\""))
            .map_or("", |(_, rest)| rest);
        rest.split('"').next().unwrap().to_owned()
    }

    #[track_caller]
    fn shows(&self, text: &str) {
        eventually(text, || self.page().contains(text));
    }
}

fn client() -> Client {
    Client::builder().no_proxy().build().unwrap()
}

fn send(request: RequestBuilder) -> (u16, String) {
    let response = request.send().unwrap();
    (response.status().as_u16(), response.text().unwrap())
}

fn gated() -> Project {
    let project = Project::with_config("[checks.done]\nplugin = 'command'\nrun = 'test -f done'");
    project.goalpost(&["trust"]).exits(0);
    project
}

#[test]
fn the_page_sets_and_steers_a_goal_that_outlives_the_server() {
    let project = gated();
    let server = Server::start(&project, &["--worker", WAITS_FOR_GO, "--evaluator", "none"]);
    server.shows("No goal is set");
    server.act("set", &[("text", "--check=<b>all</b> is done")]);
    project.wait_for("../prompt");
    server.shows("--check=&lt;b&gt;all");
    server.act("pause", &[]);
    server.shows("badge paused");
    server.act("say", &[("text", "--mind the gap")]);
    assert_eq!(
        send(server.post("clear", &[("goal", "an older one")])).0,
        422
    );
    server.act("resume", &[]);
    eventually("the message", || {
        project.read("../prompt").contains("--mind the gap")
    });
    drop(server);
    project.write("../go", "");
    eventually("the end", || project.status()["state"] == "met");
    assert_has(Server::start(&project, &[]).page(), "badge met");
}

#[test]
fn nothing_is_readable_or_done_without_the_token_or_from_another_site() {
    let project = Project::new();
    project.run("touch done", &DONE).ends("met", 1);
    let server = Server::start(&project, &["--url", "https://tunnel.example"]);
    assert_has(server.page(), "the work is done");
    project
        .goalpost(&["serve", "--listen", "127.0.0.1:0"])
        .exits(2)
        .says("already");
    let get = |path: &str| client().get(format!("http://{}/{path}", server.address));
    let own = || client().get(&server.link);
    let refused = [
        get(""),
        get("guess/"),
        get("guess/page.js"),
        own().header("Host", "rebound.example"),
        own().header("Origin", "https://other.example"),
        server
            .post("set", &[("text", "x")])
            .header("Origin", "null"),
    ];
    for (status, body) in refused.map(send) {
        assert_eq!(status, 403);
        assert_lacks(body, "the work is done");
    }
    assert_eq!(
        send(
            own()
                .header("Host", "tunnel.example")
                .header("Origin", "https://tunnel.example")
        )
        .0,
        200
    );
}

#[test]
fn the_page_chooses_no_worker_adds_no_command_and_grants_no_trust() {
    let project = Project::with_config("[checks.new]\nplugin = 'command'\nrun = 'touch ../ran'");
    let server = Server::start(
        &project,
        &["--worker", "cmd:touch ../ran", "--evaluator", "none"],
    );
    for field in ["worker", "check", "trust"] {
        assert_eq!(
            send(server.post("set", &[("text", "x"), (field, "cmd:touch ../ran")])).0,
            422
        );
    }
    server.act("set", &[("text", "x")]);
    server.shows("goalpost trust");
    assert_lacks(server.page(), "--trust");
    assert!(!project.path("../ran").exists());
}

#[test]
fn a_permission_request_is_answered_on_the_page() {
    let shell = |command| Answer::tool("shell", json!({"command": command}));
    let model = Model::answering([shell("touch denied"), shell("touch done"), Answer::text("")]);
    let project = Project::new().judged_by(&model);
    let server = Server::start(&project, &[]);
    let run = project.start_with("builtin:anthropic:big", &DONE);
    server.shows("do/deny");
    let first = server.field("shown");
    server.act("deny", &[("shown", &first)]);
    eventually("the next request", || {
        ![&*first, ""].contains(&&*server.field("shown"))
    });
    assert_eq!(
        send(server.post(
            "allow",
            &[("goal", &server.field("goal")), ("shown", &first)]
        ))
        .0,
        422
    );
    server.act("allow", &[("shown", &server.field("shown"))]);
    assert_eq!(
        run.finish()
            .ends("met", 2)
            .events("permission_answered")
            .len(),
        2
    );
    assert!(!project.path("denied").exists());
}

#[test]
fn the_page_approves_only_the_change_that_it_showed() {
    let project = crate::approval::blocked();
    let server = Server::start(&project, &[]);
    server.shows("+total is 5");
    server.act("approve", &[("shown", "an older change")]);
    server.shows("no longer the one that you were shown");
    assert_eq!(project.status()["approved"], json!([]));
    server.act("approve", &[("shown", &server.field("shown"))]);
    server.shows("You approved tests: 1 test changed");
    server.shows("badge met");
}

#[test]
fn a_diff_is_masked_and_another_workspaces_goal_is_out_of_reach() {
    let project = Project::new().env("DEPLOY_TOKEN", "hunter2-0123456789");
    let key = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj\n".repeat(12);
    let label = "PRIVATE KEY-----";
    project.write(
        "notes.txt",
        format!("-----BEGIN {label}\n{key}-----END {label}\n"),
    );
    project.run("echo key hunter2-0123456789 > done; awk 'NR != 7' notes.txt > ../notes; cp ../notes notes.txt", &DONE)
        .ends("met", 1);
    let id = project.status()["id"].as_str().unwrap().to_owned();
    let diff =
        |server: &Server| send(client().get(format!("{}diff?goal={id}&turn=1", server.link)));
    let (_, page) = diff(&Server::start(&project, &[]));
    assert_has(&page, "+key");
    assert_lacks(&page, "hunter2");
    assert_lacks(&page, "MIIEvQ");
    assert_has(&page, "added");

    project.write("../other/file", "");
    let other = Server::start(&project, &["-C", "../other"]);
    assert_eq!(diff(&other).0, 422);
    let (_, page) = send(client().get(format!("{}?goal={id}", other.link)));
    assert_has(&page, "That goal is not here");
    assert_lacks(&page, "the work is done");
}

#[test]
#[ignore = "needs WebKit's driver and Xvfb, which .ci/run installs"]
fn the_page_works_in_webkit() {
    let project = gated();
    let server = Server::start(&project, &["--worker", WAITS_FOR_GO, "--evaluator", "none"]);
    let mut browser = project.command("/usr/bin/xvfb-run");
    browser
        .env("PATH", "/usr/bin:/bin")
        .arg("--auto-servernum")
        .arg(which::which("node").unwrap())
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/page/webkit.js"))
        .args([
            &server.link,
            concat!(env!("CARGO_TARGET_TMPDIR"), "/webkit.png"),
        ]);
    let visited = Finished::from(browser.output().unwrap());
    project.goalpost(&["clear"]);
    visited.exits(0);
}
