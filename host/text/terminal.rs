//! Makes untrusted text safe to print, by removing escape sequences and control characters.

use super::truncate::cut;

/// Every character that a terminal or a model may take for the end of a line.
pub const LINE_BREAKS: [char; 7] = [
    '\n', '\r', '\u{b}', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}',
];

/// Removes terminal escapes, and any character that could move the cursor or reorder the text
/// around it. Every kind of line break becomes `\n`.
pub fn printable(text: &str) -> String {
    printable_lines(text).join("\n")
}

/// Strips each line by itself, so that an escape sequence that never ends cannot hide later lines.
fn printable_lines(text: &str) -> Vec<String> {
    let strip = |line| {
        let mut plain = anstream::adapter::strip_str(line).to_string();
        plain.retain(|c| !is_unprintable(c));
        plain
    };
    text.lines()
        .flat_map(|line| line.split(LINE_BREAKS))
        .map(strip)
        .collect()
}

/// Whether `c` is a control character other than a tab, overrides the direction of text, or is a
/// Unicode tag character, which a model can read but a person cannot see.
pub fn is_unprintable(c: char) -> bool {
    let is_direction_override = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let is_tag = matches!(c, '\u{e0000}'..='\u{e007f}');
    is_direction_override || is_tag || (c.is_control() && c != '\t')
}

/// Makes `text` printable and indents every line after the first, so that none of them can be
/// mistaken for a line that goalpost wrote.
pub fn indented(text: &str, indent: usize) -> String {
    printable_lines(text).join(&format!("\n{:indent$}", ""))
}

/// Makes one printable line of about `bytes` out of `text`.
pub fn single_line(text: &str, bytes: usize) -> String {
    let plain = printable(&cut(text, bytes));
    let words: Vec<&str> = plain.split_whitespace().collect();
    words.join(" ")
}

/// Makes one printable line of the start of `text`, for a person. It ends with `…` if there is more.
pub fn abridged(text: &str, characters: usize) -> String {
    let line = single_line(text, usize::MAX);
    match line.char_indices().nth(characters) {
        Some((end, _)) => format!("{}…", line[..end].trim_end()),
        None => line,
    }
}

/// Spells out each character that would not be seen, and keeps the lines. Unlike [`printable`], it
/// drops nothing, so it suits a command that the user is asked to allow.
pub fn spelled_out(text: &str) -> String {
    let is_unseen = |c| c != '\n' && (is_unprintable(c) || LINE_BREAKS.contains(&c));
    let mut spelled = String::new();
    for c in text.chars() {
        if is_unseen(c) {
            spelled.extend(c.escape_unicode());
        } else {
            spelled.push(c);
        }
    }
    spelled
}

/// Shows all of `text`, with backslashes and unprintable characters escaped as Rust escapes them,
/// so that a command can hide no part of itself. Quotes are left as they are.
pub fn escaped(text: &str) -> String {
    const QUOTES: [char; 2] = ['"', '\''];
    let quotes = text.match_indices(QUOTES).map(|(offset, _)| offset);
    let mut escaped = String::new();
    let mut start = 0;
    // `escape_debug` cannot be told to leave quotes alone, so the text is split before each one,
    // and the backslash that would start such a piece is skipped.
    for end in quotes.chain([text.len()]) {
        let piece = &text[start..end];
        let skipped = usize::from(piece.starts_with(QUOTES));
        escaped.extend(piece.escape_debug().skip(skipped));
        start = end;
    }
    escaped
}

pub fn is_yes(answer: &str) -> bool {
    matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unfinished_escape_hides_only_its_own_line() {
        assert_eq!(printable("a\u{1b}]0;title\nשלום"), "a\nשלום");
    }

    #[test]
    fn an_abridged_text_keeps_its_start() {
        assert_eq!(abridged("שלום\n  עולם", 9), "שלום עולם");
        assert_eq!(abridged("שלום עולם", 5), "שלום…");
    }

    #[test]
    fn a_command_cannot_hide_behind_an_escape() {
        assert_eq!(spelled_out("ls\n\u{1b}]0;rm\r"), "ls\n\\u{1b}]0;rm\\u{d}");
    }

    #[test]
    fn exact_text_escapes_all_but_quotes() {
        assert_eq!(escaped("\"a\" \\'b'\n\u{1b}"), r#""a" \\'b'\n\u{1b}"#);
        assert_eq!(escaped("\u{301}'\u{301}"), "\\u{301}'\u{301}");
    }
}
