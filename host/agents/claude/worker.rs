//! Claude Code as the worker: one process that serves every turn, and speaks stream-json.

use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use super::protocol::{self, StreamEvent, SystemEvent};
use super::tasks::BackgroundTasks;
use super::turn::TurnHandler;
use super::{DISABLE_FILE_MENTIONS, PROGRAM};
use crate::agents::child::{JsonChild, agent_command};
use crate::agents::worker::{Failure, Turn, Worker, WorkerConfig, new_conversation};
use crate::goal::Conversation;
use crate::model::lenient;
use crate::process::within;

/// Claude Code announces each turn before it calls the model, so a longer silence means it has
/// hung.
const STARTUP_TIMEOUT: Duration = Duration::from_mins(2);

pub struct ClaudeWorker {
    config: WorkerConfig,
    session: Option<Session>,
}

/// A running process, and the background tasks that it has started.
struct Session {
    child: JsonChild,
    tasks: BackgroundTasks,
}

impl ClaudeWorker {
    pub fn new(config: WorkerConfig) -> Self {
        Self {
            config,
            session: None,
        }
    }

    fn start(
        &self,
        conversation: &Conversation,
        is_new: bool,
        cost_left: Option<f64>,
    ) -> Result<Session> {
        let config = &self.config;
        let mut claude = agent_command(&config.launcher, PROGRAM);
        claude.env(DISABLE_FILE_MENTIONS, "1");
        claude.args(["-p", "--input-format", "stream-json"]);
        claude.args(["--output-format", "stream-json", "--verbose"]);
        claude.args(["--permission-prompt-tool", "stdio"]);
        let session_flag = if is_new { "--session-id" } else { "--resume" };
        claude.args([session_flag, &conversation.id]);
        if config.auto {
            claude.args(["--permission-mode", "auto"]);
        }
        // Claude Code reports cost only at the end of a turn, so it must enforce the limit within
        // one. It counts only what this process spends.
        if let Some(dollars) = cost_left {
            claude.args(["--max-budget-usd", &dollars.to_string()]);
        }
        claude.args(&config.arguments);
        Ok(Session {
            child: JsonChild::start(&config.launcher, claude)?,
            tasks: BackgroundTasks::default(),
        })
    }
}

#[async_trait::async_trait(?Send)]
impl Worker for ClaudeWorker {
    async fn take_turn(&mut self, turn: &Turn<'_>) -> Result<(), Failure> {
        let is_new = turn.conversation.is_none();
        let conversation = turn.conversation.clone().unwrap_or_else(new_conversation);
        let session = match self.session.take() {
            Some(session) => session,
            None => self
                .start(&conversation, is_new, turn.cost_left)
                .map_err(Failure::Fatal)?,
        };
        let session = self.session.insert(session);
        let handler = TurnHandler::new(turn, &self.config, conversation);
        session.run_turn(turn, handler).await
    }

    async fn stop(&mut self) -> String {
        match self.session.take() {
            Some(session) => session.child.stop().await,
            None => String::new(),
        }
    }
}

impl Session {
    /// Sends the prompt, and handles events until it is answered and no background task needs a
    /// wait.
    async fn run_turn(
        &mut self,
        turn: &Turn<'_>,
        mut handler: TurnHandler<'_>,
    ) -> Result<(), Failure> {
        let prompt_id = uuid::Uuid::new_v4().to_string();
        self.child
            .send(&protocol::prompt(&prompt_id, turn.prompt))
            .await;
        let mut line = self.first_line().await?;
        // These are independent, because the end of a background task makes Claude Code work and
        // reply without a prompt, either before or after it answers ours.
        let mut is_answered = false;
        let mut is_working = true;
        loop {
            match lenient::parse(&line) {
                Some(StreamEvent::System(SystemEvent::Init(init))) => {
                    is_working = true;
                    handler.on_init(init);
                }
                Some(StreamEvent::System(SystemEvent::ApiRetry(retry))) => {
                    handler.on_retry(&retry)?;
                }
                Some(StreamEvent::System(SystemEvent::BackgroundTasksChanged(list))) => {
                    self.tasks.replace(&list.tasks);
                }
                Some(StreamEvent::Message(message)) => handler.on_message(message),
                Some(StreamEvent::RateLimitEvent { rate_limit_info }) => {
                    handler.on_rate_limit(rate_limit_info);
                }
                Some(StreamEvent::ControlRequest(request)) => {
                    let response = handler.on_control_request(request).await;
                    self.child.send(&response).await;
                }
                Some(StreamEvent::Result(result)) => {
                    handler.on_result(&result)?;
                    is_answered |= result.answers(&prompt_id);
                    is_working = false;
                    self.tasks.on_reply();
                }
                Some(StreamEvent::Ignored | StreamEvent::System(SystemEvent::Ignored)) | None => {}
            }
            let wait_limit = if is_working || !is_answered {
                None
            } else {
                self.tasks.wait_limit(turn)
            };
            if wait_limit == Some(Duration::ZERO) {
                return Ok(());
            }
            let Some(next) = within(wait_limit, self.child.receive()).await else {
                self.tasks.stop_waiting();
                return Ok(());
            };
            line = next?;
        }
    }

    async fn first_line(&mut self) -> Result<Value> {
        let line = tokio::time::timeout(STARTUP_TIMEOUT, self.child.receive()).await;
        line.unwrap_or_else(|_| Err(self.child.error("it said nothing for 2m")))
    }
}
