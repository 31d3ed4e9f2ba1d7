//! The body of a private key in PEM form, even where a cut has taken its first or last line.
//!
//! Only base64 is masked, so nothing else can be hidden from a reader by putting it between the two markers.

use std::ops::Range;

/// The part that the first and the last line have in common.
pub const KEYWORD: &str = "PRIVATE KEY";
/// The widths at which OpenSSL and OpenSSH wrap a key.
const LINE_WIDTHS: [usize; 2] = [64, 70];
/// Room between two lines of a key for the headers of an encrypted one, or for a path and a line number.
const MAX_GAP_BYTES: usize = 120;
const MAX_KEY_BYTES: usize = 16 << 10;
/// How base64 writes the start of a key that has no lines: an OpenSSH key, and a whole PEM file of three kinds.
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

/// `markers` has the places of [`KEYWORD`]. In text that `may_be_cut`, a line of a key counts with no marker near it.
pub fn body_lines(text: &str, markers: &[usize], may_be_cut: bool) -> Vec<Range<usize>> {
    let mut lines = Vec::new();
    let mut searched = 0;
    for (index, marker) in markers.iter().copied().enumerate() {
        let rest = text[marker..].strip_prefix(KEYWORD).unwrap_or_default();
        if !rest
            .trim_start_matches(" BLOCK")
            .trim_start_matches(' ')
            .starts_with("---")
        {
            continue;
        }
        let line = &text[text.ceil_char_boundary(marker.saturating_sub(24))..marker];
        if let Some(end) = line
            .rfind("END ")
            .filter(|end| !line[*end..].contains("BEGIN"))
        {
            let end = marker - line.len() + end;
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

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}

/// The run of base64 around `at`, less the letter of an escape such as `\n` at its start.
fn run_around(bytes: &[u8], at: usize) -> Range<usize> {
    let start = at
        - bytes[..at]
            .iter()
            .rev()
            .take_while(|byte| is_base64(**byte))
            .count();
    let end = at
        + bytes[at..]
            .iter()
            .take_while(|byte| is_base64(**byte))
            .count();
    let is_escape =
        start < end && bytes[..start].ends_with(b"\\") && matches!(bytes[start], b'n' | b'r');
    start + usize::from(is_escape)..end
}

/// The runs of base64 that start in `range`.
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

/// Whether `run` is all that its line has, apart from quotes, a line number and the like.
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

/// The lines that follow the start of `range`, as far as they go on.
fn lines_after(text: &str, range: Range<usize>) -> Vec<Range<usize>> {
    let mut lines = Vec::new();
    let mut last_end = range.start;
    for run in runs(text, range) {
        if run.start - last_end > MAX_GAP_BYTES || text[..run.start].ends_with("---") {
            break;
        }
        let is_long = is_long_line(&text[run.clone()]);
        if is_long
            || (fills_line(text, &run) && !text[last_end..run.start].contains([';', '(', ')', ':']))
        {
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

/// The lines that lead up to the end of `range`.
fn lines_before(text: &str, range: Range<usize>) -> Vec<Range<usize>> {
    let mut lines = Vec::new();
    let mut next_start = range.end;
    let runs: Vec<_> = runs(text, range).collect();
    // A run this short is the sign of a diff, or a line number.
    for (index, run) in runs
        .into_iter()
        .rev()
        .filter(|run| run.len() >= 4)
        .enumerate()
    {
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

fn unmarked_lines(text: &str, may_be_cut: bool) -> Vec<Range<usize>> {
    let mut lines: Vec<Range<usize>> = Vec::new();
    // The end of the last line of a certificate or a public key, whose next line is as public.
    let mut public_end = None;
    let mut searched = 0;
    // A run as long as a full line covers one of these places, so the bytes between them need no look.
    for at in (0..text.len()).step_by(LINE_WIDTHS[0]) {
        if at < searched || !is_base64(text.as_bytes()[at]) {
            continue;
        }
        let run = run_around(text.as_bytes(), at);
        searched = run.end;
        if run.len() < LINE_WIDTHS[0] {
            continue;
        }
        if ENCODED_STARTS
            .iter()
            .any(|start| text[run.clone()].contains(start))
        {
            lines.push(run);
        } else if may_be_cut && is_full_line(text, &run) {
            let before =
                &text[text.ceil_char_boundary(run.start.saturating_sub(MAX_GAP_BYTES))..run.start];
            let is_public = match before.rsplit_once("---BEGIN") {
                Some((_, marker)) => !marker.contains(KEYWORD),
                None => public_end.is_some_and(|end| run.start - end <= MAX_GAP_BYTES),
            };
            public_end = is_public.then_some(run.end);
            if !is_public {
                let partial_first = runs(text, run.start - before.len()..run.start).last();
                lines.extend(partial_first.filter(|first| is_long_line(&text[first.clone()])));
                let rest = lines_after(text, run.end..text.len());
                searched = rest.last().map_or(run.end, |last| last.end);
                lines.push(run);
                lines.extend(rest);
            }
        }
    }
    lines
}

fn is_full_line(text: &str, run: &Range<usize>) -> bool {
    let line = &text[run.clone()];
    // The sign of a diff is a base64 character too.
    let is_full =
        |width: &usize| line.len() == *width || (line.len() == width + 1 && line.starts_with('+'));
    let count = |test: fn(&u8) -> bool| line.bytes().filter(test).count();
    let is_mixed = count(u8::is_ascii_uppercase) >= 14 && count(u8::is_ascii_lowercase) >= 14;
    // A hash in a lock file follows its algorithm, as in `sha384-`, and a URL's path follows its host.
    let before = &text[..run.start];
    let follows_word = matches!(
        before.as_bytes(),
        [.., b'.' | b'_'] | [.., b'a'..=b'z', b'-']
    );
    let is_part = follows_word || before.ends_with("sha384-");
    let is_alphabet = line.contains("abcdefgh");
    LINE_WIDTHS.iter().any(is_full) && is_mixed && !is_part && !is_alphabet
}
