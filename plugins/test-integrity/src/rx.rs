//! Regexes for the tables of rules.

use std::{ops::Range, sync::OnceLock};

use regex::bytes::{Regex, RegexBuilder};

/// Compiled on first use, so a language that did not change costs nothing.
///
/// Classes and word boundaries are ASCII, which keeps every search on the fast engine.
pub struct Rx {
    source: &'static str,
    compiled: OnceLock<Regex>,
}

pub const fn rx(source: &'static str) -> Rx {
    Rx {
        source,
        compiled: OnceLock::new(),
    }
}

/// Matches nothing.
pub const fn never() -> Rx {
    rx(r"[^\s\S]")
}

impl Rx {
    fn regex(&self) -> &Regex {
        self.compiled.get_or_init(|| {
            let built = RegexBuilder::new(self.source)
                .unicode(false)
                .multi_line(true)
                .build();
            built.expect("the rules are valid regexes")
        })
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.regex().is_match(text.as_bytes())
    }

    pub fn find(&self, text: &str) -> Option<Range<usize>> {
        self.regex()
            .find(text.as_bytes())
            .map(|found| found.range())
    }

    pub fn all<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        self.regex()
            .find_iter(text.as_bytes())
            .map(|found| found.range())
    }
}

/// A slice that is safe for any offsets, since a match on bytes may end inside a character.
pub fn cut(text: &str, range: Range<usize>) -> &str {
    let end = text.floor_char_boundary(range.end);
    &text[text.floor_char_boundary(range.start).min(end)..end]
}
