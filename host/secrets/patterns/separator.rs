//! Recognises the syntax between a name and its value, in config, in code and on a command line.

use super::{BLANKS, QUOTES, until};

#[derive(Clone, Copy, PartialEq)]
pub enum Separator {
    /// `name: value`
    Colon,
    /// `name = value`
    Equals,
    /// `NAME=value`, `--name=value` or `;name=value`, where an unquoted word is usually data.
    Parameter,
    /// `<name>value</name>`
    Element,
    /// `--name value`
    Flag,
    /// `name("value")`, `"name", "value"` or `name value`, where the two may be unrelated.
    Adjacent,
}

/// Takes the text on either side of `name`. It returns the separator that follows the name, and the
/// text from the start of the value on.
pub fn parse<'a>(before: &str, name: &str, after: &'a str) -> Option<(Separator, &'a str)> {
    if let Some(content) = element_content(before, after) {
        return Some((Separator::Element, content));
    }
    let after_quote = after_closing_quote(after);
    let is_quoted = after_quote.is_some();
    let rest = after_quote.unwrap_or(after).trim_start_matches(BLANKS);
    let touches_name = rest.len() == after.len();
    if let Some(value) = value_field(rest) {
        return Some((Separator::Colon, value));
    }
    let (separator, value) = match rest.as_bytes() {
        [b':', b':' | b'?', ..] => return None,
        [b'=' | b'!', b'=', ..] => (Separator::Adjacent, rest[1..].trim_start_matches('=')),
        [b':' | b'?', b'=', ..] | [b'=', b'>', ..] => (Separator::Equals, &rest[2..]),
        // This is the default in a shell's `${NAME:-value}`.
        [b':', b'-', ..] if before.ends_with("${") => (Separator::Parameter, &rest[2..]),
        [b':', ..] => match value_after_type(&rest[1..]) {
            Some(value) => (Separator::Equals, value),
            None => (Separator::Colon, &rest[1..]),
        },
        [b'=', ..] if touches_name && is_parameter(before, name) => {
            return Some((Separator::Parameter, &rest[1..]));
        }
        [b'=', ..] => (Separator::Equals, &rest[1..]),
        [b',', ..] if is_quoted => (Separator::Adjacent, &rest[1..]),
        [b'(', ..] if name.contains("set") || name.contains("with") => {
            (Separator::Adjacent, &rest[1..])
        }
        _ if is_quoted || touches_name => return None,
        _ if name.starts_with("--") => (Separator::Flag, rest),
        _ => (Separator::Adjacent, rest),
    };
    let value = value.trim_start_matches(BLANKS);
    let below =
        block_scalar(value).or_else(|| word_below(value).filter(|_| separator == Separator::Colon));
    Some((separator, below.unwrap_or(value)))
}

/// Skips the quote that ends a name, as in `"password"`, `\"password\"` and `["password"]`.
fn after_closing_quote(after: &str) -> Option<&str> {
    let rest = after.trim_start_matches('\\').strip_prefix(QUOTES)?;
    Some(rest.strip_prefix(']').unwrap_or(rest))
}

/// If the name between `before` and `after` is that of an XML tag, returns what follows the tag.
fn element_content<'a>(before: &str, after: &'a str) -> Option<&'a str> {
    let has_attributes = before.ends_with('<') && after.starts_with(' ');
    let is_plain_tag = before.ends_with(['<', ':']) && after.starts_with('>');
    if !has_attributes && !is_plain_tag {
        return None;
    }
    let (_, content) = after.split_once('>')?;
    let content = content.trim_start();
    Some(content.strip_prefix("<![CDATA[").unwrap_or(content))
}

fn is_parameter(before: &str, name: &str) -> bool {
    name.starts_with('-')
        || before.ends_with([';', '?', '&', ':'])
        || !name.contains(|c: char| c.is_ascii_lowercase())
}

/// Finds a value in a field of its own, as in `key="Password" value="..."` and Kubernetes' `env`.
fn value_field(rest: &str) -> Option<&str> {
    let rest = rest.trim_start_matches(|c: char| c.is_whitespace() || ",\"+".contains(c));
    let rest = rest
        .strip_prefix("value")
        .or_else(|| rest.strip_prefix("Value"))?;
    let value = rest
        .trim_start_matches(['"', ' '])
        .strip_prefix(['=', ':'])?;
    Some(value.trim_start_matches(BLANKS))
}

/// Skips a type annotation and its `=`, as in `password: str = "..."`.
fn value_after_type(rest: &str) -> Option<&str> {
    let annotation = until(rest, |c| {
        !c.is_ascii_alphanumeric() && !" &'<>[]|?_".contains(c)
    });
    if !annotation.ends_with(' ') {
        return None;
    }
    rest[annotation.len()..].strip_prefix("= ")
}

/// Skips the `|` or `>` that opens a YAML block, so that the value starts at its first line.
fn block_scalar(value: &str) -> Option<&str> {
    let rest = value
        .strip_prefix(['|', '>'])?
        .trim_start_matches(['-', '+', '\r']);
    Some(rest.strip_prefix('\n')?.trim_start_matches(BLANKS))
}

/// Finds a YAML value that stands alone on the next line. It must have a digit, or the `pass` under
/// Python's `if password:` would be one.
fn word_below(value: &str) -> Option<&str> {
    let below = value
        .trim_start_matches('\r')
        .strip_prefix("\n ")?
        .trim_start_matches(BLANKS);
    let word = until(below, |c| c.is_whitespace() || ":([=".contains(c));
    let is_alone = matches!(below[word.len()..].chars().next(), None | Some('\r' | '\n'));
    (is_alone && word.contains(|c: char| c.is_ascii_digit())).then_some(below)
}
