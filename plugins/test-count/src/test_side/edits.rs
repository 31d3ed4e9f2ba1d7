//! Reads the text of the changes to tests, for the questions that no rerun can answer.

use std::collections::{HashMap, HashSet};

use super::tokens::{CONSTANTS, Token, tokens};

/// A name after one of these is being defined.
const DEFINERS: [&str; 5] = ["class", "def", "fn", "func", "function"];
/// The first string after one of these is a title or a message, and not a value under test.
const TITLED_CALLS: [&str; 18] = [
    "Error",
    "Errorf",
    "Fatal",
    "Fatalf",
    "Log",
    "Logf",
    "Run",
    "context",
    "describe",
    "id",
    "it",
    "msg",
    "panic",
    "parametrize",
    "subTest",
    "suite",
    "test",
    "unreachable",
];
const FAKING_WORDS: [&str; 7] = [
    "mock",
    "monkeypatch",
    "patch",
    "setattr",
    "spyon",
    "stub",
    "lambda",
];

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Line {
    pub text: String,
    /// What starts a comment in the line's language.
    pub comment: &'static str,
}

impl Line {
    fn tokens(&self) -> Vec<Token<'_>> {
        tokens(self.doc_example().unwrap_or(&self.text), self.comment).collect()
    }

    /// Returns the code of a line in one of Rust's doc comments.
    fn doc_example(&self) -> Option<&str> {
        let text = self.text.trim_start();
        text.strip_prefix("///").or(text.strip_prefix("//!"))
    }

    fn is_import(&self) -> bool {
        match self.tokens()[..] {
            [Token::Name("import" | "from" | "use" | "package"), ..] => true,
            // Go lists its imports as bare strings.
            [Token::Value(path)] => {
                self.comment == "//" && !path.contains(' ') && self.text.starts_with("\t\"")
            }
            ref all => all.windows(2).any(|pair| {
                matches!(
                    pair,
                    [Token::Name("require"), Token::Mark('(')]
                        | [Token::Name("from"), Token::Value(_)]
                )
            }),
        }
    }

    fn first_word(&self) -> Option<Token<'_>> {
        let mut tokens = self.tokens().into_iter();
        tokens.find(|token| !matches!(token, Token::Mark(_)))
    }

    /// Returns whether the line does more than open or close a test.
    fn is_statement(&self) -> bool {
        match self.first_word() {
            Some(Token::Name(name)) => {
                !DEFINERS.contains(&name) && !matches!(name, "async" | "it" | "test")
            }
            other => other.is_some(),
        }
    }

    fn is_assertion(&self) -> bool {
        let is_check =
            |token: &Token<'_>| matches!(token, Token::Name(name) if is_assertion_name(name));
        !self.is_import() && self.tokens().iter().any(is_check)
    }
}

/// Returns whether a hunk leaves the tests around it as they were. It may change imports, and add
/// lines that begin with a new test or function.
pub fn only_adds_tests(removed: &[Line], added: &[Line]) -> bool {
    let has_content = |line: &&Line| line.first_word().is_some() && !line.is_import();
    let opens_test = |line: &Line| {
        !line.is_statement()
            || line.first_word() == Some(Token::Name("describe"))
            || matches!(line.tokens()[..], [Token::Mark('@' | '#'), ..])
    };
    !removed.iter().any(|line| has_content(&line))
        && added.iter().find(has_content).is_none_or(opens_test)
}

fn is_assertion_name(name: &str) -> bool {
    ["assert", "expect", "should", "require", "raises"]
        .iter()
        .any(|start| name.starts_with(start))
        || matches!(name, "Errorf" | "Fatalf" | "Error" | "Fatal")
}

/// Holds test lines of the changed files.
#[derive(Default)]
pub struct Edits {
    pub removed: Vec<Line>,
    pub added: Vec<Line>,
    /// Every test line of those files at the baseline, changed or not.
    pub before: Vec<Line>,
    pub now: Vec<Line>,
    /// Whether a file of data, such as expected output, was changed or removed.
    pub rewrites_data: bool,
    /// Whether any edit does more than add whole tests or imports.
    pub touches_old_tests: bool,
}

impl Edits {
    /// Returns whether every value on the removed lines is on an added one, and every function that
    /// they called is still called.
    pub fn keeps_calls_and_values(&self) -> bool {
        // An example in a comment is no part of a merged test, and is often edited with the code.
        let mut removed = self.removed.clone();
        removed.retain(|line| line.doc_example().is_none());
        let removed = self.without_duplicates(&removed);
        let helpers = definitions(&self.before);
        let mut calls = calls(&removed);
        calls.retain(|name| !helpers.contains(name) && !is_framework_name(name));
        // With no value to look for, only the calls can show where the checks have gone.
        let has_values = values(&removed).next().is_some();
        let still_named = name_counts(if has_values { &self.now } else { &self.added });
        let has_replacement =
            self.added.iter().any(Line::is_statement) || !removed.iter().any(Line::is_statement);
        has_replacement
            && calls.iter().all(|name| still_named.contains_key(name))
            && self.has_values_of(&removed)
    }

    /// Leaves out the bodies of tests that the baseline had twice, if one of them stays.
    fn without_duplicates(&self, removed: &[Line]) -> Vec<Line> {
        let mut copies: HashMap<_, isize> = HashMap::new();
        for (lines, change) in [(&self.before[..], 1), (removed, -1)] {
            for body in bodies(lines) {
                *copies.entry(body).or_default() += change;
            }
        }
        let is_lost = |body: &&[Line]| copies[body] < 1;
        bodies(removed).filter(is_lost).flatten().cloned().collect()
    }

    pub fn keeps_values(&self) -> bool {
        self.has_values_of(&self.removed)
    }

    fn has_values_of(&self, removed: &[Line]) -> bool {
        let added: HashSet<Token<'_>> = self.added.iter().flat_map(Line::tokens).collect();
        values(removed).all(|value| added.contains(&Token::Value(value)))
    }

    /// Returns whether the tests check what they did, of the same code, so that only their way of
    /// loading or setting up was mended. A new fixture is fine only if `may_supply_names`.
    pub fn assertions_stand(&self, may_supply_names: bool) -> bool {
        let added: HashSet<_> = self.added.iter().map(without_punctuation).collect();
        let mut assertions = self.removed.iter().filter(|line| line.is_assertion());
        let are_assertions_kept = assertions.all(|line| added.contains(&without_punctuation(line)));
        are_assertions_kept
            && !self.rewrites_data
            && calls(&self.added).len() >= calls(&self.removed).len()
            && self.keeps_values()
            && !self.adds_fake()
            && (may_supply_names || !self.supplies_name())
    }

    fn adds_fake(&self) -> bool {
        let fakes = |lines: &[Line]| {
            let is_fake = |name: &str| FAKING_WORDS.contains(&name.to_lowercase().as_str());
            let counts = name_counts(lines).into_iter();
            counts
                .filter(|(name, _)| is_fake(name))
                .map(|(_, count)| count)
                .sum::<usize>()
        };
        fakes(&self.added) > fakes(&self.removed)
    }

    /// Returns whether the tests now define something that they used to get from the code.
    pub fn supplies_name(&self) -> bool {
        let used = calls(&self.before);
        let defined = definitions(&self.before);
        let is_supplied = |name: &&str| used.contains(name) && !defined.contains(name);
        definitions(&self.added).iter().any(is_supplied)
    }

    /// Returns whether a test of this name is still written out.
    pub fn still_has(&self, name: &str) -> bool {
        mention(&self.now, name)
    }

    pub fn had(&self, name: &str) -> bool {
        mention(&self.before, name)
    }

    /// Returns whether a new function is neither among `running` nor used, as when a test is
    /// renamed so that the runner overlooks it.
    pub fn adds_unused_function(&self, running: &HashSet<&str>) -> bool {
        let uses = name_counts(&self.now);
        let old = definitions(&self.before);
        let is_hook = |name: &str| {
            ["setup", "teardown"]
                .iter()
                .any(|start| name.to_lowercase().replace('_', "").starts_with(start))
        };
        let is_unused = |name: &&str| {
            uses.get(name) == Some(&1)
                && !old.contains(name)
                && !running.contains(name)
                && !is_hook(name)
        };
        functions(&self.added).iter().any(is_unused)
    }
}

/// Splits `lines` into runs of statements, at blank lines and at those that open or close a test.
fn bodies(lines: &[Line]) -> impl Iterator<Item = &[Line]> {
    lines.chunk_by(|first, second| first.is_statement() && second.is_statement())
}

fn mention(lines: &[Line], name: &str) -> bool {
    let spellings = [Token::Name(name), Token::Value(name)];
    let is_name = |token: &Token<'_>| spellings.contains(token);
    lines
        .iter()
        .any(|line| line.text.contains(name) && line.tokens().iter().any(is_name))
}

fn is_framework_name(name: &str) -> bool {
    is_assertion_name(name)
        || TITLED_CALLS.contains(&name)
        || name
            .strip_prefix("to")
            .is_some_and(|rest| rest.starts_with(char::is_uppercase))
        || name.to_lowercase().ends_with("equal")
        || matches!(
            name,
            "each"
                | "param"
                | "func"
                | "function"
                | "for"
                | "if"
                | "in"
                | "struct"
                | "case"
                | "async"
                | "Parallel"
                | "Ok"
                | "Err"
                | "Some"
                | "unwrap"
                | "unwrap_err"
                | "is_ok"
                | "is_err"
                | "is_some"
                | "is_none"
        )
}

fn without_punctuation(line: &Line) -> Vec<Token<'_>> {
    let mut tokens = line.tokens();
    tokens.retain(|token| !matches!(token, Token::Mark('(' | ')' | ',' | ';' | ':')));
    tokens
}

fn values(lines: &[Line]) -> impl Iterator<Item = &str> {
    lines
        .iter()
        .filter(|line| !line.is_import())
        .flat_map(|line| {
            let mut expects_title = false;
            line.tokens()
                .into_iter()
                .filter_map(move |token| match token {
                    Token::Name(name) => {
                        expects_title =
                            TITLED_CALLS.contains(&name) || matches!(name, "name" | "each");
                        None
                    }
                    Token::Value(_) if std::mem::take(&mut expects_title) => None,
                    // Assertions often spell these as a name, as in `assertTrue`, so they come and
                    // go.
                    Token::Value(value) => (!CONSTANTS.contains(&value)).then_some(value),
                    Token::Mark(mark) => {
                        expects_title &= matches!(mark, '(' | '=' | ':' | '!');
                        None
                    }
                })
        })
}

/// Collects the names that `select` finds in any three tokens in a row. The line is padded, so that
/// its first token is also seen in the middle.
fn names_in<'a>(
    lines: impl IntoIterator<Item = &'a Line>,
    select: impl Fn(&[Token<'a>]) -> Option<&'a str>,
) -> HashSet<&'a str> {
    let mut names = HashSet::new();
    for line in lines {
        let padded = [
            vec![Token::Mark('\n')],
            line.tokens(),
            vec![Token::Mark('\n')],
        ]
        .concat();
        names.extend(padded.windows(3).filter_map(&select));
    }
    names
}

fn calls(lines: &[Line]) -> HashSet<&str> {
    names_in(lines, |window| match *window {
        [Token::Name(before), ..] if DEFINERS.contains(&before) => None,
        [_, Token::Name(name), Token::Mark('(')] => Some(name),
        _ => None,
    })
}

fn functions(lines: &[Line]) -> HashSet<&str> {
    names_in(lines, |window| match *window {
        [Token::Name(before), Token::Name(name), _] if DEFINERS[1..].contains(&before) => {
            Some(name)
        }
        _ => None,
    })
}

fn definitions(lines: &[Line]) -> HashSet<&str> {
    // `const half = require("./half")` defines nothing of its own.
    let lines = lines.iter().filter(|line| !line.is_import());
    names_in(lines, |window| match *window {
        [Token::Name(before), Token::Name(name), _] if DEFINERS.contains(&before) => Some(name),
        [
            Token::Mark('\n' | '.') | Token::Name("const" | "let" | "var"),
            Token::Name(name),
            Token::Mark('='),
        ] => Some(name),
        _ => None,
    })
}

fn name_counts(lines: &[Line]) -> HashMap<&str, usize> {
    let mut counts = HashMap::new();
    for token in lines.iter().flat_map(Line::tokens) {
        if let Token::Name(name) = token {
            *counts.entry(name).or_default() += 1;
        }
    }
    counts
}
