//! Recognises assertions that hold whatever the code under test does.

use std::ops::Range;

use super::{
    layout::{Layout, MAX_SCAN, truncate},
    tokens::normalize,
};
use crate::lazy_regex::{LazyRegex, regex};

/// Longer code is taken to be able to fail. The limit keeps the work linear when assertions nest.
const MAX_LENGTH: usize = 10 * MAX_SCAN;

/// Returns whether the assertion that starts with `keyword` and ends at `end` cannot fail.
pub fn is_tautology(layout: &Layout, keyword: Range<usize>, end: usize) -> bool {
    static OR_TRUE: LazyRegex =
        regex(r"(\bor|\|\|)\s*(True|true|1)[\s)]*\z|\A[\s(]*(True|true)\s*(or\b|\|\|)");
    if end > keyword.start + MAX_LENGTH {
        return false;
    }
    let Some(assertion) = ParsedAssertion::new(layout, keyword, end) else {
        return false;
    };
    assertion.asserts_tuple()
        || assertion.lacks_matcher()
        || assertion.expects_its_subject()
        || assertion.has_constant_subject()
        || assertion.has_equal_arguments()
        || OR_TRUE.is_match(layout.code(assertion.subject()))
        || compares_with_itself(layout, assertion.subject(), "==")
        || compares_with_itself(layout, assertion.subject(), " is ")
}

struct ParsedAssertion<'a> {
    layout: &'a Layout,
    name: &'a str,
    /// Whether this is the `assert` statement of Python or Java, which needs no parentheses.
    is_statement: bool,
    /// The arguments, of which there is at least one.
    arguments: Vec<Range<usize>>,
    /// Everything after the name.
    operands: Range<usize>,
    /// What follows the closing parenthesis, such as `.toBe(3)`. It is `None` if the arguments are
    /// not in parentheses.
    matcher: Option<Range<usize>>,
}

impl<'a> ParsedAssertion<'a> {
    /// Returns `None` if the assertion has no arguments.
    fn new(layout: &'a Layout, keyword: Range<usize>, end: usize) -> Option<Self> {
        let name = layout
            .code(keyword.clone())
            .trim_end_matches(['(', '<', ' ']);
        let name_end = keyword.start + name.len();
        let open = layout.skip_space(name_end);
        let close = layout.step(open).min(end);
        let is_statement = name == "assert" && layout.byte(name_end) == b' ';
        // In `assert (a) == b`, the parentheses are only part of the expression.
        let continues_expression = is_statement && !layout.code(close..end).trim().is_empty();
        let has_parentheses = layout.byte(open) == b'(' && !continues_expression;
        let arguments = if has_parentheses {
            layout.arguments(open + 1..close.saturating_sub(1))
        } else {
            layout.arguments(open..end)
        };
        if arguments.is_empty() {
            return None;
        }
        Some(Self {
            layout,
            name,
            is_statement,
            arguments,
            operands: open..end,
            matcher: has_parentheses.then_some(close..end),
        })
    }

    fn subject(&self) -> Range<usize> {
        self.arguments[0].clone()
    }

    /// Recognises Python's `assert (x, "message")`, in which the tuple is always true.
    fn asserts_tuple(&self) -> bool {
        self.is_statement
            && self.matcher.is_some()
            && self.layout.indented
            && self.arguments.len() > 1
    }

    /// Recognises `expect(x)` with nothing after it.
    fn lacks_matcher(&self) -> bool {
        let is_blank = |matcher| self.layout.code(matcher).trim().is_empty();
        matches!(self.name, "expect" | "assertThat")
            && self.arguments.len() == 1
            && self.matcher.clone().is_some_and(is_blank)
    }

    /// Recognises `expect(x).toBe(x)`.
    fn expects_its_subject(&self) -> bool {
        let Some(matcher) = self.matcher.clone() else {
            return false;
        };
        let last_call = self.layout.find_top_level(b'(', matcher).last();
        last_call.is_some_and(|open| self.are_equal(self.subject(), open..self.layout.step(open)))
    }

    /// Recognises `assert True` and `assertEqual(1, 1)`.
    fn has_constant_subject(&self) -> bool {
        let text = self.layout.text(self.subject());
        if text.contains("${") || text.contains("#{") {
            // A string with interpolation is not a constant.
            return false;
        }
        let checked = if self.is_statement {
            self.subject()
        } else {
            truncate(self.operands.clone(), MAX_SCAN)
        };
        is_constant(self.layout.code(checked).trim_start_matches("(t,"))
    }

    /// Recognises `assertEqual(x, x)`, and Go's `assert.Equal(t, x, x)`.
    fn has_equal_arguments(&self) -> bool {
        let starts_with_t = self.normalized(self.subject()) == "t";
        let pairs = if starts_with_t { 2 } else { 1 };
        self.arguments
            .windows(2)
            .take(pairs)
            .any(|pair| self.are_equal(pair[0].clone(), pair[1].clone()))
    }

    fn are_equal(&self, left: Range<usize>, right: Range<usize>) -> bool {
        left.len() < MAX_SCAN && self.normalized(left) == self.normalized(right)
    }

    fn normalized(&self, range: Range<usize>) -> String {
        normalize(self.layout.text(truncate(range, MAX_SCAN)))
    }
}

/// Returns whether `code` names nothing but constants and matchers.
pub fn is_constant(code: &str) -> bool {
    static NAME: LazyRegex = regex(r"\.?\b[A-Za-z_]\w*");
    static CONSTANT: LazyRegex = regex(
        r"\A(\.\w+|(?i:true|false|none|null|nil|undefined)|not|is|in|and|or|eq|be\w*|equal|Is|reason|condition)\z",
    );
    NAME.find_all(code)
        .all(|name| CONSTANT.is_match(&code[name]))
}

/// Returns whether the expression in `range` has the same code on both sides of `operator`.
pub fn compares_with_itself(layout: &Layout, range: Range<usize>, operator: &str) -> bool {
    if range.len() > MAX_LENGTH {
        return false;
    }
    let Some((left, right)) = layout.text(range).split_once(operator) else {
        return false;
    };
    // Go's `if` may have a statement before its condition.
    let left = left.rsplit(';').next().unwrap_or(left);
    let left = left.trim_start().trim_start_matches("if ");
    let right = right.trim_start_matches('=').trim_end_matches(':');
    normalize(left) == normalize(right)
}
