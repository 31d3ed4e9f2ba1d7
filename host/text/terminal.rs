//! Makes untrusted text safe to print, by removing escape sequences and control characters.

use super::truncate::cut;

pub const LINE_BREAKS: [char; 7] = [
    '\n', '\r', '\u{b}', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}',
];

/// Drops terminal escapes and whatever else could move a cursor or reorder the text around it.
/// Every kind of line break becomes `\n`.
pub fn printable(text: &str) -> String {
    // Line by line, so that an escape sequence which never ends cannot swallow the rest.
    let lines = text.lines().flat_map(|line| line.split(LINE_BREAKS));
    let clean = |line| {
        let mut plain = anstream::adapter::strip_str(line).to_string();
        plain.retain(|c| !is_unprintable(c));
        plain
    };
    lines.map(clean).collect::<Vec<_>>().join("\n")
}

/// Control characters, direction overrides, and the tag characters that a model reads and a person cannot see.
pub fn is_unprintable(c: char) -> bool {
    let is_invisible =
        matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{e0000}'..='\u{e007f}');
    is_invisible || (c.is_control() && c != '\t')
}

/// Outside text, with every line after the first indented, so that none can pass for the host's.
pub fn hanging(text: &str, indent: usize) -> String {
    printable(text).replace('\n', &format!("\n{:indent$}", ""))
}

/// Outside text as one line.
pub fn short(text: &str, bytes: usize) -> String {
    printable(&cut(text, bytes))
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

/// Escaped and whole, so that a command can hide no part of itself.
pub fn exact(text: &str) -> String {
    text.escape_debug()
        .to_string()
        .replace("\\\"", "\"")
        .replace("\\'", "'")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unfinished_escape_hides_only_its_own_line() {
        assert_eq!(printable("a\u{1b}]0;title\nשלום"), "a\nשלום");
    }
}
