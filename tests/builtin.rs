//! The builtin worker.

use serde_json::{Value, json};

use crate::support::{Answer, Finished, Model, Project, assert_has, assert_lacks};

const DONE: [&str; 4] = ["--check", "test -f done", "--evaluator", "none"];

pub fn shell(command: &str) -> Answer {
    Answer::tool("shell", json!({"command": command}))
}

pub fn run(project: &Project, flags: &[&str]) -> Finished {
    project.run_with(
        "builtin:anthropic:big",
        &[&DONE[..], &["--auto"], flags].concat(),
    )
}

fn outputs(run: &Finished) -> Vec<String> {
    run.events("tool_result")
        .iter()
        .map(|result| result["output"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn it_reads_writes_edits_and_runs_with_either_provider() {
    for worker in ["builtin:anthropic:big", "builtin:openai:qwen3:8b"] {
        let model = Model::answering([
            Answer::tool(
                "write_file",
                json!({"path": "new folder/-a", "content": "one\r\ntwo\r\n"}),
            ),
            Answer::tool(
                "edit_file",
                json!({"path": "new folder/-a", "old": "o", "new": "0"}),
            ),
            Answer::tool(
                "edit_file",
                json!({"path": "new folder/-a", "old": "one\ntwo", "new": "1\n$2"}),
            ),
            Answer::tool("read_file", json!({"path": "new folder/-a", "line": 2})),
            Answer::tool("read_file", json!({"path": ".env"})),
            Answer::tool("teleport", json!({})),
            shell("echo key=$ANTHROPIC_API_KEY. >&2; yes | head -n 99999; touch done; exit 3"),
            Answer::text("Finished."),
        ]);
        let project = Project::new().judged_by(&model);
        project.write(".env", "A=1");
        let run = project
            .run_with(worker, &[&DONE[..], &["--auto"]].concat())
            .ends("met", 1)
            .says("\"tokens\":880");
        assert_eq!(project.read("new folder/-a"), "1\r\n$2\r\n");
        for (output, part) in outputs(&run).iter().zip([
            "Wrote",
            "2 times",
            "Wrote",
            "$2\r\n",
            "holds secrets",
            "no tool",
            "key=.\ny",
        ]) {
            assert_has(output, part);
        }
        assert_has(&model.bodies()[7], "[exit code 3]");
        assert!(model.requests()[7].body.len() < 32_000);
    }
}

#[test]
fn it_keeps_its_conversation_across_turns_and_a_resume_and_marks_it_for_caching() {
    let model = Model::answering([
        Answer::text("first words"),
        shell("touch ../started; sleep 600"),
        shell("touch done"),
        Answer::text(""),
    ]);
    let project = Project::new().judged_by(&model);
    let running = project.start_with("builtin:anthropic:big", &[&DONE[..], &["--auto"]].concat());
    project.wait_for("../started");
    project.goalpost(&["pause"]).exits(0);
    running.finish().ends("paused", 2);
    project.goalpost(&["resume", "--json"]).ends("met", 1);
    let body = &model.bodies()[2];
    let roles: Vec<&Value> = body["messages"]
        .as_array()
        .unwrap()
        .iter()
        .map(|message| &message["role"])
        .collect();
    assert_eq!(roles, ["user", "assistant", "user", "assistant", "user"]);
    assert_has(&body["messages"][1], "first words");
    assert_eq!(body["messages"][4]["content"][0]["tool_use_id"], "toolu_1");
    assert!(
        body["system"][0]["cache_control"].is_object()
            && body["messages"][4]["content"][1]["cache_control"].is_object()
    );
}

#[test]
fn a_turn_has_a_step_cap_and_old_context_is_shed() {
    let model = Model::scripted(|number, _| shell(&format!("yes step{number} | head -n 2000")));
    let project = Project::new().judged_by(&model);
    run(&project, &["--max-turns", "1"])
        .ends("limit", 1)
        .says("after 50 steps");
    assert_eq!(model.requests().len(), 50);
    assert!(
        model
            .requests()
            .iter()
            .all(|request| request.body.len() < 330_000)
    );
    let last = &model.bodies()[49]["messages"];
    assert_has(&last[0], "the work is done");
    assert_eq!(
        last[1]["content"][0]["id"],
        last[2]["content"][0]["tool_use_id"]
    );
    assert_has(last, "step48");
    assert_lacks(last, "step0");
}

#[test]
fn a_context_that_is_smaller_than_expected_is_learned() {
    let model = Model::scripted(|number, request| match number {
        _ if request.body.len() > 40_000 => Answer::error(400, "prompt is too long"),
        ..12 => shell("yes padding | head -n 1000; touch done"),
        _ => Answer::text("Finished."),
    });
    run(&Project::new().judged_by(&model), &[])
        .ends("met", 1)
        .says("older work is left out");
}

#[test]
fn without_auto_it_asks_and_with_nobody_there_is_blocked() {
    let model = Model::answering([
        Answer::tool("read_file", json!({"path": "notes"})),
        shell("touch done"),
        shell("touch done"),
        Answer::text(""),
    ]);
    let project = Project::new().judged_by(&model);
    project.write("notes", "free to read");
    project
        .run_with("builtin:anthropic:big", &DONE)
        .ends("blocked", 1)
        .says("free to read")
        .says("--auto");
    assert_eq!(model.requests().len(), 2);
    project.on_terminal(&["resume"], "Allow it?", "y\n");
    assert_eq!(project.status()["state"], "met");
}

#[test]
fn its_failures_become_outcomes_and_its_evaluator_is_the_vendors_small_model() {
    let model = Model::answering([Answer::error(401, "no")]);
    let project = Project::new()
        .judged_by(&model)
        .env("GOALPOST_EVALUATOR", "");
    project
        .run_with("builtin:anthropic:big", &[])
        .ends("error", 1)
        .says("refused the login")
        .says("anthropic:claude-haiku");
    project
        .run_with("builtin:openai:local", &[])
        .ends("error", 1)
        .says("\"evaluator\":\"openai:local\"");
    assert_eq!(model.requests().len(), 2);
    project
        .run_with("builtin:anthropic", &[])
        .exits(2)
        .says("builtin:PROVIDER:MODEL");
}

#[test]
fn it_learns_from_a_refusal_how_a_server_wants_to_be_asked() {
    let model = Model::scripted(|_, request| match request.body_json::<Value>().unwrap() {
        body if body.get("max_tokens").is_some() => {
            Answer::error(400, "Use 'max_completion_tokens' instead.")
        }
        body if body["reasoning_effort"] != "none" => {
            Answer::error(400, "Set reasoning_effort to 'none' to use tools.")
        }
        body if body.to_string().contains("tool_call_id") => Answer::text("Finished."),
        _ => shell("touch done"),
    });
    Project::new()
        .judged_by(&model)
        .run_with("builtin:openai:new", &[&DONE[..], &["--auto"]].concat())
        .ends("met", 1);
    assert_eq!(model.requests().len(), 4);
}
