//! Builds and starts the commands of one workspace: workers, evaluators and checks.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;

use anyhow::Result;
use tokio::process::Command;

use super::confine::Confinement;
use super::{Group, Reaper, remove_git_variables};
use crate::secrets::Secrets;

/// Everything that a goal runs finds the goal's ID in this variable.
pub const GOAL_VARIABLE: &str = "GOALPOST_GOAL";
/// In GitHub Actions, Gemini CLI keeps nearly all other variables from its hooks.
pub const GEMINI_MARKER: &str = "GEMINI_CLI_GOALPOST";
/// Names the file that goalpost writes its debug log to.
pub const LOG_FILE_VARIABLE: &str = "GOALPOST_LOG_FILE";

const SHELL: &str = "/bin/sh";

#[derive(Clone)]
pub struct Launcher {
    pub folder: PathBuf,
    pub goal: Option<String>,
    pub secrets: Arc<Secrets>,
    pub reaper: Arc<Reaper>,
    /// These are the names of the environment variables that hold API keys for models.
    pub model_keys: Vec<String>,
    /// The user lets confined commands write in these folders too.
    pub writable: Vec<PathBuf>,
    pub confinement: Option<Arc<Confinement>>,
    /// If `folder` is a worktree, these variables keep its commands out of the checkout.
    pub worktree_environment: Vec<(&'static str, OsString)>,
    /// This is set if `folder` is a scratch copy, to the variables that its commands need.
    pub copy_environment: Option<Vec<(&'static str, OsString)>>,
}

impl Launcher {
    /// Returns a launcher whose [`Launcher::shell`] can write only to the workspace and to
    /// temporary folders.
    pub fn confined(self) -> Result<Self> {
        let confinement = Confinement::new(&self.folder, &self.writable)?;
        Ok(Self {
            confinement: Some(Arc::new(confinement)),
            ..self
        })
    }

    /// Returns a launcher for a scratch copy. If this one is confined, so is the new one, with
    /// `writable` in place of the workspace.
    pub fn moved_to(
        &self,
        folder: &Path,
        writable: &Path,
        environment: Vec<(&'static str, OsString)>,
    ) -> Self {
        let confinement = self
            .confinement
            .as_ref()
            .map(|confinement| confinement.moved_to(writable, &self.writable));
        Self {
            folder: folder.to_owned(),
            confinement: confinement.map(Arc::new),
            copy_environment: Some(environment),
            ..self.clone()
        }
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.folder)
            .env("PWD", &self.folder)
            .envs(self.worktree_environment.iter().cloned())
            .envs(self.copy_environment.iter().flatten().cloned())
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        if let Some(goal) = &self.goal {
            command.env(GOAL_VARIABLE, goal).env(GEMINI_MARKER, "1");
        }
        // The log quotes the commands of held-out checks, so a worker is not told where it is.
        command.env_remove(LOG_FILE_VARIABLE);
        remove_git_variables(command.as_std_mut());
        command
    }

    pub fn shell(&self, script: &str) -> Result<Command> {
        let mut command = match &self.confinement {
            Some(confinement) => confinement.command(self, SHELL.as_ref())?,
            None => self.command(SHELL),
        };
        command.arg("-c").arg(script);
        Ok(command)
    }

    /// Builds a shell command without the models' API keys, for running code that a worker wrote.
    pub fn shell_without_keys(&self, script: &str) -> Result<Command> {
        let mut command = self.shell(script)?;
        for key in &self.model_keys {
            command.env_remove(key);
        }
        Ok(command)
    }

    pub fn spawn(&self, command: Command) -> Result<Group> {
        Group::spawn(command, &self.reaper)
    }
}
