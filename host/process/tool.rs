//! Runs one of the user's own tools to its end, outside any goal.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::process::{Command, ExitStatus, Output, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::{Deadline, Supervised};
use crate::goal::format_duration;
use crate::text::encoding::decode;
use crate::text::terminal::short;

/// A run of a tool that starts programs of its own, as git and compilers do. None of them outlives a failed wait.
pub struct Tool<'a> {
    pub deadline: Deadline,
    pub stdin: &'a [u8],
    /// The most that it may print on either stream.
    pub max_bytes: u64,
    /// Whether its stderr goes straight to the user.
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

    /// `goes_on` is asked now and then whether the tool may go on.
    pub fn run(&self, command: &mut Command, goes_on: impl Fn() -> Result<()>) -> Result<Output> {
        let streams = Streams::attach(command, self.stdin, self.max_bytes)?;
        if self.shows_stderr {
            command.stderr(Stdio::inherit());
        }
        let status = Supervised::spawn(command)?.wait(&self.deadline, || {
            streams.ensure_bounded()?;
            goes_on()
        })?;
        streams.into_output(status)
    }
}

/// It keeps the terminal, so that it can ask for a passphrase. `goes_on` is asked now and then whether it may.
pub fn run_tool(
    command: &mut Command,
    stdin: &[u8],
    time: Duration,
    max_bytes: u64,
    goes_on: impl Fn() -> Result<()>,
) -> Result<Output> {
    let streams = Streams::attach(command, stdin, max_bytes)?;
    let name = &streams.program;
    let mut child = command
        .spawn()
        .with_context(|| format!("cannot run {name}"))?;
    let started = Instant::now();
    let mut wait = || loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        streams.ensure_bounded()?;
        ensure!(
            started.elapsed() < time,
            "{name} did not end within {}",
            format_duration(time)
        );
        goes_on()?;
        std::thread::sleep((started.elapsed() / 8).min(Duration::from_millis(200)));
    };
    let status = wait().inspect_err(|_| drop(child.kill().and_then(|()| child.wait())))?;
    streams.into_output(status)
}

/// Files, because a pipe would have to be drained, and a daemon that the tool starts would hold it open.
struct Streams {
    program: String,
    stdout: File,
    stderr: File,
    max_bytes: u64,
}

impl Streams {
    fn attach(command: &mut Command, stdin: &[u8], max_bytes: u64) -> Result<Self> {
        let temporary = || tempfile::tempfile().context("cannot create a temporary file");
        let (mut input, stdout, stderr) = (temporary()?, temporary()?, temporary()?);
        input.write_all(stdin)?;
        input.rewind()?;
        command
            .stdin(input)
            .stdout(stdout.try_clone()?)
            .stderr(stderr.try_clone()?);
        Ok(Self {
            program: command.get_program().to_string_lossy().into_owned(),
            stdout,
            stderr,
            max_bytes,
        })
    }

    fn ensure_bounded(&self) -> Result<()> {
        let bytes = self
            .stdout
            .metadata()?
            .len()
            .max(self.stderr.metadata()?.len());
        ensure!(
            bytes <= self.max_bytes,
            "{} gave more than {} MiB",
            self.program,
            self.max_bytes >> 20
        );
        Ok(())
    }

    fn into_output(self, status: ExitStatus) -> Result<Output> {
        self.ensure_bounded()?;
        let read = |mut file: File| {
            let mut bytes = Vec::new();
            file.rewind()
                .and_then(|()| file.read_to_end(&mut bytes))
                .map(|_| bytes)
        };
        Ok(Output {
            status,
            stdout: read(self.stdout)?,
            stderr: read(self.stderr)?,
        })
    }
}

/// Runs a quick query such as `git --version`, and gives the start of its answer as one line.
pub fn program_output(program: &str, arguments: &[&str]) -> Result<String> {
    let output = run_tool(
        Command::new(program).args(arguments),
        &[],
        Duration::from_secs(30),
        1 << 20,
        || Ok(()),
    )?;
    ensure!(
        output.status.success(),
        "{program} failed: {}",
        short(&decode(&output.stderr), 300)
    );
    Ok(short(&decode(&output.stdout), 100))
}
