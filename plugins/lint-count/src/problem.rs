//! The problems that linters found, whichever format they came in.

use goalpost_sdk::{Finding, text::excerpt};

const SHOWN_CHARS: usize = 400;

/// The rule names with which Ruff, flake8, Pylint, mypy and `ShellCheck` report a file that they
/// cannot parse.
const PARSE_RULES: [&str; 8] = [
    "invalid-syntax",
    "SyntaxError",
    "E999",
    "E902",
    "E0001",
    "syntax",
    "SC1072",
    "SC1073",
];

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    #[default]
    Error,
    Warning,
}

/// What a problem kept the linter from checking. The derived order puts the widest effect first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Blocks {
    /// Other files went unchecked too, as they do after a build error.
    OtherFiles,
    /// The rest of the problem's own file went unchecked, as it does after a syntax error.
    OwnFile,
    /// A denied lint fails its crate, so the crates that depend on it, if there are any, go
    /// unchecked.
    Dependents,
    #[default]
    Nothing,
}

impl Blocks {
    pub fn by_rule(rule: &str) -> Self {
        let name = rule.rsplit('.').next().unwrap_or(rule);
        if PARSE_RULES.contains(&name) {
            Self::OwnFile
        } else {
            Self::Nothing
        }
    }
}

#[derive(Default)]
pub struct Problem {
    pub severity: Severity,
    pub blocks: Blocks,
    /// The rule's name. It is empty if it is unknown, or is already part of the message.
    pub rule: String,
    pub message: String,
    /// The file, which is empty for a problem of the whole project.
    pub path: String,
    /// The line, counting from 1. It is 0 if it is unknown.
    pub line: usize,
}

impl Problem {
    pub fn finding(&self, is_new: bool) -> Finding {
        let age = if is_new { "new " } else { "" };
        let severity = if self.severity == Severity::Error {
            "error"
        } else {
            "warning"
        };
        let rule = if self.rule.is_empty() {
            String::new()
        } else {
            format!(" [{}]", self.rule)
        };
        let finding = Finding::new(format!(
            "{age}{severity}: {}{rule}",
            excerpt(&self.message, SHOWN_CHARS)
        ));
        if self.path.is_empty() {
            finding
        } else {
            finding.at(&self.path).line(self.line)
        }
    }
}

/// Everything that a check's commands reported.
#[derive(Default)]
pub struct Run {
    pub problems: Vec<Problem>,
    /// The reasons why `problems` may be incomplete.
    pub run_errors: Vec<Finding>,
}

impl Run {
    pub fn count(&self, severity: Severity) -> usize {
        self.problems
            .iter()
            .filter(|problem| problem.severity == severity)
            .count()
    }

    /// Returns whether the linter got to check every file.
    pub fn is_complete(&self) -> bool {
        self.run_errors.is_empty()
            && self
                .problems
                .iter()
                .all(|problem| problem.blocks != Blocks::OtherFiles)
    }
}
