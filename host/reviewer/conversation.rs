//! One conversation with the reviewer, in which it may use its tools before it answers.

use std::fmt::Write;
use std::time::Duration;

use anyhow::{Result, bail};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{FileTools, Reviewer, tools};
use crate::evaluator::{Listener, Route, object_schema, read_reply, unfenced};
use crate::goal::{Event, ReviewCost, format_duration};
use crate::model::{
    Cause, Chat, LoopEnd, Message, ModelError, Reply, Request, Retries, ToolCall, ToolSession,
    run_tool_loop,
};
use crate::process::{clock, within};
use crate::store::{Exchange, Purpose};

/// After this many requests, or this many tokens, the model is told to answer.
const MAX_STEPS: u32 = 20;
const MAX_TOKENS: u64 = 500_000;
/// How many more requests it then has to do so, and how often an unreadable answer is asked again.
const SPARE_STEPS: u32 = 2;
const MAX_REPLY_TOKENS: u32 = 16_000;

const NATIVE_TOOLS: &str = "Make several calls of tools at once where you can.";
const TOOLS_IN_REPLY: &str = include_str!("calls.md");
const NO_TOOLS: &str = "You have no tools here, whatever is said above. Go by the message alone.";
const ANSWER_NOW: &str = "You may use no more tools. Answer now, by what you have seen.";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ToolUse {
    /// The API has calls of tools.
    Native,
    /// The model writes its calls in its JSON reply. An agent's CLI is asked in this way, because
    /// its own tools could read any file, and would mask nothing.
    InReply,
    None,
}

pub(super) struct Task {
    pub purpose: Purpose,
    pub system: &'static str,
    /// The properties of the answer, as in a JSON Schema.
    pub properties: Value,
    pub max_time: Duration,
}

pub(super) struct Conversation<'a> {
    reviewer: &'a Reviewer,
    task: Task,
    tools: FileTools,
    listener: Listener<'a>,
    messages: Vec<Message>,
    /// How many of the messages the listener has been told of.
    reported: usize,
    must_answer: bool,
    /// When the present question was asked, by [`clock::now`].
    started: Duration,
    pub cost: ReviewCost,
}

#[derive(Deserialize)]
struct CallsInReply {
    calls: Vec<Value>,
}

impl<'a> Conversation<'a> {
    pub fn new(
        reviewer: &'a Reviewer,
        task: Task,
        tools: FileTools,
        listener: Listener<'a>,
    ) -> Self {
        Self {
            reviewer,
            task,
            tools,
            listener,
            messages: Vec::new(),
            reported: 0,
            must_answer: false,
            started: clock::now(),
            cost: ReviewCost::default(),
        }
    }

    pub async fn ask<T: DeserializeOwned>(&mut self, prompt: String) -> Result<T, ModelError> {
        self.messages.push(Message::User(prompt));
        self.started = clock::now();
        let max_time = self.task.max_time;
        within(Some(max_time), self.answer())
            .await
            .unwrap_or_else(|| {
                let message = format!("it did not answer within {}", format_duration(max_time));
                Err(ModelError::new(Cause::Timeout, message))
            })
    }

    async fn answer<T: DeserializeOwned>(&mut self) -> Result<T, ModelError> {
        let mut attempts = 0;
        loop {
            let steps = MAX_STEPS.saturating_sub(self.cost.steps) + SPARE_STEPS;
            let LoopEnd::Answered(reply) = run_tool_loop(self, steps).await? else {
                let message = format!("it gave no answer in {} steps", self.cost.steps);
                return Err(ModelError::new(Cause::Unreadable, message));
            };
            let unreadable = match read_reply(&reply, self.reviewer.client.secrets()) {
                Ok(answer) => return Ok(answer),
                Err(unreadable) => unreadable,
            };
            attempts += 1;
            if attempts > SPARE_STEPS {
                return Err(ModelError::new(Cause::Unreadable, unreadable.to_string()));
            }
            let again =
                "That is not the JSON that was asked for. Reply with that JSON, and nothing else.";
            self.messages.push(Message::User(again.to_owned()));
        }
    }

    fn is_nearly_spent(&self) -> bool {
        self.cost.steps >= MAX_STEPS
            || self.cost.tokens >= MAX_TOKENS
            || clock::since(self.started) >= self.task.max_time / 2
            || transcript(&self.messages).len() >= 2 * self.reviewer.max_bytes
    }

    /// A server may refuse a request whose reply could outgrow the context.
    fn max_reply_tokens(&self) -> u32 {
        match &self.reviewer.client.route {
            Route::Api(model) => model.room_for_reply(MAX_REPLY_TOKENS),
            Route::Agent(_) => MAX_REPLY_TOKENS,
        }
    }

    fn system(&self) -> String {
        let tools = match self.reviewer.tool_use.get() {
            ToolUse::Native => NATIVE_TOOLS,
            ToolUse::InReply => TOOLS_IN_REPLY,
            ToolUse::None => NO_TOOLS,
        };
        format!("{}\n{tools}", self.task.system)
    }

    async fn send(&self) -> Result<Reply, ModelError> {
        loop {
            let system = self.system();
            let outcome = match (&self.reviewer.client.route, self.reviewer.tool_use.get()) {
                (Route::Api(model), ToolUse::Native) => {
                    let chat = Chat {
                        system: &system,
                        tools: &tools::definitions(),
                        messages: &self.messages,
                        max_tokens: self.max_reply_tokens(),
                    };
                    model.chat(&chat).await
                }
                _ => self.send_as_one_prompt(&system).await,
            };
            let system = if self.reported == 0 { &system } else { "" };
            let client = &self.reviewer.client;
            let request = transcript(&self.messages[self.reported..]);
            client.report(
                Exchange::new(self.task.purpose, &client.label, system, request),
                &outcome,
                self.listener,
            );
            match outcome
                .as_ref()
                .err()
                .and_then(|error| self.fallback_after(error))
            {
                Some(tool_use) => {
                    self.reviewer.tool_use.set(tool_use);
                    if tool_use == ToolUse::None {
                        let text = "The reviewer's server takes no tool calls, so it can read no file but in the diff.".to_owned();
                        (self.listener.event)(Event::Notice { text });
                    }
                }
                None => return outcome,
            }
        }
    }

    /// How to go on if `error` says that the service takes no calls of tools.
    fn fallback_after(&self, error: &ModelError) -> Option<ToolUse> {
        let text = error.message.to_lowercase();
        // llama.cpp refuses tools with a status of 500.
        let is_refusal = matches!(
            error.cause,
            Cause::Rejected | Cause::Outage { .. } | Cause::Unknown
        );
        if !is_refusal || self.reviewer.tool_use.get() != ToolUse::Native || self.cost.steps > 0 {
            None
        } else if text.contains("reasoning_effort") {
            // OpenAI's main models refuse tools on Chat Completions, and can well write calls.
            Some(ToolUse::InReply)
        } else {
            text.contains("tool").then_some(ToolUse::None)
        }
    }

    async fn send_as_one_prompt(&self, system: &str) -> Result<Reply, ModelError> {
        let has_calls = self.reviewer.tool_use.get() == ToolUse::InReply;
        let mut properties = json!({});
        if has_calls {
            let mut call = json!({"tool": {"type": "string"}});
            extend(&mut call, tools::arguments());
            properties["calls"] = json!({"type": "array", "items": object_schema(call)});
        }
        extend(&mut properties, self.task.properties.clone());
        let request = Request {
            system,
            prompt: &transcript(&self.messages),
            schema: &object_schema(properties),
            max_tokens: self.max_reply_tokens(),
        };
        let mut reply = self.reviewer.client.ask(&request).await?;
        if has_calls
            && let Ok(CallsInReply { calls }) = serde_json::from_str(unfenced(reply.text.trim()))
            && !calls.is_empty()
        {
            let read = |input: Value| ToolCall {
                id: String::new(),
                name: input["tool"].as_str().unwrap_or_default().to_owned(),
                input,
            };
            reply.calls = calls.into_iter().map(read).collect();
            reply.text.clear();
        }
        Ok(reply)
    }
}

impl ToolSession for Conversation<'_> {
    type Error = ModelError;

    async fn next_reply(&mut self) -> Result<Reply, ModelError> {
        if !self.must_answer && self.cost.steps > 0 && self.is_nearly_spent() {
            self.must_answer = true;
            self.messages.push(Message::User(ANSWER_NOW.to_owned()));
        }
        let reply = Retries::new(self.reviewer.retry_policy, "reviewer", self.listener.event)
            .run(async || self.send().await)
            .await?;
        // The reply is about to be added, and has been reported with its request.
        self.reported = self.messages.len() + 1;
        self.cost.steps += 1;
        self.cost.tokens += reply.usage.tokens;
        self.cost.was_cut_short = self.must_answer;
        Ok(reply)
    }

    fn remember(&mut self, message: Message) {
        self.messages.push(message);
    }

    async fn run(&mut self, call: &ToolCall) -> Result<String> {
        if self.must_answer || transcript(&self.messages).len() >= 2 * self.reviewer.max_bytes {
            bail!(ANSWER_NOW);
        }
        self.tools.run(call).await
    }
}

fn extend(object: &mut Value, more: Value) {
    if let (Value::Object(object), Value::Object(more)) = (object, more) {
        object.extend(more);
    }
}

/// Writes a conversation as one text. Quoted data cannot forge these tags, as they are reserved.
fn transcript(messages: &[Message]) -> String {
    let mut text = String::new();
    for message in messages {
        let _ = match message {
            Message::User(prompt) => writeln!(text, "{prompt}"),
            Message::Assistant {
                text: said, calls, ..
            } => {
                let calls: Vec<_> = calls.iter().map(|call| call.input.to_string()).collect();
                writeln!(
                    text,
                    "<assistant>\n{said}{}\n</assistant>",
                    calls.join("\n")
                )
            }
            Message::ToolResult { output, .. } => {
                writeln!(text, "<tool_result>\n{output}\n</tool_result>")
            }
        };
    }
    text
}
