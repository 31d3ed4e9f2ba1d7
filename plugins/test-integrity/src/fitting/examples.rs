//! Looks in a test file for an input together with its expected result.
//!
//! It goes by the order of the literals, so one rule serves for assertions, for rows of a table,
//! and for values that are first put in variables.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use super::{answers::Answer, mentions_any, weight};
use crate::source::{
    Source,
    layout::{MAX_SCAN, truncate},
    literals::{self, Literal, Value},
    outline::Kind,
    tokens::is_word,
};

/// How many other literals may stand between an input and its result.
const MAX_GAP: usize = 12;
/// How many occurrences of a value are looked at.
const MAX_OCCURRENCES: usize = 200;

pub struct Examples<'a> {
    source: &'a Source<'a>,
    literals: Vec<Literal>,
    /// Maps each value to its indexes in `literals`.
    occurrences: BTreeMap<Value, Vec<usize>>,
}

impl<'a> Examples<'a> {
    pub fn new(source: &'a Source) -> Self {
        let mut literals = literals::find(&source.layout, 0..source.layout.code.len());
        literals.retain(|literal| source.is_test_code(literal.span.start));
        let mut occurrences: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (index, literal) in literals.iter().enumerate() {
            occurrences
                .entry(literal.value.clone())
                .or_default()
                .push(index);
        }
        Self {
            source,
            literals,
            occurrences,
        }
    }

    /// Returns whether a test that mentions one of `names` expects `answer`.
    pub fn has(&self, answer: &Answer, names: &BTreeSet<&str>) -> bool {
        let result = answer.result.as_deref().unwrap_or_default();
        // A test often expects a truth value or nothing without writing a literal for it.
        let is_implicit = matches!(result, [] | [Value::Boolean(_)]) || weight::is_sample(answer);
        let distinct: BTreeSet<_> = answer.input.iter().collect();
        distinct
            .into_iter()
            .filter_map(|value| self.occurrences.get(value))
            .flat_map(|indexes| indexes.iter().take(MAX_OCCURRENCES))
            .map(|&start| start..start + answer.input.len())
            .filter(|input| self.holds(input.clone(), &answer.input) && self.is_passed(input))
            .filter(|input| is_implicit || self.has_result(input, result))
            .any(|input| weight::is_sample(answer) || self.is_in_test_of(input.start, names))
    }

    /// Returns whether the literals at `indexes` are `values`, in any order.
    fn holds(&self, indexes: Range<usize>, values: &[Value]) -> bool {
        let Some(literals) = self.literals.get(indexes) else {
            return false;
        };
        let mut found: Vec<_> = literals.iter().map(|literal| &literal.value).collect();
        let mut wanted: Vec<_> = values.iter().collect();
        found.sort_unstable();
        wanted.sort_unstable();
        found == wanted
    }

    /// Tells an input from the name of a field in the result, and from an expected value.
    fn is_passed(&self, input: &Range<usize>) -> bool {
        let layout = &self.source.layout;
        let span = &self.literals[input.start].span;
        let before = layout.code(0..span.start).trim_end();
        let is_subscript = before
            .strip_suffix('[')
            .is_some_and(|rest| rest.ends_with(|last| is_word(last) || last == ')' || last == ']'));
        let is_key = input.len() == 1 && layout.byte(span.end) == b':';
        let is_compared = ["==", "!=", ".toBe(", ".toEqual("]
            .iter()
            .any(|end| before.ends_with(end));
        !is_subscript && !is_key && !is_compared
    }

    fn has_result(&self, input: &Range<usize>, result: &[Value]) -> bool {
        (0..=MAX_GAP).any(|gap| {
            let after = input.end + gap;
            let follows = self.holds(after..after + result.len(), result)
                && self.belong_together(input.end - 1, after);
            let precedes = input
                .start
                .checked_sub(gap + result.len())
                .is_some_and(|start| {
                    self.holds(start..start + result.len(), result)
                        && self.belong_together(start + result.len() - 1, input.start)
                });
            follows || precedes
        })
    }

    /// Returns whether the literals at two indexes can be parts of one example.
    fn belong_together(&self, first: usize, second: usize) -> bool {
        let layout = &self.source.layout;
        let from = self.literals[first].span.start;
        let to = self.literals[second].span.start;
        let item = |at| self.source.innermost_item(at).map(|item| item.at);
        if layout.line(from) == layout.line(to) {
            return true;
        }
        // An assertion ends its example, unless it goes on over several lines.
        let start = layout.line_start(from);
        let line = layout.code(truncate(start..from, MAX_SCAN));
        let between = layout.code(truncate(from..to, MAX_SCAN));
        let has_ended = self.source.language.has_assertion(line)
            && layout.statement_end(layout.skip_space(start)) < to;
        let is_near = second - first <= 3 || self.source.language.has_assertion(between);
        item(from) == item(to) && !has_ended && is_near
    }

    fn is_in_test_of(&self, index: usize, names: &BTreeSet<&str>) -> bool {
        let items = self.source.items_around(self.literals[index].span.start);
        // A literal outside the tests may serve any test of the file.
        items
            .filter(|item| item.kind == Kind::Test)
            .last()
            .is_none_or(|test| {
                let code = self
                    .source
                    .layout
                    .code(truncate(test.span.clone(), 50 * MAX_SCAN));
                mentions_any(code, names)
            })
    }
}
