//! Finds where an assigned value ends, and whether an unquoted one is data or code.

use super::separator::Separator;
use super::{QUOTES, Syntax, until};
use crate::secrets::values::{has_digit, is_identifier, is_random};

/// These start a reference, a YAML tag or alias, a collection, or another flag.
const SIGILS: [char; 13] = [
    '&', '*', '!', '-', '@', ':', '%', '$', '(', '[', '{', '|', '<',
];

/// If `rest` starts with a string, returns its content. The quotes may be escaped, as inside JSON.
pub fn quoted(rest: &str) -> Option<&str> {
    let rest = rest.strip_prefix(['b', 'r', 'u', '@']).unwrap_or(rest);
    let has_escaped_quotes = rest.starts_with('\\');
    let rest = rest.trim_start_matches('\\');
    let quote = rest.chars().next().filter(|first| QUOTES.contains(first))?;
    let triple_quote = String::from(quote).repeat(3);
    let content = rest.strip_prefix(&triple_quote).unwrap_or(&rest[1..]);
    let mut chars = content.char_indices();
    while let Some((offset, c)) = chars.next() {
        if c == quote {
            let value = content[..offset].trim_end_matches('\\');
            return Some(if is_code_between_strings(value) {
                ""
            } else {
                value
            });
        } else if c.is_control() {
            break;
        } else if c == '\\' && !has_escaped_quotes {
            chars.next();
        }
    }
    // There is no closing quote, so the line was probably truncated.
    Some(until(content, |c| {
        c.is_whitespace() || c.is_control() || ",);".contains(c)
    }))
}

/// In `"password: " + input + "."`, the quote after the name closes a string, and code follows it.
fn is_code_between_strings(value: &str) -> bool {
    value.starts_with(' ') || (value.starts_with([',', ')', '+', ';']) && !is_random(value))
}

/// Returns the unquoted value at the start of `rest`.
pub fn unquoted(rest: &str, separator: Separator, syntax: Syntax) -> Option<&str> {
    match separator {
        Separator::Element => element_text(rest),
        Separator::Colon | Separator::Equals if syntax == Syntax::Config => {
            Some(config_value(rest))
        }
        _ => Some(first_word(rest)),
    }
}

fn element_text(rest: &str) -> Option<&str> {
    let content = until(rest, |c| c == '<' || c.is_control());
    let is_closed =
        rest[content.len()..].trim_start().starts_with("</") || content.ends_with("]]>");
    is_closed.then(|| content.trim_end_matches("]]>").trim_end())
}

/// A value in a config may have spaces. It ends at a comment, or at the next item of an inline map.
fn config_value(rest: &str) -> &str {
    let line = until(rest, char::is_control);
    let uncommented = line.split(" #").next().unwrap_or(line);
    let item = uncommented.split(", ").next().unwrap_or(uncommented);
    item.trim_end_matches([' ', ',']).trim_end_matches(" }")
}

fn first_word(rest: &str) -> &str {
    let word = until(rest, |c| {
        c.is_whitespace() || c.is_control() || QUOTES.contains(&c) || matches!(c, '\\' | ';')
    });
    // A password may contain `&` and `,`, so they end the word only if another parameter follows.
    let next_parameter = word
        .match_indices(['&', ','])
        .map(|(offset, _)| offset)
        .take(8)
        .find(|offset| word[*offset..].contains(['=', ':']));
    let word = &word[..next_parameter.unwrap_or(word.len())];
    if word.contains(['{', '(', '[']) {
        word
    } else {
        word.trim_end_matches([',', ')', ']', '}', '.', ':'])
    }
}

/// Whether an unquoted `value` is data, and not an expression, a type or the next word of a
/// sentence. `after` is the text that follows it.
pub fn is_data(value: &str, after: &str, separator: Separator, syntax: Syntax) -> bool {
    if separator == Separator::Element {
        return true;
    }
    if is_expression(value, syntax) {
        return false;
    }
    if is_number(value) && syntax != Syntax::Config {
        let is_setting = matches!(
            separator,
            Separator::Colon | Separator::Parameter | Separator::Flag
        );
        return syntax == Syntax::Unknown
            && is_setting
            && value.len() >= 6
            && !after.starts_with([',', ';']);
    }
    // Member access in PHP and C, and optional chaining, are normalised to a dotted path.
    let path = value.replace("->", ".").replace(['?', '!'], "");
    let is_name = is_identifier(&path) && (path.contains('.') || !value.contains('!'));
    let has_digit = has_digit(value);
    let is_generated = has_digit && is_random(value);
    let ends_line = after.is_empty() || after.starts_with(['\n', '\r']) || after.starts_with("\\n");
    let is_in_list = after.starts_with([',', ';', ')']);
    match (syntax, separator) {
        (_, Separator::Adjacent) => !is_name || !path.contains(['.', '_']),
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
        (Syntax::Unknown, _) if path.contains('.') => is_generated && !is_in_list,
        // A line of config ends with its value. In code, a comma usually follows, or the value is a
        // variable in camel case or snake case.
        (Syntax::Unknown, _) => {
            let is_one_word =
                value.len() >= 6 && value.bytes().all(|byte| byte.is_ascii_lowercase());
            is_generated
                || (!is_in_list && (has_digit || is_random(value)))
                || (ends_line && is_one_word)
        }
    }
}

fn is_expression(value: &str, syntax: Syntax) -> bool {
    let is_call = value.contains(['(', '[', '<', '{'])
        && (value.ends_with([')', ']', '>', '(', '[', '{', ',']) || !is_random(value));
    let has_sigil = value.starts_with(SIGILS) && !is_random(value);
    (is_call && syntax != Syntax::Config) || has_sigil || value.contains("::")
}

/// Whether `value` is a numeric literal, such as `0x6B_u32`, that is too short to be a key.
fn is_number(value: &str) -> bool {
    let value = value.trim_start_matches('-');
    let rest = match value.strip_prefix("0x") {
        Some(hex) => hex.trim_start_matches(|c: char| c.is_ascii_hexdigit() || c == '_'),
        None => value.trim_start_matches(|c: char| c.is_ascii_digit() || c == '_'),
    };
    let is_suffix = rest.is_empty() || (rest.len() <= 5 && rest.starts_with(['u', 'i', 'U', 'L']));
    value.len() < 32 && rest.len() < value.len() && is_suffix
}
