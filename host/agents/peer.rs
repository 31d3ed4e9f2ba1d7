//! A live agent that speaks JSON, one object a line, on its stdin and stdout.

use std::process::Stdio;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout, Command};

use crate::process::{Group, Launcher};
use crate::secrets::{CUT_MARGIN_BYTES, Secrets};
use crate::text::encoding::decode;

/// Room for a message with an image in it.
const MAX_LINE_BYTES: u64 = 32 << 20;
/// More lines of chatter in a row than any start-up banner.
const MAX_RUBBISH_LINES: u32 = 1000;
const SHOWN_BYTES: usize = 2000;
const KEPT_BYTES: usize = SHOWN_BYTES + CUT_MARGIN_BYTES;
/// How long the agent has to save its conversation and leave by itself.
const EXIT_GRACE: Duration = Duration::from_millis(500);

/// The end of all that the agent printed outside its protocol.
#[derive(Clone, Default)]
struct Tail(Arc<Mutex<Vec<u8>>>);

impl Tail {
    fn add(&self, printed: &[u8]) {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        kept.extend_from_slice(&printed[printed.len().saturating_sub(KEPT_BYTES)..]);
        let excess = kept.len().saturating_sub(KEPT_BYTES);
        kept.drain(..excess);
    }

    fn masked(&self, secrets: &Secrets) -> String {
        secrets.refresh();
        let kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let text = decode(&kept);
        let masked = secrets.mask(&text);
        masked[masked.ceil_char_boundary(masked.len().saturating_sub(SHOWN_BYTES))..]
            .trim()
            .to_owned()
    }
}

pub struct Peer {
    group: Group,
    stdin: Option<ChildStdin>,
    stdout: BufReader<ChildStdout>,
    line: Vec<u8>,
    tail: Tail,
    secrets: Arc<Secrets>,
    stderr: tokio::task::JoinHandle<()>,
}

impl Peer {
    /// `command` must come from `launcher`.
    pub fn start(launcher: &Launcher, mut command: Command) -> Result<Self> {
        command.stdin(Stdio::piped());
        let mut group = launcher.spawn(command)?;
        let stdout = BufReader::new(group.child.stdout.take().context("stdout is piped")?);
        let mut pipe = group.child.stderr.take().context("stderr is piped")?;
        let tail = Tail::default();
        let stderr = tokio::spawn({
            let tail = tail.clone();
            async move {
                let mut buffer = vec![0; KEPT_BYTES];
                while let Ok(count @ 1..) = pipe.read(&mut buffer).await {
                    tail.add(&buffer[..count]);
                }
            }
        });
        let secrets = Arc::clone(&launcher.secrets);
        Ok(Self {
            stdin: group.child.stdin.take(),
            group,
            stdout,
            line: Vec::new(),
            tail,
            secrets,
            stderr,
        })
    }

    /// An agent that has gone is reported by the next [`Self::receive`], which knows why.
    pub async fn send(&mut self, message: &Value) {
        if let Some(stdin) = &mut self.stdin {
            let _ = stdin.write_all(format!("{message}\n").as_bytes()).await;
        }
    }

    /// The next object. An error has the exit code and the end of stderr. It loses nothing when cancelled.
    pub async fn receive(&mut self) -> Result<Value> {
        for _ in 0..MAX_RUBBISH_LINES {
            let mut limited =
                (&mut self.stdout).take(MAX_LINE_BYTES.saturating_sub(self.line.len() as u64));
            // Something that the agent started may keep the pipe open after it has gone.
            let gone = async {
                let _ = self.group.wait().await;
                tokio::time::sleep(EXIT_GRACE).await;
            };
            tokio::select! {
                biased;
                read = limited.read_until(b'\n', &mut self.line) => drop(read?),
                () = gone => {}
            }
            let line = std::mem::take(&mut self.line);
            if line.len() as u64 >= MAX_LINE_BYTES {
                bail!("it printed a line of more than 32 MiB");
            } else if line.is_empty() {
                return Err(self.ended().await);
            }
            match serde_json::from_slice(&line) {
                Ok(message @ Value::Object(_)) => return Ok(message),
                _ => self.tail.add(&line),
            }
        }
        Err(self.complaint("it prints something other than its protocol"))
    }

    async fn ended(&mut self) -> anyhow::Error {
        let code = tokio::time::timeout(EXIT_GRACE, self.group.wait()).await;
        if !self.stderr.is_finished() {
            let _ = tokio::time::timeout(EXIT_GRACE, &mut self.stderr).await;
        }
        match code {
            Ok(Ok(code)) => self.complaint(&format!("it exited with code {code}")),
            _ => self.complaint("it closed its output"),
        }
    }

    /// `what` went wrong, with what the agent last printed.
    pub fn complaint(&self, what: &str) -> anyhow::Error {
        match self.tail.masked(&self.secrets).as_str() {
            "" => anyhow!("{what}"),
            printed => anyhow!("{what}: {printed}"),
        }
    }

    /// Closes its stdin, then signals it. Gives the end of its stderr.
    pub async fn stop(mut self) -> String {
        self.stdin = None;
        let _ = tokio::time::timeout(EXIT_GRACE, self.group.wait()).await;
        self.group.stop().await;
        self.tail.masked(&self.secrets)
    }
}
