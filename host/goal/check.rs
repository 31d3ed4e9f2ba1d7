//! What one check measured.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::Offer;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Pass,
    Fail,
    Pending,
    Error,
    /// A `when = "final"` check has not run, because something else is not met yet.
    Skipped,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub message: String,
    pub path: Option<String>,
    pub line: Option<u32>,
}

impl Finding {
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            path: None,
            line: None,
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.path, self.line) {
            (Some(path), Some(line)) => write!(f, "{path}:{line}: {}", self.message),
            (Some(path), None) => write!(f, "{path}: {}", self.message),
            (None, _) => f.write_str(&self.message),
        }
    }
}

/// What the rules know of a check before it has run.
#[derive(Clone, Debug)]
#[expect(
    clippy::struct_excessive_bools,
    reason = "each is an independent key of the check's config"
)]
pub struct PlannedCheck {
    pub name: String,
    pub title: Option<String>,
    pub plugin: String,
    pub required: bool,
    pub details: bool,
    /// It runs only when everything else says met.
    pub is_final: bool,
    pub has_commands: bool,
}

impl PlannedCheck {
    /// A result for this check that has no metrics and no findings.
    pub fn result(&self, status: Status, summary: &str) -> CheckResult {
        CheckResult {
            name: self.name.clone(),
            title: self.title.clone(),
            plugin: self.plugin.clone(),
            required: self.required,
            details: self.details,
            status,
            summary: summary.to_owned(),
            metrics: BTreeMap::new(),
            findings: Vec::new(),
            approval: None,
        }
    }

    pub(super) fn skipped(&self) -> CheckResult {
        self.result(Status::Skipped, "runs when everything else says met")
    }

    pub fn missing(&self) -> CheckResult {
        self.result(Status::Error, "it gave no result")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    pub plugin: String,
    pub required: bool,
    /// When this is false the check is held out, and neither model sees its findings.
    pub details: bool,
    pub status: Status,
    pub summary: String,
    pub metrics: BTreeMap<String, serde_json::Number>,
    pub findings: Vec<Finding>,
    /// This is present when the user may approve this failure, or has approved it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approval: Option<Offer>,
}

impl CheckResult {
    /// Whether this result keeps the goal from being met.
    pub fn blocks(&self) -> bool {
        self.required && self.status != Status::Pass
    }

    /// The findings that a worker or an evaluator may read.
    pub fn open_findings(&self) -> &[Finding] {
        if self.details { &self.findings } else { &[] }
    }

    /// The offer of approval, if this result keeps the goal from being met until it is approved.
    pub fn open_offer(&self) -> Option<&Offer> {
        self.approval.as_ref().filter(|_| self.blocks())
    }

    pub fn is_approved(&self) -> bool {
        self.approval.as_ref().is_some_and(|offer| offer.approved)
    }

    pub fn withhold_details(&mut self) {
        self.findings.truncate(self.open_findings().len());
        if !self.details
            && let Some(offer) = &mut self.approval
        {
            offer.paths.clear();
            offer.diff.clear();
        }
    }
}

pub fn all_required_pass(checks: &[CheckResult]) -> bool {
    !checks.iter().any(CheckResult::blocks)
}
