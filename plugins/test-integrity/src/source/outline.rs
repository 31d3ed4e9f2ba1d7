//! Finds the tests, groups and other functions of a file.

use std::ops::Range;

use super::layout::{DEPTH, Layout, REACH, is_word, normal};
use crate::{
    languages::Language,
    rx::{Rx, rx},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Test,
    Group,
    Function,
}

pub struct Item {
    pub kind: Kind,
    pub name: String,
    /// Where it is declared, after its attributes.
    pub at: usize,
    /// From its first attribute to the end of its body.
    pub span: Range<usize>,
    pub body: usize,
    pub parent: Option<usize>,
}

pub fn items(layout: &Layout, language: &Language) -> Vec<Item> {
    let mut found = Vec::new();
    for (pattern, kind) in [
        (&language.function, Kind::Function),
        (&language.group, Kind::Group),
    ] {
        found.extend(
            pattern
                .all(&layout.code)
                .filter_map(|range| declared(layout, range, kind)),
        );
    }
    for item in &mut found {
        let is_test = || {
            language
                .test
                .is_match(layout.code(item.span.start..item.body))
        };
        if item.kind == Kind::Function && item.name != "TestMain" && is_test() {
            item.kind = Kind::Test;
        }
    }
    for (pattern, kind) in [
        (&language.group_call, Kind::Group),
        (&language.test_call, Kind::Test),
    ] {
        found.extend(
            pattern
                .all(&layout.code)
                .filter_map(|range| called(layout, range, kind)),
        );
    }
    found.sort_by_key(|item| item.span.start);
    // `test.describe(...)` reads as both, and is a group.
    found.dedup_by_key(|item| item.at);

    let mut items: Vec<Item> = Vec::new();
    let mut open: Vec<usize> = Vec::new();
    for item in found {
        while open
            .pop_if(|index| items[*index].span.end <= item.at)
            .is_some()
        {}
        if open.len() < DEPTH {
            items.push(Item {
                parent: open.last().copied(),
                ..item
            });
            open.push(items.len() - 1);
        }
    }
    items
}

fn trimmed(layout: &Layout, range: Range<usize>) -> Range<usize> {
    layout.skip_space(range.start)..range.end
}

fn declared(layout: &Layout, range: Range<usize>, kind: Kind) -> Option<Item> {
    let Range { start: at, end } = trimmed(layout, range);
    let declaration = layout.code(at..end);
    if declaration == "#if" {
        return Some(directive(layout, at));
    }
    let from = end - usize::from(declaration.ends_with(['(', '"']));
    let name = if declaration.ends_with('"') {
        title(layout, from..layout.step(from))
    } else {
        declaration
            .split('=')
            .next()?
            .rsplit(|next| !is_word(next))
            .find(|word| !word.is_empty())?
            .to_owned()
    };
    let (span, body) = if layout.indented {
        let block = layout.around(at).next()?;
        let colon = layout
            .walk(from)
            .take_while(|&at| at < block.head.end)
            .find(|&at| layout.byte(at) == b':');
        let mut start = block.span.start;
        while let Some(decorator) = layout
            .block_before(start)
            .filter(|line| layout.byte(line.head.start) == b'@')
        {
            start = decorator.head.start;
        }
        (start..block.span.end, colon.unwrap_or(block.head.end))
    } else {
        let is_arrow = declaration.ends_with("=>");
        let body = if is_arrow {
            from
        } else {
            layout
                .walk(from)
                .find(|&at| b"{=;}".contains(&layout.byte(at)))?
        };
        let end = match layout.byte(body) {
            b'{' => layout.step(body),
            b';' | b'}' if !is_arrow => body,
            _ => layout.statement_end(
                layout.skip_space(body + if layout.byte(body + 1) == b'>' { 2 } else { 1 }),
            ),
        };
        (attributes_start(layout, at)..end, body)
    };
    Some(Item {
        kind,
        name,
        at,
        span,
        body,
        parent: None,
    })
}

/// Takes in the lines of attributes and annotations above `at`.
fn attributes_start(layout: &Layout, at: usize) -> usize {
    let mut start = layout.back_to(at, b"\n;{}(");
    let mut line = start;
    while line > 0 && layout.byte(line - 1) == b'\n' {
        line = layout.back_to(line - 1, b"\n;{}");
        let content = layout.code(line..start).trim_start();
        if content.starts_with(['@', '[']) || content.starts_with("#[") {
            start = line;
        } else if !content.is_empty() || start - line > 8 * REACH {
            break;
        }
    }
    start
}

/// C#'s `#if` holds tests as a group does.
fn directive(layout: &Layout, at: usize) -> Item {
    static NEXT: Rx = rx(r"#(endif|if)\b");
    let body = layout.statement_end(at);
    let end = NEXT
        .find(&layout.code[body..])
        .map_or(layout.code.len(), |next| body + next.start);
    Item {
        kind: Kind::Group,
        name: String::new(),
        at,
        span: at..end,
        body,
        parent: None,
    }
}

fn title(layout: &Layout, range: Range<usize>) -> String {
    let text = layout.text(range.start..range.end.min(range.start + REACH));
    text.split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
        .replace(['"', '\'', '`', '\\'], "")
}

fn called(layout: &Layout, range: Range<usize>, kind: Kind) -> Option<Item> {
    static NOT_A_TEST: Rx =
        rx(r"\.(before\w*|after\w*|use|extend|step|configure|setTimeout|teardown|plan)\b");
    let Range { start: at, end } = trimmed(layout, range);
    if layout.indented {
        let block = layout.around(at).next()?;
        let first = layout.skip_space(end + usize::from(layout.byte(end) == b'('));
        let name = match layout.byte(first) {
            b'=' | b'.' => return None,
            b'"' => title(layout, first..layout.step(first)),
            _ => normal(layout.text(first..block.head.end)),
        };
        let brace = layout
            .walk(end)
            .take_while(|&at| at < block.head.end)
            .find(|&at| layout.byte(at) == b'{');
        return Some(Item {
            kind,
            name,
            at,
            span: block.span.clone(),
            body: brace.unwrap_or(block.head.end),
            parent: None,
        });
    }
    let is_member = at > 0 && layout.byte(at - 1) == b'.';
    if is_member
        || NOT_A_TEST.is_match(layout.code(at..end))
        || layout.lead(at).ends_with("function ")
    {
        return None;
    }
    // In `test.each(table)(name, body)`, the last call is the one.
    let mut open = end + usize::from(layout.byte(end) == b' ');
    while layout.byte(layout.step(open)) == b'(' && b"(\"".contains(&layout.byte(open)) {
        open = layout.step(open);
    }
    if layout.byte(open) != b'(' {
        return None;
    }
    let mut end = layout.step(open);
    let arguments = layout.arguments(open + 1..end - 1);
    let first = trimmed(layout, arguments.first()?.clone());
    let has_title = layout.byte(first.start) == b'"';
    let callback = arguments
        .iter()
        .skip(1)
        .map(|argument| layout.skip_space(argument.start));
    let body = match callback.into_iter().find(|&at| layout.byte(at) != b'{') {
        Some(body) => body,
        None if has_title && layout.code(end..end + 2) == " {" => {
            let body = end + 1;
            end = layout.step(body);
            body
        }
        None if has_title && layout.lead(at).is_empty() => end,
        None => return None,
    };
    Some(Item {
        kind,
        name: title(layout, first),
        at,
        span: at..end,
        body,
        parent: None,
    })
}
