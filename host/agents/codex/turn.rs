//! Runs one turn of Codex, and turns its messages into the goal's activity, usage and failures.

use std::collections::HashMap;

use anyhow::anyhow;
use serde_json::{Map, Value};

use super::failure;
use super::item::{Item, ItemKind};
use super::protocol::{
    self, ApprovalKind, ApprovalRequest, ErrorEvent, ItemEvent, Notification, TokenUsageEvent,
    TurnEvent, TurnInfo,
};
use crate::agents::rpc::{Incoming, Rpc};
use crate::agents::{Failure, Turn};
use crate::goal::{Activity, Conversation, Usage};
use crate::model::{Cause, lenient};

/// Codex gives up on a failing service after five retries, but retries an unreachable one for ever.
const MAX_RETRIES: u32 = 6;
/// The errors that a command or a patch gets from a read-only sandbox, on Linux and on macOS.
const SANDBOX_ERRORS: [&str; 3] = [
    "read-only file system",
    "read-only sandbox",
    "operation not permitted",
];

/// The state of the conversation that the running process has open.
#[derive(Default)]
pub struct Thread {
    pub conversation: Conversation,
    /// Codex's ID for the turn that is running.
    pub running_turn: Option<Value>,
    /// The sandbox is read-only, and the user has not yet been asked to make it writable.
    pub may_ask_for_write_access: bool,
}

#[derive(PartialEq)]
pub enum TurnOutcome {
    Completed,
    /// The turn ran into a read-only sandbox, and ended without asking for any permission.
    StoppedBySandbox,
}

struct TurnHandler<'a> {
    turn: &'a Turn<'a>,
    thread: &'a mut Thread,
    /// Says how to allow a request that was denied.
    remedy: &'a str,
    /// The input of each tool call that has started and not ended, by item ID.
    open_calls: HashMap<String, String>,
    /// The latest total of tokens of each subagent, by thread ID.
    subagent_totals: HashMap<Option<String>, u64>,
    /// The turn of our thread that ended last.
    ended: TurnInfo,
    retries: u32,
    asked_permission: bool,
    hit_sandbox: bool,
}

pub async fn run(
    rpc: &mut Rpc,
    thread: &mut Thread,
    turn: &Turn<'_>,
    remedy: &str,
) -> Result<TurnOutcome, Failure> {
    rpc.request(protocol::start_turn(&thread.conversation.id, turn.prompt))
        .await;
    let mut handler = TurnHandler {
        turn,
        thread,
        remedy,
        open_calls: HashMap::new(),
        subagent_totals: HashMap::new(),
        ended: TurnInfo::default(),
        retries: 0,
        asked_permission: false,
        hit_sandbox: false,
    };
    while !handler.has_ended() {
        match rpc.receive().await? {
            Incoming::Response(Ok(result)) => {
                let started: TurnEvent = lenient::parse_or_default(&result);
                handler.thread.running_turn = Some(started.turn.id);
            }
            Incoming::Response(Err(error)) => return Err(failure::from_message(&error.message)),
            Incoming::Request { id, method, params } => match ApprovalKind::from_method(&method) {
                Some(kind) => {
                    let request = lenient::parse_or_default(&params);
                    let allowed = handler.approve(kind, &request).await;
                    rpc.respond(id, kind.response(&request, allowed)).await;
                }
                None => rpc.reject(id, &method).await,
            },
            Incoming::Notification { method, params } => {
                if let Some(notification) = Notification::parse(&method, &params) {
                    handler.on_notification(notification)?;
                }
            }
        }
    }
    handler.finish()
}

impl TurnHandler<'_> {
    /// The end of the turn may arrive before the response that gives its ID, so both are awaited.
    fn has_ended(&self) -> bool {
        self.thread.running_turn.as_ref() == Some(&self.ended.id)
    }

    fn finish(self) -> Result<TurnOutcome, Failure> {
        self.thread.running_turn = None;
        match self.ended.status.as_deref().unwrap_or("no status") {
            "completed" if self.hit_sandbox && !self.asked_permission => {
                Ok(TurnOutcome::StoppedBySandbox)
            }
            "completed" => Ok(TurnOutcome::Completed),
            "failed" => Err(failure::from_turn_error(&self.ended.error)),
            status => Err(anyhow!("its turn did not complete ({status})").into()),
        }
    }

    /// Subagents send the same notifications, under thread IDs of their own.
    fn is_our_thread(&self, thread_id: Option<&str>) -> bool {
        thread_id == Some(&self.thread.conversation.id)
    }

    fn on_notification(&mut self, notification: Notification) -> Result<(), Failure> {
        match notification {
            // A web search is reported when it completes, because its query is not known before.
            Notification::ItemStarted(event) if event.item.kind == ItemKind::WebSearch => {}
            Notification::ItemStarted(event) => self.open_call(&event.item),
            Notification::ItemCompleted(event) => self.on_item_completed(&event),
            Notification::RawItemCompleted(event) => {
                self.detect_sandbox(&SANDBOX_ERRORS, &event.item.output);
            }
            Notification::TokenUsage(event) => self.on_token_usage(event),
            Notification::Error(event) => return self.on_error(&event),
            Notification::TurnCompleted(event) => {
                if self.is_our_thread(event.thread_id.as_deref()) {
                    self.ended = event.turn;
                }
            }
        }
        Ok(())
    }

    fn on_item_completed(&mut self, ItemEvent { thread_id, item }: &ItemEvent) {
        // A subagent's message is not part of the worker's reply.
        if item.kind == ItemKind::AgentMessage && self.is_our_thread(thread_id.as_deref()) {
            self.detect_sandbox(&["read-only"], &item.text);
            self.turn
                .report_activity(Activity::Message(item.text.to_string()));
            return;
        }
        self.open_call(item);
        let call = self.open_calls.remove(&*item.id);
        if call.is_some() {
            let output = item.aggregated_output.as_deref().unwrap_or_default();
            self.detect_sandbox(&SANDBOX_ERRORS, output);
            self.turn.report_activity(item.tool_result());
        }
    }

    /// Reports `item` if it is a tool call that has not been reported yet.
    fn open_call(&mut self, item: &Item) {
        let Some((name, input)) = item.tool_call() else {
            return;
        };
        let earlier = self.open_calls.insert(item.id.to_string(), input.clone());
        if earlier.is_none() {
            self.turn
                .report_activity(Activity::ToolCall { name, input });
        }
    }

    /// Codex has no event for a write that its sandbox stopped, so `text` is searched for
    /// `phrases`.
    fn detect_sandbox(&mut self, phrases: &[&str], text: &str) {
        if self.thread.may_ask_for_write_access {
            let text = text.to_lowercase();
            self.hit_sandbox |= phrases.iter().any(|phrase| text.contains(phrase));
        }
    }

    fn on_token_usage(&mut self, event: TokenUsageEvent) {
        let total = event.token_usage.total.sum();
        if self.is_our_thread(event.thread_id.as_deref()) {
            // New usage shows that a request has succeeded.
            self.retries = 0;
            self.turn
                .report_totals(&mut self.thread.conversation, Usage::tokens(total));
            return;
        }
        // A subagent's total may include what its parent had used, so it only serves to detect a
        // repeated notification, and the last request's usage is what counts.
        let previous = self.subagent_totals.insert(event.thread_id, total);
        if previous != Some(total) {
            self.turn
                .report_usage(Usage::tokens(event.token_usage.last.sum()));
        }
    }

    /// An error that Codex does not retry is ignored here, because the end of the turn repeats it.
    fn on_error(&mut self, event: &ErrorEvent) -> Result<(), Failure> {
        if !event.will_retry || !self.is_our_thread(event.thread_id.as_deref()) {
            return Ok(());
        }
        self.retries += 1;
        match failure::from_turn_error(&event.error) {
            Failure::Transient(error) | Failure::Service(Cause::Outage { .. }, error)
                if self.retries <= MAX_RETRIES =>
            {
                self.turn.notice(format_args!(
                    "the model service failed ({error}); Codex is trying again"
                ));
                Ok(())
            }
            failure => Err(failure),
        }
    }

    async fn approve(&mut self, kind: ApprovalKind, request: &ApprovalRequest) -> bool {
        let Some(action) = self.describe(kind, request) else {
            return false;
        };
        let description = match &request.reason {
            Some(reason) => format!("{action} ({reason})"),
            None => action,
        };
        self.asked_permission = true;
        self.turn.ask_permission(&description, self.remedy).await
    }

    /// Describes what Codex wants to do. Returns `None` if yes or no cannot answer the request.
    fn describe(&self, kind: ApprovalKind, request: &ApprovalRequest) -> Option<String> {
        match kind {
            ApprovalKind::Command => Some(match &request.network_approval_context.host {
                Some(host) => format!("connect to {host}"),
                None if &*request.kind == "writeStdin" => {
                    format!("type into a running command: {}", request.command)
                }
                None if request.additional_permissions.is_null() => {
                    format!("run {}", request.command)
                }
                None => format!(
                    "run, with the permissions {}: {}",
                    request.additional_permissions, request.command
                ),
            }),
            ApprovalKind::FileChange => {
                let changes = self.open_calls.get(&*request.item_id);
                Some(changes.map_or("change files", String::as_str).to_owned())
            }
            ApprovalKind::Permissions => {
                Some(format!("have the permissions {}", request.permissions))
            }
            // Codex asks whether it may use a tool of an MCP server with a form that has no fields.
            ApprovalKind::Elicitation => {
                let fields = request.requested_schema.properties.as_ref();
                fields
                    .is_some_and(Map::is_empty)
                    .then(|| request.message.to_string())
            }
        }
    }
}
