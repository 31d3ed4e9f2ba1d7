//! Runs one of the user's own tools outside any goal, and blocks until it exits.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::log::CommandLog;
use super::{Deadline, Supervised};
use crate::goal::format_duration;
use crate::text::encoding::decode;
use crate::text::terminal::single_line;

const MAX_POLL_INTERVAL: Duration = Duration::from_millis(200);
const QUERY_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_QUERY_BYTES: u64 = 1 << 20;

/// Runs a tool that starts programs of its own, as git and compilers do. If the wait fails, all of
/// them are killed.
pub struct Tool<'a> {
    pub deadline: Deadline,
    pub stdin: &'a [u8],
    /// The tool may print this much on each of stdout and stderr.
    pub max_bytes: u64,
    /// When this is set, the tool's stderr goes straight to the user and is not captured.
    pub shows_stderr: bool,
}

impl Tool<'_> {
    pub fn new(deadline: Deadline) -> Self {
        Self {
            deadline,
            stdin: &[],
            max_bytes: u64::MAX,
            shows_stderr: false,
        }
    }

    /// Runs `command`, and calls `poll` while it waits. An error from `poll` kills the tool.
    pub fn run(&self, command: &mut Command, poll: impl Fn() -> Result<()>) -> Result<Output> {
        let streams = Streams::attach(command, self.stdin, self.max_bytes)?;
        if self.shows_stderr {
            command.stderr(Stdio::inherit());
        }
        let status = Supervised::spawn(command)?.wait(&self.deadline, || {
            streams.ensure_within_limit()?;
            poll()
        })?;
        streams.into_output(status)
    }
}

/// Runs `command` in goalpost's own process group, so that it can ask for a passphrase. It calls
/// `poll` while it waits, and an error from that kills the program.
pub fn run_tool(
    command: &mut Command,
    stdin: &[u8],
    timeout: Duration,
    max_bytes: u64,
    poll: impl Fn() -> Result<()>,
) -> Result<Output> {
    let streams = Streams::attach(command, stdin, max_bytes)?;
    let mut child = command
        .spawn()
        .with_context(|| format!("cannot run {}", streams.program))?;
    let mut log = CommandLog::started(command, child.id());
    match poll_until_exit(&mut child, &streams, timeout, poll) {
        Ok(status) => {
            log.ended(status);
            streams.into_output(status)
        }
        Err(error) => {
            if child.kill().is_ok() {
                let _ = child.wait();
            }
            log.killed();
            Err(error)
        }
    }
}

fn poll_until_exit(
    child: &mut Child,
    streams: &Streams,
    timeout: Duration,
    poll: impl Fn() -> Result<()>,
) -> Result<ExitStatus> {
    let started = Instant::now();
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        streams.ensure_within_limit()?;
        ensure!(
            started.elapsed() < timeout,
            "{} did not end within {}",
            streams.program,
            format_duration(timeout)
        );
        poll()?;
        // The interval grows with the wait, so that the exit of a quick program is noticed at once.
        std::thread::sleep((started.elapsed() / 8).min(MAX_POLL_INTERVAL));
    }
}

/// Runs a quick query such as `git --version`, and returns the start of its answer as one line.
pub fn program_output(program: &str, arguments: &[&str]) -> Result<String> {
    let mut command = Command::new(program);
    command.args(arguments);
    let output = run_tool(&mut command, &[], QUERY_TIMEOUT, MAX_QUERY_BYTES, || Ok(()))?;
    ensure!(
        output.status.success(),
        "{program} failed: {}",
        single_line(&decode(&output.stderr), 300)
    );
    Ok(single_line(&decode(&output.stdout), 100))
}

/// Connects a tool's standard streams to temporary files. A pipe would have to be drained, and a
/// daemon that the tool starts would hold it open.
struct Streams {
    program: String,
    stdout: File,
    stderr: File,
    max_bytes: u64,
}

impl Streams {
    fn attach(command: &mut Command, input: &[u8], max_bytes: u64) -> Result<Self> {
        let temporary = || tempfile::tempfile().context("cannot create a temporary file");
        let mut stdin = temporary()?;
        let stdout = temporary()?;
        let stderr = temporary()?;
        stdin.write_all(input)?;
        stdin.rewind()?;
        command
            .stdin(stdin)
            .stdout(stdout.try_clone()?)
            .stderr(stderr.try_clone()?);
        Ok(Self {
            program: command.get_program().to_string_lossy().into_owned(),
            stdout,
            stderr,
            max_bytes,
        })
    }

    fn ensure_within_limit(&self) -> Result<()> {
        let stdout_bytes = self.stdout.metadata()?.len();
        let stderr_bytes = self.stderr.metadata()?.len();
        ensure!(
            stdout_bytes.max(stderr_bytes) <= self.max_bytes,
            "{} gave more than {} MiB",
            self.program,
            self.max_bytes >> 20
        );
        Ok(())
    }

    fn into_output(self, status: ExitStatus) -> Result<Output> {
        self.ensure_within_limit()?;
        Ok(Output {
            status,
            stdout: read_from_start(self.stdout)?,
            stderr: read_from_start(self.stderr)?,
        })
    }
}

fn read_from_start(mut file: File) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}
