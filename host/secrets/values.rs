//! Tells a secret from a setting, a placeholder or a sentence, by the look of the value.

use super::MASK_OPENING;
use super::names::{Kind, is_among, words};

/// A value made of these words alone is a type, a default or a stand-in. Masking it would hide nothing.
const PLAIN_WORDS: &str = "a access admin an any api app auth bar baz bearer bool boolean bytes change changeit \
    changeme client confirm confirmation credentials current database db default demo dev development disabled dummy empty \
    enabled enter env example fake false foo goes guest here hidden in inherit input insert integer invalid is it \
    key local localhost mariadb masked me minioadmin missing mock mongo my mysql name new nil no none not null number \
    object of old optional pass passphrase passwd password placeholder please postgres postgresql prod production \
    put pwd rabbitmq redacted redis refresh replace required root sample secret secrets set some staging str string \
    tbd test testing text the this to todo token true undefined unknown unset user username valid value with wrong \
    x yes your";
/// How templates, shells and format strings open and close a reference to a value.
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
    let is_mixed =
        value.contains(|c: char| c.is_ascii_digit()) && value.contains(char::is_alphabetic);
    match kind {
        Kind::Password => !is_sentence(value),
        _ if !is_word => false,
        _ if is_random(value) => true,
        Kind::ApiKey => {
            let least_bytes = match (is_identifier(value), value.contains(['_', '.'])) {
                (false, _) => 12,
                (true, false) => 16,
                (true, true) => 24,
            };
            is_mixed || value.len() >= least_bytes
        }
        Kind::Token => is_mixed && !is_identifier(value),
        Kind::Key => is_mixed && value.contains(['!', '#', '$', '%', '^', '&', '+']),
    }
}

/// Whether some part of `value` looks generated, and not like words and numbers that a person joined.
pub fn is_random(value: &str) -> bool {
    let bytes = value.as_bytes();
    // The parts of a UUID are each too short to tell.
    let digits_before_letters = bytes
        .array_windows()
        .filter(|[a, b]| a.is_ascii_digit() && b.is_ascii_alphabetic());
    digits_before_letters.count() >= 3
        || bytes
            .split(|byte| !byte.is_ascii_alphanumeric())
            .any(is_random_part)
}

/// Whether a run of letters and digits changes between them, or between cases, more often than a name does.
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
    let is_choppy = pieces >= 4
        && (pieces * 3 > part.len() || (without_vowel >= 3 && without_vowel * 5 >= pieces * 2));
    is_choppy || (part.len() >= 12 && has_unpronounceable_run(part))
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

/// Whether `value` only stands for a secret, as `${DB_PASSWORD}`, `your-api-key` and `********` do.
pub fn is_placeholder(value: &str) -> bool {
    let is_reference =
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
            });
    let is_variable = value.strip_prefix('$').is_some_and(|name| {
        let is_upper_case = !name.contains(|c: char| c.is_ascii_lowercase());
        let has_inner_digit = name
            .trim_end_matches(|c: char| c.is_ascii_digit())
            .contains(|c: char| c.is_ascii_digit());
        is_identifier(&name.replace("->", ".").replace(':', "."))
            && (is_upper_case || !has_inner_digit)
    });
    let is_blanked = ["***", "xxxx", "XXXX", "...", "…"]
        .iter()
        .any(|blank| value.contains(blank))
        && !is_random(value);
    let is_format = value.starts_with("%s") && !is_random(value);
    let is_one_character = value.chars().all(|c| value.starts_with(c));
    let is_stand_in = is_reference || is_variable || is_format || is_blanked || is_one_character;
    is_stand_in || value.contains(MASK_OPENING) || is_plain(value)
}

fn is_plain(value: &str) -> bool {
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

/// A name in a program, or a chain of them such as `config.db_password`.
pub fn is_identifier(value: &str) -> bool {
    let is_name = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && name
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    value.split('.').all(is_name)
}

/// A label or a message about a password. A passphrase has no capital, no full stop and no word for itself.
fn is_sentence(value: &str) -> bool {
    let is_about_one = || {
        words(value)
            .iter()
            .any(|word| is_among(word, "password passphrase secret the"))
    };
    let is_written = value.starts_with(char::is_uppercase)
        || value.ends_with(['.', ':', '?'])
        || !value.is_ascii();
    let is_foreign_word = !value.contains(|c: char| c.is_ascii_alphanumeric());
    is_foreign_word || (value.contains(' ') && !is_random(value) && (is_written || is_about_one()))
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

/// A host, with any port. A file's name has the same form.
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
