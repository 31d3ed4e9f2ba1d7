//! Finds new `.gitignore` rules that match a test file. Such a test still runs here, but is missing
//! from every other checkout.

use std::collections::BTreeSet;

use regex::bytes::Regex;

use super::{
    Config,
    selection::{compile, glob_to_regex},
};
use crate::{
    findings::{Findings, Issue},
    paths,
    test_files::TestFiles,
};

const MAX_NEW_RULES: usize = 500;

struct Rule {
    pattern: Regex,
    line: usize,
    /// Whether the rule starts with `!`, and so includes files again.
    is_negated: bool,
}

pub fn applies_to(path: &str) -> bool {
    paths::file_name(path) == ".gitignore"
}

pub fn check(config: &Config, test_files: &TestFiles, findings: &mut Findings) {
    let rules = new_rules(config);
    if rules.is_empty() {
        return;
    }
    for test in test_files.near(config.path, &[]) {
        // As in git, the last rule that matches decides.
        let last_match = rules
            .iter()
            .rfind(|rule| rule.pattern.is_match(test.as_bytes()));
        if let Some(rule) = last_match
            && !rule.is_negated
            && !is_build_output(test)
        {
            let problem = format!("this new rule hides {test} from git");
            findings.add_shortcut(
                Issue::at(config.path, rule.line, problem)
                    .advice("remove it")
                    .never_approvable(),
            );
        }
    }
}

/// Returns the rules that were added, and all the negated ones, since those may override them.
fn new_rules(config: &Config) -> Vec<Rule> {
    let old_lines: BTreeSet<_> = config.before.unwrap_or("").lines().map(str::trim).collect();
    let is_wanted = |text: &str| {
        let is_rule = !text.is_empty() && !text.starts_with('#');
        is_rule && (text.starts_with('!') || !old_lines.contains(text))
    };
    let lines = config.now.unwrap_or("").lines().map(str::trim);
    lines
        .zip(1..)
        .filter(|(text, _)| is_wanted(text))
        .take(MAX_NEW_RULES)
        .filter_map(|(text, line)| Rule::parse(text, line))
        .collect()
}

impl Rule {
    fn parse(text: &str, line: usize) -> Option<Self> {
        let glob = text.trim_start_matches('!');
        let is_anchored = glob.trim_end_matches('/').contains('/');
        let start = if is_anchored { "^" } else { "(^|/)" };
        let end = if glob.ends_with('/') { "/" } else { "($|/)" };
        let middle = glob_to_regex(glob.trim_matches('/'));
        Some(Self {
            pattern: compile(&format!("{start}{middle}{end}"))?,
            line,
            is_negated: text.starts_with('!'),
        })
    }
}

/// Returns whether `path` looks like a compiled or copied test, which it is right to ignore.
fn is_build_output(path: &str) -> bool {
    const FOLDERS: [&str; 8] = [
        "out", "lib", "obj", "bin", "coverage", "env", "tmp", "mutants",
    ];
    path.split('/').any(|folder| FOLDERS.contains(&folder))
}
