//! Reads one source file: its tests, their assertions and their marks.

pub mod assertions;
pub mod doctests;
pub mod flow;
pub mod layout;
pub mod lexer;
pub mod marks;
pub mod outline;

use std::{iter::successors, ops::Range};

use layout::{DEPTH, Layout};
use outline::{Item, Kind};

use crate::{
    languages::{self, Language, Reach},
    rx::{Rx, cut, rx},
};

pub struct Source<'a> {
    pub path: &'a str,
    pub raw: &'a str,
    pub language: &'static Language,
    pub reach: Reach,
    pub layout: Layout,
    /// Sorted by where they start.
    pub items: Vec<Item>,
}

impl<'a> Source<'a> {
    pub fn read(path: &'a str, raw: &'a str) -> Option<Self> {
        let language = languages::of(path)?;
        let layout = Layout::new(raw, language.syntax);
        let items = outline::items(&layout, language);
        Some(Self {
            path,
            raw,
            language,
            reach: languages::reach(path),
            layout,
            items,
        })
    }

    /// The items that hold `at`, innermost first.
    pub fn items_around(&self, at: usize) -> impl Iterator<Item = &Item> {
        let last = self
            .items
            .partition_point(|item| item.span.start <= at)
            .checked_sub(1);
        let outward = successors(last.map(|index| &self.items[index]), |item| {
            Some(&self.items[item.parent?])
        });
        outward
            .take(DEPTH)
            .filter(move |item| item.span.contains(&at))
    }

    pub fn head(&self, item: &Item) -> &str {
        self.layout.code(item.span.start..item.body)
    }

    /// Whether `at` is in a test or in what supports one, as opposed to the code under test.
    pub fn is_test_code(&self, at: usize) -> bool {
        static FOR_TESTS: Rx = rx(r"\bcfg\((all\()?test\b|\bmod tests?\b");
        let for_tests =
            |item: &Item| item.kind == Kind::Test || FOR_TESTS.is_match(self.head(item));
        self.reach > Reach::None
            || (self.language.inline_tests && self.items_around(at).any(for_tests))
    }

    /// The comments that start in `range`.
    pub fn comments(&self, range: Range<usize>) -> impl Iterator<Item = (usize, &str)> {
        let comments = within(&self.layout.comments, range, |comment| comment.start);
        comments
            .iter()
            .map(|comment| (comment.start, cut(self.raw, comment.clone())))
    }
}

/// The part of `sorted` whose offsets are in `range`.
pub fn within<T>(sorted: &[T], range: Range<usize>, offset: impl Fn(&T) -> usize) -> &[T] {
    let rest = &sorted[sorted.partition_point(|each| offset(each) < range.start)..];
    &rest[..rest.partition_point(|each| offset(each) < range.end)]
}
