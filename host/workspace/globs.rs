//! Which entries of a snapshot a check's globs grant.

// The path goes through the link to the SDK's sources, because that is where `cargo package` puts them.
#[path = "../../sdk/rust/runtime/src/glob.rs"]
mod glob;

use anyhow::Result;

use self::glob::{Glob, GlobList};
use super::snapshot::is_within;
use super::{Entry, Kind};

#[derive(Debug)]
pub struct Globs(GlobList);

impl Globs {
    /// A leading `!` excludes, wherever it stands in the list. Exclusions alone start from everything.
    pub fn new(patterns: &[String]) -> Result<Self> {
        let mut list = GlobList::new(patterns)?;
        if list.has_only_exclusions() {
            list.included.push(Glob::new("**")?);
        }
        Ok(Self(list))
    }

    /// The paths that these globs spell out, which are seen even when ignored.
    pub fn named(&self) -> impl Iterator<Item = &str> {
        self.0.included.iter().map(|glob| glob.literal.as_str())
    }

    pub fn grants(&self, entry: &Entry) -> bool {
        let reaches = |glob: &Glob| {
            let literal = &glob.literal;
            // Nobody knows what an unreadable folder holds, so it counts wherever a match could lie.
            let may_hold = || {
                entry.kind == Kind::Unreadable
                    && entry.size == 0
                    && (is_within(&entry.path, literal) || is_within(literal, &entry.path))
            };
            literal.len() >= entry.hidden && (glob.matches(&entry.path) || may_hold())
        };
        self.0.included.iter().any(reaches) && !self.0.excludes(&entry.path)
    }

    /// Whether a file at `path` would be granted, were there one.
    pub fn would_grant(&self, path: &str) -> bool {
        let plain = path
            .split('/')
            .all(|part| !matches!(part, "" | "." | ".." | ".git"));
        plain && self.grants(&Entry::new(path.as_bytes(), Kind::File, 0, 0))
    }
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

        /// Released configs were written for `globset`, which is also ripgrep's matcher.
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
