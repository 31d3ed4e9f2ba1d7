//! Decides which entries of a snapshot a check's globs grant to its plugin.

// The path goes through the link to the SDK's sources, because `cargo package` puts them there.
#[path = "../../sdk/rust/runtime/src/glob.rs"]
mod glob;

use std::path::Path;

use anyhow::Result;

use self::glob::{Glob, GlobList};
use super::paths::{is_within, path_bytes};
use super::{Entry, Kind};

#[derive(Debug)]
pub struct Globs(GlobList);

impl Globs {
    /// A pattern with a leading `!` excludes files, wherever it stands in the list. A list that has
    /// only exclusions includes everything else.
    pub fn new(patterns: &[String]) -> Result<Self> {
        let mut list = GlobList::new(patterns)?;
        if list.has_only_exclusions() {
            list.included.push(Glob::new("**")?);
        }
        Ok(Self(list))
    }

    /// Returns the part of each glob's path before its first wildcard. A path that is spelled out
    /// like this is seen even if it is ignored.
    pub(super) fn literal_prefixes(&self) -> impl Iterator<Item = &str> {
        self.0.included.iter().map(|glob| glob.literal.as_str())
    }

    pub fn grants(&self, entry: &Entry) -> bool {
        let is_included = self.0.included.iter().any(|glob| includes(glob, entry));
        is_included && !self.0.excludes(&entry.path)
    }

    /// Returns whether a file at `path` would be granted if it existed.
    pub fn would_grant(&self, path: &str) -> bool {
        let is_normal = path
            .split('/')
            .all(|part| !matches!(part, "" | "." | ".." | ".git"));
        is_normal && self.grants(&Entry::new(path.as_bytes(), Kind::File))
    }

    /// Returns whether a granted file could lie in `folder`.
    pub(super) fn may_grant_under(&self, folder: &Path) -> bool {
        self.grants(&Entry::new(path_bytes(folder), Kind::Unreadable))
    }
}

fn includes(glob: &Glob, entry: &Entry) -> bool {
    let literal = &glob.literal;
    if literal.len() < entry.hidden {
        return false;
    }
    if glob.matches(&entry.path) {
        return true;
    }
    // The content of an unreadable folder is unknown, so it is included if a match could lie in it.
    let is_unreadable_folder = entry.kind == Kind::Unreadable && entry.size == 0;
    is_unreadable_folder && (is_within(&entry.path, literal) || is_within(literal, &entry.path))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Globs;

    #[test]
    fn secret_files_must_be_spelled_out_and_nothing_outside_is_granted() {
        for (pattern, path, granted) in [
            ("**", ".env", false),
            ("**", "keys/server.PEM", false),
            ("**", ".env.example", true),
            (".env", ".env", true),
            ("**", "../a", false),
            ("**", "/etc/passwd", false),
            ("**", ".git/config", false),
        ] {
            assert_eq!(
                Globs::new(&[pattern.to_owned()]).unwrap().would_grant(path),
                granted,
                "{pattern} on {path}"
            );
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(2000))]

        /// Configs for the first release were written for `globset`, which is ripgrep's matcher.
        #[test]
        fn wildcards_mean_what_they_mean_to_globset(
            pattern in r"((\*\*|[ab]?\*[ab]?|[ab?]{1,2}|\[ab\]|\{a,b\*\}|\{a/b,b\})/){1,3}([ab]|\*a|\{a,ab\})",
            path in "[ab]{1,3}(/[ab]{1,2}){0,4}",
        ) {
            let matches = |glob: &str| {
                let glob = globset::GlobBuilder::new(glob).literal_separator(true).build().unwrap();
                glob.compile_matcher().is_match(&path)
            };
            let expected = matches(&pattern) || matches(&format!("{pattern}/**"));
            prop_assert_eq!(Globs::new(&[pattern]).unwrap().would_grant(&path), expected);
        }
    }
}
