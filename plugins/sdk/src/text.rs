//! Decodes text from files and tools, and formats text for messages.

use std::borrow::Cow;

/// Decodes UTF-8, or what a byte order mark names, and turns CRLF into LF.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    if memchr::memchr(b'\r', text.as_bytes()).is_some() {
        text.replace("\r\n", "\n").into()
    } else {
        text
    }
}

/// Drops colour codes and other terminal escapes.
pub fn plain(text: &str) -> Cow<'_, str> {
    if memchr::memchr(0x1b, text.as_bytes()).is_some() {
        anstream::adapter::strip_str(text).to_string().into()
    } else {
        text.into()
    }
}

/// Trims `text`. If it is then longer than `max_chars`, it is cut there and `...` is appended.
pub fn excerpt(text: &str, max_chars: usize) -> String {
    let text = text.trim();
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

/// Replaces every separator in a test's name with a dot, because one test has several spellings.
/// pytest prints `tests/test_a.py::test_b` for what its report calls `tests.test_a` and `test_b`.
pub fn dotted_test_name(name: &str) -> String {
    name.replace(".py::", ".")
        .replace("::", ".")
        .replace(" > ", ".")
        .replace(" › ", ".")
        .replace('/', ".")
}

/// Formats a count with its noun, as in "1 file", "2 files" and "3 matches".
pub fn counted(count: usize, noun: &str) -> String {
    match count {
        1 => format!("1 {noun}"),
        _ if noun.ends_with("ch") => format!("{count} {noun}es"),
        _ => format!("{count} {noun}s"),
    }
}

/// Joins the first `most` names, and says how many more there are, as in "a, b and 3 more".
pub fn listed(names: &[impl AsRef<str>], most: usize) -> String {
    let shown: Vec<_> = names.iter().take(most).map(AsRef::as_ref).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Turns rising byte offsets into line numbers, in one pass over the text.
pub struct LineCounter<'a> {
    text: &'a str,
    offset: usize,
    line: usize,
}

impl<'a> LineCounter<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            offset: 0,
            line: 1,
        }
    }

    /// Returns the line at `offset`, counting from 1. `offset` must not be less than in the
    /// previous call.
    pub fn line_at(&mut self, offset: usize) -> usize {
        self.line += memchr::memchr_iter(b'\n', &self.text.as_bytes()[self.offset..offset]).count();
        self.offset = offset;
        self.line
    }
}
