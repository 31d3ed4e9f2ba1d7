//! An agent's child process that exchanges JSON objects, one per line, on its stdin and stdout.

use std::fmt;
use std::process::Stdio;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::task::JoinHandle;

use super::{AGENTS, json};
use crate::process::{Group, Launcher};
use crate::secrets::{CUT_MARGIN_BYTES, Secrets};
use crate::text::encoding::decode;

/// This is large enough for a message that holds an image.
const MAX_LINE_BYTES: u64 = 32 << 20;
/// The limit on consecutive lines that are not JSON objects. No start-up banner is this long.
const MAX_NON_PROTOCOL_LINES: u32 = 1000;
const TAIL_SHOWN_BYTES: usize = 2000;
/// More is kept than is shown, so that a secret which straddles the cut is still masked.
const TAIL_KEPT_BYTES: usize = TAIL_SHOWN_BYTES + CUT_MARGIN_BYTES;
/// How long the agent is given to save its conversation and exit by itself.
const EXIT_GRACE: Duration = Duration::from_millis(500);

/// The command for an agent's CLI. goalpost may itself be running inside an agent, and the new one
/// must not inherit the variables that would make it act as a nested session.
pub fn agent_command(launcher: &Launcher, program: &str) -> Command {
    let mut command = launcher.command(program);
    for name in AGENTS.iter().flat_map(|agent| agent.nesting_variables) {
        command.env_remove(name);
    }
    command
}

/// The agent's process exited, hung or broke its protocol.
#[derive(Debug, thiserror::Error)]
pub struct ChildError {
    problem: String,
    /// The masked end of what the agent printed outside its protocol.
    pub output: String,
}

impl fmt::Display for ChildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.output.is_empty() {
            f.write_str(&self.problem)
        } else {
            write!(f, "{}: {}", self.problem, self.output)
        }
    }
}

/// The last bytes that the agent printed on stderr, or on stdout outside its protocol.
#[derive(Clone, Default)]
struct OutputTail(Arc<Mutex<Vec<u8>>>);

impl OutputTail {
    fn push(&self, bytes: &[u8]) {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        kept.extend_from_slice(&bytes[bytes.len().saturating_sub(TAIL_KEPT_BYTES)..]);
        let excess = kept.len().saturating_sub(TAIL_KEPT_BYTES);
        kept.drain(..excess);
    }

    async fn follow(self, mut stderr: ChildStderr) {
        let mut buffer = vec![0; TAIL_KEPT_BYTES];
        while let Ok(count @ 1..) = stderr.read(&mut buffer).await {
            self.push(&buffer[..count]);
        }
    }

    fn masked(&self, secrets: &Secrets) -> String {
        secrets.refresh();
        let kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let text = decode(&kept);
        let masked = secrets.mask(&text);
        let start = masked.ceil_char_boundary(masked.len().saturating_sub(TAIL_SHOWN_BYTES));
        masked[start..].trim().to_owned()
    }
}

pub struct JsonChild {
    group: Group,
    stdin: Option<ChildStdin>,
    stdout: BufReader<ChildStdout>,
    /// The part of a line that has been read so far. It is kept here to survive a cancelled read.
    partial_line: Vec<u8>,
    tail: OutputTail,
    secrets: Arc<Secrets>,
    stderr_reader: JoinHandle<()>,
}

impl JsonChild {
    /// `command` must have been made by `launcher`, which pipes its stdout and stderr.
    pub fn start(launcher: &Launcher, mut command: Command) -> Result<Self> {
        command.stdin(Stdio::piped());
        let mut group = launcher.spawn(command)?;
        let stdin = group.child.stdin.take();
        let stdout = group.child.stdout.take().context("stdout is piped")?;
        let stderr = group.child.stderr.take().context("stderr is piped")?;
        let tail = OutputTail::default();
        let stderr_reader = tokio::spawn(tail.clone().follow(stderr));
        Ok(Self {
            group,
            stdin,
            stdout: BufReader::new(stdout),
            partial_line: Vec::new(),
            tail,
            secrets: Arc::clone(&launcher.secrets),
            stderr_reader,
        })
    }

    /// Writes one line. A write error is ignored: it means that the agent has exited, which the
    /// next [`Self::receive`] reports together with the reason.
    pub async fn send(&mut self, message: &impl Serialize) {
        let mut line = serde_json::to_string(message).expect("a message has only string keys");
        tracing::trace!(line, "sent to the agent");
        line.push('\n');
        if let Some(stdin) = &mut self.stdin {
            let _ = stdin.write_all(line.as_bytes()).await;
        }
    }

    /// Returns the next JSON object, and skips other lines. No input is lost if it is cancelled.
    pub async fn receive(&mut self) -> Result<Value> {
        for _ in 0..MAX_NON_PROTOCOL_LINES {
            let line = self.read_line().await?;
            if line.is_empty() {
                return Err(self.exit_error().await);
            }
            if let Ok(message @ Value::Object(_)) = json::parse(&line) {
                // The text is left out. An agent streams its reply in pieces, and a piece of a
                // secret cannot be recognised and masked.
                let kind = message["method"].as_str().or(message["type"].as_str());
                tracing::trace!(kind, bytes = line.len(), "received from the agent");
                return Ok(message);
            }
            let text = String::from_utf8_lossy(line.trim_ascii_end());
            tracing::warn!(line = %text, "the agent printed a line that is not a JSON object");
            self.tail.push(&line);
        }
        Err(self.error("it prints something other than its protocol"))
    }

    /// Returns an empty line once the agent has exited or closed its stdout.
    async fn read_line(&mut self) -> Result<Vec<u8>> {
        let room = MAX_LINE_BYTES.saturating_sub(self.partial_line.len() as u64);
        let mut limited = (&mut self.stdout).take(room);
        // A process that the agent started may hold the pipe open after the agent has exited.
        let exited = async {
            let _ = self.group.wait().await;
            tokio::time::sleep(EXIT_GRACE).await;
        };
        tokio::select! {
            biased;
            read = limited.read_until(b'\n', &mut self.partial_line) => drop(read?),
            () = exited => {}
        }
        let line = std::mem::take(&mut self.partial_line);
        if line.len() as u64 >= MAX_LINE_BYTES {
            bail!("it printed a line of more than 32 MiB");
        }
        Ok(line)
    }

    async fn exit_error(&mut self) -> anyhow::Error {
        let code = tokio::time::timeout(EXIT_GRACE, self.group.wait()).await;
        if !self.stderr_reader.is_finished() {
            let _ = tokio::time::timeout(EXIT_GRACE, &mut self.stderr_reader).await;
        }
        match code {
            Ok(Ok(code)) => self.error(&format!("it exited with code {code}")),
            _ => self.error("it closed its output"),
        }
    }

    /// A [`ChildError`] for `problem`, with what the agent printed last.
    pub fn error(&self, problem: &str) -> anyhow::Error {
        anyhow::Error::new(ChildError {
            problem: problem.to_owned(),
            output: self.tail.masked(&self.secrets),
        })
    }

    /// Closes the agent's stdin, then signals its process group. Returns the end of its stderr.
    pub async fn stop(mut self) -> String {
        self.stdin = None;
        let _ = tokio::time::timeout(EXIT_GRACE, self.group.wait()).await;
        self.group.stop().await;
        self.tail.masked(&self.secrets)
    }
}
