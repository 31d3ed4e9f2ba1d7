//! The builtin worker: a conversation that lasts from turn to turn, with tools that change files.

use std::path::PathBuf;

use anyhow::{Result, anyhow};

use super::history::History;
use super::tools::{Denied, Tools};
use crate::agents::worker::{Failure, Turn, Worker, WorkerConfig, new_conversation};
use crate::goal::Activity;
use crate::model::{
    Cause, Chat, Finish, LoopEnd, Message, Model, ModelError, Reply, Retries, RetryPolicy,
    ToolCall, ToolSession, run_tool_loop,
};
use crate::store::GoalDir;

/// After this many requests the turn ends and is judged, so that a model in a loop is noticed.
const MAX_STEPS: u32 = 50;
const MAX_REPLY_TOKENS: u32 = 16_000;

pub struct BuiltinWorker {
    model: Model,
    retry_policy: RetryPolicy,
    tools: Tools,
    history_file: PathBuf,
    history: History,
}

impl BuiltinWorker {
    pub fn new(
        model: Model,
        retry_policy: RetryPolicy,
        goal: &GoalDir,
        config: WorkerConfig,
    ) -> Result<Self> {
        let history_file = goal.file("conversation.json");
        Ok(Self {
            history: History::load(&history_file, model.context_tokens()),
            tools: Tools::new(config)?,
            model,
            retry_policy,
            history_file,
        })
    }

    async fn run_steps(&mut self, turn: &Turn<'_>) -> Result<(), Failure> {
        let mut session = Session { worker: self, turn };
        if let LoopEnd::OutOfSteps = run_tool_loop(&mut session, MAX_STEPS).await? {
            turn.notice(format_args!("the turn ended after {MAX_STEPS} steps"));
        }
        Ok(())
    }

    /// Asks the model, and drops old messages for as long as it finds the history too long.
    async fn next_reply(&mut self, turn: &Turn<'_>) -> Result<Reply, Failure> {
        loop {
            self.history.trim_to_budget();
            let error = match self.request(turn).await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            match error.cause {
                Cause::ContextFull => {
                    let has_shrunk = self.history.shrink_after_overflow();
                    if !has_shrunk {
                        return Err(Failure::ContextFull(error.into()));
                    }
                    turn.notice("the model's context is full, so older work is left out");
                }
                // These have already been retried for as long as the user allows.
                Cause::Outage { .. }
                | Cause::RateLimit { .. }
                | Cause::UsageLimit { .. }
                | Cause::Timeout => return Err(Failure::Fatal(error.into())),
                cause => return Err(Failure::from_cause(cause, error.into())),
            }
        }
    }

    async fn request(&self, turn: &Turn<'_>) -> Result<Reply, ModelError> {
        let chat = Chat {
            system: include_str!("system.md"),
            tools: &self.tools.definitions,
            messages: self.history.messages(),
            max_tokens: self.model.room_for_reply(MAX_REPLY_TOKENS),
        };
        let send = async || self.model.chat(&chat).await;
        Retries::new(self.retry_policy, "worker", turn.report)
            .run(send)
            .await
    }
}

/// The worker, during one turn.
struct Session<'a> {
    worker: &'a mut BuiltinWorker,
    turn: &'a Turn<'a>,
}

impl ToolSession for Session<'_> {
    type Error = Failure;

    async fn next_reply(&mut self) -> Result<Reply, Failure> {
        let reply = self.worker.next_reply(self.turn).await?;
        self.turn.report_usage(reply.usage);
        if reply.finish == Finish::Refused {
            return Err(anyhow!("the model refused to go on: {}", reply.text).into());
        }
        if !reply.text.trim().is_empty() {
            self.turn
                .report_activity(Activity::Message(reply.text.clone()));
        }
        Ok(reply)
    }

    fn remember(&mut self, message: Message) {
        self.worker.history.push(message);
    }

    async fn run(&mut self, call: &ToolCall) -> Result<String> {
        self.worker.tools.run(call, self.turn).await
    }

    fn announce(&self, call: &ToolCall) {
        self.turn.report_activity(Activity::ToolCall {
            name: call.name.clone(),
            input: call.input.to_string(),
        });
    }

    fn report(&self, call: &ToolCall, output: &str, failed: bool) {
        let output = self.worker.tools.mask_output(call, output);
        self.turn
            .report_activity(Activity::ToolResult { output, failed });
    }

    /// After a denial the model would only look for another way to do the same thing.
    fn is_final(&self, error: &anyhow::Error) -> bool {
        error.is::<Denied>()
    }
}

#[async_trait::async_trait(?Send)]
impl Worker for BuiltinWorker {
    async fn take_turn(&mut self, turn: &Turn<'_>) -> Result<(), Failure> {
        if turn.conversation.is_none() {
            self.history.clear();
            turn.report_conversation(&new_conversation());
        }
        self.history.begin_turn(turn.prompt);
        self.run_steps(turn).await?;
        self.history
            .save(&self.history_file)
            .map_err(Failure::Fatal)
    }

    async fn stop(&mut self) -> String {
        self.tools.stop().await;
        let _ = self.history.save(&self.history_file);
        String::new()
    }
}
