//! The exact bodies that the two APIs are sent, and the replies that must still be readable.

use serde_json::json;

use super::{Api, Cause, Chat, Dialect, Finish, Message, Tool, ToolCall, anthropic, openai};

fn with_chat(body: impl Fn(&Chat<'_>) -> String) -> String {
    let call = ToolCall {
        id: "c".to_owned(),
        name: "t".to_owned(),
        input: json!({"a": 1}),
    };
    let messages = [
        Message::User("go".to_owned()),
        Message::Assistant {
            text: " ".to_owned(),
            calls: vec![call],
            thinking: vec![json!({"type": "thinking", "signature": "s"})],
            original: None,
        },
        Message::ToolResult {
            id: "c".to_owned(),
            output: "no".to_owned(),
            failed: true,
        },
        Message::User("again".to_owned()),
    ];
    let tools = [Tool {
        name: "t",
        description: "d",
        schema: json!({}),
    }];
    body(&Chat {
        system: "s",
        tools: &tools,
        messages: &messages,
        max_tokens: 9,
    })
}

#[test]
fn a_chat_for_the_messages_api_alternates_roles_and_marks_the_cache() {
    let cached = json!({"type": "ephemeral"});
    let expected = json!({
        "model": "m",
        "max_tokens": 9,
        "system": [{"type": "text", "text": "s", "cache_control": cached}],
        "tools": [{"name": "t", "description": "d", "input_schema": {}}],
        "messages": [
            {"role": "user", "content": [{"type": "text", "text": "go"}]},
            {"role": "assistant", "content": [
                {"type": "thinking", "signature": "s"},
                {"type": "tool_use", "id": "c", "name": "t", "input": {"a": 1}},
            ]},
            {"role": "user", "content": [
                {"type": "tool_result", "tool_use_id": "c", "content": "no", "is_error": true},
                {"type": "text", "text": "again", "cache_control": cached},
            ]},
        ],
    });
    assert_eq!(
        with_chat(|chat| anthropic::chat_body("m", chat)),
        expected.to_string()
    );
}

#[test]
fn a_chat_for_chat_completions_follows_the_dialect() {
    let dialect = Dialect::new(Api::Openai, true)
        .adapted_to(Cause::Rejected, "set reasoning_effort")
        .unwrap();
    let function = json!({"name": "t", "description": "d", "parameters": {}});
    let expected = json!({
        "model": "m",
        "max_tokens": 9,
        "tools": [{"type": "function", "function": function}],
        "reasoning_effort": "none",
        "messages": [
            {"role": "system", "content": "s"},
            {"role": "user", "content": "go"},
            {"role": "assistant", "content": " ", "tool_calls": [
                {"id": "c", "type": "function", "function": {"name": "t", "arguments": "{\"a\":1}"}},
            ]},
            {"role": "tool", "tool_call_id": "c", "content": "no"},
            {"role": "user", "content": "again"},
        ],
    });
    assert_eq!(
        with_chat(|chat| openai::chat_body("m", chat, dialect)),
        expected.to_string()
    );
}

#[test]
fn a_remote_server_that_refuses_the_newer_name_of_the_limit_gets_the_older() {
    let refusal = r#"{"type":"extra_forbidden","loc":["body","max_completion_tokens"]}"#;
    let dialect = Dialect::new(Api::Openai, false)
        .adapted_to(Cause::Rejected, refusal)
        .unwrap();
    assert!(with_chat(|chat| openai::chat_body("m", chat, dialect)).contains(r#""max_tokens":9"#));
}

#[test]
fn a_reply_with_odd_fields_is_still_read() {
    let blocks = json!([7, {"type": "new"}, {"type": "text", "text": "yes", "id": 1}]);
    let body = json!({"content": blocks, "stop_reason": null, "usage": {"output_tokens": "3"}});
    assert_eq!(anthropic::reply(&body).unwrap().text, "yes");

    let message = json!({"content": "yes", "refusal": null, "tool_calls": {}});
    let body = json!({"choices": [{"message": message, "finish_reason": "length"}], "usage": 1});
    let reply = openai::reply(&body).unwrap();
    assert_eq!(reply.text, "yes");
    assert_eq!(reply.finish, Finish::Truncated);

    assert!(openai::reply(&json!({"choices": [{"message": null}]})).is_some());
    assert!(openai::reply(&json!({"choices": [{}]})).is_none());
    assert!(anthropic::reply(&json!({"error": "no"})).is_none());
}
