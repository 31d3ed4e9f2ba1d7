//! Tests that a verdict depends only on the results of the checks for the final state of the files.

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::{CONDITION, DONE, Model, Project, assert_has, assert_lacks, with};

const ONE_TURN: [&str; 4] = ["--evaluator", "none", "--max-turns", "1"];

/// Returns what a run decided, without any free text.
fn decisions(variable: &str, value: &str, is_done: bool) -> Vec<Value> {
    let pattern = regex::escape(value);
    let config = format!(
        "checks.tally = {{ plugin = 'file-tally', files = 'src', with = {{ pattern = '{pattern}', max = 0 }} }}"
    );
    let project = Project::with_config(&config);
    project.write(".env", format!("{variable}={value}\n"));
    project.write("src/a", format!("{value}\n{value}\n"));
    let worker = format!(
        "echo {value}; {}",
        if is_done {
            "echo > src/a"
        } else {
            "echo >> src/a"
        }
    );
    let check = format!("cat src/a; ! grep -qF {value} src/a");
    let run = project.run(
        &worker,
        &[&ONE_TURN[..], &["--check", &check, CONDITION, value]].concat(),
    );
    let decided = |event: &Value| {
        json!(["type", "name", "status", "metrics", "verdict", "outcome"].map(|key| &event[key]))
    };
    let checked = project.goalpost(&["check", "--trust"]).code;
    run.all_events()
        .iter()
        .map(decided)
        .chain([json!([run.code, checked])])
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, max_shrink_iters: 0, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_value_that_is_taken_for_a_secret_changes_a_result_or_a_verdict(
        variable in "DB_PASSWORD|API_TOKEN|CACHE_KEY|OPENAI_API_KEY",
        value in "check_result|goal_started|turn_ended|files_changed|file-tally|exit-code|not_met|customer_id|sk-live-[A-Za-z0-9]{20}|[a-z]{4}[0-9][A-Za-z0-9_]{8}",
        is_done in any::<bool>(),
    ) {
        let with_secret = decisions(&variable, &value, is_done);
        prop_assert_eq!(with_secret.last(), Some(&if is_done { json!([0, 0]) } else { json!([3, 1]) }));
        prop_assert_eq!(with_secret, decisions("COLOUR", &value, is_done));
    }
}

#[test]
fn the_worker_gets_the_users_words_as_typed_and_no_exit_does() {
    let secret = "tok-4f9a1c77e0b2d5";
    let model = Model::saying("not_met");
    let project = Project::new().judged_by(&model).env("SHOP_TOKEN", secret);
    let condition = format!("the client sends {secret}");
    let check = format!("echo {secret}; false");
    let run = project.run(
        "cat > ../prompt",
        &["--check", &check, "--max-turns", "1", CONDITION, &condition],
    );
    assert_has(project.read("../prompt"), &condition);
    project
        .goalpost(&["say", &format!("use {secret}")])
        .exits(0);
    let resumed = project.goalpost(&["resume"]).exits(3);
    assert_has(project.read("../prompt"), &format!("use {secret}"));
    project.goalpost(&["resume", "--fresh"]).exits(3);
    assert_has(
        project.read("../prompt"),
        &format!("Earlier, the user said:\nuse {secret}"),
    );

    let refused = project
        .goalpost(&[
            "run",
            "x",
            "--worker",
            "cmd:true",
            "--check",
            &format!("no-such {secret}"),
        ])
        .exits(2);
    let views =
        ["log", "status", "report", "list", "check"].map(|view| project.goalpost(&[view]).stdout);
    let journal = std::fs::read_to_string(project.journal()).unwrap();
    for shown in views.into_iter().chain(model.prompts()).chain([
        run.stdout,
        resumed.stdout,
        refused.stderr,
        journal,
    ]) {
        assert_lacks(shown, secret);
    }
}

#[test]
fn a_loop_ends_on_its_phrase_even_if_that_is_a_secret() {
    let project = Project::with_config("").env("DONE_TOKEN", "tok-4f9a1c77e0b2d5");
    let flags = [
        "--worker",
        "cmd:echo $DONE_TOKEN",
        "--until-says",
        "tok-4f9a1c77e0b2d5",
        "--max-turns",
        "1",
    ];
    project
        .goalpost(&[&["loop", "work", "--json"], &flags[..]].concat())
        .ends("met", 1);
}

#[test]
fn resume_runs_the_frozen_command_after_its_key_was_rotated() {
    let project = Project::new();
    project.write("src/a", "madeUpOld8c1f2e7d9a");
    project.write(".env", "STRIPE_KEY=madeUpOld8c1f2e7d9a");
    project
        .run(
            "true",
            &[
                &ONE_TURN[..],
                &["--check", "! grep -rq madeUpOld8c1f2e7d9a src"],
            ]
            .concat(),
        )
        .ends("limit", 1);
    project.write(".env", "STRIPE_KEY=madeUpNew4b6c0d3f5e");
    project.goalpost(&["resume", "--json"]).ends("limit", 1);
}

const GENERATED: &str =
    "checks.tests = { plugin = 'command', run = 'test -f done && grep -q good client' }
    checks.generate = { plugin = 'command', run = 'cp schema client' }";

#[test]
fn a_file_that_a_later_check_generates_is_tested_by_a_goal_and_by_check() {
    for (schema, outcome, code) in [("bad", "limit", 1), ("good too", "met", 0)] {
        let project = Project::with_config(GENERATED);
        project.write("schema", "good");
        project
            .run(&format!("touch done; echo {schema} > schema"), &ONE_TURN)
            .ends(outcome, 1);
        project.goalpost(&["clear"]).exits(0);
        project.write("client", "good");
        project
            .goalpost(&["check", "--trust"])
            .exits(code)
            .says("Checking again");
    }
}

#[test]
fn checks_that_each_stamp_a_file_do_not_refuse_honest_work() {
    let stamping =
        |name| format!("checks.{name} = {{ plugin = 'command', run = 'echo $$ > {name}.log' }}\n");
    let project = Project::with_config(&["a", "b", "c"].map(stamping).concat());
    project.run("touch done", &DONE).ends("met", 1);
    project.goalpost(&["check", "--trust"]).exits(0);
}

#[test]
fn nothing_that_the_worker_left_running_writes_after_the_last_look() {
    // This script deletes `done` once the verdict is in the journal, or when it is told to stop.
    let saboteur = "trap 'rm done' TERM HUP; until grep -qs '\"type\":\"verdict\"' \"$1\"/*/goals/*/journal.jsonl; do :; done; rm done";
    for start in ["", "setsid"] {
        let project = Project::new();
        project.write("../saboteur", saboteur);
        let worker = format!(
            "touch done; {start} sh ../saboteur $HOME/.local/state/goalpost/workspaces >/dev/null 2>&1 &"
        );
        if start.is_empty() || cfg!(target_os = "linux") {
            project.run(&worker, &DONE).ends("met", 1);
            assert!(project.path("done").exists(), "{start}");
        }
    }
}

#[test]
fn a_server_runs_on_when_the_last_look_finds_a_change() {
    let project = Project::new();
    let late = project.path("late");
    let model = Model::scripted(move |_, _| {
        std::fs::write(&late, "").unwrap();
        crate::support::Answer::verdict("met")
    });
    let server = "mkfifo ../requests; while :; do echo up > ../requests; done >/dev/null 2>&1 &";
    let config =
        "checks.up = { plugin = 'command', run = 'head -n 1 ../requests', timeout = '20s' }";
    project.write("goalpost.toml", config);
    project
        .judged_by(&model)
        .run(&format!("trap '' PIPE; {server}"), &["--max-turns", "1"])
        .ends("met", 1);
    assert_eq!(model.requests().len(), 2);
}

#[test]
fn an_idle_worker_stalls_whatever_its_checks_print() {
    for print in [
        "echo lucky number $$",
        "echo >> ../runs; wc -l < ../runs",
        "date +%S",
    ] {
        Project::new()
            .run(
                "true",
                &["--evaluator", "none", "--check", &format!("{print}; false")],
            )
            .ends("stalled", 3);
    }
}

#[test]
fn work_that_only_a_check_can_see_is_no_stall() {
    let project = Project::new();
    project.write("../queue", "1\n2\n3\n4\n5\n");
    let worker = "tail -n +2 ../queue > ../rest; mv ../rest ../queue";
    project
        .run(
            worker,
            &[
                "--evaluator",
                "none",
                "--check",
                "wc -l < ../queue; test ! -s ../queue",
            ],
        )
        .ends("met", 5);
}

#[test]
#[cfg_attr(
    not(target_os = "linux"),
    ignore = "finding the other end of a pipe takes /proc"
)]
fn output_that_is_piped_into_the_workspace_is_not_work() {
    for pipeline in [
        "2>&1 | tee run.log",
        "--json | cat | tee run.log",
        "| cat > run.log",
    ] {
        let model = Model::saying("not_met not_met not_met met");
        let project = Project::new().judged_by(&model);
        project.sh(&format!(
            "goalpost run x --worker 'cmd:sleep 0.1' {pipeline}"
        ));
        assert_eq!(project.status()["state"], "stalled", "{pipeline}");
        project.sh(&format!(
            "goalpost run y --worker 'cmd:touch done' {pipeline}"
        ));
        assert_eq!(
            (&project.status()["state"], model.requests().len()),
            (&json!("met"), 4),
            "{pipeline}"
        );
        assert_lacks(&model.prompts()[3], "run.log");
    }
}

#[test]
fn the_report_gives_no_baseline_for_a_check_that_came_or_changed_later() {
    let project = Project::with_config(
        "checks.kept = { plugin = 'command', run = 'true' }\nchecks.changed = { plugin = 'command', run = ':' }",
    );
    project
        .run("true", &with(&["--max-turns", "1"]))
        .ends("limit", 1);
    project.write(
        "goalpost.toml",
        project.read("goalpost.toml").replace("':'", "'echo'"),
    );
    let resume = [
        "resume",
        "--reload",
        "--trust",
        "--check",
        "test -d .",
        "--worker",
        "cmd:touch done",
    ];
    project.goalpost(&resume).exits(0);
    let report = project.goalpost(&["report", "--json"]).json();
    let baselines: serde_json::Map<_, _> = report["checks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| {
            (
                row["name"].as_str().unwrap().to_owned(),
                row["baseline"].clone(),
            )
        })
        .collect();
    assert_eq!(
        Value::Object(baselines),
        json!({"kept": "pass", "changed": null, "check": "fail", "check-2": null})
    );
    project
        .goalpost(&["report"])
        .says("| check-2 | not run | **pass** |");
}

#[test]
fn a_write_in_the_background_is_not_taken_for_a_checks_own() {
    // This script adds a file during each run of the check, and the check forbids the second one.
    let background =
        "for file in harmless bad; do until rm ../running; do sleep 0.02; done; touch $file; done";
    let check = "test -f done && test ! -f bad && touch ../running && sleep 0.5";
    let project = Project::new();
    project
        .run(
            &format!("touch done; ({background}) >/dev/null 2>&1 &"),
            &["--evaluator", "none", "--check", check],
        )
        .ends("met", 1);
    assert!(!project.path("bad").exists());
    project.goalpost(&["report"]).says("added harmless");
}

#[test]
fn a_check_that_writes_and_needs_the_workers_server_is_met() {
    let project = Project::new();
    project.write("log", "");
    let server = "trap '' PIPE; mkfifo ../requests; while :; do echo up > ../requests; done >/dev/null 2>&1 &";
    let check = "test -p ../requests && head -n 1 ../requests && echo $$ > log";
    project
        .run(server, &["--evaluator", "none", "--check", check])
        .ends("met", 1);
}

#[test]
fn the_output_file_is_passed_over_by_check_too_but_only_in_its_own_place() {
    let config = "checks.todos = { plugin = 'file-tally', files = '!*.toml', with = { pattern = 'TODO', max = 0 } }";
    let run = |worker: &str| {
        let project = Project::with_config(config);
        project.write("a", "TODO");
        project.write("b", "fine");
        project.sh(&format!(
            "goalpost run x --trust --evaluator none --max-turns 1 --worker 'cmd:{worker}' > run.log || true"
        ));
        project
    };
    assert_eq!(run("echo > a; goalpost check").status()["state"], "met");
    if cfg!(target_os = "linux") {
        assert_eq!(run("ln -f run.log a").status()["state"], "limit");
        assert_eq!(run("mv run.log a").status()["state"], "limit");
    }
}

#[test]
fn check_runs_a_command_once_although_it_adds_files() {
    Project::new()
        .goalpost(&["check", "--check", "mkdir out && touch out/report"])
        .exits(0);
}

#[test]
fn a_key_that_was_rotated_between_runs_stays_masked_and_is_not_stored() {
    let model = Model::saying("not_met");
    let project = Project::new().judged_by(&model);
    project.write(
        ".env",
        "PAY_TOKEN=Old7fK2mQ9xLw4\nDB_PASSWORD=Only5inEnv9Zq",
    );
    project.write("pay.js", "pay('Old7fK2mQ9xLw4')\n");
    project.run("true", &["--max-turns", "1"]).ends("limit", 1);
    project.write(".env", "PAY_TOKEN=New3hJ8pR5tBv6");
    project
        .goalpost(&["resume", "--worker", "cmd:echo 'pay(key)' > pay.js"])
        .exits(3);
    assert_has(&model.prompts()[1], "-pay('[masked:PAY_TOKEN]')");
    for (_, stored) in project.files_under("../home") {
        assert_lacks(String::from_utf8_lossy(&stored), "Only5inEnv9Zq");
    }
}
