//! Turns Claude Code's events during one turn into the goal's activity, usage and failures.

use std::collections::{BTreeSet, HashSet};

use anyhow::anyhow;
use serde_json::Value;

use super::failure;
use super::protocol::{
    ApiRetry, Block, BlockKind, ControlOutcome, ControlRequest, ControlRequestBody,
    ControlResponse, Init, MessageEvent, PermissionDecision, RateLimitInfo, ResultEvent,
};
use crate::agents::content::{Content, Part};
use crate::agents::worker::{Failure, Turn, WorkerConfig, added_cost};
use crate::goal::{Activity, Conversation, Usage};
use crate::model::Cause;

const UNNAMED_TOOL: &str = "a tool";

pub struct TurnHandler<'a> {
    turn: &'a Turn<'a>,
    config: &'a WorkerConfig,
    conversation: Conversation,
    /// The IDs of the messages whose usage is counted. Each block of a message repeats its usage.
    counted_messages: HashSet<Value>,
    tokens_since_result: u64,
    /// The class of the last failed request, which the result does not repeat.
    error_class: Option<String>,
    reached_limit: Option<RateLimitInfo>,
    /// The IDs of the tool calls for which Claude Code asked permission.
    asked_calls: Vec<Value>,
    /// The tools that needed permission, for the `--allowedTools` that a denial suggests.
    requested_tools: BTreeSet<String>,
}

impl<'a> TurnHandler<'a> {
    pub fn new(turn: &'a Turn<'a>, config: &'a WorkerConfig, conversation: Conversation) -> Self {
        Self {
            turn,
            config,
            conversation,
            counted_messages: HashSet::new(),
            tokens_since_result: 0,
            error_class: None,
            reached_limit: None,
            asked_calls: Vec::new(),
            requested_tools: BTreeSet::new(),
        }
    }

    pub fn on_init(&mut self, init: Init) {
        // Claude Code falls back in silence where the model, the plan or a setting rules `auto` out.
        let has_own_mode = self
            .config
            .arguments
            .iter()
            .any(|argument| argument.contains("permission"));
        if self.config.auto
            && self.turn.number == 1
            && !has_own_mode
            && let Some(mode) = init.permission_mode.filter(|mode| mode != "auto")
        {
            self.turn.notice(format_args!(
                "Claude Code has no `auto` mode here, so it asks as in its mode `{mode}`"
            ));
        }
        if let Some(id) = init.session_id {
            self.conversation.id = id;
        }
        let known_id = self.turn.conversation.as_ref().map(|known| &known.id);
        if known_id != Some(&self.conversation.id) {
            self.turn.report_conversation(&self.conversation);
        }
    }

    pub fn on_retry(&self, retry: &ApiRetry) -> Result<(), Failure> {
        let class = retry.error.as_deref().unwrap_or("unknown");
        // Claude Code would retry a refused login ten times. Only the first retry is worth waiting
        // for, because it may follow the renewal of a token.
        let needs_user = matches!(failure::cause(class, ""), Cause::Login | Cause::Credit);
        if needs_user && retry.attempt != 1 {
            return Err(failure::from_class(class, class, None));
        }
        self.turn.notice(format_args!(
            "the model service failed ({class}); Claude Code is trying again"
        ));
        Ok(())
    }

    pub fn on_rate_limit(&mut self, limit: RateLimitInfo) {
        self.reached_limit = (limit.status == "rejected").then_some(limit);
    }

    pub fn on_message(&mut self, event: MessageEvent) {
        if event.error.is_some() {
            self.error_class = event.error;
            return;
        }
        let message = event.message;
        if let Some(usage) = &message.usage {
            self.count_message(message.id, usage.total());
        }
        // Text from the user or from a subagent is not part of the worker's reply.
        let is_reply = message.role != "user" && event.parent_tool_use_id.is_none();
        for block in message.content.parts() {
            if let Some(activity) = activity(block, is_reply) {
                self.turn.report_activity(activity);
            }
        }
    }

    /// A message's usage lacks most output tokens. [`Self::count_result`] adds the remainder.
    fn count_message(&mut self, id: Value, tokens: u64) {
        let is_new = self.counted_messages.insert(id);
        if is_new {
            self.tokens_since_result += tokens;
            let usage = Usage::tokens(tokens);
            let mut totals = self.conversation.reported;
            totals += usage;
            self.report_usage(usage, totals);
        }
    }

    /// Reports the usage that the messages since the last result have not accounted for.
    fn count_result(&mut self, result: &ResultEvent) {
        let before = self.conversation.reported;
        let totals = Usage {
            tokens: result.conversation_tokens(),
            cost: if result.total_cost_usd > 0.0 {
                result.total_cost_usd
            } else {
                before.cost
            },
        };
        let new_in_conversation = totals.tokens.saturating_sub(before.tokens);
        let new_in_reply = result
            .usage
            .total()
            .saturating_sub(self.tokens_since_result);
        self.tokens_since_result = 0;
        let usage = Usage {
            tokens: new_in_conversation.max(new_in_reply),
            cost: added_cost(before.cost, totals.cost),
        };
        self.report_usage(usage, totals);
    }

    /// Reports new `usage`, which brings the conversation to `totals`.
    fn report_usage(&mut self, usage: Usage, totals: Usage) {
        if usage != Usage::default() {
            self.conversation.reported = totals;
            self.turn.report_usage(usage);
            self.turn.report_conversation(&self.conversation);
        }
    }

    pub async fn on_control_request(&mut self, event: ControlRequest) -> ControlResponse {
        let ControlRequest {
            request_id,
            request,
        } = event;
        let response = if request.subtype == "can_use_tool" {
            ControlOutcome::Success {
                request_id,
                response: self.decide(request).await,
            }
        } else {
            tracing::warn!(subtype = request.subtype, "control request not understood");
            ControlOutcome::Error {
                request_id,
                error: "not supported",
            }
        };
        ControlResponse { response }
    }

    async fn decide(&mut self, request: ControlRequestBody) -> PermissionDecision {
        self.asked_calls.push(request.tool_use_id);
        let tool = request.tool_name.as_deref().unwrap_or(UNNAMED_TOOL);
        if tool == "AskUserQuestion" {
            return PermissionDecision::Deny {
                message: "Nobody can answer now. Decide, or say in your reply that you are blocked.",
            };
        }
        self.requested_tools.insert(tool.to_owned());
        let description = format!("{tool} {}", request.input);
        if self.turn.ask_permission(&description, &self.remedy()).await {
            PermissionDecision::Allow {
                input: request.input,
            }
        } else {
            PermissionDecision::Deny {
                message: "The user has not allowed this.",
            }
        }
    }

    /// Says how to allow all the tools that have needed permission in this turn.
    fn remedy(&self) -> String {
        let mut arguments = vec!["--allowedTools"];
        arguments.extend(self.requested_tools.iter().map(String::as_str));
        let command = self.resume_command(&arguments);
        if self.config.auto {
            format!("Allow it with {command}.")
        } else {
            format!("Allow it with `goalpost resume --auto`, or {command}.")
        }
    }

    /// The command repeats the present arguments, because those given to `resume` replace them.
    fn resume_command(&self, added: &[&str]) -> String {
        let present = self.config.arguments.iter().map(String::as_str);
        let arguments = shlex::try_join(present.chain(added.iter().copied())).unwrap_or_default();
        format!("`goalpost resume -- {arguments}`")
    }

    pub fn on_result(&mut self, result: &ResultEvent) -> Result<(), Failure> {
        self.count_result(result);
        self.report_unasked_denials(result);
        // A turn that reached one of Claude Code's own limits is judged like any other.
        let reached_limit = matches!(
            result.subtype.as_str(),
            "error_max_budget_usd" | "error_max_turns"
        );
        if !result.is_error || reached_limit {
            return Ok(());
        }
        let message = result.error_message();
        if message.contains("auto_mode_unchecked") {
            let command = self.resume_command(&[
                "--permission-mode",
                "acceptEdits",
                "--allowedTools",
                "Bash",
            ]);
            let remedy =
                format!("Its auto mode does not work here. Name what it may do, as in {command}.");
            self.turn.report_denial(&message, &remedy);
            return Ok(());
        }
        if message.contains("No conversation found") {
            return Err(Failure::ContextFull(anyhow!("{message}")));
        }
        let class = if result.terminal_reason == "prompt_too_long" {
            &result.terminal_reason
        } else {
            self.error_class.as_deref().unwrap_or_default()
        };
        Err(failure::from_class(
            class,
            &message,
            self.reached_limit.as_ref(),
        ))
    }

    /// Reports the tool calls that Claude Code denied by its own rules, without asking.
    fn report_unasked_denials(&mut self, result: &ResultEvent) {
        for denial in &*result.permission_denials {
            if self.asked_calls.contains(&denial.call_id) {
                continue;
            }
            let tool = denial.tool_name.as_deref().unwrap_or(UNNAMED_TOOL);
            self.requested_tools.insert(tool.to_owned());
            let remedy =
                self.remedy() + " A `deny` rule in Claude Code's settings wins over any flag.";
            self.turn
                .report_denial(&format!("{tool} {}", denial.tool_input), &remedy);
        }
    }
}

fn activity(block: &Block, is_reply: bool) -> Option<Activity> {
    match block.kind {
        BlockKind::Text if is_reply => {
            Some(Activity::Message(block.text.clone().unwrap_or_default()))
        }
        BlockKind::ToolUse => Some(Activity::ToolCall {
            name: block.name.clone(),
            input: block.input.to_string(),
        }),
        BlockKind::ToolResult => Some(Activity::ToolResult {
            output: tool_output(&block.content),
            failed: block.is_error,
        }),
        BlockKind::Text | BlockKind::Other => None,
    }
}

/// A part without text, such as an image, becomes an empty line.
fn tool_output(content: &Content) -> String {
    match content {
        Content::Text(text) => text.clone(),
        Content::Parts(parts) => {
            let lines = parts.iter().map(|part| part.text().unwrap_or_default());
            lines.collect::<Vec<_>>().join("\n")
        }
    }
}
