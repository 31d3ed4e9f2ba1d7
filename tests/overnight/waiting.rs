//! Usage limits, outages, sleep and Ctrl-Z.

use std::time::Duration;

use jiff::Timestamp;
use rustix::process::Signal;
use serde_json::{Value, json};
use wiremock::ResponseTemplate;

use crate::support::{Answer, DONE, Model, Project, assert_has, eventually, with};

/// The limits are shorter than the waits, which must spend none of them.
const SHORT_LIMITS: [&str; 6] = [
    "--max-time",
    "3s",
    "--turn-timeout",
    "3s",
    "--max-turns",
    "1",
];

fn fake_claude(turn: &str) -> Project {
    let project = Project::new();
    project.write_program("../bin/claude", include_str!("../agents/claude.sh"));
    project.write("../turn.sh", turn);
    project
}

#[test]
fn claudes_limit_is_shown_notified_and_waited_out_in_the_same_conversation() {
    let project = fake_claude(
        r#"[ $turn = 2 ] && touch done && ends && continue
        echo '{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":'$(($(date +%s) + 5))'}}'
        echo '{"type":"assistant","error":"rate_limit","message":{}}'
        ends ',"is_error":true,"result":"You have hit your session limit, resets Jan 1, 3am"'"#,
    );
    let notify = format!(
        "notify = 'echo $GOALPOST_STATE >> {}'",
        project.path("../told").display()
    );
    project.write("../home/.config/goalpost/config.toml", notify);
    let running = project.start_with("claude", &with(&SHORT_LIMITS));
    project.wait_for("../told");
    assert!(project.status()["waiting_until"].is_string());
    project
        .goalpost(&["status"])
        .says("has reached a usage limit");
    let run = running.finish().ends("met", 1);
    assert_eq!(run.events("usage_limit").len(), 1);
    assert_eq!(project.read("../told"), "waiting\nmet\n");
    assert_has(
        project.read("../arguments").lines().nth(1).unwrap(),
        "--resume",
    );
    assert!(project.status()["elapsed_seconds"].as_u64() < Some(4));
}

#[test]
fn a_limit_that_resets_too_late_ends_the_run_and_keeps_its_conversation() {
    let project = Project::with_rpc_agent(
        "codex",
        include_str!("../agents/codex.sh"),
        "[ $turn = 2 ] && touch done && ends || fails usageLimitExceeded 'You have hit your usage limit. Try again in 3 days.'",
    );
    project
        .run_with("codex", &DONE)
        .ends("limit", 1)
        .says("past --max-quota-wait");
    project.goalpost(&["resume", "--json"]).ends("met", 1);
    assert_eq!(project.heard("thread/start").len(), 1);
}

#[test]
fn an_acp_agent_that_cannot_resume_keeps_its_session_through_a_limit_and_an_outage() {
    let project = Project::with_rpc_agent(
        "agent",
        include_str!("../agents/acp.sh"),
        "case $turn in
        1) refuses 429 'You have exhausted your capacity on this model. Your quota will reset after 1s.';;
        2|3|4) refuses -32603 'The service is overloaded';;
        *) touch done; ends;;
        esac",
    );
    project.write(
        "../agent.json",
        r#"{"protocolVersion":1,"agentCapabilities":{}}"#,
    );
    project.write("../session.json", r#"{"sessionId":"ours"}"#);
    let run = project.run_with("acp:agent", &DONE).ends("met", 1);
    assert_eq!(run.events("usage_limit").len(), 1);
    assert_eq!(project.heard("session/new").len(), 1);
}

#[test]
fn each_outage_of_a_long_turn_is_ridden_out_afresh() {
    let project = fake_claude(
        r#"says '{"type":"tool_use","name":"Bash","input":{}}'; sleep 1.2
        [ $turn = 4 ] && touch done && ends || fails server_error"#,
    );
    project
        .run_with("claude", &with(&["--retry-for", "1s"]))
        .ends("met", 1);
}

#[test]
fn a_models_limit_is_waited_out_unless_the_user_says_not_to() {
    let limited = || Answer::from(ResponseTemplate::new(429).insert_header("retry-after", "4"));
    let model = Model::answering([limited(), Answer::verdict("met"), limited()]);
    let project = Project::new().judged_by(&model);
    let flags = [&SHORT_LIMITS[..], &["--retry-for", "1s"]].concat();
    project
        .run("true", &flags)
        .ends("met", 1)
        .says("The evaluator has reached a usage limit");
    let flags = ["--retry-for", "1s", "--max-quota-wait", "0"];
    project
        .run("true", &flags)
        .ends("limit", 1)
        .says("past --max-quota-wait");
}

#[test]
fn ctrl_z_stops_the_worker_and_the_clock() {
    let project = Project::new();
    let script = "while [ ! -e ../go ]; do echo >> ../ticks; sleep 0.05; done; touch done";
    let running = project.start(script, &with(&SHORT_LIMITS));
    project.wait_for("../ticks");
    running.signal(Signal::TSTP);
    let file = format!("/proc/{}/stat", running.0.as_ref().unwrap().id());
    eventually("the stop", || {
        std::fs::read_to_string(&file).map_or(true, |stat| stat.contains(") T "))
    });
    let before = project.read("../ticks");
    std::thread::sleep(Duration::from_secs(4));
    assert_eq!(project.read("../ticks"), before);
    project.write("../go", "");
    running.signal(Signal::CONT);
    let run = running.finish().ends("met", 1);
    assert!(run.events("time_skipped")[0]["seconds"].as_f64() > Some(3.5));
}

/// Answers with `refusal` until `reset`, and then has the agent make `done` with `tool`.
fn limited_until(
    reset: impl Fn() -> Timestamp + Send + Sync + 'static,
    refusal: fn(i64) -> ResponseTemplate,
    tool: Answer,
) -> Model {
    Model::scripted(move |_, request| {
        let body = String::from_utf8_lossy(&request.body);
        if Timestamp::now() < reset() {
            refusal(reset().as_second()).into()
        } else if body.contains("touch done") {
            Answer::text("Done.")
        } else {
            tool.clone()
        }
    })
}

/// The time of the reset is counted from the first request, however long the agent takes to start.
fn in_a_few_seconds() -> impl Fn() -> Timestamp + Send + Sync {
    let reset = std::sync::OnceLock::new();
    move || *reset.get_or_init(|| Timestamp::from_second(Timestamp::now().as_second() + 8).unwrap())
}

fn prompts_in_last_request(model: &Model, list: &str) -> usize {
    let has_prompt = |body: &Value| body[list].to_string().contains("<condition>");
    let body = model.bodies().into_iter().rfind(has_prompt).unwrap();
    body[list].to_string().matches("<condition>").count()
}

#[test]
#[ignore = "needs the real agents, which .ci/run installs"]
fn the_real_claude_code_rides_out_a_subscriptions_limit() {
    let refusal = |reset: i64| {
        ResponseTemplate::new(429)
            .insert_header("anthropic-ratelimit-unified-status", "rejected")
            .insert_header(
                "anthropic-ratelimit-unified-representative-claim",
                "five_hour",
            )
            .insert_header("anthropic-ratelimit-unified-reset", reset.to_string())
            .set_body_json(
                json!({"type": "error", "error": {"type": "rate_limit_error", "message": "Error"}}),
            )
    };
    let model = limited_until(
        in_a_few_seconds(),
        refusal,
        Answer::tool("Bash", json!({"command": "touch done"})),
    );
    let project = Project::new()
        .with_real_agents(&model)
        .env("ANTHROPIC_API_KEY", "")
        .env("CLAUDE_CODE_OAUTH_TOKEN", "sk-ant-oat01-test-0123456789");
    let run = project
        .run_with("claude", &with(&["--", "--allowedTools", "Bash"]))
        .ends("met", 1);
    assert_has(
        &run.events("usage_limit")[0]["text"],
        "hit your 5-hour limit",
    );
    assert_eq!(prompts_in_last_request(&model, "messages"), 2);
}

#[test]
#[ignore = "needs the real agents, which .ci/run installs"]
fn the_real_codex_rides_out_a_subscriptions_limit() {
    let refusal = |reset: i64| {
        let error = json!({"type": "usage_limit_reached", "plan_type": "plus", "resets_at": reset});
        ResponseTemplate::new(429).set_body_json(json!({"error": error}))
    };
    let model = limited_until(
        in_a_few_seconds(),
        refusal,
        Answer::tool("exec_command", json!({"cmd": "touch done"})),
    );
    let project = Project::new().with_real_agents(&model);
    let run = project.run_with("codex", &with(&["--auto"])).ends("met", 1);
    assert_has(
        &run.events("usage_limit")[0]["text"],
        "hit your usage limit",
    );
    assert!(prompts_in_last_request(&model, "input") >= 2);
}
