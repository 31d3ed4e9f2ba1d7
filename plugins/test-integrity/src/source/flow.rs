//! Control flow: whether a piece of code is reached, and whether its failure propagates.

use std::ops::Range;

use super::{
    Source,
    blocks::Block,
    layout::{Layout, MAX_SCAN, truncate},
    outline::Kind,
};
use crate::lazy_regex::{LazyRegex, regex};

static CONDITION: LazyRegex = regex(
    r"\A(if|elif|elsif|else|unless|case|switch|match|when|except|catch|rescue)\b|(&&|\|\||\?|\band|\bor)\z",
);
static ALWAYS_FALSE: LazyRegex = regex(concat!(
    r"\A((else )?if|elif|elsif|while)\s*\(?\s*(false|False|0|None|nil|null|undefined|not True|!true|!1|1 *===? *[02]|0 *===? *1",
    r"|cfg!\(any\(\)\)|(typing\.)?TYPE_CHECKING)\s*(\)|:|\z|&&|and\b)|\Aunless true\b|\A(false|False) *(&&|and)",
    r"|\A(else )?(if|elif)\b[^|]*(&& *false|and False)\s*[):]?\s*\z",
    r"|\Aif\b.*; *false *(&&|\z)",
    r"|\Afor\b.*\b(in|of) *(\[\s*\]|\(\)|range\(0\)|0\.\.0)\s*[):]?\s*\z",
));
static ALWAYS_TRUE: LazyRegex = regex(r"\bif\s*\(?\s*(true|True|1)\s*[):]?\s*\z");
static FUNCTION_HEAD: LazyRegex =
    regex(r"(=>|\|)\z|\b(def|function|func|fn|fun|lambda|void)\b|\)\s*->\z");

/// Lists the code that may control whether `at` runs: the start of its own statement, and the heads
/// of the blocks around it in its function.
fn controlling_heads<'a>(source: &'a Source, at: usize) -> impl Iterator<Item = &'a str> {
    let layout = &source.layout;
    let function_start = source.enclosing_function(at).map_or(0, |item| item.at);
    let block_heads = layout
        .blocks_around(at)
        .take_while(move |block| block.span.start >= function_start)
        .map(move |block| layout.head(block, at));
    std::iter::once(layout.prefix(at).trim())
        .chain(braceless_if_above(layout, at))
        .chain(block_heads)
}

/// Returns the line above `at` if it is an `if (...)` whose body has no braces.
fn braceless_if_above(layout: &Layout, at: usize) -> Option<&str> {
    let line_start = layout.line_start(at);
    if layout.indented || line_start == 0 {
        return None;
    }
    let above = layout.prefix(line_start - 1).trim();
    let is_if = above.starts_with("if") && above.ends_with(')') && above.matches('(').count() == 1;
    is_if.then_some(above)
}

fn rest_of_statement(layout: &Layout, at: usize) -> &str {
    let rest = truncate(at..layout.statement_end(at), MAX_SCAN);
    layout.code(rest).trim_end()
}

/// Returns whether the statement at `at` is under a condition that is always false.
pub fn is_never_run(source: &Source, at: usize) -> bool {
    static FALSE_MODIFIER: LazyRegex = regex(r" (if (false|nil)|unless true)\z");
    controlling_heads(source, at).any(|head| ALWAYS_FALSE.is_match(head))
        || FALSE_MODIFIER.is_match(rest_of_statement(&source.layout, at))
}

/// Returns whether the declaration at `at` is under a condition that is always false.
pub fn is_never_declared(layout: &Layout, at: usize) -> bool {
    ALWAYS_FALSE.is_match(layout.prefix(at).trim())
        || layout
            .heads_around(at)
            .any(|head| ALWAYS_FALSE.is_match(head))
}

pub fn is_conditional(source: &Source, at: usize) -> bool {
    static MODIFIER: LazyRegex = regex(r" (if|unless) ");
    let is_condition = |head| CONDITION.is_match(head) && !ALWAYS_TRUE.is_match(head);
    if controlling_heads(source, at).any(is_condition) {
        return true;
    }
    let rest = rest_of_statement(&source.layout, at);
    source.layout.indented && MODIFIER.is_match(rest) && !ALWAYS_TRUE.is_match(rest)
}

/// Finds the `if` that decides whether the statement at `at` runs.
pub fn condition(layout: &Layout, at: usize) -> Option<Range<usize>> {
    if CONDITION.is_match(layout.prefix(at)) {
        return Some(layout.prefix_start(at)..at);
    }
    let block = layout
        .blocks_around(at)
        .find(|block| block.head.end <= at)?;
    let is_condition = CONDITION.is_match(layout.head(block, at));
    is_condition.then(|| block.head.clone())
}

/// Returns the block of the innermost function or closure around `at`.
pub fn function_block(layout: &Layout, at: usize) -> Option<&Block> {
    layout.blocks_around(at).find(|block| {
        let head = layout.head(block, at);
        FUNCTION_HEAD.is_match(head) || head.ends_with('|') || head.ends_with(" do")
    })
}

/// Returns whether something catches a failure at `at`, and neither throws it again nor fails in
/// its place.
pub fn is_swallowed(source: &Source, at: usize) -> bool {
    static CATCHING_CALL: LazyRegex = regex(concat!(
        r"\b(suppress|raises|assertRaises|assert_raises|assertThrows|Throws\w*)\b[(<].*\b(Assertion\w*|BaseException|Throwable)\b",
        r"|\bsuppress\(.*\bException\b|\A(let _\w* = |_ = )?[\w:]*(catch_unwind|runCatching)\b",
    ));
    let mut blocks = source.layout.blocks_around(at);
    controlling_heads(source, at).any(|head| CATCHING_CALL.is_match(head))
        || blocks.any(|block| has_silent_handler(source, block))
}

/// Returns whether `block` is followed by a handler that catches a failed assertion and does
/// nothing about it.
fn has_silent_handler(source: &Source, block: &Block) -> bool {
    static HANDLER: LazyRegex = regex(r"\A[).\s]*(except|catch|rescue)\b");
    static COLLECTS_ERROR: LazyRegex = regex(r"\.(append|push|add|Add)\(");
    let layout = &source.layout;
    let language = source.language;
    let indent = |block: &Block| block.head.start - layout.line_start(block.head.start);
    let mut end = block.span.end;
    // If the block is itself a handler, the handlers after it do not catch what it throws.
    if HANDLER.is_match(layout.head(block, end)) {
        return false;
    }
    while let Some(next) = layout.next_block(end) {
        let head = layout.code(truncate(end..next.head.end, MAX_SCAN)).trim();
        let is_at_other_level = layout.indented
            && layout.prefix(next.head.start).is_empty()
            && indent(next) != indent(block);
        if is_at_other_level || !HANDLER.is_match(head) || head.contains(';') {
            break;
        }
        if language.catches.is_match(head) {
            let body = layout.code(truncate(next.span.clone(), 4 * MAX_SCAN));
            return !language.has_assertion(body) && !COLLECTS_ERROR.is_match(body);
        }
        end = next.span.end;
    }
    false
}

/// Code that a `return`, `continue` or `break` before it jumps over.
pub struct Bypassed {
    pub range: Range<usize>,
    /// Whether the jump is unconditional.
    pub is_certain: bool,
}

/// Lists the bypassed code of a file, in the order of the jumps.
pub fn bypassed_code(source: &Source) -> Vec<Bypassed> {
    static JUMP: LazyRegex =
        regex(r"\b(return|continue)\b|^[ \t]*(next|break)[ \t]*(;|$|if |unless )");
    let layout = &source.layout;
    JUMP.find_all(&layout.code)
        .filter_map(|jump| bypassed_by(source, layout.skip_space(jump.start)))
        .collect()
}

fn bypassed_by(source: &Source, jump: usize) -> Option<Bypassed> {
    let layout = &source.layout;
    let function = source.innermost_item(jump)?;
    if function.kind == Kind::Group {
        return None;
    }
    let block = layout
        .blocks_around(jump)
        .find(|block| block.head.end <= jump && !ALWAYS_TRUE.is_match(layout.head(block, jump)))?;
    let jump_end = layout.statement_end(jump);
    let prefix = layout.prefix(jump);
    if !is_conditional(source, jump) && !FUNCTION_HEAD.is_match(prefix) {
        return Some(Bypassed {
            range: jump_end..block.span.end.min(function.span.end),
            is_certain: true,
        });
    }

    let statement = layout.code(truncate(jump..jump_end, 10 * MAX_SCAN));
    if !statement.starts_with("return") {
        return None;
    }
    // A branch that asserts or fails before it returns has reported its result, and hides nothing.
    let has_own_block = prefix.is_empty() || (!layout.indented && block.span.start > function.body);
    let branch = if has_own_block {
        let start = block.span.start.max(jump.saturating_sub(MAX_SCAN));
        layout.code(start..jump_end.min(jump + MAX_SCAN))
    } else {
        statement
    };
    if source.language.has_assertion(branch) {
        return None;
    }
    let end = match function_block(layout, jump) {
        Some(closure) => closure.span.end.min(function.span.end),
        None => function.span.end,
    };
    Some(Bypassed {
        range: jump_end..end,
        is_certain: false,
    })
}
