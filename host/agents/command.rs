//! `cmd:`, a shell command that runs once a turn. The prompt is its stdin, and its stdout is its reply.

use std::process::Stdio;

use anyhow::{Result, anyhow};

use super::{Failure, Turn, Worker, WorkerConfig};
use crate::goal::Activity;
use crate::hint::hinted;
use crate::process::{Captured, Group, Stragglers};
use crate::text::encoding::decode;

const MAX_REPLY_BYTES: usize = 16_000;

pub struct Command {
    script: String,
    config: WorkerConfig,
    running: Option<Group>,
}

impl Command {
    pub fn new(script: &str, config: WorkerConfig) -> Self {
        Self {
            script: script.to_owned(),
            config,
            running: None,
        }
    }

    async fn run(&mut self, turn: &Turn<'_>) -> Result<(i32, String)> {
        let WorkerConfig {
            launcher,
            arguments,
            ..
        } = &self.config;
        let mut shell = launcher.shell(&self.script)?;
        shell.arg("sh").args(arguments);
        shell
            .env("GOALPOST_TURN", turn.number.to_string())
            .stdin(Stdio::piped());
        let group = self.running.insert(launcher.spawn(shell)?);
        let Captured {
            exit_code,
            stdout,
            stderr,
        } = group.capture(turn.prompt, Stragglers::Keep).await?;
        // A reply that fits stays exact until the journal masks it. One that must be cut is masked first.
        let reply = if stdout.size() <= MAX_REPLY_BYTES as u64 {
            decode(&stdout.read(0, MAX_REPLY_BYTES)?).trim().to_owned()
        } else {
            launcher.secrets.excerpt(&stdout, MAX_REPLY_BYTES)?
        };
        if !reply.is_empty() {
            turn.tell(Activity::Message(reply));
        }
        Ok((exit_code, launcher.secrets.excerpt(&stderr, 1000)?))
    }
}

#[async_trait::async_trait(?Send)]
impl Worker for Command {
    async fn take_turn(&mut self, turn: &Turn<'_>) -> Result<(), Failure> {
        match self.run(turn).await.map_err(Failure::Fatal)? {
            (0, _) => Ok(()),
            (126 | 127, stderr) => Err(Failure::Fatal(hinted(
                format!("its command cannot start: {stderr}"),
                "correct it with `goalpost resume --worker cmd:...`",
            ))),
            (code, stderr) if stderr.is_empty() => {
                Err(Failure::Transient(anyhow!("it exited with code {code}")))
            }
            (code, stderr) => Err(Failure::Transient(anyhow!(
                "it exited with code {code}: {stderr}"
            ))),
        }
    }

    async fn stop(&mut self) -> String {
        match self.running.take() {
            Some(mut group) => group.interrupt(&self.config.launcher.secrets).await,
            None => String::new(),
        }
    }
}
