//! lcov tracefiles: a record for each file, from `SF:` to `end_of_record`.

use goalpost_sdk::{Context, LineScanner, Locator, Result, bail, ensure};

use crate::measure::{File, Files};

/// A record may be cut off within its first tag.
pub fn opens(line: &str) -> bool {
    ["SF:", "TN:"]
        .iter()
        .any(|tag| line.starts_with(tag) || tag.starts_with(line))
}

pub fn read_record(input: &mut LineScanner, files: &mut Files) -> Result<()> {
    let (mut path, mut file) = (None, File::default());
    while let Some(line) = input.peek() {
        input.skip_line();
        let line = line.trim();
        if let Some(source) = line.strip_prefix("SF:") {
            ensure!(
                path.replace(Locator::tidy(source)).is_none(),
                "a record has no `end_of_record`"
            );
        } else if let Some(data) = line.strip_prefix("DA:") {
            let (number, hits) =
                line_data(data).with_context(|| format!("cannot read `{line}`"))?;
            file.add_line(number, hits > 0.0);
        } else if line == "end_of_record" {
            files
                .entry(path.context("a record has no `SF:`")?)
                .or_default()
                .merge(file);
            return Ok(());
        }
    }
    bail!("it is cut off")
}

/// A checksum may follow the count, and some tools write a large count with an exponent.
fn line_data(data: &str) -> Option<(u32, f64)> {
    let mut fields = data.split(',').map(str::trim);
    Some((fields.next()?.parse().ok()?, fields.next()?.parse().ok()?))
}
