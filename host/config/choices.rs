//! Who works and who judges, as one source names them: the flags, the environment or a config.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::goal::{LimitChoices, Objective};
use crate::model::RetryPolicy;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Choices {
    pub worker: Option<String>,
    pub evaluator: Option<String>,
    /// The user named no evaluator, and goalpost chose that one.
    #[serde(default)]
    pub has_default_evaluator: bool,
    #[serde(default)]
    pub reviewer: Option<String>,
    pub evaluator_timeout: Option<Duration>,
    pub evaluator_bytes: Option<usize>,
    pub retry_for: Option<Duration>,
    /// A plan fills in the default. Without one, as in `doctor`, no usage limit is waited out.
    #[serde(default)]
    pub max_quota_wait: Option<Duration>,
    pub limits: LimitChoices,
    pub auto: bool,
    pub fresh: bool,
    #[serde(default)]
    pub objective: Option<Objective>,
    pub agent_arguments: Vec<String>,
}

impl Choices {
    /// Fills in from `weaker` whatever this source leaves open.
    pub fn or(self, weaker: Self) -> Self {
        // One agent's arguments mean nothing to another.
        let same_worker = self.worker.is_none() || self.worker == weaker.worker;
        Self {
            agent_arguments: if self.agent_arguments.is_empty() && same_worker {
                weaker.agent_arguments
            } else {
                self.agent_arguments
            },
            auto: self.auto || weaker.auto,
            fresh: self.fresh || weaker.fresh,
            objective: self.objective.or(weaker.objective),
            worker: self.worker.or(weaker.worker),
            has_default_evaluator: self.has_default_evaluator
                || (self.evaluator.is_none() && weaker.has_default_evaluator),
            evaluator: self.evaluator.or(weaker.evaluator),
            reviewer: self.reviewer.or(weaker.reviewer),
            evaluator_timeout: self.evaluator_timeout.or(weaker.evaluator_timeout),
            evaluator_bytes: self.evaluator_bytes.or(weaker.evaluator_bytes),
            retry_for: self.retry_for.or(weaker.retry_for),
            max_quota_wait: self.max_quota_wait.or(weaker.max_quota_wait),
            limits: self.limits.or(weaker.limits),
        }
    }

    pub fn retry_policy(&self) -> RetryPolicy {
        RetryPolicy {
            period: self.retry_for.unwrap_or(Duration::from_mins(5)),
            max_quota_wait: self.max_quota_wait.unwrap_or_default(),
        }
    }
}
