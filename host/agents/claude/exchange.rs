//! What Claude Code's events in one turn mean for the goal.

use std::collections::{BTreeSet, HashSet};

use anyhow::anyhow;
use serde_json::{Value, json};

use crate::agents::claude::messages::activity as claude_activity;
use crate::agents::claude::messages::cause as claude_cause;
use crate::goal::{Activity, Conversation, Event, Usage};
use crate::hint::hinted;
use crate::model::{Cause, claude_tokens};

use crate::agents::{Failure, Turn, WorkerConfig};

pub struct Exchange<'a> {
    turn: &'a Turn<'a>,
    config: &'a WorkerConfig,
    conversation: Conversation,
    /// Each block of a message repeats that message's usage.
    messages_counted: HashSet<String>,
    tokens_since_result: u64,
    error: Option<String>,
    /// The IDs of the tool calls that were put to the user.
    asked: Vec<Value>,
    wanted_tools: BTreeSet<String>,
}

impl<'a> Exchange<'a> {
    pub fn new(turn: &'a Turn<'a>, config: &'a WorkerConfig, conversation: Conversation) -> Self {
        let (messages_counted, asked, wanted_tools) = Default::default();
        Self {
            turn,
            config,
            conversation,
            messages_counted,
            tokens_since_result: 0,
            error: None,
            asked,
            wanted_tools,
        }
    }

    pub fn begun(&mut self, event: &Value) {
        if let Some(id) = event["session_id"].as_str() {
            id.clone_into(&mut self.conversation.id);
        }
        if self
            .turn
            .conversation
            .as_ref()
            .is_none_or(|known| known.id != self.conversation.id)
        {
            (self.turn.report)(Event::Conversation(self.conversation.clone()));
        }
    }

    pub fn retrying(&self, event: &Value) -> Result<(), Failure> {
        let class = event["error"].as_str().unwrap_or("unknown");
        // It would try a refused login ten times. The first retry may follow a renewed token.
        if event["attempt"] != 1 && matches!(claude_cause(class, ""), Cause::Login | Cause::Credit)
        {
            return Err(failure(class, class));
        }
        self.turn.notice(format_args!(
            "the model service failed ({class}); Claude Code is trying again"
        ));
        Ok(())
    }

    pub fn message(&mut self, event: &Value) {
        let message = &event["message"];
        if let Some(class) = event["error"].as_str() {
            self.error = Some(class.to_owned());
            return;
        }
        // This lacks most of the output, which the result makes up for.
        if message["usage"].is_object() && self.messages_counted.insert(message["id"].to_string()) {
            let usage = Usage::tokens(claude_tokens(&message["usage"]));
            self.tokens_since_result += usage.tokens;
            self.spend(usage, None);
        }
        // What a subagent says is not the worker's reply.
        let of_subagent = event["parent_tool_use_id"].is_string();
        for activity in claude_activity(message) {
            if !(of_subagent && matches!(activity, Activity::Message(_))) {
                self.turn.tell(activity);
            }
        }
    }

    /// `totals` are Claude Code's own for the conversation, where it has just given them.
    fn spend(&mut self, usage: Usage, totals: Option<Usage>) {
        if usage != Usage::default() {
            self.conversation.reported += usage;
            self.conversation.reported = totals.unwrap_or(self.conversation.reported);
            (self.turn.report)(Event::Usage(usage));
            (self.turn.report)(Event::Conversation(self.conversation.clone()));
        }
    }

    fn settle_up(&mut self, result: &Value) {
        let before = self.conversation.reported;
        // `usage` is this reply's and leaves out subagents. The other two are the conversation's.
        let kinds = [
            "inputTokens",
            "outputTokens",
            "cacheReadInputTokens",
            "cacheCreationInputTokens",
        ];
        let models = result["modelUsage"]
            .as_object()
            .into_iter()
            .flat_map(serde_json::Map::values);
        let totals = Usage {
            tokens: models
                .flat_map(|model| kinds.iter().filter_map(|kind| model[kind].as_u64()))
                .sum(),
            cost: result["total_cost_usd"]
                .as_f64()
                .filter(|total| *total > 0.0)
                .unwrap_or(before.cost),
        };
        let of_reply = claude_tokens(&result["usage"])
            .saturating_sub(std::mem::take(&mut self.tokens_since_result));
        // A total that has fallen has started again.
        let cost = if totals.cost >= before.cost {
            totals.cost - before.cost
        } else {
            totals.cost
        };
        self.spend(
            Usage {
                tokens: totals.tokens.saturating_sub(before.tokens).max(of_reply),
                cost,
            },
            Some(totals),
        );
    }

    /// A whole command, because new arguments replace the old ones.
    fn resume_with(&self, more: &[&str]) -> String {
        let words = self
            .config
            .arguments
            .iter()
            .map(String::as_str)
            .chain(more.iter().copied());
        format!(
            "`goalpost resume -- {}`",
            shlex::try_join(words).unwrap_or_default()
        )
    }

    fn way_out(&mut self, tool: &str) -> String {
        self.wanted_tools.insert(tool.to_owned());
        let flag: Vec<&str> = ["--allowedTools"]
            .into_iter()
            .chain(self.wanted_tools.iter().map(String::as_str))
            .collect();
        format!(
            "Allow it with {}{}.",
            if self.config.auto {
                ""
            } else {
                "`goalpost resume --auto`, or "
            },
            self.resume_with(&flag)
        )
    }

    pub async fn answer(&mut self, event: &Value) -> Value {
        let (id, request) = (&event["request_id"], &event["request"]);
        if request["subtype"] != "can_use_tool" {
            return json!({"type": "control_response", "response": {"subtype": "error", "request_id": id, "error": "not supported"}});
        }
        self.asked.push(request["tool_use_id"].clone());
        let tool = request["tool_name"].as_str().unwrap_or("a tool");
        let decision = if tool == "AskUserQuestion" {
            json!({"behavior": "deny", "message": "Nobody can answer now. Decide, or say in your reply that you are blocked."})
        } else if self
            .turn
            .permit(&format!("{tool} {}", request["input"]), &self.way_out(tool))
            .await
        {
            json!({"behavior": "allow", "updatedInput": request["input"]})
        } else {
            json!({"behavior": "deny", "message": "The user has not allowed this."})
        };
        json!({"type": "control_response", "response": {"subtype": "success", "request_id": id, "response": decision}})
    }

    pub fn finish(&mut self, result: &Value) -> Result<(), Failure> {
        self.settle_up(result);
        for denial in result["permission_denials"]
            .as_array()
            .into_iter()
            .flatten()
        {
            if !self.asked.contains(&denial["tool_use_id"]) {
                let tool = denial["tool_name"].as_str().unwrap_or("a tool");
                let way_out = self.way_out(tool)
                    + " A `deny` rule in Claude Code's settings wins over any flag.";
                self.turn
                    .denied(&format!("{tool} {}", denial["tool_input"]), &way_out);
            }
        }
        // A limit of its own has ended the turn, whose work is judged like any other.
        if result["is_error"] != true
            || matches!(
                result["subtype"].as_str(),
                Some("error_max_budget_usd" | "error_max_turns")
            )
        {
            return Ok(());
        }
        let errors = result["errors"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str);
        let said = result["result"]
            .as_str()
            .into_iter()
            .chain(errors)
            .collect::<Vec<_>>()
            .join("; ");
        if said.contains("auto_mode_unchecked") {
            let other_mode =
                self.resume_with(&["--permission-mode", "acceptEdits", "--allowedTools", "Bash"]);
            self.turn.denied(
                &said,
                &format!(
                    "Its auto mode does not work here. Name what it may do, as in {other_mode}."
                ),
            );
            return Ok(());
        } else if said.contains("No conversation found") {
            return Err(Failure::ContextFull(anyhow!("{said}")));
        }
        let class = result["terminal_reason"]
            .as_str()
            .filter(|reason| *reason == "prompt_too_long");
        Err(failure(
            class.or(self.error.as_deref()).unwrap_or_default(),
            &said,
        ))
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
            Cause::Credit => hinted(
                format!("Claude Code has no credit left ({said})"),
                "add credit, then `goalpost resume`",
            ),
            Cause::UnknownModel => {
                hinted(said, "name another with `goalpost resume -- --model MODEL`")
            }
            _ => anyhow!("{said}"),
        },
    )
}
