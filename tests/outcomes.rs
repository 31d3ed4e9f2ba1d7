//! Tests each row of the documented tables of verdicts and outcomes.

use serde_json::json;

use crate::support::{Answer, CONDITION, Model, Project, assert_has};

const BUSY: &str = "echo $GOALPOST_TURN > progress";
const DONE: [&str; 2] = ["--check", "test -f done"];

#[test]
fn not_met_brings_another_turn_until_met() {
    let model = Model::saying("not_met met");
    let project = Project::with_config("").judged_by(&model);
    let worker =
        "cat > ../prompt$GOALPOST_TURN; echo finished; [ $GOALPOST_TURN = 1 ] || touch done";
    let run = project
        .run(
            worker,
            &["--check", "test -f done || { echo no file yet; exit 1; }"],
        )
        .ends("met", 2);

    let prompt = project.read("../prompt2");
    for part in [
        "the work is done",
        "the model says not_met",
        "no file yet",
        "with this one: 49",
        "you are blocked",
    ] {
        assert_has(&prompt, part);
    }
    let events = run.all_events();
    assert!(events.iter().all(|event| event["time"].is_string()));
    let kinds: Vec<&str> = events
        .iter()
        .map(|event| event["type"].as_str().unwrap())
        .collect();
    let turn = [
        "turn_started",
        "worker_message",
        "turn_ended",
        "check_result",
        "usage",
        "verdict",
    ];
    assert_eq!(
        kinds,
        [
            &["goal_started", "check_result"][..],
            &turn,
            &turn[..5],
            &["files_changed", "turn_changed", "verdict", "goal_ended"]
        ]
        .concat()
    );
    assert_eq!(events[1]["turn"], 0);
    assert_eq!(events[1]["metrics"], json!({"exit-code": 1}));
    assert_eq!(
        (&events[16]["tokens"], &events[16]["waived"]),
        (&json!(220), &json!([]))
    );
    assert_eq!(project.goalpost(&["log", "--json"]).stdout, run.stdout);

    let status = project.status();
    assert_eq!(
        (&status["state"], &status["turns"], &status["tokens"]),
        (&json!("met"), &json!(2), &json!(220))
    );
    assert_eq!(
        (&status["last_reason"], &status["checks"][0]["status"]),
        (&json!("the model says met"), &json!("pass"))
    );
}

#[test]
fn impossible_blocked_and_limit_end_the_goal_at_once() {
    for verdict in ["impossible", "blocked", "limit"] {
        let model = Model::saying(verdict);
        Project::new()
            .judged_by(&model)
            .run(BUSY, &DONE)
            .ends(verdict, 1)
            .says(&format!("the model says {verdict}"));
    }
}

#[test]
fn met_without_evidence_for_every_part_is_not_met() {
    let met = |parts| {
        Answer::Text(json!({"parts": parts, "reason": "fine", "verdict": "met"}).to_string())
    };
    let unmet = json!([{"requirement": "docs", "evidence": "none", "met": false}]);
    let model = Model::answering([met(json!([])), met(unmet), Answer::verdict("met")]);
    let run = Project::new()
        .judged_by(&model)
        .run(BUSY, &[])
        .ends("met", 3);
    assert_eq!(run.events("verdict")[0]["verdict"], "not_met");
    assert_has(&run.events("verdict")[1]["reason"], "docs");
}

#[test]
fn pending_checks_are_polled_for_no_turn_and_no_token() {
    let model = Model::saying("met");
    let project = Project::new().judged_by(&model);
    project
        .run(
            "touch done",
            &[
                "--check",
                "echo >> ../polls; [ $(wc -l < ../polls) -ge 5 ] || exit 75",
            ],
        )
        .ends("met", 1);
    assert_eq!(
        (model.requests().len(), project.read("../polls").len()),
        (1, 5)
    );
}

#[test]
fn a_pending_check_that_then_fails_brings_another_turn() {
    let model = Model::saying("met");
    let check = "echo >> ../polls; [ $(wc -l < ../polls) -ge 3 ] || exit 75; grep 2 progress";
    Project::new()
        .judged_by(&model)
        .run(BUSY, &["--check", check])
        .ends("met", 2);
}

#[test]
fn waiting_too_long_is_blocked() {
    let model = Model::saying("met");
    let project = Project::new().judged_by(&model);
    project
        .run(
            BUSY,
            &["--check", "test -f ../ready || exit 75", "--max-wait", "1s"],
        )
        .ends("blocked", 1)
        .says("--max-wait");
    project.write("../ready", "");
    project.goalpost(&["resume", "--json"]).ends("met", 0);
}

#[test]
fn turn_limits_come_from_flags_then_the_condition_then_the_config() {
    let model = Model::saying("not_met");
    let project =
        Project::with_config("[goals.g]\ncondition = 'x'\nmax-turns = 1\n").judged_by(&model);
    project.run(BUSY, &["--goal", "g"]).ends("limit", 1);
    project
        .run(BUSY, &[CONDITION, "it works, or stop after 2 turns"])
        .ends("limit", 2);
    project
        .run(BUSY, &[CONDITION, "זה עובד או לעצור אחרי 3 סיבובים"])
        .ends("limit", 3);
    let model = Model::saying("limit");
    Project::new()
        .judged_by(&model)
        .run(
            BUSY,
            &["--max-turns", "4", CONDITION, "x or stop after 2 turns"],
        )
        .ends("limit", 4);
}

#[test]
fn the_time_limit_holds_in_mid_turn() {
    let model = Model::saying("met");
    let project = Project::new().judged_by(&model);
    project
        .run(
            "trap '' TERM; echo $$ > ../pid; sleep 600",
            &["--max-time", "2s"],
        )
        .ends("limit", 1)
        .says("--max-time");
    assert!(!project.is_alive("../pid"));
}

#[test]
fn a_turn_that_times_out_is_judged_and_three_in_a_row_are_a_limit() {
    let model = Model::saying("not_met met");
    let project = Project::new().judged_by(&model);
    project
        .run(
            "[ $GOALPOST_TURN = 2 ] || sleep 600",
            &["--turn-timeout", "1s"],
        )
        .ends("met", 2);
    assert_has(&model.prompts()[0], "stopped this turn");
    let model = Model::saying("not_met");
    Project::new()
        .judged_by(&model)
        .run("echo stuck >&2; sleep 600", &["--turn-timeout", "500ms"])
        .says("ended with: stuck")
        .ends("limit", 3)
        .says("--turn-timeout");
}

#[test]
fn limits_that_the_worker_cannot_measure_are_refused() {
    let model = Model::saying("met");
    for flag in ["--max-tokens", "--max-cost"] {
        Project::new()
            .judged_by(&model)
            .run(BUSY, &[flag, "5"])
            .exits(2)
            .says(flag);
    }
}

#[test]
fn timings_and_what_checks_write_do_not_hide_a_stall() {
    let model = Model::saying("not_met");
    let project = Project::new().judged_by(&model);
    project.write("tracked.log", "");
    project.write(
        "test.sh",
        "echo $$ >> tracked.log; touch run-$$.log; echo 1 failed in 0.$$s, see $GOALPOST_OUT; exit 1",
    );
    let check = "sh test.sh";
    project
        .run("echo working on turn $GOALPOST_TURN", &["--check", check])
        .ends("stalled", 3);
}

#[test]
fn going_back_and_forth_is_a_stall() {
    let model = Model::saying("not_met");
    Project::new()
        .judged_by(&model)
        .run("echo $((GOALPOST_TURN % 2)) > file", &[])
        .ends("stalled", 5);
}

#[test]
fn the_same_check_error_three_times_is_blocked() {
    let model = Model::saying("not_met");
    let project = Project::new().judged_by(&model);
    project.write_program("../bin/checker", "exit 1");
    project
        .run(
            &format!("rm -f ../bin/checker; {BUSY}"),
            &["--check", "checker"],
        )
        .ends("blocked", 3)
        .says("resume --reload");
}

#[test]
fn a_script_that_is_not_written_yet_is_a_failing_check() {
    let worker = "[ $GOALPOST_TURN = 1 ] && touch notes || { echo true > new; chmod +x new; }";
    for check in ["./new", "sh new", "true && ./new --all"] {
        let model = Model::saying("met");
        Project::new()
            .judged_by(&model)
            .run(worker, &["--check", check])
            .ends("met", 2);
    }
}

#[test]
fn a_required_check_that_is_an_error_at_the_baseline_starts_no_turn() {
    let model = Model::saying("met");
    let project = Project::new().judged_by(&model);
    project
        .run("touch ran", &["--check", "no-such-program"])
        .exits(2)
        .says("no-such-program")
        .says("--waive check");
    assert!(!project.path("ran").exists());
    assert_eq!(project.status()["state"], "none");
}

#[test]
fn a_failing_worker_is_tried_again_and_then_is_an_error() {
    let model = Model::saying("met");
    let project = Project::new().judged_by(&model);
    project
        .run("echo >> ../tries; echo out of order >&2; exit 9", &[])
        .ends("error", 1)
        .says("out of order");
    assert_eq!(
        (project.read("../tries").len(), model.requests().len()),
        (3, 0)
    );
    project
        .run("test -f ../second || { touch ../second; exit 1; }", &[])
        .ends("met", 1);
}

#[test]
fn none_lets_the_checks_decide_but_only_if_they_can() {
    let project = Project::with_config("");
    let none = [&DONE[..], &["--evaluator", "none"]].concat();
    project.run("true", &DONE).exits(2).says("no evaluator");
    project
        .run("true", &["--evaluator", "none", "--skip-if-met"])
        .exits(2)
        .says("no check is required");
    project.run("true", &none).ends("stalled", 3);
    project.run("touch done", &none).ends("met", 1);
    project
        .run("touch done", &none)
        .exits(2)
        .says("could tell done from not done");
    project
        .run("touch ran", &[&none[..], &["--skip-if-met"]].concat())
        .ends("met", 0);
    assert!(!project.path("ran").exists());
}

#[test]
fn the_start_says_when_no_check_measures_the_goal() {
    let model = Model::saying("met");
    let project = Project::new().judged_by(&model);
    let run = project
        .goalpost(&["run", "x", "--worker", "cmd:true", "--check", "true"])
        .exits(0);
    run.says("No check measures this goal")
        .says("anthropic:claude-haiku")
        .says("50 turns, 8h in all");
}

#[test]
fn work_on_a_file_that_a_check_created_is_no_stall_and_a_final_check_is_no_overruling() {
    let project = Project::with_config(
        "[checks.c]\nplugin = 'command'\nrun = 'touch data; [ $(wc -l < data) = 5 ]'\nwhen = 'final'",
    );
    project
        .run("echo >> data", &["--evaluator", "none"])
        .ends("met", 5);
}

#[test]
fn the_evaluator_sees_how_a_final_check_that_is_only_evidence_came_out() {
    let model = Model::saying("met not_met");
    let project = Project::with_config(
        "[checks.c]\nplugin = 'command'\nrun = 'false'\nwhen = 'final'\nrequired = false",
    )
    .judged_by(&model);
    project.run(BUSY, &["--max-turns", "1"]).ends("limit", 1);
    assert_has(&model.prompts()[1], "(evidence only): fail");
}
