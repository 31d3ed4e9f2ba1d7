//! An agent's CLI as the evaluator, on the user's own login.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;

use super::{claude, codex};

use crate::goal::format_duration;
use crate::model::{Cause, ModelError, Reply, Request};
use crate::process::{Launcher, Stragglers};
use crate::text::encoding::decode;

const MAX_OUTPUT_BYTES: usize = 4 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Agent {
    Claude,
    Codex,
}

impl Agent {
    pub fn program(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
        }
    }
}

pub struct AgentEvaluator {
    agent: Agent,
    pub model: Option<String>,
    pub launcher: Launcher,
    pub timeout: Duration,
}

pub struct Printed {
    pub exit_code: i32,
    /// Exact, since the verdict is read from it.
    pub stdout: String,
    /// Masked, and only its start and its end.
    pub stderr: String,
}

pub fn broken(error: impl Into<anyhow::Error>) -> ModelError {
    ModelError::new(Cause::Rejected, format!("{:#}", error.into()))
}

impl AgentEvaluator {
    /// The values of `--evaluator` that name an agent.
    pub fn names() -> Vec<&'static str> {
        vec!["claude", "codex"]
    }

    /// `name` is one of [`Self::names`]. It fails if that agent is not installed.
    pub fn new(
        name: &str,
        model: Option<&str>,
        launcher: Launcher,
        timeout: Duration,
    ) -> anyhow::Result<Self> {
        let agent = if name == "claude" {
            Agent::Claude
        } else {
            Agent::Codex
        };
        crate::process::ensure_installed(agent.program())?;
        Ok(Self {
            agent,
            model: model.map(str::to_owned),
            launcher,
            timeout,
        })
    }

    pub fn secrets(&self) -> &crate::secrets::Secrets {
        &self.launcher.secrets
    }

    pub async fn ask(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        // Away from the workspace, whose instructions and settings the worker may have written.
        let folder = tempfile::tempdir().map_err(broken)?;
        match self.agent {
            Agent::Claude => claude::evaluator::ask(self, request, folder.path()).await,
            Agent::Codex => codex::evaluator::ask(self, request, folder.path()).await,
        }
    }

    pub fn command(&self, folder: &Path) -> Command {
        let mut command = self.launcher.agent(self.agent.program());
        command
            .current_dir(folder)
            .env("PWD", folder)
            .stdin(Stdio::piped());
        command
    }

    pub async fn run(&self, command: Command, input: &str) -> Result<Printed, ModelError> {
        let mut group = self.launcher.spawn(command).map_err(broken)?;
        let captured =
            tokio::time::timeout(self.timeout, group.capture(input, Stragglers::Kill)).await;
        let late = |_| {
            ModelError::new(
                Cause::Timeout,
                format!("it did not answer within {}", format_duration(self.timeout)),
            )
        };
        let captured = captured.map_err(late)?.map_err(broken)?;
        if captured.stdout.size() > MAX_OUTPUT_BYTES as u64 {
            return Err(ModelError::new(
                Cause::Unreadable,
                "it printed more than 4 MiB",
            ));
        }
        let stdout =
            decode(&captured.stdout.read(0, MAX_OUTPUT_BYTES).map_err(broken)?).into_owned();
        let stderr = self
            .launcher
            .secrets
            .excerpt(&captured.stderr, 1000)
            .map_err(broken)?;
        Ok(Printed {
            exit_code: captured.exit_code,
            stdout,
            stderr,
        })
    }

    /// What the agent said, masked and short enough for an error.
    pub fn excerpt(&self, said: &str) -> String {
        self.launcher.secrets.one_line(said, 600)
    }

    /// How the agent ended, for an error.
    pub fn describe_exit(
        &self,
        Printed {
            exit_code,
            stdout,
            stderr,
        }: &Printed,
    ) -> String {
        format!(
            "exited with code {exit_code}: {}",
            self.excerpt(&format!("{stderr} {stdout}"))
        )
    }
}
