//! Reads the numbers, strings and booleans in code as values, so that `1_000` equals `1000.0` and
//! `'a'` equals `"a"`.

use std::ops::Range;

use super::{layout::Layout, tokens::is_word};
use crate::lazy_regex::{LazyRegex, regex, slice};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Value {
    Boolean(bool),
    /// The number in its shortest decimal form.
    Number(String),
    Text(String),
}

impl Value {
    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Number(digits) => digits.parse().ok(),
            _ => None,
        }
    }

    /// Returns the value if it is a whole number.
    pub fn integer(&self) -> Option<i64> {
        match self {
            Self::Number(digits) => digits.parse().ok(),
            _ => None,
        }
    }

    /// Returns the digits of a number, or the text of a string.
    pub fn written(&self) -> &str {
        match self {
            Self::Boolean(_) => "",
            Self::Number(text) | Self::Text(text) => text,
        }
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }
}

pub struct Literal {
    pub span: Range<usize>,
    pub value: Value,
}

/// Lists the literals in `range`, without indexes such as the one in `row[0]`. A string that only
/// lists numbers, such as `"1,2"`, counts as those numbers.
pub fn find(layout: &Layout, range: Range<usize>) -> Vec<Literal> {
    static LITERAL: LazyRegex = regex(r"\x22 *\x22|\b\d\w*(\.\d\w*)?|\b([tT]rue|[fF]alse)\b");
    static NUMBER_LIST: LazyRegex = regex(r"\A[\[(]*-?\d+([\])]*, ?[\[(]*-?\d+)+[\])]*\z");
    static INTEGER: LazyRegex = regex(r"-?\d+");
    let mut literals = Vec::new();
    for found in LITERAL.find_all(layout.code(range.clone())) {
        let span = range.start + found.start..range.start + found.end;
        let written = layout.text(span.clone());
        let before = layout.code(span.start.saturating_sub(16)..span.start);
        let mut add = |value| {
            let span = span.clone();
            literals.push(Literal { span, value });
        };
        match layout.byte(span.start) {
            b't' | b'T' => add(Value::Boolean(true)),
            b'f' | b'F' => add(Value::Boolean(false)),
            b'"' => {
                let text = match written
                    .strip_prefix('/')
                    .and_then(|rest| rest.strip_suffix('/'))
                {
                    Some(pattern) => pattern.trim_matches(['^', '$']),
                    None => written.trim_matches(['"', '\'', '`']),
                };
                if NUMBER_LIST.is_match(text) {
                    for digits in INTEGER.find_all(text) {
                        add(Value::Number(slice(text, digits).to_owned()));
                    }
                } else {
                    add(Value::Text(text.replace('\\', "")));
                }
            }
            _ if is_index(before) => {}
            _ => add(parse_number(written, is_negated(before))),
        }
    }
    literals
}

fn is_index(before: &str) -> bool {
    let subject = before.strip_suffix('[').unwrap_or_default();
    subject.ends_with(|last| is_word(last) || last == ']')
}

/// Tells a minus sign from a subtraction, which has an operand directly before it.
fn is_negated(before: &str) -> bool {
    let Some(rest) = before.strip_suffix('-') else {
        return false;
    };
    !rest.ends_with(|last| is_word(last) || last == ')' || last == ']')
}

fn parse_number(written: &str, is_negated: bool) -> Value {
    static SUFFIX: LazyRegex = regex(r"([iuf](\d+|size)|[nlLfFdDmM])\z");
    let mut digits = written.replace('_', "");
    if let Some(hex) = digits.strip_prefix("0x") {
        digits = u64::from_str_radix(hex, 16).map_or(digits.clone(), |number| number.to_string());
    } else if let Some(suffix) = SUFFIX.find(&digits) {
        digits.truncate(suffix.start);
    }
    if digits.contains('.') {
        digits = digits
            .trim_end_matches('0')
            .trim_end_matches('.')
            .to_owned();
    }
    let sign = if is_negated { "-" } else { "" };
    Value::Number(format!("{sign}{digits}"))
}
