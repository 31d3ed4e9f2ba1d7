//! What the evaluator says of a turn, what the host makes of that, and how a goal ends.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Fingerprint;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Met,
    NotMet,
    Impossible,
    Blocked,
    Limit,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One requirement of the condition, as the evaluator found it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub requirement: String,
    pub evidence: String,
    pub met: bool,
}

/// What the evaluator or the reviewer says, before it is weighed against the checks.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct EvaluatorVerdict {
    #[serde(default)]
    pub parts: Vec<Part>,
    pub reason: String,
    pub verdict: Verdict,
}

impl EvaluatorVerdict {
    pub fn is_met_in_every_part(&self) -> bool {
        self.verdict == Verdict::Met
            && !self.parts.is_empty()
            && self.parts.iter().all(|part| part.met)
    }
}

/// What the host says, after weighing the evaluator's verdict against the checks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HostVerdict {
    pub verdict: Verdict,
    pub reason: String,
    pub parts: Vec<Part>,
    /// The evaluator said `met`, and the rules did not agree.
    pub overruled: bool,
    /// The reason and the parts are the reviewer's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reviewed: bool,
    /// Identifies the worker's changes, so that a turn which changed nothing can be recognised.
    pub files: Fingerprint,
    /// Identifies progress that only the checks saw, such as a shorter queue outside the workspace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub results: Option<Fingerprint>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Met,
    Impossible,
    Limit,
    Stalled,
    Blocked,
    Error,
    Cleared,
    Paused,
}

impl Outcome {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Met => 0,
            Self::Impossible => 1,
            Self::Limit => 3,
            Self::Stalled => 4,
            Self::Blocked => 5,
            Self::Error => 6,
            Self::Cleared => 7,
            Self::Paused => 130,
        }
    }

    /// Whether `resume` continues the goal without being given its ID.
    pub fn is_unfinished(self) -> bool {
        !matches!(self, Self::Met | Self::Impossible | Self::Cleared)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    pub outcome: Outcome,
    pub reason: String,
}

impl Ending {
    pub fn new(outcome: Outcome, reason: impl Into<String>) -> Self {
        Self {
            outcome,
            reason: reason.into(),
        }
    }

    /// Stored goals are recognised as replaced by this reason, so it is part of the journal's
    /// format.
    pub fn replaced() -> Self {
        Self::new(Outcome::Cleared, "Replaced by another goal.")
    }
}
