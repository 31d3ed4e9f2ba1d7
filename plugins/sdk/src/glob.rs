//! Matches paths against globs as people type them: `src`, `./src/` and `src/**` all mean the
//! folder.
//!
//! The host compiles this file too, so that `files` and a plugin's options cannot disagree. It must
//! therefore not import anything else from the SDK. The Python and JavaScript SDKs are tested
//! against the same table of cases, `sdk/globs.json`.

use anyhow::{Result, anyhow, bail};
use memchr::memmem::Finder;

const WILDCARDS: [char; 6] = ['*', '?', '[', '{', '}', '\\'];

/// A list of globs. A glob that starts with `!` excludes paths, whatever its position in the list.
#[derive(Debug, Default)]
pub struct GlobList {
    pub included: Vec<Glob>,
    pub excluded: Vec<Glob>,
}

impl GlobList {
    pub fn new(patterns: &[String]) -> Result<Self> {
        let mut list = Self::default();
        for pattern in patterns {
            match pattern.trim().strip_prefix('!') {
                Some(excluded) => list.excluded.push(Glob::new(excluded)?),
                None => list.included.push(Glob::new(pattern)?),
            }
        }
        Ok(list)
    }

    pub fn has_only_exclusions(&self) -> bool {
        self.included.is_empty() && !self.excluded.is_empty()
    }

    pub fn excludes(&self, path: &str) -> bool {
        self.excluded.iter().any(|glob| glob.matches(path))
    }
}

/// One glob. When it matches a folder, it matches all that is in it.
#[derive(Debug)]
pub struct Glob {
    /// The leading folders and names that have no wildcard. Every match lies at or under this path.
    pub literal: String,
    /// A prefilter that quickly rejects most paths: the name of a matching file, or of a folder
    /// above it, ends in one of these suffixes. Each is stored with a trailing `/`. The list is
    /// empty when the glob ends in a wildcard.
    suffixes: Vec<Finder<'static>>,
    /// Patterns for `fast_glob`, one of which must match. The list is empty when `literal` and
    /// `suffixes` already decide every match.
    patterns: Vec<String>,
}

impl Glob {
    pub fn new(pattern: &str) -> Result<Self> {
        let pattern = normalise(pattern.trim())?;
        let literal_parts: Vec<_> = pattern
            .split('/')
            .take_while(|part| !part.contains(WILDCARDS))
            .collect();
        let literal = literal_parts.join("/");
        let wildcard_part = &pattern[literal.len()..];
        if matches!(wildcard_part, "" | "*" | "**" | "**/*" | "/**") {
            return Ok(Self {
                literal,
                suffixes: Vec::new(),
                patterns: Vec::new(),
            });
        }

        let (head, tail) = wildcard_part
            .trim_end_matches("/**")
            .rsplit_once('*')
            .unwrap_or_default();
        let suffixes = literal_suffixes(tail.trim_start_matches('/'));
        let is_any_name =
            matches!(head, "**/" | "/**/") || (head.is_empty() && !pattern.contains('/'));
        let is_decided_by_suffix = is_any_name && !suffixes.is_empty() && !tail.contains('/');
        let patterns = if is_decided_by_suffix {
            Vec::new()
        } else {
            fast_glob_patterns(&pattern)?
        };
        let suffixes = suffixes
            .iter()
            .map(|suffix| Finder::new(&format!("{suffix}/")).into_owned())
            .collect();
        Ok(Self {
            literal,
            suffixes,
            patterns,
        })
    }

    pub fn matches(&self, path: &str) -> bool {
        let Some(rest) = path.strip_prefix(&self.literal) else {
            return false;
        };
        let is_at_boundary = self.literal.is_empty() || rest.is_empty() || rest.starts_with('/');
        if !is_at_boundary {
            return false;
        }
        let has_suffix = |suffix: &Finder<'_>| {
            let without_slash = &suffix.needle()[..suffix.needle().len() - 1];
            rest.as_bytes().ends_with(without_slash) || suffix.find(rest.as_bytes()).is_some()
        };
        if !self.suffixes.is_empty() && !self.suffixes.iter().any(has_suffix) {
            return false;
        }
        let matches_path = |pattern: &String| fast_glob::glob_match(pattern, path);
        self.patterns.is_empty() || self.patterns.iter().any(matches_path)
    }
}

/// Returns the suffixes that `tail` matches, if it is literal like `.rs` or ends in one literal
/// alternation like `.{js,ts}`. Otherwise it returns none.
fn literal_suffixes(tail: &str) -> Vec<String> {
    let suffixes: Vec<_> = match tail.strip_suffix('}').and_then(|open| open.split_once('{')) {
        Some((start, choices)) => choices
            .split(',')
            .map(|choice| format!("{start}{choice}"))
            .collect(),
        None => vec![tail.to_owned()],
    };
    let is_literal = |suffix: &String| {
        !suffix.is_empty() && !suffix.contains(WILDCARDS) && !suffix.contains(']')
    };
    if suffixes.iter().all(is_literal) {
        suffixes
    } else {
        Vec::new()
    }
}

fn normalise(pattern: &str) -> Result<String> {
    let parts: Vec<&str> = pattern
        .split('/')
        .filter(|part| !matches!(*part, "" | "."))
        .collect();
    let starts_a_name = |rest: &str| {
        rest.starts_with("**")
            || rest.starts_with(|first: char| first.is_ascii_alphanumeric() || !first.is_ascii())
    };
    if pattern.is_empty() {
        bail!("a glob is empty; write a path from the workspace's root, like `src/**`");
    } else if pattern.starts_with(['/', '~']) || parts.contains(&"..") {
        bail!(
            "`{pattern}` is not inside the workspace; write it from the workspace's root, like \
             `src/**`"
        );
    } else if pattern.split('\\').skip(1).any(starts_a_name) {
        bail!("`{pattern}` has a backslash; separate folders with `/`");
    }
    Ok(if parts.is_empty() {
        "**".to_owned()
    } else {
        parts.join("/")
    })
}

/// Translates one glob into the `fast_glob` patterns that match its files and everything in its
/// folders.
fn fast_glob_patterns(pattern: &str) -> Result<Vec<String>> {
    // As in .gitignore and ripgrep, `*.rs` applies at every depth.
    let is_at_every_depth = !pattern.contains('/') && pattern.contains(['*', '?']);
    let start = match pattern {
        _ if is_at_every_depth => "**/",
        // This `!` is part of a name, and `fast_glob` would take it to negate the pattern.
        _ if pattern.starts_with('!') => "\\",
        _ => "",
    };
    let written = format!("{start}{}", pattern.trim_end_matches("/**"));
    fast_glob::validate(&written).map_err(|error| syntax_error(pattern, error.kind))?;

    // A folder such as `app/[id]` looks like a character class, so the literal name matches too.
    let mut patterns = vec![written.clone(), format!("{written}/**")];
    if written.contains('[') && !pattern.contains('\\') {
        let escaped = written.replace('[', r"\[").replace(']', r"\]");
        patterns.extend([escaped.clone(), format!("{escaped}/**")]);
    }
    Ok(patterns)
}

fn syntax_error(pattern: &str, kind: fast_glob::ErrorKind) -> anyhow::Error {
    let problem = match kind {
        fast_glob::ErrorKind::UnclosedBrace => {
            r"has a `{` with no `}`; write `\{` for the character itself"
        }
        fast_glob::ErrorKind::UnclosedBracket => {
            r"has a `[` with no `]`; write `\[` for the character itself"
        }
        fast_glob::ErrorKind::TrailingBackslash => "has a backslash; separate folders with `/`",
        _ => "has more than 10 pairs of braces; split it into several globs",
    };
    anyhow!("`{pattern}` {problem}")
}
