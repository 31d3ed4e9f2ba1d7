//! Gathers what a model is shown of a goal. The request leaves the machine, so all of it is masked.

use std::sync::Arc;
use std::time::Duration;

use crate::checks::{Baseline, CheckDescriptions, Checks};
use crate::evaluator::Evidence;
use crate::goal::GoalState;
use crate::process::blocking;
use crate::workspace::{Changes, DiffLimits, Differ, Snapshot};

pub struct GatheredEvidence {
    /// This is a copy, because events are recorded while a model is asked.
    goal: GoalState,
    descriptions: CheckDescriptions,
    changes: Changes,
}

impl GatheredEvidence {
    /// `goal` is masked already. `previous` has the files from before the last turn.
    pub async fn new(
        checks: &Checks,
        baseline: &Baseline,
        files: &Arc<Snapshot>,
        previous: Option<Arc<Snapshot>>,
        limits: DiffLimits,
        goal: GoalState,
    ) -> Self {
        let secrets = Arc::clone(&checks.launcher.secrets);
        let mut descriptions = checks.descriptions();
        for description in descriptions.values_mut() {
            secrets.mask_in_place(description);
        }
        let workspace = Arc::clone(&checks.workspace);
        let baseline = Arc::clone(&baseline.files);
        let current = Arc::clone(files);
        let changes = blocking(move || {
            let differ = Differ {
                baseline: &baseline,
                workspace: &workspace,
                current: &current,
                secrets: &secrets,
            };
            differ.describe(previous.as_deref(), limits)
        })
        .await;
        Self {
            goal,
            descriptions,
            changes,
        }
    }

    pub fn evidence(&self, elapsed: Duration) -> Evidence<'_> {
        Evidence {
            goal: &self.goal,
            elapsed,
            descriptions: &self.descriptions,
            changes: &self.changes,
        }
    }
}
