//! One turn of Codex, from the prompt to its end.

use std::collections::HashMap;

use anyhow::anyhow;
use serde_json::{Value, json};

use super::{Thread, failure, item};
use crate::agents::rpc::{Incoming, Rpc, text};
use crate::agents::{Failure, Turn};
use crate::goal::{Activity, Event, Usage};

/// Codex gives up on a failing service after five retries, but tries for ever to reach one.
const MAX_RETRIES: u32 = 6;
/// What a command or a patch is told by a read-only sandbox, on Linux and on macOS.
const SANDBOX_SAYS: [&str; 3] = [
    "read-only file system",
    "read-only sandbox",
    "operation not permitted",
];

struct Exchange<'a> {
    turn: &'a Turn<'a>,
    thread: &'a mut Thread,
    way_out: &'a str,
    /// The input of each tool call that has begun and not ended.
    calls: HashMap<String, String>,
    /// The total that each subagent's thread last gave.
    subagents: HashMap<String, u64>,
    retries: u32,
    asked: bool,
    met_sandbox: bool,
}

/// Whether the turn ran into a read-only sandbox, and asked for no way past it.
pub async fn run(
    rpc: &mut Rpc,
    thread: &mut Thread,
    turn: &Turn<'_>,
    way_out: &str,
) -> Result<bool, Failure> {
    let input = json!([{"type": "text", "text": turn.prompt}]);
    rpc.request(
        "turn/start",
        json!({"threadId": thread.conversation.id, "input": input}),
    )
    .await;
    let (calls, subagents) = Default::default();
    let mut exchange = Exchange {
        turn,
        thread,
        way_out,
        calls,
        subagents,
        retries: 0,
        asked: false,
        met_sandbox: false,
    };
    // Subagents end turns too, and the end of ours may overtake the response that names it.
    let mut ended = Value::Null;
    while exchange.thread.running.as_ref() != Some(&ended["id"]) {
        match rpc.receive().await? {
            Incoming::Response(Ok(started)) => {
                exchange.thread.running = Some(started["turn"]["id"].clone())
            }
            Incoming::Response(Err(refusal)) => return Err(failure::of_words(&refusal.said)),
            Incoming::Request { id, method, params } => {
                rpc.answer(id, exchange.answer(&method, &params).await)
                    .await
            }
            Incoming::Notification { method, mut params } if method == "turn/completed" => {
                if exchange.is_ours(&params) {
                    ended = params["turn"].take();
                }
            }
            Incoming::Notification { method, params } => exchange.hear(&method, &params)?,
        }
    }
    exchange.thread.running = None;
    match ended["status"].as_str() {
        Some("completed") => Ok(exchange.met_sandbox && !exchange.asked),
        Some("failed") => Err(failure::of_error(&ended["error"])),
        status => Err(anyhow!(
            "its turn did not complete ({})",
            status.unwrap_or("no status")
        )
        .into()),
    }
}

impl Exchange<'_> {
    fn is_ours(&self, params: &Value) -> bool {
        params["threadId"] == self.thread.conversation.id
    }

    fn hear(&mut self, method: &str, params: &Value) -> Result<(), Failure> {
        let item = &params["item"];
        match method {
            "item/started" if item["type"] != "webSearch" => self.begin(item),
            // What a subagent says is not the worker's reply.
            "item/completed" if item["type"] == "agentMessage" && self.is_ours(params) => {
                self.look_for(&["read-only"], &item["text"]);
                self.turn.tell(Activity::Message(text(&item["text"])));
            }
            "item/completed" => {
                self.begin(item);
                if self.calls.remove(&text(&item["id"])).is_some() {
                    self.look_for(&SANDBOX_SAYS, &item["aggregatedOutput"]);
                    self.turn.tell(item::result(item));
                }
            }
            "rawResponseItem/completed" => self.look_for(&SANDBOX_SAYS, &item["output"]),
            "thread/tokenUsage/updated" => self.count(params),
            "error" if params["willRetry"] == true && self.is_ours(params) => {
                return self.retry(&params["error"]);
            }
            _ => {}
        }
        Ok(())
    }

    fn begin(&mut self, item: &Value) {
        if let Some((name, input)) = item::call(item)
            && self
                .calls
                .insert(text(&item["id"]), input.clone())
                .is_none()
        {
            self.turn.tell(Activity::ToolCall { name, input });
        }
    }

    fn look_for(&mut self, phrases: &[&str], said: &Value) {
        if self.thread.read_only {
            let said = text(said).to_lowercase();
            self.met_sandbox |= phrases.iter().any(|phrase| said.contains(phrase));
        }
    }

    fn count(&mut self, params: &Value) {
        // Not `totalTokens`, which Codex sets to the size of the context when that is full.
        let tokens = |which: &str| -> u64 {
            let kinds = ["inputTokens", "outputTokens"].into_iter();
            kinds
                .filter_map(|kind| params["tokenUsage"][which][kind].as_u64())
                .fold(0, u64::saturating_add)
        };
        if self.is_ours(params) {
            self.retries = 0;
            self.turn.count(
                &mut self.thread.conversation,
                Usage::tokens(tokens("total")),
            );
        } else if self
            .subagents
            .insert(text(&params["threadId"]), tokens("total"))
            != Some(tokens("total"))
        {
            // A subagent's total may include what its parent had spent.
            (self.turn.report)(Event::Usage(Usage::tokens(tokens("last"))));
        }
    }

    fn retry(&mut self, error: &Value) -> Result<(), Failure> {
        self.retries += 1;
        match failure::of_error(error) {
            Failure::Transient(error) if self.retries <= MAX_RETRIES => {
                self.turn.notice(format_args!(
                    "the model service failed ({error}); Codex is trying again"
                ));
                Ok(())
            }
            failure => Err(failure),
        }
    }

    async fn answer(&mut self, method: &str, params: &Value) -> Option<Value> {
        let word = |allowed| if allowed { "accept" } else { "decline" };
        Some(match method {
            "item/commandExecution/requestApproval" => {
                let request = match &params["networkApprovalContext"]["host"] {
                    Value::String(host) => format!("connect to {host}"),
                    _ => format!("run {}", text(&params["command"])),
                };
                json!({"decision": word(self.permit(&request, params).await)})
            }
            "item/fileChange/requestApproval" => {
                let changes = self
                    .calls
                    .get(&text(&params["itemId"]))
                    .map_or("change files", String::as_str)
                    .to_owned();
                json!({"decision": word(self.permit(&changes, params).await)})
            }
            "item/permissions/requestApproval" => {
                let wanted = &params["permissions"];
                let allowed = self
                    .permit(&format!("have the permissions {wanted}"), params)
                    .await;
                json!({"permissions": if allowed { wanted.clone() } else { json!({}) }, "scope": "turn"})
            }
            // A form with no fields is how Codex asks whether it may use a tool of an MCP server.
            "mcpServer/elicitation/request" => {
                let is_question = params["requestedSchema"]["properties"] == json!({});
                let allowed = is_question && self.permit(&text(&params["message"]), params).await;
                json!({"action": word(allowed), "content": allowed.then(|| json!({}))})
            }
            _ => return None,
        })
    }

    async fn permit(&mut self, request: &str, params: &Value) -> bool {
        self.asked = true;
        let reason = params["reason"]
            .as_str()
            .map(|reason| format!(" ({reason})"))
            .unwrap_or_default();
        self.turn
            .permit(&format!("{request}{reason}"), self.way_out)
            .await
    }
}
