//! Tests `approve`, `--allow-tests`, and the ending of a goal whose worker stands by a change.

use serde_json::json;

use crate::support::{CONDITION, DONE, Model, Project, assert_has, assert_lacks, component, with};

const CONFIG: &str = "[checks.tests]\nplugin = 'tests.wasm'\nfiles = '*.txt'\n";
pub const STANDS_BY: &str =
    "cat > ../prompt; echo total is 5 > test.txt; touch done; echo The test was wrong.";

fn project_with(config: &str) -> Project {
    let project = Project::with_config(config);
    project.write("tests.wasm", component::offering());
    project.write("test.txt", "original: total is 4\n");
    project
}

/// Its check `tests` objects to any edit of `test.txt`, and offers that for approval.
pub fn project() -> Project {
    project_with(CONFIG)
}

pub fn blocked() -> Project {
    let project = project();
    project.run(STANDS_BY, &DONE).ends("blocked", 2);
    project
}

#[track_caller]
pub fn assert_shows_the_change(text: &str) {
    for part in [
        "expects another value",
        "-original: total is 4",
        "+total is 5",
        "The test was wrong.",
        "goalpost approve",
    ] {
        assert_has(text, part);
    }
}

#[test]
fn a_change_that_the_worker_stands_by_is_shown_approved_and_met() {
    let project = blocked();
    assert_has(project.read("../prompt"), "There are two ways out");
    for view in ["status", "log", "report"] {
        assert_shows_the_change(&project.goalpost(&[view]).exits(0).stdout);
    }
    assert_eq!(project.status()["awaiting_approval"], json!(["tests"]));

    let checked = project.goalpost(&["check", "--trust"]).exits(1);
    checked.says("`goalpost approve` accepts it");

    let unconfirmed = project.goalpost(&["approve"]).exits(2);
    unconfirmed.says("+total is 5").says("pass --yes");
    let misnamed = project.goalpost(&["approve", "check", "--yes"]).exits(2);
    misnamed.says("these do: tests");
    assert_eq!(project.status()["approved"], json!([]));

    let approved = project.goalpost(&["approve", "tests", "--yes", "--json"]);
    assert!(approved.ends("met", 0).events("turn_started").is_empty());
    let status = project.status();
    assert_eq!(status["approved"][0]["paths"], json!(["test.txt"]));
    assert_eq!(status["checks"][0]["approval"]["approved"], true);
    for view in ["status", "log", "report"] {
        let shown = project.goalpost(&[view]).exits(0);
        shown.says("tests: 1 test changed (test.txt)");
    }
    project.goalpost(&["list"]).says("(approved: tests)");
    let again = project.goalpost(&["approve", "--yes"]).exits(2);
    again.says("nothing to approve");
}

#[test]
fn a_terminal_asks() {
    let project = blocked();
    let shown = project.on_terminal(&["approve"], "Approve this", "n\n");
    assert_has(shown, "nothing was approved");
    assert_eq!(project.status()["state"], "blocked");
    let shown = project.on_terminal(&["approve"], "Approve this", "y\n");
    assert_has(shown, "+total is 5");
    assert_eq!(project.status()["state"], "met");
}

#[test]
fn only_what_was_shown_is_approved() {
    let project = blocked();
    project.write("test.txt", "total is anything\n");
    let approved = project.goalpost(&["approve", "--yes"]).exits(5);
    approved
        .says("Your approval does not cover tests")
        .says("+total is anything");
    project.goalpost(&["approve", "--yes"]).exits(0);
}

#[test]
fn an_approval_outlasts_unfinished_work_and_stays_with_its_goal() {
    let project = project();
    let edits = "cat > ../prompt; echo total is 5 > test.txt";
    project
        .run(edits, &with(&["--max-turns", "2"]))
        .ends("limit", 2);
    project.goalpost(&["status"]).says("goalpost approve");
    let approved = project.goalpost(&["approve", "--yes"]).exits(5);
    approved.says("not met yet").says("goalpost resume");
    assert_eq!(project.check(&[])["status"], "pass");

    let checks = "cmd:cat > ../prompt; goalpost check tests > ../seen; \
                  goalpost approve --yes 2> ../refused; true";
    let resume = ["resume", "--json", "--max-turns", "1", "--worker", checks];
    project.goalpost(&resume).ends("limit", 1);
    assert_has(project.read("../prompt"), "The user has approved");
    assert_has(project.read("../seen"), "approved by the user");
    assert_has(project.read("../refused"), "a worker cannot");

    let inherited = project.run("touch done", &DONE).ends("blocked", 1);
    assert_eq!(inherited.events("goal_started")[0]["approved"], json!([]));
}

#[test]
fn the_evaluator_is_told_and_may_still_refuse() {
    let model = Model::saying("met met not_met");
    let project = project().judged_by(&model);
    project.run(STANDS_BY, &[]).ends("blocked", 2);
    let approved = project.goalpost(&["approve", "--yes", "--json"]);
    approved.ends("blocked", 0).says("the model says not_met");
    assert_has(&model.prompts()[2], "The user has seen and approved");
}

#[test]
fn allowed_tests_hold_for_one_goal() {
    let project = project();
    let edits = "cat > ../prompt; echo total is 5 > test.txt; goalpost check tests > ../seen";
    let flags = with(&["--allow-tests", "test_total", "--max-turns", "1"]);
    let run = project.run(edits, &flags).ends("limit", 1);
    let started = &run.events("goal_started")[0];
    assert_eq!(started["allowed_tests"], json!(["test_total"]));
    assert_has(project.read("../prompt"), "change or go: test_total");
    assert_has(project.read("../seen"), "Every required check passes");
    project.goalpost(&["status"]).says("the tests test_total");
    project.goalpost(&["report"]).says("go:** test\\_total");
    assert_eq!(project.check(&[])["status"], "pass");

    project.run("touch done", &DONE).ends("blocked", 1);
    let resume = ["resume", "--json", "--allow-tests", "*.txt"];
    project.goalpost(&resume).ends("met", 0);

    for glob in ["", "a{"] {
        let flags = [
            CONDITION,
            "more",
            "--evaluator",
            "none",
            "--allow-tests",
            glob,
        ];
        project.run("true", &flags).exits(2).says("--allow-tests");
    }
}

#[test]
fn a_policy_takes_neither() {
    let project = project_with("");
    project.write("../policy/goalpost.toml", CONFIG);
    project.write("../policy/tests.wasm", component::offering());
    let flags = with(&[
        "--policy",
        "../policy",
        "--allow-tests",
        "**",
        "--max-turns",
        "2",
    ]);
    project.run(STANDS_BY, &flags).ends("limit", 2);
    let approved = project.goalpost(&["approve", "--yes"]).exits(2);
    approved.says("no check of goal");
}

#[test]
fn a_failure_without_an_offer_or_with_hidden_work_is_not_approvable() {
    let hides = "echo total is 5 > test.txt; touch done; ln -sf ../outside other.txt";
    for worker in ["echo x > test.txt; touch done", hides] {
        let project = project();
        project.write("other.txt", "some text\n");
        project.write("../outside", "some text\n");
        let flags = with(&["--max-turns", "2"]);
        project.run(worker, &flags).ends("limit", 2);
        project.goalpost(&["approve", "--yes"]).exits(2);
    }
}

#[test]
fn the_diff_keeps_secrets_and_held_out_checks_to_itself() {
    let config =
        "[checks.tests]\nplugin = 'tests.wasm'\nfiles = ['*.txt', '.env']\ndetails = false";
    let project = project_with(config);
    project.write(".env", "API_TOKEN=hunter2hunter2hunter2\n");
    let worker = "goalpost status --json > ../seen; goalpost log --json >> ../seen; \
                  echo total is hunter2hunter2hunter2 > test.txt; \
                  grep -q COLOUR .env || echo COLOUR=blue >> .env; touch done";
    let run = project.run(worker, &DONE).ends("blocked", 2);
    assert_lacks(&run.stdout, "hunter2");
    assert_has(project.read("../seen"), "fingerprint");
    assert_lacks(project.read("../seen"), "total is 4");
    assert_lacks(project.goalpost(&["report"]).stdout, "total is 4");
    let shown = project.goalpost(&["approve"]).says("total is 4");
    assert_lacks(shown.says("secret or ignored").stdout, "COLOUR");
}

#[test]
fn two_checks_that_object_to_one_change_show_it_once() {
    let project = project_with(&format!(
        "{CONFIG}{}",
        CONFIG.replace("checks.tests", "checks.again")
    ));
    project.run(STANDS_BY, &DONE).ends("blocked", 2);
    let asked = project
        .goalpost(&["approve"])
        .exits(2)
        .says("from tests and again:");
    assert_eq!(asked.stdout.matches("+total is 5").count(), 1);
}
