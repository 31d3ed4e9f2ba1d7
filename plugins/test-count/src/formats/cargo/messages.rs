//! Reads the messages that Cargo and rustc print around the tests.

use goalpost_sdk::Finding;

use crate::results::SourceLocation;

/// How much of the source excerpt under a compiler error is kept.
const ERROR_LINES: usize = 14;

#[derive(Default)]
pub struct Messages {
    /// Each test binary that was started, in order. `-q` leaves this empty.
    pub binaries: Vec<String>,
    /// How many crates had their doctests started.
    pub documented_crates: usize,
    pub errors: Vec<Finding>,
    pub failed_binaries: usize,
    error_lines_left: usize,
    failed_before_tests: bool,
    could_not_compile: bool,
    listed_failed_targets: bool,
}

pub fn is_build_failure(line: &str) -> bool {
    [
        "error: could not compile `",
        "error: failed to run custom build command",
    ]
    .iter()
    .any(|start| line.starts_with(start))
}

impl Messages {
    pub fn read(&mut self, line: &str) {
        if is_build_failure(line) {
            self.could_not_compile = true;
            self.failed_before_tests |= self.binaries.is_empty();
        }
        if let Some(binary) = binary(line) {
            self.binaries.push(binary);
        } else if line.starts_with("   Doc-tests ") {
            self.documented_crates += 1;
        } else if line.starts_with("error: test failed, to rerun")
            || line.starts_with("error: doctest failed")
        {
            self.failed_binaries += 1;
        } else if line.ends_with(" target failed:") || line.ends_with(" targets failed:") {
            self.listed_failed_targets = true;
        } else if line.starts_with("error:") || line.starts_with("error[") {
            self.errors.push(Finding::new(line));
            self.error_lines_left = ERROR_LINES;
        } else if line.is_empty() {
            self.error_lines_left = 0;
        } else if self.error_lines_left > 0 {
            self.error_lines_left -= 1;
            self.extend_error(line);
        }
    }

    fn extend_error(&mut self, line: &str) {
        let Some(mut error) = self.errors.pop() else {
            return;
        };
        match line
            .trim_start()
            .strip_prefix("--> ")
            .and_then(SourceLocation::parse)
        {
            Some(location) if error.path.is_none() => error = location.attach_to(error),
            _ => error.message.extend(["\n", line]),
        }
        self.errors.push(error);
    }

    /// Returns whether the project's own build failed. A compiler error is not enough, because a
    /// passing test may itself run a build that fails.
    pub fn build_failed(&self, exit_code: i32) -> bool {
        self.failed_before_tests
            || (self.could_not_compile && exit_code != 0 && self.failed_binaries == 0)
    }

    pub fn stopped_early(&self) -> bool {
        self.failed_binaries > 0 && !self.listed_failed_targets
    }
}

/// Parses `Running tests/api.rs (target/debug/deps/api-1494)` into a name for the binary. The hash
/// is dropped, because any edit may change it.
fn binary(line: &str) -> Option<String> {
    let running = line.strip_prefix("     Running ")?;
    let (source, executable) = running.strip_suffix(')')?.rsplit_once(" (")?;
    let (name, _hash) = executable.rsplit(['/', '\\']).next()?.rsplit_once('-')?;
    Some(format!("{name} {source}"))
}
