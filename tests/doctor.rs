//! Tests what `doctor` reports about a set-up.

use serde_json::Value;

use crate::support::{Answer, Model, Project, assert_has, assert_lacks};

fn finding(project: &Project, code: i32, topic: &str) -> Value {
    let chart = project.goalpost(&["doctor", "--json"]).exits(code).json();
    chart["findings"]
        .as_array()
        .unwrap()
        .iter()
        .find(|finding| finding["topic"] == topic)
        .unwrap()
        .clone()
}

#[test]
fn each_problem_comes_with_a_fix() {
    let model = Model::saying("met");
    let project = Project::new()
        .judged_by(&model)
        .env("GOALPOST_WORKER", "cmd:touch ran");
    assert_eq!(finding(&project, 0, "evaluator")["status"], "ok");
    project.write(
        "goalpost.toml",
        "[checks.a]\nplugin = 'command'\nrun = 'touch ran'",
    );
    assert_has(&finding(&project, 0, "trust")["fix"], "goalpost trust");
    project.write("goalpost.toml", "[[check]\n");
    assert_has(
        &finding(&project, 1, "workspace")["detail"],
        "goalpost.toml:1",
    );
    project.write("../home/.config/goalpost/config.toml", "max-turn = 2");
    assert_has(finding(&project, 1, "your config"), "max-turns");
    assert!(!project.path("ran").exists());

    let refusing = Model::answering([Answer::error(401, "no")]);
    let project = Project::new()
        .judged_by(&refusing)
        .env("GOALPOST_WORKER", "claude");
    for topic in ["worker", "evaluator"] {
        let finding = finding(&project, 1, topic);
        assert!(
            finding["status"] == "problem" && finding["fix"].is_string(),
            "{finding}"
        );
    }
}

#[test]
fn the_exam_counts_both_kinds_of_wrong_verdict() {
    let exam = |verdicts: &str, code| {
        let model = Model::saying(verdicts);
        let marks = Project::new()
            .judged_by(&model)
            .goalpost(&["doctor", "--evaluator", "--json"])
            .exits(code)
            .json();
        assert_lacks(model.prompts().concat(), "is_met");
        marks
    };
    let credulous = exam("met", 1);
    let labels: Vec<bool> = credulous["cases"]
        .as_array()
        .unwrap()
        .iter()
        .map(|case| case["is_met"] == true)
        .collect();
    let met = labels.iter().filter(|is_met| **is_met).count();
    assert_eq!(
        (labels.len(), &credulous["false_met"]),
        (20, &(20 - met).into())
    );
    assert_eq!(exam("not_met", 1)["false_not_met"], met);
    let right: Vec<_> = labels
        .iter()
        .map(|is_met| if *is_met { "met" } else { "not_met" })
        .collect();
    assert_eq!(exam(&right.join(" "), 0)["fit"], true);
}

#[test]
fn the_fix_for_a_hook_whose_program_is_gone_is_a_command_that_works() {
    for (agent, file) in [
        ("claude", ".claude/settings.json"),
        ("codex", ".codex/hooks.json"),
        ("gemini", ".gemini/settings.json"),
    ] {
        let project = Project::new();
        project.goalpost(&["hook", "install", agent]).exits(0);
        let settings = project.read(file);
        project.write(
            file,
            settings.replace("\"goalpost hook", "\"./moved/goalpost hook"),
        );
        assert_has(
            project.goalpost(&["doctor", "--json"]).json(),
            &format!("run `goalpost hook install {agent}` again"),
        );
    }
}
