//! Finds the tests, groups and other functions of a file.

use std::ops::Range;

use super::{
    layout::{Layout, MAX_DEPTH, MAX_SCAN, truncate},
    lexer::Syntax,
    tokens::{last_word, normalize},
};
use crate::{
    languages::Language,
    lazy_regex::{LazyRegex, regex},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Test,
    /// A class, a module or a `describe` block.
    Group,
    /// A function that is not a test.
    Function,
}

pub struct Item {
    pub kind: Kind,
    pub name: String,
    /// The offset of its declaration, after any attributes.
    pub at: usize,
    /// The range from its first attribute to the end of its body.
    pub span: Range<usize>,
    /// The offset at which its body starts.
    pub body: usize,
    /// The index of the enclosing item.
    pub parent: Option<usize>,
}

impl Item {
    /// Returns whether this is a hook such as `beforeEach`, which the runner calls by itself.
    pub fn is_hook(&self) -> bool {
        static NAME: LazyRegex = regex(r"\A(before|after)(Each|All)?\z");
        NAME.is_match(&self.name)
    }

    pub fn body_range(&self) -> Range<usize> {
        self.body..self.span.end
    }
}

/// Returns the items of a file, sorted by where they start.
pub fn items(layout: &Layout, language: &Language) -> Vec<Item> {
    let mut items = Vec::new();
    for found in language.function.find_all(&layout.code) {
        items.extend(parse_declaration(layout, found, Kind::Function));
    }
    for found in language.group.find_all(&layout.code) {
        items.extend(parse_declaration(layout, found, Kind::Group));
    }
    for found in language.group_call.find_all(&layout.code) {
        items.extend(parse_call(layout, found, Kind::Group));
    }
    for found in language.test_call.find_all(&layout.code) {
        items.extend(parse_call(layout, found, Kind::Test));
    }
    if language.syntax == Syntax::JavaScript {
        items.extend(hooks(layout));
    }
    items.sort_by_key(|item| item.span.start);
    // `test.describe(...)` matches as a group and as a test. The sort is stable, so this keeps the
    // group.
    items.dedup_by_key(|item| item.at);
    // Heads may nest, so they are searched only once the depth is limited.
    let mut items = link_parents(items);
    for item in &mut items {
        if item.kind == Kind::Function
            && item.name != "TestMain"
            && language
                .test
                .is_match(layout.code(item.span.start..item.body))
        {
            item.kind = Kind::Test;
        }
    }
    items
}

/// Lists the calls such as `beforeEach(...)`, each as a function of that name.
fn hooks(layout: &Layout) -> impl Iterator<Item = Item> {
    static HOOK: LazyRegex = regex(r"^[ \t]*(before|after)(Each|All)?\((async\b|function\b|\()");
    HOOK.find_all(&layout.code).filter_map(|found| {
        let at = layout.skip_space(found.start);
        let (name, _) = layout.code(at..found.end).split_once('(')?;
        let body = at + name.len();
        let extent = Extent {
            span: at..layout.step(body),
            body,
        };
        Some(extent.into_item(Kind::Function, name.to_owned(), at))
    })
}

/// Sets the parent of each item, and drops the items that are nested too deeply.
fn link_parents(sorted: Vec<Item>) -> Vec<Item> {
    let mut items: Vec<Item> = Vec::new();
    let mut open: Vec<usize> = Vec::new();
    for mut item in sorted {
        while open
            .last()
            .is_some_and(|&index| items[index].span.end <= item.at)
        {
            open.pop();
        }
        if open.len() < MAX_DEPTH {
            item.parent = open.last().copied();
            open.push(items.len());
            items.push(item);
        }
    }
    items
}

/// The parts of an [`Item`] that depend on how its language delimits a body.
struct Extent {
    span: Range<usize>,
    body: usize,
}

impl Extent {
    fn into_item(self, kind: Kind, name: String, at: usize) -> Item {
        Item {
            kind,
            name,
            at,
            span: self.span,
            body: self.body,
            parent: None,
        }
    }
}

/// Parses a function, a class or a module. `found` is its declaration, up to its name.
fn parse_declaration(layout: &Layout, found: Range<usize>, kind: Kind) -> Option<Item> {
    let at = layout.skip_space(found.start);
    let declaration = layout.code(at..found.end);
    if declaration == "#if" {
        return Some(parse_if_directive(layout, at));
    }
    // Some patterns take in the bracket or quote that follows the keyword or the name.
    let rest = found.end - usize::from(declaration.ends_with(['(', '"']));
    let name = if declaration.ends_with('"') {
        title(layout, rest..layout.step(rest))
    } else {
        let left_side = declaration.split('=').next()?;
        last_word(left_side)?.to_owned()
    };
    let extent = if layout.indented {
        indented_extent(layout, at, rest)?
    } else {
        braced_extent(layout, at, rest, declaration.ends_with("=>"))?
    };
    Some(extent.into_item(kind, name, at))
}

fn indented_extent(layout: &Layout, at: usize, rest: usize) -> Option<Extent> {
    let block = layout.blocks_around(at).next()?;
    let colon = layout.find_top_level(b':', rest..block.head.end).next();
    let mut start = block.span.start;
    while let Some(decorator) = layout.previous_block(start)
        && layout.byte(decorator.head.start) == b'@'
    {
        start = decorator.head.start;
    }
    Some(Extent {
        span: start..block.span.end,
        body: colon.unwrap_or(block.head.end),
    })
}

fn braced_extent(layout: &Layout, at: usize, rest: usize, is_arrow: bool) -> Option<Extent> {
    let body = if is_arrow {
        rest
    } else {
        layout
            .walk(rest)
            .find(|&at| b"{=;}".contains(&layout.byte(at)))?
    };
    let end = match layout.byte(body) {
        b'{' => layout.step(body),
        b';' | b'}' if !is_arrow => body,
        _ => {
            // The body is an expression, after `=` or `=>`.
            let operator_length = if layout.byte(body + 1) == b'>' { 2 } else { 1 };
            layout.statement_end(layout.skip_space(body + operator_length))
        }
    };
    Some(Extent {
        span: attributes_start(layout, at)..end,
        body,
    })
}

/// Returns where the lines of attributes and annotations above `at` start.
fn attributes_start(layout: &Layout, at: usize) -> usize {
    let mut start = layout.back_to(at, b"\n;{}(");
    let mut line = start;
    for _ in 0..MAX_SCAN {
        if line == 0 || layout.byte(line - 1) != b'\n' {
            break;
        }
        line = layout.statement_start(line - 1);
        let content = layout.code(line..start).trim_start();
        if content.starts_with(['@', '[']) || content.starts_with("#[") {
            start = line;
        } else if !content.is_empty() || start - line > 8 * MAX_SCAN {
            break;
        }
    }
    start
}

/// Parses C#'s `#if` as a group without a name, so that its condition applies to the tests in it.
fn parse_if_directive(layout: &Layout, at: usize) -> Item {
    static NEXT_DIRECTIVE: LazyRegex = regex(r"#(endif|if)\b");
    let body = layout.statement_end(at);
    let end = match NEXT_DIRECTIVE.find(&layout.code[body..]) {
        Some(next) => body + next.start,
        None => layout.code.len(),
    };
    Extent {
        span: at..end,
        body,
    }
    .into_item(Kind::Group, String::new(), at)
}

/// Returns the string in `range` without its quotes, and with its white space collapsed.
fn title(layout: &Layout, range: Range<usize>) -> String {
    let text = layout.text(truncate(range, MAX_SCAN));
    let words: Vec<_> = text.split_whitespace().collect();
    words.join(" ").replace(['"', '\'', '`', '\\'], "")
}

/// Parses a call that declares a test or a group, such as `it("adds", ...)`. `found` is the name of
/// the called function.
fn parse_call(layout: &Layout, found: Range<usize>, kind: Kind) -> Option<Item> {
    let callee = layout.skip_space(found.start)..found.end;
    if layout.indented {
        parse_ruby_call(layout, callee, kind)
    } else {
        parse_parenthesized_call(layout, callee, kind)
    }
}

fn parse_ruby_call(layout: &Layout, callee: Range<usize>, kind: Kind) -> Option<Item> {
    let block = layout.blocks_around(callee.start).next()?;
    let has_parenthesis = layout.byte(callee.end) == b'(';
    let argument = layout.skip_space(callee.end + usize::from(has_parenthesis));
    let name = match layout.byte(argument) {
        // The name is that of a variable, and this is not a call.
        b'=' | b'.' => return None,
        b'"' => title(layout, argument..layout.step(argument)),
        _ => normalize(layout.text(truncate(argument..block.head.end, MAX_SCAN))),
    };
    let brace = layout
        .find_top_level(b'{', callee.end..block.head.end)
        .next();
    let extent = Extent {
        span: block.span.clone(),
        body: brace.unwrap_or(block.head.end),
    };
    Some(extent.into_item(kind, name, callee.start))
}

fn parse_parenthesized_call(layout: &Layout, callee: Range<usize>, kind: Kind) -> Option<Item> {
    static NOT_A_TEST: LazyRegex =
        regex(r"\.(before\w*|after\w*|use|extend|step|configure|setTimeout|teardown|plan)\b");
    let at = callee.start;
    let is_method = at > 0 && layout.byte(at - 1) == b'.';
    let is_definition = layout.prefix(at).ends_with("function ");
    if is_method || is_definition || NOT_A_TEST.is_match(layout.code(callee.clone())) {
        return None;
    }
    // In `test.each(table)(name, body)`, it is the last call that declares the test.
    let mut open = callee.end + usize::from(layout.byte(callee.end) == b' ');
    while layout.byte(layout.step(open)) == b'(' && b"(\"".contains(&layout.byte(open)) {
        open = layout.step(open);
    }
    if layout.byte(open) != b'(' {
        return None;
    }
    let end = layout.step(open);
    let arguments = layout.arguments(open + 1..end - 1);
    let (first, others) = arguments.split_first()?;
    let name = layout.skip_space(first.start)..first.end;
    let has_title = layout.byte(name.start) == b'"';
    // An argument that starts with a brace is an object of options.
    let callback = others
        .iter()
        .map(|argument| layout.skip_space(argument.start))
        .find(|&start| layout.byte(start) != b'{');
    let extent = match callback {
        Some(body) => Extent {
            span: at..end,
            body,
        },
        // Kotlin puts the body after the call, as a trailing lambda.
        None if has_title && layout.code(end..end + 2) == " {" => Extent {
            span: at..layout.step(end + 1),
            body: end + 1,
        },
        // A test may have a title and no body yet.
        None if has_title && layout.prefix(at).is_empty() => Extent {
            span: at..end,
            body: end,
        },
        None => return None,
    };
    Some(extent.into_item(kind, title(layout, name), at))
}
