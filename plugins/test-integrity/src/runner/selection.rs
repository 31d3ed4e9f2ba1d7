//! Which test files a list of paths or patterns picks.

use regex::bytes::{Regex, RegexBuilder};

/// Each is compiled, so a list is read no further than this.
const MOST_PATTERNS: usize = 200;

/// Runners differ on whether a pattern is a path, a glob or a regex, so it may be any of them.
pub struct Selection(Vec<Regex>);

impl Selection {
    pub fn new<'a>(patterns: impl IntoIterator<Item = &'a str>) -> Self {
        let readings = patterns
            .into_iter()
            .take(MOST_PATTERNS)
            .flat_map(|pattern| {
                let pattern = pattern
                    .trim_start_matches("<rootDir>")
                    .trim_start_matches("./");
                let is_regex = pattern.contains(['\\', '$', '^'])
                    || pattern.contains(".*") && !pattern.contains("*.");
                let glob = format!(
                    r"(^|/){}($|[/.])",
                    glob(
                        pattern
                            .trim_matches('/')
                            .trim_end_matches("...")
                            .trim_end_matches('/')
                    )
                );
                let regex = is_regex.then(|| pattern.replace(r"\\", r"\"));
                let all = matches!(pattern, "" | "." | "..." | "/").then(String::new);
                [Some(glob), regex, all]
            });
        Self(
            readings
                .flatten()
                .filter_map(|source| compile(&source))
                .collect(),
        )
    }

    pub fn has(&self, path: &str) -> bool {
        let rooted = format!("/{path}");
        self.0
            .iter()
            .any(|pattern| pattern.is_match(rooted.as_bytes()))
    }
}

pub fn compile(source: &str) -> Option<Regex> {
    RegexBuilder::new(source)
        .unicode(false)
        .size_limit(1 << 18)
        .build()
        .ok()
}

/// A glob as a regex, with the braces and groups that JavaScript's runners add.
pub fn glob(pattern: &str) -> String {
    let mut regex = String::new();
    let mut closers = Vec::new();
    let mut rest = pattern;
    while let Some(next) = rest.chars().next() {
        let (length, part) = match next {
            '*' if rest.starts_with("**/") => (3, "(.*/)?".into()),
            '*' if rest.starts_with("**") => (2, ".*".into()),
            '?' | '*' | '+' | '@' if rest[1..].starts_with('(') => {
                closers.push(format!("){}", rest[..1].trim_matches('@')));
                (2, "(".into())
            }
            '{' | '(' => {
                closers.push(")".into());
                (1, "(".into())
            }
            '}' | ')' => (1, closers.pop().unwrap_or_default()),
            ',' | '|' if !closers.is_empty() => (1, "|".into()),
            '*' => (1, "[^/]*".into()),
            '?' => (1, "[^/]".into()),
            '[' | ']' | '-' => (1, next.to_string()),
            _ => (next.len_utf8(), regex::escape(&next.to_string())),
        };
        regex.push_str(&part);
        rest = &rest[length..];
    }
    regex
}

/// A test that the old list picked and the new one does not. An empty list picks all.
pub fn dropped<'a>(before: &[&str], now: &[&str], tests: &[&'a str]) -> Option<&'a str> {
    let (had, has) = (
        Selection::new(before.iter().copied()),
        Selection::new(now.iter().copied()),
    );
    tests
        .iter()
        .copied()
        .find(|test| (before.is_empty() || had.has(test)) && !now.is_empty() && !has.has(test))
}
