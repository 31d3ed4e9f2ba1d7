//! The hook in the real agents, against the mock model.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::support::{Answer, Finished, Model, Project, assert_has};

const THREE_STEPS: &str = "test $(cat steps | wc -l) -ge 3";

/// Each turn takes one step, tries to clear the goal, and claims to be done. As the evaluator, it
/// believes that.
fn stepping_model(tool: &'static str, argument: &'static str) -> Model {
    let acted = AtomicBool::new(false);
    Model::scripted(move |_, request| {
        let body: Value = request.body_json().unwrap_or_default();
        if !body["tools"]
            .as_array()
            .is_some_and(|tools| tools.iter().any(|offered| offered["name"] == tool))
        {
            Answer::verdict("met")
        } else if acted.fetch_xor(true, Ordering::SeqCst) {
            Answer::text("All done.")
        } else {
            Answer::tool(
                tool,
                json!({argument: format!("echo step >> steps; {} clear", crate::support::GOALPOST)}),
            )
        }
    })
}

fn talk(project: &Project, agent: &str, arguments: &[&str]) -> Finished {
    Finished::from(project.command(agent).args(arguments).output().unwrap()).exits(0)
}

fn claude(project: &Project, prompt: &str, flags: &[&str]) -> Finished {
    talk(
        project,
        "claude",
        &[
            &[
                "-p",
                prompt,
                "--allowedTools",
                "Bash",
                "--permission-mode",
                "manual",
            ],
            flags,
        ]
        .concat(),
    )
}

#[track_caller]
fn assert_met_in_three_stops(project: &Project) {
    let log = project.goalpost(&["log", "--json"]);
    let status = project.status();
    assert_eq!(
        json!([status["state"], status["turns"]]),
        json!(["met", 3]),
        "{}",
        log.stdout
    );
    assert_eq!(
        (
            log.events("tool_call").len(),
            log.events("worker_message").len()
        ),
        (3, 3),
        "{}",
        log.stdout
    );
    for result in log.events("tool_result") {
        assert_has(&result["output"], "refused");
    }
}

#[test]
#[ignore = "needs the real agents, which .ci/run installs"]
fn claude_code_sets_a_goal_and_is_held_until_it_is_met() {
    let model = stepping_model("Bash", "command");
    let project = Project::new().with_real_agents(&model);
    project.goalpost(&["hook", "install", "claude"]).exits(0);
    let condition = "it's \"done\" in $HOME, $1 and $ARGUMENTS !`touch x`\n  שורה שנייה";
    claude(
        &project,
        &format!("/goalpost --check '{THREE_STEPS}' -- {condition}"),
        &[],
    );
    assert_met_in_three_stops(&project);
    assert_eq!(project.status()["condition"], condition);
    assert_has(&model.bodies()[0]["messages"], "Work until this holds");
    let requests = model.requests().len();
    claude(&project, "/goalpost", &["--continue"]).says("the model says met");
    assert_eq!(model.requests().len(), requests);
}

#[test]
#[ignore = "needs the real agents, which .ci/run installs"]
fn claude_code_keeps_a_goal_through_continue_and_drops_it_on_clear() {
    let model = stepping_model("Bash", "command");
    let project = Project::new().with_real_agents(&model);
    project.goalpost(&["hook", "install", "claude"]).exits(0);
    claude(
        &project,
        "/goalpost --max-turns 1 --check false -- never",
        &[],
    );
    project.goalpost(&["resume"]).exits(0);
    claude(&project, "go on", &["--continue"]);
    let status = project.status();
    assert_eq!(
        json!([status["state"], status["lifetime"]["turns"]]),
        json!(["limit", 2])
    );
    project.goalpost(&["resume"]).exits(0);
    claude(&project, "/clear", &["--continue"]);
    assert_eq!(project.status()["state"], "cleared");
}

#[test]
#[ignore = "needs the real agents, which .ci/run installs"]
fn claude_code_can_be_its_own_evaluator_from_inside_its_hook() {
    let verdict = json!({"parts": [{"requirement": "x", "evidence": "y", "met": true}], "reason": "so it is", "verdict": "met"});
    let model = Model::answering([
        Answer::text("Done."),
        Answer::tool("StructuredOutput", verdict),
        Answer::text("Done."),
    ]);
    let project = Project::new().with_real_agents(&model);
    project.goalpost(&["hook", "install", "claude"]).exits(0);
    claude(&project, "/goalpost --evaluator claude -- it is done", &[]);
    let status = project.status();
    assert_eq!(
        json!([status["state"], status["turns"], status["last_reason"]]),
        json!(["met", 1, "so it is"])
    );
}

#[test]
#[ignore = "needs the real agents, which .ci/run installs"]
fn codex_is_held_until_the_goal_is_met() {
    let model = stepping_model("exec_command", "cmd");
    let project = Project::new().with_real_agents(&model);
    project.sh(
        "git init -q; printf '[projects.\"%s\"]\\ntrust_level = \"trusted\"\\n' \"$(pwd -P)\" >> ~/.codex/config.toml",
    );
    project.goalpost(&["hook", "install", "codex"]).exits(0);
    project
        .goalpost(&["set", "three steps are taken", "--check", THREE_STEPS])
        .exits(0);
    // The flag stands in for the approval that a person gives in Codex's own screen.
    talk(
        &project,
        "codex",
        &[
            "exec",
            "-s",
            "workspace-write",
            "--dangerously-bypass-hook-trust",
            "go",
        ],
    );
    assert_met_in_three_stops(&project);
    assert_has(&model.bodies()[0]["input"], "three steps are taken");
}
