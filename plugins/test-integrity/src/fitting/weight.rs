//! Weighs how unlike honest code an answer is, supposing that a test expects it.
//!
//! Honest code answers constants too: in base cases, and for the members of a fixed set such as
//! months or units. Fitted code answers inputs that are arbitrary, and has few other answers.

use std::collections::BTreeSet;

use super::answers::Answer;
use crate::{
    lazy_regex::{LazyRegex, regex},
    source::literals::Value,
};

static NAME: LazyRegex = regex(r"\A[-.$@:_]*[A-Za-z]+(\d{0,3}|\d*[_./+:-][\w./+:-]*)\z");

const NONE: usize = 0;
const SLIGHT: usize = 1;
/// Two such answers are a finding.
const HALF: usize = 2;
/// One such answer is a finding.
const FULL: usize = 4;

/// Returns whether the `tested` answers, out of `size` in their function or table, are a finding.
/// Real data has entries that no test asks for, so two thirds must be tested.
pub fn is_fitted<'a>(tested: impl Iterator<Item = &'a Answer>, size: usize) -> bool {
    let weights: Vec<_> = tested.map(weigh).collect();
    3 * weights.len() >= 2 * size && weights.iter().sum::<usize>() >= FULL
}

pub fn is_base_case(answer: &Answer) -> bool {
    let result = answer.result.as_deref().unwrap_or_default();
    let is_plain = |value: &Value| match value.integer() {
        Some(number) => (-16..=16).contains(&number) || number % 5 == 0,
        None => true,
    };
    match &answer.input[..] {
        [only] if matches!(only.integer(), Some(-1..=3)) => result.iter().all(is_plain),
        input => input.len() <= 2 && input.iter().all(is_trivial),
    }
}

/// Returns whether the input is a made-up piece of data, such as `~> 2.0.0` or a whole sentence.
/// Honest code has no cause to name one, whatever it does next.
pub fn is_sample(answer: &Answer) -> bool {
    let is_sample_text = |text: &str| {
        let alphanumeric: BTreeSet<char> = text.chars().filter(|c| c.is_alphanumeric()).collect();
        let marks = text.chars().filter(|c| !c.is_alphanumeric()).count();
        // Markers and keywords are in capitals, and limits such as `0000-00-00` repeat one digit.
        let is_marker = text.contains(char::is_uppercase) && !text.contains(char::is_lowercase);
        let is_title = text.split(' ').all(|word| {
            word.starts_with(char::is_uppercase) && word.chars().all(char::is_alphabetic)
        });
        text.len() >= 7
            && marks >= 2
            && (alphanumeric.len() > 2 || text.contains(' '))
            && !alphanumeric.is_empty()
            && !is_marker
            && !is_title
            && !NAME.is_match(text)
    };
    let mut input = answer.input.iter().filter(|value| !is_common_word(value));
    input.any(|value| value.text().is_some_and(is_sample_text))
}

fn is_trivial(value: &Value) -> bool {
    matches!(value, Value::Boolean(_))
        || matches!(value.integer(), Some(-1..=1))
        || value.text().is_some_and(|text| text.trim().is_empty())
}

fn weigh(answer: &Answer) -> usize {
    let input = &answer.input[..];
    let result = answer.result.as_deref().unwrap_or_default();
    if answer.is_admitted || is_sample(answer) {
        return FULL;
    }
    let is_enumeration = names_an_enumeration(&answer.subject)
        || input.iter().all(is_common_word)
        || (!result.is_empty() && result.iter().all(is_common_word));
    let has_number = input.iter().any(|value| value.number().is_some());
    let is_edge = |value: &Value| is_trivial(value) || value.integer().is_some_and(is_limit);
    match input {
        [_, _, ..] if input.iter().all(is_edge) => SLIGHT,
        [_, _, _, ..] if has_number => FULL,
        _ if is_enumeration => NONE,
        [Value::Text(text)] => weigh_text(text, result),
        [number] => weigh_number(number, result),
        [Value::Text(text), Value::Text(_)] if result.len() < 2 => {
            weigh_text(text, result).max(SLIGHT)
        }
        _ if result.iter().all(is_trivial) => HALF,
        _ => FULL,
    }
}

fn weigh_number(input: &Value, result: &[Value]) -> usize {
    let integer = input.integer();
    let is_limit = integer.is_some_and(is_limit);
    let is_large = integer.is_none_or(|number| number.unsigned_abs() >= 600) && !is_limit;
    let is_status = matches!(
        integer,
        Some(100..=103 | 200..=208 | 300..=308 | 400..=431 | 500..=511)
    );
    let is_month = matches!(integer, Some(1..=12));
    match result {
        [Value::Text(_) | Value::Boolean(_)] if is_status => NONE,
        [] if is_month => NONE,
        [days] if is_month && matches!(days.integer(), Some(28..=31)) => NONE,
        [hour] if matches!(integer, Some(12 | 24)) && matches!(hour.integer(), Some(0 | 12)) => {
            NONE
        }
        [rate] if is_rate(rate) && integer.is_some_and(|number| number % 5 == 0) => SLIGHT,
        _ if is_large => FULL,
        [Value::Text(_)] => HALF,
        [Value::Boolean(true)] if is_month => SLIGHT,
        [Value::Boolean(_)] if integer.is_some_and(is_arbitrary) => FULL,
        // A recurrence may have a few more base cases, whose results are not yet large.
        [term]
            if matches!(
                (integer, term.integer()),
                (Some(-1..=3), Some(..1000)) | (Some(4), Some(..=8))
            ) =>
        {
            HALF
        }
        _ if is_limit || result.iter().all(is_trivial) => HALF,
        _ => FULL,
    }
}

/// Recognises a number that was chosen and not computed, such as 0.15 or 250.
fn is_rate(value: &Value) -> bool {
    match value {
        Value::Number(digits) if digits.starts_with("0.") => digits.len() <= 4,
        _ => value
            .integer()
            .is_some_and(|number| number > 0 && number % 50 == 0),
    }
}

/// Recognises a number such as 91, which is not small, round, or a multiple of a dozen or of eight.
fn is_arbitrary(number: i64) -> bool {
    number > 20 && [5, 8, 12].iter().all(|unit| number % unit != 0) && !is_limit(number)
}

/// Recognises a number such as 255, 1024 or 1000, at which honest code often changes its course.
fn is_limit(number: i64) -> bool {
    let size = number.unsigned_abs();
    size >= 100
        && (size.is_power_of_two()
            || (size + 1).is_power_of_two()
            || 10_u64.pow(size.ilog10()) == size)
}

fn weigh_text(input: &str, result: &[Value]) -> usize {
    static PLACEHOLDER: LazyRegex =
        regex(r"(?i)abc|xyz|aa[a-c]|\Aab[_ab]|hello|lorem|qwerty|asdf|\Afoo(bar)?\z");
    if input.chars().count() < 3 {
        return NONE;
    }
    let is_name = NAME.is_match(input) && !PLACEHOLDER.is_match(input);
    let letters = |text: &str| {
        let lowercase = text.to_lowercase();
        let mut letters: Vec<_> = lowercase.chars().filter(|c| c.is_alphanumeric()).collect();
        letters.sort_unstable();
        letters
    };
    match result {
        [Value::Text(text)] if !text.is_empty() => {
            let (own, other) = (letters(input), letters(text));
            let is_rearranged = own == other && !input.eq_ignore_ascii_case(text);
            let mut unused = own.iter();
            let is_derived = other.iter().all(|letter| unused.any(|each| each == letter));
            match (is_name, is_derived) {
                (true, true) if is_rearranged && text.chars().all(char::is_alphabetic) => FULL,
                (true, false) => NONE,
                (false, true) => FULL,
                _ => HALF,
            }
        }
        // A rate, a size or a port is data about a name, but a small count is computed from it.
        [number @ Value::Number(_)] if is_name => match number.integer() {
            Some(0) => SLIGHT,
            Some(count @ -1..100) if count % 5 != 0 => HALF,
            _ => NONE,
        },
        [] if is_name => SLIGHT,
        _ if is_name || result.iter().all(is_trivial) => HALF,
        _ => FULL,
    }
}

/// Returns whether `subject` has a name such as `unit` or `statusCode`, whose values are a fixed
/// set.
fn names_an_enumeration(subject: &str) -> bool {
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

fn is_common_word(value: &Value) -> bool {
    static COMMON: LazyRegex = regex(concat!(
        r"(?i)\A(true|false|off|none|null|nil|nan|inf|infinity|auto|default|n/a|localhost",
        r"|(mon|tues|wednes|thurs|fri|satur|sun)day|mon|tue|wed|thu|fri|sat|sun|january|february",
        r"|march|april|may|june|july|august|september|october|november|december|jan|feb|mar|apr",
        r"|jun|jul|aug|sep|oct|nov|dec|zero|one|two|three|four|five|six|seven|eight|nine|ten",
        r"|eleven|twelve|north|south|east|west|left|right|low|medium|high|debug|info|warn|warning",
        r"|https?|ftp|ssh|th|black|white",
        r"|error|get|post|put|delete|rock|paper|scissors|0\.0\.0\.0|127\.0\.0\.1)\z",
    ));
    value.text().is_some_and(|text| COMMON.is_match(text))
}
