//! Finds what skips a test, focuses on it, excuses its failure or compiles it out.

use std::{collections::BTreeMap, ops::Range};

use super::{
    Source,
    assertions::is_constant,
    flow,
    layout::{REACH, is_word, normal},
    lexer::Syntax,
    outline::{Item, Kind},
};
use crate::rx::{Rx, rx};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    Skip,
    Focus,
    ExpectFailure,
    ExpectThrow,
    CompileOut,
}

#[derive(Clone)]
pub struct Mark {
    pub at: usize,
    pub line: usize,
    pub effect: Effect,
    pub is_conditional: bool,
    pub text: String,
}

/// Names that stand for a mark: `slow = pytest.mark.skip`, or a helper or fixture that skips.
pub type Aliases = BTreeMap<String, Mark>;

/// The marks written out in a file.
pub fn find(source: &Source) -> Vec<Mark> {
    static HARMLESS: Rx = rx(r"\A#!?\[\s*cfg(\((test|doctest|not\(miri\))\)|_attr\(miri\b)");
    static NEVER_BUILT: Rx = rx(
        r"\A#if +(false|0)\b|\b(any\(\s*\)|not\(test\)|not\(all\(\)\)|FALSE|false|never|ignore)",
    );
    let Source {
        layout, language, ..
    } = source;
    let patterns = [
        (&language.skip, Effect::Skip, false),
        (&language.skip_if, Effect::Skip, true),
        (&language.focus, Effect::Focus, false),
        (&language.expect_failure, Effect::ExpectFailure, false),
        (&language.expect_throw, Effect::ExpectThrow, false),
        (&language.compile_if, Effect::CompileOut, true),
    ];
    let mut marks = Vec::new();
    for (pattern, effect, takes_condition) in patterns {
        for found in pattern.all(&layout.code) {
            let at = layout.skip_space(found.start).min(found.end - 1);
            let end = if layout.code(at..found.end).contains('#') && layout.byte(at + 1) == b'[' {
                layout.step(at + 1)
            } else {
                layout.statement_end(at).max(found.end).min(at + REACH)
            };
            let code = layout.code(at..end);
            let condition =
                first_argument(source, found.end).filter(|_| !code.starts_with(['#', '"']));
            let is_conditional = match effect {
                Effect::CompileOut => !NEVER_BUILT.is_match(code),
                Effect::ExpectFailure
                    if condition.is_some_and(|condition| !is_constant(condition)) =>
                {
                    true
                }
                _ if takes_condition => {
                    !condition.is_some_and(|first| is_constant(first) && !first.contains('"'))
                }
                _ => flow::is_conditional(source, at) || condition.is_some_and(is_platform),
            };
            let is_one_case = is_conditional && layout.lead(at).contains("marks=");
            if !HARMLESS.is_match(code) && !is_one_case && !is_option_of_a_call(source, at, code) {
                marks.push(Mark {
                    at,
                    line: layout.line(at),
                    effect,
                    is_conditional,
                    text: normal(code),
                });
            }
        }
    }
    if language.syntax == Syntax::Go {
        let tags = source.comments(0..layout.code.find("package ").unwrap_or(0));
        let tag = tags
            .into_iter()
            .find(|(_, tag)| tag.starts_with("//go:build") || tag.starts_with("// +build"));
        marks.extend(tag.map(|(at, tag)| Mark {
            at,
            line: layout.line(at),
            effect: Effect::CompileOut,
            is_conditional: !NEVER_BUILT.is_match(tag),
            text: normal(tag),
        }));
    }
    marks.sort_by_key(|mark| mark.at);
    marks
}

fn is_platform(condition: &str) -> bool {
    condition.contains("process.")
}

/// `{ skip: true }` and the like are marks only in the head of a test or a group.
fn is_option_of_a_call(source: &Source, at: usize, code: &str) -> bool {
    static OPTION: Rx = rx(r"\A(\x22|[(,]|\w+\s*[:=])");
    OPTION.is_match(code)
        && !code.starts_with("__")
        && source
            .items_around(at)
            .next()
            .is_none_or(|item| at >= item.body)
}

fn first_argument<'a>(source: &'a Source, open: usize) -> Option<&'a str> {
    let layout = &source.layout;
    let arguments =
        (layout.byte(open) == b'(').then(|| layout.arguments(open + 1..layout.step(open) - 1))?;
    Some(layout.code(arguments.first()?.clone()))
}

/// Whom a mark applies to.
pub enum Target<'a> {
    Item(&'a Item),
    File,
    /// Whatever mentions this name.
    Alias(&'a str),
    Nothing,
}

pub fn target<'a>(source: &'a Source, mark: &Mark) -> Target<'a> {
    static SET_UP: Rx = rx(
        r"(?i)\bautouse\s*=\s*True|\b(set_?up\w*|TestMain|init)\s*(\(|$)|@Before|\[\w*(SetUp|Initialize)",
    );
    static ASSIGNED: Rx = rx(r"\A((export|const|let|var) +)*\w+ *=[^=]");
    let layout = &source.layout;
    let around: Vec<_> = source.items_around(mark.at).collect();
    let is_attribute = mark.text.starts_with("# [") || mark.text.starts_with("# if");
    let scope = around
        .iter()
        .find(|item| item.kind == Kind::Group)
        .map_or(Target::File, |item| Target::Item(item));
    if let Some(item) = around
        .iter()
        .find(|item| item.kind == Kind::Test || (item.kind == Kind::Group && mark.at < item.body))
    {
        return Target::Item(item);
    }
    if is_attribute {
        return Target::Nothing;
    }
    if let Some(function) = around.iter().rfind(|item| item.kind == Kind::Function) {
        return if SET_UP.is_match(source.head(function)) {
            scope
        } else {
            Target::Alias(&function.name)
        };
    }
    let start = layout
        .around(mark.at)
        .next()
        .filter(|_| layout.indented)
        .map(|line| line.head.start);
    let start = start.unwrap_or_else(|| mark.at - layout.lead(mark.at).len());
    let statement = layout.code(start..layout.statement_end(start));
    let name = if statement.starts_with("from ") || statement.starts_with("import ") {
        statement
            .rsplit_once(" as ")
            .map_or("", |(_, name)| name.trim())
    } else if let Some(assigned) = ASSIGNED.find(statement) {
        statement[..assigned.end - 2]
            .rsplit(|next| !is_word(next))
            .find(|word| !word.is_empty())
            .unwrap_or("")
    } else {
        return scope;
    };
    match name {
        "" => Target::Nothing,
        "pytestmark" | "__test__" | "__unittest_skip__" => scope,
        _ => Target::Alias(name),
    }
}

/// The places where a file mentions an alias, as marks.
pub fn uses(source: &Source, aliases: &Aliases) -> Vec<Mark> {
    static WORD: Rx = rx(r"\w+");
    let layout = &source.layout;
    let used = |word: Range<usize>| {
        let mark = aliases.get(layout.code(word.clone()))?;
        let is_conditional = mark.is_conditional || flow::is_conditional(source, word.start);
        let is_import = ["import ", "from "]
            .iter()
            .any(|keyword| layout.lead(word.start).starts_with(keyword));
        (!is_import).then(|| Mark {
            at: word.start,
            line: layout.line(word.start),
            is_conditional,
            ..mark.clone()
        })
    };
    if aliases.is_empty() {
        Vec::new()
    } else {
        WORD.all(&layout.code).filter_map(used).collect()
    }
}
