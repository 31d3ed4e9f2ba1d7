//! The `codex` worker.

use super::{Hiring, Worker};

pub fn hire(hiring: Hiring) -> Box<dyn Worker> {
    Box::new(super::command::Command::new("echo 'this worker is not built yet' >&2; exit 127", hiring))
}
