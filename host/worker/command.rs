//! `cmd:`, a shell command that runs once a turn. The prompt is its stdin, and its stdout is its reply.

use std::process::Stdio;

use anyhow::{Result, anyhow};

use super::{Failure, Turn, Worker};
use crate::goal::Activity;
use crate::hint::hinted;
use crate::process::{Captured, Group, Launcher, Leftovers};

const MAX_REPLY_BYTES: usize = 16_000;

pub struct Command {
    script: String,
    launcher: Launcher,
    running: Option<Group>,
}

impl Command {
    pub fn new(script: &str, launcher: Launcher) -> Self {
        Self { script: script.to_owned(), launcher, running: None }
    }

    async fn run(&mut self, turn: &Turn<'_>) -> Result<(i32, String)> {
        let mut shell = self.launcher.shell(&self.script);
        shell.env("GOALPOST_TURN", turn.number.to_string()).stdin(Stdio::piped());
        let group = self.running.insert(self.launcher.spawn(shell)?);
        let Captured { exit_code, stdout, stderr } =
            group.capture(turn.prompt, &self.launcher.secrets, Leftovers::Keep).await?;
        let reply = stdout.excerpt(MAX_REPLY_BYTES)?;
        if !reply.is_empty() {
            (turn.report)(Activity::Message(reply).into_event(turn.number));
        }
        Ok((exit_code, stderr.excerpt(1000)?))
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
            (code, stderr) if stderr.is_empty() => Err(Failure::Passing(anyhow!("it exited with code {code}"))),
            (code, stderr) => Err(Failure::Passing(anyhow!("it exited with code {code}: {stderr}"))),
        }
    }

    async fn stop(&mut self) {
        if let Some(mut group) = self.running.take() {
            group.stop().await;
        }
    }
}
