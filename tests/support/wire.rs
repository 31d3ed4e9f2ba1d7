//! Encodes an [`Answer`] for the API that was called. Each uses 100 input and 10 output tokens.

use serde_json::{Value, json};
use wiremock::{Request, ResponseTemplate};

use super::Answer;

pub fn respond(answer: Answer, number: usize, request: &Request) -> ResponseTemplate {
    let (text, tool) = match answer {
        Answer::Http(response) => return *response,
        Answer::Text(text) => (text, None),
        Answer::Tool(name, input) => (String::new(), Some((name, input))),
    };
    let body: Value = request.body_json().unwrap_or_default();
    let (whole, events) = match request.url.path() {
        "/v1/messages" => messages(number, &body["model"], &text, tool),
        "/v1/chat/completions" => chat(number, &text, tool),
        "/v1/responses" => responses(number, &text, tool),
        _ => return ResponseTemplate::new(404),
    };
    if body["stream"] != true {
        return ResponseTemplate::new(200).set_body_json(whole);
    }
    let event = |event: &Value| match (event["type"].as_str(), event.as_str()) {
        (Some(kind), _) => format!("event: {kind}\ndata: {event}\n\n"),
        (_, Some(word)) => format!("data: {word}\n\n"),
        _ => format!("data: {event}\n\n"),
    };
    ResponseTemplate::new(200).set_body_raw(
        events.iter().map(event).collect::<String>(),
        "text/event-stream",
    )
}

type Call = Option<(String, Value)>;

fn messages(number: usize, model: &Value, text: &str, tool: Call) -> (Value, Vec<Value>) {
    let block;
    let opening;
    let delta;
    let stop = if tool.is_some() {
        "tool_use"
    } else {
        "end_turn"
    };
    if let Some((name, input)) = tool {
        let id = format!("toolu_{number}");
        block = json!({"type": "tool_use", "id": id, "name": name, "input": input});
        opening = json!({"type": "tool_use", "id": id, "name": name, "input": {}});
        delta = json!({"type": "input_json_delta", "partial_json": input.to_string()});
    } else {
        block = json!({"type": "text", "text": text});
        opening = json!({"type": "text", "text": ""});
        delta = json!({"type": "text_delta", "text": text});
    }
    let message = |content: Value, stop: Value, output: u32| {
        json!({
            "id": format!("msg_{number}"), "type": "message", "role": "assistant", "model": model,
            "content": content, "stop_reason": stop, "usage": {"input_tokens": 100, "output_tokens": output},
        })
    };
    let events = vec![
        json!({"type": "message_start", "message": message(json!([]), Value::Null, 1)}),
        json!({"type": "content_block_start", "index": 0, "content_block": opening}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 10}}),
        json!({"type": "message_stop"}),
    ];
    (message(json!([block]), stop.into(), 10), events)
}

fn chat(number: usize, text: &str, tool: Call) -> (Value, Vec<Value>) {
    let (finish, message) = match tool {
        Some((name, input)) => {
            let function = json!({"name": name, "arguments": input.to_string()});
            let call = json!({"index": 0, "id": format!("call_{number}"), "type": "function", "function": function});
            (
                "tool_calls",
                json!({"role": "assistant", "content": null, "tool_calls": [call]}),
            )
        }
        None => ("stop", json!({"role": "assistant", "content": text})),
    };
    let completion = |field: &str| {
        json!({
            "id": format!("chat_{number}"), "created": 1, "model": "mock",
            "choices": [{"index": 0, field: message, "finish_reason": finish}],
            "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
        })
    };
    (
        completion("message"),
        vec![completion("delta"), json!("[DONE]")],
    )
}

fn responses(number: usize, text: &str, tool: Call) -> (Value, Vec<Value>) {
    let item = match tool {
        Some((name, input)) => {
            json!({"type": "function_call", "call_id": format!("call_{number}"), "name": name, "arguments": input.to_string()})
        }
        None => {
            json!({"type": "message", "id": format!("msg_{number}"), "role": "assistant", "content": [{"type": "output_text", "text": text}]})
        }
    };
    let usage = json!({"input_tokens": 100, "output_tokens": 10, "total_tokens": 110});
    let response = json!({"id": format!("resp_{number}"), "output": [item], "usage": usage});
    let events = vec![
        json!({"type": "response.created", "response": {"id": response["id"]}}),
        json!({"type": "response.output_item.done", "output_index": 0, "item": item}),
        json!({"type": "response.completed", "response": response}),
    ];
    (response, events)
}
