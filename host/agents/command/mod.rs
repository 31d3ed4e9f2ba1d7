//! `cmd:`, a shell command that runs once a turn. The prompt is its stdin, and its stdout is its
//! reply.

use std::process::Stdio;
use std::sync::Arc;

use anyhow::{Result, anyhow};

use super::agent::{Agent, Reports, StartContext, WorkerKind, WorkerSyntax, argument_after};
use super::worker::{Failure, Turn, Worker, WorkerConfig};
use crate::goal::Activity;
use crate::hint::hinted;
use crate::process::{BackgroundProcesses, Group};
use crate::text::encoding::decode;

const MAX_REPLY_BYTES: usize = 16_000;

pub const AGENT: Agent = Agent {
    worker: Some(WorkerSyntax {
        usage: "cmd:SHELL-COMMAND",
        parse,
    }),
    discovery: None,
    evaluator: None,
    key_variables: &[],
    nesting_variables: &[],
};

fn parse(spec: &str) -> Option<Arc<dyn WorkerKind>> {
    let script = argument_after("cmd:", spec)?.to_owned();
    Some(Arc::new(ShellCommand { script }))
}

struct ShellCommand {
    script: String,
}

impl WorkerKind for ShellCommand {
    fn reports(&self) -> Reports {
        Reports {
            tool_calls: false,
            tokens: false,
            cost: false,
        }
    }

    fn start(&self, config: WorkerConfig, _: &StartContext<'_>) -> Result<Box<dyn Worker>> {
        Ok(Box::new(CommandWorker {
            script: self.script.clone(),
            config,
            running: None,
        }))
    }
}

struct CommandWorker {
    script: String,
    config: WorkerConfig,
    running: Option<Group>,
}

impl CommandWorker {
    /// Runs the command and reports its reply. Returns its exit code and an excerpt of its stderr.
    async fn run(&mut self, turn: &Turn<'_>) -> Result<(i32, String)> {
        let launcher = &self.config.launcher;
        let mut shell = launcher.shell(&self.script)?;
        // The first argument becomes `$0`, so that the user's start at `$1`.
        shell.arg("sh").args(&self.config.arguments);
        shell.env("GOALPOST_TURN", turn.number.to_string());
        shell.stdin(Stdio::piped());
        let group = self.running.insert(launcher.spawn(shell)?);
        let captured = group
            .capture(turn.prompt, BackgroundProcesses::Keep)
            .await?;
        // The journal masks the reply later. One that must be cut is masked here, because a secret
        // that is cut in half could no longer be recognised.
        let reply = if captured.stdout.size() <= MAX_REPLY_BYTES as u64 {
            let bytes = captured.stdout.read(0, MAX_REPLY_BYTES)?;
            decode(&bytes).trim().to_owned()
        } else {
            launcher
                .secrets
                .excerpt(&captured.stdout, MAX_REPLY_BYTES)?
        };
        if !reply.is_empty() {
            turn.report_activity(Activity::Message(reply));
        }
        let stderr = launcher.secrets.excerpt(&captured.stderr, 1000)?;
        Ok((captured.exit_code, stderr))
    }
}

#[async_trait::async_trait(?Send)]
impl Worker for CommandWorker {
    async fn take_turn(&mut self, turn: &Turn<'_>) -> Result<(), Failure> {
        let (code, stderr) = self.run(turn).await.map_err(Failure::Fatal)?;
        match code {
            0 => Ok(()),
            // These are the shell's codes for a command that is not executable or not found.
            126 | 127 => Err(Failure::Fatal(hinted(
                format!("its command cannot start: {stderr}"),
                "correct it with `goalpost resume --worker cmd:...`",
            ))),
            _ if stderr.is_empty() => {
                Err(Failure::Transient(anyhow!("it exited with code {code}")))
            }
            _ => Err(Failure::Transient(anyhow!(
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
