//! `cmd:`, a shell command that runs once a turn. The prompt is its stdin, and its stdout is its reply.

use std::process::Stdio;

use anyhow::{Result, anyhow};

use super::{Failure, Hiring, Turn, Worker};
use crate::goal::Activity;
use crate::hint::hinted;
use crate::process::{Captured, Group, Leftovers};
use crate::transcript::decode;

const MAX_REPLY_BYTES: usize = 16_000;

pub struct Command {
    script: String,
    hiring: Hiring,
    running: Option<Group>,
}

impl Command {
    pub fn new(script: &str, hiring: Hiring) -> Self {
        Self {
            script: script.to_owned(),
            hiring,
            running: None,
        }
    }

    async fn run(&mut self, turn: &Turn<'_>) -> Result<(i32, String)> {
        let Hiring {
            launcher,
            arguments,
            ..
        } = &self.hiring;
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
        } = group.capture(turn.prompt, Leftovers::Keep).await?;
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
                Err(Failure::Passing(anyhow!("it exited with code {code}")))
            }
            (code, stderr) => Err(Failure::Passing(anyhow!(
                "it exited with code {code}: {stderr}"
            ))),
        }
    }

    async fn stop(&mut self) -> String {
        match self.running.take() {
            Some(mut group) => group.interrupt(&self.hiring.launcher.secrets).await,
            None => String::new(),
        }
    }
}
