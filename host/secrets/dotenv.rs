//! Reads env files as people write them.
//!
//! Loaders disagree about quotes and comments, so a line gives every value that one of them might read. Each line is
//! also read by itself, so that a mistake in one hides no other.

/// More than the longest private key has.
const MAX_VALUE_LINES: usize = 200;
const QUOTES: [char; 3] = ['"', '\'', '`'];

/// Each variable with each reading of its value. Those that are commented out count too.
pub fn parse(text: &str) -> Vec<(String, String)> {
    // UTF-16 with no byte order mark, as a Windows shell appends it, reads as ASCII with a NUL after each letter.
    let text = text
        .replace(['\0', '\u{feff}', '\u{fffd}'], "")
        .replace("\r\n", "\n");
    let lines: Vec<&str> = text.split(['\n', '\r']).collect();
    let mut variables = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        // One line may hold several assignments, as in `A=1 B=2`, or an old one in its comment.
        let later_words = line.match_indices(' ').take(20).map(|(at, _)| &line[at..]);
        let later = later_words.filter(|rest| {
            rest.split_whitespace()
                .next()
                .is_some_and(|word| word.contains('='))
        });
        for (name, rest) in [*line].into_iter().chain(later).filter_map(assignment) {
            let values = readings(rest, &lines[index + 1..]);
            variables.extend(values.into_iter().map(|value| (name.to_owned(), value)));
        }
    }
    variables
}

/// The name on `line`, and all that follows its `=` or `:`.
fn assignment(line: &str) -> Option<(&str, &str)> {
    let mut line = line.trim_start_matches(|c: char| c.is_whitespace() || "#;/-".contains(c));
    for keyword in [
        "export ",
        "export\t",
        "declare -x ",
        "readonly ",
        "set ",
        "SET ",
        "ENV ",
        "$env:",
    ] {
        line = line.strip_prefix(keyword).unwrap_or(line);
    }
    let (name, rest) = line.split_once(['=', ':'])?;
    let name = name.trim().trim_matches(QUOTES);
    let is_name = !name.is_empty()
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    is_name.then_some((name, rest.trim()))
}

fn readings(rest: &str, next_lines: &[&str]) -> Vec<String> {
    let mut values = match rest.chars().next().filter(|first| QUOTES.contains(first)) {
        Some(quote) => quoted(&rest[1..], quote, next_lines),
        None => unquoted(rest),
    };
    let default = |value: &String| {
        Some(
            value
                .strip_prefix("${")?
                .strip_suffix('}')?
                .split_once(":-")?
                .1
                .to_owned(),
        )
    };
    values.extend(values.first().and_then(default));
    values.dedup();
    values
}

fn unquoted(rest: &str) -> Vec<String> {
    let comment = [" #", "\t#"]
        .iter()
        .filter_map(|opening| rest.find(opening))
        .min();
    let value = rest[..comment.unwrap_or(rest.len())].trim_end();
    // Some loaders start a comment at any `#`, and a stray quote or comma is not part of the real value.
    let before_hash = value.split('#').next().unwrap_or(value);
    let trimmed = value
        .trim_end_matches(QUOTES)
        .trim_end_matches([',', ';'])
        .trim_matches(['“', '”', '‘', '’']);
    let mut values = vec![value, trimmed];
    values.extend((before_hash.len() >= 8).then_some(before_hash));
    values
        .into_iter()
        .filter(|value| !value.starts_with('#'))
        .map(str::to_owned)
        .collect()
}

/// `rest` follows the opening quote.
fn quoted(rest: &str, quote: char, next_lines: &[&str]) -> Vec<String> {
    let mut values = Vec::new();
    if let Some(end) = closing_quote(rest, quote) {
        values.push(rest[..end].to_owned());
    } else {
        values.extend(unquoted(rest));
        values.extend(multi_line(rest, quote, next_lines));
    }
    let unescaped: Vec<String> = values.iter().map(|value| unescape(value, quote)).collect();
    values.extend(unescaped);
    values
}

/// A quote closes the value only where the value can end, so the apostrophe of `'it's'` does not.
fn closing_quote(text: &str, quote: char) -> Option<usize> {
    let closes = |at: &usize| {
        let after = &text[at + 1..];
        let is_escaped = text[..*at].ends_with('\\');
        after.is_empty() || (!is_escaped && after.starts_with([' ', '\t', '#', ';', ',']))
    };
    text.match_indices(quote).map(|(at, _)| at).find(closes)
}

fn multi_line(first: &str, quote: char, next_lines: &[&str]) -> Option<String> {
    let mut value = first.to_owned();
    for line in next_lines.iter().take(MAX_VALUE_LINES) {
        // The next variable shows that the opening quote was a stray one. Base64 has `=` only at its end.
        let is_variable = line
            .split_once('=')
            .is_some_and(|(_, rest)| !rest.trim_matches(['=', quote]).is_empty());
        if is_variable && assignment(line).is_some() && !line.trim_start().starts_with(QUOTES) {
            return None;
        }
        value.push('\n');
        match closing_quote(line, quote) {
            Some(end) => return Some(value + &line[..end]),
            None => value.push_str(line),
        }
    }
    None
}

fn unescape(value: &str, quote: char) -> String {
    let value = value.replace(r"'\''", "'");
    let mut plain = String::new();
    let mut chars = value.chars();
    while let Some(c) = chars.next() {
        match (c == '\\').then(|| chars.next()).flatten() {
            None => plain.push(c),
            Some('n') => plain.push('\n'),
            Some(escaped) if escaped == quote || "\\$".contains(escaped) => plain.push(escaped),
            Some(other) => plain.extend(['\\', other]),
        }
    }
    plain
}
