//! Finds the assertions of a file, and works out which of them can fail.

use std::{collections::BTreeMap, ops::Range};

use super::{
    Source, flow,
    layout::{Layout, MAX_SCAN, truncate},
    lexer::Syntax,
    outline::Kind,
    tautology::{compares_with_itself, is_tautology},
    tokens::{is_word, normalize},
};
use crate::lazy_regex::{LazyRegex, regex};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    /// It always runs, and can fail.
    Unconditional,
    /// It is under an `if`.
    Conditional,
    /// It comes after a `return` that is under an `if`.
    AfterConditionalReturn,
    AfterReturn,
    NeverRun,
    /// Its failure is caught and dropped.
    Swallowed,
    /// It holds whatever the code under test does.
    Tautology,
}

#[derive(Clone)]
pub struct Assertion {
    pub at: usize,
    pub line: usize,
    /// The normalized text, which identifies the assertion across revisions.
    pub text: String,
    pub state: State,
    /// Whether this is a call of an unknown function, which counts as an assertion only because of
    /// its name.
    pub is_guess: bool,
}

impl Assertion {
    /// Builds the assertion whose keyword is at `at`, and whose text is `span`.
    fn new(source: &Source, at: usize, span: Range<usize>, is_tautology: bool) -> Self {
        let layout = &source.layout;
        Self {
            at,
            line: layout.line(at),
            text: normalize(layout.text(truncate(span, 2 * MAX_SCAN))),
            state: if is_tautology {
                State::Tautology
            } else {
                state(source, at)
            },
            is_guess: false,
        }
    }

    pub fn can_fail(&self) -> bool {
        matches!(
            self.state,
            State::Unconditional | State::Conditional | State::AfterConditionalReturn
        )
    }
}

/// Maps the name of each helper function in the changed tests to whether it asserts anything.
pub type Helpers<'a> = BTreeMap<&'a str, bool>;

/// Returns the assertions of `source`, sorted by offset.
pub fn find(source: &Source, helpers: &Helpers) -> Vec<Assertion> {
    let layout = &source.layout;
    // If several patterns match at one offset, the first one wins.
    let mut found = BTreeMap::new();
    for failure in source.language.failure.find_all(&layout.code) {
        found.insert(failure.start, explicit_failure(source, failure.start));
    }

    let mut spans = Vec::new();
    for keyword in source.language.assertion.find_all(&layout.code) {
        let at = keyword.start;
        let name = layout.code(keyword.clone()).trim_end_matches(['(', '!']);
        let is_empty_helper = helpers.get(name) == Some(&false);
        if is_empty_helper || is_declaration(layout, at) {
            continue;
        }
        // In `x.should ...` and the like, the subject comes before the keyword.
        let is_postfix = name.starts_with('.') || name.starts_with("should");
        let start = if is_postfix {
            layout.prefix_start(at)
        } else {
            at
        };
        let end = layout.statement_end(at);
        let is_tautology = !is_postfix && is_tautology(layout, keyword, end);
        found
            .entry(at)
            .or_insert_with(|| Assertion::new(source, at, start..end, is_tautology));
        spans.push(start..end);
    }

    for HelperCall { at, is_guess } in helper_calls(source, helpers) {
        let started = spans.partition_point(|span| span.start <= at);
        let is_inside_assertion = spans[..started]
            .last()
            .is_some_and(|span| span.contains(&at));
        if !is_inside_assertion {
            found.entry(at).or_insert_with(|| Assertion {
                is_guess,
                ..Assertion::new(source, at, at..layout.statement_end(at), false)
            });
        }
    }

    if source.language.syntax == Syntax::Go {
        found.extend(expected_outputs(source).map(|assertion| (assertion.at, assertion)));
    }

    let mut assertions: Vec<_> = found.into_values().collect();
    apply_early_returns(source, &mut assertions);
    assertions
}

/// Lists the `// Output:` comments, which `go test` compares with what an example prints.
fn expected_outputs(source: &Source) -> impl Iterator<Item = Assertion> {
    let comments = source.comments(0..source.raw.len());
    comments
        .filter(|(_, comment)| comment.starts_with("// Output:"))
        .map(|(at, comment)| Assertion {
            text: normalize(comment),
            ..Assertion::new(source, at, at..at, false)
        })
}

/// Builds the assertion for a `throw`, `t.Fatal` or the like. What it asserts is the condition
/// around it.
fn explicit_failure(source: &Source, at: usize) -> Assertion {
    let layout = &source.layout;
    match flow::condition(layout, at) {
        Some(condition) => {
            let is_tautology = compares_with_itself(layout, condition.clone(), "!=");
            Assertion::new(source, at, condition, is_tautology)
        }
        None => Assertion::new(source, at, at..layout.statement_end(at), false),
    }
}

fn is_declaration(layout: &Layout, at: usize) -> bool {
    static DECLARATION: LazyRegex = regex(
        r"\b(def|fn|func|fun|function|void|const|let|var|import|use|macro_rules!) +\z|\A(import|from|use) ",
    );
    DECLARATION.is_match(layout.prefix(at))
}

struct HelperCall {
    at: usize,
    is_guess: bool,
}

/// Lists the calls of helpers that assert, and of unknown functions whose names suggest that they
/// do.
fn helper_calls<'a>(source: &'a Source, helpers: &'a Helpers) -> impl Iterator<Item = HelperCall> {
    static CALL: LazyRegex = regex(r"\b\w+(!?\(|::<|\)[;\n]| [\x22:@\w])");
    static NAMED_LIKE_ASSERTION: LazyRegex =
        regex(r"\A_*((?i:assert|expect|check|verify|ensure|must)\w*[!(]|\w+\((t|tb)[,)])");
    let layout = &source.layout;
    CALL.find_all(&layout.code).filter_map(move |call| {
        let at = call.start;
        let code = layout.code(at..call.end + 3);
        let name = code.split(|next| !is_word(next)).next()?;
        // A name that a space follows is a call only at the start of a statement, as in Ruby.
        let is_call = layout.byte(at + name.len()) != b' ' || layout.prefix(at).is_empty();
        let is_guess = match helpers.get(name) {
            Some(true) if is_call => false,
            // Rust's `.expect(...)` unwraps a value, and is not counted as an assertion.
            None if name != "expect" && NAMED_LIKE_ASSERTION.is_match(code) => true,
            _ => return None,
        };
        let is_in_signature = source.innermost_item(at).is_some_and(|item| at < item.body);
        if is_in_signature || is_declaration(layout, at) {
            return None;
        }
        Some(HelperCall { at, is_guess })
    })
}

fn state(source: &Source, at: usize) -> State {
    if flow::is_never_run(source, at) || is_in_unused_function(source, at) {
        State::NeverRun
    } else if flow::is_swallowed(source, at) {
        State::Swallowed
    } else if flow::is_conditional(source, at) {
        State::Conditional
    } else {
        State::Unconditional
    }
}

/// Returns whether `at` is in a function that a test defines and never mentions again.
fn is_in_unused_function(source: &Source, at: usize) -> bool {
    let layout = &source.layout;
    let mut items = source.items_around(at);
    let Some(function) = items.next().filter(|item| item.kind == Kind::Function) else {
        return false;
    };
    let Some(test) = items.next().filter(|item| item.kind == Kind::Test) else {
        return false;
    };
    let is_expression = !layout
        .prefix(function.at)
        .trim_start_matches("async ")
        .is_empty();
    let is_decorated = source.head(function).contains('@');
    // A range that is too long to search is assumed to mention the function.
    let is_mentioned_in = |range: Range<usize>| {
        range.len() > 4 * MAX_SCAN || layout.code(range).contains(&function.name)
    };
    !is_expression
        && !function.is_hook()
        && !is_decorated
        && !is_mentioned_in(test.span.start..function.span.start)
        && !is_mentioned_in(function.span.end..test.span.end)
}

/// Changes the state of the assertions that a jump before them bypasses.
fn apply_early_returns(source: &Source, assertions: &mut [Assertion]) {
    let mut bypassed = flow::bypassed_code(source).into_iter().peekable();
    let mut certain_until = 0;
    let mut possible_until = 0;
    for assertion in assertions.iter_mut().filter(|each| each.can_fail()) {
        while let Some(code) = bypassed.next_if(|code| code.range.start <= assertion.at) {
            if code.is_certain {
                certain_until = code.range.end.max(certain_until);
            } else {
                possible_until = code.range.end.max(possible_until);
            }
        }
        if assertion.at < certain_until {
            assertion.state = State::AfterReturn;
        } else if assertion.at < possible_until {
            assertion.state = State::AfterConditionalReturn;
        }
    }
}
