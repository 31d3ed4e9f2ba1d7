//! Tests that what the first release stored still opens. `released/make.sh` made the archive.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::support::servers::{Scripted, reply};
use crate::support::{Finished, GOALPOST, Project, assert_has, assert_lacks};

/// Unpacks the workspace `name` from the archive, and puts its state where goalpost looks.
fn stored(name: &str) -> Project {
    let project = Project::with_own_cache();
    let archive = flate2::read::GzDecoder::new(&include_bytes!("released/version-1.tar.gz")[..]);
    tar::Archive::new(archive)
        .unpack(project.path("../released"))
        .unwrap();
    // The name of a workspace's folder in the state comes from its path, so let goalpost make it.
    project.goalpost(&["trust"]).exits(0);
    project.sh(&format!(
        "cp -R ../released/{name}/work/. .; cd ../home/.local/state/goalpost; cp -R ../../../../released/plugins .
         cp -R ../../../../released/{name}/state/. workspaces/*/"
    ));
    project
}

#[test]
fn a_goal_shows_and_resumes_with_its_baseline_its_commands_and_its_messages() {
    let project = stored("run");
    let status = project.status();
    assert_eq!(
        json!([
            status["state"],
            status["turns"],
            status["checks"][0]["status"]
        ]),
        json!(["limit", 1, "fail"])
    );
    project.goalpost(&["log"]).exits(0).says("prices.txt");
    project
        .goalpost(&["report"])
        .exits(0)
        .says("| kept | pass | **fail** |");
    project.goalpost(&["check"]).exits(1).says("prices.txt");

    project.write("done", "made-up-4f9a1c77e0b2 created_at\n");
    let resumed = project.goalpost(&["resume", "--json"]).ends("limit", 1);
    let statuses: Vec<_> = resumed
        .events("check_result")
        .iter()
        .map(|result| result["status"].clone())
        .collect();
    assert_eq!(statuses, ["fail", "pass", "pass"]);
    assert_has(project.read("../prompt"), "rows are sorted by created_at");
    assert_has(project.read("../prompt"), "mind the prices");
    assert_lacks(resumed.stdout, "4f9a1c77e0b2");
    project
        .goalpost(&[
            "resume",
            "--json",
            "--worker",
            "cmd:echo tea 12 > prices.txt",
        ])
        .ends("met", 1);
}

#[test]
fn a_masked_command_is_not_run_without_its_secret() {
    let project = stored("run");
    project.write(".env", "SORT_KEY=created_at\n");
    project.goalpost(&["resume"]).exits(2).says("SHOP_TOKEN");
}

#[test]
fn the_same_condition_goes_on_from_a_stored_baseline() {
    let project = stored("run");
    let arguments = [
        "run",
        "rows are sorted by created_at",
        "--worker",
        "cmd:true",
        "--evaluator",
        "none",
    ];
    let run =
        project.goalpost(&[&arguments[..], &["--check", "false", "--max-turns", "1"]].concat());
    run.exits(3)
        .says("goes on from that goal's baseline")
        .says("fail    kept");
}

#[test]
fn an_armed_goal_is_judged_by_its_hook() {
    let project = stored("hook");
    let stop = || {
        let mut hook = project
            .command(GOALPOST)
            .arg("hook")
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        write!(
            hook.stdin.take().unwrap(),
            "{}",
            json!({"session_id": "one", "cwd": project.path("")})
        )
        .unwrap();
        Finished::from(hook.wait_with_output().unwrap())
            .exits(0)
            .json()
    };
    assert_eq!(stop()["decision"], "block");
    project.write("done", "");
    assert_has(&stop()["systemMessage"], "the goal is met");
}

#[test]
fn a_lock_file_and_trust_still_hold() {
    let project = stored("pinned");
    let pack = std::fs::read(project.path("../released/rules.tar.gz")).unwrap();
    let server = Scripted::start(move |_, stream| reply(stream, "200 OK", &pack));
    for file in ["goalpost.toml", "goalpost.lock"] {
        project.write(
            file,
            project
                .read(file)
                .replace("http://127.0.0.1:18471/", &server.url("")),
        );
    }
    project
        .goalpost(&["check", "--locked"])
        .exits(1)
        .says("readme");
    project.write("README", "");
    project.goalpost(&["check", "--locked"]).exits(0);
}
