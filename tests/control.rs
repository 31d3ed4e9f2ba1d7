//! Tests `status`, `pause`, `resume`, `clear`, `log` and `list`, and runs that are interrupted or
//! die.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;
use serde_json::json;

use crate::support::{Answer, GOALPOST, Model, Project, Running, assert_has, eventually};

/// This worker hangs in its first turn, and finishes at once in any other.
const HANGS_ONCE: &str = "cat > ../prompt; if [ -f ../pid ]; then touch done; else echo $$ > ../id; mv ../id ../pid; sleep 600; fi";
const DONE: [&str; 4] = ["--check", "test -f done", "--evaluator", "none"];

fn hanging() -> (Project, Running) {
    let project = Project::new();
    let run = project.start(HANGS_ONCE, &DONE);
    project.wait_for("../pid");
    (project, run)
}

#[test]
fn with_no_goal_there_is_nothing_to_show_or_stop() {
    let project = Project::new();
    assert_eq!(project.status()["state"], "none");
    project.goalpost(&[]).exits(0).says("No goal is set");
    project
        .goalpost(&["clear"])
        .exits(0)
        .says("No goal is active");
    project
        .goalpost(&["resume"])
        .exits(2)
        .says("no goal to resume");
    assert_eq!(project.goalpost(&["list", "--json"]).json(), json!([]));
}

#[test]
fn clear_and_its_aliases_stop_the_worker() {
    for alias in ["clear", "stop", "off", "reset", "none", "cancel"] {
        let (project, run) = hanging();
        assert_eq!(project.status()["state"], "active");
        project.goalpost(&[alias]).exits(0).says("Cleared");
        assert!(!project.is_alive("../pid"));
        run.finish().ends("cleared", 1);
        assert_eq!(project.status()["state"], "cleared");
    }
}

#[test]
fn a_cleared_goal_comes_back_only_by_its_id_and_a_met_one_never() {
    let (project, run) = hanging();
    project.goalpost(&["pause"]).exits(0);
    run.finish().ends("paused", 1);
    project.goalpost(&["clear"]).exits(0).says("Cleared");
    project.goalpost(&["resume"]).exits(2).says("cleared");
    let id = project.status()["id"].as_str().unwrap().to_owned();
    project.goalpost(&["resume", &id, "--json"]).ends("met", 1);
    project.goalpost(&["resume", &id]).exits(2).says("is met");
    project.goalpost(&["clear"]).exits(0);
    assert_eq!(project.status()["state"], "met");
}

#[test]
fn signals_pause_and_resume_goes_on() {
    for signal in [Signal::INT, Signal::TERM] {
        let (project, run) = hanging();
        run.signal(signal);
        run.finish().ends("paused", 1);
        assert!(!project.is_alive("../pid"));
        project.goalpost(&["continue", "--json"]).ends("met", 1);
        assert_has(project.read("../prompt"), "has now resumed");
        assert_eq!(project.status()["lifetime"]["turns"], 2);
    }
}

#[test]
fn pause_stops_the_worker_of_a_suspended_run() {
    let (project, run) = hanging();
    run.signal(Signal::STOP);
    project.goalpost(&["pause"]).exits(0);
    run.finish().ends("paused", 1);
    assert!(!project.is_alive("../pid"));
}

#[test]
fn a_run_that_is_killed_is_paused_and_takes_its_children_along() {
    let (project, run) = hanging();
    run.signal(Signal::KILL);
    run.finish();
    eventually("the worker's end", || !project.is_alive("../pid"));
    std::fs::File::options()
        .append(true)
        .open(project.journal())
        .unwrap()
        .write_all(b"{\"type\":\"verd")
        .unwrap();
    assert_eq!(project.status()["state"], "paused");
    project.goalpost(&["resume", "--json"]).ends("met", 1);
    assert_eq!(
        project
            .goalpost(&["log", "--json"])
            .events("goal_ended")
            .len(),
        2
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_daemon_dies_with_a_killed_host() {
    let project = Project::new();
    let run = project.start(
        "setsid sh -c 'echo $$ > ../id; mv ../id ../pid; exec sleep 600' & sleep 600",
        &DONE,
    );
    project.wait_for("../pid");
    run.signal(Signal::KILL);
    eventually("the daemon's end", || !project.is_alive("../pid"));
}

#[test]
fn a_running_goal_is_replaced_only_when_asked() {
    let (project, first) = hanging();
    project.run("touch done", &DONE).exits(2).says("--replace");
    project.goalpost(&["resume"]).exits(2).says("is running");
    assert!(project.is_alive("../pid"));
    project
        .run("touch done", &[&DONE[..], &["--replace"]].concat())
        .ends("met", 1);
    first.finish().ends("cleared", 1).says("Replaced");
    let list = project.goalpost(&["list", "--json"]).json();
    assert_eq!([&list[0]["state"], &list[1]["state"]], ["met", "cleared"]);
    project
        .goalpost(&["log", list[1]["id"].as_str().unwrap()])
        .exits(0)
        .says("Replaced");
}

#[test]
fn clear_works_during_the_baseline_and_during_the_verdict() {
    let model = Model::answering([Answer::hang()]);
    let project = Project::new().judged_by(&model);
    let run = project.start("true", &["--check", "touch ../measuring; sleep 600"]);
    project.wait_for("../measuring");
    project.goalpost(&["clear"]).exits(0);
    run.finish().exits(7);
    assert_eq!(project.status()["state"], "none");

    let run = project.start("true", &[]);
    eventually("a request", || !model.requests().is_empty());
    project.goalpost(&["clear"]).exits(0);
    run.finish().ends("cleared", 1);
}

#[test]
fn resume_keeps_the_baseline_and_the_frozen_checks_until_reloaded() {
    let model = Model::saying("met");
    let project = Project::with_config("[checks.same]\nplugin = 'unchanged'\nfiles = ['a', 'b']")
        .judged_by(&model);
    project.write("a", "1");
    project.write("b", "1");
    project
        .run("echo 2 > a", &["--max-turns", "1"])
        .ends("limit", 1);
    project.write(
        "goalpost.toml",
        "[checks.same]\nplugin = 'unchanged'\nfiles = ['b']",
    );
    project
        .goalpost(&["resume", "--json", "--max-turns", "2"])
        .ends("limit", 2);
    project
        .goalpost(&["resume", "--reload"])
        .exits(2)
        .says("not trusted");
    project
        .goalpost(&["resume", "--json", "--reload", "--trust"])
        .ends("met", 1)
        .says("\"reloaded\":true");
    project.goalpost(&["status"]).says("reloaded");
}

#[test]
fn a_waiver_shows_in_every_view() {
    let model = Model::saying("met");
    let project =
        Project::with_config("[checks.flaky]\nplugin = 'command'\nrun = 'false'").judged_by(&model);
    project
        .run("true", &["--waive", "flakey"])
        .exits(2)
        .says("did you mean `flaky`");
    project.run("true", &[]).ends("blocked", 3);
    let run = project
        .goalpost(&["resume", "--json", "--waive", "flaky"])
        .ends("met", 1);
    assert_eq!(run.events("goal_ended")[0]["waived"], json!(["flaky"]));
    for view in ["status", "list", "log"] {
        project.goalpost(&[view]).says("waived");
    }
    assert_eq!(
        project
            .goalpost(&["check", "--json", "--waive", "flaky"])
            .exits(0)
            .json()["waived"],
        json!(["flaky"])
    );
}

#[test]
fn log_follows_until_the_goal_ends() {
    let (project, _run) = hanging();
    let follower = Running(Some(
        project
            .command(GOALPOST)
            .args(["log", "--follow", "--json"])
            .spawn()
            .unwrap(),
    ));
    project.goalpost(&["pause"]).exits(0);
    assert_eq!(
        follower.finish().exits(0).events("goal_ended")[0]["outcome"],
        "paused"
    );
}

#[test]
fn the_workspace_is_found_from_below_and_from_elsewhere() {
    let project = Project::with_config("");
    project.write("deep/down/file", "");
    project
        .run("touch done", &[&DONE[..], &["-C", "deep/down"]].concat())
        .ends("met", 1);
    assert!(project.path("done").exists());
    assert_has(
        project.sh("cd ..; goalpost -C work status --json"),
        "\"met\"",
    );
    assert_has(
        project.sh("cd deep; git init -q; goalpost status --json"),
        "\"none\"",
    );
}

#[test]
fn the_state_is_private_and_versioned() {
    let project = Project::new();
    project.run("touch done", &DONE).ends("met", 1);
    assert_eq!(
        project
            .path("../home/.local/state/goalpost")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o700
    );
    let journal = std::fs::read_to_string(project.journal()).unwrap();
    std::fs::write(
        project.journal(),
        journal.clone() + "{\"type\":\"new_kind\",\"time\":\"2030-01-01T00:00:00Z\"}\n",
    )
    .unwrap();
    assert_eq!(project.status()["state"], "met");
    std::fs::write(
        project.journal(),
        journal.replace("\"version\":1", "\"version\":2"),
    )
    .unwrap();
    project
        .goalpost(&["status"])
        .exits(2)
        .says("upgrade goalpost");
}

#[test]
fn a_closed_stdout_loses_nothing() {
    let project = Project::new();
    let mut run = project.start("touch done", &DONE);
    drop(run.0.as_mut().unwrap().stdout.take());
    run.finish().exits(0);
    assert_eq!(project.status()["state"], "met");
}

#[test]
fn a_goal_stays_in_reach_when_its_config_is_deleted_or_a_replacement_is_refused() {
    let project = Project::new();
    project.write("app/goalpost.toml", "");
    project.commit();
    let run = project.start(
        "rm goalpost.toml; touch ../started; sleep 600",
        &[&DONE[..], &["-C", "app"]].concat(),
    );
    project.wait_for("started");
    project
        .run(
            "true",
            &[&DONE[..], &["-C", "app", "--replace", "--since", "nope"]].concat(),
        )
        .exits(2);
    project
        .goalpost(&["-C", "app", "clear"])
        .exits(0)
        .says("Cleared");
    run.finish().ends("cleared", 1).says("by the user");
}
