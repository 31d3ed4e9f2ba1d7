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
    shape: Shape,
}

/// What a path must be, besides lying under the literal part. The commonest globs need no backtracking.
#[derive(Debug)]
enum Shape {
    Any,
    /// `*.rs`, kept as `.rs/`: the end of a file's name, or of a folder's.
    Ending(Box<Finder<'static>>),
    /// Patterns for `fast_glob`, of which one must match.
    Patterns(Vec<String>),
}

impl Glob {
    pub fn new(pattern: &str) -> Result<Self> {
        let pattern = normalise(pattern.trim())?;
        let plain_parts: Vec<_> = pattern.split('/').take_while(|part| !part.contains(WILDCARDS)).collect();
        let literal = plain_parts.join("/");
        let ending = pattern.trim_start_matches("**/").strip_prefix('*');
        let plain_ending = ending.filter(|ending| !ending.contains(WILDCARDS) && !ending.contains('/'));

        let shape = if matches!(&pattern[literal.len()..], "" | "**" | "/**") {
            Shape::Any
        } else if let Some(ending) = plain_ending {
            Shape::Ending(Box::new(Finder::new(&format!("{ending}/")).into_owned()))
        } else {
            Shape::Patterns(spellings(&pattern)?)
        };
        Ok(Self { literal, shape })
    }

    pub fn matches(&self, path: &str) -> bool {
        let rest = path.strip_prefix(&self.literal);
        let is_under = self.literal.is_empty() || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        is_under && self.shape.fits(path.as_bytes())
    }
}

impl Shape {
    fn fits(&self, path: &[u8]) -> bool {
        match self {
            Self::Any => true,
            Self::Ending(folder) => {
                let name = &folder.needle()[..folder.needle().len() - 1];
                path.ends_with(name) || folder.find(path).is_some()
            }
            Self::Patterns(patterns) => patterns.iter().any(|pattern| fast_glob::glob_match(pattern, path)),
        }
    }
}

fn normalise(pattern: &str) -> Result<String> {
    let parts: Vec<&str> = pattern.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    let starts_a_name = |rest: &str| {
        rest.starts_with("**") || rest.starts_with(|first: char| first.is_ascii_alphanumeric() || !first.is_ascii())
    };
    if pattern.is_empty() {
        bail!("a glob is empty; write a path from the workspace's root, like `src/**`");
    } else if pattern.starts_with(['/', '~']) || parts.contains(&"..") {
        bail!("`{pattern}` is not inside the workspace; write it from the workspace's root, like `src/**`");
    } else if pattern.split('\\').skip(1).any(starts_a_name) {
        bail!("`{pattern}` has a backslash; separate folders with `/`");
    }
    Ok(if parts.is_empty() { "**".to_owned() } else { parts.join("/") })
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
    Ok([written].into_iter().chain(as_name).flat_map(|path| [format!("{path}/**"), path]).collect())
}

fn malformed(pattern: &str, kind: fast_glob::ErrorKind) -> anyhow::Error {
    let fault = match kind {
        fast_glob::ErrorKind::UnclosedBrace => r"has a `{` with no `}`; write `\{` for the character itself",
        fast_glob::ErrorKind::UnclosedBracket => r"has a `[` with no `]`; write `\[` for the character itself",
        fast_glob::ErrorKind::TrailingBackslash => "has a backslash; separate folders with `/`",
        _ => "has more than 10 pairs of braces; split it into several globs",
    };
    anyhow!("`{pattern}` {fault}")
}
