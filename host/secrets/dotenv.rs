//! Parses env files leniently, to find every value that a program might read from them.
//!
//! Loaders disagree about quotes and comments, so one line can yield several candidate values. Each
//! line is parsed by itself, so that a syntax error cannot hide the lines after it.

/// No private key has this many lines.
const MAX_VALUE_LINES: usize = 200;
/// An assignment may start with one of these in a shell, a Dockerfile or PowerShell.
const KEYWORDS: [&str; 8] = [
    "export ",
    "export\t",
    "declare -x ",
    "readonly ",
    "set ",
    "SET ",
    "ENV ",
    "$env:",
];
const QUOTES: [char; 3] = ['"', '\'', '`'];

/// Returns each name with each of its candidate values, even from lines that are commented out.
pub fn parse(text: &str) -> Vec<(String, String)> {
    // A Windows shell appends UTF-16 without a byte order mark, which is decoded as ASCII with a
    // NUL after each letter.
    let text = text
        .replace(['\0', '\u{feff}', '\u{fffd}'], "")
        .replace("\r\n", "\n");
    let lines: Vec<&str> = text.split(['\n', '\r']).collect();
    let mut variables = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        for (name, rest) in assignments(line) {
            for value in candidate_values(rest, &lines[index + 1..]) {
                variables.push((name.to_owned(), value));
            }
        }
    }
    variables
}

/// A line may have several assignments, as in `A=1 B=2`, or an old one in its comment.
fn assignments(line: &str) -> impl Iterator<Item = (&str, &str)> {
    let starts_with_assignment = |rest: &&str| {
        let first_word = rest.split_whitespace().next();
        first_word.is_some_and(|word| word.contains('='))
    };
    let later = line
        .match_indices(' ')
        .take(20)
        .map(|(offset, _)| &line[offset..])
        .filter(starts_with_assignment);
    std::iter::once(line).chain(later).filter_map(assignment)
}

/// Returns the name that `line` starts with, and all that follows its `=` or `:`.
fn assignment(line: &str) -> Option<(&str, &str)> {
    let mut line = line.trim_start_matches(|c: char| c.is_whitespace() || "#;/-".contains(c));
    for keyword in KEYWORDS {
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

fn candidate_values(rest: &str, next_lines: &[&str]) -> Vec<String> {
    let mut values = match rest.chars().next().filter(|first| QUOTES.contains(first)) {
        Some(quote) => quoted(&rest[1..], quote, next_lines),
        None => unquoted(rest),
    };
    if let Some(default) = values.first().and_then(|value| shell_default(value)) {
        values.push(default.to_owned());
    }
    values.dedup();
    values
}

/// Returns the default in `${NAME:-default}`.
fn shell_default(value: &str) -> Option<&str> {
    let inside = value.strip_prefix("${")?.strip_suffix('}')?;
    let (_, default) = inside.split_once(":-")?;
    Some(default)
}

fn unquoted(rest: &str) -> Vec<String> {
    let comment = [" #", "\t#"]
        .iter()
        .filter_map(|opening| rest.find(opening))
        .min();
    let value = rest[..comment.unwrap_or(rest.len())].trim_end();
    // A stray quote or comma at the end is not part of the real value.
    let trimmed = value
        .trim_end_matches(QUOTES)
        .trim_end_matches([',', ';'])
        .trim_matches(['“', '”', '‘', '’']);
    let mut values = vec![value, trimmed];
    // Some loaders start a comment at any `#`, even with no space before it.
    let before_hash = value.split('#').next().unwrap_or(value);
    if before_hash.len() >= 8 {
        values.push(before_hash);
    }
    values
        .into_iter()
        .filter(|value| !value.starts_with('#'))
        .map(str::to_owned)
        .collect()
}

/// Returns the candidates for a quoted value. `rest` is what follows the opening quote.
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

/// A quote closes the value only before a space, a comment or the like, so the apostrophe in
/// `'it's'` does not.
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
        // If another variable comes first, the opening quote was a stray one. A line of base64 is
        // not mistaken for a variable, because it has `=` only at its end.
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
        let escaped = if c == '\\' { chars.next() } else { None };
        match escaped {
            None => plain.push(c),
            Some('n') => plain.push('\n'),
            Some(escaped) if escaped == quote || "\\$".contains(escaped) => plain.push(escaped),
            Some(other) => plain.extend(['\\', other]),
        }
    }
    plain
}
