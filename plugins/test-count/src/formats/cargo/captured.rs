//! Extracts the panic message from what a failed Rust test printed.

use crate::results::SourceLocation;

const MESSAGE_LINES: usize = 12;

#[derive(Default)]
pub struct Captured {
    lines: Vec<String>,
    location: Option<SourceLocation>,
    is_complete: bool,
}

impl Captured {
    pub fn explanation(&self) -> (String, Option<SourceLocation>) {
        (self.lines.join("\n"), self.location.clone())
    }

    /// Keeps the first panic's message, or else the last lines.
    pub fn read(&mut self, line: &str) {
        let panic = line
            .strip_prefix("thread '")
            .and_then(|rest| rest.split_once(" panicked at "));
        if self.is_complete || line.is_empty() {
            return;
        }
        if line.starts_with("note: run with `RUST_BACKTRACE") || line == "stack backtrace:" {
            self.is_complete = true;
        } else if self.location.is_none()
            && let Some((_, location)) = panic
        {
            self.location = SourceLocation::parse(location);
            self.lines.clear();
        } else if self.lines.len() < MESSAGE_LINES {
            self.lines.push(line.to_owned());
        } else if self.location.is_none() {
            self.lines.remove(0);
            self.lines.push(line.to_owned());
        }
    }
}
