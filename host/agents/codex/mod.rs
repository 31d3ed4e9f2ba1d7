//! Codex, as one live `codex app-server`. Unlike `codex exec`, that can put a request to the user.

pub mod evaluator;
mod exchange;
mod failure;
mod item;

use anyhow::anyhow;
use serde_json::{Value, json};

use super::peer::Peer;
use super::rpc::{LAST_WORD, Rpc, client_info, text};
use super::{Failure, Turn, Worker, WorkerConfig};
use crate::goal::{Conversation, Event};
use crate::hint::hinted;
use crate::process::Launcher;

/// Flags that `app-server` does not take, each with the setting of a thread that stands for it.
const THREAD_FLAGS: [(&str, &str, &str); 3] = [
    ("-m", "--model", "model"),
    ("-s", "--sandbox", "sandbox"),
    ("-a", "--ask-for-approval", "approvalPolicy"),
];

const WRITE_REQUEST: &str = "write in the workspace, which Codex's sandbox holds read-only; the checks run what it writes, unconfined";

pub struct Codex {
    launcher: Launcher,
    auto: bool,
    arguments: Vec<String>,
    settings: Value,
    rpc: Option<Rpc>,
    thread: Thread,
}

/// What the live process is working in.
#[derive(Default)]
struct Thread {
    conversation: Conversation,
    /// Codex's name for the turn that is running.
    running: Option<Value>,
    /// Its sandbox is read-only, and the user has not been asked about that.
    read_only: bool,
}

impl Codex {
    pub fn new(
        WorkerConfig {
            launcher,
            auto,
            arguments: given,
            ..
        }: WorkerConfig,
    ) -> Self {
        // No `cwd` is named: Codex would record a writable one as trusted in the user's own config.
        let mut settings = if auto {
            json!({"sandbox": "workspace-write", "approvalPolicy": "never"})
        } else {
            json!({})
        };
        let (mut given, mut arguments) = (given.into_iter(), Vec::new());
        while let Some(argument) = given.next() {
            let (flag, joined) = argument
                .split_once('=')
                .map_or((&*argument, None), |(flag, value)| (flag, Some(value)));
            let known = THREAD_FLAGS
                .iter()
                .find(|(short, long, _)| flag == *short || flag == *long);
            match known.and_then(|(.., setting)| {
                Some((setting, joined.map(str::to_owned).or_else(|| given.next())?))
            }) {
                Some((setting, value)) => settings[setting] = value.into(),
                None => arguments.push(argument),
            }
        }
        Self {
            launcher,
            auto,
            arguments,
            settings,
            rpc: None,
            thread: Thread::default(),
        }
    }

    async fn start(&mut self, turn: &Turn<'_>) -> Result<(), Failure> {
        let mut codex = self.launcher.agent("codex");
        codex.arg("app-server").args(&self.arguments);
        let rpc = self.rpc.insert(Rpc::new(
            Peer::start(&self.launcher, codex).map_err(Failure::Fatal)?,
        ));
        let hello = json!({"clientInfo": client_info(), "capabilities": {"experimentalApi": true}});
        let greeted = match rpc.call("initialize", hello).await {
            Err(error) if format!("{error:?}").contains("unexpected argument") => {
                let hint = "give other arguments with `goalpost resume -- ...`; any setting can be written `-c KEY=VALUE`";
                return Err(Failure::Fatal(hinted(
                    format!(
                        "`codex app-server` does not take `{}`",
                        self.arguments.join(" ")
                    ),
                    hint,
                )));
            }
            answered => answered?,
        };
        greeted.map_err(|refusal| failure::of_words(&refusal.said))?;
        rpc.notify("initialized", json!({})).await;

        let mut settings = self.settings.clone();
        let opened = if let Some(Conversation { id, .. }) = &turn.conversation {
            settings["threadId"] = id.as_str().into();
            settings["excludeTurns"] = true.into();
            let lost = |refusal| {
                Failure::ContextFull(anyhow!("Codex cannot resume its conversation ({refusal})"))
            };
            rpc.call("thread/resume", settings).await?.map_err(lost)?
        } else {
            // A command that the sandbox stops at once shows only among the raw events.
            settings["experimentalRawEvents"] = true.into();
            let refused =
                |refusal| Failure::Fatal(anyhow!("Codex cannot start a conversation: {refusal}"));
            rpc.call("thread/start", settings).await?.map_err(refused)?
        };
        let conversation = turn.conversation.clone().unwrap_or_else(|| {
            let conversation = Conversation {
                id: text(&opened["thread"]["id"]),
                ..Conversation::default()
            };
            (turn.report)(Event::Conversation(conversation.clone()));
            conversation
        });
        self.thread = Thread {
            conversation,
            running: None,
            read_only: opened["sandbox"]["type"] == "readOnly",
        };
        Ok(())
    }

    fn way_out(&self) -> &'static str {
        if self.auto {
            "Allow it in Codex's own settings, or with `goalpost resume -- -c KEY=VALUE`."
        } else {
            "Let Codex write in the workspace with `goalpost resume --auto`."
        }
    }
}

#[async_trait::async_trait(?Send)]
impl Worker for Codex {
    async fn take_turn(&mut self, turn: &Turn<'_>) -> Result<(), Failure> {
        if self.rpc.is_none() {
            self.start(turn).await?;
        }
        let way_out = self.way_out();
        let rpc = self.rpc.as_mut().expect("it was just started");
        let walled_in = exchange::run(rpc, &mut self.thread, turn, way_out).await?;
        // A model that gives up at the sandbox without asking would otherwise do so every turn.
        if walled_in
            && std::mem::take(&mut self.thread.read_only)
            && turn.permit(WRITE_REQUEST, way_out).await
        {
            self.settings["sandbox"] = "workspace-write".into();
            self.stop().await;
            // Judged as it stands, the turn would show a worker that is blocked.
            let prompt = "The user has now let you write in the workspace. Go on with the work.";
            return self
                .take_turn(&Turn {
                    prompt,
                    conversation: Some(self.thread.conversation.clone()),
                    ..*turn
                })
                .await;
        }
        Ok(())
    }

    async fn stop(&mut self) -> String {
        let Some(mut rpc) = self.rpc.take() else {
            return String::new();
        };
        if let Some(turn) = self.thread.running.take() {
            let running = json!({"threadId": self.thread.conversation.id, "turnId": turn});
            let _ = tokio::time::timeout(LAST_WORD, rpc.request("turn/interrupt", running)).await;
        }
        rpc.stop().await
    }
}
