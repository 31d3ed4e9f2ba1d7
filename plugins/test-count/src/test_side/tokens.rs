//! Cuts one line of code, in any language, into names, values and punctuation.

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Token<'a> {
    Name(&'a str),
    /// A number, a truth value, or the text of a string.
    Value(&'a str),
    Mark(char),
}

pub const CONSTANTS: [&str; 8] = [
    "False",
    "None",
    "True",
    "false",
    "nil",
    "null",
    "true",
    "undefined",
];

/// The line ends at `comment`, unless that is inside a string.
pub fn tokens<'a>(line: &'a str, comment: &'a str) -> impl Iterator<Item = Token<'a>> {
    let mut rest = line;
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        if rest.starts_with(comment) {
            return None;
        }
        let (token, length) = first_token(rest)?;
        rest = &rest[length..];
        Some(token)
    })
}

/// Returns the token that `text` starts with, and its length in bytes.
fn first_token(text: &str) -> Option<(Token<'_>, usize)> {
    let first = text.chars().next()?;
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let word_length =
        |is_part: &dyn Fn(char) -> bool| text.find(|letter| !is_part(letter)).unwrap_or(text.len());
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    if unsigned.starts_with(|digit: char| digit.is_ascii_digit()) {
        let digits = unsigned.find(|letter| !is_word(letter) && letter != '.');
        let length = text.len() - unsigned.len() + digits.unwrap_or(unsigned.len());
        return Some((Token::Value(&text[..length]), length));
    }
    // An escaped quote opens no string, and a search for its end would make long lines slow.
    if first == '\\' {
        return Some((
            Token::Mark(first),
            text.chars().take(2).map(char::len_utf8).sum(),
        ));
    }
    if is_word(first) {
        let word = &text[..word_length(&is_word)];
        let token = if CONSTANTS.contains(&word) {
            Token::Value(word)
        } else {
            Token::Name(word)
        };
        return Some((token, word.len()));
    }
    if matches!(first, '"' | '\'' | '`')
        && let Some(end) = closing_quote(text, first)
    {
        return Some((Token::Value(&text[1..end]), end + 1));
    }
    Some((Token::Mark(first), first.len_utf8()))
}

fn closing_quote(text: &str, quote: char) -> Option<usize> {
    let mut is_escaped = false;
    for (offset, letter) in text.char_indices().skip(1) {
        if letter == quote && !is_escaped {
            return Some(offset);
        }
        is_escaped = letter == '\\' && !is_escaped;
    }
    None
}
