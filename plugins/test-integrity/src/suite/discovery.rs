//! Works out whether a runner finds a test, from how and where the test is declared in its file.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    lazy_regex::{LazyRegex, regex},
    paths::{self, Discovery},
    source::{
        Source, flow,
        lexer::Syntax,
        outline::{Item, Kind},
        tokens::is_word,
    },
};

/// Returns how likely a runner is to find `item`. `uncollected` comes from [`uncollected_items`].
pub fn of_item(source: &Source, item: &Item, uncollected: &BTreeSet<usize>) -> Discovery {
    let mut enclosing = source.items_around(item.at);
    if flow::is_never_declared(&source.layout, item.at) {
        Discovery::Never
    } else if enclosing.any(|each| uncollected.contains(&each.at)) {
        source.discovery.min(Discovery::Possible)
    } else if source.language.inline_tests && !paths::is_in_ignored_folder(source.path) {
        Discovery::Collected
    } else {
        source.discovery
    }
}

/// Returns the offsets of the classes and functions that the runner does not collect, even from a
/// test file.
pub fn uncollected_items(source: &Source) -> BTreeSet<usize> {
    let base_classes = base_classes(source);
    let mut uncollected = redefined_functions(source);
    for item in &source.items {
        if let Some(hidden) = hidden_by(source, item, &base_classes) {
            uncollected.insert(hidden.at);
        }
    }
    uncollected
}

/// Returns the item that is not collected because of how `item` is declared. That is either `item`
/// or its class.
fn hidden_by<'a>(
    source: &'a Source,
    item: &'a Item,
    base_classes: &BTreeSet<&str>,
) -> Option<&'a Item> {
    use Syntax::{CSharp, Java, Python, Rust};
    static NOT_RUN: LazyRegex = regex(r"\b(private|abstract)\b|@(pytest\.)?fixture\b");
    let head = source.head(item);
    let parent = source.parent(item);
    let is_nested = || parent.is_some_and(|parent| is_plain_function(source, parent));
    match (source.language.syntax, item.kind) {
        (Python, Kind::Group) => {
            let has_base = declaration(source, item).contains('(') && !head.ends_with("(object)");
            let may_be_collected = item.name.starts_with("Test")
                || has_base
                || base_classes.contains(item.name.as_str());
            (!may_be_collected).then_some(item)
        }
        // pytest skips a plain class that has a constructor.
        (Python, Kind::Function) if item.name == "__init__" => {
            parent.filter(|class| !source.head(class).contains('('))
        }
        (Python | Rust, Kind::Test) if is_nested() => Some(item),
        (Python | Java | CSharp, Kind::Test) if NOT_RUN.is_match(head) => Some(item),
        _ => None,
    }
}

/// Returns the offsets of the functions that a later definition of the same name replaces.
fn redefined_functions(source: &Source) -> BTreeSet<usize> {
    let mut latest = BTreeMap::new();
    let mut replaced = BTreeSet::new();
    for item in &source.items {
        if source.layout.indented && declaration(source, item).starts_with("def ") {
            let earlier = latest.insert((item.parent, &item.name), item.at);
            replaced.extend(earlier);
        }
    }
    replaced
}

/// Returns the words that follow `class Name` in any class of the file.
fn base_classes<'a>(source: &'a Source) -> BTreeSet<&'a str> {
    let classes = source.items.iter().filter(|item| item.kind == Kind::Group);
    classes
        .flat_map(|class| {
            declaration(source, class)
                .split(|next| !is_word(next))
                .skip(2)
        })
        .collect()
}

/// Returns the signature of `item`, without its attributes.
fn declaration<'a>(source: &'a Source, item: &Item) -> &'a str {
    source.layout.code(item.at..item.body)
}

fn is_plain_function(source: &Source, item: &Item) -> bool {
    item.kind != Kind::Group && !source.head(item).contains("macro_rules")
}
