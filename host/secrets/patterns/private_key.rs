//! Finds the body of a PEM private key, even if truncation has removed its first or last line.
//!
//! Only base64 is masked, so other text cannot be hidden from a reader by putting it between a
//! BEGIN line and an END line.

use std::ops::Range;

/// Both the BEGIN line and the END line contain this.
pub const KEYWORD: &str = "PRIVATE KEY";
/// OpenSSL and OpenSSH wrap a key at these widths.
const LINE_WIDTHS: [usize; 2] = [64, 70];
/// Two lines of a key may be this far apart. That leaves room for the headers of an encrypted key,
/// or for the path and the line number that `grep` adds.
const MAX_GAP_BYTES: usize = 120;
const MAX_KEY_BYTES: usize = 16 << 10;
/// A key that is encoded on one line starts with one of these. The first is the body of an OpenSSH
/// key, and the others are the base64 of a whole PEM file.
const ENCODED_STARTS: [&str; 5] = [
    "b3BlbnNzaC1rZXktdjE",
    "LS0tLS1CRUdJTiBQUklWQVRF",
    "LS0tLS1CRUdJTiBSU0EgUFJJVkFU",
    "LS0tLS1CRUdJTiBFQyBQUklWQVRF",
    "LS0tLS1CRUdJTiBPUEVOU1NIIFBS",
];

pub fn is_private_key_file(bytes: &[u8]) -> bool {
    let bytes = bytes.trim_ascii_start();
    bytes.starts_with(b"PuTTY-User-Key-File")
        || (bytes.starts_with(b"-----BEGIN")
            && memchr::memmem::find(bytes, KEYWORD.as_bytes()).is_some())
}

/// Returns the lines of every key in `text`. `markers` has the offsets of [`KEYWORD`]. If the text
/// `may_be_cut`, a line that looks like part of a key counts even with no marker near it.
pub fn body_lines(text: &str, markers: &[usize], may_be_cut: bool) -> Vec<Range<usize>> {
    let mut lines = Vec::new();
    let mut searched = 0;
    for (index, marker) in markers.iter().copied().enumerate() {
        if !is_boundary_line(&text[marker..]) {
            continue;
        }
        if let Some(end) = end_word_before(text, marker) {
            let start = searched.max(end.saturating_sub(MAX_KEY_BYTES)).min(end);
            lines.extend(lines_before(text, start..end));
        } else {
            let end = markers.get(index + 1).copied().unwrap_or(text.len());
            lines.extend(lines_after(text, marker + KEYWORD.len()..end));
        }
        searched = marker + KEYWORD.len();
    }
    lines.extend(unmarked_lines(text, may_be_cut));
    lines
}

/// Whether `from_keyword` continues as a BEGIN or END line does, with dashes after the keyword.
fn is_boundary_line(from_keyword: &str) -> bool {
    from_keyword.strip_prefix(KEYWORD).is_some_and(|rest| {
        let rest = rest.trim_start_matches(" BLOCK").trim_start_matches(' ');
        rest.starts_with("---")
    })
}

/// Returns the offset of the word `END`, if the keyword at `marker` is in an END line.
fn end_word_before(text: &str, marker: usize) -> Option<usize> {
    let window_start = text.ceil_char_boundary(marker.saturating_sub(24));
    let end_word = window_start + text[window_start..marker].rfind("END ")?;
    (!text[end_word..marker].contains("BEGIN")).then_some(end_word)
}

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}

/// Returns the run of base64 around `offset`, without the letter of a leading escape such as `\n`.
fn run_around(bytes: &[u8], offset: usize) -> Range<usize> {
    let (before, after) = bytes.split_at(offset);
    let in_run = |byte: &&u8| is_base64(**byte);
    let start = offset - before.iter().rev().take_while(in_run).count();
    let end = offset + after.iter().take_while(in_run).count();
    let is_escape =
        start < end && bytes[..start].ends_with(b"\\") && matches!(bytes[start], b'n' | b'r');
    start + usize::from(is_escape)..end
}

/// Yields the runs of base64 that start in `range`.
fn runs(text: &str, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    let starts =
        range.filter(|at| is_base64(bytes[*at]) && (*at == 0 || !is_base64(bytes[at - 1])));
    starts
        .map(|at| run_around(bytes, at))
        .filter(|run| !run.is_empty())
}

fn is_long_line(run: &str) -> bool {
    let has = |test: fn(&u8) -> bool| run.as_bytes().iter().any(test);
    run.len() >= 40 || (run.len() >= 20 && has(u8::is_ascii_digit) && has(u8::is_ascii_uppercase))
}

/// Whether `run` is alone on its line, apart from quotes, a line number and the like.
fn fills_line(text: &str, run: &Range<usize>) -> bool {
    let after = &text[run.end..];
    let ends_line = after.is_empty()
        || ["\n", "\r", "\\n", "\\r", " ---", " […"]
            .iter()
            .any(|end| after.starts_with(end));
    let mut before = text[..run.start]
        .char_indices()
        .rev()
        .take(MAX_GAP_BYTES / 4);
    let last = before.find(|(_, c)| c.is_alphabetic() || *c == '\n');
    let starts_line = last.is_none_or(|(at, c)| c == '\n' || text[..at].ends_with('\\'));
    run.len() >= 4 && ends_line && starts_line
}

/// Collects a key's lines forwards from the start of `range`, until the key ends.
fn lines_after(text: &str, range: Range<usize>) -> Vec<Range<usize>> {
    let mut lines = Vec::new();
    let mut last_end = range.start;
    for run in runs(text, range) {
        if run.start - last_end > MAX_GAP_BYTES || text[..run.start].ends_with("---") {
            break;
        }
        let is_long = is_long_line(&text[run.clone()]);
        let follows_code = || text[last_end..run.start].contains([';', '(', ')', ':']);
        if is_long || (fills_line(text, &run) && !follows_code()) {
            last_end = run.end;
            lines.push(run);
            // Only a key's last line is short.
            if !is_long {
                break;
            }
        }
    }
    lines
}

/// Collects a key's lines backwards from the end of `range`, until the key starts.
fn lines_before(text: &str, range: Range<usize>) -> Vec<Range<usize>> {
    let mut lines = Vec::new();
    let mut next_start = range.end;
    // A shorter run is the `+` of a diff, or a line number.
    let runs: Vec<_> = runs(text, range).filter(|run| run.len() >= 4).collect();
    for (index, run) in runs.into_iter().rev().enumerate() {
        if next_start.saturating_sub(run.end) > MAX_GAP_BYTES || text[..run.start].ends_with("---")
        {
            break;
        }
        if is_long_line(&text[run.clone()]) || (index == 0 && fills_line(text, &run)) {
            next_start = run.start;
            lines.push(run);
        }
    }
    lines
}

/// Finds the keys that have no BEGIN or END line, because they are encoded or were truncated.
fn unmarked_lines(text: &str, may_be_cut: bool) -> Vec<Range<usize>> {
    let mut lines: Vec<Range<usize>> = Vec::new();
    // This is where the previous line ended, if it was part of a certificate or a public key.
    let mut public_end = None;
    let mut searched = 0;
    // A full line must cover one of these offsets, so the bytes between them can be skipped.
    for offset in (0..text.len()).step_by(LINE_WIDTHS[0]) {
        if offset < searched || !is_base64(text.as_bytes()[offset]) {
            continue;
        }
        let run = run_around(text.as_bytes(), offset);
        searched = run.end;
        if run.len() < LINE_WIDTHS[0] {
            continue;
        }
        let base64 = &text[run.clone()];
        if ENCODED_STARTS.iter().any(|start| base64.contains(start)) {
            lines.push(run);
            continue;
        }
        if !may_be_cut || !is_full_line(text, &run) {
            continue;
        }
        let gap = text.ceil_char_boundary(run.start.saturating_sub(MAX_GAP_BYTES))..run.start;
        let is_public = match text[gap.clone()].rsplit_once("---BEGIN") {
            Some((_, marker)) => !marker.contains(KEYWORD),
            None => public_end.is_some_and(|end| run.start - end <= MAX_GAP_BYTES),
        };
        public_end = is_public.then_some(run.end);
        if is_public {
            continue;
        }
        // The line before this one may be a line of the key whose start was cut off.
        let previous = runs(text, gap).last();
        lines.extend(previous.filter(|previous| is_long_line(&text[previous.clone()])));
        let following = lines_after(text, run.end..text.len());
        searched = following.last().map_or(run.end, |last| last.end);
        lines.push(run);
        lines.extend(following);
    }
    lines
}

/// Whether `run` has the width and the mix of characters of a line in the middle of a key.
fn is_full_line(text: &str, run: &Range<usize>) -> bool {
    let line = &text[run.clone()];
    // The `+` that starts a line of a diff is also a base64 character.
    let is_full =
        |width: &usize| line.len() == *width || (line.len() == width + 1 && line.starts_with('+'));
    let count = |test: fn(&u8) -> bool| line.bytes().filter(test).count();
    let is_mixed = count(u8::is_ascii_uppercase) >= 14 && count(u8::is_ascii_lowercase) >= 14;
    // Other base64 is attached to something: a hash in a lock file follows its algorithm, as in
    // `sha384-`, and a URL's path follows its host.
    let before = &text[..run.start];
    let follows_word = matches!(
        before.as_bytes(),
        [.., b'.' | b'_'] | [.., b'a'..=b'z', b'-']
    );
    let is_attached = follows_word || before.ends_with("sha384-");
    let is_alphabet = line.contains("abcdefgh");
    LINE_WIDTHS.iter().any(is_full) && is_mixed && !is_attached && !is_alphabet
}
