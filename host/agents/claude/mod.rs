//! Claude Code, as one live process that speaks stream-json.

pub mod evaluator;
mod exchange;
mod messages;
mod tasks;

use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use exchange::Exchange;
use tasks::Tasks;

use super::peer::Peer;
use super::{Failure, Turn, Worker, WorkerConfig};
use crate::goal::Conversation;
use crate::process::within;
use messages::PLAIN_PROMPTS;

/// It announces each turn at once, so a longer silence is a hang and not a slow model.
const STARTUP_TIMEOUT: Duration = Duration::from_mins(2);

pub struct Claude {
    config: WorkerConfig,
    live: Option<(Peer, Tasks)>,
}

impl Claude {
    pub fn new(config: WorkerConfig) -> Self {
        Self { config, live: None }
    }

    fn start(&self, conversation: &Conversation, is_new: bool) -> Result<Peer> {
        let WorkerConfig {
            launcher,
            auto,
            arguments,
            max_cost,
        } = &self.config;
        let mut claude = launcher.agent("claude");
        claude.env(PLAIN_PROMPTS, "1");
        claude.args([
            "-p",
            "--input-format",
            "stream-json",
            "--output-format",
            "stream-json",
            "--verbose",
        ]);
        claude.args(["--permission-prompt-tool", "stdio"]);
        claude.args([
            if is_new { "--session-id" } else { "--resume" },
            &conversation.id,
        ]);
        if *auto {
            claude.args(["--permission-mode", "auto"]);
        }
        // It tells its cost only when a turn ends, so only it can hold the limit within one.
        if let Some(dollars) = max_cost {
            claude.args(["--max-budget-usd", &dollars.to_string()]);
        }
        claude.args(arguments);
        Peer::start(launcher, claude)
    }
}

#[async_trait::async_trait(?Send)]
impl Worker for Claude {
    async fn take_turn(&mut self, turn: &Turn<'_>) -> Result<(), Failure> {
        let conversation = turn
            .conversation
            .clone()
            .unwrap_or_else(super::new_conversation);
        let live = match self.live.take() {
            Some(live) => live,
            None => (
                self.start(&conversation, turn.conversation.is_none())
                    .map_err(Failure::Fatal)?,
                Tasks::default(),
            ),
        };
        let (peer, tasks) = self.live.insert(live);
        let id = uuid::Uuid::new_v4().to_string();
        peer.send(&json!({"type": "user", "uuid": id, "message": {"role": "user", "content": turn.prompt}})).await;
        let mut exchange = Exchange::new(turn, &self.config, conversation);
        let Some(first) = within(Some(STARTUP_TIMEOUT), peer.receive()).await else {
            return Err(peer.complaint("it said nothing for 2m").into());
        };
        // The end of a background task makes it work and reply with no prompt of ours.
        let (mut event, mut answered, mut working) = (first?, false, true);
        loop {
            match (event["type"].as_str(), event["subtype"].as_str()) {
                (Some("system"), Some("background_tasks_changed")) => {
                    tasks.replace(&event["tasks"])
                }
                (Some("system"), Some("init")) => {
                    working = true;
                    exchange.begun(&event);
                }
                (Some("system"), Some("api_retry")) => exchange.retrying(&event)?,
                (Some("assistant" | "user"), _) => exchange.message(&event),
                (Some("control_request"), _) => peer.send(&exchange.answer(&event).await).await,
                (Some("result"), _) => {
                    exchange.finish(&event)?;
                    let answers = event["user_message_uuids"].as_array();
                    answered |= answers
                        .map_or(event["origin"]["kind"] != "task-notification", |ids| {
                            ids.iter().any(|found| *found == id)
                        });
                    working = false;
                    tasks.seen_to();
                }
                _ => {}
            }
            let retry_period = if working || !answered {
                None
            } else {
                tasks.retry_period(turn)
            };
            if retry_period == Some(Duration::ZERO) {
                return Ok(());
            }
            let Some(next) = within(retry_period, peer.receive()).await else {
                tasks.give_up();
                return Ok(());
            };
            event = next?;
        }
    }

    async fn stop(&mut self) -> String {
        match self.live.take() {
            Some((peer, _)) => peer.stop().await,
            None => String::new(),
        }
    }
}
