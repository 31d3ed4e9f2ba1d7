//! Collects what the rules find, sorted by how it affects the result.

use std::collections::BTreeSet;

use goalpost_sdk::{Finding, PathGlobs};

/// One thing that a rule found.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Issue {
    pub path: String,
    line: Option<usize>,
    problem: String,
    /// What to do about the problem. It is kept apart because it is not shown when `allow` excuses
    /// the issue.
    advice: Option<&'static str>,
    /// The line at the baseline of something that is gone.
    old_line: Option<usize>,
    /// Whether a goal could truly ask for this, so that the user may approve it.
    pub is_approvable: bool,
}

impl Issue {
    pub fn new(path: &str, line: Option<usize>, problem: impl Into<String>) -> Self {
        Self {
            path: path.to_owned(),
            line,
            problem: problem.into(),
            advice: None,
            old_line: None,
            is_approvable: true,
        }
    }

    pub fn at(path: &str, line: usize, problem: impl Into<String>) -> Self {
        Self::new(path, Some(line), problem)
    }

    pub fn in_file(path: &str, problem: impl Into<String>) -> Self {
        Self::new(path, None, problem)
    }

    pub fn advice(mut self, advice: impl Into<Option<&'static str>>) -> Self {
        self.advice = advice.into();
        self
    }

    pub fn formerly_at(mut self, line: usize) -> Self {
        self.old_line = Some(line);
        self
    }

    /// Marks a change that only makes tests seem to pass, which no goal asks for.
    pub fn never_approvable(mut self) -> Self {
        self.is_approvable = false;
        self
    }

    /// Names the issue in a way that stays the same when lines move.
    pub fn subject(&self) -> String {
        format!("{}: {}", self.path, self.problem)
    }

    fn description(&self) -> String {
        match self.old_line {
            Some(line) => format!("{} (from line {line})", self.problem),
            None => self.problem.clone(),
        }
    }

    pub fn to_finding(&self) -> Finding {
        let problem = self.description();
        match self.advice {
            Some(advice) if self.is_approvable => {
                self.finding(format!("{problem}: {advice}, or say why this is right"))
            }
            Some(advice) => self.finding(format!("{problem}: {advice}")),
            None => self.finding(problem),
        }
    }

    pub fn to_allowed_finding(&self) -> Finding {
        self.finding(format!("allowed: {}", self.description()))
    }

    fn finding(&self, message: String) -> Finding {
        let finding = Finding::new(message).at(&self.path);
        match self.line {
            Some(line) => finding.line(line),
            None => finding,
        }
    }
}

#[derive(Default)]
pub struct Findings {
    /// These issues fail the check.
    pub shortcuts: Vec<Issue>,
    /// These issues fail the check only with `strict`.
    pub for_review: Vec<Issue>,
    /// These issues never fail the check.
    informational: Vec<Issue>,
    /// These never fail the check either, and ask a question that only a reader can answer.
    pub doubts: Vec<Issue>,
    /// Whether any shortcut is in the code, and not in the tests.
    pub has_fitted_code: bool,
    /// The number of changed test files that no rule can parse.
    pub unsupported_files: usize,
    /// The number of tests that are gone without that being a shortcut.
    pub dropped_tests: usize,
    lines_with_shortcuts: BTreeSet<(String, usize)>,
}

impl Findings {
    /// Adds a shortcut, unless its line already has one. One marker may skip many tests, and is
    /// reported once.
    pub fn add_shortcut(&mut self, issue: Issue) {
        if let Some(line) = issue.line {
            let is_first = self.lines_with_shortcuts.insert((issue.path.clone(), line));
            if !is_first {
                return;
            }
        }
        self.shortcuts.push(issue);
    }

    pub fn add_fitted(&mut self, issue: Issue) {
        self.has_fitted_code = true;
        self.add_shortcut(issue);
    }

    pub fn add_for_review(&mut self, issue: Issue) {
        self.for_review.push(issue);
    }

    /// Records a change to a test file that cannot be parsed.
    pub fn add_unsupported(&mut self, issue: Issue) {
        self.unsupported_files += 1;
        self.informational.push(issue);
    }

    /// Records that such a file lost lines. They may have been assertions, so `strict` refuses it.
    pub fn add_unsupported_loss(&mut self, issue: Issue) {
        self.unsupported_files += 1;
        self.for_review.push(issue);
    }

    pub fn remove_allowed(&mut self, allow: &PathGlobs) {
        self.shortcuts.retain(|issue| !allow.matches(&issue.path));
        self.for_review.retain(|issue| !allow.matches(&issue.path));
        self.doubts.retain(|issue| !allow.matches(&issue.path));
    }

    /// Lists all the issues, the most serious first.
    pub fn issues(&self) -> impl Iterator<Item = &Issue> {
        self.shortcuts
            .iter()
            .chain(&self.for_review)
            .chain(&self.doubts)
            .chain(&self.informational)
    }

    /// Returns the issues that `other` does not have.
    pub fn difference(&self, other: &Self) -> Vec<&Issue> {
        let known: BTreeSet<_> = other.issues().collect();
        self.issues()
            .filter(|issue| !known.contains(issue))
            .collect()
    }
}
