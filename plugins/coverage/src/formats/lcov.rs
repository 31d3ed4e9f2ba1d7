//! Reads lcov tracefiles, which have a record for each source file, from `SF:` to `end_of_record`.

use goalpost_sdk::{Context, LineScanner, Locator, Result, bail, ensure};

use super::Format;
use crate::{
    measure::{File, Files},
    scope::Scope,
};

pub const FORMAT: Format = Format {
    find_start: |line| is_record_start(line).then_some(0),
    read: read_record,
    is_truncated: |file| matches!(super::extension(file), Some("info" | "lcov")),
};

/// A prefix of a tag counts too, so that a record that is cut off inside its first tag is noticed.
pub fn is_record_start(line: &str) -> bool {
    ["SF:", "TN:"]
        .iter()
        .any(|tag| line.starts_with(tag) || tag.starts_with(line))
}

fn read_record(input: &mut LineScanner, _: &Scope, files: &mut Files) -> Result<bool> {
    let mut path = None;
    let mut file = File::default();
    while let Some(line) = input.peek() {
        input.skip_line();
        let line = line.trim();
        if let Some(source) = line.strip_prefix("SF:") {
            ensure!(path.is_none(), "a record has no `end_of_record`");
            path = Some(Locator::tidy(source));
        } else if let Some(data) = line.strip_prefix("DA:") {
            let (number, hits) =
                line_data(data).with_context(|| format!("cannot read `{line}`"))?;
            file.add_line(number, hits > 0.0);
        } else if line == "end_of_record" {
            files
                .entry(path.context("a record has no `SF:`")?)
                .or_default()
                .merge(file);
            return Ok(true);
        }
    }
    bail!("it is cut off")
}

/// Parses `LINE,HITS`. A checksum may follow, and some tools write a large count with an exponent.
fn line_data(data: &str) -> Option<(u32, f64)> {
    let mut fields = data.split(',').map(str::trim);
    Some((fields.next()?.parse().ok()?, fields.next()?.parse().ok()?))
}
