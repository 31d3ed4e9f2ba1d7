//! Matches paths against one file of ignore rules.

use gix_ignore::glob::pattern::Case;
use gix_ignore::glob::{Pattern, wildmatch};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::{Deserialize, Serialize};

use crate::text::encoding::decode;
use crate::workspace::paths::escape;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Dialect {
    #[default]
    Git,
    /// git matches like this when `core.ignoreCase` is set.
    GitIgnoringCase,
    /// The first release matched with the `ignore` crate. Its baselines still do, because a file
    /// that only that crate ignores would otherwise seem to have been added.
    Legacy,
}

pub struct Matcher {
    patterns: Patterns,
    location: Location,
}

/// Says how a path from the workspace's root becomes a path from the folder of the rules.
enum Location {
    /// The folder is in the workspace, so this many bytes are dropped from the start of the path.
    Inside(usize),
    /// The folder is above the workspace, so this prefix is put before the path.
    Above(Vec<u8>),
}

impl Matcher {
    /// Compiles the rules of a folder in the workspace. `prefix` is empty, or ends with `/`.
    pub fn inner(prefix: &[u8], text: &[u8], dialect: Dialect) -> Self {
        Self {
            patterns: Patterns::new(text, dialect),
            location: Location::Inside(prefix.len()),
        }
    }

    /// Compiles the rules of a folder from which `path_to_workspace` leads to the workspace.
    pub fn outer(path_to_workspace: &[u8], text: &[u8], dialect: Dialect) -> Self {
        let location = if path_to_workspace.is_empty() {
            Location::Inside(0)
        } else {
            Location::Above([path_to_workspace, b"/"].concat())
        };
        Self {
            patterns: Patterns::new(text, dialect),
            location,
        }
    }

    /// Returns `None` if no rule matches the path, and `Some(false)` if a `!` rule does.
    pub fn ignores(&self, raw_path: &[u8], is_folder: bool) -> Option<bool> {
        match &self.location {
            Location::Inside(skip) => self.patterns.ignore(&raw_path[*skip..], is_folder),
            Location::Above(prefix) => self
                .patterns
                .ignore(&[prefix, raw_path].concat(), is_folder),
        }
    }
}

enum Patterns {
    Git(Vec<Pattern>, Case),
    Legacy(Gitignore),
}

impl Patterns {
    fn new(text: &[u8], dialect: Dialect) -> Self {
        match dialect {
            Dialect::Git => Self::Git(parse(text), Case::Sensitive),
            Dialect::GitIgnoringCase => Self::Git(parse(text), Case::Fold),
            Dialect::Legacy => Self::Legacy(parse_legacy(text)),
        }
    }

    fn ignore(&self, path: &[u8], is_folder: bool) -> Option<bool> {
        match self {
            Self::Git(patterns, case) => {
                let name_start = memchr::memrchr(b'/', path).map(|slash| slash + 1);
                let last_match = patterns.iter().rfind(|pattern| {
                    pattern.matches_repo_relative_path(
                        path.into(),
                        name_start,
                        Some(is_folder),
                        *case,
                        wildmatch::Mode::NO_MATCH_SLASH_LITERAL,
                    )
                });
                last_match.map(|pattern| !pattern.is_negative())
            }
            Self::Legacy(rules) => match rules.matched(escape(path), is_folder) {
                ignore::Match::None => None,
                found => Some(found.is_ignore()),
            },
        }
    }
}

/// git skips only UTF-8's byte order mark, and ends a rule at a NUL, so a file in UTF-16 ignores
/// nothing. This gives `gix_ignore` a text that it will read in the same way.
fn parse(text: &[u8]) -> Vec<Pattern> {
    // The blank first line keeps the parser from stripping any other byte order mark.
    let mut lines = vec![b'\n'];
    for line in without_bom(text).split(|byte| *byte == b'\n') {
        lines.extend(line.iter().take_while(|byte| **byte != 0));
        lines.push(b'\n');
    }
    gix_ignore::parse(&lines, false)
        .map(|(pattern, ..)| pattern)
        .collect()
}

fn parse_legacy(text: &[u8]) -> Gitignore {
    let mut builder = GitignoreBuilder::new(".");
    for line in decode(text).lines() {
        // A line that does not parse is skipped.
        let _ = builder.add_line(None, line);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

pub fn without_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}
