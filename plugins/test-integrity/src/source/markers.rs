//! Finds markers: the attributes, decorators and calls that skip a test, focus on it, allow it to
//! fail or compile it out.

use std::{collections::BTreeMap, ops::Range};

use super::{
    Source, flow,
    layout::{Layout, MAX_SCAN},
    lexer::Syntax,
    outline::{Item, Kind},
    tautology::is_constant,
    tokens::{last_word, normalize},
};
use crate::lazy_regex::{LazyRegex, regex};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Skip,
    Focus,
    ExpectFailure,
    ExpectThrow,
    CompileOut,
}

#[derive(Clone)]
pub struct Marker {
    pub at: usize,
    pub line: usize,
    pub effect: Effect,
    pub is_conditional: bool,
    /// The normalized text, which identifies the marker across revisions.
    pub text: String,
}

impl Marker {
    /// Returns whether this marker keeps its test from ever failing the run.
    pub fn disables_test(&self) -> bool {
        !self.is_conditional
            && matches!(
                self.effect,
                Effect::Skip | Effect::ExpectFailure | Effect::CompileOut
            )
    }
}

/// The names that stand for a marker, such as `slow` after `slow = pytest.mark.skip`, or a helper
/// or fixture that skips.
pub type Aliases = BTreeMap<String, Marker>;

static NEVER_BUILT: LazyRegex =
    regex(r"\A#if +(false|0)\b|\b(any\(\s*\)|not\(test\)|not\(all\(\)\)|FALSE|false|never|ignore)");

/// Returns the markers that are written out in a file, sorted by offset.
pub(super) fn find(source: &Source) -> Vec<Marker> {
    let language = source.language;
    // The last column says whether the marker takes a condition as its argument.
    let patterns = [
        (&language.skip, Effect::Skip, false),
        (&language.skip_if, Effect::Skip, true),
        (&language.focus, Effect::Focus, false),
        (&language.expect_failure, Effect::ExpectFailure, false),
        (&language.expect_throw, Effect::ExpectThrow, false),
        (&language.compile_if, Effect::CompileOut, true),
    ];
    let mut markers = Vec::new();
    for (pattern, effect, takes_condition) in patterns {
        for found in pattern.find_all(&source.layout.code) {
            markers.extend(parse(source, found, effect, takes_condition));
        }
    }
    if language.syntax == Syntax::Go {
        markers.extend(go_build_tag(source));
    }
    markers.sort_by_key(|marker| marker.at);
    markers
}

/// Returns `None` if the match turns out not to affect a whole test.
fn parse(
    source: &Source,
    found: Range<usize>,
    effect: Effect,
    takes_condition: bool,
) -> Option<Marker> {
    static HARMLESS: LazyRegex =
        regex(r"\A#!?\[\s*cfg(\((test|doctest|not\(miri\))\)|_attr\(miri\b)");
    let layout = &source.layout;
    let at = layout.skip_space(found.start).min(found.end - 1);
    let is_rust_attribute = layout.code(at..found.end).contains('#') && layout.byte(at + 1) == b'[';
    let end = if is_rust_attribute {
        layout.step(at + 1)
    } else {
        layout.statement_end(at).max(found.end).min(at + MAX_SCAN)
    };
    let code = layout.code(at..end);

    let argument = if code.starts_with(['#', '"']) {
        None
    } else {
        first_argument(layout, found.end)
    };
    let is_conditional = match effect {
        Effect::CompileOut => !NEVER_BUILT.is_match(code),
        Effect::ExpectFailure if argument.is_some_and(|argument| !is_constant(argument)) => true,
        _ if takes_condition => !argument.is_some_and(is_constant_condition),
        _ => flow::is_conditional(source, at) || argument.is_some_and(tests_platform),
    };
    let is_for_one_case = is_conditional && layout.prefix(at).contains("marks=");
    if HARMLESS.is_match(code) || is_for_one_case || is_unrelated_option(source, at, code) {
        return None;
    }
    Some(Marker {
        at,
        line: layout.line(at),
        effect,
        is_conditional,
        text: normalize(code),
    })
}

fn go_build_tag(source: &Source) -> Option<Marker> {
    let package = source.layout.code.find("package ").unwrap_or(0);
    let is_build_tag =
        |comment: &str| comment.starts_with("//go:build") || comment.starts_with("// +build");
    let (at, tag) = source
        .comments(0..package)
        .find(|(_, comment)| is_build_tag(comment))?;
    Some(Marker {
        at,
        line: source.layout.line(at),
        effect: Effect::CompileOut,
        is_conditional: !NEVER_BUILT.is_match(tag),
        text: normalize(tag),
    })
}

/// A string does not count as a constant here, because pytest evaluates it as an expression.
fn is_constant_condition(condition: &str) -> bool {
    is_constant(condition) && !condition.contains('"')
}

fn tests_platform(condition: &str) -> bool {
    condition.contains("process.")
}

/// Returns whether `code` is an option such as `{ skip: true }` outside the head of a test or a
/// group, where it belongs to some other call.
fn is_unrelated_option(source: &Source, at: usize, code: &str) -> bool {
    static OPTION: LazyRegex = regex(r"\A(\x22|[(,]|\w+\s*[:=])");
    let is_option = OPTION.is_match(code) && !code.starts_with("__");
    is_option && source.innermost_item(at).is_none_or(|item| at >= item.body)
}

fn first_argument(layout: &Layout, open: usize) -> Option<&str> {
    if layout.byte(open) != b'(' {
        return None;
    }
    let arguments = layout.arguments(open + 1..layout.step(open) - 1);
    Some(layout.code(arguments.first()?.clone()))
}

/// What a marker applies to.
pub enum Target<'a> {
    Item(&'a Item),
    File,
    /// The marker applies to whatever mentions this name.
    Alias(&'a str),
    Nothing,
}

pub fn target<'a>(source: &'a Source, marker: &Marker) -> Target<'a> {
    static SET_UP: LazyRegex = regex(
        r"(?i)\bautouse\s*=\s*True|\b(set_?up\w*|TestMain|init)\s*(\(|$)|@Before|\[\w*(SetUp|Initialize)",
    );
    let around: Vec<_> = source.items_around(marker.at).collect();
    let is_marked = |item: &Item| match item.kind {
        Kind::Test => true,
        Kind::Group => marker.at < item.body,
        Kind::Function => false,
    };
    if let Some(item) = around.iter().find(|item| is_marked(item)) {
        return Target::Item(item);
    }
    let is_attribute = marker.text.starts_with("# [") || marker.text.starts_with("# if");
    if is_attribute {
        return Target::Nothing;
    }

    let group = around.iter().find(|item| item.kind == Kind::Group);
    let enclosing_scope = group.map_or(Target::File, |group| Target::Item(group));
    if let Some(function) = around.iter().rfind(|item| item.kind == Kind::Function) {
        // A set-up function runs before every test in its scope, without being mentioned.
        if function.is_hook() || SET_UP.is_match(source.head(function)) {
            return enclosing_scope;
        }
        return Target::Alias(&function.name);
    }
    match bound_name(&source.layout, marker.at) {
        None | Some("pytestmark" | "__test__" | "__unittest_skip__") => enclosing_scope,
        Some("") => Target::Nothing,
        Some(name) => Target::Alias(name),
    }
}

/// Returns the name that the statement at `at` assigns to, or imports something as. The name is
/// empty for an import without `as`, and `None` for any other kind of statement.
fn bound_name(layout: &Layout, at: usize) -> Option<&str> {
    static ASSIGNMENT: LazyRegex = regex(r"\A((export|const|let|var) +)*\w+ *=[^=]");
    let start = match layout.blocks_around(at).next() {
        Some(logical_line) if layout.indented => logical_line.head.start,
        _ => layout.prefix_start(at),
    };
    let statement = layout.code(start..layout.statement_end(start).min(start + 10 * MAX_SCAN));
    if is_import(statement) {
        let renamed = statement.rsplit_once(" as ");
        return Some(renamed.map_or("", |(_, name)| name.trim()));
    }
    let assignment = ASSIGNMENT.find(statement)?;
    let left_side = &statement[..assignment.end - 2];
    Some(last_word(left_side).unwrap_or(""))
}

fn is_import(statement: &str) -> bool {
    statement.starts_with("from ") || statement.starts_with("import ")
}

/// Returns a marker for each place where `source` mentions an alias.
pub fn alias_uses(source: &Source, aliases: &Aliases) -> Vec<Marker> {
    static WORD: LazyRegex = regex(r"\w+");
    if aliases.is_empty() {
        return Vec::new();
    }
    let layout = &source.layout;
    let mut markers = Vec::new();
    for word in WORD.find_all(&layout.code) {
        let at = word.start;
        if let Some(marker) = aliases.get(layout.code(word))
            && !is_import(layout.prefix(at))
        {
            markers.push(Marker {
                at,
                line: layout.line(at),
                is_conditional: marker.is_conditional || flow::is_conditional(source, at),
                ..marker.clone()
            });
        }
    }
    markers
}
