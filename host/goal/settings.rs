//! What the journal records of how a goal is run.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Objective;
use super::{Approvals, Limits};

/// Who works, who judges, and within which limits. A `resume` may change these.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RunSettings {
    #[serde(rename = "worker")]
    pub driver: Driver,
    pub evaluator: String,
    #[serde(default)]
    pub reviewer: Option<String>,
    pub limits: Limits,
    pub waived: Vec<String>,
    #[serde(flatten)]
    pub approvals: Approvals,
    pub policies: Vec<String>,
    pub plugins: Vec<FrozenPlugin>,
    pub auto: bool,
    /// A `loop` repeats its prompt on purpose, so a turn that brings nothing new is not a stall.
    #[serde(rename = "repeats")]
    pub is_loop: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub objective: Option<Objective>,
    /// The copy of the workspace that the goal works in, under `--worktree` or `--race`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worktree: Option<String>,
}

/// What starts a goal's turns. It is stored and shown as the value of `--worker`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Driver {
    /// A goalpost process prompts this worker.
    Worker(String),
    /// The user runs the agent, and its hook calls goalpost at each stop.
    Hook,
}

const HOOK: &str = "hook";

impl Default for Driver {
    fn default() -> Self {
        Self::Worker(String::new())
    }
}

impl From<String> for Driver {
    fn from(worker: String) -> Self {
        if worker == HOOK {
            Self::Hook
        } else {
            Self::Worker(worker)
        }
    }
}

impl From<Driver> for String {
    fn from(driver: Driver) -> Self {
        driver.to_string()
    }
}

impl fmt::Display for Driver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Worker(worker) => worker,
            Self::Hook => HOOK,
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FrozenPlugin {
    pub name: String,
    pub sha256: String,
}
