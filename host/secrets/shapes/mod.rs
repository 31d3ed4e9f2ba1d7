//! Finds secrets whose values are not known, by their shape or by the name beside them.
//!
//! One pass finds the keywords, and a rule then reads a bounded stretch around each.

mod assignment;
mod login;
mod private_key;
mod vendor;

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::Found;
use super::env_files::is_env_file;
use super::names::is_among;
pub use private_key::is_private_key_file;

const PASSWORD: &str = "password";
const TOKEN: &str = "token";
const PRIVATE_KEY: &str = "private-key";
/// What the mask of a shape says, where that of a known value names its variable.
pub const LABELS: [&str; 3] = [PASSWORD, TOKEN, PRIVATE_KEY];

/// No rule reads further than this from its keyword, which keeps the search linear.
const LOOKAHEAD_BYTES: usize = 384;
/// A secret of this length may have run past what its rule read.
const LONG_SECRET_BYTES: usize = 200;

/// Says whether a word with no quotes is a value, or a name in a program.
#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Config,
    Code,
    /// Free text, which may quote either.
    Unknown,
}

impl Syntax {
    pub fn of_file(path: &str) -> Self {
        const CONFIG: &str =
            "cfg cnf conf config ini npmrc properties pypirc service tfvars toml yaml yml";
        const CODE: &str = "c cc cjs cpp cs dart ex exs go h hpp java js jsx kt lua mjs php pl py pyi rb rs scala \
                            svelte swift tf ts tsx vue";
        let extension = path
            .rsplit(['.', '/'])
            .next()
            .unwrap_or_default()
            .to_ascii_lowercase();
        if is_among(&extension, CODE) {
            Self::Code
        } else if is_among(&extension, CONFIG) || extension == "credentials" || is_env_file(path) {
            Self::Config
        } else {
            Self::Unknown
        }
    }
}

#[derive(Clone, Copy)]
enum Rule {
    Assignment,
    Login(login::Form),
    Vendor(&'static str),
    PrivateKey,
}

struct Keywords {
    finder: AhoCorasick,
    /// In the order of the finder's patterns.
    rules: Vec<Rule>,
}

static KEYWORDS: LazyLock<Keywords> = LazyLock::new(|| {
    let mut table = vec![(private_key::KEYWORD, Rule::PrivateKey)];
    table.extend(assignment::KEYWORDS.map(|keyword| (keyword, Rule::Assignment)));
    table.extend(login::KEYWORDS.map(|(keyword, form)| (keyword, Rule::Login(form))));
    table.extend(vendor::prefixes().map(|prefix| (prefix, Rule::Vendor(prefix))));
    let (keywords, rules): (Vec<_>, Vec<_>) = table.into_iter().unzip();
    let mut builder = AhoCorasick::builder();
    builder
        .ascii_case_insensitive(true)
        .kind(Some(AhoCorasickKind::DFA));
    Keywords {
        finder: builder
            .build(keywords)
            .expect("the keywords are few and short"),
        rules,
    }
});

pub fn find(text: &str, syntax: Syntax) -> Vec<Found<'static>> {
    let mut found: Vec<Found<'static>> = Vec::new();
    let mut key_markers = Vec::new();
    let mut name_end = 0;
    for keyword in KEYWORDS.finder.find_overlapping_iter(text) {
        let is_in_last_secret = found
            .last()
            .is_some_and(|last| last.range.contains(&keyword.start()));
        match KEYWORDS.rules[keyword.pattern()] {
            Rule::PrivateKey => key_markers.push(keyword.start()),
            _ if is_in_last_secret => {}
            Rule::Assignment if keyword.start() < name_end => {}
            Rule::Assignment => {
                let name = assignment::name_around(text, keyword.start());
                name_end = name.end;
                found.extend(assignment::secret_after(text, name, syntax));
            }
            Rule::Login(form) => found.extend(login::secret_at(text, keyword.range(), form)),
            Rule::Vendor(prefix) => found.extend(vendor::token_at(text, keyword.start(), prefix)),
        }
    }
    let key_lines = private_key::body_lines(text, &key_markers, syntax == Syntax::Unknown);
    found.extend(key_lines.into_iter().map(|range| Found {
        range,
        label: PRIVATE_KEY,
    }));
    found
}

/// The text from `start`, as far as a rule may read.
fn ahead(text: &str, start: usize) -> &str {
    &text[start..text.floor_char_boundary(start + LOOKAHEAD_BYTES)]
}

/// The start of `text`, up to the first character that `is_end` accepts.
fn until(text: &str, is_end: impl Fn(char) -> bool) -> &str {
    &text[..text.find(is_end).unwrap_or(text.len())]
}

/// Marks `part`, which must be a slice of `text`. A long part is followed to the end of its word.
fn found(text: &str, part: &str, label: &'static str) -> Found<'static> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    let mut end = start + part.len();
    if part.len() >= LONG_SECRET_BYTES {
        end += until(&text[end..], |c| {
            !c.is_ascii_alphanumeric() && !"-._~+/=%".contains(c)
        })
        .len();
    }
    Found {
        range: start..end,
        label,
    }
}

/// Whether `before` ends with an escaped line break or tab, as in JSON, whose letter belongs to no word.
fn ends_with_escape(before: &str) -> bool {
    matches!(before.as_bytes(), [.., b'\\', b'n' | b'r' | b't'])
}
