//! Any agent that speaks version 1 of the Agent Client Protocol, as one live process.

mod exchange;
mod mode;

use std::time::Duration;

use anyhow::anyhow;
use serde_json::{Value, json};

use super::peer::Peer;
use super::rpc::{LAST_WORD, Refusal, Rpc, client_info, text};
use super::{Failure, Turn, Worker, WorkerConfig};
use crate::goal::{Conversation, Event};
use crate::hint::hinted;
use crate::model::Cause;

const PROTOCOL_VERSION: u32 = 1;
const AUTH_REQUIRED: i64 = -32000;
/// An agent may still be replaying a loaded session after it has answered, and none of that is new work.
const REPLAY_PAUSE: Duration = Duration::from_millis(300);
const CORRECT_IT: &str = "correct it with `goalpost resume --worker acp:COMMAND`";

pub struct Acp {
    command: String,
    config: WorkerConfig,
    rpc: Option<Rpc>,
    conversation: Conversation,
    in_turn: bool,
    /// Whether `--auto` would put the agent in a mode that asks less.
    auto_would_help: bool,
}

impl Acp {
    pub fn new(command: &str, config: WorkerConfig) -> Self {
        let conversation = Conversation::default();
        Self {
            command: command.to_owned(),
            config,
            rpc: None,
            conversation,
            in_turn: false,
            auto_would_help: false,
        }
    }

    fn spawn(&self) -> anyhow::Result<Peer> {
        let words = shlex::split(&self.command).unwrap_or_default();
        let (program, arguments) = words
            .split_first()
            .ok_or_else(|| hinted(format!("`{}` is not a command", self.command), CORRECT_IT))?;
        let mut agent = self.config.launcher.agent(program);
        agent.args(arguments).args(&self.config.arguments);
        Peer::start(&self.config.launcher, agent)
            .map_err(|error| hinted(format!("{error:#}"), CORRECT_IT))
    }

    async fn start(&mut self, turn: &Turn<'_>) -> Result<(), Failure> {
        let peer = self.spawn().map_err(Failure::Fatal)?;
        let rpc = self.rpc.insert(Rpc::new(peer));
        // No files and no terminal are offered: the agent works with its own tools, under its own permissions.
        let hello = json!({"protocolVersion": PROTOCOL_VERSION, "clientCapabilities": {}, "clientInfo": client_info()});
        let agent = rpc.call("initialize", hello).await?.map_err(failure)?;
        if agent["protocolVersion"] != PROTOCOL_VERSION {
            let spoken = &agent["protocolVersion"];
            let message = format!(
                "it speaks version {spoken} of the Agent Client Protocol, and not {PROTOCOL_VERSION}"
            );
            return Err(Failure::Fatal(hinted(message, CORRECT_IT)));
        }

        let place = json!({"cwd": self.config.launcher.folder.to_string_lossy(), "mcpServers": []});
        let session = if let Some(conversation) = &turn.conversation {
            self.conversation = conversation.clone();
            resume(rpc, &agent["agentCapabilities"], place, &conversation.id).await?
        } else {
            let session = rpc.call("session/new", place).await?.map_err(failure)?;
            self.conversation = Conversation {
                id: text(&session["sessionId"]),
                ..Conversation::default()
            };
            (turn.report)(Event::Conversation(self.conversation.clone()));
            session
        };

        let switch = mode::unattended(&session, &self.conversation.id);
        self.auto_would_help = switch.is_some() && !self.config.auto;
        match switch {
            _ if !self.config.auto => {}
            Some((method, params)) => {
                if let Err(refusal) = rpc.call(method, params).await? {
                    turn.notice(format_args!(
                        "it refused its mode for --auto ({refusal}), so its own settings hold"
                    ));
                }
            }
            None if turn.number == 1 => {
                turn.notice("--auto has no mode to switch to, so its own settings hold")
            }
            None => {}
        }
        Ok(())
    }
}

async fn resume(
    rpc: &mut Rpc,
    capabilities: &Value,
    mut place: Value,
    id: &str,
) -> Result<Value, Failure> {
    let lost =
        |why: &str| Failure::ContextFull(anyhow!("it cannot resume its conversation ({why})"));
    let replays = !capabilities["sessionCapabilities"]["resume"].is_object();
    if replays && capabilities["loadSession"] != true {
        return Err(lost("it does not offer that"));
    }
    place["sessionId"] = id.into();
    match rpc
        .call(
            if replays {
                "session/load"
            } else {
                "session/resume"
            },
            place,
        )
        .await?
    {
        Ok(session) => {
            if replays {
                rpc.settle(REPLAY_PAUSE).await;
            }
            Ok(session)
        }
        Err(refusal) if cause(&refusal) == Cause::Login => Err(failure(refusal)),
        Err(refusal) => Err(lost(&refusal.said)),
    }
}

/// The protocol has a code for a missing login only. Some agents use the model service's status as theirs.
fn cause(refusal: &Refusal) -> Cause {
    match (refusal.code, u16::try_from(refusal.code)) {
        (AUTH_REQUIRED, _) => Cause::Login,
        (_, Ok(status @ 401..500)) => Cause::of(status, &refusal.said, None),
        _ => Cause::of_words(&refusal.said),
    }
}

fn failure(refusal: Refusal) -> Failure {
    let cause = cause(&refusal);
    let error = match cause {
        Cause::Login => hinted(
            format!("its login was refused ({refusal})"),
            "log in to the agent, then `goalpost resume`",
        ),
        Cause::Credit => hinted(
            format!("it has no credit left ({refusal})"),
            "add credit, then `goalpost resume`",
        ),
        Cause::UnknownModel => hinted(
            refusal.said,
            "choose another model in the agent, then `goalpost resume`",
        ),
        _ => refusal.into(),
    };
    Failure::of(cause, error)
}

#[async_trait::async_trait(?Send)]
impl Worker for Acp {
    async fn take_turn(&mut self, turn: &Turn<'_>) -> Result<(), Failure> {
        if self.rpc.is_none() {
            self.start(turn).await?;
        }
        let way_out = if self.auto_would_help {
            "Let it edit files with `goalpost resume --auto`, or allow this in the agent's own settings."
        } else {
            "Allow it in the agent's own settings, or pass the agent's flag for it with `goalpost resume -- FLAG`."
        };
        self.in_turn = true;
        let rpc = self.rpc.as_mut().expect("it was just started");
        let ended = exchange::run(rpc, &mut self.conversation, turn, way_out).await;
        self.in_turn = false;
        ended
    }

    async fn stop(&mut self) -> String {
        let Some(mut rpc) = self.rpc.take() else {
            return String::new();
        };
        if std::mem::take(&mut self.in_turn) {
            let cancel = rpc.notify("session/cancel", json!({"sessionId": self.conversation.id}));
            let _ = tokio::time::timeout(LAST_WORD, cancel).await;
        }
        rpc.stop().await
    }
}
