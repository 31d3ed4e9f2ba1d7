//! Globs as people type them: `src`, `./src/` and `src/**` all mean the folder.

use anyhow::{Result, bail};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::snapshot::is_within;
use super::{Entry, Kind};

#[derive(Debug)]
pub struct Globs {
    /// Each with the part of it that has no wildcard.
    included: Vec<(Shape, String)>,
    excluded: GlobSet,
}

/// What a path must be, besides lying under its glob's literal part. The commonest globs need no automaton.
#[derive(Debug)]
enum Shape {
    Any,
    /// `*.rs`, as `.rs/`: the end of a file's name, or of a folder's.
    Ending(Box<memchr::memmem::Finder<'static>>),
    Set(GlobSet),
}

const WILDCARDS: [char; 6] = ['*', '?', '[', '{', '}', '\\'];

impl Shape {
    fn new(pattern: &str, literal: &str) -> Result<Self> {
        if matches!(&pattern[literal.len()..], "" | "**" | "/**") {
            return Ok(Self::Any);
        } else if let Some(ending) = pattern
            .trim_start_matches("**/")
            .strip_prefix('*')
            .filter(|end| !end.contains(WILDCARDS) && !end.contains('/'))
        {
            return Ok(Self::Ending(memchr::memmem::Finder::new(&format!("{ending}/")).into_owned().into()));
        }
        let mut set = GlobSetBuilder::new();
        add(&mut set, pattern)?;
        Ok(Self::Set(set.build()?))
    }

    fn fits(&self, path: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Ending(folder) => {
                path.as_bytes().ends_with(&folder.needle()[..folder.needle().len() - 1])
                    || folder.find(path.as_bytes()).is_some()
            }
            Self::Set(set) => set.is_match(path),
        }
    }
}

impl Globs {
    /// A leading `!` excludes, wherever it stands in the list. Exclusions alone start from everything.
    pub fn new(patterns: &[String]) -> Result<Self> {
        let mut included = Vec::new();
        let mut excluded = GlobSetBuilder::new();
        for pattern in patterns {
            if let Some(pattern) = pattern.strip_prefix('!') {
                add(&mut excluded, &normalise(pattern)?)?;
            } else {
                let pattern = normalise(pattern)?;
                let literal =
                    pattern.split('/').take_while(|part| !part.contains(WILDCARDS)).collect::<Vec<_>>().join("/");
                included.push((Shape::new(&pattern, &literal)?, literal));
            }
        }
        if included.is_empty() && !patterns.is_empty() {
            included = Self::new(&["**".to_owned()])?.included;
        }
        Ok(Self { included, excluded: excluded.build()? })
    }

    /// The paths that these globs spell out, which are seen even when ignored.
    pub fn named(&self) -> impl Iterator<Item = &str> {
        self.included.iter().map(|(_, literal)| literal.as_str())
    }

    pub fn grants(&self, entry: &Entry) -> bool {
        let reaches = |(shape, literal): &(Shape, String)| {
            // Nobody knows what an unreadable folder holds, so it counts wherever a match could lie.
            let may_hold = || {
                entry.kind == Kind::Unreadable
                    && entry.size == 0
                    && (is_within(&entry.path, literal) || is_within(literal, &entry.path))
            };
            let matches = || is_within(&entry.path, literal) && shape.fits(&entry.path);
            literal.len() >= entry.hidden && (matches() || may_hold())
        };
        self.included.iter().any(reaches) && (self.excluded.is_empty() || !self.excluded.is_match(&*entry.path))
    }

    /// Whether a file at `path` would be granted, were there one.
    pub fn would_grant(&self, path: &str) -> bool {
        let plain = path.split('/').all(|part| !matches!(part, "" | "." | ".." | ".git"));
        plain && self.grants(&Entry::new(path.as_bytes(), Kind::File, 0, 0))
    }
}

fn normalise(pattern: &str) -> Result<String> {
    let parts: Vec<&str> = pattern.trim().split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    if pattern.trim().is_empty() {
        bail!("a glob is empty");
    } else if pattern.starts_with(['/', '~']) || parts.contains(&"..") {
        bail!("`{pattern}` is not inside the workspace; write it from the workspace's root, like `src/**`");
    } else if pattern.split('\\').skip(1).any(|rest| rest.starts_with("**") || rest.starts_with(char::is_alphanumeric))
    {
        bail!("`{pattern}` has a backslash; separate folders with `/`");
    }
    Ok(if parts.is_empty() { "**".to_owned() } else { parts.join("/") })
}

fn add(set: &mut GlobSetBuilder, pattern: &str) -> Result<()> {
    // As in .gitignore and ripgrep, `*.rs` applies at every depth.
    let anywhere = if !pattern.contains('/') && pattern.contains(['*', '?']) && pattern != "**" { "**/" } else { "" };
    // Folders such as `app/[id]` are spelled with the characters of a class, so the very name matches too.
    let mut spellings = vec![format!("{anywhere}{pattern}")];
    if pattern.contains('[') && !pattern.contains('\\') {
        spellings.push(spellings[0].replace('[', r"\[").replace(']', r"\]"));
    }
    for spelling in spellings {
        let folder = spelling.strip_suffix("/**").unwrap_or(&spelling);
        for glob in [folder, &format!("{folder}/**")] {
            set.add(GlobBuilder::new(glob).literal_separator(true).build()?);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::Globs;

    fn globs(patterns: &str) -> anyhow::Result<Globs> {
        Globs::new(&patterns.split(' ').map(str::to_owned).collect::<Vec<_>>())
    }

    #[test]
    fn globs_work_as_people_type_them() {
        for (patterns, path, granted) in [
            ("src", "src/a/b.rs", true),
            ("./src/", "src/a/b.rs", true),
            ("src/**", "src/a/b.rs", true),
            ("src", "srcs/a.rs", false),
            ("src", "lib/src/a.rs", false),
            (".", "a", true),
            ("*.rs", "src/a.rs", true),
            ("*.rs", "a.rs/b", true),
            ("**/*.rs", "a.rst", false),
            ("*", "a/b", true),
            ("src/*.rs", "src/a/b.rs", false),
            ("src/*.{rs,py}", "src/b.py", true),
            ("app/[id]/**", "app/[id]/page.tsx", true),
            ("!src/vendor src", "src/vendor/a", false),
            ("!docs", "src/a", true),
            ("**", ".env", false),
            ("**", "keys/server.PEM", false),
            ("**", ".env.example", true),
            (".env", ".env", true),
            ("**", "../a", false),
            ("**", "/etc/passwd", false),
            ("**", ".git/config", false),
        ] {
            assert_eq!(globs(patterns).unwrap().would_grant(path), granted, "{patterns} on {path}");
        }
    }

    #[test]
    fn refuses_what_cannot_match() {
        for pattern in ["../a", "/src", r"src\lib", r"src\**", "src/[", ""] {
            assert!(globs(pattern).is_err(), "{pattern}");
        }
    }
}
