//! Globs of paths as people type them: `src`, `./src/` and `src/**` all mean the folder.
//!
//! The host compiles this file too, so that `files` and a plugin's options cannot disagree. It may therefore use
//! nothing else of the SDK. The Python and JavaScript SDKs are held to it by the table in `sdk/globs.json`.

use anyhow::{Result, anyhow, bail};
use memchr::memmem::Finder;

const WILDCARDS: [char; 6] = ['*', '?', '[', '{', '}', '\\'];

/// A list of globs, in which a leading `!` excludes wherever it stands.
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
    /// The name of a match, or of a folder above it, ends in one of these, each kept with a `/` after it. This test
    /// is fast and turns most paths away. There are none when the glob ends in a wildcard.
    endings: Vec<Finder<'static>>,
    /// Patterns for `fast_glob`, of which one must match. There are none when the tests above are the whole glob.
    patterns: Vec<String>,
}

impl Glob {
    pub fn new(pattern: &str) -> Result<Self> {
        let pattern = normalise(pattern.trim())?;
        let plain_parts: Vec<_> = pattern
            .split('/')
            .take_while(|part| !part.contains(WILDCARDS))
            .collect();
        let literal = plain_parts.join("/");
        let wild = &pattern[literal.len()..];
        if matches!(wild, "" | "*" | "**" | "**/*" | "/**") {
            return Ok(Self {
                literal,
                endings: Vec::new(),
                patterns: Vec::new(),
            });
        }

        let (head, tail) = wild
            .trim_end_matches("/**")
            .rsplit_once('*')
            .unwrap_or_default();
        let endings = plain_endings(tail.trim_start_matches('/'));
        let is_any_name =
            matches!(head, "**/" | "/**/") || (head.is_empty() && !pattern.contains('/'));
        let is_decided_by_ending = is_any_name && !endings.is_empty() && !tail.contains('/');
        let patterns = if is_decided_by_ending {
            Vec::new()
        } else {
            spellings(&pattern)?
        };
        let endings = endings
            .iter()
            .map(|ending| Finder::new(&format!("{ending}/")).into_owned())
            .collect();
        Ok(Self {
            literal,
            endings,
            patterns,
        })
    }

    pub fn matches(&self, path: &str) -> bool {
        let is_boundary =
            |rest: &&str| self.literal.is_empty() || rest.is_empty() || rest.starts_with('/');
        let Some(rest) = path.strip_prefix(&self.literal).filter(is_boundary) else {
            return false;
        };
        let has_ending = |ending: &Finder<'_>| {
            let of_a_file = &ending.needle()[..ending.needle().len() - 1];
            rest.as_bytes().ends_with(of_a_file) || ending.find(rest.as_bytes()).is_some()
        };
        (self.endings.is_empty() || self.endings.iter().any(has_ending))
            && (self.patterns.is_empty()
                || self
                    .patterns
                    .iter()
                    .any(|pattern| fast_glob::glob_match(pattern, path)))
    }
}

/// The texts that `tail` stands for, if it is plain like `.rs`, or ends in one plain choice like `.{js,ts}`.
fn plain_endings(tail: &str) -> Vec<String> {
    let endings: Vec<_> = match tail.strip_suffix('}').and_then(|open| open.split_once('{')) {
        Some((start, choices)) => choices
            .split(',')
            .map(|choice| format!("{start}{choice}"))
            .collect(),
        None => vec![tail.to_owned()],
    };
    let is_plain = |ending: &String| {
        !ending.is_empty() && !ending.contains(WILDCARDS) && !ending.contains(']')
    };
    if endings.iter().all(is_plain) {
        endings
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
            "`{pattern}` is not inside the workspace; write it from the workspace's root, like `src/**`"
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

fn spellings(pattern: &str) -> Result<Vec<String>> {
    // As in .gitignore and ripgrep, `*.rs` applies at every depth.
    let is_at_every_depth = !pattern.contains('/') && pattern.contains(['*', '?']);
    let start = match pattern {
        _ if is_at_every_depth => "**/",
        // This `!` is part of a name, and `fast_glob` would take it to negate the pattern.
        _ if pattern.starts_with('!') => "\\",
        _ => "",
    };
    let written = format!("{start}{}", pattern.trim_end_matches("/**"));
    fast_glob::validate(&written).map_err(|error| malformed(pattern, error.kind))?;

    // Folders such as `app/[id]` are spelled with the characters of a class, so the very name matches too.
    let may_be_a_name = written.contains('[') && !pattern.contains('\\');
    let as_name = may_be_a_name.then(|| written.replace('[', r"\[").replace(']', r"\]"));
    Ok([written]
        .into_iter()
        .chain(as_name)
        .flat_map(|path| [path.clone(), format!("{path}/**")])
        .collect())
}

fn malformed(pattern: &str, kind: fast_glob::ErrorKind) -> anyhow::Error {
    let fault = match kind {
        fast_glob::ErrorKind::UnclosedBrace => {
            r"has a `{` with no `}`; write `\{` for the character itself"
        }
        fast_glob::ErrorKind::UnclosedBracket => {
            r"has a `[` with no `]`; write `\[` for the character itself"
        }
        fast_glob::ErrorKind::TrailingBackslash => "has a backslash; separate folders with `/`",
        _ => "has more than 10 pairs of braces; split it into several globs",
    };
    anyhow!("`{pattern}` {fault}")
}
