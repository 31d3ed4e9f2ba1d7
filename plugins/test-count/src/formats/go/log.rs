//! Keeps the part of a Go test's output that explains its failure.

use std::collections::VecDeque;

use crate::results::SourceLocation;

const MESSAGE_LINES: usize = 12;

/// The last lines of output, or the first ones of a panic.
#[derive(Default)]
pub struct Log {
    lines: VecDeque<String>,
    has_panicked: bool,
}

pub fn is_panic(line: &str) -> bool {
    line.starts_with("panic: ") || line.starts_with("fatal error: ")
}

impl Log {
    pub fn read(&mut self, line: &str) {
        let line = line.trim();
        let is_status_line = ["=== ", "--- FAIL", "--- PASS", "--- SKIP", "FAIL\t"]
            .iter()
            .any(|start| line.starts_with(start));
        if line.is_empty() || is_status_line {
            return;
        }
        if self.has_panicked {
            // From a panic's stack trace, only the frames in the project's own files are kept.
            let is_own = line.contains(".go:")
                && !line.contains("/src/testing/")
                && !line.contains("/src/runtime/");
            if !is_own || self.lines.len() >= MESSAGE_LINES {
                return;
            }
        } else if is_panic(line) {
            self.has_panicked = true;
            self.lines.clear();
        } else if self.lines.len() >= MESSAGE_LINES {
            self.lines.pop_front();
        }
        self.lines
            .push_back(line.split(" +0x").next().unwrap_or(line).to_owned());
    }

    pub fn explanation(&self) -> (String, Option<SourceLocation>) {
        let mut location = None;
        let mut lines = Vec::new();
        for line in &self.lines {
            if location.is_none() && line.contains(".go:") {
                location = SourceLocation::parse(line);
                if location.is_some() {
                    lines.extend(line.split_once(": ").map(|(_, message)| message));
                    continue;
                }
            }
            lines.push(line);
        }
        (lines.join("\n"), location)
    }
}
