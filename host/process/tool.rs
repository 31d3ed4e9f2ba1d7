//! Runs one of the user's own tools to its end, outside any goal.

use std::io::{Read, Seek, Write};
use std::process::{Command, Output};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::goal::format_duration;

/// It keeps the terminal, so that it can ask for a passphrase. `goes_on` is asked now and then whether it may.
pub fn run_tool(
    command: &mut Command,
    stdin: &[u8],
    time: Duration,
    max_bytes: u64,
    goes_on: impl Fn() -> Result<()>,
) -> Result<Output> {
    let name = command.get_program().to_string_lossy().into_owned();
    // Files, because a pipe would have to be drained, and a daemon that the tool starts would hold it open.
    let [mut input, mut stdout, mut stderr] = [tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?];
    input.write_all(stdin)?;
    input.rewind()?;
    command.stdin(input).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let mut child = command.spawn().with_context(|| format!("cannot run {name}"))?;
    let started = Instant::now();
    let mut wait = || loop {
        let status = child.try_wait()?;
        ensure!(
            stdout.metadata()?.len().max(stderr.metadata()?.len()) <= max_bytes,
            "{name} gave more than {} MiB",
            max_bytes >> 20
        );
        if let Some(status) = status {
            return Ok(status);
        }
        ensure!(started.elapsed() < time, "{name} did not end within {}", format_duration(time));
        goes_on()?;
        std::thread::sleep((started.elapsed() / 8).min(Duration::from_millis(200)));
    };
    let status = wait().inspect_err(|_| drop(child.kill().and_then(|()| child.wait())))?;
    let read = |file: &mut std::fs::File| {
        let mut bytes = Vec::new();
        file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map(|_| bytes)
    };
    Ok(Output { status, stdout: read(&mut stdout)?, stderr: read(&mut stderr)? })
}
