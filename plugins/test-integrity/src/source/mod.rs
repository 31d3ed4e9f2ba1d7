//! Parses one source file, just far enough to find its tests, their assertions and their markers.
//!
//! Each step builds on the one before: `lexer` blanks comments and strings, `layout` matches
//! brackets and finds blocks, and `outline` finds the tests and functions. `assertions` and
//! `markers` then search the result. Positions are byte offsets, and are named `at`.

pub mod assertions;
mod blocks;
mod brackets;
pub mod doctests;
pub mod flow;
pub mod layout;
pub mod lexer;
pub mod literals;
pub mod markers;
pub mod outline;
mod tautology;
pub mod tokens;

use std::{borrow::Cow, cell::OnceCell, iter::successors, ops::Range};

use self::{
    layout::{Layout, MAX_DEPTH},
    lexer::Syntax,
    markers::Marker,
    outline::{Item, Kind},
};
use crate::{
    languages::{self, Language},
    lazy_regex::{LazyRegex, regex, slice},
    paths::{self, Discovery},
};

pub struct Source<'a> {
    pub path: &'a str,
    /// The text as it was written, with its comments.
    pub raw: Cow<'a, str>,
    pub language: &'static Language,
    pub discovery: Discovery,
    /// Whether the file is the same at both revisions, and is read only for its helpers.
    pub is_unchanged: bool,
    pub layout: Layout,
    /// The tests, groups and functions, sorted by where they start.
    pub items: Vec<Item>,
    markers: OnceCell<Vec<Marker>>,
    /// Where Rust's `#[cfg(test)]` constants are.
    test_constants: OnceCell<Vec<Range<usize>>>,
}

impl<'a> Source<'a> {
    /// Returns `None` if the file is not in a supported language.
    pub fn parse(path: &'a str, raw: impl Into<Cow<'a, str>>) -> Option<Self> {
        static IMPORTS_RUNNER: LazyRegex =
            regex(r#"(require\(|from )['"](tape|tap|ava|node:test)['"]"#);
        let language = languages::of(path)?;
        let raw = raw.into();
        let layout = Layout::new(&raw, language.syntax);
        let items = outline::items(&layout, language);
        let discovery = match paths::discovery(path) {
            // These runners take a file among the tests under any name.
            Discovery::Possible if IMPORTS_RUNNER.is_match(&raw) => Discovery::Collected,
            by_path => by_path,
        };
        Some(Self {
            path,
            raw,
            language,
            discovery,
            is_unchanged: false,
            layout,
            items,
            markers: OnceCell::new(),
            test_constants: OnceCell::new(),
        })
    }

    pub fn is_rust(&self) -> bool {
        self.language.syntax == Syntax::Rust
    }

    /// Returns the markers that are written out in this file, sorted by offset.
    pub fn markers(&self) -> &[Marker] {
        self.markers.get_or_init(|| markers::find(self))
    }

    /// Lists the items that contain `at`, innermost first.
    pub fn items_around(&self, at: usize) -> impl Iterator<Item = &Item> {
        let started = self.items.partition_point(|item| item.span.start <= at);
        let ancestors = successors(self.items[..started].last(), |item| self.parent(item));
        ancestors
            .take(MAX_DEPTH)
            .filter(move |item| item.span.contains(&at))
    }

    pub fn innermost_item(&self, at: usize) -> Option<&Item> {
        self.items_around(at).next()
    }

    /// Returns the innermost test or function that contains `at`.
    pub fn enclosing_function(&self, at: usize) -> Option<&Item> {
        self.items_around(at).find(|item| item.kind != Kind::Group)
    }

    pub fn parent(&self, item: &Item) -> Option<&Item> {
        Some(&self.items[item.parent?])
    }

    /// Returns the attributes and the signature of `item`.
    pub fn head(&self, item: &Item) -> &str {
        self.layout.code(item.span.start..item.body)
    }

    /// Returns whether `at` is in a test or in code that supports one, as opposed to the code under
    /// test.
    pub fn is_test_code(&self, at: usize) -> bool {
        static TEST_MODULE: LazyRegex = regex(r"\bcfg\((all\()?test\b|\bmod tests?\b");
        if self.discovery > Discovery::Never {
            return true;
        }
        let is_for_tests =
            |item: &Item| item.kind == Kind::Test || TEST_MODULE.is_match(self.head(item));
        self.language.inline_tests
            && (self.items_around(at).any(is_for_tests) || self.is_in_test_constant(at))
    }

    fn is_in_test_constant(&self, at: usize) -> bool {
        static CONSTANT: LazyRegex =
            regex(r"#\[cfg\(test\)\]\s*(pub\S* )?(static|const) \w+ *:[^=]*=[^;]*");
        let constants = self
            .test_constants
            .get_or_init(|| CONSTANT.find_all(&self.layout.code).collect());
        let next = constants.partition_point(|constant| constant.end <= at);
        constants
            .get(next)
            .is_some_and(|constant| constant.contains(&at))
    }

    /// Lists the offset and the text of each comment that starts in `range`.
    pub fn comments(&self, range: Range<usize>) -> impl Iterator<Item = (usize, &str)> {
        let comments = within(&self.layout.comments, range, |comment| comment.start);
        comments
            .iter()
            .map(|comment| (comment.start, slice(&self.raw, comment.clone())))
    }
}

/// Returns the part of `sorted` whose offsets are in `range`.
pub fn within<T>(sorted: &[T], range: Range<usize>, offset: impl Fn(&T) -> usize) -> &[T] {
    let start = sorted.partition_point(|each| offset(each) < range.start);
    let rest = &sorted[start..];
    let length = rest.partition_point(|each| offset(each) < range.end);
    &rest[..length]
}
