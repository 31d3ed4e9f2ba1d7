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
        let literals = prefixes
            .literals()
            .filter(|literals| literals.len() <= MOST_LITERALS)?;
        // It looks at bytes that are not decoded yet, where a line may end otherwise and nothing is U+FFFD.
        let start = |literal: &[u8]| {
            Finder::new(
                literal
                    .split(|byte| matches!(byte, b'\n' | 0xef))
                    .next()
                    .unwrap_or_default(),
            )
            .into_owned()
        };
        Some(Self(
            literals
                .iter()
                .map(|literal| start(literal.as_bytes()))
                .collect(),
        ))
    }

    pub fn may_match(&self, bytes: &[u8]) -> bool {
        self.0.iter().any(|literal| literal.find(bytes).is_some())
    }
}
