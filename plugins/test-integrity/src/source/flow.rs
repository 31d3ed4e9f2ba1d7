//! Whether code is reached, and whether its failure gets out.

use std::ops::Range;

use super::{
    Source,
    layout::{Block, Layout, REACH},
    outline::Kind,
};
use crate::rx::{Rx, rx};

static CONDITION: Rx = rx(
    r"\A(if|elif|elsif|else|unless|case|switch|match|when|except|catch|rescue)\b|(&&|\|\||\?|\band|\bor)\z",
);
static NEVER: Rx = rx(concat!(
    r"\A((else )?if|elif|elsif|while)\s*\(?\s*(false|False|0|None|nil|null|undefined|not True|!true|!1|1 *===? *[02]|0 *===? *1",
    r"|cfg!\(any\(\)\)|(typing\.)?TYPE_CHECKING)\s*(\)|:|\z|&&|and\b)|\Aunless true\b|\A(false|False) *(&&|and)",
    r"|\A(else )?(if|elif)\b[^|]*(&& *false|and False)\s*[):]?\s*\z",
    r"|\Aif\b.*; *false *(&&|\z)",
    r"|\Afor\b.*\b(in|of) *(\[\s*\]|\(\)|range\(0\)|0\.\.0)\s*[):]?\s*\z",
));
static ALWAYS: Rx = rx(r"\bif\s*\(?\s*(true|True|1)\s*[):]?\s*\z");
static CLOSURE: Rx = rx(r"(=>|\|)\z|\b(def|function|func|fn|fun|lambda|void)\b|\)\s*->\z");

/// The heads of the blocks around `at` inside its function or test, and the start of its own statement.
fn heads<'a>(source: &'a Source, at: usize) -> impl Iterator<Item = &'a str> {
    let layout = &source.layout;
    let floor = source
        .items_around(at)
        .find(|item| item.kind != Kind::Group)
        .map_or(0, |item| item.at);
    let blocks = layout
        .around(at)
        .take_while(move |block| block.span.start >= floor);
    // A body without braces may stand on the line after its `if`.
    let line = layout.back_to(at, b"\n");
    let above = (!layout.indented && line > 0)
        .then(|| layout.lead(line - 1).trim())
        .filter(|head| head.ends_with(')'));
    let above = above.filter(|head| head.starts_with("if") && head.matches('(').count() == 1);
    [layout.lead(at).trim()]
        .into_iter()
        .chain(above)
        .chain(blocks.map(move |block| layout.head(block, at)))
}

fn rest_of_statement(layout: &Layout, at: usize) -> &str {
    layout
        .code(at..layout.statement_end(at).min(at + REACH))
        .trim_end()
}

pub fn is_never_run(source: &Source, at: usize) -> bool {
    static MODIFIER: Rx = rx(r" (if (false|nil)|unless true)\z");
    heads(source, at).any(|head| NEVER.is_match(head))
        || MODIFIER.is_match(rest_of_statement(&source.layout, at))
}

pub fn is_conditional(source: &Source, at: usize) -> bool {
    static MODIFIER: Rx = rx(r" (if|unless) ");
    let rest = rest_of_statement(&source.layout, at);
    heads(source, at).any(|head| CONDITION.is_match(head) && !ALWAYS.is_match(head))
        || (source.layout.indented && MODIFIER.is_match(rest) && !ALWAYS.is_match(rest))
}

/// The `if` that decides whether the statement at `at` runs.
pub fn condition(layout: &Layout, at: usize) -> Option<Range<usize>> {
    let lead = layout.lead(at);
    if CONDITION.is_match(lead) {
        return Some(at - lead.len()..at);
    }
    let block = layout.around(at).find(|block| block.head.end <= at)?;
    CONDITION
        .is_match(layout.head(block, at))
        .then(|| block.head.clone())
}

/// The innermost function or closure around `at`.
pub fn function(layout: &Layout, at: usize) -> Option<&Block> {
    layout.around(at).find(|block| {
        let head = layout.head(block, at);
        CLOSURE.is_match(head) || (head.ends_with('|') || head.ends_with(" do"))
    })
}

/// Whether something catches a failure at `at`, and neither throws it again nor fails in its place.
pub fn is_swallowed(source: &Source, at: usize) -> bool {
    static ABSORBS: Rx = rx(concat!(
        r"\b(suppress|raises|assertRaises|assert_raises|assertThrows|Throws\w*)\b[(<].*\b(Assertion\w*|BaseException|Throwable)\b",
        r"|\bsuppress\(.*\bException\b|\A(let _\w* = |_ = )?[\w:]*(catch_unwind|runCatching)\b",
    ));
    heads(source, at).any(|head| ABSORBS.is_match(head))
        || source
            .layout
            .around(at)
            .any(|block| has_silent_handler(source, block))
}

fn has_silent_handler(source: &Source, block: &Block) -> bool {
    static HANDLER: Rx = rx(r"\A[).\s]*(except|catch|rescue)\b");
    static PASSES_ON: Rx = rx(r"\.(append|push|add|Add)\(");
    let Source {
        layout, language, ..
    } = source;
    let mut end = block.span.end;
    // A handler does not guard the one before it.
    if HANDLER.is_match(layout.head(block, end)) {
        return false;
    }
    while let Some(next) = layout.block_from(end) {
        let head = layout.code(end..next.head.end.min(end + REACH)).trim();
        let is_outer = layout.indented && layout.lead(next.head.start).is_empty() && {
            let indent = |block: &Block| block.head.start - layout.back_to(block.head.start, b"\n");
            indent(next) != indent(block)
        };
        if is_outer || !HANDLER.is_match(head) || head.contains(';') {
            break;
        }
        if language.catches.is_match(head) {
            let body = layout.code(next.span.start..next.span.end.min(next.span.start + 4 * REACH));
            return ![&language.failure, &language.assertion, &PASSES_ON]
                .iter()
                .any(|fails| fails.is_match(body));
        }
        end = next.span.end;
    }
    false
}

/// The stretches of code that a `return` or `continue` before them may leave out, and whether it surely does.
pub fn left_out(source: &Source) -> Vec<(Range<usize>, bool)> {
    static LEAVES: Rx = rx(r"\b(return|continue)\b|^[ \t]*(next|break)[ \t]*(;|$|if |unless )");
    let Source {
        layout, language, ..
    } = source;
    let stretch = |found: Range<usize>| {
        let at = layout.skip_space(found.start);
        let item = source
            .items_around(at)
            .next()
            .filter(|item| item.kind != Kind::Group)?;
        let own = layout
            .around(at)
            .find(|block| block.head.end <= at && !ALWAYS.is_match(layout.head(block, at)))?;
        let end = layout.statement_end(at);
        let is_return = layout.code(at..end).starts_with("return");
        let is_conditional = is_conditional(source, at);
        if !is_conditional && !CLOSURE.is_match(layout.lead(at)) {
            return Some((end..own.span.end.min(item.span.end), true));
        }
        // To leave after a verdict is to report it.
        let branch = layout.code(own.span.start.max(at.saturating_sub(REACH))..end.min(at + REACH));
        let is_branch =
            layout.lead(at).is_empty() || !layout.indented && own.span.start > item.body;
        let reported = if is_branch {
            branch
        } else {
            layout.code(at..end)
        };
        if !is_return
            || language.failure.is_match(reported)
            || language.assertion.is_match(reported)
        {
            return None;
        }
        Some((
            end..function(layout, at)
                .map_or(item.span.end, |block| block.span.end)
                .min(item.span.end),
            false,
        ))
    };
    LEAVES.all(&layout.code).filter_map(stretch).collect()
}

/// Whether the declaration at `at` is under `if False` or the like.
pub fn is_switched_off(layout: &Layout, at: usize) -> bool {
    NEVER.is_match(layout.lead(at).trim())
        || layout
            .around(at)
            .any(|block| NEVER.is_match(layout.head(block, at)))
}
