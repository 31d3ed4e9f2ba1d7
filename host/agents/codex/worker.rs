//! Codex as the worker: one `codex app-server` process that serves every turn. Unlike `codex exec`,
//! the server can ask the user for permission.

use anyhow::anyhow;

use super::protocol::{self, ThreadOpened, ThreadSettings};
use super::turn::{self, Thread, TurnOutcome};
use super::{PROGRAM, failure};
use crate::agents::child::{ChildError, JsonChild, agent_command};
use crate::agents::rpc::{CANCEL_TIMEOUT, Rpc};
use crate::agents::worker::{Failure, Turn, Worker, WorkerConfig, conversation_with_id};
use crate::hint::hinted;
use crate::model::lenient;
use crate::process::{Launcher, ToolCaches};

const WORKSPACE_WRITE: &str = "workspace-write";
const WRITE_REQUEST: &str = "write in the workspace, which Codex's sandbox holds read-only; the checks run what it writes, unconfined";
const WRITE_GRANTED_PROMPT: &str =
    "The user has now let you write in the workspace. Go on with the work.";

pub struct CodexWorker {
    launcher: Launcher,
    auto: bool,
    /// The user's arguments, without those that became `settings`.
    arguments: Vec<String>,
    settings: ThreadSettings,
    caches: Option<ToolCaches>,
    rpc: Option<Rpc>,
    thread: Thread,
}

impl CodexWorker {
    pub fn new(config: WorkerConfig) -> Self {
        let mut settings = ThreadSettings::default();
        if config.auto {
            settings.sandbox = Some(WORKSPACE_WRITE.to_owned());
            settings.approval_policy = Some("never".to_owned());
        }
        let arguments = extract_settings(config.arguments, &mut settings);
        Self {
            launcher: config.launcher,
            auto: config.auto,
            arguments,
            settings,
            caches: None,
            rpc: None,
            thread: Thread::default(),
        }
    }

    async fn start(&mut self, turn: &Turn<'_>) -> Result<(), Failure> {
        let mut codex = agent_command(&self.launcher, PROGRAM);
        codex.arg("app-server");
        if self.settings.sandbox.as_deref() == Some(WORKSPACE_WRITE) {
            self.open_caches(&mut codex).map_err(Failure::Fatal)?;
        }
        codex.args(&self.arguments);
        let child = JsonChild::start(&self.launcher, codex).map_err(Failure::Fatal)?;
        let rpc = self.rpc.insert(Rpc::new(child));
        initialize(rpc, &self.arguments).await?;
        self.thread = open_thread(rpc, &self.settings, turn).await?;
        Ok(())
    }

    /// Codex's sandbox keeps build tools from their caches, as goalpost's own does.
    fn open_caches(&mut self, codex: &mut tokio::process::Command) -> anyhow::Result<()> {
        let writable = &self.launcher.writable;
        let caches = match &mut self.caches {
            Some(caches) => caches,
            none => none.insert(ToolCaches::new(writable)?),
        };
        // Only its commands get the variables. Its MCP servers are not confined, and need their caches.
        for (name, folder) in caches.variables() {
            let folder = toml::Value::try_from(folder)?;
            codex
                .arg("-c")
                .arg(format!("shell_environment_policy.set.{name}={folder}"));
        }
        if !writable.is_empty() {
            let roots = toml::Value::try_from(writable)?;
            codex
                .arg("-c")
                .arg(format!("sandbox_workspace_write.writable_roots={roots}"));
        }
        Ok(())
    }

    /// Says how to allow a request that was denied.
    fn remedy(&self) -> &'static str {
        if self.auto {
            "Allow it in Codex's own settings, or with `goalpost resume -- -c KEY=VALUE`."
        } else {
            "Let Codex write in the workspace with `goalpost resume --auto`."
        }
    }

    /// Restarts Codex with a writable sandbox, and continues the same turn. If the turn were judged
    /// as it stands, it would show a worker that is blocked.
    async fn continue_with_write_access(&mut self, turn: &Turn<'_>) -> Result<(), Failure> {
        self.settings.sandbox = Some(WORKSPACE_WRITE.to_owned());
        self.stop().await;
        let continuation = Turn {
            prompt: WRITE_GRANTED_PROMPT,
            conversation: Some(self.thread.conversation.clone()),
            ..*turn
        };
        self.take_turn(&continuation).await
    }
}

/// Moves the flags that `app-server` does not accept into `settings`. Returns the other arguments.
fn extract_settings(arguments: Vec<String>, settings: &mut ThreadSettings) -> Vec<String> {
    let mut others = Vec::new();
    let mut arguments = arguments.into_iter();
    while let Some(argument) = arguments.next() {
        let (flag, inline_value) = match argument.split_once('=') {
            Some((flag, value)) => (flag, Some(value.to_owned())),
            None => (argument.as_str(), None),
        };
        let setting = match flag {
            "-m" | "--model" => &mut settings.model,
            "-s" | "--sandbox" => &mut settings.sandbox,
            "-a" | "--ask-for-approval" => &mut settings.approval_policy,
            _ => {
                others.push(argument);
                continue;
            }
        };
        let value = inline_value.or_else(|| arguments.next());
        match value {
            Some(value) => *setting = Some(value),
            None => others.push(argument),
        }
    }
    others
}

async fn initialize(rpc: &mut Rpc, arguments: &[String]) -> Result<(), Failure> {
    match rpc.call(protocol::initialize()).await {
        Ok(Ok(_)) => {
            rpc.notify(protocol::initialized()).await;
            Ok(())
        }
        Ok(Err(error)) => Err(failure::from_message(&error.message)),
        Err(error) if is_usage_error(&error) => Err(Failure::Fatal(hinted(
            format!("`codex app-server` does not take `{}`", arguments.join(" ")),
            "give other arguments with `goalpost resume -- ...`; any setting can be written `-c KEY=VALUE`",
        ))),
        Err(error) => Err(Failure::Transient(error)),
    }
}

/// Codex reports an argument that it does not accept only as text on its stderr.
fn is_usage_error(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<ChildError>()
        .is_some_and(|error| error.output.contains("unexpected argument"))
}

/// Resumes the turn's conversation, or starts a new one and reports it.
async fn open_thread(
    rpc: &mut Rpc,
    settings: &ThreadSettings,
    turn: &Turn<'_>,
) -> Result<Thread, Failure> {
    let result = if let Some(conversation) = &turn.conversation {
        let response = rpc
            .call(protocol::resume_thread(settings, &conversation.id))
            .await?;
        response.map_err(|error| {
            Failure::ContextFull(anyhow!("Codex cannot resume its conversation ({error})"))
        })?
    } else {
        let response = rpc.call(protocol::start_thread(settings)).await?;
        response.map_err(|error| {
            Failure::Fatal(anyhow!("Codex cannot start a conversation: {error}"))
        })?
    };
    let opened: ThreadOpened = lenient::parse_or_default(&result);
    let conversation = if let Some(conversation) = &turn.conversation {
        conversation.clone()
    } else {
        let conversation = conversation_with_id(opened.thread.id.0);
        turn.report_conversation(&conversation);
        conversation
    };
    Ok(Thread {
        conversation,
        running_turn: None,
        may_ask_for_write_access: opened.sandbox.r#type == "readOnly",
    })
}

#[async_trait::async_trait(?Send)]
impl Worker for CodexWorker {
    async fn take_turn(&mut self, turn: &Turn<'_>) -> Result<(), Failure> {
        if self.rpc.is_none() {
            self.start(turn).await?;
        }
        let remedy = self.remedy();
        let rpc = self.rpc.as_mut().expect("it was just started");
        let outcome = turn::run(rpc, &mut self.thread, turn, remedy).await?;
        if outcome == TurnOutcome::StoppedBySandbox {
            // A model that gives up at the sandbox would do so in every turn, so ask on its behalf.
            self.thread.may_ask_for_write_access = false;
            if turn.ask_permission(WRITE_REQUEST, remedy).await {
                return self.continue_with_write_access(turn).await;
            }
        }
        Ok(())
    }

    async fn stop(&mut self) -> String {
        let Some(mut rpc) = self.rpc.take() else {
            return String::new();
        };
        if let Some(turn_id) = self.thread.running_turn.take() {
            let interrupt = protocol::interrupt_turn(&self.thread.conversation.id, &turn_id);
            let _ = tokio::time::timeout(CANCEL_TIMEOUT, rpc.request(interrupt)).await;
        }
        rpc.stop().await
    }
}
