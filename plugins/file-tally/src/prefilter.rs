//! Rejects most files by a search for literals, before the regex runs.
//!
//! On WebAssembly the regex crate has no SIMD search for several literals, as in `TODO|FIXME`.
//! One SIMD pass for each literal is several times faster than its automaton.

use goalpost_sdk::Pattern;
use memchr::memmem::Finder;
use regex_syntax::hir::literal::Extractor;

/// With more literals than this, the regex's own automaton is faster.
const MAX_LITERALS: usize = 8;

/// The literals that a match can start with. A file that has none of them cannot match.
pub struct Prefilter(Vec<Finder<'static>>);

impl Prefilter {
    /// Returns `None` if the pattern has no short list of literal prefixes.
    pub fn new(pattern: &Pattern) -> Option<Self> {
        let syntax = regex_syntax::parse(pattern.as_str()).ok()?;
        let prefixes = Extractor::new().extract(&syntax);
        let literals = prefixes.literals()?;
        if literals.len() > MAX_LITERALS {
            return None;
        }
        let mut finders = Vec::new();
        for literal in literals {
            // The search runs on undecoded bytes, where a newline may be CRLF and U+FFFD (which
            // starts with 0xef) may be any invalid byte. So a literal is cut before either.
            let mut parts = literal
                .as_bytes()
                .split(|byte| matches!(byte, b'\n' | 0xef));
            let prefix = parts.next().unwrap_or_default();
            finders.push(Finder::new(prefix).into_owned());
        }
        Some(Self(finders))
    }

    pub fn may_match(&self, bytes: &[u8]) -> bool {
        self.0.iter().any(|literal| literal.find(bytes).is_some())
    }
}
