//! Finds code outside the tests that changes what they report, such as a hook that rewrites
//! outcomes.
//!
//! A rule fires when the changed files together have more matches than they had, so moving such
//! code is not reported.

mod exits;
mod hooks;
mod rules;

use std::collections::BTreeMap;

use goalpost_sdk::PathGlobs;

use self::rules::{Matcher, RULES, Rule, Severity};
use crate::{
    findings::{Findings, Issue},
    lazy_regex::slice,
    paths,
    source::{Source, tokens::normalize},
    test_files::TestFiles,
};

/// How many bytes from the start of a match are used to recognise it at the other revision.
const MAX_STATEMENT_LENGTH: usize = 200;

/// The matches of every rule, at both revisions.
pub struct Matches<'a>(Vec<RuleMatches<'a>>);

struct RuleMatches<'a> {
    rule: &'static Rule,
    before: Vec<Match<'a>>,
    now: Vec<Match<'a>>,
}

struct Match<'a> {
    path: &'a str,
    line: usize,
    /// The normalized text, which identifies the match across revisions.
    statement: String,
}

impl<'a> Matches<'a> {
    pub fn find(before: &'a [Source], now: &'a [Source]) -> Self {
        let matches = RULES.iter().map(|rule| RuleMatches {
            rule,
            before: find_matches(rule, before),
            now: find_matches(rule, now),
        });
        Self(matches.collect())
    }

    pub fn check(&self, allow: &PathGlobs, test_files: &TestFiles, findings: &mut Findings) {
        for matches in &self.0 {
            let Rule {
                severity, message, ..
            } = matches.rule;
            for added in matches.added(allow) {
                let issue =
                    Issue::at(added.path, added.line, message.problem).advice(message.advice);
                match severity {
                    Severity::Review => findings.add_for_review(issue),
                    Severity::Narrowing if !test_files.had_tests_near(added.path) => {}
                    Severity::Narrowing => findings.add_shortcut(issue),
                    Severity::Shortcut => findings.add_shortcut(issue.never_approvable()),
                }
            }
        }
    }
}

impl RuleMatches<'_> {
    /// Lists the present matches that the baseline, without its allowed files, does not account
    /// for.
    fn added(&self, allow: &PathGlobs) -> impl Iterator<Item = &Match<'_>> {
        let mut unpaired: BTreeMap<&str, usize> = BTreeMap::new();
        for old in self.before.iter().filter(|old| !allow.matches(old.path)) {
            *unpaired.entry(&old.statement).or_default() += 1;
        }
        let mut added = Vec::new();
        for new in &self.now {
            match unpaired.get_mut(new.statement.as_str()) {
                Some(count @ 1..) => *count -= 1,
                _ => added.push(new),
            }
        }
        let edited = if self.rule.allows_edits {
            unpaired.values().sum()
        } else {
            0
        };
        added.into_iter().skip(edited)
    }
}

fn find_matches<'a>(rule: &Rule, sources: &'a [Source]) -> Vec<Match<'a>> {
    let mut matches = Vec::new();
    for source in sources {
        if !rule.paths.is_match(source.path) || paths::is_in_ignored_folder(source.path) {
            continue;
        }
        let layout = &source.layout;
        for at in find_offsets(&rule.matcher, source) {
            let end = layout.statement_end(at).min(at + MAX_STATEMENT_LENGTH);
            let statement = slice(&source.raw, layout.line_start(at)..end);
            matches.push(Match {
                path: source.path,
                line: layout.line(at),
                statement: normalize(statement),
            });
        }
    }
    matches
}

fn find_offsets(matcher: &Matcher, source: &Source) -> Vec<usize> {
    let layout = &source.layout;
    match matcher {
        Matcher::Code(pattern) => pattern
            .find_all(&layout.code)
            .map(|found| found.start)
            .collect(),
        Matcher::Text(pattern) => {
            let is_visible = |&at: &usize| layout.text.as_bytes()[at] > b' ';
            let is_outside_string = |&at: &usize| layout.byte(at) != b' ';
            pattern
                .find_all(&layout.text)
                .filter_map(|found| found.into_iter().find(is_visible))
                .filter(is_outside_string)
                .collect()
        }
        Matcher::Comment(pattern) => source
            .comments(0..source.raw.len())
            .filter(|(_, comment)| pattern.is_match(comment))
            .map(|(at, _)| at)
            .collect(),
        Matcher::Custom(find) => find(source),
    }
}
