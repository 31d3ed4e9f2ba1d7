//! Tells a secret from a setting, a placeholder or a sentence, by heuristics on the value alone.

use super::MASK_OPENING;
use super::names::{Kind, is_among, words};

/// A value that has only these words is a type, a default or a placeholder, and is not masked.
const PLAIN_WORDS: &str = "a access admin an any api app auth bar baz bearer bool boolean bytes \
    change changeit changeme client confirm confirmation credentials current database db default \
    demo dev development disabled dummy empty enabled enter env example fake false foo goes guest \
    here hidden in inherit input insert integer invalid is it key local localhost mariadb masked \
    me minioadmin missing mock mongo my mysql name new nil no none not null number object of old \
    optional pass passphrase passwd password placeholder please postgres postgresql prod \
    production put pwd rabbitmq redacted redis refresh replace required root sample secret \
    secrets set some staging str string tbd test testing text the this to todo token true \
    undefined unknown unset user username valid value with wrong x yes your";
/// Templates, shells and format strings put a reference to a value between these delimiters.
const REFERENCES: [(&str, &str); 8] = [
    ("${", "}"),
    ("$(", ")"),
    ("#{", "}"),
    ("%(", ")"),
    ("{", "}"),
    ("<", ">"),
    ("[", "]"),
    ("%", "%"),
];

/// Whether `value` is a secret, given that its name is of this `kind`.
pub fn is_secret(kind: Kind, value: &str) -> bool {
    if value.len() < 4 || is_placeholder(value) || is_path(value) || value.contains("://") {
        return false;
    }
    let is_word = value.len() >= 8 && !value.contains(char::is_whitespace) && !is_host_name(value);
    let is_mixed = has_letter_and_digit(value);
    match kind {
        Kind::Password => !is_sentence(value),
        _ if !is_word => false,
        _ if is_random(value) => true,
        Kind::ApiKey => {
            let min_bytes = match (is_identifier(value), value.contains(['_', '.'])) {
                (false, _) => 12,
                (true, false) => 16,
                (true, true) => 24,
            };
            is_mixed || value.len() >= min_bytes
        }
        Kind::Token => is_mixed && !is_identifier(value),
        Kind::Key => is_mixed && value.contains(['!', '#', '$', '%', '^', '&', '+']),
    }
}

pub fn has_digit(value: &str) -> bool {
    value.contains(|c: char| c.is_ascii_digit())
}

pub fn has_letter_and_digit(value: &str) -> bool {
    has_digit(value) && value.contains(char::is_alphabetic)
}

/// Whether some part of `value` looks generated, and not like words and numbers put together.
pub fn is_random(value: &str) -> bool {
    let bytes = value.as_bytes();
    // Each part of a UUID is too short to judge, so this count is taken over the whole value.
    let digits_before_letters = bytes
        .array_windows()
        .filter(|[a, b]| a.is_ascii_digit() && b.is_ascii_alphabetic());
    digits_before_letters.count() >= 3
        || bytes
            .split(|byte| !byte.is_ascii_alphanumeric())
            .any(is_random_part)
}

/// Whether `part` switches between letters and digits, or between cases, more often than a name
/// would, or cannot be pronounced.
pub fn is_random_part(part: &[u8]) -> bool {
    if part.len() < 8 {
        return false;
    }
    let digit_changes = part
        .array_windows()
        .filter(|[a, b]| a.is_ascii_digit() != b.is_ascii_digit())
        .count();
    let digits = part.iter().filter(|byte| byte.is_ascii_digit()).count();
    if digit_changes >= 3 || (digits >= 5 && digits < part.len()) {
        return true;
    }
    let words = words(&String::from_utf8_lossy(part));
    let pieces = words.len() + digit_changes.div_ceil(2);
    let without_vowel = words
        .iter()
        .filter(|word| !word.contains(['a', 'e', 'i', 'o', 'u', 'y']))
        .count();
    let is_fragmented = pieces >= 4
        && (pieces * 3 > part.len() || (without_vowel >= 3 && without_vowel * 5 >= pieces * 2));
    is_fragmented || (part.len() >= 12 && has_unpronounceable_run(part))
}

fn has_unpronounceable_run(part: &[u8]) -> bool {
    let is_consonant =
        |byte: &u8| byte.is_ascii_alphabetic() && !b"aeiouy".contains(&byte.to_ascii_lowercase());
    let is_one_case = part.iter().all(|byte| !byte.is_ascii_lowercase())
        || !part.iter().any(u8::is_ascii_uppercase);
    let longest = part
        .split(|byte| !is_consonant(byte))
        .map(<[u8]>::len)
        .max()
        .unwrap_or(0);
    longest >= if is_one_case { 6 } else { 8 }
}

/// Whether `value` only stands for a secret, as `${DB_PASSWORD}`, `your-key` and `****` do.
pub fn is_placeholder(value: &str) -> bool {
    let is_redacted = ["***", "xxxx", "XXXX", "...", "…"]
        .iter()
        .any(|filler| value.contains(filler));
    let is_format = value.starts_with("%s");
    let is_one_character = value.chars().all(|c| value.starts_with(c));
    is_reference(value)
        || is_variable(value)
        || ((is_redacted || is_format) && !is_random(value))
        || is_one_character
        || value.contains(MASK_OPENING)
        || has_only_plain_words(value)
}

fn is_reference(value: &str) -> bool {
    REFERENCES
        .iter()
        .any(|(opening, closing)| match value.split_once(opening) {
            Some(("", rest)) => {
                rest.ends_with(closing)
                    || *opening == "${"
                    || (opening.len() > 1 && rest.contains(closing))
            }
            Some((_, rest)) => {
                opening.ends_with(['{', '(']) && rest.contains(closing) && !is_random(value)
            }
            None => false,
        })
}

/// Whether `value` is a variable such as `$DB_PASSWORD`, and not a password such as `$ecr3t`.
fn is_variable(value: &str) -> bool {
    let Some(name) = value.strip_prefix('$') else {
        return false;
    };
    let is_upper_case = !name.contains(|c: char| c.is_ascii_lowercase());
    let has_inner_digit = has_digit(name.trim_end_matches(|c: char| c.is_ascii_digit()));
    let dotted_path = name.replace("->", ".").replace(':', ".");
    is_identifier(&dotted_path) && (is_upper_case || !has_inner_digit)
}

fn has_only_plain_words(value: &str) -> bool {
    if !value
        .chars()
        .all(|c| c.is_ascii_alphabetic() || " _-.:".contains(c))
    {
        return false;
    }
    let words = words(value);
    let is_instruction = words.first().is_some_and(|word| word == "your")
        || words.last().is_some_and(|word| word == "here");
    is_instruction || words.iter().all(|word| is_among(word, PLAIN_WORDS))
}

/// Whether `value` is an identifier, or a dotted path of them such as `config.db_password`.
pub fn is_identifier(value: &str) -> bool {
    let is_name = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && name
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    value.split('.').all(is_name)
}

/// Whether `value` is a label or a message about a password. Unlike those, a passphrase rarely
/// starts with a capital, ends with punctuation, or contains a word such as "password".
fn is_sentence(value: &str) -> bool {
    let mentions_password = || {
        words(value)
            .iter()
            .any(|word| is_among(word, "password passphrase secret the"))
    };
    let is_prose = value.starts_with(char::is_uppercase)
        || value.ends_with(['.', ':', '?'])
        || !value.is_ascii();
    let is_non_latin = !value.contains(|c: char| c.is_ascii_alphanumeric());
    is_non_latin || (value.contains(' ') && !is_random(value) && (is_prose || mentions_password()))
}

fn is_path(value: &str) -> bool {
    let is_rooted = ["/", "./", "../", "~/"]
        .iter()
        .any(|start| value.starts_with(start))
        || value.get(1..3) == Some(":\\");
    let is_file = value
        .rsplit_once('/')
        .is_some_and(|(_, name)| is_host_name(name));
    is_file || (is_rooted && !is_random(value))
}

/// Whether `value` is a host name, with or without a port. A file name with an extension has the
/// same form.
fn is_host_name(value: &str) -> bool {
    let host = value
        .trim_end_matches(|c: char| c.is_ascii_digit())
        .strip_suffix(':')
        .unwrap_or(value);
    let Some((start, ending)) = host.rsplit_once('.') else {
        return false;
    };
    start
        .bytes()
        .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b".-_".contains(&byte))
        && (2..=10).contains(&ending.len())
        && ending.bytes().all(|byte| byte.is_ascii_lowercase())
}
