//! Reads Go cover profiles. After `mode:`, each line has the form
//! `FILE:LINE.COLUMN,LINE.COLUMN STATEMENTS COUNT`.

use goalpost_sdk::{LineScanner, Locator, ReportFile, Result, ensure};

use super::{Format, lcov};
use crate::{
    measure::{Files, Position},
    scope::Scope,
};

pub const FORMAT: Format = Format {
    find_start: |line| is_header(line).then_some(0),
    read,
    is_truncated,
};

fn is_header(line: &str) -> bool {
    matches!(
        line.trim_end(),
        "mode: set" | "mode: count" | "mode: atomic"
    )
}

fn is_truncated(file: &ReportFile) -> bool {
    super::extension(file) == Some("out")
        && file.path.contains("cov")
        && file
            .content
            .lines()
            .all(|line| "mode: atomic".starts_with(line.trim()))
}

fn read(input: &mut LineScanner, _: &Scope, files: &mut Files) -> Result<bool> {
    while let Some(line) = input.peek() {
        // Profiles are often joined with `cat`, so more headers may follow. On stdout, the runner's
        // own lines come between the blocks.
        if let Some(block) = Block::parse(line.trim()) {
            let file = files.entry(Locator::tidy(block.path)).or_default();
            file.add_block(block.start, block.end, block.statements, block.hits > 0);
        } else if lcov::is_record_start(&line) || line.starts_with('<') {
            break;
        } else if !is_header(&line) {
            reject_damaged_block(&line)?;
        }
        input.skip_line();
    }
    Ok(true)
}

/// Fails for a line that looks like a block, so that a damaged one is not skipped as other output.
fn reject_damaged_block(line: &str) -> Result<()> {
    ensure!(
        line.ends_with('\n') || line.trim().is_empty(),
        "it is cut off"
    );
    let first_word = line.split(' ').next().unwrap_or_default();
    let is_log_message = line.contains(": ");
    ensure!(
        !first_word.contains(".go:") || is_log_message,
        "cannot read `{}`",
        line.trim()
    );
    Ok(())
}

struct Block<'a> {
    path: &'a str,
    start: Position,
    end: Position,
    statements: u32,
    hits: u64,
}

impl<'a> Block<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (path, numbers) = line.rsplit_once(':')?;
        let mut fields = numbers.split([',', ' ']);
        Some(Self {
            path,
            start: position(fields.next()?)?,
            end: position(fields.next()?)?,
            statements: fields.next()?.parse().ok()?,
            hits: fields.next()?.parse().ok()?,
        })
    }
}

fn position(text: &str) -> Option<Position> {
    let (line, column) = text.split_once('.')?;
    Some((line.parse().ok()?, column.parse().ok()?))
}
