//! Extracts the literals of tests, which is how the cases of a table-driven test are recognised.

use std::ops::Range;

use crate::{
    lazy_regex::{LazyRegex, regex},
    source::{
        Source,
        outline::{Item, Kind},
        tokens::normalize,
    },
};

/// Lists the numbers and strings in `range`.
pub fn literals(source: &Source, range: Range<usize>) -> impl Iterator<Item = String> {
    literal_spans(source, range).map(|span| normalize(source.layout.text(span)))
}

fn literal_spans(source: &Source, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    static LITERAL: LazyRegex = regex(r"\x22 *\x22|\b\d[\w.]*");
    let start = range.start;
    LITERAL
        .find_all(source.layout.code(range))
        .map(move |found| start + found.start..start + found.end)
}

pub fn literals_outside_tests(source: &Source) -> Vec<String> {
    let mut found = Vec::new();
    let mut gap_start = 0;
    for test in source.items.iter().filter(|item| item.kind == Kind::Test) {
        found.extend(literals(source, gap_start..test.span.start));
        gap_start = gap_start.max(test.span.end);
    }
    found.extend(literals(source, gap_start..source.layout.code.len()));
    found
}

/// Returns the literals in the table of cases of `item`, or `None` if it has no table or loop.
pub fn find(source: &Source, item: &Item) -> Option<Vec<String>> {
    static TABLE: LazyRegex = regex(
        r"(?i)paramet|\.(each|for)\b|case\b|InlineData|MemberData|DataRow|Source\b|\b(for|foreach)\b|_each\b",
    );
    static LOOP: LazyRegex = regex(r"\A(for\b|macro_rules!)|\.(forEach|each)\b");
    let layout = &source.layout;
    let Some(keyword) = TABLE.find(layout.code(item.span.clone())) else {
        // A test that is declared in a loop has its cases outside it, among the file's shared
        // literals.
        let is_in_loop = layout.heads_around(item.at).any(|head| LOOP.is_match(head));
        return is_in_loop.then(Vec::new);
    };
    // The table is either in the attributes, or in the body up to the head of the loop over it.
    let keyword = item.span.start + keyword.start;
    let table_end = if keyword < item.body {
        item.body
    } else {
        layout
            .next_block(keyword)
            .map_or(keyword, |block| block.head.end)
    };
    let docstring = layout.skip_space(item.body + 1);
    let is_cell = |at: usize| {
        let before = layout.code(0..at).trim_end_matches([' ', '\n', '\t', '-']);
        at != docstring && before.ends_with(['(', '[', '{', ',', ':'])
    };
    let table = item.span.start..table_end.min(item.span.end);
    let cells = literal_spans(source, table).filter(|span| is_cell(span.start));
    Some(cells.map(|span| normalize(layout.text(span))).collect())
}
