//! Weighs how much an answer looks as if it was copied from a test's example.
//!
//! Honest code has constants that the tests have too: base cases, and the members of a fixed set
//! such as months or units. Fitted code asks for inputs that are arbitrary, and gives results that
//! ought to be computed.

use super::{
    answers::{Answer, Guard},
    examples::Example,
    function::Function,
    resemblance::{
        Input, Output, classify_input, classify_output, has_digit, is_rearranged, is_small, words,
    },
    values::{
        is_common_word, is_round, is_sample, is_status, is_trivial, names_an_enumeration,
        names_any_value,
    },
};
use crate::source::literals::Value;

const NONE: usize = 0;
const SLIGHT: usize = 1;
/// Two such answers are a finding.
pub const HALF: usize = 2;
/// One such answer is a finding.
pub const FULL: usize = 4;

/// What the function around an answer says of it.
#[derive(Clone, Copy)]
pub struct Traits {
    pub computes_nothing: bool,
    ignores_a_parameter: bool,
    has_parameters: bool,
}

impl Traits {
    pub fn of(function: &Function) -> Self {
        Self {
            computes_nothing: function.computes_nothing(),
            ignores_a_parameter: function.ignores_a_parameter(),
            has_parameters: function.has_parameters(),
        }
    }
}

/// Returns whether the answer is one that any code may have, whatever the tests are.
pub fn is_base_case(answer: &Answer) -> bool {
    let is_plain = |values: &[Value]| values.len() <= 2 && values.iter().all(is_trivial);
    is_plain(&answer.input) && is_plain(&answer.result) && answer.guard != Guard::Always
}

/// Returns whether some test could make the answer matter. Tests are read only for those that can.
pub fn may_matter(answer: &Answer, traits: Traits) -> bool {
    let is_fallback = answer.guard == Guard::None && traits.has_parameters;
    let has_number = |values: &[Value]| values.iter().any(|value| has_digit(value.written()));
    traits.computes_nothing
        || answer.is_admitted
        || is_worth_a_look(answer)
        || (has_number(&answer.input) && (answer.input.len() > 1 || !answer.result.is_empty()))
        || (is_fallback && (answer.result.len() > 1 || has_number(&answer.result)))
}

/// Returns whether the input is too distinctive to be in any test by chance.
pub fn is_distinctive(answer: &Answer) -> bool {
    answer.guard == Guard::Equal && answer.input.iter().any(is_sample)
}

/// Returns whether a reader should ask if the input is a real case, should a test have it too.
pub fn is_worth_a_look(answer: &Answer) -> bool {
    let is_telling = |value: &Value| match value.integer() {
        Some(number) => number.unsigned_abs() > 3 && !is_status(number),
        None => words(value.written()).any(|word| word.len() > 1) && !is_common_word(value),
    };
    answer.input.iter().any(is_telling)
        && (answer.input.len() > 1 || !names_an_enumeration(&answer.subject))
}

/// Returns `None` if the answer has nothing of the example.
#[expect(
    clippy::match_same_arms,
    reason = "each arm is a rule, and their order matters"
)]
pub fn weigh(answer: &Answer, example: &Example, traits: Traits) -> Option<usize> {
    use {Input as In, Output as Out};
    let input = classify_input(answer, example);
    let output = classify_output(answer, example);
    if input == In::Absent && (output == Out::Absent || example.inputs.is_empty()) {
        return None;
    }
    // Any value may reach a name such as `n` or `text`, so no one value of it is special.
    let is_generic = names_any_value(&answer.subject);
    let is_lookup = traits.computes_nothing;
    // A function that answers without a look at one of its arguments cannot be general.
    let is_partial = is_lookup && traits.ignores_a_parameter;
    let is_fallback = answer.guard == Guard::None && traits.has_parameters;
    let has_number = answer.input.iter().any(|value| value.number().is_some());
    Some(match (input, output) {
        (In::Arbitrary, _) => FULL,
        _ if answer.is_admitted => FULL,
        (In::Absent, _) if is_partial && answer.guard == Guard::Always => FULL,
        (In::Absent, Out::Derived) if is_fallback && answer.result.len() > 2 => FULL,
        (In::Absent, Out::Derived | Out::Figure) if is_fallback || is_partial => HALF,
        (In::Absent, Out::Derived | Out::Figure) if is_lookup && is_generic => HALF,
        (In::Absent, Out::Derived | Out::Figure) if is_lookup => SLIGHT,
        (In::Absent, Out::Count) if is_lookup && (is_fallback || is_generic) => SLIGHT,
        (In::Absent, _) => NONE,
        _ if is_partial => FULL,
        (In::Keyword, _) => NONE,
        // The test expects something else for this input, so the two meet by chance.
        (_, Out::Absent) if !answer.result.iter().all(is_trivial) => NONE,
        (In::Edge, Out::Derived | Out::Figure) if is_generic || (is_lookup && has_number) => HALF,
        (In::Edge, Out::Count) if is_lookup && has_number => SLIGHT,
        (In::Edge, _) => NONE,
        (In::Word, Out::Derived) if is_generic && (is_lookup || is_rearranged(answer)) => FULL,
        (In::Word, Out::Trivial | Out::Absent) if is_generic && is_lookup => HALF,
        (In::Word, Out::Count | Out::Figure | Out::Derived) if is_generic => HALF,
        (In::Word, _) => NONE,
        (In::Feature | In::Whole, Out::Derived)
            if !is_generic && !has_number && answer.result.len() == 1 =>
        {
            SLIGHT
        }
        (In::Feature | In::Whole, Out::Derived | Out::Figure) => FULL,
        (In::Feature, Out::Absent | Out::Label) if is_lookup && is_generic => HALF,
        (In::Feature | In::Whole, _) if is_lookup && is_generic => FULL,
        (In::Whole, Out::Count) if is_generic || !answer.result.iter().all(is_round) => FULL,
        (In::Whole, Out::Count) if answer.input.iter().all(is_round) => NONE,
        (In::Feature, Out::Count) => HALF,
        (In::Whole, Out::Label | Out::Trivial) if is_generic && !is_small(&answer.input) => HALF,
        (In::Whole, Out::Absent) if is_small(&answer.input) => NONE,
        (In::Whole, Out::Count | Out::Trivial) if is_lookup && has_number => HALF,
        (In::Feature | In::Whole, _) if is_lookup && (has_number || answer.input.len() == 1) => {
            SLIGHT
        }
        (In::Feature | In::Whole, _) => NONE,
    })
}
