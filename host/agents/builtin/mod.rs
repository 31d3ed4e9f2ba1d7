//! `builtin:`, a small tool loop for someone who has only a key or a local model.

mod memory;
mod tools;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};

use memory::Memory;
use tools::Tools;

use super::{Failure, Turn, Worker, WorkerConfig};
use crate::config::Choices;
use crate::goal::{Activity, Event};
use crate::hint::hinted;
use crate::model::{Cause, Chat, Finish, Message, Model, Provider, Reply, with_retries};
use crate::secrets::Secrets;
use crate::store::GoalDir;

/// After this many requests the turn ends and is judged, so that a model going in circles is noticed.
const MAX_STEPS: u32 = 50;
const MAX_REPLY_TOKENS: u32 = 16_000;
const REPLY_TIMEOUT: Duration = Duration::from_mins(10);

/// Refuses a provider or a model that could not be used.
pub fn ensure_fit(
    provider: &str,
    name: &str,
    choices: &Choices,
    providers: &[Provider],
) -> Result<()> {
    if !choices.agent_arguments.is_empty() {
        return Err(hinted(
            "the builtin worker takes no arguments",
            "leave out `--` and what follows it",
        ));
    }
    Model::ensure_usable(Provider::find(providers, provider, &[])?, Some(name))
}

pub fn model(
    provider: &str,
    name: &str,
    providers: &[Provider],
    secrets: &Arc<Secrets>,
) -> Result<Model> {
    Model::new(
        Provider::find(providers, provider, &[])?,
        Some(name),
        REPLY_TIMEOUT,
        secrets,
    )
}

pub struct Builtin {
    model: Model,
    retry_period: Duration,
    tools: Tools,
    file: PathBuf,
    memory: Memory,
}

impl Builtin {
    pub fn new(
        model: Model,
        retry_period: Duration,
        goal: &GoalDir,
        config: WorkerConfig,
    ) -> Result<Self> {
        let file = goal.file("conversation.json");
        Ok(Self {
            memory: Memory::load(&file, model.context_tokens()),
            tools: Tools::new(config)?,
            model,
            retry_period,
            file,
        })
    }

    async fn think(&mut self, turn: &Turn<'_>) -> Result<Reply, Failure> {
        loop {
            self.memory.make_room();
            let chat = Chat {
                system: include_str!("system.md"),
                tools: &self.tools.offered,
                messages: self.memory.messages(),
                max_tokens: MAX_REPLY_TOKENS.min(
                    (self.model.context_tokens() / 4)
                        .try_into()
                        .unwrap_or(u32::MAX),
                ),
            };
            let error = match with_retries(
                self.retry_period,
                async || self.model.chat(&chat).await,
                |text| turn.notice(text),
            )
            .await
            {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            match error.cause {
                Cause::ContextFull if self.memory.overflowed() => {
                    turn.notice("the model's context is full, so older work is left out");
                }
                // These have been tried for as long as the user allows.
                Cause::Outage { .. } | Cause::Timeout => return Err(Failure::Fatal(error.into())),
                cause => return Err(Failure::of(cause, error.into())),
            }
        }
    }

    async fn work(&mut self, turn: &Turn<'_>) -> Result<(), Failure> {
        for _ in 0..MAX_STEPS {
            let Reply {
                text,
                calls,
                thinking,
                finish,
                usage,
            } = self.think(turn).await?;
            (turn.report)(Event::Usage(usage));
            if finish == Finish::Refused {
                return Err(anyhow!("the model refused to go on: {text}").into());
            } else if !text.trim().is_empty() {
                turn.tell(Activity::Message(text.clone()));
            }
            self.memory.push(Message::Assistant {
                text,
                calls: calls.clone(),
                thinking,
            });
            let mut denied = false;
            for call in &calls {
                turn.tell(Activity::ToolCall {
                    name: call.name.clone(),
                    input: call.input.to_string(),
                });
                let result = match finish {
                    Finish::CutOff => Err(anyhow!(
                        "Your reply was cut off, so this was not run. Do less at a time."
                    )),
                    _ => self.tools.run(call, turn).await,
                };
                denied |= result
                    .as_ref()
                    .is_err_and(anyhow::Error::is::<tools::Denied>);
                let (failed, output) = (
                    result.is_err(),
                    result.unwrap_or_else(|error| format!("{error:#}")),
                );
                turn.tell(Activity::ToolResult {
                    output: self.tools.for_journal(call, &output),
                    failed,
                });
                self.memory.push(Message::ToolResult {
                    id: call.id.clone(),
                    output,
                    failed,
                });
            }
            // After a denial the model would only look for another way to the same thing.
            if calls.is_empty() || denied {
                return Ok(());
            }
        }
        turn.notice(format_args!("the turn ended after {MAX_STEPS} steps"));
        Ok(())
    }
}

#[async_trait::async_trait(?Send)]
impl Worker for Builtin {
    async fn take_turn(&mut self, turn: &Turn<'_>) -> Result<(), Failure> {
        if turn.conversation.is_none() {
            self.memory.clear();
            (turn.report)(Event::Conversation(super::new_conversation()));
        }
        self.memory.begin_turn(turn.prompt);
        self.work(turn).await?;
        self.memory.save(&self.file).map_err(Failure::Fatal)
    }

    async fn stop(&mut self) -> String {
        self.tools.stop().await;
        let _ = self.memory.save(&self.file);
        String::new()
    }
}
