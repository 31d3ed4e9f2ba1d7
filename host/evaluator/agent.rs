//! An agent's CLI as the evaluator, on the user's own login.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;

use super::{claude, codex};
use crate::config::Agent;
use crate::goal::format_duration;
use crate::model::{Cause, ModelError, Reply, Request};
use crate::process::{Launcher, Leftovers};

const MAX_OUTPUT_BYTES: usize = 4 << 20;

pub struct AgentJudge {
    pub agent: Agent,
    pub model: Option<String>,
    pub launcher: Launcher,
    pub timeout: Duration,
}

pub struct Printed {
    pub exit_code: i32,
    pub stdout: String,
    /// Only its start and its end.
    pub stderr: String,
}

pub fn broken(error: impl Into<anyhow::Error>) -> ModelError {
    ModelError::new(Cause::Rejected, format!("{:#}", error.into()))
}

impl AgentJudge {
    pub async fn ask(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        // Away from the workspace, whose instructions and settings the worker may have written.
        let folder = tempfile::tempdir().map_err(broken)?;
        match self.agent {
            Agent::Claude => claude::ask(self, request, folder.path()).await,
            Agent::Codex => codex::ask(self, request, folder.path()).await,
        }
    }

    pub fn command(&self, folder: &Path) -> Command {
        let mut command = self.launcher.agent(self.agent.program());
        command.current_dir(folder).env("PWD", folder).stdin(Stdio::piped());
        command
    }

    pub async fn run(&self, command: Command, input: &str) -> Result<Printed, ModelError> {
        let mut group = self.launcher.spawn(command).map_err(broken)?;
        let captured = tokio::time::timeout(self.timeout, group.capture(input, Leftovers::Kill)).await;
        let late =
            |_| ModelError::new(Cause::Timeout, format!("it did not answer within {}", format_duration(self.timeout)));
        let captured = captured.map_err(late)?.map_err(broken)?;
        let (stdout, stderr) = (captured.stdout.excerpt(MAX_OUTPUT_BYTES), captured.stderr.excerpt(1000));
        Ok(Printed { exit_code: captured.exit_code, stdout: stdout.map_err(broken)?, stderr: stderr.map_err(broken)? })
    }
}
