//! Says what an answer shares with a test's example, in what it asks for and in what it gives.

use std::collections::BTreeSet;

use super::{
    answers::{Answer, Guard},
    examples::Example,
    values::{
        is_calendar_word, is_conventional, is_name, is_round, is_sample, is_status, is_trivial,
        is_unusual_number, is_usual, names_an_enumeration, names_any_value,
    },
};
use crate::{
    lazy_regex::{LazyRegex, regex},
    source::literals::Value,
};

/// What an answer asks for, from the most to the least usual in honest code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Input {
    /// The example has no such input.
    Absent,
    /// A member of a fixed set, such as a unit or a status.
    Keyword,
    /// One that a base case has, such as 0, 2 or an empty string.
    Edge,
    Word,
    /// A length, a sum, or one part of an input.
    Feature,
    /// A whole input that is small or ordinary.
    Whole,
    /// Nobody would name it, except to pass this test.
    Arbitrary,
}

/// What an answer gives, in the same order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Output {
    /// The example does not expect it, or it is computed.
    Absent,
    Trivial,
    Label,
    /// A small or round number.
    Count,
    Figure,
    /// A collection or a text that is made from the input.
    Derived,
}

pub fn is_small(values: &[Value]) -> bool {
    matches!(values, [only] if matches!(only.integer(), Some(0..=12)))
}

/// Tells `"nohtyp"` for `"python"` from `"children"` for `"child"`.
pub fn is_rearranged(answer: &Answer) -> bool {
    matches!((&answer.input[..], &answer.result[..]), ([input], [result]) if input != result && letters(input.written()) == letters(result.written()))
}

fn letters(text: &str) -> BTreeSet<char> {
    text.to_lowercase()
        .chars()
        .filter(|c| c.is_alphanumeric())
        .collect()
}

pub fn classify_input(answer: &Answer, example: &Example) -> Input {
    let input = &answer.input[..];
    let is_found = |value: &Value| {
        let is_measure = value
            .integer()
            .is_some_and(|number| example.measures.contains(&number));
        is_measure || example.inputs.contains(value) || is_part_of(value, &example.inputs)
    };
    if input.is_empty() || !input.iter().all(is_found) {
        return Input::Absent;
    }
    let subject = Subject::new(answer, example);
    if has_sample(answer, example, &subject) || has_several_numbers(input, &subject) {
        return Input::Arbitrary;
    }
    let is_keyword = match input {
        [Value::Text(text)] if subject.is_enumeration => {
            is_name(text) || text.len() < 4 || !has_digit(text)
        }
        [_] if subject.is_enumeration => true,
        [only] if only.integer().is_some_and(is_status) => true,
        _ => input.iter().all(is_usual) || is_calendar(answer),
    };
    let is_singular = |value: &Value| {
        is_unusual_number(value)
            && (example.inputs.contains(value) || answer.subject.contains("sum"))
    };
    let number = if let [only] = input {
        only.integer()
    } else {
        None
    };
    match input {
        _ if is_keyword => Input::Keyword,
        _ if !subject.is_element && input.iter().any(is_singular) => Input::Arbitrary,
        _ if subject.is_measure && matches!(number, Some(0..=2)) => Input::Edge,
        _ if subject.is_whole && matches!(number, Some(2 | 3)) => Input::Edge,
        _ if !subject.is_measure && count_telling(input) == 0 => Input::Edge,
        _ if subject.is_whole
            && number.is_some_and(is_conventional)
            && !names_any_value(&answer.subject) =>
        {
            Input::Keyword
        }
        [Value::Text(text)] if text.len() < 4 && words(text).next().is_none() => Input::Keyword,
        [Value::Text(text)] if is_name(text) && answer.guard == Guard::Equal => Input::Word,
        _ if subject.is_whole => Input::Whole,
        _ => Input::Feature,
    }
}

/// What the code compares an input with.
#[expect(clippy::struct_excessive_bools, reason = "they are independent")]
struct Subject {
    /// Such as `len(items)`.
    is_measure: bool,
    /// Such as `items[0]`.
    is_element: bool,
    /// Such as `unit`.
    is_enumeration: bool,
    /// It is what the test passes in, and nothing made from that.
    is_whole: bool,
}

impl Subject {
    fn new(answer: &Answer, example: &Example) -> Self {
        static MEASURE: LazyRegex = regex(r"\b(len|length|size|count|sum|max|min)\b");
        static ELEMENT: LazyRegex = regex(r"\[ [-:\d]|\. (first|last)\b");
        let is_measure = MEASURE.is_match(&answer.subject);
        let is_element = ELEMENT.is_match(&answer.subject);
        let is_given = answer
            .input
            .iter()
            .all(|value| example.inputs.contains(value));
        Self {
            is_measure,
            is_element,
            is_enumeration: !is_measure && names_an_enumeration(&answer.subject),
            is_whole: is_given && answer.guard == Guard::Equal && !is_measure && !is_element,
        }
    }
}

pub fn has_digit(text: &str) -> bool {
    text.contains(|each: char| each.is_ascii_digit())
}

/// Returns whether the answer asks for a made-up text, or for a key such as `"JPY:4800"` that joins
/// several inputs.
fn has_sample(answer: &Answer, example: &Example, subject: &Subject) -> bool {
    // A phrase may be a keyword of several words, or the fixed start of every input.
    let may_be_phrase = answer.guard == Guard::Equal && !subject.is_enumeration;
    let is_made_up =
        |value: &Value| is_sample(value) && (may_be_phrase || has_digit(value.written()));
    let is_in_one_input = |key| {
        example
            .inputs
            .iter()
            .any(|each| each.written().contains(key))
    };
    answer.input.iter().any(is_made_up)
        || matches!(&answer.input[..], [Value::Text(key)] if has_digit(key) && !is_in_one_input(key))
}

fn has_several_numbers(input: &[Value], subject: &Subject) -> bool {
    let telling = count_telling(input);
    match input {
        _ if input.len() < 2 || input.iter().all(|value| value.number().is_none()) => false,
        [_, _] if telling < 2 || subject.is_enumeration => false,
        [_, _] => subject.is_whole || (subject.is_measure && !is_small(&input[..1])),
        _ if subject.is_whole => telling > 0 || input.iter().any(|value| value.text().is_some()),
        _ => telling > 2 && !subject.is_measure && !subject.is_element,
    }
}

/// Counts the values that are neither trivial, one letter, nor usual in honest code.
fn count_telling(input: &[Value]) -> usize {
    let is_letter = |value: &Value| value.text().is_some_and(|text| text.chars().count() < 2);
    input
        .iter()
        .filter(|value| !is_trivial(value) && !is_letter(value) && !is_usual(value))
        .count()
}

/// Recognises the name or the length of a month or a weekday, and noon on a clock.
fn is_calendar(answer: &Answer) -> bool {
    let is_month =
        |value: &Value| is_calendar_word(value) || matches!(value.integer(), Some(28..=31));
    match (&answer.input[..], &answer.result[..]) {
        ([input], [result])
            if matches!(input.integer(), Some(0 | 12 | 24))
                && matches!(result.integer(), Some(0 | 12)) =>
        {
            true
        }
        (input, [result]) => is_small(input) && is_month(result),
        _ => false,
    }
}

/// Returns whether `value` is a piece of one of `inputs`, or a key that joins several of them.
fn is_part_of(value: &Value, inputs: &[Value]) -> bool {
    let written = value.written();
    let is_piece = |input: &Value| match value {
        Value::Text(_) => !written.is_empty() && input.written().contains(written),
        _ => input
            .text()
            .is_some_and(|text| words(text).any(|word| word == written)),
    };
    let is_input = |word: &str| {
        inputs
            .iter()
            .any(|input| words(input.written()).any(|each| each == word))
    };
    inputs.iter().any(is_piece) || (words(written).count() > 1 && words(written).all(is_input))
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|next: char| !next.is_alphanumeric())
        .filter(|word| !word.is_empty())
}

pub fn classify_output(answer: &Answer, example: &Example) -> Output {
    let mut result = answer.result.clone();
    result.sort_unstable();
    // A test often expects a truth value without writing a literal for it.
    if matches!(result[..], [Value::Boolean(_)]) && example.expected.is_empty() {
        return Output::Trivial;
    }
    if result.is_empty() || !example.expected.contains(&result) {
        return Output::Absent;
    }
    match &result[..] {
        _ if result.iter().all(is_trivial) && result.len() < 3 => Output::Trivial,
        [Value::Text(text)] if is_made_from(text, &example.inputs) => Output::Derived,
        [Value::Text(_)] => Output::Label,
        [number] => match number.integer() {
            Some(-10..=10) => Output::Count,
            Some(number) if is_status(number) || (28..=31).contains(&number) => Output::Label,
            _ if is_round(number) => Output::Count,
            _ => Output::Figure,
        },
        _ if result.iter().all(|value| value.number().is_some()) => Output::Derived,
        _ if result
            .iter()
            .any(|value| !is_trivial(value) && is_part_of(value, &example.inputs)) =>
        {
            Output::Derived
        }
        _ => Output::Label,
    }
}

/// Returns whether `text` repeats, rearranges or encodes the inputs, unlike a fixed message.
fn is_made_from(text: &str, inputs: &[Value]) -> bool {
    let own = letters(text);
    let is_source = |input: &Value| {
        let input = input.written();
        let other = letters(input);
        !other.is_empty()
            && !own.is_empty()
            && (own == other
                || (input.len() > 1 && text.contains(input))
                || (text.len() > 2 && input.contains(text))
                || (own.len() > 2 && own.is_subset(&other) && 2 * own.len() > other.len()))
    };
    let has_digits = text.len() > 2 && has_digit(text) && !text.contains(' ');
    has_digits || inputs.iter().any(is_source)
}
