//! The `acp:` worker.

use serde_json::{Value, json};

use crate::support::{Answer, DONE, Model, Project, THREE_STEPS, assert_has, assert_lacks, with};

const AGENT: &str = "acp:agent 'speak acp'";

fn fake(turn: &str) -> Project {
    let project = Project::with_rpc_agent("agent", include_str!("agents/acp.sh"), turn);
    offer(&project, &json!({"sessionCapabilities": {"resume": {}}}));
    project.write("../session.json", r#"{"sessionId":"ours"}"#);
    project
}

fn offer(project: &Project, capabilities: &Value) {
    project.write(
        "../agent.json",
        json!({"protocolVersion": 1, "agentCapabilities": capabilities}).to_string(),
    );
}

#[test]
fn one_process_serves_every_turn_and_a_resume_keeps_its_session() {
    let project = fake(
        r#"echo 'a banner'; updates from_the_future '"a":1'; requests fs/read_text_file '{}'
        says 'Let me '; says look.
        updates tool_call '"toolCallId":"c","kind":"execute","title":"shell"'
        updates tool_call_update '"toolCallId":"c","status":"in_progress","rawInput":{"n":'$turn'}'
        failed='"toolCallId":"c","status":"failed","content":[{"type":"content","content":{"text":"no rule"}}]'
        updates tool_call_update "$failed"; updates tool_call_update "$failed"
        says Done.; costs $turn; costs $turn; costs 900 JPY; [ $turn = 3 ] && touch done; ends"#,
    );
    let run = project
        .run_with(AGENT, &with(&["--max-turns", "2", "--", "--model", "big"]))
        .ends("limit", 2);
    let activity = run
        .all_events()
        .into_iter()
        .filter(|event| event["turn"] == 1)
        .filter_map(|event| {
            ["text", "input", "output"]
                .iter()
                .find_map(|field| event[field].as_str().map(str::to_owned))
        });
    assert_eq!(
        activity.collect::<Vec<_>>(),
        ["Let me look.", r#"shell {"n":1}"#, "no rule", "Done."]
    );
    assert_eq!(run.events("tool_result")[0]["failed"], true);
    project.goalpost(&["resume", "--json"]).ends("met", 1);
    assert_eq!(
        project.read("../arguments"),
        "speak acp --model big\n".repeat(2)
    );
    assert_eq!(project.heard("session/resume")[0]["sessionId"], "ours");
    let lifetime = &project.status()["lifetime"];
    assert_eq!(
        (&lifetime["tokens"], &lifetime["cost"]),
        (&json!(21), &json!(3.0))
    );
    assert_has(
        project.read("../answers"),
        r#"{"id":"theirs","error":{"code":-32601"#,
    );
}

#[test]
fn a_replayed_session_is_not_new_work_and_a_lost_one_starts_afresh() {
    for (loads, forgets, sessions) in [(true, false, 1), (true, true, 2), (false, false, 2)] {
        let project = fake("says new; [ $turn = 2 ] && touch done; ends");
        offer(&project, &json!({"loadSession": loads}));
        project
            .run_with(AGENT, &with(&["--max-turns", "1"]))
            .ends("limit", 1);
        if forgets {
            project.write("../forgotten", "");
        }
        let resumed = project.goalpost(&["resume", "--json"]).ends("met", 1);
        assert_eq!(resumed.events("worker_message")[0]["text"], "new");
        assert_eq!(project.heard("session/new").len(), sessions);
        assert_eq!(
            resumed.stdout.contains("cannot resume its conversation"),
            sessions == 2
        );
    }
}

#[test]
fn a_request_is_denied_with_nobody_there_and_allowed_once_on_a_terminal() {
    let project = fake("asks; grep -q allow_once ../answers && touch done; ends");
    project
        .run_with(AGENT, &DONE)
        .ends("blocked", 1)
        .says("execute: make")
        .says("own settings");
    assert_has(
        project.read("../answers"),
        r#""outcome":"selected","optionId":"the reject_once""#,
    );
    project.on_terminal(&["resume"], "Allow it?", "y\n");
    assert_eq!(project.status()["state"], "met");
}

#[test]
fn auto_chooses_the_mode_that_accepts_edits_and_never_a_bypass() {
    let modes = |current: &str, ids: &[&str]| {
        let modes: Vec<Value> = ids.iter().map(|id| json!({"id": id})).collect();
        json!({"sessionId": "ours", "modes": {"currentModeId": current, "availableModes": modes}})
    };
    let option = json!({"id": "m", "category": "mode", "options": [{"value": "bypassPermissions"}, {"value": "acceptEdits"}]});
    for (session, switch) in [
        (
            modes("default", &["yolo", "autoEdit"]),
            Some(json!({"sessionId": "ours", "modeId": "autoEdit"})),
        ),
        (modes("default", &["yolo", "auto", "full-access"]), None),
        (modes("yolo", &["yolo", "autoEdit"]), None),
        (
            json!({"sessionId": "ours", "configOptions": [option]}),
            Some(json!({"sessionId": "ours", "configId": "m", "value": "acceptEdits"})),
        ),
    ] {
        let project = fake("asks; ends");
        project.write("../session.json", session.to_string());
        let run = project.run_with(AGENT, &DONE).ends("blocked", 1);
        assert_eq!(run.stdout.contains("resume --auto"), switch.is_some());
        project
            .goalpost(&["resume", "--json", "--auto"])
            .ends("blocked", 1);
        assert_eq!(project.heard("session/set_"), Vec::from_iter(switch));
    }
}

#[test]
fn login_credit_and_an_unknown_model_are_errors_at_once_and_another_failure_is_retried() {
    for (turn, said, prompts) in [
        ("refuses -32000 no", "log in", 1),
        ("refuses 403 no", "log in", 1),
        (
            "refuses -32603 'Your credit balance is too low'",
            "no credit",
            1,
        ),
        ("refuses -32603 'Model not found: big'", "another model", 1),
        ("refuses -32603 'it broke'", "failed 3 times: it broke", 3),
        ("answers '{}'", "no `stopReason`", 3),
    ] {
        let project = fake(turn);
        project.run_with(AGENT, &DONE).ends("error", 1).says(said);
        assert_eq!(project.heard("session/prompt").len(), prompts);
    }
}

#[test]
fn it_logs_in_only_by_a_method_that_needs_no_person() {
    for (method, key, outcome) in [
        (json!({"id": "cached_token"}), "OTHER", "met"),
        (json!({"id": "gemini-api-key"}), "GEMINI_API_KEY", "met"),
        (json!({"id": "gemini-api-key"}), "OTHER", "error"),
        (
            json!({"id": "api-key", "type": "terminal"}),
            "OTHER",
            "error",
        ),
    ] {
        let project = fake("touch done; ends").env(key, "1");
        let agent =
            json!({"protocolVersion": 1, "authMethods": [{"id": "oauth-personal"}, method]});
        project.write("../agent.json", agent.to_string());
        project.write("../logged-out", "");
        project.run_with(AGENT, &DONE).ends(outcome, 1);
        assert_lacks(project.read("../heard"), "oauth-personal");
    }
}

#[test]
fn a_full_context_starts_afresh_and_a_turn_that_ends_early_is_judged() {
    let project = fake("[ $turn = 2 ] && touch done && says 'Half a'; ends max_tokens");
    project
        .run_with(AGENT, &DONE)
        .ends("met", 1)
        .says("context is full")
        .says("ended the turn early (max_tokens)");
    assert_eq!(project.heard("session/new").len(), 2);
}

#[test]
fn a_turn_that_hangs_is_cancelled_and_keeps_what_was_said() {
    let project = fake("echo stuck >&2; says 'So far'");
    let run = project.run_with(AGENT, &with(&["--turn-timeout", "2s", "--max-turns", "1"]));
    assert_eq!(
        run.ends("limit", 1)
            .says("stderr ended with: stuck")
            .events("worker_message")[0]["text"],
        "So far"
    );
    assert_eq!(
        project.heard("session/cancel"),
        [json!({"sessionId": "ours"})]
    );
}

#[test]
fn an_agent_that_is_missing_too_new_crashes_or_babbles_gives_a_clear_outcome() {
    Project::new()
        .run_with(AGENT, &DONE)
        .ends("error", 1)
        .says("cannot start `agent`");
    let newer = fake("ends");
    newer.write("../agent.json", r#"{"protocolVersion":2}"#);
    newer
        .run_with(AGENT, &DONE)
        .ends("error", 1)
        .says("speaks version 2");
    fake("echo segfault >&2; exit 9")
        .run_with(AGENT, &DONE)
        .ends("error", 1)
        .says("code 9: segfault");
    fake("yes rubbish")
        .run_with(AGENT, &DONE)
        .ends("error", 1)
        .says("other than its protocol");
}

const OPENCODE: &str = "acp:opencode acp";

fn opencode(model: &Model, shell_permission: &str) -> Project {
    let project = Project::new().with_real_agents(model);
    let provider = json!({
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": format!("{}/v1", model.url()), "apiKey": "dummy"},
        "models": {"m": {"cost": {"input": 1000, "output": 0}, "limit": {"context": 100_000, "output": 1000}}},
    });
    let config = json!({"model": "mock/m", "permission": {"bash": shell_permission}, "provider": {"mock": provider}});
    project.write("../home/.config/opencode/opencode.json", config.to_string());
    project
}

/// Runs one command a turn, which adds a line to `steps`.
fn stepping_model() -> Model {
    Model::scripted(|_, request| {
        let body: Value = request.body_json().unwrap();
        if body["tools"].is_array()
            && body["messages"].as_array().unwrap().last().unwrap()["role"] == "user"
        {
            Answer::tool(
                "bash",
                json!({"command": "echo step >> steps; echo stepped", "description": "a step"}),
            )
        } else {
            Answer::text("One more step is done.")
        }
    })
}

#[test]
#[ignore = "needs the real agents, which .ci/run installs"]
fn a_real_agent_works_to_met_across_a_resume() {
    let model = stepping_model();
    let project = opencode(&model, "allow");
    let run = project
        .run_with(
            OPENCODE,
            &[&THREE_STEPS[..], &["--max-turns", "2"]].concat(),
        )
        .ends("limit", 2);
    assert_has(&run.events("tool_call")[0]["input"], "echo step >> steps");
    assert_eq!(run.events("tool_result")[0]["output"], "stepped\n");
    assert_eq!(
        run.events("worker_message")[0]["text"],
        "One more step is done."
    );
    project.goalpost(&["resume", "--json"]).ends("met", 1);
    let last = model
        .bodies()
        .into_iter()
        .rfind(|body| body["tools"].is_array())
        .unwrap()["messages"]
        .to_string();
    assert_eq!(
        (
            last.matches("<condition>").count(),
            last.matches("has now resumed").count()
        ),
        (3, 1)
    );
    let cost = project.status()["lifetime"]["cost"].as_f64().unwrap();
    assert!((cost - 6.0 * 0.1).abs() < 0.001, "{cost}");
}

#[test]
#[ignore = "needs the real agents, which .ci/run installs"]
fn a_real_agent_asks_for_permission() {
    let model = stepping_model();
    let project = opencode(&model, "ask");
    project
        .run_with(
            OPENCODE,
            &["--check", "test -f steps", "--evaluator", "none"],
        )
        .ends("blocked", 1);
    assert!(!project.path("steps").exists());
    project.on_terminal(&["resume"], "Allow it?", "y\n");
    assert_eq!(project.status()["state"], "met");
}

#[test]
#[ignore = "needs the real agents, which .ci/run installs"]
fn a_real_agent_meets_a_login_failure() {
    let model = Model::answering([Answer::error(401, "Incorrect API key provided")]);
    let run = opencode(&model, "allow")
        .run_with(OPENCODE, &DONE)
        .ends("error", 1)
        .says("login was refused");
    assert!(run.events("notice").is_empty());
}

#[test]
fn a_command_that_completed_is_not_taken_to_have_succeeded() {
    let project = fake(
        r#"updates tool_call '"toolCallId":"a","kind":"execute","status":"completed","rawOutput":{"metadata":{"exit":3}}'
        updates tool_call '"toolCallId":"b","kind":"execute","status":"completed"'; touch done; ends"#,
    );
    let results = project
        .run_with(AGENT, &DONE)
        .ends("met", 1)
        .events("tool_result");
    assert_eq!(results[0]["failed"], true);
    assert_has(&results[1]["output"], "exit code unknown");
}

#[test]
fn the_log_names_an_unknown_update_and_holds_no_piece_of_a_streamed_secret() {
    let turn = r#"updates from_the_future '"a":1'; says zK93mQp7; says Lw02XbVt; touch done; ends"#;
    let project = fake(turn)
        .env("MY_API_TOKEN", "zK93mQp7Lw02XbVt")
        .env("GOALPOST_LOG", "trace");
    let run = project.run_with(AGENT, &DONE).ends("met", 1);
    assert_has(&run.stderr, "from_the_future");
    assert_has(&run.stderr, "kind=session/update");
    assert_lacks(&run.stderr, "zK93mQp7");
}

#[test]
fn the_log_masks_a_token_between_colour_codes_in_json() {
    let token = ["sk-ant-api03-", &"Xy7Qm2Lw".repeat(6)].concat();
    let project = fake(r"cat ../stray.json; touch done; ends").env("GOALPOST_LOG", "warn");
    let stray = json!({"id": 999, "result": format!("\x1b[32m{token}\x1b[0m")});
    project.write("../stray.json", format!("{stray}\n"));
    let run = project.run_with(AGENT, &DONE).ends("met", 1);
    assert_has(&run.stderr, "[masked:");
    assert_lacks(&run.stderr, "Xy7Qm2Lw");
}
