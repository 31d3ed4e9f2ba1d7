//! Tests model services that fail without an HTTP status. `evaluator.rs` tests those that send one.

use std::io::Write;
use std::net::TcpStream;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::json;

use crate::support::servers::{Scripted, reply};
use crate::support::{Project, with};

const MET: &str = r#"{"parts": [{"requirement": "r", "evidence": "e", "met": true}], "reason": "r", "verdict": "met"}"#;
const FAULTS: [&str; 11] = [
    "429", "500", "503", "529", "dropped", "cut", "stalled", "page", "refusal", "half", "overflow",
];

fn say(stream: &mut TcpStream, text: &str, stop: &str) {
    reply(
        stream,
        "200 OK",
        json!({"content": [{"type": "text", "text": text}], "stop_reason": stop})
            .to_string()
            .as_bytes(),
    );
}

fn answer(fault: &str, stream: &mut TcpStream) {
    match fault {
        "none" => say(stream, &format!("```json\n{MET}\n```"), "end_turn"),
        "dropped" => {}
        "cut" | "stalled" => {
            let _ =
                stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 999\r\n\r\n{\"content\": ");
            std::thread::sleep(Duration::from_secs(if fault == "cut" { 0 } else { 60 }));
        }
        "page" => reply(stream, "200 OK", b"<html>Accept the terms to go on</html>"),
        "refusal" => say(stream, MET, "refusal"),
        "half" => say(stream, &MET[..MET.len() - 1], "max_tokens"),
        "overflow" => reply(
            stream,
            "400 Bad Request",
            br#"{"error": {"message": "prompt is too long"}}"#,
        ),
        status => reply(
            stream,
            &format!("{status} Failed"),
            b"<html>Bad gateway</html>",
        ),
    }
}

fn served_by(server: &Scripted) -> Project {
    Project::new()
        .env("ANTHROPIC_BASE_URL", &server.url(""))
        .env("ANTHROPIC_API_KEY", "sk-ant-test-0123456789")
}

/// This worker writes a large file, so that the evaluator's request has something to truncate.
const WORKER: &str = "echo >> ../turns; yes | head -n 9000 > done";
const JUDGED: [&str; 6] = [
    "--evaluator",
    "anthropic",
    "--evaluator-timeout",
    "1s",
    "--retry-for",
    "1s",
];

#[test]
fn a_passing_fault_costs_no_turn() {
    for fault in FAULTS {
        let asked = AtomicUsize::new(0);
        let server = Scripted::start(move |request, stream| {
            answer(
                if request.starts_with("post") && asked.fetch_add(1, Ordering::SeqCst) == 0 {
                    fault
                } else {
                    "none"
                },
                stream,
            );
        });
        served_by(&server).run(WORKER, &JUDGED[..4]).ends("met", 1);
        assert_eq!(
            server.heard().matches("post /v1/messages").count(),
            2,
            "{fault}"
        );
    }
}

#[test]
fn a_lasting_fault_is_an_error_and_resume_judges_the_finished_turn() {
    for fault in FAULTS {
        let project = served_by(&Scripted::start(move |_, stream| answer(fault, stream)));
        project
            .run(WORKER, &JUDGED)
            .ends("error", 1)
            .says("goalpost resume");
        let project = project.env(
            "ANTHROPIC_BASE_URL",
            &Scripted::start(|_, stream| answer("none", stream)).url(""),
        );
        project.goalpost(&["resume", "--json"]).ends("met", 0);
        assert_eq!(project.read("../turns"), "\n", "{fault}");
    }
}

#[test]
fn the_builtin_worker_rides_out_an_outage_too() {
    let asked = AtomicUsize::new(0);
    let server = Scripted::start(move |_, stream| {
        answer(
            ["529", "dropped", "cut", "page"]
                .get(asked.fetch_add(1, Ordering::SeqCst))
                .unwrap_or(&"none"),
            stream,
        );
    });
    served_by(&server)
        .run_with("builtin:anthropic:big", &with(&["--max-turns", "1"]))
        .ends("limit", 1)
        .says("worker_message");
}

#[test]
#[ignore = "takes over three minutes"]
fn an_outage_of_three_minutes_is_ridden_out_by_default() {
    let started = std::time::Instant::now();
    let server = Scripted::start(move |_, stream| {
        let seconds = started.elapsed().as_secs();
        answer(
            ["529", "dropped", "page"]
                .get(usize::try_from(seconds / 60).unwrap())
                .unwrap_or(&"none"),
            stream,
        );
    });
    served_by(&server).run(WORKER, &JUDGED[..2]).ends("met", 1);
}
