//! Collects the tests and helpers of the changed files at one revision.

mod cases;
mod contents;
mod discovery;
mod function;

use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet},
};

pub use self::function::{Function, hash};
use crate::{
    paths::Discovery,
    source::{
        Source,
        assertions::{self, Assertion, Helpers},
        markers::{self, Aliases, Marker, Target},
        outline::{Item, Kind},
        within,
    },
};

/// How many levels of helpers are followed to find an assertion.
const MAX_HELPER_DEPTH: usize = 3;
/// Looking for more names than this in a file takes longer than finding its assertions again.
const MAX_NAMES_SEARCHED: usize = 100;
/// How many markers a test takes from each of its groups. The limit keeps the work linear.
const MAX_MARKERS: usize = 16;

#[derive(Default)]
pub struct Suite<'a> {
    pub functions: Vec<Function<'a>>,
    /// For each file, the literals outside its tests, among which there may be tables of cases.
    pub shared_literals: BTreeMap<&'a str, BTreeSet<String>>,
    /// For each file, the [`hash`] of each value that is in no test or function.
    pub shared_values: BTreeMap<&'a str, Vec<u64>>,
}

impl<'a> Suite<'a> {
    pub fn new(sources: impl Iterator<Item = &'a Source<'a>>) -> Self {
        let sources: Vec<_> = sources.filter(|source| has_test_code(source)).collect();
        let assertions = find_assertions_through_helpers(&sources);
        let aliases = find_aliases(&sources);
        let mut suite = Self::default();
        for (source, assertions) in sources.into_iter().zip(assertions) {
            suite.add_functions(source, &assertions, &aliases);
            let shared = suite.shared_literals.entry(source.path).or_default();
            shared.extend(cases::literals_outside_tests(source));
            let values = suite.shared_values.entry(source.path).or_default();
            values.extend(contents::shared_values(source));
        }
        suite
    }

    /// Counts the values of a data file among those of the tests at `path`, which may loop over it.
    pub fn add_data(&mut self, path: &'a str, text: &str) {
        let values = self.shared_values.entry(path).or_default();
        values.extend(contents::data_values(text));
    }

    /// Records that no runner finds the tests in the files at `paths`.
    pub fn exclude_from_discovery(&mut self, paths: &BTreeSet<&str>) {
        for function in &mut self.functions {
            if paths.contains(function.path) {
                function.discovery = Discovery::Never;
            }
        }
    }

    fn add_functions(&mut self, source: &'a Source, assertions: &[Assertion], aliases: &Aliases) {
        let layout = &source.layout;
        let markers = MarkersByTarget::new(source, aliases);
        let uncollected = discovery::uncollected_items(source);
        self.functions.reserve(source.items.len());
        for item in &source.items {
            let is_test = item.kind == Kind::Test;
            if !is_test && !is_helper(source, item) {
                continue;
            }
            let enclosing_items = source.items_around(item.at).skip(1);
            let mut scope: Vec<_> = enclosing_items.map(|item| item.name.as_str()).collect();
            scope.reverse();
            self.functions.push(Function {
                path: source.path,
                line: layout.line(item.at),
                name: &item.name,
                scope,
                is_test,
                is_subtest: source
                    .parent(item)
                    .is_some_and(|parent| parent.kind == Kind::Test),
                discovery: discovery::of_item(source, item, &uncollected),
                markers: if is_test {
                    markers.applying_to(source, item)
                } else {
                    Vec::new()
                },
                assertions: within(assertions, item.body_range(), |each| each.at).to_vec(),
                source,
                item,
                body_hash: OnceCell::new(),
                details: OnceCell::new(),
            });
        }
    }
}

fn has_test_code(source: &Source) -> bool {
    source.discovery > Discovery::Never
        || source.items.iter().any(|item| source.is_test_code(item.at))
}

fn is_helper(source: &Source, item: &Item) -> bool {
    item.kind == Kind::Function && source.is_test_code(item.at)
}

fn helpers_in<'a>(source: &'a Source) -> impl Iterator<Item = &'a Item> {
    source
        .items
        .iter()
        .filter(move |item| is_helper(source, item))
}

/// Returns the assertions of each source. A call of a helper that asserts is an assertion too, so
/// the search repeats until it finds no more such helpers.
fn find_assertions_through_helpers(sources: &[&Source]) -> Vec<Vec<Assertion>> {
    // An unchanged helper that is named like an assertion counts as one, whatever its body is.
    let mut helpers: Helpers = sources
        .iter()
        .filter(|source| !source.is_unchanged)
        .flat_map(|source| helpers_in(source))
        .map(|helper| (helper.name.as_str(), false))
        .collect();
    let mut found = vec![Vec::new(); sources.len()];
    let mut new_helpers: Vec<&str> = Vec::new();
    for depth in 0..=MAX_HELPER_DEPTH {
        for (source, assertions) in sources.iter().zip(&mut found) {
            let is_mentioned = |name: &&str| source.layout.code.contains(name);
            if depth == 0
                || new_helpers.len() > MAX_NAMES_SEARCHED
                || new_helpers.iter().any(is_mentioned)
            {
                *assertions = assertions::find(source, &helpers);
            }
        }
        new_helpers.clear();
        for (source, assertions) in sources.iter().zip(&found) {
            for helper in helpers_in(source) {
                let own = within(assertions, helper.body_range(), |each| each.at);
                let is_known = helpers.get(helper.name.as_str()) == Some(&true);
                if !is_known && own.iter().any(Assertion::can_fail) {
                    helpers.insert(&helper.name, true);
                    new_helpers.push(&helper.name);
                }
            }
        }
        if new_helpers.is_empty() {
            break;
        }
    }
    found
}

fn find_aliases(sources: &[&Source]) -> Aliases {
    let mut aliases = Aliases::new();
    for source in sources {
        for marker in source.markers() {
            if let Target::Alias(name) = markers::target(source, marker) {
                aliases.insert(name.to_owned(), marker.clone());
            }
        }
    }
    aliases
}

/// The markers of one file, including its uses of aliases.
#[derive(Default)]
struct MarkersByTarget {
    /// The key is the offset of the item.
    on_items: BTreeMap<usize, Vec<Marker>>,
    on_file: Vec<Marker>,
}

impl MarkersByTarget {
    fn new(source: &Source, aliases: &Aliases) -> Self {
        let mut sorted = Self::default();
        let written = source.markers().iter().cloned();
        for marker in written.chain(markers::alias_uses(source, aliases)) {
            match markers::target(source, &marker) {
                Target::Item(item) => sorted.on_items.entry(item.at).or_default().push(marker),
                Target::File => sorted.on_file.push(marker),
                Target::Alias(_) | Target::Nothing => {}
            }
        }
        sorted
    }

    fn applying_to(&self, source: &Source, test: &Item) -> Vec<Marker> {
        source
            .items_around(test.at)
            .filter_map(|item| self.on_items.get(&item.at))
            .chain([&self.on_file])
            .flat_map(|markers| markers.iter().take(MAX_MARKERS))
            .cloned()
            .collect()
    }
}
