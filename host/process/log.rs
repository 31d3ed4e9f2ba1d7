//! Logs the start and the end of each child process. Its environment and stdin are never logged.

use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::time::Instant;

/// Logs the end of one process exactly once. It is empty while logging is off, and after the end.
pub(super) struct CommandLog(Option<Running>);

struct Running {
    pid: u32,
    program: String,
    started: Instant,
}

impl CommandLog {
    pub fn started(command: &Command, pid: u32) -> Self {
        if !tracing::enabled!(tracing::Level::DEBUG) {
            return Self(None);
        }
        tracing::debug!(pid, command = %CommandLine(command), "command started");
        Self(Some(Running {
            pid,
            program: command.get_program().display().to_string(),
            started: Instant::now(),
        }))
    }

    pub fn ended(&mut self, status: ExitStatus) {
        if let Some(running) = self.0.take() {
            tracing::debug!(
                pid = running.pid,
                program = %running.program,
                exit_code = exit_code(status),
                elapsed_ms = running.started.elapsed().as_millis(),
                "command ended"
            );
        }
    }

    pub fn killed(&mut self) {
        if let Some(running) = self.0.take() {
            tracing::debug!(
                pid = running.pid,
                program = %running.program,
                elapsed_ms = running.started.elapsed().as_millis(),
                "command killed"
            );
        }
    }
}

/// Returns the code that a shell would report, which is 128 + N for a death by signal N.
pub(super) fn exit_code(status: ExitStatus) -> i32 {
    status
        .code()
        .unwrap_or_else(|| 128 + status.signal().unwrap_or(0))
}

/// Shows a program and its arguments with no quoting. Escaping would change the bytes of a secret,
/// and the log's masking would then miss it.
struct CommandLine<'a>(&'a Command);

impl fmt::Display for CommandLine<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0.get_program().display())?;
        for argument in self.0.get_args() {
            write!(f, " {}", argument.display())?;
        }
        Ok(())
    }
}

#[test]
fn a_command_line_has_its_arguments_unescaped_and_no_environment() {
    let mut command = Command::new("sh");
    command.args(["-c", "echo 'a\"b'"]).env("KEY", "value");
    assert_eq!(CommandLine(&command).to_string(), "sh -c echo 'a\"b'");
}
