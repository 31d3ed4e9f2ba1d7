//! The report that a case expects, as `expected.toml` holds it.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Number;

use crate::config::Source;
use crate::goal::{CheckResult, Finding, Status};

/// A key that is left out is not compared.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Expected {
    pub status: Status,
    pub summary: Option<String>,
    metrics: Option<BTreeMap<String, Number>>,
    findings: Option<Vec<Finding>>,
}

impl Expected {
    pub fn read(path: &Path) -> Result<Option<Self>> {
        Source::read(path)?
            .map(|source| source.parse(|_| None))
            .transpose()
    }

    pub fn error(summary: String) -> Self {
        Self {
            status: Status::Error,
            summary: Some(summary),
            metrics: None,
            findings: None,
        }
    }

    /// A copy without the keys that `expected` leaves out.
    pub fn with_only_keys_of(&self, expected: &Self) -> Self {
        Self {
            status: self.status,
            summary: self.summary.clone().filter(|_| expected.summary.is_some()),
            metrics: self.metrics.clone().filter(|_| expected.metrics.is_some()),
            findings: self
                .findings
                .clone()
                .filter(|_| expected.findings.is_some()),
        }
    }

    pub fn to_toml(&self) -> String {
        toml::to_string(self).expect("plain data")
    }
}

impl From<CheckResult> for Expected {
    fn from(
        CheckResult {
            status,
            summary,
            metrics,
            findings,
            ..
        }: CheckResult,
    ) -> Self {
        if status == Status::Error {
            return Self::error(summary);
        }
        Self {
            status,
            summary: Some(summary),
            metrics: Some(metrics),
            findings: Some(findings),
        }
    }
}
