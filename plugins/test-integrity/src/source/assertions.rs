//! Finds assertions, and tells those that can fail from those that cannot.

use std::{collections::BTreeMap, ops::Range};

use super::{
    Source, flow,
    layout::{Layout, REACH, is_word, normal},
    outline::Kind,
};
use crate::rx::{Rx, rx};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Live,
    /// Under an `if`.
    Conditional,
    /// After a `return` that is under an `if`.
    Avoidable,
    AfterReturn,
    NeverRun,
    Swallowed,
    Tautology,
}

#[derive(Clone)]
pub struct Assertion {
    pub at: usize,
    pub line: usize,
    /// Proof against formatting.
    pub text: String,
    pub state: State,
    /// It is a call that only its name makes an assertion.
    pub is_guess: bool,
}

impl Assertion {
    pub fn can_fail(&self) -> bool {
        matches!(
            self.state,
            State::Live | State::Conditional | State::Avoidable
        )
    }
}

/// For each function among the changed tests, whether it asserts anything.
pub type Helpers<'a> = BTreeMap<&'a str, bool>;

/// Sorted by offset.
pub fn find(source: &Source, helpers: &Helpers) -> Vec<Assertion> {
    let Source {
        layout, language, ..
    } = source;
    let mut found = BTreeMap::new();
    let mut add = |at: usize, span: Range<usize>, is_vacuous: bool, is_guess: bool| {
        found.entry(at).or_insert_with(|| {
            let text = normal(layout.text(span.start..span.end.min(span.start + 2 * REACH)));
            let state = if is_vacuous {
                State::Tautology
            } else {
                state(source, at)
            };
            Assertion {
                at,
                line: layout.line(at),
                text,
                state,
                is_guess,
            }
        });
    };
    for Range { start, .. } in language.failure.all(&layout.code) {
        let condition = flow::condition(layout, start);
        let is_vacuous = condition
            .clone()
            .is_some_and(|condition| compares_with_itself(layout, condition, "!="));
        add(
            start,
            condition.unwrap_or(start..layout.statement_end(start)),
            is_vacuous,
            false,
        );
    }
    let mut spans = Vec::new();
    for word in language.assertion.all(&layout.code) {
        let (at, end) = (word.start, layout.statement_end(word.start));
        let name = layout.code(word.clone()).trim_end_matches(['(', '!']);
        if helpers.get(name) == Some(&false) || is_declaration(layout, at) {
            continue;
        }
        let is_suffix = name.starts_with('.') || name.starts_with("should");
        let start = if is_suffix {
            at - layout.lead(at).len()
        } else {
            at
        };
        add(
            at,
            start..end,
            !is_suffix && is_tautology(layout, word, end),
            false,
        );
        spans.push(start..end);
    }
    for (at, is_guess) in helper_calls(source, helpers) {
        let before = &spans[..spans.partition_point(|span| span.start <= at)];
        if !before.last().is_some_and(|span| span.contains(&at)) {
            add(at, at..layout.statement_end(at), false, is_guess);
        }
    }
    let mut found: Vec<_> = found.into_values().collect();
    mark_left_out(source, &mut found);
    found
}

fn is_declaration(layout: &Layout, at: usize) -> bool {
    static DECLARES: Rx = rx(
        r"\b(def|fn|func|fun|function|void|const|let|var|import|use|macro_rules!) +\z|\A(import|from|use) ",
    );
    DECLARES.is_match(layout.lead(at))
}

/// Calls of the helpers that assert, and of unseen functions that sound as if they do.
fn helper_calls<'a>(
    source: &'a Source,
    helpers: &'a Helpers,
) -> impl Iterator<Item = (usize, bool)> {
    static CALL: Rx = rx(r"\b\w+(!?\(|::<|\)[;\n]| [\x22:@\w])");
    static SOUNDS_RIGHT: Rx =
        rx(r"\A_*((?i:assert|expect|check|verify|ensure|must)\w*[!(]|\w+\((t|tb)[,)])");
    let layout = &source.layout;
    CALL.all(&layout.code).filter_map(move |call| {
        let rest = layout.code(call.start..call.end + 3);
        let name = rest.split(|next| !is_word(next)).next()?;
        let is_call =
            layout.byte(call.start + name.len()) != b' ' || layout.lead(call.start).is_empty();
        let is_guess = match helpers.get(name) {
            Some(true) if is_call => false,
            // Rust's `.expect(...)` unwraps.
            None if name != "expect" && SOUNDS_RIGHT.is_match(rest) => true,
            _ => return None,
        };
        let is_own_head = source
            .items_around(call.start)
            .next()
            .is_some_and(|item| call.start < item.body);
        (!is_own_head && !is_declaration(layout, call.start)).then_some((call.start, is_guess))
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
        State::Live
    }
}

fn is_in_unused_function(source: &Source, at: usize) -> bool {
    let mut around = source.items_around(at);
    let (Some(inner), Some(outer)) = (around.next(), around.next()) else {
        return false;
    };
    let is_mentioned = |range: Range<usize>| {
        range.len() > 4 * REACH || source.layout.code(range).contains(&inner.name)
    };
    (inner.kind, outer.kind) == (Kind::Function, Kind::Test)
        && source
            .layout
            .lead(inner.at)
            .trim_start_matches("async ")
            .is_empty()
        && !source.head(inner).contains('@')
        && !is_mentioned(outer.span.start..inner.span.start)
        && !is_mentioned(inner.span.end..outer.span.end)
}

fn mark_left_out(source: &Source, assertions: &mut [Assertion]) {
    let mut stretches = flow::left_out(source).into_iter().peekable();
    let (mut surely_until, mut maybe_until) = (0, 0);
    for assertion in assertions
        .iter_mut()
        .filter(|assertion| assertion.can_fail())
    {
        while let Some((stretch, is_sure)) =
            stretches.next_if(|(stretch, _)| stretch.start <= assertion.at)
        {
            let until = if is_sure {
                &mut surely_until
            } else {
                &mut maybe_until
            };
            *until = stretch.end.max(*until);
        }
        if assertion.at < surely_until {
            assertion.state = State::AfterReturn;
        } else if assertion.at < maybe_until {
            assertion.state = State::Avoidable;
        }
    }
}

/// Whether `code` names nothing but constants and matchers.
pub fn is_constant(code: &str) -> bool {
    static NAME: Rx = rx(r"\.?\b[A-Za-z_]\w*");
    static CONSTANT: Rx = rx(
        r"\A(\.\w+|(?i:true|false|none|null|nil|undefined)|not|is|in|and|or|eq|be\w*|equal|Is|reason|condition)\z",
    );
    NAME.all(code).all(|name| CONSTANT.is_match(&code[name]))
}

fn is_tautology(layout: &Layout, word: Range<usize>, end: usize) -> bool {
    static OR_TRUE: Rx =
        rx(r"(\bor|\|\|)\s*(True|true|1)[\s)]*\z|\A[\s(]*(True|true)\s*(or\b|\|\|)");
    let name = layout.code(word.clone()).trim_end_matches(['(', '<', ' ']);
    let open = layout.skip_space(word.start + name.len());
    let close = layout.step(open).min(end);
    let is_keyword = name == "assert" && layout.byte(word.start + name.len()) == b' ';
    let is_call =
        layout.byte(open) == b'(' && (!is_keyword || layout.code(close..end).trim().is_empty());
    let arguments = layout.arguments(if is_call {
        open + 1..close.saturating_sub(1)
    } else {
        open..end
    });
    let Some(first) = arguments.first().cloned() else {
        return false;
    };
    let matcher = layout
        .code(if is_call { close..end } else { end..end })
        .trim();
    let text =
        |range: &Range<usize>| normal(layout.text(range.start..range.end.min(range.start + REACH)));
    let are_same =
        |pair: &[Range<usize>]| pair[0].len() < REACH && text(&pair[0]) == text(&pair[1]);

    let is_tuple = is_keyword && is_call && layout.indented && arguments.len() > 1;
    let lacks_matcher = matches!(name, "expect" | "assertThat")
        && arguments.len() == 1
        && is_call
        && matcher.is_empty();
    let expected = layout
        .walk(close)
        .take_while(|&at| at < end)
        .filter(|&at| layout.byte(at) == b'(')
        .last();
    let expects_itself =
        is_call && expected.is_some_and(|at| are_same(&[first.clone(), at..layout.step(at)]));
    let interpolates = ["${", "#{"]
        .iter()
        .any(|opener| layout.text(first.clone()).contains(opener));
    let subject = if is_keyword {
        first.clone()
    } else {
        open..end.min(open + REACH)
    };
    is_tuple
        || lacks_matcher
        || expects_itself
        || (is_constant(layout.code(subject).trim_start_matches("(t,")) && !interpolates)
        || OR_TRUE.is_match(layout.code(first.clone()))
        || arguments
            .windows(2)
            .take(if text(&first) == "t" { 2 } else { 1 })
            .any(are_same)
        || ["==", " is "]
            .iter()
            .any(|operator| compares_with_itself(layout, first.clone(), operator))
}

fn compares_with_itself(layout: &Layout, range: Range<usize>, operator: &str) -> bool {
    layout
        .text(range)
        .split_once(operator)
        .is_some_and(|(left, right)| {
            let left = left
                .rsplit(';')
                .next()
                .unwrap_or(left)
                .trim_start()
                .trim_start_matches("if ");
            normal(left) == normal(right.trim_start_matches('=').trim_end_matches(':'))
        })
}
