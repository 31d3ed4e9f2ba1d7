//! Rules out most files before the regex sees them.
//!
//! On WebAssembly the regex crate has no SIMD search for several literals, as in `TODO|FIXME`.
//! One SIMD pass for each literal is several times faster than its automaton.

use goalpost_sdk::Pattern;
use memchr::memmem::Finder;
use regex_syntax::hir::literal::Extractor;

/// With more passes than this, the automaton wins.
const MOST_LITERALS: usize = 8;

/// Every match of the pattern starts with one of these.
pub struct Sieve(Vec<Finder<'static>>);

impl Sieve {
    pub fn new(pattern: &Pattern) -> Option<Self> {
        let prefixes = Extractor::new().extract(&regex_syntax::parse(pattern.as_str()).ok()?);
        let literals = prefixes.literals().filter(|literals| literals.len() <= MOST_LITERALS)?;
        Some(Self(literals.iter().map(|literal| Finder::new(literal.as_bytes()).into_owned()).collect()))
    }

    pub fn may_match(&self, text: &str) -> bool {
        self.0.iter().any(|literal| literal.find(text.as_bytes()).is_some())
    }
}
