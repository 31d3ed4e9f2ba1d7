//! Builds and runs every git command that goalpost itself needs.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::Result;

use super::{Deadline, Supervised, Timeout, Tool};
use crate::text::encoding::decode;

const GIT_TIMEOUT: Timeout = Timeout {
    variable: "GOALPOST_GIT_TIMEOUT",
    default: Duration::from_mins(10),
    advice: "look for a filter, a helper or a server that hangs",
};

/// git sets these for its hooks and aliases, and they point any other git at that one repository.
/// `GIT_CONFIG_COUNT` is not among them, because users set it for options like `safe.directory`.
const REPOSITORY_VARIABLES: [&str; 17] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_CONFIG_PARAMETERS",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_INTERNAL_SUPER_PREFIX",
    "GIT_NAMESPACE",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// Makes any git under `command` find its repository from its working directory, even when
/// goalpost runs inside a git hook.
pub fn remove_git_variables(command: &mut Command) {
    for variable in REPOSITORY_VARIABLES {
        command.env_remove(variable);
    }
}

/// git ran to its end and exited with an error. A git that timed out or could not start gives
/// another error, so a caller can downcast to this type to tell a refusal from no answer.
#[derive(Debug)]
pub struct GitFailure {
    pub status: ExitStatus,
    pub stderr: String,
}

impl fmt::Display for GitFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.stderr.trim_ascii() {
            "" => write!(f, "git failed: {}", self.status),
            stderr => write!(f, "git failed: {stderr}"),
        }
    }
}

impl std::error::Error for GitFailure {}

/// Builds one run of the user's git, which never prompts, runs no hooks, and has a timeout.
pub struct GitCommand<'a> {
    command: Command,
    /// These are added last, because every `-c` option has to come before the subcommand.
    arguments: Vec<OsString>,
    stdin: &'a [u8],
    max_output_bytes: u64,
    timeout: Timeout,
    remote: Option<&'a str>,
}

impl<'a> GitCommand<'a> {
    /// The first of `arguments` must be the subcommand.
    pub fn new(folder: &Path, arguments: &[impl AsRef<OsStr>]) -> Self {
        let mut command = Command::new("git");
        command.current_dir(folder);
        remove_git_variables(&mut command);
        let git = Self {
            command,
            arguments: arguments.iter().map(OsString::from).collect(),
            stdin: &[],
            max_output_bytes: u64::MAX,
            timeout: GIT_TIMEOUT,
            remote: None,
        };
        // A repository's own config could otherwise run a program, or have the index rewritten.
        git.config("core.fsmonitor", "false")
            .config("core.hooksPath", "/dev/null")
            .config("core.splitIndex", "false")
            .env("GIT_OPTIONAL_LOCKS", "0")
            // A replace ref would make git return other bytes than an object's ID stands for.
            .env("GIT_NO_REPLACE_OBJECTS", "1")
            // There may be nobody at the terminal to answer.
            .env("GIT_TERMINAL_PROMPT", "0")
    }

    pub fn config(mut self, key: &str, value: &str) -> Self {
        self.command.arg("-c").arg(format!("{key}={value}"));
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn stdin(mut self, bytes: &'a [u8]) -> Self {
        self.stdin = bytes;
        self
    }

    pub fn max_output_bytes(mut self, bytes: u64) -> Self {
        self.max_output_bytes = bytes;
        self
    }

    /// Replaces the default timeout. The user's `GOALPOST_GIT_TIMEOUT` still overrides it.
    pub fn default_timeout(mut self, limit: Duration) -> Self {
        self.timeout.default = limit;
        self
    }

    /// Names the remote repository in the messages about a slow or timed-out run.
    pub fn about_remote(mut self, url: &'a str) -> Self {
        self.remote = Some(url);
        self
    }

    /// Runs git and returns its stdout. An exit code other than 0 is a [`GitFailure`].
    pub fn run(self) -> Result<Vec<u8>> {
        self.run_polling(|| Ok(()))
    }

    /// Works like [`Self::run`], and calls `poll` while it waits. An error from `poll` kills git.
    pub fn run_polling(mut self, poll: impl Fn() -> Result<()>) -> Result<Vec<u8>> {
        let tool = Tool {
            stdin: self.stdin,
            max_bytes: self.max_output_bytes,
            ..Tool::new(self.deadline()?)
        };
        self.command.args(&self.arguments);
        let output = tool.run(&mut self.command, poll)?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let failure = GitFailure {
            status: output.status,
            stderr: decode(&output.stderr).into_owned(),
        };
        Err(failure.into())
    }

    /// Starts git with stdin and stdout piped, for a subcommand that answers one request after
    /// another. The deadline that it returns is meant for each answer.
    pub fn spawn_piped(mut self) -> Result<(Supervised, Deadline)> {
        let deadline = self.deadline()?;
        self.command
            .args(&self.arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        Ok((Supervised::spawn(&mut self.command)?, deadline))
    }

    fn deadline(&self) -> Result<Deadline> {
        let subcommand = self.arguments[0].to_string_lossy();
        let runs_filters = matches!(&*subcommand, "checkout-index" | "hash-object");
        let what = match self.remote {
            Some(url) => format!("`git {subcommand}` of {url}"),
            None if runs_filters => format!("`git {subcommand}` and its filters"),
            None => format!("`git {subcommand}`"),
        };
        self.timeout.for_work(what)
    }
}
