//! Regexes that can be declared in the static tables of rules.

use std::{ops::Range, sync::OnceLock};

use regex::bytes::{Regex, RegexBuilder};

/// A regex that is compiled on first use, so the rules of a language cost nothing unless one of its
/// files changed.
///
/// Classes and word boundaries are ASCII, which keeps every search on the fast engine.
pub struct LazyRegex {
    source: &'static str,
    compiled: OnceLock<Regex>,
}

pub const fn regex(source: &'static str) -> LazyRegex {
    LazyRegex {
        source,
        compiled: OnceLock::new(),
    }
}

/// Returns a regex that matches nothing. Its anchor ends a search at the first byte.
pub const fn never() -> LazyRegex {
    regex(r"\A\b\B")
}

impl LazyRegex {
    fn compiled(&self) -> &Regex {
        self.compiled.get_or_init(|| {
            RegexBuilder::new(self.source)
                .unicode(false)
                .multi_line(true)
                .build()
                .expect("the rules are valid regexes")
        })
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.compiled().is_match(text.as_bytes())
    }

    pub fn find(&self, text: &str) -> Option<Range<usize>> {
        let found = self.compiled().find(text.as_bytes())?;
        Some(found.range())
    }

    pub fn find_all<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        self.compiled()
            .find_iter(text.as_bytes())
            .map(|found| found.range())
    }
}

/// Slices `text` without panicking. Offsets are clamped to its length and moved back to a character
/// boundary, because a match on bytes may end inside a character.
pub fn slice(text: &str, range: Range<usize>) -> &str {
    let end = text.floor_char_boundary(range.end);
    let start = text.floor_char_boundary(range.start).min(end);
    &text[start..end]
}
