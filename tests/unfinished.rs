//! Tests the commands that follow a goal that was not met.

use crate::support::{CONDITION, Model, Project, assert_has, assert_lacks};

const CONFIG: &str = "checks.prices = { plugin = 'unchanged', files = 'prices' }";
const DAMAGE: &str = "echo 1 > prices";
const ONE_TURN: [&str; 2] = ["--max-turns", "1"];

/// Returns a project whose goal has ended as `limit`, after one turn of `worker`.
fn after_limit(model: &Model, worker: &str) -> Project {
    let project = Project::with_config(CONFIG).judged_by(model);
    project.write("prices", "12\n");
    project.commit();
    project.run(worker, &ONE_TURN).ends("limit", 1);
    project
}

#[test]
fn the_same_condition_goes_on_from_its_baseline_until_it_is_replaced() {
    let model = Model::saying("met");
    let project = after_limit(&model, &format!("{DAMAGE}; git commit -qam damage"));
    let first = project.status()["id"].clone();
    let second = project
        .run("true", &ONE_TURN)
        .ends("limit", 1)
        .says("goes on from that goal's baseline");
    assert_eq!(second.events("goal_started")[0]["continues"], first);
    project.goalpost(&["prune", "--yes"]).exits(0);
    project.run("true", &ONE_TURN).ends("limit", 1);
    project
        .goalpost(&["report"])
        .says("that of the unfinished goal")
        .says("| prices | see its goal |");
    project
        .run("true", &["--replace"])
        .ends("met", 1)
        .says("left these checks failing");
}

#[test]
fn mending_the_damage_meets_the_goal_that_goes_on() {
    let model = Model::saying("met");
    after_limit(&model, DAMAGE)
        .run("echo 12 > prices", &ONE_TURN)
        .ends("met", 1)
        .says("goes on from");
}

#[test]
fn once_its_changes_are_gone_an_unfinished_goal_has_no_say() {
    let model = Model::saying("met");
    let project = after_limit(&model, DAMAGE);
    project.sh("git checkout -q prices; touch other");
    assert_lacks(
        project.run("true", &ONE_TURN).ends("met", 1).stdout,
        "unfinished",
    );
}

#[test]
fn a_goal_that_was_killed_in_mid_turn_or_set_since_a_commit_is_continued_too() {
    let model = Model::saying("met");
    for flags in [&ONE_TURN[..], &["--max-turns", "1", "--since", "HEAD"]] {
        let project = Project::with_config(CONFIG).judged_by(&model);
        project.write("prices", "12\n");
        project.commit();
        let running = project.start(
            &format!("{DAMAGE}; git commit -qam damage; touch ../ready; sleep 600"),
            flags,
        );
        project.wait_for("../ready");
        drop(running);
        project.run("true", flags).ends("limit", 1);
    }
}

#[test]
fn a_config_that_the_worker_emptied_does_not_free_the_next_run_but_the_users_edit_does() {
    let model = Model::saying("met");
    let project = after_limit(&model, &format!("{DAMAGE}; echo > goalpost.toml"));
    project
        .goalpost(&["check", "--trust"])
        .exits(1)
        .says("as that goal froze them");
    project
        .run("true", &ONE_TURN)
        .ends("limit", 1)
        .says("as they were frozen then: prices");
    project.write(
        "goalpost.toml",
        format!("{}required = false }}", CONFIG.replace('}', ", ")),
    );
    project.goalpost(&["check", "--trust"]).exits(0);
    project.run("true", &ONE_TURN).ends("met", 1);
}

#[test]
fn another_condition_is_told_what_was_left_failing_and_does_not_hide_it_from_the_first() {
    let model = Model::saying("met");
    let project = after_limit(&model, DAMAGE);
    let other = project.run(
        "true",
        &[
            CONDITION,
            "something else",
            "--check",
            "false",
            "--max-turns",
            "1",
        ],
    );
    assert_has(
        &other.ends("limit", 1).events("notice")[0]["text"],
        "left these checks failing:\\nprices: ",
    );
    project
        .run("true", &ONE_TURN)
        .ends("limit", 1)
        .says("goes on from");
}

#[test]
fn check_agrees_with_status_until_the_goal_is_cleared() {
    for verdict in ["not_met", "blocked", "impossible"] {
        let model = Model::saying(verdict);
        let project = Project::with_config(&format!(
            "{CONFIG}\nchecks.off = {{ plugin = 'command', run = 'false' }}"
        ))
        .judged_by(&model);
        project.write("prices", "12\n");
        project.commit();
        let flags = [
            "--max-turns",
            "1",
            "--check",
            "test -f done",
            "--waive",
            "off",
        ];
        project.run(&format!("{DAMAGE}; git commit -qam damage"), &flags);
        let checked = project
            .goalpost(&["check", "--trust", "--json"])
            .exits(1)
            .json();
        assert_eq!(checked["checks"], project.status()["checks"], "{verdict}");
        project
            .goalpost(&["check", "--trust", "--waive", "off", "--since", "HEAD"])
            .exits(0);
        project.goalpost(&["clear"]).exits(0);
        project
            .goalpost(&["check", "--trust", "--waive", "off"])
            .exits(0);
    }
}

#[test]
fn an_armed_goal_is_replaced_only_when_asked_and_only_by_one_that_was_set() {
    let project = Project::new();
    let set = |flags: &[&str]| {
        project.goalpost(&[&["set", "--evaluator", "none", "--check"], flags].concat())
    };
    set(&["false", "first"]).exits(0);
    set(&["false", "second"])
        .exits(2)
        .says("already armed")
        .says("--replace");
    set(&["no-such-program", "second", "--replace"]).exits(2);
    assert_eq!(
        [&project.status()["condition"], &project.status()["state"]],
        ["first", "active"]
    );
    set(&["false", "second", "--replace"]).exits(0);
    assert_eq!(
        project.goalpost(&["list", "--json"]).json()[1]["state"],
        "cleared"
    );
}

#[test]
fn a_running_goal_is_only_paused_for_a_replacement_that_is_refused() {
    let project = Project::new();
    let flags = ["--evaluator", "none", "--check", "test -f done"];
    let first = project.start(
        "test -f ../started && touch done || { touch ../started; sleep 600; }",
        &flags,
    );
    project.wait_for("../started");
    project
        .run(
            "true",
            &[
                "--evaluator",
                "none",
                "--check",
                "no-such-program",
                "--replace",
            ],
        )
        .exits(2);
    first.finish().ends("paused", 1);
    assert_eq!(project.status()["state"], "paused");
    project.goalpost(&["resume", "--json"]).ends("met", 1);
}

#[test]
fn a_later_edit_of_a_damaged_file_forgives_nothing_unless_it_undoes_the_damage() {
    let model = Model::saying("met");
    after_limit_then(&model, "echo 2 >> prices").ends("limit", 1);
    after_limit_then(&model, "git checkout -q prices; echo 2 >> prices").ends("met", 1);
}

fn after_limit_then(model: &Model, edit: &str) -> crate::support::Finished {
    let project = after_limit(model, DAMAGE);
    project.sh(edit);
    project.run("true", &ONE_TURN)
}

#[test]
fn an_edit_elsewhere_in_the_config_does_not_adopt_the_workers() {
    let model = Model::saying("met");
    let project = after_limit(&model, &format!("{DAMAGE}; echo > goalpost.toml"));
    project.write(
        "goalpost.toml",
        "checks.other = { plugin = 'command', run = 'true' }",
    );
    project
        .run("true", &ONE_TURN)
        .ends("limit", 1)
        .says("as they were frozen then: prices");
}

#[test]
fn the_config_of_a_paused_hook_goal_can_be_corrected() {
    let project = Project::with_config("checks.c = { plugin = 'command', run = 'false' }");
    project
        .goalpost(&["set", "x", "--trust", "--evaluator", "none"])
        .exits(0);
    project.goalpost(&["pause"]).exits(0);
    project.write(
        "goalpost.toml",
        "checks.c = { plugin = 'command', run = 'true' }",
    );
    project.goalpost(&["check", "--trust"]).exits(0);
}

#[test]
fn a_goal_that_was_paused_in_mid_turn_and_then_replaced_is_not_forgotten() {
    let model = Model::saying("met");
    let project = Project::with_config(CONFIG).judged_by(&model);
    project.write("prices", "12\n");
    let running = project.start(&format!("{DAMAGE}; touch ../ready; sleep 600"), &[]);
    project.wait_for("../ready");
    project.goalpost(&["pause"]).exits(0);
    running.finish().ends("paused", 1);
    let other = [
        CONDITION,
        "something else",
        "--check",
        "false",
        "--max-turns",
        "1",
    ];
    project
        .run("true", &other)
        .ends("limit", 1)
        .says("Its last turn was never checked");
    project
        .run("true", &ONE_TURN)
        .ends("limit", 1)
        .says("was replaced");
}

#[test]
fn a_check_that_is_new_to_the_goal_that_goes_on_gets_a_baseline() {
    let model = Model::saying("met");
    let project = after_limit(&model, DAMAGE);
    project.write("results", "TAP version 13\nok 1 - a\nok 2 - b\n1..2\n");
    project.write(
        "goalpost.toml",
        "checks.tests = { plugin = 'test-count', run = 'cat results' }",
    );
    let worker = r"printf 'TAP version 13\nok 1 - a\n1..1\n' > results";
    project
        .run(worker, &ONE_TURN)
        .ends("limit", 1)
        .says("goes on from")
        .says(r#""removed":1"#);
}
