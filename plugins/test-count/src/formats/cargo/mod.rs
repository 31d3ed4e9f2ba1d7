//! Reads the output of `cargo test`: libtest's results on stdout, and Cargo's own messages on
//! stderr.

mod block;
mod captured;
mod messages;
pub mod nextest;

use self::{block::Block, messages::Messages};
use super::{Format, OnStderr, Source};
use crate::results::{Results, RunError};

pub const FORMAT: Format = Format {
    name: "cargo test",
    is_start,
    is_end: |line| line.starts_with(block::SUMMARY),
    read,
    advice: "For Rust, run `cargo test --no-fail-fast`, with no pipe after it and no `--nocapture`.",
    extension: None,
    on_stderr: OnStderr::Ignore,
};

fn is_start(line: &str) -> bool {
    Block::open(line).is_some() || messages::is_build_failure(line)
}

fn read(source: &Source, results: &mut Results) {
    let mut messages = Messages::default();
    let mut blocks: Vec<Block> = Vec::new();
    let mut has_stray_summary = false;
    for line in source.content.lines() {
        let open = blocks.last_mut().filter(|block| block.is_open());
        let next = Block::open(&line);
        match (open, next) {
            (Some(block), None) => block.read(&line),
            (Some(block), Some(_)) if block.is_in_test_output() => block.read(&line),
            (_, Some(next)) => blocks.push(next),
            (None, None) => {
                has_stray_summary |= line.starts_with(block::SUMMARY);
                // With `2>&1`, Cargo's messages lie between the blocks.
                messages.read(&line);
            }
        }
    }
    for line in source
        .stderr
        .into_iter()
        .flat_map(goalpost_sdk::Blob::lines)
    {
        messages.read(&line);
    }

    let earlier_errors = results.run_errors.len();
    let failed_blocks = blocks.iter().filter(|block| block.has_failures()).count();
    let named_blocks = blocks
        .iter()
        .filter(|block| block.is_named_binary())
        .count();
    // Only the doctests are checked for a missing block, because a binary with its own harness
    // prints none.
    let lacks_doctests = blocks.len() - named_blocks < messages.documented_crates;
    let mut binaries = messages.binaries.iter();
    for block in blocks {
        let binary = if block.is_doctests() {
            None
        } else {
            binaries.next()
        };
        block.finish(
            binary.map_or("", String::as_str),
            source.content.size(),
            results,
        );
    }

    if messages.build_failed(source.exit_code) {
        results.run_errors.extend(
            messages
                .errors
                .into_iter()
                .map(|error| (RunError::Build, error)),
        );
    } else if results.run_errors.len() > earlier_errors {
        results.advise(FORMAT.advice);
    } else if lacks_doctests {
        results.add_error(
            RunError::Incomplete,
            format!("the output ends before the doctests. {}", FORMAT.advice),
        );
    } else if has_stray_summary || (1..named_blocks).contains(&messages.binaries.len()) {
        let message = format!(
            "there are more results than test binaries, so a test printed some. {}",
            FORMAT.advice
        );
        results.add_error(RunError::Incomplete, message);
    } else if source.exit_code != 0 && messages.failed_binaries > failed_blocks {
        results.add_error(
            RunError::UnexplainedExit,
            "a test binary failed with no failed test",
        );
    } else if messages.stopped_early() {
        results.advise(
            "Cargo runs no test binary after one that fails: add `--no-fail-fast` to see them all",
        );
    }
}
