//! Writes the difference in one file as a patch that `git apply` takes, in either direction.

use std::io::Write;
use std::ops::Range;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use similar::{Algorithm, ChangeTag, DiffOp};

use super::changes::Difference;
use super::paths::path_bytes;
use super::{ContentId, Entry, Kind};

const CONTEXT_LINES: usize = 3;
/// After this long the diff is still right, but may not be the shortest.
const DIFF_TIMEOUT: Duration = Duration::from_secs(2);
const BASE85: &[u8; 85] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
/// A line of a binary patch starts with the letter for the number of bytes that it holds.
const LINE_LENGTHS: &[u8; 52] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

#[derive(Default)]
pub struct FilePatch {
    pub path: String,
    pub text: Vec<u8>,
    pub added_lines: usize,
    pub removed_lines: usize,
    pub is_binary: bool,
}

type Side<'a> = Option<(&'a Entry, &'a [u8])>;

impl FilePatch {
    /// `prefix` is the workspace's path in its repository, from whose top git counts paths.
    pub fn new(
        difference: Difference<'_>,
        prefix: &Path,
        read: impl Fn(&Entry) -> Result<Vec<u8>>,
    ) -> Result<Self> {
        let old = difference.before.map(&read).transpose()?;
        let new = difference.after.map(&read).transpose()?;
        let before = difference.before.zip(old.as_deref());
        let after = difference.after.zip(new.as_deref());
        let name = prefix.join(difference.entry().disk_path());
        let mut patch = Self {
            path: difference.path().to_owned(),
            ..Self::default()
        };
        let is_link = |side: Side<'_>| side.map(|(entry, _)| entry.kind == Kind::Link);
        if is_link(before)
            .zip(is_link(after))
            .is_some_and(|(was, is)| was != is)
        {
            patch.write(&name, before, None)?;
            patch.write(&name, None, after)?;
        } else {
            patch.write(&name, before, after)?;
        }
        Ok(patch)
    }

    fn write(&mut self, path: &Path, before: Side<'_>, after: Side<'_>) -> Result<()> {
        let [old_entry, new_entry] =
            [before, after].map(|side| side.map(|(entry, _)| (entry.id, entry.kind.git_mode())));
        // git keeps only a mode's executable bit, and a header with nothing under it spoils the patch.
        if old_entry == new_entry {
            return Ok(());
        }
        let [old_name, new_name] = ["a/", "b/"].map(|side| quoted(side, path));
        writeln!(self.text, "diff --git {old_name} {new_name}")?;
        match [old_entry, new_entry].map(|side| side.map(|(_, mode)| mode)) {
            [None, Some(new)] => writeln!(self.text, "new file mode {new}")?,
            [Some(old), None] => writeln!(self.text, "deleted file mode {old}")?,
            [Some(old), Some(new)] if old != new => {
                writeln!(self.text, "old mode {old}\nnew mode {new}")?;
            }
            _ => {}
        }
        let [old_id, new_id] =
            [before, after].map(|side| side.map_or(ContentId::default(), |(entry, _)| entry.id));
        if old_id == new_id {
            return Ok(());
        }
        write!(self.text, "index {}..{}", old_id.to_hex(), new_id.to_hex())?;
        match before.zip(after) {
            Some(((old, _), (new, _))) if old.kind == new.kind => {
                writeln!(self.text, " {}", old.kind.git_mode())?;
            }
            _ => writeln!(self.text)?,
        }
        let [old, new] = [before, after].map(|side| side.map_or(&[][..], |(_, bytes)| bytes));
        if old.contains(&0) || new.contains(&0) {
            self.is_binary = true;
            writeln!(self.text, "GIT binary patch")?;
            self.write_literal(new)?;
            self.write_literal(old)?;
        } else if old != new {
            for (marker, side, name) in [("---", before, &old_name), ("+++", after, &new_name)] {
                let name = side.map_or("/dev/null", |_| name);
                let end = if name.contains(' ') { "\t" } else { "" };
                writeln!(self.text, "{marker} {name}{end}")?;
            }
            self.write_hunks(old, new)?;
        }
        Ok(())
    }

    /// The lines are split here, because `similar` would also end one at a lone carriage return.
    fn write_hunks(&mut self, old: &[u8], new: &[u8]) -> Result<()> {
        let [old, new] = [old, new].map(|bytes| {
            bytes
                .split_inclusive(|byte| *byte == b'\n')
                .collect::<Vec<_>>()
        });
        let deadline = Some(Instant::now() + DIFF_TIMEOUT);
        let operations =
            similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline);
        for hunk in similar::group_diff_ops(operations, CONTEXT_LINES) {
            let old_range = line_range(&hunk, DiffOp::old_range);
            let new_range = line_range(&hunk, DiffOp::new_range);
            writeln!(self.text, "@@ -{old_range} +{new_range} @@")?;
            for change in hunk
                .iter()
                .flat_map(|operation| operation.iter_changes(&old, &new))
            {
                self.added_lines += usize::from(change.tag() == ChangeTag::Insert);
                self.removed_lines += usize::from(change.tag() == ChangeTag::Delete);
                write!(self.text, "{}", change.tag())?;
                self.text.extend(change.value());
                if !change.value().ends_with(b"\n") {
                    self.text.extend(b"\n\\ No newline at end of file\n");
                }
            }
        }
        Ok(())
    }

    fn write_literal(&mut self, bytes: &[u8]) -> Result<()> {
        writeln!(self.text, "literal {}", bytes.len())?;
        let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(bytes)?;
        for line in encoder.finish()?.chunks(LINE_LENGTHS.len()) {
            self.text.push(LINE_LENGTHS[line.len() - 1]);
            for group in line.chunks(4) {
                let mut padded = [0; 4];
                padded[..group.len()].copy_from_slice(group);
                let number = u32::from_be_bytes(padded);
                let digit = |place| BASE85[(number / 85_u32.pow(place) % 85) as usize];
                self.text.extend((0..5).rev().map(digit));
            }
            self.text.push(b'\n');
        }
        self.text.push(b'\n');
        Ok(())
    }
}

/// An empty range is named by the line before it.
fn line_range(hunk: &[DiffOp], side: fn(&DiffOp) -> Range<usize>) -> String {
    let ranges = || hunk.iter().map(side);
    let length: usize = ranges().map(|range| range.len()).sum();
    let first = ranges().find(|range| !range.is_empty());
    format!("{},{length}", first.map_or(0, |range| range.start + 1))
}

/// Quotes a path as git does, if it has a byte that needs it.
fn quoted(side: &str, path: &Path) -> String {
    let escape = |byte: &u8| match byte {
        b'"' | b'\\' => format!("\\{}", char::from(*byte)),
        b' '..=b'~' => char::from(*byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    let escaped: String = path_bytes(path).iter().map(escape).collect();
    if escaped.contains('\\') {
        format!("\"{side}{escaped}\"")
    } else {
        format!("{side}{escaped}")
    }
}
