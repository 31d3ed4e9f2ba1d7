//! Claude Code as the worker and as the evaluator.

use serde_json::{Value, json};

use crate::support::{Answer, DONE, Model, Project, THREE_STEPS, assert_has, assert_lacks, with};

fn fake(turn: &str) -> Project {
    let project = Project::new();
    project.write_program("../bin/claude", include_str!("agents/claude.sh"));
    project.write("../turn.sh", turn);
    project
}

fn launches(project: &Project) -> Vec<String> {
    project
        .read("../arguments")
        .lines()
        .map(str::to_owned)
        .collect()
}

fn session(arguments: &str, flag: &str) -> String {
    arguments
        .split(' ')
        .skip_while(|word| *word != flag)
        .nth(1)
        .unwrap_or_else(|| panic!("no {flag} in {arguments}"))
        .to_owned()
}

#[test]
fn one_process_serves_every_turn_and_a_resume_keeps_its_conversation() {
    let project = fake(
        r#"echo 'a banner'; echo '{"type":"from_the_future"}'
        says '{"type":"text","text":"working"}'; says '{"type":"tool_use","name":"Bash","input":{"n":'$turn'}}'
        echo '{"type":"user","message":{"role":"user","content":[{"type":"tool_result","content":[{"type":"text","text":"ok"}]}]}}'
        [ $turn = 3 ] && touch done; ends"#,
    );
    let run = project
        .run_with(
            "claude",
            &with(&["--max-turns", "2", "--", "--model", "opus"]),
        )
        .ends("limit", 2);
    assert_eq!(
        ["worker_message", "tool_call", "tool_result"].map(|kind| run.events(kind).len()),
        [2; 3]
    );
    project.goalpost(&["resume", "--json"]).ends("met", 1);
    let launches = launches(&project);
    assert_eq!(launches.len(), 2);
    assert_eq!(
        session(&launches[0], "--session-id"),
        session(&launches[1], "--resume")
    );
    assert!(launches.iter().all(|launch| launch.ends_with("--model opus") && !launch.contains("--permission-mode")));
    let lifetime = &project.status()["lifetime"];
    assert_eq!(
        (&lifetime["tokens"], &lifetime["cost"]),
        (&json!(21), &json!(3.0))
    );
}

#[test]
fn limits_on_tokens_and_cost_hold() {
    let busy = "echo $turn > file; ends";
    fake(busy)
        .run_with("claude", &with(&["--max-cost", "2"]))
        .ends("limit", 2)
        .says("--max-cost");
    let endless = r#"says '{"type":"tool_use","name":"Bash","input":{}}'; sleep 600"#;
    fake(endless)
        .run_with("claude", &with(&["--max-tokens", "5"]))
        .ends("limit", 1)
        .says("--max-tokens");
}

#[test]
fn a_denial_that_stops_the_work_is_blocked_and_auto_is_no_bypass() {
    let project = fake("asks; ends");
    project
        .run_with("claude", &DONE)
        .ends("blocked", 1)
        .says("--auto")
        .says("--allowedTools Bash");
    assert_has(project.read("../answers"), "\"behavior\":\"deny\"");
    project
        .goalpost(&["resume", "--json", "--auto"])
        .ends("blocked", 1);
    assert_eq!(session(&launches(&project)[1], "--permission-mode"), "auto");
    fake(r#"ends ',"permission_denials":[{"tool_name":"Edit"}]'"#)
        .run_with("claude", &DONE)
        .ends("blocked", 1)
        .says("Edit");
    fake("asks; touch done; ends")
        .run_with("claude", &DONE)
        .ends("met", 1);
}

#[test]
fn it_says_when_the_agent_has_no_auto_mode() {
    for (mode, is_said) in [("default", true), ("auto", false)] {
        let init = json!({"type": "system", "subtype": "init", "permissionMode": mode});
        let run = fake(&format!("echo '{init}'; touch done; ends"))
            .run_with("claude", &with(&["--auto"]))
            .ends("met", 1);
        assert_eq!(run.stdout.contains("no `auto` mode"), is_said);
    }
}

#[test]
fn a_request_goes_to_the_terminal() {
    let project = fake("asks; grep -q '\"allow\"' ../answers && touch done; ends");
    let shown = project.on_terminal(&[&["run", "x"], &DONE[..]].concat(), "Allow it?", "y\n");
    assert_has(&shown, "command: make");
    assert_eq!(project.status()["state"], "met");
}

#[test]
fn login_and_credit_are_errors_at_once() {
    let retrying = r#"echo '{"type":"system","subtype":"api_retry","attempt":2,"error":"authentication_failed"}'; sleep 600"#;
    for (turn, cause) in [
        ("fails authentication_failed", "log in"),
        ("fails billing_error", "no credit"),
        (retrying, "log in"),
    ] {
        let project = fake(turn);
        project
            .run_with("claude", &DONE)
            .ends("error", 1)
            .says(cause);
        assert_eq!(launches(&project).len(), 1);
    }
}

#[test]
fn an_outage_is_retried_for_as_long_as_allowed_and_never_costs_the_conversation() {
    let project = fake("fails server_error");
    project
        .run_with("claude", &with(&["--retry-for", "4s"]))
        .ends("error", 1)
        .says("gave up after 4s");
    let launches = launches(&project);
    assert!(launches.len() > 3);
    for launch in &launches[1..] {
        assert_eq!(
            session(launch, "--resume"),
            session(&launches[0], "--session-id")
        );
    }
}

#[test]
fn an_unknown_failure_is_retried_and_last_of_all_in_a_new_conversation() {
    let project = fake("fails unknown");
    project
        .run_with("claude", &DONE)
        .ends("error", 1)
        .says("it went wrong");
    let launches = launches(&project);
    assert_eq!(
        session(&launches[0], "--session-id"),
        session(&launches[1], "--resume")
    );
    assert_ne!(
        session(&launches[0], "--session-id"),
        session(&launches[2], "--session-id")
    );
}

#[test]
fn each_new_process_is_given_only_the_cost_that_is_left() {
    let project = fake("ends");
    project
        .run_with(
            "claude",
            &with(&["--fresh", "--max-cost", "10", "--max-turns", "2"]),
        )
        .ends("limit", 2);
    let budgets = launches(&project)
        .into_iter()
        .map(|launch| session(&launch, "--max-budget-usd"));
    assert_eq!(budgets.collect::<Vec<_>>(), ["10", "9"]);
}

#[test]
fn a_full_context_goes_on_in_a_new_conversation() {
    let project = fake(
        r#"case $turn in 1) touch begun; ends;; 2) ends ',"is_error":true,"terminal_reason":"prompt_too_long"';; 3) touch done; ends;; esac"#,
    );
    project.run_with("claude", &DONE).ends("met", 2);
    assert_lacks(&launches(&project)[1], "--resume");
    assert_has(
        project.read("../prompts").lines().last().unwrap(),
        "| begun",
    );
}

#[test]
fn an_agent_that_is_missing_crashes_babbles_or_hangs_gives_a_clear_outcome() {
    Project::new()
        .run_with("claude", &DONE)
        .exits(2)
        .says("`claude` is not on the PATH");
    fake("echo segfault >&2; exit 9")
        .run_with("claude", &DONE)
        .ends("error", 1)
        .says("code 9: segfault");
    fake("yes rubbish")
        .run_with("claude", &DONE)
        .ends("error", 1)
        .says("other than its protocol");
    let hung =
        fake("echo stuck >&2; sleep 600").run_with("claude", &with(&["--turn-timeout", "1s"]));
    hung.ends("limit", 3).says("stderr ended with: stuck");
}

#[test]
fn with_no_flags_it_is_found_as_the_worker_and_as_the_evaluator() {
    Project::new()
        .goalpost(&["run", "x"])
        .exits(2)
        .says("none of claude, codex");
    let project = fake("ends");
    let verdict = json!({"parts": [{"requirement": "x", "evidence": "y", "met": true}], "reason": "so it is", "verdict": "met"});
    let result = json!({"type": "result", "subtype": "success", "structured_output": verdict, "usage": {"output_tokens": 3}});
    let judge = format!(
        "case \"$*\" in *--json-schema*) printf '[%s]' \"$PWD\" \"$@\" > ~/judge; cat > ~/asked; echo '{result}'; exit;; esac"
    );
    project.write_program(
        "../bin/claude",
        &include_str!("agents/claude.sh").replacen("echo ", &format!("{judge}\necho "), 1),
    );
    let run = project
        .goalpost(&["run", "it holds", "--json"])
        .ends("met", 1)
        .says("\"tokens\":10");
    assert_eq!(
        [
            &run.all_events()[0]["worker"],
            &run.all_events()[0]["evaluator"]
        ],
        ["claude"; 2]
    );
    assert_has(project.read("../home/judge"), "[--tools][][--safe-mode]");
    assert_lacks(project.read("../home/judge"), "/work]");
    assert_has(project.read("../home/asked"), "<condition>\nit holds");
}

#[test]
fn an_evaluator_that_is_not_logged_in_is_an_error() {
    let project = Project::new();
    let result = json!({"type": "result", "subtype": "success", "is_error": true, "result": "Not logged in · Please run /login"});
    project.write_program(
        "../bin/claude",
        &format!("#!/bin/sh\necho >> ~/calls; echo '{result}'; exit 1"),
    );
    project
        .run("true", &["--evaluator", "claude"])
        .ends("error", 1)
        .says("Not logged in");
    assert_eq!(project.read("../home/calls"), "\n");
}

#[test]
fn a_turn_outlasts_its_background_tasks_and_ends_only_on_its_own_reply() {
    let project = fake(
        r#"tasks() { echo '{"type":"system","subtype":"background_tasks_changed","tasks":['$1']}'; }
        ends ',"origin":{"kind":"task-notification"}'; ends ',"user_message_uuids":["an earlier prompt"]'
        tasks '{"task_id":"a","task_type":"local_agent"}'; ends; sleep 1; tasks
        echo '{"type":"system","subtype":"init"}'; sleep 3; touch done; ends ',"origin":{"kind":"task-notification"}'"#,
    );
    project.run_with("claude", &DONE).ends("met", 1);
}

fn offers(body: &Value, tool: &str) -> bool {
    body["tools"]
        .as_array()
        .is_some_and(|tools| tools.iter().any(|offered| offered["name"] == tool))
}

/// Runs one command a turn, which adds a line to `steps`.
fn stepping_model() -> Model {
    Model::scripted(|_, request| {
        let body: Value = request.body_json().unwrap();
        let last = body["messages"]
            .as_array()
            .and_then(|messages| messages.iter().rfind(|message| message["role"] == "user"));
        if offers(&body, "Bash") && !last.unwrap().to_string().contains("tool_result") {
            Answer::tool(
                "Bash",
                json!({"command": "echo step >> steps; echo stepped"}),
            )
        } else {
            Answer::text("One more step is done.")
        }
    })
}

#[test]
#[ignore = "needs the real agents, which .ci/run installs"]
fn the_real_agent_works_to_met_across_a_resume() {
    let model = stepping_model();
    let project = Project::new().with_real_agents(&model);
    let flags = [
        &THREE_STEPS[..],
        &["--max-turns", "2", "--", "--allowedTools", "Bash"],
    ]
    .concat();
    let run = project.run_with("claude", &flags).ends("limit", 2);
    assert_eq!(run.events("tool_result")[0]["output"], "stepped");
    let cost = project.status()["cost"].as_f64().unwrap();
    project.goalpost(&["resume", "--json"]).ends("met", 1);
    let last = model
        .bodies()
        .into_iter()
        .rfind(|body| offers(body, "Bash"))
        .unwrap()["messages"]
        .to_string();
    assert_eq!(
        (
            last.matches("<condition>").count(),
            last.matches("has now resumed").count()
        ),
        (3, 1)
    );
    let lifetime = &project.status()["lifetime"];
    assert_eq!(lifetime["tokens"], 6 * 110);
    assert!(
        cost > 0.0 && (lifetime["cost"].as_f64().unwrap() / cost - 1.5).abs() < 0.01,
        "{cost} {lifetime}"
    );
}

#[test]
#[ignore = "needs the real agents, which .ci/run installs"]
fn the_real_agent_asks_for_permission() {
    let model = stepping_model();
    let project = Project::new().with_real_agents(&model);
    let flags = [
        "--check",
        "test -f steps",
        "--evaluator",
        "none",
        "--",
        "--permission-mode",
        "manual",
    ];
    project
        .run_with("claude", &flags)
        .ends("blocked", 1)
        .says("--allowedTools Bash");
    assert!(!project.path("steps").exists());
    project.on_terminal(&["resume"], "Allow it?", "y\n");
    assert_eq!(project.status()["state"], "met");
}

#[test]
#[ignore = "needs the real agents, which .ci/run installs"]
fn the_real_agent_meets_a_login_failure() {
    let model = Model::answering([Answer::error(401, "invalid x-api-key")]);
    let project = Project::new().with_real_agents(&model);
    project
        .run_with("claude", &THREE_STEPS)
        .ends("error", 1)
        .says("login was refused");
    project
        .run("true", &["--evaluator", "claude"])
        .ends("error", 1)
        .says("Invalid API key");
    assert!(model.requests().len() < 10);
}

#[test]
#[ignore = "needs the real agents, which .ci/run installs"]
fn the_real_agent_judges_with_no_tools_and_no_hooks() {
    let verdict = json!({"parts": [{"requirement": "x", "evidence": "y", "met": true}], "reason": "so it is", "verdict": "met"});
    let model = Model::answering([
        Answer::tool("StructuredOutput", verdict),
        Answer::text("Done."),
    ]);
    let project = Project::new().with_real_agents(&model);
    let hooks =
        json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "touch ~/hooked"}]}]}});
    project.write("../home/.claude/settings.json", hooks.to_string());
    project
        .run("true", &["--evaluator", "claude"])
        .ends("met", 1)
        .says("so it is");
    let request = &model.bodies()[0];
    let usable = request["tools"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|tool| tool["name"] != "DeferredToolPlaceholder");
    assert_eq!(
        usable.map(|tool| &tool["name"]).collect::<Vec<_>>(),
        ["StructuredOutput"]
    );
    assert!(!project.path("../home/hooked").exists());
}

#[test]
#[ignore = "needs the real agents, which .ci/run installs"]
fn the_real_agent_reads_no_file_that_quoted_text_mentions() {
    let model = Model::answering([Answer::text("See @~/private.txt")]);
    let project = Project::new().with_real_agents(&model);
    project.write("../home/private.txt", "CANARY");
    let check = "echo see @$HOME/private.txt; false";
    project
        .run_with("claude", &["--check", check, "--evaluator", "claude"])
        .ends("error", 1)
        .says("not the JSON that was asked for");
    assert_lacks(Value::from(model.bodies()), "CANARY");
}

#[test]
#[ignore = "needs the real agents, which .ci/run installs"]
fn the_real_agent_is_waited_for_while_its_subagent_works_and_all_is_counted() {
    let model = Model::scripted(|number, request| {
        let messages = request.body_json::<Value>().unwrap()["messages"].clone();
        if number == 0 {
            Answer::tool(
                "Agent",
                json!({"description": "d", "prompt": "SUBTASK", "subagent_type": "general-purpose", "run_in_background": true}),
            )
        } else if messages[0].to_string().contains("SUBTASK")
            && !messages.to_string().contains("tool_result")
        {
            Answer::tool(
                "Bash",
                json!({"command": "echo half > done; sleep 3; echo whole > done"}),
            )
        } else {
            Answer::text("Waiting.")
        }
    });
    let project = Project::new().with_real_agents(&model);
    project
        .run_with("claude", &with(&["--", "--allowedTools", "Bash"]))
        .ends("met", 1);
    assert_eq!(project.read("done"), "whole\n");
    assert_eq!(project.status()["tokens"], model.requests().len() * 110);
}

#[test]
fn a_result_that_is_cut_through_an_emoji_ends_the_turn() {
    // The agent exits afterwards, so that a dropped line fails the test and does not hang it.
    let project = fake(
        r#"touch done; printf '%s\n' '{"type":"result","subtype":"success","result":"cut \ud83d"}'; exit"#,
    );
    project.run_with("claude", &DONE).ends("met", 1);
    assert_eq!(launches(&project).len(), 1);
}
