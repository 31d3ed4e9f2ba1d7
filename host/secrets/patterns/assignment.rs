//! Finds a secret that is assigned to a name such as `password` or `apiKey`.

use std::ops::Range;

use super::separator::{self, Separator};
use super::{
    BLANKS, PASSWORD, Syntax, TOKEN, ends_with_escape, literal, lookahead, match_slice, until,
};
use crate::secrets::names::{Kind, is_among, kind_of, words};
use crate::secrets::values::{
    has_digit, has_letter_and_digit, is_identifier, is_placeholder, is_random, is_secret,
};
use crate::secrets::{MASK_OPENING, Match};

/// Every name that can hold a secret contains one of these.
pub const KEYWORDS: [&str; 11] = [
    "pass",
    "pwd",
    "_pw",
    "secret",
    "token",
    "key",
    "auth",
    "cred",
    "cookie",
    "sig=",
    "signature=",
];
const MAX_NAME_BYTES: usize = 80;
const AUTHORIZATION_SCHEMES: &str = "apikey basic bearer bot key negotiate ntlm token";

/// Returns the range of the whole name that has a keyword at `offset`.
pub fn name_around(text: &str, offset: usize) -> Range<usize> {
    let (before, after) = text.as_bytes().split_at(offset);
    let mut start = offset - count_name_bytes(before.iter().rev());
    if ends_with_escape(&text[..=start]) {
        start += 1;
    }
    start..offset + count_name_bytes(after.iter())
}

fn count_name_bytes<'a>(bytes: impl Iterator<Item = &'a u8>) -> usize {
    bytes
        .take(MAX_NAME_BYTES)
        .take_while(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.'))
        .count()
}

/// Finds the value that is assigned to the name at `name`, if that value is a secret.
pub fn secret_after(text: &str, name: Range<usize>, syntax: Syntax) -> Option<Match<'static>> {
    let before = &text[..name.start];
    let after = lookahead(text, name.end);
    let name = &text[name];
    let (separator, rest) = separator::parse(before, name, after)?;
    let quoted = literal::quoted(rest);
    let value = quoted.or_else(|| literal::unquoted(rest, separator, syntax))?;
    if value.len() < 4 || before.ends_with(MASK_OPENING) {
        return None;
    }
    // `pass` alone is more often the status of a test, but a status has no digit.
    let kind = if name.eq_ignore_ascii_case("pass") && has_letter_and_digit(value) {
        Kind::Password
    } else {
        kind_of(name)?
    };
    if name.to_ascii_lowercase().ends_with("authorization") {
        let token = authorization_token(quoted.unwrap_or(rest))?;
        return Some(match_slice(text, token, TOKEN));
    }
    let is_secret = match (kind, separator) {
        // Maps, caches and lists also have a `key`, which is often random.
        (Kind::Key, _) if name == "key" && separator != Separator::Parameter => false,
        // WordPress generates keys with spaces in them, which the other rules would reject.
        (Kind::Key, Separator::Adjacent) => before.ends_with("define('") && value.len() >= 32,
        (Kind::Key, _) => value.len() >= 16 && is_random(value) && is_secret(kind, value),
        (Kind::Password, Separator::Adjacent)
            if has_letter_and_digit(value) && !value.contains([' ', '_']) =>
        {
            is_secret(kind, value)
        }
        (_, Separator::Adjacent) => is_random(value) && is_secret(Kind::Key, value),
        _ => is_secret(kind, value) && !repeats_name(name, value),
    };
    let is_data =
        quoted.is_some() || literal::is_data(value, &rest[value.len()..], separator, syntax);
    let label = if kind == Kind::Password {
        PASSWORD
    } else {
        TOKEN
    };
    (is_secret && is_data).then(|| match_slice(text, value, label))
}

/// Whether `value` only names a field or a variable, as in `PASSWORD = "db_password"`.
fn repeats_name(name: &str, value: &str) -> bool {
    let is_variable = value.contains('_')
        && value
            .bytes()
            .all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    let value_words = words(value);
    let is_same_noun = value_words.len() <= 3 && value_words.last() == words(name).last();
    let has_only_words = value
        .chars()
        .all(|c| c.is_ascii_alphabetic() || "_.".contains(c));
    is_variable || (has_only_words && is_same_noun)
}

/// Returns the token in the value of an `Authorization` header, which may start with a scheme.
fn authorization_token(header: &str) -> Option<&str> {
    let first_token = |text| {
        until(text, |c| {
            !c.is_ascii_alphanumeric() && !"-._~+/=:".contains(c)
        })
    };
    let first = first_token(header);
    if !is_among(&first.to_ascii_lowercase(), AUTHORIZATION_SCHEMES) {
        return is_secret(Kind::Key, first).then_some(first);
    }
    let token = first_token(header[first.len()..].trim_start_matches(BLANKS));
    let is_word = is_identifier(token) && !is_random(token) && !has_digit(token);
    (token.len() >= 6 && !is_word && !is_placeholder(token)).then_some(token)
}
