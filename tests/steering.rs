//! Tests `say`, `--fresh` and `loop`.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::{Answer, Finished, Model, Project, assert_has, assert_lacks};

fn repeat(project: &Project, worker: &str, flags: &[&str]) -> Finished {
    project.goalpost(
        &[
            &[
                "loop",
                "look at the queue",
                "--json",
                "--worker",
                &format!("cmd:{worker}"),
            ],
            flags,
        ]
        .concat(),
    )
}

#[test]
fn say_reaches_the_next_turn_once() {
    let model = Model::saying("not_met not_met met");
    let project = Project::new().judged_by(&model);
    project.goalpost(&["say", "hello"]).exits(2);
    let worker = "cat > ../prompt$GOALPOST_TURN; goalpost say from the worker; touch ../started; until [ -f ../go ]; do sleep 0.1; done";
    let run = project.start(worker, &[]);
    project.wait_for("../started");
    project.goalpost(&["say", "use \"tabs\" & $HOME"]).exits(0);
    project.goalpost(&["say", "and", "hurry"]).exits(0);
    project.write("../go", "");
    assert_eq!(run.finish().ends("met", 3).events("user_message").len(), 2);
    let prompt = project.read("../prompt2");
    assert!(prompt.find("use \"tabs\" & $HOME").unwrap() < prompt.find("and hurry").unwrap());
    assert_lacks(project.read("../prompt3"), "hurry");
    assert_has(&model.prompts()[1], "and hurry");
}

#[test]
fn a_message_during_the_last_turn_earns_one_more() {
    let model = Model::saying("met");
    let project = Project::new().judged_by(&model);
    let run = project.start(
        "cat > ../prompt; touch ../started; until [ -f ../go ]; do sleep 0.1; done",
        &[],
    );
    project.wait_for("../started");
    project.goalpost(&["say", "one more thing"]).exits(0);
    project.write("../go", "");
    run.finish().ends("met", 2);
    assert_has(project.read("../prompt"), "one more thing");
}

#[test]
fn a_fresh_conversation_is_told_what_it_needs() {
    let edit = Answer::tool("shell", json!({"command": "touch begun.txt"}));
    let model = Model::answering([edit, Answer::text("I got halfway."), Answer::text("More.")]);
    let project = Project::new().judged_by(&model);
    let flags = [
        "--fresh",
        "--auto",
        "--max-turns",
        "1",
        "--check",
        "echo not yet; false",
        "--evaluator",
        "none",
    ];
    project
        .run_with("builtin:openai:m", &flags)
        .ends("limit", 1);
    project
        .goalpost(&["say", "mind the gap"])
        .exits(0)
        .says("resume");
    project
        .goalpost(&["resume", "--json", "--max-turns", "2"])
        .ends("limit", 2);
    assert!(
        model.bodies()[2..]
            .iter()
            .all(|body| body["messages"].as_array().unwrap().len() == 2)
    );
    for (index, said) in [(2, "I got halfway."), (3, "More.")] {
        for part in [
            "the work is done",
            "| begun.txt",
            said,
            "mind the gap",
            "not yet",
        ] {
            assert_has(&model.prompts()[index], part);
        }
    }
}

#[test]
fn skip_if_met_spends_a_turn_only_on_a_goal_that_does_not_hold() {
    let model = Model::saying("met not_met met");
    let project = Project::new().judged_by(&model);
    project
        .run("touch ../ran", &["--skip-if-met"])
        .ends("met", 0);
    assert!(!project.path("../ran").exists());
    project
        .run("touch ../ran", &["--skip-if-met"])
        .ends("met", 1);
}

#[test]
fn a_loop_repeats_its_prompt_with_no_evaluator_and_no_stall() {
    let model = Model::saying("met");
    let project = Project::new().judged_by(&model);
    repeat(&project, "cat >> ../prompts", &["--max-turns", "4"]).ends("limit", 4);
    assert_eq!(
        (project.read("../prompts"), model.requests().len()),
        ("look at the queue\n".repeat(4), 0)
    );
}

#[test]
fn until_says_needs_the_whole_last_line_and_the_checks() {
    let project = Project::new();
    let replies = "case $GOALPOST_TURN in 1) echo I am not DONE;; 2) printf 'DONE\\nor not';; 3) echo DONE.;; *) printf 'so\\r\\nDONE\\r\\n\\n';; esac";
    repeat(&project, replies, &["--until-says", "DONE"]).ends("met", 4);
    let worker = "grep -q 'checks do not pass' && touch done; echo DONE";
    repeat(
        &project,
        worker,
        &["--until-says", "DONE", "--check", "test -f done"],
    )
    .ends("met", 2);
    repeat(&project, "true", &["--until-says", " "]).exits(2);
}

#[test]
fn every_spaces_turns_out_and_never_overlaps_them() {
    let project = Project::new();
    let started = Instant::now();
    repeat(&project, "true", &["--every", "1s", "--max-turns", "3"]).ends("limit", 3);
    assert!(started.elapsed() >= Duration::from_secs(2));
    repeat(
        &project,
        "printf '(' >> ../log; sleep 0.3; printf ')' >> ../log",
        &["--every", "50ms", "--max-turns", "3"],
    )
    .ends("limit", 3);
    assert_eq!(project.read("../log"), "()()()");
    repeat(&project, "true", &["--every", "1h", "--max-time", "1s"]).ends("limit", 1);
}
