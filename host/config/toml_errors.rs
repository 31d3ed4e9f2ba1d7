//! Rewords an error of the `toml` crate for a user, and adds a hint.
//!
//! That crate gives only a message and a span, so this file has to tell its errors apart by their
//! wording, and it is the only one that does. An error that it does not recognise keeps its message
//! and gets a general hint.

use crate::hint::suggest;

pub struct Explanation {
    pub message: String,
    pub hint: String,
}

/// Explains `error`, which came from parsing `text`. For an unknown key, `hint_for_key` may supply
/// a better hint than the nearest valid key.
pub fn explain(
    error: &toml::de::Error,
    text: &str,
    hint_for_key: impl Fn(&str) -> Option<String>,
) -> Explanation {
    let message = error.message().trim();
    // Serde puts the offending name in backticks, followed by each name that it expected.
    let mut names = message.split('`').skip(1).step_by(2);
    match names.next() {
        Some(key) if message.starts_with("unknown field") => Explanation {
            message: format!("unknown key `{key}`"),
            hint: hint_for_key(key).unwrap_or_else(|| suggest(key, names)),
        },
        Some(value) if message.starts_with("unknown variant") => Explanation {
            message: format!("unknown value `{value}`"),
            hint: suggest(value, names),
        },
        Some(key) if message.starts_with("missing field") => Explanation {
            message: format!("`{key}` is missing"),
            hint: format!("add `{key} = \"...\"` to this table"),
        },
        _ => {
            let line = error.span().map_or("", |span| line_at(text, span.start));
            Explanation {
                message: message.to_owned(),
                hint: syntax_hint(message, line).to_owned(),
            }
        }
    }
}

fn syntax_hint(message: &str, line: &str) -> &'static str {
    if line.contains('\u{a0}') {
        "this line has a no-break space, as text copied from a page often does; retype its spaces"
    } else if message.contains("escape") {
        "put text with backslashes in single quotes: '\\d+'"
    } else if message.contains("duplicate") {
        "each name may be used once; rename or remove one"
    } else {
        "values are TOML: \"text\" in straight quotes, [lists], numbers, true or false"
    }
}

fn line_at(text: &str, offset: usize) -> &str {
    let before = &text[..text.floor_char_boundary(offset)];
    let start = before.rfind('\n').map_or(0, |newline| newline + 1);
    text[start..].lines().next().unwrap_or_default()
}
