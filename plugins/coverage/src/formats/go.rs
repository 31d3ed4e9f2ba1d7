//! Go cover profiles: after `mode:`, lines of `FILE:LINE.COLUMN,LINE.COLUMN STATEMENTS COUNT`.

use goalpost_sdk::{LineScanner, Locator, Result, ensure};

use crate::measure::{Files, Position};

pub fn opens(line: &str) -> bool {
    matches!(
        line.trim_end(),
        "mode: set" | "mode: count" | "mode: atomic"
    )
}

pub fn read(input: &mut LineScanner, files: &mut Files) -> Result<()> {
    while let Some(line) = input.peek() {
        // Profiles are often joined with `cat`, and on stdout the runner's lines come between them.
        if !opens(&line) && add_block(line.trim(), files).is_none() {
            if super::lcov::opens(&line) || line.starts_with('<') {
                break;
            }
            ensure!(
                line.ends_with('\n') || line.trim().is_empty(),
                "it is cut off"
            );
            let is_block = line
                .split(' ')
                .next()
                .is_some_and(|place| place.contains(".go:"));
            ensure!(
                !is_block || line.contains(": "),
                "cannot read `{}`",
                line.trim()
            );
        }
        input.skip_line();
    }
    Ok(())
}

fn add_block(line: &str, files: &mut Files) -> Option<()> {
    let (path, block) = line.rsplit_once(':')?;
    let mut fields = block.split([',', ' ']);
    let (start, end) = (position(fields.next()?)?, position(fields.next()?)?);
    let (statements, count) = (
        fields.next()?.parse().ok()?,
        fields.next()?.parse::<u64>().ok()?,
    );
    files
        .entry(Locator::tidy(path))
        .or_default()
        .add_block(start, end, statements, count > 0);
    Some(())
}

fn position(text: &str) -> Option<Position> {
    let (line, column) = text.split_once('.')?;
    Some((line.parse().ok()?, column.parse().ok()?))
}
