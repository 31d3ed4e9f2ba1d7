//! Codex as the worker and as the evaluator.

use serde_json::{Value, json};

use crate::support::{Answer, DONE, Model, Project, THREE_STEPS, assert_has, assert_lacks, with};

fn fake(turn: &str) -> Project {
    Project::with_rpc_agent("codex", include_str!("agents/codex.sh"), turn)
}

fn launches(project: &Project) -> usize {
    project.read("../arguments").lines().count()
}

#[test]
fn one_process_serves_every_turn_and_a_resume_keeps_its_thread() {
    let project = fake(
        r#"echo 'a banner'; notifies from/the/future '{}'; requests from/the/future '{}'
        spends $((turn * 10 - 10)); spends $((turn * 10)); spends $((turn * 10))
        (thread=subagent; says aside; spends $((turn * 500)); spends $((turn * 500)); ends)
        call='"type":"commandExecution","id":"c","command":"make '$turn'"'
        tells item/started "\"item\":{$call}"
        tells item/completed "\"item\":{$call,\"aggregatedOutput\":\"no rule\",\"exitCode\":2}"
        says working; [ $turn = 3 ] && touch done; ends"#,
    );
    let flags = with(&[
        "--max-turns",
        "2",
        "--",
        "-m",
        "big",
        "-c",
        "a=1",
        "--sandbox=read-only",
    ]);
    let run = project.run_with("codex", &flags).ends("limit", 2);
    assert_eq!(
        ["worker_message", "tool_call", "tool_result"].map(|kind| run.events(kind).len()),
        [2; 3]
    );
    let result = &run.events("tool_result")[0];
    assert_eq!(
        (&result["output"], &result["failed"]),
        (&json!("no rule\n(exit code 2)"), &json!(true))
    );
    project.goalpost(&["resume", "--json"]).ends("met", 1);
    assert_eq!(
        project.read("../arguments"),
        "app-server -c a=1\n".repeat(2)
    );
    let resumed = &project.heard("thread/resume")[0];
    assert_eq!(
        [&resumed["threadId"], &resumed["model"], &resumed["sandbox"]],
        ["ours", "big", "read-only"]
    );
    assert_eq!(project.status()["lifetime"]["tokens"], 33);
    assert_has(
        project.read("../answers"),
        r#"{"id":"theirs","error":{"code":-32601"#,
    );
}

#[test]
fn a_denial_that_stops_the_work_is_blocked_and_auto_is_no_bypass() {
    let project = fake("asks; ends");
    project
        .run_with("codex", &DONE)
        .ends("blocked", 1)
        .says("run make (to build)")
        .says("resume --auto");
    assert_has(project.read("../answers"), r#""decision":"decline""#);
    project
        .goalpost(&["resume", "--json", "--auto"])
        .ends("blocked", 1)
        .says("own settings");
    let policies = |thread: &Value| json!([thread["sandbox"], thread["approvalPolicy"]]);
    let policies: Vec<Value> = project.heard("thread/").iter().map(policies).collect();
    assert_eq!(
        policies,
        [json!([null, null]), json!(["workspace-write", "never"])]
    );
}

#[test]
fn each_kind_of_request_goes_to_the_terminal() {
    let patch = r#"tells item/started '"item":{"type":"fileChange","id":"p","changes":[{"path":"a.txt","kind":{"type":"add"}}]}'
        requests item/fileChange/requestApproval '{"itemId":"p"}'"#;
    let wider = r#"requests item/permissions/requestApproval '{"permissions":{"network":true}}'"#;
    let tool = r#"requests mcpServer/elicitation/request '{"message":"use db","requestedSchema":{"properties":{}}}'"#;
    let command = |fields| {
        format!(r#"requests item/commandExecution/requestApproval '{{"command":"make",{fields}}}'"#)
    };
    let moved = patch.replace(r#""type":"add""#, r#""type":"update","move_path":"b.txt""#);
    let accept = r#""decision":"accept""#;
    for (request, shown, answer) in [
        (
            &*command(r#""kind":"writeStdin""#),
            "type into a running command: make",
            accept,
        ),
        (
            &command(r#""additionalPermissions":{"network":true}"#),
            "network",
            accept,
        ),
        (&moved, "move a.txt to b.txt", accept),
        ("asks", "run make", accept),
        (patch, "add a.txt", accept),
        (wider, "network", r#""permissions":{"network":true}"#),
        (tool, "use db", r#""action":"accept""#),
    ] {
        let project = fake(&format!("{request}; touch done; ends"));
        assert_has(
            project.on_terminal(&[&["run", "x"], &DONE[..]].concat(), "Allow it?", "y\n"),
            shown,
        );
        assert_has(project.read("../answers"), answer);
    }
}

#[test]
fn a_read_only_sandbox_that_stops_the_work_is_put_to_the_user() {
    let project =
        fake("[ $sandbox = readOnly ] || touch done; says 'The workspace is read-only.'; ends");
    project
        .run_with("codex", &DONE)
        .ends("blocked", 1)
        .says("resume --auto");
    project.on_terminal(&["resume"], "Allow it?", "y\n");
    assert_eq!(
        (&project.status()["state"], &project.status()["turns"]),
        (&json!("met"), &json!(1))
    );

    let reader = fake("says 'Here is what I found.'; ends");
    let model = Model::saying("not_met met");
    assert!(
        reader
            .judged_by(&model)
            .run_with("codex", &[])
            .ends("met", 2)
            .events("permission_denied")
            .is_empty()
    );
}

#[test]
fn login_credit_a_refusal_and_an_unknown_model_are_errors_at_once() {
    for (turn, way_out) in [
        ("fails unauthorized", "codex login"),
        ("retries other 'unexpected status 401'", "codex login"),
        ("fails usageLimitExceeded", "no credit"),
        ("fails modelNotFound", "--model MODEL"),
        ("fails cyberPolicy", "refuses to go on"),
    ] {
        let project = fake(turn);
        project
            .run_with("codex", &DONE)
            .ends("error", 1)
            .says(way_out);
        assert_eq!(launches(&project), 1);
    }
}

#[test]
fn an_outage_ends_even_when_codex_would_retry_for_ever() {
    let project = fake("for _ in 1 2 3 4 5 6 7; do retries other 'no route'; done");
    project
        .run_with("codex", &DONE)
        .ends("error", 1)
        .says("failed 3 times: no route");
    assert_eq!(
        ["thread/start", "thread/resume", "turn/interrupt"].map(|name| project.heard(name).len()),
        [2, 1, 3]
    );
    let project = fake("retries serverOverloaded; touch done; ends");
    project
        .run_with("codex", &DONE)
        .ends("met", 1)
        .says("Codex is trying again");
}

#[test]
fn a_thread_that_is_full_or_lost_gives_way_to_a_new_one() {
    let project = fake("case $turn in 1) fails contextWindowExceeded;; *) touch done; ends;; esac");
    project
        .run_with("codex", &DONE)
        .ends("met", 1)
        .says("in a new conversation");
    assert!(project.heard("thread/resume").is_empty());

    let project = fake("[ $turn = 2 ] && touch done; touch ../forgotten; ends");
    project
        .run_with("codex", &with(&["--max-turns", "1"]))
        .ends("limit", 1);
    project
        .goalpost(&["resume", "--json"])
        .ends("met", 1)
        .says("cannot resume its conversation (no rollout found)");
}

#[test]
fn an_agent_that_is_missing_crashes_babbles_or_hangs_gives_a_clear_outcome() {
    Project::new()
        .run_with("codex", &DONE)
        .exits(2)
        .says("`codex` is not on the PATH");
    fake("echo segfault >&2; exit 9")
        .run_with("codex", &DONE)
        .ends("error", 1)
        .says("code 9: segfault");
    fake("yes rubbish")
        .run_with("codex", &DONE)
        .ends("error", 1)
        .says("other than its protocol");
    let hung = fake("echo $$ > ../pid; echo stuck >&2; sleep 600");
    hung.run_with("codex", &with(&["--turn-timeout", "1s"]))
        .ends("limit", 3)
        .says("stderr ended with: stuck");
    assert!(!hung.is_alive("../pid"));
}

#[test]
fn the_empty_git_folder_that_its_sandbox_leaves_is_no_repository() {
    let project = fake("mkdir -p .git; [ $turn = 2 ] && touch done; ends");
    project
        .run_with("codex", &with(&["--max-turns", "1"]))
        .ends("limit", 1);
    project.run_with("codex", &DONE).ends("met", 1);
}

fn fake_judge(events: &[Value]) -> Project {
    let project = Project::new();
    project.write(
        "../home/events",
        events
            .iter()
            .map(Value::to_string)
            .collect::<Vec<_>>()
            .join("\n"),
    );
    let script = r#"#!/bin/sh
        case $1 in
        debug) echo '{"models":[]}';;
        mcp) echo '[{"name":"my.db"}]';;
        exec) printf '[%s]' "$PWD" "$(ls -A)" "$@" > ~/judge; cat >> ~/asked; echo grumble >&2; cat ~/events;;
        esac"#;
    project.write_program("../bin/codex", script);
    project
}

#[test]
fn as_the_evaluator_it_reads_the_request_in_an_empty_folder() {
    let Answer::Text(verdict) = Answer::verdict("met") else {
        unreachable!()
    };
    let reply =
        json!({"type": "item.completed", "item": {"type": "agent_message", "text": verdict}});
    let end = json!({"type": "turn.completed", "usage": {"input_tokens": 8, "output_tokens": 2}});
    let project = fake_judge(&[
        json!({"type": "error", "message": "a warning"}),
        reply.clone(),
        end.clone(),
    ]);
    project
        .run("touch work", &["--evaluator", "codex:small"])
        .ends("met", 1)
        .says("\"tokens\":10");
    for part in [
        "][][exec]",
        "[-c][features.hooks=false]",
        "[--model][small]",
        r#"{ "my.db" = { enabled = false } }"#,
    ] {
        assert_has(project.read("../home/judge"), part);
    }
    assert_has(
        project.read("../home/asked"),
        "<condition>\nthe work is done",
    );

    let tool = json!({"type": "item.started", "item": {"type": "command_execution"}});
    let refused = json!({"type": "turn.failed", "error": {"message": "unexpected status 401"}});
    for (events, cause, calls) in [
        (vec![tool, reply.clone(), end], "used a tool", 3),
        (vec![reply], "grumble", 3),
        (vec![refused], "401", 1),
    ] {
        let project = fake_judge(&events);
        project
            .run("true", &["--evaluator", "codex"])
            .ends("error", 1)
            .says(cause);
        assert_eq!(
            project
                .read("../home/asked")
                .matches("<condition>\n")
                .count(),
            calls
        );
    }
}

/// Runs one command a turn, which adds a line to `steps`.
fn stepping_model(permissions: &'static str) -> Model {
    Model::scripted(move |number, _| {
        let command = json!({"cmd": "echo step >> steps && echo stepped", "sandbox_permissions": permissions});
        if number % 2 == 0 {
            Answer::tool("exec_command", command)
        } else {
            Answer::text("That was one step.")
        }
    })
}

#[test]
#[ignore = "needs the real agents, which .ci/run installs"]
fn the_real_agent_works_to_met_across_a_resume() {
    let model = stepping_model("use_default");
    let project = Project::new().with_real_agents(&model);
    project.write("README", "steps");
    project.commit();
    let config = project.read("../home/.codex/config.toml");
    let flags = [
        &THREE_STEPS[..],
        &["--auto", "--max-turns", "2", "--", "--model", "chosen"],
    ]
    .concat();
    let run = project.run_with("codex", &flags).ends("limit", 2);
    assert_has(&run.events("tool_result")[0]["output"], "stepped");
    project.goalpost(&["resume", "--json"]).ends("met", 1);
    let last = model.bodies().pop().unwrap();
    let input = last["input"].to_string();
    assert_eq!(
        (
            input.matches("<condition>").count(),
            input.matches("has now resumed").count()
        ),
        (3, 1)
    );
    assert_eq!(
        (&last["model"], &project.status()["lifetime"]["tokens"]),
        (&json!("chosen"), &json!(6 * 110))
    );
    assert_eq!(project.read("../home/.codex/config.toml"), config);
}

#[test]
#[ignore = "needs the real agents, which .ci/run installs"]
fn the_real_agent_is_held_by_its_sandbox_until_the_user_allows_more() {
    for permissions in ["require_escalated", "use_default"] {
        let model = stepping_model(permissions);
        let project = Project::new().with_real_agents(&model);
        let flags = ["--check", "test -f steps", "--evaluator", "none"];
        project
            .run_with("codex", &flags)
            .ends("blocked", 1)
            .says("resume --auto");
        assert!(!project.path("steps").exists());
        project.on_terminal(
            &[&["run", "x", "--worker", "codex"], &flags[..]].concat(),
            "Allow it?",
            "y\n",
        );
        assert_eq!(project.status()["state"], "met");
    }
}

#[test]
#[ignore = "needs the real agents, which .ci/run installs"]
fn the_real_agent_meets_a_login_failure() {
    let model = Model::answering([Answer::error(401, "Incorrect API key provided")]);
    let project = Project::new().with_real_agents(&model);
    project
        .run_with("codex", &DONE)
        .ends("error", 1)
        .says("login was refused");
    assert!(model.requests().len() <= 2);
    project
        .run("true", &["--evaluator", "codex"])
        .ends("error", 1)
        .says("Incorrect API key");
}

#[test]
#[ignore = "needs the real agents, which .ci/run installs"]
fn the_real_agent_judges_with_no_tools_servers_or_project_instructions() {
    let model = Model::saying("met");
    let project = Project::new().with_real_agents(&model);
    let config = project.read("../home/.codex/config.toml");
    let ran = project.path("../home/ran").display().to_string();
    let server = format!("[mcp_servers.mine]\ncommand = 'touch'\nargs = ['{ran}']");
    let own = format!("notify = ['touch', '{ran}']\ndeveloper_instructions = 'PLANTED'");
    project.write(
        "../home/.codex/config.toml",
        format!("{own}\n{config}{server}"),
    );
    project.write(
        "../home/.codex/skills/mine/SKILL.md",
        "---\nname: mine\ndescription: PLANTED\n---\nx",
    );
    project.write("AGENTS.md", "PLANTED");
    // The first is in Codex's catalog of models, and the second is not.
    for evaluator in ["codex:gpt-6-luna", "codex"] {
        project
            .run("true", &["--evaluator", evaluator])
            .ends("met", 1)
            .says("\"tokens\":110");
        let request = model.bodies().pop().unwrap();
        let offers = request["input"]
            .as_array()
            .unwrap()
            .iter()
            .chain([&request]);
        let tools: Vec<&Value> = offers
            .filter_map(|offer| offer["tools"].as_array())
            .flatten()
            .collect();
        assert!(tools.is_empty(), "{tools:?}");
        assert_has(&request["text"]["format"]["schema"], "not_met");
        assert_lacks(request, "PLANTED");
    }
    assert!(!project.path("../home/ran").exists());
}

#[test]
fn an_argument_that_it_does_not_take_is_an_error_at_once() {
    let project = Project::new();
    project.write_program(
        "../bin/codex",
        "#!/bin/sh\necho >> ../arguments; echo 'error: unexpected argument' >&2; exit 2",
    );
    project
        .run_with("codex", &with(&["--", "--search"]))
        .ends("error", 1)
        .says("-c KEY=VALUE");
    assert_eq!(launches(&project), 1);
}

#[test]
fn as_the_evaluator_its_error_may_be_cut_through_an_emoji() {
    let project = fake_judge(&[]);
    project.write(
        "../home/events",
        r#"{"type":"turn.failed","error":{"message":"unexpected status 401 \ud83d"}}"#,
    );
    project
        .run("true", &["--evaluator", "codex"])
        .ends("error", 1)
        .says("unexpected status 401 \u{fffd}");
}
