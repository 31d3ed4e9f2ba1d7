//! Model services, each played by a mock that refuses what the real one is documented to refuse.

use serde_json::{Value, json};
use wiremock::{Request, ResponseTemplate};

use crate::support::servers::{self, Scripted};
use crate::support::{Answer, DONE, Model, Project, assert_has, assert_lacks};

const USE_RESPONSES: &str = "Function tools with reasoning_effort are not supported in \
    /v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'.";

fn service(answer: impl Fn(&Request, Value) -> Answer + Send + Sync + 'static) -> Model {
    Model::scripted(move |_, request| answer(request, request.body_json().unwrap()))
}

fn reply(body: Value) -> Answer {
    ResponseTemplate::new(200).set_body_json(body).into()
}

/// `keys` are more lines of the provider `mine`.
fn served_by(model: &Model, keys: &str) -> Project {
    let project = Project::new().env("MY_KEY", "key-0123456789abcdef");
    let url = model.url();
    let provider = format!(
        "[providers.mine]\nmodel = 'm'\nkey-env = 'MY_KEY'\n{}",
        keys.replace("URL", &url)
    );
    project.write("../home/.config/goalpost/config.toml", provider);
    project
}

fn write_done() -> Value {
    json!({"path": "done", "content": "1"})
}

#[test]
fn a_model_that_refuses_tools_on_chat_completions_works_through_responses_with_its_reasoning() {
    let model = service(|request, body| {
        let thought = json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "opaque"});
        let call = json!({"type": "function_call", "id": "fc_1", "call_id": "c", "name": "write_file", "arguments": write_done().to_string()});
        match body["input"].as_array().map(Vec::as_slice) {
            None => Answer::error(400, USE_RESPONSES),
            _ if request.url.path() != "/v1/responses" || body["store"] != false => {
                Answer::error(400, "no")
            }
            Some([_]) => reply(json!({"status": "completed", "output": [thought, call]})),
            Some([_, reasoning, _, result])
                if *reasoning == thought && result["call_id"] == "c" =>
            {
                Answer::text("Done.")
            }
            Some(_) => Answer::error(
                400,
                "Item 'fc_1' was provided without its required 'reasoning' item.",
            ),
        }
    });
    let project = served_by(&model, "api = 'openai'\nbase-url = 'URL/v1'");
    let flags = [&DONE[..], &["--auto"]].concat();
    project
        .run_with("builtin:mine:m", &flags)
        .ends("met", 1)
        .says("Done.");
    assert_eq!(
        model.bodies()[1]["include"],
        json!(["reasoning.encrypted_content"])
    );
}

#[test]
fn a_gateway_without_responses_and_a_model_without_reasoning_still_work() {
    for has_responses in [false, true] {
        let model = service(move |request, body| match request.url.path() {
            "/v1/responses" if !has_responses => Answer::error(404, "Not Found"),
            "/v1/responses" if body["include"].is_array() => {
                Answer::error(400, "Encrypted content is not supported with this model.")
            }
            "/v1/chat/completions" if body["reasoning_effort"] != "none" => {
                Answer::error(400, USE_RESPONSES)
            }
            _ if body.to_string().contains("call_") => Answer::text("Done."),
            _ => Answer::tool("write_file", write_done()),
        });
        let project = served_by(&model, "api = 'openai'\nbase-url = 'URL/v1'");
        project
            .run_with("builtin:mine:m", &[&DONE[..], &["--auto"]].concat())
            .ends("met", 1);
    }
}

#[test]
fn what_a_server_adds_to_the_assistants_message_is_sent_back() {
    let model = service(|_, body| {
        let function = json!({"name": "write_file", "arguments": write_done().to_string()});
        let call = json!({"id": "c", "type": "function", "function": function, "extra_content": {"google": {"thought_signature": "s"}}});
        let message = json!({"role": "assistant", "content": null, "reasoning_content": "Hm.", "tool_calls": [call]});
        match body["messages"].get(2) {
            None => {
                reply(json!({"choices": [{"message": message, "finish_reason": "tool_calls"}]}))
            }
            Some(sent) if sent["reasoning_content"] == "Hm." && sent["tool_calls"][0] == call => {
                Answer::text("Done.")
            }
            Some(_) => Answer::error(400, "Function call is missing a thought_signature."),
        }
    });
    let project = served_by(&model, "api = 'openai'\nbase-url = 'URL/v1'");
    project
        .run_with("builtin:mine:m", &[&DONE[..], &["--auto"]].concat())
        .ends("met", 1);
}

#[test]
fn a_schema_that_is_refused_goes_in_the_prompt() {
    for (api, field, refusal) in [
        (
            "openai",
            "response_format",
            "This response_format type is unavailable now",
        ),
        (
            "openai-responses",
            "text",
            "'text.format' of type 'json_schema' is not supported with this model.",
        ),
        (
            "anthropic",
            "output_config",
            "output_config.format: Extra inputs are not permitted",
        ),
    ] {
        let model = service(move |_, body| {
            if body[field].is_null() {
                Answer::verdict("met")
            } else {
                Answer::error(400, refusal)
            }
        });
        let project = served_by(&model, &format!("api = '{api}'\nbase-url = 'URL/v1'"));
        project.run("true", &["--evaluator", "mine"]).ends("met", 1);
        assert_has(&model.bodies()[1], "It has this schema");
    }
}

#[test]
fn a_server_that_refuses_both_names_of_the_limit_is_not_asked_for_ever() {
    let model = Model::answering([Answer::error(
        422,
        "extra_forbidden: max_completion_tokens, max_tokens",
    )]);
    let project = served_by(&model, "api = 'openai'\nbase-url = 'URL/v1'");
    project
        .run("true", &["--evaluator", "mine"])
        .ends("error", 1);
    assert_eq!(model.requests().len(), 2);
}

#[test]
fn a_reply_that_failed_its_schema_or_was_cut_off_is_never_a_verdict() {
    let Answer::Text(met) = Answer::verdict("met") else {
        unreachable!()
    };
    let message = json!({"type": "message", "content": [{"type": "output_text", "text": met}]});
    for (api, body) in [
        (
            "anthropic",
            json!({"content": [{"type": "text", "text": met}], "stop_reason": "schema_enforcement_failed"}),
        ),
        (
            "openai-responses",
            json!({"output": [message], "status": "incomplete"}),
        ),
        (
            "openai-responses",
            json!({"output": [message], "status": "failed"}),
        ),
    ] {
        let model = Model::answering([reply(body)]);
        let project = served_by(&model, &format!("api = '{api}'\nbase-url = 'URL/v1'"));
        project
            .run("true", &["--evaluator", "mine", "--retry-for", "0"])
            .ends("error", 1);
    }
}

#[test]
fn headers_a_key_in_another_header_and_a_query_are_sent() {
    let model = Model::saying("met");
    let keys = "api = 'openai'\nbase-url = 'URL/v1/?api-version=1'\nkey-header = 'api-key'\nheaders = { x-team = 'shop' }";
    served_by(&model, keys)
        .run("true", &["--evaluator", "mine"])
        .ends("met", 1);
    let request = &model.requests()[0];
    assert_eq!(request.url.query(), Some("api-version=1"));
    assert_eq!(
        [&request.headers["api-key"], &request.headers["x-team"]],
        ["key-0123456789abcdef", "shop"]
    );
    assert!(!request.headers.contains_key("authorization"));
    let keys = "api = 'openai'\nbase-url = 'URL'\nheaders = { 'a b' = '1' }";
    served_by(&model, keys)
        .run("true", &["--evaluator", "mine"])
        .exits(2)
        .says("`a b`");
}

#[test]
fn anthropics_own_variables_for_a_token_and_for_headers_are_honoured_and_kept_from_checks() {
    let model = Model::saying("met");
    let project = Project::new()
        .judged_by(&model)
        .env("ANTHROPIC_API_KEY", "")
        .env("ANTHROPIC_AUTH_TOKEN", "token-0123456789abcdef")
        .env(
            "ANTHROPIC_CUSTOM_HEADERS",
            "anthropic-workspace-id: wrkspc_1\r\n\nX-Url: https://a.example",
        );
    project
        .run("true", &["--check", "env > ../seen"])
        .ends("met", 1);
    let headers = &model.requests()[0].headers;
    let sent = ["authorization", "anthropic-workspace-id", "x-url"].map(|name| &headers[name]);
    assert_eq!(
        sent,
        [
            "Bearer token-0123456789abcdef",
            "wrkspc_1",
            "https://a.example"
        ]
    );
    assert_lacks(project.read("../seen"), "0123456789");
    assert_lacks(project.read("../seen"), "wrkspc_1");
}

/// The mock plays the proxy, so that the service has an address which is not this machine's.
fn behind_a_proxy(model: &Model) -> Project {
    served_by(
        model,
        "api = 'openai'\nbase-url = 'http://models.invalid/v1'",
    )
    .env("HTTP_PROXY", &model.url())
}

#[test]
fn a_key_that_cannot_judge_is_found_before_the_first_turn_and_before_a_resume() {
    for (status, refusal) in [
        (401, "Incorrect API key provided"),
        (429, "You exceeded your current quota: insufficient_quota"),
        (404, "The model `m` does not exist"),
    ] {
        let model = Model::answering([Answer::error(status, refusal)]);
        for role in ["evaluator", "reviewer"] {
            let judge = Model::saying("met");
            let project = behind_a_proxy(&model).judged_by(&judge);
            project
                .run("touch ran", &[&format!("--{role}"), "mine"])
                .exits(2)
                .says(refusal)
                .says(&format!("--{role}"));
            assert!(!project.path("ran").exists());
        }
    }

    let revoked = Answer::error(401, "Incorrect API key provided");
    let model = Model::answering([Answer::text("{}"), Answer::verdict("not_met"), revoked]);
    let project = behind_a_proxy(&model);
    project
        .run(
            "echo >> turns",
            &["--evaluator", "mine", "--max-turns", "1"],
        )
        .ends("limit", 1);
    project
        .goalpost(&["resume"])
        .exits(2)
        .says("Incorrect API key");
    assert_eq!(project.read("turns"), "\n");
}

#[test]
fn an_outage_at_the_start_does_not_refuse_the_goal() {
    let model = Model::answering([Answer::error(503, "busy"), Answer::verdict("met")]);
    behind_a_proxy(&model)
        .run("touch work", &["--evaluator", "mine"])
        .ends("met", 1);
}

#[test]
fn a_local_server_is_asked_only_for_its_list_of_models_before_the_first_turn() {
    let server = Scripted::start(|_, stream| servers::reply(stream, "401 Unauthorized", b"{}"));
    let project = Project::new().env("OPENAI_BASE_URL", &server.url("v1"));
    project
        .run("touch ran", &["--evaluator", "openai"])
        .exits(2)
        .says("no turn has been taken");
    assert!(server.heard().starts_with("get /v1/models "));
    assert_lacks(server.heard(), "post ");
}
