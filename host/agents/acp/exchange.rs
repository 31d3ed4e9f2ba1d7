//! One turn of an ACP agent: its chunks become messages, and its updates become tool calls.

use anyhow::anyhow;
use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::agents::rpc::{Incoming, Rpc, items, text};
use crate::agents::{Failure, Turn};
use crate::goal::{Activity, Conversation, Event, Usage};

/// A message that never ends must not fill the memory.
const MAX_MESSAGE_BYTES: usize = 1 << 20;

struct Exchange<'a> {
    turn: &'a Turn<'a>,
    conversation: &'a mut Conversation,
    /// The chunks so far of the message with the ID `message_id`.
    message: String,
    message_id: Value,
    calls: IndexMap<String, Call>,
    has_spoken: bool,
}

#[derive(Default)]
struct Call {
    /// Each update replaces the fields that it has.
    fields: Value,
    told: bool,
    ended: bool,
}

pub async fn run(
    rpc: &mut Rpc,
    conversation: &mut Conversation,
    turn: &Turn<'_>,
    way_out: &str,
) -> Result<(), Failure> {
    let prompt = json!([{"type": "text", "text": turn.prompt}]);
    rpc.request(
        "session/prompt",
        json!({"sessionId": conversation.id, "prompt": prompt}),
    )
    .await;
    let (message, message_id, calls) = Default::default();
    let mut exchange = Exchange {
        turn,
        conversation,
        message,
        message_id,
        calls,
        has_spoken: false,
    };
    loop {
        match rpc.receive().await? {
            Incoming::Response(response) => {
                return exchange.finish(&response.map_err(super::failure)?);
            }
            Incoming::Request { id, method, params } if method == "session/request_permission" => {
                let outcome = exchange.permit(&params, way_out).await;
                rpc.answer(id, Some(json!({"outcome": outcome}))).await;
            }
            Incoming::Request { id, .. } => rpc.answer(id, None).await,
            Incoming::Notification { method, params } => {
                if method == "session/update" && params["sessionId"] == exchange.conversation.id {
                    exchange.hear(&params["update"]);
                }
            }
        }
    }
}

impl Exchange<'_> {
    fn hear(&mut self, update: &Value) {
        match update["sessionUpdate"].as_str() {
            Some("agent_message_chunk") => {
                if update["messageId"] != self.message_id || self.message.len() > MAX_MESSAGE_BYTES
                {
                    self.end_message();
                    self.message_id = update["messageId"].clone();
                }
                self.message
                    .push_str(update["content"]["text"].as_str().unwrap_or_default());
                self.has_spoken = true;
            }
            Some("tool_call") => {
                self.end_message();
                // An agent may use an ID again.
                self.calls
                    .retain(|id, call| !call.ended || update["toolCallId"] != **id);
                self.update_call(update);
            }
            Some("tool_call_update") => drop(self.update_call(update)),
            Some("usage_update") if update["cost"]["currency"] == "USD" => {
                if let Some(cost) = update["cost"]["amount"].as_f64() {
                    self.turn
                        .count(self.conversation, Usage { tokens: 0, cost });
                }
            }
            _ => {}
        }
    }

    fn end_message(&mut self) {
        let message = std::mem::take(&mut self.message);
        if !message.trim().is_empty() {
            self.turn.tell(Activity::Message(message.trim().to_owned()));
        }
    }

    fn update_call(&mut self, update: &Value) -> &mut Call {
        self.has_spoken = true;
        let call = self.calls.entry(text(&update["toolCallId"])).or_default();
        for (name, value) in update
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, value)| !value.is_null())
        {
            call.fields[name] = value.clone();
        }
        match update["status"].as_str() {
            // While a call is pending, its input may still be arriving.
            Some("in_progress") => call.tell(self.turn),
            Some(status @ ("completed" | "failed")) if !call.ended => {
                call.tell(self.turn);
                // The protocol has no exit code, and a command that failed is still a call that completed.
                let exit_code = call.fields["rawOutput"]["metadata"]["exit"].as_i64();
                let remark = match exit_code {
                    Some(0) => String::new(),
                    Some(code) => format!("\n(exit code {code})"),
                    None if status == "completed" && call.name() == "execute" => {
                        "\n(exit code unknown)".to_owned()
                    }
                    None => String::new(),
                };
                let failed = status == "failed" || exit_code.is_some_and(|code| code != 0);
                self.turn.tell(Activity::ToolResult {
                    output: call.output() + &remark,
                    failed,
                });
                *call = Call {
                    fields: Value::Null,
                    told: true,
                    ended: true,
                };
            }
            _ => {}
        }
        call
    }

    async fn permit(&mut self, params: &Value, way_out: &str) -> Value {
        self.end_message();
        let turn = self.turn;
        let call = self.update_call(&params["toolCall"]);
        call.tell(turn);
        let option = |kind: &str| items(&params["options"]).find(|option| option["kind"] == kind);
        let (allow, extent) = option("allow_once")
            .map_or((option("allow_always"), ", from now on"), |once| {
                (Some(once), "")
            });
        let allowed = turn
            .permit(
                &format!("{}{extent}: {}", call.name(), call.input()),
                way_out,
            )
            .await;
        match if allowed {
            allow
        } else {
            option("reject_once")
        } {
            Some(option) => json!({"outcome": "selected", "optionId": option["optionId"]}),
            None => json!({"outcome": "cancelled"}),
        }
    }

    fn finish(self, response: &Value) -> Result<(), Failure> {
        if let Some(tokens @ 1..) = response["usage"]["totalTokens"].as_u64() {
            (self.turn.report)(Event::Usage(Usage::tokens(tokens)));
        }
        match response["stopReason"].as_str() {
            Some("end_turn") => {}
            Some("max_tokens") if !self.has_spoken => {
                return Err(Failure::ContextFull(anyhow!("its context is full")));
            }
            Some(reason) => self
                .turn
                .notice(format_args!("it ended the turn early ({reason})")),
            None => {
                return Err(
                    anyhow!("its answer to the prompt has no `stopReason`: {response}").into(),
                );
            }
        }
        Ok(())
    }
}

/// However the turn ends, what it had begun to say or do belongs in the transcript.
impl Drop for Exchange<'_> {
    fn drop(&mut self) {
        self.calls
            .values_mut()
            .for_each(|call| call.tell(self.turn));
        self.end_message();
    }
}

impl Call {
    fn tell(&mut self, turn: &Turn<'_>) {
        if !std::mem::replace(&mut self.told, true) {
            turn.tell(Activity::ToolCall {
                name: self.name(),
                input: self.input(),
            });
        }
    }

    fn name(&self) -> String {
        self.fields["kind"].as_str().unwrap_or("other").to_owned()
    }

    fn input(&self) -> String {
        format!(
            "{} {}",
            text(&self.fields["title"]),
            text(&self.fields["rawInput"])
        )
        .trim()
        .to_owned()
    }

    fn output(&self) -> String {
        let shown = |part: &Value| match part["type"].as_str()? {
            "content" => part["content"]["text"].as_str().map(str::to_owned),
            "diff" => Some(format!("changed {}", text(&part["path"]))),
            _ => None,
        };
        let parts: Vec<String> = items(&self.fields["content"]).filter_map(shown).collect();
        if parts.is_empty() {
            text(&self.fields["rawOutput"])
        } else {
            parts.join("\n")
        }
    }
}
