//! The report that a case expects, as `expected.toml` holds it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Number;

use crate::checks::Offered;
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
    approval: Option<ExpectedOffer>,
}

/// What the plugin offers for the user's approval. An empty one says that it offers nothing.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct ExpectedOffer {
    subjects: BTreeSet<String>,
    paths: BTreeSet<String>,
}

impl Expected {
    pub fn read(path: &Path) -> Result<Option<Self>> {
        Source::read(path)?
            .map(|source| source.parse(|_| None))
            .transpose()
    }

    pub fn of(result: CheckResult, offered: Option<Offered>) -> Self {
        if result.status == Status::Error {
            return Self::error(result.summary);
        }
        Self {
            status: result.status,
            summary: Some(result.summary),
            metrics: Some(result.metrics),
            findings: Some(result.findings),
            approval: offered.map(|offered| ExpectedOffer {
                subjects: offered.subjects,
                paths: offered.paths,
            }),
        }
    }

    pub fn error(summary: String) -> Self {
        Self {
            status: Status::Error,
            summary: Some(summary),
            metrics: None,
            findings: None,
            approval: None,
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
            approval: expected
                .approval
                .is_some()
                .then(|| self.approval.clone().unwrap_or_default()),
        }
    }

    pub fn to_toml(&self) -> String {
        toml::to_string(self).expect("plain data")
    }
}
