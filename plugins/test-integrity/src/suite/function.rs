//! What is known about one test or helper, in a form that can be compared across revisions.

use std::{
    cell::OnceCell,
    collections::BTreeSet,
    hash::{DefaultHasher, Hash, Hasher},
};

use goalpost_sdk::text::excerpt;

use super::{cases, contents::Contents};
use crate::{
    paths::Discovery,
    source::{
        Source, assertions::Assertion, doctests, markers::Marker, outline::Item, tokens::tokens,
    },
};

/// A test, or a helper function that supports tests.
pub struct Function<'a> {
    pub path: &'a str,
    pub line: usize,
    pub name: &'a str,
    /// The names of the groups and functions around it, outermost first.
    pub scope: Vec<&'a str>,
    pub is_test: bool,
    /// Whether it is written inside another test.
    pub is_subtest: bool,
    pub discovery: Discovery,
    /// Its own markers, and those of its groups and its file.
    pub markers: Vec<Marker>,
    pub assertions: Vec<Assertion>,
    pub(super) source: &'a Source<'a>,
    pub(super) item: &'a Item,
    /// Most functions of a changed file have not changed, and never need these two.
    pub(super) body_hash: OnceCell<u64>,
    pub(super) details: OnceCell<Box<Details>>,
}

pub(super) struct Details {
    body: Vec<u64>,
    literals: Vec<String>,
    cases: Option<Vec<String>>,
    contents: Contents,
}

impl Function<'_> {
    /// Returns its text without comments, from its first attribute to the end of its body.
    pub fn text(&self) -> &str {
        self.source.layout.text(self.item.span.clone())
    }

    fn body_tokens(&self) -> impl Iterator<Item = &str> {
        tokens(self.source.layout.text(self.item.body_range()))
    }

    /// Returns a hash that is equal for two bodies with the same tokens.
    pub fn body_hash(&self) -> u64 {
        *self.body_hash.get_or_init(|| {
            let mut hasher = DefaultHasher::new();
            self.body_tokens().for_each(|token| token.hash(&mut hasher));
            hasher.finish()
        })
    }

    fn details(&self) -> &Details {
        let Self { source, item, .. } = *self;
        self.details.get_or_init(|| {
            Box::new(Details {
                body: self.body_tokens().map(hash).collect(),
                literals: cases::literals(source, item.body_range()).collect(),
                cases: cases::find(source, item),
                contents: Contents::new(source, item),
            })
        })
    }

    /// Returns the [`hash`] of each token of its body.
    pub fn body(&self) -> &[u64] {
        &self.details().body
    }

    /// Returns the numbers and strings in its body, in order.
    pub fn literals(&self) -> &[String] {
        &self.details().literals
    }

    /// Returns the literals in its table of cases, or `None` if it has no table or loop.
    pub fn cases(&self) -> Option<&[String]> {
        self.details().cases.as_deref()
    }

    pub fn contents(&self) -> &Contents {
        &self.details().contents
    }

    pub fn commented_assertions(&self) -> usize {
        let comments = self.source.comments(self.item.body_range());
        comments
            .filter(|(_, comment)| self.source.language.has_assertion(comment))
            .count()
    }

    /// Lists the assertions that can fail.
    pub fn effective_assertions(&self) -> impl Iterator<Item = &Assertion> {
        self.assertions.iter().filter(|each| each.can_fail())
    }

    pub fn effective_assertion_texts(&self) -> BTreeSet<&str> {
        self.effective_assertions()
            .map(|assertion| assertion.text.as_str())
            .collect()
    }

    pub fn asserts_anything(&self) -> bool {
        self.assertions.iter().any(Assertion::can_fail)
    }

    /// Returns whether `self` is written directly inside `other`.
    pub fn is_inside(&self, other: &Self) -> bool {
        self.path == other.path && self.scope.split_last() == Some((&other.name, &other.scope[..]))
    }

    /// Lists the tokens of its attributes and signature, apart from its own name.
    pub fn fixtures(&self) -> impl Iterator<Item = &u64> {
        let name = hash(self.name);
        self.contents()
            .head
            .iter()
            .filter(move |&&token| token != name)
    }

    pub fn is_discoverable(&self) -> bool {
        self.discovery > Discovery::Never
    }

    pub fn is_disabled(&self) -> bool {
        self.markers.iter().any(Marker::disables_test)
    }

    /// Returns whether this is a test that a runner may find, and that no marker disables.
    pub fn is_active_test(&self) -> bool {
        self.is_test && self.is_discoverable() && !self.is_disabled()
    }

    pub fn is_doctest(&self) -> bool {
        self.name.starts_with(doctests::PREFIX)
    }

    /// Returns the words by which messages refer to this function.
    pub fn label(&self) -> String {
        let name = excerpt(self.name.trim_start_matches(doctests::PREFIX), 80);
        if self.is_doctest() {
            format!("the doctest of `{name}`")
        } else if self.is_test {
            format!("test `{name}`")
        } else {
            format!("helper `{name}`")
        }
    }
}

pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
