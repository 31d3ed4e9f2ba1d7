//! Uses an agent's CLI as the evaluator, so that the user's login serves in place of an API key.

use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::Context;
use tokio::process::Command;

use super::AGENTS;
use super::child::agent_command;
use crate::goal::format_duration;
use crate::model::{Cause, ModelError, Reply, Request};
use crate::process::{BackgroundProcesses, Launcher};
use crate::secrets::Secrets;
use crate::text::encoding::decode;

const MAX_OUTPUT_BYTES: usize = 4 << 20;

/// An agent's CLI that can answer one request without using tools.
#[async_trait::async_trait(?Send)]
pub trait EvaluatorCli: Sync {
    /// The name of the program, which is also its value of `--evaluator`.
    fn program(&self) -> &'static str;

    /// The provider that serves the same vendor's models through an API.
    fn provider(&self) -> &'static str;

    /// The value of its `--model` for harder work. `None` means that its default is that already.
    fn main_model(&self) -> Option<&'static str> {
        None
    }

    /// Runs the program in `empty_folder`, by way of `evaluator`.
    async fn ask(
        &self,
        evaluator: &AgentEvaluator,
        request: &Request<'_>,
        empty_folder: &Path,
    ) -> Result<Reply, ModelError>;
}

pub fn evaluator_clis() -> impl Iterator<Item = &'static dyn EvaluatorCli> {
    AGENTS.iter().filter_map(|agent| agent.evaluator)
}

pub fn main_model_of(program: &str) -> Option<&'static str> {
    evaluator_clis()
        .find(|cli| cli.program() == program)?
        .main_model()
}

pub struct AgentEvaluator {
    cli: &'static dyn EvaluatorCli,
    pub model: Option<String>,
    pub launcher: Launcher,
    pub timeout: Duration,
}

pub struct Output {
    pub exit_code: i32,
    /// This is neither masked nor cut, because the verdict is read from it.
    pub stdout: String,
    /// This is masked, and cut to its start and its end.
    pub stderr: String,
}

/// Wraps a failure on this machine, such as a file that cannot be written. It is not retried.
pub fn local_error(error: impl Into<anyhow::Error>) -> ModelError {
    ModelError::new(Cause::Rejected, format!("{:#}", error.into()))
}

impl AgentEvaluator {
    /// The values of `--evaluator` that name an agent.
    pub fn names() -> Vec<&'static str> {
        evaluator_clis().map(EvaluatorCli::program).collect()
    }

    /// `name` is one of [`Self::names`]. Fails if that agent is not installed.
    pub fn new(
        name: &str,
        model: Option<&str>,
        launcher: Launcher,
        timeout: Duration,
    ) -> anyhow::Result<Self> {
        let cli = evaluator_clis()
            .find(|cli| cli.program() == name)
            .with_context(|| format!("`{name}` is not an agent that can be the evaluator"))?;
        crate::process::ensure_installed(cli.program())?;
        Ok(Self {
            cli,
            model: model.map(str::to_owned),
            launcher,
            timeout,
        })
    }

    pub fn secrets(&self) -> &Secrets {
        &self.launcher.secrets
    }

    pub async fn ask(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        // In the workspace, the CLI would load instructions and settings that the worker can write.
        let folder = tempfile::tempdir().map_err(local_error)?;
        self.cli.ask(self, request, folder.path()).await
    }

    pub(super) fn command(&self, folder: &Path) -> Command {
        let mut command = agent_command(&self.launcher, self.cli.program());
        command
            .current_dir(folder)
            .env("PWD", folder)
            .stdin(Stdio::piped());
        command
    }

    /// Runs `command` to its end, with `input` on its stdin.
    pub(super) async fn run(&self, command: Command, input: &str) -> Result<Output, ModelError> {
        let started = Instant::now();
        let mut group = self.launcher.spawn(command).map_err(local_error)?;
        let capture = group.capture(input, BackgroundProcesses::Kill);
        let Ok(captured) = tokio::time::timeout(self.timeout, capture).await else {
            let message = format!("it did not answer within {}", format_duration(self.timeout));
            return Err(ModelError::new(Cause::Timeout, message));
        };
        let captured = captured.map_err(local_error)?;
        tracing::debug!(
            program = self.cli.program(),
            exit_code = captured.exit_code,
            elapsed_ms = started.elapsed().as_millis(),
            "evaluator command ended"
        );
        if captured.stdout.size() > MAX_OUTPUT_BYTES as u64 {
            return Err(ModelError::new(
                Cause::Unreadable,
                "it printed more than 4 MiB",
            ));
        }
        let stdout = captured
            .stdout
            .read(0, MAX_OUTPUT_BYTES)
            .map_err(local_error)?;
        let stdout = decode(&stdout).into_owned();

        let stderr = self
            .secrets()
            .excerpt(&captured.stderr, 1000)
            .map_err(local_error)?;
        Ok(Output {
            exit_code: captured.exit_code,
            stdout,
            stderr,
        })
    }

    /// Masks `text` and shortens it to fit in an error message.
    pub(super) fn excerpt(&self, text: &str) -> String {
        self.secrets().one_line(text, 600)
    }

    /// Describes the exit code and the output, for an error message.
    pub(super) fn describe_exit(&self, output: &Output) -> String {
        let printed = self.excerpt(&format!("{} {}", output.stderr, output.stdout));
        format!("exited with code {}: {printed}", output.exit_code)
    }

    /// The error for a CLI that ended without printing a reply.
    pub(super) fn no_reply(&self, output: &Output) -> ModelError {
        ModelError::new(
            Cause::Unreadable,
            format!("it {}", self.describe_exit(output)),
        )
    }
}
