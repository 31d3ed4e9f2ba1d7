//! An ACP agent as the worker: one process and one session that serve every turn.

use std::path::Path;
use std::time::Duration;

use anyhow::anyhow;

use super::protocol::{self, InitializeResponse, SessionInfo};
use super::{failure, login, mode, turn};
use crate::agents::child::{JsonChild, agent_command};
use crate::agents::rpc::{CANCEL_TIMEOUT, Call, Rpc};
use crate::agents::worker::{Failure, Turn, Worker, WorkerConfig, conversation_with_id};
use crate::goal::Conversation;
use crate::hint::hinted;
use crate::model::{Cause, lenient};

/// An agent may go on replaying a loaded session after its response. The replay is not new work,
/// and is assumed to be over after this much silence.
const REPLAY_SILENCE: Duration = Duration::from_millis(300);
const COMMAND_HINT: &str = "correct it with `goalpost resume --worker acp:COMMAND`";

pub struct AcpWorker {
    command: String,
    config: WorkerConfig,
    rpc: Option<Rpc>,
    conversation: Conversation,
    /// This stays set if a turn's future is dropped, so that `stop` cancels the turn.
    in_turn: bool,
    /// Whether `--auto` would put the agent in a mode that asks less often.
    auto_would_help: bool,
}

impl AcpWorker {
    pub fn new(command: &str, config: WorkerConfig) -> Self {
        Self {
            command: command.to_owned(),
            config,
            rpc: None,
            conversation: Conversation::default(),
            in_turn: false,
            auto_would_help: false,
        }
    }

    fn spawn(&self) -> anyhow::Result<JsonChild> {
        let words = shlex::split(&self.command).unwrap_or_default();
        let Some((program, arguments)) = words.split_first() else {
            return Err(hinted(
                format!("`{}` is not a command", self.command),
                COMMAND_HINT,
            ));
        };
        let mut agent = agent_command(&self.config.launcher, program);
        agent.args(arguments).args(&self.config.arguments);
        JsonChild::start(&self.config.launcher, agent)
            .map_err(|error| hinted(format!("{error:#}"), COMMAND_HINT))
    }

    async fn start(&mut self, turn: &Turn<'_>) -> Result<(), Failure> {
        let child = self.spawn().map_err(Failure::Fatal)?;
        let rpc = self.rpc.insert(Rpc::new(child));
        let agent = initialize(rpc).await?;

        let folder = &self.config.launcher.folder;
        let session = if let Some(conversation) = &turn.conversation {
            self.conversation = conversation.clone();
            reopen_session(rpc, &agent, &conversation.id, folder).await?
        } else {
            let session = new_session(rpc, &agent, folder).await?;
            self.conversation = conversation_with_id(session.session_id.to_string());
            turn.report_conversation(&self.conversation);
            session
        };

        let switch = mode::switch_for_auto(&session, &self.conversation.id);
        self.auto_would_help = switch.is_some() && !self.config.auto;
        if self.config.auto {
            switch_mode(rpc, switch, turn).await?;
        }
        Ok(())
    }

    /// Says how to allow a request that was denied.
    fn remedy(&self) -> &'static str {
        if self.auto_would_help {
            "Let it edit files with `goalpost resume --auto`, or allow this in the agent's own settings."
        } else {
            "Allow it in the agent's own settings, or pass the agent's flag for it with `goalpost resume -- FLAG`."
        }
    }
}

async fn initialize(rpc: &mut Rpc) -> Result<InitializeResponse, Failure> {
    let response = rpc.call(protocol::initialize()).await?;
    let result = response.map_err(|error| failure::from_error(&error))?;
    let agent: InitializeResponse = lenient::parse_or_default(&result);
    if agent.protocol_version != protocol::VERSION {
        let message = format!(
            "it speaks version {} of the Agent Client Protocol, and not {}",
            agent.protocol_version,
            protocol::VERSION
        );
        return Err(Failure::Fatal(hinted(message, COMMAND_HINT)));
    }
    Ok(agent)
}

async fn new_session(
    rpc: &mut Rpc,
    agent: &InitializeResponse,
    folder: &Path,
) -> Result<SessionInfo, Failure> {
    let response = login::call(rpc, &agent.auth_methods, || protocol::new_session(folder)).await?;
    let result = response.map_err(|error| failure::from_error(&error))?;
    Ok(lenient::parse_or_default(&result))
}

/// Resumes the session if the agent can, and otherwise loads it and discards the replay.
async fn reopen_session(
    rpc: &mut Rpc,
    agent: &InitializeResponse,
    session_id: &str,
    folder: &Path,
) -> Result<SessionInfo, Failure> {
    let lost =
        |why: &str| Failure::ContextFull(anyhow!("it cannot resume its conversation ({why})"));
    let capabilities = &agent.agent_capabilities;
    let can_resume = capabilities.session_capabilities.resume.is_some();
    if !can_resume && !capabilities.load_session {
        return Err(lost("it does not offer that"));
    }
    let request = if can_resume {
        protocol::resume_session
    } else {
        protocol::load_session
    };
    let result = match login::call(rpc, &agent.auth_methods, || request(session_id, folder)).await?
    {
        Ok(result) => result,
        Err(error) if failure::cause(&error) == Cause::Login => {
            return Err(failure::from_error(&error));
        }
        Err(error) => return Err(lost(&error.message)),
    };
    if !can_resume {
        rpc.drain(REPLAY_SILENCE).await;
    }
    Ok(lenient::parse_or_default(&result))
}

/// Sends the request that `--auto` stands for. If there is none or it fails, the user gets a
/// notice.
async fn switch_mode(rpc: &mut Rpc, switch: Option<Call>, turn: &Turn<'_>) -> Result<(), Failure> {
    match switch {
        Some(request) => {
            if let Err(error) = rpc.call(request).await? {
                turn.notice(format_args!(
                    "it refused its mode for --auto ({error}), so its own settings hold"
                ));
            }
        }
        None if turn.number == 1 => {
            turn.notice("--auto has no mode to switch to, so its own settings hold");
        }
        None => {}
    }
    Ok(())
}

#[async_trait::async_trait(?Send)]
impl Worker for AcpWorker {
    async fn take_turn(&mut self, turn: &Turn<'_>) -> Result<(), Failure> {
        if self.rpc.is_none() {
            self.start(turn).await?;
        }
        let remedy = self.remedy();
        let rpc = self.rpc.as_mut().expect("it was just started");
        self.in_turn = true;
        let result = turn::run(rpc, &mut self.conversation, turn, remedy).await;
        self.in_turn = false;
        result
    }

    /// The process stays, because not every agent can resume a session.
    async fn pause(&mut self) {}

    async fn stop(&mut self) -> String {
        let Some(mut rpc) = self.rpc.take() else {
            return String::new();
        };
        if self.in_turn {
            self.in_turn = false;
            let cancel = rpc.notify(protocol::cancel(&self.conversation.id));
            let _ = tokio::time::timeout(CANCEL_TIMEOUT, cancel).await;
        }
        rpc.stop().await
    }
}
