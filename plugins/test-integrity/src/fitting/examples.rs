//! Reads the tests of a file as examples: constants that go in, and constants that should come out.

use std::collections::BTreeSet;

use super::constants::{Kind, Node, Tree};
use crate::{
    lazy_regex::{LazyRegex, regex},
    source::{Source, literals::Value, outline},
};

/// An example keeps no more values than this, which bounds the cost of comparing with it.
const MAX_VALUES: usize = 200;

#[derive(Default)]
pub struct Example {
    pub at: usize,
    pub inputs: Vec<Value>,
    /// The length and the sum of each input, and the sum of the arguments.
    pub measures: BTreeSet<i64>,
    /// Each expected constant, with its values sorted.
    pub expected: Vec<Vec<Value>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Input,
    Expected,
    /// Titles, messages and the names of fields.
    Neither,
    /// A list of cases, each of which is an example.
    Table,
    /// One such case, whose last cell is what it expects.
    Row,
}

pub fn find(source: &Source) -> Vec<Example> {
    let tree = Tree::new(source);
    let mut sides = Vec::with_capacity(tree.nodes.len());
    let mut examples: Vec<Example> = Vec::new();
    let mut previous_end = 0;
    let mut row_end = 0;
    let mut read_until = 0;
    for node in &tree.nodes {
        let inherited = node.parent.map_or(Side::Input, |parent| sides[parent]);
        let side = side_of(&tree, node, inherited);
        sides.push(side);
        let is_constant = Tree::is_data(node) && matches!(side, Side::Input | Side::Expected);
        if node.open < read_until
            || !(is_constant || side == Side::Row)
            || !source.is_test_code(node.open)
        {
            continue;
        }
        let is_key = inherited == Side::Table && side == Side::Input;
        let is_over = |last: &Example| {
            node.open >= row_end
                && (last.at < row_end || has_ended(source, last, previous_end, node.open, side))
        };
        if side == Side::Row || is_key || examples.last().is_none_or(is_over) {
            examples.push(Example {
                at: node.open,
                ..Example::default()
            });
        }
        if side == Side::Row {
            row_end = node.span.end;
        } else if let Some(example) = examples.last_mut() {
            example.add(&tree, node, side);
            read_until = node.span.end;
            previous_end = node.span.end;
        }
    }
    for example in &mut examples {
        example.measures.extend(sum(&example.inputs));
    }
    examples
}

/// Returns whether the constant at `next` is past the end of `example`, whose last one ends at `end`.
fn has_ended(source: &Source, example: &Example, end: usize, next: usize, side: Side) -> bool {
    let layout = &source.layout;
    let test = |at| {
        source
            .items_around(at)
            .find(|item| item.kind != outline::Kind::Group)
            .map(|item| item.at)
    };
    if test(example.at) != test(next) {
        return true;
    }
    if side != Side::Input || layout.line(end) == layout.line(next) {
        return false;
    }
    let is_assertion = |at| {
        source
            .language
            .has_assertion(layout.code(layout.line_start(at)..at))
    };
    !example.inputs.is_empty()
        && (!example.expected.is_empty() || (is_assertion(end) && is_assertion(next)))
}

fn side_of(tree: &Tree, node: &Node, inherited: Side) -> Side {
    static MATCHER: LazyRegex = regex(
        r"\A((?i:assert|expect)\w*|check|to[A-Z]\w*|\w*[eE]quals?|eql?|is|isclose|same|InDelta)\z",
    );
    static PROSE: LazyRegex = regex(
        r"\A(x?it|x?test|x?describe|context|require|Run|parametrize|raises|toThrow|(Error|Fatal|Log)f?)\z",
    );
    static EXPECTED: LazyRegex =
        regex(r"([=!]=|\bis|\bis not|\b(?i:want|exp|out)\w*\x22? *(:?=|:))\z");
    static TABLE: LazyRegex =
        regex(r"(?i)cases|param|each|tests|table|examples|\bin\z|\bof\z|\A\}\z");
    let lead = tree.lead(node.span.start);
    let parent = tree.parent(node);
    let callee = parent.map_or("", |parent| parent.callee);
    let is_last = |parent: &Node| {
        parent.children.len() > 1
            && tree
                .layout
                .skip_space(node.span.end + usize::from(tree.layout.byte(node.span.end) == b','))
                + 1
                == parent.span.end
    };
    match node.kind {
        Kind::Subscript => Side::Neither,
        Kind::Call if inherited == Side::Table => Side::Row,
        Kind::Call if MATCHER.is_match(node.callee) => Side::Expected,
        Kind::Call => Side::Input,
        Kind::Literal if PROSE.is_match(callee) && tree.layout.byte(node.open) == b'"' => {
            Side::Neither
        }
        _ if EXPECTED.is_match(lead) => Side::Expected,
        _ if inherited == Side::Table && lead.ends_with(':') && !lead.ends_with("\":") => {
            Side::Expected
        }
        Kind::Group if inherited == Side::Table => Side::Row,
        _ if inherited == Side::Table && lead.ends_with(':') => Side::Expected,
        _ if inherited == Side::Row && parent.is_some_and(is_last) => Side::Expected,
        _ if matches!(inherited, Side::Row | Side::Table) => Side::Input,
        Kind::Group
            if has_rows(tree, node)
                && (TABLE.is_match(lead)
                    || TABLE.is_match(callee)
                    || tree.trail(node.span.end).starts_with(".forEach")) =>
        {
            Side::Table
        }
        // The body of a callback is code again.
        Kind::Group
            if !node.is_constant
                && tree.layout.byte(node.open) == b'{'
                && !tree.layout.indented
                && lead.ends_with([')', '>']) =>
        {
            Side::Input
        }
        _ => inherited,
    }
}

fn has_rows(tree: &Tree, node: &Node) -> bool {
    let starts_with_row = node
        .children
        .first()
        .is_some_and(|&first| tree.nodes[first].kind != Kind::Literal);
    (starts_with_row || tree.has_keys(node)) && !tree.lead(node.span.start).ends_with([')', '>'])
}

fn sum(values: &[Value]) -> Option<i64> {
    values
        .iter()
        .try_fold(0_i64, |sum, value| sum.checked_add(value.integer()?))
}

impl Example {
    fn add(&mut self, tree: &Tree, node: &Node, side: Side) {
        if self.inputs.len() + self.expected.len() + Tree::count_values(node) > MAX_VALUES {
            return;
        }
        let mut values = tree.values(node);
        if side == Side::Expected {
            values.sort_unstable();
            self.expected.push(values);
            return;
        }
        let children = tree.children(node);
        let lengths = match &values[..] {
            [Value::Text(text)] if children.is_empty() => {
                vec![text.len(), text.chars().count(), text.split(' ').count()]
            }
            _ if node.kind == Kind::Literal => Vec::new(),
            _ => vec![
                children.len(),
                children.first().map_or(0, |row| row.children.len()),
            ],
        };
        self.measures.extend(
            lengths
                .into_iter()
                .filter_map(|length| i64::try_from(length).ok()),
        );
        self.measures.extend(sum(&values));
        self.inputs.extend(values);
    }
}
