//! Finds secrets whose values are not known, by their format or by the name beside them.
//!
//! One Aho-Corasick pass finds all keywords. The rule of each keyword then examines a bounded
//! amount of the text around it.

mod assignment;
mod literal;
mod login;
mod private_key;
mod separator;
mod vendor;

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::Match;
use super::file_names::is_env_file;
use super::names::is_among;
use super::offset_in;
pub use private_key::is_private_key_file;

const PASSWORD: &str = "password";
const TOKEN: &str = "token";
const PRIVATE_KEY: &str = "private-key";

const QUOTES: [char; 3] = ['"', '\'', '`'];
const BLANKS: [char; 2] = [' ', '\t'];
/// No rule reads further than this from its keyword, which keeps the search linear.
const LOOKAHEAD_BYTES: usize = 384;
/// A secret this long may continue past the end of the lookahead.
const LONG_SECRET_BYTES: usize = 200;

/// The kind of text, which decides whether an unquoted word is a value or an identifier.
#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Config,
    Code,
    /// This is free text, which may quote either config or code.
    Unknown,
}

impl Syntax {
    pub fn of_file(path: &str) -> Self {
        const CONFIG: &str =
            "cfg cnf conf config ini npmrc properties pypirc service tfvars toml yaml yml";
        const CODE: &str = "c cc cjs cpp cs dart ex exs go h hpp java js jsx kt lua mjs php pl \
            py pyi rb rs scala svelte swift tf ts tsx vue";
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
    Login(login::Context),
    Vendor(vendor::Prefix),
    PrivateKey,
}

struct Keywords {
    finder: AhoCorasick,
    /// The rule of each keyword is at the index of its pattern in `finder`.
    rules: Vec<Rule>,
}

static KEYWORDS: LazyLock<Keywords> = LazyLock::new(|| {
    let mut table = vec![(private_key::KEYWORD, Rule::PrivateKey)];
    table.extend(assignment::KEYWORDS.map(|keyword| (keyword, Rule::Assignment)));
    table.extend(login::KEYWORDS.map(|(keyword, context)| (keyword, Rule::Login(context))));
    table.extend(vendor::prefixes().map(|prefix| (prefix.text, Rule::Vendor(prefix))));
    let (keywords, rules): (Vec<_>, Vec<_>) = table.into_iter().unzip();
    let finder = AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .kind(Some(AhoCorasickKind::DFA))
        .build(keywords)
        .expect("the keywords are few and short");
    Keywords { finder, rules }
});

/// Whether a mask with this `label` came from a pattern. Any other label names a variable.
pub fn is_label(label: &str) -> bool {
    [PASSWORD, TOKEN, PRIVATE_KEY].contains(&label)
}

pub fn find(text: &str, syntax: Syntax) -> Vec<Match<'static>> {
    let mut found: Vec<Match<'static>> = Vec::new();
    let mut key_markers = Vec::new();
    let mut name_end = 0;
    for keyword in KEYWORDS.finder.find_overlapping_iter(text) {
        let is_in_last_secret = found
            .last()
            .is_some_and(|last| last.range.contains(&keyword.start()));
        match KEYWORDS.rules[keyword.pattern()] {
            Rule::PrivateKey => key_markers.push(keyword.start()),
            _ if is_in_last_secret => {}
            // A name such as `secret_key` has several keywords, but is examined only once.
            Rule::Assignment if keyword.start() < name_end => {}
            Rule::Assignment => {
                let name = assignment::name_around(text, keyword.start());
                name_end = name.end;
                found.extend(assignment::secret_after(text, name, syntax));
            }
            Rule::Login(context) => found.extend(login::secret_at(text, keyword.range(), context)),
            Rule::Vendor(prefix) => found.extend(vendor::token_at(text, keyword.start(), prefix)),
        }
    }
    let key_lines = private_key::body_lines(text, &key_markers, syntax == Syntax::Unknown);
    found.extend(key_lines.into_iter().map(|range| Match {
        range,
        label: PRIVATE_KEY,
    }));
    found
}

/// Returns the text from `start` on, as far as a rule may read.
fn lookahead(text: &str, start: usize) -> &str {
    &text[start..text.floor_char_boundary(start + LOOKAHEAD_BYTES)]
}

/// Returns the start of `text`, up to the first character that `is_end` accepts.
fn until(text: &str, is_end: impl Fn(char) -> bool) -> &str {
    &text[..text.find(is_end).unwrap_or(text.len())]
}

/// Makes a match of `part`, which must be a slice of `text`. A long part is extended to the end of
/// its word, since the lookahead may have cut it short.
fn match_slice(text: &str, part: &str, label: &'static str) -> Match<'static> {
    let start = offset_in(text, part);
    let mut end = start + part.len();
    if part.len() >= LONG_SECRET_BYTES {
        let is_token_char = |c: char| c.is_ascii_alphanumeric() || "-._~+/=%".contains(c);
        end += until(&text[end..], |c| !is_token_char(c)).len();
    }
    Match {
        range: start..end,
        label,
    }
}

/// Whether `before` ends with an escape such as `\n`, whose letter is not part of the next word.
fn ends_with_escape(before: &str) -> bool {
    matches!(before.as_bytes(), [.., b'\\', b'n' | b'r' | b't'])
}
