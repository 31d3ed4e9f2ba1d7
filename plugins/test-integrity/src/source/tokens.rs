//! Splits code into tokens, so that it can be compared regardless of formatting.

pub fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Returns the last identifier or number in `text`.
pub fn last_word(text: &str) -> Option<&str> {
    text.rsplit(|next| !is_word(next))
        .find(|word| !word.is_empty())
}

/// Lists the words and operators of `text`, without the white space and punctuation that a
/// formatter may add or remove.
pub fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let is_formatting = |next: char| {
        next.is_whitespace()
            || matches!(
                next,
                '"' | '\'' | '`' | '\\' | '(' | ')' | '{' | '}' | ',' | ';'
            )
    };
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(is_formatting);
        let first = rest.chars().next()?;
        let length = if is_word(first) {
            rest.find(|next| !is_word(next)).unwrap_or(rest.len())
        } else {
            first.len_utf8()
        };
        let (token, after) = rest.split_at(length);
        rest = after;
        Some(token)
    })
}

/// Joins the tokens of `text` with spaces. Reformatting the code does not change the result.
pub fn normalize(text: &str) -> String {
    let mut joined = String::with_capacity(text.len());
    for token in tokens(text) {
        if !joined.is_empty() {
            joined.push(' ');
        }
        joined.push_str(token);
    }
    joined
}
