//! Narrows a search to the files and lines that hold one of a pattern's literals, before the regex
//! runs.
//!
//! On WebAssembly the regex crate has no SIMD search for several literals, as in `TODO|FIXME`, and
//! it is slower still on text that is not ASCII. One SIMD pass for each literal is far faster.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use goalpost_sdk::Pattern;
use memchr::memmem::Finder;
use regex_syntax::ParserBuilder;
use regex_syntax::hir::literal::Extractor;
use regex_syntax::hir::{Class, Hir, HirKind};

/// With more literals than this, the regex's own automaton is faster.
const MAX_LITERALS: usize = 12;
/// A literal of this length is rare enough, so among such sets the smallest is best.
const RARE_LENGTH: usize = 4;
/// Trying every later start of a long pattern would cost its length squared.
const MAX_STARTS: usize = 16;

type Literals = BTreeSet<Vec<u8>>;

/// Every match holds one of these literals.
pub struct Prefilter {
    finders: Vec<Finder<'static>>,
    /// The literals are in ASCII lower case, and the text must be too.
    folds_case: bool,
    /// Whether a line matches depends on that line alone.
    pub is_by_line: bool,
}

impl Prefilter {
    /// Returns `None` if the pattern has no short list of literals.
    pub fn new(pattern: &Pattern) -> Option<Self> {
        let syntax = ParserBuilder::new()
            .multi_line(true)
            .build()
            .parse(pattern.as_str())
            .ok()?;
        let choices =
            [true, false].map(|folds_case| Some((required(&syntax, folds_case)?, folds_case)));
        // Of equals the last is taken, which saves folding the text.
        let (literals, folds_case) = choices
            .into_iter()
            .flatten()
            .max_by_key(|(literals, _)| quality(literals))?;
        let looks = syntax.properties().look_set();
        let looks_past_line = looks.contains_anchor_haystack() || looks.contains_anchor_crlf();
        Some(Self {
            finders: literals
                .iter()
                .map(|literal| Finder::new(literal).into_owned())
                .collect(),
            folds_case,
            is_by_line: !looks_past_line && !takes_newline(&syntax),
        })
    }

    fn haystack<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        if self.folds_case {
            bytes.to_ascii_lowercase().into()
        } else {
            bytes.into()
        }
    }

    pub fn may_match(&self, bytes: &[u8]) -> bool {
        let haystack = self.haystack(bytes);
        self.finders
            .iter()
            .any(|literal| literal.find(&haystack).is_some())
    }

    /// The lines that may match, in order, without their newlines.
    pub fn lines(&self, text: &str) -> Vec<Range<usize>> {
        let haystack = self.haystack(text.as_bytes());
        let mut lines = Vec::new();
        for literal in &self.finders {
            let mut from = 0;
            while let Some(offset) = literal.find(&haystack[from..]) {
                let at = from + offset;
                let start =
                    memchr::memrchr(b'\n', &haystack[..at]).map_or(0, |newline| newline + 1);
                from = memchr::memchr(b'\n', &haystack[at..])
                    .map_or(haystack.len(), |length| at + length);
                lines.push(start..from);
            }
        }
        lines.sort_by_key(|line| line.start);
        lines.dedup();
        lines
    }
}

fn quality(literals: &Literals) -> impl Ord + use<> {
    let shortest = literals.iter().map(Vec::len).min().unwrap_or_default();
    (shortest.min(RARE_LENGTH), std::cmp::Reverse(literals.len()))
}

/// The best short list of literals of which every match of `syntax` holds one.
fn required(syntax: &Hir, folds_case: bool) -> Option<Literals> {
    let inner = |part| required(part, folds_case);
    let literals = match syntax.kind() {
        HirKind::Capture(group) => inner(&group.sub)?,
        HirKind::Alternation(branches) => {
            let each: Vec<Literals> = branches.iter().map(inner).collect::<Option<_>>()?;
            each.into_iter().flatten().collect()
        }
        // In `\w+_lock`, only what comes after the first part is a literal.
        HirKind::Concat(parts) => {
            let from = |start| prefixes(&Hir::concat(parts[start..].to_vec()), folds_case);
            let tails = (0..parts.len().min(MAX_STARTS)).rev().filter_map(from);
            tails.max_by_key(quality)?
        }
        _ => prefixes(syntax, folds_case)?,
    };
    (literals.len() <= MAX_LITERALS).then_some(literals)
}

/// The literals that a match of `syntax` can start with, if they are few and none is empty.
fn prefixes(syntax: &Hir, folds_case: bool) -> Option<Literals> {
    let mut prefixes = Literals::new();
    for literal in Extractor::new().extract(syntax).literals()? {
        // The search runs on undecoded bytes, where a newline may be CRLF and U+FFFD (which starts
        // with 0xef) may be any invalid byte. So a literal is cut before either.
        let mut parts = literal
            .as_bytes()
            .split(|byte| matches!(byte, b'\n' | 0xef));
        let prefix = parts.next().filter(|prefix| !prefix.is_empty())?;
        prefixes.insert(if folds_case {
            prefix.to_ascii_lowercase()
        } else {
            prefix.to_vec()
        });
    }
    (prefixes.len() <= MAX_LITERALS).then_some(prefixes)
}

fn takes_newline(syntax: &Hir) -> bool {
    match syntax.kind() {
        HirKind::Literal(literal) => literal.0.contains(&b'\n'),
        HirKind::Class(Class::Unicode(class)) => class
            .iter()
            .any(|range| (range.start()..=range.end()).contains(&'\n')),
        HirKind::Class(Class::Bytes(class)) => class
            .iter()
            .any(|range| (range.start()..=range.end()).contains(&b'\n')),
        other => other.subs().iter().any(takes_newline),
    }
}
