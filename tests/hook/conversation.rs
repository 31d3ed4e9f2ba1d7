//! Stands in for an agent: writes a transcript, and calls the hook, in the shapes that the real one
//! uses.

use std::cell::{Cell, RefCell};
use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{GOALPOST, Project, Running};

pub const NEEDS_DONE: [&str; 4] = ["--evaluator", "none", "--check", "test -f done"];

pub struct Conversation<'a> {
    project: &'a Project,
    agent: &'a str,
    session: &'a str,
    flags: &'a [&'a str],
    variables: Vec<(&'a str, &'a str)>,
    turns: Cell<u32>,
    replies: RefCell<Vec<String>>,
}

impl<'a> Conversation<'a> {
    pub fn new(project: &'a Project, agent: &'a str, session: &'a str) -> Self {
        Self {
            project,
            agent,
            session,
            flags: &[],
            variables: Vec::new(),
            turns: 0.into(),
            replies: RefCell::default(),
        }
    }

    pub fn flags(self, flags: &'a [&'a str]) -> Self {
        Self { flags, ..self }
    }

    pub fn env(mut self, name: &'a str, value: &'a str) -> Self {
        self.variables.push((name, value));
        self
    }

    fn transcript(&self) -> std::path::PathBuf {
        self.project.path(&format!("../{}.jsonl", self.session))
    }

    pub fn append(&self, line: &Value) {
        writeln!(
            std::fs::File::options()
                .create(true)
                .append(true)
                .open(self.transcript())
                .unwrap(),
            "{line}"
        )
        .unwrap();
    }

    pub fn user_writes(&self, text: &str) {
        self.append(&match self.agent {
            "claude" => json!({"type": "user", "message": {"role": "user", "content": text}}),
            "codex" => {
                item(&json!({"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}))
            }
            _ => json!({"id": text, "type": "user", "content": [{"text": text}]}),
        });
    }

    /// One command and a reply, in two messages of 15 tokens each.
    pub fn works(&self, command: &str, output: &str, reply: &str) {
        let turn = self.turns.replace(self.turns.get() + 1);
        let (first, second, input) = (
            format!("a{turn}"),
            format!("b{turn}"),
            json!({"command": command}),
        );
        let lines = match self.agent {
            "claude" => {
                let said = |id: &str, block: Value| json!({"type": "assistant", "message": {"id": id, "content": [block], "usage": {"input_tokens": 10, "output_tokens": 5}}});
                vec![
                    said(&first, json!({"type": "thinking", "thinking": "hm"})),
                    said(
                        &first,
                        json!({"type": "tool_use", "name": "Bash", "input": input}),
                    ),
                    json!({"type": "api-request-blob", "message": {"role": "user", "content": "a copy"}}),
                    json!({"type": "user", "message": {"content": [{"type": "tool_result", "content": output}]}}),
                    said(&second, json!({"type": "text", "text": reply})),
                ]
            }
            "codex" => {
                let count = |total| json!({"type": "event_msg", "payload": {"type": "token_count", "info": {"total_token_usage": {"total_tokens": total}, "last_token_usage": {"total_tokens": 15}}}});
                vec![
                    item(
                        &json!({"type": "function_call", "name": "exec_command", "arguments": input.to_string()}),
                    ),
                    item(
                        &json!({"type": "function_call_output", "output": format!("Process exited with code 0\nOutput:\n{output}")}),
                    ),
                    count(turn * 30 + 15),
                    item(
                        &json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply}]}),
                    ),
                    count(turn * 30 + 30),
                ]
            }
            _ => {
                let said = |id: &str, text: &str, calls: Value| json!({"id": id, "type": "gemini", "content": text, "tokens": {"total": 15}, "toolCalls": calls});
                let result = json!([{"functionResponse": {"response": {"output": output}}}]);
                let call = |status, result: &Value| json!([{"id": first, "name": "run_shell_command", "args": input, "status": status, "result": result}]);
                vec![
                    said(&first, "", call("scheduled", &Value::Null)),
                    said(&first, "", call("success", &result)),
                    json!({"$set": {"lastUpdated": "2027-01-02T08:59:12.657Z"}}),
                    json!({"type": "user", "content": result}),
                    said(&second, reply, Value::Null),
                ]
            }
        };
        for line in &lines {
            self.append(line);
        }
        self.replies.borrow_mut().push(reply.to_owned());
    }

    pub fn start(&self, fields: &Value) -> Running {
        let mut input = json!({"session_id": self.session, "transcript_path": self.transcript(), "cwd": self.project.path("")});
        input
            .as_object_mut()
            .unwrap()
            .extend(fields.as_object().unwrap().clone());
        if self.agent == "codex" {
            input["turn_id"] = "t".into();
        }
        let mut hook = self.project.command(GOALPOST);
        let mut child = hook
            .args(["hook", "--agent", self.agent])
            .args(self.flags)
            .envs(self.variables.clone())
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        write!(child.stdin.take().unwrap(), "{input}").unwrap();
        Running(Some(child))
    }

    /// The hook's answer, which is null if it printed nothing.
    #[track_caller]
    pub fn send(&self, fields: &Value) -> Value {
        let finished = self.start(fields).finish().exits(0);
        if finished.stdout.is_empty() {
            Value::Null
        } else {
            finished.json()
        }
    }

    pub fn prompt(&self, text: &str) -> Value {
        let event = if self.agent == "gemini" {
            "BeforeAgent"
        } else {
            "UserPromptSubmit"
        };
        self.send(&json!({"hook_event_name": event, "prompt": text}))
    }

    pub fn stop(&self) -> Value {
        let replies = self.replies.borrow();
        self.send(&match self.agent {
            "gemini" => {
                json!({"hook_event_name": "AfterAgent", "prompt_response": replies.join("\n")})
            }
            _ => json!({"hook_event_name": "Stop", "last_assistant_message": replies.last()}),
        })
    }
}

fn item(payload: &Value) -> Value {
    json!({"type": "response_item", "payload": payload})
}

pub fn is_block(answer: &Value) -> bool {
    answer["decision"] == "block"
}

#[track_caller]
pub fn reason(answer: &Value) -> &str {
    assert!(is_block(answer), "{answer}");
    answer["reason"].as_str().unwrap()
}

/// What the user is told when nothing is blocked.
#[track_caller]
pub fn note(answer: &Value) -> &str {
    assert!(!is_block(answer), "{answer}");
    answer["systemMessage"]
        .as_str()
        .unwrap_or_else(|| panic!("{answer}"))
}
