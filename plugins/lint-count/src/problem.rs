//! What linters found, whatever their format.

use goalpost_sdk::{Finding, text::excerpt};

const SHOWN_CHARS: usize = 400;

/// The rules by which Ruff, flake8, Pylint, mypy and `ShellCheck` say that they cannot read a file.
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

/// What a problem kept the linter from checking.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hides {
    /// Other files too, as a build error does.
    Others,
    ItsFile,
    /// A denied lint fails its crate, so the crates that depend on it, if there are any, go unchecked.
    Dependents,
    #[default]
    Nothing,
}

impl Hides {
    pub fn by_rule(rule: &str) -> Self {
        let name = rule.rsplit('.').next().unwrap_or(rule);
        if PARSE_RULES.contains(&name) {
            Self::ItsFile
        } else {
            Self::Nothing
        }
    }
}

#[derive(Default)]
pub struct Problem {
    pub severity: Severity,
    pub hides: Hides,
    /// Empty when it is unknown, or is part of the message.
    pub rule: String,
    pub message: String,
    /// Empty for a problem of the whole project.
    pub path: String,
    /// From 1; 0 when it is unknown.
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

/// All that a check's commands reported.
#[derive(Default)]
pub struct Run {
    pub problems: Vec<Problem>,
    /// Why there may be more problems than these.
    pub faults: Vec<Finding>,
}

impl Run {
    pub fn count(&self, severity: Severity) -> usize {
        self.problems
            .iter()
            .filter(|problem| problem.severity == severity)
            .count()
    }

    pub fn is_whole(&self) -> bool {
        self.faults.is_empty()
            && self
                .problems
                .iter()
                .all(|problem| problem.hides != Hides::Others)
    }
}
