//! Claude Code, as one live process that speaks stream-json.

use std::time::Duration;

use anyhow::{Result, anyhow};
use serde_json::{Value, json};

use super::peer::Peer;
use super::{Failure, Hiring, Turn, Worker};
use crate::goal::{Activity, Conversation, Event, Usage};
use crate::hint::hinted;
use crate::model::{Cause, claude_activity, claude_cause, claude_tokens};

/// It announces each turn at once, so a longer silence is a hang and not a slow model.
const FIRST_WORD: Duration = Duration::from_mins(2);

pub struct Claude {
    hiring: Hiring,
    peer: Option<Peer>,
}

/// What one turn has shown so far.
struct Exchange<'a> {
    turn: &'a Turn<'a>,
    auto: bool,
    conversation: Conversation,
    /// Each block of a message repeats that message's usage.
    last_message: Value,
    tokens_counted: u64,
    error: Option<String>,
    /// The tool calls that were put to the user.
    asked: Vec<Value>,
}

impl Claude {
    pub fn new(hiring: Hiring) -> Self {
        Self { hiring, peer: None }
    }

    fn start(&self, conversation: &Conversation, is_new: bool) -> Result<Peer> {
        let Hiring { launcher, auto, arguments } = &self.hiring;
        let mut claude = launcher.agent("claude");
        claude.args(["-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]);
        claude.args([
            "--permission-prompt-tool",
            "stdio",
            if is_new { "--session-id" } else { "--resume" },
            &conversation.id,
        ]);
        if *auto {
            claude.args(["--permission-mode", "auto"]);
        }
        claude.args(arguments);
        Peer::start(launcher, claude)
    }
}

#[async_trait::async_trait(?Send)]
impl Worker for Claude {
    async fn take_turn(&mut self, turn: &Turn<'_>) -> Result<(), Failure> {
        let conversation = turn.conversation.clone().unwrap_or_else(super::new_conversation);
        let peer = match self.peer.take() {
            Some(peer) => peer,
            None => self.start(&conversation, turn.conversation.is_none()).map_err(Failure::Fatal)?,
        };
        let peer = self.peer.insert(peer);
        peer.send(&json!({"type": "user", "message": {"role": "user", "content": turn.prompt}})).await;
        let auto = self.hiring.auto;
        let mut exchange = Exchange {
            turn,
            auto,
            conversation,
            last_message: Value::Null,
            tokens_counted: 0,
            error: None,
            asked: Vec::new(),
        };
        let Ok(first) = tokio::time::timeout(FIRST_WORD, peer.receive()).await else {
            return Err(peer.complaint("it said nothing for 2m").into());
        };
        let mut event = first?;
        loop {
            match event["type"].as_str() {
                Some("system") => exchange.system(&event)?,
                Some("assistant" | "user") => exchange.message(&event),
                Some("control_request") => peer.send(&exchange.answer(&event).await).await,
                Some("result") => return exchange.finish(&event),
                _ => {}
            }
            event = peer.receive().await?;
        }
    }

    async fn stop(&mut self) -> String {
        match self.peer.take() {
            Some(peer) => peer.stop().await,
            None => String::new(),
        }
    }
}

impl Exchange<'_> {
    fn system(&mut self, event: &Value) -> Result<(), Failure> {
        match event["subtype"].as_str() {
            Some("init") => {
                if let Some(id) = event["session_id"].as_str() {
                    id.clone_into(&mut self.conversation.id);
                }
                if self.turn.conversation.as_ref().is_none_or(|known| known.id != self.conversation.id) {
                    (self.turn.report)(Event::Conversation(self.conversation.clone()));
                }
            }
            Some("api_retry") => {
                let class = event["error"].as_str().unwrap_or("unknown");
                // It would try a refused login ten times. The first retry may follow a renewed token.
                if event["attempt"] != 1 && matches!(claude_cause(class, ""), Cause::Login | Cause::Credit) {
                    return Err(failure(class, class));
                }
                self.turn.notice(format_args!("the model service failed ({class}); Claude Code is trying again"));
            }
            _ => {}
        }
        Ok(())
    }

    fn message(&mut self, event: &Value) {
        let message = &event["message"];
        if let Some(class) = event["error"].as_str() {
            self.error = Some(class.to_owned());
            return;
        }
        if message["usage"].is_object() && message["id"] != self.last_message {
            self.last_message = message["id"].clone();
            self.spend(claude_tokens(&message["usage"]), 0.0);
        }
        // What a subagent says is not the worker's reply.
        let of_subagent = event["parent_tool_use_id"].is_string();
        for activity in claude_activity(message) {
            if !(of_subagent && matches!(activity, Activity::Message(_))) {
                self.turn.tell(activity);
            }
        }
    }

    fn spend(&mut self, tokens: u64, cost: f64) {
        self.tokens_counted += tokens;
        if tokens > 0 || cost > 0.0 {
            (self.turn.report)(Event::Usage(Usage { tokens, cost }));
        }
    }

    fn way_out(&self, tool: &str) -> String {
        let allow = format!("`goalpost resume -- --allowedTools {tool}`");
        if self.auto {
            format!("Allow it with {allow}.")
        } else {
            format!("Allow it with `goalpost resume --auto`, or {allow}.")
        }
    }

    async fn answer(&mut self, event: &Value) -> Value {
        let (id, request) = (&event["request_id"], &event["request"]);
        if request["subtype"] != "can_use_tool" {
            return json!({"type": "control_response", "response": {"subtype": "error", "request_id": id, "error": "not supported"}});
        }
        self.asked.push(request["tool_use_id"].clone());
        let tool = request["tool_name"].as_str().unwrap_or("a tool");
        let decision = if tool == "AskUserQuestion" {
            json!({"behavior": "deny", "message": "Nobody can answer now. Decide, or say in your reply that you are blocked."})
        } else if self.turn.permit(&format!("{tool} {}", request["input"]), &self.way_out(tool)).await {
            json!({"behavior": "allow", "updatedInput": request["input"]})
        } else {
            json!({"behavior": "deny", "message": "The user has not allowed this."})
        };
        json!({"type": "control_response", "response": {"subtype": "success", "request_id": id, "response": decision}})
    }

    fn finish(mut self, result: &Value) -> Result<(), Failure> {
        // The tokens are this turn's, and the cost is the whole conversation's.
        let before = self.conversation.reported.cost;
        let total = result["total_cost_usd"].as_f64().filter(|total| *total > 0.0).unwrap_or(before);
        self.spend(
            claude_tokens(&result["usage"]).saturating_sub(self.tokens_counted),
            if total >= before { total - before } else { total },
        );
        if result["is_error"] == true {
            let errors = result["errors"].as_array().into_iter().flatten().filter_map(Value::as_str);
            let said = result["result"].as_str().into_iter().chain(errors).collect::<Vec<_>>().join("; ");
            if said.contains("No conversation found") {
                return Err(Failure::ContextFull(anyhow!("{said}")));
            }
            self.keep_total(total);
            let class = result["terminal_reason"].as_str().filter(|reason| *reason == "prompt_too_long");
            return Err(failure(class.or(self.error.as_deref()).unwrap_or_default(), &said));
        }
        self.keep_total(total);
        for denial in result["permission_denials"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|denial| !self.asked.contains(&denial["tool_use_id"]))
        {
            let tool = denial["tool_name"].as_str().unwrap_or("a tool");
            self.turn.denied(&format!("{tool} {}", denial["tool_input"]), &self.way_out(tool));
        }
        Ok(())
    }

    fn keep_total(&mut self, cost: f64) {
        if cost > 0.0 {
            self.conversation.reported.cost = cost;
            (self.turn.report)(Event::Conversation(self.conversation.clone()));
        }
    }
}

fn failure(class: &str, said: &str) -> Failure {
    let cause = claude_cause(class, said);
    Failure::of(
        cause,
        match cause {
            Cause::Login => hinted(
                format!("Claude Code's login was refused ({said})"),
                "run `claude` and log in, then `goalpost resume`",
            ),
            Cause::Credit => {
                hinted(format!("Claude Code has no credit left ({said})"), "add credit, then `goalpost resume`")
            }
            Cause::UnknownModel => hinted(said, "name another with `goalpost resume -- --model MODEL`"),
            _ => anyhow!("{said}"),
        },
    )
}
