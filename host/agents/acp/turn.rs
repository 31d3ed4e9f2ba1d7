//! Runs one turn of an ACP agent, and turns its updates into the goal's activity and usage.

use anyhow::anyhow;
use indexmap::IndexMap;
use serde_json::Value;

use super::failure;
use super::protocol::{
    self, MessageChunk, PermissionOptionKind, PermissionOutcome, PermissionRequest,
    PermissionResponse, PromptResponse, SessionNotification, SessionUpdate, StopReason,
    ToolCallUpdate, UsageUpdate,
};
use super::tool_call::ToolCall;
use crate::agents::content::Part;
use crate::agents::rpc::{Incoming, Rpc};
use crate::agents::{Failure, Turn};
use crate::goal::{Activity, Conversation, Usage};
use crate::model::lenient;

/// A longer message is reported in pieces, so that one which never ends cannot fill the memory.
const MAX_MESSAGE_BYTES: usize = 1 << 20;

struct TurnHandler<'a> {
    turn: &'a Turn<'a>,
    conversation: &'a mut Conversation,
    /// The chunks so far of the message whose ID is `message_id`.
    message: String,
    message_id: Value,
    calls: IndexMap<String, ToolCall>,
    /// Whether the agent has written any text or called any tool in this turn.
    has_activity: bool,
}

/// `remedy` says how to allow a request that was denied.
pub async fn run(
    rpc: &mut Rpc,
    conversation: &mut Conversation,
    turn: &Turn<'_>,
    remedy: &str,
) -> Result<(), Failure> {
    rpc.request(protocol::prompt(&conversation.id, turn.prompt))
        .await;
    let mut handler = TurnHandler {
        turn,
        conversation,
        message: String::new(),
        message_id: Value::Null,
        calls: IndexMap::new(),
        has_activity: false,
    };
    loop {
        match rpc.receive().await? {
            Incoming::Response(Ok(result)) => return handler.finish(&result),
            Incoming::Response(Err(error)) => return Err(failure::from_error(&error)),
            Incoming::Request { id, method, params } if method == protocol::REQUEST_PERMISSION => {
                let request = lenient::parse_or_default(&params);
                let outcome = handler.on_permission_request(request, remedy).await;
                rpc.respond(id, PermissionResponse { outcome }).await;
            }
            Incoming::Request { id, method, .. } => rpc.reject(id, &method).await,
            Incoming::Notification { method, params } if method == protocol::SESSION_UPDATE => {
                handler.on_update(lenient::parse_or_default(&params));
            }
            Incoming::Notification { method, .. } => {
                tracing::warn!(method, "notification not understood");
            }
        }
    }
}

impl TurnHandler<'_> {
    fn on_update(&mut self, notification: SessionNotification) {
        if notification.session_id.as_ref() != Some(&self.conversation.id) {
            return;
        }
        match notification.update {
            SessionUpdate::AgentMessageChunk(chunk) => self.on_chunk(chunk),
            SessionUpdate::ToolCall(update) => {
                self.flush_message();
                // An agent may reuse the ID of a call that has ended.
                let id = &*update.tool_call_id;
                if self.calls.get(id).is_some_and(ToolCall::has_ended) {
                    self.calls.shift_remove(id);
                }
                self.update_call(update);
            }
            SessionUpdate::ToolCallUpdate(update) => {
                self.update_call(update);
            }
            SessionUpdate::UsageUpdate(UsageUpdate { cost }) => {
                if cost.currency == "USD"
                    && let Some(cost) = cost.amount
                {
                    self.turn
                        .report_totals(self.conversation, Usage { tokens: 0, cost });
                }
            }
            SessionUpdate::Ignored => {}
        }
    }

    fn on_chunk(&mut self, chunk: MessageChunk) {
        if chunk.message_id != self.message_id || self.message.len() > MAX_MESSAGE_BYTES {
            self.flush_message();
            self.message_id = chunk.message_id;
        }
        self.message
            .push_str(chunk.content.text().unwrap_or_default());
        self.has_activity = true;
    }

    fn flush_message(&mut self) {
        let message = std::mem::take(&mut self.message);
        let message = message.trim();
        if !message.is_empty() {
            self.turn
                .report_activity(Activity::Message(message.to_owned()));
        }
    }

    fn update_call(&mut self, update: ToolCallUpdate) -> &mut ToolCall {
        self.has_activity = true;
        let id = update.tool_call_id.to_string();
        let call = self.calls.entry(id).or_default();
        call.apply(update, self.turn);
        call
    }

    async fn on_permission_request(
        &mut self,
        request: PermissionRequest,
        remedy: &str,
    ) -> PermissionOutcome {
        self.flush_message();
        let turn = self.turn;
        let call = self.update_call(request.tool_call);
        call.report(turn);

        let option = |kind| {
            request
                .options
                .iter()
                .find(|option| option.kind == Some(kind))
        };
        // If the agent only offers a lasting permission, the user is told so.
        let (allow, extent) = match option(PermissionOptionKind::AllowOnce) {
            Some(once) => (Some(once), ""),
            None => (option(PermissionOptionKind::AllowAlways), ", from now on"),
        };
        let description = format!("{}{extent}: {}", call.name(), call.input());
        let chosen = if turn.ask_permission(&description, remedy).await {
            allow
        } else {
            option(PermissionOptionKind::RejectOnce)
        };
        match chosen {
            Some(option) => PermissionOutcome::Selected {
                option_id: option.option_id.clone(),
            },
            None => PermissionOutcome::Cancelled,
        }
    }

    fn finish(self, result: &Value) -> Result<(), Failure> {
        let response: PromptResponse = lenient::parse_or_default(result);
        if response.usage.total_tokens > 0 {
            self.turn
                .report_usage(Usage::tokens(response.usage.total_tokens));
        }
        let Some(reason) = response.stop_reason else {
            return Err(anyhow!("its answer to the prompt has no `stopReason`: {result}").into());
        };
        match protocol::stop_reason(&reason) {
            Some(StopReason::EndTurn) => {}
            Some(StopReason::MaxTokens) if !self.has_activity => {
                return Err(Failure::ContextFull(anyhow!("its context is full")));
            }
            _ => self
                .turn
                .notice(format_args!("it ended the turn early ({reason})")),
        }
        Ok(())
    }
}

/// Reports unfinished tool calls and text, even if the turn fails or its future is dropped.
impl Drop for TurnHandler<'_> {
    fn drop(&mut self) {
        for call in self.calls.values_mut() {
            call.report(self.turn);
        }
        self.flush_message();
    }
}
