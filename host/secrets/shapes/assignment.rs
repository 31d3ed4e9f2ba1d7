//! A value that is given to a name such as `password` or `apiKey`, in config, in code or on a command line.

use std::ops::Range;

use super::{PASSWORD, Syntax, TOKEN, ahead, ends_with_escape, found, until};
use crate::secrets::names::{Kind, is_among, kind_of, words};
use crate::secrets::values::{is_identifier, is_placeholder, is_random, is_secret};
use crate::secrets::{Found, MASK_OPENING};

/// Every name that can hold a secret has one of these in it.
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
const QUOTES: [char; 3] = ['"', '\'', '`'];
const BLANKS: [char; 2] = [' ', '\t'];

/// What stands between a name and its value.
#[derive(Clone, Copy, PartialEq)]
enum Separator {
    /// `name: value`
    Colon,
    /// `name = value`
    Equals,
    /// `NAME=value`, `--name=value` or `;name=value`, where a word is never a variable of a program.
    Parameter,
    /// `<name>value</name>`
    Element,
    /// `--name value`
    Flag,
    /// `name("value")`, `"name", "value"` or `name value`, where the two may be unrelated.
    Adjacent,
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.')
}

pub fn name_around(text: &str, at: usize) -> Range<usize> {
    let bytes = text.as_bytes();
    let start = at
        - bytes[..at]
            .iter()
            .rev()
            .take(MAX_NAME_BYTES)
            .take_while(|byte| is_name_byte(**byte))
            .count();
    let end = at
        + bytes[at..]
            .iter()
            .take(MAX_NAME_BYTES)
            .take_while(|byte| is_name_byte(**byte))
            .count();
    start + usize::from(ends_with_escape(&text[..=start]))..end
}

pub fn secret_after(text: &str, name: Range<usize>, syntax: Syntax) -> Option<Found<'static>> {
    let before = &text[..name.start];
    let after = ahead(text, name.end);
    let name = &text[name];
    let (separator, rest) = separator(before, name, after)?;
    let (value, is_quoted) = match literal(rest) {
        Some(literal) => (literal, true),
        None => (bare_value(rest, separator, syntax)?, false),
    };
    if value.len() < 4 || before.ends_with(MASK_OPENING) {
        return None;
    }
    let is_mixed =
        value.contains(|c: char| c.is_ascii_digit()) && value.contains(char::is_alphabetic);
    // `pass` alone is more often a test's status, but a status has no digit.
    let kind = if name.eq_ignore_ascii_case("pass") && is_mixed {
        Kind::Password
    } else {
        kind_of(name)?
    };
    if name.to_ascii_lowercase().ends_with("authorization") {
        return credentials(if is_quoted { value } else { rest })
            .map(|token| found(text, token, TOKEN));
    }
    let is_secret = match (kind, separator) {
        // Maps, caches and lists have a `key` too, and often a random one.
        (Kind::Key, _) if name == "key" && separator != Separator::Parameter => false,
        // The generator of WordPress's keys puts spaces in them.
        (Kind::Key, Separator::Adjacent) => before.ends_with("define('") && value.len() >= 32,
        (Kind::Key, _) => value.len() >= 16 && is_random(value) && is_secret(kind, value),
        (Kind::Password, Separator::Adjacent) if is_mixed && !value.contains([' ', '_']) => {
            is_secret(kind, value)
        }
        (_, Separator::Adjacent) => is_random(value) && is_secret(Kind::Key, value),
        _ => is_secret(kind, value) && !repeats_name(name, value),
    };
    let is_literal = is_quoted || is_bare_literal(value, &rest[value.len()..], separator, syntax);
    let label = if kind == Kind::Password {
        PASSWORD
    } else {
        TOKEN
    };
    (is_secret && is_literal).then(|| found(text, value, label))
}

/// The separator after `name`, and the text from where the value starts.
fn separator<'a>(before: &str, name: &str, after: &'a str) -> Option<(Separator, &'a str)> {
    if let Some(content) = element_content(before, after) {
        return Some((
            Separator::Element,
            content.strip_prefix("<![CDATA[").unwrap_or(content),
        ));
    }
    let closed = after
        .trim_start_matches('\\')
        .strip_prefix(QUOTES)
        .map(|rest| rest.strip_prefix(']').unwrap_or(rest));
    let rest = closed.unwrap_or(after).trim_start_matches(BLANKS);
    if let Some(value) = value_field(rest) {
        return Some((Separator::Colon, value));
    }
    let (separator, value) = match rest.as_bytes() {
        [b':', b':' | b'?', ..] => return None,
        [b'=' | b'!', b'=', ..] => (Separator::Adjacent, rest[1..].trim_start_matches('=')),
        [b':' | b'?', b'=', ..] | [b'=', b'>', ..] => (Separator::Equals, &rest[2..]),
        // The default in `${NAME:-value}`.
        [b':', b'-', ..] if before.ends_with("${") => (Separator::Parameter, &rest[2..]),
        [b':', ..] => typed_value(&rest[1..]).map_or((Separator::Colon, &rest[1..]), |value| {
            (Separator::Equals, value)
        }),
        [b'=', ..] if rest.len() == after.len() && is_parameter(before, name) => {
            return Some((Separator::Parameter, &rest[1..]));
        }
        [b'=', ..] => (Separator::Equals, &rest[1..]),
        [b',', ..] if closed.is_some() => (Separator::Adjacent, &rest[1..]),
        [b'(', ..] if name.contains("set") || name.contains("with") => {
            (Separator::Adjacent, &rest[1..])
        }
        _ if closed.is_some() || rest.len() == after.len() => return None,
        _ if name.starts_with("--") => (Separator::Flag, rest),
        _ => (Separator::Adjacent, rest),
    };
    let value = value.trim_start_matches(BLANKS);
    Some((separator, block_scalar(value).unwrap_or(value)))
}

/// What follows the XML tag whose name stands between `before` and `after`.
fn element_content<'a>(before: &str, after: &'a str) -> Option<&'a str> {
    let has_attributes = before.ends_with('<') && after.starts_with(' ');
    let is_plain_tag = before.ends_with(['<', ':']) && after.starts_with('>');
    let (_, content) = (has_attributes || is_plain_tag).then(|| after.split_once('>'))??;
    Some(content.trim_start())
}

fn is_parameter(before: &str, name: &str) -> bool {
    name.starts_with('-')
        || before.ends_with([';', '?', '&', ':'])
        || !name.contains(|c: char| c.is_ascii_lowercase())
}

/// The value where the name is itself a value, as in `key="Password" value="..."` and in Kubernetes' `env`.
fn value_field(rest: &str) -> Option<&str> {
    let rest = rest.trim_start_matches(|c: char| c.is_whitespace() || ",\"+".contains(c));
    let rest = rest
        .strip_prefix("value")
        .or_else(|| rest.strip_prefix("Value"))?;
    Some(
        rest.trim_start_matches(['"', ' '])
            .strip_prefix(['=', ':'])?
            .trim_start_matches(BLANKS),
    )
}

/// The value after a type, as in `password: str = "..."`.
fn typed_value(rest: &str) -> Option<&str> {
    let annotation = until(rest, |c| {
        !c.is_ascii_alphanumeric() && !" &'<>[]|?_".contains(c)
    });
    rest[annotation.len()..]
        .strip_prefix("= ")
        .filter(|_| annotation.ends_with(' '))
}

/// The first line of a YAML block, which follows `|` or `>`.
fn block_scalar(value: &str) -> Option<&str> {
    let rest = value
        .strip_prefix(['|', '>'])?
        .trim_start_matches(['-', '+', '\r']);
    Some(rest.strip_prefix('\n')?.trim_start_matches(BLANKS))
}

/// The content of the string that `rest` starts with. Its quotes may be escaped, as they are inside JSON.
fn literal(rest: &str) -> Option<&str> {
    let rest = rest.strip_prefix(['b', 'r', 'u', '@']).unwrap_or(rest);
    let unescaped = rest.trim_start_matches('\\');
    let is_escaped = unescaped.len() < rest.len();
    let quote = unescaped
        .chars()
        .next()
        .filter(|first| QUOTES.contains(first))?;
    let triple = String::from(quote).repeat(3);
    let content = unescaped.strip_prefix(&triple).unwrap_or(&unescaped[1..]);
    let mut chars = content.char_indices();
    while let Some((at, c)) = chars.next() {
        if c == quote {
            // In `"password: " + input + "."` the quote closed a string, and what follows it is code.
            let value = content[..at].trim_end_matches('\\');
            let is_code = value.starts_with(' ')
                || (value.starts_with([',', ')', '+', ';']) && !is_random(value));
            return Some(if is_code { "" } else { value });
        } else if c.is_control() {
            break;
        } else if c == '\\' && !is_escaped {
            chars.next();
        }
    }
    // The line was cut before the closing quote.
    Some(until(content, |c| {
        c.is_whitespace() || c.is_control() || ",);".contains(c)
    }))
}

fn bare_value(rest: &str, separator: Separator, syntax: Syntax) -> Option<&str> {
    let ends_word =
        |c: char| c.is_whitespace() || c.is_control() || QUOTES.contains(&c) || c == '\\';
    let value = match separator {
        Separator::Element => {
            let content = until(rest, |c| c == '<' || c.is_control());
            let is_closed =
                rest[content.len()..].trim_start().starts_with("</") || content.ends_with("]]>");
            is_closed.then(|| content.trim_end_matches("]]>").trim_end())?
        }
        Separator::Colon | Separator::Equals if syntax == Syntax::Config => {
            let line = until(rest, char::is_control);
            let line = line.split(" #").next().unwrap_or(line);
            line.split(", ")
                .next()
                .unwrap_or(line)
                .trim_end_matches([' ', ','])
                .trim_end_matches(" }")
        }
        _ => {
            let word = until(rest, |c| ends_word(c) || c == ';');
            // `&` and `,` may be part of a password, but not where another parameter follows.
            let next = word
                .match_indices(['&', ','])
                .take(8)
                .find(|(at, _)| word[*at..].contains(['=', ':']));
            let word = &word[..next.map_or(word.len(), |(at, _)| at)];
            if word.contains(['{', '(', '[']) {
                word
            } else {
                word.trim_end_matches([',', ')', ']', '}', '.', ':'])
            }
        }
    };
    Some(value)
}

/// Whether a `value` with no quotes is data, and not an expression, a type or the next word of a sentence.
fn is_bare_literal(value: &str, after: &str, separator: Separator, syntax: Syntax) -> bool {
    if separator == Separator::Element {
        return true;
    }
    let head = until(value, |c| "([<{".contains(c));
    let is_call = head.len() < value.len()
        && (value.ends_with([')', ']', '>', '(', '[', '{', ',']) || !is_random(value));
    // These start a reference, a YAML tag or alias, or another flag.
    let has_sigil = value.starts_with([
        '&', '*', '!', '-', '@', ':', '%', '$', '(', '[', '{', '|', '<',
    ]);
    if (is_call && syntax != Syntax::Config)
        || (has_sigil && !is_random(value))
        || value.contains("::")
    {
        return false;
    }
    if is_number(value) && syntax != Syntax::Config {
        let is_config_line = matches!(
            separator,
            Separator::Colon | Separator::Parameter | Separator::Flag
        );
        return syntax == Syntax::Unknown
            && is_config_line
            && value.len() >= 6
            && !after.starts_with([',', ';']);
    }
    let as_name = value.replace("->", ".").replace(['?', '!'], "");
    let is_name = is_identifier(&as_name) && (as_name.contains('.') || !value.contains('!'));
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    let is_generated = has_digit && is_random(value);
    let ends_line = after.is_empty() || after.starts_with(['\n', '\r']) || after.starts_with("\\n");
    match (syntax, separator) {
        (_, Separator::Adjacent) => !is_name || !as_name.contains(['.', '_']),
        (_, Separator::Flag) => {
            !is_name || has_digit || (ends_line && value.contains(char::is_lowercase))
        }
        (Syntax::Config, _) => true,
        (Syntax::Code, Separator::Parameter) => {
            !is_name || is_random(value) || after.starts_with([';', '&', '"'])
        }
        (Syntax::Code, _) => {
            is_generated && (!is_name || (value.len() >= 20 && !value.contains(['.', '_'])))
        }
        (Syntax::Unknown, Separator::Parameter) => {
            !is_name || has_digit || !after.starts_with([',', ')'])
        }
        (Syntax::Unknown, _) if !is_name => has_digit || ends_line,
        (Syntax::Unknown, _) if as_name.contains('.') => {
            is_generated && !after.starts_with([',', ';', ')'])
        }
        // A line of config ends with its value, where one of code has a comma, or names a variable in camel or snake case.
        (Syntax::Unknown, _) => {
            let is_one_word =
                value.len() >= 6 && value.bytes().all(|byte| byte.is_ascii_lowercase());
            let is_listed = after.starts_with([',', ';', ')']);
            is_generated
                || (!is_listed && (has_digit || is_random(value)))
                || (ends_line && is_one_word)
        }
    }
}

/// A number as a program writes it, such as `0x6B_u32`. One as long as a key is not.
fn is_number(value: &str) -> bool {
    let value = value.trim_start_matches('-');
    let rest = match value.strip_prefix("0x") {
        Some(hex) => hex.trim_start_matches(|c: char| c.is_ascii_hexdigit() || c == '_'),
        None => value.trim_start_matches(|c: char| c.is_ascii_digit() || c == '_'),
    };
    let is_suffix = rest.is_empty() || (rest.len() <= 5 && rest.starts_with(['u', 'i', 'U', 'L']));
    value.len() < 32 && rest.len() < value.len() && is_suffix
}

/// Whether `value` is the name of a field or a variable for the secret, as in `PASSWORD = "db_password"`.
fn repeats_name(name: &str, value: &str) -> bool {
    let is_variable = value.contains('_')
        && value
            .bytes()
            .all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    let value_words = words(value);
    let is_same_noun = value_words.len() <= 3 && value_words.last() == words(name).last();
    let is_wordy = value
        .chars()
        .all(|c| c.is_ascii_alphabetic() || "_.".contains(c));
    is_variable || (is_wordy && is_same_noun)
}

/// What follows the scheme in an `Authorization` header.
fn credentials(header: &str) -> Option<&str> {
    let token_at = |text| {
        until(text, |c| {
            !c.is_ascii_alphanumeric() && !"-._~+/=:".contains(c)
        })
    };
    let first = token_at(header);
    if !is_among(
        &first.to_ascii_lowercase(),
        "apikey basic bearer bot key negotiate ntlm token",
    ) {
        return Some(first).filter(|token| is_secret(Kind::Key, token));
    }
    let token = token_at(header[first.len()..].trim_start_matches(BLANKS));
    let is_word =
        is_identifier(token) && !is_random(token) && !token.contains(|c: char| c.is_ascii_digit());
    (token.len() >= 6 && !is_word && !is_placeholder(token)).then_some(token)
}
