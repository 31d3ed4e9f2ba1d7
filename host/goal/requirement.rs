//! The parts of a condition, and what settled each of them.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Outcome, Progress, Status};

/// One thing that the condition asks for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Requirement {
    pub text: String,
    /// The names of the checks that measure it. With none, only the models judge it.
    #[serde(default)]
    pub checks: Vec<String>,
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.checks[..] {
            [] => write!(f, "{}: only the models judge it", self.text),
            names => write!(f, "{}: measured by {}", self.text, names.join(", ")),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SettledBy {
    Checks,
    Models,
    /// The user waived or approved one of its checks.
    User,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Settlement {
    #[serde(flatten)]
    pub requirement: Requirement,
    pub by: SettledBy,
    /// It is `None` while only the models can say, and they have not said that the goal is met.
    pub met: Option<bool>,
}

impl Progress {
    /// Lists the drafted requirements or, without a draft, those that the last verdict names.
    pub fn settlements(&self) -> Vec<Settlement> {
        if !self.requirements.is_empty() {
            return self
                .requirements
                .iter()
                .map(|each| self.settle(each))
                .collect();
        }
        let parts = self.last_verdict.iter().flat_map(|verdict| &verdict.parts);
        parts
            .map(|part| {
                // When the checks alone decide, each part is named after one of them.
                let is_check = self
                    .checks
                    .iter()
                    .any(|check| check.name == part.requirement);
                let checks = Vec::from_iter(is_check.then(|| part.requirement.clone()));
                let settlement = self.settle(&Requirement {
                    text: part.requirement.clone(),
                    checks,
                });
                Settlement {
                    met: Some(part.met),
                    ..settlement
                }
            })
            .collect()
    }

    fn settle(&self, requirement: &Requirement) -> Settlement {
        let results = || {
            self.checks
                .iter()
                .filter(|check| requirement.checks.contains(&check.name))
        };
        let is_waived = requirement
            .checks
            .iter()
            .any(|name| self.settings.waived.contains(name));
        let is_measured = results().any(|result| result.status != Status::Skipped);
        let by = if is_waived || results().any(super::CheckResult::is_approved) {
            SettledBy::User
        } else if results().next().is_some() {
            SettledBy::Checks
        } else {
            SettledBy::Models
        };
        let met = match self.outcome() {
            Some(Outcome::Met) => Some(true),
            _ => is_measured.then(|| results().all(|result| result.status == Status::Pass)),
        };
        Settlement {
            requirement: requirement.clone(),
            by,
            met,
        }
    }
}
