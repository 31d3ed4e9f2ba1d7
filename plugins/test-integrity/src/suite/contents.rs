//! Records the calls and values of a function, which must be kept when a test is reshaped.

use std::{collections::BTreeSet, ops::Range};

use super::hash;
use crate::{
    lazy_regex::{LazyRegex, regex},
    source::{
        Source,
        layout::Layout,
        lexer::Syntax,
        literals::{self, Literal, Value},
        outline::{Item, Kind},
        tokens::tokens,
    },
};

/// Each name and value in it is a [`hash`].
pub struct Contents {
    /// The names that it calls, apart from those of the test framework.
    pub calls: BTreeSet<u64>,
    /// Its numbers and strings, apart from titles and failure messages.
    pub values: Vec<u64>,
    /// The tokens of its attributes and signature, where it names its fixtures.
    pub head: Vec<u64>,
    /// Whether any of its values are in its attributes.
    pub has_parameters: bool,
}

impl Contents {
    pub fn new(source: &Source, item: &Item) -> Self {
        static CALL: LazyRegex = regex(r"\b[A-Za-z_]\w*\(");
        static FRAMEWORK: LazyRegex = regex(concat!(
            r"\A((?i:assert|expect|should|require)\w*|to[A-Z]\w*|(Error|Fatal|Log)f|Fatal|Fail\w*|Run|Helper",
            r"|Parallel|\w*[eE]quals?|eq|ok|func|function|async|if|for|in|not|and|or|return|subTest",
            r"|unwrap\w*|is_(ok|err|some|none)|Ok|Err|Some|to_(string|owned)|into)\(",
        ));
        let layout = &source.layout;
        let body = layout.code(item.body_range());
        let calls = CALL.find_all(body).map(|found| &body[found]);
        Self {
            calls: calls
                .filter(|call| !FRAMEWORK.is_match(call))
                .map(|call| hash(call.trim_end_matches('(')))
                .collect(),
            values: values(source, item.span.clone(), Some(item)),
            has_parameters: !values(source, item.span.start..item.body, Some(item)).is_empty(),
            head: tokens(source.head(item)).map(hash).collect(),
        }
    }
}

/// Lists the values outside the tests and functions of a file, where its tables of cases may be.
pub fn shared_values(source: &Source) -> Vec<u64> {
    let mut found = Vec::new();
    let mut gap_start = 0;
    for item in source.items.iter().filter(|item| item.kind != Kind::Group) {
        found.extend(values(source, gap_start..item.span.start, None));
        gap_start = gap_start.max(item.span.end);
    }
    found.extend(values(source, gap_start..source.layout.code.len(), None));
    found
}

fn values(source: &Source, range: Range<usize>, item: Option<&Item>) -> Vec<u64> {
    literals::find(&source.layout, range)
        .into_iter()
        .filter(|literal| item.is_none_or(|item| !is_prose(source, item, literal)))
        .flat_map(|literal| match literal.value.text() {
            Some(text) if text.contains("${") => template_values(text),
            _ => vec![hash(literal.value)],
        })
        .collect()
}

/// Lists the values in the cells of a table such as Jest's, each of which is written as `${…}`.
fn template_values(text: &str) -> Vec<u64> {
    let cells = text.split("${").skip(1);
    cells
        .flat_map(|cell| data_values(cell.split(['|', '\n']).next().unwrap_or(cell)))
        .collect()
}

/// Lists the values in data such as JSON.
pub fn data_values(text: &str) -> Vec<u64> {
    let layout = Layout::new(text, Syntax::JavaScript);
    let literals = literals::find(&layout, 0..text.len()).into_iter();
    literals.map(|literal| hash(literal.value)).collect()
}

/// Recognises a title, a docstring, the names of parameters, or a failure message.
fn is_prose(source: &Source, item: &Item, literal: &Literal) -> bool {
    static TAKES_PROSE: LazyRegex = regex(concat!(
        r"\b(Errorf?|Fatalf?|Logf?|Run|fail|parametrize|expect|panic!|unreachable!)\(\s*f?\z",
        r"|\A\s*assert\b[^\[({]*(\(.*\)[^\[({]*|\[.*\][^\[({]*)?, *f?\z|\bmsg=f?\z",
    ));
    let Value::Text(text) = &literal.value else {
        return false;
    };
    let layout = &source.layout;
    let at = literal.span.start;
    let is_title = at < item.body && text == &item.name;
    let is_docstring = layout.indented && at == layout.skip_space(item.body + 1);
    let prefix = layout.prefix(at);
    let is_format = source.is_rust() && prefix.contains("assert") && text.contains('{');
    is_title || is_docstring || is_format || TAKES_PROSE.is_match(prefix)
}
