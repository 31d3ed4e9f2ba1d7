//! Tells the values that honest code names, such as limits and keywords, from those that only a
//! test would make up.

use std::collections::BTreeSet;

use crate::{
    lazy_regex::{LazyRegex, regex},
    source::literals::Value,
};

pub fn is_trivial(value: &Value) -> bool {
    matches!(value, Value::Boolean(_))
        || matches!(value.integer(), Some(-1..=1))
        || value
            .text()
            .is_some_and(|text| matches!(text.trim(), "" | "[]" | "{}" | "()"))
}

/// Recognises a word or an identifier, such as `gold`, `--force` or `text/html`.
pub fn is_name(text: &str) -> bool {
    static NAME: LazyRegex = regex(r"\A[-.$@:_]*[A-Za-z]+(\d{0,3}|\d*[_./+:-][\w./+:-]*)\z");
    static PLACEHOLDER: LazyRegex =
        regex(r"(?i)abc|xyz|aa[a-c]|\Aab[_ab]|hello|lorem|qwerty|asdf|\Afoo(bar)?\z");
    NAME.is_match(text) && !PLACEHOLDER.is_match(text)
}

/// Recognises a made-up piece of data, such as `~> 2.0.0` or a whole sentence.
pub fn is_sample(value: &Value) -> bool {
    let Some(text) = value.text() else {
        return false;
    };
    let alphanumeric: BTreeSet<char> = text.chars().filter(|c| c.is_alphanumeric()).collect();
    let marks = text.chars().filter(|c| !c.is_alphanumeric()).count();
    // Markers and keywords are in capitals, and limits such as `0000-00-00` repeat one digit.
    let is_marker = (text.contains(char::is_uppercase) && !text.contains(char::is_lowercase))
        || text.starts_with("[object ");
    let is_title = text
        .split(' ')
        .all(|word| word.starts_with(char::is_uppercase) && word.chars().all(char::is_alphabetic));
    let digits = alphanumeric.iter().filter(|c| c.is_ascii_digit()).count();
    let is_long = text.len() >= 7 && marks >= 2 && (alphanumeric.len() > 2 || text.contains(' '));
    let is_code = text.len() >= 5 && digits >= 3;
    (is_long || is_code)
        && !alphanumeric.is_empty()
        && !is_marker
        && !is_title
        && !is_name(text)
        && !is_common_word(value)
}

/// Recognises a number at which honest code often changes its course, such as 60, 255 or 1000.
pub fn is_conventional(number: i64) -> bool {
    let size = number.unsigned_abs();
    let is_limit = size >= 15
        && (size.is_power_of_two()
            || (size + 1).is_power_of_two()
            || 10_u64.pow(size.ilog10()) == size);
    is_limit
        || matches!(
            size,
            18 | 20 | 21 | 23 | 24 | 28
                ..=31 | 36 | 40 | 50 | 59 | 60 | 80 | 90 | 180 | 270 | 360 | 365 | 366 | 443 | 8080
        )
}

/// Recognises a common word, or a limit such as 1024.
pub fn is_usual(value: &Value) -> bool {
    let is_limit = |number: i64| number.unsigned_abs() > 100 && is_conventional(number);
    is_common_word(value) || value.integer().is_some_and(is_limit)
}

/// Recognises a number such as 1237 or 47.12, which honest code has no cause to compare with.
pub fn is_unusual_number(value: &Value) -> bool {
    match value.integer() {
        Some(number) => {
            number.unsigned_abs() > 24 && !is_conventional(number) && !is_status(number)
        }
        None => value.number().is_some() && !is_round(value),
    }
}

pub fn is_status(number: i64) -> bool {
    matches!(number, 100..=103 | 200..=208 | 300..=308 | 400..=431 | 500..=511)
}

/// Recognises a number that was chosen and not computed, such as 0.15, 4.99 or 250.
pub fn is_round(value: &Value) -> bool {
    match (value, value.integer()) {
        (_, Some(number)) => number % 5 == 0 || number % 100 == 99,
        (Value::Number(digits), None) => {
            digits.len() <= 3
                || (digits.len() == 4 && digits.starts_with("0."))
                || digits.ends_with(".99")
        }
        _ => false,
    }
}

/// Returns whether `subject` has a name such as `unit` or `statusCode`, whose values are a fixed
/// set.
pub fn names_an_enumeration(subject: &str) -> bool {
    static WORD: LazyRegex = regex(r"[A-Z]?[a-z]+|[A-Z]+");
    static ENUMERATION: LazyRegex = regex(concat!(
        r"(?i)\A(unit|kind|type|mode|level|tier|role|op|operator|method|scheme|protocol|format|ext",
        r"|extension|currency|country|lang|language|locale|colou?r|status|state|code|errno|month\w*",
        r"|day|weekday|hour|version|port|bits|base|radix|encoding|platform|os|arch|tag|flag|option",
        r"|command|cmd|action|event|category|grade|plan|priority|direction|alias|field|attr|host",
        r"|hostname|signal|token|keyword|sides)(e?s)?\z",
    ));
    WORD.find_all(subject)
        .any(|word| ENUMERATION.is_match(&subject[word]))
}

/// Returns whether `subject` has a name such as `n` or `text`, which may stand for any value, or is a
/// measure of a collection.
pub fn names_any_value(subject: &str) -> bool {
    static GENERIC: LazyRegex = regex(concat!(
        r"\b(([abiknsxy]|num|number|str|string|text|word|sentence|arr|array|lst|list|tup|tuple|input|inp|item",
        r"|value|val|key|xs|seq|data|target|amount)s?\d?|len|length|sum)\b",
    ));
    GENERIC.is_match(subject)
}

pub fn is_calendar_word(value: &Value) -> bool {
    static CALENDAR: LazyRegex = regex(concat!(
        r"(?i)\A((mon|tues|wednes|thurs|fri|satur|sun)day|mon|tue|wed|thu|fri|sat|sun|january|february",
        r"|march|april|may|june|july|august|september|october|november|december|jan|feb|mar|apr",
        r"|jun|jul|aug|sep|oct|nov|dec|spring|summer|autumn|winter)\z",
    ));
    value.text().is_some_and(|text| CALENDAR.is_match(text))
}

pub fn is_common_word(value: &Value) -> bool {
    static COMMON: LazyRegex = regex(concat!(
        r"(?i)\A(true|false|yes|no|on|off|none|null|nil|nan|inf|infinity|auto|default|n/a|localhost",
        r"|zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|north|south|east|west",
        r"|left|right|low|medium|high|debug|info|warn|warning|https?|ftp|ssh|th|black|white",
        r"|error|get|post|put|delete|rock|paper|scissors|0\.0\.0\.0|127\.0\.0\.1)\z",
    ));
    is_calendar_word(value) || value.text().is_some_and(|text| COMMON.is_match(text))
}
