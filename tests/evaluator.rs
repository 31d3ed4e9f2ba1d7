//! Tests the evaluator's requests, and every way in which it can fail.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use wiremock::ResponseTemplate;

use crate::support::{Answer, CONDITION, Model, Project, assert_has};

const COUNTED: &str = "echo >> ../turns";

#[test]
fn each_provider_gets_its_key_and_a_schema() {
    let model = Model::saying("met");
    let project = Project::new()
        .judged_by(&model)
        .env("OPENAI_API_KEY", "sk-openai-0123456789")
        .env("TEAM_KEY", "team-0123456789");
    let provider = format!(
        "[providers.team]\napi = 'openai'\nbase-url = '{}/v1/'\nkey-env = 'TEAM_KEY'\nmodel = 'judge'",
        model.url()
    );
    project.write("../home/.config/goalpost/config.toml", provider);
    for evaluator in ["anthropic:small", "openai:qwen3:8b", "team"] {
        project
            .run("true", &["--evaluator", evaluator])
            .ends("met", 1)
            .says("\"tokens\":110");
    }
    let requests = model.requests();
    let bodies = model.bodies();
    assert_eq!(requests[0].headers["x-api-key"], "sk-ant-test-0123456789");
    assert_eq!(requests[0].headers["anthropic-version"], "2023-06-01");
    assert_eq!(
        requests[1].headers["authorization"],
        "Bearer sk-openai-0123456789"
    );
    assert_eq!(
        requests[2].headers["authorization"],
        "Bearer team-0123456789"
    );
    assert_eq!(
        bodies
            .iter()
            .map(|body| body["model"].clone())
            .collect::<Vec<_>>(),
        ["small", "qwen3:8b", "judge"]
    );
    let schema = &bodies[0]["output_config"]["format"]["schema"];
    assert_eq!(
        schema["required"],
        serde_json::json!(["parts", "reason", "verdict"])
    );
    assert_eq!(
        *schema,
        bodies[1]["response_format"]["json_schema"]["schema"]
    );
    assert!(bodies.iter().all(|body| body.get("tools").is_none()));
}

#[test]
fn a_missing_key_or_an_unknown_provider_starts_no_turn() {
    Project::new()
        .run("true", &["--evaluator", "anthropic"])
        .exits(2)
        .says("ANTHROPIC_API_KEY");
    Project::new()
        .run("true", &["--evaluator", "antropic"])
        .exits(2)
        .says("did you mean `anthropic`");
}

#[test]
fn a_hebrew_condition_of_4000_characters_and_a_flood_fit_the_request() {
    let model = Model::saying("not_met");
    let project = Project::new().judged_by(&model);
    let condition = "ש".repeat(4000);
    let worker = "for file in a b c; do yes \"turn $GOALPOST_TURN $file\" | head -n 20000 | tee $file; done; echo my last words";
    project
        .run(
            worker,
            &[
                "--max-turns",
                "4",
                "--check",
                "yes failing | head -n 9999; exit 1",
                CONDITION,
                &condition,
            ],
        )
        .ends("limit", 4);
    assert!(
        model
            .requests()
            .iter()
            .all(|request| request.body.len() <= 24_000)
    );
    for part in [
        &condition,
        "Turn 4",
        "check check (required): fail",
        "my last words",
        "added \"c\"",
        "was not met",
        "cut",
    ] {
        assert_has(&model.prompts()[3], part);
    }
    project
        .run("true", &[CONDITION, &format!("{condition}ש")])
        .exits(2)
        .says("4001 characters");
    project
        .run(
            "true",
            &["--evaluator-bytes", "9000", CONDITION, &condition],
        )
        .exits(2)
        .says("--evaluator-bytes");
}

#[test]
fn the_condition_can_come_from_stdin() {
    let model = Model::saying("met");
    let project = Project::new().judged_by(&model);
    project.write("../condition", "\u{feff}say \"$HOME\"\r\n{{ twice }}\r\n");
    project.sh("goalpost run - --worker cmd:true < ../condition");
    assert_has(
        &model.prompts()[0],
        "<condition>\nsay \"$HOME\"\n{{ twice }}\n</condition>",
    );
}

#[test]
fn a_failed_call_or_an_unreadable_reply_retries_the_evaluator_and_never_the_worker() {
    let page = ResponseTemplate::new(200)
        .set_body_string("<html>proxy</html>")
        .into();
    let model = Model::answering([
        Answer::error(529, "overloaded"),
        page,
        Answer::Text("met".to_owned()),
        Answer::verdict("met"),
    ]);
    let project = Project::new().judged_by(&model);
    project.run(COUNTED, &[]).ends("met", 1);
    assert_eq!(
        (model.requests().len(), project.read("../turns").len()),
        (4, 1)
    );
}

#[test]
fn retry_after_is_honoured() {
    let times = Arc::new(Mutex::new(Vec::new()));
    let seen = Arc::clone(&times);
    let model = Model::scripted(move |number, _| {
        seen.lock().unwrap().push(Instant::now());
        if number == 0 {
            ResponseTemplate::new(429)
                .insert_header("Retry-After", "2")
                .into()
        } else {
            Answer::verdict("met")
        }
    });
    Project::new()
        .judged_by(&model)
        .run("true", &[])
        .ends("met", 1);
    let times = times.lock().unwrap();
    assert!(times[1] - times[0] >= Duration::from_secs(2));
}

#[test]
fn login_credit_and_an_unknown_model_are_errors_at_once() {
    for (status, message, cause) in [
        (
            401,
            "invalid x-api-key sk-ant-test-0123456789",
            "check ANTHROPIC_API_KEY (HTTP 401: invalid x-api-key [masked:",
        ),
        (400, "Your credit balance is too low", "no credit"),
        (429, "insufficient_quota", "no credit"),
        (404, "model: nope", "no such model"),
    ] {
        let model = Model::answering([Answer::error(status, message)]);
        Project::new()
            .judged_by(&model)
            .run("true", &[])
            .ends("error", 1)
            .says(cause);
        assert_eq!(model.requests().len(), 1);
    }
}

#[test]
fn doubt_is_an_error_after_bounded_retries() {
    for (answer, cause) in [
        (Answer::error(500, "broken"), "gave up after 1s"),
        (Answer::hang(), "--evaluator-timeout"),
        (
            Answer::Text("{\"verdict\": \"met\"".to_owned()),
            "not the JSON that was asked for",
        ),
        (Answer::error(400, "prompt is too long"), "too long"),
    ] {
        let model = Model::answering([answer]);
        Project::new()
            .judged_by(&model)
            .run("true", &["--retry-for", "1s", "--evaluator-timeout", "1s"])
            .ends("error", 1)
            .says(cause);
    }
}

#[test]
fn resume_judges_a_finished_turn_without_paying_for_it_again() {
    let model = Model::answering([Answer::error(401, "expired"), Answer::verdict("met")]);
    let project = Project::new().judged_by(&model);
    project
        .run(&format!("{COUNTED}; echo all done"), &[])
        .ends("error", 1);
    project.goalpost(&["resume", "--json"]).ends("met", 0);
    assert_eq!(project.read("../turns").len(), 1);
    assert_has(&model.prompts()[1], "all done");
}

#[test]
fn a_key_does_not_follow_a_redirect() {
    let elsewhere = Model::saying("met");
    let redirect = ResponseTemplate::new(307)
        .insert_header("Location", format!("{}/v1/messages", elsewhere.url()));
    let model = Model::answering([redirect.into()]);
    Project::new()
        .judged_by(&model)
        .run("true", &[])
        .ends("error", 1);
    assert!(elsewhere.requests().is_empty());
}
