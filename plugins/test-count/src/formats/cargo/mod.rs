//! The output of `cargo test`: libtest's results on stdout, and Cargo's own messages on stderr.

mod block;
mod messages;
pub mod nextest;

use self::{block::Block, messages::Messages};
use super::{Format, Source};
use crate::results::{Fault, Results};

pub const FORMAT: Format = Format {
    name: "cargo test",
    opens,
    closes: |line| line.starts_with(block::SUMMARY),
    read,
    how: "For Rust, run `cargo test --no-fail-fast`, with no pipe after it and no `--nocapture`.",
};

fn opens(line: &str) -> bool {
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
            (Some(block), Some(_)) if block.quotes_tests() => block.read(&line),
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

    let known_faults = results.faults.len();
    let failed_blocks = blocks.iter().filter(|block| block.has_failures()).count();
    let named_blocks = blocks
        .iter()
        .filter(|block| block.is_named_binary())
        .count();
    // Only doctests are sure to leave a block: a binary with its own harness leaves none.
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
        results.faults.extend(
            messages
                .errors
                .into_iter()
                .map(|error| (Fault::Build, error)),
        );
    } else if results.faults.len() > known_faults {
        results.advise(FORMAT.how);
    } else if lacks_doctests {
        results.fault(
            Fault::Incomplete,
            format!("the output ends before the doctests. {}", FORMAT.how),
        );
    } else if has_stray_summary || (1..named_blocks).contains(&messages.binaries.len()) {
        let message = format!(
            "there are more results than test binaries, so a test printed some. {}",
            FORMAT.how
        );
        results.fault(Fault::Incomplete, message);
    } else if source.exit_code != 0 && messages.failed_binaries > failed_blocks {
        results.fault(
            Fault::UnexplainedExit,
            "a test binary failed with no failed test",
        );
    } else if messages.stopped_early() {
        results.advise(
            "Cargo runs no test binary after one that fails: add `--no-fail-fast` to see them all",
        );
    }
}
