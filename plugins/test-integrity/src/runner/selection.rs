//! Works out which test files a list of paths or patterns selects.

use regex::bytes::{Regex, RegexBuilder};

/// Each pattern has to be compiled, so only this many of a list are read.
const MAX_PATTERNS: usize = 200;

/// A list of patterns. Runners differ on whether a pattern is a path, a glob or a regex, so each is
/// tried in every way that fits.
pub struct Selection(Vec<Regex>);

impl Selection {
    pub fn new(patterns: &[String]) -> Self {
        let mut regexes = Vec::new();
        for pattern in patterns.iter().take(MAX_PATTERNS) {
            let pattern = pattern
                .trim_start_matches("<rootDir>")
                .trim_start_matches("./");
            // Go writes `pkg/...` for everything under a folder.
            let glob = pattern
                .trim_matches('/')
                .trim_end_matches("...")
                .trim_end_matches('/');
            regexes.extend(compile(&format!(r"(^|/){}($|[/.])", glob_to_regex(glob))));
            if looks_like_regex(pattern) {
                regexes.extend(compile(&pattern.replace(r"\\", r"\")));
            }
            let selects_everything = matches!(pattern, "" | "." | "..." | "/");
            if selects_everything {
                regexes.extend(compile(""));
            }
        }
        Self(regexes)
    }

    pub fn matches(&self, path: &str) -> bool {
        let rooted = format!("/{path}");
        self.0.iter().any(|regex| regex.is_match(rooted.as_bytes()))
    }
}

fn looks_like_regex(pattern: &str) -> bool {
    pattern.contains(['\\', '$', '^']) || (pattern.contains(".*") && !pattern.contains("*."))
}

pub fn compile(source: &str) -> Option<Regex> {
    RegexBuilder::new(source)
        .unicode(false)
        .size_limit(1 << 18)
        .build()
        .ok()
}

/// Translates a glob into a regex. It supports the braces and the groups, such as `+(a|b)`, that
/// JavaScript's runners add.
pub fn glob_to_regex(pattern: &str) -> String {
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

/// Finds a test that the old list of patterns selected and the new one does not. An empty list
/// selects everything.
pub fn find_dropped<'a>(before: &[String], now: &[String], tests: &[&'a str]) -> Option<&'a str> {
    if now.is_empty() {
        return None;
    }
    let old = Selection::new(before);
    let new = Selection::new(now);
    let was_selected = |test| before.is_empty() || old.matches(test);
    tests
        .iter()
        .copied()
        .find(|test| was_selected(test) && !new.matches(test))
}
