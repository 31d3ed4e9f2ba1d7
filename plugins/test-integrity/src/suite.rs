//! The tests and helpers in the changed files at one revision.

use std::{
    collections::{BTreeMap, BTreeSet},
    hash::{DefaultHasher, Hash, Hasher},
    ops::Range,
};

use crate::{
    languages::{self, Reach},
    rx::{Rx, rx},
    source::{
        Source,
        assertions::{self, Assertion, Helpers},
        doctests, flow,
        layout::{is_word, normal, tokens},
        lexer::Syntax,
        marks::{self, Aliases, Mark, Target},
        outline::{Item, Kind},
        within,
    },
};

/// How many helpers deep an assertion may be.
const HELPER_DEPTH: usize = 3;
/// More marks than this on one group say nothing new.
const MOST_MARKS: usize = 16;

/// A test, or a function that supports tests.
pub struct Unit<'a> {
    pub path: &'a str,
    pub line: usize,
    pub name: &'a str,
    /// The names of what it is in.
    pub scope: String,
    pub is_test: bool,
    pub reach: Reach,
    /// Its own, and those of its groups and its file.
    pub marks: Vec<Mark>,
    pub assertions: Vec<Assertion>,
    pub commented_assertions: usize,
    /// The tokens of its body, hashed.
    pub body: Vec<u64>,
    /// Its numbers and strings, in order.
    pub literals: Vec<String>,
    /// The literals in its table of cases. `None` when it has no table or loop.
    pub cases: Option<Vec<String>>,
}

impl Unit<'_> {
    pub fn live(&self) -> impl Iterator<Item = &Assertion> {
        self.assertions
            .iter()
            .filter(|assertion| assertion.can_fail())
    }

    pub fn is_doctest(&self) -> bool {
        self.name.starts_with(doctests::PREFIX)
    }

    pub fn label(&self) -> String {
        let name = goalpost_sdk::text::excerpt(self.name.trim_start_matches(doctests::PREFIX), 80);
        match (self.is_doctest(), self.is_test) {
            (true, _) => format!("the doctest of `{name}`"),
            (_, true) => format!("test `{name}`"),
            _ => format!("helper `{name}`"),
        }
    }
}

pub struct Suite<'a> {
    pub units: Vec<Unit<'a>>,
    /// For each file, the literals outside its tests, where tables of cases may be.
    pub shared_literals: BTreeMap<&'a str, BTreeSet<String>>,
}

/// `unlinked` are the Rust files that no `mod` line names.
pub fn read<'a>(sources: &[&'a Source<'a>], unlinked: &BTreeSet<&str>) -> Suite<'a> {
    let has_tests = |source: &&Source| {
        source.reach > Reach::None || source.items.iter().any(|item| source.is_test_code(item.at))
    };
    let sources: Vec<_> = sources.iter().copied().filter(has_tests).collect();
    let assertions = assertions_through_helpers(&sources);
    let written: Vec<_> = sources.iter().map(|source| marks::find(source)).collect();
    let mut aliases = Aliases::new();
    for (source, marks) in sources.iter().zip(&written) {
        for mark in marks {
            if let Target::Alias(name) = marks::target(source, mark) {
                aliases.insert(name.to_owned(), mark.clone());
            }
        }
    }
    let mut suite = Suite {
        units: Vec::new(),
        shared_literals: BTreeMap::new(),
    };
    for ((source, assertions), mut marks) in sources.into_iter().zip(assertions).zip(written) {
        marks.extend(marks::uses(source, &aliases));
        let first = suite.units.len();
        add_file(&mut suite, source, &assertions, marks);
        if unlinked.contains(source.path) {
            suite.units[first..]
                .iter_mut()
                .for_each(|unit| unit.reach = Reach::None);
        }
    }
    suite
}

fn is_helper(source: &Source, item: &Item) -> bool {
    item.kind == Kind::Function && source.is_test_code(item.at)
}

fn assertions_through_helpers<'a>(sources: &[&'a Source]) -> Vec<Vec<Assertion>> {
    let helpers_of = |source: &'a Source| {
        source
            .items
            .iter()
            .filter(move |item| is_helper(source, item))
    };
    let mut helpers: Helpers = sources
        .iter()
        .flat_map(|source| helpers_of(source))
        .map(|item| (&*item.name, false))
        .collect();
    let mut found = Vec::new();
    for _ in 0..=HELPER_DEPTH {
        found = sources
            .iter()
            .map(|source| assertions::find(source, &helpers))
            .collect();
        let mut has_learnt = false;
        for (source, assertions) in sources.iter().zip(&found) {
            for item in helpers_of(source) {
                if within(assertions, item.body..item.span.end, |each| each.at)
                    .iter()
                    .any(Assertion::can_fail)
                {
                    has_learnt |= helpers.insert(&item.name, true) == Some(false);
                }
            }
        }
        if !has_learnt {
            break;
        }
    }
    found
}

fn add_file<'a>(
    suite: &mut Suite<'a>,
    source: &'a Source,
    assertions: &[Assertion],
    marks: Vec<Mark>,
) {
    let layout = &source.layout;
    let mut marks_on: BTreeMap<Option<usize>, Vec<Mark>> = BTreeMap::new();
    for mark in marks {
        match marks::target(source, &mark) {
            Target::Item(item) => marks_on.entry(Some(item.at)).or_default().push(mark),
            Target::File => marks_on.entry(None).or_default().push(mark),
            Target::Alias(_) | Target::Nothing => {}
        }
    }
    let hidden = hidden_items(source);
    let mut outside = 0;
    let shared = suite.shared_literals.entry(source.path).or_default();
    for item in source
        .items
        .iter()
        .filter(|item| item.kind == Kind::Test || is_helper(source, item))
    {
        let is_test = item.kind == Kind::Test;
        if is_test {
            shared.extend(literals(source, outside..item.span.start).map(|(_, literal)| literal));
            outside = outside.max(item.span.end);
        }
        let around: Vec<_> = source.items_around(item.at).collect();
        let holders = around.iter().map(|holder| Some(holder.at)).chain([None]);
        let marks = holders
            .filter_map(|holder| marks_on.get(&holder))
            .flat_map(|marks| marks.iter().take(MOST_MARKS));
        let reach = match source.reach {
            _ if around.iter().any(|holder| hidden.contains(&holder.at)) => {
                source.reach.min(Reach::Nearby)
            }
            _ if source.language.inline_tests && !languages::is_set_aside(source.path) => {
                Reach::Collected
            }
            reach => reach,
        };
        let is_switched_off = flow::is_switched_off(layout, item.at);
        let body = item.body..item.span.end;
        suite.units.push(Unit {
            path: source.path,
            line: layout.line(item.at),
            name: &item.name,
            scope: around
                .iter()
                .skip(1)
                .map(|holder| &*holder.name)
                .collect::<Vec<_>>()
                .join("/"),
            is_test,
            reach: if is_switched_off { Reach::None } else { reach },
            marks: if is_test {
                marks.cloned().collect()
            } else {
                Vec::new()
            },
            assertions: within(assertions, body.clone(), |each| each.at).to_vec(),
            commented_assertions: commented_assertions(source, body.clone()),
            body: tokens(layout.text(body.clone())).map(hash).collect(),
            literals: literals(source, body).map(|(_, literal)| literal).collect(),
            cases: cases(source, item),
        });
    }
    shared.extend(literals(source, outside..layout.code.len()).map(|(_, literal)| literal));
}

pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn commented_assertions(source: &Source, body: Range<usize>) -> usize {
    let patterns = [&source.language.assertion, &source.language.failure];
    source
        .comments(body)
        .filter(|(_, comment)| patterns.iter().any(|pattern| pattern.is_match(comment)))
        .count()
}

fn literals(source: &Source, range: Range<usize>) -> impl Iterator<Item = (usize, String)> {
    static LITERAL: Rx = rx(r"\x22 *\x22|\b\d[\w.]*");
    let found = LITERAL.all(source.layout.code(range.clone()));
    found.map(move |found| {
        let at = range.start + found.start;
        (at, normal(source.layout.text(at..range.start + found.end)))
    })
}

fn cases(source: &Source, item: &Item) -> Option<Vec<String>> {
    static TABLE: Rx = rx(
        r"(?i)paramet|\.(each|for)\b|case\b|InlineData|MemberData|DataRow|Source\b|\b(for|foreach)\b|_each\b",
    );
    let layout = &source.layout;
    let Some(table) = TABLE.find(layout.code(item.span.clone())) else {
        // A test that a loop declares has its cases outside it, among the file's shared literals.
        static LOOP: Rx = rx(r"\Afor\b|\.(forEach|each)\b");
        return layout
            .around(item.at)
            .any(|block| LOOP.is_match(layout.head(block, item.at)))
            .then(Vec::new);
    };
    let at = item.span.start + table.start;
    let end = if at < item.body {
        item.body
    } else {
        layout.block_from(at).map_or(at, |block| block.head.end)
    };
    let is_cell = |at: usize| {
        layout
            .code(0..at)
            .trim_end_matches([' ', '\n', '\t', '-'])
            .ends_with(['(', '[', '{', ',', ':'])
    };
    let found = literals(source, item.span.start..end.min(item.span.end));
    Some(
        found
            .filter(|(at, _)| is_cell(*at) && *at != layout.skip_space(item.body + 1))
            .map(|(_, cell)| cell)
            .collect(),
    )
}

/// The offsets of the classes and functions that their runner passes over.
fn hidden_items(source: &Source) -> BTreeSet<usize> {
    static NOT_RUN: Rx = rx(r"\b(private|abstract)\b|@(pytest\.)?fixture\b");
    let mut hidden = BTreeSet::new();
    let mut seen = BTreeMap::new();
    let syntax = source.language.syntax;
    let groups = source.items.iter().filter(|item| item.kind == Kind::Group);
    let bases: BTreeSet<_> = groups
        .flat_map(|group| {
            source
                .layout
                .code(group.at..group.body)
                .split(|next| !is_word(next))
                .skip(2)
        })
        .collect();
    for item in &source.items {
        let parent = item.parent.map(|index| &source.items[index]);
        let head = source.head(item);
        match (syntax, item.kind) {
            (Syntax::Python, Kind::Group) => {
                let has_base = source.layout.code(item.at..item.body).contains('(')
                    && !head.ends_with("(object)");
                hidden.extend(
                    (!item.name.starts_with("Test") && !has_base && !bases.contains(&*item.name))
                        .then_some(item.at),
                );
            }
            (Syntax::Python, Kind::Function) if item.name == "__init__" => {
                hidden.extend(
                    parent
                        .filter(|class| !source.head(class).contains('('))
                        .map(|class| class.at),
                );
            }
            (Syntax::Python | Syntax::Rust, Kind::Test)
                if parent.is_some_and(|parent| is_plain_function(source, parent)) =>
            {
                hidden.insert(item.at);
            }
            (Syntax::Python | Syntax::Java | Syntax::CSharp, Kind::Test)
                if NOT_RUN.is_match(head) =>
            {
                hidden.insert(item.at);
            }
            _ => {}
        }
        // A later definition of the same name takes the place of the earlier one.
        if source.layout.indented && source.layout.code(item.at..item.body).starts_with("def ") {
            hidden.extend(seen.insert((item.parent, &item.name), item.at));
        }
    }
    hidden
}

fn is_plain_function(source: &Source, item: &Item) -> bool {
    item.kind != Kind::Group && !source.head(item).contains("macro_rules")
}
